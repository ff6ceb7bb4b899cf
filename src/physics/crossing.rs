//! The force with which warp and weft press on each other.

use crate::kernel::{Scalar, Vec3};

/// The unit normal towards the warp, from the chords through a crossing along its weft and its
/// warp. `side` is 1 where the warp is on top and -1 elsewhere.
pub(crate) fn normal<S: Scalar>(along_weft: Vec3<S>, along_warp: Vec3<S>, side: S) -> Vec3<S> {
    let normal = along_weft.cross(along_warp);
    normal * (side / normal.norm_squared().at_least(1e-60).sqrt())
}

/// Where a yarn lies once it is crimped round the other. `side` is 1 for a warp, -1 for a weft.
pub(crate) fn crimped<S: Scalar>(position: Vec3<S>, normal: Vec3<S>, radius: S, side: S) -> Vec3<S> {
    position + normal * (radius * side)
}

/// One yarn's share (N) of the contact force, from its energy's gradient at the crossing. The
/// contact force is the positive part of the sum.
pub(crate) fn pressure<S: Scalar>(normal: Vec3<S>, energy_gradient: Vec3<S>, side: S) -> S {
    normal.dot(energy_gradient) * side * 0.5
}
