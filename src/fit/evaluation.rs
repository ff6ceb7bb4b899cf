//! The residuals at one point of a search, and the loss on them.

use crate::numbers::root_mean;
use crate::observe::{Observation, Residuals};
use nalgebra::{DMatrix, DVector};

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
}

impl Part {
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
