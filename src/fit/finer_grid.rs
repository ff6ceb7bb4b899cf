//! Whether a finer grid would change the result.

use super::linearised::Linearised;
use super::objective::{Evaluation, Objective, Stage};
use super::search::Goal;
use crate::capture::Recording;
use crate::error::Result;
use crate::scene::Spec;
use nalgebra::DVector;

/// Puts a node between every two, and keeps grips and forces where they are.
fn halve_cells(spec: &mut Spec) {
    let double = |place: [usize; 2]| place.map(|index| 2 * index);
    (spec.control, spec.cloth.thickness) =
        (None, spec.cloth.thickness.map(|thickness| thickness.min(spec.shortest_pitch() / 4.0)));
    spec.cloth.grid = spec.cloth.grid.map(|grid| grid.map(|count| 2 * count - 1));
    spec.force.iter_mut().for_each(|force| force.node = double(force.node));
    let columns = spec.grid().columns.div_ceil(2);
    for grip in &mut spec.grip {
        grip.nodes.extend(grip.vertices.drain(..).map(|vertex| [vertex / columns, vertex % columns]));
        let held: std::collections::BTreeSet<[usize; 2]> = grip.nodes.iter().copied().collect();
        let with_new = |&[row, column]: &[usize; 2]| {
            let held = &held;
            [[0, 0], [0, 1], [1, 0], [1, 1]]
                .into_iter()
                .filter(move |&[down, across]| {
                    [[row + down, column], [row, column + across], [row + down, column + across]]
                        .iter()
                        .all(|place| held.contains(place))
                })
                .map(move |[down, across]| [2 * row + down, 2 * column + across])
        };
        grip.nodes = held.iter().flat_map(with_new).collect();
    }
}

/// How far each coordinate moves when the last iteration is repeated with the residuals of a grid
/// twice as fine. Both grids run at `substeps`, whose error they share.
pub(super) fn grid_shift(
    objective: &Objective<'_>,
    last: &Evaluation,
    substeps: usize,
    recordings: &[Recording],
) -> Result<DVector<f64>> {
    let scene = objective.scene.edited(halve_cells)?;
    let takes = super::takes(&scene, recordings)?;
    let (finer, loss) = (Objective::new(&scene, objective.space, takes, objective.stop)?, objective.loss_for(last));
    let step = |on: &Objective<'_>| -> Result<DVector<f64>> {
        let mut evaluation = on.evaluate(&last.z, Stage { substeps, ..last.stage })?;
        evaluation.takes.iter_mut().zip(&last.takes).for_each(|(take, last)| take.slopes.clone_from(&last.slopes));
        Ok(Linearised::new(objective, &evaluation, loss).step(objective.space, 2.0, Goal::FINAL.vaguest))
    };
    Ok(step(&finer)? - step(objective)?)
}
