//! Recordings from and to files. There is one reader for each capture format, chosen by content.

mod c3d;
mod channels;
mod checks;
mod cloud;
mod forces;
mod frames;
mod listing;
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

use super::clouds::{Cloud, Clouds};
use super::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::files::Table;
use crate::files::{decode, read_bytes, write_file};
use crate::scene::Unit;
use checks::finish;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use tidy::NamedTracks;

impl Recording {
    /// Reads a capture file, or a folder of OBJ frames or of point clouds. The format is told from the content;
    /// `docs/recordings.md` lists them.
    ///
    /// # Errors
    /// If the file cannot be read, is in no known format, or is ambiguous.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = path.display().to_string();
        if !path.is_dir() {
            return Self::from_bytes(&name, &read_bytes(path)?);
        }
        let files = listing::files_in(path)?;
        let meshes: Vec<_> = files.iter().filter(|file| listing::has_extension(file, "obj")).collect();
        if !meshes.is_empty() {
            return finish(obj::read(&name, &meshes)?);
        }
        let problem = "the folder has no .obj files and no clouds; give a capture file, or a folder of OBJ, PLY, PCD, .npy or depth PNG frames";
        cloud::read(&name, &files, |file| Self::from_bytes(&file.display().to_string(), &read_bytes(file)?))?
            .ok_or_else(|| Error::input(&name, problem))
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
        } else if cloud::is_one_cloud(bytes) {
            Err(Error::input(name, "this is one point cloud; give the folder that has one for each frame"))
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

    /// A recording of point clouds, each with its time (s) and its points (m). Points that are NaN are left out.
    /// The markers of a `log`, if there is one, are what grips follow.
    ///
    /// # Errors
    /// If there are no points, or the times do not rise, or the log has no times.
    pub fn from_clouds(
        name: &str,
        clouds: impl IntoIterator<Item = (f64, Vec<[f64; 3]>)>,
        log: Option<Self>,
    ) -> Result<Self> {
        let cloud = |(time, points): (f64, Vec<[f64; 3]>)| {
            Cloud::new(time, points.iter().map(|point| point.map(|value| value as f32)).collect())
        };
        let frames: Vec<Cloud> = clouds.into_iter().map(cloud).collect();
        let missing = frames.iter().filter(|cloud| cloud.count == 0).count();
        let is_in_order =
            frames.is_sorted_by(|a, b| a.time < b.time) && frames.iter().all(|cloud| cloud.time.abs() < 1e12);
        let problems = [
            (missing == frames.len(), "there are no points"),
            (!is_in_order, "the times must be in seconds, and rise from one cloud to the next"),
            (
                log.as_ref().is_some_and(|log| !log.has_times || log.clouds.is_some()),
                "the log must be one of markers, with times",
            ),
        ];
        if let Some((_, problem)) = problems.into_iter().find(|(is_so, _)| *is_so) {
            return Err(Error::input(name, problem));
        }
        let clouds = Some(Arc::new(Clouds { frames, unit: Some(Unit::Metre), missing }));
        let log = log.unwrap_or_else(|| Self::new(name, "", Vec::new()));
        Ok(Self {
            name: name.to_owned(),
            format: "clouds".to_owned(),
            clouds,
            rate: None,
            assumes_seconds: false,
            ..log
        })
    }

    /// Writes the tidy CSV, `time,marker,x,y,z`. A unit other than metres goes into the header.
    ///
    /// # Errors
    /// If the file cannot be written, or the recording is one of point clouds.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_has_markers("a table")?;
        write_file(path.as_ref(), |out: &mut dyn Write| write_tidy(self.unit, self.samples(), out))
    }

    /// Writes a NumPy array of frames × markers × 3, in the recording's unit. A hidden marker is NaN, and so is
    /// one that has no sample at a frame's time. The array holds no names and no times.
    ///
    /// # Errors
    /// As [`Recording::save_csv`].
    pub fn save_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_has_markers("an array")?;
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
    let cure = "give a CSV with the columns time,marker,x,y,z, or a C3D, Motive, Vicon, Qualisys, TRC or .npy file, or a folder of OBJ frames or of point clouds";
    Err(Error::input(name, format!("{problem}; {cure}")))
}
