//! The inputs of one run, and changes of them.

use super::clock::{Clock, Tick};
use super::drive::Drive;
use super::model::{Layout, Model};
use super::schedule::Schedule;
use crate::error::{Error, Result};
use crate::work::{Task, check_cancelled};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

/// Inputs that are constant through each frame. A frame has x, y and z of the force (N) on every node and then, if it
/// steers, of every grip's velocity (m/s). There may be none at all.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameForces<'a> {
    pub values: &'a [f64],
    pub substeps: usize,
    pub steers: bool,
}

impl FrameForces<'_> {
    pub fn frame_len(&self, layout: &Layout) -> usize {
        3 * layout.nodes + if self.steers { layout.steering.range().len() } else { 0 }
    }

    /// The part of the values that acts in a step.
    pub(super) fn frame(&self, tick: &Tick, layout: &Layout) -> Range<usize> {
        let (step, len) = (tick.index.filter(|_| !self.values.is_empty()), self.frame_len(layout));
        step.map_or(0..0, |step| step / self.substeps * len..(step / self.substeps + 1) * len)
    }

    /// For each of a frame's values, the input of a step that it becomes, and the factor on it.
    pub(super) fn inputs(tick: &Tick, layout: &Layout) -> impl Iterator<Item = (usize, f64)> + use<> {
        let (forces, seconds) = (layout.applied.vector_indices().take(3 * layout.nodes), tick.to - tick.from);
        forces.map(|index| (index, 1.0)).chain(layout.steering.vector_indices().map(move |index| (index, seconds)))
    }

    pub(super) fn write(&self, tick: &Tick, layout: &Layout, memory: &mut [f64]) {
        memory[layout.applied.range()].fill(0.0);
        memory[layout.steering.range()].fill(0.0);
        for (value, (index, factor)) in self.values[self.frame(tick, layout)].iter().zip(Self::inputs(tick, layout)) {
            memory[index] = factor * value;
        }
    }
}

/// A change of a run's inputs, or a gradient in them. What is empty is zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Direction {
    pub parameters: Vec<f64>,
    pub state: Vec<f64>,
    pub forces: Vec<f64>,
}

impl Direction {
    pub fn dot(&self, other: &Self) -> f64 {
        let pairs = [(&self.parameters, &other.parameters), (&self.state, &other.state), (&self.forces, &other.forces)];
        pairs.iter().flat_map(|(a, b)| a.iter().zip(*b)).map(|(a, b)| a * b).sum()
    }

    /// One direction for each of `count` parameters.
    pub fn of_parameters(count: usize) -> Vec<Self> {
        let unit = |index| (0..count).map(|other| f64::from(other == index)).collect();
        (0..count).map(|index| Self { parameters: unit(index), ..Self::default() }).collect()
    }
}

/// Everything that decides a trajectory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run<'a> {
    pub model: &'a Model,
    /// The values of the model's variables.
    pub parameters: &'a [f64],
    pub drive: &'a Drive,
    pub clock: Clock,
    pub schedule: &'a Schedule,
    /// The first state, or `None` for the scene's flat cloth.
    pub initial: Option<&'a [f64]>,
    /// Added to the scene's forces.
    pub forces: FrameForces<'a>,
    /// Whether the cloth passes through obstacles and through itself.
    pub ignores_contact: bool,
    /// Raised to end the run early.
    pub stop: Option<&'a AtomicBool>,
    /// Raised by the run if wind or friction keeps the cloth moving where it should come to rest.
    pub unrest: Option<&'a AtomicBool>,
    /// Counts the ticks that are taken.
    pub task: Option<&'a Task>,
}

impl<'a> Run<'a> {
    pub fn new(model: &'a Model, parameters: &'a [f64], drive: &'a Drive, clock: Clock) -> Self {
        Self {
            model,
            parameters,
            drive,
            clock,
            schedule: Schedule::UNDIVIDED,
            initial: None,
            forces: FrameForces::default(),
            ignores_contact: false,
            stop: None,
            unrest: None,
            task: None,
        }
    }

    /// The ticks that lead to the end of some `steps`, those that settle included.
    fn ticks_in(&self, steps: usize) -> usize {
        let Self { clock, schedule, .. } = self;
        clock.settling_ticks() + schedule.ticks_in(clock.taken + steps) - schedule.ticks_in(clock.taken)
    }

    pub fn ticks(&self) -> usize {
        self.ticks_in(self.clock.steps)
    }

    pub fn tick(&self, tick: usize) -> Tick {
        let Self { clock, schedule, .. } = self;
        let Some(own) = tick.checked_sub(clock.settling_ticks()) else { return clock.settling_tick() };
        let tick = schedule.ticks_in(clock.taken) + own;
        let (step, shares) = schedule.place(tick);
        let earlier = schedule.share_before(tick).map(|share| share * clock.step);
        clock.tick(step - clock.taken).part(shares, clock.earlier_length.filter(|_| own == 0).or(earlier))
    }

    /// How many of the clock's steps have begun within some `ticks`.
    pub fn begun_in(&self, ticks: usize) -> usize {
        ticks.checked_sub(1).and_then(|last| self.tick(last).index).map_or(0, |step| step + 1)
    }

    /// How many of the clock's steps are done, if one ends after just these `ticks`.
    pub fn done_after(&self, ticks: usize) -> Option<usize> {
        Some(self.begun_in(ticks)).filter(|&steps| self.ticks_in(steps) == ticks)
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            Err(Error::Interrupted)
        } else {
            check_cancelled()
        }
    }

    /// How late the cloth's times are against the grips' (s).
    pub fn delay(&self) -> f64 {
        self.model.delay.value(self.parameters)
    }
}
