//! Contact's part of a step's potential.
//!
//! Friction depends on the normal force, and so has no potential. It has one while that force and
//! the normal are held still, and Newton's method refreshes them until they no longer change.

use crate::geometry::{Point, Region};
use crate::kernel::{Dual, Scalar, Vec3};
use crate::physics::contact::{slip, smoothed_speed};
use crate::solver::collision::{Detector, Pair, Surfaces, Touch};
use crate::solver::linear::Coupling;
use nalgebra::{Matrix3, SMatrix};
use std::collections::HashMap;

/// An approach slower than this (m/s) does not bounce, so that a cloth comes to rest.
const SLOWEST_BOUNCE: f64 = 0.05;
/// The spring that enforces a bounce, against a node's inertia.
const BOUNCE_STIFFNESS: f64 = 1000.0;

/// What contact reads from a step's memory.
pub(super) struct Step<'a> {
    pub surfaces: &'a Surfaces,
    /// Each surface's coefficient.
    pub frictions: Vec<f64>,
    /// In seconds.
    pub length: f64,
    /// The new velocity is this times the new position less `stopped`.
    pub gain: f64,
    pub stopped: Vec<Point>,
    /// Pairs that hit each other in the step before, and part in this one.
    pub rebounds: Vec<(Pair, Region)>,
    pub now: Vec<Point>,
    pub earlier_velocities: Vec<Point>,
}

impl Step<'_> {
    fn rebound_stiffness(&self) -> f64 {
        BOUNCE_STIFFNESS * self.surfaces.node_mass / (self.length * self.length)
    }

    /// The touch at the step's start, and how much (m) the pair has yet to part to bounce in full.
    pub fn rebound<S: Scalar>(
        &self,
        pair: &Pair,
        region: Region,
        [new, now, earlier]: [[Vec3<S>; 4]; 3],
    ) -> (Touch<S>, S) {
        let touch = pair.touch(region, now, self.surfaces.firmness);
        let along = |points| touch.normal.dot(Vec3::combined(touch.weights, points));
        let (approach, bounce) = (-along(earlier), self.surfaces.surfaces[pair.surface].bounce);
        let shortfall = (approach * (bounce * self.length) + along(now) - along(new)).positive_part();
        (touch, (approach - SLOWEST_BOUNCE).select(shortfall, S::from(0.0)))
    }

    pub fn rebound_gradient<S: Scalar>(&self, (touch, shortfall): (Touch<S>, S)) -> [Vec3<S>; 4] {
        touch.weights.map(|weight| touch.normal * (shortfall * weight * -self.rebound_stiffness()))
    }

    /// Minus the forces of the barrier and of friction, as they are once a step has converged.
    pub fn touch_gradient<S: Scalar>(
        &self,
        pair: &Pair,
        region: Region,
        [new, stopped]: [[Vec3<S>; 4]; 2],
        friction: S,
    ) -> [Vec3<S>; 4] {
        let touch = pair.touch(region, new, self.surfaces.firmness);
        let slip = slip(
            (Vec3::combined(touch.weights, new) - Vec3::combined(touch.weights, stopped)) * S::from(self.gain),
            touch.normal,
        );
        std::array::from_fn(|point| {
            touch.gradient[point] + slip * (friction * touch.force * touch.weights[point] / smoothed_speed(slip))
        })
    }
}

/// One pair's friction, with its Coulomb limit (N) and its plane held still.
struct LaggedFriction {
    pair: Pair,
    weights: [f64; 4],
    normal: Vec3<f64>,
    limit: f64,
    /// An estimate of the force over its limit. With it in the Hessian, Newton's method does not
    /// leap back and forth across sticking (Chan, Golub and Mulet's primal-dual form).
    mobilised: Point,
}

impl LaggedFriction {
    fn slip(&self, step: &Step<'_>, moves: [Vec3<f64>; 4]) -> Vec3<f64> {
        slip(Vec3::combined(self.weights, moves) * step.gain, self.normal)
    }

    fn slip_at(&self, step: &Step<'_>, points: &[Point]) -> Vec3<f64> {
        self.slip(step, self.pair.points.map(|point| Vec3((points[point] - step.stopped[point]).into())))
    }
}

/// The potential at some positions, with its gradient.
pub(super) struct Value {
    pub energy: f64,
    pub gradient: Vec<Point>,
}

impl Value {
    fn add(&mut self, pair: &Pair, energy: f64, gradient: [Vec3<f64>; 4]) {
        self.energy += energy;
        pair.points.iter().zip(gradient).for_each(|(&point, part)| self.gradient[point] += Point::from(part.0));
    }
}

