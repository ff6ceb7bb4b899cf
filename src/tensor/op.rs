//! A rollout as one candle operation, whose backward pass is the adjoint.

use super::Shared;
use super::state::State;
use crate::rollout::{Tapes, each};
use crate::solver::{Batch, Clock, FrameForces, Readout, Run};
use candle_core::{CpuStorage, CustomOp3, Error, Layout, Result, Shape, Tensor};
use std::sync::{Arc, OnceLock};

/// Takes rows of states, parameters and forces. Gives rows of the positions in every frame, if
/// they are shown, and then of the last state.
pub(super) struct RolloutOp {
    pub shared: Arc<Shared>,
    clock: Clock,
    pub readout: Readout,
    /// On the host, wherever the tensor is.
    parameters: Vec<f64>,
    pub is_tracked: bool,
    /// Where the forward pass leaves the times at which members diverged.
    pub diverged: Arc<OnceLock<Vec<Option<f64>>>>,
    pub tapes: OnceLock<Tapes>,
}

impl RolloutOp {
    /// Without a `state`, the run starts from the scene's flat cloth.
    pub fn new(
        shared: Arc<Shared>,
        state: Option<&State>,
        parameters: Vec<f64>,
        frames: usize,
        shows_frames: bool,
        is_tracked: bool,
    ) -> Self {
        let (clock, layout) = (shared.setup.clock(shared.substeps, frames), &shared.setup.model.layout);
        let taken = state.map_or(0, |state| state.frames * shared.substeps);
        let readout = if shows_frames { Readout::frames(layout, frames, shared.substeps) } else { Readout::new() };
        Self {
            // The cloth settles once, as its first state is made.
            clock: Clock { taken, settles: clock.settles && state.is_none(), ..clock },
            readout: readout.with_state(layout, clock.steps),
            shared,
            parameters,
            is_tracked,
            diverged: Arc::default(),
            tapes: OnceLock::new(),
        }
    }

    pub fn batch<'a>(&'a self, members: usize, states: &'a [f64], forces: &'a [f64]) -> Batch<'a> {
        let (initial, forces) =
            ((!states.is_empty()).then_some(states), FrameForces { values: forces, substeps: self.shared.substeps });
        Batch {
            run: Run { initial, forces, ..self.shared.setup.run(&self.parameters, self.clock) },
            members,
            readout: &self.readout,
        }
    }

    fn backward_on_host(&self, inputs: [&Tensor; 3], tapes: &Tapes, seeds: &Tensor) -> Result<[Tensor; 3]> {
        let [states, forces, seeds] =
            each(&[inputs[0], inputs[2], seeds], |tensor| tensor.flatten_all()?.to_vec1::<f64>())?;
        let batch = self.batch(inputs[0].dim(0)?, &states, &forces);
        let gradient = self.shared.setup.engine.backward(&batch, tapes, &seeds).map_err(Error::wrap)?;
        let rows = [(gradient.state, inputs[0]), (gradient.parameters, inputs[1]), (gradient.forces, inputs[2])];
        each(&rows, |(values, like)| Tensor::from_slice(values, like.shape(), like.device()))
    }
}

impl CustomOp3 for RolloutOp {
    fn name(&self) -> &'static str {
        "yarnfit-rollout"
    }

    fn cpu_fwd(
        &self,
        states: &CpuStorage,
        l1: &Layout,
        _: &CpuStorage,
        _: &Layout,
        forces: &CpuStorage,
        l3: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f64]> {
            Ok(&storage.as_slice()?[layout.start_offset()..][..layout.shape().elem_count()])
        }
        let (engine, batch) =
            (&self.shared.setup.engine, self.batch(l1.dims()[0], values(states, l1)?, values(forces, l3)?));
        let outputs = if self.is_tracked {
            engine.record(&batch).map(|(outputs, tapes)| (self.tapes.get_or_init(|| tapes), outputs).1)
        } else {
            engine.forward(&batch, &[])
        };
        let outputs = outputs.map_err(Error::wrap)?;
        self.diverged.get_or_init(|| outputs.diverged);
        Ok((CpuStorage::F64(outputs.values), (batch.members, self.readout.len).into()))
    }

    #[cfg(feature = "cuda")]
    fn cuda_fwd(
        &self,
        s1: &candle_core::CudaStorage,
        l1: &Layout,
        s2: &candle_core::CudaStorage,
        l2: &Layout,
        s3: &candle_core::CudaStorage,
        l3: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        self.forward_in_place([(s1, l1), (s2, l2), (s3, l3)])
    }

    fn bwd(
        &self,
        states: &Tensor,
        parameters: &Tensor,
        forces: &Tensor,
        _: &Tensor,
        seeds: &Tensor,
    ) -> Result<(Option<Tensor>, Option<Tensor>, Option<Tensor>)> {
        let inputs = [states, parameters, forces];
        let gradients = match self.tapes.get().ok_or_else(|| Error::msg("the rollout kept no tape"))? {
            #[cfg(feature = "cuda")]
            Tapes::Gpu(tapes) if seeds.device().is_cuda() => self.backward_in_place(inputs, tapes, seeds),
            tapes => self.backward_on_host(inputs, tapes, seeds),
        }?;
        Ok([0, 1, 2].map(|input| inputs[input].track_op().then(|| gradients[input].clone())).into())
    }
}
