//! Training for the hybrid solver: first its steering, and then its shifts.

use super::course::School;
use super::episodes::{Episode, Task};
use super::lessons::Lessons;
use super::recipe::Symmetry;
use super::{shifts, steering};
use crate::error::Result;
use crate::files::Weights;
use crate::realtime::hybrid::{BUILT_IN, Range};
use rayon::prelude::*;

const EPISODES: usize = 480;

pub(super) fn train(school: &School<'_>) -> Result<()> {
    let options = school.options;
    let recordings: Vec<Task> = options
        .recordings
        .iter()
        .map(|(scene, recording)| Task::of_recording(scene, recording))
        .collect::<Result<_>>()?;
    let episodes =
        Episode::all(school, school.scaled(if options.material.is_some() { EPISODES / 12 } else { EPISODES }))?;
    let survey = |task: &Task| {
        // Below a hundredth of a cell there is nothing to learn.
        let floor = (0.01 * task.scene.spec.shortest_pitch()).powi(2);
        Ok((task.error(None)? + floor, Range::of(&task.scene.spec, task.grid)))
    };
    let of_episodes = episodes.par_iter().map(|episode| survey(&episode.task(&Symmetry::none())?));
    let (plain_errors, ranges): (_, Vec<Range>) =
        of_episodes.chain(recordings.par_iter().map(survey)).collect::<Result<_>>()?;
    let mut range = ranges.iter().copied().fold(ranges[0], Range::with);
    let start = options.material.as_ref().map(|_| Weights::from_bytes("the built-in weights", BUILT_IN)).transpose()?;
    if let Some(start) = &start {
        // The grids are as wide as before, and the material is this one.
        let wide = Range::read(start)?.with(range);
        range.0[4..].copy_from_slice(&wide.0[4..]);
    }
    let part = |names: &[&str]| {
        start.clone().map(|mut part| {
            part.tensors.retain(|key, _| names.iter().any(|name| key.starts_with(name)));
            part
        })
    };
    let lessons = Lessons { school, episodes: &episodes, recordings, plain_errors, range };
    let steering = lessons.with_range(steering::train(&lessons, part(&["steering"]))?)?;
    let (teacher, student) = shifts::train(&lessons, &steering, part(&["shift", "classes"]))?;
    if let Some(teacher) = teacher {
        steering.with(&teacher).save(&school.folder.join("teacher.safetensors"))?;
    }
    steering.with(&student).save(&school.folder.join("hybrid.safetensors"))
}
