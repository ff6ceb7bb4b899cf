//! The real-time solver as a game loop uses it.

use super::elements::Elements;
use super::hybrid::{Corrector, Networks, Subdivision};
use super::particles::Particles;
use super::physics::{Moment, Physics};
use super::setup::{USUAL_FRAME, own_experiment};
use super::table::Vector;
use super::timing::{LONGEST_ROUND, TICK};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::scene::{Grid, Scene, Solver};
use crate::solver::Experiment;
use serde::{Deserialize, Serialize};
use std::time::Instant;

/// A frame longer than this (s) is a mistake in units.
const LONGEST_FRAME: f64 = 100.0;

/// A cloth that runs in real time: create it, change anything, [`step`](Cloth::step), and read its vertices.
///
/// Its stiffnesses follow from the scene's material. Only [`Cloth::new`] and [`Cloth::change`] allocate.
///
/// ```
/// let mut cloth = yarnfit::Cloth::new(&yarnfit::Scene::load("curtain")?)?;
/// for frame in 0..30 {
///     cloth.set_wind([0.0, -0.1 * f64::from(frame), 0.0])?;
///     cloth.step(1.0 / 60.0)?;
/// }
/// assert!(cloth.vertices().iter().any(|vertex| vertex[1] < -0.01));
/// # Ok::<(), yarnfit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cloth {
    scene: Scene,
    pub(crate) physics: Physics,
    pub(super) corrector: Option<Corrector>,
    /// Why the scene's network does not run.
    objection: Option<String>,
    detail: Option<Subdivision>,
    /// How far each node is shown from the physics (m), if any is; and room to work that out.
    shifts: Vec<Vector>,
    pub(super) trial: Particles,
    vertices: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
    fine_vertices: Vec<[f32; 3]>,
    fine_triangles: Vec<[u32; 3]>,
    budget: Option<FrameBudget>,
}

/// All that a cloth has beyond its scene, to send to another process.
#[derive(Serialize, Deserialize)]
pub(crate) struct PackedCloth {
    moment: Moment,
    wind: [f64; 3],
    gravity: Point,
    budget: Option<f64>,
}

/// A limit on the wall-clock time of a frame.
#[derive(Clone, Copy, Debug)]
struct FrameBudget {
    seconds: f64,
    /// The step (s) that the cloth would take without it.
    wanted_step: f64,
}

impl FrameBudget {
    /// The step (s) for the next frame, after a frame with this `step` took `elapsed` (s).
    fn next_step(self, step: f64, elapsed: f64) -> f64 {
        // It aims a little under the limit, and slowly, so that one late frame does not soften the cloth.
        let change = (elapsed / (0.9 * self.seconds)).powf(0.3).clamp(0.9, 1.3);
        (step * change).min(LONGEST_ROUND).max(self.wanted_step)
    }
}

fn narrow(triangles: impl IntoIterator<Item = [usize; 3]>) -> Vec<[u32; 3]> {
    triangles.into_iter().map(|triangle| triangle.map(|node| node as u32)).collect()
}

fn finite(name: &str, vector: [f64; 3]) -> Result<Point> {
    let is_finite = vector.iter().all(|value| value.is_finite());
    is_finite.then(|| vector.into()).ok_or_else(|| Error::input(name, "must be three finite numbers"))
}

fn among(name: &str, index: usize, count: usize) -> Result<usize> {
    (index < count)
        .then_some(index)
        .ok_or_else(|| Error::input(name, format!("there are {count}, counted from 0, and no {index}")))
}

impl Cloth {
    /// The scene's cloth at time 0. It runs as `realtime`, unless the scene names `hybrid` or `springs`.
    ///
    /// # Errors
    /// If it starts inside an obstacle, or an obstacle is free.
    pub fn new(scene: &Scene) -> Result<Self> {
        Self::started(scene, &own_experiment(&scene.spec))
    }

    pub(crate) fn started(scene: &Scene, experiment: &Experiment) -> Result<Self> {
        Self::started_with(scene, experiment, Networks::of(scene)?.as_ref())
    }

    /// With these networks or none, whatever the scene names.
    pub(crate) fn started_with(scene: &Scene, experiment: &Experiment, networks: Option<&Networks>) -> Result<Self> {
        let mut cloth = Self::assembled(scene, Physics::new(scene, experiment)?, networks);
        if let Some(corrector) = cloth.corrector.as_mut().filter(|_| experiment.settles) {
            corrector.settle(&mut cloth.physics)?;
            cloth.read_vertices();
        }
        Ok(cloth)
    }

    /// Without a network, in steps that carry the whole stiffness however many that takes. `None` if steps times nodes
    /// would then be more than `most_work` in a second.
    pub(crate) fn with_whole_stiffness(scene: &Scene, most_work: f64) -> Result<Option<Self>> {
        Ok(Physics::with_whole_stiffness(scene, most_work)?.map(|physics| Self::assembled(scene, physics, None)))
    }

    fn with_physics(scene: &Scene, physics: Physics) -> Result<Self> {
        Ok(Self::assembled(scene, physics, Networks::of(scene)?.as_ref()))
    }

