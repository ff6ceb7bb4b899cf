//! Stretching of a yarn.

use super::segment::Segment;
use crate::kernel::Scalar;

pub(crate) fn strain<S: Scalar>(segment: &Segment<S>) -> S {
    segment.edge().norm() / segment.arc() - 1.0
}

/// `stiffness` is the force per unit strain (N), `arc` the unstretched length (m). Given a strain
/// rate and stiffness × damping, this is the dissipation.
pub(crate) fn energy<S: Scalar>(stiffness: S, arc: S, strain: S) -> S {
    stiffness * arc * 0.5 * strain.squared()
}
