//! The time scheme: how rates follow from new and earlier values.

use crate::kernel::Scalar;
use crate::scene::Spec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// Backward Euler.
    First,
    /// The backward differentiation formula of second order, BDF2.
    Second,
}

impl Order {
    /// BDF2 extrapolates an impact, and rebounds from it at up to the full speed.
    pub(super) fn of(spec: &Spec) -> Self {
        if spec.has_contact() { Self::First } else { Self::Second }
    }
}

/// The weights of one step. Flags are numbers, 0 or 1, so that one kernel serves all steps.
///
/// A first step has no history, and takes the trapezoid for the position and a backward difference
/// for all else. Either order is then exact for a constant acceleration.
#[derive(Clone, Copy)]
pub(crate) struct Scheme<S> {
    pub order: Order,
    /// The step's length (s).
    pub step: S,
    pub has_history: S,
    /// 1 in a step of BDF2.
    pub looks_back: S,
    /// 0 while the cloth settles.
    pub keeps_velocity: S,
}

impl<S: Scalar> Scheme<S> {
    /// From the three numbers of [`Tick::scheme`](crate::solver::clock::Tick::scheme).
    pub fn new([step, has_history, keeps_velocity]: [S; 3], order: Order) -> Self {
        Self { order, step, has_history, looks_back: has_history * f64::from(order == Order::Second), keeps_velocity }
    }

    /// The new velocity's derivative in the new position.
    pub fn velocity_gain(self) -> S {
        (self.looks_back * 0.5 - self.has_history + 2.0) / self.step
    }

    /// The derivative of any other quantity's rate in that quantity's new value.
    pub fn rate_gain(self) -> S {
        (self.looks_back * 0.5 + 1.0) / self.step
    }

    /// Turns a kinetic energy at the velocity `new - coasting` into the potential of inertia.
    pub fn inertia_gain(self) -> S {
        self.velocity_gain() * self.rate_gain()
    }

    /// The new value at which a quantity's rate would be zero.
    pub fn stationary(self, now: S, earlier: S) -> S {
        now + (now - earlier) * (self.looks_back / 3.0)
    }

    pub fn rate(self, new: S, now: S, earlier: S) -> S {
        (new - self.stationary(now, earlier)) * self.rate_gain()
    }

    pub fn extrapolated(self, now: S, earlier: S) -> S {
        now + (now - earlier) * self.looks_back
    }
}
