//! A cloth at rest as triangles with a grain: what a continuous sheet's strains are measured against.

use super::mesh::triangles_of_sides;
use super::point::Point;
use nalgebra::Vector2;

/// What lies on the other side of a triangle's edge.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Beyond {
    /// A triangle, given by its far node.
    Flap(usize),
    /// A clamp, which holds the cloth in this outward direction.
    Clamp(Point),
    Nothing,
}

/// The edge from a triangle's corner `k` to its corner `k + 1`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hinge {
    pub beyond: Beyond,
    /// What a radian of folding adds to the triangle's curvature (1/m): along the warp, along the
    /// weft, and in twist. This is the shape operator of Grinspun et al. 2006.
    pub curvature: [f64; 3],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facet {
    pub nodes: [usize; 3],
    /// m².
    pub area: f64,
    /// For the warp and the weft, the weights on the two edges from the first corner that give
    /// the yarn's tangent, which is a unit vector at rest.
    pub slopes: [[f64; 2]; 2],
    pub hinges: [Hinge; 3],
}

#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub points: Vec<Point>,
    pub facets: Vec<Facet>,
}

impl Facet {
    /// The corners, and then what lies beyond each edge; the opposite corner where that is no triangle.
    pub fn stencil(&self) -> [usize; 6] {
        std::array::from_fn(|index| match index.checked_sub(3).map(|side| self.hinges[side].beyond) {
            None => self.nodes[index],
            Some(Beyond::Flap(node)) => node,
            Some(_) => self.nodes[(index + 2) % 3],
        })
    }
}

impl Panel {
    /// `warp` gives the direction of the warp in a triangle, of any length but zero, and `is_clamped`
    /// says where the slope is held.
    pub fn new(
        points: Vec<Point>,
        triangles: &[[usize; 3]],
        warp: impl Fn(usize) -> Point,
        is_clamped: impl Fn(usize) -> bool,
    ) -> Self {
        let sharing = triangles_of_sides(triangles);
        let facet = |(index, &nodes): (usize, &[usize; 3])| {
            let [a, b, c] = nodes.map(|node| points[node]);
            let twice_area = (b - a).cross(&(c - a));
            let (normal, area) = (twice_area.normalize(), twice_area.norm() / 2.0);
            let weft = normal.cross(&warp(index)).normalize();
            let flat = |edge: Point| Vector2::new(edge.dot(&weft.cross(&normal)), edge.dot(&weft));
            let (first, second) = (flat(b - a), flat(c - a));
            let slopes = [[second.y, -first.y], [-second.x, first.x]].map(|row| row.map(|entry| entry / (2.0 * area)));
            let mut used = nodes.to_vec();
            let hinges = [0, 1, 2].map(|side| {
                let (from, to) = (nodes[side], nodes[(side + 1) % 3]);
                let edge = points[to] - points[from];
                let outward = edge.cross(&normal).normalize();
                let flap = match sharing[&[from.min(to), from.max(to)]][..] {
                    // A stencil holds no node twice, so a fan of three loses one of its two outer hinges.
                    [one, other] => triangles[one + other - index].into_iter().find(|node| !used.contains(node)),
                    _ => None,
                };
                used.extend(flap);
                // Two triangles share a fold, and a clamp leaves all of it to one.
                let (beyond, share) = match flap {
                    _ if is_clamped(from) && is_clamped(to) => (Beyond::Clamp(outward), 1.0),
                    Some(node) => (Beyond::Flap(node), 0.5),
                    None => (Beyond::Nothing, 0.0),
                };
                let across = flat(outward);
                let weight = share * edge.norm() / area;
                Hinge {
                    beyond,
                    curvature: [across.x * across.x, across.y * across.y, across.x * across.y]
                        .map(|part| part * weight),
                }
            });
            Facet { nodes, area, slopes, hinges }
        };
        Self { facets: triangles.iter().enumerate().map(facet).collect(), points }
    }

    /// The area (m²) that each node stands for.
    pub fn node_areas(&self) -> Vec<f64> {
        let mut areas = vec![0.0; self.points.len()];
        for facet in &self.facets {
            facet.nodes.iter().for_each(|&node| areas[node] += facet.area / 3.0);
        }
        areas
    }

    /// Each node's distance from `seeds`, in stencils. A stencil so spans two levels at most.
    pub fn levels(&self, seeds: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut neighbours = vec![Vec::new(); self.points.len()];
        for stencil in self.facets.iter().map(Facet::stencil) {
            stencil.iter().for_each(|&node| neighbours[node].extend(stencil));
        }
        let mut levels = vec![usize::MAX; self.points.len()];
        let mut front = seeds.collect::<Vec<_>>();
        for level in 0.. {
            if front.is_empty() {
                // A piece that is not joined to those before starts here.
                let Some(node) = levels.iter().position(|&level| level == usize::MAX) else { break };
                front.push(node);
            }
            front.iter().for_each(|&node| levels[node] = level);
            front = front
                .iter()
                .flat_map(|&node| &neighbours[node])
                .copied()
                .filter(|&node| levels[node] == usize::MAX)
                .collect();
            front.sort_unstable();
            front.dedup();
        }
        levels
    }
}
