//! The Gauss-Newton model of the loss round one evaluation.

use super::evaluation::{Evaluation, Loss, Part};
use super::objective::Objective;
use super::search::Convergence;
use super::space::Space;
use crate::least_squares::{Quadratic, Step, eigen};
use nalgebra::{DMatrix, DVector};

/// A combination of values whose effect is under this share of their separate effects counts as
/// unseen: the model is not that exact, however clean the data.
const CANCELLATION: f64 = 1e-3;
/// How often a step is found again with the robust weights that it would leave.
const REWEIGHTINGS: usize = 6;
/// The least damping, as a share of the least curvature that a step follows, and the factor by which it rises.
const LEAST_DAMPING: f64 = 0.01;
const DAMPING_GROWTH: f64 = 1.2;
/// The longest step in the coordinates: a factor of about 7 in one value.
pub(super) const LONGEST_STEP: f64 = 2.0;

/// Projects the combinations that cancel out of a normal matrix, and out of its gradient.
pub(super) fn drop_cancelling(matrix: &mut DMatrix<f64>, gradient: &mut DVector<f64>) {
    let sizes = matrix.diagonal().map(|entry| entry.sqrt().max(1e-150));
    let scaled = eigen(matrix.component_div(&(&sizes * sizes.transpose())));
    for (&value, vector) in scaled.eigenvalues.iter().zip(scaled.eigenvectors.column_iter()) {
        if value < CANCELLATION * CANCELLATION {
            let unscaled = vector.component_mul(&sizes);
            *gradient -= &unscaled * vector.dot(&gradient.component_div(&sizes));
            *matrix -= &unscaled * unscaled.transpose() * value;
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Linearised {
    /// Of all residuals, each with its robust weight.
    pub model: Quadratic,
    /// The variance of one weighted residual.
    pub variance: f64,
    z: DVector<f64>,
}

impl Linearised {
    pub fn new(objective: &Objective<'_>, evaluation: &Evaluation, loss: Loss) -> Self {
        Self::weighted_after(objective, evaluation, loss, &DVector::zeros(evaluation.z.len()))
    }

    /// With the robust weights that the residuals would have after `step`.
    fn weighted_after(objective: &Objective<'_>, evaluation: &Evaluation, loss: Loss, step: &DVector<f64>) -> Self {
        let size = evaluation.z.len();
        let (mut matrix, mut gradient, mut squares) = (DMatrix::zeros(size, size), DVector::zeros(size), 0.0);
        for part @ Part { residuals, jacobian, .. } in &evaluation.parts {
            let Some(jacobian) = jacobian else { continue };
            let (weights, values) = (loss.weights(&part.after(step)), DVector::from_column_slice(&residuals.values));
            squares += weights.component_mul(&values).dot(&values);
            for (i, column) in jacobian.column_iter().enumerate() {
                let weighted = column.component_mul(&weights);
                gradient[i] += weighted.dot(&values);
                (0..=i).for_each(|j| matrix[(i, j)] += weighted.dot(&jacobian.column(j)));
            }
        }
        matrix.fill_upper_triangle_with_lower_triangle();
        drop_cancelling(&mut matrix, &mut gradient);
        let variance = (squares / evaluation.values().count().max(1) as f64).max(objective.noise_floor().powi(2));
        Self { model: Quadratic { matrix, gradient }, variance, z: evaluation.z.clone() }
    }

    /// The step, no longer than `radius` and within bounds, that lowers the model most. Directions
    /// whose standard deviation is over `largest_deviation` stay where they are.
    pub fn step(&self, space: &Space, radius: f64, largest_deviation: f64) -> DVector<f64> {
        let least_curvature = self.variance / (largest_deviation * largest_deviation);
        let rising = std::iter::successors(Some(LEAST_DAMPING * least_curvature), |last| Some(last * DAMPING_GROWTH));
        let bound = |step: &DVector<f64>| space.clamp(&(&self.z + step)) - &self.z;
        self.model.step(radius, std::iter::once(0.0).chain(rising), least_curvature, bound)
    }
}

/// The mean `loss` that is left after the longest step that a search would take, and that step.
pub(super) fn minimum(objective: &Objective<'_>, evaluation: &Evaluation, loss: Loss) -> (f64, DVector<f64>) {
    let Step { gain, change } =
        robust_step(objective, evaluation, loss, LONGEST_STEP, Convergence::FINAL.largest_deviation);
    (evaluation.loss(loss) - gain, change)
}

/// [`Linearised::step`] for the robust loss itself, and how much it should lower the mean loss.
/// Reweighting costs far less than a rollout, so it is repeated here and not across iterations.
pub(super) fn robust_step(
    objective: &Objective<'_>,
    evaluation: &Evaluation,
    loss: Loss,
    radius: f64,
    largest_deviation: f64,
) -> Step {
    let mut change = DVector::zeros(evaluation.z.len());
    for _ in 0..REWEIGHTINGS {
        let reweighted = Linearised::weighted_after(objective, evaluation, loss, &change);
        change = reweighted.step(objective.space, radius, largest_deviation);
    }
    let gain_of = |part: &Part| -> f64 {
        part.residuals
            .squares()
            .zip(part.after(&change).squares())
            .map(|(now, then)| loss.of(now) - loss.of(then))
            .sum()
    };
    Step { gain: evaluation.parts.iter().map(gain_of).sum::<f64>() / evaluation.blocks() as f64, change }
}
