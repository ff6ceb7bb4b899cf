//! Order statistics.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

/// The value below which `share` of `values` lie, or `None` if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// The root of the mean of `squares`; 0 if there are none.
pub(crate) fn root_mean(squares: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = squares.into_iter().fold((0.0, 0usize), |(sum, count), square| (sum + square, count + 1));
    (sum / count.max(1) as f64).sqrt()
}

/// `count` seeded points, of which one lies in each of as many equal parts of every span.
pub(crate) fn latin_hypercube(spans: &[[f64; 2]], count: usize) -> Vec<Vec<f64>> {
    let (mut random, mut points) = (ChaCha8Rng::seed_from_u64(0), vec![Vec::new(); count]);
    for [low, high] in spans {
        let mut parts: Vec<usize> = (0..count).collect();
        parts.shuffle(&mut random);
        points
            .iter_mut()
            .zip(parts)
            .for_each(|(point, part)| point.push(low + (high - low) * (part as f64 + 0.5) / count as f64));
    }
    points
}
