//! The choice between the kinds of elements.

use super::facets::Facets;
use super::lattice::Lattice;
use super::law::{Patch, SHAPE};
use super::springs::Springs;
use crate::realtime::budget::{Rates, Shares};
use crate::realtime::fabric::Fabric;
use crate::realtime::particles::Particles;
use crate::realtime::table::Table;

/// The passes over its nodes that a grid's step takes.
const GRID_PASSES: usize = 6;

/// What joins the cloth's nodes.
#[derive(Clone, Debug)]
pub(crate) enum Elements {
    Lattice(Lattice),
    Facets(Box<Facets>),
    /// The lattice only gives the normals.
    Springs(Lattice, Springs),
}

/// What the hybrid solver needs. Springs take no laws.
impl Elements {
    pub fn patches(&self) -> Vec<Patch> {
        match self {
            Self::Lattice(Lattice { grid, lengths, .. }) | Self::Springs(Lattice { grid, lengths, .. }, _) => {
                let starts = grid.places().filter(|&place| grid.beside(place, [1, 1]).is_some());
                let patch = |column: usize| {
                    let nodes = [0, 1, grid.columns, grid.columns + 1].map(|step| column + step).into();
                    Patch { column, nodes, lengths: *lengths }
                };
                starts.map(|place| patch(grid.node(place))).collect()
            }
            Self::Facets(facets) => facets.patches(),
        }
    }

    /// Of the tables of laws and of shapes.
    pub fn columns(&self) -> usize {
        match self {
            Self::Lattice(lattice) | Self::Springs(lattice, _) => lattice.grid.nodes(),
            Self::Facets(facets) => facets.count(),
        }
    }

    /// Makes room for laws, which start as the material's own. It comes before the two below.
    pub fn allow_laws(&mut self) {
        match self {
            Self::Lattice(lattice) => lattice.allow_laws(),
            Self::Facets(facets) => facets.allow_laws(),
            Self::Springs(..) => {}
        }
    }

    /// Gives the shapes that the last forces were found for.
    pub fn describe(&mut self, shapes: &mut Table<SHAPE>) {
        match self {
            Self::Lattice(lattice) => lattice.describe(shapes),
            Self::Facets(facets) => facets.describe(shapes),
            Self::Springs(..) => {}
        }
    }

    /// See [`Laws::adopt`](super::law::Laws::adopt).
    pub fn adopt_laws<const K: usize>(&mut self, wanted: &Table<K>) {
        match self {
            Self::Lattice(lattice) => lattice.adopt_laws(wanted),
            Self::Facets(facets) => facets.adopt_laws(wanted),
            Self::Springs(..) => {}
        }
    }
}

impl Elements {
    /// A clamp bends as a lattice's joint does, so with springs it adds that rate.
    pub fn rates(&self, fabric: &Fabric, has_clamps: bool) -> Rates {
        match self {
            Self::Lattice(lattice) => lattice.rates(fabric),
            Self::Facets(facets) => facets.rates(),
            Self::Springs(lattice, springs) if has_clamps => {
                Rates { bending: lattice.rates(fabric).bending, ..springs.rates }
            }
            Self::Springs(_, springs) => springs.rates,
        }
    }

    /// That of a step, in passes over a grid's node.
    pub fn work(&self) -> usize {
        match self {
            Self::Lattice(lattice) => GRID_PASSES * lattice.grid.nodes(),
            Self::Facets(facets) => 2 * facets.work(),
            Self::Springs(lattice, springs) => GRID_PASSES * lattice.grid.nodes() + springs.work(),
        }
    }

    /// Caps the stiffnesses at what a `step` (s) carries.
    pub fn prepare(&mut self, fabric: &Fabric, step: f64) {
        match self {
            Self::Lattice(lattice) => lattice.prepare(fabric, step),
            Self::Facets(facets) => facets.prepare(fabric, step),
            Self::Springs(..) => {}
        }
    }

    /// Sets the particles' forces, with a lattice's bending for `slow_steps`. Without `shares` nothing is damped.
    pub fn find_forces(&mut self, particles: &mut Particles, shares: Option<Shares>, slow_steps: usize) {
        let is_damped = shares.is_some();
        let shares = shares.unwrap_or_default();
        match self {
            Self::Lattice(lattice) => {
                let bending = (slow_steps > 0).then_some((slow_steps, shares.lag));
                lattice.find_forces(particles, shares.damping, bending);
            }
            Self::Facets(facets) => facets.find_forces(particles, is_damped),
            Self::Springs(lattice, springs) => {
                lattice.find_tangents(particles);
                particles.force.clear();
                springs.add_forces(particles, shares);
            }
        }
    }
}
