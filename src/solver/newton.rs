//! Newton's method on a step's potential, where nothing touches.
//!
//! A Hessian costs as much as several gradients, so one factorisation serves for as long as it
//! converges quickly, across iterations and steps, and BFGS updates make up for its age.

use super::line_search::{RETREAT, SMALL_MOVE, SUFFICIENT_DECREASE, shortened};
use super::linear::LinearSolver;
use super::vectors::{add_scaled, copy, dot, largest, set_sum};
use super::workspace::Workspace;

const MOST_ITERATIONS: usize = 2000;
const MOST_UPDATES: usize = 8;
/// A correction that is more than this share of the one before calls for a new Hessian.
const SLOW: f64 = 0.4;
/// Extra iterations that cost about as much as a new Hessian.
const HESSIAN_COST: usize = 4;
const MOST_BACKTRACKS: usize = 40;
/// Where no step lowers the potential, a correction under this share of the pitch is put down to rounding.
const ROUNDING_ONLY: f64 = 1e-7;
/// A BFGS update with less curvature than this share of the step's descent would spoil the matrix.
const LEAST_CURVATURE: f64 = 1e-3;

/// A BFGS update: a move, the change of the gradient that it brought, and their product.
#[derive(Clone, Debug, Default)]
struct Update {
    moved: Vec<f64>,
    changed: Vec<f64>,
    curvature: f64,
}

#[derive(Clone, Debug)]
struct Iterate {
    unknowns: Vec<f64>,
    gradient: Vec<f64>,
    energy: f64,
}

impl Iterate {
    fn evaluate(&mut self, workspace: &mut Workspace<'_>) -> bool {
        self.energy = workspace.evaluate(&self.unknowns, &mut self.gradient);
        self.energy.is_finite() && dot(&self.gradient, &self.gradient).is_finite()
    }
}

pub(super) struct Newton {
    iterate: Iterate,
    trial: Iterate,
    /// The correction, which is subtracted.
    correction: Vec<f64>,
    updates: Vec<Update>,
    updates_in_use: usize,
    wants_hessian: bool,
    /// Iterations of the last step that began with a new Hessian, and the excess over that since.
    fresh_iterations: usize,
    wasted_iterations: usize,
}

impl Newton {
    pub fn new(size: usize) -> Self {
        let iterate = Iterate { unknowns: vec![0.0; size], gradient: vec![0.0; size], energy: 0.0 };
        Self {
            trial: iterate.clone(),
            iterate,
            correction: vec![0.0; size],
            updates: vec![Update::default(); MOST_UPDATES],
            updates_in_use: 0,
            wants_hessian: true,
            fresh_iterations: 0,
            wasted_iterations: 0,
        }
    }

    pub fn forget(&mut self) {
        self.wants_hessian = true;
    }

    /// Moves the workspace's unknowns from the prediction to a minimum, and says whether it could.
    pub fn minimise(&mut self, workspace: &mut Workspace<'_>, linear: &mut LinearSolver<'_>) -> bool {
        let model = workspace.model;
        // The prediction may make two crossings meet. The present state never does.
        let feasible = [model.layout.next, model.layout.state].iter().any(|state| {
            workspace.gather(state.coordinates.range().start, &mut self.iterate.unknowns);
            self.iterate.evaluate(workspace)
        });
        if !feasible || model.unknowns.is_empty() {
            return feasible;
        }
        let rounding = 16.0 * f64::EPSILON * largest(&self.iterate.unknowns).max(model.pitch);
        let (mut target, mut last_size) = (f64::INFINITY, f64::INFINITY);
        let began_fresh = self.wants_hessian;
        self.updates_in_use = 0;
        for iteration in 0..MOST_ITERATIONS {
            let is_fresh = std::mem::take(&mut self.wants_hessian);
            if is_fresh {
                workspace.set_unknowns(&self.iterate.unknowns);
                workspace.assemble(&model.stages.terms, linear.matrix_mut());
                self.updates_in_use = 0;
                if !linear.refresh() {
                    return false;
                }
            }
            if !self.find_correction(linear) {
                return false;
            }
            let size = largest(&self.correction);
            if iteration == 0 {
                target = (model.tolerance * size.min(model.pitch)).max(rounding);
            }
            if size <= target {
                // A correction that is all rounding would make a cloth at rest tremble.
                if iteration > 0 {
                    linear.balance(&self.iterate.gradient, &mut self.correction);
                    add_scaled(&mut self.iterate.unknowns, -1.0, &self.correction);
                }
                workspace.set_unknowns(&self.iterate.unknowns);
                self.plan_next_step(began_fresh, iteration);
                return true;
            }
            match self.search_line(workspace, size) {
                Some(length) => {
                    self.wants_hessian = length < 1.0 || size > SLOW * last_size || self.updates_in_use == MOST_UPDATES
                }
                // With a true Hessian and no way down, only rounding is left.
                None if is_fresh => {
                    workspace.set_unknowns(&self.iterate.unknowns);
                    return size <= ROUNDING_ONLY * model.pitch;
                }
                None => self.wants_hessian = true,
            }
            if model.iterations == Some(iteration + 1) {
                workspace.set_unknowns(&self.iterate.unknowns);
                self.wants_hessian = true;
                return true;
            }
            last_size = if is_fresh { f64::INFINITY } else { size };
        }
        false
    }

