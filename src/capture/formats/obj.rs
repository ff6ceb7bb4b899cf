//! A folder of OBJ meshes, one a frame. The vertices are named by number, from 1.

use super::checks::check_memory_for;
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::files::{note_input, read_text};
use crate::geometry::Obj;
use crate::work::Task;
use std::path::{Path, PathBuf};

/// Sorts `frame2` before `frame10`: runs of digits compare by length first.
fn natural_key(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let part = |run: &[u8]| {
        let digits: Vec<u8> = run.iter().copied().skip_while(|&byte| byte == b'0').collect();
        if run[0].is_ascii_digit() { (digits.len(), digits) } else { (usize::MAX, run.to_vec()) }
    };
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
}

pub(super) fn read(folder: &Path) -> Result<Recording> {
    let name = folder.display().to_string();
    note_input(folder)?;
    let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(Error::file(folder, "read"))?;
    paths.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("obj"))
    });
    paths.sort_by_cached_key(|path| (natural_key(path), path.clone()));
    let first = paths.first().ok_or_else(|| {
        Error::input(&name, "the folder has no .obj files; give a capture file, or a folder of OBJ frames")
    })?;
    let mut tracks = Vec::new();
    let task = Task::new(&format!("reading {name}"), paths.len());
    for (frame, path) in paths.iter().enumerate() {
        task.reach(frame);
        let positions = Obj::parse_vertices(&path.display().to_string(), &read_text(path)?)?;
        if frame == 0 {
            check_memory_for(&name, paths.len(), positions.len())?;
            tracks = (1..=positions.len()).map(Track::new).collect();
        } else if positions.len() != tracks.len() {
            let problem =
                format!("this frame has {} vertices and {} has {}", positions.len(), first.display(), tracks.len());
            return Err(Error::input(path.display(), format!("{problem}; keep only frames of one mesh in the folder")));
        }
        tracks
            .iter_mut()
            .zip(positions)
            .for_each(|(track, position)| track.samples.push(Sample { time: frame as f64, position }));
    }
    Ok(Recording { has_times: false, ..Recording::new(&name, "OBJ frames", tracks) })
}
