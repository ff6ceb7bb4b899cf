//! The loads on the grips that are sensors. Explicit steps ring, so each is a mean over some time.

use super::movers::Movers;
use super::particles::Particles;
use crate::geometry::Point;
use crate::scene::Spec;
use crate::solver::Load;

#[derive(Clone, Debug)]
struct Sensor {
    grip: usize,
    /// Its nodes in this round, each with its arm from their centre (m).
    nodes: Vec<(usize, Point)>,
    /// The integral of its load over time.
    impulse: Load,
}

impl Sensor {
    /// `impulse` gives that of each node (N·s).
    fn add(&mut self, impulse: impl Fn(usize) -> Point) {
        for (node, arm) in &self.nodes {
            self.impulse.force += impulse(*node);
            self.impulse.torque += arm.cross(&impulse(*node));
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Sensors {
    sensors: Vec<Sensor>,
    /// Since they were last read.
    seconds: f64,
}

impl Sensors {
    pub fn new(scene: &Spec) -> Self {
        let sensor = |grip| Sensor { grip, nodes: Vec::new(), impulse: Load::default() };
        Self { sensors: scene.sensors().map(sensor).collect(), seconds: 0.0 }
    }

    /// Begins a round of some `seconds`, before the held nodes are given their velocities. Adds their weight and their momentum.
    pub(super) fn begin(&mut self, movers: &Movers, particles: &Particles, gravity: Point, seconds: f64) {
        self.seconds += seconds;
        for sensor in &mut self.sensors {
            sensor.nodes.clear();
            sensor.nodes.extend(movers.points_of(sensor.grip).map(|node| (node, particles.at(node))));
            let centre = sensor.nodes.iter().map(|(_, at)| at).sum::<Point>() / sensor.nodes.len() as f64;
            sensor.nodes.iter_mut().for_each(|(_, at)| *at -= centre);
            sensor.add(|node| (gravity * seconds + particles.velocity.vector(0, node).cast()) * particles.masses[node]);
        }
    }

    /// Takes off the momentum that the held nodes have just been given.
    pub fn feel_push(&mut self, particles: &Particles) {
        let momentum = |node: usize| particles.velocity.vector(0, node).cast::<f64>() * -particles.masses[node];
        self.sensors.iter_mut().for_each(|sensor| sensor.add(momentum));
    }

    /// Adds the cloth's own forces over a `step` (s).
    pub fn feel_forces(&mut self, particles: &Particles, step: f64) {
        self.sensors.iter_mut().for_each(|sensor| sensor.add(|node| particles.force.vector(0, node).cast() * step));
    }

    /// Each one's mean load since they were last read.
    pub fn read(&mut self) -> Vec<Load> {
        let seconds = std::mem::take(&mut self.seconds).max(f64::MIN_POSITIVE);
        let mean = |Load { force, torque }| Load { force: force / seconds, torque: torque / seconds };
        self.sensors.iter_mut().map(|sensor| mean(std::mem::take(&mut sensor.impulse))).collect()
    }
}
