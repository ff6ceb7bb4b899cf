//! Minimises a step's potential.
//!
//! A Hessian costs as much as several gradients, so one factorisation serves for as long as it
//! converges quickly, across iterations and steps, and BFGS updates make up for its age.

use super::linear::LinearSolver;
use super::vectors::{add_scaled, copy, dot, largest, set_sum};
use super::workspace::Workspace;

const MOST_ITERATIONS: usize = 2000;
const MOST_UPDATES: usize = 8;
/// A correction that is more than this share of the one before calls for a new Hessian.
const SLOW: f64 = 0.4;
/// Moves under this share of the pitch change the potential by too little to trust its rounding.
pub(super) const SMALL_MOVE: f64 = 1e-4;

/// A move and the change of the gradient that it brought.
#[derive(Clone, Debug, Default)]
struct Update {
    moved: Vec<f64>,
    changed: Vec<f64>,
    curvature: f64,
}

#[derive(Clone, Debug)]
struct Point {
    unknowns: Vec<f64>,
    gradient: Vec<f64>,
    energy: f64,
}

impl Point {
    fn evaluate(&mut self, workspace: &mut Workspace<'_>) -> bool {
        self.energy = workspace.evaluate(&self.unknowns, &mut self.gradient);
        self.energy.is_finite() && dot(&self.gradient, &self.gradient).is_finite()
    }
}

pub(super) struct Newton {
    point: Point,
    trial: Point,
    /// The correction, which is subtracted.
    correction: Vec<f64>,
    updates: Vec<Update>,
    updates_in_use: usize,
    wants_hessian: bool,
    /// Iterations of the last step that began with a new Hessian, and the excess over that since.
    fresh_iterations: usize,
    wasted_iterations: usize,
}

/// The share of a correction to try after `share` brought a `rise`: the parabola's minimum, within limits.
pub(super) fn shrunk(share: f64, descent: f64, rise: f64) -> f64 {
    share * (0.5 * share * descent / (rise + share * descent)).clamp(0.1, 0.5)
}

impl Newton {
    pub fn new(size: usize) -> Self {
        let point = Point { unknowns: vec![0.0; size], gradient: vec![0.0; size], energy: 0.0 };
        Self {
            trial: point.clone(),
            point,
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
        let feasible = [model.layout.next, model.layout.state].iter().any(|state| {
            workspace.gather(state.coordinates.range().start, &mut self.point.unknowns);
            self.point.evaluate(workspace)
        });
        if !feasible || model.unknowns.is_empty() {
            return feasible;
        }
        let rounding = 16.0 * f64::EPSILON * largest(&self.point.unknowns).max(model.pitch);
        let (mut target, mut last_size) = (f64::INFINITY, f64::INFINITY);
        let began_fresh = self.wants_hessian;
        self.updates_in_use = 0;
        for iteration in 0..MOST_ITERATIONS {
            let is_fresh = std::mem::take(&mut self.wants_hessian);
            if is_fresh {
                workspace.set_unknowns(&self.point.unknowns);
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
                    linear.balance(&self.point.gradient, &mut self.correction);
                    add_scaled(&mut self.point.unknowns, -1.0, &self.correction);
                }
                workspace.set_unknowns(&self.point.unknowns);
                self.plan_next_step(began_fresh, iteration);
                return true;
            }
            match self.search_line(workspace, size) {
                Some(share) => {
                    self.wants_hessian = share < 1.0 || size > SLOW * last_size || self.updates_in_use == MOST_UPDATES
                }
                // With a true Hessian and no way down, only rounding is left.
                None if is_fresh => {
                    workspace.set_unknowns(&self.point.unknowns);
                    return size <= 1e-7 * model.pitch;
                }
                None => self.wants_hessian = true,
            }
            if model.iterations == Some(iteration + 1) {
                workspace.set_unknowns(&self.point.unknowns);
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
        self.wants_hessian = self.wasted_iterations >= 4;
    }

    /// L-BFGS's two loops round the factorisation.
    fn find_correction(&mut self, linear: &mut LinearSolver<'_>) -> bool {
        let (updates, correction) = (&self.updates[..self.updates_in_use], &mut self.correction);
        copy(correction, &self.point.gradient);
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

    /// Moves by as much of the correction as lowers the potential, and returns that share.
    fn search_line(&mut self, workspace: &mut Workspace<'_>, size: f64) -> Option<f64> {
        let descent = dot(&self.point.gradient, &self.correction);
        let pitch = workspace.model.pitch;
        let mut share = 1.0;
        for _ in 0..40 {
            set_sum(&mut self.trial.unknowns, &self.point.unknowns, -share, &self.correction);
            if !self.trial.evaluate(workspace) {
                share *= 0.25;
                continue;
            }
            let rise = if share * size < SMALL_MOVE * pitch {
                -0.5 * share * (descent + dot(&self.trial.gradient, &self.correction))
            } else {
                self.trial.energy - self.point.energy
            };
            if descent > 0.0 && rise <= -1e-4 * share * descent {
                self.remember_move();
                std::mem::swap(&mut self.point, &mut self.trial);
                return Some(share);
            }
            share = shrunk(share, descent, rise);
        }
        None
    }

    fn remember_move(&mut self) {
        let Some(update) = self.updates.get_mut(self.updates_in_use) else { return };
        let difference = |into: &mut Vec<f64>, new: &[f64], old: &[f64]| {
            into.resize(new.len(), 0.0);
            set_sum(into, new, -1.0, old);
        };
        difference(&mut update.moved, &self.trial.unknowns, &self.point.unknowns);
        difference(&mut update.changed, &self.trial.gradient, &self.point.gradient);
        update.curvature = dot(&update.moved, &update.changed);
        if update.curvature > -1e-3 * dot(&update.moved, &self.point.gradient) {
            self.updates_in_use += 1;
        }
    }
}
