//! Newton's method with contact. Every move is cut short of the first crossing, so the cloth never
//! passes through anything, however long the step.

use super::potential::{Potential, Step, Value};
use super::{Contact, points_of};
use crate::geometry::Point;
use crate::physics::contact::CREEP;
use crate::solver::newton::{SMALL_MOVE, shrunk};
use crate::solver::vectors::{add_scaled, dot, largest, set_sum};
use crate::solver::workspace::Workspace;

const MOST_ITERATIONS: usize = 1000;
const MOST_FINISHING: usize = 10;
/// Friction is refreshed after each whole move this many times, then whenever the correction has
/// fallen fivefold, and at last no more: it can cycle for ever.
const REFRESHES: [usize; 2] = [12, 30];

/// The potential at some coordinates, in its smooth part and contact's.
struct Iterate {
    coordinates: Vec<f64>,
    points: Vec<Point>,
    energy: f64,
    gradient: Vec<f64>,
    contact: Value,
}

impl Contact<'_> {
    fn evaluate(&mut self, workspace: &mut Workspace<'_>, potential: &Potential<'_>, coordinates: Vec<f64>) -> Iterate {
        let (layout, mut gradient) = (&self.model.layout, vec![0.0; self.model.unknowns.len()]);
        workspace.memory[layout.next.coordinates.range()].copy_from_slice(&coordinates);
        let (energy, points) = (workspace.evaluate_here(&mut gradient), points_of(layout, &coordinates));
        Iterate { contact: potential.at(&mut self.detector, &points), coordinates, points, energy, gradient }
    }

    fn free_share(&mut self, from: &[f64], moves: &[f64]) -> f64 {
        let layout = &self.model.layout;
        self.detector.free_share(&points_of(layout, from), &points_of(layout, moves))
    }

    /// The gradient in the unknowns, with `pulls` as contact's part.
    fn whole_gradient(&self, at: &Iterate, pulls: &[Point]) -> Vec<f64> {
        let mut gradient = at.gradient.clone();
        for (slope, &index) in gradient.iter_mut().zip(&self.model.unknowns).take(self.model.pattern.positions) {
            *slope += pulls[index % pulls.len()][index / pulls.len()];
        }
        gradient
    }

    /// `moves`, with the unknowns' set to minus a `correction`.
    fn with_unknowns(&self, mut moves: Vec<f64>, correction: &[f64]) -> Vec<f64> {
        self.model.unknowns.iter().zip(correction).for_each(|(&index, by)| moves[index] = -by);
        moves
    }

    /// Newton's move of all coordinates, given that the held ones make the `remaining` move, and
    /// the rate at which it lowers the potential.
    fn plan(
        &mut self,
        workspace: &mut Workspace<'_>,
        potential: &Potential<'_>,
        at: &Iterate,
        remaining: Vec<f64>,
    ) -> Option<(Vec<f64>, f64)> {
        let (model, couplings) = (self.model, potential.couplings(&mut self.detector, &at.points));
        let (held, mut pulls) = (points_of(&model.layout, &remaining), at.contact.gradient.clone());
        couplings.iter().for_each(|coupling| coupling.apply(&held, &mut pulls));
        let (gradient, inertia) = (self.whole_gradient(at, &pulls), model.node_mass / potential.step.length.powi(2));
        workspace.assemble(&model.stages.terms, &mut self.coupled.matrix);
        let correction = self.coupled.descend(&couplings, &gradient, inertia)?;
        Some((self.with_unknowns(remaining, &correction), dot(&gradient, &correction)))
            .filter(|(_, descent)| descent.is_finite())
    }

    /// Newton's method on the true equations, friction's limits included. It has no potential to
    /// guard it, so it serves only close to a solution, where refreshing has become slow.
    fn finish(
        &mut self,
        workspace: &mut Workspace<'_>,
        step: &Step<'_>,
        mut coordinates: Vec<f64>,
        target: f64,
    ) -> Option<()> {
        let mut potential = Potential::new(step);
        for _ in 0..MOST_FINISHING {
            potential.refresh(&mut self.detector, &points_of(&self.model.layout, &coordinates));
            let at = self.evaluate(workspace, &potential, coordinates.clone());
            let mut correction = self.whole_gradient(&at, &at.contact.gradient);
            self.linearise_in(&workspace.memory, step);
            self.solve(workspace, &mut correction, false).then_some(())?;
            let is_sane = dot(&correction, &correction).sqrt() < step.surfaces.thickness;
            if is_sane.then(|| largest(&correction))? <= target {
                return Some(());
            }
            let moves = self.with_unknowns(vec![0.0; coordinates.len()], &correction);
            let share = self.free_share(&coordinates, &moves);
            add_scaled(&mut coordinates, share, &moves);
        }
        None
    }

    /// The iterate after as much of `moves` as is free and lowers the potential, with that share.
    fn search_line(
        &mut self,
        workspace: &mut Workspace<'_>,
        potential: &Potential<'_>,
        at: &Iterate,
        moves: &[f64],
        descent: f64,
    ) -> Option<(Iterate, f64)> {
        let (model, size) = (self.model, largest(moves));
        let along = |gradient: &[f64]| {
            model.unknowns.iter().zip(gradient).map(|(&index, slope)| moves[index] * slope).sum::<f64>()
        };
        let mut share = self.free_share(&at.coordinates, moves);
        for _ in 0..30 {
            let mut coordinates = vec![0.0; moves.len()];
            set_sum(&mut coordinates, &at.coordinates, share, moves);
            let trial = self.evaluate(workspace, potential, coordinates);
            let is_small = share * size < SMALL_MOVE * model.pitch;
            let smooth = if is_small {
                0.5 * share * (along(&at.gradient) + along(&trial.gradient))
            } else {
                trial.energy - at.energy
            };
            let rise = smooth + (trial.contact.energy - at.contact.energy);
            // A depth is a small difference of coordinates, and carries their rounding.
            let forces: f64 =
                at.contact.gradient.iter().zip(&at.points).map(|(force, point)| force.norm() * point.norm()).sum();
            if rise <= -1e-4 * share * descent + 4.0 * f64::EPSILON * (forces + at.contact.energy) {
                return Some((trial, share));
            }
            share = if rise.is_finite() { shrunk(share, descent, rise) } else { 0.25 * share };
        }
        None
    }

    /// Goes from the present state towards the `predicted` coordinates, until the held ones are
    /// there. Where they push the cloth, it gives way as Newton's method says.
    fn arrive(
        &mut self,
        workspace: &mut Workspace<'_>,
        potential: &mut Potential<'_>,
        predicted: &[f64],
    ) -> Option<Vec<f64>> {
        let model = self.model;
        let mut coordinates = workspace.memory[model.layout.state.coordinates.range()].to_vec();
        // Arc lengths stay, since a prediction could make two crossings meet.
        let mut moves = vec![0.0; predicted.len()];
        set_sum(&mut moves[..3 * model.layout.points], predicted, -1.0, &coordinates);
        for _ in 0..MOST_ITERATIONS {
            let share = self.free_share(&coordinates, &moves);
            add_scaled(&mut coordinates, share, &moves);
            let to_go = |(index, unknown): (usize, &Option<u32>)| {
                if unknown.is_none() { predicted[index] - coordinates[index] } else { 0.0 }
            };
            let remaining: Vec<f64> = model.unknown_at.iter().enumerate().map(to_go).collect();
            if self.free_share(&coordinates, &remaining) == 1.0 {
                add_scaled(&mut coordinates, 1.0, &remaining);
                return Some(coordinates);
            }
            potential.refresh(&mut self.detector, &points_of(&model.layout, &coordinates));
            let at = self.evaluate(workspace, potential, coordinates.clone());
            moves = self.plan(workspace, potential, &at, remaining).filter(|_| share > 0.0)?.0;
            potential.expect(&at.points, &points_of(&model.layout, &moves));
        }
        None
    }

    /// Leaves the workspace at a minimum, if it finds one.
    pub(super) fn descend(&mut self, workspace: &mut Workspace<'_>, step: &Step<'_>, predicted: &[f64]) -> Option<()> {
        let (model, mut potential) = (self.model, Potential::new(step));

        let coordinates = self.arrive(workspace, &mut potential, predicted)?;
        let rounding = 64.0 * f64::EPSILON * largest(&coordinates).max(model.pitch);
        let mut at = self.evaluate(workspace, &potential, coordinates);
        let (mut target, mut refreshes, mut size_at_refresh, mut is_fresh) = (None, 0, 0.0, true);
        for iteration in 1..=MOST_ITERATIONS {
            if is_fresh {
                potential.refresh(&mut self.detector, &at.points);
                refreshes += 1;
            }
            at.contact = potential.at(&mut self.detector, &at.points);
            let (moves, descent) = self.plan(workspace, &potential, &at, vec![0.0; predicted.len()])?;
            let size = largest(&moves);
            // A correction within a stuck contact's creep may yet grow into a slide.
            let usual = model.tolerance * size.clamp(1e-3 * step.surfaces.thickness, model.pitch);
            let target = *target.get_or_insert(usual.min(0.1 * CREEP * step.length).max(rounding));
            let lags = size > 0.5 * size_at_refresh || refreshes + 4 > REFRESHES[1];
            let is_slow = is_fresh && lags && (target..0.01 * step.surfaces.thickness).contains(&size);
            if is_slow
                && refreshes > REFRESHES[0]
                && refreshes % 4 == 0
                && self.finish(workspace, step, at.coordinates.clone(), 4.0 * target).is_some()
            {
                return Some(());
            }
            size_at_refresh = if is_fresh { size } else { size_at_refresh };
            let is_final = is_fresh || refreshes >= REFRESHES[1];
            let found = self.search_line(workspace, &potential, &at, &moves, descent);
            potential.expect(&at.points, &points_of(&model.layout, &moves));
            let Some((reached, share)) = found else {
                workspace.memory[model.layout.next.coordinates.range()].copy_from_slice(&at.coordinates);
                return (size <= 1e-3 * step.surfaces.thickness).then_some(());
            };
            if (size <= target && is_final) || model.iterations == Some(iteration) {
                return Some(());
            }
            let has_converged = size <= target.max(0.2 * size_at_refresh);
            is_fresh = refreshes < REFRESHES[1] && (has_converged || (share == 1.0 && refreshes < REFRESHES[0]));
            at = reached;
        }
        None
    }
}
