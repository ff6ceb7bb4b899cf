//! C3D, from Intel, DEC and MIPS machines, with integer or float points. c3dio refuses real
//! files over faults in their analog data, which is skipped here.

mod parameters;

use super::channels::{left_out, names_other_quantity};
use super::checks::check_memory_for;
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::scene::Axis;
use crate::work::Task;
use parameters::{Parameters, Processor};
use std::collections::HashSet;

const BLOCK: usize = 512;
/// The header counts frames in 16 bits.
const WRAP: usize = 1 << 16;
/// The lists of points that a model has worked out, and that are no positions.
const OTHER_QUANTITIES: [&str; 6] = ["ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS"];

pub(super) fn is_c3d(bytes: &[u8]) -> bool {
    matches!(bytes, [_, 0x50, rest @ ..] if rest.iter().take(BLOCK).any(|&byte| byte == 0))
}

/// The count of frames that the header's `first` and `last` stand for, given the `data` and the length of a frame.
/// Past 65,535 a writer states it in the parameters, lets it wrap round, or leaves it stuck.
fn claimed_frames([first, last]: [usize; 2], parameters: &Parameters<'_>, data: &[u8], frame_bytes: usize) -> usize {
    let (plain, held) = ((last + 1).saturating_sub(first), data.len() / frame_bytes);
    let (wrapped, is_stuck) = ((last + 1 + WRAP - first) % WRAP, last == WRAP - 1 || last == WRAP / 2 - 1);
    let start = parameters.count("TRIAL:ACTUAL_START_FIELD").unwrap_or(1);
    let stated = [
        parameters.count("TRIAL:ACTUAL_END_FIELD").map(|end| (end + 1).saturating_sub(start)),
        parameters.count("POINT:LONG_FRAMES"),
        parameters.count("POINT:FRAMES"),
    ];
    // The last block is filled up with zeros, which are no frames.
    let padding = data.iter().rev().take(BLOCK - 1).take_while(|&&byte| byte == 0).count();
    let padding = if data.len().is_multiple_of(BLOCK) { padding } else { 0 };
    let written = (data.len() - padding).div_ceil(frame_bytes).min(held);
    let is_longer = |count: &usize| *count > plain && *count != WRAP - 1 && (is_stuck || count % WRAP == wrapped);
    let unwrapped = (held.checked_sub(wrapped).map(|more| wrapped + more / WRAP * WRAP))
        .filter(|&count| (held - count) * frame_bytes <= BLOCK);
    stated.into_iter().flatten().find(is_longer).or(unwrapped.filter(is_longer)).unwrap_or(if is_stuck {
        plain.max(written)
    } else {
        plain
    })
}

/// The fourth word of a point is negative where it is hidden. Some writers store it unsigned, even as a float.
fn is_hidden(fourth: f64) -> bool {
    fourth < 0.0 || (32_768.0..65_536.0).contains(&fourth)
}

pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Recording> {
    let broken = |problem: String| {
        Error::input(name, format!("{problem}; the C3D file is cut short or damaged, so export it again"))
    };
    let start = usize::from(bytes[0]).saturating_sub(1) * BLOCK;
    let (processor, section) = match bytes.get(start..).filter(|_| start >= BLOCK) {
        Some([_, _, _, 84, section @ ..]) => (Processor::Intel, section),
        Some([_, _, _, 85, section @ ..]) => (Processor::Dec, section),
        Some([_, _, _, 86, section @ ..]) => (Processor::Mips, section),
        _ => return Err(broken("there is no parameter section where the header points".to_owned())),
    };
    let parameters = Parameters::new(&section[..section.len().min(255 * BLOCK)], processor);
    let word = |index: usize| usize::from(processor.word(&bytes[2 * index..]));
    let points = word(1);
    let analog = word(2);
    let scale = processor.float(&bytes[12..]);
    let rate = processor.float(&bytes[20..]);
    if !(scale.is_finite() && scale != 0.0 && rate.is_finite() && rate > 0.0 && word(8) >= 2) {
        return Err(broken(format!(
            "the header gives a scale of {scale}, a rate of {rate} and data at block {}",
            word(8)
        )));
    }
    let width = if scale < 0.0 { 4 } else { 2 };
    // Some systems put the number of channels where the header should have the samples in a frame.
    let analog = if parameters.count("ANALOG:USED") == Some(analog) { analog * word(9).max(1) } else { analog };
    let data = bytes.get((word(8) - 1) * BLOCK..).unwrap_or_default();
    let frame_bytes = (4 * points + analog).max(1) * width;
    let claimed = claimed_frames([word(3), word(4)], &parameters, data, frame_bytes);
    let frames = claimed.min(data.len() / frame_bytes);
    let miscount = format!(
        "the header claims {claimed} frames of {points} markers and the file holds {}",
        data.len() / frame_bytes
    );
    // A system that is stopped early leaves its planned count, and ends on a whole frame.
    if frames < claimed && (frames == 0 || data.len() % frame_bytes != 0 || data.len() % BLOCK == 0) {
        return Err(broken(miscount));
    }
    check_memory_for(name, frames, points)?;

    let labels = parameters.texts("POINT:LABELS").chain(std::iter::repeat(String::new()));
    let mut tracks: Vec<Track> = labels.take(points).map(Track::new).collect();
    let task = Task::new(&format!("reading {name}"), frames);
    for (frame, values) in data.chunks_exact(frame_bytes).take(frames).enumerate() {
        task.reach(frame);
        for (track, point) in tracks.iter_mut().zip(values.chunks_exact(4 * width)) {
            let value = |index: usize| match width {
                4 => processor.float(&point[4 * index..]),
                _ => f64::from(processor.word(&point[2 * index..]) as i16) * scale,
            };
            let fourth = if width == 4 { value(3) } else { processor.word(&point[6..]).into() };
            let position = if is_hidden(fourth) { Sample::HIDDEN } else { Point::new(value(0), value(1), value(2)) };
            track.samples.push(Sample { time: frame as f64 / rate, position });
        }
    }
    let unread = data.iter().rposition(|&byte| byte != 0).unwrap_or(0).saturating_sub(frames * frame_bytes + BLOCK);
    let is_miscounted = frames < claimed || unread >= frame_bytes;
    let mut warnings = Vec::from_iter(is_miscounted.then(|| format!("{miscount}; {frames} are read")));
    warnings.extend(drop_other_quantities(&mut tracks, &parameters));
    let unit =
        parameters.texts("POINT:UNITS").next().filter(|unit| !unit.is_empty()).and_then(|unit| {
            unit.parse().inspect_err(|problem| warnings.push(format!("the file's unit {problem}"))).ok()
        });
    // The axis that points up the screen.
    let usual_up = parameters.texts("POINT:Y_SCREEN").collect::<String>().parse().ok().filter(|&up| up != Axis::Z);
    Ok(Recording { unit, usual_up, rate: Some(rate), warnings, ..Recording::new(name, "C3D", tracks) })
}

/// Removes the points that are angles, forces and the like, and returns the warning that names them.
fn drop_other_quantities(tracks: &mut Vec<Track>, parameters: &Parameters<'_>) -> Option<String> {
    let keys = OTHER_QUANTITIES.map(|list| format!("POINT:{list}"));
    let listed: HashSet<String> =
        keys.iter().flat_map(|key| parameters.texts(key)).filter(|name| !name.is_empty()).collect();
    let others = tracks.extract_if(.., |track| listed.contains(&track.name) || names_other_quantity(&track.name));
    left_out(others.map(|track| format!("`{}`", track.name)))
}
