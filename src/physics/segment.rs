//! The piece of yarn that the laws of stretch and inertia act on.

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
