//! Newton's corrections, and the matrices that they come from.
//!
//! A Hessian costs as much as several gradients, so one factorisation serves for as long as it
//! converges quickly, across iterations and steps, and BFGS updates make up for its age.
//!
//! Where something touches, or where the cloth turns far more easily than it stretches, the search is
//! *thorough*. The Hessian then follows the iterate closely, with the stresses that the last move aimed at
//! (see `Reader::membrane_strain`). If it is not positive definite, the cloth is buckling, and the
//! matrix takes no more compression than inertia can bear.

use crate::numbers::{Named, named};
use crate::solver::linear::{LinearSolver, Link};
use crate::solver::vectors::{add_scaled, copy, dot, set_sum};
use crate::solver::workspace::{Stresses, Workspace};

pub(crate) const MOST_UPDATES: usize = 8;
/// A BFGS update with less curvature than this share of the step's descent would spoil the matrix.
const LEAST_CURVATURE: f64 = 1e-3;
/// Extra iterations that cost about as much as a new Hessian.
const HESSIAN_COST: usize = 4;
/// A Hessian is out of date when the cloth has turned so far that the stiffest direction adds
/// the square of this share of inertia to the others.
const OUT_OF_DATE: f64 = 0.3;
/// The compression that a matrix takes, over a node's inertia: the first to be tried, and that which any cloth bears.
const FIRST_BEARABLE: f64 = 0.16;
const SURELY_BEARABLE: f64 = 0.04;
/// It falls by this factor while the matrix is indefinite, and rises by the second in each iteration.
const BEARABLE_FALL: f64 = 4.0;
const BEARABLE_RISE: f64 = 1.5;

pub(crate) const TUNING: Named = named![
    MOST_UPDATES,
    LEAST_CURVATURE,
    HESSIAN_COST,
    OUT_OF_DATE,
    FIRST_BEARABLE,
    SURELY_BEARABLE,
    BEARABLE_FALL,
    BEARABLE_RISE
];

/// A BFGS update: a move, the change of the gradient that it brought, and their product.
#[derive(Clone, Debug, Default)]
struct Update {
    moved: Vec<f64>,
    changed: Vec<f64>,
    curvature: f64,
}

pub(super) struct Corrections {
    /// The last that was found. It is subtracted.
    pub latest: Vec<f64>,
    /// Whether that came from a new factorisation.
    pub is_fresh: bool,
    pub wants_hessian: bool,
    updates: Vec<Update>,
    updates_in_use: usize,
    /// How much further (m) the iterate may move before a thorough search needs a new Hessian.
    leeway: f64,
    /// The limit on compression, while there is one.
    bearable: Option<f64>,
    /// Whether this step began with a new Hessian; the iterations of the last that did, and the excess over that since.
    began_fresh: bool,
    fresh_iterations: usize,
    wasted_iterations: usize,
}

impl Corrections {
    pub fn new(size: usize) -> Self {
        Self {
            latest: vec![0.0; size],
            is_fresh: false,
            wants_hessian: true,
            updates: vec![Update::default(); MOST_UPDATES],
            updates_in_use: 0,
            leeway: 0.0,
            bearable: None,
            began_fresh: true,
            fresh_iterations: 0,
            wasted_iterations: 0,
        }
    }

    pub fn begin_step(&mut self) {
        (self.began_fresh, self.updates_in_use, self.leeway, self.bearable) = (self.wants_hessian, 0, 0.0, None);
    }

    /// Asks for a new Hessian once the old one has cost about as much in extra iterations.
    pub fn end_step(&mut self, iterations: usize) {
        if self.began_fresh {
            (self.fresh_iterations, self.wasted_iterations) = (iterations, 0);
        }
        self.wasted_iterations += iterations.saturating_sub(self.fresh_iterations);
        self.wants_hessian = self.wasted_iterations >= HESSIAN_COST;
    }

    /// Finds the correction for a `gradient` at the workspace's unknowns, and says whether it could.
    pub fn find(&mut self, workspace: &mut Workspace<'_>, linear: &mut LinearSolver<'_>, gradient: &[f64]) -> bool {
        self.is_fresh = std::mem::take(&mut self.wants_hessian) || linear.is_coupled();
        if self.is_fresh {
            workspace.assemble(&workspace.model.stages.terms, linear.matrix_mut());
            linear.uncouple();
            (self.updates_in_use, self.leeway) = (0, 0.0);
        }
        (!self.is_fresh || linear.refresh()) && self.solve(linear, gradient)
    }

    /// The same in a thorough search, with the `links` of contact.
    pub fn find_thoroughly(
        &mut self,
        workspace: &mut Workspace<'_>,
        linear: &mut LinearSolver<'_>,
        gradient: &[f64],
        links: &[Link],
        stresses: Stresses<'_>,
    ) -> bool {
        // Contact slows the search whatever the Hessian, so there its age alone decides.
        let mut is_due = (std::mem::take(&mut self.wants_hessian) && links.is_empty()) || self.leeway <= 0.0;
        let is_coupled = linear.is_coupled() || !links.is_empty();
        linear.couple(links, &[]);
        loop {
            if is_due {
                workspace.assemble_with_stresses(stresses, self.bearable, linear.matrix_mut());
                self.leeway = OUT_OF_DATE * workspace.model.pitch * linear.softness().sqrt();
            }
            self.is_fresh = is_due || is_coupled;
            self.updates_in_use *= usize::from(!self.is_fresh);
            if self.bearable.is_some_and(|bearable| bearable <= SURELY_BEARABLE) {
                self.bearable = Some(SURELY_BEARABLE * BEARABLE_RISE);
                return (!self.is_fresh || linear.refresh_again()) && self.solve(linear, gradient);
            }
            if (!self.is_fresh || linear.refresh_unshifted()) && self.solve(linear, gradient) && !linear.is_indefinite()
            {
                self.bearable = self.bearable.map(|bearable| bearable * BEARABLE_RISE);
                return true;
            }
            let lower = |bearable: f64| (bearable / BEARABLE_FALL).max(SURELY_BEARABLE);
            (self.bearable, is_due) = (Some(self.bearable.map_or(FIRST_BEARABLE, lower)), true);
        }
    }

    /// L-BFGS's two loops round the factorisation.
    fn solve(&mut self, linear: &mut LinearSolver<'_>, gradient: &[f64]) -> bool {
        let (updates, correction) = (&self.updates[..self.updates_in_use], &mut self.latest);
        copy(correction, gradient);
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
        solved && dot(correction, correction).is_finite()
    }

    /// Learns from a move of this `size` (m), and from the gradients before and after it.
    pub fn remember(&mut self, moved: &[f64], size: f64, [before, after]: [&[f64]; 2]) {
        // A matrix with a limit on compression is not the true one, and the limit has risen since.
        self.leeway = if self.bearable.is_some() { 0.0 } else { self.leeway - size };
        let Some(update) = self.updates.get_mut(self.updates_in_use) else { return };
        moved.clone_into(&mut update.moved);
        update.changed.resize(moved.len(), 0.0);
        set_sum(&mut update.changed, after, -1.0, before);
        update.curvature = dot(moved, &update.changed);
        if update.curvature > -LEAST_CURVATURE * dot(moved, before) {
            self.updates_in_use += 1;
        }
        self.wants_hessian |= self.updates_in_use == MOST_UPDATES;
    }
}
