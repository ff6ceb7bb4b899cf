//! A smooth curve through a marker's samples.

use nalgebra::Vector3;

/// A marker's track as a curve with a continuous velocity, so that the delay has a derivative.
/// It starts from rest, and comes to rest one sample after its last.
#[derive(Clone, Debug)]
pub(crate) struct Path {
    /// Time, position and velocity.
    knots: Vec<(f64, Vector3<f64>, Vector3<f64>)>,
}

impl Path {
    /// `samples` has rising times.
    pub fn through(samples: &[(f64, Vector3<f64>)]) -> Self {
        let chord = |index: usize| {
            let ((from, first), (to, second)) = (samples[index], samples[index + 1]);
            (to - from, (second - first) / (to - from))
        };
        let knot = |(index, &(time, position)): (usize, &(f64, Vector3<f64>))| {
            let velocity = match index {
                0 => Vector3::zeros(),
                _ if index + 1 == samples.len() => chord(index - 1).1,
                _ => {
                    let ((before, entering), (after, leaving)) = (chord(index - 1), chord(index));
                    // The parabola's slope, limited so that a pause or a gap brings no overshoot.
                    let slope = (entering * after + leaving * before) / (before + after);
                    let limit = 3.0 * entering.norm().min(leaving.norm());
                    let turning = entering.dot(&leaving) < 0.0;
                    if turning { slope } else { slope.cap_magnitude(limit) }
                }
            };
            (time, position, velocity)
        };
        let mut knots: Vec<_> = samples.iter().enumerate().map(knot).collect();
        if let [.., (before, ..), (time, position, velocity)] = knots[..] {
            knots.push((2.0 * time - before, position + velocity * (time - before) / 2.0, Vector3::zeros()));
        }
        Self { knots }
    }

    /// Position and velocity.
    pub(super) fn at(&self, time: f64) -> (Vector3<f64>, Vector3<f64>) {
        let after = self.knots.partition_point(|knot| knot.0 <= time);
        let (Some(&(from, start, entering)), Some(&(to, end, leaving))) =
            (self.knots.get(after.wrapping_sub(1)), self.knots.get(after))
        else {
            return (self.knots.get(after.saturating_sub(1)).map_or(Vector3::zeros(), |knot| knot.1), Vector3::zeros());
        };
        let (span, share) = (to - from, (time - from) / (to - from));
        let mean = (end - start) / span;
        let (square, cube) = (mean * 3.0 - entering * 2.0 - leaving, entering + leaving - mean * 2.0);
        let position = start + (entering + (square + cube * share) * share) * (share * span);
        (position, entering + (square * 2.0 + cube * (3.0 * share)) * share)
    }
}
