//! The Gauss-Newton model of the loss round one evaluation.

use super::objective::{Evaluation, Loss, Objective};
use super::space::Space;
use nalgebra::{DMatrix, DVector, Dyn, SymmetricEigen};

/// A combination of values whose effect is under this share of their separate effects counts as
/// unseen: the model is not that exact, however clean the data.
const CANCELLATION: f64 = 1e-3;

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
        let size = evaluation.z.len();
        let (mut matrix, mut gradient, mut squares) = (DMatrix::zeros(size, size), DVector::zeros(size), 0.0);
        for (residual, slopes) in
            evaluation.takes.iter().flat_map(|take| take.values.iter().zip(take.slopes.chunks(size)))
        {
            let weight = loss.weight(residual);
            squares += weight * residual.norm_squared();
            // The robust loss curves less along the residual; at worst not at all.
            let flattening = (2.0 * (1.0 - weight)).min(1.0) / residual.norm_squared().max(f64::MIN_POSITIVE);
            for (i, slope) in slopes.iter().enumerate() {
                let score = slope.dot(residual);
                gradient[i] += weight * score;
                let curved = (slope - residual * (flattening * score)) * weight;
                (0..=i).for_each(|j| matrix[(i, j)] += curved.dot(&slopes[j]));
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

    /// How much the model says that `step` lowers the mean loss.
    pub fn gain(&self, step: &DVector<f64>) -> f64 {
        -(2.0 * self.gradient.dot(step) + step.dot(&(&self.matrix * step))) / self.count as f64
    }
}
