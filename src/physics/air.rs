//! Air on a triangle of cloth.

use crate::kernel::{Scalar, Vec3};

/// A triangle's area (m²) and unit normal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facet<S> {
    area: S,
    normal: Vec3<S>,
}

impl<S: Scalar> Facet<S> {
    pub fn new([a, b, c]: [Vec3<S>; 3]) -> Self {
        let normal = (b - a).cross(c - a);
        let twice_area = normal.norm_squared().at_least(1e-60).sqrt();
        Self { area: twice_area * 0.5, normal: normal * twice_area.recip() }
    }

    /// Drag that is quadratic along the normal (kg/m³) and linear in the plane (kg/(m²·s)).
    /// `airspeed` is the wind less the triangle's mean velocity.
    pub fn dissipation(&self, normal_drag: S, tangent_drag: S, airspeed: Vec3<S>) -> S {
        let through = self.normal.dot(airspeed);
        let sign = through.select(S::from(1.0), S::from(-1.0));
        let cubic = self.area * normal_drag * sign / 3.0 * (through.squared() * through);
        cubic + self.area * tangent_drag * 0.5 * (airspeed.norm_squared() - through.squared())
    }

    /// The kinetic energy of the air carried along (kg/m²) at a mean velocity.
    pub fn kinetic_energy(&self, added_mass: S, velocity: Vec3<S>) -> S {
        self.area * added_mass * 0.5 * self.normal.dot(velocity).squared()
    }
}
