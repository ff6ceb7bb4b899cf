//! The shift network: a large teacher that learns what the steered cloth still lacks, and the student that it teaches.

use super::course::{Course, Loss};
use super::episodes::Task;
use super::layers::matrix;
use super::lessons::Lessons;
use crate::error::Result;
use crate::files::Weights;
use crate::realtime::Vector;
use crate::realtime::hybrid::{CLASSES, Corrector, FEATURES, REACH};
use candle_core::{D, Device, Tensor};
use candle_nn::ops::log_softmax;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

/// Rollouts for each episode, and the pairs of ticks that are kept of each; those between say nearly the same.
const ROLLOUTS: usize = 4;
const PAIRS: usize = 5;
const BATCH: usize = 256;
/// A node wrinkles where the fine cloth bulges by this share of a cell.
const WRINKLE: f32 = 0.01;
/// Of the student's losses: the true position; the teacher's position, velocity and strain; and its
/// classes at [`TEMPERATURE`].
const WEIGHTS: [f32; 5] = [0.3, 0.7, 1.0, 0.3, 0.1];
const TEMPERATURE: f64 = 2.0;

/// A node in one tick. Lengths are in units of the rollout's RMS error.
#[derive(Clone)]
struct Sample {
    features: [f32; FEATURES],
    /// The shift for an output of 1 along each of the node's axes.
    axes: [[f32; 3]; 3],
    place: Vector,
    /// From there to the truth, and how much is known of that.
    miss: [f32; 3],
    weight: [f32; 1],
    class: u32,
}

/// All nodes in two ticks in a row, and the grid's columns.
struct Pair([Vec<Sample>; 2], usize);

fn pairs(task: &Task, corrector: Corrector, plain: f64, random: &mut ChaCha8Rng) -> Result<Vec<Pair>> {
    let stride = task.targets.len().div_ceil(PAIRS).max(2);
    let phase = random.random_range(0..stride - 1);
    let mut kept = Vec::new();
    let error = task.run(Some(corrector), |tick, physics, corrector, misses| {
        let Some(features) = corrector.map(|corrector| &corrector.features) else { return };
        if !(phase..phase + 2).contains(&(tick % stride)) {
            return;
        }
        let particles = &physics.particles;
        let unit = REACH * features.cell();
        let mut sums = vec![(Vector::zeros(), 0.0); particles.nodes];
        for ((mix, _), miss) in task.targets[tick].iter().zip(misses) {
            for &(node, weight) in mix {
                sums[node] = (sums[node].0 - (miss * weight).cast(), sums[node].1 + weight as f32);
            }
        }
        let sample = |(node, (miss, weight)): (usize, (Vector, f32))| {
            let wrinkles = task.bulges.get(tick).is_none_or(|bulges| bulges[node] > WRINKLE);
            Sample {
                features: std::array::from_fn(|row| features.table.get(row, node)),
                axes: features
                    .axes(node)
                    .map(|axis| (axis * (unit * features.gate(node) * f32::from(particles.is_free(node)))).into()),
                place: particles.position.vector(0, node),
                miss: (miss / weight.max(1e-6)).into(),
                weight: [weight.min(1.0)],
                class: if features.contact(node) == Vector::zeros() { u32::from(wrinkles) } else { 2 },
            }
        };
        kept.push(sums.into_iter().enumerate().map(sample).collect::<Vec<_>>());
    })?;
    let unit = ((error + plain) / 2.0).sqrt() as f32;
    for sample in kept.iter_mut().flatten() {
        sample.axes.as_flattened_mut().iter_mut().chain(&mut sample.miss).for_each(|length| *length /= unit);
    }
    Ok(kept.as_chunks().0.iter().map(|ticks| Pair(ticks.clone(), task.grid.columns)).collect())
}

struct Batch {
    features: Tensor,
    axes: Tensor,
}

fn column(samples: &[&Sample], of: fn(&Sample) -> &[f32]) -> Result<Tensor> {
    matrix(samples.iter().flat_map(|sample| of(sample)).copied().collect(), of(samples[0]).len())
}

impl Batch {
    fn new(samples: &[&Sample]) -> Result<Self> {
        Ok(Self {
            features: column(samples, |sample| &sample.features)?,
            axes: column(samples, |sample| sample.axes.as_flattened())?.reshape(((), 3, 3))?,
        })
    }

    fn shifts(&self, weights: &Weights) -> Result<Tensor> {
        let raw = weights.apply("shift", &self.features)?;
        let squashed = ((&raw * 2.0)? / (raw.abs()? + 1.0)?)?;
        Ok(squashed.unsqueeze(2)?.broadcast_mul(&self.axes)?.sum(1)?)
    }
}

fn softened(logits: &Tensor) -> Result<Tensor> {
    Ok(log_softmax(&(logits / TEMPERATURE)?, D::Minus1)?)
}

