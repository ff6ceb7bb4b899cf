//! Training through whole runs of a cloth that buckles and flaps, where the gradient of one run is mostly noise. It
//! follows the gradient of the loss smoothed over random weights, from pairs of runs (Salimans et al., *Evolution
//! Strategies*, 2017).

use super::course::{Course, Loss, School};
use crate::error::{Error, Result};
use crate::files::Weights;
use crate::realtime::hybrid::Networks;
use candle_core::{Device, Tensor};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

/// The standard deviation of a weight's trial change.
const TRIAL: f64 = 0.12;
/// Keeps weights that the runs say little about from wandering.
const DECAY: f64 = 0.004;
/// The loss is the logarithm of this plus the error, so that no scene outweighs the others.
const EASY: f64 = 0.3;
/// The error of a run that diverges.
const DIVERGED: f64 = 10.0;

/// Something to do better than the plain solver.
pub(super) trait Exercise: Sync {
    /// The squared error with some networks, over that without.
    fn error(&self, networks: &Networks) -> Result<f64>;
}

fn loss(exercise: &impl Exercise, fixed: &Weights, weights: &Weights, random: &mut ChaCha8Rng) -> Result<Loss> {
    let mut changes = Weights::default();
    for (key, tensor) in &weights.tensors {
        let change: Vec<f32> = (0..tensor.elem_count()).map(|_| random.sample(rand_distr::StandardNormal)).collect();
        changes.tensors.insert(key.clone(), Tensor::from_vec(change, tensor.shape(), &Device::Cpu)?);
    }
    let error = |by: f64| {
        let mut tried = weights.frozen();
        for (tensor, change) in tried.tensors.values_mut().zip(changes.tensors.values()) {
            *tensor = (&*tensor + (change * by)?)?;
        }
        match exercise.error(&Networks::new(&fixed.with(&tried))?) {
            Err(Error::Diverged { .. }) => Ok(DIVERGED),
            other => other,
        }
    };
    let errors = [error(TRIAL)?, error(-TRIAL)?];
    let slope = ((errors[0] + EASY).ln() - (errors[1] + EASY).ln()) / (2.0 * TRIAL);
    let parts = weights.tensors.values().zip(changes.tensors.values());
    let parts = parts.map(|(tensor, change)| (((change * slope)? + (tensor * (DECAY / 2.0))?)? * tensor)?.sum_all());
    let shown = errors.iter().map(|error| error.min(3.0)).sum::<f64>() / 2.0;
    Ok((Tensor::stack(&parts.collect::<candle_core::Result<Vec<_>>>()?, 0)?.sum_all()?, shown as f32))
}

/// Returns the `weights`, with the network that has the course's name trained.
pub(super) fn evolve(
    school: &School<'_>,
    course: &Course<'_>,
    weights: &Weights,
    exercises: &[impl Exercise],
) -> Result<Weights> {
    let mut start = weights.clone();
    start.tensors.retain(|key, _| key.starts_with(course.name));
    let trained = school.teach(course, &start, |own, random| {
        loss(exercises.choose(random).expect("a course has exercises"), weights, own, random)
    })?;
    Ok(weights.with(&trained))
}
