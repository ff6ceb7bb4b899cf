//! Standard deviations of the coordinates, allowing for residuals that are correlated.
//!
//! Each is the largest of three estimates: for independent residuals; for residuals that follow
//! a first-order autoregression along each marker's track; and Newey and West's, from the frames'
//! summed scores, which also sees errors that markers share.

use super::linearised::{Linearised, after, eigen};
use super::objective::{Evaluation, Loss, Objective, Residuals};
use crate::capture::{Point, Take};
use nalgebra::{DMatrix, DVector};

/// The standard deviation given to a direction that the takes say nothing about.
const UNKNOWN: f64 = 100.0;
/// Half of a 95% interval, in standard deviations.
pub(super) const COVERAGE: f64 = 1.96;
/// A value is determined if its 95% interval reaches less than a factor of two either way.
pub(super) const DETERMINED: f64 = std::f64::consts::LN_2;

/// The covariance for an information matrix.
pub(super) fn covariance(information: DMatrix<f64>) -> DMatrix<f64> {
    let mut eigen = eigen(information);
    eigen.eigenvalues.apply(|value| *value = (value.max(0.0) + UNKNOWN.powi(-2)).recip());
    eigen.recompose()
}

/// A take's residuals after a step, and its slopes, both with the robust weights' roots in them.
struct Weighted<'a> {
    take: &'a Take,
    observations: &'a [usize],
    values: Vec<Point>,
    slopes: Vec<Point>,
    size: usize,
}

impl<'a> Weighted<'a> {
    fn new(take: &'a Take, residuals: &'a Residuals, loss: Loss, step: &DVector<f64>) -> Self {
        let size = step.len();
        let mut weighted =
            Self { take, observations: &residuals.observations, values: Vec::new(), slopes: Vec::new(), size };
        for (value, slopes) in residuals.values.iter().zip(residuals.slopes.chunks(size)) {
            let root = loss.weight(value).sqrt();
            weighted.values.push(after(value, slopes, step) * root);
            weighted.slopes.extend(slopes.iter().map(|slope| slope * root));
        }
        weighted
    }

    fn rows(&self) -> impl Iterator<Item = (&crate::capture::Observation, &Point, &[Point])> {
        let rows = self.observations.iter().zip(&self.values).zip(self.slopes.chunks(self.size));
        rows.map(|((&index, value), slopes)| (&self.take.observations[index], value, slopes))
    }

    /// For each axis, the variance and the correlation of a marker's residual with its last.
    fn autoregression(&self) -> (Point, Point) {
        let (mut last, mut squares, mut products) =
            (vec![Point::zeros(); self.take.markers.len()], Point::zeros(), Point::zeros());
        for (observation, value, _) in self.rows() {
            squares += value.component_mul(value);
            products += value.component_mul(&std::mem::replace(&mut last[observation.marker], *value));
        }
        let correlation = products
            .zip_map(&squares, |product, square| if square > 0.0 { (product / square).clamp(0.0, 0.999) } else { 0.0 });
        (squares / self.values.len().max(1) as f64, correlation)
    }

    /// The gradient's covariance under [`Self::autoregression`].
    fn autoregressive_spread(&self, variance: Point, correlation: Point) -> DMatrix<f64> {
        let (mut spread, mut memory) =
            (DMatrix::zeros(self.size, self.size), vec![Point::zeros(); self.take.markers.len() * self.size]);
        for (observation, _, slopes) in self.rows() {
            let earlier = &mut memory[observation.marker * self.size..][..self.size];
            for (i, slope) in slopes.iter().enumerate() {
                let scaled = slope.component_mul(&variance);
                (0..self.size).for_each(|j| spread[(i, j)] += scaled.dot(&(slopes[j] * 0.5 + earlier[j])));
            }
            earlier
                .iter_mut()
                .zip(slopes)
                .for_each(|(earlier, slope)| *earlier = (*earlier + slope).component_mul(&correlation));
        }
        &spread + spread.transpose()
    }

    /// The gradient's covariance from sums of scores over sliding windows (Bartlett's weights).
    fn observed_spread(&self, correlation: f64) -> DMatrix<f64> {
        let mut scores: Vec<DVector<f64>> = Vec::new();
        let mut last_frame = None;
        for (observation, value, slopes) in self.rows() {
            let frame = Some(((observation.time - self.take.start) / self.take.interval).round());
            if std::mem::replace(&mut last_frame, frame) != frame {
                scores.push(DVector::zeros(self.size));
            }
            scores
                .iter_mut()
                .next_back()
                .into_iter()
                .flatten()
                .zip(slopes)
                .for_each(|(score, slope)| *score += slope.dot(value));
        }
        let frames = scores.len() as f64;
        let width =
            (2.0 * (1.0 + correlation) / (1.0 - correlation)).max(frames.sqrt()).min(frames / 4.0).max(1.0) as usize;
        let (mut spread, mut sum) = (DMatrix::zeros(self.size, self.size), DVector::zeros(self.size));
        for end in 0..scores.len() + width {
            scores.get(end).into_iter().for_each(|entering| sum += entering);
            end.checked_sub(width).into_iter().for_each(|leaving| sum -= &scores[leaving]);
            spread.ger(1.0 / width as f64, &sum, &sum, 1.0);
        }
        spread
    }
}

/// The standard deviations that would hold after `step`.
pub(super) fn deviations(
    objective: &Objective<'_>,
    evaluation: &Evaluation,
    loss: Loss,
    model: &Linearised,
    step: &DVector<f64>,
) -> DVector<f64> {
    let size = step.len();
    let (mut spreads, mut squares) = ([DMatrix::zeros(size, size), DMatrix::zeros(size, size)], 0.0);
    for (take, residuals) in objective.takes.iter().zip(&evaluation.takes) {
        let weighted = Weighted::new(take, residuals, loss, step);
        let (variance, correlation) = weighted.autoregression();
        squares += variance.sum() * weighted.values.len() as f64;
        spreads[0] += weighted.autoregressive_spread(variance, correlation);
        spreads[1] += weighted.observed_spread(correlation.max());
    }
    let variance =
        (squares / (3 * model.count).saturating_sub(size).max(1) as f64).max(objective.noise_floor().powi(2));
    let independent = covariance(&model.matrix / variance);
    // Directions that the takes do not see have no scores but rounding, so they are left out here.
    let seen = &independent * (&model.matrix / variance) * &independent / variance;
    let [first, second] = spreads.map(|spread| (&seen * spread * &seen).diagonal());
    independent
        .diagonal()
        .sup(&first)
        .sup(&second)
        .map(|variance| if variance.is_finite() { variance.sqrt().min(UNKNOWN) } else { UNKNOWN })
}
