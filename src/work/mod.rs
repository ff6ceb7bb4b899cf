//! What long work needs of the machine, and how far it has come.

mod cancel;
mod memory;
mod progress;

pub use cancel::cancel_with;
pub(crate) use cancel::check_cancelled;
pub(crate) use memory::{check_memory, has_room};
pub(crate) use progress::Task;
pub use progress::{TaskState, current_task, watch_tasks};
