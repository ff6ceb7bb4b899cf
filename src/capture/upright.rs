//! Which way is up, from how a cloth hangs and moves in a recording.

use super::recording::{Recording, Track};
use super::take::lattice::Lattice;
use crate::geometry::Point;
use crate::scene::Axis;

pub(super) const AXES: [Axis; 6] = [Axis::Z, Axis::Y, Axis::X, Axis::MinusZ, Axis::MinusY, Axis::MinusX];
/// The columns of a hanging cloth are at least this near to the vertical, as a cosine.
pub(super) const HANGING: f64 = 0.65;
/// A motion under this share of the cloth's height may be noise.
const LEAST_MOTION: f64 = 0.01;

/// One way to number a grid of markers, and what the take says of it.
pub(super) struct Hang {
    /// The direction of its columns, as the mean of that at the start and that over the whole take.
    down: Point,
    /// 1 if its top row is the one that is held, -1 if its bottom row is, and 0 if that is not clear.
    top_is_held: f64,
}

/// How far some markers have come from where they opened, at most, by each time.
fn furthest(row: &[(&Track, Point)], until: f64) -> f64 {
    let of_marker = |(track, opening): &(&Track, Point)| {
        let distances =
            track.seen().take_while(|sample| sample.time <= until).map(|sample| (sample.position - opening).norm());
        distances.fold(0.0, f64::max)
    };
    crate::numbers::median(row.iter().map(of_marker)).unwrap_or_default()
}

impl Hang {
    /// `markers` has each of the lattice's points with its track.
    pub fn of(lattice: &Lattice, markers: &[(&Track, Point)], times: &[f64]) -> Self {
        let [top, bottom] = [0, lattice.shape[1] - 1].map(|row| {
            let is_in_row = |cell: &Option<[usize; 2]>| cell.is_some_and(|cell| cell[1] == row);
            markers
                .iter()
                .zip(&lattice.cells)
                .filter(|(_, cell)| is_in_row(cell))
                .map(|(&marker, _)| marker)
                .collect::<Vec<_>>()
        });
        let usual_place = |row: &[(&Track, Point)]| {
            row.iter().filter_map(|(track, _)| track.median_until(f64::INFINITY)).sum::<Point>() / row.len() as f64
        };
        let span = usual_place(&bottom) - usual_place(&top);
        let usual_down = span.try_normalize(0.0).filter(|down| down.sum().is_finite()).unwrap_or(lattice.axes[1]);
        // The held row stands still, or else it moves first.
        let [at_top, at_bottom] = [&top, &bottom].map(|row| furthest(row, f64::INFINITY));
        let (lesser, greater) = (at_top.min(at_bottom), at_top.max(at_bottom));
        let lead = times.partition_point(|&time| {
            furthest(&top, time).max(furthest(&bottom, time)) < (0.05 * lesser).max(LEAST_MOTION * span.norm())
        });
        let [early_top, early_bottom] =
            [&top, &bottom].map(|row| times.get(lead).map_or(0.0, |&time| furthest(row, time)));
        let top_is_held = match () {
            () if greater < 2.0 * LEAST_MOTION * span.norm() => 0.0,
            () if lesser < 0.1 * greater => (at_bottom - at_top).signum(),
            () if early_top.min(early_bottom) < 0.5 * early_top.max(early_bottom) => {
                (early_top - early_bottom).signum()
            }
            () => 0.0,
        };
        Self { down: (lattice.axes[1] + usual_down) / 2.0, top_is_held }
    }

    /// The cosine between its columns and the way down.
    pub fn steepness(&self, up: Axis) -> f64 {
        -up.to_z_up(self.down).z
    }

    /// How well it suits a cloth that hangs with this axis `up`. Most systems have Z up, or else Y.
    pub fn score(&self, up: Axis, recording: &Recording) -> f64 {
        let custom = match up {
            _ if up == recording.usual_up.unwrap_or(Axis::Z) => 0.2,
            Axis::Z | Axis::Y => 0.0,
            _ => -0.15,
        };
        custom + self.steepness(up) + 0.3 * self.top_is_held
    }
}
