//! Estimating a scene's free values from takes, and saying how far to trust them.

mod advice;
mod checks;
mod lbfgs;
mod linearised;
mod lm;
mod objective;
mod report;
mod search;
mod space;
mod starts;
mod summary;
mod sweep;
mod uncertainty;

pub use report::{Estimate, Iteration, Report, Score, Stop};
pub(crate) use summary::Comparison;
pub use sweep::{Span, Sweep, sweep};

use crate::capture::{Recording, Take};
use crate::error::Result;
use crate::scene::Scene;
use objective::Objective;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Called as a fit goes on.
pub type ProgressCallback = Arc<dyn Fn(&Progress<'_>) + Send + Sync>;

/// What a fit is doing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// A few words for people.
    pub activity: &'a str,
    /// The start and every iteration so far.
    pub history: &'a [Iteration],
}

/// How to run a fit. What to fit, and by which method, is in the scene's `[fit]` table.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct FitOptions {
    /// Takes that are scored with the result but not fitted.
    pub validation: Vec<Recording>,
    /// Leaves out the check on a finer grid and the search for experiments that would determine more.
    pub quick: bool,
    /// With more than one, that many starts race as a batch and the best is fitted. They are the
    /// scene's and others within `fit.bounds`, or within a factor of 4.5 where there are none.
    pub starts: usize,
    /// The fit starts from this scene's free values if they score better, as from [`guess`](crate::guess()).
    pub other_start: Option<Scene>,
    /// Raise this to end the fit early, with the best result so far.
    pub stop: Option<Arc<AtomicBool>>,
    /// Told of each iteration and of each new activity.
    pub progress: Option<ProgressCallback>,
}

impl std::fmt::Debug for FitOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("FitOptions")
            .field("quick", &self.quick)
            .field("starts", &self.starts)
            .field("stop", &self.stop)
            .finish_non_exhaustive()
    }
}

/// The result of [`fit`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The scene with the fitted values.
    pub scene: Scene,
    /// The values, their intervals, and how the fit went.
    pub report: Report,
    /// How many runs of a take the search made, with or without derivatives.
    pub rollouts: usize,
    pub(crate) comparisons: Vec<Comparison>,
}

/// Fits the values in the scene's `fit.free` to all `recordings` at once, starting from the scene's.
///
/// # Errors
/// If nothing is free, a recording does not suit the scene, or the scene diverges at its start.
pub fn fit(scene: &Scene, recordings: &[Recording], options: &FitOptions) -> Result<Fit> {
    let space = space::Space::new(scene)?;
    let (fitted, held_out) = (takes(scene, recordings)?, takes(scene, &options.validation)?);
    let objective = Objective::new(scene, &space, fitted, options.stop.as_deref())?;
    let outcome = search::Search::new(&objective, options).run()?;
    summary::summarise(&objective, outcome, held_out, recordings, options)
}

fn takes(scene: &Scene, recordings: &[Recording]) -> Result<Vec<Take>> {
    recordings.iter().map(|recording| Take::new(scene, recording)).collect()
}
