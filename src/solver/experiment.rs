//! An *experiment* is a scene with a start and a drive: all that decides what the cloth does, but its parameters.

use super::clock::{Clock, Settling};
use super::drive::Drive;
use super::tether::Tether;
use crate::geometry::Point;
use crate::scene::{Memory, Pose, Saved, Spec};

/// Where the cloth starts, and what it carries.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub pose: Pose,
    /// Each node's offset (m) from the flat cloth in the first state, or none at all.
    pub displacements: Vec<Point>,
    /// Extra mass (kg) at some nodes.
    pub masses: Vec<(usize, f64)>,
    /// One for each marker on the cloth, or none at all.
    pub tethers: Vec<Tether>,
    /// Whether what is applied to a held node is its velocity (m/s), and not a force that does nothing.
    pub is_steered: bool,
    /// The timed grips for whose nodes the same holds.
    pub steered_grips: Vec<usize>,
    /// Whether its runs may move the grips by inputs of their own, beside forces.
    pub is_steerable: bool,
    /// Whether its model needs what a search for rest works with.
    pub comes_to_rest: bool,
    /// Whether the cloth has to stay in the plane Z = 0, where it does not bend. Only for static steps.
    pub is_flat: bool,
    /// Whether its steps need be solved only to well within their own error, as where tethers keep it on course.
    pub is_rough: bool,
}

impl Placement {
    pub fn of(spec: &Spec) -> Self {
        let offsets = |saved: &Saved| {
            saved
                .positions
                .iter()
                .zip(spec.rest_points(&spec.pose()))
                .map(|(&at, rest)| Point::from(at) - rest)
                .collect()
        };
        Self {
            pose: spec.pose(),
            displacements: spec.cloth.saved.as_deref().map(offsets).unwrap_or_default(),
            masses: Vec::new(),
            tethers: Vec::new(),
            is_steered: false,
            steered_grips: Vec::new(),
            is_steerable: false,
            comes_to_rest: false,
            is_flat: false,
            is_rough: false,
        }
    }

    /// Where the cloth's nodes and then the obstacles' points start.
    pub fn points(&self, spec: &Spec) -> Vec<Point> {
        let flat = spec.rest_points(&self.pose).into_iter();
        let nodes =
            flat.enumerate().map(|(node, flat)| flat + self.displacements.get(node).copied().unwrap_or_default());
        nodes.chain(spec.obstacle_points()).collect()
    }
}

/// The parts of a state that are saved under these names, besides the laws' histories.
pub(crate) const SAVED_FIELDS: [&str; 6] =
    ["coordinates", "velocity", "earlier_coordinates", "earlier_velocity", "earlier_applied", "has_struck"];
pub(crate) const SAVED_HISTORIES: &str = "histories";

/// What an implicit solver left in the state that a scene resumes, if it has every field in the scene's own length.
pub(crate) fn lasting_memory(spec: &Spec) -> Option<&Memory> {
    let memory = spec.memory()?;
    let (points, dimension) = (spec.free_points().len(), if spec.yarns_slide() { 5 } else { 3 });
    let lengths = [dimension * points; 4].into_iter().chain([3 * points, 1]);
    SAVED_FIELDS
        .iter()
        .zip(lengths)
        .all(|(&name, length)| memory.parts.get(name).is_some_and(|part| part.len() == length))
        .then_some(memory)
}

/// How a scene is started and driven, by its own keys or as a recording shows.
///
/// One that settles and is read at its start is a static test.
#[derive(Clone, Debug)]
pub(crate) struct Experiment {
    pub placement: Placement,
    pub drive: Drive,
    /// When the clock starts (s).
    pub start: f64,
    /// The length (s) of the step before that, if the first state has its history.
    pub earlier_length: Option<f64>,
    /// The time (s) that a run's steps divide evenly.
    pub frame: f64,
    /// Whether the cloth comes to rest before the clock starts.
    pub settles: bool,
    /// Whether it comes to rest in every step.
    pub is_static: bool,
}

impl Experiment {
    /// As the scene's own keys have it, with frames of `frame` (s).
    pub fn of(spec: &Spec, frame: f64) -> Self {
        Self {
            placement: Placement::of(spec),
            drive: Drive::of(spec, spec.start_time()),
            start: spec.start_time(),
            earlier_length: lasting_memory(spec).map(|memory| memory.last_step),
            frame,
            settles: spec.cloth.settles(),
            is_static: spec.time.is_static,
        }
    }

    /// The steps of `frames` frames.
    pub fn clock(&self, substeps: usize, frames: usize) -> Clock {
        let step = self.frame / substeps as f64;
        let settling = if self.settles { Settling::Solved } else { Settling::No };
        Clock {
            start: self.start,
            step,
            taken: 0,
            earlier_length: self.earlier_length,
            steps: frames * substeps,
            settling,
            is_static: self.is_static,
        }
    }

    /// The steps that reach `time` (s).
    pub fn clock_until(&self, substeps: usize, time: f64) -> Clock {
        let clock = self.clock(substeps, 0);
        Clock { steps: clock.reading(time).0, ..clock }
    }
}
