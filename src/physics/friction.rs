//! Friction on a yarn that slides through a crossing: a spring whose force levels off at the Coulomb
//! limit. The spring's far end is the *anchor*, which is dragged along as the yarn slips.

use crate::kernel::Scalar;

/// The anchor trails by at most this many widths of the tanh, where the force is 99.5% of its
/// limit. A shorter trail would keep the force well below the limit.
const LONGEST_TRAIL: f64 = 3.0;
/// A limit (N) below which there is taken to be no friction.
const NO_CONTACT: f64 = 1e-30;

/// The potential of the force `-limit tanh(stiffness slip / limit)`: N, N/m and m.
pub(crate) fn energy<S: Scalar>(limit: S, stiffness: S, slip: S) -> S {
    let width = limit.at_least(NO_CONTACT) / stiffness;
    (limit - NO_CONTACT).select(limit * width, S::from(0.0)) * (slip / width).log_cosh()
}

/// `damping` in N·s/m, `speed` in m/s.
pub(crate) fn dissipation<S: Scalar>(damping: S, speed: S) -> S {
    damping * 0.5 * speed.squared()
}

/// Where the anchor is once the yarn has slid to `arc`.
pub(crate) fn dragged_anchor<S: Scalar>(limit: S, stiffness: S, arc: S, anchor: S) -> S {
    let trail = limit * LONGEST_TRAIL / stiffness;
    anchor + (arc - anchor - trail).positive_part() - (anchor - arc - trail).positive_part()
}
