//! Point clouds, one a frame, whatever files they came from.

use crate::geometry::{Bounds, Point};
use crate::numbers::quantile;
use crate::scene::{Axis, Unit};
use serde::{Deserialize, Serialize};

/// No fit needs more of one cloud, even if the cloth is a small part of it.
const MOST_POINTS: usize = 50_000;
/// Some cameras write a point that they could not measure as a number beyond this.
const ABSURD: f32 = 1e12;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cloud {
    /// In s, or a frame's number.
    pub time: f64,
    /// An even choice of the measured points, and how many of those there were.
    pub points: Vec<[f32; 3]>,
    pub count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Clouds {
    /// In rising order of time.
    pub frames: Vec<Cloud>,
    pub unit: Option<Unit>,
    /// Frames whose files are not there, or hold nothing that can be read.
    pub missing: usize,
}

/// Whether the item with this `index` is among an even `share` of all. Steps of the golden ratio never fall in
/// with the rows of a picture, as every n-th item would.
pub(super) fn is_chosen(index: usize, share: f64) -> bool {
    (index as f64 * 0.618_033_988_749_895).fract() < share
}

/// About `most` of some items, or all if they are fewer.
pub(crate) fn evenly<T: Copy>(items: &[T], most: usize) -> impl Iterator<Item = T> {
    let share = most as f64 / items.len() as f64;
    items.iter().enumerate().filter(move |&(index, _)| is_chosen(index, share)).map(|(_, &item)| item)
}

impl Cloud {
    /// The most memory that one takes.
    pub const BYTES: usize = MOST_POINTS * size_of::<[f32; 3]>();

    /// Leaves out what a camera writes where it has measured nothing: NaN, infinity, or the origin.
    pub fn new(time: f64, mut points: Vec<[f32; 3]>) -> Self {
        points.retain(|point| *point != [0.0; 3] && point.iter().all(|value| value.abs() < ABSURD));
        Self { time, count: points.len(), points: evenly(&points, MOST_POINTS).collect() }
    }

    pub fn positions(&self) -> impl Iterator<Item = Point> + Clone {
        self.points.iter().map(|point| Point::from(point.map(f64::from)))
    }
}

impl Clouds {
    pub fn times(&self) -> Vec<f64> {
        self.frames.iter().map(|cloud| cloud.time).collect()
    }

    /// The box that holds all but the wildest points.
    pub fn bounds(&self) -> Bounds {
        let some: Vec<[f32; 3]> = self.frames.iter().flat_map(|cloud| evenly(&cloud.points, 500)).collect();
        let [low, high] = [0.01, 0.99].map(|share| {
            Point::from_fn(|axis, _| quantile(some.iter().map(|point| point[axis].into()), share).unwrap_or_default())
        });
        Bounds { low, high }
    }

    /// In metres from a `unit`, with `up` turned to Z, and each time changed by `retime`. Only the points that `keep` takes are left.
    pub fn converted(&self, unit: Unit, up: Axis, retime: impl Fn(f64) -> f64, keep: impl Fn(Point) -> bool) -> Self {
        let convert = |cloud: &Cloud| {
            let points = cloud.positions().map(|point| up.to_z_up(point / unit.per_metre()));
            let points = points.filter(|&point| keep(point)).map(|point| point.cast().into()).collect();
            Cloud { time: retime(cloud.time), points, count: cloud.count }
        };
        Self { frames: self.frames.iter().map(convert).collect(), unit: Some(Unit::Metre), missing: self.missing }
    }
}
