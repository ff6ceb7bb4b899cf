//! Choosing a cloud's points, so that each stands for the same area and few are strays.

use crate::capture::clouds::{evenly, is_chosen};
use crate::geometry::{NearestPoints, Point};
use crate::numbers::median;
use nalgebra::Matrix3;
use std::f64::consts::PI;

/// The points of a cloud whose neighbours are looked for.
const CANDIDATES: usize = 4000;
/// A point's *radius* is the distance to the last of so many neighbours.
const NEIGHBOURS: usize = 10;
/// A stray's radius is this many times that of its neighbours, or the second times that of points which cover the cloth evenly.
const LONELY: f64 = 2.0;
const SPARSE: f64 = 4.0;
/// No point stands for more than would one of this many times that even radius.
const WIDEST: f64 = 1.25;

#[derive(Debug)]
pub(super) struct Thinned {
    pub points: Vec<Point>,
    /// The side of the square that each stands for (m).
    pub spacing: f64,
    /// The standard deviation of points about the surface (m), if there are enough to tell.
    pub noise: Option<f64>,
}

/// The standard deviation of some points about their best plane, which takes three of their degrees of freedom.
fn roughness(points: &[Point]) -> Option<f64> {
    let centre = points.iter().sum::<Point>() / points.len() as f64;
    let scatter: Matrix3<f64> = points.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
    let least = scatter.try_symmetric_eigen(1e-12, 100)?.eigenvalues.min();
    Some((least.max(0.0) / (points.len() - 3) as f64).sqrt())
}

/// A cloth of this `area` (m²) that is wholly in view keeps about `count` points. What is small keeps few, however dense it is.
pub(super) fn thin(points: &[Point], area: f64, count: usize) -> Thinned {
    let cloud = NearestPoints::new(evenly(points, CANDIDATES).collect());
    let total = cloud.points.len();
    let spacing = (area / count.min(total).max(1) as f64).sqrt();
    if total <= NEIGHBOURS {
        return Thinned { points: Vec::new(), spacing, noise: None };
    }
    // The nearest is the point itself.
    let near: Vec<_> = cloud.points.iter().map(|&point| cloud.nearest(point, NEIGHBOURS + 1)).collect();
    let radius = |index: usize| near[index][NEIGHBOURS].0;
    let even = (NEIGHBOURS as f64 * area / (PI * total as f64)).sqrt();
    let is_kept = |&index: &usize| {
        let of_neighbours = median(near[index][1..].iter().map(|&(_, other)| radius(other))).unwrap_or_default();
        let is_stray = radius(index) > (LONELY * of_neighbours).min(SPARSE * even);
        let own_area = PI * radius(index).min(WIDEST * even).powi(2) / NEIGHBOURS as f64;
        !is_stray && is_chosen(index, own_area / area * count as f64)
    };
    let kept: Vec<usize> = (0..total).filter(is_kept).collect();
    let round =
        |&index: &usize| roughness(&near[index].iter().map(|&(_, other)| cloud.points[other]).collect::<Vec<_>>());
    Thinned {
        noise: median(kept.iter().filter_map(round)),
        points: kept.iter().map(|&index| cloud.points[index]).collect(),
        spacing,
    }
}
