//! The choice of how to solve with the matrix.
//!
//! Small systems go to sparse Cholesky. Larger ones go to conjugate gradients, and fall back on
//! Cholesky when those take longer than it would. With contact they always iterate, since its couplings
//! would change Cholesky's pattern. Where static friction holds every crossing
//! (they are *stuck*), either works on the positions alone.
//! Every choice rests on counts, never on timing, so results repeat.

use super::couplings::{Block, Link};
use super::direct::Direct;
use super::iterative::{self, Goal, Iterative, Outcome};
use super::lu;
use super::pattern::Pattern;
use crate::numbers::{Named, named};
use crate::solver::vectors::{add_scaled, copy, dot};
use rayon::prelude::*;

/// Nodes up to which Cholesky is always the faster.
const SMALL_NODES: usize = 30;
/// Unknowns beyond which a Cholesky factor would take gigabytes.
const LARGEST_DIRECT: usize = 400_000;
/// Arc lengths count as stuck when their coupling to all else is this share of their diagonal.
const STUCK: f64 = 0.02;
/// The relative residual that Newton's corrections may leave.
const ROUGH: f64 = 0.02;
/// The same where the corrections also wait for contact to settle.
const ROUGH_IN_CONTACT: f64 = 0.05;
/// A matrix that is not positive definite gets a shift on its diagonal, which grows by this factor until it is.
const SHIFT_GROWTH: f64 = 4.0;
/// After this many shifts the matrix is taken to be broken.
const MOST_SHIFTS: usize = 40;

/// Iterations go on for this many times what Cholesky would cost, where it cannot take over.
const PATIENCE: f64 = 10.0;

/// An inertia that has changed by this share makes another kind of matrix.
const NEW_INERTIA: f64 = 0.05;

pub(crate) const TUNING: Named = named![ROUGH, ROUGH_IN_CONTACT, SHIFT_GROWTH, MOST_SHIFTS, NEW_INERTIA];

enum Method<'a> {
    Direct(Direct),
    Iterative(Box<dyn Iterative + 'a>),
}

pub(crate) struct LinearSolver<'a> {
    pattern: &'a Pattern,
    matrix: Vec<f64>,
    /// Whether the method has the matrix as it is now.
    is_loaded: bool,
    /// What contact adds.
    links: Vec<Link>,
    blocks: Vec<Block>,
    /// How the first `self.size` unknowns are solved for; the rest are stuck.
    method: Option<Method<'a>>,
    size: usize,
    prefers_direct: bool,
    /// A node's mass over the step squared (N/m): the scale of a shift that restores definiteness.
    inertia: f64,
    shift: f64,
    /// Whether the last rough solve found that the matrix curves downwards.
    is_indefinite: bool,
    /// The inverse of each stuck arc length's diagonal entry.
    stuck: Vec<f64>,
    right_side: Vec<f64>,
}

impl<'a> LinearSolver<'a> {
    pub fn new(pattern: &'a Pattern) -> Self {
        let matrix = vec![0.0; pattern.len()];
        Self {
            pattern,
            matrix,
            is_loaded: false,
            links: Vec::new(),
            blocks: Vec::new(),
            method: None,
            size: 0,
            prefers_direct: false,
            inertia: 0.0,
            shift: 0.0,
            is_indefinite: false,
            stuck: Vec::new(),
            right_side: Vec::new(),
        }
    }

    pub fn matrix_mut(&mut self) -> &mut [f64] {
        self.is_loaded = false;
        &mut self.matrix
    }

    /// Sets what contact adds from the next factorisation on. If there are `blocks`, the `links` only stand in for them.
    pub fn couple(&mut self, links: &[Link], blocks: &[Block]) {
        links.clone_into(&mut self.links);
        blocks.clone_into(&mut self.blocks);
    }

    pub fn uncouple(&mut self) {
        self.couple(&[], &[]);
    }

