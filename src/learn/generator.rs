//! The generator of whole motions, its discriminator, and their losses.

use super::conditions::{CONDITIONS, GRAVITY, Outside, SPAN, SPANS, levels, ratios};
use super::course::{Course, Loss, School};
use super::encoders::{STATE, sequences};
use super::layers::matrix;
use super::recipe::{Recipe, Stuff, between};
use crate::error::Result;
use crate::files::Weights;
use crate::geometry::Point;
use crate::realtime::Physics;
use crate::realtime::hybrid::Range;
use crate::scene::Grid;
use crate::solver::Drive;
use candle_core::Tensor;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

pub(super) const GRID: Grid = Grid { columns: 9, rows: 9 };
const NODES: usize = GRID.columns * GRID.rows;
/// A frame has all X, then all Y, then all Z: in the cloth's frame and heights, less where the flat cloth would be carried.
pub(super) const FRAME: usize = 3 * NODES;
pub(super) const FRAMES: usize = 2 * SPANS;
pub(super) const INTERVAL: f64 = SPAN / 2.0;
/// The conditions, and then the material's four levels.
const INPUTS: usize = CONDITIONS + 4;
const NOISE: usize = 8;
/// For the physical loss, in each frame: the wind against the grips and the load, in heights; the drag
/// and the width likewise; and the flat cloth's direction down.
const FORCES: usize = 11;
const MOTIONS: usize = 6000;
const BATCH: usize = 32;
/// The dearer losses see this many of a batch.
const EXAMINED: usize = 6;
/// Offsets are multiplied by this, to be about 1.
pub(super) const GAIN: f64 = 4.0;

pub(super) fn inputs(outside: &Outside<'_>) -> Vec<f32> {
    outside.sequence().chunks(CONDITIONS).flat_map(|row| row.iter().copied().chain(levels(outside.scene))).collect()
}

/// Batch × [`FRAMES`] × [`FRAME`], from batch × [`SPANS`] × [`INPUTS`]. Without an encoder it works frame by frame.
pub(super) fn generate(weights: &Weights, inputs: &[&[f32]], random: &mut ChaCha8Rng) -> Result<Tensor> {
    let batch = inputs.len();
    let mut drawn = Weights::default();
    drawn.draw("noise".to_owned(), &[batch, 1, NOISE], 1.0, random)?;
    let inputs = sequences(inputs.iter().copied(), INPUTS)?;
    let at_all_times = |vector: &Tensor| vector.repeat((1, SPANS, 1));
    let mut parts = vec![at_all_times(drawn.tensor("noise")?)?, inputs.clone()];
    if weights.tensors.contains_key("conditions.bias_ih_l0") {
        let states = weights.encode("conditions", &inputs)?;
        parts.extend([at_all_times(&weights.fuse(&[("conditions", states.clone())])?.unsqueeze(1)?)?, (states * 3.0)?]);
    } else {
        parts.push(at_all_times(&weights.apply("overview", &inputs.flatten_from(1)?)?.unsqueeze(1)?)?);
    }
    let offsets =
        weights.apply("generator", &Tensor::cat(&parts, 2)?.flatten_to(1)?)?.reshape((batch, FRAMES, FRAME))?;
    Ok(offsets.broadcast_add(weights.tensor("mean")?)?)
}

/// A cloth that hangs by its whole top edge or its two corners, on the generator's grid.
fn recipe(random: &mut ChaCha8Rng) -> Recipe {
    let stuff = Stuff::random(random);
    let mut recipe = Recipe::random(random, stuff, FRAMES as f64 * INTERVAL + 0.3);
    let height = between(random, 0.3, 1.5);
    let last = GRID.columns - 1;
    let ends = [recipe.grips.len() - 1, 0].map(|grip| recipe.grips[grip].1.clone());
    let path: Vec<_> = ends[0]
        .iter()
        .zip(&ends[1])
        .map(|(first, second)| (first.0, (first.1 + second.1) / 2.0 * (height / recipe.size[0]).sqrt()))
        .collect();
    let columns = if random.random() { vec![[0, last]] } else { vec![[0, 0], [last, last]] };
    recipe.grips = columns.into_iter().map(|columns| (columns.map(|column| [0, column]), path.clone())).collect();
    recipe.directions[0].y *= if random.random() { 1.0 } else { -1.0 };
    Recipe {
        size: [height, height * between(random, 0.6, 1.6)],
        nodes: [GRID.rows, GRID.columns],
        ball: None,
        ..recipe
    }
}

