//! From where the search ended to what the user is told.

use super::course::Outcome;
use super::linearised::Linearised;
use super::objective::Objective;
use super::options::FitOptions;
use super::report::{Estimate, Report, Score};
use super::result::{Comparison, Fit};
use super::uncertainty::{COVERAGE, DETERMINED, covariance, deviations};
use super::{advice, finer_grid};
use crate::error::{Error, Result};
use crate::files::FORMAT_VERSION;
use crate::least_squares::Stop;
use crate::observe::{Dataset, Measurement};
use crate::parameters::Range;
use crate::rollout::Setup;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use std::sync::atomic::Ordering;

/// An interval wider than this many e-folds each way is no bound at all.
const UNBOUNDED: f64 = 5.0;
/// An error above this share of the motion means that the scene does not explain the take.
const POOR_FIT: f64 = 0.3;
/// A move of more than this share, and of more than the interval, is worth a warning.
const NOTABLE_SHIFT: f64 = 0.02;

/// Scores a measurement that was held out, on the fitted `values`.
fn forecast(objective: &Objective<'_>, measurement: Measurement, values: &[f64]) -> Result<Comparison> {
    let Measurement { scene, experiment, observation } = measurement;
    let setup = Setup::new(&scene.with_values(&objective.space.variables, values)?, &[], experiment)?;
    let until = observation.timing().end;
    let (_, outputs) = setup.observe(&*observation, until, setup.accuracy, objective.stop)?;
    Ok(Comparison { errors: observation.forecast_errors(&outputs), observation, is_held_out: true, until })
}

/// A check's result. If it failed, that is a warning, unless the user has asked to stop.
fn optional<T>(result: Result<T>, what: &str, warnings: &mut Vec<String>) -> Option<T> {
    match result {
        Ok(found) => return Some(found),
        Err(Error::Interrupted) => {}
        Err(error) => warnings.push(format!("{what} failed: {error}")),
    }
    None
}

/// The information of independent residuals, lessened as far as their correlation widens the `deviations`.
fn information(linearised: &Linearised, deviations: &DVector<f64>) -> DMatrix<f64> {
    let Linearised { model, variance, .. } = linearised;
    let independent = covariance(&model.matrix / *variance).diagonal();
    let inflation = deviations.zip_map(&independent, |deviation, variance| deviation * deviation / variance);
    &model.matrix / (variance * inflation.max().max(1.0))
}

fn estimate(
    objective: &Objective<'_>,
    outcome: &Outcome,
    index: usize,
    deviation: f64,
    grid_shift: Option<&DVector<f64>>,
) -> Estimate {
    let (variable, coordinate) = (&objective.space.variables[index], &objective.space.coordinates[index]);
    let (z, value) = (outcome.last.z[index], objective.space.values(&outcome.last.z)[index]);
    // A second-order method keeps a third of the shift that its last halving brought.
    let chose_step = objective.scene.spec.time.substeps.is_none();
    let half_width = COVERAGE * deviation
        + outcome.step_shift.as_ref().filter(|_| chose_step).map_or(0.0, |shift| shift[index].abs() / 3.0);
    let end =
        |z: f64| (half_width < UNBOUNDED).then(|| coordinate.value(z.clamp(coordinate.lowest, coordinate.highest)));
    let has_own_scale = matches!(variable.range(), Range::Signed { .. }) || variable.value == 0.0;
    let relative = if has_own_scale { half_width } else { half_width * coordinate.slope(z) / value };
    let moved = |shift: &DVector<f64>| coordinate.value(z + shift[index]) - coordinate.value(z);
    Estimate {
        value,
        low: end(z - half_width).map(|low| low.min(value)),
        high: end(z + half_width).map(|high| high.max(value)),
        determined: relative < DETERMINED,
        start: variable.value,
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
            (&objective.space.variables[index].parameter, &objective.space.coordinates[index], outcome.last.z[index]);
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
    outcome: Outcome,
    held_out: Vec<Measurement>,
    datasets: &[&dyn Dataset],
    options: &FitOptions,
) -> Result<Fit> {
    let (space, last) = (objective.space, &outcome.last);
    let rollouts = objective.rollouts.load(Ordering::Relaxed);
    let values = space.values(&last.z);
    let scene = objective.scene.with_values(&space.variables, &values)?;
    let fitted = objective.contributions.iter().map(|each| &each.observation);
    let observations = fitted.chain(held_out.iter().map(|measurement| &measurement.observation));
    let mut warnings: Vec<String> =
        observations.flat_map(|observation| observation.warnings()).chain(&outcome.warnings).cloned().collect();
    let is_thorough = !options.quick && outcome.stop != Stop::Interrupted;

    let mut grid_shift = None;
    if is_thorough && scene.spec.topology().is_of_bundles() {
        options.announce("checking on a finer grid", &outcome.history);
        let shift = finer_grid::grid_shift(objective, last, outcome.history[0].substeps, datasets);
        grid_shift = optional(shift, "the check on a finer grid", &mut warnings);
    }
    let linearised = Linearised::new(objective, last, outcome.loss);
    let deviations = deviations(objective, last, outcome.loss, &linearised, &DVector::zeros(space.len()));
    let mut estimates: Vec<Estimate> = (0..space.len())
        .map(|index| estimate(objective, &outcome, index, deviations[index], grid_shift.as_ref()))
        .collect();

    let information = information(&linearised, &deviations);
    let open: Vec<usize> = (0..space.len()).filter(|&index| !estimates[index].determined).collect();
    if is_thorough && !open.is_empty() {
        options.announce("looking for experiments that would determine more", &outcome.history);
        for (&index, best) in open.iter().zip(advice::best_experiments(&scene, space, &last.z, &information, &open)) {
            estimates[index].experiment = best;
        }
    }

    let mut comparisons: Vec<Comparison> = (objective.contributions.iter().zip(&last.parts))
        .map(|(each, part)| Comparison {
            observation: each.observation.clone(),
            is_held_out: false,
            errors: each.errors(part),
            until: last.stage.until(&*each.observation),
        })
        .collect();
    if !held_out.is_empty() {
        options.announce("predicting the takes that were held out", &outcome.history);
    }
    let predict = |measurement: Measurement| {
        (format!("the prediction of {}", measurement.observation.name()), forecast(objective, measurement, &values))
    };
    let predictions: Vec<_> = held_out.into_par_iter().map(predict).collect();
    comparisons.extend(predictions.into_iter().filter_map(|(what, result)| optional(result, &what, &mut warnings)));
    let scores: Vec<Score> = comparisons.iter().map(Comparison::score).collect();
    warnings.extend(doubts(objective, &outcome, &estimates, &scores));

    let keys: Vec<String> = space.variables.iter().map(|variable| variable.parameter.to_string()).collect();
    let (takes, validation) = scores.split_at(objective.contributions.len());
    let report = Report {
        version: FORMAT_VERSION,
        parameters: keys.iter().cloned().zip(estimates).collect(),
        rms_error: objective.rms_error(last),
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
