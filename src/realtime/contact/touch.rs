//! One contact, and the impulse that resolves it.

use crate::realtime::particles::Particles;
use crate::realtime::table::Vector;
use nalgebra::Vector4;

/// The share of a penetration that one step removes. All of it would throw the cloth off.
const RECOVERY: f32 = 0.25;
/// The highest speed (m/s) at which a penetration is removed.
const FASTEST_RECOVERY: f32 = 0.5;
/// An approach slower than this (m/s) does not bounce, so that the cloth can come to rest.
const SLOWEST_BOUNCE: f32 = 0.05;

/// The coefficients of Coulomb friction and of restitution.
#[derive(Clone, Copy, Debug)]
pub(super) struct Surface {
    pub friction: f32,
    pub bounce: f32,
}

/// A point's position and velocity. Side by side and padded, a touch reads them far faster than from a table's rows.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Motion {
    position: Vector4<f32>,
    velocity: Vector4<f32>,
}

impl Motion {
    #[inline(always)]
    pub fn of(Particles { position, velocity, .. }: &Particles, point: usize) -> Self {
        Self { position: position.vector(0, point).push(0.0), velocity: velocity.vector(0, point).push(0.0) }
    }

    pub fn velocity(&self) -> Vector {
        self.velocity.xyz()
    }
}

/// A contact that may close within a round. It keeps `normal · Σ weight × position` at `clearance` (m) or more.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub points: [usize; 4],
    pub weights: [f32; 4],
    pub normal: Vector,
    pub clearance: f32,
    /// Each point's change of velocity, for a unit change of the relative velocity.
    pub responses: [f32; 4],
    pub surface: Surface,
    /// The part of the relative velocity (m/s) that comes from the spin of something round.
    pub spin: Vector,
}

impl Touch {
    /// The gap (m), and the relative velocity (m/s), which is the weighted sum of the points'.
    #[inline(always)]
    pub fn state(&self, motions: &[Motion]) -> (f32, Vector) {
        let (mut line, mut relative) = (Vector4::zeros(), Vector4::zeros());
        for (&point, &weight) in self.points.iter().zip(&self.weights) {
            line += motions[point].position * weight;
            relative += motions[point].velocity * weight;
        }
        (self.normal.dot(&line.xyz()) - self.clearance, relative.xyz() + self.spin)
    }

    /// Applies the impulse, with friction, that keeps the gap from closing within a `step` (s). A gap within ±`slop`
    /// (m) counts as 0. Returns the change of the relative velocity along the normal (m/s).
    #[inline(always)]
    pub fn resolve(&self, motions: &mut [Motion], step: f32, slop: f32) -> f32 {
        let (gap, relative) = self.state(motions);
        let parting = self.normal.dot(&relative);
        // Rounding in the gap must not unload friction.
        let gap = gap - gap.clamp(-slop, slop);
        let least = if gap > 0.0 { -gap / step } else { (-RECOVERY * gap / step).min(FASTEST_RECOVERY) };
        if parting >= least {
            return 0.0;
        }
        let bounces = self.surface.bounce > 0.0 && parting < -SLOWEST_BOUNCE;
        let push = if bounces { least.max(-self.surface.bounce * parting) } else { least } - parting;
        let slip = relative - self.normal * parting;
        let change = self.normal * push - slip * (self.surface.friction * push / slip.norm().max(1e-20)).min(1.0);
        for (&point, &response) in self.points.iter().zip(&self.responses) {
            motions[point].velocity += change.push(0.0) * response;
        }
        push
    }
}
