//! The cloth's physics from frame to frame. A frame is cut into rounds, in each of which outside
//! forces are read and contacts found once, and a round into steps.

use super::budget::{Fabric, Rates, Shares};
use super::contact::Contacts;
use super::facets::Facets;
use super::lattice::{Lattice, width};
use super::movers::Movers;
use super::particles::{ACCELERATION, INVERSE_MASS, Particles, WIND};
use super::springs::{Clamp, Springs};
use super::table::{Table, Vector, is_worth_threads};
use super::timing::{self, LONGEST_ROUND, steps_in_frame, steps_in_round};
use crate::capture::Take;
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::material::{WARP, WEFT};
use crate::scene::{Air, Scene, Solver, Start};
use crate::solver::{Drive, Placement, check_start, in_pool};

/// A cloth has settled when its kinetic energy peaks this much lower than at first, or after some seconds.
const SETTLED: (f64, f64) = (1e-8, 10.0);

#[derive(Clone, Debug)]
pub(super) enum Network {
    Lattice(Lattice),
    Facets(Box<Facets>),
    /// The lattice only gives the normals.
    Springs(Lattice, Springs),
}

#[derive(Clone, Debug)]
pub(crate) struct Physics {
    pub particles: Particles,
    pub(super) network: Network,
    clamps: Vec<Clamp>,
    pub(super) contacts: Option<Contacts>,
    pub(super) movers: Movers,
    pub fabric: Fabric,
    pub air: Air,
    pub gravity: Point,
    drive: Drive,
    delay: f64,
    /// When the run started, and now (s).
    start: f64,
    pub time: f64,
    /// The caller's or the scene's choice (s).
    pub fixed_step: Option<f64>,
    /// The last step's length, or 0 if the velocities are those of this very instant.
    pub(super) last_step: f64,
    pub steps: u64,
    /// A further acceleration of each free node, which the hybrid solver sets.
    pub(super) correction: Table<3>,
}

impl Physics {
    /// The flat cloth, or the one that a take opens with.
    pub fn new(scene: &Scene, take: Option<&Take>) -> Result<Self> {
        let placement = take.map_or_else(|| Placement::of(&scene.spec), |take| take.placement.clone());
        check_start(scene, &placement.points(&scene.spec))?;
        let mut physics = Self::placed(scene, take, &placement)?;
        if take.map_or(scene.spec.cloth.start == Some(Start::Settled), |take| take.settles) {
            physics.settle()?;
        }
        Ok(physics)
    }

    fn placed(scene: &Scene, take: Option<&Take>, placement: &Placement) -> Result<Self> {
        let spec = &scene.spec;
        if let Some(index) = spec.obstacle.iter().position(|obstacle| obstacle.mass.is_some()) {
            return Err(scene.blame(
                &format!("obstacle[{index}].mass"),
                "only `yarn` and `sheet` move free obstacles; give it a path",
            ));
        }
        if scene.device.0.is_some() {
            return Err(scene.blame("solver", "does not run on a GPU; use the CPU for this scene"));
        }
        let (grid, yarns, points) = (spec.grid(), spec.material.yarns(), placement.points(spec));
        let (fabric, pitch) = (Fabric::new(&yarns, spec.material.damping), spec.pitch(&yarns));
        let (network, areas, clamps) = if spec.cloth.mesh.is_some() {
            let panel = spec.panel(&placement.pose);
            (Network::Facets(Box::new(Facets::new(&panel, &fabric))), panel.node_areas(), Vec::new())
        } else {
            let areas =
                grid.places().map(|place| width(grid, pitch, place, WARP) * width(grid, pitch, place, WEFT)).collect();
            let network = match spec.solver() {
                Solver::Springs | Solver::Centroids => {
                    Network::Springs(Lattice::new(grid, pitch), Springs::new(spec, &fabric))
                }
                _ => Network::Lattice(Lattice::new(grid, pitch)),
            };
            (network, areas, Clamp::all(spec, &placement.pose, &fabric))
        };
        let mut particles =
            Particles::new(&points, areas, if spec.cloth.mesh.is_some() { 0 } else { grid.columns + 1 });
        particles.masses = particles.areas.iter().map(|area| area * fabric.weight).collect();
        placement.masses.iter().for_each(|&(node, mass)| particles.masses[node] += mass);
        let velocity = Point::from(spec.cloth.velocity.unwrap_or_default()).cast();
        (0..particles.nodes).for_each(|node| particles.velocity.set_vector(0, node, velocity));
        let (start, frame) = take.map_or((0.0, spec.time.frame.unwrap_or(1.0 / 60.0)), |take| (take.start, take.frame));
        let mut physics = Self {
            contacts: spec.has_contact().then(|| Contacts::new(spec, &points)),
            movers: Movers::new(spec, &points),
            air: spec.air.clone(),
            gravity: spec.gravity.into(),
            drive: take.map_or_else(|| Drive::of(spec), |take| take.drive.clone()),
            delay: spec.recording.delay,
            time: start,
            fixed_step: spec.time.substeps.map(|substeps| frame / substeps as f64),
            last_step: 0.0,
            steps: 0,
            correction: Table::new(particles.nodes, 0),
            particles,
            network,
            clamps,
            fabric,
            start,
        };
        physics.find_free_nodes();
        physics.pull(None, 1);
        Ok(physics)
    }

