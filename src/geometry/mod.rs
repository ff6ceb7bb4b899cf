//! Meshes, outlines and nets, closest points, and finding what is near.

mod closest;
mod mesh;
mod nearest;
mod net;
mod obj;
mod outline;
mod panel;
mod point;
mod polygon;
mod surface;
mod swept;
mod tree;

pub(crate) use closest::{Meeting, Region, pierces};
pub(crate) use mesh::{Mesh, area_vectors, miswound, sides, triangles_of_sides, weld};
pub(crate) use nearest::{NearestPoints, NearestSurface, mix};
pub(crate) use net::{Cell, Link, Net, SHORTEST_SEGMENT, cell_counts, nearest};
pub(crate) use obj::Obj;
pub(crate) use outline::{Flat, Outline, signed_area};
pub(crate) use panel::{Beyond, Facet, Panel, longest_side};
pub(crate) use point::Point;
pub(crate) use surface::{Surface, unit_normals};
pub(crate) use swept::{Swept, SweptTree};
pub(crate) use tree::{Bounds, Fitted, Tree};
