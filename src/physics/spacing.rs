//! What keeps neighbouring crossings of a yarn apart.

use crate::kernel::Scalar;

/// N/m².
const CONTACT_STIFFNESS: f64 = 1.0;
/// The barrier acts below this share of the rest spacing.
const BARRIER_REACH: f64 = 0.2;

/// A soft push once the arc length between two crossings is under `gap`. All in m.
pub(crate) fn energy<S: Scalar>(rest: S, gap: S, arc: S) -> S {
    rest * (0.5 * CONTACT_STIFFNESS) * (gap - arc).positive_part().squared()
}

/// Grows without bound as the crossings meet; `stiffness` is the yarn's in stretch (N).
pub(crate) fn barrier<S: Scalar>(stiffness: S, rest: S, arc: S) -> S {
    let reach = rest * BARRIER_REACH;
    let depth = (reach - arc).positive_part();
    arc.select(stiffness / reach * depth.squared() * depth / arc, S::from(f64::INFINITY))
}
