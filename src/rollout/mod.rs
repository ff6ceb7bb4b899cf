//! Runs of a scene with their derivatives, on plain arrays.

mod engine;
mod setup;

pub(crate) use engine::{Tapes, each};
pub(crate) use setup::Setup;
