//! A backtracking line search. A *step length* is the share of
//! Newton's correction that is taken.

use crate::numbers::{Named, named};

/// A step must lower the potential by this share of what its slope promises (Armijo's condition).
pub(super) const SUFFICIENT_DECREASE: f64 = 1e-4;
/// A move under this share of the pitch changes the potential by less than its rounding, so the
/// change is found from the slopes at both ends instead.
pub(super) const SMALL_MOVE: f64 = 1e-4;
/// The factor on a step length at which the potential is not finite.
pub(super) const RETREAT: f64 = 0.25;

pub(crate) const TUNING: Named = named![SUFFICIENT_DECREASE, SMALL_MOVE, RETREAT];

/// The step length to try after `length` raised the potential by `rise`, where a whole step promised
/// to lower it by `descent`. It is the minimum of the parabola through those, within limits.
pub(super) fn shortened(length: f64, descent: f64, rise: f64) -> f64 {
    length * (0.5 * length * descent / (rise + length * descent)).clamp(0.1, 0.5)
}
