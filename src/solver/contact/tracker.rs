//! Follows Newton's iterates through a step, with one set of collisions for each.
//!
//! An iterate may lie through a surface. The pairs that it has crossed are then held at the plane where
//! they first hit, which pulls the next iterate back. A step ends only when every point can go straight
//! from the present state to the iterate, so nothing passes through anything, however long the step.

use super::estimate::{Estimate, Load, Place};
use super::jacobian::Jacobians;
use super::step::{Step, Timing};
use crate::geometry::Point;
use crate::kernel::Vec3;
use crate::numbers::{Named, named};
use crate::solver::collision::{Detector, Pair, Sighting, Surfaces, Touch};
use crate::solver::linear::{LinearSolver, Link};
use crate::solver::model::Model;
use crate::solver::workspace::Workspace;

/// How far an iterate may stray, as a share of the pitch, before near pairs are searched for again.
const ROOM: f64 = 0.1;
/// A pair that presses and closes faster than this (m/s) strikes.
const STRIKE: f64 = 0.02;
/// A pair that the prediction has lifted by up to this depth may have borne a load as the step began.
const LIFTED: f64 = -0.25;
/// A pair that touches from this many times the barrier's reach has a round part.
const ROUND: f64 = 2.0;
/// The stiffness against rocking enters the matrix from this share of a node's inertia on.
const ROCKING: f64 = 0.05;

pub(crate) const TUNING: Named = named![ROOM, STRIKE, LIFTED, ROUND, ROCKING];

/// A pair that is near.
struct Watched {
    pair: Pair,
    /// It cannot touch until the iterates have travelled this far (m).
    wakes_at: f64,
    /// Its depth as the step began, once that is needed.
    before: Option<f64>,
    estimate: Option<Estimate>,
}

/// How contact stands at an iterate.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standing {
    /// Whether something crosses on the way there.
    pub is_blocked: bool,
    /// How far (m) a free node would go under the largest change of a pair's force from what the last
    /// iteration foresaw, beyond the change that is tolerated.
    pub surprise: f64,
}

/// What one run keeps of contact.
pub(crate) struct Contact<'a> {
    model: &'a Model,
    surfaces: &'a Surfaces,
    detector: Detector<'a>,
    step: Step,
    watched: Vec<Watched>,
    /// The points at the last iterate, and at that for which the near pairs were found. Empty before the first.
    points: Vec<Point>,
    searched: Vec<Point>,
    /// The sum over this step's iterations of the longest move (m).
    travelled: f64,
    /// At the last iterate: the gradient in the unknowns, and the stiffness of each pair that presses.
    pub gradient: Vec<f64>,
    pub links: Vec<Link>,
    /// Which rebounds had yet to part there.
    rebounding: Vec<bool>,
    jacobians: Jacobians,
}

impl<'a> Contact<'a> {
    pub fn new(model: &'a Model, surfaces: &'a Surfaces) -> Self {
        Self {
            model,
            surfaces,
            detector: Detector::new(surfaces),
            step: Step::default(),
            watched: Vec::new(),
            points: Vec::new(),
            searched: Vec::new(),
            travelled: 0.0,
            gradient: vec![0.0; model.unknowns.len()],
            links: Vec::new(),
            rebounding: Vec::new(),
            jacobians: Jacobians::default(),
        }
    }

    /// Starts a step whose inputs are in the memory.
    pub fn begin(&mut self, memory: &[f64], timing: Timing<'_>) {
        self.step = Step::new(self.surfaces, &self.model.layout, memory, timing, &mut self.detector);
        self.restart();
    }

    fn restart(&mut self) {
        self.watched.clear();
        self.points.clear();
        self.links.clear();
        self.rebounding = vec![false; self.step.rebounds.len()];
    }

    /// Whether anything presses at the last iterate.
    pub fn is_touching(&self) -> bool {
        !self.links.is_empty()
    }

    /// Whether anything strikes in the step that ends at the last iterate.
    pub fn strikes(&self) -> bool {
        let Step { now, velocities, length, .. } = &self.step;
        let closes = |Watched { pair, estimate, .. }: &Watched| {
            estimate.is_some_and(|Estimate { touch, .. }| {
                let chord = (touch.along(pair.gather(&self.points)) - touch.along(pair.gather(now))) / length;
                chord.min(touch.along(pair.gather(velocities))) < -STRIKE
            })
        };
        self.rebounding.contains(&true) || self.watched.iter().any(closes)
    }

