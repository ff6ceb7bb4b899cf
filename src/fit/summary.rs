//! From where the search ended to what the user is told.

use super::linearised::Linearised;
use super::objective::{Objective, Residuals};
use super::report::{Estimate, Report, Score, Stop};
use super::search::{Outcome, announce};
use super::uncertainty::{COVERAGE, DETERMINED, deviations};
use super::{Fit, FitOptions, advice, checks};
use crate::capture::{Point, Recording, Take};
use crate::error::{Error, Result};
use crate::files::FORMAT_VERSION;
use crate::material::Range;
use crate::numbers::root_mean;
use crate::rollout::Setup;
use crate::scene::Scene;
use nalgebra::DVector;
use rayon::prelude::*;

/// An interval wider than this many e-folds each way is no bound at all.
const UNBOUNDED: f64 = 5.0;
/// An error above this share of the motion means that the scene does not explain the take.
const POOR_FIT: f64 = 0.3;
/// A move of more than this share, and of more than the interval, is worth a warning.
const NOTABLE_SHIFT: f64 = 0.02;

/// A take beside its simulation.
#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub take: Take,
    pub is_held_out: bool,
    /// Which observation each error (simulated less recorded, in m) belongs to.
    pub errors: Vec<(usize, Point)>,
}

impl Comparison {
    fn fitted(objective: &Objective<'_>, take: &Take, residuals: &Residuals) -> Self {
        let errors = residuals.values.iter().map(|residual| residual.component_div(&objective.axis_weights));
        Self {
            take: take.clone(),
            is_held_out: false,
            errors: residuals.observations.iter().copied().zip(errors).collect(),
        }
    }

    fn held_out(scene: &Scene, take: Take, objective: &Objective<'_>) -> Result<Self> {
        let setup = Setup::new(scene, &[], Some(&take))?;
        let positions = setup.forecast(&take, take.end(), setup.accuracy, objective.stop)?.1;
        let errors = positions
            .iter()
            .zip(&take.observations)
            .enumerate()
            .filter_map(|(index, (position, seen))| Some((index, position - seen.position?)));
        Ok(Self { errors: errors.collect(), take, is_held_out: true })
    }

    pub fn score(&self) -> Score {
        let until = self.errors.last().map_or(self.take.start, |&(index, _)| self.take.observations[index].time);
        let rms_error = root_mean(self.errors.iter().map(|(_, error)| error.norm_squared()));
        Score { name: self.take.name.clone(), rms_error, rms_motion: root_mean(self.take.squared_moves(until)) }
    }
}

/// A check's result; or a warning that it diverged; or nothing, once the user has asked to stop.
fn optional<T>(result: Result<T>, what: &str, warnings: &mut Vec<String>) -> Option<T> {
    result
        .map_err(|error| {
            warnings.extend((!matches!(error, Error::Interrupted)).then(|| format!("{what} failed: {error}")))
        })
        .ok()
}

fn estimate(
    objective: &Objective<'_>,
    outcome: &Outcome,
    index: usize,
    deviation: f64,
    grid_shift: Option<&DVector<f64>>,
) -> Estimate {
    let (parameter, coordinate) = (&objective.space.parameters[index], &objective.space.coordinates[index]);
    let (z, value) = (outcome.last.z[index], objective.space.values(&outcome.last.z)[index]);
    // A second-order method keeps a third of the shift that its last halving brought.
    let chose_step = objective.scene.spec.time.substeps.is_none();
    let half = COVERAGE * deviation
        + outcome.step_shift.as_ref().filter(|_| chose_step).map_or(0.0, |shift| shift[index].abs() / 3.0);
    let end = |z: f64| (half < UNBOUNDED).then(|| coordinate.value(z.clamp(coordinate.lowest, coordinate.highest)));
    let has_own_scale = matches!(parameter.range, Range::Signed { .. }) || parameter.value == 0.0;
    let relative = if has_own_scale { half } else { half * coordinate.slope(z) / value };
    let moved = |shift: &DVector<f64>| coordinate.value(z + shift[index]) - coordinate.value(z);
    Estimate {
        value,
        low: end(z - half).map(|low| low.min(value)),
        high: end(z + half).map(|high| high.max(value)),
        determined: relative < DETERMINED,
        start: parameter.value,
        step_shift: outcome.step_shift.as_ref().map(moved),
        grid_shift: grid_shift.map(moved),
        experiment: None,
    }
}

