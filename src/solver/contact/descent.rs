//! Newton's method with contact. Every move is cut short of the first crossing, so the cloth never
//! passes through anything, however long the step.

use super::equations::Contact;
use super::potential::{Potential, Step, Value};
use super::refreshes::Refreshes;
use crate::geometry::Point;
use crate::physics::contact::CREEP;
use crate::solver::clock::Tick;
use crate::solver::line_search::{RETREAT, SMALL_MOVE, SUFFICIENT_DECREASE, shortened};
use crate::solver::vectors::{add_scaled, dot, largest, set_sum};
use crate::solver::workspace::Workspace;

const MOST_ITERATIONS: usize = 1000;
const MOST_UNLAGGED_ITERATIONS: usize = 10;
const MOST_BACKTRACKS: usize = 30;
/// A correction under this share of the cloth's thickness is too small to matter to contact.
const NEGLIGIBLE: f64 = 1e-3;
/// A correction under this share of the thickness is near enough to do without a line search.
const NEAR: f64 = 0.01;
/// The unlagged equations are solved to this many times the target, since their residual is the true one.
const UNLAGGED_SLACK: f64 = 4.0;
/// The target is at most this share of how far smoothed friction lets a stuck contact creep in a step.
const CREEP_SHARE: f64 = 0.1;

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
        let (energy, points) = (workspace.evaluate_here(&mut gradient), layout.points_in(&coordinates));
        Iterate { contact: potential.at(&mut self.detector, &points), coordinates, points, energy, gradient }
    }

    /// The longest step length, up to 1, at which nothing crosses.
    fn free_share(&mut self, from: &[f64], moves: &[f64]) -> f64 {
        let layout = &self.model.layout;
        self.detector.free_share(&layout.points_in(from), &layout.points_in(moves))
    }

    /// The gradient in the unknowns, given contact's part.
    fn whole_gradient(&self, at: &Iterate, of_contact: &[Point]) -> Vec<f64> {
        let mut gradient = at.gradient.clone();
        for (slope, &index) in gradient.iter_mut().zip(&self.model.unknowns).take(self.model.pattern.positions) {
            *slope += of_contact[index % of_contact.len()][index / of_contact.len()];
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
    fn newton_move(
        &mut self,
        workspace: &mut Workspace<'_>,
        potential: &Potential<'_>,
        at: &Iterate,
        remaining: Vec<f64>,
    ) -> Option<(Vec<f64>, f64)> {
        let (model, couplings) = (self.model, potential.couplings(&mut self.detector, &at.points));
        let (held, mut of_contact) = (model.layout.points_in(&remaining), at.contact.gradient.clone());
        couplings.iter().for_each(|coupling| coupling.apply(&held, &mut of_contact));
        let (gradient, inertia) =
            (self.whole_gradient(at, &of_contact), model.node_mass / potential.step.length.powi(2));
        workspace.assemble(&model.stages.terms, &mut self.coupled.matrix);
        let correction = self.coupled.descend(&couplings, &gradient, inertia)?;
        Some((self.with_unknowns(remaining, &correction), dot(&gradient, &correction)))
            .filter(|(_, descent)| descent.is_finite())
    }

    /// Newton's method on the true equations, friction's limits included. It has no potential to
    /// guard it, so it serves only close to a solution, where refreshing has become slow.
    fn solve_unlagged(
        &mut self,
        workspace: &mut Workspace<'_>,
        step: &Step<'_>,
        mut coordinates: Vec<f64>,
        target: f64,
    ) -> Option<()> {
        let mut potential = Potential::new(step);
        for _ in 0..MOST_UNLAGGED_ITERATIONS {
            potential.refresh(&mut self.detector, &self.model.layout.points_in(&coordinates));
            let at = self.evaluate(workspace, &potential, coordinates.clone());
            let mut correction = self.whole_gradient(&at, &at.contact.gradient);
            self.linearise_in(&workspace.memory, step);
            self.solve(workspace, &mut correction, false).then_some(())?;
            let is_sane = dot(&correction, &correction).sqrt() < step.surfaces.thickness;
            if !is_sane {
                return None;
            }
            if largest(&correction) <= target {
                return Some(());
            }
            let moves = self.with_unknowns(vec![0.0; coordinates.len()], &correction);
            let length = self.free_share(&coordinates, &moves);
            add_scaled(&mut coordinates, length, &moves);
        }
        None
    }

    /// The iterate after as much of `moves` as is free and lowers the potential, with that step length.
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
        let mut length = self.free_share(&at.coordinates, moves);
        for _ in 0..MOST_BACKTRACKS {
            let mut coordinates = vec![0.0; moves.len()];
            set_sum(&mut coordinates, &at.coordinates, length, moves);
            let trial = self.evaluate(workspace, potential, coordinates);
            let is_small = length * size < SMALL_MOVE * model.pitch;
            let smooth = if is_small {
                0.5 * length * (along(&at.gradient) + along(&trial.gradient))
            } else {
                trial.energy - at.energy
            };
            let rise = smooth + (trial.contact.energy - at.contact.energy);
            // A depth is a small difference of coordinates, and carries their rounding.
            let forces: f64 =
                at.contact.gradient.iter().zip(&at.points).map(|(force, point)| force.norm() * point.norm()).sum();
            if rise <= -SUFFICIENT_DECREASE * length * descent + 4.0 * f64::EPSILON * (forces + at.contact.energy) {
                return Some((trial, length));
            }
            length = if rise.is_finite() { shortened(length, descent, rise) } else { RETREAT * length };
        }
        None
    }

    /// Goes from the present state towards the `predicted` coordinates, until the held ones are
    /// there. Where they push the cloth, it gives way as Newton's method says.
    fn move_held(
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
            let length = self.free_share(&coordinates, &moves);
            add_scaled(&mut coordinates, length, &moves);
            let to_go = |(index, unknown): (usize, &Option<u32>)| {
                if unknown.is_none() { predicted[index] - coordinates[index] } else { 0.0 }
            };
            let remaining: Vec<f64> = model.unknown_at.iter().enumerate().map(to_go).collect();
            if self.free_share(&coordinates, &remaining) == 1.0 {
                add_scaled(&mut coordinates, 1.0, &remaining);
                return Some(coordinates);
            }
            potential.refresh(&mut self.detector, &model.layout.points_in(&coordinates));
            let at = self.evaluate(workspace, potential, coordinates.clone());
            moves = self.newton_move(workspace, potential, &at, remaining).filter(|_| length > 0.0)?.0;
            potential.update_estimates(&at.points, &model.layout.points_in(&moves));
        }
        None
    }

    /// The size of correction (m) at which a step has converged, given that of its first.
    fn target(&self, step: &Step<'_>, first_size: f64) -> f64 {
        let relative = self.model.tolerance * first_size.clamp(NEGLIGIBLE * step.surfaces.thickness, self.model.pitch);
        // Static friction is very stiff, so a contact that is about to slip still has tiny
        // corrections. Only those well under its creep show that it really sticks.
        relative.min(CREEP_SHARE * CREEP * step.length)
    }

    /// Leaves the workspace at a minimum, if it finds one.
    fn descend(&mut self, workspace: &mut Workspace<'_>, step: &Step<'_>, predicted: &[f64]) -> Option<()> {
        let (model, thickness, mut potential) = (self.model, step.surfaces.thickness, Potential::new(step));
        let coordinates = self.move_held(workspace, &mut potential, predicted)?;
        let rounding = 64.0 * f64::EPSILON * largest(&coordinates).max(model.pitch);
        let mut at = self.evaluate(workspace, &potential, coordinates);
        let (mut target, mut refreshes, mut is_refreshed) = (None, Refreshes::default(), true);
        for iteration in 1..=MOST_ITERATIONS {
            if is_refreshed {
                potential.refresh(&mut self.detector, &at.points);
            }
            at.contact = potential.at(&mut self.detector, &at.points);
            let (moves, descent) = self.newton_move(workspace, &potential, &at, vec![0.0; predicted.len()])?;
            let size = largest(&moves);
            let target = *target.get_or_insert_with(|| self.target(step, size).max(rounding));
            let tries_unlagged = is_refreshed && refreshes.note(size) && (target..NEAR * thickness).contains(&size);
            if tries_unlagged
                && self.solve_unlagged(workspace, step, at.coordinates.clone(), UNLAGGED_SLACK * target).is_some()
            {
                return Some(());
            }
            let found = self.search_line(workspace, &potential, &at, &moves, descent);
            potential.update_estimates(&at.points, &model.layout.points_in(&moves));
            let Some((reached, length)) = found else {
                workspace.memory[model.layout.next.coordinates.range()].copy_from_slice(&at.coordinates);
                return (size <= NEGLIGIBLE * thickness).then_some(());
            };
            // With friction that is out of date, a small correction proves nothing.
            let has_converged = size <= target && (is_refreshed || refreshes.have_ended());
            if has_converged || model.iterations == Some(iteration) {
                return Some(());
            }
            is_refreshed = refreshes.is_due(size, target, length);
            at = reached;
        }
        None
    }

    /// Moves the workspace from its prediction to the step's solution, and says whether it could.
    /// While nothing touches, `unhindered` does that as if there were no contact.
    pub fn minimise(
        &mut self,
        workspace: &mut Workspace<'_>,
        tick: &Tick,
        unhindered: impl FnOnce(&mut Workspace<'_>) -> bool,
    ) -> bool {
        let layout = &self.model.layout;
        let predicted = workspace.memory[layout.next.coordinates.range()].to_vec();
        if !predicted.iter().all(|value| value.is_finite()) {
            return false;
        }
        let step = self.step(&workspace.memory, tick);
        if self.detector.touching(&step.now).is_empty() && unhindered(workspace) {
            let (next, mut moves) = (&workspace.memory[layout.next.coordinates.range()], vec![0.0; predicted.len()]);
            set_sum(&mut moves, next, -1.0, &workspace.memory[layout.state.coordinates.range()]);
            if self.detector.free_share(&step.now, &layout.points_in(&moves)) == 1.0
                && self.detector.touching(&layout.points_in(next)).is_empty()
            {
                return true;
            }
        }
        self.descend(workspace, &step, &predicted).is_some()
    }
}
