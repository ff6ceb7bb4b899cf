//! The pairs within the cloth. Triangles are sorted into cells, and only those that have come closer
//! than they are along the cloth are compared, so a smooth cloth costs little.

use super::{Outlook, Surface, Touch};
use crate::geometry::{Meeting, Point, sides};
use crate::realtime::table::{Vector, is_worth_threads};
use crate::scene::SceneFile;
use nalgebra::SVector;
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
}

/// A ball round all that a triangle reaches in a round.
#[derive(Clone, Copy, Debug, Default)]
struct Ball {
    centre: Vector,
    radius: f32,
    /// The centre at rest, and in the pattern, where layers that start close together lie apart.
    rest: SVector<f32, 5>,
    triangle: u32,
    cell: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Layers {
    triangles: Vec<Triangle>,
    balls: Vec<Ball>,
    /// The balls by cells, and where each cell's end.
    sorted: Vec<Ball>,
    ends: Vec<u32>,
    /// Cells along X, and in a slab of one Z.
    strides: [usize; 2],
    thickness: f64,
    surface: Surface,
}

impl Layers {
    pub fn new(scene: &SceneFile, points: &[Point]) -> Self {
        let (mut nodes, mut edges, corners) = (HashSet::new(), HashSet::new(), scene.triangles());
        let triangle = |corners: &[usize; 3]| Triangle {
            nodes: *corners,
            owns_node: corners.map(|node| nodes.insert(node)),
            owns_edge: sides(corners).map(|side| edges.insert(side)),
        };
        let uvs = if scene.cloth.mesh.is_some() { scene.uvs() } else { Vec::new() };
        let flat =
            |index: usize| uvs.get(index).map_or([Point::zeros(); 3], |uvs| uvs.map(|[u, v]| Point::new(u, v, 0.0)));
        let rim = |[a, b, c]: [Point; 3]| (b - a).norm() + (c - b).norm() + (a - c).norm();
        let ball = |(index, corners): (usize, &[usize; 3])| {
            let (at, flat) = (corners.map(|node| points[node]), flat(index));
            let [centre, pattern] = [at, flat].map(|corners| corners.iter().sum::<Point>() / 3.0);
            (
                Ball {
                    rest: SVector::from([centre.x, centre.y, centre.z, pattern.x, pattern.y]).cast(),
                    triangle: index as u32,
                    ..Ball::default()
                },
                rim(at),
                rim(flat),
            )
        };
        let (mut balls, rims, pattern_rims): (Vec<Ball>, Vec<f64>, Vec<f64>) =
            corners.iter().enumerate().map(ball).collect();
        // Shrunk, so that a pattern which is not true to scale does not make neighbours seem far apart.
        let scale = 0.4 * rims.iter().sum::<f64>() / pattern_rims.iter().sum::<f64>().max(1e-9);
        balls.iter_mut().for_each(|ball| ball.rest.rows_range_mut(3..).scale_mut(scale as f32));
        Self {
            triangles: corners.iter().map(triangle).collect(),
            sorted: balls.clone(),
            ends: Vec::with_capacity(MOST_CELLS_A_TRIANGLE * balls.len() + 100),
            strides: [0; 2],
            thickness: scene.thickness(),
            surface: Surface { friction: scene.material.friction as f32, bounce: 0.0 },
            balls,
        }
    }

    fn sort(&mut self, outlook: &Outlook) {
        let mean = |values: &[Point], triangle: &Triangle| {
            triangle.nodes.iter().map(|&node| values[node]).sum::<Point>() / 3.0
        };
        let drift = self.triangles.iter().map(|triangle| mean(&outlook.velocity, triangle)).sum::<Point>()
            / self.triangles.len() as f64;
        let (mut low, mut high, mut side) = (Vector::repeat(f32::MAX), Vector::repeat(f32::MIN), 1e-9_f32);
        for (ball, triangle) in self.balls.iter_mut().zip(&self.triangles) {
            let (centre, half_way) =
                (mean(&outlook.at, triangle), (mean(&outlook.velocity, triangle) - drift) * (outlook.seconds / 2.0));
            let radius = triangle
                .nodes
                .iter()
                .map(|&node| (outlook.at[node] - centre).norm_squared())
                .fold(0.0, f64::max)
                .sqrt();
            let moves = (half_way.norm() + outlook.impact * outlook.seconds / 2.0).min(0.5 * radius);
            (ball.centre, ball.radius) = ((centre + half_way).cast(), (radius + moves + self.thickness / 2.0) as f32);
            (low, high, side) = (low.inf(&ball.centre), high.sup(&ball.centre), side.max(2.0 * ball.radius));
        }
        // Cells of one more on every side spare the neighbours a check. A cloth that has diverged has none.
        let shape = |side: f32| {
            (high - low)
                .map(|length| if (length / side).is_finite() { (length / side).min(1e5) as usize } else { 0 } + 3)
        };
        while shape(side).product() > MOST_CELLS_A_TRIANGLE * self.balls.len() + 64 {
            side *= 1.25;
        }
        let shape = shape(side);
        self.strides = [shape.x, shape.x * shape.y];
        self.ends.clear();
        self.ends.resize(shape.product() + 1, 0);
        for ball in &mut self.balls {
            let cell = ((ball.centre - low) / side).zip_map(&shape, |place, count| (place as usize).min(count - 3) + 1);
            ball.cell = (cell.x + self.strides[0] * cell.y + self.strides[1] * cell.z) as u32;
            self.ends[ball.cell as usize + 1] += 1;
        }
        (1..self.ends.len()).for_each(|cell| self.ends[cell] += self.ends[cell - 1]);
        for ball in &self.balls {
            self.sorted[self.ends[ball.cell as usize] as usize] = *ball;
            self.ends[ball.cell as usize] += 1;
        }
    }

