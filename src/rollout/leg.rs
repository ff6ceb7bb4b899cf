//! A *leg* is one call's stretch of a rollout: some frames, from the scene's start or from a state.

use super::engine::Tapes;
use super::prepared::Prepared;
use super::setup::Setup;
use crate::error::{Error, Result};
use crate::solver::{Batch, Clock, Direction, FrameForces, Outputs, Readout, Run, Settling};
use std::sync::Arc;

/// All of a batch's state but its numbers.
#[derive(Clone, Debug)]
pub(crate) struct Standing {
    pub prepared: Arc<Prepared>,
    /// Frames since the start.
    pub frames: usize,
    /// For each member, the time at which it diverged.
    pub diverged: Vec<Option<f64>>,
}

impl Standing {
    /// The time (s) on the scene's clock.
    pub fn time(&self) -> f64 {
        self.prepared.setup.experiment.start + self.frames as f64 * self.prepared.frame()
    }

    /// For `members`, which is its own number unless that is 1.
    pub fn widened(&self, members: usize) -> Self {
        Self { diverged: self.diverged.iter().copied().cycle().take(members).collect(), ..self.clone() }
    }
}

/// The size of a batch whose inputs have these numbers of rows. A single row is shared by all members.
pub(crate) fn batch_size(rows: &[usize]) -> Result<usize> {
    let members = rows.iter().copied().max().unwrap_or(1);
    if rows.iter().all(|&count| count == 1 || count == members) {
        Ok(members)
    } else {
        Err(Error::input("batch", format!("the inputs have batches of {rows:?}; give them one size, or 1")))
    }
}

/// Its outputs are, for each member, the positions in every frame if they are kept, and then the last state.
#[derive(Debug)]
pub(crate) struct Leg {
    /// Where it ends, if no further member diverges.
    end: Standing,
    clock: Clock,
    readout: Readout,
    /// A row of the variables' values for each member.
    values: Vec<f64>,
    /// How many frames' positions the outputs have.
    pub kept_frames: usize,
    /// See [`FrameForces`].
    pub steers: bool,
}

impl Leg {
    /// Without a standing to go on `from`, it starts as the scene does.
    pub fn new(
        prepared: &Arc<Prepared>,
        from: Option<&Standing>,
        members: usize,
        values: Vec<f64>,
        frames: usize,
        keeps_positions: bool,
    ) -> Result<Self> {
        let shape = |of: &Prepared| (of.layout().state_len, of.layout().nodes, of.steps.substeps, of.frame());
        if from.is_some_and(|from| shape(&from.prepared) != shape(prepared)) {
            let problem = "it belongs to another cloth or time step; start from this simulator's initial_state or from a rollout of its own";
            return Err(Error::input("state", problem));
        }
        prepared.check_values(&values)?;
        let (layout, substeps) = (prepared.layout(), prepared.steps.substeps);
        let mut readout = Readout::new();
        if keeps_positions {
            Setup::check_length(layout.nodes, frames)?;
            readout = Readout::frames(layout, frames, substeps);
        }
        let frames_before = from.map_or(0, |from| from.frames);
        let diverged = from.map_or_else(|| vec![None; members], |from| from.widened(members).diverged);
        let clock = prepared.setup.clock(substeps, frames);
        Ok(Self {
            end: Standing { prepared: Arc::clone(prepared), frames: frames_before + frames, diverged },
            // The cloth settles once, as its first state is made.
            clock: Clock {
                taken: frames_before * substeps,
                earlier_length: from.map_or(clock.earlier_length, |from| from.prepared.last_step(from.frames)),
                settling: if from.is_none() { clock.settling } else { Settling::No },
                ..clock
            },
            readout: readout.with_state(layout, clock.steps),
            values,
            kept_frames: if keeps_positions { frames + 1 } else { 0 },
            steers: false,
        })
    }

    pub fn prepared(&self) -> &Prepared {
        &self.end.prepared
    }

    /// The frames that came before it.
    pub fn frames_before(&self) -> usize {
        self.clock.taken / self.prepared().steps.substeps
    }

    pub fn members(&self) -> usize {
        self.end.diverged.len()
    }

    /// How many of a member's outputs are positions, and how many there are in all.
    pub fn output_lens(&self) -> [usize; 2] {
        [self.readout.len - self.prepared().layout().state_len, self.readout.len]
    }

    /// `states` and `forces` each have a row for every member, or are empty.
    pub fn batch<'a>(&'a self, states: &'a [f64], forces: &'a [f64]) -> Batch<'a> {
        let run = Run {
            initial: (!states.is_empty()).then_some(states),
            forces: FrameForces { values: forces, substeps: self.prepared().steps.substeps, steers: self.steers },
            ..self.prepared().run(&self.values, self.clock)
        };
        Batch { run, members: self.members(), readout: &self.readout }
    }

    pub fn run(&self, states: &[f64], forces: &[f64]) -> Result<Outputs> {
        self.prepared().setup.engine.forward(&self.batch(states, forces), &[])
    }

    /// [`Self::run`], with what [`Self::backward`] needs.
    pub fn record(&self, states: &[f64], forces: &[f64]) -> Result<(Outputs, Tapes)> {
        self.prepared().setup.engine.record(&self.batch(states, forces))
    }

    /// Turns a gradient in the outputs into one in the inputs, with a row for each member.
    pub fn backward(&self, states: &[f64], forces: &[f64], tapes: &Tapes, seeds: &[f64]) -> Result<Direction> {
        self.prepared().setup.engine.backward(&self.batch(states, forces), tapes, seeds)
    }

    /// Where it ends, given when each member `diverged` on the way.
    pub fn end(&self, diverged: &[Option<f64>]) -> Standing {
        let diverged = self.end.diverged.iter().zip(diverged).map(|(earlier, now)| earlier.or(*now)).collect();
        Standing { diverged, ..self.end.clone() }
    }
}

/// The number of rows of `width` in a user's array, which is called `name`.
pub(super) fn rows_in(name: &str, array: &[f64], width: usize) -> Result<usize> {
    match array.len() {
        0 if width == 0 => Ok(1),
        len if len > 0 && len.is_multiple_of(width) => Ok(len / width),
        len => Err(Error::input(name, format!("expected {width} numbers for each member, but there are {len}"))),
    }
}
