//! Following the cloth from cloud to cloud, by its shape alone.

use super::opening::Opening;
use super::sheet::{Pin, falling};
use crate::capture::recording::{Sample, Track};
use crate::geometry::{NearestPoints, Point};
use crate::numbers::{median, root_mean};
use crate::work::Task;

/// The share of its last move that the cloth is expected to make again, and the share of its bends that it is expected to keep.
const MOMENTUM: f64 = 0.7;
const KEPT_BENDS: f64 = 0.7;
/// As shares of the cloth's size: the noise that the first iteration in a frame allows for, how far the cloth may
/// slide along itself unforeseen, and how far a log may be off.
const FIRST_NOISE: f64 = 0.015;
const SLIDE: f64 = 0.025;
const LOG_ERROR: f64 = 0.005;
/// A tracked place wanders along the cloth by up to this share of its size.
const WANDER: f64 = 0.012;

/// The top of a cloud is so many of its points. It counts if the cloud has this share of the points of the fullest.
const TOP: usize = 7;
const ENOUGH_FOR_A_TOP: f64 = 0.1;

/// One cloud, as a fit uses it.
#[derive(Debug)]
pub(crate) struct Frame {
    /// In s.
    pub time: f64,
    pub cloud: NearestPoints,
    /// The side of the square that each point stands for (m).
    pub(super) spacing: f64,
}

/// A site on the cloth, with how far it has moved by each frame.
pub(super) type Lead = ([f64; 2], Vec<Point>);

/// The shape in each of the `frames`. Those up to the time `rest_end` (s) have the opening's.
pub(super) fn track(
    Opening { sheet, shape, .. }: &Opening,
    frames: &[Frame],
    rest_end: f64,
    leads: &[Lead],
) -> Vec<Vec<Point>> {
    let (task, mut shapes) =
        (Task::new("following the cloth through the clouds", frames.len()), Vec::<Vec<Point>>::new());
    let mut sheet = sheet.clone();
    sheet.beyond_the_rim = SLIDE * sheet.extent();
    for (index, frame) in frames.iter().enumerate() {
        task.reach(index);
        if frame.time <= rest_end {
            shapes.push(shape.clone());
            continue;
        }
        let [last, before] = [1, 2].map(|back| index.checked_sub(back).map_or(shape, |earlier| &shapes[earlier]));
        let mut next: Vec<Point> =
            last.iter().zip(before).map(|(last, before)| last + (last - before) * MOMENTUM).collect();
        let usual: Vec<Point> = last.iter().map(|node| node * KEPT_BENDS).collect();
        let pin = |(site, moves): &Lead| Pin {
            site: *site,
            target: sheet.at(shape, *site) + moves[index],
            deviation: LOG_ERROR * sheet.extent(),
        };
        let (pins, first) = (leads.iter().map(pin).collect::<Vec<_>>(), FIRST_NOISE * sheet.extent() / sheet.noise);
        sheet.register(&mut next, &usual, &frame.cloud.points, &pins, falling(first, 7));
        shapes.push(next);
    }
    shapes
}

/// A log for grips that have none, each with its marker's name and its site, from the tracked `shapes`.
///
/// A cloth hardly stretches, so grips that wandered against each other would wrench it. Along each axis, their
/// common move and each one's own count only if they are more than tracking's errors.
pub(super) fn log(
    Opening { sheet, shape, .. }: &Opening,
    frames: &[Frame],
    shapes: &[Vec<Point>],
    grips: &[(&str, [f64; 2])],
) -> Vec<Track> {
    let moves = |site: [f64; 2]| shapes.iter().map(move |later| sheet.at(later, site) - sheet.at(shape, site));
    let clear = |moves: Vec<Point>| -> Vec<Point> {
        let is_clear = Point::from_fn(|axis, _| {
            f64::from(root_mean(moves.iter().map(|by| by[axis].powi(2))) > WANDER * sheet.extent())
        });
        moves.iter().map(|by| by.component_mul(&is_clear)).collect()
    };
    let mut common = vec![Point::zeros(); frames.len()];
    for &(_, site) in grips {
        common.iter_mut().zip(moves(site)).for_each(|(sum, by)| *sum += by / grips.len() as f64);
    }
    let clear_common = clear(common.clone());
    let track = |&(name, site): &(&str, [f64; 2])| {
        let own = clear(moves(site).zip(&common).map(|(by, common)| by - common).collect());
        let sample = |index: usize| Sample {
            time: frames[index].time,
            position: sheet.at(shape, site) + clear_common[index] + own[index],
        };
        Track { name: name.to_owned(), samples: (0..frames.len()).map(sample).collect() }
    };
    grips.iter().map(track).collect()
}

/// A log for the one grip, with the marker `name`, by which a cloth is lifted into view. It is at the top of the
/// clouds, and starts at their lowest height.
pub(super) fn log_of_lift(name: &str, frames: &[Frame], up: Point) -> Option<Track> {
    let most = frames.iter().map(|frame| frame.cloud.points.len()).max()?;
    let least = TOP.max((ENOUGH_FOR_A_TOP * most as f64) as usize);
    let top = |frame: &Frame| {
        let mut points = frame.cloud.points.clone();
        points.sort_by(|a, b| b.dot(&up).total_cmp(&a.dot(&up)));
        let position = Point::from_fn(|axis, _| median(points[..TOP].iter().map(|at| at[axis])).unwrap_or_default());
        Sample { time: frame.time, position }
    };
    let mut samples: Vec<Sample> =
        frames[1..].iter().filter(|frame| frame.cloud.points.len() >= least).map(top).collect();
    let lowest = frames.iter().flat_map(|frame| &frame.cloud.points).map(|at| at.dot(&up)).reduce(f64::min)?;
    let first = samples.first()?.position;
    samples.insert(0, Sample { time: frames[0].time, position: first + up * (lowest - first.dot(&up)) });
    Some(Track { name: name.to_owned(), samples })
}
