//! From where the search ended to what the user is told.

use super::course::Outcome;
use super::estimates::{self, Shifts};
use super::judgement::{POOR_FIT, Reasons, has_wrong_size, misfit};
use super::lab_data::Tested;
use super::linearised::Linearised;
use super::objective::Objective;
use super::options::FitOptions;
use super::report::{Estimate, Iteration, Report, Score};
use super::result::{Comparison, Fit};
use super::space::Space;
use super::uncertainty::{covariance, deviations};
use super::{advice, finer_grid, rivals};
use crate::error::{Error, Result};
use crate::files::FORMAT_VERSION;
use crate::least_squares::Stop;
use crate::numbers::root_mean;
use crate::observe::{Dataset, Measurement, measurements};
use crate::rollout::Setup;
use crate::scene::Scene;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use std::sync::atomic::Ordering;

/// A move of more than this share, and of more than the interval, is worth a warning.
const NOTABLE_SHIFT: f64 = 0.02;
/// One of more than this share speaks against the fit.
const GRAVE_SHIFT: f64 = 0.05;

/// A measurement as [`predict`](crate::predict) gives it for the fitted `values`, and as if it were held out.
fn forecast(space: &Space, values: &[f64], measurement: Measurement, options: &FitOptions) -> Result<Comparison> {
    let Measurement { scene, experiment, observation } = measurement;
    let setup = Setup::new(&scene.with_values(&space.variables, values)?, &[], experiment)?;
    let until = observation.timing().end;
    let (_, outputs) = setup.observe(&*observation, until, options.stop.as_deref())?;
    let (errors, yardsticks) = (observation.forecast_errors(&outputs), observation.yardsticks(&outputs));
    Ok(Comparison { errors, yardsticks, observation, is_held_out: true, until })
}

/// Each fitted measurement as a whole, whatever part of it the search used; and by how many times its noise
/// the search missed that part, if by more. Where there is no forecast, the search's own errors stand in.
fn whole_takes(
    objective: &Objective<'_>,
    Outcome { last, stop, history, .. }: &Outcome,
    datasets: &[&dyn Dataset],
    options: &FitOptions,
    reasons: &mut Reasons,
) -> Result<(Vec<Comparison>, Vec<Option<f64>>)> {
    options.announce("predicting the whole takes", history);
    let values = objective.space.values(&last.z);
    let predict = |measurement| match stop {
        Stop::Interrupted => Err(Error::Interrupted),
        _ => forecast(objective.space, &values, measurement, options),
    };
    let forecasts: Vec<_> = measurements(objective.scene, datasets)?.into_par_iter().map(predict).collect();
    let mut found = (Vec::new(), Vec::new());
    for ((each, part), forecast) in objective.contributions.iter().zip(&last.parts).zip(forecasts) {
        let (observation, errors) = (each.observation.clone(), each.errors(part));
        match &forecast {
            Err(Error::Interrupted) if *stop == Stop::Interrupted => {}
            Err(error @ Error::Interrupted) => {
                reasons.doubt([format!("the check of {} was {error}", observation.name())])
            }
            Err(error) => {
                reasons.reject(format!("the fitted scene cannot run the whole of {}: {error}", observation.name()))
            }
            Ok(_) => {}
        }
        found.1.push(forecast.as_ref().ok().and_then(|whole| misfit(&errors, whole)));
        let until = last.stage.until(&*observation);
        let whole = forecast.unwrap_or(Comparison { observation, errors, until, yardsticks: None, is_held_out: false });
        found.0.push(Comparison { is_held_out: false, ..whole });
    }
    Ok(found)
}

