//! Meshes, closest points, and finding what is near.

mod closest;
mod mesh;
mod tree;

pub(crate) use closest::{Meeting, Region, pierces};
pub(crate) use mesh::Mesh;
pub(crate) use tree::{Bounds, Tree};

pub(crate) type Point = nalgebra::Vector3<f64>;
