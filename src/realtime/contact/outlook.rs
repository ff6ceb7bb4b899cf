//! The points at a round's start, and which pairs of their parts may meet before its end.

use super::touch::{Surface, Touch};
use crate::geometry::{Meeting, Point, Region};
use crate::kernel::Vec3;
use crate::realtime::particles::{INVERSE_MASS, Particles};

/// The speed (m/s) that a node is taken to be able to gain within a round.
pub(super) const SPEED_GAIN: f64 = 0.3;
/// The factor by which a speed is taken to be able to grow within a round.
pub(super) const SPEED_GROWTH: f64 = 1.25;
/// The share of a relative speed, in any direction, that is taken to be able to turn towards the contact.
const TURNING: f64 = 0.25;
/// The least inverse mass of a touch, as a share of its lightest point's. Next to a grip, a free node's small
/// weight would otherwise turn a small impulse into a large velocity.
const LEAST_MOBILITY: f32 = 0.1;
/// A line shorter than this (m) has no direction.
pub(super) const SHORTEST_LINE: f64 = 1e-12;

/// The closest points of a point and a triangle, or of two edges.
pub(super) struct Closest {
    pub region: Region,
    /// m.
    pub distance: f64,
    /// The weights on the four corners that give the line between the two points.
    weights: [f64; 4],
    /// That line's direction, unless the two coincide.
    pub normal: Option<Point>,
}

impl Closest {
    pub fn of(meeting: Meeting, corners: [Point; 4]) -> Self {
        let vectors = corners.map(|corner| Vec3(corner.into()));
        let (region, distance) = meeting.closest(vectors);
        let weights = meeting.weights(region, vectors);
        let line = weighted_sum(&corners, [0, 1, 2, 3], weights);
        Self { region, distance, weights, normal: line.try_normalize(SHORTEST_LINE) }
    }
}

pub(super) fn weighted_sum(values: &[Point], points: [usize; 4], weights: [f64; 4]) -> Point {
    points.iter().zip(weights).map(|(&point, weight)| values[point] * weight).sum()
}

/// What holds between two parts, wherever they are.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    /// The distance (m) that they keep.
    pub clearance: f64,
    pub surface: Surface,
    /// The closing speed (m/s) that a collision elsewhere may suddenly give them.
    pub impact: f64,
    /// The angular velocity of a round obstacle, times its radius (m/s).
    pub spin: Point,
}

/// The points at a round's start.
#[derive(Clone, Debug)]
pub(super) struct Outlook {
    pub at: Vec<Point>,
    pub velocity: Vec<Point>,
    inverse_mass: Vec<f32>,
    /// How far it looks ahead (s).
    pub seconds: f64,
    /// The speed (m/s) that an obstacle may take from each point.
    impacts: Vec<f64>,
    /// Whether each point may touch an obstacle.
    pub is_at_obstacle: Vec<bool>,
}

impl Outlook {
    pub fn new(points: &[Point]) -> Self {
        Self {
            at: points.to_vec(),
            velocity: vec![Point::zeros(); points.len()],
            inverse_mass: vec![0.0; points.len()],
            seconds: 0.0,
            impacts: vec![0.0; points.len()],
            is_at_obstacle: vec![false; points.len()],
        }
    }

    pub fn update(&mut self, particles: &Particles, seconds: f64) {
        self.seconds = seconds;
        for point in 0..particles.points {
            self.at[point] = particles.position.vector(0, point).cast();
            self.velocity[point] = particles.velocity.vector(0, point).cast();
            self.inverse_mass[point] = particles.traits.get(INVERSE_MASS, point);
        }
    }

    /// Notes how fast each point closes in on an obstacle.
    pub fn find_impacts(&mut self, with_obstacles: &[Touch]) {
        self.impacts.fill(0.0);
        self.is_at_obstacle.fill(false);
        for touch in with_obstacles {
            let velocity = weighted_sum(&self.velocity, touch.points, touch.weights.map(f64::from));
            let closing = -velocity.dot(&touch.normal.cast());
            for point in touch.points {
                self.impacts[point] = self.impacts[point].max(closing);
                self.is_at_obstacle[point] = true;
            }
        }
    }

    /// The highest speed (m/s) that an obstacle may take from any of the points.
    pub fn impact(&self, points: &[usize]) -> f64 {
        points.iter().map(|&point| self.impacts[point]).fold(0.0, f64::max)
    }

    /// How far (m) things that move at `speed` (m/s) against each other may close in.
    pub fn reach(&self, speed: f64) -> f64 {
        self.seconds * (SPEED_GROWTH * speed + SPEED_GAIN)
    }

    /// The touch, unless the two parts are too far apart to meet, or both are held.
    pub fn touch(&self, points: [usize; 4], weights: [f64; 4], normal: Point, pairing: Pairing) -> Option<Touch> {
        let gap = normal.dot(&weighted_sum(&self.at, points, weights)) - pairing.clearance;
        let velocity = weighted_sum(&self.velocity, points, weights);
        let closing = (-normal.dot(&velocity)).max(0.0) + TURNING * velocity.norm() + pairing.impact;
        let weights = weights.map(|weight| weight as f32);
        let responses = [0, 1, 2, 3].map(|index| weights[index] * self.inverse_mass[points[index]]);
        let mobility: f32 = responses.iter().zip(weights).map(|(response, weight)| response * weight).sum();
        let least = LEAST_MOBILITY * points.iter().map(|&point| self.inverse_mass[point]).fold(0.0, f32::max);
        (gap < self.reach(closing) && mobility > 0.0).then(|| Touch {
            points,
            weights,
            normal: normal.cast(),
            clearance: pairing.clearance as f32,
            responses: responses.map(|response| response / mobility.max(least)),
            surface: pairing.surface,
            spin: normal.cross(&pairing.spin).cast(),
        })
    }

    /// The touch of two parts' closest points, and those points.
    pub fn meet(&self, meeting: Meeting, points: [usize; 4], pairing: Pairing) -> Option<(Touch, Closest)> {
        let closest = Closest::of(meeting, points.map(|point| self.at[point]));
        let touch = self.touch(points, closest.weights, closest.normal?, pairing)?;
        Some((touch, closest))
    }
}
