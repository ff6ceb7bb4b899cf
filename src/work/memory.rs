//! Refusing work that will not fit in memory, before any of it is allocated.

use crate::numbers::number;
use sysinfo::System;

/// Less than this (bytes) is not worth asking the system about.
const SMALL: f64 = 64e6;

/// Whether the process may map this many bytes more, which `ulimit -v` limits. No page is touched.
fn can_reserve(bytes: f64) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes as usize).is_ok();
    // An allocation that nothing uses would be optimised away, and always succeed.
    std::hint::black_box(probe);
    is_granted
}

/// The bytes that the machine and the container have left, if the system says.
fn unused() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    // A container's own free memory leaves out the files that it has cached, which would make way.
    let of_container = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    let in_memory = system.available_memory().min(of_container.unwrap_or(u64::MAX));
    (in_memory > 0).then(|| in_memory + system.free_swap())
}

/// As many of those as the process's own limit allows.
fn available() -> f64 {
    let mut bytes = unused().map_or(1e13, |bytes| bytes as f64);
    while bytes > SMALL && !can_reserve(bytes) {
        bytes *= 0.95;
    }
    bytes
}

fn gigabytes(bytes: f64) -> String {
    format!("{} GB", number(bytes / 1e9, 2))
}

/// Whether there is room for some `bytes` more.
pub(crate) fn has_room(bytes: f64) -> bool {
    bytes <= SMALL || bytes <= available()
}

/// Fails, with the words for an error, unless there is room for some `bytes` more. `what` needs them, and `cure` makes them fewer.
pub(crate) fn check_memory(bytes: f64, what: impl FnOnce() -> String, cure: &str) -> Result<(), String> {
    match (bytes > SMALL).then(available) {
        Some(available) if bytes > available => Err(format!(
            "{} would need about {} of memory, and {} is available; {cure}",
            what(),
            gigabytes(bytes),
            gigabytes(available)
        )),
        _ => Ok(()),
    }
}