    /// Asks for a new Hessian once the old one has cost about as much in extra iterations.
    fn plan_next_step(&mut self, began_fresh: bool, iterations: usize) {
        if began_fresh {
            (self.fresh_iterations, self.wasted_iterations) = (iterations, 0);
        }
        self.wasted_iterations += iterations.saturating_sub(self.fresh_iterations);
        self.wants_hessian = self.wasted_iterations >= HESSIAN_COST;
    }

    /// L-BFGS's two loops round the factorisation.
    fn find_correction(&mut self, linear: &mut LinearSolver<'_>) -> bool {
        let (updates, correction) = (&self.updates[..self.updates_in_use], &mut self.correction);
        copy(correction, &self.iterate.gradient);
        let mut weights = [0.0; MOST_UPDATES];
        for (update, weight) in updates.iter().zip(&mut weights).rev() {
            *weight = dot(&update.moved, correction) / update.curvature;
            add_scaled(correction, -*weight, &update.changed);
        }
        let solved = linear.approximate(correction);
        for (update, weight) in updates.iter().zip(weights) {
            let weight = weight - dot(&update.changed, correction) / update.curvature;
            add_scaled(correction, weight, &update.moved);
        }
        solved
    }

    /// Moves by as much of the correction as lowers the potential, and returns that step length.
    fn search_line(&mut self, workspace: &mut Workspace<'_>, size: f64) -> Option<f64> {
        let descent = dot(&self.iterate.gradient, &self.correction);
        let pitch = workspace.model.pitch;
        let mut length = 1.0;
        for _ in 0..MOST_BACKTRACKS {
            set_sum(&mut self.trial.unknowns, &self.iterate.unknowns, -length, &self.correction);
            if !self.trial.evaluate(workspace) {
                length *= RETREAT;
                continue;
            }
            let rise = if length * size < SMALL_MOVE * pitch {
                -0.5 * length * (descent + dot(&self.trial.gradient, &self.correction))
            } else {
                self.trial.energy - self.iterate.energy
            };
            if descent > 0.0 && rise <= -SUFFICIENT_DECREASE * length * descent {
                self.remember_move();
                std::mem::swap(&mut self.iterate, &mut self.trial);
                return Some(length);
            }
            length = shortened(length, descent, rise);
        }
        None
    }

    fn remember_move(&mut self) {
        let Some(update) = self.updates.get_mut(self.updates_in_use) else { return };
        let difference = |into: &mut Vec<f64>, new: &[f64], old: &[f64]| {
            into.resize(new.len(), 0.0);
            set_sum(into, new, -1.0, old);
        };
        difference(&mut update.moved, &self.trial.unknowns, &self.iterate.unknowns);
        difference(&mut update.changed, &self.trial.gradient, &self.iterate.gradient);
        update.curvature = dot(&update.moved, &update.changed);
        if update.curvature > -LEAST_CURVATURE * dot(&update.moved, &self.iterate.gradient) {
            self.updates_in_use += 1;
        }
    }
}
