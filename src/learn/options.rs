//! What to train, and how.

use crate::capture::Recording;
use crate::scene::Scene;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

crate::files::choice!(
    /// What [`train`](crate::train()) trains.
    pub Lesson {
        /// `hybrid`: the hybrid solver's corrections, into `hybrid.safetensors`.
        Hybrid = "hybrid",
        /// `guess`: the encoders and the first guess, into `guess.safetensors`.
        Guess = "guess",
        /// `preview`: the generator, into `preview.safetensors`.
        Preview = "preview",
    }
);

/// How to [`train`](crate::train()).
#[derive(Clone)]
#[non_exhaustive]
pub struct TrainOptions {
    /// Default: all, or only `hybrid` if there is a `material`.
    pub lessons: Vec<Lesson>,
    /// One seed gives one result on one machine.
    pub seed: u64,
    /// Scales the data and the number of updates. Default: 1.
    pub effort: f64,
    /// Fine-tunes the built-in hybrid network for this scene's material, in place of training a new one.
    pub material: Option<Scene>,
    /// Takes with their scenes, which the built-in hybrid network learns from, in place of training a new one.
    pub recordings: Vec<(Scene, Recording)>,
    /// Parts to switch the other way, for measuring what they buy. `docs/learning.md` names them.
    pub vary: Vec<String>,
    /// Trains the picture encoder too, which needs ResNet-18.
    pub pictures: bool,
    /// See [`GuessOptions::resnet`](crate::GuessOptions::resnet).
    pub resnet: Option<std::path::PathBuf>,
    /// Raise this to save a checkpoint and end with [`Error::Interrupted`](crate::Error::Interrupted).
    pub stop: Option<Arc<AtomicBool>>,
    /// Told what is being done, and how many of how many steps of it.
    #[expect(clippy::type_complexity, reason = "a name for it would be one more public item")]
    pub progress: Option<Arc<dyn Fn(&str, usize, usize) + Send + Sync>>,
}

impl Default for TrainOptions {
    fn default() -> Self {
        Self {
            lessons: Vec::new(),
            seed: 0,
            effort: 1.0,
            material: None,
            recordings: Vec::new(),
            vary: Vec::new(),
            pictures: false,
            resnet: None,
            stop: None,
            progress: None,
        }
    }
}

impl std::fmt::Debug for TrainOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("TrainOptions")
            .field("lessons", &self.lessons)
            .field("seed", &self.seed)
            .field("effort", &self.effort)
            .finish_non_exhaustive()
    }
}
