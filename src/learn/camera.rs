//! What a camera makes of a simulated take, so that the guess learns how little a rough one shows.

use super::motion::{ALL_FRAMES, Markers};
use super::recipe::{Recipe, between};
use crate::geometry::Point;
use crate::scene::Grid;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

/// The share of the takes that a depth camera sees. A marker system sees the others.
const ROUGH: f64 = 0.35;

fn normal(random: &mut ChaCha8Rng) -> Point {
    Point::from_fn(|_, _| random.sample(rand_distr::StandardNormal))
}

/// `frames` has every node of the recipe's cloth, [`INTERVAL`](super::motion::INTERVAL) apart.
pub(super) fn film(recipe: &Recipe, frames: &[Vec<Point>], random: &mut ChaCha8Rng) -> Markers {
    let grid = recipe.grid();
    let spacing = |nodes: usize| {
        let fitting: Vec<usize> =
            (1..=3).filter(|every| (nodes - 1).is_multiple_of(*every) && nodes > 2 * every).collect();
        fitting[random.random_range(0..fitting.len())]
    };
    let every = recipe.nodes.map(spacing);
    let seen = Grid { rows: grid.rows.div_ceil(every[0]), columns: grid.columns.div_ceil(every[1]) };
    let is_rough = random.random_bool(ROUGH);
    let noise = match is_rough {
        true => Point::from_fn(|_, _| between(random, 1e-3, 2e-2)),
        false if random.random_bool(0.2) => Point::zeros(),
        false => Point::repeat(between(random, 3e-5, 2e-3)),
    };
    // Markers are off their places, and the tape is off too.
    let misplacement = if is_rough || random.random_bool(0.4) {
        between(random, 2e-4, if is_rough { 2e-2 } else { 4e-3 })
    } else {
        0.0
    };
    let offsets: Vec<Point> = seen.places().map(|_| normal(random) * misplacement).collect();
    let tape = 1.0 + normal(random).x * misplacement / recipe.size[0];
    // A slow camera's frames are joined by straight lines, and each was taken a little before or after its stamp.
    let stride = if is_rough { random.random_range(1..=4) } else { 1 };
    let shoot = |stamp: usize| {
        let lateness = if stride > 1 { random.random_range(0..=2) } else { 1 };
        let nodes = &frames[(stamp + 1).saturating_sub(lateness).min(frames.len() - 1)];
        let marker = |([row, column], offset): ([usize; 2], &Point)| {
            nodes[grid.node([row * every[0], column * every[1]])] + offset + normal(random).component_mul(&noise)
        };
        seen.places().zip(&offsets).map(marker).collect()
    };
    let shots: Vec<Vec<Point>> =
        (0..ALL_FRAMES + stride).step_by(stride).chain([ALL_FRAMES + stride]).map(shoot).collect();
    let frame = |frame: usize| {
        let (shot, share) = (frame / stride, (frame % stride) as f64 / stride as f64);
        shots[shot].iter().zip(&shots[shot + 1]).map(|(from, to)| from.lerp(to, share)).collect()
    };
    let lengths = [0, 1].map(|way| tape * every[way] as f64 * recipe.size[way] / (recipe.nodes[way] - 1) as f64);
    Markers { grid: seen, lengths, frames: (0..ALL_FRAMES).map(frame).collect() }
}
