//! The search for a stable equilibrium, which may lie far from where the cloth starts.
//!
//! It is Newton's method with three changes, since cloth turns far more easily than it stretches.
//!
//! - A tension (`model/tautness.rs`) is added to the matrix, as much as makes it positive definite
//!   and keeps any edge from turning far. The search ends only where none is needed, so the rest is stable.
//! - A straight step stretches what it turns, and the next takes that stretch out again. So the energy
//!   may rise for some steps (a *watchdog*), and the matrix takes the strains that the last step aimed at.
//! - Where the steps die out on a saddle, as for a flat cloth under compression, the next follows the
//!   direction in which the energy curves down most.

use super::line_search::SMALL_MOVE;
use super::linear::LinearSolver;
use super::model::{Model, PROBE};
use super::vectors::{add_scaled, dot, largest, set_sum};
use super::workspace::{Stresses, Workspace};
use crate::physics::GRAVITY;
use crate::work::Task;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const MOST_ITERATIONS: usize = 3000;
/// Those of a drape, by which the time left is guessed.
const USUAL_ITERATIONS: usize = 80;
/// The search has converged when a plain Newton step moves no node by this share of the pitch. That step is still taken.
const TOLERANCE: f64 = 1e-6;
/// Nothing holds a cloth that has moved this far (m).
const FALLEN: f64 = 1e3;
/// The first and the least added tension, in that under which a node hangs from its neighbour.
const FIRST_TENSION: f64 = 100.0;
const LEAST_TENSION: f64 = 1e-6;
/// The factor by which the tension rises where the matrix is indefinite, and by which it may fall in a step.
const TENSION_FACTOR: f64 = 3.0;
/// The turn (rad) that steps aim for. One of twice as much is planned again.
const LONGEST_TURN: f64 = 0.4;
/// Steps that may stay above the lowest energy, before the search returns there.
const PATIENCE: usize = 8;
/// On a saddle, a step under this share of the turn aimed for gets that share of it added downhill.
const STALLED: f64 = 0.02;
const PUSH: f64 = 0.4;
/// Inverse iterations for the direction that leads off a saddle.
const MODE_ITERATIONS: usize = 8;

#[derive(Clone)]
struct Iterate {
    unknowns: Vec<f64>,
    gradient: Vec<f64>,
    energy: f64,
    /// The unknowns before the step that led here, and that step.
    arrival: [Vec<f64>; 2],
}

struct Search<'s, 'a, 'b> {
    workspace: &'s mut Workspace<'a>,
    linear: &'s mut LinearSolver<'b>,
    /// The tension (N/m) under which a node hangs from its neighbour.
    unit: f64,
    /// What is added to the matrix (N/m).
    tension: f64,
    /// The turn (rad) that steps aim for at present.
    reach: f64,
    /// Steps since the matrix was last indefinite.
    calm_steps: i32,
    /// Seeded, so that a cloth always buckles to the same side.
    random: ChaCha8Rng,
}

/// Moves the workspace's unknowns to a stable minimum of the potential, and says whether it found one.
/// On a loading path, the cloth `is_near` its next rest.
pub(super) fn find_equilibrium(
    workspace: &mut Workspace<'_>,
    linear: &mut LinearSolver<'_>,
    is_near: bool,
    is_stopped: impl Fn() -> bool,
) -> bool {
    let model = workspace.model;
    let mut start = vec![0.0; model.unknowns.len()];
    workspace.gather(model.layout.next.coordinates.range().start, &mut start);
    let (unit, random) = (model.node_mass * GRAVITY / model.pitch, ChaCha8Rng::seed_from_u64(0));
    let tension = unit * if is_near { LEAST_TENSION } else { FIRST_TENSION };
    let mut search = Search { workspace, linear, unit, tension, reach: LONGEST_TURN, calm_steps: 0, random };
    let mut first = search.evaluate(start, vec![0.0; model.unknowns.len()]);
    if is_near && !model.unknowns.is_empty() {
        first = search.following_grips(&first).filter(|ahead| ahead.energy < first.energy).unwrap_or(first);
    }
    first.energy.is_finite() && (model.unknowns.is_empty() || search.descend(first, is_stopped))
}

