//! The cloth as a surface, whether it is a grid or a garment.

use super::file::{Edge, Grip, Spec};
use super::garment::warp_of;
use super::grid::Pose;
use crate::geometry::{Bounds, Panel, Point};

/// A garment's edge is all that lies within this share of its size from its furthest point.
const EDGE_DEPTH: f64 = 1e-3;

impl Spec {
    pub fn triangles(&self) -> Vec<[usize; 3]> {
        self.cloth.mesh.as_ref().map_or_else(|| self.grid().triangles().collect(), |mesh| mesh.triangles.clone())
    }

    /// Where the nodes lie at rest in a pose. It turns a garment's X across, and its -Z down.
    pub fn rest_points(&self, pose: &Pose) -> Vec<Point> {
        if let Some(mesh) = &self.cloth.mesh {
            let place =
                |point: &Point| pose.place([point.x, -point.z].into()) + pose.across.cross(&pose.down) * point.y;
            return mesh.points.iter().map(place).collect();
        }
        let pitch = self.pitch(&self.material.yarns());
        self.grid()
            .places()
            .map(|[row, column]| pose.place([column as f64 * pitch[0], row as f64 * pitch[1]].into()))
            .collect()
    }

    /// The texture coordinates at each corner of each triangle; none for a garment that has none.
    pub fn uvs(&self) -> Vec<[[f64; 2]; 3]> {
        let grid = self.grid();
        self.cloth.mesh.as_ref().map_or_else(
            || grid.triangles().map(|nodes| nodes.map(|node| grid.uv(node))).collect(),
            |mesh| mesh.uvs.clone(),
        )
    }

    pub fn panel(&self, pose: &Pose) -> Panel {
        let (points, triangles, uvs) = (self.rest_points(pose), self.triangles(), self.uvs());
        let warp = |index: usize| {
            let corners @ [a, b, c] = triangles[index].map(|node| points[node]);
            let is_level = (b - a).cross(&(c - a)).normalize().z.abs() > 0.99;
            uvs.get(index).and_then(|&uvs| warp_of(corners, uvs)).unwrap_or(if is_level {
                Point::y()
            } else {
                Point::z()
            })
        };
        let is_clamped = self.clamped_nodes();
        Panel::new(points.clone(), &triangles, warp, |node| is_clamped[node])
    }

    /// For each node, whether its slope is held.
    pub fn clamped_nodes(&self) -> Vec<bool> {
        let (grid, clamps) = (self.grid(), self.grip.iter().filter(|grip| grip.clamp));
        let mut is_clamped = vec![false; grid.nodes()];
        clamps.flat_map(|grip| self.held_by(grip)).for_each(|place| is_clamped[grid.node(place)] = true);
        is_clamped
    }

    /// The `[row, column]` of each node that `grip` holds, some perhaps twice.
    pub fn held_by(&self, grip: &Grip) -> Vec<[usize; 2]> {
        let (grid, mesh) = (self.grid(), self.cloth.mesh.as_ref());
        let points = if mesh.is_some() || grip.within.is_some() { self.rest_points(&self.pose()) } else { Vec::new() };
        let Bounds { low, high } = Bounds::around(points.iter().copied());
        let depth = EDGE_DEPTH * (high - low).max();
        let is_on =
            |edge: &Edge, place @ [row, column]: [usize; 2]| match (edge, mesh.map(|_| points[grid.node(place)])) {
                (Edge::Top, None) => row == 0,
                (Edge::Bottom, None) => row == grid.rows - 1,
                (Edge::Left, None) => column == 0,
                (Edge::Right, None) => column == grid.columns - 1,
                (Edge::Top, Some(point)) => point.z >= high.z - depth,
                (Edge::Bottom, Some(point)) => point.z <= low.z + depth,
                (Edge::Left, Some(point)) => point.x <= low.x + depth,
                (Edge::Right, Some(point)) => point.x >= high.x - depth,
            };
        let is_held = |&place: &[usize; 2]| {
            grip.edges.iter().any(|edge| is_on(edge, place))
                || grip.within.is_some_and(|within| within.holds(points[grid.node(place)]))
        };
        let node_of = |&vertex: &usize| mesh.map_or(Some(vertex), |mesh| mesh.nodes[vertex]);
        let vertices = grip.vertices.iter().filter_map(node_of).map(|node| [node / grid.columns, node % grid.columns]);
        grip.nodes.iter().copied().chain(vertices).chain(grid.places().filter(is_held)).collect()
    }

    /// The cloth's longer side (m).
    pub fn extent(&self) -> f64 {
        self.size().into_iter().fold(0.0, f64::max)
    }
}
