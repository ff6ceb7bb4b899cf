//! The flat cloth that best covers a cloud.

use crate::geometry::Point;
use crate::numbers::{median, quantile};
use crate::scene::Pose;
use nalgebra::Matrix3;

/// The share of the points at each end of an axis that do not count for its extent.
const FRINGE: f64 = 0.005;
/// A cloth that is within this angle (rad) of upright is taken to be so. Its folds blur its outline by as much.
const UPRIGHT: f64 = 0.17;
/// Clouds that are shorter than the cloth by more than this share show only part of it.
const PART: f64 = 0.1;
/// The ends of the cloth are looked for in so many strips.
const STRIPS: usize = 9;

/// Where a grip holds the cloth, as shares of its width and height, and where the log has that grip.
pub(super) type Hold = ([f64; 2], Option<Point>);

fn span(values: impl Iterator<Item = f64> + Clone) -> [f64; 2] {
    [FRINGE, 1.0 - FRINGE].map(|share| quantile(values.clone(), share).unwrap_or_default())
}

/// The sides of the smallest rectangle round the points, and the normal of its plane. `down` is gravity's direction, or zero.
fn rectangle(points: &[Point], down: Point) -> Option<[Point; 3]> {
    let centre = points.iter().sum::<Point>() / points.len() as f64;
    let scatter: Matrix3<f64> = points.iter().map(|point| (point - centre) * (point - centre).transpose()).sum();
    let eigen = Some(scatter).filter(|_| points.len() > 3)?.try_symmetric_eigen(1e-12, 1000)?;
    let [normal, first, second] =
        [0, 1, 2].map(|offset| Point::from(eigen.eigenvectors.column((eigen.eigenvalues.imin() + offset) % 3)));
    let turned = |degrees: u32| {
        let (sine, cosine) = f64::from(degrees).to_radians().sin_cos();
        [first * cosine + second * sine, second * cosine - first * sine]
    };
    let area = |sides: &[Point; 2]| {
        sides
            .iter()
            .map(|side| span(points.iter().map(|point| point.dot(side))))
            .map(|[low, high]| high - low)
            .product::<f64>()
    };
    let (_, [first, second]) =
        (0..90).map(turned).map(|sides| (area(&sides), sides)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let is_upright = first.dot(&down).abs().max(second.dot(&down).abs()) > UPRIGHT.cos();
    let level = normal.cross(&down).normalize();
    Some(if is_upright { [level, down, level.cross(&down)] } else { [first, second, normal] })
}

/// Where along one axis the cloth begins, and by what share of its `length` the points are longer. Their `places` are along that axis
/// and across it. Where the cloth's ends leave play, its `holds` decide: each a share of the length, and perhaps a place.
fn begin(mut places: Vec<[f64; 2]>, length: f64, holds: &[(f64, Option<f64>)]) -> (f64, f64) {
    places.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let [lowest, highest] = span(places.iter().map(|place| place[0]));
    let within =
        |first: usize| first..places.partition_point(|place| place[0] <= places[first][0] + (1.0 + PART) * length);
    let fullest = (0..places.len()).map(within).max_by_key(ExactSizeIterator::len).unwrap_or_default();
    // A gripper or a hidden corner moves the ends of a few strips only.
    let kept = &mut places[fullest];
    kept.sort_by(|a, b| a[1].total_cmp(&b[1]));
    let ends: Vec<_> =
        kept.chunks(kept.len().div_ceil(STRIPS)).map(|strip| span(strip.iter().map(|place| place[0]))).collect();
    let [low, high] = [0, 1].map(|end| median(ends.iter().map(|ends| ends[end])).unwrap_or_default());
    let play = length - (high - low);
    let wanted = holds.iter().map(|&(share, place)| place.map_or(low - share * play, |place| place - share * length));
    let start = if play < PART * length || holds.is_empty() {
        low - play / 2.0
    } else {
        (wanted.sum::<f64>() / holds.len() as f64).clamp(low - play, low)
    };
    (start, (highest - lowest) / length - 1.0)
}

/// Of the eight ways to lay the cloth on the points, the one that suits its size, its grips and the axes of its `own` pose.
pub(super) fn covering(size: [f64; 2], own: &Pose, gravity: Point, points: &[Point], holds: &[Hold]) -> Option<Pose> {
    let gravity = gravity.try_normalize(0.0).unwrap_or_default();
    let [first, second, normal] = rectangle(points, gravity)?;
    let level = normal * quantile(points.iter().map(|point| point.dot(&normal)), 0.5)?;
    let laid = |bits: usize| {
        let signed = |side: Point, bit: usize| if bits & bit == 0 { side } else { -side };
        let axes = if bits < 4 { [signed(first, 1), signed(second, 2)] } else { [signed(second, 1), signed(first, 2)] };
        let [(left, wider), (top, taller)] = [0, 1].map(|way| {
            let holds: Vec<_> =
                holds.iter().map(|(site, marker)| (site[way], marker.map(|at| at.dot(&axes[way])))).collect();
            begin(
                points.iter().map(|point| [way, 1 - way].map(|way| point.dot(&axes[way]))).collect(),
                size[way],
                &holds,
            )
        });
        let pose = Pose { origin: level + axes[0] * left + axes[1] * top, across: axes[0], down: axes[1] };
        let place = |site: [f64; 2]| pose.site(size, site);
        // A grip without a log is likely to be above what it holds.
        let astray = |&(site, marker): &Hold| {
            marker.map_or((place(site) - place([0.5; 2])).dot(&gravity), |at| (place(site) - at).norm())
        };
        let of_grips = holds.iter().map(astray).sum::<f64>() / (size[0].max(size[1]) * holds.len().max(1) as f64);
        // Part of a cloth may be hidden, so to be too short counts for less than to be too long.
        let of_size: f64 = [wider, taller].iter().map(|excess| (4.0 * excess).max(-excess)).sum();
        let of_axes = 0.1 * pose.across.dot(&(own.across + Point::y() * 0.5)) + 0.3 * pose.down.dot(&own.down);
        (5.0 * of_grips + of_size - of_axes, pose)
    };
    (0..8).map(laid).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, pose)| pose)
}
