//! From where the search ended to what the user is told.

use super::course::Outcome;
use super::estimates::{self, Shift};
use super::judgement::{POOR_FIT, Reasons, has_wrong_size, misfit};
use super::lab_data::Tested;
use super::linearised::minimum;
use super::nuisances::Nuisance;
use super::objective::Objective;
use super::options::FitOptions;
use super::report::{Estimate, Iteration, Report, Score};
use super::result::{Comparison, Fit};
use super::space::Space;
use super::uncertainty::{Knowledge, covariance};
use super::{advice, nuisances, rivals};
use crate::error::{Error, Result};
use crate::files::FORMAT_VERSION;
use crate::least_squares::Stop;
use crate::numbers::root_mean;
use crate::observe::{Dataset, Measurement, measurements};
use crate::parameters::Variable;
use crate::rollout::Setup;
use crate::scene::Scene;
use nalgebra::DMatrix;
use rayon::prelude::*;
use std::sync::atomic::Ordering;

/// A move of more than this share, and of more than the interval, is worth a warning.
const NOTABLE_SHIFT: f64 = 0.02;
/// One of more than this share speaks against the fit.
const GRAVE_SHIFT: f64 = 0.05;

/// A measurement as [`predict`](crate::predict) gives it for the fitted `values`, and as if it were held out.
fn forecast(space: &Space, values: &[f64], measurement: Measurement, options: &FitOptions) -> Result<Comparison> {
    let Measurement { scene, experiment, observation } = measurement;
    let mut setup = Setup::new(&scene.with_values(&space.variables, values)?, &[], experiment)?;
    setup.engine.keeps_single_runs = true;
    let until = observation.timing().end;
    let (_, outputs) = setup.observe(&*observation, until, options.stop.as_deref())?;
    let (errors, yardsticks) = (observation.forecast_errors(&outputs), observation.yardsticks(&outputs));
    Ok(Comparison { errors, outputs, yardsticks, observation, is_held_out: true, until })
}

