//! What acts on the cloth from outside, as functions of time.

use crate::scene::SceneFile;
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
    fn at(&self, time: f64) -> (Vector3<f64>, Vector3<f64>) {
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

#[derive(Clone, Debug)]
pub(crate) struct Drive {
    /// A node and its keys.
    forces: Vec<(usize, Vec<[f64; 4]>)>,
    /// For each grip, the path that it follows.
    pub paths: Vec<Option<Path>>,
}

impl Drive {
    /// The scene's forces, with grips that stand still.
    pub fn of(scene: &SceneFile) -> Self {
        let forces = scene.force.iter().map(|force| (scene.grid().node(force.node), force.keys.clone())).collect();
        Self { forces, paths: vec![None; scene.grip.len()] }
    }

    /// The mean force on each pushed node between two times.
    pub fn mean_forces(&self, from: f64, to: f64) -> impl Iterator<Item = (usize, Vector3<f64>)> {
        self.forces.iter().map(move |(node, keys)| {
            let first = keys.partition_point(|key| key[0] <= from).saturating_sub(1);
            let mut mean = Vector3::zeros();
            for pair in keys[first..].windows(2).take_while(|pair| pair[0][0] < to) {
                let (start, end) = (pair[0][0].max(from), pair[1][0].min(to));
                if end > start {
                    let [before, after] = [pair[0], pair[1]].map(|[_, x, y, z]| Vector3::new(x, y, z));
                    let share = ((start + end) / 2.0 - pair[0][0]) / (pair[1][0] - pair[0][0]);
                    mean += before.lerp(&after, share) * ((end - start) / (to - from));
                }
            }
            (*node, mean)
        })
    }

    /// For each grip, its shift between two of the cloth's times, and that shift's derivative in
    /// the delay.
    pub fn grip_shifts(&self, from: f64, to: f64, delay: f64) -> impl Iterator<Item = [Vector3<f64>; 2]> {
        self.paths.iter().map(move |path| {
            let Some(path) = path else { return [Vector3::zeros(); 2] };
            let ((start, entering), (end, leaving)) = (path.at(from - delay), path.at(to - delay));
            [end - start, entering - leaving]
        })
    }
}
