//! Why a value is not determined, and which experiment would determine it.

use super::linearised::drop_cancelling;
use super::space::Space;
use super::specimens::{FRAMES, specimens};
use super::uncertainty::{COVERAGE, DETERMINED, covariance};
use crate::error::Result;
use crate::least_squares::eigen;
use crate::numbers::root_mean;
use crate::parameters::{Parameter, Variable};
use crate::rollout::Setup;
use crate::scene::{Air, Scene, SceneBuilder};
use crate::solver::{Direction, Readout};
use crate::work::Task;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

const SUBSTEPS: usize = 2;
/// An experiment is taken to be measured to this share of its RMS motion.
const PRECISION: f64 = 0.03;
/// A value belongs to a combination if it has this share of the leading one's part in it.
const TAKES_PART: f64 = 0.15;
/// Values whose parts are all over this share scale together.
const ALIKE: f64 = 0.85;

/// Sentences on the `open` (undetermined) values that each show in the takes, but only together.
pub(super) fn combinations(space: &Space, information: &DMatrix<f64>, open: &[usize]) -> Vec<String> {
    let limit = (COVERAGE / DETERMINED).powi(2);
    let showing: Vec<usize> = open.iter().copied().filter(|&index| information[(index, index)] > 4.0 * limit).collect();
    if showing.len() < 2 {
        return Vec::new();
    }
    let eigen = eigen(information.select_rows(&showing).select_columns(&showing));
    let unseen = eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()).filter(|&(&value, _)| value < limit);
    let describe = |(_, vector): (_, nalgebra::DVectorView<'_, f64>)| {
        let lead = vector[vector.iamax()];
        let members: Vec<(&Parameter, f64)> = showing
            .iter()
            .zip(&vector)
            .map(|(&index, share)| (&space.variables[index].parameter, share / lead))
            .filter(|(_, power)| power.abs() > TAKES_PART)
            .collect();
        let keys = members.iter().map(|(key, _)| key.to_string()).collect::<Vec<_>>().join(", ");
        let factors = members
            .iter()
            .map(|(key, power)| format!("{key} × {:.2}", power.exp2()))
            .collect::<Vec<_>>()
            .join(" with ");
        match members.len() {
            0 | 1 => None,
            _ if members.iter().all(|&(_, power)| power > ALIKE) => Some(format!(
                "only the ratios of {keys} are known: scaling them all together changes nothing; measure one and take it out of fit.free"
            )),
            _ => Some(format!("{keys} show only in combination: {factors} fits about as well")),
        }
    };
    unseen.filter_map(describe).collect()
}

/// What an experiment on a `specimen` would add to the information about the coordinates.
fn information(fitted: &Scene, space: &Space, z: &DVector<f64>, specimen: SceneBuilder) -> Result<DMatrix<f64>> {
    let still_air = Air { wind: [0.0; 3], gusts: Vec::new(), field: None, ..fitted.spec.air.clone() };
    let scene = specimen.material(fitted.material()).build()?.on(&fitted.device).edited(|spec| spec.air = still_air)?;
    let values = space.variables.iter().zip(space.values(z));
    let variables: Vec<_> = values.map(|(variable, value)| Variable { value, ..variable.clone() }).collect();
    let setup = Setup::of(&scene, &variables)?;
    let (readout, size) = (Readout::frames(&setup.model.layout, FRAMES, SUBSTEPS), space.len());
    let outputs = setup.outputs(
        setup.run(&setup.values, setup.clock(SUBSTEPS, FRAMES)),
        &readout,
        &Direction::of_parameters(size),
    )?;
    let moved = |index: usize, copy: usize| {
        outputs[copy * readout.len + index] - outputs[copy * readout.len + index % (3 * setup.model.layout.nodes)]
    };
    let slopes = DMatrix::from_fn(readout.len, size, |index, value| {
        moved(index, value + 1) * space.coordinates[value].slope(z[value])
    });
    let (mut matrix, moves) = (slopes.tr_mul(&slopes), (0..readout.len).map(|index| moved(index, 0).powi(2)));
    drop_cancelling(&mut matrix, &mut DVector::zeros(size));
    // Errors that last through a take do not average out over its frames.
    Ok(matrix / ((PRECISION * root_mean(moves)).powi(2) * FRAMES as f64).max(f64::MIN_POSITIVE))
}

/// For each of the `open` coordinates, the experiment that would narrow it most, if any would
/// determine it. `known` is the information that the takes already give.
pub(super) fn best_experiments(
    fitted: &Scene,
    space: &Space,
    z: &DVector<f64>,
    known: &DMatrix<f64>,
    open: &[usize],
) -> Vec<Option<String>> {
    let candidates = specimens(fitted);
    let task = Task::new("looking for experiments that would determine more", candidates.len());
    // An experiment that this material cannot be simulated in is no candidate.
    let spread = |(description, specimen): (String, SceneBuilder)| {
        Some((description, covariance(task.count(information(fitted, space, z, specimen)).ok()? + known)))
    };
    let outcomes: Vec<(String, DMatrix<f64>)> = candidates.into_par_iter().filter_map(spread).collect();
    let best = |&index: &usize| {
        let narrowest = outcomes.iter().min_by(|a, b| a.1[(index, index)].total_cmp(&b.1[(index, index)]))?;
        (COVERAGE * narrowest.1[(index, index)].sqrt() < DETERMINED).then(|| narrowest.0.clone())
    };
    open.iter().map(best).collect()
}