    fn assembled(scene: &Scene, mut physics: Physics, networks: Option<&Networks>) -> Self {
        let spec = &scene.spec;
        let attached = networks.map(|networks| Corrector::attach(networks, scene, &mut physics)).transpose();
        let (corrector, objection) = match attached {
            Ok(corrector) => (corrector, None),
            Err(reason) => (None, Some(format!("{reason}; the network is off, and `hybrid` runs as `realtime`"))),
        };
        let has_detail = corrector.is_some() && spec.hybrid.detail.unwrap_or(true);
        let detail = (spec.topology().grid().zip(networks).filter(|_| has_detail))
            .map(|(grid, networks)| Subdivision::new(grid, networks));
        let is_shifted = corrector.as_ref().is_some_and(|corrector| corrector.shifts(0.0).is_some());
        let mut cloth = Self {
            scene: scene.clone(),
            vertices: Vec::new(),
            triangles: narrow(scene.triangles()),
            fine_vertices: Vec::new(),
            fine_triangles: narrow(detail.iter().flat_map(|detail| detail.fine.triangles())),
            budget: None,
            shifts: vec![Vector::zeros(); if is_shifted { spec.nodes() } else { 0 }],
            trial: physics.particles.clone(),
            physics,
            corrector,
            objection,
            detail,
        };
        cloth.read_vertices();
        cloth
    }

    pub(crate) fn pack(&self) -> PackedCloth {
        let (physics, budget) = (&self.physics, self.budget.map(|budget| budget.seconds));
        PackedCloth { moment: physics.moment(), wind: physics.air.wind, gravity: physics.gravity, budget }
    }

    pub(crate) fn unpack(scene: &Scene, packed: &PackedCloth) -> Result<Self> {
        let mut cloth = Self::with_physics(scene, Physics::resumed(scene, &packed.moment)?)?;
        (cloth.physics.air.wind, cloth.physics.gravity) = (packed.wind, packed.gravity);
        packed.budget.map_or(Ok(()), |seconds| cloth.set_frame_budget(seconds))?;
        Ok(cloth)
    }

    /// Where a node or an obstacle's point is shown.
    pub(super) fn at(&self, point: usize) -> Point {
        self.physics.particles.at(point) + self.shifts.get(point).copied().unwrap_or_default().cast()
    }

    pub(super) fn read_vertices(&mut self) {
        let mut vertices = std::mem::take(&mut self.vertices);
        vertices.clear();
        vertices.extend((0..self.physics.particles.nodes).map(|node| <[f32; 3]>::from(self.at(node).cast())));
        self.vertices = vertices;
        if let Some(detail) = &mut self.detail {
            self.fine_vertices.clear();
            detail.refine(&mut self.physics, &self.shifts, |point| self.fine_vertices.push(point.cast().into()));
        }
    }

    /// Like [`Cloth::step`], but leaves the vertices as they were.
    pub(super) fn advance(&mut self, seconds: f64) -> Result<()> {
        let Some(corrector) = &mut self.corrector else {
            return self.physics.advance(seconds);
        };
        let ticks = (seconds / TICK - 0.3).ceil().max(1.0);
        (0..ticks as usize).try_for_each(|_| {
            corrector.correct(&mut self.physics);
            self.physics.advance(seconds / ticks)
        })?;
        if let Some(shifts) = corrector.shifts(self.physics.time) {
            self.shifts.iter_mut().zip(shifts).for_each(|(shown, shift)| *shown = shift);
            self.physics.restrain(&mut self.shifts, &mut self.trial);
        }
        Ok(())
    }

    /// Goes on by `seconds`, which may differ from call to call.
    ///
    /// # Errors
    /// If `seconds` is not from 0 to 100, or the cloth diverges.
    pub fn step(&mut self, seconds: f64) -> Result<()> {
        if !(0.0..=LONGEST_FRAME).contains(&seconds) {
            return Err(Error::input("seconds", format!("must be from 0 to {LONGEST_FRAME}, not {seconds}")));
        }
        if seconds > 1e-9 {
            let start = self.budget.map(|budget| (budget, Instant::now()));
            self.advance(seconds)?;
            self.read_vertices();
            if let Some((budget, start)) = start {
                self.physics.fixed_step = Some(budget.next_step(self.step_length(), start.elapsed().as_secs_f64()));
            }
        }
        Ok(())
    }

    /// Lets the number of steps follow the clock, so that a call of [`Cloth::step`] takes at most about
    /// `seconds`. With too few steps the cloth stretches more, and runs no longer repeat exactly.
    ///
    /// # Errors
    /// If it is not above 0. Infinity lifts the limit.
    pub fn set_frame_budget(&mut self, seconds: f64) -> Result<()> {
        let wanted_step = self.budget.map_or(self.step_length(), |budget| budget.wanted_step);
        let seconds = (seconds > 0.0).then_some(seconds).ok_or_else(|| Error::input("seconds", "must be above 0"))?;
        self.physics.fixed_step = Some(wanted_step);
        self.budget = seconds.is_finite().then_some(FrameBudget { seconds, wanted_step });
        Ok(())
    }

