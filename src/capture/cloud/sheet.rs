//! Non-rigid registration: a plain sheet, which bends easily and hardly stretches, is drawn onto a cloud.
//!
//! It knows no mass and no material, so it says where the cloth is without assuming what is to be fitted. Each
//! iteration pairs the points with their feet on the sheet, and takes a Gauss-Newton step.

use crate::geometry::{NearestPoints, NearestSurface, Point, mix};
use crate::scene::{Grid, Pose};
use crate::solver::{Analysis, Direct};
use nalgebra::Vector2;
use std::sync::Arc;

const CELLS: f64 = 380.0;
/// The usual strain along the yarns, and along a cell's diagonal.
const STRETCH: f64 = 0.004;
const SHEAR: f64 = 0.02;
/// As shares of the cloth's size: the usual radius of a fold, the usual move in one iteration, and the least noise.
const FOLD: f64 = 0.25;
const MOVE: f64 = 0.05;
const LEAST_NOISE: f64 = 0.003;
/// A point counts for a quarter at this many times the noise, and for ever less beyond.
const REACH: f64 = 3.0;

/// Holds a place on the sheet at a `target`, to within a standard `deviation` (m).
#[derive(Clone, Copy, Debug)]
pub(super) struct Pin {
    /// Shares of the width and of the height.
    pub site: [f64; 2],
    pub target: Point,
    pub deviation: f64,
}

/// A *shape* has a position for each of its nodes.
#[derive(Clone, Debug)]
pub(super) struct Sheet {
    pub grid: Grid,
    pub size: [f64; 2],
    /// Of the points (m).
    pub noise: f64,
    /// How far beyond the rim a point still pulls (m). What lies further is more likely a gripper.
    pub beyond_the_rim: f64,
    triangles: Vec<[usize; 3]>,
    /// Where each column of the banded matrix ends.
    ends: Vec<usize>,
    analysis: Arc<Analysis>,
}

/// The normal equations of one step.
struct Equations<'a> {
    ends: &'a [usize],
    matrix: Vec<f64>,
    descent: Vec<f64>,
}

impl Equations<'_> {
    /// Takes in a `residual` that grows as a mix of `nodes` moves in a `direction`.
    fn add(&mut self, nodes: &[(usize, f64)], direction: Point, residual: f64, weight: f64) {
        let slopes = || {
            let of_node =
                move |&(node, share): &(usize, f64)| [0, 1, 2].map(|axis| (3 * node + axis, share * direction[axis]));
            nodes.iter().flat_map(of_node).filter(|&(_, slope)| slope != 0.0)
        };
        for (column, slope) in slopes() {
            self.descent[column] -= weight * slope * residual;
            for (row, other) in slopes().filter(|&(row, _)| row <= column) {
                self.matrix[self.ends[column] - 1 - (column - row)] += weight * slope * other;
            }
        }
    }

    /// The same along each axis, for a residual of this standard `deviation`.
    fn add_vector(&mut self, nodes: &[(usize, f64)], residual: Point, deviation: f64) {
        (0..3).for_each(|axis| self.add(nodes, Point::ith(axis, 1.0), residual[axis], deviation.powi(-2)));
    }
}

impl Sheet {
    pub fn new(size: [f64; 2], noise: f64) -> Option<Self> {
        let cell = (size[0] * size[1] / CELLS).sqrt();
        let [columns, rows] = size.map(|side| (side / cell).round().clamp(2.0, 60.0) as usize + 1);
        let grid = Grid { columns, rows };
        // Bending joins nodes that are two rows apart.
        let column = |column: u32| column.saturating_sub(6 * columns as u32 + 2)..=column;
        let (mut starts, mut entries) = (vec![0], Vec::new());
        for index in 0..3 * grid.nodes() as u32 {
            entries.extend(column(index));
            starts.push(entries.len() as u32);
        }
        let ends = starts[1..].iter().map(|&end| end as usize).collect();
        let noise = noise.max(LEAST_NOISE * size[0].max(size[1]));
        Some(Self {
            grid,
            size,
            noise,
            beyond_the_rim: 2.0 * noise,
            triangles: grid.triangles().collect(),
            ends,
            analysis: Arc::new(Analysis::new(starts, entries)?),
        })
    }

    pub fn extent(&self) -> f64 {
        self.size[0].max(self.size[1])
    }

    /// The side of a cell (m).
    pub fn cell(&self) -> f64 {
        (self.size[0] * self.size[1] / CELLS).sqrt()
    }

    /// Where a site is on the flat cloth (m across and down).
    pub fn flat(&self, site: [f64; 2]) -> Vector2<f64> {
        Vector2::new(site[0] * self.size[0], site[1] * self.size[1])
    }

    pub fn flat_shape(&self, pose: &Pose) -> Vec<Point> {
        (0..self.grid.nodes()).map(|node| pose.place(self.flat(self.grid.shares(node)))).collect()
    }

    pub fn at(&self, shape: &[Point], site: [f64; 2]) -> Point {
        mix(self.grid.interpolation(site), shape)
    }

