//! An evolution strategy, for a loss that is too rough for slopes.
//!
//! Each generation is drawn from a normal distribution. That moves to the best of it and takes on their shape, as in
//! CMA-ES's rank-μ update, and narrows at a fixed pace, so that the cost is known beforehand.

use crate::error::Result;
use crate::least_squares::eigen;
use nalgebra::{DMatrix, DVector};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;

pub(super) const MEMBERS: usize = 20;
const PARENTS: usize = 6;
/// The share of the distribution's shape that one generation's parents decide.
const LEARNING: f64 = 0.1;

/// The distribution from which the next generation comes.
pub(super) struct Population {
    pub mean: DVector<f64>,
    covariance: DMatrix<f64>,
    random: ChaCha8Rng,
    /// The least loss so far, and its point.
    pub best: (f64, DVector<f64>),
}

impl Population {
    /// The standard normal distribution of so many coordinates.
    pub fn new(size: usize, seed: u64) -> Self {
        let (mean, covariance) = (DVector::zeros(size), DMatrix::identity(size, size));
        Self { best: (f64::INFINITY, mean.clone()), mean, covariance, random: ChaCha8Rng::seed_from_u64(seed) }
    }

    /// Keeps one coordinate at a `value` from now on.
    pub fn hold(&mut self, index: usize, value: f64) {
        self.mean[index] = value;
        self.covariance.row_mut(index).fill(0.0);
        self.covariance.column_mut(index).fill(0.0);
        self.best = (f64::INFINITY, self.mean.clone());
    }

    /// One generation, after which the deviations are `narrowing` times what they would be.
    pub fn breed(&mut self, narrowing: f64, loss: impl Fn(&DVector<f64>) -> Result<f64> + Sync + Send) -> Result<()> {
        let eigen = eigen(self.covariance.clone());
        let root = eigen.eigenvectors * DMatrix::from_diagonal(&eigen.eigenvalues.map(|value| value.max(0.0).sqrt()));
        // Mirrored pairs keep the mean from drifting by chance.
        let pair = |_| {
            let step = &root * DVector::from_fn(self.mean.len(), |_, _| self.random.sample::<f64, _>(StandardNormal));
            [&self.mean + &step, &self.mean - &step]
        };
        let members: Vec<DVector<f64>> = (0..MEMBERS / 2).flat_map(pair).collect();
        let losses: Vec<f64> = members.par_iter().with_max_len(1).map(loss).collect::<Result<_>>()?;
        let mut ranked: Vec<(f64, DVector<f64>)> = losses.into_iter().zip(members).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let weights = DVector::from_fn(PARENTS, |rank, _| ((PARENTS as f64 + 0.5) / (rank + 1) as f64).ln());
        let weights = &weights / weights.sum();
        let steps = DMatrix::from_fn(self.mean.len(), PARENTS, |row, rank| ranked[rank].1[row] - self.mean[row]);
        let shape = &steps * DMatrix::from_diagonal(&weights) * steps.transpose();
        self.covariance = (&self.covariance * (1.0 - LEARNING) + shape * LEARNING) * narrowing.powi(2);
        self.mean += steps * weights;
        if ranked[0].0 < self.best.0 {
            self.best = ranked.swap_remove(0);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bottom_of_a_rippled_bowl_is_found_but_for_what_is_held() -> Result<()> {
        let bottom = DVector::from_vec(vec![1.0, -1.5, 0.5, 0.0, 1.2]);
        let loss = |point: &DVector<f64>| Ok((point - &bottom).map(|x| x * x + 0.05 * (1.0 - (40.0 * x).cos())).sum());
        let mut population = Population::new(5, 1);
        population.hold(3, 2.0);
        (0..30).try_for_each(|_| population.breed(0.9, loss))?;
        let mut apart = population.best.1 - bottom;
        apart[3] -= 2.0;
        assert!(apart.amax() < 0.2 && apart[3].abs() < 1e-6, "{apart}");
        Ok(())
    }
}
