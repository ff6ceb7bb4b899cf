//! Whether a finer grid would change the result.

use super::evaluation::{Evaluation, Stage};
use super::linearised::{LONGEST_STEP, Linearised};
use super::objective::Objective;
use super::search::Convergence;
use crate::error::Result;
use crate::observe::{Dataset, measurements};
use crate::scene::{Grid, Spec, Topology};
use nalgebra::DVector;
use std::collections::BTreeSet;

/// The nodes of the finer grid that lie on or between `held` nodes of the coarse one.
fn refined(held: &BTreeSet<[usize; 2]>) -> Vec<[usize; 2]> {
    let mut nodes = Vec::new();
    for &[row, column] in held {
        for [down, across] in [[0, 0], [0, 1], [1, 0], [1, 1]] {
            let round_it = [[row + down, column], [row, column + across], [row + down, column + across]];
            if round_it.iter().all(|place| held.contains(place)) {
                nodes.push([2 * row + down, 2 * column + across]);
            }
        }
    }
    nodes
}

/// Puts a node between every two of a cloth of bundles, and keeps grips and forces where they are.
fn halve_cells(spec: &mut Spec) {
    let Topology::Lattice(coarse, scale) = spec.cloth.topology else { return };
    spec.control = None;
    spec.cloth.thickness = spec.cloth.thickness.map(|thickness| thickness.min(spec.shortest_pitch() / 4.0));
    spec.cloth.topology = Topology::Lattice(Grid { columns: 2 * coarse.columns - 1, rows: 2 * coarse.rows - 1 }, scale);
    for force in &mut spec.forces {
        force.node = force.node.map(|index| 2 * index);
    }
    for held in spec.grips.iter_mut().map(|grip| &mut grip.held) {
        let vertices = held.vertices.drain(..).map(|vertex| coarse.place(vertex));
        held.nodes = refined(&held.nodes.iter().copied().chain(vertices).collect());
    }
}

/// How far each coordinate moves when the last iteration is repeated with the residuals of a grid
/// twice as fine. Both grids run at `substeps`, whose error they share.
pub(super) fn grid_shift(
    objective: &Objective<'_>,
    last: &Evaluation,
    substeps: usize,
    datasets: &[&dyn Dataset],
) -> Result<DVector<f64>> {
    let scene = objective.scene.edited(halve_cells)?;
    let finer = Objective::new(&scene, objective.space, measurements(&scene, datasets)?, objective.stop)?;
    let step = |on: &Objective<'_>| -> Result<DVector<f64>> {
        let mut evaluation = on.evaluate(&last.z, Stage { substeps, ..last.stage })?;
        for (part, last) in evaluation.parts.iter_mut().zip(&last.parts) {
            part.jacobian.clone_from(&last.jacobian);
        }
        let linearised = Linearised::new(objective, &evaluation, objective.loss_for(last));
        Ok(linearised.step(objective.space, LONGEST_STEP, Convergence::FINAL.largest_deviation))
    };
    Ok(step(&finer)? - step(objective)?)
}