    /// The physics of another scene with the same nodes, going on from this state.
    pub fn changed(&self, scene: &Scene) -> Result<Self> {
        let nodes = self.particles.nodes;
        if scene.spec.grid().nodes() != nodes {
            return Err(
                scene.blame("cloth", format!("must keep its {nodes} nodes while it runs; create a new cloth instead"))
            );
        }
        let mut next = Self::placed(scene, None, &Placement::of(&scene.spec))?;
        (next.time, next.last_step, next.steps) = (self.time, self.last_step, self.steps);
        next.particles.origin = self.particles.origin;
        for node in 0..nodes {
            next.particles.position.set_vector(0, node, self.particles.position.vector(0, node));
            next.particles.velocity.set_vector(0, node, self.particles.velocity.vector(0, node));
        }
        next.movers.resume(&self.movers, &next.particles, &next.drive, [self.start, self.time], next.delay);
        next.movers.land(&mut next.particles);
        next.pull(None, 1);
        Ok(next)
    }

    /// Cuts `moves` of the nodes down to what grips and contacts allow. `trial` is room to work in.
    pub(super) fn restrain(&mut self, moves: &mut [Vector], trial: &mut Particles) {
        let particles = &self.particles;
        (0..particles.nodes).filter(|&node| !particles.is_free(node)).for_each(|node| moves[node].fill(0.0));
        if let Some(contacts) = &mut self.contacts {
            contacts.restrain(particles, moves, trial);
        }
    }

    /// Takes the air and the material's stiffness and damping from `scene`, and keeps all else.
    pub(super) fn retune(&mut self, scene: &Scene) {
        let spec = &scene.spec;
        (self.fabric, self.air) = (Fabric::new(&spec.material.yarns(), spec.material.damping), spec.air.clone());
        self.find_free_nodes();
    }

    pub(super) fn find_free_nodes(&mut self) {
        let nodes = self.particles.nodes;
        (0..nodes).for_each(|node| self.particles.set_free(node, true, &self.air));
        self.movers
            .held_points()
            .filter(|&point| point < nodes)
            .for_each(|node| self.particles.set_free(node, false, &self.air));
    }

    pub(super) fn rates(&self) -> Rates {
        match &self.network {
            Network::Lattice(lattice) => lattice.rates(&self.fabric),
            Network::Facets(facets) => facets.rates(),
            Network::Springs(_, springs) if self.clamps.is_empty() => springs.rates,
            Network::Springs(lattice, springs) => {
                Rates { bending: lattice.rates(&self.fabric).bending, ..springs.rates }
            }
        }
    }

    /// Of a grid.
    pub(super) fn lattice(&self) -> Option<&Lattice> {
        if let Network::Lattice(lattice) = &self.network { Some(lattice) } else { None }
    }

    /// That of a step, in passes over a grid's node.
    fn work(&self) -> usize {
        match &self.network {
            Network::Lattice(_) => 6 * self.particles.nodes,
            Network::Facets(facets) => 2 * facets.work(),
            Network::Springs(_, springs) => 6 * self.particles.nodes + springs.work(),
        }
    }

    /// The longest step (s) that carries the whole material.
    pub fn full_step(&self) -> f64 {
        self.rates().longest_step(self.fabric.damping)
    }

    /// That step, unless it is too much work for real time.
    pub fn step_length(&self) -> f64 {
        self.fixed_step.unwrap_or_else(|| timing::affordable_step(self.full_step(), self.work()))
    }

    /// What to tell the user if the step is too long for the material.
    pub fn shortfall(&self, frame: f64) -> Option<String> {
        timing::shortfall(self.rates(), self.fabric.damping, self.step_length(), frame)
    }

    /// Brings a grid's tangents and normals up to date, and nothing else.
    pub(super) fn find_tangents(&mut self) {
        if let Network::Lattice(lattice) = &mut self.network {
            lattice.find_tangents(&mut self.particles);
        }
    }

