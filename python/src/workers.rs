//! Runs the library's work without the GIL, while the calling thread watches for Ctrl-C.
//!
//! Each call has a pool of threads to itself, so that it can be cancelled alone. A forked process has none of its
//! parent's threads, and makes new pools.

use crate::errors::raise;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Locked only under the GIL, so never while the process forks.
static IDLE: Mutex<Vec<Workers>> = Mutex::new(Vec::new());
static FIRST_PROCESS: AtomicU32 = AtomicU32::new(0);

struct Workers {
    pool: rayon::ThreadPool,
    cancel: Arc<AtomicBool>,
    process: u32,
}

fn idle(_gil: Python<'_>) -> MutexGuard<'static, Vec<Workers>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers {
    fn take(py: Python<'_>) -> PyResult<Self> {
        let process = std::process::id();
        while let Some(workers) = idle(py).pop() {
            if workers.process == process {
                return Ok(workers);
            }
            // To drop it would signal threads that are not there.
            std::mem::forget(workers);
        }
        let cancel = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&cancel);
        let builder =
            rayon::ThreadPoolBuilder::new().start_handler(move |_| yarnfit::host::cancel_with(Arc::clone(&flag)));
        Ok(Self { pool: builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?, cancel, process })
    }
}

/// Called as the module is imported.
pub fn note_process() {
    FIRST_PROCESS.store(std::process::id(), Relaxed);
}

/// Whether rayon's global pool may have been made by a parent, which leaves it without threads here.
pub fn is_forked() -> bool {
    FIRST_PROCESS.load(Relaxed) != std::process::id()
}

pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> yarnfit::Result<T> + Send) -> PyResult<T> {
    run_and_listen(py, |_open_until_done: SyncSender<()>| work(), |_, ()| Ok(()))
}

/// [`run`], while the calling thread hears what the work sends. If that fails, the work is cancelled.
pub fn run_and_listen<T: Send, M: Send>(
    py: Python<'_>,
    work: impl FnOnce(SyncSender<M>) -> yarnfit::Result<T> + Send,
    mut hear: impl FnMut(Python<'_>, M) -> PyResult<()> + Send,
) -> PyResult<T> {
    let (workers, mut result) = (Workers::take(py)?, Err(yarnfit::Error::Interrupted));
    let heard: PyResult<()> = py.detach(|| {
        workers.pool.in_place_scope(|scope| {
            let (sender, receiver) = sync_channel(0);
            scope.spawn(|_| result = work(sender));
            loop {
                let message = match receiver.recv_timeout(BETWEEN_LOOKS) {
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    message => message.ok(),
                };
                Python::attach(|py| py.check_signals().and_then(|()| message.map_or(Ok(()), |it| hear(py, it))))
                    .inspect_err(|_| workers.cancel.store(true, Relaxed))?;
            }
        })
    });
    workers.cancel.store(false, Relaxed);
    idle(py).push(workers);
    heard.and(result.map_err(raise))
}
