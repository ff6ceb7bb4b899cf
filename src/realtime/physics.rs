//! The state of a running cloth, and the forces on it.

use super::budget::{Rates, Shares};
use super::contact::Contacts;
use super::elements::{Clamp, Elements, Lattice};
use super::fabric::Fabric;
use super::hand::Hand;
use super::movers::{Movers, Progress};
use super::particles::{ACCELERATION, INVERSE_MASS, Particles, WIND};
use super::sensors::Sensors;
use super::table::{Table, Vector};
use super::timing;
use crate::geometry::Point;
use crate::scene::Air;
use crate::solver::Drive;
use serde::{Deserialize, Serialize};

/// A cloth without the hybrid solver's network. [`Physics::new`] makes one, and [`Physics::advance`] moves it on.
#[derive(Clone, Debug)]
pub(crate) struct Physics {
    pub particles: Particles,
    pub(super) elements: Elements,
    pub(super) clamps: Vec<Clamp>,
    pub(super) contacts: Option<Contacts>,
    pub(super) movers: Movers,
    pub sensors: Sensors,
    pub(super) hand: Option<Hand>,
    pub fabric: Fabric,
    pub air: Air,
    /// m/s².
    pub gravity: Point,
    pub(super) drive: Drive,
    /// The recording's delay (s), which shifts the movers' paths in time.
    pub(super) delay: f64,
    /// When the run started, and now (s).
    pub(super) start: f64,
    pub time: f64,
    /// The step (s), if the caller or the scene chooses it.
    pub fixed_step: Option<f64>,
    /// Whether damping is given up to save steps, as the hybrid solver does.
    pub(super) spares_steps: bool,
    /// The limit on crimp's stiffening (N/m); and if there is one, the step (s) that would need none.
    pub(super) most_taut: f64,
    pub(super) whole_step: Option<f64>,
    /// The last step's length, or 0 if the velocities are those of this very instant.
    pub(super) last_step: f64,
    /// Taken so far.
    pub steps: u64,
    /// A further acceleration (m/s²) of each free node, which the hybrid solver sets.
    pub(super) correction: Table<3>,
}

/// What a running cloth takes along to another scene or another process. Its friction starts afresh there.
#[derive(Serialize, Deserialize)]
pub(super) struct Moment {
    pub start: f64,
    pub time: f64,
    pub last_step: f64,
    pub steps: u64,
    pub origin: Point,
    /// Each node's position and velocity.
    pub nodes: Vec<[Vector; 2]>,
    pub movers: Progress,
}

impl Physics {
    pub(super) fn moment(&self) -> Moment {
        let (&Self { start, time, last_step, steps, .. }, particles) = (self, &self.particles);
        let node = |node| [&particles.position, &particles.velocity].map(|table| table.vector(0, node));
        let nodes = (0..particles.nodes).map(node).collect();
        Moment { start, time, last_step, steps, origin: particles.origin, nodes, movers: self.movers.progress() }
    }

    /// Cuts `moves` of the nodes down to what grips and contacts allow. `trial` is room to work in.
    pub(super) fn restrain(&mut self, moves: &mut [Vector], trial: &mut Particles) {
        let particles = &self.particles;
        (0..particles.nodes).filter(|&node| !particles.is_free(node)).for_each(|node| moves[node].fill(0.0));
        if let Some(contacts) = &mut self.contacts {
            contacts.restrain(particles, moves, trial);
        }
    }

    /// Has a [hand](super::hand) pull a node towards a place, or let go.
    pub fn pull_by_hand(&mut self, pull: Option<(usize, Point)>) {
        self.hand = pull.map(|(node, goal)| Hand::new(&self.particles, node, goal));
    }

    /// With its gusts (m/s).
    pub fn wind_now(&self) -> Point {
        Point::from(self.air.wind) + self.drive.gust(self.time)
    }

    pub(super) fn find_free_nodes(&mut self) {
        let nodes = self.particles.nodes;
        for node in 0..nodes {
            self.particles.set_free(node, true, &self.air);
        }
        for node in self.movers.held_points().filter(|&point| point < nodes) {
            self.particles.set_free(node, false, &self.air);
        }
    }

    pub(super) fn rates(&self) -> Rates {
        self.elements.rates(&self.fabric, !self.clamps.is_empty())
    }

    /// Of a grid.
    pub(super) fn lattice(&self) -> Option<&Lattice> {
        if let Elements::Lattice(lattice) = &self.elements { Some(lattice) } else { None }
    }

    /// The longest step (s) that carries the whole material.
    pub(super) fn full_step(&self) -> f64 {
        self.rates().longest_step(self.fabric.damping)
    }

    /// That step, unless it is too much work.
    pub fn step_length(&self) -> f64 {
        let wanted =
            || if self.spares_steps { self.rates().sparing_step(self.fabric.damping) } else { self.full_step() };
        self.fixed_step.unwrap_or_else(|| timing::affordable_step(wanted(), self.elements.work()))
    }

    /// What to tell the user if the step is too long for the material.
    pub fn shortfall(&self, frame: f64) -> Option<String> {
        timing::shortfall(self.rates(), self.fabric.damping, self.step_length(), frame, self.whole_step)
    }

    /// Brings a grid's tangents and normals up to date, and nothing else.
    pub(super) fn find_tangents(&mut self) {
        if let Elements::Lattice(lattice) = &mut self.elements {
            lattice.find_tangents(&mut self.particles);
        }
    }

    /// Sets the cloth's own forces. See [`Elements::find_forces`].
    pub(super) fn find_forces(&mut self, shares: Option<Shares>, slow_steps: usize) {
        self.elements.find_forces(&mut self.particles, shares, slow_steps);
        for clamp in &mut self.clamps {
            clamp.add_forces(&mut self.particles, shares.unwrap_or_default());
        }
    }

    /// Notes the strains after the nodes have been put somewhere, so that the next step does not damp that jump.
    pub(super) fn note_strains(&mut self) {
        self.find_forces(None, 1);
    }

    /// Gives the nodes the wind, gravity and applied forces between two times (s).
    pub(super) fn read_outside(&mut self, [from, to]: [f64; 2]) {
        let (particles, wind) = (&mut self.particles, Point::from(self.air.wind) + self.drive.gust((from + to) / 2.0));
        particles.surround(wind.cast(), self.gravity.cast(), self.correction.view());
        if let Some(field) = &self.drive.field {
            (0..particles.nodes).for_each(|node| {
                particles.traits.set_vector(WIND, node, (wind + field.at(particles.at(node)).0).cast())
            });
        }
        for (node, force) in self.drive.mean_forces(from, to) {
            particles.traits.add(ACCELERATION, node, force.cast() * particles.traits.get(INVERSE_MASS, node));
        }
    }
}
