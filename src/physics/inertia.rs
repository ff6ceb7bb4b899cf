//! Mass and weight of a segment through whose ends the yarn may slide. `density` is in kg/m.

use super::segment::Segment;
use crate::kernel::{Scalar, Vec3};

/// The velocity of the yarn itself at both ends.
fn material_velocity<S: Scalar>(shape: &Segment<S>, rate: &Segment<S>) -> [Vec3<S>; 2] {
    [0, 1].map(|end| rate.x[end] - shape.tangent() * rate.s[end])
}

/// `½ rateᵀ M(shape) rate`, with the consistent mass matrix.
pub(crate) fn kinetic_energy<S: Scalar>(density: S, shape: &Segment<S>, rate: &Segment<S>) -> S {
    let [a, b] = material_velocity(shape, rate);
    density * shape.arc() / 6.0 * (a.norm_squared() + a.dot(b) + b.norm_squared())
}

/// The rest of the Euler–Lagrange equations, `∂T/∂q - Ṁ q̇`, as a force on each coordinate.
pub(crate) fn convective_force<S: Scalar>(density: S, shape: &Segment<S>, rate: &Segment<S>) -> Segment<S> {
    let [a, b] = material_velocity(shape, rate);
    let [first, second] = rate.s;
    let x = [
        ((b - a) * ((first * 2.0 + second) / 3.0) + a * first) * density,
        ((b - a) * ((first + second * 2.0) / 3.0) - b * second) * density,
    ];
    let s = [
        -shape.tangent().dot(x[0]) - density * 0.5 * a.norm_squared(),
        -shape.tangent().dot(x[1]) + density * 0.5 * b.norm_squared(),
    ];
    Segment { x, s }
}

pub(crate) fn gravity_energy<S: Scalar>(density: S, gravity: Vec3<S>, segment: &Segment<S>) -> S {
    density * -0.5 * segment.arc() * gravity.dot(segment.x[0] + segment.x[1])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn segment(q: [f64; 8]) -> Segment<f64> {
        Segment { x: [Vec3([q[0], q[1], q[2]]), Vec3([q[3], q[4], q[5]])], s: [q[6], q[7]] }
    }

    #[test]
    fn convective_force_is_what_the_kinetic_energy_implies() {
        let q = [0.1, -0.2, 0.3, 0.9, 0.4, -0.1, 0.2, 1.3];
        let v = [0.5, 0.7, -0.3, -0.2, 0.1, 0.8, 0.6, -0.4];
        let h = 1e-4;
        let energy = |q, v| kinetic_energy(2.0, &segment(q), &segment(v));
        let nudged = |mut values: [f64; 8], index: usize, by: f64| {
            values[index] += by;
            values
        };
        let force = convective_force(2.0, &segment(q), &segment(v));
        for (index, force) in force.x.iter().flat_map(|x| x.0).chain(force.s).enumerate() {
            let momentum = |time: f64| {
                let q = std::array::from_fn(|i| q[i] + time * v[i]);
                (energy(q, nudged(v, index, h)) - energy(q, nudged(v, index, -h))) / (2.0 * h)
            };
            let slope = energy(nudged(q, index, h), v) - energy(nudged(q, index, -h), v);
            let expected = (slope - momentum(h) + momentum(-h)) / (2.0 * h);
            approx::assert_relative_eq!(force, expected, max_relative = 1e-5);
        }
    }
}
