//! Ctrl-C and the other signals that end a command. One thread watches for them, and shows progress meanwhile.

use super::messages::{Progress, end_progress, say};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// What shells report for a command that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// `timeout` sends its signal twice, so one that follows so soon is the same request.
const SAME_REQUEST: Duration = Duration::from_millis(250);

/// Set by a command that has a result so far to keep.
static STOP: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// From now on the first signal only raises this flag. A second ends the program at once.
pub fn stop_flag() -> Arc<AtomicBool> {
    Arc::clone(STOP.get_or_init(Arc::default))
}

/// The signals that ask a program to end. A terminal that closes is one, unless `nohup` has set that to be ignored.
fn ending_signals() -> Vec<i32> {
    let mut signals = vec![SIGINT, SIGTERM];
    #[cfg(unix)]
    {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored =
            status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let hang_up = signal_hook::consts::SIGHUP;
        signals.extend(ignored.filter(|ignored| ignored >> (hang_up - 1) & 1 == 0).map(|_| hang_up));
    }
    signals
}

/// Leaves no half-written file behind.
fn quit(signal: i32) {
    yarnfit::host::discard_drafts(|| {
        end_progress();
        // A shell stops its script only if the signal itself ends the command.
        if STOP.get().is_none() {
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
        std::process::exit(INTERRUPTED.into());
    });
}

/// Starts the watching thread.
pub fn watch() -> std::io::Result<()> {
    let (received, mut progress) = (Arc::new(AtomicUsize::new(0)), Progress::new());
    let (watched, mut first) = (Arc::clone(&received), None::<Instant>);
    std::thread::Builder::new().spawn(move || {
        loop {
            std::thread::sleep(BETWEEN_LOOKS);
            match (watched.swap(0, Ordering::Relaxed), STOP.get(), first) {
                (0, ..) => progress.show(),
                (_, Some(stop), None) => {
                    stop.store(true, Ordering::Relaxed);
                    first = Some(Instant::now());
                    say("stopping, and keeping the result so far; Ctrl-C again quits at once");
                }
                (_, _, Some(first)) if first.elapsed() < SAME_REQUEST => {}
                (signal, ..) => quit(signal as i32),
            }
        }
    })?;
    for signal in ending_signals() {
        signal_hook::flag::register_usize(signal, Arc::clone(&received), signal as usize)?;
    }
    // With a handler, a file past `ulimit -f` is an error like a full disk, and does not end the program.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(())
}
