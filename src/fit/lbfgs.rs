//! argmin's L-BFGS on the adjoint. An iteration costs the same however many values are free.

use super::evaluation::{Evaluation, Loss, Stage};
use super::lm;
use super::objective::Objective;
use super::search::{Convergence, Search};
use crate::error::{Error, Result};
use crate::least_squares::Stop;
use argmin::core::{CostFunction, Executor, Gradient, IterState, KV, Problem, Solver, State, TerminationReason};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use nalgebra::DVector;
use std::cell::RefCell;
use std::sync::Arc;

/// Earlier steps that the curvature is estimated from.
const MEMORY: usize = 20;
/// The length of the first step.
const FIRST_STEP: f64 = 0.3;
/// A trial further than this from the last iterate is refused without being run.
const LONGEST_STEP: f64 = 3.0;
/// Rollouts that one line search may take.
const MOST_TRIALS: usize = 12;
/// A gain in the loss's logarithm is small under this, times the square of the share of a deviation that is asked for.
const SMALL_GAIN: f64 = 1e-2;
/// Small gains in a row that count as convergence.
const SMALL_GAINS: usize = 3;

type Iterate = IterState<Vec<f64>, Vec<f64>, (), (), (), f64>;
type ArgminResult<T> = Result<T, argmin::core::Error>;

struct Trial {
    point: Vec<f64>,
    cost: f64,
    gradient: Vec<f64>,
    evaluation: Option<Evaluation>,
}

/// The loss's logarithm, which keeps its scale as the loss falls by orders of magnitude.
struct LogLoss<'a> {
    objective: Arc<Objective<'a>>,
    stage: Stage,
    loss: Loss,
    scale: f64,
    /// The last iterate, then the trials since. argmin asks for cost and gradient separately.
    trials: RefCell<Vec<Trial>>,
}

impl LogLoss<'_> {
    fn trial(&self, point: &[f64]) -> Result<Trial> {
        let (wanted, trials) = (DVector::from_column_slice(point), self.trials.borrow());
        let z = self.objective.space.clamp(&wanted);
        let away = trials.first().map(|last| &wanted - DVector::from_column_slice(&last.point));
        let result = match &away {
            Some(away) if away.norm() > LONGEST_STEP => Err(Error::diverged(0.0)),
            _ => self.objective.differentiate(&z, self.stage, self.loss),
        };
        match (result, away) {
            (Ok((evaluation, gradient)), _) => {
                let loss = evaluation.loss(self.loss) + self.objective.noise_floor().powi(2);
                let gradient = (0..z.len())
                    .map(|index| if z[index] == wanted[index] { self.scale * gradient[index] / loss } else { 0.0 })
                    .collect();
                Ok(Trial {
                    point: point.to_vec(),
                    cost: self.scale * loss.ln(),
                    gradient,
                    evaluation: Some(evaluation),
                })
            }
            // A bowl round the last iterate turns the line search back.
            (Err(Error::Diverged { .. }), Some(away)) => {
                let cost = trials[0].cost + self.scale * away.norm_squared();
                Ok(Trial {
                    point: point.to_vec(),
                    cost,
                    gradient: (away * 2.0 * self.scale).as_slice().to_vec(),
                    evaluation: None,
                })
            }
            (Err(error), _) => Err(error),
        }
    }

    fn at<T>(&self, point: &[f64], read: impl Fn(&Trial) -> T) -> ArgminResult<T> {
        if let Some(trial) = self.trials.borrow().iter().find(|trial| trial.point == point) {
            return Ok(read(trial));
        }
        if self.trials.borrow().len() > MOST_TRIALS {
            return Err(argmin::core::Error::msg("the line search finds no lower loss"));
        }
        let trial = self.trial(point)?;
        let value = read(&trial);
        self.trials.borrow_mut().push(trial);
        Ok(value)
    }
}

impl CostFunction for &LogLoss<'_> {
    type Param = Vec<f64>;
    type Output = f64;
    fn cost(&self, point: &Vec<f64>) -> ArgminResult<f64> {
        self.at(point, |trial| trial.cost)
    }
}

impl Gradient for &LogLoss<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;
    fn gradient(&self, point: &Vec<f64>) -> ArgminResult<Vec<f64>> {
        self.at(point, |trial| trial.gradient.clone())
    }
}

/// Hands each of an inner solver's iterates to the search, and stops it by the search's rules.
struct Watched<'s, 'a, S> {
    inner: S,
    search: &'s mut Search<'a>,
    cost: &'s LogLoss<'a>,
    convergence: Convergence,
    small_gains: usize,
    stop: Stop,
}

