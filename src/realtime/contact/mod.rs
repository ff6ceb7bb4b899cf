//! Contact. Pairs that may meet within a round are found at its start, each with a plane that
//! divides the two. Every step then keeps them on their sides of it, with Coulomb friction.

mod layers;
mod obstacles;

use super::particles::{INVERSE_MASS, Particles};
use super::stepping::LONGEST_ROUND;
use super::table::Vector;
use crate::geometry::{Bounds, Meeting, Point, Region};
use crate::kernel::Vec3;
use crate::scene::Spec;
use layers::Layers;
use obstacles::Obstacles;

/// The speed (m/s) that a node is taken to be able to gain within a round.
const SURPRISE: f64 = 0.3;
/// The speed (m/s) at which what has got too deep is pushed out.
const PUSH: f32 = 0.5;
/// An approach slower than this (m/s) does not bounce.
const SLOWEST_BOUNCE: f32 = 0.05;
/// Touches are looked over again after this long (s).
const ARMED_FOR: f32 = 2e-3;
/// Sweeps over the touches in one step, and touches resolved in a simulated second beyond which there is only one.
const MOST_SWEEPS: usize = 12;
const MOST_RESOLVES: f32 = 2e6;
/// A cloth with more nodes looks for itself in every second round only.
const NODES_A_ROUND: usize = 1500;
/// Searches for pairs in a simulated second, times triangles, that real time can afford.
const MOST_SEARCHES: f64 = 5.6e5;

/// Keeps `normal · Σ weight × position` at `clearance` or more.
#[derive(Clone, Copy, Debug)]
struct Touch {
    points: [usize; 4],
    weights: [f32; 4],
    normal: Vector,
    clearance: f32,
    /// Each point's change of velocity, for a unit change of the weighted sum.
    responses: [f32; 4],
    surface: Surface,
}

#[derive(Clone, Copy, Debug)]
struct Surface {
    friction: f32,
    bounce: f32,
}

/// The points at a round's start.
#[derive(Clone, Debug, Default)]
struct Outlook {
    at: Vec<Point>,
    velocity: Vec<Point>,
    inverse_mass: Vec<f32>,
    seconds: f64,
    /// The speed (m/s) that an obstacle may take from each point.
    impacts: Vec<f64>,
}

impl Outlook {
    /// How far (m) things that move at `speed` against each other may close in.
    fn reach(&self, speed: f64) -> f64 {
        self.seconds * (1.25 * speed + SURPRISE)
    }

    fn impact(&self, points: &[usize]) -> f64 {
        points.iter().map(|&point| self.impacts[point]).fold(0.0, f64::max)
    }

    fn sum(values: &[Point], points: [usize; 4], weights: [f64; 4]) -> Point {
        points.iter().zip(weights).map(|(&point, weight)| values[point] * weight).sum()
    }

    /// The touch, unless the two are too far apart to meet, or both are held.
    fn touch(
        &self,
        points: [usize; 4],
        weights: [f64; 4],
        normal: Point,
        clearance: f64,
        surface: Surface,
    ) -> Option<Touch> {
        let (gap, velocity) =
            (normal.dot(&Self::sum(&self.at, points, weights)) - clearance, Self::sum(&self.velocity, points, weights));
        let closing = (-normal.dot(&velocity)).max(0.0) + 0.25 * velocity.norm() + self.impact(&points);
        let weights = weights.map(|weight| weight as f32);
        let responses = [0, 1, 2, 3].map(|index| weights[index] * self.inverse_mass[points[index]]);
        let mobility: f32 = responses.iter().zip(weights).map(|(response, weight)| response * weight).sum();
        // Next to a grip, a free node's small weight would turn a small push into a kick.
        let least = 0.1 * points.iter().map(|&point| self.inverse_mass[point]).fold(0.0, f32::max);
        (gap < self.reach(closing) && mobility > 0.0).then(|| Touch {
            points,
            weights,
            normal: normal.cast(),
            clearance: clearance as f32,
            responses: responses.map(|response| response / mobility.max(least)),
            surface,
        })
    }

    /// The touch of two parts' closest points, with where those lie and their distance.
    fn meet(
        &self,
        meeting: Meeting,
        points: [usize; 4],
        clearance: f64,
        surface: Surface,
    ) -> Option<(Touch, Region, f64)> {
        let corners = points.map(|point| Vec3(self.at[point].into()));
        let (region, distance) = meeting.closest(corners);
        let weights = meeting.weights(region, corners);
        let normal = Self::sum(&self.at, points, weights).try_normalize(1e-12)?;
        Some((self.touch(points, weights, normal, clearance, surface)?, region, distance))
    }
}

impl Touch {
    /// The gap (m), and the weighted sum of the velocities.
    #[inline(always)]
    fn state(&self, Particles { position, velocity, .. }: &Particles) -> (f32, Vector) {
        let (mut line, mut relative) = (Vector::zeros(), Vector::zeros());
        for (&point, &weight) in self.points.iter().zip(&self.weights).filter(|(_, weight)| **weight != 0.0) {
            line += position.vector(0, point) * weight;
            relative += velocity.vector(0, point) * weight;
        }
        (self.normal.dot(&line) - self.clearance, relative)
    }

