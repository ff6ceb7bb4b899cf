//! Whole runs of the real-time solvers, as `simulate` and `predict` need them.

use super::centroids;
use super::cloth::Cloth;
use super::tracker::{Sighting, Tracker};
use crate::capture::{CloudTake, Prediction, Take};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::scene::{Discretisation, Grid, Saved, Scene};
use crate::solver::{Experiment, Load};
use crate::work::{Task, check_memory};

/// Markers are interpolated between states that are no further apart than this (s).
const READING: f64 = 1.0 / 240.0;
const MOST_STEPS: f64 = 1e8;

pub(crate) struct Finished {
    /// The positions of all points, at the start and after each frame.
    pub positions: Vec<f64>,
    /// Of each sensing grip, frame after frame.
    pub loads: Vec<Load>,
    pub last: Option<Saved>,
    pub substeps: usize,
    /// The positions of the hybrid solver's finer mesh.
    pub fine: Option<(Grid, Vec<[f32; 3]>)>,
    pub warnings: Vec<String>,
}

pub(crate) fn cannot_follow(scene: &Scene) -> Error {
    scene.blame("solver", "`centroids` cannot follow a recording; use `realtime`")
}

/// `centroids` runs a scene of its own, and takes only the frame's length from the `experiment`.
pub(crate) fn trajectory(scene: &Scene, experiment: &Experiment, frames: usize) -> Result<Finished> {
    let has_cells = scene.spec.method().discretisation == Discretisation::Centroids;
    let of_cells = scene.spec.topology().grid().filter(|_| has_cells);
    let mut cloth = match of_cells {
        Some(grid) => Cloth::new(&centroids::of_cells(scene, grid)?)?,
        None => Cloth::started(scene, experiment)?,
    };
    if experiment.frame > MOST_STEPS * cloth.step_length() {
        return Err(scene.blame("time.frame", "is past the limit of 100 million steps in a frame; give it in seconds"));
    }
    let (frame, mut positions, mut loads) = (experiment.frame, Vec::new(), Vec::new());
    positions.reserve_exact(3 * (frames + 1) * scene.spec.free_points().len());
    let mut fine = cloth.fine_grid().map(|grid| (grid, Vec::new()));
    if let Some((grid, fine)) = &mut fine {
        let (count, cure) = ((frames + 1) * grid.nodes(), "ask for fewer frames, or set hybrid.detail = false");
        check_memory((count * size_of::<[f32; 3]>()) as f64, || format!("{frames} frames of the finer mesh"), cure)
            .map_err(|problem| scene.blame("time.frames", problem))?;
        fine.reserve_exact(count);
    }
    let task = Task::new("simulating", frames);
    for index in 0..=frames {
        if index > 0 {
            task.count(cloth.advance(frame))?;
            cloth.read_vertices();
        }
        let points: Vec<Point> = (0..cloth.physics.particles.points).map(|point| cloth.at(point)).collect();
        let nodes = if let Some(grid) = of_cells { centroids::to_nodes(grid, &points) } else { points };
        positions.extend(nodes.iter().flatten());
        loads.extend(cloth.physics.sensors.read());
        fine.iter_mut().for_each(|(_, fine)| fine.extend(cloth.shown().0));
    }
    let substeps = (cloth.physics.steps as usize).div_ceil(frames.max(1));
    let last = (!has_cells).then(|| cloth.physics.saved(&scene.spec));
    Ok(Finished { positions, loads, last, substeps, fine, warnings: cloth.doubts(frame) })
}

/// A cloth that is ready for a take's `experiment`.
pub(crate) fn following(scene: &Scene, experiment: &Experiment) -> Result<Cloth> {
    if scene.spec.method().discretisation == Discretisation::Centroids {
        return Err(cannot_follow(scene));
    }
    Cloth::started(scene, experiment)
}

/// The nodes at the time of each of a take's clouds, and warnings. A `tracker` sees each cloud.
pub(crate) fn forecast_shapes(
    mut cloth: Cloth,
    take: &CloudTake,
    mut tracker: Option<Tracker>,
) -> Result<(Vec<Vec<Point>>, Vec<String>)> {
    let (nodes, frames, mut shapes) = (cloth.physics.particles.nodes, &take.distances.survey.frames, Vec::new());
    let task = Task::new("simulating", frames.len());
    for frame in frames {
        if frame.time > cloth.time() {
            cloth.advance(frame.time - cloth.time())?;
        }
        if let Some(tracker) = &mut tracker {
            tracker
                .observe_cloud(&mut cloth, &frame.cloud.points.iter().map(|&point| point.into()).collect::<Vec<_>>())?;
        }
        shapes.push(task.count((0..nodes).map(|node| cloth.at(node)).collect()));
    }
    Ok((shapes, cloth.doubts(take.experiment.frame)))
}

/// The position of each of a take's samples, and warnings. A `tracker` sees the markers that are flagged.
pub(crate) fn forecast(
    mut cloth: Cloth,
    Take { experiment, tracks }: &Take,
    mut tracker: Option<(Tracker, &[bool])>,
) -> Result<(Vec<Point>, Vec<String>)> {
    let markers = |cloth: &Cloth| -> Vec<Point> {
        tracks
            .markers
            .iter()
            .map(|marker| marker.nodes.iter().map(|&(node, weight)| cloth.at(node) * weight).sum())
            .collect()
    };
    let interval = experiment.frame / (experiment.frame / READING).ceil();
    let mut prediction = Prediction { at_start: markers(&cloth), ..Prediction::default() };
    let (mut before, mut after) = (markers(&cloth), markers(&cloth));
    let task = Task::new("simulating", tracks.samples.len());
    for together in tracks.samples.chunk_by(|a, b| b.time - a.time < 1e-9) {
        task.reach(prediction.positions.len());
        while cloth.time() < together[0].time - 1e-6 * interval {
            cloth.advance(interval)?;
            before = std::mem::replace(&mut after, markers(&cloth));
        }
        let back = (cloth.time() - together[0].time) / interval;
        let mut moves = vec![Point::zeros(); tracks.markers.len()];
        if let Some((tracker, is_seen)) = &mut tracker {
            let sightings = together.iter().filter(|seen| is_seen[seen.marker]).filter_map(|seen| {
                let position = seen.position? - tracks.offset(&prediction, seen.marker)
                    + (after[seen.marker] - before[seen.marker]) * back;
                Some(Sighting { nodes: tracks.markers[seen.marker].nodes, position })
            });
            tracker.observe(&mut cloth, &sightings.collect::<Vec<_>>())?;
            moves = markers(&cloth).iter().zip(&after).map(|(now, was)| now - was).collect();
        }
        [&mut before, &mut after]
            .into_iter()
            .for_each(|markers| markers.iter_mut().zip(&moves).for_each(|(at, by)| *at += by));
        prediction.positions.extend(together.iter().map(|seen| after[seen.marker].lerp(&before[seen.marker], back)));
    }
    Ok((tracks.forecast(&prediction), cloth.doubts(experiment.frame)))
}
