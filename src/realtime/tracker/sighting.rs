//! What a camera reports.

use crate::geometry::Point;

/// Where a marker was seen.
#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    /// The nodes round the marker, with their weights.
    pub(crate) nodes: [(usize, f64); 4],
    pub(crate) position: Point,
}

impl Sighting {
    /// Of a marker on one of [`Cloth::vertices`](crate::Cloth::vertices), at `position` (m).
    pub fn of_vertex(vertex: usize, position: [f64; 3]) -> Self {
        Self { nodes: [1.0, 0.0, 0.0, 0.0].map(|weight| (vertex, weight)), position: position.into() }
    }

    /// A value of the nodes, interpolated at the marker.
    pub(super) fn mix(&self, of_node: impl Fn(usize) -> Point) -> Point {
        self.nodes.iter().map(|&(node, weight)| of_node(node) * weight).sum()
    }
}