/// The inputs, the frames and the forces of one simulated motion.
fn example(recipe: &Recipe) -> Result<Vec<f32>> {
    let scene = recipe.scene()?;
    let (spec, drive, height) = (&scene.spec, Drive::of(&scene.spec, 0.0), recipe.size[0]);
    let outside = Outside { scene: spec, grid: GRID, pose: spec.pose(), drive: &drive, start: 0.0 };
    let (mut physics, rest, frame) = (Physics::of(&scene)?, spec.rest_points(&outside.pose), outside.frame() / height);
    let (mut frames, mut forces) = (Vec::new(), Vec::new());
    for time in (1..=FRAMES).map(|index| index as f64 * INTERVAL) {
        physics.advance(INTERVAL)?;
        let offsets: Vec<Point> = rest
            .iter()
            .enumerate()
            .map(|(node, rest)| frame * (physics.particles.at(node) - rest - outside.carried(time)))
            .collect();
        frames.extend((0..3).flat_map(|axis| offsets.iter().map(move |offset| GAIN * offset[axis])));
        let [velocity, acceleration] = outside.sway(time);
        forces.extend(
            [outside.wind(time) - velocity, recipe.gravity - acceleration]
                .iter()
                .flat_map(|vector| <[f64; 3]>::from(frame * vector)),
        );
        forces.extend(
            [ratios(spec)[3] * height, recipe.size[1] / height]
                .into_iter()
                .chain(<[f64; 3]>::from(frame * outside.pose.down * height)),
        );
    }
    Ok(inputs(&outside).into_iter().chain(frames.into_iter().chain(forces).map(|value| value as f32)).collect())
}

/// Three tensors of frames × places.
#[derive(Clone)]
struct Vectors([Tensor; 3]);

impl Vectors {
    fn new(of_axis: impl Fn(usize) -> candle_core::Result<Tensor>) -> Result<Self> {
        Ok(Self([of_axis(0)?, of_axis(1)?, of_axis(2)?]))
    }

    fn dot(&self, other: &Self) -> Result<Tensor> {
        Ok(((&self.0[0] * &other.0[0])? + (&self.0[1] * &other.0[1])? + (&self.0[2] * &other.0[2])?)?)
    }

    fn cross(&self, other: &Self) -> Result<Self> {
        Self::new(|axis| {
            (&self.0[(axis + 1) % 3] * &other.0[(axis + 2) % 3])?
                - (&self.0[(axis + 2) % 3] * &other.0[(axis + 1) % 3])?
        })
    }
}

/// The tangents of some motions' cells, which are unit vectors in a cloth that does not stretch.
struct Cells {
    /// Frames × nodes, in heights.
    offsets: Vectors,
    warps: Vectors,
    wefts: Vectors,
}

/// The matrix that takes values at the nodes to `weights` of them for each cell, given by rows down and columns across.
fn over_cells(weights: &[([isize; 2], f32)]) -> Result<Tensor> {
    let cells = Grid { columns: GRID.columns - 1, rows: GRID.rows - 1 };
    let entry = |node: usize| {
        cells.places().map(move |place| {
            weights.iter().filter(|(span, _)| GRID.beside(place, *span) == Some(node)).map(|term| term.1).sum()
        })
    };
    matrix((0..NODES).flat_map(entry).collect(), cells.nodes())
}

impl Cells {
    fn new(motions: &Tensor, forces: &Tensor) -> Result<Self> {
        let frames = (motions.flatten_to(1)? / GAIN)?;
        let side = (GRID.rows - 1) as f32;
        let offsets = Vectors::new(|axis| frames.narrow(1, axis * NODES, NODES)?.contiguous())?;
        let down = over_cells(&[([0, 0], -side), ([1, 0], side)])?;
        let across = over_cells(&[([1, 0], -side), ([1, 1], side)])?;
        let warps =
            Vectors::new(|axis| offsets.0[axis].matmul(&down)?.broadcast_add(&forces.narrow(1, 8 + axis, 1)?))?;
        let wefts = Vectors::new(|axis| {
            offsets.0[axis].matmul(&across)?.broadcast_div(&forces.narrow(1, 7, 1)?)? + f64::from(axis == 0)
        })?;
        Ok(Self { offsets, warps, wefts })
    }