    /// The unit normal at a site.
    pub fn normal(&self, shape: &[Point], site: [f64; 2]) -> Point {
        let [across, down] = [0, 1].map(|way| {
            let beside = |by: f64| {
                std::array::from_fn(|axis| (site[axis] + f64::from(axis == way) * by / self.size[way]).clamp(0.0, 1.0))
            };
            self.at(shape, beside(self.cell())) - self.at(shape, beside(-self.cell()))
        });
        across.cross(&down).try_normalize(0.0).unwrap_or_default()
    }

    /// Each point's distance (m) from a shape.
    pub fn distances(&self, shape: &[Point], points: &[Point]) -> Vec<f64> {
        let surface = NearestSurface::new(shape, &self.triangles);
        points.iter().map(|&point| surface.foot(point).offset.norm()).collect()
    }

    /// From 0 where all points lie on a shape, to 1 where none is near it.
    pub fn misfit(&self, shape: &[Point], points: &[Point]) -> f64 {
        let each = self
            .distances(shape, points)
            .into_iter()
            .map(|distance| 1.0 - 1.0 / (1.0 + (distance / (REACH * self.noise)).powi(2)));
        each.sum::<f64>() / points.len() as f64
    }

    /// Whether a cloud with this `spacing` (m) shows the cloth at some `place`.
    pub fn is_shown(&self, place: Point, cloud: &NearestPoints, spacing: f64) -> bool {
        cloud
            .offset_of(place)
            .is_some_and(|offset| offset.norm() < spacing.max(REACH * self.noise).max(0.7 * self.cell()))
    }

    /// Keeps the cells' sides and diagonals, and the bends near those of the `usual` shape.
    fn add_stiffness(&self, equations: &mut Equations<'_>, shape: &[Point], usual: &[Point]) {
        for (node, place) in self.grid.places().enumerate() {
            let length_to =
                |other: usize| (self.flat(self.grid.shares(other)) - self.flat(self.grid.shares(node))).norm();
            for (step, strain) in [([0, 1], STRETCH), ([1, 0], STRETCH), ([1, 1], SHEAR), ([1, -1], SHEAR)] {
                let Some(other) = self.grid.beside(place, step) else { continue };
                let (side, length) = (shape[other] - shape[node], length_to(other));
                let direction = side.try_normalize(0.0).unwrap_or_default();
                equations.add(
                    &[(node, -1.0), (other, 1.0)],
                    direction,
                    side.norm() - length,
                    (strain * length).powi(-2),
                );
            }
            for way in 0..2 {
                let [Some(before), Some(after)] = [-1, 1].map(|steps| self.grid.along(place, way, steps)) else {
                    continue;
                };
                let nodes = [(self.grid.node(before), 1.0), (node, -2.0), (self.grid.node(after), 1.0), (node, 0.0)];
                let deviation = length_to(nodes[0].0).powi(2) / (FOLD * self.extent());
                equations.add_vector(&nodes, mix(nodes, shape) - mix(nodes, usual), deviation);
            }
            equations.add_vector(&[(node, 1.0)], Point::zeros(), MOVE * self.extent());
        }
    }

    /// Draws a `shape` onto the `points`, with one iteration for each of the `blurs`. In each, the points count as if their
    /// noise were that many times as large, so that a falling series finds the large forms first.
    pub fn register(
        &self,
        shape: &mut [Point],
        usual: &[Point],
        points: &[Point],
        pins: &[Pin],
        blurs: impl IntoIterator<Item = f64>,
    ) {
        let mut solver = Direct::new(Arc::clone(&self.analysis));
        for noise in blurs.into_iter().map(|blur| blur * self.noise) {
            let (matrix, descent) = (vec![0.0; self.ends[self.ends.len() - 1]], vec![0.0; self.ends.len()]);
            let mut equations = Equations { ends: &self.ends, matrix, descent };
            self.add_stiffness(&mut equations, shape, usual);
            for pin in pins {
                equations.add_vector(
                    &self.grid.interpolation(pin.site),
                    self.at(shape, pin.site) - pin.target,
                    pin.deviation,
                );
            }
            let surface = NearestSurface::new(shape, &self.triangles);
            for foot in points.iter().map(|&point| surface.foot(point)) {
                let site = [0, 1].map(|way| {
                    foot.nodes.iter().map(|&(node, weight)| weight * self.grid.shares(node)[way]).sum::<f64>()
                });
                let is_on_rim = site.iter().any(|share| !(1e-9..1.0 - 1e-9).contains(share));
                let reach = (REACH * noise).min(if is_on_rim { self.beyond_the_rim } else { f64::INFINITY });
                let weight = (noise * (1.0 + foot.offset.norm_squared() / (reach * reach))).powi(-2);
                equations.add(&foot.nodes, foot.direction, foot.offset.dot(&foot.direction), weight);
            }
            let Equations { matrix, mut descent, .. } = equations;
            if solver.factorise(&matrix, 0.0) {
                solver.solve(&mut descent, self.ends.len());
                shape
                    .iter_mut()
                    .zip(descent.chunks(3))
                    .for_each(|(node, step)| *node += Point::from_column_slice(step));
            }
        }
    }
}

/// Blurs for [`Sheet::register`] that fall from `first` to 1, and then stay there.
pub(super) fn falling(first: f64, count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |index| first.powf(1.0 - 1.5 * index as f64 / count as f64).max(1.0))
}
