//! What the simulator needs of a GPU: memory, and a way to run a program on it.

use crate::error::Result;
use std::any::Any;
use std::ffi::CStr;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The name of every program's one kernel.
pub(crate) const KERNEL: &CStr = c"rollouts";
/// The threads that run in step.
pub(crate) const WARP: usize = 32;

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
    pub multiprocessors: usize,
    /// The most that a block may have.
    pub threads: usize,
    /// Bytes of shared memory that one block may have, and that all on one multiprocessor may.
    pub shared_bytes: usize,
    pub shared_bytes_in_all: usize,
    pub free_bytes: usize,
    /// The clock cycles after which a launch should end.
    pub cycles: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
}

pub(crate) trait Gpu: Send + Sync + std::fmt::Debug {
    fn name(&self) -> String;
    /// Which of the machine's GPUs this is, if it is a real one.
    fn ordinal(&self) -> Option<usize>;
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

    pub fn download<T: FromBytes + IntoBytes + Clone>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        let mut values = vec![T::new_zeroed(); buffer.bytes / size_of::<T>()];
        if !values.is_empty() {
            self.download_bytes(buffer, values.as_mut_bytes())?;
        }
        Ok(values)
    }
}
