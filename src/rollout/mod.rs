//! Runs of a scene with their derivatives, on plain arrays and on either device.

mod engine;
mod leg;
mod prepared;
mod setup;
mod simulator;
mod state;
mod steering;
mod tape;
#[cfg(test)]
mod tests;

pub(crate) use engine::{Tapes, each};
pub(crate) use leg::{Leg, Standing, batch_size};
pub(crate) use prepared::{Prepared, Quantity};
pub(crate) use setup::{Setup, Steps};
pub use simulator::{ArrayInputs, ArrayRollout, ArraySimulator};
pub use state::ArrayState;
pub use tape::{ArrayGradients, ArrayTape};
