//! The pairs within the cloth. Triangles are sorted into cells, and only those that have come closer
//! than they are along the cloth are compared, so a smooth cloth costs little.
//!
//! Violent motion can pass the cloth through itself. Touches would then keep it on the wrong sides for ever, so there
//! are none where it is crossed, and it can slide apart again.

use super::outlook::{Outlook, Pairing};
use super::pattern::{pattern_along_edges, pattern_of_uvs};
use super::touch::{Surface, Touch};
use crate::geometry::{Meeting, Point, pierces, sides};
use crate::realtime::table::{Table, Vector, is_worth_threads};
use crate::realtime::wide::{BLOCK, Triple};
use crate::scene::Spec;
use crate::solver::{Thicknesses, thicknesses};
use std::collections::HashSet;

/// Two triangles are compared once their squared distance is under this share of that along the cloth.
const FOLDED: f32 = 0.75;
const MOST_CELLS_A_TRIANGLE: usize = 16;

#[derive(Clone, Copy, Debug)]
struct Triangle {
    nodes: [usize; 3],
    /// Each node and each edge belongs to one triangle, so that no pair comes up twice.
    owns_node: [bool; 3],
    owns_edge: [bool; 3],
    rest: [f32; 5],
}

/// Rows of [`Layers::sorted`]: the centre and radius of a ball round all that a triangle reaches in a
/// round, and then its centre at rest and in the pattern, where layers that start close together lie apart.
const RADIUS: usize = 3;
const REST: usize = 4;

/// A triangle at a round's start.
#[derive(Clone, Copy, Debug, Default)]
struct Shape {
    corners: [Vector; 3],
    normal: Vector,
    centre: Vector,
    radius: f32,
    /// The mean, and how far the corners' speeds and their impacts are from it.
    velocity: Vector,
    unrest: f32,
    cell: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Layers {
    triangles: Vec<Triangle>,
    shapes: Vec<Shape>,
    /// The balls by cells, their triangles, and where each cell's end.
    sorted: Table<9>,
    order: Vec<u32>,
    ends: Vec<u32>,
    /// Cells along X, and in a slab of one Z.
    strides: [usize; 2],
    thickness: f64,
    thicknesses: Thicknesses,
    surface: Surface,
    /// For each of the two searches, whether a node belongs to a triangle that it found crossed.
    is_crossed: [Vec<bool>; 2],
}

impl Layers {
    pub fn new(scene: &Spec) -> Self {
        let points = scene.rest_points(&scene.pose());
        let (mut nodes, mut edges, corners) = (HashSet::new(), HashSet::new(), scene.topology().triangles());
        let uvs = if scene.topology().grid().is_none() { scene.topology().uvs() } else { Vec::new() };
        let patterns = match scene.topology().garment() {
            Some(_) if uvs.is_empty() => pattern_along_edges(&points, &corners),
            _ => pattern_of_uvs(&points, &corners, &uvs),
        };
        let triangle = |(index, corners): (usize, &[usize; 3])| {
            let (centre, [u, v]) =
                (corners.iter().map(|&node| points[node] - points[0]).sum::<Point>() / 3.0, patterns[index]);
            Triangle {
                nodes: *corners,
                owns_node: corners.map(|node| nodes.insert(node)),
                owns_edge: [0, 1, 2].map(|side| edges.insert(sides(corners)[side])),
                rest: [centre.x, centre.y, centre.z, u, v].map(|value| value as f32),
            }
        };
        Self {
            triangles: corners.iter().enumerate().map(triangle).collect(),
            shapes: vec![Shape::default(); corners.len()],
            sorted: Table::new(corners.len(), BLOCK),
            order: vec![0; corners.len()],
            ends: Vec::with_capacity(MOST_CELLS_A_TRIANGLE * corners.len() + 100),
            strides: [0; 2],
            thickness: scene.thickness(),
            thicknesses: thicknesses(scene),
            surface: Surface { friction: scene.material.friction as f32, bounce: 0.0 },
            is_crossed: [(); 2].map(|()| vec![false; points.len()]),
        }
    }

    fn measure(&mut self, outlook: &Outlook) {
        for (shape, Triangle { nodes, .. }) in self.shapes.iter_mut().zip(&self.triangles) {
            let narrow = |at: &Point| Vector::new(at.x as f32, at.y as f32, at.z as f32);
            let three =
                |values: &[Point]| [narrow(&values[nodes[0]]), narrow(&values[nodes[1]]), narrow(&values[nodes[2]])];
            let spread = |[a, b, c]: [Vector; 3]| {
                let mean = (a + b + c) * (1.0 / 3.0);
                (mean, (a - mean).norm_squared().max((b - mean).norm_squared()).max((c - mean).norm_squared()).sqrt())
            };
            let corners @ [a, b, c] = three(&outlook.at);
            let (centre, radius) = spread(corners);
            let (velocity, unrest) = spread(three(&outlook.velocity));
            let unrest = unrest + outlook.impact(nodes) as f32;
            let normal = (b - a).cross(&(c - a));
            let normal = normal * normal.norm().max(1e-30).recip();
            *shape = Shape { corners, normal, centre, radius, velocity, unrest, cell: 0 };
        }
    }

