//! Whole runs of the real-time solvers, as `simulate` and `predict` need them.

use super::centroids;
use super::cloth::Cloth;
use super::physics::Physics;
use super::tracker::{Sighting, Tracker};
use crate::capture::{Prediction, Take};
use crate::error::Result;
use crate::geometry::Point;
use crate::scene::{Grid, Scene, Solver};
use crate::solver::Chosen;

/// Markers are interpolated between states that are no further apart than this (s).
const READING: f64 = 1.0 / 240.0;

pub(crate) struct Finished {
    /// The positions of all points, at the start and after each frame.
    pub chosen: Chosen,
    /// The same for the hybrid solver's finer mesh.
    pub fine: Option<(Grid, Vec<[f32; 3]>)>,
    pub warnings: Vec<String>,
}

fn start(scene: &Scene, take: Option<&Take>) -> Result<Cloth> {
    if take.is_some() && scene.spec.solver() == Solver::Centroids {
        return Err(scene.blame("solver", "`centroids` cannot follow a recording; use `realtime`"));
    }
    Cloth::with_physics(scene, Physics::new(scene, take)?)
}

pub(crate) fn trajectory(scene: &Scene, take: Option<&Take>, frame: f64, frames: usize) -> Result<Finished> {
    let cells = (scene.spec.solver() == Solver::Centroids).then(|| centroids::of_cells(scene)).transpose()?;
    let (mut cloth, mut positions) = (start(cells.as_ref().unwrap_or(scene), take)?, Vec::new());
    let mut fine = cloth.fine_grid().map(|grid| (grid, Vec::new()));
    for index in 0..=frames {
        if index > 0 {
            cloth.advance(frame)?;
            cloth.read_vertices();
        }
        let points: Vec<Point> = (0..cloth.physics.particles.points).map(|point| cloth.at(point)).collect();
        positions.extend(
            if cells.is_some() { centroids::to_nodes(scene.spec.grid(), &points) } else { points }.iter().flatten(),
        );
        fine.iter_mut().for_each(|(_, fine)| fine.extend(cloth.shown().0));
    }
    let substeps = (cloth.physics.steps as usize).div_ceil(frames.max(1));
    Ok(Finished { chosen: Chosen { substeps, positions, error: None }, fine, warnings: cloth.doubts(frame) })
}

/// The position of each of a take's observations, and warnings. A `tracker` sees the markers that are flagged.
pub(crate) fn forecast(
    scene: &Scene,
    take: &Take,
    mut tracker: Option<(Tracker, &[bool])>,
) -> Result<(Vec<Point>, Vec<String>)> {
    let mut cloth = start(scene, Some(take))?;
    let markers = |cloth: &Cloth| -> Vec<Point> {
        take.markers
            .iter()
            .map(|marker| marker.nodes.iter().map(|&(node, weight)| cloth.at(node) * weight).sum())
            .collect()
    };
    let interval = take.frame / (take.frame / READING).ceil();
    let mut prediction = Prediction { at_start: markers(&cloth), ..Prediction::default() };
    let (mut before, mut after) = (markers(&cloth), markers(&cloth));
    for together in take.observations.chunk_by(|a, b| b.time - a.time < 1e-9) {
        while cloth.time() < together[0].time - 1e-6 * interval {
            cloth.advance(interval)?;
            before = std::mem::replace(&mut after, markers(&cloth));
        }
        let back = (cloth.time() - together[0].time) / interval;
        let mut moves = vec![Point::zeros(); take.markers.len()];
        if let Some((tracker, is_seen)) = &mut tracker {
            let sightings = together.iter().filter(|seen| is_seen[seen.marker]).filter_map(|seen| {
                let position = seen.position? - take.offset(&prediction, seen.marker)
                    + (after[seen.marker] - before[seen.marker]) * back;
                Some(Sighting { nodes: take.markers[seen.marker].nodes, position })
            });
            tracker.observe(&mut cloth, &sightings.collect::<Vec<_>>())?;
            moves = markers(&cloth).iter().zip(&after).map(|(now, was)| now - was).collect();
        }
        [&mut before, &mut after]
            .into_iter()
            .for_each(|markers| markers.iter_mut().zip(&moves).for_each(|(at, by)| *at += by));
        prediction.positions.extend(together.iter().map(|seen| after[seen.marker].lerp(&before[seen.marker], back)));
    }
    Ok((take.forecast(&prediction), cloth.doubts(take.frame)))
}
