//! What long work needs of the machine, and how far it has come.

mod memory;
mod progress;

pub(crate) use memory::{check_memory, has_room};
pub(crate) use progress::Task;
pub use progress::{TaskState, current_task, watch_tasks};
