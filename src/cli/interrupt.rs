//! Ctrl-C, for the commands that keep their result so far.

use super::outputs::warn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What shells report for a command that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// The first Ctrl-C raises the flag; a second ends the program at once.
pub fn stop_on_ctrl_c() -> Arc<AtomicBool> {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&stop);
    let handler = ctrlc::set_handler(move || {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
    warn(handler.err().map(|error| format!("Ctrl-C will not keep the result so far ({error})")).as_slice());
    stop
}
