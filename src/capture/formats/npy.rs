//! NumPy arrays of frames × points × 3. The points are named by number, from 1. An array of points × 3 is one cloud.

use super::checks::check_memory_for;
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::work::Task;
use std::io::{self, Write};

pub(super) fn is_npy(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x93NUMPY")
}

/// The header's text and the data after it.
fn split(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match bytes.get(6..)? {
        [1, _, a, b, rest @ ..] => (usize::from(u16::from_le_bytes([*a, *b])), rest),
        [2 | 3, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]) as usize, rest),
        _ => return None,
    };
    let (header, data) = rest.split_at_checked(length)?;
    Some((std::str::from_utf8(header).ok()?, data))
}

/// The type, whether the first index runs fastest, and the shape.
fn describe(header: &str) -> Option<(&str, bool, Vec<usize>)> {
    let after = |key: &str| Some(header.split_once(key)?.1.split_once(':')?.1.trim_start());
    let sides =
        after("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim).filter(|side| !side.is_empty());
    let shape = sides.map(|side| side.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?;
    Some((after("descr")?.split(['\'', '"']).nth(1)?, after("fortran_order")?.starts_with("True"), shape))
}

/// An array's numbers, as its file has them.
struct Array<'a> {
    shape: Vec<usize>,
    is_fortran: bool,
    is_big_endian: bool,
    /// The bytes of one number, and what they stand for.
    width: usize,
    from_bits: fn(u64) -> f64,
    data: &'a [u8],
}

impl<'a> Array<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self, String> {
        let parts = split(bytes).filter(|_| is_npy(bytes)).and_then(|(header, data)| Some((describe(header)?, data)));
        let ((kind, is_fortran, shape), data) = parts.ok_or("the .npy header is damaged; save the array again")?;
        let (width, from_bits): (usize, fn(u64) -> f64) = match kind.trim_start_matches(['<', '>', '=']) {
            "f8" => (8, f64::from_bits),
            "f4" => (4, |bits| f32::from_bits(bits as u32).into()),
            "i8" => (8, |bits| bits as i64 as f64),
            "i4" => (4, |bits| (bits as i32).into()),
            _ => return Err(format!("the array's type is `{}`; save it as float32 or float64", kind.escape_debug())),
        };
        Ok(Self { shape, is_fortran, is_big_endian: kind.starts_with('>'), width, from_bits, data })
    }

    /// Refuses data that is too short for the shape, which is `claimed` in words.
    fn check_whole(&self, claimed: &str) -> Result<(), String> {
        if self.shape.iter().fold(self.width, |bytes, &side| bytes.saturating_mul(side)) <= self.data.len() {
            return Ok(());
        }
        let problem = format!("the header claims {claimed} and the file holds only {} bytes", self.data.len());
        Err(format!("{problem}; it is cut short, so save it again"))
    }

    /// The number at a `place`, if the array is seen as having these three `sides`.
    fn at(&self, sides: [usize; 3], [first, second, third]: [usize; 3]) -> f64 {
        let index = if self.is_fortran {
            (third * sides[1] + second) * sides[0] + first
        } else {
            (first * sides[1] + second) * sides[2] + third
        };
        let bytes = self.data[index * self.width..][..self.width].iter();
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        (self.from_bits)(if self.is_big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) })
    }
}

/// The points of one cloud, which may have the rows of a picture. Colours or normals may follow each point's x, y and z.
pub(super) fn read_cloud(bytes: &[u8]) -> Result<Vec<[f32; 3]>, String> {
    let array = Array::new(bytes)?;
    let sides @ [rows, columns, _] = match array.shape[..] {
        [0] => return Ok(Vec::new()),
        [points, width @ 3..=10] => [1, points, width],
        [rows, columns, width @ 3..=10] => [rows, columns, width],
        _ => return Err(format!("the array's shape is {:?}; save it as points × 3", array.shape)),
    };
    array.check_whole(&format!("{} points", rows.saturating_mul(columns)))?;
    let point = |index: usize| [0, 1, 2].map(|axis| array.at(sides, [index / columns, index % columns, axis]) as f32);
    Ok((0..rows * columns).map(point).collect())
}

pub(super) fn read(name: &str, bytes: &[u8]) -> Result<Recording> {
    let fail = |problem: String| Error::input(name, problem);
    let array = Array::new(bytes).map_err(fail)?;
    let [frames @ (1..), points @ (1..), 3] = array.shape[..] else {
        let cure = "save it as frames × points × 3, or give a folder with one cloud for each frame";
        return Err(fail(format!("the array's shape is {:?}; {cure}", array.shape)));
    };
    array.check_whole(&format!("{frames} frames of {points} points")).map_err(fail)?;
    check_memory_for(name, frames, points)?;
    let value = |frame: usize, point: usize, axis: usize| array.at([frames, points, 3], [frame, point, axis]);
    let sample = |frame: usize, point| Sample {
        time: frame as f64,
        position: Point::from_fn(|axis, _| value(frame, point, axis)),
    };
    let track = |point: usize| Track {
        name: (point + 1).to_string(),
        samples: (0..frames).map(|frame| sample(frame, point)).collect(),
    };
    Ok(Recording { has_times: false, ..Recording::new(name, "NumPy array", (0..points).map(track).collect()) })
}

/// Writes the `points` of so many frames and markers as doubles. A `remark` goes into the header, as a comment.
pub(crate) fn write_npy(
    [frames, markers]: [usize; 2],
    points: impl Iterator<Item = [f64; 3]>,
    remark: Option<&str>,
    out: &mut dyn Write,
) -> io::Result<()> {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    let remark = remark.map(|remark| format!(" # {remark}")).unwrap_or_default();
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({frames}, {markers}, 3), }}{remark}");
    // The format has the data start at a multiple of 64 bytes.
    let length = (MAGIC.len() + 2 + header.len() + 1).next_multiple_of(64) - MAGIC.len() - 2;
    out.write_all(&[MAGIC, &(length as u16).to_le_bytes()].concat())?;
    writeln!(out, "{header:0$}", length - 1)?;
    let task = Task::new("writing the array", frames * markers);
    points.into_iter().try_for_each(|point| task.count(out.write_all(point.map(f64::to_le_bytes).as_flattened())))
}
