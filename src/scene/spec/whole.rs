//! The parts of a scene together, and what follows from more than one of them.

use super::air::Air;
use super::cloth::Cloth;
use super::cut::Cut;
use super::garment::warp_of;
use super::grip::Grip;
use super::measured::Test;
use super::motion::Force;
use super::obstacle::{Body, Obstacle, Plane, Shape};
use super::pose::Pose;
use super::saved::{Memory, Saved};
use super::settings::{Capture, FitSettings, Hybrid, Time};
use super::solver::{Discretisation, Method, Solver};
use super::task::ControlTask;
use super::topology::Topology;
use crate::error::Fault;
use crate::geometry::{Panel, Point};
use crate::kernel::Scalar;
use crate::material::{Makeup, Yarns};
use std::sync::Arc;

/// m/s².
pub(in crate::scene) const EARTH: [f64; 3] = [0.0, 0.0, -9.81];
/// The usual contact thickness, as a share of the pitch.
const USUAL_THICKNESS: f64 = 0.1;
/// No fabric is thicker (m), however coarse its grid.
const LARGEST_USUAL_THICKNESS: f64 = 2e-3;

/// All that a scene specifies. A file and a builder both make one.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    /// As the user named it; see [`Spec::method`].
    pub solver: Option<Solver>,
    pub gravity: [f64; 3],
    pub material: Makeup,
    pub cloth: Cloth,
    pub grips: Vec<Grip>,
    pub forces: Vec<Force>,
    pub obstacles: Vec<Obstacle>,
    pub air: Air,
    pub time: Time,
    pub recording: Capture,
    pub measured: Vec<Test>,
    pub fit: FitSettings,
    pub control: Option<ControlTask>,
    pub hybrid: Hybrid,
}

impl Spec {
    pub fn topology(&self) -> &Topology {
        &self.cloth.topology
    }

    pub fn nodes(&self) -> usize {
        self.topology().nodes()
    }

    pub fn solver(&self) -> Solver {
        self.solver.unwrap_or(if self.topology().garment().is_some() { Solver::Sheet } else { Solver::Yarn })
    }

    pub fn method(&self) -> Method {
        Method::of(self.solver(), self.topology().grid().is_some())
    }

    /// Whether each simulated yarn is a real one, which slides through its crossings.
    pub fn yarns_slide(&self) -> bool {
        let method = self.method();
        self.topology().is_of_yarns() && method.discretisation == Discretisation::Yarns && method.is_implicit()
    }

    /// The distance between neighbouring columns, and between rows (m).
    pub fn pitch<S: Scalar>(&self, yarns: &Yarns<S>) -> [S; 2] {
        self.topology().pitch(yarns.spacing)
    }

    pub fn shortest_pitch(&self) -> f64 {
        let [across, down] = self.pitch(&self.material.yarns());
        across.min(down)
    }

    /// Width and height at rest (m).
    pub fn size(&self) -> [f64; 2] {
        self.topology().size(self.material.yarns().spacing)
    }

    /// The cloth's longer side (m).
    pub fn extent(&self) -> f64 {
        self.size().into_iter().fold(0.0, f64::max)
    }

    pub fn pose(&self) -> Pose {
        self.cloth.pose()
    }

    /// The pose whose axes run along the weft and the warp, where the cloth lies in `pose`.
    pub fn pose_of_yarns(&self, pose: &Pose) -> Pose {
        self.topology().cut().map_or(*pose, |cut| cut.pattern.pose_of_yarns(pose))
    }

    /// Cuts a piece again, so that its yarns have nodes at the rims of the grips' regions.
    pub fn cut_at_grips(&mut self) -> Result<(), Fault> {
        let Some(cut) = self.topology().cut() else { return Ok(()) };
        let is_held = |point: Point| self.grips.iter().any(|grip| !grip.picks_late() && grip.held.has_in_region(point));
        self.cloth.topology = Topology::Cut(Arc::new(Cut::new(cut.pattern.clone(), &self.pose(), is_held)?));
        Ok(())
    }

