//! Levenberg-Marquardt on the misses and the effort.

use super::ControlOptions;
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::fit::Stop;
use nalgebra::{DMatrix, DVector};

const FIRST_TRIES: usize = 3;
const MOST_TRIES: usize = 8;
const LONGEST_STEP: f64 = 1.0;
/// Shares of the loss: a step that gains less than the first is not worth taking, and one that gains
/// the last halves the miss.
const SMALL_GAIN: f64 = 0.02;
const FAIR_GAIN: f64 = 0.3;
const GOOD_GAIN: f64 = 0.75;

pub(super) struct Descent<'a> {
    pub options: &'a ControlOptions,
    pub numbers: DVector<f64>,
    /// The miss (m) at the start and after each iteration.
    pub history: Vec<f64>,
    pub most_iterations: usize,
    /// The miss (m) that a number of 1 costs as much as.
    pub effort: f64,
    /// The last slopes that gave a good step.
    pub proven: Option<DMatrix<f64>>,
}

impl Descent<'_> {
    pub fn note(&mut self, miss: f64) {
        self.history.push(miss);
        self.options.progress.iter().for_each(|progress| progress(self.history.len() - 1, miss));
    }

    fn loss(&self, misses: &DVector<f64>, numbers: &DVector<f64>) -> f64 {
        misses.norm_squared() + self.effort.powi(2) * numbers.norm_squared()
    }

    /// Tries ever shorter steps on `slopes`, and takes the first that lowers the loss by more than
    /// the share `least`. Returns that share, or 0.
    fn attempt(
        &mut self,
        trial: &Trial<'_>,
        slopes: &DMatrix<f64>,
        misses: &mut DVector<f64>,
        tries: usize,
        least: f64,
    ) -> Result<f64> {
        let (effort, size, mut radius) = (self.effort.powi(2), self.numbers.len(), LONGEST_STEP);
        let (matrix, gradient) = (slopes.tr_mul(slopes), slopes.tr_mul(misses) + &self.numbers * effort);
        let damped = |damping: f64| {
            Some(-(&matrix + DMatrix::identity(size, size) * (effort + damping)).cholesky()?.solve(&gradient))
        };
        for _ in 0..tries {
            let dampings =
                std::iter::successors(Some(1e-7 * matrix.trace() + 1e-30), |damping| Some(damping * 1.5)).take(200);
            let Some(step) = dampings.filter_map(damped).find(|step| step.norm() <= radius) else { break };
            let numbers = &self.numbers + &step;
            match trial.misses(&numbers) {
                Ok(reached) => {
                    let gain = 1.0 - self.loss(&reached, &numbers) / self.loss(misses, &self.numbers);
                    if gain > least {
                        (*misses, self.numbers) = (reached, numbers);
                        self.note(misses.norm());
                        return Ok(gain);
                    }
                }
                Err(Error::Diverged { .. }) => {}
                Err(error) => return Err(error),
            }
            radius = 0.6 * step.norm();
        }
        Ok(0.0)
    }

    /// Takes one step, if it finds any. A cloth that crumples or lands has slopes that are steep and
    /// hold for tiny changes only. So slopes that have served well come before new ones, and wide
    /// secants stand in where the exact ones gain little.
    fn iterate(&mut self, trial: &Trial<'_>, misses: &mut DVector<f64>) -> Result<bool> {
        let proven = self.proven.clone().filter(|slopes| slopes.nrows() == misses.len());
        let mut models: Vec<DMatrix<f64>> = proven.into_iter().collect();
        if models.first().map_or(Ok(0.0), |slopes| self.attempt(trial, slopes, misses, 1, GOOD_GAIN))? > 0.0 {
            return Ok(true);
        }
        for find in [Trial::slopes, Trial::secants] {
            let slopes = match find(trial, &self.numbers) {
                Ok(slopes) if slopes.iter().all(|slope| slope.is_finite()) => slopes,
                Ok(_) | Err(Error::Diverged { .. }) => continue,
                Err(error) => return Err(error),
            };
            if self.attempt(trial, &slopes, misses, FIRST_TRIES, FAIR_GAIN)? > 0.0 {
                self.proven = Some(slopes);
                return Ok(true);
            }
            models.push(slopes);
        }
        for slopes in models.iter().rev() {
            if self.attempt(trial, slopes, misses, MOST_TRIES, SMALL_GAIN)? > 0.0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes on until the miss is within `tolerance` (m) or stops falling. Returns why, and the miss.
    pub fn run(&mut self, trial: &Trial<'_>, tolerance: f64) -> Result<(Stop, f64)> {
        let mut misses = trial.misses(&self.numbers)?;
        while misses.norm() > tolerance {
            if self.history.len() > self.most_iterations {
                return Ok((Stop::IterationLimit, misses.norm()));
            }
            if !self.iterate(trial, &mut misses)? {
                return Ok((Stop::Stalled, misses.norm()));
            }
        }
        Ok((Stop::Converged, misses.norm()))
    }
}
