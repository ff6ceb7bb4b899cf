//! The classic mass-spring model of a grid: springs with dashpots, for stretch, shear and bending.

use super::lattice::width;
use crate::material::{SPRING_SPANS, WEFT};
use crate::realtime::budget::{Rates, Shares};
use crate::realtime::fabric::Fabric;
use crate::realtime::particles::Particles;
use crate::scene::{Grid, Spec};

#[derive(Clone, Copy, Debug)]
struct Spring {
    nodes: [usize; 2],
    /// m and N/m.
    length: f32,
    stiffness: f32,
    last_extension: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Springs {
    springs: Vec<Spring>,
    pub rates: Rates,
}

impl Springs {
    pub fn new(scene: &Spec, grid: Grid, fabric: &Fabric) -> Self {
        let yarns = scene.material.yarns();
        let (pitch, mut springs) = (scene.pitch(&yarns), Vec::new());
        let kinds = yarns.springs(pitch);
        for (kind, (span, [length, stiffness])) in SPRING_SPANS.into_iter().zip(kinds).enumerate() {
            springs.extend(grid.places().filter_map(|place| {
                let share = if kind <= WEFT { width(grid, pitch, place, kind) / pitch[kind] } else { 1.0 };
                let nodes = [grid.node(place), grid.beside(place, span)?];
                Some(Spring {
                    nodes,
                    length: length as f32,
                    stiffness: (stiffness * share) as f32,
                    last_extension: 0.0,
                })
            }));
        }
        // A corner has a quarter of a node's mass, and one spring of most kinds.
        let membrane =
            6.0 * kinds.iter().map(|[_, stiffness]| stiffness).sum::<f64>() / (fabric.weight * pitch[0] * pitch[1]);
        Self { springs, rates: Rates { membrane, bending: 0.0 } }
    }

    pub fn work(&self) -> usize {
        5 * self.springs.len()
    }

    pub fn add_forces(&mut self, Particles { position, force, .. }: &mut Particles, shares: Shares) {
        for spring in &mut self.springs {
            let edge = position.vector(0, spring.nodes[1]) - position.vector(0, spring.nodes[0]);
            let length = edge.norm();
            let extension = length - spring.length;
            let damped = extension + (extension - spring.last_extension) * shares.damping;
            spring.last_extension = extension;
            let pull = edge * (spring.stiffness * shares.membrane as f32 * damped / length.max(1e-12));
            force.add(0, spring.nodes[0], pull);
            force.add(0, spring.nodes[1], -pull);
        }
    }
}
