//! Levenberg-Marquardt in its trust-region form, as an argmin solver.

use super::linearised::{Linearised, robust_step};
use super::objective::{Evaluation, Objective};
use super::report::Stop;
use super::search::{Goal, Search, from_argmin};
use super::uncertainty::deviations;
use crate::error::{Error, Result};
use argmin::core::{Executor, IterState, KV, Problem, Solver, TerminationReason};
use nalgebra::DVector;

/// The longest step: a factor of about 7 in one value.
const LARGEST_RADIUS: f64 = 2.0;
/// Rejected steps in a row after which the loss is taken to be too rough to go on.
const MOST_REJECTIONS: usize = 6;

/// A step of one standard deviation counts as small if it gains less than this share of the loss.
const SMALL_GAIN: f64 = 0.2;

type Iterate = IterState<Vec<f64>, (), (), (), (), f64>;

struct LevenbergMarquardt<'s, 'a> {
    search: &'s mut Search<'a>,
    goal: Goal,
    radius: f64,
    stop: Stop,
}

impl LevenbergMarquardt<'_, '_> {
    /// Takes one step that lowers the loss, or says why there is none.
    fn advance(&mut self, objective: &Objective<'_>) -> Result<Option<Stop>> {
        let loss = self.search.adapt_loss();
        let current: &Evaluation = &self.search.current;
        let model = Linearised::new(objective, current, loss);
        let plan = |radius| robust_step(objective, current, loss, radius, self.goal.vaguest);
        let (full, full_gain) = plan(LARGEST_RADIUS);
        let deviations = deviations(objective, current, loss, &model, &full);
        // Values that show only together have wide intervals each, so the loss has a say as well.
        let is_within = |step: &DVector<f64>, gain: f64, share: f64| {
            let share = if gain < SMALL_GAIN * share * current.loss(loss) { share } else { 0.0 };
            step.iter()
                .zip(&deviations)
                .all(|(step, deviation)| step.abs() <= (share * deviation).max(self.goal.least_step))
        };
        if is_within(&full, full_gain, self.goal.share_of_deviation) {
            return Ok(Some(Stop::Converged));
        }
        if self.search.is_out_of_iterations() {
            return Ok(Some(Stop::IterationLimit));
        }
        for _ in 0..MOST_REJECTIONS {
            let (step, gain) = plan(self.radius);
            let trial = match objective.linearise(&objective.space.clamp(&(&current.z + &step)), current.stage) {
                Err(Error::Diverged { .. }) => None,
                other => Some(other?),
            };
            let agreement =
                trial.as_ref().map_or(f64::NEG_INFINITY, |trial| (current.loss(loss) - trial.loss(loss)) / gain.abs());
            self.radius = match agreement {
                0.75.. => (2.0 * step.norm()).clamp(self.radius, LARGEST_RADIUS),
                0.25.. => self.radius,
                _ => 0.35 * step.norm(),
            };
            if let Some(trial) = trial.filter(|_| agreement > 0.0) {
                self.search.accept(trial)?;
                return Ok(None);
            }
            if is_within(&step, gain, self.goal.share_of_deviation.max(0.5)) {
                break;
            }
        }
        Ok(Some(if is_within(&full, full_gain, 2.0) { Stop::Converged } else { Stop::Stalled }))
    }
}

impl<'a> Solver<&'a Objective<'a>, Iterate> for LevenbergMarquardt<'_, 'a> {
    fn name(&self) -> &str {
        "Levenberg-Marquardt"
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<&'a Objective<'a>>,
        state: Iterate,
    ) -> Result<(Iterate, Option<KV>), argmin::core::Error> {
        let stop = problem.problem("iterations", |objective| Ok(self.advance(objective)?))?;
        let state =
            state.param(self.search.current.z.as_slice().to_vec()).cost(self.search.current.loss(self.search.loss));
        let Some(stop) = stop else { return Ok((state, None)) };
        self.stop = stop;
        Ok((argmin::core::State::terminate_with(state, TerminationReason::SolverExit(stop.to_string())), None))
    }
}

/// Moves the search's current point, which has its Jacobian, to a minimum.
pub(super) fn minimise(search: &mut Search<'_>, goal: Goal) -> Result<Stop> {
    let objective = search.objective;
    let solver = LevenbergMarquardt { search, goal, radius: 1.0, stop: Stop::Converged };
    Ok(Executor::new(objective, solver).run().map_err(from_argmin)?.solver.stop)
}
