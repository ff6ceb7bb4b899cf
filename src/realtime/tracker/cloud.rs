//! Sightings from a point cloud: one for each patch of the cloth that it shows.

use super::sighting::Sighting;
use crate::capture::evenly;
use crate::geometry::{NearestSurface, Point, mix};
use crate::realtime::cloth::Cloth;
use std::collections::BTreeMap;

const MOST_POINTS: usize = 1500;
/// As shares of the cloth's size: the side of a patch, and how far off a point may be.
const PATCH: f64 = 0.15;
const REACH: f64 = 0.2;
/// A patch with fewer points may have strays alone.
const FEWEST: usize = 5;

/// Each patch's is its point with the median distance along the normal, which strays and noise hardly move.
pub(super) fn sightings(cloth: &Cloth, points: &[[f64; 3]]) -> Vec<Sighting> {
    let spec = &cloth.scene().spec;
    let (nodes, rest): (Vec<Point>, _) =
        ((0..spec.nodes()).map(|node| cloth.at(node)).collect(), spec.rest_points(&spec.pose()));
    let (surface, extent) = (NearestSurface::new(&nodes, &spec.topology().triangles()), spec.extent());
    let mut patches = BTreeMap::<[i64; 3], Vec<(f64, Sighting)>>::new();
    for position in evenly(points, MOST_POINTS).map(Point::from).filter(|point| point.norm().is_finite()) {
        let foot = surface.foot(position);
        let sighting = Sighting { nodes: foot.nodes, position };
        let normal = sighting.mix(|node| cloth.physics.particles.normal.vector(0, node).cast());
        if foot.offset.norm() < REACH * extent {
            let patch = (mix(foot.nodes, &rest) - rest[0]).map(|length| (length / (PATCH * extent)).round() as i64);
            patches.entry(patch.into()).or_default().push((foot.offset.dot(&normal), sighting));
        }
    }
    let middle = |mut patch: Vec<(f64, Sighting)>| {
        let half = patch.len() / 2;
        patch.select_nth_unstable_by(half, |a, b| a.0.total_cmp(&b.0)).1.1
    };
    patches.into_values().filter(|patch| patch.len() >= FEWEST).map(middle).collect()
}