impl Search<'_, '_, '_> {
    fn evaluate(&mut self, from: Vec<f64>, step: Vec<f64>) -> Iterate {
        let (mut unknowns, mut gradient) = (from.clone(), vec![0.0; from.len()]);
        add_scaled(&mut unknowns, 1.0, &step);
        let energy = self.workspace.evaluate(&unknowns, &mut gradient);
        let is_finite = energy.is_finite() && dot(&gradient, &gradient).is_finite();
        Iterate { unknowns, gradient, energy: if is_finite { energy } else { f64::INFINITY }, arrival: [from, step] }
    }

    /// Where the cloth goes, to first order, as its grips move on from the last rest. To move them
    /// alone would crush or tear the cells beside them.
    fn following_grips(&mut self, at: &Iterate) -> Option<Iterate> {
        let Model { layout, stages, .. } = self.workspace.model;
        let [last, next] = [layout.state.coordinates, layout.next.coordinates].map(|field| field.range());
        let [from, to] = [last, next.clone()].map(|field| self.workspace.memory[field].to_vec());
        if from == to {
            return None;
        }
        let (mut shift, mut gradients) = (to.clone(), [at.gradient.clone(), at.gradient.clone()]);
        add_scaled(&mut shift, -1.0, &from);
        for (share, gradient) in [PROBE, 0.0].into_iter().zip(&mut gradients) {
            set_sum(&mut self.workspace.memory[next.clone()], &from, share, &shift);
            self.workspace.evaluate_here(gradient);
        }
        self.workspace.assemble(&stages.terms, self.linear.matrix_mut());
        self.workspace.memory[next].copy_from_slice(&to);
        let [probed, resting] = &gradients;
        let mut ahead: Vec<f64> =
            probed.iter().zip(resting).map(|(probed, resting)| (resting - probed) / PROBE - resting).collect();
        if !(self.linear.factorise_directly(LEAST_TENSION * self.unit) && self.linear.approximate(&mut ahead)) {
            return None;
        }
        add_scaled(&mut ahead, 1.0, &at.unknowns);
        Some(self.evaluate(ahead, vec![0.0; at.unknowns.len()]))
    }

    /// Over a short way rounding hides the energy's change, and the gradients give it.
    fn rise(&self, from: &Iterate, to: &Iterate) -> f64 {
        let mut moved = vec![0.0; to.unknowns.len()];
        set_sum(&mut moved, &to.unknowns, -1.0, &from.unknowns);
        if largest(&moved) < SMALL_MOVE * self.workspace.model.pitch && to.energy.is_finite() {
            0.5 * (dot(&from.gradient, &moved) + dot(&to.gradient, &moved))
        } else {
            to.energy - from.energy
        }
    }

    /// Newton's step, under the least tension from the present one up that makes it short enough. The
    /// matrix is left without that tension, and its factor with it.
    fn plan(&mut self, at: &Iterate) -> Option<Vec<f64>> {
        let (tautness, mut added) = (&self.workspace.model.tautness, 0.0);
        self.workspace.set_unknowns(&at.unknowns);
        let stresses = Stresses::Foreseen { from: &at.arrival[0], step: &at.arrival[1] };
        self.workspace.assemble_with_stresses(stresses, None, self.linear.matrix_mut());
        self.calm_steps += 1;
        while self.tension < 1e30 * self.unit {
            tautness.add(self.tension - added, self.linear.matrix_mut());
            added = self.tension;
            if !self.linear.factorise_directly(LEAST_TENSION * self.unit) {
                self.calm_steps = 0;
                self.tension *= if self.tension < 1e-3 * self.unit { 10.0 } else { TENSION_FACTOR };
                continue;
            }
            let mut step: Vec<f64> = at.gradient.iter().map(|slope| -slope).collect();
            self.linear.approximate(&mut step);
            let excess = tautness.turn(&step) / self.reach;
            if excess < 2.0 {
                tautness.add(-added, self.linear.matrix_mut());
                return Some(step);
            }
            self.tension *= excess.min(30.0);
        }
        None
    }

    /// Adds to `step` the direction in which the energy curves down most, if there is one.
    fn leave_saddle(&mut self, at: &Iterate, step: &mut [f64]) {
        let model = self.workspace.model;
        let mut taut = vec![0.0; model.pattern.len()];
        model.tautness.add(1.0, &mut taut);
        let mut mode: Vec<f64> = step.iter().map(|_| self.random.random_range(-1.0..1.0)).collect();
        let mut product = mode.clone();
        for _ in 0..MODE_ITERATIONS {
            model.pattern.multiply(&taut, &mode, &mut product);
            self.linear.approximate(&mut product);
            let scale = model.tautness.turn(&product).recip();
            mode.iter_mut().zip(&product).for_each(|(value, found)| *value = scale * found);
        }
        model.pattern.multiply(self.linear.matrix_mut(), &mode, &mut product);
        if dot(&mode, &product) < 0.0 {
            add_scaled(step, -dot(&mode, &at.gradient).signum() * PUSH * self.reach, &mode);
        }
    }

    /// After a step that turned by `turn`, so that the next turns by about the reach.
    fn adapt_tension(&mut self, turn: f64) {
        let fall = match self.calm_steps {
            0 => 1.0,
            // Near the end it has to go quickly, for Newton's method to converge.
            steps if turn < 1e-2 => TENSION_FACTOR.powi(steps.min(4)),
            _ => TENSION_FACTOR,
        };
        self.tension = (self.tension * (turn / self.reach).clamp(fall.recip(), 4.0)).max(LEAST_TENSION * self.unit);
    }

    fn descend(&mut self, mut at: Iterate, is_stopped: impl Fn() -> bool) -> bool {
        let (model, furthest) = (self.workspace.model, largest(&at.unknowns) + FALLEN);
        let (mut lowest, mut steps_above) = (at.clone(), 0);
        let task = Task::search("finding the cloth's rest", USUAL_ITERATIONS);
        for iteration in 0..MOST_ITERATIONS {
            task.reach(iteration);
            if is_stopped() || largest(&at.unknowns) > furthest {
                return false;
            }
            let Some(mut step) = self.plan(&at) else { return false };
            if self.tension <= LEAST_TENSION * self.unit && largest(&step) < TOLERANCE * model.pitch {
                add_scaled(&mut at.unknowns, 1.0, &step);
                self.workspace.set_unknowns(&at.unknowns);
                return true;
            }
            if self.calm_steps == 0 && model.tautness.turn(&step) < STALLED * self.reach {
                self.leave_saddle(&at, &mut step);
            }
            let turn = model.tautness.turn(&step);
            at = self.evaluate(at.unknowns, step);
            let rise = self.rise(&lowest, &at);
            if rise <= 0.0 {
                (lowest, steps_above) = (at.clone(), 0);
                self.reach = (1.2 * self.reach).min(LONGEST_TURN);
            } else if steps_above < PATIENCE && rise.is_finite() {
                steps_above += 1;
                self.reach *= if steps_above > 2 { 0.7 } else { 1.0 };
            } else {
                (at, steps_above) = (lowest.clone(), 0);
                self.reach = 0.5 * self.reach.min(turn);
            }
            self.adapt_tension(turn);
        }
        false
    }
}