/// The curve shows the error as a share of that without shifts.
fn loss(weights: &Weights, teacher: Option<&Weights>, pairs: &[Pair], random: &mut ChaCha8Rng) -> Result<Loss> {
    let [mut now, mut next, mut beside] = [(); 3].map(|()| Vec::new());
    for _ in 0..BATCH {
        let Pair([first, second], columns) = &pairs[random.random_range(0..pairs.len())];
        let node = random.random_range(0..first.len());
        let (by, is_last) =
            if random.random() { (1, (node + 1) % columns == 0) } else { (*columns, node + columns >= first.len()) };
        now.push(&first[node]);
        next.push(&second[node]);
        beside.push(&first[if is_last { node - by } else { node + by }]);
    }
    let batch = Batch::new(&now)?;
    let misses = column(&now, |sample| &sample.miss)?;
    let counts = column(&now, |sample| &sample.weight)?;
    let shifts = batch.shifts(weights)?;
    let logits = weights.apply("classes", &batch.features)?;
    let size = |lengths: &Tensor| lengths.sqr()?.sum_all()? / BATCH as f64;
    let error = size(&(&shifts - &misses)?.broadcast_mul(&counts)?)?;
    let shown = error.to_scalar::<f32>()? / size(&misses.broadcast_mul(&counts)?)?.to_scalar::<f32>()?.max(1e-12);
    let Some(teacher) = teacher else {
        let classes = Tensor::from_iter(now.iter().map(|sample| sample.class), &Device::Cpu)?;
        return Ok(((error + (candle_nn::loss::cross_entropy(&logits, &classes)? * f64::from(WEIGHTS[4]))?)?, shown));
    };
    let gap = |samples: &[&Sample]| -> Result<Tensor> {
        let batch = Batch::new(samples)?;
        Ok((batch.shifts(weights)? - batch.shifts(teacher)?)?)
    };
    let own_gap = (shifts - batch.shifts(teacher)?)?;
    let yarns = now.iter().zip(&beside).map(|(a, b)| (b.place - a.place).try_normalize(0.0).unwrap_or_default());
    let yarns = matrix(yarns.flat_map(<[f32; 3]>::from).collect(), 3)?;
    let taught = softened(&teacher.apply("classes", &batch.features)?)?.exp()?;
    let parts = [
        error,
        size(&own_gap)?,
        size(&(gap(&next)? - &own_gap)?)?,
        size(&((gap(&beside)? - &own_gap)? * yarns)?.sum(1)?)?,
        ((taught * softened(&logits)?)?.mean_all()? * (-(CLASSES as f64) * TEMPERATURE * TEMPERATURE))?,
    ];
    Ok((Tensor::stack(&parts, 0)?.mul(&Tensor::new(&WEIGHTS, &Device::Cpu)?)?.sum_all()?, shown))
}

/// Returns the teacher and the student. A student to `start` from goes on alone, more gently.
pub(super) fn train(
    lessons: &Lessons<'_>,
    steering: &Weights,
    start: Option<Weights>,
) -> Result<(Option<Weights>, Weights)> {
    let school = lessons.school;
    let rollout = |index: usize| {
        let mut random = school.random("rollouts", index);
        // Most cloths hang by their first row, as the episodes do, so half are left that way.
        let (task, plain) = lessons.draw(&mut random, school.uses("augmentation") && index % 2 == 1)?;
        pairs(&task, lessons.corrector(steering, &task)?, plain, &mut random)
    };
    let rollouts: Vec<_> =
        (0..ROLLOUTS * lessons.episodes.len()).into_par_iter().map(rollout).collect::<Result<_>>()?;
    let pairs: Vec<Pair> = rollouts.into_iter().flatten().collect();
    let teach = |name, updates, rate, start: &Weights, teacher: Option<&Weights>| {
        let course = Course { name, updates, members: 4, longest: 5.0, rate };
        school.teach(&course, start, |weights, random| loss(weights, teacher, &pairs, random))
    };
    if let Some(start) = start {
        return Ok((None, teach("student", 300, 3e-4, &start, None)?));
    }
    let untrained = |name: &str, hidden: &[usize], classing: &[usize]| -> Result<Weights> {
        let mut weights = Weights::default();
        let mut random = school.random(name, usize::MAX);
        weights.add_layers("shift", &[&[FEATURES], hidden, &[3]].concat(), 0.01, &mut random)?;
        weights.add_layers("classes", &[&[FEATURES], classing, &[CLASSES]].concat(), 0.01, &mut random)?;
        Ok(weights)
    };
    let teacher = teach("teacher", 3000, 2e-3, &untrained("teacher", &[128, 128, 128], &[32])?, None)?;
    let student = teach("student", 3000, 5e-3, &untrained("student", &[32, 24], &[])?, Some(&teacher))?;
    Ok((Some(teacher), student))
}
