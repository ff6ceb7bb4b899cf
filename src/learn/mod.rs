//! Networks and their training. It is seeded throughout, and goes on from where it was interrupted.

mod camera;
mod conditions;
mod course;
mod encoders;
mod episodes;
mod evolution;
mod familiarity;
mod generator;
mod guess;
mod hybrid;
mod layers;
mod motion;
mod options;
mod pictures;
mod preview;
mod recipe;
mod situation;
mod takes;

pub(crate) use course::Drawing;
pub use guess::{Guess, GuessOptions, guess};
pub use options::{Lesson, TrainOptions};
pub use preview::{PreviewOptions, preview};

use crate::error::{Error, Result};
use course::School;
use std::path::Path;

/// Trains the networks that `options` asks for into `folder`, one after another.
pub(crate) fn train(folder: &Path, options: &TrainOptions, drawing: Drawing) -> Result<()> {
    let school = School::new(folder, options, drawing)?;
    let is_wanted = |lesson| {
        options.lessons.contains(&lesson)
            || (options.lessons.is_empty() && (options.material.is_none() || lesson == Lesson::Hybrid))
    };
    if !is_wanted(Lesson::Hybrid) && (options.material.is_some() || !options.recordings.is_empty()) {
        return Err(Error::input(
            "train",
            "only `hybrid` learns from a material or a recording; train that too, or leave them out",
        ));
    }
    if !is_wanted(Lesson::Guess) && options.pictures {
        return Err(Error::input("train", "only `guess` learns from pictures; train that too, or leave them out"));
    }
    if is_wanted(Lesson::Hybrid) {
        hybrid::train(&school)?;
    }
    if is_wanted(Lesson::Guess) {
        guess::train(&school)?;
    }
    if is_wanted(Lesson::Preview) {
        generator::train(&school)?;
    }
    Ok(())
}
