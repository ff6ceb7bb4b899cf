//! The force laws, one a file, each on a small fixed stencil and generic over its scalar.
//!
//! A law is an energy (J), or a dissipation (W) whose gradient in the velocities is minus the
//! force. Nothing here knows about time steps or derivatives. SI units throughout.

pub(crate) mod air;
pub(crate) mod bend;
pub(crate) mod contact;
pub(crate) mod crossing;
pub(crate) mod friction;
pub(crate) mod hinge;
pub(crate) mod inertia;
pub(crate) mod shear;
pub(crate) mod spacing;
pub(crate) mod stretch;

use crate::kernel::{Scalar, Vec3};

/// The part of a yarn between two crossings, or its rate of change.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment<S> {
    /// Positions of the two ends (m).
    pub x: [Vec3<S>; 2],
    /// Arc lengths of the unstretched yarn at the two ends (m).
    pub s: [S; 2],
}

impl<S: Scalar> Segment<S> {
    pub fn edge(&self) -> Vec3<S> {
        self.x[1] - self.x[0]
    }

    /// The length of unstretched yarn in the segment (m).
    pub fn arc(&self) -> S {
        self.s[1] - self.s[0]
    }

    /// Change of position per arc length; a unit vector where the yarn is unstretched.
    pub fn tangent(&self) -> Vec3<S> {
        self.edge() * self.arc().recip()
    }
}
