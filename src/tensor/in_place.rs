//! The rollout on candle's own CUDA tensors, with no copy through the host.

use super::op::RolloutOp;
use crate::cuda::{self, Launcher, Rows};
use crate::device::Buffer;
use crate::rollout::{Tapes, each};
use candle_core::backend::BackendDevice;
use candle_core::cuda::cudarc::driver::DevicePtr;
use candle_core::{CudaStorage, Error, Layout, Result, Shape, Storage, Tensor};

/// The memory of a contiguous tensor, once all work on it is done. The tensor must outlive it.
fn borrow(storage: &CudaStorage, layout: &Layout) -> Result<Buffer> {
    storage.device.synchronize()?;
    let (stream, real) = (storage.device.cuda_stream(), size_of::<f64>());
    let address = storage.as_cuda_slice::<f64>()?.device_ptr(&stream).0 + (real * layout.start_offset()) as u64;
    Ok(Buffer { address, bytes: real * layout.shape().elem_count(), owner: Box::new(()) })
}

fn borrow_tensor(tensor: &Tensor) -> Result<Buffer> {
    let (storage, layout) = tensor.storage_and_layout();
    let Storage::Cuda(storage) = &*storage else {
        return Err(Error::msg("the rollout's tensors are on different devices"));
    };
    borrow(storage, layout)
}

impl RolloutOp {
    fn launch<T>(&self, rows: &Rows, work: impl FnOnce(Launcher<'_>) -> crate::error::Result<T>) -> Result<T> {
        let engine = &self.leg.prepared().setup.engine;
        let gpu = engine.gpu().ok_or_else(|| Error::msg("the tensors are on a GPU, and the scene is not"))?;
        engine.launcher(gpu, &self.leg.batch(&[], &[]), rows).and_then(work).map_err(Error::wrap)
    }

    pub(super) fn forward_in_place(&self, inputs: [(&CudaStorage, &Layout); 3]) -> Result<(CudaStorage, Shape)> {
        let device = &inputs[0].0.device;
        let shape = Shape::from((self.leg.members(), self.leg.output_lens()[1]));
        let result = CudaStorage::wrap_cuda_slice(device.alloc_zeros::<f64>(shape.elem_count())?, device.clone());
        let (rows, outputs) = (
            each(&inputs, |(storage, layout)| borrow(storage, layout))?,
            borrow(&result, &Layout::contiguous(&shape))?,
        );
        self.launch(&rows, |launcher| {
            let tapes = launcher.forward(&[], self.is_tracked, &outputs)?;
            self.diverged.get_or_init(|| launcher.diverged(&tapes));
            self.tapes.get_or_init(|| Tapes::Gpu(tapes));
            Ok(())
        })?;
        Ok((result, shape))
    }

    pub(super) fn backward_in_place(
        &self,
        inputs: [&Tensor; 3],
        tapes: &cuda::Tapes,
        seeds: &Tensor,
    ) -> Result<[Tensor; 3]> {
        let (seeds, gradients) = (seeds.contiguous()?, each(&inputs, |input| input.zeros_like())?);
        let (rows, targets, pulls) =
            (each(&inputs, |input| borrow_tensor(input))?, each(&gradients, borrow_tensor)?, borrow_tensor(&seeds)?);
        self.launch(&rows, |launcher| launcher.backward(tapes, &pulls, &targets))?;
        Ok(gradients)
    }
}
