//! Halving the grid's cells, as far as the values need.

use super::estimates::Shift;
use super::evaluation::{Evaluation, Stage};
use super::linearised::minimum;
use super::lm;
use super::objective::Objective;
use super::restarts;
use super::search::{Convergence, Search};
use super::uncertainty::{DETERMINED, Knowledge};
use crate::error::{Error, Result};
use crate::numbers::number;
use crate::scene::{Grid, Spec, Topology};
use std::collections::BTreeSet;

/// A finer grid is worth its cost if it moves a value by more than this share, and than its standard deviation.
const NOTABLE: f64 = 0.05;
/// Or if it leaves under this share of the loss.
const FAR_BETTER: f64 = 0.7;
/// It is not taken if it matches the takes worse by this many squared standard deviations.
const WORSE: f64 = 9.0;
/// One that leaves this many times the loss says nothing of the error. The takes were made on the coarse one, or its errors make up for others.
const FAR_WORSE: f64 = 1.2;
/// The share of the last halving's shift that is taken to be left. Beside a grip, the error falls more slowly than as the cell's square.
const LEFT_AFTER_HALVING: f64 = 0.5;
/// The most nodes that a fit goes on to, and the most nodes × steps in one run of all its takes.
const MOST_NODES: usize = 2000;
const MOST_WORK: f64 = 4e6;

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

/// Whether a fit could go on with half the cells.
fn can_afford_finer(Search { objective, current, .. }: &Search<'_>) -> bool {
    let nodes =
        objective.scene.spec.topology().grid().map_or(usize::MAX, |grid| (2 * grid.columns - 1) * (2 * grid.rows - 1));
    let steps = objective.contributions.iter().map(|each| {
        each.setup.experiment.clock_until(current.stage.substeps, current.stage.until(&*each.observation)).steps as f64
    });
    nodes <= MOST_NODES && nodes as f64 * steps.sum::<f64>() <= MOST_WORK
}

/// The residuals of an `objective` at the point of `last` and at `substeps`, with the Jacobian of `last`, which costs nothing.
fn with_old_slopes(objective: &Objective<'_>, last: &Evaluation, substeps: usize) -> Result<Evaluation> {
    let mut evaluation = objective.evaluate(&last.z, Stage { substeps, ..last.stage })?.trusted_like(last);
    evaluation.parts.iter_mut().zip(&last.parts).for_each(|(part, last)| part.jacobian.clone_from(&last.jacobian));
    Ok(evaluation)
}

/// Tries a grid with half the cells, and goes on with it if the values need that. Says how far it moves them, and whether it was taken.
fn try_finer(search: &mut Search<'_>) -> Result<(Shift, bool)> {
    let Search { ref objective, ref current, loss, .. } = *search;
    search.options.announce("trying a finer grid", &search.history);
    let finer = objective.edited(&current.z, halve_cells)?;
    // The grids share the error of their step, so a long one will do.
    let substeps = search.history[0].substeps;
    let coarse = if substeps == current.stage.substeps {
        current.clone()
    } else {
        with_old_slopes(objective, current, substeps)?
    };
    let [(coarse_loss, coarse_step), (fine_loss, fine_step)] =
        [coarse, with_old_slopes(&finer, current, substeps)?].map(|evaluation| minimum(objective, &evaluation, loss));
    let (moved, known) = (fine_step - coarse_step, Knowledge::new(objective, current, loss));
    let is_notable = |(moved, &deviation): (&f64, &f64)| deviation < DETERMINED && moved.abs() > NOTABLE.max(deviation);
    let mut ratio = fine_loss / coarse_loss;
    let matters = moved.iter().zip(&known.deviations).any(is_notable) || ratio < FAR_BETTER;
    // A task names nodes and has been tuned on this grid.
    let is_free_to = search.may_amend() && objective.scene.spec.control.is_none() && !search.is_out_of_iterations();
    if matters && is_free_to && can_afford_finer(search) {
        let (left, own_step) = minimum(objective, current, loss);
        let start = finer.linearise(&objective.space.clamp(&(&current.z + own_step + &moved)), current.stage)?;
        ratio = ratio.min(minimum(&finer, &start.trusted_like(current), loss).0 / left);
        if (ratio - 1.0) * left * (current.blocks() as f64) < WORSE * known.variance {
            let before = current.z.clone();
            search.switch(finer, start.clone());
            search.accept(start)?;
            // A grid that was far off has left the values far off too, where a free run has false minima.
            if !(ratio < FAR_BETTER && restarts::fit(search)?) {
                lm::minimise(search, Convergence::ROUGH)?;
            }
            return Ok((Shift { moved: &search.current.z - before, left: LEFT_AFTER_HALVING }, true));
        }
    }
    if ratio < FAR_BETTER {
        let gain = 100.0 * (1.0 - ratio.max(0.01));
        search.doubts.push(format!(
            "the squared error would be about {gain:.0}% less on a grid twice as fine; raise cloth.grid"
        ));
    } else if matters {
        let suits = if ratio < FAR_WORSE { "which the intervals allow for" } else { "but it matches the takes worse" };
        search.warnings.push(format!("the values move on a grid twice as fine, {suits}"));
    }
    Ok((Shift { moved, left: if ratio < FAR_WORSE { 1.0 + LEFT_AFTER_HALVING } else { 0.0 } }, false))
}

/// Goes from the scene's grid to as fine a one as the values need. Says what the last halving did, for a cloth of bundles.
pub(super) fn refine(search: &mut Search<'_>) -> Result<Option<Shift>> {
    let (first, mut shift) = (search.objective.scene.grid(), None);
    while search.objective.scene.spec.topology().is_of_bundles() && (shift.is_none() || can_afford_finer(search)) {
        match try_finer(search) {
            Ok((last, is_taken)) => {
                // A grid that does not suit says nothing, so the halving before it has to tell.
                shift = shift.filter(|_| last.left == 0.0).or(Some(last));
                if !is_taken {
                    break;
                }
            }
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => {
                search.warnings.push(format!("the check on a finer grid failed: {error}"));
                break;
            }
        }
    }
    let [columns, rows] = search.objective.scene.grid();
    if [columns, rows] != first {
        search
            .warnings
            .push(format!("the values depend on the grid, so the fitted scene has {columns} × {rows} nodes"));
    }
    search.warnings.extend(rounded_jaw(&search.objective.scene.spec));
    Ok(shift)
}

/// A warning if the nodes that a corner's jaw holds span much less than it does.
fn rounded_jaw(spec: &Spec) -> Option<String> {
    let points = spec.rest_points(&spec.pose());
    spec.grips.iter().enumerate().filter(|(_, grip)| grip.held.nodes.len() == 1).find_map(|(index, grip)| {
        let (jaw, nodes) = (grip.held.jaw?, spec.held_by(grip));
        let spans = [spec.pose().across, spec.pose().down].map(|axis| {
            let along = || nodes.iter().map(|&node| points[node].dot(&axis));
            along().fold(f64::MIN, f64::max) - along().fold(f64::MAX, f64::min)
        });
        let [width, height] = spans.map(|span| number(1e3 * span, 2));
        (spans[0] < 0.7 * jaw[0] || spans[1] < 0.7 * jaw[1]).then(|| {
            format!("on this grid the jaw of grip[{index}] holds only {width} × {height} mm; choose a cloth.grid with a line at its edge")
        })
    })
}
