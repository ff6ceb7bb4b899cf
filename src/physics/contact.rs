//! Surfaces that touch: a damped barrier that keeps them apart, and Coulomb friction.

use crate::kernel::{Scalar, Vec3};
use crate::numbers::{Named, named};

/// The speed (m/s) over which friction rises to its limit. A stuck cloth creeps at about this.
pub(crate) const CREEP: f64 = 2e-5;
/// The barrier pushes nothing away faster than this (m/s), and closing at this speed doubles its
/// force (Hunt and Crossley 1975). So an impact does not rebound, however short the step.
pub(crate) const RECOVERY: f64 = 0.05;
/// Damping counts an approach from this depth on. It is not 0, which would put a kink where a cloth starts right on a floor.
pub(crate) const CLEAR: f64 = -0.03;
/// The squared sine below which two edges count as parallel.
const PARALLEL: f64 = 1e-3;

pub(crate) const TUNING: Named = named![CREEP, RECOVERY, CLEAR, PARALLEL];

/// The barrier's force and its derivative, for a `depth` that runs from 0 at first touch to 1,
/// which nothing reaches.
#[inline(always)]
pub(crate) fn barrier<S: Scalar>(depth: S) -> [S; 2] {
    let depth = depth.positive_part();
    let ratio = depth / (-depth + 1.0);
    [ratio * depth * (ratio + 3.0), ratio * ((ratio + 3.0) * ratio + 3.0) * 2.0]
}

/// The same with damping, in a step that began at the depth `before`. `recovered` is the depth that
/// [`RECOVERY`] covers in that step.
#[inline(always)]
pub(crate) fn damped_barrier<S: Scalar>(depth: S, before: S, recovered: f64) -> [S; 2] {
    let ([force, slope], factor) = (barrier(depth), (depth - before.at_least(CLEAR)) / recovered + 1.0);
    let part = |value: S| factor.select(value, S::from(0.0));
    [part(force * factor), part(slope * factor + force / recovered)]
}

/// How much two edges count. Their closest points jump from end to end as they pass through
/// parallel, so there they fade out and leave the work to their end points.
#[inline(always)]
pub(crate) fn edge_weight<S: Scalar>([first, second]: [Vec3<S>; 2]) -> S {
    let sine_squared = first.cross(second).norm_squared() / (first.norm_squared() * second.norm_squared());
    -(-sine_squared / PARALLEL + 1.0).positive_part().squared() + 1.0
}

/// The part of a relative velocity that slides.
#[inline(always)]
pub(crate) fn slip<S: Scalar>(velocity: Vec3<S>, normal: Vec3<S>) -> Vec3<S> {
    velocity - normal * normal.dot(velocity)
}

/// Friction's force is minus `slip` over this, times its limit.
#[inline(always)]
pub(crate) fn smoothed_speed<S: Scalar>(slip: Vec3<S>) -> S {
    (slip.norm_squared() + CREEP * CREEP).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use approx::assert_relative_eq;

    #[test]
    fn the_barrier_has_its_slope_and_lets_go_of_what_parts_quickly() {
        let (step, force) = (1e-7, |depth: f64| damped_barrier(depth, 0.25, 0.1));
        assert_relative_eq!(
            force(0.3)[1],
            (force(0.3 + step)[0] - force(0.3 - step)[0]) / (2.0 * step),
            max_relative = 1e-7
        );
        assert_eq!(force(0.14), [0.0; 2]);
    }
}
