//! Finds rows and columns among unlabelled points that lie roughly in a plane.

use crate::geometry::Point;
use crate::numbers::{median, quantile};
use nalgebra::Matrix3;

#[derive(Clone, Debug)]
pub(in crate::capture) struct Lattice {
    /// Columns and rows.
    pub shape: [usize; 2],
    /// For each point its [column, row], unless it is off the grid.
    pub cells: Vec<Option<[usize; 2]>>,
    /// The directions in which the column and the row numbers rise.
    pub axes: [Point; 2],
}

/// The distance and the direction from some of the points to their nearest neighbours.
fn nearest_steps(points: &[Point]) -> Vec<Point> {
    let nearest = |point: &Point| {
        points
            .iter()
            .map(|other| other - point)
            .filter(|step| step.norm() > 0.0)
            .min_by(|a, b| a.norm_squared().total_cmp(&b.norm_squared()))
    };
    points.iter().step_by(points.len().div_ceil(200)).filter_map(nearest).collect()
}

/// Numbers the runs of `values` that have no gap wider than `gap`, in rising order.
fn cluster(values: &[f64], gap: f64) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut groups = vec![0; values.len()];
    for pair in order.windows(2) {
        groups[pair[1]] = groups[pair[0]] + usize::from(values[pair[1]] - values[pair[0]] > gap);
    }
    groups
}

impl Lattice {
    pub fn find(points: &[Point]) -> Option<Self> {
        if points.len() < 4 {
            return None;
        }
        let centre = points.iter().sum::<Point>() / points.len() as f64;
        let scatter: Matrix3<f64> = points.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
        let eigen = scatter.try_symmetric_eigen(1e-12, 1000)?;
        let flattest = eigen.eigenvalues.imin();
        let [first, second] = [1, 2].map(|offset| Point::from(eigen.eigenvectors.column((flattest + offset) % 3)));
        let steps = nearest_steps(points);
        // Steps along a lattice agree in four times their angle.
        let angles = steps.iter().map(|step| (4.0 * step.dot(&second).atan2(step.dot(&first))).sin_cos());
        let (sines, cosines) = angles.fold((0.0, 0.0), |sums, (sine, cosine)| (sums.0 + sine, sums.1 + cosine));
        let (sine, cosine) = (f64::atan2(sines, cosines) / 4.0).sin_cos();
        let axes = [first * cosine + second * sine, second * cosine - first * sine];
        let spacing = median(steps.iter().map(Point::norm))?;
        [0.4, 0.25, 0.55].into_iter().find_map(|share| Self::along(points, axes, share * spacing))
    }

    fn along(points: &[Point], axes: [Point; 2], gap: f64) -> Option<Self> {
        let groups = axes.map(|axis| cluster(&points.iter().map(|point| point.dot(&axis)).collect::<Vec<_>>(), gap));
        // A line that is no more than half full is made of strays, such as markers on the hands.
        let numbers = groups.each_ref().map(|groups| {
            let mut sizes = vec![0; groups.iter().max().map_or(0, |last| last + 1)];
            groups.iter().for_each(|&group| sizes[group] += 1);
            let fullest = sizes.iter().copied().max().unwrap_or(0);
            let mut kept = 0;
            let number = |&size: &usize| {
                let is_line = 2 * size > fullest;
                kept += usize::from(is_line);
                is_line.then(|| kept - 1)
            };
            sizes.iter().map(number).collect::<Vec<_>>()
        });
        let shape = numbers.each_ref().map(|numbers| numbers.iter().flatten().count());
        let cells: Vec<_> = (0..points.len())
            .map(|point| Some([numbers[0][groups[0][point]]?, numbers[1][groups[1][point]]?]))
            .collect();
        let (placed, distinct) =
            (cells.iter().flatten().count(), cells.iter().flatten().collect::<std::collections::HashSet<_>>().len());
        let is_grid = shape.iter().all(|&count| count >= 2)
            && placed == distinct
            && 4 * placed >= 3 * points.len().max(shape[0] * shape[1]);
        is_grid.then_some(Self { shape, cells, axes })
    }

    /// The eight ways to number the same grid.
    pub fn symmetries(&self) -> impl Iterator<Item = Self> {
        (0..8usize).map(|bits| {
            let mut turned = self.clone();
            for way in (0..2).filter(|way| bits >> way & 1 == 1) {
                turned.axes[way] *= -1.0;
                turned.cells.iter_mut().flatten().for_each(|cell| cell[way] = self.shape[way] - 1 - cell[way]);
            }
            if bits >= 4 {
                turned.axes.reverse();
                turned.shape.reverse();
                turned.cells.iter_mut().flatten().for_each(|cell| cell.reverse());
            }
            turned
        })
    }

    /// The length of the longest row and of the longest column, each from point to point. Folds shorten
    /// the others, and [`Self::extent`] more still. The longest tenth may have strays.
    pub fn lengths(&self, points: &[Point]) -> [f64; 2] {
        [0, 1].map(|way| {
            let length = |line: usize| {
                let placed = self.cells.iter().zip(points).filter_map(|(cell, &point)| Some(((*cell)?, point)));
                let mut on_line: Vec<_> = placed.filter(|(cell, _)| cell[1 - way] == line).collect();
                on_line.sort_by_key(|(cell, _)| cell[way]);
                let length: f64 = on_line.windows(2).map(|pair| (pair[1].1 - pair[0].1).norm()).sum();
                let steps = on_line.last()?.0[way] - on_line[0].0[way];
                (steps > 0).then(|| length * (self.shape[way] - 1) as f64 / steps as f64)
            };
            quantile((0..self.shape[1 - way]).filter_map(length), 0.9).unwrap_or_default()
        })
    }

    /// The mean distance from the first column to the last, and from the first row to the last.
    pub fn extent(&self, points: &[Point]) -> [f64; 2] {
        [0, 1].map(|way| {
            let line = |number: usize| {
                let on_line =
                    self.cells.iter().zip(points).filter(|(cell, _)| cell.is_some_and(|cell| cell[way] == number));
                median(on_line.map(|(_, point)| point.dot(&self.axes[way]))).unwrap_or_default()
            };
            line(self.shape[way] - 1) - line(0)
        })
    }
}
