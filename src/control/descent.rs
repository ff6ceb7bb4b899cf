//! Least squares on the misses and the effort.

use super::options::ControlOptions;
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::least_squares::{Problem, Quadratic, Step, Stop, TrustRegion};
use crate::work::Task;
use nalgebra::{DMatrix, DVector};

/// Steps that new slopes get at first, and in the last resort.
const FIRST_TRIES: usize = 3;
const MOST_TRIES: usize = 8;
/// By which the time left is guessed.
const TYPICAL_ITERATIONS: usize = 10;
const LONGEST_STEP: f64 = 1.0;
const SHRINKAGE: f64 = 0.6;
/// Most numbers hardly move the misses, so every step is damped by at least this share of the trace of `JᵀJ`.
const LEAST_DAMPING: f64 = 1e-7;
const DAMPING_GROWTH: f64 = 1.5;
/// Shares of the loss: a step that gains less than the first is not worth taking, and one that gains
/// the last halves the miss.
const SMALL_GAIN: f64 = 0.02;
const FAIR_GAIN: f64 = 0.3;
const GOOD_GAIN: f64 = 0.75;

/// The task round the present numbers, by one estimate of its slopes.
struct Local<'a> {
    trial: &'a Trial<'a>,
    numbers: &'a DVector<f64>,
    misses: &'a DVector<f64>,
    effort: f64,
    model: Quadratic,
    least_damping: f64,
}

impl Local<'_> {
    fn loss_of(&self, misses: &DVector<f64>, numbers: &DVector<f64>) -> f64 {
        misses.norm_squared() + self.effort.powi(2) * numbers.norm_squared()
    }
}

impl Problem for Local<'_> {
    /// The numbers and their misses.
    type Point = [DVector<f64>; 2];

    fn loss(&self) -> f64 {
        self.loss_of(self.misses, self.numbers)
    }

    fn plan(&self, radius: f64) -> Step {
        let dampings = std::iter::successors(Some(self.least_damping), |damping| Some(damping * DAMPING_GROWTH));
        let change = self.model.step(radius, dampings, f64::NEG_INFINITY, DVector::clone);
        Step { gain: self.model.gain(&change), change }
    }

    fn evaluate(&self, step: &Step) -> Result<(Self::Point, f64)> {
        let numbers = self.numbers + &step.change;
        let misses = self.trial.misses(&numbers)?;
        let loss = self.loss_of(&misses, &numbers);
        Ok(([numbers, misses], loss))
    }
}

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

    /// Starts from these `numbers`, if they miss by less than there is to begin with.
    pub fn try_start(&mut self, trial: &Trial<'_>, numbers: DVector<f64>) -> Result<()> {
        match trial.misses(&numbers) {
            Ok(misses) if misses.norm() < self.history[0] => {
                self.numbers = numbers;
                self.note(trial.distance(&misses));
                Ok(())
            }
            Ok(_) | Err(Error::Diverged { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Tries ever shorter steps on `slopes`, and takes the first that lowers the loss by more than
    /// the share `least`. Says whether there was one.
    fn attempt(
        &mut self,
        trial: &Trial<'_>,
        slopes: &DMatrix<f64>,
        misses: &mut DVector<f64>,
        tries: usize,
        least: f64,
    ) -> Result<bool> {
        let (weight, size, normal) = (self.effort.powi(2), self.numbers.len(), slopes.tr_mul(slopes));
        let least_damping = LEAST_DAMPING * normal.trace() + 1e-30;
        let model = Quadratic {
            matrix: normal + DMatrix::identity(size, size) * weight,
            gradient: slopes.tr_mul(misses) + &self.numbers * weight,
        };
        let local = Local { trial, numbers: &self.numbers, misses, effort: self.effort, model, least_damping };
        // Other slopes hold over another distance, so each attempt starts from the whole region.
        let mut region = TrustRegion { radius: LONGEST_STEP, largest_radius: LONGEST_STEP, shrinkage: SHRINKAGE };
        let Some(better) = region.advance(&local, tries, least)? else { return Ok(false) };
        [self.numbers, *misses] = better;
        self.note(trial.distance(misses));
        Ok(true)
    }

    /// Takes one step, if it finds any. A cloth that crumples or lands has slopes that are steep and
    /// hold for tiny changes only. So slopes that have served well come before new ones, and wide
    /// secants stand in where the exact ones gain little.
    fn iterate(&mut self, trial: &Trial<'_>, misses: &mut DVector<f64>) -> Result<bool> {
        let proven = self.proven.clone().filter(|slopes| slopes.nrows() == misses.len());
        let mut models: Vec<DMatrix<f64>> = proven.into_iter().collect();
        if let Some(slopes) = models.first()
            && self.attempt(trial, slopes, misses, 1, GOOD_GAIN)?
        {
            return Ok(true);
        }
        for find in [Trial::slopes, Trial::secants] {
            let slopes = match find(trial, &self.numbers) {
                Ok(slopes) if slopes.iter().all(|slope| slope.is_finite()) => slopes,
                Ok(_) | Err(Error::Diverged { .. }) => continue,
                Err(error) => return Err(error),
            };
            if self.attempt(trial, &slopes, misses, FIRST_TRIES, FAIR_GAIN)? {
                self.proven = Some(slopes);
                return Ok(true);
            }
            models.push(slopes);
        }
        for slopes in models.iter().rev() {
            if self.attempt(trial, slopes, misses, MOST_TRIES, SMALL_GAIN)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Goes on until the miss is within `tolerance` (m) or stops falling. Returns why, and the miss.
    pub fn run(&mut self, trial: &Trial<'_>, tolerance: f64) -> Result<(Stop, f64)> {
        let mut misses = trial.misses(&self.numbers)?;
        let (first, task) =
            (self.history.len(), Task::search("learning the controls", self.most_iterations.min(TYPICAL_ITERATIONS)));
        while misses.norm() > tolerance {
            task.reach(self.history.len() - first);
            if self.history.len() > self.most_iterations {
                return Ok((Stop::IterationLimit, trial.distance(&misses)));
            }
            if !self.iterate(trial, &mut misses)? {
                return Ok((Stop::Stalled, trial.distance(&misses)));
            }
        }
        Ok((Stop::Converged, trial.distance(&misses)))
    }
}
