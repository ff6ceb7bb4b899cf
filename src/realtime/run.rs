//! Whole runs of the real-time solvers, as `simulate` and `predict` need them.

use super::centroids;
use super::stepping::Physics;
use crate::capture::{Prediction, Take};
use crate::geometry::Point;
use crate::solver::Chosen;
use crate::{Result, Scene, Solver};

/// Markers are interpolated between states that are no further apart than this (s).
const READING: f64 = 1.0 / 240.0;

fn points(physics: &Physics) -> Vec<Point> {
    (0..physics.particles.points).map(|point| physics.particles.at(point)).collect()
}

/// The positions of all points at the start and after each frame, and warnings.
pub(crate) fn trajectory(
    scene: &Scene,
    take: Option<&Take>,
    frame: f64,
    frames: usize,
) -> Result<(Chosen, Vec<String>)> {
    let cells = (scene.file.solver() == Solver::Centroids).then(|| centroids::of_cells(scene)).transpose()?;
    refuse_centroids(scene, take)?;
    let (mut physics, mut positions) = (Physics::new(cells.as_ref().unwrap_or(scene), take)?, Vec::new());
    for index in 0..=frames {
        if index > 0 {
            physics.advance(frame)?;
        }
        let points =
            if cells.is_some() { centroids::to_nodes(scene.file.grid(), &points(&physics)) } else { points(&physics) };
        positions.extend(points.iter().flatten());
    }
    let substeps = (physics.steps as usize).div_ceil(frames.max(1));
    Ok((Chosen { substeps, positions, error: None }, physics.shortfall(frame).into_iter().collect()))
}

fn refuse_centroids(scene: &Scene, take: Option<&Take>) -> Result<()> {
    let is_refused = take.is_some() && scene.file.solver() == Solver::Centroids;
    if is_refused {
        Err(scene.blame("solver", "`centroids` cannot follow a recording; use `realtime`"))
    } else {
        Ok(())
    }
}

/// The position of each of a take's observations, and warnings.
pub(crate) fn forecast(scene: &Scene, take: &Take) -> Result<(Vec<Point>, Vec<String>)> {
    refuse_centroids(scene, Some(take))?;
    let mut physics = Physics::new(scene, Some(take))?;
    let markers = |physics: &Physics| -> Vec<Point> {
        take.markers
            .iter()
            .map(|marker| marker.nodes.iter().map(|&(node, weight)| physics.particles.at(node) * weight).sum())
            .collect()
    };
    let interval = take.frame / (take.frame / READING).ceil();
    let mut prediction = Prediction { at_start: markers(&physics), ..Prediction::default() };
    let (mut before, mut after) = (markers(&physics), markers(&physics));
    for observation in &take.observations {
        while physics.time < observation.time - 1e-6 * interval {
            physics.advance(interval)?;
            before = std::mem::replace(&mut after, markers(&physics));
        }
        prediction.positions.push(
            after[observation.marker].lerp(&before[observation.marker], (physics.time - observation.time) / interval),
        );
    }
    Ok((take.forecast(&prediction), physics.shortfall(take.frame).into_iter().collect()))
}
