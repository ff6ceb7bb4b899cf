//! Runs version 1's networks on a grid.

use super::features::Features;
use super::networks::Networks;
use super::shifts::{REACH, Shifts};
use super::steering::Steering;
use crate::realtime::physics::Physics;
use crate::realtime::table::{Table, Vector};
use crate::realtime::timing::TICK;
use crate::scene::Spec;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) struct Judge {
    networks: Arc<Networks>,
    features: Features,
    steering: Steering,
    /// Each node's shift in its own frame, within ±2.
    outputs: Table<3>,
    /// For each node, the shift (m) of the verdict before and that of the last.
    shifts: Vec<[Vector; 2]>,
}

/// A shift comes in over one tick.
fn eased([before, last]: &[Vector; 2], seconds: f64) -> Vector {
    before.lerp(last, (seconds / TICK).min(1.0) as f32)
}

impl Judge {
    /// The error says what of the scene lies outside the networks' training.
    pub fn new(networks: Arc<Networks>, spec: &Spec) -> Result<Self, String> {
        let grid = spec.topology().grid().ok_or("these weights know only grids")?;
        networks.range.outlier(&networks.range.softened(spec), grid).map_or(Ok(()), Err)?;
        Ok(Self {
            features: Features::new(grid),
            outputs: Table::new(grid.nodes(), 0),
            shifts: vec![[Vector::zeros(); 2]; grid.nodes()],
            steering: Steering::new(grid),
            networks,
        })
    }

    /// Of each node (m), some `seconds` after the last verdict.
    pub fn shifts(&self, seconds: f64) -> impl Iterator<Item = Vector> {
        self.shifts.iter().map(move |shifts| eased(shifts, seconds))
    }

    /// Gives the physics a verdict, some `seconds` after the last.
    pub fn judge(&mut self, physics: &mut Physics, blend: f32, seconds: f64) {
        self.features.find(physics);
        let (nodes, features) = (physics.particles.nodes, &self.features);
        self.steering.steer(&self.networks.steering, features, blend, physics);
        let Some([shift, classes]) = &self.networks.shift else { return };
        self.outputs.fill(nodes, &Shifts { shift, classes, features: features.table.view() });
        // With no load, nothing says what the finer cloth would do.
        let unit = blend * REACH * features.scales.cell * f32::from(features.load > 0.0);
        for (node, shifts) in self.shifts.iter_mut().enumerate() {
            let axes = nalgebra::Matrix3::from_columns(&features.axes(node));
            let unit = unit * f32::from(physics.particles.is_free(node));
            *shifts = [eased(shifts, seconds), axes * self.outputs.vector(0, node) * unit];
        }
        if features.is_loose {
            // Nothing that a finer grid adds can move the centre of mass.
            let (masses, all) = (&physics.particles.masses, physics.particles.masses.iter().sum::<f64>());
            let mean: Vector = self.shifts.iter().zip(masses).map(|([_, last], mass)| last * (mass / all) as f32).sum();
            self.shifts.iter_mut().for_each(|[_, last]| *last -= mean);
        }
    }
}