impl<S> Watched<'_, '_, S> {
    fn review(&mut self, point: &[f64]) -> Result<Option<Stop>> {
        let mut trials = self.cost.trials.borrow_mut();
        let reached = trials.iter().position(|trial| trial.point == point && trial.cost < trials[0].cost);
        let Some(mut trial) = reached.map(|index| trials.swap_remove(index)) else { return Ok(Some(Stop::Converged)) };
        let gain = (trials[0].cost - trial.cost) / self.cost.scale;
        trial.evaluation.take().map_or(Ok(()), |evaluation| self.search.accept(evaluation))?;
        *trials = vec![trial];
        self.small_gains =
            if gain < SMALL_GAIN * self.convergence.share_of_deviation.powi(2) { self.small_gains + 1 } else { 0 };
        if self.small_gains >= SMALL_GAINS {
            return Ok(Some(Stop::Converged));
        }
        Ok(self.search.is_out_of_iterations().then_some(Stop::IterationLimit))
    }
}

impl<O, S: Solver<O, Iterate>> Solver<O, Iterate> for Watched<'_, '_, S> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn init(&mut self, problem: &mut Problem<O>, state: Iterate) -> ArgminResult<(Iterate, Option<KV>)> {
        self.inner.init(problem, state)
    }

    fn next_iter(&mut self, problem: &mut Problem<O>, state: Iterate) -> ArgminResult<(Iterate, Option<KV>)> {
        let (state, log) = self.inner.next_iter(problem, state)?;
        // argmin reports any failure in a line search as the solver's own exit.
        self.search.check_stop()?;
        let Some(stop) = self.review(state.get_param().map_or(&[], Vec::as_slice))? else { return Ok((state, log)) };
        self.stop = stop;
        Ok((state.terminate_with(TerminationReason::SolverExit(stop.to_string())), log))
    }
}

fn from_argmin(error: argmin::core::Error) -> Error {
    error.downcast().unwrap_or_else(|other| {
        Error::input("fit.method", format!("the optimiser failed ({other}); try the other method"))
    })
}

/// Says why it stopped, unless it has to start again from where it has come.
fn descend(search: &mut Search<'_>, convergence: Convergence) -> Result<Option<Stop>> {
    let objective = Arc::clone(&search.objective);
    let start = search.current.z.as_slice().to_vec();
    let mut cost = LogLoss {
        objective: Arc::clone(&objective),
        stage: search.current.stage,
        loss: search.loss,
        scale: 1.0,
        trials: RefCell::default(),
    };
    let mut first = cost.trial(&start)?;
    cost.scale = FIRST_STEP / DVector::from_column_slice(&first.gradient).norm();
    if !cost.scale.is_finite() {
        return Ok(Some(Stop::Converged));
    }
    first.gradient.iter_mut().chain([&mut first.cost]).for_each(|value| *value *= cost.scale);
    cost.trials.get_mut().push(first);
    let inner = LBFGS::new(MoreThuenteLineSearch::new(), MEMORY);
    let solver = Watched { inner, search, cost: &cost, convergence, small_gains: 0, stop: Stop::Converged };
    let stop =
        Executor::new(&cost, solver).configure(|state| state.param(start)).run().map_err(from_argmin)?.solver.stop;

    // Where the data can be met exactly, the logarithm has a cusp. No trial near it is flat enough
    // for the line search, which then gives up however far down its trials have come.
    let trials = cost.trials.into_inner();
    let worth_going_on = trials[0].cost - cost.scale * SMALL_GAIN;
    let lower = trials.into_iter().filter(|trial| trial.cost < worth_going_on);
    match lower.min_by(|a, b| a.cost.total_cmp(&b.cost)).and_then(|lowest| lowest.evaluation) {
        Some(lowest) => search.accept(lowest).map(|()| None),
        None => Ok(Some(stop)),
    }
}

/// Moves the search's current point to a minimum, and leaves it with its Jacobian.
/// Levenberg-Marquardt goes on from wherever L-BFGS stops short of one.
pub(super) fn minimise(search: &mut Search<'_>, convergence: Convergence) -> Result<Stop> {
    let mut loss = search.adapt_loss();
    let stop = loop {
        if search.is_out_of_iterations() {
            break Stop::IterationLimit;
        }
        let Some(stop) = descend(search, convergence)? else { continue };
        // Outliers that the start's errors hid may stand out now.
        let before = loss;
        loss = search.adapt_loss();
        if stop != Stop::Converged || loss.scale >= 0.5 * before.scale {
            break stop;
        }
    };
    search.current = search.objective.linearise(&search.current.z, search.current.stage)?;
    // A line search also ends where it fails, so only the Jacobian can say that this is a minimum.
    if stop == Stop::Converged { lm::minimise(search, convergence) } else { Ok(stop) }
}