    /// Finds the cloth's own forces, with a grid's bending for `slow_steps`. Without `shares` it only notes the
    /// strains, for the next step's damping.
    pub(super) fn pull(&mut self, shares: Option<Shares>, slow_steps: usize) {
        let (particles, is_damped) = (&mut self.particles, shares.is_some());
        let shares = shares.unwrap_or_default();
        match &mut self.network {
            Network::Lattice(lattice) => {
                lattice.pull(particles, shares.damping, (slow_steps > 0).then_some((slow_steps, shares.lag)))
            }
            Network::Facets(facets) => facets.pull(particles, f32::from(is_damped)),
            Network::Springs(lattice, springs) => {
                lattice.find_tangents(particles);
                particles.force.clear();
                springs.pull(particles, shares);
            }
        }
        self.clamps.iter_mut().for_each(|clamp| clamp.pull(particles, shares));
    }

    /// See [`Rates::stride`]. Friction, clamps and added mass have to meet every force in the same step.
    fn stride(&self, step: f64) -> usize {
        let is_simple =
            self.lattice().is_some() && self.contacts.is_none() && self.clamps.is_empty() && self.air.added_mass == 0.0;
        if is_simple { self.rates().stride(self.fabric.damping, step) } else { 1 }
    }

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

    /// Takes equal steps, while the time goes on by `elapsed`.
    fn round(&mut self, steps: usize, step: f64, elapsed: f64) {
        let seconds = steps as f64 * step;
        self.read_outside([self.time, self.time + elapsed]);
        self.movers.aim(&mut self.particles, seconds);
        self.contacts.iter_mut().for_each(|contacts| contacts.find(&self.particles, seconds));
        if let Network::Facets(facets) = &self.network {
            facets.find_normals(&mut self.particles);
        }
        let (rates, stride) = (self.rates(), self.stride(step));
        let mut shares = rates.shares(self.fabric.damping, step);
        if stride > 1 {
            shares.lag = Rates { membrane: 0.0, ..rates }.shares(self.fabric.damping, step * stride as f64).lag;
        }
        for number in 0..steps {
            let slow_steps = if (self.steps + number as u64).is_multiple_of(stride as u64) { stride } else { 0 };
            self.pull(Some(shares), slow_steps);
            // Velocities belong to the middles of steps, which makes a free fall exact.
            self.particles.kick(&self.air, slow_steps, (std::mem::replace(&mut self.last_step, step) + step) / 2.0);
            self.contacts.iter_mut().for_each(|contacts| contacts.resolve(&mut self.particles, number, step as f32));
            self.particles.drift(step);
        }
        self.movers.land(&mut self.particles);
        (self.time, self.steps) = (self.time + elapsed, self.steps + steps as u64);
    }

    pub(super) fn prepare(&mut self, step: f64) {
        match &mut self.network {
            Network::Lattice(lattice) => lattice.prepare(&self.fabric, step),
            Network::Facets(facets) => facets.prepare(&self.fabric, step),
            Network::Springs(..) => {}
        }
    }

    fn check(&self) -> Result<()> {
        let is_sane =
            (0..self.particles.nodes).all(|node| self.particles.position.vector(0, node).norm_squared().is_finite());
        if is_sane { Ok(()) } else { Err(Error::Diverged { time: self.time }) }
    }

    /// Goes on by `seconds`, which is more than 0.
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        let is_large = is_worth_threads(self.work() / 4);
        let mut frame = || {
            let mut left = steps_in_frame(seconds, self.step_length());
            let (step, end) = (seconds / left as f64, self.time + seconds);
            self.prepare(step);
            self.particles.recentre();
            while left > 0 {
                let longest =
                    self.contacts.as_ref().map_or(LONGEST_ROUND, |contacts| contacts.longest_round(&self.particles));
                let steps = steps_in_round(left, step, longest);
                let elapsed = steps as f64 * step;
                self.movers.advance(
                    &self.drive,
                    [self.time, self.time + elapsed],
                    self.delay,
                    steps as f64 / left as f64,
                );
                self.round(steps, step, elapsed);
                left -= steps;
            }
            self.time = end;
            self.check()
        };
        if is_large { in_pool(frame) } else { frame() }
    }

    /// Stops the cloth whenever its kinetic energy has peaked, which is as it passes near its rest.
    fn settle(&mut self) -> Result<()> {
        let step = self.step_length();
        let steps = ((LONGEST_ROUND / step) as usize).clamp(1, 16);
        let (mut last, mut highest) = (0.0, 0.0_f64);
        self.prepare(step);
        for _ in 0..(SETTLED.1 / (steps as f64 * step)) as usize {
            self.round(steps, step, 0.0);
            self.check()?;
            let energy = self.particles.liveliness();
            highest = highest.max(energy);
            if energy <= last {
                self.particles.velocity.clear();
                if last <= SETTLED.0 * highest {
                    break;
                }
            }
            last = if energy <= last { 0.0 } else { energy };
        }
        self.particles.velocity.clear();
        (self.last_step, self.steps) = (0.0, 0);
        Ok(())
    }
}
