//! Markers on a garment. Each sits where the mesh at rest is nearest to it in the first frame.

use super::sites::Site;
use crate::capture::recording::{Recording, Track};
use crate::error::{Error, Result};
use crate::geometry::{Bounds, NearestSurface};
use crate::scene::Spec;

/// A marker that is further from the mesh than this share of its size is not on it.
const REACH: f64 = 0.03;

pub(super) fn attach(scene: &Spec, recording: &Recording) -> Result<Vec<Option<Site>>> {
    let (points, reach) = (scene.rest_points(&scene.pose()), REACH * scene.extent());
    let (surface, Bounds { low, high }) =
        (NearestSurface::new(&points, &scene.topology().triangles()), Bounds::around(points.iter().copied()));
    let first =
        recording.tracks.iter().filter_map(|track| track.seen().next()).map(|seen| seen.time).fold(f64::MAX, f64::min);
    let site = |track: &Track| {
        let marker = track.median_until(first)?;
        let foot = Some(surface.foot(marker)).filter(|foot| foot.offset.norm() < reach)?;
        let shares =
            (marker - low).remove_row((high - low).imin()).component_div(&nalgebra::Vector2::from(scene.size()));
        Some(Site { shares: shares.map(|share| share.clamp(0.0, 1.0)).into(), cell: None, nodes: foot.nodes })
    };
    let sites: Vec<_> = recording.tracks.iter().map(site).collect();
    let problem =
        "no marker starts on the garment; a take must open in the mesh's pose, so check cloth.origin and the unit";
    if sites.iter().any(Option::is_some) { Ok(sites) } else { Err(Error::input(&recording.name, problem)) }
}
