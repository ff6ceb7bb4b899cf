//! What a tensor has to be for the solver to read it.

use crate::error::{Error, Result};
use candle_core::Tensor;

/// Checks that `tensor` is a batch of `shape`, on a device that the solver can read.
pub(super) fn check_shape(name: &str, tensor: &Tensor, shape: &[usize]) -> Result<()> {
    if !(tensor.device().is_cpu() || cfg!(feature = "cuda") && tensor.device().is_cuda()) {
        return Err(Error::input(
            name,
            "the tensor is not on the CPU; move it there, or for CUDA turn on the feature `cuda`",
        ));
    }
    match tensor.dims() {
        [batch, rest @ ..] if *batch > 0 && rest == shape => Ok(()),
        actual => Err(Error::input(
            name,
            format!("expected a batch dimension and then {shape:?}, but the shape is {actual:?}"),
        )),
    }
}
