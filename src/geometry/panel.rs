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
    /// Where the points of its [stencil](Self::stencil) lie when it is not strained.
    pub rest: [Point; 6],
    /// m².
    pub area: f64,
    /// For the warp and the weft, the weights on the two edges from the first corner that give
    /// the yarn's tangent, which is a unit vector at rest.
    pub slopes: [[f64; 2]; 2],
    pub hinges: [Hinge; 3],
    /// The share of a plate's twist stiffness that the triangle has from its bending alone, since its hinges
    /// take some twist for bending. It is 0 among parallelograms, and 1 where diagonals alternate.
    pub own_twist: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct Panel {
    pub nodes: usize,
    pub facets: Vec<Facet>,
}

pub(crate) fn longest_side([a, b, c]: [Point; 3]) -> f64 {
    (b - a).norm().max((c - b).norm()).max((a - c).norm())
}

impl Facet {
    /// The tangents of warp and weft, where its stencil lies `at` these points.
    pub fn tangents(&self, at: &[Point; 6]) -> [Point; 2] {
        self.slopes.map(|[first, second]| (at[1] - at[0]) * first + (at[2] - at[0]) * second)
    }

    /// At rest (m).
    pub fn longest_side(&self) -> f64 {
        longest_side([self.rest[0], self.rest[1], self.rest[2]])
    }

    /// The corners, and then what lies beyond each edge; the opposite corner where that is no triangle.
    pub fn stencil(&self) -> [usize; 6] {
        std::array::from_fn(|index| match index.checked_sub(3).map(|side| self.hinges[side].beyond) {
            None => self.nodes[index],
            Some(Beyond::Flap(node)) => node,
            Some(_) => self.nodes[(index + 2) % 3],
        })
    }
}

/// The angle (rad) at an `edge` where the cloth has a twist of 1/m and no bending. The `wings` lead from its start
/// to the far corners of its two triangles. `along` it and `across` it are given in the warp and the weft.
fn fold_in_twist(edge: Point, wings: [Point; 2], [along, across]: [Vector2<f64>; 2]) -> f64 {
    let length = edge.norm();
    let feet = wings.map(|wing| wing.dot(&edge) / length);
    let heights = wings.map(|wing| wing.cross(&edge).norm() / length);
    let sags: f64 = (0..2).map(|wing| feet[wing] * (feet[wing] - length) / heights[wing]).sum();
    along.x * along.y * sags
        + across.x * across.y * (heights[0] + heights[1])
        + (along.x * across.y + along.y * across.x) * (feet[1] - feet[0])
}

/// The far corner of a triangle's neighbour across the edge with these `ends`. `theirs` has those ends and
/// that corner as the neighbour has them. A seam lies flat at rest, so there the neighbour is laid `outward`.
fn flap_at_rest(ends: [Point; 2], outward: Point, theirs: [Point; 3]) -> Point {
    let [from, to, far] = theirs;
    if [from, to] == ends {
        return far;
    }
    let (edge, wing) = (to - from, far - from);
    ends[0].lerp(&ends[1], wing.dot(&edge) / edge.norm_squared()) + outward * (wing.cross(&edge).norm() / edge.norm())
}

impl Panel {
    /// `corners` gives a triangle at rest, which along a seam need not meet its neighbour. `warp` gives the
    /// direction of the warp in it, of any length but zero, and `is_clamped` says where the slope is held.
    pub fn new(
        node_count: usize,
        triangles: &[[usize; 3]],
        corners: impl Fn(usize) -> [Point; 3],
        warp: impl Fn(usize) -> Point,
        is_clamped: impl Fn(usize) -> bool,
    ) -> Self {
        let sharing = triangles_of_sides(triangles);
        let facet = |(index, &nodes): (usize, &[usize; 3])| {
            let own @ [a, b, c] = corners(index);
            let mut rest = [a, b, c, c, a, b];
            let twice_area = (b - a).cross(&(c - a));
            let (normal, area) = (twice_area.normalize(), twice_area.norm() / 2.0);
            let weft = normal.cross(&warp(index)).normalize();
            let flat = |edge: Point| Vector2::new(edge.dot(&weft.cross(&normal)), edge.dot(&weft));
            let (first, second) = (flat(b - a), flat(c - a));
            let slopes = [[second.y, -first.y], [-second.x, first.x]].map(|row| row.map(|entry| entry / (2.0 * area)));
            let (mut used, mut bending_in_twist) = (nodes.to_vec(), Vector2::zeros());
            let hinges = [0, 1, 2].map(|side| {
                let (from, to) = (nodes[side], nodes[(side + 1) % 3]);
                let edge = own[(side + 1) % 3] - own[side];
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
                let curvature =
                    [across.x * across.x, across.y * across.y, across.x * across.y].map(|part| part * weight);
                if let Beyond::Flap(node) = beyond {
                    let neighbour = sharing[&[from.min(to), from.max(to)]].iter().sum::<usize>() - index;
                    let theirs = [from, to, node].map(|node| {
                        corners(neighbour)
                            [triangles[neighbour].iter().position(|&corner| corner == node).unwrap_or_default()]
                    });
                    rest[3 + side] = flap_at_rest([own[side], own[(side + 1) % 3]], outward, theirs);
                    let wings = [own[(side + 2) % 3], rest[3 + side]].map(|corner| corner - own[side]);
                    let fold = fold_in_twist(edge, wings, [flat(edge.normalize()), across]);
                    bending_in_twist += Vector2::new(curvature[0], curvature[1]) * fold;
                }
                Hinge { beyond, curvature }
            });
            Facet { nodes, rest, area, slopes, hinges, own_twist: bending_in_twist.norm_squared() / 2.0 }
        };
        Self { facets: triangles.iter().enumerate().map(facet).collect(), nodes: node_count }
    }

    /// The area (m²) that each node stands for.
    pub fn node_areas(&self) -> Vec<f64> {
        let mut areas = vec![0.0; self.nodes];
        for facet in &self.facets {
            facet.nodes.iter().for_each(|&node| areas[node] += facet.area / 3.0);
        }
        areas
    }

    /// Each node's distance from `seeds`, in stencils. A stencil so spans two levels at most.
    pub fn levels(&self, seeds: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut neighbours = vec![Vec::new(); self.nodes];
        for stencil in self.facets.iter().map(Facet::stencil) {
            stencil.iter().for_each(|&node| neighbours[node].extend(stencil));
        }
        let mut levels = vec![usize::MAX; self.nodes];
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alternating_diagonals_resist_twist_and_parallelograms_do_not() {
        let own_twist = |period: usize, skew: f64| {
            let points = (0..16).map(|node| [node % 4, node / 4].map(f64::from));
            let points: Vec<_> = points.map(|[x, y]| Point::new(x + skew * y, y, 0.0)).collect();
            let cell = |cell: usize| {
                let [a, b, c, d] = [0, 1, 5, 4].map(|corner| cell + cell / 3 + corner);
                if cell.is_multiple_of(period) { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] }
            };
            let triangles: Vec<_> = (0..9).flat_map(cell).collect();
            Panel::new(16, &triangles, |index| triangles[index].map(|node| points[node]), |_| Point::y(), |_| false)
                .facets[8]
                .own_twist
        };
        assert!(own_twist(1, 0.0) < 1e-20 && own_twist(1, 0.3) < 1e-20);
        assert!((own_twist(2, 0.0) - 1.0).abs() < 1e-12);
    }
}