    fn normal_map(&self) -> Result<Tensor> {
        Ok(Tensor::cat(&self.warps.cross(&self.wefts)?.0, 1)?)
    }

    /// The squared strain, and the residual of the equation of motion across the warps: each row of cells has to
    /// point along the weight, inertia and drag of all that hangs below it.
    fn unphysical(&self, forces: &Tensor) -> Result<Tensor> {
        let strains = [&self.warps, &self.wefts]
            .map(|tangents| Ok::<_, crate::error::Error>(((tangents.dot(tangents)? - 1.0)? * 0.5)?.sqr()?.mean_all()?));
        let rows = forces.dim(0)?;
        let side = GRID.rows - 1;
        let centres = over_cells(&[[0, 0], [0, 1], [1, 0], [1, 1]].map(|span| (span, 0.25)))?;
        // Differences in time, which are 0 at each motion's first and last frames.
        let in_time = |weights: [f32; 3]| {
            let entry = |row: usize, other: usize| {
                weights.get((other + 1).wrapping_sub(row)).filter(|_| (1..FRAMES - 1).contains(&(row % FRAMES)))
            };
            matrix(
                (0..rows * rows).map(|index| entry(index / rows, index % rows).copied().unwrap_or(0.0)).collect(),
                rows,
            )
        };
        let rate = (in_time([-0.5, 0.0, 0.5])? / INTERVAL)?;
        let second = (in_time([1.0, -2.0, 1.0])? / (INTERVAL * INTERVAL))?;
        let places = Vectors::new(|axis| self.offsets.0[axis].matmul(&centres))?;
        let normals = self.warps.cross(&self.wefts)?;
        let through =
            Vectors::new(|axis| rate.matmul(&places.0[axis])?.neg()?.broadcast_add(&forces.narrow(1, axis, 1)?))?
                .dot(&normals)?;
        let drag = (through.abs()? * through)?.broadcast_mul(&forces.narrow(1, 6, 1)?)?;
        let by_rows = |counts: fn(usize, usize) -> bool| {
            matrix(
                (0..side.pow(3))
                    .map(|index| f32::from(counts(index / side / side, index % side)) / (side * side) as f32)
                    .collect(),
                side,
            )
        };
        let (below, own) = (by_rows(|row, of| row >= of)?, (by_rows(|row, of| row == of)? * side as f64)?);
        let load = |axis: usize| {
            ((&drag * &normals.0[axis])? - second.matmul(&places.0[axis])?)?.broadcast_add(&forces.narrow(
                1,
                3 + axis,
                1,
            )?)
        };
        let residual = Vectors::new(|axis| self.warps.0[axis].matmul(&own))?
            .cross(&Vectors::new(|axis| load(axis)?.matmul(&below)? / GRAVITY)?)?;
        let [warp, weft] = strains;
        // Beyond a residual of 1 the frames are too far apart to tell.
        Ok(((warp? + weft?)? + ((residual.dot(&residual)? + 1.0)?.log()?.mean_all()? * 0.3)?)?)
    }
}

/// A score for each motion with its inputs, or for each of its spans.
fn judge(weights: &Weights, motions: &Tensor, inputs: &Tensor, is_frame_wise: bool) -> Result<Tensor> {
    let spans = weights
        .apply("judge.span", &Tensor::cat(&[motions.reshape(((), 2 * FRAME))?, inputs.flatten_to(1)?], 1)?)?
        .relu()?;
    weights.apply("judge.whole", &if is_frame_wise { spans } else { spans.reshape((motions.dim(0)?, ()))? })
}

