//! Estimating a scene's free values from measurements, and saying how far to trust them.
//!
//! In reading order: `estimation` is the way in. `space` gives the free values coordinates, and
//! `objective` turns coordinates into residuals. `course` decides what to minimise next, `lm` or
//! `lbfgs` minimises it, and `summary` makes the report from `uncertainty`, `finer_grid` and `advice`.

mod advice;
mod course;
mod estimation;
mod evaluation;
mod finer_grid;
mod lbfgs;
mod linearised;
mod lm;
mod objective;
mod options;
mod report;
mod result;
mod search;
mod space;
mod specimens;
mod starts;
mod summary;
mod sweep;
#[cfg(test)]
mod tests;
mod uncertainty;

pub use estimation::fit;
pub use options::{FitOptions, Progress, ProgressCallback};
pub use report::{Estimate, Iteration, Report, Score};
pub(crate) use result::Comparison;
pub use result::Fit;
pub use sweep::{Span, Sweep, sweep};
