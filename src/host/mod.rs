//! What the `yarnfit` command, the Python package and the benchmarks need beyond the library's interface, such as state that belongs to the whole process.
//! It may change in any release.

mod binding;

pub use crate::checks::{KernelCosts, kernel_costs, timed_scenes};
pub use crate::files::{
    FIT_FILES, LAB_FILES, PLAN_FILES, SWEEP_FILES, claim_output, discard_drafts, guard_inputs, take_notes, write_new,
};
pub use crate::numbers::sum_up;
pub use crate::simulate::claim_obj_frames;
pub use crate::work::{TaskState, cancel_with, current_task, watch_tasks};
pub use binding::*;
