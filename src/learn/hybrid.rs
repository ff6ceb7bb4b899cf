//! The hybrid solver's correction: a large teacher that learns from whole rollouts, and the student that it teaches.

use super::course::{Course, Loss, School};
use super::detail;
use super::episodes::{Episode, Task};
use super::layers::matrix;
use super::recipe::Symmetry;
use crate::files::Weights;
use crate::geometry::Point;
use crate::realtime::hybrid::{
    BUILT_IN, CLASSES, Corrector, FEATURES, Networks, OUTPUTS, Range, Recorded, SHIFT, TICK, pull_back,
};
use crate::realtime::{Physics, Vector};
use crate::{Error, Result};
use candle_core::{D, Device, Tensor};
use candle_nn::ops::log_softmax;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use std::sync::Arc;

const EPISODES: usize = 320;
/// A node wrinkles where the fine cloth bulges by this share of a cell.
const WRINKLE: f32 = 0.01;
/// Ticks of a rollout at which the network is differentiated; neighbouring ones say nearly the same.
const SAMPLED: usize = 12;
/// The share of rollouts that are also differentiated through the physics. That gradient is dear and
/// noisy, so it is scaled to this share of the shifts' gradient.
const THROUGH_PHYSICS: (f64, f32) = (0.2, 0.5);
/// Of the student's losses: the error of a rollout; the teacher's position, its velocity and its give
/// under compressive strain; and its classes at [`TEMPERATURE`].
const WEIGHTS: [f64; 5] = [1.0, 20.0, 3.0, 1.0, 0.1];
const TEMPERATURE: f64 = 2.0;

struct Lessons<'a> {
    school: &'a School<'a>,
    episodes: &'a [Episode],
    recordings: Vec<Task>,
    /// For each episode and then each recording, the mean squared error (m²) without a network.
    plain_errors: Vec<f64>,
    range: Range,
}

fn misses(task: &Task, tick: usize, at: impl Fn(usize) -> Point) -> Vec<Point> {
    task.targets[tick]
        .iter()
        .map(|(nodes, target)| nodes.iter().map(|&(node, weight)| at(node) * weight).sum::<Point>() - target)
        .collect()
}

/// With a floor of a hundredth of a cell, below which there is nothing to learn.
fn plain_error(task: &Task) -> Result<f64> {
    let (mut physics, mut squares) = (Physics::new(&task.scene, task.take.as_ref())?, Vec::new());
    for tick in 0..task.targets.len() {
        physics.advance(TICK)?;
        squares.extend(misses(task, tick, |node| physics.particles.at(node)).iter().map(Point::norm_squared));
    }
    Ok(crate::statistics::root_mean(squares).powi(2) + (0.01 * task.scene.file.shortest_pitch()).powi(2))
}

fn softened(logits: &Tensor) -> Result<Tensor> {
    Ok(log_softmax(&(logits / TEMPERATURE)?, D::Minus1)?)
}