    /// The length (s) of the steps that it takes now.
    pub fn step_length(&self) -> f64 {
        self.physics.step_length()
    }

    /// The vertices (m) and triangles to draw: the hybrid solver's finer mesh of a grid, or else the cloth's own.
    pub fn shown(&self) -> (&[[f32; 3]], &[[u32; 3]]) {
        if self.detail.is_some() {
            (&self.fine_vertices, &self.fine_triangles)
        } else {
            (&self.vertices, &self.triangles)
        }
    }

    /// The solver that really runs, which may stand in for the scene's.
    pub(crate) fn running_solver(&self) -> Solver {
        match (&self.physics.elements, &self.corrector) {
            (Elements::Springs(..), _) => Solver::Springs,
            (_, Some(_)) => Solver::Hybrid,
            _ => Solver::Realtime,
        }
    }

    pub(crate) fn fine_grid(&self) -> Option<Grid> {
        self.detail.as_ref().map(|detail| detail.fine)
    }

    /// The warnings that are the solver's own, for frames of some seconds.
    pub(super) fn doubts(&self, frame: f64) -> Vec<String> {
        self.objection.clone().into_iter().chain(self.physics.shortfall(frame)).collect()
    }

    /// The nodes' positions (m), in the order of [`Scene::grid`].
    pub fn vertices(&self) -> &[[f32; 3]] {
        &self.vertices
    }

    /// Numbers of [`Cloth::vertices`].
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    /// Seconds since the start.
    pub fn time(&self) -> f64 {
        self.physics.time
    }

    /// The scene as it was last given.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// What the user should know: repairs to the mesh, steps that are too long for the material, and a
    /// network that is off.
    pub fn warnings(&self) -> Vec<String> {
        let frame = self.scene.spec.time.frame.unwrap_or(USUAL_FRAME);
        self.scene.warnings().into_iter().chain(self.doubts(frame)).collect()
    }

    /// Goes on from the present state with another material, solver, air, grips or obstacles, as from
    /// [`Scene::with`]. A new grip holds its nodes where they are.
    ///
    /// # Errors
    /// If the scene has other nodes. The cloth is then left as it was.
    pub fn change(&mut self, scene: &Scene) -> Result<()> {
        let budget = self.budget.map(|budget| budget.seconds);
        *self = Self::with_physics(scene, self.physics.changed(scene)?)?;
        budget.map_or(Ok(()), |seconds| self.set_frame_budget(seconds))
    }

    /// In m/s. The scene's gusts and field are added to it.
    ///
    /// # Errors
    /// If it is not finite.
    pub fn set_wind(&mut self, wind: [f64; 3]) -> Result<()> {
        self.physics.air.wind = finite("wind", wind)?.into();
        Ok(())
    }

    /// In m/s².
    ///
    /// # Errors
    /// If it is not finite.
    pub fn set_gravity(&mut self, gravity: [f64; 3]) -> Result<()> {
        self.physics.gravity = finite("gravity", gravity)?;
        Ok(())
    }

    /// Takes a `[[grip]]` off its path, and has it `displacement` (m) from its start by the end of the next step.
    ///
    /// # Errors
    /// If there is no such grip, or the displacement is not finite.
    pub fn move_grip(&mut self, grip: usize, displacement: [f64; 3]) -> Result<()> {
        self.physics
            .movers
            .steer(among("grip", grip, self.scene.spec.grips.len())?, finite("displacement", displacement)?);
        Ok(())
    }

    /// The same for an `[[obstacle]]`. The second displacement is that of a capsule's second end,
    /// and any other shape ignores it.
    ///
    /// # Errors
    /// If there is no such obstacle, or a displacement is not finite.
    pub fn move_obstacle(&mut self, obstacle: usize, displacements: [[f64; 3]; 2]) -> Result<()> {
        let obstacle = among("obstacle", obstacle, self.scene.spec.obstacles.len())?;
        let moves = [finite("displacements", displacements[0])?, finite("displacements", displacements[1])?];
        [1, 0]
            .into_iter()
            .for_each(|end| self.physics.movers.steer(self.scene.spec.mover_of(obstacle, end), moves[end]));
        Ok(())
    }

    /// Holds one vertex, and has it at `position` (m) by the end of the next step.
    ///
    /// # Errors
    /// If there is no such vertex, or the position is not finite.
    pub fn grab(&mut self, vertex: usize, position: [f64; 3]) -> Result<()> {
        let (node, goal) = (among("vertex", vertex, self.physics.particles.nodes)?, finite("position", position)?);
        self.physics.movers.grab(Some((node, self.physics.particles.at(node), goal)));
        self.physics.find_free_nodes();
        Ok(())
    }

    /// Lets go of what [`Cloth::grab`] holds.
    pub fn release(&mut self) {
        self.physics.movers.grab(None);
        self.physics.find_free_nodes();
    }
}
