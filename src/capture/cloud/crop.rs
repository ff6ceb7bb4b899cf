//! The part of space whose points are used.

use crate::geometry::Point;
use crate::scene::{Cuboid, Plane, Spec};

#[derive(Clone, Debug)]
pub(super) struct Crop {
    within: Option<Cuboid>,
    without: Vec<Cuboid>,
    table: Option<Plane>,
}

impl Crop {
    pub fn of(Spec { recording, .. }: &Spec) -> Self {
        Self { within: recording.within, without: recording.without.clone(), table: recording.table }
    }

    /// How far a point lies inside that part (m), and the direction in which that grows.
    pub fn depth(&self, point: Point) -> (f64, Point) {
        let outside = self.without.iter().map(|cuboid| cuboid.depth_of(point)).map(|(depth, way)| (-depth, -way));
        let faces = self
            .within
            .iter()
            .map(|cuboid| cuboid.depth_of(point))
            .chain(self.table.map(|table| table.height_of(point)));
        faces.chain(outside).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((f64::INFINITY, Point::zeros()))
    }
}