impl Lessons<'_> {
    fn with_range(&self, weights: &Weights) -> Result<Weights> {
        let mut weights = weights.clone();
        weights.set_values("range", self.range.0.as_flattened())?;
        Ok(weights)
    }

    /// One rollout's loss: the logarithm of its error, so that no scene outweighs the others.
    fn loss(&self, weights: &Weights, teacher: Option<&Weights>, random: &mut ChaCha8Rng) -> Result<Loss> {
        let symmetry = if self.school.uses("augmentation") { Symmetry::random(random) } else { Symmetry::none() };
        let (index, simulated);
        let task = if !self.recordings.is_empty() && random.random_bool(0.25) {
            index = self.episodes.len() + random.random_range(0..self.recordings.len());
            &self.recordings[index - self.episodes.len()]
        } else {
            index = random.random_range(0..self.episodes.len());
            simulated = self.episodes[index].task(&symmetry)?;
            &simulated
        };
        let plain = self.plain_errors[index]
            * if task.take.is_some() { 1.0 } else { symmetry.vector(Point::x()).norm_squared() };
        let mut corrector = Corrector::new(Arc::new(Networks::new(&self.with_range(weights)?)?), &task.scene);
        corrector.objection = None;
        let (mut physics, stride) =
            (Physics::new(&task.scene, task.take.as_ref())?, task.targets.len().div_ceil(SAMPLED));
        let (is_recorded, phase) = (random.random_bool(THROUGH_PHYSICS.0), random.random_range(0..stride));
        let (mut ticks, mut sampled, mut all_misses) = (Vec::new(), Vec::new(), Vec::new());
        for tick in 0..task.targets.len() {
            corrector.correct(&mut physics);
            sampled.extend((tick % stride == phase).then(|| (tick, corrector.clone())));
            if is_recorded {
                ticks.push(Recorded::tick(&corrector, &mut physics)?)
            } else {
                physics.advance(TICK)?
            }
            all_misses.push(misses(task, tick, |node| {
                physics.particles.at(node) + corrector.shift(node, physics.time).cast()
            }));
        }
        let (nodes, count) = (physics.particles.nodes, all_misses.iter().map(Vec::len).sum::<usize>());
        let error = crate::statistics::root_mean(all_misses.iter().flatten().map(Point::norm_squared)).powi(2);
        let seeds = task.targets.iter().zip(&all_misses).map(|(targets, misses)| {
            let mut seeds = vec![Vector::zeros(); nodes];
            for ((mix, _), miss) in targets.iter().zip(misses) {
                mix.iter().for_each(|&(node, weight)| {
                    seeds[node] += (miss * (4.0 * weight / (count as f64 * (error + plain)))).cast()
                });
            }
            seeds
        });
        let seeds: Vec<_> = seeds.collect();
        let gradients = pull_back(&ticks, &seeds);

        let (mut inputs, mut slopes, mut classes) = (Vec::new(), Vec::<[f32; OUTPUTS]>::new(), Vec::new());
        for ((tick, corrector), node) in sampled.iter().flat_map(|sample| (0..nodes).map(move |node| (sample, node))) {
            let [a, b, c, d, e] = gradients.get(*tick).map_or([0.0; SHIFT], |gradients| gradients[node]);
            let [x, y, z] = corrector.shift_gradient(node, seeds[*tick][node] * stride as f32);
            slopes.push([a, b, c, d, e, x, y, z]);
            inputs.extend((0..FEATURES).map(|row| corrector.features.table.get(row, node)));
            let wrinkles = task.bulges.get(*tick).is_none_or(|bulges| bulges[node] > WRINKLE);
            classes.push(if corrector.features.contact(node) == Vector::zeros() { u32::from(wrinkles) } else { 2 });
        }
        let size = |part: std::ops::Range<usize>| {
            slopes.iter().flat_map(|row| &row[part.clone()]).map(|slope| slope * slope).sum::<f32>().sqrt()
        };
        let scale = (THROUGH_PHYSICS.1 * size(SHIFT..OUTPUTS) / size(0..SHIFT).max(1e-20)).min(stride as f32);
        slopes.iter_mut().flat_map(|row| &mut row[..SHIFT]).for_each(|slope| *slope *= scale);
        let inputs = matrix(inputs, FEATURES)?;
        let (outputs, logits) = (weights.apply("correction", &inputs)?, weights.apply("classes", &inputs)?);
        // This has the rollout's gradient in the weights. The second term keeps what only the noisy part
        // steers from wandering.
        let position = ((&outputs * matrix(slopes.concat(), OUTPUTS)?)?.sum_all()?
            + (outputs.narrow(1, 0, SHIFT)?.sqr()?.mean_all()? * 0.3)?)?;
        let loss = match teacher {
            None => {
                (position
                    + candle_nn::loss::cross_entropy(&logits, &Tensor::new(classes, &Device::Cpu)?)? * WEIGHTS[4])?
            }
            Some(teacher) => {
                let gaps = (outputs - teacher.apply("correction", &inputs)?)?.sqr()?;
                let taught = softened(&teacher.apply("classes", &inputs)?)?.exp()?;
                let classes =
                    ((taught * softened(&logits)?)?.mean_all()? * (-(CLASSES as f64) * TEMPERATURE * TEMPERATURE))?;
                let gap = |first: usize, count: usize| gaps.narrow(1, first, count)?.mean_all();
                let parts = [position, gap(SHIFT, 3)?, gap(0, 3)?, gap(3, 2)?, classes];
                Tensor::stack(&parts, 0)?
                    .mul(&Tensor::new(&WEIGHTS.map(|weight| weight as f32), &Device::Cpu)?)?
                    .sum_all()?
            }
        };
        Ok((loss, (error / plain).min(3.0) as f32))
    }

    fn teach(&self, course: &Course<'_>, start: &Weights, teacher: Option<&Weights>) -> Result<Weights> {
        let loss = |weights: &Weights, random: &mut ChaCha8Rng| match self.loss(weights, teacher, random) {
            Err(Error::Diverged { .. }) => Ok((Tensor::new(0f32, &Device::Cpu)?, 1.0)),
            other => other,
        };
        self.with_range(&self.school.teach(course, start, loss)?)
    }
}

