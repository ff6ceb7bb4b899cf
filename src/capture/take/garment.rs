//! Markers on a garment. Each sits where the mesh at rest is nearest to it in the first frame.

use super::sites::Site;
use crate::capture::recording::{Recording, Track};
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Meeting, Point, Tree};
use crate::kernel::Vec3;
use crate::scene::Spec;

/// A marker that is further from the mesh than this share of its size is not on it.
const REACH: f64 = 0.03;

pub(super) fn attach(scene: &Spec, recording: &Recording) -> Result<Vec<Option<Site>>> {
    let (points, reach) = (scene.rest_points(&scene.pose()), REACH * scene.extent());
    let (tree, Bounds { low, high }) =
        (Tree::fixed(scene.topology().triangles(), &points), Bounds::around(points.iter().copied()));
    let first =
        recording.tracks.iter().filter_map(|track| track.seen().next()).map(|seen| seen.time).fold(f64::MAX, f64::min);
    let site = |track: &Track| {
        let (marker, mut nearest): (Point, _) = (track.median_until(first)?, (reach, None));
        tree.near(&Bounds::around([marker]).grown(reach), &mut |[a, b, c]| {
            let corners = [marker, points[a], points[b], points[c]].map(|point| Vec3(point.into()));
            let (region, distance) = Meeting::PointTriangle.closest(corners);
            if distance < nearest.0 {
                let weights = Meeting::PointTriangle.weights(region, corners);
                nearest = (distance, Some([(a, -weights[1]), (b, -weights[2]), (c, -weights[3]), (a, 0.0)]));
            }
        });
        let shares =
            (marker - low).remove_row((high - low).imin()).component_div(&nalgebra::Vector2::from(scene.size()));
        Some(Site { shares: shares.map(|share| share.clamp(0.0, 1.0)).into(), cell: None, nodes: nearest.1? })
    };
    let sites: Vec<_> = recording.tracks.iter().map(site).collect();
    let problem =
        "no marker starts on the garment; a take must open in the mesh's pose, so check cloth.origin and the unit";
    if sites.iter().any(Option::is_some) { Ok(sites) } else { Err(Error::input(&recording.name, problem)) }
}
