//! Where a flat cloth lies in space.

use crate::geometry::Point;
use crate::material::WARP;
use nalgebra::{Vector2, Vector3};

/// Where node (0, 0) lies, and the unit vectors along the rows and down the columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub origin: Vector3<f64>,
    pub across: Vector3<f64>,
    pub down: Vector3<f64>,
}

impl Pose {
    /// The place at these `shares` of the width and the height of a cloth of this `size` (m).
    pub fn site(&self, size: [f64; 2], shares: [f64; 2]) -> Vector3<f64> {
        self.place([shares[0] * size[0], shares[1] * size[1]].into())
    }

    /// Where a point of the flat cloth lies, given in metres across and down.
    pub fn place(&self, flat: Vector2<f64>) -> Vector3<f64> {
        self.origin + self.across * flat.x + self.down * flat.y
    }

    /// The direction in which a warp or a weft runs.
    pub fn direction(&self, way: usize) -> Vector3<f64> {
        if way == WARP { self.down } else { self.across }
    }

    /// Where a vertex of a mesh lies. Its X turns across, and its -Z down.
    pub fn place_vertex(&self, vertex: &Point) -> Point {
        self.place([vertex.x, -vertex.z].into()) + self.across.cross(&self.down) * vertex.y
    }
}
