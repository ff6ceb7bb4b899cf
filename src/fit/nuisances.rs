//! *Nuisances* are the numbers of a scene that nobody asks for, and that users get slightly wrong.
//!
//! Each becomes a further column of the Jacobian, from one run with a small change of it.

use super::evaluation::{Evaluation, Loss};
use super::linearised::Linearised;
use super::lm;
use super::objective::Objective;
use super::search::{Convergence, Search};
use super::uncertainty::{Knowledge, covariance};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::material::Pair;
use crate::numbers::number;
use crate::parameters::{Parameter, Variable};
use crate::scene::{Scale, Spec, Topology};
use nalgebra::DVector;
use rayon::prelude::*;

/// A nuisance is taken over if it takes away this share of the loss. Jitter and a log's errors mimic no other mistake, so less will do for them.
pub(super) const NOTABLE: f64 = 0.3;
const NOTABLE_OF_ITS_OWN: f64 = 0.05;
/// Any wrong scene mends a little of another's misfit, so only what gains this nearly the most is believed.
pub(super) const NEAR_THE_BEST: f64 = 0.85;
/// One that the takes move by this many standard deviations counts in the intervals.
const SIGNIFICANT: f64 = 3.0;
/// A larger mistake of the tape, in units, shows in the markers' span. The motion alone cannot tell it from a wrong frame rate.
const MOST_UNSEEN: f64 = 3.0;
const MOST_AMENDMENTS: usize = 5;
/// The share of a nuisance's unit by which its slopes are found.
const DIFFERENCE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nuisance {
    Delay,
    /// One of the two shares of `recording.jitter`.
    Jitter(usize),
    /// Time stamps that run slow make the cloth seem to fall faster, so gravity stands in for them.
    Rate,
    Size,
    Inset,
    /// Of a robot's log against its clouds: the scale of its moves, and their turn about an axis.
    LogScale,
    LogTurn(usize),
}

use Nuisance::*;

impl Nuisance {
    /// Those that an objective's scene and takes have.
    fn all(objective: &Objective<'_>) -> Vec<Self> {
        let spec = &objective.scene.spec;
        let has_clouds = objective.contributions.iter().any(|each| each.observation.is_surface());
        let is_there = |nuisance: &Self| match nuisance {
            Delay => {
                spec.followed().next().is_some()
                    && Variable::position(&objective.space.variables, &Parameter::Delay).is_none()
            }
            Jitter(_) => objective.contributions.iter().any(|each| each.observation.has_uneven_stamps()),
            Rate => true,
            Size => spec.topology().is_of_bundles(),
            Inset => spec.topology().is_of_bundles() && spec.recording.markers.is_empty() && !has_clouds,
            LogScale | LogTurn(_) => has_clouds && spec.followed().next().is_some(),
        };
        let of_log = [LogScale, LogTurn(0), LogTurn(1), LogTurn(2)];
        [Delay, Jitter(0), Jitter(1), Rate, Size, Inset].into_iter().chain(of_log).filter(is_there).collect()
    }

    /// A large mistake in it: in s, m or rad, or as a share.
    fn unit(self, spec: &Spec) -> f64 {
        match self {
            Delay | Rate | LogScale | LogTurn(_) => 0.05,
            Jitter(_) => 0.5,
            Size => 0.01,
            Inset => 0.01 * spec.extent(),
        }
    }

    /// Changes it by some of its `units`, as far as a scene allows.
    fn change(self, spec: &mut Spec, units: f64) {
        let (amount, recording) = (units * self.unit(spec), &mut spec.recording);
        match self {
            Delay => recording.delay += amount,
            Jitter(way) => {
                recording.jitter[way] = (recording.jitter[way] + amount).clamp(0.0, 1.0);
                recording.jitter[1 - way] = recording.jitter[1 - way].min(1.0 - recording.jitter[way]);
            }
            Rate => spec.gravity = spec.gravity.map(|pull| pull * (1.0 + 2.0 * amount)),
            Size => {
                if let Topology::Lattice(_, Scale::Bundles(size)) = &mut spec.cloth.topology {
                    *size = size.map(|side| side * (1.0 + amount));
                }
            }
            Inset => {
                let inset = recording.inset.map_or([0.0; 2], |inset| inset.each());
                recording.inset = Some(Pair::from(inset.map(|inset| inset + amount)));
            }
            LogScale => recording.log_scale = Some(recording.log_scale.unwrap_or(1.0) * amount.exp()),
            LogTurn(axis) => recording.log_turn[axis] += amount,
        }
    }

