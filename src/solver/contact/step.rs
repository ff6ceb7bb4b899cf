//! Contact's equations in one step.

use crate::geometry::{Point, Region};
use crate::kernel::{Scalar, Vec3};
use crate::physics::contact::{RECOVERY, damped_barrier, slip, smoothed_speed};
use crate::solver::clock::Tick;
use crate::solver::collision::{Detector, Pair, Surfaces, Touch};
use crate::solver::drive::Drive;
use crate::solver::model::{Layout, Scheme};

/// An approach slower than this (m/s) does not bounce, so that a cloth comes to rest.
const SLOWEST_BOUNCE: f64 = 0.05;
/// The spring that enforces a bounce, against a node's inertia.
const BOUNCE_STIFFNESS: f64 = 1000.0;

/// When a step is taken, and how.
#[derive(Clone, Copy)]
pub(crate) struct Timing<'a> {
    pub scheme: Scheme<f64>,
    pub drive: &'a Drive,
    pub tick: &'a Tick,
}

/// What contact reads from a step's memory.
#[derive(Default)]
pub(super) struct Step {
    /// Each surface's coefficient of friction, and its bounce.
    pub frictions: Vec<f64>,
    bounces: Vec<f64>,
    /// The barrier's unit of force (N).
    pub firmness: f64,
    /// In seconds.
    pub length: f64,
    /// The new velocity is this times the new position less `stopped`.
    pub gain: f64,
    /// What it takes to move a free node in this step (N/m).
    pub inertia: f64,
    /// Empty unless something round turns. For each point, the angular velocity of its surface times its radius (m/s).
    spins: Vec<Point>,
    pub stopped: Vec<Point>,
    pub now: Vec<Point>,
    pub velocities: Vec<Point>,
    pub earlier_velocities: Vec<Point>,
    /// Pairs that hit each other in the step before, and part in this one.
    pub rebounds: Vec<(Pair, Region)>,
}

impl Step {
    pub fn new(
        surfaces: &Surfaces,
        layout: &Layout,
        memory: &[f64],
        Timing { scheme, drive, tick }: Timing<'_>,
        detector: &mut Detector<'_>,
    ) -> Self {
        let [now, stopped, velocities, earlier_velocities] =
            [layout.state.coordinates, layout.stopped, layout.state.velocity, layout.state.earlier_velocity]
                .map(|field| layout.points_in(&memory[field.range()]));
        let each = surfaces.surfaces.iter();
        let bounces: Vec<f64> = each.clone().map(|surface| surface.bounce).collect();
        let mut rebounds =
            if bounces.iter().any(|&bounce| bounce > 0.0) { detector.touching(&now) } else { Vec::new() };
        rebounds.retain(|(pair, region)| {
            let parting = pair.touch(*region, pair.gather(&now)).along(pair.gather(&earlier_velocities));
            bounces[pair.surface] > 0.0 && -parting > SLOWEST_BOUNCE
        });
        let mut spins = Vec::new();
        if !surfaces.balls.is_empty() || each.clone().any(|surface| surface.spinner.is_some()) {
            let of_surfaces: Vec<Point> = each.clone().map(|surface| surface.spin(drive, tick)).collect();
            spins.extend(surfaces.surface_of.iter().map(|&surface| of_surfaces[surface]));
        }
        Self {
            spins,
            frictions: each.map(|surface| surface.friction.value(&memory[layout.parameters..])).collect(),
            bounces,
            firmness: surfaces.firmness,
            length: scheme.step,
            gain: scheme.velocity_gain,
            inertia: surfaces.node_mass * scheme.inertia_gain,
            stopped,
            now,
            velocities,
            earlier_velocities,
            rebounds,
        }
    }

    /// Takes the spins of the free spheres from an iterate's `points`.
    pub fn roll(&mut self, surfaces: &Surfaces, points: &[Point]) {
        for &ball in &surfaces.balls {
            self.spins[ball] = (points[ball + 1] - self.stopped[ball + 1]) * self.gain;
        }
    }

    /// The depth that a pair recovers in this step at most.
    pub fn recovered(&self, pair: &Pair) -> f64 {
        RECOVERY * self.length / pair.reach
    }

    /// A pair's velocity (m/s) along its surfaces, given how far each point is from having stopped.
    #[inline(always)]
    pub fn slip<S: Scalar>(&self, pair: &Pair, touch: &Touch<S>, unstopped: [Vec3<S>; 4]) -> Vec3<S> {
        self.slip_at(pair, touch, Vec3::combined(touch.weights, unstopped) * S::from(self.gain))
    }

    /// The same, given the `velocity` of the line between its parts.
    #[inline(always)]
    pub fn slip_at<S: Scalar>(&self, pair: &Pair, touch: &Touch<S>, velocity: Vec3<S>) -> Vec3<S> {
        if self.spins.is_empty() {
            return slip(velocity, touch.normal);
        }
        let spin = self.spins[pair.points[0]] + self.spins[pair.points[3]];
        slip(velocity, touch.normal) - Vec3::constant(spin.into()).cross(touch.normal)
    }

    /// Minus the forces of the barrier and of friction on a pair's points, and last on a spin. `before` is its depth as the step began.
    pub fn touch_gradient<S: Scalar>(
        &self,
        (pair, region): &(Pair, Region),
        [new, unstopped]: [[Vec3<S>; 4]; 2],
        before: S,
        friction: S,
    ) -> [Vec3<S>; 5] {
        let touch = pair.touch(*region, new);
        let [force, _] = damped_barrier(pair.depth(touch.along(new)), before, self.recovered(pair));
        let slip = self.slip(pair, &touch, unstopped);
        let gradient =
            (slip * (friction / smoothed_speed(slip)) - touch.normal) * (force * pair.weight(new) * self.firmness);
        std::array::from_fn(|site| {
            touch.weights.get(site).map_or_else(|| gradient.cross(touch.normal), |&weight| gradient * weight)
        })
    }

    /// N/m.
    pub fn rebound_stiffness(&self) -> f64 {
        BOUNCE_STIFFNESS * self.inertia
    }

    /// The touch at the step's start, and how much (m) the pair has yet to part to bounce in full.
    pub fn rebound<S: Scalar>(
        &self,
        (pair, region): &(Pair, Region),
        [new, now, earlier]: [[Vec3<S>; 4]; 3],
    ) -> (Touch<S>, S) {
        let touch = pair.touch(*region, now);
        let parting = -touch.along(earlier) * (self.bounces[pair.surface] * self.length);
        (touch, parting + touch.along(now) - touch.along(new))
    }

    pub fn rebound_gradient<S: Scalar>(&self, (touch, shortfall): (Touch<S>, S)) -> [Vec3<S>; 4] {
        touch.weights.map(|weight| touch.normal * (shortfall.positive_part() * weight * -self.rebound_stiffness()))
    }
}
