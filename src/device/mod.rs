//! Where to compute, and the little that a GPU has to offer for it.

mod cache;
mod context;
mod driver;
mod emulator;
mod gpu;
mod installed;
mod library;
mod nvrtc;
mod processor;
#[cfg(all(test, unix))]
mod tests;

pub(crate) use emulator::{Emulator, HOPPER};
pub(crate) use gpu::{Buffer, Gpu, Limits, Shape, WARP};
pub(crate) use installed::{choose_nvrtc, nvrtc_paths};
pub use processor::Device;