    /// How the takes would have it, if that is some `units` from the scene's.
    pub fn in_words(self, spec: &Spec, units: f64) -> String {
        let amount = (units * self.unit(spec)).abs();
        let way = |more: &'static str, less: &'static str| if units > 0.0 { more } else { less };
        let [percent, thousandths] = [100.0, 1e3].map(|factor| number(factor * amount, 1));
        match self {
            Delay => format!(
                "with a delay, the cloth being some {thousandths} ms {} its grips; add \"recording.delay\" to fit.free",
                way("behind", "ahead of")
            ),
            Jitter(_) => "with steadier times than the camera's stamps; give recording.jitter".to_owned(),
            Rate => format!(
                "at a frame rate some {percent}% {}; check the times, and recording.rate",
                way("lower", "higher")
            ),
            Size => format!("with a cloth some {percent}% {}; check cloth.size", way("larger", "smaller")),
            Inset => format!(
                "with the outer markers some {thousandths} mm {} the edges; check recording.inset",
                way("further from", "nearer to")
            ),
            LogScale => {
                format!("with the grips' moves some {percent}% {}; give recording.log_scale", way("longer", "shorter"))
            }
            LogTurn(_) => "with the grips' moves turned against the clouds; give recording.log_turn".to_owned(),
        }
    }
}

/// What the takes say of one nuisance, if it alone is free besides the values.
pub(super) struct Trial {
    pub nuisance: Nuisance,
    /// The share of the loss that it takes away, and by how many of its units it moves.
    pub gain: f64,
    pub units: f64,
    is_significant: bool,
    /// For each measurement, the residuals' derivatives in it.
    columns: Vec<DVector<f64>>,
}

/// `last` with a further coordinate for each of `trials`.
fn widened(last: &Evaluation, trials: &[&Trial]) -> Evaluation {
    let mut wider = last.clone();
    for trial in trials {
        for (part, column) in wider.parts.iter_mut().zip(&trial.columns) {
            part.jacobian = part.jacobian.take().map(|jacobian| jacobian.insert_column(wider.z.len(), 0.0));
            part.jacobian.iter_mut().for_each(|jacobian| jacobian.set_column(wider.z.len(), column));
        }
        wider.z = wider.z.push(0.0);
    }
    wider
}

/// The share of the loss that a Gauss-Newton step would take away, and that step.
fn linear_gain(Linearised { model, variance, .. }: &Linearised, evaluation: &Evaluation) -> (f64, DVector<f64>) {
    let gradient = &model.gradient / *variance;
    let step = -covariance(&model.matrix / *variance) * &gradient;
    (-gradient.dot(&step) / evaluation.values().count() as f64, step)
}

/// Tries each nuisance at `last`, which has its Jacobian.
pub(super) fn trials(objective: &Objective<'_>, last: &Evaluation, loss: Loss) -> Result<Vec<Trial>> {
    let own_gain = linear_gain(&Linearised::new(objective, last, loss), last).0;
    let trial = |nuisance: Nuisance| -> Result<Option<Trial>> {
        let other = objective.edited(&last.z, |spec| nuisance.change(spec, DIFFERENCE))?;
        let moved = other.evaluate(&last.z, last.stage)?.trusted_like(last);
        let slopes = moved.parts.iter().zip(&last.parts).map(|(moved, last)| {
            let [to, from] = [moved, last].map(|part| DVector::from_column_slice(&part.residuals.values));
            (to.len() == from.len()).then(|| (to - from) / DIFFERENCE)
        });
        let Some(columns) = slopes.collect() else { return Ok(None) };
        let trial = Trial { nuisance, gain: 0.0, units: 0.0, is_significant: false, columns };
        let wider = widened(last, &[&trial]);
        let known = Knowledge::new(objective, &wider, loss);
        let (gain, step) = linear_gain(&known.linearised, &wider);
        let (units, deviation) = (step[last.z.len()], known.deviations[last.z.len()]);
        if matches!(nuisance, Size | Inset) && units.abs() > MOST_UNSEEN {
            return Ok(None);
        }
        Ok(Some(Trial { gain: gain - own_gain, units, is_significant: units.abs() > SIGNIFICANT * deviation, ..trial }))
    };
    let results: Vec<_> = Nuisance::all(objective).into_par_iter().with_max_len(1).map(trial).collect();
    // A change that makes no valid scene, or that diverges, is not what happened.
    results
        .into_iter()
        .filter(|result| matches!(result, Ok(_) | Err(Error::Interrupted)))
        .filter_map(Result::transpose)
        .collect()
}

