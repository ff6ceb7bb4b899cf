//! The hybrid solver's correction: a large teacher that learns from whole rollouts, and the student that it teaches.

use super::course::{Course, Loss, School};
use super::detail;
use super::episodes::{Episode, Task};
use super::layers::matrix;
use super::recipe::Symmetry;
use crate::files::Weights;
use crate::geometry::Point;
use crate::realtime::hybrid::{
    BUILT_IN, CLASSES, Corrector, FEATURES, Networks, OUTPUTS, Range, Recorded, TICK, pull_back,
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
const SAMPLED: usize = 7;
/// Ticks for which a rollout that was led runs free, and the rate (1/s) at which it is led.
const WINDOW: usize = 42;
const LEADING: f32 = 20.0;
/// Of the student's losses: the position after a rollout, the teacher's change of velocity, its give
/// under compressive strain, and its classes at [`TEMPERATURE`].
const WEIGHTS: [f64; 4] = [1.0, 3.0, 1.0, 0.1];
const TEMPERATURE: f64 = 2.0;

struct Lessons<'a> {
    school: &'a School<'a>,
    episodes: &'a [Episode],
    recordings: Vec<Task>,
    /// For each episode and then each recording, the mean squared error (m²) without a network.
    plain_errors: Vec<f64>,
    range: Range,
}

fn misses(task: &Task, tick: usize, physics: &Physics) -> Vec<Point> {
    let miss = |(nodes, target): &([(usize, f64); 4], Point)| {
        nodes.iter().map(|&(node, weight)| physics.particles.at(node) * weight).sum::<Point>() - target
    };
    task.targets[tick].iter().map(miss).collect()
}

/// With a floor of a hundredth of a cell, below which there is nothing to learn.
fn plain_error(task: &Task) -> Result<f64> {
    let (mut physics, mut squares) = (Physics::new(&task.scene, task.take.as_ref())?, Vec::new());
    for tick in 0..task.targets.len() {
        physics.advance(TICK)?;
        squares.extend(misses(task, tick, &physics).iter().map(Point::norm_squared));
    }
    Ok(crate::statistics::root_mean(squares).powi(2) + (0.01 * task.scene.file.shortest_pitch()).powi(2))
}

