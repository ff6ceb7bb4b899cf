//! Estimating a scene's free values from measurements, and saying how far to trust them.
//!
//! In reading order: `estimation` is the way in. `space` gives the free values coordinates, and
//! `objective` turns coordinates into residuals. `course` decides what to minimise next, with `placing` (by
//! `evolution`), `restarts`, `nuisances`, `steps`, `grid` and `plausible`. `lm` or `lbfgs` minimises it, and `summary` makes the report from `uncertainty`,
//! `rivals`, `judgement` and `advice`.
//! A scene with the lab's measurements goes through `measured`, where `freeing` says what to estimate, and
//! `joint` weighs `lab_data` with its `curves`, the `prior` and the takes.

mod advice;
mod course;
mod curves;
mod estimates;
mod estimation;
mod evaluation;
mod evolution;
mod freeing;
mod grid;
mod joint;
mod judgement;
mod lab_data;
mod lbfgs;
mod linearised;
mod lm;
mod measured;
mod nuisances;
mod objective;
mod options;
mod placing;
mod plausible;
mod prior;
mod report;
mod restarts;
mod result;
mod rivals;
mod search;
mod space;
mod starts;
mod steps;
mod summary;
mod sweep;
#[cfg(test)]
mod tests;
mod uncertainty;

pub use estimation::fit;
pub(crate) use lab_data::{Datum, Tested, Trial};
pub use options::{FitOptions, Progress, ProgressCallback};
pub use report::{Agreement, CurveScore, Estimate, Iteration, Judgement, Report, Score, Source, Verdict};
pub(crate) use result::Comparison;
pub use result::Fit;
pub use sweep::{Span, Sweep, sweep};