fn loss(school: &School<'_>, weights: &Weights, examples: &[Vec<f32>], random: &mut ChaCha8Rng) -> Result<Loss> {
    let batch: Vec<&[f32]> = (0..BATCH).map(|_| &examples[random.random_range(0..examples.len())][..]).collect();
    let given: Vec<&[f32]> = batch.iter().map(|example| &example[..SPANS * INPUTS]).collect();
    let inputs = sequences(given.iter().copied(), INPUTS)?;
    let fake = generate(weights, &given, random)?;
    let real = sequences(batch.iter().map(|example| &example[SPANS * INPUTS..][..FRAMES * FRAME]), FRAME)?;
    let distance = |a: &Tensor, b: &Tensor| (a - b)?.sqr()?.mean_all();
    let error = distance(&fake, &real)?;
    let mut losses = vec![error.clone()];
    let frozen = weights.frozen();
    if school.uses("adversarial") {
        // Least squares, with both sides in one sum: each sees the other as fixed.
        let miss = |weights, motions: &Tensor, wanted: f64| {
            Ok::<_, crate::error::Error>(
                (judge(weights, motions, &inputs, school.uses("frame-wise"))? - wanted)?.sqr()?.mean_all()?,
            )
        };
        losses.push(
            ((miss(weights, &real, 1.0)? + miss(weights, &fake.detach(), 0.0)? + miss(&frozen, &fake, 1.0)?)? * 0.02)?,
        );
    }
    if school.uses("cycle") {
        let read = |weights: &Weights, motions: &Tensor| weights.apply("cycle", &motions.reshape(((), 2 * FRAME))?);
        let wanted = inputs.flatten_to(1)?;
        losses
            .push(((distance(&read(weights, &real)?, &wanted)? + distance(&read(&frozen, &fake)?, &wanted)?)? * 0.05)?);
    }
    let forces = matrix(
        batch[..EXAMINED].iter().flat_map(|example| &example[SPANS * INPUTS + FRAMES * FRAME..]).copied().collect(),
        FORCES,
    )?;
    let cells = |motions: &Tensor| Cells::new(&motions.narrow(0, 0, EXAMINED)?, &forces);
    if school.uses("perceptual") {
        let seen = |motions: &Tensor| frozen.apply("eye", &cells(motions)?.normal_map()?);
        losses.push((distance(&seen(&fake)?, &seen(&real)?)? * 0.1)?);
    }
    if school.uses("physical") {
        losses.push((cells(&fake)?.unphysical(&forces)? * 0.5)?);
    }
    Ok((Tensor::stack(&losses, 0)?.sum_all()?, error.to_scalar()?))
}

pub(super) fn train(school: &School<'_>) -> Result<()> {
    let count = school.scaled(MOTIONS);
    let recipe = |index| recipe(&mut school.random("motions", index));
    let examples = school.data("motions", count, |index| example(&recipe(index)))?;
    let mut start = Weights::default();
    let mut fixed = Weights::default();
    let random = &mut school.random("preview", usize::MAX);
    let frames = examples.iter().map(|example| &example[SPANS * INPUTS..][..FRAMES * FRAME]);
    fixed.tensors.insert("mean".to_owned(), sequences(frames, FRAME)?.mean(0)?);
    let ranges = (0..count.min(500))
        .map(|index| Ok(Range::of(&recipe(index).scene()?.spec, GRID)))
        .collect::<Result<Vec<_>>>()?;
    fixed.set_values("range", ranges.iter().copied().fold(ranges[0], Range::with).0.as_flattened())?;
    fixed.add_layers("eye", &[3 * (GRID.columns - 1) * (GRID.rows - 1), 64, 32], 1.0, random)?;

    let is_frame_wise = school.uses("frame-wise");
    if is_frame_wise {
        start.add_layers("overview", &[SPANS * INPUTS, 128, 2 * STATE], 1.0, random)?;
    } else {
        start.add_encoder("conditions", INPUTS, school.uses("gru"), random)?;
    }
    start.add_layers("generator", &[NOISE + INPUTS + 2 * STATE, 160, 96, 2 * FRAME], 0.1, random)?;
    if school.uses("adversarial") {
        start.add_layers("judge.span", &[2 * FRAME + INPUTS, 32], 1.0, random)?;
        start.add_layers("judge.whole", &[if is_frame_wise { 32 } else { 32 * SPANS }, 64, 1], 0.1, random)?;
    }
    if school.uses("cycle") {
        start.add_layers("cycle", &[2 * FRAME, 32, INPUTS], 0.3, random)?;
    }
    let course = Course { name: "preview", updates: 1500, members: 2, longest: 1.0, rate: 4e-3 };
    let mut trained = school
        .teach(&course, &start, |weights, random| loss(school, &weights.with(&fixed), &examples, random))?
        .with(&fixed);
    trained.tensors.retain(|key, _| !["judge", "cycle", "eye"].iter().any(|part| key.starts_with(part)));
    trained.save(&school.folder.join("preview.safetensors"))
}