fn untrained(school: &School<'_>, name: &str, hidden: &[usize], classing: &[usize]) -> Result<Weights> {
    let (mut weights, mut random) = (Weights::default(), school.random(name, usize::MAX));
    weights.add_layers("correction", &[&[FEATURES], hidden, &[OUTPUTS]].concat(), 0.01, &mut random)?;
    weights.add_layers("classes", &[&[FEATURES], classing, &[CLASSES]].concat(), 0.01, &mut random)?;
    Ok(weights)
}

pub(super) fn train(school: &School<'_>) -> Result<()> {
    let (options, built_in) = (school.options, || Weights::from_bytes("the built-in weights", BUILT_IN));
    let recordings: Vec<Task> = options
        .recordings
        .iter()
        .map(|(scene, recording)| Task::of_recording(scene, recording))
        .collect::<Result<_>>()?;
    let episodes =
        Episode::all(school, school.scaled(if options.material.is_some() { EPISODES / 8 } else { EPISODES }))?;
    let survey = |task: &Task| Ok((plain_error(task)?, Range::of(&task.scene.file)));
    let of_episodes = episodes.par_iter().map(|episode| survey(&episode.task(&Symmetry::none())?));
    let (plain_errors, ranges): (_, Vec<Range>) =
        of_episodes.chain(recordings.par_iter().map(survey)).collect::<Result<_>>()?;
    let range = ranges.iter().copied().fold(ranges[0], Range::with);
    let mut lessons = Lessons { school, episodes: &episodes, recordings, plain_errors, range };
    let course = |name, updates, rate| Course { name, updates, members: 6, longest: 2.0, rate };
    let (mut student, detail) = if options.material.is_some() {
        let (mut start, mut detail) = (built_in()?, built_in()?);
        // The grids are as wide as before, and the material is this one.
        lessons.range.0[4..].copy_from_slice(&Range::read(&start)?.with(range).0[4..]);
        start.tensors.retain(|key, _| key.starts_with("c"));
        detail.tensors.retain(|key, _| key.starts_with("detail"));
        (lessons.teach(&course("fine-tuning", 120, 5e-4), &start, None)?, detail)
    } else {
        let teacher =
            lessons.teach(&course("teacher", 900, 1.5e-3), &untrained(school, "teacher", &[96, 96], &[32])?, None)?;
        teacher.save(&school.folder.join("teacher.safetensors"))?;
        let student = lessons.teach(
            &course("student", 400, 5e-3),
            &untrained(school, "student", &[32, 24], &[])?,
            Some(&teacher),
        )?;
        (student, detail::train(school, &episodes)?)
    };
    student.tensors.extend(detail.tensors);
    student.save(&school.folder.join("hybrid.safetensors"))
}
