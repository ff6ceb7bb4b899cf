//! Cutting faces into a lattice, and keeping only the vertices that shape it.
//!
//! Each face is a tree of pieces, and a piece that is flat is not cut. A piece then takes in all the
//! vertices that its neighbours have on its sides, so no crack opens.

use crate::geometry::Point;
use crate::work::Task;
use std::collections::HashMap;

/// A place in a face's lattice.
pub(super) type Place = [u32; 2];

/// Three or four corners.
#[derive(Clone, Debug)]
pub(super) struct Face {
    pub nodes: Vec<usize>,
    pub normals: Vec<Point>,
    /// Empty if the mesh has none.
    pub uvs: Vec<[f64; 2]>,
}

/// A vertex as a mix of its face's corners, raised along the normal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rider {
    pub nodes: [usize; 4],
    pub weights: [f64; 4],
    pub height: f64,
}

/// What makes two faces' vertices one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Corner(usize),
    /// Steps from the lower node towards the higher.
    Side([usize; 2], u32),
    Inside(usize, Place),
}

pub(super) struct Lattice<'a, H> {
    pub points: &'a [Point],
    pub faces: &'a [Face],
    /// Cells along a face's side.
    pub cells: u32,
    /// Of a place inside a face, given with its weights.
    pub height: H,
    /// How far (m) a vertex has to be off its piece to be kept.
    pub tolerance: f64,
}

#[derive(Default)]
pub(super) struct Cut {
    pub riders: Vec<Rider>,
    pub vertices: Vec<Point>,
    pub triangles: Vec<[usize; 3]>,
    pub uvs: Vec<[[f64; 2]; 3]>,
}

impl Face {
    pub fn uv(&self, weights: [f64; 4]) -> [f64; 2] {
        [0, 1].map(|axis| self.uvs.iter().zip(weights).map(|(uv, weight)| uv[axis] * weight).sum())
    }
}

fn middle(a: Place, b: Place) -> Place {
    [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2]
}

fn side_length(a: Place, b: Place) -> u32 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1]))
}

