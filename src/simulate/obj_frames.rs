//! A run as a folder of OBJ meshes.

use super::trajectory::Trajectory;
use crate::error::Result;
use crate::files::{claim_output, note, write_file, write_folder};
use crate::scene::Scene;
use std::io::Read;
use std::path::Path;

/// How the first line of a frame ends.
const UNITS: &str = " s; metres, Z up\n";

/// Of a frame in a run whose last is `last`.
fn file_name(frame: usize, last: usize) -> String {
    format!("frame_{frame:00$}.obj", last.to_string().len().max(4))
}

fn frame_number(name: &str) -> Option<usize> {
    name.strip_prefix("frame_")?.strip_suffix(".obj")?.parse().ok()
}

/// The names of the OBJ files in a folder, in order.
fn meshes_in(folder: &Path) -> Vec<String> {
    let names =
        std::fs::read_dir(folder).into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<String> = names.filter(|name| name.to_lowercase().ends_with(".obj")).collect();
    names.sort();
    names
}

/// The frames that a run has written into a folder. They count from 0 without a gap, and have its first line.
fn earlier_run(folder: &Path) -> Vec<String> {
    let is_written_by_a_run = |name: &str| {
        let mut start = Vec::new();
        let read = std::fs::File::open(folder.join(name)).and_then(|file| file.take(80).read_to_end(&mut start));
        read.is_ok() && String::from_utf8_lossy(&start).contains(UNITS)
    };
    let frames = meshes_in(folder).into_iter().filter_map(|name| Some((frame_number(&name)?, name)));
    let unbroken = frames.enumerate().take_while(|(index, (number, _))| index == number);
    unbroken.map(|(_, (_, name))| name).filter(|name| is_written_by_a_run(name)).collect()
}

/// Announces the frames that a run of `scene` will write into `folder`, as [`claim_output`] does a file.
///
/// # Errors
/// If one of them is an input.
pub fn claim_obj_frames(folder: &Path, scene: &Scene) -> Result<()> {
    let last = scene.spec.time.frames.unwrap_or_default();
    let is_due =
        |name: &String| frame_number(name).is_some_and(|frame| frame <= last && *name == file_name(frame, last));
    meshes_in(folder).into_iter().filter(is_due).try_for_each(|name| claim_output(&folder.join(name)))
}

impl Trajectory {
    /// Writes one mesh a frame, `frame_0000.obj` and on. Files of those names in `folder`, and the rest of an earlier
    /// run, move to its subfolder `earlier-1`, or `earlier-2` and so on.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn save_obj_frames(&self, folder: impl AsRef<Path>) -> Result<()> {
        let (folder, count) = (folder.as_ref(), self.frames().len());
        let frames: Vec<usize> = (0..count).collect();
        let write = |draft: &Path, frame: usize| {
            write_file(&draft.join(file_name(frame, count - 1)), |out| {
                write!(out, "# t = {:.6}{UNITS}", self.time(frame))?;
                self.mark().iter().try_for_each(|mark| writeln!(out, "# {mark}"))?;
                self.surface(frame).write_obj(out)
            })
        };
        let fill = |draft: &Path| {
            self.map_frames("writing OBJ frames", &frames, |frame| write(draft, frame)).into_iter().collect()
        };
        write_folder(folder, &earlier_run(folder), fill)?;
        let others = meshes_in(folder).len().saturating_sub(count);
        if others > 0 {
            note(format!("{} has {others} more OBJ files, which are no frames of this run", folder.display()));
        }
        Ok(())
    }
}
