//! All the touches of a round, and the sweeps that resolve them in each step.

use super::layers::Layers;
use super::obstacles::Obstacles;
use super::outlook::{Outlook, SPEED_GAIN};
use super::touch::{Motion, Touch};
use crate::geometry::Point;
use crate::realtime::particles::{INVERSE_MASS, Particles};
use crate::realtime::table::Vector;
use crate::realtime::timing::LONGEST_ROUND;
use crate::scene::Spec;
use crate::solver::Drive;

/// The active touches are picked again after this long (s), or after this many steps.
const ACTIVE_FOR: f32 = 2e-3;
const MOST_ACTIVE_STEPS: usize = 12;
/// Sweeps over the touches in one step, and touches resolved in a simulated second beyond which there is only one.
const MOST_SWEEPS: usize = 12;
const MOST_RESOLVES: f32 = 2e6;
/// Sweeps end once no impulse moves its touch by this share of the cloth's thickness in a step.
const TOLERANCE: f32 = 0.1;
/// The share of a cell that a point may travel against the cloth in a round, so that the touches' planes stay true.
const MOST_TRAVEL: f64 = 0.1;
/// A cloth with more nodes looks for itself in every second round only.
const NODES_A_ROUND: usize = 1500;
/// Searches for pairs in a simulated second, times triangles, that real time can afford.
const MOST_SEARCHES: f64 = 5.6e5;

#[derive(Clone, Debug)]
pub(crate) struct Contacts {
    outlook: Outlook,
    obstacles: Obstacles,
    layers: Option<Layers>,
    with_obstacles: Vec<Touch>,
    /// Found by two threads.
    with_itself: [Vec<Touch>; 2],
    /// Those that may close in the next few steps. The first `active_within` are within the cloth.
    active: Vec<Touch>,
    active_within: usize,
    /// The points of those, whether each point is among them, and room for all points' motions.
    active_points: Vec<usize>,
    is_active: Vec<bool>,
    motions: Vec<Motion>,
    /// What [`Obstacles::find`] last returned (m/s).
    obstacle_impact: f64,
    /// How often touches have been found.
    rounds: usize,
    /// The shortest distance between nodes, the cloth's thickness, and the rounding in a gap (m).
    pitch: f64,
    thickness: f32,
    slop: f32,
}

impl Contacts {
    pub fn new(scene: &Spec, points: &[Point]) -> Self {
        let room = || Vec::with_capacity(4 * scene.nodes() + 1000);
        Self {
            outlook: Outlook::new(points),
            obstacles: Obstacles::new(scene, points),
            layers: scene.cloth.self_contact.then(|| Layers::new(scene)),
            with_obstacles: room(),
            with_itself: [room(), room()],
            active: room(),
            active_within: 0,
            active_points: Vec::with_capacity(points.len()),
            is_active: vec![false; points.len()],
            motions: vec![Motion::default(); points.len()],
            obstacle_impact: 0.0,
            rounds: 0,
            pitch: scene.shortest_pitch(),
            thickness: scene.thickness() as f32,
            slop: 1e-6 * scene.extent() as f32,
        }
    }

    /// The time (s) in which no point passes another by more than a part of a cell, if that is affordable.
    pub fn longest_round(&self, particles: &Particles) -> f64 {
        let velocities = (0..particles.points).map(|point| particles.velocity.vector(0, point));
        let mean = velocities.clone().take(particles.nodes).sum::<Vector>() / particles.nodes as f32;
        let affordable = (2.0 * particles.nodes as f64 / MOST_SEARCHES).min(2.0 * LONGEST_ROUND);
        let fastest = velocities.map(|velocity| (velocity - mean).norm_squared()).fold(0.0, f32::max).sqrt();
        (MOST_TRAVEL * self.pitch / f64::from(fastest)).min(LONGEST_ROUND).max(affordable)
    }

    /// Notes how the obstacles are turned, and how they spin, in a round between two times (s).
    pub fn turn(&mut self, drive: &Drive, times: [f64; 2]) {
        self.obstacles.turn(drive, times);
    }

    /// Finds the touches for a round of some seconds.
    pub fn find(&mut self, particles: &Particles, seconds: f64) {
        let outlook = &mut self.outlook;
        outlook.update(particles, seconds);
        self.with_obstacles.clear();
        self.obstacle_impact = self.obstacles.find(outlook, &mut self.with_obstacles);
        outlook.find_impacts(&self.with_obstacles);
        let rounds = particles.nodes.div_ceil(NODES_A_ROUND).min(2);
        if let Some(layers) = self.layers.as_mut().filter(|_| self.rounds.is_multiple_of(rounds)) {
            outlook.seconds *= rounds as f64;
            layers.find(outlook, &mut self.with_itself);
        }
        self.rounds += 1;
    }

