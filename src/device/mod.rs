//! Where to compute, and the little that a GPU has to offer for it.

mod driver;
#[cfg(test)]
pub(crate) mod emulator;
mod gpu;
pub(crate) mod nvrtc;
mod processor;

pub(crate) use gpu::{Buffer, Gpu, Shape};
pub use processor::Device;
