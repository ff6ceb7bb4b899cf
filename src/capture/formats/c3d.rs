//! C3D, from Intel, DEC and MIPS machines, with integer or float points. c3dio refuses real
//! files over faults in their analog data, which is skipped here.

use super::checks::check_size;
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::files::decode;
use crate::geometry::Point;
use std::collections::HashMap;

const BLOCK: usize = 512;

#[derive(Clone, Copy, PartialEq)]
enum Processor {
    Intel,
    Dec,
    Mips,
}

impl Processor {
    fn word(self, bytes: &[u8]) -> u16 {
        if self == Self::Mips {
            u16::from_be_bytes([bytes[0], bytes[1]])
        } else {
            u16::from_le_bytes([bytes[0], bytes[1]])
        }
    }

    fn float(self, bytes: &[u8]) -> f64 {
        let (first, second) = (u32::from(self.word(bytes)), u32::from(self.word(&bytes[2..])));
        match self {
            Self::Intel => f32::from_bits(second << 16 | first).into(),
            Self::Mips => f32::from_bits(first << 16 | second).into(),
            // The VAX has the high word first, and an exponent that is larger by two.
            Self::Dec => f64::from(f32::from_bits(first << 16 | second)) / 4.0,
        }
    }
}

pub(super) fn is_c3d(bytes: &[u8]) -> bool {
    matches!(bytes, [_, 0x50, rest @ ..] if rest.iter().take(BLOCK).any(|&byte| byte == 0))
}

struct Parameter<'a> {
    /// Bytes an element; -1 for text.
    kind: i8,
    dimensions: &'a [u8],
    data: &'a [u8],
}

impl Parameter<'_> {
    fn texts(&self) -> Vec<String> {
        let width = self.dimensions.first().map_or(1, |&width| usize::from(width).max(1));
        let text = |bytes: &[u8]| decode(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned();
        self.data.chunks(width).map(text).collect()
    }

    /// A count that may be a word, two words or a float.
    fn count(&self, processor: Processor) -> Option<usize> {
        match (self.kind, self.data.len()) {
            (2, 2) => Some(processor.word(self.data).into()),
            (2, 4) => Some(usize::from(processor.word(self.data)) | usize::from(processor.word(&self.data[2..])) << 16),
            (4, 4) => Some(processor.float(self.data) as usize),
            _ => None,
        }
    }
}

/// The parameters by `GROUP:NAME`, as far as the section is sound.
fn parameters(mut section: &[u8], processor: Processor) -> HashMap<String, Parameter<'_>> {
    let mut groups = HashMap::new();
    let mut found = Vec::new();
    let mut read_next = || {
        let (&[length, group], rest) = section.split_first_chunk()?;
        let (name, rest) =
            rest.split_at_checked((length as i8).unsigned_abs().into()).filter(|(name, _)| !name.is_empty())?;
        let name = String::from_utf8_lossy(name).to_uppercase();
        let group = group as i8;
        if group < 0 {
            groups.insert(group.unsigned_abs(), name);
        } else {
            let (&[_, _, kind, rank], body) = rest.split_first_chunk()?;
            let (dimensions, body) = body.split_at_checked(rank.into())?;
            let size = dimensions
                .iter()
                .try_fold(usize::from((kind as i8).unsigned_abs()), |size, &side| size.checked_mul(side.into()))?;
            found.push((
                group.unsigned_abs(),
                name,
                Parameter { kind: kind as i8, dimensions, data: body.get(..size)? },
            ));
        }
        section = rest.get(Some(usize::from(processor.word(rest.get(..2)?))).filter(|&offset| offset > 0)?..)?;
        Some(())
    };
    while read_next().is_some() {}
    found
        .into_iter()
        .filter_map(|(group, name, parameter)| Some((format!("{}:{name}", groups.get(&group)?), parameter)))
        .collect()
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
    let parameters = parameters(&section[..section.len().min(255 * BLOCK)], processor);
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
    let count = |key: &str| parameters.get(key)?.count(processor);
    // The header's word for the last frame cannot count past 65535.
    let long = count("TRIAL:ACTUAL_END_FIELD")
        .map(|last| (last + 1).saturating_sub(count("TRIAL:ACTUAL_START_FIELD").unwrap_or(1)));
    let long = long.or(count("POINT:LONG_FRAMES")).or(count("POINT:FRAMES")).filter(|_| word(4) == 0xffff);
    let claimed = (word(4) + 1).saturating_sub(word(3)).max(long.unwrap_or(0));

    let width = if scale < 0.0 { 4 } else { 2 };
    // Some systems put the number of channels where the header should have the samples in a frame.
    let analog = if count("ANALOG:USED") == Some(analog) { analog * word(9).max(1) } else { analog };
    let data = bytes.get((word(8) - 1) * BLOCK..).unwrap_or_default();
    let frame_bytes = (4 * points + analog).max(1) * width;
    let frames = claimed.min(data.len() / frame_bytes);
    let shortfall = format!("the header claims {claimed} frames of {points} markers and the file holds {frames}");
    // A system that is stopped early leaves its planned count, and ends on a whole frame.
    if frames < claimed && (frames == 0 || data.len() % frame_bytes != 0 || data.len() % BLOCK == 0) {
        return Err(broken(shortfall));
    }
    check_size(name, frames, points)?;

    let label_keys = std::iter::once("POINT:LABELS".to_owned()).chain((2..).map(|page| format!("POINT:LABELS{page}")));
    let labels = label_keys.map_while(|key| parameters.get(&key)).flat_map(Parameter::texts);
    let mut tracks: Vec<Track> = labels.chain(std::iter::repeat(String::new())).take(points).map(Track::new).collect();
    for (frame, values) in data.chunks_exact(frame_bytes).take(frames).enumerate() {
        for (track, point) in tracks.iter_mut().zip(values.chunks_exact(4 * width)) {
            let value = |index: usize| match width {
                4 => processor.float(&point[4 * index..]),
                _ => f64::from(processor.word(&point[2 * index..]) as i16) * scale,
            };
            let position = if value(3) < 0.0 { Sample::HIDDEN } else { Point::new(value(0), value(1), value(2)) };
            track.samples.push(Sample { time: frame as f64 / rate, position });
        }
    }
    let unit = parameters.get("POINT:UNITS").and_then(|units| units.texts().first()?.parse().ok());
    let warnings = (frames < claimed).then_some(shortfall).into_iter().collect();
    Ok(Recording { unit, rate: Some(rate), warnings, ..Recording::new(name, "C3D", tracks) })
}