    /// Once the grips have been checked, since what they hold stays where its file has it.
    pub fn ease_seams(&mut self) {
        let Some(mut garment) = self.topology().garment().filter(|garment| garment.needs_easing).cloned() else {
            return;
        };
        garment.ease_seams(&self.grip_of_nodes().iter().map(Option::is_some).collect::<Vec<_>>());
        self.cloth.topology = Topology::Mesh(Arc::new(garment));
    }

    /// Once the obstacles have been checked.
    pub fn simplify_obstacles(&mut self) {
        let thickness = self.thickness();
        self.obstacles.iter_mut().for_each(|obstacle| obstacle.simplify(thickness));
    }

    pub fn rest_points(&self, pose: &Pose) -> Vec<Point> {
        self.topology().rest_points(self.material.yarns().spacing, pose)
    }

    /// The cloth as triangles with a grain. Where there are no UVs, the warp runs downwards.
    pub fn panel(&self, pose: &Pose) -> Panel {
        let (points, triangles, uvs) = (self.rest_points(pose), self.topology().triangles(), self.topology().uvs());
        let corners = |index: usize| match self.topology().garment().and_then(|garment| garment.unsewn.get(index)) {
            Some(unsewn) => unsewn.map(|corner| pose.place_vertex(&corner)),
            None => triangles[index].map(|node| points[node]),
        };
        let warp = |index: usize| {
            let corners @ [a, b, c] = corners(index);
            let is_level = (b - a).cross(&(c - a)).normalize().z.abs() > 0.99;
            let assumed = if is_level { Point::y() } else { Point::z() };
            uvs.get(index).and_then(|&uvs| warp_of(corners, uvs)).unwrap_or(assumed)
        };
        let is_clamped = self.clamped_nodes();
        Panel::new(points.len(), &triangles, corners, warp, |node| is_clamped[node])
    }

    /// When the clock starts (s).
    pub fn start_time(&self) -> f64 {
        self.cloth.saved.as_ref().map_or(0.0, |saved| saved.time)
    }

    /// The obstacles' points, as the scene has them.
    pub fn posed_obstacles(&self) -> Vec<[f64; 3]> {
        self.bodies().into_iter().flat_map(|(_, body)| body.core.vertices).collect()
    }

    /// The saved state that it starts from, if that has the same obstacles. They then go on from where they had come to.
    pub fn resumed(&self) -> Option<&Saved> {
        self.cloth.saved.as_deref().filter(|saved| saved.obstacles[0] == self.posed_obstacles())
    }

    /// The obstacles' points as a run starts.
    pub fn obstacle_points(&self) -> Vec<Point> {
        let points = self.resumed().map_or_else(|| self.posed_obstacles(), |saved| saved.obstacles[1].clone());
        points.into_iter().map(Point::from).collect()
    }

    /// What its own solver left in the state that it resumes.
    pub fn memory(&self) -> Option<&Memory> {
        self.resumed()?.memory.as_ref().filter(|memory| memory.solver == self.solver().to_string())
    }

    /// Those of the obstacles that are planes.
    pub fn planes(&self) -> impl Iterator<Item = Plane> {
        self.obstacles
            .iter()
            .filter_map(|obstacle| if let Shape::Plane(plane) = obstacle.shape { Some(plane) } else { None })
    }

    pub fn has_contact(&self) -> bool {
        self.cloth.self_contact || !self.obstacles.is_empty()
    }

    /// The distance (m) over which contact acts.
    pub fn thickness(&self) -> f64 {
        self.cloth.thickness.unwrap_or((USUAL_THICKNESS * self.shortest_pitch()).min(LARGEST_USUAL_THICKNESS))
    }

    /// Each obstacle, with the number of its first point. The points come after the cloth's nodes.
    pub fn bodies(&self) -> Vec<(usize, Body)> {
        let (mut bodies, mut first) = (Vec::new(), self.nodes());
        for obstacle in &self.obstacles {
            let mut body = obstacle.body(self.thickness());
            if !obstacle.turn.is_empty() {
                body = body.turnable(self.pose().origin, self.extent());
            }
            let points = body.core.vertices.len();
            bodies.push((first, body));
            first += points;
        }
        bodies
    }
}
