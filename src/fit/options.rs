//! How a caller steers and watches a fit.

use super::report::Iteration;
use crate::capture::Recording;
use crate::scene::Scene;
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
    /// Leaves out finer grids, and the search for mistakes in the scene.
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

impl FitOptions {
    pub(super) fn announce(&self, activity: &str, history: &[Iteration]) {
        if let Some(progress) = &self.progress {
            progress(&Progress { activity, history });
        }
    }
}
