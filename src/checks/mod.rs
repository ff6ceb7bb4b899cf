//! Checks that users can run: derivatives against differences, and a GPU against the CPU.

mod device;
mod gradients;
mod kernel_costs;
#[cfg(test)]
mod kernel_tests;

pub use device::{DeviceCheck, check_device, timed_scenes};
pub use gradients::{GradientCheck, check_gradients};
pub use kernel_costs::{KernelCosts, kernel_costs};
