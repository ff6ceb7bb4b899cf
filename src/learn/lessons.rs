//! The tasks that the hybrid solver's steering and shift networks both learn from.

use super::course::School;
use super::episodes::{Episode, Task};
use super::recipe::Symmetry;
use crate::error::Result;
use crate::files::Weights;
use crate::geometry::Point;
use crate::realtime::hybrid::{Corrector, Networks, Range};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use std::sync::Arc;

/// The share of rollouts that are of recordings, if there are any.
const RECORDED: f64 = 0.25;

pub(super) struct Lessons<'a> {
    pub school: &'a School<'a>,
    pub episodes: &'a [Episode],
    pub recordings: Vec<Task>,
    /// For each episode and then each recording, the mean squared error (m²) without a network.
    pub plain_errors: Vec<f64>,
    pub range: Range,
}

impl Lessons<'_> {
    /// A task, with its error (m²) without a network.
    pub fn draw(&self, random: &mut ChaCha8Rng, is_augmented: bool) -> Result<(Task, f64)> {
        if !self.recordings.is_empty() && random.random_bool(RECORDED) {
            let index = random.random_range(0..self.recordings.len());
            return Ok((self.recordings[index].clone(), self.plain_errors[self.episodes.len() + index]));
        }
        let index = random.random_range(0..self.episodes.len());
        let symmetry = if is_augmented { Symmetry::random(random) } else { Symmetry::none() };
        Ok((
            self.episodes[index].task(&symmetry)?,
            self.plain_errors[index] * symmetry.vector(Point::x()).norm_squared(),
        ))
    }

    pub fn with_range(&self, mut weights: Weights) -> Result<Weights> {
        weights.set_values("range", self.range.0.as_flattened())?;
        Ok(weights)
    }

    pub fn corrector(&self, weights: &Weights, task: &Task) -> Result<Corrector> {
        let mut corrector =
            Corrector::new(Arc::new(Networks::new(&self.with_range(weights.clone())?)?), &task.scene.spec, task.grid);
        // A scaled task may lie a little outside.
        corrector.objection = None;
        Ok(corrector)
    }
}
