//! When lagged friction is taken afresh from the iterate. Each refresh changes the potential that
//! Newton's method descends, and the two can cycle for ever, so refreshes grow rarer and then end.

/// Refreshes that follow any whole Newton step.
const EAGER: usize = 12;
/// Refreshes after which friction stays as it is.
const MOST: usize = 30;
/// A patient refresh waits until the correction has fallen to this share of what it was after the last.
const CONVERGED: f64 = 0.2;
/// Refreshing has stalled if the correction after one is still this share of that after the one before.
const STALLED: f64 = 0.5;
/// The unlagged equations cost a sparse LU each iteration, so they are tried only once in this many refreshes.
const BETWEEN_TRIES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Eager,
    Patient,
    Frozen,
}

/// The refreshes of one time step.
#[derive(Default)]
pub(super) struct Refreshes {
    count: usize,
    /// The largest entry of the correction that followed the last (m).
    last_size: f64,
}

impl Refreshes {
    fn phase(&self) -> Phase {
        match self.count {
            ..EAGER => Phase::Eager,
            EAGER..MOST => Phase::Patient,
            _ => Phase::Frozen,
        }
    }

    /// Counts a refresh that left a correction of this `size` (m). Says whether it is time to try
    /// Newton's method on the unlagged equations.
    pub fn note(&mut self, size: f64) -> bool {
        self.count += 1;
        let has_stalled = size > STALLED * self.last_size;
        self.last_size = size;
        let is_last_chance = self.count + BETWEEN_TRIES > MOST;
        self.count > EAGER && self.count.is_multiple_of(BETWEEN_TRIES) && (has_stalled || is_last_chance)
    }

    pub fn have_ended(&self) -> bool {
        self.phase() == Phase::Frozen
    }

    /// Whether to refresh after a step of this `length` along a correction of this `size` (m).
    pub fn is_due(&self, size: f64, target: f64, length: f64) -> bool {
        let has_converged = size <= target.max(CONVERGED * self.last_size);
        match self.phase() {
            Phase::Eager => has_converged || length == 1.0,
            Phase::Patient => has_converged,
            Phase::Frozen => false,
        }
    }
}
