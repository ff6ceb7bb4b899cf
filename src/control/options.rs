//! How a caller steers and watches `control`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// How to run [`control`](crate::control()). What to learn is the scene's [`ControlTask`](crate::ControlTask).
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ControlOptions {
    /// Raise this to end early, with the result so far.
    pub stop: Option<Arc<AtomicBool>>,
    /// Told of each iteration's number and its miss (m).
    pub progress: Option<Arc<dyn Fn(usize, f64) + Send + Sync>>,
}

impl std::fmt::Debug for ControlOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("ControlOptions").field("stop", &self.stop).finish_non_exhaustive()
    }
}