/// Scores the measurements that were held out, on the fitted `values`.
pub(super) fn forecasts(
    space: &Space,
    values: &[f64],
    held_out: Vec<Measurement>,
    options: &FitOptions,
    history: &[Iteration],
    warnings: &mut Vec<String>,
) -> Vec<Comparison> {
    if !held_out.is_empty() {
        options.announce("predicting the takes that were held out", history);
    }
    let predict = |measurement: Measurement| {
        (format!("the prediction of {}", measurement.observation.name()), forecast(space, values, measurement, options))
    };
    let predictions: Vec<_> = held_out.into_par_iter().map(predict).collect();
    predictions.into_iter().filter_map(|(what, result)| optional(result, &what, warnings)).collect()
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

/// The variance of a residual, raised as far as their correlation widens the `deviations`.
pub(super) fn effective_variance(linearised: &Linearised, deviations: &DVector<f64>) -> f64 {
    let Linearised { model, variance, .. } = linearised;
    let independent = covariance(&model.matrix / *variance).diagonal();
    let inflation = deviations.zip_map(&independent, |deviation, variance| deviation * deviation / variance);
    variance * inflation.max().max(1.0)
}

/// A value that a shorter step or a finer grid takes out of its interval.
struct Moved {
    share: f64,
    is_of_grid: bool,
    warning: String,
}

fn moved(objective: &Objective<'_>, estimates: &[Estimate]) -> Vec<Moved> {
    let mut moved = Vec::new();
    let is_step_fixed = objective.scene.spec.time.substeps.is_some();
    for (index, estimate) in estimates.iter().enumerate() {
        let key = &objective.space.variables[index].parameter;
        let reach = estimate
            .high
            .zip(estimate.low)
            .map_or(f64::INFINITY, |(high, low)| (high - low) / 2.0)
            .max(NOTABLE_SHIFT * estimate.value.abs());
        let step_cure =
            if is_step_fixed { "raise time.substeps, or leave it out" } else { "set a larger time.substeps" };
        for (shift, is_of_grid, change, cure) in [
            (estimate.step_shift, false, "at half the time step", step_cure),
            (estimate.grid_shift, true, "on a grid twice as fine", "raise cloth.grid"),
        ] {
            if let Some(shift) = shift.filter(|shift| estimate.determined && shift.abs() > reach) {
                let warning = format!(
                    "{key} moves from {:.3e} to {:.3e} {change}, which is more than its interval; {cure}",
                    estimate.value,
                    estimate.value + shift
                );
                moved.push(Moved { share: (shift / estimate.value).abs(), is_of_grid, warning });
            }
        }
    }
    moved
}

fn doubts(objective: &Objective<'_>, outcome: &Outcome) -> Vec<String> {
    let mut doubts = estimates::at_bounds(objective.space, &outcome.last.z);
    doubts.extend(objective.contributions.iter().find_map(|each| each.setup.take_unrest()));
    doubts.extend(
        outcome
            .last
            .stage
            .window
            .filter(|_| outcome.stop != Stop::Interrupted)
            .map(|frames| format!("the values rest on the first {frames} frames of motion alone")),
    );
    doubts
}

/// The warning for a search that has not converged.
pub(super) fn unfinished(stop: Stop) -> Option<String> {
    match stop {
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
    }
}

/// `joint_information` is that of the takes together with the lab's measurements and the prior, if there are any.
pub(super) fn summarise(
    objective: &Objective<'_>,
    outcome: Outcome,
    held_out: Vec<Measurement>,
    datasets: &[&dyn Dataset],
    joint_information: Option<&DMatrix<f64>>,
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

    let mut finer = None;
    if is_thorough && scene.spec.topology().is_of_bundles() {
        options.announce("checking on a finer grid", &outcome.history);
        let compared = finer_grid::compare(objective, last, outcome.history[0].substeps, datasets);
        finer = optional(compared, "the check on a finer grid", &mut warnings);
    }
    let linearised = Linearised::new(objective, last, outcome.loss);
    let deviations = deviations(objective, last, outcome.loss, &linearised, &DVector::zeros(space.len()));
    let (information, deviations) = match joint_information {
        Some(joint) => (joint.clone(), covariance(joint.clone()).diagonal().map(f64::sqrt).inf(&deviations)),
        None => (&linearised.model.matrix / effective_variance(&linearised, &deviations), deviations),
    };
    let chose_step = scene.spec.time.substeps.is_none();
    let shifts =
        Shifts { step: outcome.step_shift.as_ref(), grid: finer.as_ref().map(|finer| &finer.shift), chose_step };
    let mut estimates = estimates::all(space, &last.z, &deviations, &shifts);

    let open: Vec<usize> = (0..space.len()).filter(|&index| !estimates[index].determined).collect();
    if is_thorough && !open.is_empty() {
        options.announce("looking for experiments that would determine more", &outcome.history);
        for (&index, best) in open.iter().zip(advice::best_experiments(&scene, space, &last.z, &information, &open)) {
            estimates[index].experiment = best;
        }
    }

    let mut reasons = Reasons::default();
    let (mut comparisons, misfits) = whole_takes(objective, &outcome, datasets, options, &mut reasons)?;
    let of_markers = objective.contributions.iter().zip(&comparisons).filter(|(each, _)| !each.observation.is_force());
    let rms_error = root_mean(
        of_markers.flat_map(|(each, whole)| whole.errors.squares().map(|square| square * each.weight.powi(2))),
    );
    if is_thorough && misfits.iter().any(Option::is_some) && !comparisons.iter().any(has_wrong_size) {
        options.announce("looking for what the scene has wrong", &outcome.history);
        let rivals = rivals::preferred(objective, last, datasets);
        reasons.doubt(optional(rivals, "the search for what the scene has wrong", &mut warnings).unwrap_or_default());
    }
    comparisons.extend(forecasts(space, &values, held_out, options, &outcome.history, &mut warnings));
    for (index, comparison) in comparisons.iter().enumerate() {
        reasons.weigh_take(comparison, misfits.get(index).copied().flatten());
    }
    let scored =
        |is_force: bool| comparisons.iter().filter(move |comparison| comparison.observation.is_force() == is_force);
    let [scores, forces]: [Vec<Score>; 2] =
        [false, true].map(|is_force| scored(is_force).map(Comparison::score).collect());
    let mut doubts = doubts(objective, &outcome);
    let suits_finer_grid = finer.is_some_and(|finer| finer.suits);
    for Moved { share, is_of_grid, warning } in moved(objective, &estimates) {
        let matters = share > GRAVE_SHIFT && (suits_finer_grid || !is_of_grid);
        if matters { doubts.push(warning) } else { warnings.push(warning) }
    }
    for Score { name, rms_error, rms_motion, .. } in
        forces.iter().filter(|score| score.rms_error > POOR_FIT * score.rms_motion)
    {
        let errors = format!("the error of {rms_error:.3} N is large against the force of {rms_motion:.3} N");
        doubts
            .push(format!("{name}: {errors}; check its sign and axes, and that the sensor reads 0 without the cloth"));
    }
    reasons.doubt(doubts.iter().cloned());
    warnings.extend(doubts.into_iter().chain(unfinished(outcome.stop)));

    let (takes, validation) = scores.split_at(scored(false).filter(|comparison| !comparison.is_held_out).count());
    let mut report = Report {
        rms_error,
        substeps: last.stage.substeps,
        takes: takes.to_vec(),
        validation: validation.to_vec(),
        forces,
        combinations: advice::combinations(space, &information, &open),
        warnings,
        ..Report::new(&scene, space, estimates, outcome.history, outcome.stop)
    };
    reasons.weigh_result(&report, &space.variables);
    reasons.enter(&mut report);
    Ok(Fit { scene, report, rollouts, comparisons, tested: Tested::default() })
}

impl Report {
    /// With nothing yet on takes or measurements.
    pub(super) fn new(
        scene: &Scene,
        space: &Space,
        estimates: Vec<Estimate>,
        history: Vec<Iteration>,
        stop: Stop,
    ) -> Self {
        let keys: Vec<String> = space.variables.iter().map(|variable| variable.parameter.to_string()).collect();
        Self {
            version: FORMAT_VERSION,
            judgement: None,
            parameters: keys.iter().cloned().zip(estimates).collect(),
            rms_error: 0.0,
            loss: history.iter().map(|iteration| iteration.loss).collect(),
            stop,
            sheet: scene.sheet(),
            substeps: 0,
            takes: Vec::new(),
            validation: Vec::new(),
            forces: Vec::new(),
            measurements: Vec::new(),
            curves: Vec::new(),
            combinations: Vec::new(),
            warnings: Vec::new(),
            keys,
            history,
        }
    }
}
