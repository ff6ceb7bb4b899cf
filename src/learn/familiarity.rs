//! Whether a take is like those that the guess was trained on. Beyond them, a network is sure of anything.
//!
//! The measure is Mahalanobis's distance of a span's averages from those of the training, as the median over a take.

use super::motion::MOTION;
use crate::error::Result;
use crate::files::Weights;
use crate::numbers::{median, quantile};
use nalgebra::{DMatrix, DVector};

/// The share of the training's own takes that count as familiar.
const FAMILIAR: f64 = 0.995;
/// Added to each variance, so that no average counts for much by hardly varying.
const LEAST_VARIANCE: f64 = 1e-3;
const KEYS: [&str; 3] = ["familiar.mean", "familiar.precision", "familiar.limit"];

pub(super) struct Familiarity {
    mean: DVector<f64>,
    /// The inverse of the covariance.
    precision: DMatrix<f64>,
    limit: f64,
}

fn spans(motion: &[f32]) -> impl Iterator<Item = DVector<f64>> {
    motion.chunks(MOTION).map(|span| DVector::from_iterator(MOTION, span.iter().copied().map(f64::from)))
}

impl Familiarity {
    /// Of the sequences of the training's takes.
    pub fn of(motions: &[&[f32]]) -> Self {
        let all = || motions.iter().flat_map(|motion| spans(motion));
        let count = all().count() as f64;
        let mean = all().sum::<DVector<f64>>() / count;
        let mut covariance = DMatrix::identity(MOTION, MOTION) * LEAST_VARIANCE;
        all().map(|span| span - &mean).for_each(|offset| covariance.ger(count.recip(), &offset, &offset, 1.0));
        let precision = covariance.cholesky().map_or(DMatrix::zeros(MOTION, MOTION), |factor| factor.inverse());
        let unlimited = Self { mean, precision, limit: 0.0 };
        let limit = quantile(motions.iter().map(|motion| unlimited.distance(motion)), FAMILIAR).unwrap_or_default();
        Self { limit, ..unlimited }
    }

    /// `None` for weights that have no such numbers.
    pub fn load(weights: &Weights) -> Result<Option<Self>> {
        if !weights.tensors.contains_key(KEYS[0]) {
            return Ok(None);
        }
        let read = |key: &str, count: usize| {
            let values =
                Some(weights.values(key)?).filter(|values| values.len() == count).ok_or_else(|| weights.unfit(key));
            values.map(|values| values.into_iter().map(f64::from).collect::<Vec<_>>())
        };
        let (mean, precision) =
            (read(KEYS[0], MOTION)?.into(), DMatrix::from_vec(MOTION, MOTION, read(KEYS[1], MOTION * MOTION)?));
        Ok(Some(Self { mean, precision, limit: read(KEYS[2], 1)?[0] }))
    }

    pub fn store(&self, weights: &mut Weights) -> Result<()> {
        let parts =
            KEYS.into_iter().zip([self.mean.as_slice(), self.precision.as_slice(), std::slice::from_ref(&self.limit)]);
        parts.into_iter().try_for_each(|(key, values)| {
            weights.set_values(key, &values.iter().map(|&value| value as f32).collect::<Vec<_>>())
        })
    }

    fn distance(&self, motion: &[f32]) -> f64 {
        let offsets = spans(motion).map(|span| span - &self.mean);
        median(offsets.map(|offset| offset.dot(&(&self.precision * &offset)).sqrt())).unwrap_or_default()
    }

    pub fn knows(&self, motion: &[f32]) -> bool {
        self.distance(motion) <= self.limit
    }
}