/// Each fitted measurement as a whole, whatever part of it the search used; and by how many times its noise
/// the search missed that part, if by more. Where there is no forecast, the search's own errors stand in.
fn whole_takes(
    scene: &Scene,
    Outcome { objective, last, stop, history, .. }: &Outcome<'_>,
    options: &FitOptions,
    reasons: &mut Reasons,
) -> Result<(Vec<Comparison>, Vec<Option<f64>>)> {
    options.announce("predicting the whole takes", history);
    let values = objective.space.values(&last.z);
    let predict = |measurement| match stop {
        Stop::Interrupted => Err(Error::Interrupted),
        _ => forecast(objective.space, &values, measurement, options),
    };
    let forecasts: Vec<_> = measurements(scene, objective.datasets)?.into_par_iter().map(predict).collect();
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
        let whole = forecast.unwrap_or(Comparison {
            observation,
            errors,
            outputs: Vec::new(),
            until,
            yardsticks: None,
            is_held_out: false,
        });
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

/// A warning for each value that half the time step takes out of its interval, with the share by which it moves.
fn moved(objective: &Objective<'_>, estimates: &[Estimate]) -> Vec<(f64, String)> {
    let is_step_fixed = objective.scene.spec.time.substeps.is_some();
    let cure = if is_step_fixed { "raise time.substeps, or leave it out" } else { "set a larger time.substeps" };
    let warning = |(Variable { parameter, .. }, estimate): (&Variable, &Estimate)| {
        let (value, shift) = (estimate.value, estimate.step_shift.filter(|_| estimate.determined)?);
        let reach = ((estimate.high? - estimate.low?) / 2.0).max(NOTABLE_SHIFT * value.abs());
        let change = format!("{parameter} moves from {value:.3e} to {:.3e} at half the time step", value + shift);
        (shift.abs() > reach)
            .then(|| ((shift / value).abs(), format!("{change}, which is more than its interval; {cure}")))
    };
    objective.space.variables.iter().zip(estimates).filter_map(warning).collect()
}

fn doubts(objective: &Objective<'_>, outcome: &Outcome<'_>) -> Vec<String> {
    let mut doubts = [estimates::at_bounds(objective.space, &outcome.last.z), outcome.doubts.clone()].concat();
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
    outcome: Outcome<'_>,
    held_out: &[&dyn Dataset],
    joint_information: Option<&DMatrix<f64>>,
    options: &FitOptions,
) -> Result<Fit> {
    let objective = &*outcome.objective;
    let (space, last) = (objective.space, &outcome.last);
    // No step follows a chaotic motion to its end, so choosing one for that would only cost time.
    let time = &objective.scene.spec.time;
    let keeps_step = time.substeps.is_none() && (objective.restart.is_some() || time.implicit_substeps.is_some());
    let amended =
        objective.scene.edited(|spec| spec.time.implicit_substeps = keeps_step.then_some(last.stage.substeps))?;
    let held_out = measurements(&amended, held_out)?;
    let rollouts = objective.rollouts.load(Ordering::Relaxed);
    let values = space.values(&last.z);
    let scene = amended.with_values(&space.variables, &values)?;
    let fitted = objective.contributions.iter().map(|each| &each.observation);
    let observations = fitted.chain(held_out.iter().map(|measurement| &measurement.observation));
    let mut warnings: Vec<String> =
        observations.flat_map(|observation| observation.warnings()).chain(&outcome.warnings).cloned().collect();
    warnings.extend(objective.restart.map(|frames| {
        format!("the motion is too sensitive to follow to its end, so the fit restarted the cloth from what was seen every {frames} frames; a prediction has no such help, and drifts")
    }));
    let is_thorough = !options.quick && outcome.stop != Stop::Interrupted;

    let mut reasons = Reasons::default();
    let (mut comparisons, misfits) = whole_takes(&amended, &outcome, options, &mut reasons)?;
    let has_misfit = misfits.iter().any(Option::is_some);
    let known = Knowledge::new(objective, last, outcome.loss);
    let (mut deviations, mut shifts, mut trials) = (known.deviations.clone(), outcome.shifts.clone(), Vec::new());
    if is_thorough {
        options.announce("checking the cloth's size and the camera's clock", &outcome.history);
        trials = nuisances::trials(objective, last, outcome.loss).unwrap_or_default();
        // A small delay looks much like bending, and a misfit can hide it.
        let suspect: Vec<_> = outcome.amended.iter().copied().chain(has_misfit.then_some(Nuisance::Delay)).collect();
        let [wider, moved] = nuisances::allowance(objective, (last, outcome.loss), &trials, &suspect);
        (deviations, shifts.nuisances) = (wider, Some(Shift { moved, left: 1.0 }));
    }
    // With the lab's measurements, the takes' own minimum is not the one that was sought.
    shifts.search =
        joint_information.is_none().then(|| Shift { moved: minimum(objective, last, outcome.loss).1, left: 1.0 });
    let information = joint_information.cloned().unwrap_or_else(|| known.information());
    if joint_information.is_some() {
        deviations = covariance(information.clone()).diagonal().map(f64::sqrt).inf(&deviations);
    }
    let mut estimates = estimates::all(space, &last.z, &deviations, &shifts);
    let open: Vec<usize> = (0..space.len()).filter(|&index| !estimates[index].determined).collect();
    for &index in &open {
        estimates[index].experiment = advice::experiment(&space.variables[index].parameter, &scene.spec);
    }

    let of_markers = objective.contributions.iter().zip(&comparisons).filter(|(each, _)| !each.observation.is_force());
    let rms_error = root_mean(
        of_markers.flat_map(|(each, whole)| whole.errors.squares().map(|square| square * each.weight.powi(2))),
    );
    let is_amiss = has_misfit || trials.iter().any(|trial| trial.gain > nuisances::NOTABLE);
    if is_thorough && is_amiss && !comparisons.iter().any(has_wrong_size) {
        options.announce("looking for what the scene has wrong", &outcome.history);
        let rivals = rivals::preferred(objective, last, &trials);
        reasons.doubt(optional(rivals, "the search for what the scene has wrong", &mut warnings).unwrap_or_default());
    }
    comparisons.extend(forecasts(space, &values, held_out, options, &outcome.history, &mut warnings));
    for (index, comparison) in comparisons.iter().enumerate() {
        reasons.weigh_take(
            comparison,
            misfits.get(index).copied().flatten(),
            objective.restart.is_some() && misfits.iter().all(Option::is_none),
        );
    }
    let scored =
        |is_force: bool| comparisons.iter().filter(move |comparison| comparison.observation.is_force() == is_force);
    let [scores, forces]: [Vec<Score>; 2] =
        [false, true].map(|is_force| scored(is_force).map(Comparison::score).collect());
    let mut doubts = doubts(objective, &outcome);
    for (share, warning) in moved(objective, &estimates) {
        if share > GRAVE_SHIFT { doubts.push(warning) } else { warnings.push(warning) }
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