    /// Lets `solve` move the workspace as if there were no contact, and says whether that touched
    /// nothing. If it did, the step is as it began.
    pub fn try_without(
        &mut self,
        workspace: &mut Workspace<'_>,
        solve: impl FnOnce(&mut Workspace<'_>) -> bool,
    ) -> bool {
        let next = self.model.layout.next.coordinates.range();
        let predicted = workspace.memory[next.clone()].to_vec();
        if self.detector.touching(&self.step.now).is_empty() && solve(workspace) {
            self.follow(&workspace.memory, 0.0);
            if !self.is_touching() {
                return true;
            }
        }
        workspace.memory[next].copy_from_slice(&predicted);
        self.restart();
        false
    }

    /// Finds the near pairs again, and keeps what is known of those that still are.
    fn search(&mut self, room: f64) {
        let mut known = std::mem::take(&mut self.watched).into_iter().peekable();
        for pair in self.detector.near([&self.step.now, &self.points], room) {
            while known.next_if(|watched| watched.pair.key() < pair.key()).is_some() {}
            let found = known.next_if(|watched| watched.pair.key() == pair.key());
            self.watched.push(found.unwrap_or(Watched { pair, wakes_at: 0.0, before: None, estimate: None }));
        }
        self.searched.clone_from(&self.points);
    }

    /// Takes the iterate that is in the memory. A force may change by the share `tolerance` without surprise.
    pub fn follow(&mut self, memory: &[f64], tolerance: f64) -> Standing {
        let (layout, room) = (&self.model.layout, ROOM * self.model.pitch);
        let last = std::mem::replace(&mut self.points, layout.points_in(&memory[layout.next.coordinates.range()]));
        let furthest = |from: &[Point]| {
            self.points.iter().zip(from).map(|(to, from)| (to - from).norm_squared()).fold(0.0, f64::max).sqrt()
        };
        self.travelled = if last.is_empty() { 0.0 } else { self.travelled + furthest(&last) };
        if last.is_empty() || furthest(&self.searched) > room {
            self.search(room);
        }
        self.step.roll(self.surfaces, &self.points);
        self.gradient.fill(0.0);
        self.links.clear();
        let (mut standing, mut watched) = (Standing::default(), std::mem::take(&mut self.watched));
        for watched in &mut watched {
            if watched.wakes_at <= self.travelled {
                self.revise(watched, last.is_empty(), tolerance, &mut standing);
            }
        }
        self.watched = watched;
        for index in 0..self.step.rebounds.len() {
            self.rebound(index, &mut standing);
        }
        standing
    }

    /// Estimates one pair's force anew. At the `is_first` iterate, that starts from its load in the present state.
    fn revise(&mut self, watched: &mut Watched, is_first: bool, tolerance: f64, standing: &mut Standing) {
        let (step, pair) = (&self.step, &watched.pair);
        let (now, new) = (pair.gather(&step.now), pair.gather(&self.points));
        let (touch, weight, region) = match pair.sight([now, new]) {
            Sighting::Free { region, touch, distance, room } => {
                if watched.estimate.is_none() && pair.depth(distance) <= if is_first { LIFTED } else { 0.0 } {
                    watched.wakes_at = self.travelled + room;
                    return;
                }
                (touch, pair.weight(new), Some(region))
            }
            Sighting::Blocked(touch) => {
                standing.is_blocked = true;
                (touch, 1.0, None)
            }
        };
        let (stopped, distance) = (pair.gather(&step.stopped), touch.along(new));
        let unstopped = [new[0] - stopped[0], new[1] - stopped[1], new[2] - stopped[2], new[3] - stopped[3]];
        let before = *watched.before.get_or_insert_with(|| pair.depth(pair.closest(now).1));
        let place =
            Place { touch, depth: pair.depth(distance), before, weight, slip: step.slip(pair, &touch, unstopped) };
        let (load, foreseen) = match &watched.estimate {
            Some(estimate) => {
                let load = estimate.load(step, pair, [new, unstopped]);
                (load, estimate.gradient(&load))
            }
            None => (if is_first { Load::at_start(step, pair, &place) } else { Load::NONE }, Vec3([0.0; 3])),
        };
        watched.estimate = Estimate::new(step, pair, &place, load);
        let gradient = watched.estimate.as_ref().map_or(Vec3([0.0; 3]), |estimate| estimate.gradient_at(&place));
        let surprise = (gradient - foreseen).norm() - tolerance * gradient.norm();
        standing.surprise = standing.surprise.max(surprise / step.inertia);
        let Some(estimate) = &watched.estimate else { return };
        // Cloth on something round resists rocking, with this moment for each radian.
        let rocking = estimate.force * distance;
        let rocks = distance > ROUND * pair.reach && rocking > ROCKING * step.inertia * self.model.pitch.powi(2);
        self.press(pair, &touch, gradient, estimate.stiffness(step, pair));
        if let Some(region) = region.filter(|_| rocks) {
            let stiffness = Point::from(touch.normal.0) * Point::from(touch.normal.0).transpose() * rocking;
            for weights in pair.rocking(region, new) {
                self.press(pair, &Touch { weights, ..touch }, Vec3([0.0; 3]), stiffness);
            }
        }
    }

    fn rebound(&mut self, index: usize, standing: &mut Standing) {
        let (step, rebound @ (pair, _)) = (&self.step, self.step.rebounds[index]);
        let fields = [&self.points, &step.now, &step.earlier_velocities].map(|all| pair.gather(all));
        let ((touch, shortfall), stiffness) = (step.rebound(&rebound, fields), step.rebound_stiffness());
        if std::mem::replace(&mut self.rebounding[index], shortfall > 0.0) != (shortfall > 0.0) {
            standing.surprise = standing.surprise.max(stiffness * shortfall.abs() / step.inertia);
        }
        if shortfall > 0.0 {
            let normal = Point::from(touch.normal.0);
            self.press(&pair, &touch, touch.normal * (-stiffness * shortfall), normal * normal.transpose() * stiffness);
        }
    }

    /// Adds the `gradient` and the `stiffness` in the line between a pair's parts.
    fn press(&mut self, pair: &Pair, touch: &Touch<f64>, gradient: Vec3<f64>, stiffness: nalgebra::Matrix3<f64>) {
        let mut link = Link::new(stiffness.into());
        for (index, (&point, weight)) in pair.points.iter().zip(touch.weights).enumerate() {
            let Some(first) = self.model.unknown_at[point].filter(|_| weight != 0.0) else { continue };
            (0..3).for_each(|axis| self.gradient[first as usize + axis] += weight * gradient.0[axis]);
            link.join(first, weight, index < pair.split());
        }
        for first in self.surfaces.spins_of(pair).filter_map(|spin| self.model.unknown_at[spin]) {
            (0..3).for_each(|axis| self.gradient[first as usize + axis] += gradient.cross(touch.normal).0[axis]);
            link.join_spin(first, touch.normal.0);
        }
        self.links.push(link);
    }

    /// Finds the derivatives of all that touches at the solution that has just been found.
    pub fn linearise(&mut self, memory: &[f64]) {
        let layout = &self.model.layout;
        let touching = |Watched { pair, estimate, .. }: &Watched| {
            estimate.map(|_| (*pair, pair.closest(pair.gather(&self.points)).0))
        };
        self.jacobians.set(layout, self.surfaces, &self.step, memory, self.watched.iter().filter_map(touching));
    }

    /// The same for a step whose inputs and solution have been put into the memory.
    pub fn linearise_anew(&mut self, memory: &[f64], timing: Timing<'_>) {
        let layout = &self.model.layout;
        self.begin(memory, timing);
        let points = layout.points_in(&memory[layout.next.coordinates.range()]);
        self.step.roll(self.surfaces, &points);
        let touching = self.detector.touching(&points);
        self.jacobians.set(layout, self.surfaces, &self.step, memory, touching.into_iter());
    }

    /// Adds to the gradient's tangent, as a term's tangent kernel does.
    pub fn add_tangent(&self, tangent: &mut [f64]) {
        self.jacobians.add_tangent(self.model.layout.gradient, tangent);
    }

    /// The transpose of [`Self::add_tangent`].
    pub fn add_adjoint(&self, adjoint: &mut [f64]) {
        self.jacobians.add_adjoint(self.model.layout.gradient, adjoint);
    }

    /// Gives `linear` the true derivatives in the unknowns, which friction makes unsymmetric.
    pub fn couple_exactly(&self, linear: &mut LinearSolver<'_>, transposed: bool) {
        let (links, blocks) = self.jacobians.couplings(&self.model.unknown_at, transposed);
        linear.couple(&links, &blocks);
    }
}
