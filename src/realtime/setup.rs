//! The physics of a scene: at its start, and when the scene changes under a running cloth.

use super::contact::Contacts;
use super::elements::{Clamp, Elements, Facets, Lattice, Springs, width};
use super::fabric::Fabric;
use super::movers::Movers;
use super::particles::Particles;
use super::physics::{Moment, Physics};
use super::sensors::Sensors;
use super::table::Table;
use super::timing::LONGEST_ROUND;
use crate::error::Result;
use crate::geometry::Point;
use crate::material::{WARP, WEFT};
use crate::scene::{Discretisation, Hold, Memory, STATE_VERSION, Saved, Scene, Spec};
use crate::solver::{Experiment, check_start};

/// The seconds between frames, where a scene does not say.
pub(super) const USUAL_FRAME: f64 = 1.0 / 60.0;

pub(super) fn own_experiment(spec: &Spec) -> Experiment {
    Experiment::of(spec, spec.time.frame.unwrap_or(USUAL_FRAME))
}

impl Physics {
    /// As the scene's own keys start and drive it.
    pub fn of(scene: &Scene) -> Result<Self> {
        Self::new(scene, &own_experiment(&scene.spec))
    }

    pub fn new(scene: &Scene, experiment: &Experiment) -> Result<Self> {
        scene.check_memory(false)?;
        Self::placed(scene, experiment)?.begun(scene, experiment)
    }

    /// See [`Cloth::with_whole_stiffness`](super::Cloth::with_whole_stiffness).
    pub(super) fn with_whole_stiffness(scene: &Scene, most_work: f64) -> Result<Option<Self>> {
        scene.check_memory(false)?;
        let experiment = own_experiment(&scene.spec);
        let physics = Self::no_tauter_than(f64::INFINITY, scene, &experiment)?;
        let step = physics.rates().sparing_step(physics.fabric.damping);
        let is_affordable = physics.particles.nodes as f64 / step <= most_work;
        is_affordable
            .then(|| Self { fixed_step: Some(step.min(LONGEST_ROUND)), ..physics }.begun(scene, &experiment))
            .transpose()
    }

    fn begun(mut self, scene: &Scene, experiment: &Experiment) -> Result<Self> {
        check_start(scene, &experiment.placement.points(&scene.spec))?;
        if experiment.settles {
            self.settle()?;
        }
        Ok(self)
    }

    /// Where the step cannot carry the whole material, crimp's stiffening is given up before the stiffness at rest.
    fn placed(scene: &Scene, experiment: &Experiment) -> Result<Self> {
        let whole = Self::no_tauter_than(f64::INFINITY, scene, experiment)?;
        let share = whole.rates().shares(0.0, whole.step_length()).membrane;
        if whole.fabric.crimp.is_none() || share >= 1.0 - 1e-6 {
            return Ok(whole);
        }
        let most_taut = share * whole.fabric.taut[WARP].max(whole.fabric.taut[WEFT]);
        Ok(Self { whole_step: Some(whole.full_step()), ..Self::no_tauter_than(most_taut, scene, experiment)? })
    }

