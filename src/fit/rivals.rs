//! What users get slightly wrong in a scene. Where a fit misses by more than the noise, each *rival* to the scene is tried.

use super::evaluation::{Evaluation, Loss};
use super::linearised::{LONGEST_STEP, Linearised, robust_step};
use super::objective::Objective;
use super::search::Convergence;
use super::uncertainty::covariance;
use crate::error::{Error, Result};
use crate::numbers::number;
use crate::observe::{Dataset, measurements};
use crate::parameters::{Parameter, Variable};
use crate::scene::{Grip, Spec};
use crate::work::Task;
use nalgebra::DVector;
use rayon::prelude::*;

/// A rival is named if it takes away this share of the loss; or the second share, if it has a number to adjust.
const NOTABLE: [f64; 2] = [0.15, 0.3];
/// Any wrong scene mends a little of another's misfit, so only those that gain this nearly the most are named.
const NEAR_THE_BEST: f64 = 0.85;
/// Gauss-Newton steps that the values get, to suit another way of holding the cloth.
const REFITS: usize = 3;
/// The changes by which the slopes in the delay (s) and in the clock's rate are found.
const DELAY_STEP: f64 = 1e-3;
const RATE_STEP: f64 = 2e-3;

#[derive(Clone, Copy)]
enum Rival {
    Delay,
    /// Time stamps that run slow make the cloth seem to fall faster, so gravity stands in for them.
    Rate,
    Edge,
    Corners,
    OtherSlope,
}

impl Rival {
    /// The scene that it stands for, unless that is the same or makes no sense.
    fn of(self, spec: &Spec, free: &[Variable]) -> Option<Spec> {
        let mut other = spec.clone();
        // The one grip that holds the cloth by its top, with whether it has all of that edge.
        let top = || {
            let ([grip], grid) = (&spec.grips[..], spec.topology().grid()?) else { return None };
            let held = spec.grip_of_nodes();
            let (first_row, below) = held.split_at(grid.columns);
            let is_plain = below.iter().all(Option::is_none) && first_row[0].and(first_row[grid.columns - 1]).is_some();
            is_plain.then(|| (grip, grid.columns, first_row.iter().all(Option::is_some)))
        };
        match self {
            Self::Delay
                if spec.followed().next().is_some() && Variable::position(free, &Parameter::Delay).is_none() =>
            {
                other.recording.delay += DELAY_STEP
            }
            Self::Delay => return None,
            Self::Rate => other.gravity = spec.gravity.map(|pull| pull * (1.0 + 2.0 * RATE_STEP)),
            Self::Edge => other.grips[0].held = top().filter(|&(.., is_edge)| !is_edge).map(|_| Grip::top().held)?,
            Self::Corners => {
                let (grip, columns, _) = top().filter(|&(.., is_edge)| is_edge)?;
                other.grips = vec![Grip { held: Grip::nodes([[0, 0], [0, columns - 1]]).held, ..grip.clone() }];
            }
            Self::OtherSlope => {
                let is_clamped = spec.grips.first()?.clamp;
                other.grips.iter_mut().for_each(|grip| grip.clamp = !is_clamped);
            }
        }
        Some(other)
    }

    /// `steps` is by how many of its own steps the takes would have it changed.
    fn in_words(self, spec: &Spec, steps: f64) -> String {
        match self {
            Self::Delay => {
                let way = if steps > 0.0 { "behind" } else { "ahead of" };
                let amount = number(1e3 * (steps * DELAY_STEP).abs(), 1);
                format!(
                    "with a delay, the cloth being some {amount} ms {way} its grips; add \"recording.delay\" to fit.free"
                )
            }
            Self::Rate => {
                let (amount, way) =
                    (number(100.0 * (steps * RATE_STEP).abs(), 1), if steps > 0.0 { "lower" } else { "higher" });
                format!("at a frame rate some {amount}% {way}; check the times, and recording.rate")
            }
            Self::Edge => {
                "with the whole top edge held, and not its corners; give the grip edges = [\"top\"]".to_owned()
            }
            Self::Corners => {
                "with the two top corners held, and not the whole edge; give the grip those nodes".to_owned()
            }
            Self::OtherSlope if spec.grips[0].clamp => {
                "with the cloth hinged in its grips; remove their `clamp`".to_owned()
            }
            Self::OtherSlope => "with the cloth clamped in its grips; give them clamp = true".to_owned(),
        }
    }
}

