//! The residuals at one point of a search, and the loss on them.

use crate::numbers::{median, root_mean};
use crate::observe::{Observation, Residuals};
use nalgebra::{DMatrix, DVector};

/// An error of the model moves the cloth about as far as this change of the coordinates does, since the same
/// instabilities amplify both.
const LIKE_THE_MODELS_ERROR: f64 = 0.3;
/// Enough to undo, and to leave nothing of any slope.
const LEAST_TRUST: f64 = 1e-100;
/// A motion is sensitive when 1% in a value changes it by more than this many percent, and chaotic from the second.
pub(super) const SENSITIVE: f64 = 3.0;
pub(super) const CHAOTIC: f64 = 15.0;

/// How much of the measurements is simulated, and how finely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stage {
    pub substeps: usize,
    /// Frames after the cloth begins to move, or `None` for all.
    pub window: Option<usize>,
}

impl Stage {
    /// The time (s) up to which an observation's samples count.
    pub fn until(self, observation: &dyn Observation) -> f64 {
        let timing = observation.timing();
        self.window.map_or(timing.end, |frames| timing.onset + (frames as f64 + 0.5) * timing.interval)
    }
}

/// The Cauchy loss: the squared error up to about `scale`, and ever less than that beyond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Loss {
    pub scale: f64,
}

impl Loss {
    pub const SQUARED: Self = Self { scale: f64::INFINITY };

    /// Of a block of residuals with this squared length.
    pub fn of(self, square: f64) -> f64 {
        let limit = self.scale * self.scale;
        if limit.is_finite() { limit * (square / limit).ln_1p() } else { square }
    }

    /// The loss's derivative in the squared length.
    fn weight(self, square: f64) -> f64 {
        1.0 / (1.0 + square / (self.scale * self.scale))
    }

    /// By how many times the variance of a minimum of this loss exceeds that of least squares with its weights, which
    /// themselves follow the `residuals` (Huber's formula).
    pub fn excess_variance<'a>(self, residuals: impl Iterator<Item = &'a Residuals>) -> f64 {
        let (mut weights, mut slopes, mut weighted, mut twice_weighted) = (0.0, 0.0, 0.0, 0.0);
        let mut blocks = 0.0;
        for (square, width) in residuals.flat_map(|each| each.squares().map(|square| (square, each.width as f64))) {
            let weight = self.weight(square);
            blocks += 1.0;
            weights += weight;
            slopes += weight * (1.0 - 2.0 * (1.0 - weight) / width);
            weighted += weight * square;
            twice_weighted += weight * weight * square;
        }
        (twice_weighted / weighted * weights / (slopes * slopes) * blocks).max(1.0)
    }

    /// For each residual, the weight of its block.
    pub fn weights(self, residuals: &Residuals) -> DVector<f64> {
        let each = residuals.squares().flat_map(|square| std::iter::repeat_n(self.weight(square), residuals.width));
        DVector::from_iterator(residuals.values.len(), each)
    }
}

/// One measurement's residuals, in the unit of the fit's first.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub residuals: Residuals,
    /// The residuals' derivatives, with a column for each coordinate, if they were asked for.
    pub jacobian: Option<DMatrix<f64>>,
    /// For each block, the factor that both have been given; or none at all.
    pub trust: Vec<f64>,
}

impl Part {
    /// Gives each block this `trust` in place of the one that it has.
    pub fn with_trust(mut self, trust: Vec<f64>) -> Self {
        let of = |trust: &[f64], row: usize| trust.get(row / self.residuals.width).copied().unwrap_or(1.0);
        let factors: Vec<f64> =
            (0..self.residuals.values.len()).map(|row| of(&trust, row) / of(&self.trust, row)).collect();
        self.residuals.values.iter_mut().zip(&factors).for_each(|(value, factor)| *value *= factor);
        for jacobian in &mut self.jacobian.iter_mut() {
            jacobian.iter_mut().zip(factors.iter().cycle()).for_each(|(entry, factor)| *entry *= factor);
        }
        Self { trust, ..self }
    }

    /// Trusts a block the less, the more sharply it and its frame answer to the values. Else a moment in
    /// which a fold snaps over would outweigh all the rest. Beyond a `sharpest` answer, its slopes mean nothing at all.
    pub fn trusting_the_calm(self, sharpest: f64) -> Self {
        let (Some(jacobian), Residuals { width, origins, .. }) = (&self.jacobian, &self.residuals) else { return self };
        let responses: Vec<f64> =
            (0..origins.len()).map(|block| jacobian.rows(block * width, *width).norm_squared()).collect();
        let usual = median(self.residuals.squares()).unwrap_or_default().max(f64::MIN_POSITIVE);
        let mut trust = Vec::new();
        for frame in origins.chunk_by(|a, b| a.frame == b.frame) {
            let own = &responses[trust.len()..][..frame.len()];
            let shared = own.iter().sum::<f64>() / own.len() as f64;
            let of = |response: f64| {
                let excess = LIKE_THE_MODELS_ERROR.powi(2) * response / usual;
                ((1.0 + excess).sqrt() * (1.0 + response / (sharpest * sharpest))).recip().max(LEAST_TRUST)
            };
            trust.extend(own.iter().map(|own| of((own + shared) / 2.0)));
        }
        self.with_trust(trust)
    }

    /// The residuals after `step`, to first order.
    pub fn after(&self, step: &DVector<f64>) -> Residuals {
        let mut moved = self.residuals.clone();
        if let Some(jacobian) = &self.jacobian {
            moved.values.iter_mut().zip(&(jacobian * step)).for_each(|(value, change)| *value += change);
        }
        moved
    }
}

#[derive(Clone, Debug)]
pub(super) struct Evaluation {
    /// The point, in the coordinates of a [`Space`](super::space::Space).
    pub z: DVector<f64>,
    pub stage: Stage,
    /// One for each measurement.
    pub parts: Vec<Part>,
}

impl Evaluation {
    /// With the trust of another of the same samples, so that the two can be compared.
    pub fn trusted_like(&self, other: &Self) -> Self {
        let parts =
            self.parts.iter().zip(&other.parts).map(|(part, other)| part.clone().with_trust(other.trust.clone()));
        Self { z: self.z.clone(), stage: self.stage, parts: parts.collect() }
    }

    /// The squared length of each block of residuals.
    pub fn squares(&self) -> impl Iterator<Item = f64> {
        self.parts.iter().flat_map(|part| part.residuals.squares())
    }

    pub fn values(&self) -> impl Iterator<Item = &f64> {
        self.parts.iter().flat_map(|part| &part.residuals.values)
    }

    /// The number of blocks, or 1 if there are none.
    pub fn blocks(&self) -> usize {
        self.parts.iter().map(|part| part.residuals.origins.len()).sum::<usize>().max(1)
    }

    /// The mean loss of a block.
    pub fn loss(&self, loss: Loss) -> f64 {
        root_mean(self.squares().map(|square| loss.of(square))).powi(2)
    }
}
