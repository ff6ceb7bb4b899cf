//! Runs a batch, in launches that are short enough for Ctrl-C and a display's watchdog.

use super::arrays::REAL;
use super::packing::Packing;
use super::program::Program;
use crate::device::{Buffer, Gpu, Shape};
use crate::error::{Error, Result};
use crate::solver::{Batch, Direction};
use crate::work::Task;

/// A row for each member of the first states, the parameters and the forces, or of a gradient in them.
pub(crate) type Rows = [Buffer; 3];

/// The states that a forward run kept, and which members failed.
#[derive(Debug)]
pub(crate) struct Tapes {
    states: Buffer,
    stride: usize,
    statuses: Vec<f64>,
}

/// A batch on a GPU. Of the batch's own rows, only the parameters are read.
pub(crate) struct Launcher<'a> {
    pub gpu: &'a (dyn Gpu + 'static),
    pub program: &'a Program,
    pub batch: Batch<'a>,
    pub rows: &'a Rows,
}

impl Launcher<'_> {
    /// Fills `outputs` as [`Batch::forward`] would, and keeps tapes if the run `is_taped`.
    pub fn forward(&self, directions: &[Direction], is_taped: bool, outputs: &Buffer) -> Result<Tapes> {
        let Batch { run, members, .. } = self.batch;
        let reals = |stride: usize| {
            run.ticks().checked_div(stride).map_or(0, |later| (1 + later) * members * run.model.layout.state_len)
        };
        let stride = match is_taped {
            false => 0,
            true if reals(1) * REAL <= self.gpu.limits()?.free_bytes / 4 => 1,
            true => run.checkpoint_interval(),
        };
        let tapes = Tapes { states: self.gpu.reals(reals(stride))?, stride, statuses: vec![0.0; members] };
        let statuses =
            self.run(Packing::new(&self.batch, directions, false), outputs, &tapes, [&self.gpu.reals(0)?; 3])?;
        Ok(Tapes { statuses, ..tapes })
    }

    /// Fills `gradients`, which must be zero, as [`Batch::backward`] would.
    pub fn backward(&self, tapes: &Tapes, seeds: &Buffer, gradients: &Rows) -> Result<()> {
        let statuses = self.run(Packing::new(&self.batch, &[], true), seeds, tapes, gradients.each_ref())?;
        let newly_failed = statuses.iter().zip(&tapes.statuses).find_map(|(&now, &before)| self.failure(now - before));
        newly_failed.map_or(Ok(()), |time| Err(Error::diverged(time)))
    }

    /// For each member, the time at which it diverged.
    pub fn diverged(&self, tapes: &Tapes) -> Vec<Option<f64>> {
        tapes.statuses.iter().map(|&status| self.failure(status)).collect()
    }

    /// A status is 0, or the ticks up to the end of the step that failed, which may be a part of one.
    fn failure(&self, status: f64) -> Option<f64> {
        let tick = (status.ceil() as usize).checked_sub(1)?;
        Some(self.batch.run.tick(tick).part([0.0, status - tick as f64], None).to)
    }

    /// Returns the members' statuses.
    fn run(&self, mut packing: Packing, outputs: &Buffer, tapes: &Tapes, gradients: [&Buffer; 3]) -> Result<Vec<f64>> {
        let Self { gpu, program, batch: Batch { run, members, .. }, rows: [initial, parameters, forces] } = *self;
        let (layout, arrays, limits, header) = (&run.model.layout, program.arrays, gpu.limits()?, &mut packing.header);
        [header.initial_len, header.forces_len] = [initial, forces].map(|rows| rows.bytes / REAL / members);
        header.frame_len = run.forces.frame_len(layout);
        header.tape_stride = tapes.stride;
        header.tape_states = tapes.states.bytes / REAL / members / layout.state_len;
        header.interval = if tapes.stride > 0 { run.checkpoint_interval() } else { 0 };
        header.slice = limits.cycles;
        let replayed = header.is_backward * (tapes.stride + 1) * layout.state_len;
        // Each block's memory starts on a line of the cache.
        header.block_len =
            (arrays.work_len + (header.tangents + header.is_backward) * layout.len + replayed).next_multiple_of(16);

        let affordable = (limits.free_bytes / 2 / REAL / header.block_len).max(1);
        let blocks = members.min(limits.multiprocessors * arrays.resident).min(affordable);
        let shape = Shape { blocks, threads: arrays.threads, shared_bytes: arrays.shared_len * REAL };
        let activity = if header.is_backward == 1 { "finding gradients" } else { "simulating" };
        let (work, counts, statuses) =
            (gpu.reals(blocks * header.block_len)?, gpu.upload(&[0_u64; 3])?, gpu.upload(&tapes.statuses)?);
        let (wholes, reals) = (gpu.upload(&packing.wholes()?)?, gpu.upload(&packing.reals)?);
        let [of_state, of_parameters, of_forces] = gradients;
        let inputs = [&program.tables, &wholes, &reals, &work, &counts, parameters, initial, forces];
        let buffers = [&inputs[..], &[outputs, &statuses, &tapes.states, of_parameters, of_state, of_forces]].concat();
        let task = Task::new(activity, members * (run.ticks() + 1));
        loop {
            run.check_stop()?;
            gpu.launch(&program.source, shape, &buffers)?;
            // The members that have been taken from the queue, those that are finished, and the ticks of all.
            let counts: Vec<u64> = gpu.download(&counts)?;
            task.reach(counts[2] as usize);
            if counts[1] as usize == members {
                return gpu.download(&statuses);
            }
        }
    }
}
