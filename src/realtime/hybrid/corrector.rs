//! Runs the networks once a tick, and hands their verdict to the physics.

use super::features::Features;
use super::network::Network;
use super::networks::Networks;
use super::shifts::{REACH, Shifts};
use super::steering::Steering;
use crate::realtime::elements::Elements;
use crate::realtime::physics::Physics;
use crate::realtime::table::{Table, Vector};
use crate::realtime::timing::TICK;
use crate::scene::{Grid, Spec};
use std::sync::Arc;

/// A verdict is due after this share of a tick, so that frames which are a little short do not skip one.
const DUE: f64 = 0.9;

#[derive(Clone, Debug)]
pub(crate) struct Corrector {
    networks: Arc<Networks>,
    pub features: Features,
    steering: Steering,
    /// Each node's shift in its own frame, within ±2.
    outputs: Table<3>,
    /// α, the share of the corrections that is applied.
    pub blend: f32,
    /// Why the network is not used, if it is not.
    pub objection: Option<String>,
    /// When the last verdict was given (s).
    given: f64,
    /// For each node, the shift (m) of the verdict before and that of the last.
    shifts: Vec<[Vector; 2]>,
}

impl Corrector {
    pub fn new(networks: Arc<Networks>, spec: &Spec, grid: Grid) -> Self {
        let nodes = grid.nodes();
        Self {
            objection: networks.range.objection(spec, grid),
            features: Features::new(grid),
            outputs: Table::new(nodes, 0),
            blend: spec.hybrid.blend.unwrap_or(1.0) as f32,
            given: f64::MIN,
            shifts: vec![[Vector::zeros(); 2]; nodes],
            steering: Steering::new(grid),
            networks,
        }
    }

    /// Makes room in the physics for the verdicts, so that no frame has to. It comes before [`Self::correct`].
    pub fn attach(&self, physics: &mut Physics) {
        if let (Elements::Lattice(lattice), None) = (&mut physics.elements, &self.objection) {
            lattice.allow_wrinkles();
        }
    }

    /// The network for the finer mesh, if the weights have one.
    pub fn detail(&self) -> Option<Arc<Network>> {
        self.networks.detail.clone()
    }

    /// A shift comes in over one tick.
    fn eased(&self, node: usize, seconds: f64) -> Vector {
        self.shifts[node][0].lerp(&self.shifts[node][1], (seconds / TICK).min(1.0) as f32)
    }

    /// How far (m) from the physics a node is shown at a time.
    pub fn shift(&self, node: usize, time: f64) -> Vector {
        self.eased(node, time - self.given)
    }

    /// Gives the physics a new verdict, if one is due.
    pub fn correct(&mut self, physics: &mut Physics) {
        if self.objection.is_some() || physics.time < self.given + DUE * TICK {
            return;
        }
        let last_given = std::mem::replace(&mut self.given, physics.time);
        self.features.find(physics);
        let (nodes, features) = (physics.particles.nodes, &self.features);
        self.steering.steer(&self.networks.steering, features, self.blend, physics);
        let Some([shift, classes]) = &self.networks.shift else { return };
        self.outputs.fill(nodes, &Shifts { shift, classes, features: features.table.view() });
        // With no load, nothing says what the finer cloth would do.
        let unit = self.blend * REACH * features.scales.cell * f32::from(features.load > 0.0);
        for node in 0..nodes {
            let axes = nalgebra::Matrix3::from_columns(&features.axes(node));
            self.shifts[node] = [
                self.eased(node, physics.time - last_given),
                axes * self.outputs.vector(0, node) * (unit * f32::from(physics.particles.is_free(node))),
            ];
        }
        if features.is_loose {
            // Nothing that a finer grid adds can move the centre of mass.
            let (masses, all) = (&physics.particles.masses, physics.particles.masses.iter().sum::<f64>());
            let mean: Vector = self.shifts.iter().zip(masses).map(|([_, last], mass)| last * (mass / all) as f32).sum();
            self.shifts.iter_mut().for_each(|[_, last]| *last -= mean);
        }
    }
}
