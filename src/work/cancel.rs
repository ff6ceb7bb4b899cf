//! Lets a host end all work on some threads, whichever call it came from.

use crate::error::{Error, Result};
use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static FLAG: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// From now on, work on this thread fails with [`Error::Interrupted`] at its next step while `flag` is raised.
pub fn cancel_with(flag: Arc<AtomicBool>) {
    FLAG.with(|own| _ = own.set(flag));
}

pub(crate) fn check_cancelled() -> Result<()> {
    let is_raised = FLAG.with(|own| own.get().is_some_and(|flag| flag.load(Ordering::Relaxed)));
    if is_raised { Err(Error::Interrupted) } else { Ok(()) }
}
