//! Tasks that count their work, for the command to show. Unless it watches, a task costs nothing.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
/// The oldest first, so a task comes before its parts.
static RUNNING: Mutex<Vec<Arc<Count>>> = Mutex::new(Vec::new());

#[derive(Debug)]
struct Count {
    activity: String,
    started: Instant,
    done: AtomicUsize,
    total: usize,
    is_search: bool,
}

/// Some work that is going on until this is dropped.
#[derive(Debug)]
pub(crate) struct Task(Option<Arc<Count>>);

/// How far a task has come.
#[derive(Clone, Debug)]
pub struct TaskState {
    /// A few words for people.
    pub activity: String,
    /// From 0 to 1.
    pub share: f64,
    /// Since it began.
    pub elapsed: Duration,
    /// Whether the share is only a guess, since the task goes on until it converges.
    pub is_search: bool,
}

fn running() -> MutexGuard<'static, Vec<Arc<Count>>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Task {
    /// One of `total` like parts.
    pub fn new(activity: &str, total: usize) -> Self {
        Self::start(activity, total, false)
    }

    /// One that iterates until it converges, which usually takes this many iterations.
    pub fn search(activity: &str, usual: usize) -> Self {
        Self::start(activity, usual, true)
    }

    fn start(activity: &str, total: usize, is_search: bool) -> Self {
        Self(IS_WATCHED.load(Relaxed).then(|| {
            let (activity, started) = (activity.to_owned(), Instant::now());
            let count = Arc::new(Count { activity, started, done: AtomicUsize::new(0), total, is_search });
            running().push(Arc::clone(&count));
            count
        }))
    }

    /// Counts some more parts as done.
    pub fn advance(&self, parts: usize) {
        self.0.iter().for_each(|count| _ = count.done.fetch_add(parts, Relaxed));
    }

    /// Says how many parts are done in all.
    pub fn reach(&self, done: usize) {
        self.0.iter().for_each(|count| count.done.store(done, Relaxed));
    }

    /// Counts the work that gave `result` as one part.
    pub fn count<T>(&self, result: T) -> T {
        self.advance(1);
        result
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.iter().for_each(|count| running().retain(|other| !Arc::ptr_eq(other, count)));
    }
}

impl Count {
    fn state(&self) -> TaskState {
        let (done, total) = (self.done.load(Relaxed) as f64, self.total.max(1) as f64);
        // A search is never taken to be almost done, however long it has run.
        let left = if self.is_search { (total - done).max(0.25 * done) } else { (total - done).max(0.0) };
        let (share, elapsed) = (done / (done + left), self.started.elapsed());
        TaskState { activity: self.activity.clone(), share, elapsed, is_search: self.is_search }
    }
}

/// Makes tasks count from now on.
pub fn watch_tasks() {
    IS_WATCHED.store(true, Relaxed);
}

/// The outermost task that has got anywhere, or else the outermost.
pub fn current_task() -> Option<TaskState> {
    let running = running();
    running.iter().find(|count| count.done.load(Relaxed) > 0).or(running.first()).map(|count| count.state())
}
