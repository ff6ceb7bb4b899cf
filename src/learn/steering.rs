//! The steering network. It acts through the physics of a flapping cloth, where the gradient of one
//! rollout is mostly noise. So it follows the gradient of the loss smoothed over random weights, from
//! pairs of whole rollouts (Salimans et al., *Evolution Strategies*, 2017).

use super::course::{Course, Loss};
use super::lessons::Lessons;
use crate::error::{Error, Result};
use crate::files::Weights;
use crate::realtime::hybrid::{CELL_INPUTS, CELL_OUTPUTS};
use candle_core::{Device, Tensor};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

/// The standard deviation of a weight's trial change.
const TRIAL: f64 = 0.12;
/// Keeps weights that the rollouts say little about from wandering.
const DECAY: f64 = 0.01;

/// The logarithm of the error, so that no scene outweighs the others.
fn loss(lessons: &Lessons<'_>, weights: &Weights, random: &mut ChaCha8Rng) -> Result<Loss> {
    let (task, plain) = lessons.draw(random, false)?;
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
        match task.error(Some(lessons.corrector(&tried, &task)?)) {
            Err(Error::Diverged { .. }) => Ok(10.0),
            other => other.map(|error| error / plain),
        }
    };
    let errors = [error(TRIAL)?, error(-TRIAL)?];
    let slope = ((errors[0] + 0.5).ln() - (errors[1] + 0.5).ln()) / (2.0 * TRIAL);
    let parts = weights.tensors.values().zip(changes.tensors.values());
    let parts = parts.map(|(tensor, change)| (((change * slope)? + (tensor * (DECAY / 2.0))?)? * tensor)?.sum_all());
    let shown = errors.iter().map(|error| error.min(3.0)).sum::<f64>() / 2.0;
    Ok((Tensor::stack(&parts.collect::<candle_core::Result<Vec<_>>>()?, 0)?.sum_all()?, shown as f32))
}

/// From `start`, more gently, if there is one.
pub(super) fn train(lessons: &Lessons<'_>, start: Option<Weights>) -> Result<Weights> {
    let (name, updates, rate) = if start.is_some() { ("fine-tuning", 60, 0.01) } else { ("steering", 900, 0.02) };
    let mut untrained = Weights::default();
    untrained.add_layers(
        "steering",
        &[CELL_INPUTS, CELL_OUTPUTS],
        0.0,
        &mut lessons.school.random(name, usize::MAX),
    )?;
    let course = Course { name, updates, members: 32, longest: 15.0, rate };
    lessons.school.teach(&course, &start.unwrap_or(untrained), |weights, random| loss(lessons, weights, random))
}
