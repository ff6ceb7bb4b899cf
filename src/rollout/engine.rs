//! Sends a batch to the scene's device.

use crate::cuda::{self, Launcher, Program, Rows};
use crate::device::{Device, Gpu};
use crate::error::Result;
use crate::solver::{Batch, Clock, Direction, Outputs, Readout, Run, Settling, Tape};
use std::sync::OnceLock;

/// What a batch's backward pass needs.
#[derive(Debug)]
pub(crate) enum Tapes {
    Cpu(Vec<Option<Tape>>),
    Gpu(cuda::Tapes),
}

/// Serves batches of one model.
#[derive(Debug)]
pub(crate) struct Engine {
    device: Device,
    /// Whether a batch of one stays on the CPU, where it is faster.
    pub keeps_single_runs: bool,
    program: OnceLock<Program>,
}

impl Engine {
    pub fn new(device: Device) -> Self {
        Self { device, keeps_single_runs: false, program: OnceLock::new() }
    }

    pub fn gpu(&self) -> Option<&(dyn Gpu + 'static)> {
        self.device.0.as_deref()
    }

    fn gpu_for(&self, batch: &Batch<'_>) -> Option<&(dyn Gpu + 'static)> {
        self.gpu().filter(|_| batch.members > 1 || !self.keeps_single_runs)
    }

    pub fn launcher<'a>(
        &'a self,
        gpu: &'a (dyn Gpu + 'static),
        batch: &Batch<'a>,
        rows: &'a Rows,
    ) -> Result<Launcher<'a>> {
        let Run { model, clock, .. } = batch.run;
        let program = match self.program.get() {
            Some(program) => program,
            None => Program::new(model, gpu).map(|program| self.program.get_or_init(|| program))?,
        };
        let is_stepped = clock.settling == Settling::Solved && !model.has_potential;
        let clock = if is_stepped { Clock { settling: Settling::Stepped, ..clock } } else { clock };
        Ok(Launcher { gpu, program, batch: Batch { run: Run { clock, ..batch.run }, ..*batch }, rows })
    }

    fn forward_on(
        &self,
        gpu: &(dyn Gpu + 'static),
        batch: &Batch<'_>,
        directions: &[Direction],
        is_taped: bool,
    ) -> Result<(Outputs, Tapes)> {
        let rests = find_rests(batch)?;
        let initial = rests.as_ref().map(|rests| &rests.values[..]).or(batch.run.initial);
        let batch = &Batch { run: Run { initial, ..batch.run }, ..*batch };
        let (rows, outputs) =
            (upload(gpu, batch)?, gpu.reals(batch.members * (1 + directions.len()) * batch.readout.len)?);
        let launcher = self.launcher(gpu, batch, &rows)?;
        let tapes = launcher.forward(directions, is_taped, &outputs)?;
        let (values, diverged) = (gpu.download(&outputs)?, launcher.diverged(&tapes));
        Ok((Outputs { values, diverged, clock: batch.run.clock }, Tapes::Gpu(tapes)))
    }

    /// The outputs, with their derivatives along `directions`.
    pub fn forward(&self, batch: &Batch<'_>, directions: &[Direction]) -> Result<Outputs> {
        match self.gpu_for(batch) {
            Some(gpu) => Ok(self.forward_on(gpu, batch, directions, false)?.0),
            None => batch.forward(directions),
        }
    }

    pub fn record(&self, batch: &Batch<'_>) -> Result<(Outputs, Tapes)> {
        match self.gpu_for(batch) {
            Some(gpu) => self.forward_on(gpu, batch, &[], true),
            None => batch.record().map(|(outputs, tapes)| (outputs, Tapes::Cpu(tapes))),
        }
    }

    /// `seeds` is a loss's gradient in the outputs. Returns its gradient in the inputs, row by row.
    pub fn backward(&self, batch: &Batch<'_>, tapes: &Tapes, seeds: &[f64]) -> Result<Direction> {
        let (gpu, tapes) = match (self.gpu(), tapes) {
            (_, Tapes::Cpu(tapes)) => return batch.backward(tapes, seeds),
            (gpu, Tapes::Gpu(tapes)) => (gpu.expect("only a GPU makes these tapes"), tapes),
        };
        let rows = upload(gpu, batch)?;
        let gradients = each(&rows, |like| gpu.zeros(like.bytes))?;
        self.launcher(gpu, batch, &rows)?.backward(tapes, &gpu.upload(seeds)?, &gradients)?;
        let [state, parameters, forces] = each(&gradients, |rows| gpu.download(rows))?;
        Ok(Direction { parameters, state, forces })
    }
}

/// Each member's state at rest, if the batch is to settle. The search needs a factorisation, so the CPU
/// makes it, and the GPU's own static step from there gives the derivatives. A member with no rest is NaN, and fails there.
fn find_rests(batch: &Batch<'_>) -> Result<Option<Outputs>> {
    let (clock, layout) = (batch.run.clock, &batch.run.model.layout);
    if clock.settling != Settling::Solved || clock.taken > 0 || !batch.run.model.has_potential {
        return Ok(None);
    }
    let (run, readout) =
        (Run { clock: Clock { steps: 0, ..clock }, ..batch.run }, Readout::new().with_state(layout, 0));
    Batch { run, readout: &readout, ..*batch }.forward(&[]).map(Some)
}

/// `array::try_map`, which is not stable yet.
pub(crate) fn each<'a, T, U, E>([a, b, c]: &'a [T; 3], convert: impl Fn(&'a T) -> Result<U, E>) -> Result<[U; 3], E> {
    Ok([convert(a)?, convert(b)?, convert(c)?])
}

fn upload(gpu: &(dyn Gpu + 'static), Batch { run, .. }: &Batch<'_>) -> Result<Rows> {
    each(&[run.initial.unwrap_or_default(), run.parameters, run.forces.values], |rows| gpu.upload(rows))
}
