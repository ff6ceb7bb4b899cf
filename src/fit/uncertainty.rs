//! Standard deviations of the coordinates, allowing for residuals that are correlated.
//!
//! Each is the largest of four estimates: for independent residuals; for residuals that follow a first-order
//! autoregression along each series, such as a marker's track; Newey and West's, which also sees errors that all
//! series share; and one from the residuals shifted in time, which sees a misfit that swings with the cloth. The
//! last three are sandwich estimates: they find the covariance of the loss's gradient, and carry it through the
//! inverse of the normal matrix. Clouds get a fifth of that kind, for the errors that a patch of the cloth keeps throughout.

use super::evaluation::{Evaluation, Loss, Part};
use super::linearised::Linearised;
use super::objective::Objective;
use crate::least_squares::eigen;
use crate::observe::Origin;
use nalgebra::{DMatrix, DVector};

/// The standard deviation given to a direction that the data say nothing about.
const UNKNOWN: f64 = 100.0;
/// No correlation is taken to be nearer to 1, since the spread grows without bound there.
const LARGEST_CORRELATION: f64 = 0.999;
/// By so many different times are the residuals shifted.
const SHIFTS: usize = 64;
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

/// A measurement's residuals after a step, and their Jacobian, both times the roots of the robust weights.
struct Weighted<'a> {
    origins: &'a [Origin],
    width: usize,
    values: DVector<f64>,
    /// Transposed, so that each residual's slopes lie together.
    slopes: DMatrix<f64>,
}

impl<'a> Weighted<'a> {
    fn new(part: &'a Part, loss: Loss, step: &DVector<f64>) -> Option<Self> {
        let (roots, mut slopes) = (loss.weights(&part.residuals).map(f64::sqrt), part.jacobian.as_ref()?.transpose());
        slopes.column_iter_mut().zip(&roots).for_each(|(mut slopes, root)| slopes *= *root);
        let values = DVector::from(part.after(step).values).component_mul(&roots);
        Some(Self { origins: &part.residuals.origins, width: part.residuals.width, values, slopes })
    }

    /// Each residual's row, its component within its block, and its channel: that component of its series.
    fn rows(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        (0..self.values.len()).map(|row| {
            let component = row % self.width;
            (row, component, self.origins[row / self.width].series * self.width + component)
        })
    }

    fn channels(&self) -> usize {
        self.origins.iter().map(|origin| (origin.series + 1) * self.width).max().unwrap_or(0)
    }

    /// For each component, the variance and the correlation of a residual with the last in its channel.
    fn autoregression(&self) -> (DVector<f64>, DVector<f64>) {
        let mut last = vec![0.0; self.channels()];
        let (mut squares, mut products) = (DVector::zeros(self.width), DVector::zeros(self.width));
        for (row, component, channel) in self.rows() {
            squares[component] += self.values[row] * self.values[row];
            products[component] += self.values[row] * last[channel];
            last[channel] = self.values[row];
        }
        let correlation = products.zip_map(&squares, |product: f64, square: f64| {
            if square > 0.0 { (product / square).clamp(0.0, LARGEST_CORRELATION) } else { 0.0 }
        });
        (squares / self.origins.len().max(1) as f64, correlation)
    }

    /// The gradient's covariance under [`Self::autoregression`].
    fn autoregressive_spread(&self, variance: &DVector<f64>, correlation: &DVector<f64>) -> DMatrix<f64> {
        let size = self.slopes.nrows();
        // For each channel, the earlier slopes, each faded by the correlation since.
        let (mut faded, mut half) = (DMatrix::zeros(size, self.channels()), DMatrix::zeros(size, size));
        for (row, component, channel) in self.rows() {
            let (slopes, mut earlier) = (self.slopes.column(row), faded.column_mut(channel));
            half.ger(0.5 * variance[component], &slopes, &slopes, 1.0);
            half.ger(variance[component], &slopes, &earlier, 1.0);
            earlier.axpy(correlation[component], &slopes, correlation[component]);
        }
        &half + half.transpose()
    }

    /// The gradient's covariance from sums over sliding windows (Bartlett's weights) of the *scores*,
    /// which are the frames' parts of the gradient.
    fn observed_spread(&self, correlation: f64) -> DMatrix<f64> {
        let (size, mut scores, mut first) = (self.slopes.nrows(), Vec::new(), 0);
        for frame in self.origins.chunk_by(|a, b| a.frame == b.frame) {
            let count = frame.len() * self.width;
            scores.push(self.slopes.columns(first, count) * self.values.rows(first, count));
            first += count;
        }
        let frames = scores.len() as f64;
        let width =
            (2.0 * (1.0 + correlation) / (1.0 - correlation)).max(frames.sqrt()).min(frames / 4.0).max(1.0) as usize;
        let (mut spread, mut sum) = (DMatrix::zeros(size, size), DVector::zeros(size));
        for end in 0..scores.len() + width {
            if end < scores.len() {
                sum += &scores[end];
            }
            if end >= width {
                sum -= &scores[end - width];
            }
            spread.ger(1.0 / width as f64, &sum, &sum, 1.0);
        }
        spread
    }

