//! The piece of cloth, and how it starts.

use super::pose::Pose;
use super::topology::Topology;
use crate::files::choice;
use crate::geometry::Point;

choice!(pub(crate) Start { Flat = "flat", Settled = "settled" });

/// What is `None` is left to a recording's opening frames, or else takes its default.
#[derive(Clone, Debug)]
pub(crate) struct Cloth {
    pub topology: Topology,
    /// Where the top left node lies (m).
    pub origin: Option<[f64; 3]>,
    /// The directions of the weft and of the warp.
    pub across: Option<[f64; 3]>,
    pub down: Option<[f64; 3]>,
    /// Of the free nodes at the start (m/s).
    pub velocity: Option<[f64; 3]>,
    pub start: Option<Start>,
    pub self_contact: bool,
    /// The distance over which contact acts (m).
    pub thickness: Option<f64>,
}

impl Cloth {
    pub fn new(topology: Topology) -> Self {
        Self {
            topology,
            origin: None,
            across: None,
            down: None,
            velocity: None,
            start: None,
            self_contact: false,
            thickness: None,
        }
    }

    /// Across and down, as they were given.
    pub(super) fn axes(&self) -> [Point; 2] {
        [self.across.unwrap_or([1.0, 0.0, 0.0]), self.down.unwrap_or([0.0, 0.0, -1.0])].map(Point::from)
    }

    /// With `down` made exactly square to `across`.
    pub(super) fn pose(&self) -> Pose {
        let [across, down] = self.axes();
        let across = across.normalize();
        let down = (down - across * across.dot(&down)).normalize();
        Pose { origin: self.origin.unwrap_or_default().into(), across, down }
    }

    /// Whether it comes to rest before the clock starts.
    pub fn settles(&self) -> bool {
        self.start == Some(Start::Settled)
    }
}
