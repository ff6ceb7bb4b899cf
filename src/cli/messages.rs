//! All that goes to standard error: messages, warnings and progress. If it cannot be written, the work goes on.

use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use yarnfit::host::{self, TaskState};

/// Work that is over sooner shows no progress: on a terminal, and in a log.
const QUIET_ON_A_TERMINAL: Duration = Duration::from_millis(500);
const QUIET_IN_A_LOG: Duration = Duration::from_secs(2);
/// A log gets a line after each tenth of the time so far, within these bounds.
const BETWEEN_LINES: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(60)];
/// The bar's length.
const STEPS: f64 = 1e3;
const LONGEST_WARNING: usize = 400;

/// Hidden unless standard error is a terminal.
static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style = ProgressStyle::with_template("{bar:20} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(STEPS as u64).with_style(style)
});

/// Names from a file must not be able to steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// Runs `write` with the bar out of its way.
pub fn above_the_bar<T>(write: impl FnOnce() -> T) -> T {
    if BAR.message().is_empty() { write() } else { BAR.suspend(write) }
}

/// Writes a line.
pub fn say(text: impl ToString) {
    let line = printable(&text.to_string()) + "\n";
    _ = above_the_bar(|| io::stderr().write_all(line.as_bytes()));
}

pub fn warn(warnings: &[String]) {
    for warning in host::sum_up(warnings) {
        let shown = warning.floor_char_boundary(LONGEST_WARNING);
        say(format!("warning: {}{}", &warning[..shown], if shown < warning.len() { " ..." } else { "" }));
    }
}

/// Takes the bar off the terminal for good.
pub fn end_progress() {
    BAR.set_message("");
    BAR.finish_and_clear();
}

fn in_words(duration: Duration) -> String {
    match duration.as_secs_f64().round().max(1.0) {
        seconds @ ..100.0 => format!("{seconds} s"),
        seconds @ ..6000.0 => format!("{:.0} min", seconds / 60.0),
        seconds @ ..200_000.0 => format!("{:.1} h", seconds / 3600.0),
        seconds => format!("{:.0} days", seconds / 86_400.0),
    }
}

fn describe(TaskState { activity, share, elapsed, is_search }: &TaskState) -> String {
    match Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share) {
        Ok(left) if *is_search => format!("{activity}: perhaps {} left", in_words(left)),
        Ok(left) => format!("{activity}: {:.0}%, about {} left", (100.0 * share).floor(), in_words(left)),
        Err(_) => activity.clone(),
    }
}

/// Shows how far the library's tasks have come, each time that it is told to.
pub struct Progress {
    started: Instant,
    next_line: Duration,
}

impl Progress {
    pub fn new() -> Self {
        host::watch_tasks();
        Self { started: Instant::now(), next_line: QUIET_IN_A_LOG }
    }

    pub fn show(&mut self) {
        let (elapsed, task) = (self.started.elapsed(), host::current_task());
        if BAR.is_finished() || elapsed < QUIET_ON_A_TERMINAL {
            return;
        }
        let state = task.as_ref().map_or_else(|| "working".to_owned(), describe);
        let line = format!("{state} ({} so far)", in_words(elapsed));
        if !BAR.is_hidden() {
            BAR.set_message(printable(&line));
            BAR.set_position(task.map_or(0, |task| (task.share * STEPS) as u64));
        } else if elapsed >= self.next_line {
            self.next_line = elapsed + (elapsed / 10).clamp(BETWEEN_LINES[0], BETWEEN_LINES[1]);
            say(line);
        }
    }
}