    /// Whether all of `other` stays clear on one side of the plane of `own`.
    fn is_clear(&self, outlook: &Outlook, own: &Triangle, other: &Triangle) -> bool {
        let [a, b, c] = own.nodes.map(|node| outlook.at[node]);
        let Some(normal) = (b - a).cross(&(c - a)).try_normalize(0.0) else { return false };
        let heights = other.nodes.map(|node| normal.dot(&(outlook.at[node] - a)));
        let (side, velocity) = (heights[0].signum(), outlook.velocity[own.nodes[0]]);
        other.nodes.iter().zip(heights).all(|(&node, height)| {
            height * side > self.thickness + outlook.reach((outlook.velocity[node] - velocity).norm() + outlook.impact)
        })
    }

    fn compare(&self, outlook: &Outlook, [first, second]: [&Triangle; 2], touches: &mut Vec<Touch>) {
        if self.is_clear(outlook, first, second) || self.is_clear(outlook, second, first) {
            return;
        }
        let mut meet = |meeting, points| {
            touches.extend(outlook.meet(meeting, points, self.thickness, self.surface).map(|found| found.0))
        };
        for (own, &Triangle { nodes: nodes @ [a, b, c], .. }) in [(first, second), (second, first)] {
            for corner in (0..3).filter(|&corner| own.owns_node[corner] && !nodes.contains(&own.nodes[corner])) {
                meet(Meeting::PointTriangle, [own.nodes[corner], a, b, c]);
            }
        }
        let edges = |triangle: &Triangle| {
            sides(&triangle.nodes).into_iter().zip(triangle.owns_edge).filter(|edge| edge.1).map(|edge| edge.0)
        };
        for [a, b] in edges(first) {
            edges(second)
                .filter(|edge| !edge.contains(&a) && !edge.contains(&b))
                .for_each(|[c, d]| meet(Meeting::EdgeEdge, [a, b, c, d]));
        }
    }

    /// Compares every second ball with the later ones in the cells round it.
    fn search(&self, outlook: &Outlook, parity: usize, touches: &mut Vec<Touch>) {
        touches.clear();
        let [row, slab] = self.strides;
        for (index, ball) in self.sorted.iter().enumerate().skip(parity).step_by(2) {
            for offset in [0, row, slab - row, slab, slab + row] {
                let middle = ball.cell as usize + offset;
                let first = if offset == 0 { index + 1 } else { self.ends[middle - 2] as usize };
                for other in &self.sorted[first..self.ends[middle + 1] as usize] {
                    let square = (other.centre - ball.centre).norm_squared();
                    if square < (ball.radius + other.radius).powi(2) {
                        let apart = other.rest - ball.rest;
                        if square
                            < FOLDED
                                * apart.fixed_rows::<3>(0).norm_squared().max(apart.fixed_rows::<2>(3).norm_squared())
                        {
                            self.compare(
                                outlook,
                                [ball, other].map(|ball| &self.triangles[ball.triangle as usize]),
                                touches,
                            );
                        }
                    }
                }
            }
        }
    }

    pub fn find(&mut self, outlook: &Outlook, [even, odd]: &mut [Vec<Touch>; 2]) {
        self.sort(outlook);
        if is_worth_threads(10 * self.balls.len()) {
            rayon::join(|| self.search(outlook, 0, even), || self.search(outlook, 1, odd));
        } else {
            self.search(outlook, 0, even);
            self.search(outlook, 1, odd);
        }
    }
}