    /// Picks the touches that may close within some seconds. Obstacles come last, so that the cloth cannot push
    /// itself through one.
    fn pick_active(&mut self, particles: &Particles, seconds: f32) {
        self.motions.iter_mut().enumerate().for_each(|(point, motion)| *motion = Motion::of(particles, point));
        let may_close = |touch: &Touch, least_impact: f64| {
            let (gap, relative) = touch.state(&self.motions);
            let closing = (-touch.normal.dot(&relative)).max(0.0);
            let gain = SPEED_GAIN + self.outlook.impact(&touch.points).max(least_impact);
            gap < seconds * (2.0 * closing + gain as f32)
        };
        self.active.clear();
        self.active.extend(self.with_itself.iter().flatten().filter(|touch| may_close(touch, 0.0)));
        self.active_within = self.active.len();
        self.active.extend(self.with_obstacles.iter().filter(|touch| may_close(touch, self.obstacle_impact)));
        self.is_active.fill(false);
        self.active.iter().flat_map(|touch| touch.points).for_each(|point| self.is_active[point] = true);
        self.active_points.clear();
        self.active_points.extend((0..self.is_active.len()).filter(|&point| self.is_active[point]));
    }

    /// Corrects the velocities by Gauss-Seidel sweeps of impulses, for the `step` (s) of this `number` in its round.
    pub fn resolve(&mut self, particles: &mut Particles, number: usize, step: f32) {
        let every = ((ACTIVE_FOR / step) as usize).clamp(1, MOST_ACTIVE_STEPS);
        if number.is_multiple_of(every) {
            self.pick_active(particles, every as f32 * step);
        } else {
            self.active_points.iter().for_each(|&point| self.motions[point] = Motion::of(particles, point));
        }
        let sweeps = if self.active_within == 0 {
            1
        } else {
            ((MOST_RESOLVES * step) as usize / self.active.len()).clamp(1, MOST_SWEEPS)
        };
        for _ in 0..sweeps {
            let largest =
                self.active.iter().map(|touch| touch.resolve(&mut self.motions, step, self.slop)).fold(0.0, f32::max);
            if largest * step < TOLERANCE * self.thickness {
                break;
            }
        }
        for &point in &self.active_points {
            particles.velocity.set_vector(0, point, self.motions[point].velocity());
        }
    }

    /// Cuts `moves` (m) of the free nodes down to what contact allows. `trial` is room to work in.
    pub fn restrain(&mut self, particles: &Particles, moves: &mut [Vector], trial: &mut Particles) {
        // As one long step, in which only these moves are made.
        let seconds = LONGEST_ROUND as f32;
        for point in 0..particles.points {
            trial.position.set_vector(0, point, particles.position.vector(0, point));
            trial.velocity.set_vector(0, point, moves.get(point).map_or(Vector::zeros(), |by| by / seconds));
            trial.traits.set(INVERSE_MASS, point, particles.traits.get(INVERSE_MASS, point));
        }
        self.find(trial, LONGEST_ROUND);
        self.resolve(trial, 0, seconds);
        // A long move can be turned towards an obstacle that it was not expected to meet.
        for (node, by) in moves.iter_mut().enumerate().filter(|(node, _)| particles.is_free(*node)) {
            *by = self.fend_off(particles.position.vector(0, node), trial.velocity.vector(0, node) * seconds);
        }
    }

    pub fn has_looked(&self) -> bool {
        self.rounds > 0
    }

    /// Changes a move from a place on the cloth so that it ends outside the obstacles, where those were last found.
    pub fn fend_off(&self, from: Vector, by: Vector) -> Vector {
        let mut by = by.cast();
        self.obstacles.fend_off(&self.outlook, from.cast(), &mut by);
        by.cast()
    }

    /// The nodes that are near an obstacle or another layer, each with the direction that leads away.
    pub fn near(&self) -> impl Iterator<Item = (usize, Vector)> {
        let touches = self.with_obstacles.iter().chain(self.with_itself.iter().flatten());
        touches.flat_map(|touch| {
            let moved = touch.points.into_iter().zip(touch.responses).filter(|(_, response)| *response != 0.0);
            moved.map(|(point, response)| (point, touch.normal * response.signum()))
        })
    }
}
