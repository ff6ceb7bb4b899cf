//! Whole runs without gradients, by any solver.

mod prediction;
mod trajectory;

pub use prediction::{predict, track};
pub use trajectory::{Trajectory, simulate, simulate_along};