fn outer(normal: Vec3<f64>) -> Matrix3<f64> {
    Point::from(normal.0) * Point::from(normal.0).transpose()
}

pub(super) struct Potential<'a> {
    pub step: &'a Step<'a>,
    lagged: Vec<LaggedFriction>,
}

impl<'a> Potential<'a> {
    pub fn new(step: &'a Step<'a>) -> Self {
        Self { step, lagged: Vec::new() }
    }

    /// Takes friction's limits and planes from `points`.
    pub fn refresh(&mut self, detector: &mut Detector<'_>, points: &[Point]) {
        let earlier: HashMap<_, _> =
            self.lagged.iter().map(|friction| (friction.pair.points, friction.mobilised)).collect();
        let friction = |(pair, region): (Pair, Region)| {
            let Touch { weights, normal, force, .. } =
                pair.touch(region, pair.gather(points), self.step.surfaces.firmness);
            let (limit, mobilised) =
                (self.step.frictions[pair.surface] * force, earlier.get(&pair.points).copied().unwrap_or_default());
            (limit > 0.0).then(|| LaggedFriction {
                pair,
                weights,
                normal,
                limit,
                mobilised: slip(Vec3(mobilised.into()), normal).0.into(),
            })
        };
        self.lagged = detector.touching(points).into_iter().filter_map(friction).collect();
    }

    /// Updates the estimates of friction for Newton's `moves` from `points`.
    pub fn update_estimates(&mut self, points: &[Point], moves: &[Point]) {
        for friction in &mut self.lagged {
            let (slip, change) =
                (friction.slip_at(self.step, points), friction.slip(self.step, friction.pair.gather(moves)));
            let speed = smoothed_speed(slip);
            friction.mobilised = ((Point::from((slip + change).0) - friction.mobilised * (slip.dot(change) / speed))
                / speed)
                .cap_magnitude(1.0);
        }
    }

    fn rebounds<'s>(&'s self, points: &'s [Point]) -> impl Iterator<Item = (&'s Pair, (Touch<f64>, f64))> {
        let (step, fields) = (self.step, [points, &self.step.now, &self.step.earlier_velocities]);
        step.rebounds
            .iter()
            .map(move |(pair, region)| (pair, step.rebound(pair, *region, fields.map(|all| pair.gather(all)))))
    }

    pub fn at(&self, detector: &mut Detector<'_>, points: &[Point]) -> Value {
        let (step, mut value) = (self.step, Value { energy: 0.0, gradient: vec![Point::zeros(); points.len()] });
        for (pair, region) in detector.touching(points) {
            let touch = pair.touch(region, pair.gather(points), step.surfaces.firmness);
            value.add(&pair, touch.energy, touch.gradient);
        }
        for friction in &self.lagged {
            let slip = friction.slip_at(step, points);
            let speed = smoothed_speed(slip);
            value.add(
                &friction.pair,
                friction.limit * speed / step.gain,
                friction.weights.map(|weight| slip * (weight * friction.limit / speed)),
            );
        }
        for (pair, rebound @ (_, shortfall)) in self.rebounds(points) {
            value.add(pair, 0.5 * step.rebound_stiffness() * shortfall * shortfall, step.rebound_gradient(rebound));
        }
        value
    }

    pub fn couplings(&self, detector: &mut Detector<'_>, points: &[Point]) -> Vec<Coupling> {
        let step = self.step;
        let barriers = detector.touching(points).into_iter().map(|(pair, region)| {
            let inputs = [0, 1, 2, 3].map(|point| {
                Vec3::from_fn(|axis| Dual::<12>::input(points[pair.points[point]][axis], 3 * point + axis))
            });
            let gradient = pair.touch(region, inputs, step.surfaces.firmness).gradient;
            Coupling {
                points: pair.points,
                hessian: SMatrix::from_fn(|row, column| gradient[row / 3].0[row % 3].slopes[column]),
            }
        });
        let lagged = self.lagged.iter().map(|friction| {
            let slip = friction.slip_at(step, points);
            let (speed, turning) = (smoothed_speed(slip), friction.mobilised * Point::from(slip.0).transpose());
            let block = Matrix3::identity() - outer(friction.normal) - (turning + turning.transpose()) / (2.0 * speed);
            Coupling::through(friction.pair.points, friction.weights, block * (friction.limit * step.gain / speed))
        });
        let rebounds = self.rebounds(points).filter(|(_, (_, shortfall))| *shortfall > 0.0);
        let rebounds = rebounds.map(|(pair, (touch, _))| {
            Coupling::through(pair.points, touch.weights, outer(touch.normal) * step.rebound_stiffness())
        });
        barriers.chain(lagged).chain(rebounds).collect()
    }
}
