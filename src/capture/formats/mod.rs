//! Recordings from and to files. There is one reader for each capture format, chosen by content.

mod c3d;
mod channels;
mod checks;
mod forces;
mod frames;
mod npy;
mod obj;
mod placeholders;
mod preamble;
mod systems;
mod tidy;
mod timing;
mod wide;

pub(super) use channels::without_position_words;
pub(crate) use npy::write_npy;
pub(crate) use tidy::write_tidy;

use super::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::files::Table;
use crate::files::{decode, read_bytes, write_file};
use crate::scene::Unit;
use checks::finish;
use std::io::Write;
use std::path::Path;
use tidy::NamedTracks;

impl Recording {
    /// Reads a capture file, or a folder of OBJ frames. The format is told from the content;
    /// `docs/recordings.md` lists them.
    ///
    /// # Errors
    /// If the file cannot be read, is in no known format, or is ambiguous.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() {
            finish(obj::read(path)?)
        } else {
            Self::from_bytes(&path.display().to_string(), &read_bytes(path)?)
        }
    }

    /// Reads a capture file's content. `name` stands for it in messages and reports.
    ///
    /// # Errors
    /// As [`Recording::load`].
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let recording = if npy::is_npy(bytes) {
            npy::read(name, bytes)
        } else if c3d::is_c3d(bytes) {
            c3d::read(name, bytes)
        } else if bytes.starts_with(b"PK\x03\x04") {
            Err(Error::input(name, "this is a zip archive or a spreadsheet; unpack it, or save it as CSV"))
        } else {
            read_text(name, &decode(bytes))
        };
        finish(recording?)
    }

    /// A recording of `(time in s, marker, position in m)`, in any order. NaN marks a hidden marker.
    ///
    /// # Errors
    /// If there are no samples, a number is infinite, or a marker has two positions at one time.
    pub fn from_samples<S: AsRef<str>>(
        name: &str,
        samples: impl IntoIterator<Item = (f64, S, [f64; 3])>,
    ) -> Result<Self> {
        let mut tracks = NamedTracks::default();
        for (time, marker, position) in samples {
            tracks.push(marker.as_ref(), Sample { time, position: position.into() });
        }
        finish(Self { unit: Some(Unit::Metre), ..Self::new(name, "samples", tracks.tracks) })
    }

    /// Writes the tidy CSV, `time,marker,x,y,z`. A unit other than metres goes into the header.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        write_file(path.as_ref(), |out: &mut dyn Write| write_tidy(self.unit, self.samples(), out))
    }

    /// Writes a NumPy array of frames × markers × 3, in the recording's unit. A hidden marker is NaN, and so is
    /// one that has no sample at a frame's time. The array holds no names and no times.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let frames = self.frames().0;
        let at = |time: f64, track: &Track| {
            let found = track.samples.binary_search_by(|sample| sample.time.total_cmp(&time));
            found.map_or(Sample::HIDDEN, |index| track.samples[index].position).into()
        };
        let points = frames.iter().flat_map(|&time| self.tracks.iter().map(move |track| at(time, track)));
        write_file(path.as_ref(), |out| write_npy([frames.len(), self.tracks.len()], points, None, out))
    }
}

fn read_text(name: &str, text: &str) -> Result<Recording> {
    let table = Table::new(name, text, 3);
    for reader in [systems::motive, systems::trc, systems::qualisys, tidy::read, systems::vicon, wide::read] {
        if let Some(recording) = reader(&table)? {
            return Ok(recording);
        }
    }
    let problem = if text.trim().is_empty() { "the file is empty" } else { "this is no known kind of recording" };
    let cure = "give a CSV with the columns time,marker,x,y,z, or a C3D, Motive, Vicon, Qualisys, TRC or .npy file, or a folder of OBJ frames";
    Err(Error::input(name, format!("{problem}; {cure}")))
}
