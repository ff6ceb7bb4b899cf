//! From coordinates and their standard deviations to values with intervals.

use super::report::Estimate;
use super::space::Space;
use super::uncertainty::{COVERAGE, DETERMINED};
use crate::parameters::{Property, Range};
use nalgebra::DVector;

/// An interval wider than this many e-folds each way is no bound at all.
const UNBOUNDED: f64 = 5.0;

/// How far some change of the simulation moves the coordinates.
#[derive(Clone)]
pub(super) struct Shift {
    pub moved: DVector<f64>,
    /// The error that the result has from this cause, as a share of that.
    pub left: f64,
}

/// At half the time step, on a grid twice as fine, with the nuisances free, from another start of the cloth, and in the step that the search left out.
#[derive(Clone, Default)]
pub(super) struct Shifts {
    pub step: Option<Shift>,
    pub grid: Option<Shift>,
    pub nuisances: Option<Shift>,
    pub placing: Option<Shift>,
    pub search: Option<Shift>,
}

impl Shifts {
    /// The error that they leave together in each of `count` coordinates.
    pub fn errors(&self, count: usize) -> DVector<f64> {
        let all = || [&self.step, &self.grid, &self.nuisances, &self.placing, &self.search].into_iter().flatten();
        DVector::from_fn(count, |index, _| {
            all().map(|shift| (shift.left * shift.moved[index]).powi(2)).sum::<f64>().sqrt()
        })
    }
}

pub(super) fn all(space: &Space, z: &DVector<f64>, deviations: &DVector<f64>, shifts: &Shifts) -> Vec<Estimate> {
    let errors = shifts.errors(space.len());
    let estimate = |(index, value): (usize, f64)| {
        let (variable, coordinate, z) = (&space.variables[index], &space.coordinates[index], z[index]);
        let half_width = COVERAGE * deviations[index] + errors[index];
        let end =
            |z: f64| (half_width < UNBOUNDED).then(|| coordinate.value(z.clamp(coordinate.lowest, coordinate.highest)));
        let has_own_scale = matches!(variable.range(), Range::Signed { .. }) || variable.value == 0.0;
        let relative = if has_own_scale { half_width } else { half_width * coordinate.slope(z) / value };
        let moved = |shift: &Shift| coordinate.value(z + shift.moved[index]) - coordinate.value(z);
        Estimate {
            value,
            low: end(z - half_width).map(|low| low.min(value)),
            high: end(z + half_width).map(|high| high.max(value)),
            determined: relative < DETERMINED,
            start: variable.value,
            step_shift: shifts.step.as_ref().map(moved),
            grid_shift: shifts.grid.as_ref().map(moved),
            experiment: None,
            source: None,
        }
    };
    space.values(z).into_iter().enumerate().map(estimate).collect()
}

/// A warning for each value that ended at a bound.
pub(super) fn at_bounds(space: &Space, z: &DVector<f64>) -> Vec<String> {
    let warning = |(index, value): (usize, f64)| {
        let coordinate = &space.coordinates[index];
        let is_at_bound = z[index] <= coordinate.lowest + 1e-9 || z[index] >= coordinate.highest - 1e-9;
        // A cloth may well have no damping, and feel no air.
        let is_none =
            value == 0.0 && matches!(space.variables[index].parameter.property(), Property::Air | Property::Damping);
        (is_at_bound && !is_none)
            .then(|| format!("{} ended at its bound of {value:.4e}", space.variables[index].parameter))
    };
    space.values(z).into_iter().enumerate().filter_map(warning).collect()
}