/// Takes over the delay, the jitter and the log's errors that the takes prefer, since no tape or scale can give those.
/// Returns what it changed.
pub(super) fn amend(search: &mut Search<'_>) -> Result<Vec<Nuisance>> {
    let (mut amended, is_amended) = (Vec::new(), |nuisance: &Nuisance| !matches!(nuisance, Rate | Size | Inset));
    for _ in 0..MOST_AMENDMENTS {
        if !search.may_amend() || !Nuisance::all(&search.objective).iter().any(is_amended) {
            break;
        }
        search.options.announce("checking the camera's clock", &search.history);
        let trials = trials(&search.objective, &search.current, search.loss)?;
        let best = trials.iter().map(|trial| trial.gain).fold(0.0, f64::max);
        let is_wanted = |trial: &&Trial| match trial.nuisance {
            _ if amended.contains(&trial.nuisance) => trial.is_significant && trial.gain > 0.01,
            Delay => trial.gain > NOTABLE.max(NEAR_THE_BEST * best),
            Jitter(_) => trial.gain > NOTABLE_OF_ITS_OWN && trial.units > 0.0,
            LogScale | LogTurn(_) => {
                trial.gain > (if trial.is_significant { NOTABLE_OF_ITS_OWN } else { NOTABLE }).max(NEAR_THE_BEST * best)
            }
            _ => false,
        };
        let Some(trial) = trials.iter().filter(is_wanted).max_by(|a, b| a.gain.total_cmp(&b.gain)) else { break };
        search.amend(|spec| trial.nuisance.change(spec, trial.units))?;
        amended.push(trial.nuisance);
        lm::minimise(search, Convergence::ROUGH)?;
    }
    let recording = &search.objective.scene.spec.recording;
    if amended.contains(&Delay) {
        let delay = number(recording.delay, 3);
        search.warnings.push(format!(
            "the cloth's clock differs from its grips', so the fitted scene has recording.delay = {delay}"
        ));
    }
    if amended.iter().any(|nuisance| matches!(nuisance, Jitter(_))) {
        let [before, after] = recording.jitter.map(|share| number(share, 2));
        search.warnings.push(format!(
            "the camera's time stamps jitter, so the fitted scene has recording.jitter = [{before}, {after}]"
        ));
    }
    if amended.iter().any(|nuisance| matches!(nuisance, LogScale | LogTurn(_))) {
        let recording = &search.objective.scene.spec.recording;
        let [scale, degrees] =
            [recording.log_scale.unwrap_or(1.0), Point::from(recording.log_turn).norm().to_degrees()]
                .map(|value| number(value, 3));
        search.warnings.push(format!(
            "the grips' log is a little off, so the fitted scene scales its moves by {scale} and turns them by {degrees}°"
        ));
    }
    Ok(amended)
}

/// The coordinates' standard deviations, and how far they move, if the nuisances that matter are free too: those
/// that are `suspect`, and those that the takes would change.
pub(super) fn allowance(
    objective: &Objective<'_>,
    (last, loss): (&Evaluation, Loss),
    trials: &[Trial],
    suspect: &[Nuisance],
) -> [DVector<f64>; 2] {
    let kept: Vec<&Trial> =
        trials.iter().filter(|trial| trial.is_significant || suspect.contains(&trial.nuisance)).collect();
    let [(deviations, step), (_, own_step)] = [&widened(last, &kept), last].map(|evaluation| {
        let Knowledge { linearised, deviations, .. } = Knowledge::new(objective, evaluation, loss);
        (deviations, linear_gain(&linearised, evaluation).1)
    });
    [deviations.rows(0, last.z.len()).into(), step.rows(0, last.z.len()) - own_step]
}
