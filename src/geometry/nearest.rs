//! What lies nearest to a point: on a surface of triangles, or among other points.

use super::closest::{Meeting, Region};
use super::point::Point;
use super::tree::{Fitted, Tree};
use crate::kernel::Vec3;

/// A point's *foot* is the place on a surface that is nearest to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Foot {
    /// The vertices round it, with their weights. The last has none.
    pub nodes: [(usize, f64); 4],
    /// From the point to its foot.
    pub offset: Point,
    /// The unit vector along which a move of the surface changes their distance.
    pub direction: Point,
}

pub(crate) struct NearestSurface<'a> {
    vertices: &'a [Point],
    tree: Fitted<'static, 3>,
}

impl<'a> NearestSurface<'a> {
    /// There is at least one triangle.
    pub fn new(vertices: &'a [Point], triangles: &[[usize; 3]]) -> Self {
        Self { vertices, tree: Tree::fixed(triangles.to_vec(), vertices) }
    }

    pub fn foot(&self, point: Point) -> Foot {
        let corners = |[a, b, c]: [usize; 3]| {
            [point, self.vertices[a], self.vertices[b], self.vertices[c]].map(|at| Vec3(at.into()))
        };
        let mut best = (f64::INFINITY, Region::Corner([0.0; 2]), [0; 3]);
        self.tree.outwards(&point, &mut |triangle| {
            let (region, distance) = Meeting::PointTriangle.closest(corners(triangle));
            if distance < best.0 {
                best = (distance, region, triangle);
            }
            best.0 * best.0
        });
        let (_, region, triangle @ [a, b, c]) = best;
        let weights = Meeting::PointTriangle.weights(region, corners(triangle));
        let nodes = [(a, -weights[1]), (b, -weights[2]), (c, -weights[3]), (a, 0.0)];
        let offset = mix(nodes, self.vertices) - point;
        let [first, second] = [b, c].map(|corner| self.vertices[corner] - self.vertices[a]);
        let direction = if matches!(region, Region::Inside) { first.cross(&second) } else { offset };
        Foot { nodes, offset, direction: direction.try_normalize(0.0).unwrap_or_default() }
    }
}

/// The place that some `nodes` give with their weights.
pub(crate) fn mix(nodes: [(usize, f64); 4], points: &[Point]) -> Point {
    nodes.iter().map(|&(node, weight)| points[node] * weight).sum()
}

#[derive(Debug)]
pub(crate) struct NearestPoints {
    pub points: Vec<Point>,
    tree: Fitted<'static, 1>,
}

impl NearestPoints {
    pub fn new(points: Vec<Point>) -> Self {
        Self { tree: Tree::fixed((0..points.len()).map(|index| [index]).collect(), &points), points }
    }

    /// The distances and the numbers of up to `count` points, the nearest first.
    pub fn nearest(&self, point: Point, count: usize) -> Vec<(f64, usize)> {
        let mut found: Vec<(f64, usize)> = Vec::with_capacity(count + 1);
        self.tree.outwards(&point, &mut |[index]| {
            let distance = (self.points[index] - point).norm();
            found.insert(found.partition_point(|other| other.0 <= distance), (distance, index));
            found.truncate(count);
            found.get(count - 1).map_or(f64::INFINITY, |last| last.0 * last.0)
        });
        found
    }

    /// From the nearest point, if there are any, to this one.
    pub fn offset_of(&self, point: Point) -> Option<Point> {
        self.nearest(point, 1).first().map(|&(_, index)| point - self.points[index])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{Rng, SeedableRng};

    #[test]
    fn the_tree_finds_what_trying_everything_finds() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut points = |count| (0..count).map(|_| Point::from_fn(|_, _| random.random())).collect::<Vec<_>>();
        let (vertices, queries) = (points(150), points(50));
        let triangles: Vec<[usize; 3]> = (0..50).map(|index| [0, 1, 2].map(|corner| 3 * index + corner)).collect();
        let (surface, cloud) = (NearestSurface::new(&vertices, &triangles), NearestPoints::new(vertices.clone()));
        for query in queries {
            let each = triangles.chunks(1).map(|one| NearestSurface::new(&vertices, one).foot(query).offset.norm());
            assert_eq!(surface.foot(query).offset.norm(), each.fold(f64::INFINITY, f64::min));
            let mut distances: Vec<f64> = vertices.iter().map(|vertex| (vertex - query).norm()).collect();
            distances.sort_by(f64::total_cmp);
            assert_eq!(cloud.nearest(query, 5).iter().map(|found| found.0).collect::<Vec<_>>(), distances[..5]);
        }
    }
}