    fn no_tauter_than(most_taut: f64, scene: &Scene, experiment: &Experiment) -> Result<Self> {
        let &Experiment { ref placement, ref drive, start, frame, .. } = experiment;
        let spec = &scene.spec;
        if let Some(index) = spec.obstacles.iter().position(|obstacle| obstacle.mass().is_some()) {
            return Err(scene.blame(
                &format!("obstacle[{index}].mass"),
                "only `yarn` and `sheet` move free obstacles; give it a path",
            ));
        }
        if scene.device.0.is_some() {
            return Err(scene.blame("solver", "does not run on a GPU; use the CPU for this scene"));
        }
        let (grid, yarns, points) = (spec.topology().grid(), spec.material.yarns(), placement.points(spec));
        let (fabric, pitch) = (Fabric::new(&yarns, spec.material.damping, most_taut), spec.pitch(&yarns));
        let (elements, areas, clamps) = if let Some(grid) = grid {
            let areas =
                grid.places().map(|place| width(grid, pitch, place, WARP) * width(grid, pitch, place, WEFT)).collect();
            let elements = match spec.method().discretisation {
                Discretisation::Springs | Discretisation::Centroids => {
                    Elements::Springs(Lattice::new(grid, pitch), Springs::new(spec, grid, &fabric))
                }
                Discretisation::Yarns | Discretisation::Triangles => Elements::Lattice(Lattice::new(grid, pitch)),
            };
            (elements, areas, Clamp::all(spec, grid, &placement.pose, &fabric))
        } else {
            let panel = spec.panel(&placement.pose);
            (Elements::Facets(Box::new(Facets::new(&panel, &fabric))), panel.node_areas(), Vec::new())
        };
        let mut particles = Particles::new(&points, areas, grid.map_or(0, |grid| grid.columns + 1));
        particles.masses = particles.areas.iter().map(|area| area * fabric.weight).collect();
        placement.masses.iter().for_each(|&(node, mass)| particles.masses[node] += mass);
        let velocity = Point::from(spec.cloth.first_velocity()).cast();
        (0..particles.nodes).for_each(|node| particles.velocity.set_vector(0, node, velocity));
        for (node, &velocity) in spec.cloth.saved.iter().flat_map(|saved| &saved.velocities).enumerate() {
            particles.velocity.set_vector(0, node, Point::from(velocity).cast());
        }
        let mut physics = Self {
            contacts: spec.has_contact().then(|| Contacts::new(spec, &points)),
            movers: Movers::new(spec, &points, drive, start),
            sensors: Sensors::new(spec),
            hand: None,
            air: spec.air.clone(),
            gravity: spec.gravity.into(),
            drive: drive.clone(),
            delay: spec.recording.delay,
            time: start,
            fixed_step: spec.time.substeps.map(|substeps| frame / substeps as f64),
            spares_steps: false,
            most_taut,
            whole_step: None,
            last_step: spec.memory().map_or(0.0, |memory| memory.last_step),
            steps: 0,
            correction: Table::new(particles.nodes, 0),
            particles,
            elements,
            clamps,
            fabric,
            start,
        };
        physics.find_free_nodes();
        physics.note_strains();
        Ok(physics)
    }

    /// Its present state, for a run of its scene to go on from.
    pub fn saved(&self, spec: &Spec) -> Saved {
        let particles = &self.particles;
        let places = |points: std::ops::Range<usize>| points.map(|point| particles.at(point).into()).collect();
        let holds = spec.timed_grips().map(|(grip, _)| Hold { grip, nodes: self.movers.points_of(grip).collect() });
        let memory = Memory {
            solver: spec.solver().to_string(),
            last_step: self.last_step,
            parts: Default::default(),
            pace: None,
        };
        Saved {
            state_version: STATE_VERSION,
            time: self.time,
            positions: places(0..particles.nodes),
            velocities: (0..particles.nodes).map(|node| particles.velocity.vector(0, node).cast().into()).collect(),
            holds: holds.filter(|_| self.steps > 0).collect(),
            obstacles: [spec.posed_obstacles(), places(particles.nodes..particles.points)],
            memory: Some(memory).filter(|memory| memory.last_step > 0.0),
        }
    }

    /// The physics of another scene with the same nodes, going on from this state.
    pub fn changed(&self, scene: &Scene) -> Result<Self> {
        let moment = self.moment();
        Self::resumed(scene, &Moment { movers: moment.movers.released(), ..moment })
    }

    /// The cloth of a `scene`, going on from a `moment`.
    pub(super) fn resumed(scene: &Scene, moment: &Moment) -> Result<Self> {
        let nodes = moment.nodes.len();
        if scene.spec.nodes() != nodes {
            return Err(
                scene.blame("cloth", format!("must keep its {nodes} nodes while it runs; create a new cloth instead"))
            );
        }
        let mut next = Self::placed(scene, &own_experiment(&scene.spec))?;
        next.time = moment.time;
        next.last_step = moment.last_step;
        next.steps = moment.steps;
        next.particles.origin = moment.origin;
        for (node, &[position, velocity]) in moment.nodes.iter().enumerate() {
            next.particles.position.set_vector(0, node, position);
            next.particles.velocity.set_vector(0, node, velocity);
        }
        next.movers.resume(&moment.movers, &next.particles, &next.drive, [moment.start, moment.time], next.delay);
        next.find_free_nodes();
        next.movers.land(&mut next.particles);
        next.note_strains();
        Ok(next)
    }

    /// Takes the air and the material's stiffness and damping from `scene`, and keeps all else.
    pub(super) fn retune(&mut self, scene: &Scene) {
        let spec = &scene.spec;
        (self.fabric, self.air) =
            (Fabric::new(&spec.material.yarns(), spec.material.damping, self.most_taut), spec.air.clone());
        self.find_free_nodes();
    }
}
