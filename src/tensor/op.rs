//! A rollout as one candle operation, whose backward pass is the adjoint.

use super::{Shared, State};
use crate::Error;
use crate::solver::{Clock, Direction, FrameForces, Run, TAPE_BYTES, Tape};
use candle_core::{CpuStorage, CustomOp3, Layout, Result, Shape, Tensor};
use rayon::prelude::*;
use std::sync::{Arc, OnceLock};

/// Takes rows of states, parameters and forces. Gives rows of the last state and then, if they
/// are shown, the positions in every frame.
pub(super) struct RolloutOp {
    shared: Arc<Shared>,
    clock: Clock,
    shown_frames: usize,
    is_tracked: bool,
    diverged_before: Vec<Option<f64>>,
    diverged: Arc<OnceLock<Vec<Option<f64>>>>,
    tapes: OnceLock<Vec<Option<Tape>>>,
}

/// One member's part of each input.
fn rows<'a>(inputs: &[&'a [f64]; 3], member: usize, batch: usize) -> [&'a [f64]; 3] {
    inputs.map(|input| &input[member * (input.len() / batch)..][..input.len() / batch])
}

impl RolloutOp {
    /// Without a `state`, the run starts from the scene's flat cloth.
    pub fn new(
        shared: Arc<Shared>,
        state: Option<&State>,
        frames: usize,
        shows_frames: bool,
        is_tracked: bool,
    ) -> Self {
        let clock = shared.setup.clock(shared.substeps, frames);
        let taken = state.map_or(0, |state| state.frames * shared.substeps);
        Self {
            // The cloth settles once, as its first state is made.
            clock: Clock { taken, settles: clock.settles && state.is_none(), ..clock },
            shared,
            shown_frames: if shows_frames { frames + 1 } else { 0 },
            is_tracked,
            diverged_before: state.map_or(vec![None], |state| state.diverged.clone()),
            diverged: Arc::default(),
            tapes: OnceLock::new(),
        }
    }

    /// Where the forward pass leaves the times at which members diverged.
    pub fn diverged(&self) -> Arc<OnceLock<Vec<Option<f64>>>> {
        Arc::clone(&self.diverged)
    }

    fn run<'a>(&'a self, [state, parameters, forces]: [&'a [f64]; 3]) -> Run<'a> {
        let forces = FrameForces { values: forces, substeps: self.shared.substeps };
        Run { initial: (!state.is_empty()).then_some(state), forces, ..self.shared.setup.run(parameters, self.clock) }
    }

    fn row_len(&self) -> usize {
        let layout = &self.shared.setup.model.layout;
        layout.state_len + self.shown_frames * 3 * layout.nodes
    }

    /// Pairs each entry of an output row that comes from the state after `done` steps with that
    /// state's entry.
    fn outputs(&self, done: usize) -> impl Iterator<Item = (usize, usize)> {
        let (layout, substeps) = (&self.shared.setup.model.layout, self.shared.substeps);
        let is_shown = self.shown_frames > 0 && done.is_multiple_of(substeps);
        let frame = (layout.state_len + done / substeps * 3 * layout.nodes..).zip(layout.position_indices());
        let last_state = (0..if done == self.clock.steps { layout.state_len } else { 0 }).map(|index| (index, index));
        frame.take(if is_shown { usize::MAX } else { 0 }).chain(last_state)
    }
}

impl CustomOp3 for RolloutOp {
    fn name(&self) -> &'static str {
        "yarnfit-rollout"
    }

    fn cpu_fwd(
        &self,
        s1: &CpuStorage,
        l1: &Layout,
        s2: &CpuStorage,
        l2: &Layout,
        s3: &CpuStorage,
        l3: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f64]> {
            Ok(&storage.as_slice()?[layout.start_offset()..][..layout.shape().elem_count()])
        }
        let (inputs, batch) = ([values(s1, l1)?, values(s2, l2)?, values(s3, l3)?], l1.dims()[0]);
        let mut output = vec![f64::NAN; batch * self.row_len()];
        let member = |(member, output): (usize, &mut [f64])| {
            if let Some(time) = self.diverged_before[member % self.diverged_before.len()] {
                return Ok((None, Some(time)));
            }
            let run = self.run(rows(&inputs, member, batch));
            let observe = |done, state: &[f64]| self.outputs(done).for_each(|(to, from)| output[to] = state[from]);
            let tape = if self.is_tracked {
                run.record(TAPE_BYTES / batch, observe).map(Some)
            } else {
                run.rollout(&[], observe).map(|()| None)
            };
            match tape {
                Ok(tape) => Ok((tape, None)),
                Err(Error::Diverged { time }) => Ok((None, Some(time))),
                Err(error) => Err(candle_core::Error::wrap(error)),
            }
        };
        let (tapes, diverged) =
            output.par_chunks_mut(self.row_len()).enumerate().map(member).collect::<Result<(Vec<_>, Vec<_>)>>()?;
        self.tapes.get_or_init(|| tapes);
        self.diverged.get_or_init(|| diverged);
        Ok((CpuStorage::F64(output), (batch, self.row_len()).into()))
    }

    fn bwd(
        &self,
        state: &Tensor,
        parameters: &Tensor,
        forces: &Tensor,
        _: &Tensor,
        seeds: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let flat = |tensor: &Tensor| tensor.flatten_all()?.to_vec1::<f64>();
        let (owned, seeds, batch) = ([flat(state)?, flat(parameters)?, flat(forces)?], flat(seeds)?, state.dim(0)?);
        let inputs = owned.each_ref().map(Vec::as_slice);
        let member = |(member, (tape, seeds)): (usize, (&Option<Tape>, &[f64]))| {
            let Some(tape) = tape else { return Ok(Direction::default()) };
            let seed = |done, adjoint: &mut [f64]| self.outputs(done).for_each(|(from, to)| adjoint[to] += seeds[from]);
            self.run(rows(&inputs, member, batch)).backward(tape, seed).map_err(candle_core::Error::wrap)
        };
        let tapes = self.tapes.get().map_or(&[][..], Vec::as_slice);
        let gradients: Vec<Direction> =
            tapes.par_iter().zip(seeds.par_chunks(self.row_len())).enumerate().map(member).collect::<Result<_>>()?;
        let collect = |input: &Tensor, part: fn(&Direction) -> &[f64]| {
            let width = input.dim(1)?;
            let row = |gradient| part(gradient).iter().copied().chain(std::iter::repeat(0.0)).take(width);
            input
                .track_op()
                .then(|| Tensor::from_vec(gradients.iter().flat_map(row).collect(), input.shape(), input.device()))
                .transpose()
        };
        Ok((
            collect(state, |all| &all.state)?,
            collect(parameters, |all| &all.parameters)?,
            collect(forces, |all| &all.forces)?,
        ))
    }
}