    fn sort(&mut self, seconds: f32) {
        let drift = self.shapes.iter().map(|shape| shape.velocity).sum::<Vector>() / self.shapes.len() as f32;
        let thickness = self.thickness as f32;
        let ball = |shape: &Shape| {
            let half_way = (shape.velocity - drift) * (seconds / 2.0);
            let moves = (half_way.norm() + shape.unrest * seconds / 2.0).min(0.3 * shape.radius);
            (shape.centre + half_way, shape.radius + moves + thickness / 2.0)
        };
        let (mut low, mut high, mut side) = (Vector::repeat(f32::MAX), Vector::repeat(f32::MIN), 1e-9_f32);
        for (centre, radius) in self.shapes.iter().map(ball) {
            low = low.zip_map(&centre, f32::min);
            high = high.zip_map(&centre, f32::max);
            side = side.max(2.0 * radius);
        }
        // Cells of one more on every side spare the neighbours a check. A cloth that has diverged has one.
        let count = |cells: f32| 3 + if cells.is_finite() { cells.min(1e5) as usize } else { 0 };
        while ((high - low) / side).map(count).product() > MOST_CELLS_A_TRIANGLE * self.shapes.len() + 64 {
            side *= 1.25;
        }
        let counts = ((high - low) / side).map(count);
        self.strides = [counts.x, counts.x * counts.y];
        self.ends.clear();
        self.ends.resize(counts.product() + 1, 0);
        for shape in &mut self.shapes {
            let place = (ball(shape).0 - low) / side;
            let [x, y, z] = [0, 1, 2].map(|axis| (place[axis] as u32 as usize).min(counts[axis] - 3) + 1);
            shape.cell = (x + self.strides[0] * y + self.strides[1] * z) as u32;
            self.ends[shape.cell as usize + 1] += 1;
        }
        let mut total = 0;
        for end in &mut self.ends {
            total += *end;
            *end = total;
        }
        for (index, shape) in self.shapes.iter().enumerate() {
            let (column, (centre, radius)) = (self.ends[shape.cell as usize] as usize, ball(shape));
            self.ends[shape.cell as usize] += 1;
            self.order[column] = index as u32;
            self.sorted.set_vector(0, column, centre);
            self.sorted.set(RADIUS, column, radius);
            (REST..).zip(self.triangles[index].rest).for_each(|(row, value)| self.sorted.set(row, column, value));
        }
    }

    #[inline(never)]
    fn compare(&self, outlook: &Outlook, pair: [usize; 2], touches: &mut Vec<Touch>, is_crossed: &mut [bool]) {
        let shapes = [&self.shapes[pair[0]], &self.shapes[pair[1]]];
        let speed = (shapes[0].velocity - shapes[1].velocity).norm() + shapes[0].unrest.max(shapes[1].unrest);
        // Further than this, a violent flap would have every triangle meet all its neighbours.
        let furthest = 0.25 * (shapes[0].radius + shapes[1].radius);
        let margin = self.thickness as f32 + (outlook.reach(speed.into()) as f32).min(furthest);
        // How far each one's corners are above the other's plane.
        let mut heights = [[0.0; 3]; 2];
        for (side, heights) in heights.iter_mut().enumerate() {
            let other = shapes[1 - side];
            heights
                .iter_mut()
                .zip(&shapes[side].corners)
                .for_each(|(height, corner)| *height = other.normal.dot(&(corner - other.centre)));
            if heights.iter().all(|&height| height > margin) || heights.iter().all(|&height| height < -margin) {
                return;
            }
        }
        let triangles = [&self.triangles[pair[0]], &self.triangles[pair[1]]];
        let has_piercing_edge = |side: usize| {
            let corners = |side: usize| triangles[side].nodes.map(|node| outlook.at[node]);
            let straddles = |[from, to]: &[usize; 2]| heights[side][*from] * heights[side][*to] < 0.0;
            [[0, 1], [1, 2], [2, 0]]
                .into_iter()
                .filter(straddles)
                .any(|edge| pierces(edge.map(|end| corners(side)[end]), corners(1 - side)))
        };
        let nodes = || triangles.iter().flat_map(|triangle| triangle.nodes);
        let is_apart = || triangles[0].nodes.iter().all(|node| !triangles[1].nodes.contains(node));
        // On an obstacle the layers press on each other, and without touches one would sink ever further into the other.
        if is_apart() && (0..2).any(has_piercing_edge) && !nodes().any(|node| outlook.is_at_obstacle[node]) {
            return nodes().for_each(|node| is_crossed[node] = true);
        }
        let mut meet = |meeting, points: [usize; 4]| {
            let clearance = self.thicknesses.between(points, meeting == Meeting::EdgeEdge, self.thickness);
            let pairing =
                Pairing { clearance, surface: self.surface, impact: outlook.impact(&points), spin: Point::zeros() };
            touches.extend(outlook.meet(meeting, points, pairing).map(|(touch, _)| touch));
        };
        let mut edges = [[None; 3]; 2];
        for (side, corner) in [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)] {
            let (own, other @ [a, b, c], ball) = (triangles[side], triangles[1 - side].nodes, shapes[1 - side]);
            let (next, at) = ((corner + 1) % 3, shapes[side].corners[corner]);
            let is_within =
                |at: Vector, more: f32| (at - ball.centre).norm_squared() < (ball.radius + more + margin).powi(2);
            let ends = [heights[side][corner], heights[side][next]];
            if own.owns_node[corner]
                && ends[0].abs() < margin
                && is_within(at, 0.0)
                && !other.contains(&own.nodes[corner])
            {
                meet(Meeting::PointTriangle, [own.nodes[corner], a, b, c]);
            }
            let is_near = own.owns_edge[corner] && ends[0].min(ends[1]) < margin && ends[0].max(ends[1]) > -margin;
            edges[side][corner] =
                is_near.then(|| ([own.nodes[corner], own.nodes[next]], at, shapes[side].corners[next] - at));
        }
        for &([a, b], from, along) in edges[0].iter().flatten() {
            for &([c, d], other_from, other_along) in edges[1].iter().flatten() {
                // Where an end is nearest, a node meets a triangle instead.
                let (normal, between) = (along.cross(&other_along), other_from - from);
                let (square, shares) =
                    (normal.norm_squared(), [other_along, along].map(|edge| between.cross(&edge).dot(&normal)));
                let do_cross = shares.iter().all(|&share| share > -0.2 * square && share < 1.2 * square);
                if do_cross
                    && between.dot(&normal).powi(2) < margin * margin * square
                    && a != c
                    && a != d
                    && b != c
                    && b != d
                {
                    meet(Meeting::EdgeEdge, [a, b, c, d]);
                }
            }
        }
    }

