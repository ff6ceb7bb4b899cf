//! What the hybrid solver learns from simulation: a coarse cloth is to move as one that is four times as fine.

use super::course::School;
use super::evolution::Exercise;
use super::situation::{Meshing, Situation, random_fabric};
use crate::error::Result;
use crate::geometry::{Point, triangles_of_sides};
use crate::numbers::root_mean;
use crate::realtime::Cloth;
use crate::realtime::hybrid::Networks;
use crate::scene::Scene;
use crate::solver::Experiment;
use rayon::prelude::*;

const FRAME: f64 = 1.0 / 30.0;
const FRAMES: usize = 60;
/// A cloth that flaps runs for this many more, before those that count.
const WARMING_FRAMES: usize = 30;
/// Below this share of a cell there is nothing to learn.
const FINE_ENOUGH: f64 = 0.05;
/// The chance scatter of a flag's squared error.
const FLAG_SCATTER: f64 = 0.1;
/// An edge may be strained by this factor times the plain solver's worst, plus the second number.
const MOST_STRAIN: [f64; 2] = [1.35, 0.007];
/// What is added to the error for each unit of the share by which it is strained more.
const STRAIN_PENALTY: f64 = 3.0;

/// What is compared of a run.
#[derive(Clone)]
struct Run {
    /// The compared nodes, frame after frame.
    points: Vec<[f32; 3]>,
    /// The mean force along the wind on the grips that sense it (N).
    drag: f64,
}

impl Run {
    /// `watch` sees the cloth after each frame.
    fn of(mut cloth: Cloth, situation: &Situation, meshing: Meshing, mut watch: impl FnMut(&Cloth)) -> Result<Self> {
        let (compared, mut points) = (situation.compared(meshing), Vec::new());
        (0..WARMING_FRAMES * usize::from(situation.flaps)).try_for_each(|_| cloth.step(FRAME))?;
        cloth.physics.sensors.read();
        for _ in 0..FRAMES {
            cloth.step(FRAME)?;
            points.extend(compared.iter().map(|&node| cloth.vertices()[node]));
            watch(&cloth);
        }
        let downwind = situation.wind.try_normalize(0.0).unwrap_or_default();
        Ok(Self { points, drag: cloth.physics.sensors.read().iter().map(|load| load.force.dot(&downwind)).sum() })
    }

    fn point(&self, index: usize) -> Point {
        self.points[index].map(f64::from).into()
    }

    fn nodes(&self) -> usize {
        self.points.len() / FRAMES
    }

    /// Each node's mean place, and the logarithms of the amplitude, the frequency and the drag but for constants.
    /// Motion under `least` (m) counts as rest.
    fn flapping(&self, least: f64) -> (Vec<Point>, [f64; 3]) {
        let (nodes, all) = (self.nodes(), self.points.len());
        let mean = |node: usize| (node..all).step_by(nodes).map(|at| self.point(at)).sum::<Point>() / FRAMES as f64;
        let means: Vec<Point> = (0..nodes).map(mean).collect();
        let amplitude = root_mean((0..all).map(|at| (self.point(at) - means[at % nodes]).norm_squared())) + least;
        let stride = root_mean((nodes..all).map(|at| (self.point(at) - self.point(at - nodes)).norm_squared()));
        (means, [amplitude, (stride + 0.3 * least) / amplitude, self.drag.max(1e-9)].map(f64::ln))
    }

    fn squared_error(&self, truth: &Self, situation: &Situation) -> f64 {
        if !situation.flaps {
            let squares = (0..self.points.len()).map(|at| (self.point(at) - truth.point(at)).norm_squared());
            return root_mean(squares).powi(2);
        }
        let [(means, numbers), (true_means, true_numbers)] =
            [self, truth].map(|run| run.flapping(0.01 * situation.size[0]));
        let off = root_mean(means.iter().zip(&true_means).map(|(own, true_one)| (own - true_one).norm_squared()));
        // The frequency and the drag vary less than the amplitude, by chance and from mesh to mesh.
        let misses = [0, 1, 2].map(|index| (numbers[index] - true_numbers[index]) * [1.0, 2.0, 2.0][index]);
        misses.into_iter().chain([3.0 * off / situation.size[0]]).map(|miss| miss * miss).sum()
    }
}

