//! A *tether* pulls a marker's place on the cloth to where the marker was seen.
//!
//! Tethers lead the search for rest into the folds that a take opens with, and let go before the clock starts.
//! In a fit of a chaotic take they also take hold now and then, so that each window starts from what was seen.

use super::path::Path;
use crate::geometry::Point;
use std::f64::consts::PI;

/// The numbers of one tether in a step: its stiffness (1/s²) and its damping (1/s) for each kilogram that it carries,
/// its target (m), that target's velocity (m/s), and its [normal](Tether::normal).
pub(crate) const TETHER_WIDTH: usize = 11;
/// The stiffness (1/s²) with which the search for rest is led. The cloth's weight pulls it 0.1 mm off.
const LEADING: f64 = 1e5;
/// A hold lasts this share of a window, and this many of its own time constants.
const HOLD_SHARE: f64 = 0.7;
const TIME_CONSTANTS: f64 = 3.0;

#[derive(Clone, Debug)]
pub(crate) struct Tether {
    /// The nodes round the marker, with their weights.
    pub nodes: [(usize, f64); 4],
    /// Where it is in the opening frames, if it is seen in them.
    pub opening: Option<Point>,
    /// The one direction in which it pulls there, or zero if it pulls in all.
    pub normal: Point,
}

/// Where one tether leads in a run.
#[derive(Clone, Debug)]
pub(crate) struct Lead {
    pub path: Path,
    /// Of the one direction in which it pulls, unless it pulls in all.
    pub normal: Option<Path>,
    /// The spans of time (s) in which its place was seen.
    pub spans: Vec<[f64; 2]>,
}

/// When the tethers take hold in a run, and where they then lead.
#[derive(Clone, Debug)]
pub(crate) struct Holds {
    /// When the first window begins, and the time from one to the next (s). Each ends with a hold.
    pub first: f64,
    pub period: f64,
    /// One for each tether.
    pub leads: Vec<Lead>,
}

impl Tether {
    /// Its numbers while it leads the search for rest.
    pub fn leading(&self) -> [f64; TETHER_WIDTH] {
        let [x, y, z] = self.normal.into();
        self.opening.map_or([0.0; TETHER_WIDTH], |at| [LEADING, 0.0, at.x, at.y, at.z, 0.0, 0.0, 0.0, x, y, z])
    }
}

impl Holds {
    /// The numbers of one `tether` at a `time` (s). It is critically damped, and sets in smoothly.
    pub fn numbers(&self, tether: usize, time: f64) -> [f64; TETHER_WIDTH] {
        let Lead { path, normal, spans } = &self.leads[tether];
        let phase = (((time - self.first) / self.period).fract() - (1.0 - HOLD_SHARE)) / HOLD_SHARE;
        let is_seen = spans.get(spans.partition_point(|span| span[1] < time)).is_some_and(|span| span[0] <= time);
        if phase <= 0.0 || !is_seen {
            return [0.0; TETHER_WIDTH];
        }
        let rate = TIME_CONSTANTS / (HOLD_SHARE * self.period) * (PI * phase).sin().powi(2);
        let (at, velocity) = path.at(time);
        let [x, y, z] = normal
            .as_ref()
            .map_or(Point::zeros(), |normal| normal.at(time).0.try_normalize(0.0).unwrap_or_default())
            .into();
        [rate * rate, 2.0 * rate, at.x, at.y, at.z, velocity.x, velocity.y, velocity.z, x, y, z]
    }
}
