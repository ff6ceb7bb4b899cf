//! A person's hand, which pulls one node towards a place. Unlike a grip, it is only so quick and so strong, and so
//! it cannot tear the cloth.

use super::particles::{INVERSE_MASS, Particles};
use crate::geometry::Point;
use crate::physics::GRAVITY;

/// In m/s, and the time (s) in which it closes in on a place nearby.
const FASTEST: f64 = 1.5;
const CLOSING: f64 = 0.04;
/// Its force over the cloth's weight: enough to lift all of that.
const STRENGTH: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Hand {
    node: usize,
    goal: Point,
    /// The most that it pulls with (N).
    force: f32,
}

impl Hand {
    pub fn new(particles: &Particles, node: usize, goal: Point) -> Self {
        Self { node, goal, force: (STRENGTH * GRAVITY * particles.masses.iter().sum::<f64>()) as f32 }
    }

    /// Gives the node the hand's velocity, as far as its force can in a `step` (s).
    pub fn pull(&self, particles: &mut Particles, step: f32) {
        let wanted = ((self.goal - particles.at(self.node)) / CLOSING).cap_magnitude(FASTEST).cast::<f32>();
        let most = self.force * step * particles.traits.get(INVERSE_MASS, self.node);
        let change = (wanted - particles.velocity.vector(0, self.node)).cap_magnitude(most);
        particles.velocity.add(0, self.node, change);
    }
}
