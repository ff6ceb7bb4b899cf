//! Checks that users can run: derivatives against differences, and a GPU against the CPU.

mod device;
mod gradients;
#[cfg(test)]
mod kernel_tests;

pub use device::{DeviceCheck, check_device};
pub use gradients::{GradientCheck, check_gradients};
