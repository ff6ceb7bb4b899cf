//! The choice between the CPU and a GPU.

use super::driver::{Driver, LIBRARY};
use super::gpu::Gpu;
use super::installed::nvrtc_paths;
use crate::error::Result;
use crate::files::cache_folder;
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
    /// If the driver or that GPU is missing, or an NVRTC that suits them. The message names the package that would.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        let driver = Driver::open(LIBRARY.as_ref(), ordinal, nvrtc_paths(), cache_folder().join("kernels"))?;
        Ok(Self(Some(Arc::new(driver))))
    }

    /// `CPU`, or the GPU's model.
    pub fn name(&self) -> String {
        self.0.as_ref().map_or("CPU".to_owned(), |gpu| gpu.name())
    }
}
