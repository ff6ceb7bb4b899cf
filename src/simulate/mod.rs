//! Whole runs without gradients, by any solver.

mod grips;
mod obj_frames;
mod prediction;
mod saving;
mod trajectory;

pub use grips::GripLoad;
pub use obj_frames::claim_obj_frames;
pub use prediction::{predict, track};
pub use trajectory::{Trajectory, simulate, simulate_along};
