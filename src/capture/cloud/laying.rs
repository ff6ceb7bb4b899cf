//! Lays a survey on a scene.

use super::distances::{CloudDistances, tethers};
use super::opening::{Opening, site_of};
use super::survey::Survey;
use crate::capture::recording::Recording;
use crate::capture::take::driving::{Followed, check_span, with_forces};
use crate::error::Result;
use crate::geometry::Point;
use crate::observe::{Dataset, Measurement, Observation};
use crate::scene::{Grid, Scene, Spec, Start};
use crate::solver::{Experiment, Placement};
use nalgebra::Rotation3;
use std::sync::Arc;

/// A take of point clouds.
#[derive(Debug)]
pub(crate) struct CloudTake {
    /// From the opening clouds, and from the markers that grips follow.
    pub experiment: Experiment,
    pub distances: CloudDistances,
}

/// The scene's cloth in the `opening`'s shape. Grips hold their nodes flat, and none lies below a plane.
fn placement(spec: &Spec, grid: Grid, opening @ Opening { sheet, shape, pose }: &Opening) -> Placement {
    let sites: Vec<[f64; 2]> = spec.grips.iter().map(|grip| site_of(spec, grid, grip)).collect();
    let flat = |site: [f64; 2]| pose.site(spec.size(), site);
    let displacement = |(node, grip): (usize, Option<usize>)| {
        let (own, site) = (grid.shares(node), grip.map_or(grid.shares(node), |grip| sites[grip]));
        let mut place = sheet.at(shape, site) + flat(own) - flat(site);
        for plane in spec.planes() {
            let (height, up) = plane.height_of(place);
            place += up * (spec.thickness() - height).max(0.0);
        }
        place - flat(own)
    };
    let displacements = spec.grip_of_nodes().into_iter().enumerate().map(displacement).collect();
    Placement { pose: *pose, displacements, tethers: tethers(opening, grid), ..Placement::of(spec) }
}

impl CloudTake {
    /// If the `recording` is one of clouds.
    pub fn of(scene: &Scene, recording: &Recording) -> Result<Option<Self>> {
        recording.clouds.as_ref().map(|_| Self::new(scene, Arc::new(Survey::new(scene, recording)?))).transpose()
    }

    fn new(scene: &Scene, survey: Arc<Survey>) -> Result<Self> {
        let (spec, start, mut log) = (&scene.spec, survey.start(), survey.log.clone());
        let frame = spec.time.frame.unwrap_or(survey.interval);
        check_span(&log.name, [start, survey.frames[survey.frames.len() - 1].time], frame)?;
        let (turn, scale) = (Rotation3::new(spec.recording.log_turn.into()), spec.recording.log_scale.unwrap_or(1.0));
        let centre =
            log.tracks.iter().find_map(|track| track.seen().next()).map_or(Point::zeros(), |first| first.position);
        for sample in log.tracks.iter_mut().flat_map(|track| &mut track.samples) {
            sample.position = centre + turn * (sample.position - centre) * scale;
        }
        let seen = survey.opening.as_ref().zip(spec.topology().grid());
        let placement = seen.map_or_else(|| Placement::of(spec), |(opening, grid)| placement(spec, grid, opening));
        let mut followed = Followed::new(spec, &log, &[])?;
        followed.hold_still(seen.map(|_| survey.rest_end() - spec.recording.delay));
        let drive = followed.drive_with_poses(spec, start, &placement)?;
        let shifts = survey.frames.iter().map(|frame| drive.mean_shift(spec, [start, frame.time])).collect();
        let settles = spec.cloth.start.map_or(seen.is_some(), |start| start == Start::Settled);
        let experiment = Experiment {
            placement,
            drive,
            start,
            frame,
            earlier_length: None,
            settles,
            is_static: spec.time.is_static,
        };
        Ok(Self { experiment, distances: CloudDistances::new(spec, survey, shifts) })
    }

    /// How many frames reach the last cloud.
    pub fn frames(&self) -> usize {
        self.experiment.clock_until(1, self.distances.timing().end).steps
    }
}

impl Dataset for Arc<Survey> {
    fn measurements(&self, scene: &Scene) -> Result<Vec<Measurement>> {
        let CloudTake { experiment, distances } = CloudTake::new(scene, Arc::clone(self))?;
        with_forces(Measurement { scene: scene.clone(), experiment, observation: Arc::new(distances) }, &self.log)
    }
}
