//! What a fit returns.

use super::lab_data::Tested;
use super::report::{Estimate, Report, Score};
use crate::numbers::root_mean;
use crate::observe::{Observation, Residuals, Yardsticks};
use crate::parameters::Parameter;
use crate::scene::Scene;
use std::sync::Arc;

/// The result of [`fit`](crate::fit()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The scene with the fitted values.
    pub scene: Scene,
    /// The values, their intervals, and how the fit went.
    pub report: Report,
    /// How many runs of a take the search made, with or without derivatives.
    pub rollouts: usize,
    pub(crate) comparisons: Vec<Comparison>,
    pub(crate) tested: Tested,
}

impl Fit {
    /// The estimate of a parameter, as [`Report::estimate`] gives it.
    pub fn estimate(&self, parameter: Parameter) -> Option<&Estimate> {
        self.report.estimate(parameter)
    }
}

/// An observation beside its simulation.
#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub observation: Arc<dyn Observation>,
    pub is_held_out: bool,
    /// Of the samples up to the time `until` (s).
    pub errors: Residuals,
    /// Those of the whole take, or none if it could not be run.
    pub outputs: Vec<f64>,
    pub(super) until: f64,
    pub(super) yardsticks: Option<Yardsticks>,
}

impl Comparison {
    pub fn score(&self) -> Score {
        Score {
            name: self.observation.name().to_owned(),
            rms_error: root_mean(self.errors.squares()),
            rms_motion: root_mean(self.observation.squared_signal(self.until)),
            noise: self.yardsticks.map(|known| known.noise),
            rigid_error: self.yardsticks.map(|known| known.rigid_error),
            offset: self.yardsticks.and_then(|known| known.offset),
        }
    }
}
