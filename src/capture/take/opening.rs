//! What the first frames of a take say: whether the cloth is at rest, and where it is.

use crate::capture::recording::Track;
use crate::geometry::Point;
use crate::numbers::{median, root_mean};
use crate::scene::Pose;
use nalgebra::{Matrix3x2, Vector2};

/// A rest needs this many frames and this many seconds.
const SHORTEST_REST: (usize, f64) = (3, 0.05);
/// Markers that wander by under this share of the cloth's size are still, whatever the noise.
const STILL: f64 = 2e-3;
/// The cosine of the angle to the vertical within which a cloth hangs.
const HANGS: f64 = 0.97;

/// When a path leaves its first position, if it does by more than `least` (m).
pub(super) fn departure(path: &[(f64, Point)], least: f64) -> Option<f64> {
    let distances: Vec<f64> = path.iter().map(|(_, position)| (position - path[0].1).norm()).collect();
    let threshold = (0.02 * distances.iter().copied().fold(0.0, f64::max)).max(least);
    let mut index = distances.iter().position(|&distance| distance > threshold)?;
    while index > 0 && distances[index - 1] < distances[index] {
        index -= 1;
    }
    Some(path[index].0)
}

/// Whether `tracks` stand still from `start` to `until`: they end no further from where they
/// began than their jitter explains. `size` is the cloth's (m).
pub(super) fn is_at_rest(tracks: &[&Track], start: f64, until: f64, size: f64) -> bool {
    let wander = |track: &&Track| {
        let positions: Vec<Point> =
            track.seen().take_while(|sample| sample.time <= until).map(|sample| sample.position).collect();
        let middle = track.median_until(until).filter(|_| positions.len() >= SHORTEST_REST.0)?;
        let jitter = median(positions.windows(3).map(|three| (three[0] - three[1] * 2.0 + three[2]).norm()))?;
        Some(
            crate::numbers::quantile(positions.iter().map(|position| (position - middle).norm()), 0.8)?
                / (2.0 * jitter + STILL * size),
        )
    };
    until - start >= SHORTEST_REST.1
        && crate::numbers::quantile(tracks.iter().filter_map(wander), 0.7).is_some_and(|wander| wander <= 1.0)
}

/// Points of the flat cloth (m across and down), each with where it was seen.
pub(in crate::capture) struct Matches(pub Vec<(Vector2<f64>, Point)>);

impl Matches {
    fn centres(&self) -> (Vector2<f64>, Point) {
        let (flat, seen) =
            self.0.iter().fold((Vector2::zeros(), Point::zeros()), |sums, (flat, seen)| (sums.0 + flat, sums.1 + seen));
        (flat / self.0.len() as f64, seen / self.0.len() as f64)
    }

    /// The rigid pose that fits best, unless the points lie on one line.
    pub fn pose(&self) -> Option<Pose> {
        let (flat_centre, seen_centre) = self.centres();
        let moments: Matrix3x2<f64> =
            self.0.iter().map(|(flat, seen)| (seen - seen_centre) * (flat - flat_centre).transpose()).sum();
        let svd = Some(moments).filter(|_| self.0.len() >= 3)?.try_svd(true, true, f64::EPSILON, 1000)?;
        if svd.singular_values.min() <= 1e-8 * svd.singular_values.max() {
            return None;
        }
        let axes = svd.u? * svd.v_t?;
        Some(Pose {
            origin: seen_centre - axes * flat_centre,
            across: axes.column(0).into(),
            down: axes.column(1).into(),
        })
    }

    /// Jaws hold the cloth in a plane of their own, from which its folds tilt the `pose` that fits all of it.
    /// So that plane runs through these points, which are held, and is upright if the cloth hangs.
    pub fn in_jaws(&self, pose: Pose, gravity: Point) -> Pose {
        let by_column = |a: &&(Vector2<f64>, Point), b: &&(Vector2<f64>, Point)| a.0.x.total_cmp(&b.0.x);
        let ends = self.0.iter().min_by(by_column).zip(self.0.iter().max_by(by_column));
        let in_one_row = ends.filter(|(left, right)| left.0.y == right.0.y);
        let across = in_one_row.and_then(|(left, right)| (right.1 - left.1).try_normalize(0.0)).unwrap_or(pose.across);
        let down = (gravity - across * across.dot(&gravity)).try_normalize(0.0);
        down.filter(|down| down.dot(&pose.down) > HANGS).map_or(pose, |down| Pose { across, down, ..pose })
    }

    /// How far each point is from where `pose` puts it.
    pub fn offsets(&self, pose: &Pose) -> impl Iterator<Item = Point> {
        self.0.iter().map(|(flat, seen)| seen - pose.place(*flat))
    }

    pub fn misfit(&self, pose: &Pose) -> f64 {
        root_mean(self.offsets(pose).map(|offset| offset.norm_squared()))
    }

    /// The size of what was seen over the size of the flat cloth.
    pub fn scale(&self) -> Option<f64> {
        let (count, points) = (self.0.len(), &self.0);
        let ratio = |index: usize| {
            let (a, b) = (points[index], points[(index + count / 2 + count / 7) % count]);
            Some((a.1 - b.1).norm() / (a.0 - b.0).norm()).filter(|ratio| ratio.is_finite())
        };
        median((0..count).filter_map(ratio))
    }
}
