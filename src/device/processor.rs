//! The choice between the CPU and a GPU.

use super::driver::Driver;
use super::gpu::Gpu;
use crate::error::Result;
use std::sync::Arc;

/// The processor that runs a scene; see [`Scene::on`](crate::Scene::on).
#[derive(Clone, Debug, Default)]
pub struct Device(pub(crate) Option<Arc<dyn Gpu>>);

impl Device {
    /// The CPU, with rayon's threads. This is the default.
    pub fn cpu() -> Self {
        Self(None)
    }

    /// An NVIDIA GPU, counted from 0. It runs one cloth on each thread block, so it pays for
    /// batches, and is slower than the CPU for one cloth.
    ///
    /// # Errors
    /// If the driver, NVRTC or that GPU is missing.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Ok(Self(Some(Arc::new(Driver::open(ordinal)?))))
    }

    /// `CPU`, or the GPU's model.
    pub fn name(&self) -> String {
        self.0.as_ref().map_or("CPU".to_owned(), |gpu| gpu.name())
    }
}
