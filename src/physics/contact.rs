//! Surfaces that touch: a barrier that keeps them apart, and Coulomb friction.

use crate::kernel::{Scalar, Vec3};

/// The speed (m/s) over which friction rises to its limit. A stuck cloth creeps at about this.
pub(crate) const CREEP: f64 = 2e-5;
/// The squared sine below which two edges count as parallel.
const PARALLEL: f64 = 1e-3;

/// The barrier and its derivative, for a `depth` that runs from 0 at first touch to 1,
/// which nothing reaches.
pub(crate) fn barrier<S: Scalar>(depth: S) -> [S; 2] {
    let ratio = depth / (-depth + 1.0);

    [ratio * depth.squared(), ratio * depth * (ratio + 3.0)]
}

/// How much two edges count, and its gradient in each. Their closest points jump from end to end
/// as they pass through parallel, so there they fade out and leave the work to their end points.
pub(crate) fn edge_weight<S: Scalar>([first, second]: [Vec3<S>; 2]) -> (S, [Vec3<S>; 2]) {
    let (squares, product) = ([first, second].map(Vec3::norm_squared), first.dot(second));
    let scale = (squares[0] * squares[1]).recip();
    let shortfall = (-first.cross(second).norm_squared() * scale / PARALLEL + 1.0).positive_part();
    let slope = shortfall * product * scale * (-4.0 / PARALLEL);
    (
        -shortfall.squared() + 1.0,
        [(second - first * (product / squares[0])) * slope, (first - second * (product / squares[1])) * slope],
    )
}

/// The part of a relative velocity that slides.
pub(crate) fn slip<S: Scalar>(velocity: Vec3<S>, normal: Vec3<S>) -> Vec3<S> {
    velocity - normal * normal.dot(velocity)
}

/// Friction's dissipation for each newton of its limit. The force is minus `slip` over this.
pub(crate) fn smoothed_speed<S: Scalar>(slip: Vec3<S>) -> S {
    (slip.norm_squared() + CREEP * CREEP).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use approx::assert_relative_eq;

    #[test]
    fn the_derivatives_are_those_of_the_values() {
        let step = 1e-7;
        assert_relative_eq!(
            barrier(0.3)[1],
            (barrier(0.3 + step)[0] - barrier(0.3 - step)[0]) / (2.0 * step),
            max_relative = 1e-7
        );
        let (edges, moves) =
            ([Vec3([1.0, 0.01, 0.0]), Vec3([2.0, 0.0, 0.03])], [Vec3([0.3, 1.0, -0.5]), Vec3([0.2, 0.4, 0.7])]);
        let weight = |by: f64| edge_weight([0, 1].map(|edge| edges[edge] + moves[edge] * by)).0;
        let slopes = edge_weight(edges).1;
        assert_relative_eq!(
            slopes[0].dot(moves[0]) + slopes[1].dot(moves[1]),
            (weight(step) - weight(-step)) / (2.0 * step),
            max_relative = 1e-6
        );
    }
}
