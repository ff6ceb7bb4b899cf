//! A folder of OBJ meshes, one a frame. The vertices are named by number, from 1.

use super::checks::check_memory_for;
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::files::read_text;
use crate::geometry::Obj;
use crate::work::Task;
use std::path::PathBuf;

pub(super) fn read(name: &str, paths: &[&PathBuf]) -> Result<Recording> {
    let mut tracks = Vec::new();
    let task = Task::new(&format!("reading {name}"), paths.len());
    for (frame, path) in paths.iter().enumerate() {
        task.reach(frame);
        let positions = Obj::parse_vertices(&path.display().to_string(), &read_text(path)?)?;
        if frame == 0 {
            check_memory_for(name, paths.len(), positions.len())?;
            tracks = (1..=positions.len()).map(Track::new).collect();
        } else if positions.len() != tracks.len() {
            let problem =
                format!("this frame has {} vertices and {} has {}", positions.len(), paths[0].display(), tracks.len());
            return Err(Error::input(path.display(), format!("{problem}; keep only frames of one mesh in the folder")));
        }
        tracks
            .iter_mut()
            .zip(positions)
            .for_each(|(track, position)| track.samples.push(Sample { time: frame as f64, position }));
    }
    Ok(Recording { has_times: false, ..Recording::new(name, "OBJ frames", tracks) })
}
