//! The rollout on arrays, wrapped as candle operations.

#[cfg(feature = "cuda")]
mod in_place;
mod op;
mod shape;
mod simulator;
mod state;

pub use simulator::Simulator;
pub use state::{Rollout, State};