/// The share of the loss that a Gauss-Newton step would take away, and that step.
fn linear_gain(objective: &Objective<'_>, evaluation: &Evaluation, loss: Loss) -> (f64, DVector<f64>) {
    let Linearised { model, variance, .. } = Linearised::new(objective, evaluation, loss);
    let gradient = model.gradient / variance;
    let step = -covariance(model.matrix / variance) * &gradient;
    (-gradient.dot(&step) / evaluation.values().count() as f64, step)
}

/// For a `rival` that differs by a small step in one number: what that number gains if it is free too, and by how many steps it moves.
fn with_one_more(objective: &Objective<'_>, rival: &Objective<'_>, last: &Evaluation, loss: Loss) -> Result<[f64; 2]> {
    let (moved, mut wider) = (rival.evaluate(&last.z, last.stage)?, last.clone());
    wider.z = last.z.push(0.0);
    for (part, moved) in wider.parts.iter_mut().zip(&moved.parts) {
        let [to, from] = [moved, &*part].map(|part| DVector::from_column_slice(&part.residuals.values));
        if let Some(jacobian) = part.jacobian.as_mut().filter(|_| to.len() == from.len()) {
            jacobian.resize_horizontally_mut(last.z.len() + 1, 0.0);
            jacobian.set_column(last.z.len(), &(to - from));
        } else {
            return Ok([0.0; 2]);
        }
    }
    let (gain, step) = linear_gain(objective, &wider, loss);
    Ok([gain - linear_gain(objective, last, loss).0, step[last.z.len()]])
}

/// The share of the loss that a `rival` takes away, after a few steps of the values.
fn refitted(rival: &Objective<'_>, last: &Evaluation, loss: Loss) -> Result<f64> {
    let (mut z, mut least) = (last.z.clone(), f64::INFINITY);
    for _ in 0..REFITS {
        let at = rival.linearise(&z, last.stage)?;
        if at.loss(loss) >= least {
            break;
        }
        least = at.loss(loss);
        let step = robust_step(rival, &at, rival.loss_for(&at), LONGEST_STEP, Convergence::ROUGH.largest_deviation);
        z = rival.space.clamp(&(z + step.change));
    }
    Ok(1.0 - least / last.loss(loss))
}

/// A sentence for each rival that the takes prefer, the likeliest first. `last` is the fit's result, with its Jacobian.
pub(super) fn preferred(
    objective: &Objective<'_>,
    last: &Evaluation,
    datasets: &[&dyn Dataset],
) -> Result<Vec<String>> {
    let (scene, loss) = (objective.scene, objective.loss_for(last));
    let rivals = [Rival::Delay, Rival::Rate, Rival::Edge, Rival::Corners, Rival::OtherSlope];
    let task = Task::new("looking for what the scene has wrong", rivals.len());
    let gain = |rival: Rival| -> Result<[f64; 2]> {
        let Some(spec) = rival.of(&scene.spec, &objective.space.variables) else { return Ok([0.0; 2]) };
        let other = scene.edited(|old| *old = spec)?;
        let other = Objective::new(&other, objective.space, measurements(&other, datasets)?, objective.stop)?;
        match rival {
            Rival::Delay | Rival::Rate => with_one_more(objective, &other, last, loss),
            _ => Ok([refitted(&other, last, loss)?, 0.0]),
        }
    };
    let mut found = Vec::new();
    for (rival, result) in rivals.into_par_iter().map(|rival| (rival, task.count(gain(rival)))).collect::<Vec<_>>() {
        match result {
            Ok([gain, steps]) if gain > NOTABLE[usize::from(steps != 0.0)] => {
                found.push((gain, rival.in_words(&scene.spec, steps)))
            }
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            // A rival that is no valid scene, or that diverges, is not what happened.
            _ => {}
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = found.first().map_or(0.0, |best| best.0);
    found.retain(|(gain, _)| *gain >= NEAR_THE_BEST * best);
    let sentence = |(gain, words): (f64, String)| {
        format!("the squared error would be about {:.0}% less {words}", 100.0 * gain.min(0.99))
    };
    Ok(found.into_iter().map(sentence).collect())
}
