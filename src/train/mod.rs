//! Training with its pictures: `learn` finds the weights, and `view` draws for it.

use crate::error::Result;
use crate::learn::{self, Drawing, TrainOptions};
use crate::simulate::Trajectory;
use crate::view::save_training_curve;
use std::path::Path;

/// Trains networks into `folder`, with a plot of each one's loss. The same call again goes on from the
/// checkpoints that it finds there.
///
/// # Errors
/// If an option is out of range, the folder holds another run's checkpoints, or the stop flag is raised.
pub fn train(folder: impl AsRef<Path>, options: &TrainOptions) -> Result<()> {
    learn::train(folder.as_ref(), options, Drawing { save_curve: save_training_curve, last_frame: Trajectory::picture })
}
