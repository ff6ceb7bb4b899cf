//! The choice between the kinds of elements.

use super::facets::Facets;
use super::lattice::Lattice;
use super::springs::Springs;
use crate::realtime::budget::{Rates, Shares};
use crate::realtime::fabric::Fabric;
use crate::realtime::particles::Particles;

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
