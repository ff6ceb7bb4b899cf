//! The detail network. It learns the fine cloth from the coarse nodes of that same cloth, over a few
//! frames in each of which it is given its own last output.

use super::course::{Course, Loss, School};
use super::episodes::{Episode, WINDOW};
use super::layers::matrix;
use super::recipe::{NEEDS_GRID, Symmetry};
use crate::error::Result;
use crate::files::Weights;
use crate::realtime::hybrid::{DETAIL_INPUTS, DETAIL_OUTPUTS, FEATURES, FINER, POINTS, Subdivision, TICK};
use crate::realtime::{Physics, Vector};
use candle_core::Tensor;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

/// How often each episode is seen under another symmetry.
const VIEWS: usize = 4;
const BATCH: usize = 256;

/// One coarse node in one frame.
#[derive(Clone)]
struct Sample {
    features: [f32; FEATURES],
    offsets: [f32; DETAIL_OUTPUTS],
    /// How much each offset counts: 0 for a point that the rim lacks.
    weights: [f32; DETAIL_OUTPUTS],
}

/// For each node, its samples through the window.
fn samples(episode: &Episode, symmetry: &Symmetry) -> Result<Vec<Vec<Sample>>> {
    let (scene, frames) = (symmetry.recipe(&episode.recipe).scene(1)?, episode.window(symmetry));
    let (grid, mut physics) = (scene.lattice(NEEDS_GRID)?, Physics::of(&scene)?);
    let mut subdivision = Subdivision::new(&scene.spec, grid, None);
    let mut samples = vec![Vec::new(); grid.nodes()];
    for (index, pair) in frames.windows(2).enumerate() {
        for (node, fine) in
            grid.places().map(|place| subdivision.fine.node(place.map(|index| FINER * index))).enumerate()
        {
            physics.particles.place(node, pair[1][fine]);
            physics.particles.velocity.set_vector(0, node, ((pair[1][fine] - pair[0][fine]) / TICK).cast());
        }
        physics.time = (episode.window_start + index + 2) as f64 * TICK;
        subdivision.features.find(&mut physics);
        let features = &subdivision.features;
        for (node, own) in samples.iter_mut().enumerate() {
            own.push(Sample {
                features: std::array::from_fn(|row| features.table.get(row, node)),
                offsets: [0.0; DETAIL_OUTPUTS],
                weights: [0.0; DETAIL_OUTPUTS],
            });
        }
        let places = subdivision.places(|node| physics.particles.position.vector(0, node));
        for ((node, point, flat), truth) in places.zip(&pair[1]).filter(|(place, _)| place.1 > 0) {
            let offset: Vector = (truth - physics.particles.origin).cast() - flat;
            for (axis, unit) in subdivision.units(node).into_iter().enumerate() {
                samples[node][index].offsets[axis * POINTS + point] =
                    (offset.dot(&unit) / unit.norm_squared().max(1e-12)).clamp(-5.0, 5.0);
                samples[node][index].weights[axis * POINTS + point] = features.gate(node);
            }
        }
    }
    Ok(samples)
}

/// The error as a share of that of plain interpolation.
fn loss(weights: &Weights, runs: &[Vec<Sample>], random: &mut ChaCha8Rng) -> Result<Loss> {
    let batch: Vec<&Vec<Sample>> = (0..BATCH).map(|_| &runs[random.random_range(0..runs.len())]).collect();
    let part = |frame: usize, of: fn(&Sample) -> &[f32]| {
        matrix(batch.iter().flat_map(|run| of(&run[frame])).copied().collect(), of(&batch[0][0]).len())
    };
    // Most runs start from nothing, as the solver does; the rest learn to keep a wrinkle that is there.
    let known = matrix((0..BATCH).map(|_| f32::from(random.random_bool(0.25))).collect(), 1)?;
    let mut last = part(0, |sample| &sample.offsets[..POINTS])?.broadcast_mul(&known)?;
    let mut errors = Vec::new();
    let mut plain = 1e-6;
    for frame in 1..WINDOW - 1 {
        let outputs = weights.apply("detail", &Tensor::cat(&[part(frame, |sample| &sample.features)?, last], 1)?)?;
        let (truth, counts) = (part(frame, |sample| &sample.offsets)?, part(frame, |sample| &sample.weights)?);
        errors.push(((&outputs - &truth)?.sqr()? * &counts)?.sum_all()?);
        plain += (truth.sqr()? * &counts)?.sum_all()?.to_scalar::<f32>()?;
        last = outputs.narrow(1, 0, POINTS)?.contiguous()?;
    }
    let loss = (Tensor::stack(&errors, 0)?.sum_all()? / f64::from(plain))?;
    Ok((loss.clone(), loss.to_scalar()?))
}

pub(super) fn train(school: &School<'_>, episodes: &[Episode]) -> Result<Weights> {
    let view = |index: usize| {
        let symmetry = if school.uses("augmentation") {
            Symmetry::random(&mut school.random("views", index))
        } else {
            Symmetry::none()
        };
        samples(&episodes[index / VIEWS], &symmetry)
    };
    let runs = (0..VIEWS * episodes.len()).into_par_iter().map(view).collect::<Result<Vec<_>>>()?.concat();
    let mut start = Weights::default();
    start.add_layers("detail", &[DETAIL_INPUTS, 64, DETAIL_OUTPUTS], 0.1, &mut school.random("detail", usize::MAX))?;
    school.teach(
        &Course { name: "detail", updates: 2000, members: 2, longest: 5.0, rate: 5e-3 },
        &start,
        |weights, random| loss(weights, &runs, random),
    )
}
