//! When the steps of a run begin and end.

/// Steps of [`SETTLING_STEP`] that bring a cloth to rest. Each drops its velocity, which shrinks
/// the slowest swing of a metre of cloth to 0.4 of itself.
const SETTLING_STEPS: usize = 24;
const SETTLING_STEP: f64 = 0.5;

/// A run of equal steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    /// The time (s) at which step 0 begins.
    pub start: f64,
    pub step: f64,
    /// Steps that an earlier run has taken, if this one continues it.
    pub taken: usize,
    pub steps: usize,
    /// Whether the cloth comes to rest before step 0.
    pub settles: bool,
}

/// One step of a run, or of the settling before it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tick {
    /// The times between which forces and grips act; equal while the cloth settles.
    pub from: f64,
    pub to: f64,
    pub length: f64,
    pub has_history: bool,
    /// Counted from this run's first, or `None` while the cloth settles.
    pub index: Option<usize>,
}

impl Tick {
    /// The step's length, 1 if it may use the earlier state, and 1 if it keeps its velocity.
    pub fn scheme(&self) -> [f64; 3] {
        [self.length, self.has_history.into(), self.index.is_some().into()]
    }
}

impl Clock {
    fn settling(&self) -> usize {
        if self.settles && self.taken == 0 { SETTLING_STEPS } else { 0 }
    }

    /// All steps, those that settle included.
    pub fn ticks(&self) -> usize {
        self.settling() + self.steps
    }

    /// How many of the run's steps are done after `ticks`, unless the cloth is still settling.
    pub fn done_after(&self, ticks: usize) -> Option<usize> {
        ticks.checked_sub(self.settling())
    }

    pub fn tick(&self, tick: usize) -> Tick {
        match self.done_after(tick) {
            None => Tick { from: self.start, to: self.start, length: SETTLING_STEP, has_history: false, index: None },
            Some(index) => {
                let time = |step: usize| self.start + (self.taken + step) as f64 * self.step;
                Tick {
                    from: time(index),
                    to: time(index + 1),
                    length: self.step,
                    has_history: self.taken + index > 0,
                    index: Some(index),
                }
            }
        }
    }

    /// The number of steps after which `time` has passed, and the weights on the coordinates, the
    /// earlier coordinates and the velocity of that state which give the position at `time`.
    /// They are the scheme's own parabola.
    pub fn reading(&self, time: f64) -> (usize, [f64; 3]) {
        let steps = ((time - self.start) / self.step).max(0.0);
        let done = (steps - 1e-6).ceil();
        let back = if (steps - done).abs() < 1e-6 { 0.0 } else { steps - done };
        (done as usize, [1.0 - back * back, back * back, self.step * (back + back * back)])
    }
}
