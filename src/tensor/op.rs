//! A rollout as one candle operation, whose backward pass is the adjoint.

use crate::rollout::{Leg, Tapes, each};
use candle_core::{CpuStorage, CustomOp3, Error, Layout, Result, Shape, Tensor};
use std::sync::{Arc, OnceLock};

/// Takes rows of states, parameters and forces, and gives the leg's outputs. The leg has the
/// parameters' values already, on the host, wherever their tensor is.
pub(super) struct RolloutOp {
    pub leg: Arc<Leg>,
    pub is_tracked: bool,
    /// Where the forward pass leaves the times at which members diverged.
    pub diverged: Arc<OnceLock<Vec<Option<f64>>>>,
    pub tapes: OnceLock<Tapes>,
}

impl RolloutOp {
    pub fn new(leg: Leg, is_tracked: bool) -> Self {
        Self { leg: Arc::new(leg), is_tracked, diverged: Arc::default(), tapes: OnceLock::new() }
    }

    fn backward_on_host(&self, inputs: [&Tensor; 3], tapes: &Tapes, seeds: &Tensor) -> Result<[Tensor; 3]> {
        let [states, forces, seeds] =
            each(&[inputs[0], inputs[2], seeds], |tensor| tensor.flatten_all()?.to_vec1::<f64>())?;
        let gradient = self.leg.backward(&states, &forces, tapes, &seeds).map_err(Error::wrap)?;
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
        let (states, forces) = (values(states, l1)?, values(forces, l3)?);
        let outputs = if self.is_tracked {
            let (outputs, tapes) = self.leg.record(states, forces).map_err(Error::wrap)?;
            self.tapes.get_or_init(|| tapes);
            outputs
        } else {
            self.leg.run(states, forces).map_err(Error::wrap)?
        };
        self.diverged.get_or_init(|| outputs.diverged);
        Ok((CpuStorage::F64(outputs.values), (self.leg.members(), self.leg.output_lens()[1]).into()))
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
