//! A pair's force as a linear function of its points, for one of Newton's iterations.
//!
//! The barrier is infinite at its core and friction nearly jumps at rest, so a plain tangent at the
//! iterate would be a poor guide. Both also use the force that the last iteration foresaw (a *primal-dual*
//! method). At the solution they are the plain tangents.
//!
//! - The barrier is taken where it meets a node's inertia, coming from that force (Alart and Curnier 1991).
//! - Friction's slope is steeper the more that force differs from the slip's direction, so that
//!   iterates do not leap back and forth across sticking (Chan, Golub and Mulet 1999).

use super::step::Step;
use crate::geometry::Point;
use crate::kernel::Vec3;
use crate::numbers::{Named, named};
use crate::physics::contact::{barrier, damped_barrier, slip, smoothed_speed};
use crate::solver::collision::{Pair, Touch};
use nalgebra::Matrix3;

const MOST_ITERATIONS: usize = 40;
/// The search for where the barrier meets inertia ends at this relative change, whose square is then its error.
const CLOSE: f64 = 1e-2;
/// The share of a node's inertia that each of its pairs meets. It is about that of the cloth's shortest wave.
const INERTIA_SHARE: f64 = 0.3;

pub(crate) const TUNING: Named = named![MOST_ITERATIONS, CLOSE, INERTIA_SHARE];

/// What a pair is expected to carry.
#[derive(Clone, Copy)]
pub(super) struct Load {
    /// Along the normal (N).
    force: f64,
    /// Minus friction's force, over its limit.
    mobilised: Vec3<f64>,
}

impl Load {
    pub const NONE: Self = Self { force: 0.0, mobilised: Vec3([0.0; 3]) };

    /// As the step begins.
    pub fn at_start(step: &Step, pair: &Pair, place: &Place) -> Self {
        if place.before <= 0.0 {
            return Self::NONE;
        }
        let slip = step.slip_at(pair, &place.touch, Vec3::combined(place.touch.weights, pair.gather(&step.velocities)));
        let mobilised = slip * smoothed_speed(slip).recip();
        Self { force: place.weight * step.firmness * barrier(place.before)[0], mobilised }
    }
}

/// A pair at an iterate.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub touch: Touch<f64>,
    /// In the barrier, at the iterate and as the step began.
    pub depth: f64,
    pub before: f64,
    /// Its share of the barrier's force.
    pub weight: f64,
    /// In m/s.
    pub slip: Vec3<f64>,
}

impl Place {
    /// The barrier's force and its slope (N) at some `depth`.
    #[inline(always)]
    fn barrier(&self, step: &Step, pair: &Pair, depth: f64) -> [f64; 2] {
        let ([force, slope], firmness) =
            (damped_barrier(depth, self.before, step.recovered(pair)), self.weight * step.firmness);
        [force * firmness, slope * firmness]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Estimate {
    pub touch: Touch<f64>,
    /// Where the barrier is taken, with its force (N) and its slope (N) there.
    depth: f64,
    pub force: f64,
    slope: f64,
    /// Friction's limit (N), and 1 over the slip's smoothed speed (s/m).
    limit: f64,
    slowness: f64,
    /// Minus friction over its limit: as the slip has it, and as was foreseen.
    mobilised: Vec3<f64>,
    foreseen: Vec3<f64>,
}

impl Estimate {
    /// `None` if the pair parts.
    pub fn new(step: &Step, pair: &Pair, place: &Place, load: Load) -> Option<Self> {
        let inertia = INERTIA_SHARE * step.inertia * pair.reach;
        // The barrier has no force short of `least`, and it can only take from what is wanted.
        let (least, wanted) = ((place.before - step.recovered(pair)).max(0.0), load.force + inertia * place.depth);
        let most = wanted / inertia;
        if most <= least || place.weight <= 0.0 {
            return None;
        }
        let mut depth = if place.depth < 1.0 { place.depth.max(least) } else { 0.5 + 0.5 * least }.min(most);
        for _ in 0..MOST_ITERATIONS {
            let [force, slope] = place.barrier(step, pair, depth);
            let change = (wanted - force - inertia * depth) / (slope + inertia);
            depth = (depth + change).min(0.5 + 0.5 * depth).min(most);
            if change.abs() <= CLOSE * (depth - least).min(1.0 - depth) {
                break;
            }
        }
        let foreseen = slip(load.mobilised, place.touch.normal);
        Some(Self { foreseen: foreseen * foreseen.norm().max(1.0).recip(), ..Self::at(step, pair, place, depth) })
    }

    /// The plain tangents, with the barrier at this `depth`.
    #[inline(always)]
    pub fn at(step: &Step, pair: &Pair, place: &Place, depth: f64) -> Self {
        let ([force, slope], slowness) = (place.barrier(step, pair, depth), smoothed_speed(place.slip).recip());
        let (limit, mobilised) = (step.frictions[pair.surface] * force, place.slip * slowness);
        Self { touch: place.touch, depth, force, slope, limit, slowness, mobilised, foreseen: mobilised }
    }

    /// The force along the normal (N) that it gives at a `depth`.
    fn force_at(&self, depth: f64) -> f64 {
        self.force + self.slope * (depth - self.depth)
    }

    /// What it foresees for the pair's points at `new`, where they are `unstopped` from having stopped.
    pub fn load(&self, step: &Step, pair: &Pair, [new, unstopped]: [[Vec3<f64>; 4]; 2]) -> Load {
        let Self { mobilised, foreseen, .. } = *self;
        let change = step.slip(pair, &self.touch, unstopped) * self.slowness - mobilised;
        Load {
            force: self.force_at(pair.depth(self.touch.along(new))),
            mobilised: mobilised + change - (mobilised * foreseen.dot(change) + foreseen * mobilised.dot(change)) * 0.5,
        }
    }

    /// Minus the force (N) on the pair's first part under a `load`.
    pub fn gradient(&self, load: &Load) -> Vec3<f64> {
        load.mobilised * self.limit - self.touch.normal * load.force
    }

    /// The same at the `place` for which it was made.
    pub fn gradient_at(&self, place: &Place) -> Vec3<f64> {
        self.gradient(&Load { force: self.force_at(place.depth), mobilised: self.mobilised })
    }

    /// That gradient's derivative in the line between the parts (N/m), with friction's limit held still.
    pub fn stiffness(&self, step: &Step, pair: &Pair) -> Matrix3<f64> {
        let (normal, turning) = (
            Point::from(self.touch.normal.0),
            Point::from(self.mobilised.0) * Point::from(self.foreseen.0).transpose(),
        );
        let sticking = self.limit * step.gain * self.slowness;
        (Matrix3::identity() - (turning + turning.transpose()) * 0.5) * sticking
            + normal * normal.transpose() * (self.slope / pair.reach - sticking)
    }
}