fn doubts(objective: &Objective<'_>, outcome: &Outcome, estimates: &[Estimate], scores: &[Score]) -> Vec<String> {
    let mut doubts = Vec::new();
    let is_step_fixed = objective.scene.spec.time.substeps.is_some();
    for (index, estimate) in estimates.iter().enumerate() {
        let (key, coordinate, z) =
            (&objective.space.parameters[index].key, &objective.space.coordinates[index], outcome.last.z[index]);
        if z <= coordinate.lowest + 1e-9 || z >= coordinate.highest - 1e-9 {
            doubts.push(format!("{key} ended at its bound of {:.4e}", estimate.value));
        }
        let reach = estimate
            .high
            .zip(estimate.low)
            .map_or(f64::INFINITY, |(high, low)| (high - low) / 2.0)
            .max(NOTABLE_SHIFT * estimate.value.abs());
        let step_cure =
            if is_step_fixed { "raise time.substeps, or leave it out" } else { "set a larger time.substeps" };
        for (shift, change, cure) in [
            (estimate.step_shift, "at half the time step", step_cure),
            (estimate.grid_shift, "on a grid twice as fine", "raise cloth.grid"),
        ] {
            if let Some(shift) = shift.filter(|shift| estimate.determined && shift.abs() > reach) {
                doubts.push(format!(
                    "{key} moves from {:.3e} to {:.3e} {change}, which is more than its interval; {cure}",
                    estimate.value,
                    estimate.value + shift
                ));
            }
        }
    }
    for score in
        scores.iter().filter(|score| score.rms_error > POOR_FIT * score.rms_motion.max(objective.noise_floor()))
    {
        let errors = format!(
            "the error of {:.3} mm is large against the motion of {:.3} mm",
            1e3 * score.rms_error,
            1e3 * score.rms_motion
        );
        doubts.push(format!("{}: {errors}; check the grips, the up axis and the starting values", score.name));
    }
    doubts.extend(match outcome.stop {
        Stop::Converged => None,
        Stop::Stalled => {
            Some("the fit stalled short of a minimum; the loss is rough, so try shorter or calmer takes".to_owned())
        }
        Stop::IterationLimit => Some(
            "the fit had not converged; raise fit.max_iterations, or fit again from the scene that it wrote".to_owned(),
        ),
        Stop::Interrupted => Some(
            "the fit was interrupted; these are the best values so far, and the scene that it wrote goes on from them"
                .to_owned(),
        ),
    });
    doubts
}

pub(super) fn summarise(
    objective: &Objective<'_>,
    mut outcome: Outcome,
    held_out: Vec<Take>,
    recordings: &[Recording],
    options: &FitOptions,
) -> Result<Fit> {
    let (space, last, rollouts) =
        (objective.space, &outcome.last, objective.rollouts.load(std::sync::atomic::Ordering::Relaxed));
    let scene = objective.scene.with_values(&space.parameters, &space.values(&last.z))?;
    let mut warnings: Vec<String> =
        objective.takes.iter().chain(&held_out).flat_map(|take| take.warnings.clone()).collect();
    warnings.append(&mut outcome.warnings);
    let is_thorough = !options.quick && outcome.stop != Stop::Interrupted;

    let grid_shift = (is_thorough && scene.spec.cloth.grid.is_some()).then(|| {
        announce(options, "checking on a finer grid", &outcome.history);
        optional(
            checks::grid_shift(objective, last, outcome.history[0].substeps, recordings),
            "the check on a finer grid",
            &mut warnings,
        )
    });
    let model = Linearised::new(objective, last, outcome.loss);
    let deviations = deviations(objective, last, outcome.loss, &model, &DVector::zeros(space.len()));
    let grid_shift = grid_shift.flatten();
    let mut estimates: Vec<Estimate> = (0..space.len())
        .map(|index| estimate(objective, &outcome, index, deviations[index], grid_shift.as_ref()))
        .collect();

    // The information of independent residuals, lessened as far as their correlation widens the intervals.
    let independent = super::uncertainty::covariance(&model.matrix / model.variance).diagonal();
    let inflation =
        deviations.zip_map(&independent, |deviation, variance| deviation * deviation / variance).max().max(1.0);
    let information = &model.matrix / (model.variance * inflation);
    let open: Vec<usize> = (0..space.len()).filter(|&index| !estimates[index].determined).collect();
    if is_thorough && !open.is_empty() {
        announce(options, "looking for experiments that would determine more", &outcome.history);
        open.iter()
            .zip(advice::best_experiments(&scene, space, &last.z, &information, &open))
            .for_each(|(&index, best)| estimates[index].experiment = best);
    }

    let mut comparisons: Vec<Comparison> = objective
        .takes
        .iter()
        .zip(&last.takes)
        .map(|(take, residuals)| Comparison::fitted(objective, take, residuals))
        .collect();
    if !held_out.is_empty() {
        announce(options, "predicting the takes that were held out", &outcome.history);
    }
    let predict =
        |take: Take| (format!("the prediction of {}", take.name), Comparison::held_out(&scene, take, objective));
    let predictions: Vec<_> = held_out.into_par_iter().map(predict).collect();
    comparisons.extend(predictions.into_iter().filter_map(|(what, result)| optional(result, &what, &mut warnings)));
    let scores: Vec<Score> = comparisons.iter().map(Comparison::score).collect();
    warnings.extend(doubts(objective, &outcome, &estimates, &scores));

    let keys: Vec<String> = space.parameters.iter().map(|parameter| parameter.key.clone()).collect();
    let (takes, validation) = scores.split_at(objective.takes.len());
    let report = Report {
        version: FORMAT_VERSION,
        parameters: keys.iter().cloned().zip(estimates).collect(),
        rms_error: objective.rms_error(last.residuals()),
        loss: outcome.history.iter().map(|iteration| iteration.loss).collect(),
        stop: outcome.stop,
        sheet: scene.sheet(),
        substeps: last.stage.substeps,
        takes: takes.to_vec(),
        validation: validation.to_vec(),
        combinations: advice::combinations(space, &information, &open),
        warnings,
        keys,
        history: outcome.history,
    };
    Ok(Fit { scene, report, rollouts, comparisons })
}