    pub fn is_coupled(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn is_indefinite(&self) -> bool {
        self.is_indefinite
    }

    /// A node's inertia over the cloth's stiffness. The stiffest tenth of the positions may be tied to a grip, and do not count.
    pub fn softness(&self) -> f64 {
        let positions = 0..self.pattern.positions;
        let mut diagonal: Vec<f64> =
            positions.map(|unknown| self.matrix[self.pattern.diagonal(unknown)]).chain([0.0]).collect();
        let rank = diagonal.len() * 9 / 10;
        self.inertia / diagonal.select_nth_unstable_by(rank, f64::total_cmp).1.max(self.inertia)
    }

    /// `movesᵀ × links × moves`.
    pub fn coupled_curvature(&self, moves: &[f64]) -> f64 {
        self.links.iter().map(|link| link.curvature(moves)).sum()
    }

    pub fn forget(&mut self) {
        (self.prefers_direct, self.shift) = (false, 0.0);
    }

    /// Says whether it differs much from the last.
    pub fn set_inertia(&mut self, inertia: f64) -> bool {
        let is_new = (std::mem::replace(&mut self.inertia, inertia) / inertia - 1.0).abs() > NEW_INERTIA;
        if is_new {
            self.forget();
        }
        is_new
    }

    fn is_stuck(&self) -> bool {
        let (pattern, matrix) = (self.pattern, &self.matrix);
        (self.pattern.positions..self.pattern.size()).into_par_iter().with_min_len(4096).all(|column| {
            let (_, entries, diagonal) = pattern.entries(matrix, column);
            entries.iter().map(|entry| entry.abs()).sum::<f64>() < STUCK * diagonal
        })
    }

    fn choose_method(&mut self, size: usize, direct: bool) {
        if size != self.size || self.method.as_ref().is_none_or(|method| matches!(method, Method::Direct(_)) != direct)
        {
            self.method = None;
            let factor =
                (direct && size <= LARGEST_DIRECT).then(|| self.pattern.analysis(size)).flatten().map(Direct::new);
            self.method =
                Some(factor.map_or_else(
                    || Method::Iterative(iterative::for_pattern(self.pattern.blocks(size))),
                    Method::Direct,
                ));
            (self.size, self.is_loaded) = (size, false);
        }
    }

    /// Without inertia, conjugate gradients would take far longer than Cholesky.
    pub fn prefer_direct(&mut self) {
        self.prefers_direct = true;
    }

    /// Factorises the whole matrix with just this `shift`, and says whether that is positive definite.
    pub fn factorise_directly(&mut self, shift: f64) -> bool {
        self.uncouple();
        self.choose_method(self.pattern.size(), true);
        (self.shift, self.prefers_direct) = (shift, true);
        self.stuck.clear();
        match &mut self.method {
            Some(Method::Direct(factor)) => factor.factorise(&self.matrix, shift),
            Some(Method::Iterative(solver)) => {
                solver.load(&self.matrix);
                solver.couple(&[], &[]);
                solver.factorise(shift)
            }
            None => false,
        }
    }

    /// Factorises the matrix, shifted if need be, and says whether it could.
    pub fn refresh(&mut self) -> bool {
        self.refresh_from(0.0, MOST_SHIFTS)
    }

    /// The same without any shift.
    pub fn refresh_unshifted(&mut self) -> bool {
        self.refresh_from(0.0, 0)
    }

    /// The same for a matrix like the last. Buckling lasts, so the search starts just under the last shift.
    pub fn refresh_again(&mut self) -> bool {
        self.refresh_from(self.shift / SHIFT_GROWTH, MOST_SHIFTS)
    }

    fn refresh_from(&mut self, least_shift: f64, most_shifts: usize) -> bool {
        let pattern = self.pattern;
        let size = if pattern.positions > 0 && self.blocks.is_empty() && self.is_stuck() {
            pattern.positions
        } else {
            pattern.size()
        };
        self.choose_method(
            size,
            !self.is_coupled() && (self.prefers_direct || pattern.sweep.nodes.len() <= SMALL_NODES),
        );
        self.stuck.clear();
        self.stuck.extend((size..pattern.size()).map(|arc| self.matrix[pattern.diagonal(arc)].recip()));
        if let Some(Method::Iterative(solver)) = &mut self.method {
            if !std::mem::replace(&mut self.is_loaded, true) {
                solver.load(&self.matrix);
            }
            solver.couple(&self.links, &self.blocks);
        }
        let shifts =
            std::iter::once(0.0).chain((0..most_shifts as i32).map(|tries| self.inertia * SHIFT_GROWTH.powi(tries)));
        let shift = shifts.filter(|&shift| shift >= least_shift || least_shift < self.inertia).find(|&shift| {
            match &mut self.method {
                Some(Method::Direct(factor)) => factor.factorise(&self.matrix, shift),
                Some(Method::Iterative(solver)) => solver.factorise(shift),
                None => false,
            }
        });
        self.shift = shift.unwrap_or_default();
        shift.is_some()
    }

    /// One block Gauss-Seidel sweep: stuck arc lengths, the leading unknowns, the arc lengths again.
    fn sweep(&mut self, columns: &mut [f64], tolerance: f64) -> Outcome {
        let (pattern, stride) = (self.pattern, self.pattern.size());
        for column in columns.chunks_mut(stride) {
            for arc in self.size..stride {
                let (rows, entries, diagonal) = pattern.entries(&self.matrix, arc);
                let slid = column[arc] / diagonal;
                for (&row, entry) in rows.iter().zip(entries).take_while(|&(&row, _)| (row as usize) < self.size) {
                    column[row as usize] -= entry * slid;
                }
            }
        }
        let outcome = self.solve_leading(columns, tolerance);
        for column in columns.chunks_mut(stride) {
            for arc in self.size..stride {
                let (rows, entries, diagonal) = pattern.entries(&self.matrix, arc);
                let pulls = rows.iter().zip(entries).take_while(|&(&row, _)| (row as usize) < self.size);
                column[arc] =
                    (column[arc] - pulls.map(|(&row, entry)| entry * column[row as usize]).sum::<f64>()) / diagonal;
            }
        }
        outcome
    }

    fn solve_leading(&mut self, columns: &mut [f64], tolerance: f64) -> Outcome {
        let stride = self.pattern.size();
        match &mut self.method {
            Some(Method::Direct(factor)) => {
                factor.solve(columns, stride);
                if self.shift == 0.0 { Outcome::Converged } else { Outcome::Indefinite }
            }
            Some(Method::Iterative(solver)) => {
                // Cholesky's cost for a node grows as the cloth's side, and an iteration's does not.
                let worth = 1.5 * (self.pattern.sweep.nodes.len() as f64).sqrt() * tolerance.ln() / ROUGH.ln();
                let has_fallback = self.size <= LARGEST_DIRECT && self.links.is_empty();
                let most_iterations = (worth.max(8.0) * if has_fallback { 1.0 } else { PATIENCE }) as usize;
                solver.solve(columns, stride, Goal { tolerance, most_iterations })
            }
            None => Outcome::OutOfIterations,
        }
    }

    /// Turns a gradient into a direction of descent that is near Newton's, and says whether it could.
    pub fn approximate(&mut self, gradient: &mut [f64]) -> bool {
        self.right_side.resize(gradient.len(), 0.0);
        copy(&mut self.right_side, gradient);
        gradient[self.size..].iter_mut().zip(&self.stuck).for_each(|(value, compliance)| *value *= compliance);
        let outcome = self.solve_leading(gradient, if self.is_coupled() { ROUGH_IN_CONTACT } else { ROUGH });
        self.is_indefinite = outcome == Outcome::Indefinite;
        if outcome == Outcome::OutOfIterations
            && !self.is_coupled()
            && !self.prefers_direct
            && self.size <= LARGEST_DIRECT
        {
            self.prefers_direct = true;
            gradient.copy_from_slice(&self.right_side);
            return self.refresh() && self.approximate(gradient);
        }
        true
    }

    /// Moves the `correction` of a cloth that nothing holds as a whole, so that it leaves no net
    /// force. Momentum is then kept to rounding, however rough the solve.
    pub fn balance(&mut self, gradient: &[f64], correction: &mut [f64]) {
        let (pattern, positions) = (self.pattern, self.pattern.positions);
        let is_free = positions == 3 * pattern.sweep.nodes.len() && self.links.iter().all(Link::is_inner);
        for axis in (0..3).filter(|_| is_free) {
            let mut shift: Vec<f64> =
                (0..pattern.size()).map(|index| f64::from(index < positions && index % 3 == axis)).collect();
            self.links.iter().flat_map(Link::spins).for_each(|spin| shift[spin + axis] = 0.0);
            self.right_side.resize(shift.len(), 0.0);
            pattern.multiply(&self.matrix, &shift, &mut self.right_side);
            let excess = (dot(&shift, gradient) - dot(&self.right_side, correction)) / dot(&self.right_side, &shift);
            add_scaled(correction, excess, &shift);
        }
    }

    /// Solves in place with the true matrix, to a relative `tolerance`, and says whether it could.
    pub fn solve(&mut self, columns: &mut [f64], tolerance: f64) -> bool {
        columns.clone_into(&mut self.right_side);
        if self.refresh() && self.refine(columns, tolerance) {
            return true;
        }
        if self.is_coupled() {
            columns.copy_from_slice(&self.right_side);
            return lu::solve(self.pattern, &self.matrix, &self.blocks, columns).is_some();
        }
        self.choose_method(self.pattern.size(), true);
        let Some(Method::Direct(factor)) = &mut self.method else { return false };
        columns.copy_from_slice(&self.right_side);
        let solved = factor.factorise_signed(&self.matrix);
        factor.solve(columns, self.pattern.size());
        // Newton's method goes on with this solver, and needs a definite factor.
        self.prefers_direct = true;
        solved && self.refresh()
    }

    /// Sweeps until what is left of the error is within `tolerance`.
    fn refine(&mut self, columns: &mut [f64], tolerance: f64) -> bool {
        let stride = self.pattern.size();
        if self.size == stride {
            return self.sweep(columns, tolerance) == Outcome::Converged;
        }
        let inner = tolerance.sqrt().max(1e-3) * 0.3;
        let mut outcome = self.sweep(columns, inner);
        let mut residuals = vec![0.0; columns.len()];
        let mut last_share = 1.0;
        while outcome == Outcome::Converged {
            for (residual, column) in residuals.chunks_mut(stride).zip(columns.chunks(stride)) {
                self.pattern.multiply(&self.matrix, column, residual);
            }
            add_scaled(&mut residuals, -1.0, &self.right_side);
            outcome = self.sweep(&mut residuals, inner);
            add_scaled(columns, -1.0, &residuals);
            let shares = residuals
                .chunks(stride)
                .zip(columns.chunks(stride))
                .map(|(change, all)| dot(change, change) / dot(all, all));
            let share = shares.fold(0.0, f64::max).sqrt();
            if share * share / last_share <= tolerance {
                return outcome == Outcome::Converged;
            }
            if share > 0.5 * last_share {
                return false;
            }
            last_share = share;
        }
        false
    }
}
