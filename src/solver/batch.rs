//! Runs that share a model and a clock, on the CPU's threads.

use super::adjoint::{TAPE_BYTES, Tape};
use super::clock::Clock;
use super::readout::Readout;
use super::run::{Direction, FrameForces, Run};
use crate::error::{Error, Result};
use crate::work::{Task, check_memory};
use rayon::prelude::*;

/// A run holds about this many times the numbers of its matrix.
const MATRICES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch<'a> {
    /// Its parameters, first state and forces each hold one row for every member.
    pub run: Run<'a>,
    pub members: usize,
    pub readout: &'a Readout,
}

/// What a batch's forward pass gives.
#[derive(Debug)]
pub(crate) struct Outputs {
    /// For each member, its outputs and then their derivatives along each direction. They are NaN
    /// once it has diverged.
    pub values: Vec<f64>,
    /// For each member, the time at which it diverged.
    pub diverged: Vec<Option<f64>>,
    pub clock: Clock,
}

impl Outputs {
    /// One member's values, unless it diverged.
    pub fn of(&self, member: usize) -> Result<&[f64]> {
        let width = self.values.len() / self.diverged.len();
        self.diverged[member].map_or(Ok(&self.values[member * width..][..width]), |time| Err(self.error(time)))
    }

    fn error(&self, time: f64) -> Error {
        Error::Diverged { time, is_static: self.clock.is_static_at(time) }
    }

    /// The values, unless a member diverged.
    pub fn whole(self) -> Result<Vec<f64>> {
        match self.diverged.iter().flatten().next() {
            Some(&time) => Err(self.error(time)),
            None => Ok(self.values),
        }
    }
}

impl<'a> Batch<'a> {
    pub fn of_one(run: Run<'a>, readout: &'a Readout) -> Self {
        Self { run, members: 1, readout }
    }

    pub fn member(&self, member: usize) -> Run<'a> {
        let row = |rows: &'a [f64]| &rows[member * (rows.len() / self.members)..][..rows.len() / self.members];
        let Run { parameters, initial, forces, .. } = self.run;
        Run {
            parameters: row(parameters),
            initial: initial.map(row),
            forces: FrameForces { values: row(forces.values), ..forces },
            ..self.run
        }
    }

    /// Each member has its outputs. Each that is running has its copies of the state, and a matrix with its factors.
    fn check_memory(&self, copies: usize) -> Result<()> {
        let (model, running) = (self.run.model, self.members.min(rayon::current_num_threads()));
        let of_outputs = self.members as f64 * (copies * self.readout.len) as f64;
        let of_runs = running * (copies * model.layout.len + MATRICES * model.pattern.len());
        let what = || format!("{} runs of {} nodes with {} derivatives", self.members, model.layout.nodes, copies - 1);
        check_memory(
            size_of::<f64>() as f64 * (of_outputs + of_runs as f64),
            what,
            "use fewer runs, frames, nodes or threads",
        )
        .map_err(|problem| Error::input("batch", problem))
    }

    /// `work` fills a member's `copies` of the outputs. What it returns is kept, unless the member diverged.
    fn each_member<T: Send>(
        &self,
        copies: usize,
        work: impl Fn(Run<'_>, &mut [f64]) -> Result<T> + Sync,
    ) -> Result<(Outputs, Vec<Option<T>>)> {
        let width = copies * self.readout.len;
        self.check_memory(copies)?;
        let mut values = vec![f64::NAN; self.members * width];
        let task = Task::new("simulating", self.members * self.run.ticks());
        let member = |(member, outputs)| match work(Run { task: Some(&task), ..self.member(member) }, outputs) {
            Ok(kept) => Ok((None, Some(kept))),
            Err(Error::Diverged { time, .. }) => Ok((Some(time), None)),
            Err(error) => Err(error),
        };
        let (diverged, kept) =
            values.par_chunks_mut(width.max(1)).with_max_len(1).enumerate().map(member).collect::<Result<_>>()?;
        Ok((Outputs { values, diverged, clock: self.run.clock }, kept))
    }

    fn check_convergence(&self) -> Result<()> {
        let problem = "steps that have not converged have no gradients; remove this key";
        self.run.model.iterations.map_or(Ok(()), |_| Err(Error::input("time.iterations", problem)))
    }

    pub fn forward(&self, directions: &[Direction]) -> Result<Outputs> {
        directions.first().map_or(Ok(()), |_| self.check_convergence())?;
        let member = |run: Run<'_>, outputs: &mut [f64]| {
            run.rollout(directions, |done, memory| {
                let copies = memory.chunks(run.model.layout.len).zip(outputs.chunks_mut(self.readout.len));
                copies.for_each(|(state, outputs)| self.readout.read(done, state, outputs));
            })
        };
        Ok(self.each_member(1 + directions.len(), member)?.0)
    }

    /// Like [`Self::forward`], with a tape for each member that did not diverge.
    pub fn record(&self) -> Result<(Outputs, Vec<Option<Tape>>)> {
        self.check_convergence()?;
        self.each_member(1, |run, outputs| {
            run.record(TAPE_BYTES / self.members, |done, state| self.readout.read(done, state, outputs))
        })
    }

    /// `seeds` is a loss's gradient in the outputs. Returns its gradient in the inputs, with a row for
    /// each member, which is zero for one without a tape.
    pub fn backward(&self, tapes: &[Option<Tape>], seeds: &[f64]) -> Result<Direction> {
        let task = Task::new("finding gradients", self.members * (self.run.clock.steps + 1));
        let member = |(member, (tape, seeds)): (usize, (&Option<Tape>, &[f64]))| {
            let seed = |done, adjoint: &mut [f64]| {
                self.readout.seed(done, seeds, adjoint);
                task.advance(1);
            };
            tape.as_ref().map_or(Ok(Direction::default()), |tape| self.member(member).backward(tape, seed))
        };
        let members = tapes.par_iter().zip(seeds.par_chunks(self.readout.len.max(1))).with_max_len(1).enumerate();
        let gradients: Vec<Direction> = members.map(member).collect::<Result<_>>()?;
        let rows = |like: &[f64], part: fn(&Direction) -> &[f64]| {
            let row =
                |gradient| part(gradient).iter().copied().chain(std::iter::repeat(0.0)).take(like.len() / self.members);
            gradients.iter().flat_map(row).collect()
        };
        Ok(Direction {
            parameters: rows(self.run.parameters, |all| &all.parameters),
            state: rows(self.run.initial.unwrap_or_default(), |all| &all.state),
            forces: rows(self.run.forces.values, |all| &all.forces),
        })
    }
}
