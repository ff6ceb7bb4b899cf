//! Whether a finer grid would change the result.

use super::evaluation::{Evaluation, Stage};
use super::linearised::{LONGEST_STEP, Linearised, robust_step};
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

/// A grid that leaves this many times the loss does not suit the takes. They were then made on the coarse one, or its errors make up for others.
const WORSE: f64 = 1.2;

/// What a grid twice as fine would change.
pub(super) struct FinerGrid {
    /// How far each coordinate moves.
    pub shift: DVector<f64>,
    /// Whether it matches the takes about as well, or better.
    pub suits: bool,
}

/// Repeats the last iteration with the residuals of a grid
/// twice as fine. Both grids run at `substeps`, whose error they share.
pub(super) fn compare(
    objective: &Objective<'_>,
    last: &Evaluation,
    substeps: usize,
    datasets: &[&dyn Dataset],
) -> Result<FinerGrid> {
    let scene = objective.scene.edited(halve_cells)?;
    let finer = Objective::new(&scene, objective.space, measurements(&scene, datasets)?, objective.stop)?;
    let step = |on: &Objective<'_>| -> Result<(DVector<f64>, f64)> {
        let mut evaluation = on.evaluate(&last.z, Stage { substeps, ..last.stage })?;
        for (part, last) in evaluation.parts.iter_mut().zip(&last.parts) {
            part.jacobian.clone_from(&last.jacobian);
        }
        let (loss, largest_deviation) = (objective.loss_for(last), Convergence::FINAL.largest_deviation);
        let change =
            Linearised::new(objective, &evaluation, loss).step(objective.space, LONGEST_STEP, largest_deviation);
        Ok((
            change,
            evaluation.loss(loss) - robust_step(objective, &evaluation, loss, LONGEST_STEP, largest_deviation).gain,
        ))
    };
    let (fine, coarse) = (step(&finer)?, step(objective)?);
    Ok(FinerGrid { shift: fine.0 - coarse.0, suits: fine.1 < WORSE * coarse.1 })
}
