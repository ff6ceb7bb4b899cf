//! Constraints on two nodes of a grid: the springs of the classic network, and clamps.

use super::budget::{Fabric, LEAST_DAMPING, Rates, Shares};
use super::lattice::width;
use super::particles::Particles;
use super::table::Vector;
use crate::material::{SPRING_SPANS, WARP, WEFT};
use crate::scene::{Pose, Spec};

#[derive(Clone, Copy, Debug)]
struct Spring {
    nodes: [usize; 2],
    /// m and N/m.
    length: f32,
    stiffness: f32,
    last_extension: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Springs {
    springs: Vec<Spring>,
    pub rates: Rates,
}

impl Springs {
    pub fn new(scene: &Spec, fabric: &Fabric) -> Self {
        let (grid, yarns) = (scene.grid(), scene.material.yarns());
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

    /// Adds to the particles' forces.
    pub fn pull(&mut self, Particles { position, force, .. }: &mut Particles, shares: Shares) {
        for spring in &mut self.springs {
            let edge = position.vector(0, spring.nodes[1]) - position.vector(0, spring.nodes[0]);
            let (length, extension) = (edge.norm().max(1e-12), edge.norm() - spring.length);
            let damped =
                extension + (extension - std::mem::replace(&mut spring.last_extension, extension)) * shares.damping;
            let pull = edge * (spring.stiffness * shares.membrane as f32 * damped / length);
            force.add(0, spring.nodes[0], pull);
            force.add(0, spring.nodes[1], -pull);
        }
    }
}

/// A segment that leaves a clamp, and bends away from the direction that it holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clamp {
    nodes: [usize; 2],
    held: Vector,
    /// N.
    stiffness: f32,
    last_turn: Vector,
    /// See [`Lag`](super::budget::Lag).
    distance: Vector,
}

impl Clamp {
    pub fn all(scene: &Spec, pose: &Pose, fabric: &Fabric) -> Vec<Self> {
        let (grid, pitch) = (scene.grid(), scene.pitch(&scene.material.yarns()));
        let (is_clamped, grips) = (scene.clamped_nodes(), scene.grip_of_nodes());
        let clamp = |(place, (way, steps)): ([usize; 2], (usize, isize))| {
            let other = grid.node(grid.along(place, way, steps)?);
            grips[other].is_none().then(|| Self {
                nodes: [grid.node(place), other],
                held: (pose.direction(way) * steps as f64).cast(),
                stiffness: (2.0 * fabric.bend[way] * width(grid, pitch, place, way) / pitch[1 - way].powi(2)) as f32,
                last_turn: Vector::zeros(),
                distance: Vector::zeros(),
            })
        };
        let clamped = grid.places().filter(|&place| is_clamped[grid.node(place)]);
        clamped
            .flat_map(|place| [(WARP, -1), (WARP, 1), (WEFT, -1), (WEFT, 1)].map(|way| (place, way)))
            .filter_map(clamp)
            .collect()
    }

    /// Adds to the particles' forces.
    pub fn pull(&mut self, Particles { position, force, .. }: &mut Particles, shares: Shares) {
        let edge = position.vector(0, self.nodes[1]) - position.vector(0, self.nodes[0]);
        let tangent = edge.try_normalize(0.0).unwrap_or(self.held);
        let turn = tangent - self.held;
        let change = turn - std::mem::replace(&mut self.last_turn, turn);
        self.distance = self.distance * shares.lag.kept + change;
        let damped = change * LEAST_DAMPING as f32 + self.distance * shares.lag.weight;
        let moment = (turn * (1.0 + turn.norm_squared() / 6.0) + damped) * (self.stiffness * shares.bending as f32);
        force.add(0, self.nodes[1], tangent * moment.dot(&tangent) - moment);
    }
}
