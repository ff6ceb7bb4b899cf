//! The course and the report of a fit that has the lab's measurements.

use super::course::{self, Outcome};
use super::estimates::{self, Shifts};
use super::freeing::{prepare, test_for};
use super::joint::{Found, Joint, Posterior, Takes};
use super::judgement::Reasons;
use super::lab_data::{LabData, Tested};
use super::objective::Objective;
use super::options::FitOptions;
use super::prior::Prior;
use super::report::{Estimate, Iteration, Report, Source};
use super::result::Fit;
use super::space::Space;
use super::summary;
use super::uncertainty::{Knowledge, covariance};
use crate::error::{Error, Result};
use crate::lab::Fineness;
use crate::least_squares::Stop;
use crate::observe::{Dataset, measurements};
use crate::scene::Scene;
use std::sync::Arc;

/// A value is the prior's if the data remove under this share of its variance, and theirs if they remove over that.
const PRIOR_BELOW: f64 = 0.25;
const MEASURED_ABOVE: f64 = 0.6;
/// A coordinate with a larger standard deviation is not known at all.
const UNKNOWN_ABOVE: f64 = 10.0;
/// A measurement is worth a warning if it is missed by this many standard deviations.
const MISSED: f64 = 3.0;

pub(super) fn fit(
    scene: &Scene,
    fitted: &[&dyn Dataset],
    held_out: &[&dyn Dataset],
    options: &FitOptions,
) -> Result<Fit> {
    // What is wrong with a recording is said before the long work.
    measurements(scene, fitted)?;
    options.announce("reading the measurements", &[]);
    let lab = &LabData::of(scene)?;
    let scene = scene.edited(|spec| prepare(spec, lab))?;
    let (scene, _) = &scene.with_variables(&scene.spec.fit.free)?;
    let (space, prior) = (&Space::new(scene)?, &Prior::new(&scene.sheet()));
    let to_predict = measurements(scene, held_out)?;
    let alone = Joint { scene, space, lab, prior, takes: None, options, fineness: Fineness::Fine };
    let Found { best, history, stop } = search(&alone, !fitted.is_empty())?;
    let values = space.values(&best.z);
    let scene = &scene.with_values(&space.variables, &values)?;

    if fitted.is_empty() {
        let spreads = covariance(best.model.matrix.clone()).diagonal().map(f64::sqrt);
        let estimates = estimates::all(space, &best.z, &spreads, &Shifts::default());
        let (mut warnings, mut reasons) = (estimates::at_bounds(space, &best.z), Reasons::default());
        reasons.doubt(warnings.clone());
        warnings.extend(summary::unfinished(stop));
        let comparisons = summary::forecasts(space, &values, to_predict, options, &history, &mut warnings);
        let validation =
            comparisons.iter().filter(|each| !each.observation.is_force()).map(|each| each.score()).collect();
        let mut report = Report { validation, warnings, ..Report::new(scene, space, estimates, history, stop) };
        comparisons.iter().for_each(|comparison| reasons.weigh_take(comparison, None, false));
        reasons.weigh_result(&report, &space.variables);
        reasons.enter(&mut report);
        let fit = Fit { scene: scene.clone(), report, rollouts: 0, comparisons, tested: Tested::default() };
        return Ok(with_sources(fit, space, lab, best));
    }

    let space = &Space::new(scene)?;
    let mut outcome = course::run(Objective::new(scene, space, fitted, options.stop.as_deref())?, options)?;
    let objective = Arc::clone(&outcome.objective);
    let joined = join(Joint { scene, space, ..alone }, &objective, best.slacks(), &mut outcome)?;
    let information = joined.as_ref().map(|best| &best.model.matrix);
    let fit = summary::summarise(outcome, held_out, information, options)?;
    Ok(match joined {
        Some(best) => with_sources(fit, space, lab, best),
        None => fit,
    })
}

