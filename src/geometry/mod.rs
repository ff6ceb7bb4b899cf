//! Meshes, closest points, and finding what is near.

mod closest;
mod mesh;
mod obj;
mod panel;
mod point;
mod surface;
mod tree;

pub(crate) use closest::{Meeting, Region, pierces};
pub(crate) use mesh::{Mesh, area_vectors, miswound, sides, triangles_of_sides, weld};
pub(crate) use obj::Obj;
pub(crate) use panel::{Beyond, Facet, Panel};
pub(crate) use point::Point;
pub(crate) use surface::Surface;
pub(crate) use tree::{Bounds, Fitted, Tree};
