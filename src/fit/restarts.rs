//! Multiple shooting, for takes whose motion is too sensitive to be followed from start to end.
//!
//! At the end of each short window, [tethers](crate::solver::Tether) draw the cloth to where it was seen, and the next
//! window starts from there. Derivatives pass through that, so they stay as bounded as the errors do.

use super::evaluation::{CHAOTIC, Evaluation, Part, SENSITIVE, Stage};
use super::linearised::minimum;
use super::lm;
use super::objective::Objective;
use super::search::{Convergence, Search};
use crate::error::{Error, Result};
use crate::numbers::{number, root_mean};
use crate::observe::Observation;
use crate::physics::GRAVITY;

/// A window lasts this share of the time in which a pendulum of the cloth's length swings through a radian.
const WINDOW: f64 = 0.5;
const LEAST_FRAMES: usize = 2;
/// Windows are short enough when this share of the samples is no longer sensitive.
const CALM: f64 = 0.8;
/// This share will do where shorter windows do not help: a limp cloth flutters between its markers, and one that clouds hold
/// along its normal rings in its own plane.
const LEAST_CALM: f64 = 0.3;
/// Free runs take over again if they leave no more than this many times the error, or could if they drift by under this share of the motion.
const AS_GOOD: f64 = 1.7;
const SMALL_DRIFT: f64 = 0.03;
/// Markers are off their places if they open this many times as far from them as their noise explains.
const OFF_THEIR_PLACES: f64 = 4.0;

/// The most by which a change of one coordinate moves the residuals, over the signal.
pub(super) fn sensitivity(objective: &Objective<'_>, evaluation: &Evaluation) -> f64 {
    let response = |coordinate: usize| {
        let jacobians = evaluation.parts.iter().filter_map(|part| part.jacobian.as_ref());
        let squares: f64 = jacobians.map(|jacobian| jacobian.column(coordinate).norm_squared()).sum();
        if squares.is_finite() { (squares / evaluation.blocks() as f64).sqrt() } else { f64::INFINITY }
    };
    (0..evaluation.z.len()).map(response).fold(0.0, f64::max) / objective.signal_in(evaluation.stage)
}

/// Fits the whole takes with restarts, and says whether it has. The data may not hold the cloth for that, or do so already.
pub(super) fn fit(search: &mut Search<'_>) -> Result<bool> {
    if search.objective.restart.is_some() || search.objective.scene.spec.fit.windows == Some(false) {
        return Ok(false);
    }
    let (free, z, stage) = (&search.objective, &search.current.z, Stage { window: None, ..search.current.stage });
    let interval = free.contributions.iter().map(|each| each.observation.timing().interval).fold(0.0, f64::max);
    let longest =
        ((WINDOW * (free.scene.spec.extent() / GRAVITY).sqrt() / interval).round() as usize).max(LEAST_FRAMES);
    // Offsets would hide that the cloth opens in the wrong folds, which is much of what leads to the right values.
    let may_amend = search.may_amend();
    let on_their_places =
        free.edited(z, |spec| spec.recording.offsets = spec.recording.offsets.or(may_amend.then_some(false)))?;
    let calm = if free.contributions.iter().any(|each| each.observation.is_surface()) { LEAST_CALM } else { CALM };
    let (mut chosen, mut last_share) = (None, 0.0);
    for frames in std::iter::successors(Some(longest), |frames| Some(frames / 2).filter(|&half| half >= LEAST_FRAMES)) {
        let Some(held) = on_their_places.restarting(z, frames)? else { break };
        let start = match held.linearise(z, stage) {
            Err(Error::Diverged { .. }) => continue,
            other => other?,
        };
        let share = calm_share(&held, &start);
        if share >= calm || (chosen.is_none() && share >= LEAST_CALM) {
            chosen = Some((held, start));
        }
        // Where half the window is no calmer, a quarter will not be calm either.
        if share >= calm || (chosen.is_some() && share <= last_share) {
            break;
        }
        last_share = share;
    }
    let Some((held, start)) = chosen else { return Ok(false) };
    search.switch(held, start);
    lm::minimise(search, Convergence::ROUGH).map(|_| true)
}

/// The share of the blocks that are not sensitive, in an evaluation with restarts.
fn calm_share(objective: &Objective<'_>, evaluation: &Evaluation) -> f64 {
    let calm_in = |part: &Part| {
        let (Some(jacobian), width) = (&part.jacobian, part.residuals.width) else { return 0 };
        let is_calm = |&(block, trust): &(usize, &f64)| {
            jacobian.rows(block * width, width).norm() / trust < SENSITIVE * objective.signal
        };
        part.trust.iter().enumerate().filter(is_calm).count()
    };
    evaluation.parts.iter().map(calm_in).sum::<usize>() as f64 / evaluation.blocks() as f64
}

/// Goes on without restarts, if free runs can follow the takes from the values that have been found. They then show them more exactly.
pub(super) fn release(search: &mut Search<'_>) -> Result<()> {
    let Search { objective: held, current, .. } = &*search;
    let (free, error) = (held.without_restarts()?, held.rms_error(current));
    let attempt = || {
        let drift = free.rms_error(&free.evaluate(&current.z, current.stage)?);
        (drift < (AS_GOOD * error).max(SMALL_DRIFT * free.signal))
            .then(|| free.linearise(&current.z, current.stage))
            .transpose()
    };
    let is_as_good = |whole: &Evaluation| {
        sensitivity(&free, whole) < CHAOTIC && minimum(&free, whole, free.loss_for(whole)).0.sqrt() < AS_GOOD * error
    };
    match attempt() {
        Ok(Some(whole)) if is_as_good(&whole) => {
            search.switch(free, whole);
            lm::minimise(search, Convergence::ROUGH).map(drop)
        }
        Ok(_) | Err(Error::Diverged { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Gives markers their offsets back where the fitted cloth does not open as they do.
/// `wanted` is the scene's own `recording.offsets`.
pub(super) fn restore_offsets(search: &mut Search<'_>, wanted: Option<bool>) -> Result<()> {
    let objective = &search.objective;
    if objective.scene.spec.recording.offsets == wanted {
        return Ok(());
    }
    let (mut lasting, mut changing) = (Vec::new(), Vec::new());
    let parts = objective.contributions.iter().zip(&search.current.parts);
    for (each, part) in parts.filter(|(each, _)| !each.observation.is_surface()) {
        let (errors, observation): (_, &dyn Observation) = (each.errors(part), &*each.observation);
        let at_rest =
            ((observation.timing().onset - each.setup.experiment.start) / observation.timing().interval) as usize;
        let mut last = std::collections::HashMap::new();
        let blocks = errors.origins.iter().zip(errors.values.chunks(errors.width));
        for (origin, error) in blocks.take_while(|(origin, _)| origin.frame < at_rest) {
            lasting.push(error.iter().map(|value| value * value).sum::<f64>());
            let change = |last: &[f64]| error.iter().zip(last).map(|(a, b)| (a - b).powi(2) / 2.0).sum::<f64>();
            changing.extend(last.insert(origin.series, error).map(change));
        }
    }
    let (offset, noise) = (root_mean(lasting), root_mean(changing));
    if offset <= OFF_THEIR_PLACES * noise {
        return Ok(());
    }
    let offset = number(1e3 * offset, 2);
    search.warnings.push(format!("the markers open {offset} mm from the fitted cloth, so only their motion is fitted"));
    search.amend(|spec| spec.recording.offsets = wanted)?;
    lm::minimise(search, Convergence::ROUGH).map(drop)
}
