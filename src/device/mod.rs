//! Where to compute, and the little that a GPU has to offer for it.

mod driver;
#[cfg(test)]
pub(crate) mod emulator;
pub(crate) mod nvrtc;

use crate::error::Result;
use std::any::Any;
use std::sync::Arc;
use zerocopy::{Immutable, IntoBytes};

/// The name of every program's one kernel.
pub(crate) const KERNEL: &str = "rollouts";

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
        Ok(Self(Some(Arc::new(driver::Driver::open(ordinal)?))))
    }

    /// `CPU`, or the GPU's model.
    pub fn name(&self) -> String {
        self.0.as_ref().map_or("CPU".to_owned(), |gpu| gpu.name())
    }
}

/// Memory on a GPU.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub address: u64,
    pub bytes: usize,
    /// Frees the memory when it is dropped, unless the memory is borrowed.
    pub owner: Box<dyn Any + Send + Sync>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// Bytes of shared memory that one block may have.
    pub shared_bytes: usize,
    pub free_bytes: usize,
    /// Blocks that are enough to keep the GPU busy.
    pub blocks: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

pub(crate) trait Gpu: Send + Sync + std::fmt::Debug {
    fn name(&self) -> String;
    /// Which of the machine's GPUs this is.
    #[cfg(feature = "cuda")]
    fn ordinal(&self) -> usize;
    fn limits(&self) -> Result<Limits>;
    fn zeros(&self, bytes: usize) -> Result<Buffer>;
    fn upload_bytes(&self, bytes: &[u8]) -> Result<Buffer>;
    fn download_bytes(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()>;
    /// Compiles `source` unless it has before, and runs its [`KERNEL`] on `buffers` to the end.
    fn launch(&self, source: &str, shape: Shape, buffers: &[&Buffer]) -> Result<()>;
}

impl dyn Gpu {
    pub fn upload<T: IntoBytes + Immutable>(&self, values: &[T]) -> Result<Buffer> {
        self.upload_bytes(values.as_bytes())
    }

    pub fn reals(&self, count: usize) -> Result<Buffer> {
        self.zeros(count.saturating_mul(size_of::<f64>()))
    }

    pub fn download(&self, buffer: &Buffer) -> Result<Vec<f64>> {
        let mut values = vec![0.0; buffer.bytes / size_of::<f64>()];
        if !values.is_empty() {
            self.download_bytes(buffer, values.as_mut_bytes())?;
        }
        Ok(values)
    }
}