    /// Returns the change of velocity along the normal.
    fn resolve(&self, particles: &mut Particles, step: f32, slop: f32) -> f32 {
        let (gap, relative) = self.state(particles);
        let (parting, velocity) = (self.normal.dot(&relative), &mut particles.velocity);
        // Rounding in the gap must not unload friction.
        let gap = gap - gap.clamp(-slop, slop);
        let least = if gap > 0.0 { -gap / step } else { (-0.25 * gap / step).min(PUSH) };
        if parting >= least {
            return 0.0;
        }
        let bounces = self.surface.bounce > 0.0 && parting < -SLOWEST_BOUNCE;
        let push = if bounces { least.max(-self.surface.bounce * parting) } else { least } - parting;
        let slip = relative - self.normal * parting;
        let change = self.normal * push - slip * (self.surface.friction * push / slip.norm().max(1e-20)).min(1.0);
        for (&point, &response) in self.points.iter().zip(&self.responses).filter(|(_, response)| **response != 0.0) {
            velocity.add(0, point, change * response);
        }
        push
    }
}

#[derive(Clone, Debug)]
pub(super) struct Contacts {
    outlook: Outlook,
    obstacles: Obstacles,
    layers: Option<Layers>,
    with_obstacles: Vec<Touch>,
    /// Found by two threads.
    with_itself: [Vec<Touch>; 2],
    /// Those that may act in the next few steps; the first `armed_within` are within the cloth.
    armed: Vec<Touch>,
    armed_within: usize,
    /// The speed (m/s) at which the rest of the cloth may knock a node into a thin obstacle.
    blow: f64,
    rounds: usize,
    pitch: f64,
    thickness: f32,
    slop: f32,
}

impl Contacts {
    pub fn new(scene: &Spec, points: &[Point]) -> Self {
        let room = || Vec::with_capacity(4 * scene.grid().nodes() + 1000);
        Self {
            outlook: Outlook {
                at: points.to_vec(),
                velocity: points.to_vec(),
                inverse_mass: vec![0.0; points.len()],
                impacts: vec![0.0; points.len()],
                seconds: 0.0,
            },
            obstacles: Obstacles::new(scene, points),
            layers: scene.cloth.self_contact.then(|| Layers::new(scene, points)),
            with_obstacles: room(),
            with_itself: [room(), room()],
            armed: room(),
            armed_within: 0,
            blow: 0.0,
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
        (0.1 * self.pitch / f64::from(fastest)).min(LONGEST_ROUND).max(affordable)
    }

    pub fn find(&mut self, particles: &Particles, seconds: f64) {
        let outlook = &mut self.outlook;
        outlook.seconds = seconds;
        for point in 0..particles.points {
            outlook.at[point] = particles.position.vector(0, point).cast();
            outlook.velocity[point] = particles.velocity.vector(0, point).cast();
            outlook.inverse_mass[point] = particles.traits.get(INVERSE_MASS, point);
        }
        self.with_obstacles.clear();
        if self.obstacles.has_thin() {
            let speeds = Bounds::around(outlook.velocity[..particles.nodes].iter().copied());
            self.blow = (speeds.high - speeds.low).max();
        }
        outlook.impacts.fill(self.blow);
        self.obstacles.find(outlook, &mut self.with_obstacles);
        outlook.impacts.fill(0.0);
        for touch in &self.with_obstacles {
            let closing =
                -Outlook::sum(&outlook.velocity, touch.points, touch.weights.map(f64::from)).dot(&touch.normal.cast());
            touch.points.iter().for_each(|&point| outlook.impacts[point] = outlook.impacts[point].max(closing));
        }
        let rounds = particles.nodes.div_ceil(NODES_A_ROUND).min(2);
        if let Some(layers) = self.layers.as_mut().filter(|_| self.rounds.is_multiple_of(rounds)) {
            outlook.seconds *= rounds as f64;
            layers.find(outlook, &mut self.with_itself);
        }
        self.rounds += 1;
    }

    /// Picks the touches that may act within some seconds.
    fn arm(&mut self, particles: &Particles, seconds: f32) {
        let is_imminent = |touch: &Touch, blow: f64| {
            let (gap, relative) = touch.state(particles);
            gap < seconds
                * (2.0 * (-touch.normal.dot(&relative)).max(0.0)
                    + (SURPRISE + self.outlook.impact(&touch.points).max(blow)) as f32)
        };
        self.armed.clear();
        self.armed.extend(self.with_itself.iter().flatten().filter(|touch| is_imminent(touch, 0.0)));
        self.armed_within = self.armed.len();
        self.armed.extend(self.with_obstacles.iter().filter(|touch| is_imminent(touch, self.blow)));
    }

    /// For the step of this number in its round. Obstacles come last, so that the cloth cannot push itself through one.
    pub fn resolve(&mut self, particles: &mut Particles, number: usize, step: f32) {
        let every = ((ARMED_FOR / step) as usize).clamp(1, 12);
        if number.is_multiple_of(every) {
            self.arm(particles, every as f32 * step);
        }
        let sweeps = if self.armed_within == 0 {
            1
        } else {
            ((MOST_RESOLVES * step) as usize / self.armed.len()).clamp(1, MOST_SWEEPS)
        };
        for _ in 0..sweeps {
            if self.armed.iter().map(|touch| touch.resolve(particles, step, self.slop)).fold(0.0, f32::max) * step
                < 0.1 * self.thickness
            {
                break;
            }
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