/// Fits the measurements alone: first on coarse strips, if there are any. Where takes follow, their iterations are the ones counted.
fn search(joint: &Joint<'_>, takes_follow: bool) -> Result<Found> {
    let announce = |activity| {
        move |history: &[Iteration]| joint.options.announce(activity, if takes_follow { &[] } else { history })
    };
    let start = (joint.space.start.clone(), joint.lab.curves.iter().map(|datum| datum.first_slack).collect());
    if joint.lab.curves.is_empty() {
        return joint.minimise(start, Vec::new(), announce("running the lab's tests"));
    }
    let coarse = Joint { fineness: Fineness::Coarse, takes: None, ..*joint };
    let found = coarse.minimise(start, Vec::new(), announce("pulling coarse strips"))?;
    if found.stop == Stop::Interrupted {
        return Ok(found);
    }
    let start = (found.best.z.clone(), found.best.slacks());
    match joint.minimise(start, found.history.clone(), announce("pulling the lab's strips")) {
        Err(Error::Interrupted) => Ok(Found { stop: Stop::Interrupted, ..found }),
        result => result,
    }
}

/// Moves the `outcome` of the takes' own fit to where all the data agree best, unless the user stops it first.
fn join<'a>(
    joint: Joint<'a>,
    objective: &'a Objective<'a>,
    slacks: Vec<f64>,
    outcome: &mut Outcome<'_>,
) -> Result<Option<Posterior>> {
    let Outcome { ref last, loss, .. } = *outcome;
    if outcome.stop == Stop::Interrupted {
        return Ok(None);
    }
    let takes = Takes { objective, stage: last.stage, loss, variance: Knowledge::new(objective, last, loss).variance };
    let joint = Joint { takes: Some(takes), ..joint };
    let announce = |history: &[_]| joint.options.announce("takes and measurements together", history);
    match joint.minimise((last.z.clone(), slacks), outcome.history.clone(), announce) {
        Ok(Found { mut best, history, stop }) => {
            outcome.last = best.takes.take().unwrap_or_else(|| last.clone());
            outcome.history = history;
            if stop != Stop::Converged {
                outcome.stop = stop;
            }
            Ok(Some(best))
        }
        Err(Error::Interrupted) => {
            outcome.stop = Stop::Interrupted;
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

fn source(before: f64, after: f64) -> Source {
    match 1.0 - after / before {
        _ if after.sqrt() > UNKNOWN_ABOVE => Source::Start,
        ..PRIOR_BELOW => Source::Prior,
        ..MEASURED_ABOVE => Source::Both,
        _ => Source::Measured,
    }
}

/// Adds where each value came from, and how each measurement is met.
fn with_sources(mut fit: Fit, space: &Space, lab: &LabData, best: Posterior) -> Fit {
    let report = &mut fit.report;
    let [before, after] =
        [best.prior_information, best.model.matrix].map(|information| covariance(information).diagonal());
    for (index, variable) in space.variables.iter().enumerate() {
        let Some(Estimate { source: told, experiment, determined, .. }) =
            report.parameters.get_mut(&report.keys[index])
        else {
            continue;
        };
        *told = Some(source(before[index], after[index]));
        if !*determined && experiment.is_none() {
            *experiment = test_for(&variable.parameter, lab).map(str::to_owned);
        }
    }
    let mut doubts = Vec::new();
    for datum in &lab.data {
        let agreements = datum.agreements(&best.trials);
        if datum.residual(&best.trials).0.abs() > MISSED {
            doubts.push(format!(
                "the {} is {:.4} for this material and was measured as {:.4}; the data contradict each other or the values that are fixed, so the intervals are too narrow",
                datum.name, agreements[0].predicted, agreements[0].measured
            ));
        }
        report.measurements.extend(agreements);
    }
    report.warnings.extend(lab.warnings.iter().cloned());
    for (datum, trial) in lab.curves.iter().zip(&best.curves) {
        let score = datum.score(trial);
        let [missed, torn] = datum.warnings(&score);
        doubts.extend(missed);
        report.warnings.extend(torn);
        report.curves.push(score);
    }
    let mut reasons = Reasons::default();
    reasons.doubt(doubts.clone());
    reasons.enter(report);
    report.warnings.extend(doubts);
    if fit.scene.device.0.is_some() {
        report.warnings.push("the lab's tests ran on the CPU, since they do not run on a GPU".to_owned());
    }
    let curves = lab.curves.iter().cloned().zip(best.curves).collect();
    Fit { tested: Tested { data: lab.data.clone(), trials: best.trials, curves }, ..fit }
}