    pub fn find(&mut self, outlook: &Outlook, [even, odd]: &mut [Vec<Touch>; 2]) {
        self.measure(outlook);
        self.sort(outlook.seconds as f32);
        let [mut of_even, mut of_odd] = std::mem::take(&mut self.is_crossed);
        let search = |parity, touches: &mut Vec<Touch>, is_crossed: &mut [bool]| {
            pulp::Arch::new().dispatch(Search { layers: self, outlook, parity, touches, is_crossed })
        };
        if is_worth_threads(10 * self.shapes.len()) {
            rayon::join(|| search(0, even, &mut of_even), || search(1, odd, &mut of_odd));
        } else {
            search(0, even, &mut of_even);
            search(1, odd, &mut of_odd);
        }
        if of_even.contains(&true) || of_odd.contains(&true) {
            let is_crossed = |touch: &Touch, side: f32| {
                touch
                    .points
                    .iter()
                    .zip(touch.weights)
                    .any(|(&node, weight)| weight * side > 0.0 && (of_even[node] || of_odd[node]))
            };
            [even, odd]
                .into_iter()
                .for_each(|touches| touches.retain(|touch| !(is_crossed(touch, 1.0) && is_crossed(touch, -1.0))));
        }
        self.is_crossed = [of_even, of_odd];
    }
}

/// Compares every second ball with the later ones in the cells round it.
struct Search<'a> {
    layers: &'a Layers,
    outlook: &'a Outlook,
    parity: usize,
    touches: &'a mut Vec<Touch>,
    is_crossed: &'a mut [bool],
}

impl pulp::WithSimd for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) {
        let Layers { sorted, order, ends, shapes, strides: [row, slab], .. } = self.layers;
        let balls = sorted.view();
        self.touches.clear();
        self.is_crossed.fill(false);
        for own in (self.parity..order.len()).step_by(2) {
            let (centre, rest) = (
                Triple::splat(simd, sorted.vector(0, own).into()),
                Triple::splat(simd, sorted.vector(REST, own).into()),
            );
            let (radius, pattern) = (sorted.get(RADIUS, own), [sorted.get(REST + 3, own), sorted.get(REST + 4, own)]);
            for offset in [0, *row, slab - row, *slab, slab + row] {
                let middle = shapes[order[own] as usize].cell as usize + offset;
                let (mut first, end) =
                    (if offset == 0 { own + 1 } else { ends[middle - 2] as usize }, ends[middle + 1] as usize);
                while first < end {
                    let (now, at_rest) =
                        (balls.triple(simd, 0, first) - centre, balls.triple(simd, REST, first) - rest);
                    let (u, v) = (
                        balls.wide(simd, REST + 3, first) - pattern[0],
                        balls.wide(simd, REST + 4, first) - pattern[1],
                    );
                    let radii = balls.wide(simd, RADIUS, first) + radius;
                    let room = (at_rest.dot(at_rest).max(u * u + v * v) * FOLDED).min(radii * radii) - now.dot(now);
                    if room.largest() > 0.0 {
                        let mut rooms = [0.0; BLOCK];
                        room.store(&mut rooms, 0);
                        for other in (first..end.min(first + S::F32_LANES)).filter(|other| rooms[other - first] > 0.0) {
                            self.layers.compare(
                                self.outlook,
                                [order[own] as usize, order[other] as usize],
                                self.touches,
                                self.is_crossed,
                            );
                        }
                    }
                    first += S::F32_LANES;
                }
            }
        }
    }
}
