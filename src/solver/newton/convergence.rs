//! When Newton's method has come far enough in one step, and when it will not get there.

use crate::numbers::{Named, named};
use crate::solver::model::Model;

/// In place of [`Model::tolerance`] where something touches, and the step's own error is larger.
const USUAL_TOLERANCE_IN_CONTACT: f64 = 1e-3;
/// There, a first correction counts as at least this share of the pitch.
const LEAST_FIRST: f64 = 1e-3;
/// In a crumpling impact the last digits come slowly and mean nothing. After so many iterations with
/// contact, each doubles the usual target, up to this share of the pitch.
const STRICT_ITERATIONS: i32 = 3;
const LOOSEST: f64 = 3e-3;
/// Contact has no potential to ensure progress. A step is given up after this many iterations without any.
const PATIENCE: usize = 25;

pub(crate) const TUNING: Named = named![LEAST_FIRST, STRICT_ITERATIONS, LOOSEST, PATIENCE];

pub(super) struct Convergence<'a> {
    model: &'a Model,
    /// Of a coordinate (m).
    rounding: f64,
    first_size: f64,
    /// The last correction (m) that halved the one noted before it, and its iteration.
    progress: (f64, usize),
}

impl<'a> Convergence<'a> {
    /// `furthest` is the largest coordinate (m).
    pub fn new(model: &'a Model, furthest: f64) -> Self {
        let rounding = 16.0 * f64::EPSILON * furthest.max(model.pitch);
        Self { model, rounding, first_size: 0.0, progress: (f64::INFINITY, 0) }
    }

    /// Notes the `size` (m) of an iteration's correction, and gives the size at which the step has
    /// converged. `None` if it has stalled.
    pub fn target(&mut self, iteration: usize, size: f64, is_touching: bool) -> Option<f64> {
        let Model { pitch, tolerance, is_tolerance_given, .. } = *self.model;
        if iteration == 0 {
            self.first_size = size.min(pitch);
        }
        if size < 0.5 * self.progress.0 || !is_touching {
            self.progress = (size, iteration);
        }
        if !is_touching {
            return Some((tolerance * self.first_size).max(self.rounding));
        }
        let strict = contact_tolerances(self.model)[0] * self.first_size.max(LEAST_FIRST * pitch);
        let loose = (strict * 2_f64.powi(iteration as i32 - STRICT_ITERATIONS)).min(LOOSEST * pitch);
        let target = strict.max(if is_tolerance_given { 4.0 * self.rounding } else { loose });
        (iteration <= self.progress.1 + PATIENCE).then_some(target)
    }
}

/// Newton's tolerance where something touches; and the share of a contact's force by which it may
/// still be changing, as whose square Newton's error goes.
pub(crate) fn contact_tolerances(model: &Model) -> [f64; 2] {
    let tolerance = if model.is_tolerance_given { model.tolerance } else { USUAL_TOLERANCE_IN_CONTACT };
    [tolerance, tolerance.sqrt().max(1e-4)]
}
