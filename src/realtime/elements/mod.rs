//! The cloth's own forces: stretch, shear and bending, with their damping.

mod clamps;
mod facets;
mod kinds;
mod lattice;
mod law;
mod rows;
mod springs;
mod triangles;
mod wrinkles;

pub(super) use clamps::Clamp;
pub(super) use facets::Facets;
pub(super) use kinds::Elements;
pub(super) use lattice::{Lattice, width};
pub(super) use law::{LAW, Law, Patch, SHAPE};
pub(super) use rows::SEGMENT_ROWS;
pub(super) use springs::Springs;
