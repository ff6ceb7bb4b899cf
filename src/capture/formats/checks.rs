//! The limits and the clean-up that all formats share.

use super::placeholders;
use crate::capture::recording::{QUALISYS, Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::work::check_memory;
use std::collections::HashSet;

/// Marker-frames that a recording may have.
const MOST_SAMPLES: usize = 100_000_000;
/// Bytes for each, with the copy that is made to convert it.
const SAMPLE_BYTES: f64 = 96.0;
/// No length or time is this large; some systems write such numbers for a hidden marker.
const ABSURD: f64 = 1e12;

pub(super) fn check_size(name: &str, frames: usize, markers: usize) -> Result<()> {
    if frames.saturating_mul(markers) <= MOST_SAMPLES {
        return Ok(());
    }
    Err(Error::input(
        name,
        format!("{frames} frames of {markers} markers are past the limit of 100 million samples; split the recording"),
    ))
}

/// [`check_size`], and that there is room for them. It is called once, before they are read.
pub(super) fn check_memory_for(name: &str, frames: usize, markers: usize) -> Result<()> {
    check_size(name, frames, markers)?;
    let samples = frames * markers;
    check_memory(SAMPLE_BYTES * samples as f64, || format!("its {samples} samples"), "split the recording")
        .map_err(|problem| Error::input(name, problem))
}

/// What every format needs: sorted samples, whole gaps, and names that differ.
pub(super) fn finish(mut recording: Recording) -> Result<Recording> {
    let fail = |problem: String| Err(Error::input(&recording.name, problem));
    let (mut partial, mut repeated) = (0, 0);
    let mut names = HashSet::new();
    for (index, Track { name, samples }) in recording.tracks.iter_mut().enumerate() {
        if name.is_empty() {
            *name = format!("unnamed {}", index + 1);
        }
        while !names.insert(name.clone()) {
            recording
                .warnings
                .push(format!("two markers are named `{name}`; the second is now `{name} ({})`", index + 1));
            *name = format!("{name} ({})", index + 1);
        }
        for sample in samples.iter_mut() {
            if sample.time.is_nan() || sample.time.abs() > ABSURD {
                let cure = "if it counts in another unit, head its column so, as in `time (ns)`";
                return fail(format!("`{name}` has the time {:e}, which is absurd in seconds; {cure}", sample.time));
            }
            if sample.position.iter().any(|value| value.abs() > ABSURD) {
                return fail(format!(
                    "`{name}` has an infinite or absurd number at time {}; leave a hidden marker's cells empty",
                    sample.time
                ));
            }
            let gaps = sample.position.iter().filter(|value| value.is_nan()).count();
            if gaps > 0 {
                partial += usize::from(gaps < 3);
                sample.position = Sample::HIDDEN;
            }
            // So that -0 and 0 are one time.
            sample.time += 0.0;
        }
        samples.sort_by(|a, b| a.time.total_cmp(&b.time).then(b.is_seen().cmp(&a.is_seen())));
        let clash = samples
            .windows(2)
            .find(|pair| pair[0].time == pair[1].time && pair[1].is_seen() && pair[0].position != pair[1].position);
        if let Some(pair) = clash {
            let cure = "keep one take a file, and write times with enough digits";
            return fail(format!("`{name}` has two different positions at time {}; {cure}", pair[0].time));
        }
        repeated += samples.len();
        samples.dedup_by_key(|sample| sample.time);
        repeated -= samples.len();
    }
    if recording.tracks.iter().all(|track| track.samples.is_empty()) {
        return fail("the recording has no samples; export it again with its markers and frames".to_owned());
    }
    recording
        .warnings
        .extend((partial > 0).then(|| format!("{partial} samples lack a coordinate and count as hidden")));
    recording.warnings.extend((repeated > 0).then(|| format!("{repeated} samples are repeated and count once")));
    recording.warnings.extend(placeholders::hide(&mut recording.tracks, recording.format == QUALISYS));
    recording.warnings.extend(recording.doubt_of_time_unit().map(|(_, doubt)| doubt));
    recording.warnings = crate::numbers::sum_up(&recording.warnings);
    Ok(recording)
}
