//! Levenberg-Marquardt on the robust loss, until a further step would be small against the intervals.

use super::evaluation::{Evaluation, Loss};
use super::linearised::{LONGEST_STEP, Linearised, robust_step};
use super::objective::Objective;
use super::search::{Convergence, Search};
use super::uncertainty::deviations;
use crate::error::Result;
use crate::least_squares::{Problem, Step, Stop, TrustRegion};
use nalgebra::DVector;

const FIRST_RADIUS: f64 = 1.0;
const SHRINKAGE: f64 = 0.35;
/// Rejected steps in a row after which the loss is taken to be too rough to go on.
const MOST_REJECTIONS: usize = 6;
/// A step of one standard deviation counts as small if it gains less than this share of the loss.
const SMALL_GAIN: f64 = 0.2;
/// A rejected step of under this many standard deviations is not tried again shorter.
const NEGLIGIBLE: f64 = 0.5;
/// A search that finds no way down has still converged if the minimum is within this many standard deviations.
const NEAR_ENOUGH: f64 = 2.0;

/// The fit round its current point.
struct Local<'a> {
    objective: &'a Objective<'a>,
    current: &'a Evaluation,
    loss: Loss,
    convergence: Convergence,
    /// The step to the minimum of the linearised problem, and the standard deviations there.
    whole_step: Step,
    deviations: DVector<f64>,
}

impl<'a> Local<'a> {
    fn new(search: &'a Search<'_>, convergence: Convergence) -> Self {
        let Search { ref objective, ref current, loss, .. } = *search;
        let whole_step = robust_step(objective, current, loss, LONGEST_STEP, convergence.largest_deviation);
        let linearised = Linearised::new(objective, current, loss);
        let deviations = deviations(objective, current, loss, &linearised, &whole_step.change);
        Self { objective, current, loss, convergence, whole_step, deviations }
    }

    /// Whether no coordinate moves by more than `share` of its standard deviation.
    fn is_within(&self, step: &Step, share: f64) -> bool {
        // Values that show only together have wide intervals each, so the loss has a say as well.
        let share = if step.gain < SMALL_GAIN * share * self.loss() { share } else { 0.0 };
        let allowed = |deviation: f64| (share * deviation).max(self.convergence.least_step);
        step.change.iter().zip(&self.deviations).all(|(change, &deviation)| change.abs() <= allowed(deviation))
    }
}

impl Problem for Local<'_> {
    type Point = Evaluation;

    fn loss(&self) -> f64 {
        self.current.loss(self.loss)
    }

    fn plan(&self, radius: f64) -> Step {
        robust_step(self.objective, self.current, self.loss, radius, self.convergence.largest_deviation)
    }

    fn evaluate(&self, step: &Step) -> Result<(Evaluation, f64)> {
        let z = self.objective.space.clamp(&(&self.current.z + &step.change));
        let evaluation = self.objective.linearise(&z, self.current.stage)?;
        let loss = evaluation.trusted_like(self.current).loss(self.loss);
        Ok((evaluation, loss))
    }

    fn is_negligible(&self, step: &Step) -> bool {
        self.is_within(step, self.convergence.share_of_deviation.max(NEGLIGIBLE))
    }
}

/// Moves the search's current point, which has its Jacobian, to a minimum.
pub(super) fn minimise(search: &mut Search<'_>, convergence: Convergence) -> Result<Stop> {
    search.stop = descend(search, convergence)?;
    Ok(search.stop)
}

fn descend(search: &mut Search<'_>, convergence: Convergence) -> Result<Stop> {
    let mut region = TrustRegion { radius: FIRST_RADIUS, largest_radius: LONGEST_STEP, shrinkage: SHRINKAGE };
    loop {
        search.adapt_loss();
        let local = Local::new(search, convergence);
        if local.is_within(&local.whole_step, convergence.share_of_deviation) {
            return Ok(Stop::Converged);
        }
        if search.is_out_of_iterations() {
            return Ok(Stop::IterationLimit);
        }
        match region.advance(&local, MOST_REJECTIONS, 0.0)? {
            Some(better) => {
                // The loss of a chaotic take is rough, so its last steps wander.
                let taken = Step { change: &better.z - &local.current.z, gain: 0.0 };
                let is_near = local.is_within(&local.whole_step, NEAR_ENOUGH) && local.is_within(&taken, 1.0);
                let is_wandering = search.objective.restart.is_some() && (is_near || local.is_negligible(&taken));
                search.accept(better)?;
                if is_wandering {
                    return Ok(Stop::Converged);
                }
            }
            None if local.is_within(&local.whole_step, NEAR_ENOUGH) => return Ok(Stop::Converged),
            None => return Ok(Stop::Stalled),
        }
    }
}
