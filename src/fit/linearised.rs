//! The Gauss-Newton model of the loss round one evaluation.

use super::objective::{Evaluation, Loss, Objective};
use super::space::Space;
use crate::capture::Point;
use nalgebra::{DMatrix, DVector, Dyn, SymmetricEigen};

/// A combination of values whose effect is under this share of their separate effects counts as
/// unseen: the model is not that exact, however clean the data.
const CANCELLATION: f64 = 1e-3;
const REWEIGHTINGS: usize = 6;

/// An eigendecomposition, or that of zero for a matrix that is not finite.
pub(super) fn eigen(matrix: DMatrix<f64>) -> SymmetricEigen<f64, Dyn> {
    let size = matrix.nrows();
    let finite = Some(matrix).filter(|matrix| matrix.iter().all(|entry| entry.is_finite()));
    finite.and_then(|matrix| matrix.try_symmetric_eigen(f64::EPSILON, 10_000)).unwrap_or_else(|| SymmetricEigen {
        eigenvectors: DMatrix::identity(size, size),
        eigenvalues: DVector::zeros(size),
    })
}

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
    /// `JᵀWJ` and `JᵀWr`, summed over all residuals.
    pub matrix: DMatrix<f64>,
    pub gradient: DVector<f64>,
    /// The variance of one weighted coordinate of a residual (m²).
    pub variance: f64,
    pub count: usize,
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
        for (residual, slopes) in evaluation.rows() {
            let weight = loss.weight(&after(residual, slopes, step));
            squares += weight * residual.norm_squared();
            for (i, slope) in slopes.iter().enumerate() {
                gradient[i] += weight * slope.dot(residual);
                (0..=i).for_each(|j| matrix[(i, j)] += weight * slope.dot(&slopes[j]));
            }
        }
        matrix.fill_upper_triangle_with_lower_triangle();
        drop_cancelling(&mut matrix, &mut gradient);
        let count = evaluation.residuals().count().max(1);
        let variance = (squares / (3 * count) as f64).max(objective.noise_floor().powi(2));
        Self { matrix, gradient, variance, count, z: evaluation.z.clone() }
    }

    /// The step, no longer than `radius` and within bounds, that lowers the model most. Directions
    /// whose standard deviation is over `vaguest` stay where they are.
    pub fn step(&self, space: &Space, radius: f64, vaguest: f64) -> DVector<f64> {
        let mut pinned: Vec<Option<f64>> = vec![None; self.z.len()];
        loop {
            let fixed = DVector::from_iterator(pinned.len(), pinned.iter().map(|step| step.unwrap_or(0.0)));
            let free = DVector::from_iterator(pinned.len(), pinned.iter().map(|step| f64::from(step.is_none())));
            let eigen = eigen(self.matrix.component_mul(&(&free * free.transpose())));
            let slopes = eigen.eigenvectors.tr_mul(&(&self.gradient + &self.matrix * &fixed).component_mul(&free));
            let along = |damping: f64| {
                slopes.zip_map(&eigen.eigenvalues, |slope, value| {
                    if value * vaguest * vaguest > self.variance { -slope / (value + damping) } else { 0.0 }
                })
            };
            let mut dampings = std::iter::once(0.0)
                .chain(std::iter::successors(Some(0.01 * self.variance / (vaguest * vaguest)), |damping| {
                    Some(damping * 1.2)
                }));
            let damping =
                dampings.find(|&damping| along(damping).norm() <= radius || !damping.is_finite()).unwrap_or_default();
            let step = (&eigen.eigenvectors * along(damping)).component_mul(&free) + fixed;
            let bounded = space.clamp(&(&self.z + &step)) - &self.z;
            match (0..step.len()).find(|&index| pinned[index].is_none() && (bounded[index] - step[index]).abs() > 1e-12)
            {
                Some(index) => pinned[index] = Some(bounded[index]),
                None => return bounded,
            }
        }
    }
}

/// A residual after `step`, to first order.
pub(super) fn after(residual: &Point, slopes: &[Point], step: &DVector<f64>) -> Point {
    slopes.iter().zip(step.iter()).fold(*residual, |residual, (slope, &step)| residual + slope * step)
}

/// [`Linearised::step`] for the robust loss itself, and how much it should lower the mean loss.
/// Reweighting costs far less than a rollout, so it is repeated here and not across iterations.
pub(super) fn robust_step(
    objective: &Objective<'_>,
    evaluation: &Evaluation,
    loss: Loss,
    radius: f64,
    vaguest: f64,
) -> (DVector<f64>, f64) {
    let step = (0..REWEIGHTINGS).fold(DVector::zeros(evaluation.z.len()), |step, _| {
        Linearised::weighted_after(objective, evaluation, loss, &step).step(objective.space, radius, vaguest)
    });
    let gains =
        evaluation.rows().map(|(residual, slopes)| loss.of(residual) - loss.of(&after(residual, slopes, &step)));
    let gain = gains.sum::<f64>() / evaluation.residuals().count().max(1) as f64;
    (step, gain)
}