    /// The gradient's covariance if the same residuals had come at other times. The take is joined into a ring for that.
    fn shifted_spread(&self) -> DMatrix<f64> {
        let frames: Vec<&[Origin]> = self.origins.chunk_by(|a, b| a.frame == b.frame).collect();
        let frame_of =
            frames.iter().enumerate().flat_map(|(index, frame)| std::iter::repeat_n(index, frame.len() * self.width));
        let places: Vec<[usize; 2]> =
            self.rows().zip(frame_of).map(|((.., channel), frame)| [channel, frame]).collect();
        // A patch has many points in a frame, and their mean is what they share.
        let [mut sums, mut counts] = [(); 2].map(|()| DMatrix::<f64>::zeros(self.channels(), frames.len()));
        for (&[channel, frame], &value) in places.iter().zip(&self.values) {
            sums[(channel, frame)] += value;
            counts[(channel, frame)] += 1.0;
        }
        let table = sums.zip_map(&counts, |sum, count| sum / count.max(1.0));
        let (size, count) = (self.slopes.nrows(), SHIFTS.min(frames.len()));
        let mut spread = DMatrix::zeros(size, size);
        for shift in (1..count).map(|index| index * frames.len() / count) {
            let shifted = places.iter().map(|&[channel, frame]| table[(channel, (frame + shift) % frames.len())]);
            let gradient = &self.slopes * DVector::from_iterator(places.len(), shifted);
            spread.ger(1.0 / (count - 1) as f64, &gradient, &gradient, 1.0);
        }
        spread
    }

    /// The gradient's covariance if each series as a whole is one independent draw.
    fn clustered_spread(&self) -> DMatrix<f64> {
        let mut scores = DMatrix::zeros(self.slopes.nrows(), self.channels() / self.width);
        for (row, _, channel) in self.rows() {
            scores.column_mut(channel / self.width).axpy(self.values[row], &self.slopes.column(row), 1.0);
        }
        &scores * scores.transpose()
    }
}

/// The standard deviations that would hold after `step`.
pub(super) fn deviations(
    objective: &Objective<'_>,
    evaluation: &Evaluation,
    loss: Loss,
    linearised: &Linearised,
    step: &DVector<f64>,
) -> DVector<f64> {
    let size = step.len();
    let (mut spreads, mut squares) = ([(); 4].map(|()| DMatrix::zeros(size, size)), 0.0);
    for (part, each) in evaluation.parts.iter().zip(&objective.contributions) {
        let Some(weighted) = Weighted::new(part, loss, step) else { continue };
        let (variance, correlation) = weighted.autoregression();
        squares += weighted.values.norm_squared();
        spreads[0] += weighted.autoregressive_spread(&variance, &correlation);
        spreads[1] += weighted.observed_spread(correlation.max());
        spreads[2] += weighted.shifted_spread();
        if each.observation.is_surface() {
            spreads[3] += weighted.clustered_spread();
        }
    }
    let degrees_of_freedom = evaluation.values().count().saturating_sub(size).max(1);
    let variance = (squares / degrees_of_freedom as f64).max(objective.noise_floor().powi(2));
    let information = &linearised.model.matrix / variance;
    let independent = covariance(information.clone());
    // Directions that the data do not see have no scores but rounding, so they are left out here.
    let seen = &independent * information * &independent / variance;
    let [first, second, third, fourth] = spreads.map(|spread| (&seen * spread * &seen).diagonal());
    let excess = loss.excess_variance(evaluation.parts.iter().map(|part| &part.residuals));
    independent
        .diagonal()
        .sup(&first)
        .sup(&second)
        .sup(&third)
        .sup(&fourth)
        .map(|variance| if variance.is_finite() { (excess * variance).sqrt().min(UNKNOWN) } else { UNKNOWN })
}

/// What an evaluation with its Jacobian tells of the coordinates.
pub(super) struct Knowledge {
    pub linearised: Linearised,
    pub deviations: DVector<f64>,
    /// The variance of a residual, raised as far as their correlation widens the deviations.
    pub variance: f64,
}

impl Knowledge {
    pub fn new(objective: &Objective<'_>, evaluation: &Evaluation, loss: Loss) -> Self {
        let linearised = Linearised::new(objective, evaluation, loss);
        let deviations = deviations(objective, evaluation, loss, &linearised, &DVector::zeros(evaluation.z.len()));
        let independent = covariance(&linearised.model.matrix / linearised.variance).diagonal();
        let inflation = deviations.zip_map(&independent, |deviation, variance| deviation * deviation / variance);
        Self { variance: linearised.variance * inflation.max().max(1.0), linearised, deviations }
    }

    pub fn information(&self) -> DMatrix<f64> {
        &self.linearised.model.matrix / self.variance
    }
}