/// Pulls each node towards its target for one tick, as a damped spring does.
fn lead(task: &Task, tick: usize, physics: &mut Physics) {
    let targets = task.targets[tick].iter().zip(&task.targets[tick + 1]).enumerate();
    for (node, ((_, next), (_, after))) in targets {
        let (velocity, wanted) = (physics.particles.velocity.vector(0, node), (after - next) / TICK);
        let miss: Vector = (next - wanted * TICK - physics.particles.at(node)).cast();
        physics.correction[node] += miss * (LEADING * LEADING) + (wanted.cast() - velocity) * (1.5 * LEADING);
    }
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
        let (mut physics, mut ticks, mut all_misses) =
            (Physics::new(&task.scene, task.take.as_ref())?, Vec::new(), Vec::new());
        // A rollout that has gone another way at some fold has nothing to learn from the truth. So most are led
        // along it at first, and then let go for a while.
        let is_led = task.take.is_none() && random.random_bool(0.8);
        let first =
            if is_led { random.random_range(0..task.targets.len() - WINDOW / 2).saturating_sub(WINDOW / 2) } else { 0 };
        let window = first..if is_led { first + WINDOW } else { task.targets.len() };
        for tick in 0..first {
            corrector.correct(&mut physics);
            lead(task, tick, &mut physics);
            physics.advance(TICK)?;
        }
        for tick in window.clone() {
            ticks.push(Recorded::tick(&mut corrector, &mut physics)?);
            all_misses.push(misses(task, tick, &physics));
        }
        let plain = if is_led { 0.1 * plain } else { plain };
        let (nodes, count) = (physics.particles.nodes, all_misses.iter().map(Vec::len).sum::<usize>());
        let error = crate::statistics::root_mean(all_misses.iter().flatten().map(Point::norm_squared)).powi(2);
        let seeds = task.targets[window].iter().zip(&all_misses).map(|(targets, misses)| {
            let mut seeds = vec![Vector::zeros(); nodes];
            for ((mix, _), miss) in targets.iter().zip(misses) {
                mix.iter().for_each(|&(node, weight)| {
                    seeds[node] += (miss * (4.0 * weight / (count as f64 * (error + plain)))).cast()
                });
            }
            seeds
        });
        let gradients = pull_back(&ticks, &seeds.collect::<Vec<_>>());

        let (mut inputs, mut slopes, mut classes) = (Vec::new(), Vec::new(), Vec::new());
        let stride = ticks.len().div_ceil(SAMPLED);
        for tick in (random.random_range(0..stride)..ticks.len()).step_by(stride) {
            let features = &ticks[tick].corrector.features;
            for (node, gradient) in gradients[tick].iter().enumerate() {
                inputs.extend((0..FEATURES).map(|row| features.table.get(row, node)));
                slopes.extend(gradient.map(|slope| slope * stride as f32));
                let wrinkles = task.bulges.get(first + tick).is_none_or(|bulges| bulges[node] > WRINKLE);
                classes.push(if features.contact(node) == Vector::zeros() { u32::from(wrinkles) } else { 2 });
            }
        }
        let inputs = matrix(inputs, FEATURES)?;
        let (outputs, logits) = (weights.apply("correction", &inputs)?, weights.apply("classes", &inputs)?);
        // This has the rollout's gradient in the weights. The second term keeps the outputs from saturating.
        let position = ((&outputs * matrix(slopes, OUTPUTS)?)?.sum_all()? + outputs.sqr()?.mean_all()? * 0.01)?;
        let loss = match teacher {
            None => {
                (position
                    + candle_nn::loss::cross_entropy(&logits, &Tensor::new(classes, &Device::Cpu)?)? * WEIGHTS[3])?
            }
            Some(teacher) => {
                let gaps = (outputs - teacher.apply("correction", &inputs)?)?.sqr()?;
                let taught = softened(&teacher.apply("classes", &inputs)?)?.exp()?;
                let classes =
                    ((taught * softened(&logits)?)?.mean_all()? * (-(CLASSES as f64) * TEMPERATURE * TEMPERATURE))?;
                let parts = [position, gaps.narrow(1, 0, 3)?.mean_all()?, gaps.narrow(1, 3, 2)?.mean_all()?, classes];
                Tensor::stack(&parts, 0)?
                    .mul(&Tensor::new(&WEIGHTS.map(|weight| weight as f32), &Device::Cpu)?)?
                    .sum_all()?
            }
        };
        Ok((loss, (error / (error + plain)) as f32))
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
    let course = |name, updates, rate| Course { name, updates, members: 6, longest: 0.5, rate };
    let (mut student, detail) = if options.material.is_some() {
        let (mut start, mut detail) = (built_in()?, built_in()?);
        // The grids are as wide as before, and the material is this one.
        lessons.range.0[4..].copy_from_slice(&Range::read(&start)?.with(range).0[4..]);
        start.tensors.retain(|key, _| key.starts_with("c"));
        detail.tensors.retain(|key, _| key.starts_with("detail"));
        (lessons.teach(&course("fine-tuning", 120, 1e-3), &start, None)?, detail)
    } else {
        let teacher =
            lessons.teach(&course("teacher", 1100, 1.5e-3), &untrained(school, "teacher", &[96, 96], &[32])?, None)?;
        teacher.save(&school.folder.join("teacher.safetensors"))?;
        let student = lessons.teach(
            &course("student", 500, 5e-3),
            &untrained(school, "student", &[32, 24], &[])?,
            Some(&teacher),
        )?;
        (student, detail::train(school, &episodes)?)
    };
    student.tensors.extend(detail.tensors);
    student.save(&school.folder.join("hybrid.safetensors"))
}
