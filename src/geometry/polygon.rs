//! Cutting a face into triangles, so that every corner stays on the mesh.

use super::point::Point;
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};
use std::collections::{HashMap, HashSet};

/// A corner that turns by less than this (rad) lies on a straight side.
const STRAIGHT: f64 = 0.05;
/// The time to cut a face grows faster than its corners.
pub(super) const MOST_CORNERS: usize = 10_000;

/// Triangles of the `corners`, wound as they are. `None` if a fan from the first will do, since the
/// face has no hollow and no corner on a straight side; or if it crosses itself, and nothing is better.
pub(super) fn cut(corners: &[Point]) -> Option<Vec<[usize; 3]>> {
    let count = Some(corners.len()).filter(|&count| count > 3)?;
    let side = |from: usize| corners[(from + 1) % count] - corners[from % count];
    let twice_the_area: Point = (2..count).map(|last| (corners[last - 1] - corners[0]).cross(&side(last - 1))).sum();
    let normal = twice_the_area.try_normalize(0.0)?;
    let turns = |from: usize| {
        side(from).cross(&side(from + 1)).dot(&normal) > STRAIGHT * side(from).norm() * side(from + 1).norm()
    };
    if (0..count).all(turns) {
        return None;
    }
    let first = normal.cross(&Point::ith(normal.iamin(), 1.0)).normalize();
    let axes = [first, normal.cross(&first)];
    let mut delaunay = ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    let insert = |corner: &Point| {
        let flat = Point2::from(axes.map(|axis| axis.dot(&(corner - corners[0]))));
        delaunay.insert(spade::mitigate_underflow(flat)).ok()
    };
    let vertices: Vec<_> = corners.iter().map(insert).collect::<Option<_>>()?;
    let mut rim = Vec::new();
    for (&from, &to) in vertices.iter().zip(vertices.iter().cycle().skip(1)).filter(|(from, to)| from != to) {
        rim.extend(Some(delaunay.try_add_constraint(from, to)).filter(|edges| !edges.is_empty())?);
    }
    // The face lies to the left of its rim, and reaches as far as it can without crossing that.
    let corner_of: HashMap<_, _> = vertices.iter().copied().zip(0..count).rev().collect();
    let (mut waiting, mut inside, mut triangles) = (rim, HashSet::new(), Vec::new());
    while let Some(edge) = waiting.pop() {
        let face = delaunay.directed_edge(edge).face().as_inner()?;
        if inside.insert(face.fix()) {
            triangles.push(face.vertices().map(|vertex| corner_of[&vertex.fix()]));
            let open = face.adjacent_edges().into_iter().filter(|edge| !edge.is_constraint_edge());
            waiting.extend(open.map(|edge| edge.rev().fix()));
        }
    }
    Some(triangles)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_face_keeps_its_area_its_winding_and_the_corners_on_its_straight_sides() {
        let l_shape = [[0, 0], [1, 0], [2, 0], [3, 0], [3, 1], [2, 1], [1, 1], [1, 2], [1, 3], [0, 3], [0, 2], [0, 1]];
        let turn = nalgebra::Rotation3::from_euler_angles(0.3, 1.1, -2.0);
        for first in 0..l_shape.len() {
            let mut corners = l_shape.map(|[x, y]| turn * Point::new(x.into(), y.into(), 0.0));
            corners.rotate_left(first);
            let area = |[a, b, c]: [usize; 3]| {
                (corners[b] - corners[a]).cross(&(corners[c] - corners[a])).dot(&(turn * Point::z())) / 2.0
            };
            let areas: Vec<f64> = cut(&corners).unwrap().into_iter().map(area).collect();
            assert!(areas.len() == 10 && areas.iter().all(|area| (area - 0.5).abs() < 1e-9), "{areas:?}");
        }
    }
}