impl<H: Fn(usize, Place, [f64; 4]) -> f64> Lattice<'_, H> {
    fn weights(&self, face: usize, place: Place) -> [f64; 4] {
        let [s, t] = place.map(|steps| f64::from(steps) / f64::from(self.cells));
        if self.faces[face].nodes.len() == 3 {
            [1.0 - s - t, s, t, 0.0]
        } else {
            [(1.0 - s) * (1.0 - t), s * (1.0 - t), s * t, (1.0 - s) * t]
        }
    }

    fn key(&self, face: usize, place: Place) -> Key {
        let mut used =
            self.faces[face].nodes.iter().copied().zip(self.weights(face, place)).filter(|&(_, weight)| weight > 0.0);
        match [used.next(), used.next(), used.next()] {
            [Some((node, _)), None, _] => Key::Corner(node),
            [Some(a), Some(b), None] => {
                let (low, high) = if a.0 < b.0 { (a, b) } else { (b, a) };
                Key::Side([low.0, high.0], (high.1 * f64::from(self.cells)) as u32)
            }
            _ => Key::Inside(face, place),
        }
    }

    fn vertex(&self, face: usize, place: Place) -> (Rider, Point) {
        let (Face { nodes, normals, .. }, weights) = (&self.faces[face], self.weights(face, place));
        let height =
            if matches!(self.key(face, place), Key::Inside(..)) { (self.height)(face, place, weights) } else { 0.0 };
        let base: Point = nodes.iter().zip(weights).map(|(&node, weight)| self.points[node] * weight).sum();
        let normal =
            normals.iter().zip(weights).map(|(normal, weight)| normal * weight).sum::<Point>().try_normalize(0.0);
        let nodes = std::array::from_fn(|corner| nodes[corner % nodes.len()]);
        (Rider { nodes, weights, height }, base + normal.unwrap_or_default() * height)
    }

    /// Adds the pieces that `piece` has to be cut into, or says that it is flat and adds none.
    fn is_flat(&self, face: usize, piece: &[Place], pieces: &mut Vec<(usize, Vec<Place>)>) -> bool {
        if side_length(piece[0], piece[1]) == 1 {
            return true;
        }
        let (count, at) = (piece.len(), |place| self.vertex(face, place).1);
        let middles: Vec<Place> = (0..count).map(|corner| middle(piece[corner], piece[(corner + 1) % count])).collect();
        let centre = (count == 4).then(|| middle(piece[0], piece[2]));
        let at_corner = |corner: usize| {
            [Some(piece[corner]), Some(middles[corner]), centre, Some(middles[(corner + count - 1) % count])]
        };
        let mut parts: Vec<Vec<Place>> =
            (0..count).map(|corner| at_corner(corner).into_iter().flatten().collect()).collect();
        parts.extend((count == 3).then_some(middles));
        parts.retain(|part| self.is_flat(face, part, pieces));
        let is_straight = |a: Place, b: Place| (at(middle(a, b)) - (at(a) + at(b)) / 2.0).norm() <= self.tolerance;
        let is_flat = parts.len() == 4
            && (1..count).all(|later| piece[..later].iter().all(|&earlier| is_straight(earlier, piece[later])));
        if !is_flat {
            pieces.extend(parts.into_iter().map(|part| (face, part)));
        }
        is_flat
    }

    pub fn cut(&self) -> Cut {
        let (mut pieces, mut numbers, mut cut, last) = (Vec::new(), HashMap::new(), Cut::default(), self.cells);
        // Each face is gone over three times, at about the same cost.
        let (count, task) = (self.faces.len(), Task::new("raising the relief", 3 * self.faces.len()));
        for (index, face) in self.faces.iter().enumerate() {
            task.reach(index);
            let whole = if face.nodes.len() == 3 {
                vec![[0, 0], [last, 0], [0, last]]
            } else {
                vec![[0, 0], [last, 0], [last, last], [0, last]]
            };
            if self.is_flat(index, &whole, &mut pieces) {
                pieces.push((index, whole));
            }
        }
        for (face, place) in pieces.iter().flat_map(|(face, piece)| piece.iter().map(|&place| (*face, place))) {
            task.reach(count + face);
            numbers.entry(self.key(face, place)).or_insert_with(|| cut.add(self.vertex(face, place)));
        }
        for (face, piece) in pieces {
            task.reach(2 * count + face);
            let side = |corner: usize| {
                let (from, to) = (piece[corner], piece[(corner + 1) % piece.len()]);
                let length = side_length(from, to);
                (0..length)
                    .map(move |step| [0, 1].map(|axis| (from[axis] * (length - step) + to[axis] * step) / length))
            };
            let kept = |place| Some((*numbers.get(&self.key(face, place))?, self.weights(face, place)));
            let mut rim: Vec<(usize, [f64; 4])> = (0..piece.len()).flat_map(side).filter_map(kept).collect();
            let hub = if rim.len() == piece.len() {
                rim.remove(0)
            } else {
                // A fan from a corner would make triangles without area along the sides.
                let corners: Vec<(Rider, Point)> = piece.iter().map(|&place| self.vertex(face, place)).collect();
                let mean = |part: &dyn Fn(&(Rider, Point)) -> f64| {
                    corners.iter().map(part).sum::<f64>() / corners.len() as f64
                };
                let weights = std::array::from_fn(|corner| mean(&|vertex| vertex.0.weights[corner]));
                let rider = Rider { weights, height: mean(&|vertex| vertex.0.height), ..corners[0].0 };
                rim.push(rim[0]);
                (cut.add((rider, Point::from_fn(|axis, _| mean(&|vertex| vertex.1[axis])))), weights)
            };
            for corners in rim.windows(2).map(|pair| [hub, pair[0], pair[1]]) {
                cut.triangles.push(corners.map(|corner| corner.0));
                cut.uvs.extend(
                    (!self.faces[face].uvs.is_empty()).then(|| corners.map(|corner| self.faces[face].uv(corner.1))),
                );
            }
        }
        cut
    }
}

impl Cut {
    fn add(&mut self, (rider, at): (Rider, Point)) -> usize {
        self.riders.push(rider);
        self.vertices.push(at);
        self.riders.len() - 1
    }
}
