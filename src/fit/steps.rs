//! Halving the time step, as far as the values need.

use super::estimates::Shift;
use super::evaluation::{Evaluation, Stage};
use super::linearised::{LONGEST_STEP, Linearised};
use super::search::{Convergence, Search};
use super::uncertainty::{COVERAGE, deviations};
use crate::error::{Error, Result};

/// A time step is small enough when halving it moves no value by more than this share.
pub(super) const SETTLED: f64 = 0.03;
/// Where halving the step changes the residuals by more than this share, its error is much of the noise.
const STEP_IN_NOISE: f64 = 0.3;
pub(super) const MOST_HALVINGS: usize = 6;
/// A second-order method keeps this share of the shift that its last halving brought.
pub(super) const LEFT_AFTER_HALVING: f64 = 1.0 / 3.0;

/// The last iteration again, at half the step.
pub(super) struct Halved {
    pub evaluation: Evaluation,
    /// With the error of the longer step.
    pub shift: Shift,
    /// Whether that is small enough to ignore.
    pub is_small: bool,
}

/// `None` if it diverges.
pub(super) fn halve(search: &Search<'_>) -> Result<Option<Halved>> {
    let Search { objective, current, .. } = search;
    let evaluation = match search.linearise(Stage { substeps: 2 * current.stage.substeps, ..current.stage }) {
        Err(Error::Diverged { .. }) => return Ok(None),
        other => other?,
    };
    let step =
        |linearised: &Linearised| linearised.step(objective.space, LONGEST_STEP, Convergence::FINAL.largest_deviation);
    let loss = objective.loss_for(&evaluation);
    let linearised = Linearised::new(objective, &evaluation, loss);
    let finer_step = step(&linearised);
    let moved = &finer_step - step(&Linearised::new(objective, current, objective.loss_for(current)));
    let deviations = deviations(objective, &evaluation, loss, &linearised, &finer_step);
    // An error of the step that widens the intervals cannot be excused by their width. In a chaotic motion any step has one.
    let squares: f64 = evaluation.values().zip(current.values()).map(|(a, b)| (a - b).powi(2)).sum();
    let change = (squares / evaluation.blocks() as f64).sqrt();
    let is_excused = change < STEP_IN_NOISE * evaluation.loss(loss).sqrt();
    let share = if objective.restart.is_some() { COVERAGE } else { 0.5 * COVERAGE * f64::from(is_excused) };
    let is_small = (moved.iter().zip(&deviations))
        .all(|(moved, &deviation)| moved.abs() <= SETTLED.max(share * deviation) || deviation > 1.0);
    Ok(Some(Halved { evaluation, shift: Shift { moved, left: 1.0 + LEFT_AFTER_HALVING }, is_small }))
}