/// A situation, and what the fine cloth does in it.
pub(super) struct Episode {
    situation: Situation,
    truth: Run,
}

/// The yarn model's bundles on the fine grid, in explicit steps that carry their whole stiffness.
fn simulate(situation: &Situation) -> Result<Vec<f32>> {
    let cloth =
        Cloth::with_whole_stiffness(&situation.scene(Meshing::Fine)?, f64::INFINITY)?.expect("any work will do");
    let Run { points, drag } = Run::of(cloth, situation, Meshing::Fine, |_| {})?;
    Ok([&[drag as f32], points.as_flattened()].concat())
}

impl Episode {
    /// Each has a situation and, unless there is one to fine-tune for, a material of its own.
    pub fn all(school: &School<'_>, count: usize) -> Result<Vec<Self>> {
        let plan = |index: usize| {
            let mut random = school.random("situations", index);
            let material = school.options.material.as_ref().map_or_else(|| random_fabric(&mut random), Scene::material);
            Situation::random(&mut random, material, index)
        };
        let runs = school.data("situations", count, |index| simulate(&plan(index)))?;
        let episode = |(index, values): (usize, Vec<f32>)| Self {
            situation: plan(index),
            truth: Run { drag: values[0].into(), points: values[1..].as_chunks().0.to_vec() },
        };
        Ok(runs.into_iter().enumerate().map(episode).collect())
    }
}

/// An episode for one coarse mesh.
pub(super) struct Imitation<'a> {
    episode: &'a Episode,
    meshing: Meshing,
    scene: Scene,
    /// The sides of its triangles, with their lengths at rest (m).
    edges: Vec<([usize; 2], f64)>,
    /// The plain solver's squared error, and the worst strain that is allowed.
    plain_error: f64,
    most_strain: f64,
}

fn length(cloth: &Cloth, [from, to]: [usize; 2]) -> f64 {
    (cloth.physics.particles.at(from) - cloth.physics.particles.at(to)).norm()
}

impl<'a> Imitation<'a> {
    pub fn all(episodes: &'a [Episode], meshing: Meshing) -> Result<Vec<Self>> {
        episodes.par_iter().map(|episode| Self::new(episode, meshing)).collect()
    }

    fn new(episode: &'a Episode, meshing: Meshing) -> Result<Self> {
        let scene = episode.situation.scene(meshing)?;
        let at_rest = Cloth::new(&scene)?;
        let edges =
            triangles_of_sides(&scene.triangles()).into_keys().map(|side| (side, length(&at_rest, side))).collect();
        let imitation = Self { episode, meshing, scene, edges, plain_error: 0.0, most_strain: 0.0 };
        let (error, strain) = imitation.run(None)?;
        let floor = if episode.situation.flaps { FLAG_SCATTER } else { (FINE_ENOUGH * imitation.edges[0].1).powi(2) };
        Ok(Self { plain_error: error + floor, most_strain: MOST_STRAIN[0] * strain + MOST_STRAIN[1], ..imitation })
    }

    /// The squared error, and the worst strain.
    fn run(&self, networks: Option<&Networks>) -> Result<(f64, f64)> {
        let Episode { situation, truth } = self.episode;
        let cloth = Cloth::started_with(&self.scene, &Experiment::of(&self.scene.spec, FRAME), networks)?;
        let mut worst = 0.0_f64;
        let run = Run::of(cloth, situation, self.meshing, |cloth| {
            worst = self.edges.iter().map(|&(side, rest)| length(cloth, side) / rest - 1.0).fold(worst, f64::max);
        })?;
        Ok((run.squared_error(truth, situation), worst))
    }
}

impl Exercise for Imitation<'_> {
    fn error(&self, networks: &Networks) -> Result<f64> {
        let (error, strain) = self.run(Some(networks))?;
        Ok(error / self.plain_error + STRAIN_PENALTY * (strain / self.most_strain - 1.0).max(0.0))
    }
}
