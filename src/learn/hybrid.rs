//! Training for the hybrid solver: first its steering, then its shifts, and last its detail.

use super::course::School;
use super::episodes::{Episode, Task};
use super::recipe::Symmetry;
use super::{detail, shifts, steering};
use crate::error::Result;
use crate::files::Weights;
use crate::geometry::Point;
use crate::realtime::hybrid::{BUILT_IN, Corrector, Networks, Range};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use std::sync::Arc;

const EPISODES: usize = 480;
/// The share of rollouts that are of recordings, if there are any.
const RECORDED: f64 = 0.25;

pub(super) struct Lessons<'a> {
    pub school: &'a School<'a>,
    pub episodes: &'a [Episode],
    recordings: Vec<Task>,
    /// For each episode and then each recording, the mean squared error (m²) without a network.
    plain_errors: Vec<f64>,
    range: Range,
}

impl Lessons<'_> {
    /// A task, with its error (m²) without a network.
    pub fn draw(&self, random: &mut ChaCha8Rng, is_augmented: bool) -> Result<(Task, f64)> {
        if !self.recordings.is_empty() && random.random_bool(RECORDED) {
            let index = random.random_range(0..self.recordings.len());
            return Ok((self.recordings[index].clone(), self.plain_errors[self.episodes.len() + index]));
        }
        let index = random.random_range(0..self.episodes.len());
        let symmetry = if is_augmented { Symmetry::random(random) } else { Symmetry::none() };
        Ok((
            self.episodes[index].task(&symmetry)?,
            self.plain_errors[index] * symmetry.vector(Point::x()).norm_squared(),
        ))
    }

    fn with_range(&self, mut weights: Weights) -> Result<Weights> {
        weights.set_values("range", self.range.0.as_flattened())?;
        Ok(weights)
    }

    pub fn corrector(&self, weights: &Weights, task: &Task) -> Result<Corrector> {
        let mut corrector = Corrector::new(Arc::new(Networks::new(&self.with_range(weights.clone())?)?), &task.scene);
        // A scaled task may lie a little outside.
        corrector.objection = None;
        Ok(corrector)
    }
}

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
        Ok((task.error(None)? + floor, Range::of(&task.scene.spec)))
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
    let detail = part(&["detail"]).map_or_else(|| detail::train(school, &episodes), Ok)?;
    steering.with(&student).with(&detail).save(&school.folder.join("hybrid.safetensors"))
}
