//! Other ways in which the cloth may have been held. Where a fit misses by more than the noise, each such *rival* to the scene is tried.

use super::evaluation::{Evaluation, Loss};
use super::linearised::{LONGEST_STEP, robust_step};
use super::nuisances::{self, NEAR_THE_BEST, Trial};
use super::objective::Objective;
use super::search::Convergence;
use crate::error::{Error, Result};
use crate::scene::{Grip, Spec};
use crate::work::Task;
use rayon::prelude::*;

/// A rival is named if it takes away this share of the loss.
const NOTABLE: f64 = 0.15;
/// Gauss-Newton steps that the values get, to suit another way of holding the cloth.
const REFITS: usize = 3;

#[derive(Clone, Copy)]
enum Rival {
    Edge,
    Corners,
    OtherSlope,
}

impl Rival {
    /// The scene that it stands for, unless that is the same or makes no sense.
    fn of(self, spec: &Spec) -> Option<Spec> {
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
            Self::Edge => other.grips[0].held = top().filter(|&(.., is_edge)| !is_edge).map(|_| Grip::top().held)?,
            Self::Corners => {
                let (grip, columns, _) = top().filter(|&(.., is_edge)| is_edge)?;
                other.grips = vec![Grip { held: Grip::nodes([[0, 0], [0, columns - 1]]).held, ..grip.clone() }];
            }
            Self::OtherSlope => {
                // A jaw holds the slope in any case.
                let is_clamped = spec.grips.first().filter(|grip| grip.held.jaw.is_none())?.clamp;
                other.grips.iter_mut().for_each(|grip| grip.clamp = !is_clamped);
            }
        }
        Some(other)
    }

    fn in_words(self, spec: &Spec) -> String {
        match self {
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

/// The share of the loss that a `rival` takes away, after a few steps of the values.
fn refitted(rival: &Objective<'_>, last: &Evaluation, loss: Loss) -> Result<f64> {
    let (mut z, mut least) = (last.z.clone(), f64::INFINITY);
    for _ in 0..REFITS {
        let at = rival.linearise(&z, last.stage)?;
        let reached = at.trusted_like(last).loss(loss);
        if reached >= least {
            break;
        }
        least = reached;
        let step = robust_step(rival, &at, rival.loss_for(&at), LONGEST_STEP, Convergence::ROUGH.largest_deviation);
        z = rival.space.clamp(&(z + step.change));
    }
    Ok(1.0 - least / last.loss(loss))
}

/// A sentence for each rival and each of the nuisances' `trials` that the takes prefer, the likeliest first. `last` is
/// the fit's result, with its Jacobian.
pub(super) fn preferred(objective: &Objective<'_>, last: &Evaluation, trials: &[Trial]) -> Result<Vec<String>> {
    let (scene, loss) = (&objective.scene, objective.loss_for(last));
    let rivals = [Rival::Edge, Rival::Corners, Rival::OtherSlope];
    let task = Task::new("looking for what the scene has wrong", rivals.len());
    let gain = |rival: Rival| -> Result<f64> {
        let Some(spec) = rival.of(&scene.spec) else { return Ok(0.0) };
        refitted(&objective.edited(&last.z, |old| *old = spec)?, last, loss)
    };
    let notable = trials.iter().filter(|trial| trial.gain > nuisances::NOTABLE);
    let mut found: Vec<_> =
        notable.map(|trial| (trial.gain, trial.nuisance.in_words(&scene.spec, trial.units))).collect();
    for (rival, result) in rivals.into_par_iter().map(|rival| (rival, task.count(gain(rival)))).collect::<Vec<_>>() {
        match result {
            Ok(gain) if gain > NOTABLE => found.push((gain, rival.in_words(&scene.spec))),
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
