//! Marker tracks or point clouds, whatever file they came from.

use super::clouds::Clouds;
use super::force_log::ForceLog;
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Point};
use crate::numbers::{median, number, quantile, sum_up};
use crate::scene::{Axis, Unit};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The name of the format that yarnfit itself writes, whose lengths are metres unless it says otherwise.
pub(super) const TIDY: &str = "tidy CSV";
/// The format that writes every hidden marker as 0, 0, 0.
pub(super) const QUALISYS: &str = "Qualisys TSV";
/// Numbers that span more than this are not taken for metres unless the user says so.
const LARGEST_LIKELY_SPAN: f64 = 50.0;
/// A robot's log that spans more than this is not in metres.
const LARGEST_LIKELY_REACH: f64 = 5.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub time: f64,
    /// NaN while the marker is hidden.
    pub position: Point,
}

impl Sample {
    pub const HIDDEN: Point = Point::new(f64::NAN, f64::NAN, f64::NAN);

    pub fn is_seen(&self) -> bool {
        !self.position.x.is_nan()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Track {
    pub name: String,
    /// In rising order of time.
    pub samples: Vec<Sample>,
}

impl Track {
    pub fn new(name: impl ToString) -> Self {
        Self { name: name.to_string(), samples: Vec::new() }
    }

    pub fn seen(&self) -> impl DoubleEndedIterator<Item = &Sample> + Clone {
        self.samples.iter().filter(|sample| sample.is_seen())
    }

    /// The median position up to a time, if the marker is seen by then.
    pub fn median_until(&self, time: f64) -> Option<Point> {
        let axis = |axis: usize| {
            median(self.seen().take_while(|sample| sample.time <= time).map(|sample| sample.position[axis]))
        };
        Some(Point::new(axis(0)?, axis(1)?, axis(2)?))
    }
}

/// The motion of some markers, or a point cloud for each frame, in the unit and the axes of its source.
#[derive(Clone, Debug)]
pub struct Recording {
    pub(crate) name: String,
    pub(crate) format: String,
    /// Beside clouds, these and their unit are the robot's log.
    pub(crate) tracks: Vec<Track>,
    pub(crate) clouds: Option<Arc<Clouds>>,
    pub(crate) unit: Option<Unit>,
    /// The axis that the file has up, or that its capture system usually has, where that is not Z.
    pub(crate) usual_up: Option<Axis>,
    /// Frames a second, where the source states it.
    pub(crate) rate: Option<f64>,
    /// Whether times are seconds, and not frame numbers.
    pub(crate) has_times: bool,
    /// Whether the times were bare numbers, which may count in another unit.
    pub(crate) assumes_seconds: bool,
    /// What sensors in the grips measured meanwhile.
    pub(crate) forces: Option<Arc<ForceLog>>,
    pub(crate) prediction_error: Option<f64>,
    pub(crate) warnings: Vec<String>,
}

/// What a recording holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The file format's name.
    pub format: String,
    /// Times at which the markers are sampled. A marker on a clock of its own adds none.
    pub frames: usize,
    /// How many markers there are.
    pub markers: usize,
    /// Frames a second, if the file has times.
    pub rate: Option<f64>,
    /// The unit of length, if the file gives one.
    pub unit: Option<Unit>,
    /// The axis that a fit takes as up unless it is told another, if that is not Z.
    pub up: Option<Axis>,
    /// Marker-frames without a position, or frames without a cloud.
    pub missing: usize,
    /// Of point clouds: the fewest points in a frame, the median, and the most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<[usize; 3]>,
    /// Of point clouds: the lowest and the highest corner of the box that holds nearly all points, in their own unit and axes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[[f64; 3]; 2]>,
    /// The markers' names.
    pub names: Vec<String>,
    /// What was odd about the file.
    pub warnings: Vec<String>,
}

/// What a file does not say, or says wrongly.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Conversion {
    /// The unit of the file's lengths.
    pub unit: Option<Unit>,
    /// The file's upward axis, which becomes Z. Without it the axes stay as they are.
    pub up: Option<Axis>,
    /// Frames a second, for a file without times.
    pub rate: Option<f64>,
    /// Of point clouds, only what lies between these two corners is kept (m, with Z up).
    pub within: Option<[[f64; 3]; 2]>,
    /// Of point clouds, only what lies above this height is kept (m).
    pub table: Option<f64>,
}

impl Recording {
    pub(crate) fn new(name: &str, format: &str, tracks: Vec<Track>) -> Self {
        Self {
            name: name.to_owned(),
            format: format.to_owned(),
            tracks,
            clouds: None,
            forces: None,
            prediction_error: None,
            unit: None,
            usual_up: None,
            rate: None,
            has_times: true,
            assumes_seconds: false,
            warnings: Vec::new(),
        }
    }

    /// Every `(time, marker, position)`, by time and then in the markers' order.
    pub fn samples(&self) -> impl Iterator<Item = (f64, &str, Option<[f64; 3]>)> {
        let mut all: Vec<_> =
            self.tracks.iter().flat_map(|track| track.samples.iter().map(move |sample| (track, sample))).collect();
        all.sort_by(|a, b| a.1.time.total_cmp(&b.1.time));
        all.into_iter()
            .map(|(track, sample)| (sample.time, track.name.as_str(), sample.is_seen().then(|| sample.position.into())))
    }

    /// What was odd about the file, and what was assumed or repaired.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// For what [`predict`](crate::predict) or [`track`](crate::track) returns: its RMS distance (m) from the take's markers or points.
    pub fn prediction_error(&self) -> Option<f64> {
        self.prediction_error
    }

    /// The times that markers share, and for each track whether it keeps to them.
    pub(crate) fn frames(&self) -> (Vec<f64>, Vec<bool>) {
        let times = |track: usize| self.tracks[track].samples.iter().map(|sample| sample.time);
        // Most formats have one row for each frame, and then nothing needs sorting.
        if self.tracks.len() > 1 && (1..self.tracks.len()).all(|track| times(track).eq(times(0))) {
            return (times(0).collect(), vec![true; self.tracks.len()]);
        }
        let sorted_times = |on_clock: &[bool]| {
            let tracks = self.tracks.iter().zip(on_clock).filter(|&(_, &on_clock)| on_clock);
            let mut times: Vec<f64> =
                tracks.flat_map(|(track, _)| track.samples.iter().map(|sample| sample.time)).collect();
            times.sort_by(f64::total_cmp);
            times
        };
        let all = sorted_times(&vec![true; self.tracks.len()]);
        let is_shared =
            |sample: &&Sample| all.get(all.partition_point(|&time| time < sample.time) + 1) == Some(&sample.time);
        let mut on_clock: Vec<bool> = self
            .tracks
            .iter()
            .map(|track| 2 * track.samples.iter().filter(is_shared).count() > track.samples.len())
            .collect();
        if !on_clock.contains(&true) {
            on_clock.fill(true);
        }
        let mut frames = sorted_times(&on_clock);
        frames.dedup();
        (frames, on_clock)
    }

    /// Counts, rate and unit.
    pub fn summary(&self) -> Summary {
        let summary = self.summary_of_markers();
        let Some(clouds) = &self.clouds else { return summary };
        let counts = || clouds.frames.iter().filter(|cloud| cloud.count > 0).map(|cloud| cloud.count as f64);
        let Bounds { low, high } = clouds.bounds();
        let unit = clouds.unit.or(((high - low).max() <= LARGEST_LIKELY_SPAN).then_some(Unit::Metre));
        let lacks = [
            (unit.is_none(), "the clouds are too large for metres; set recording.unit"),
            (!self.has_times, "the folder has no times.csv; set recording.rate"),
        ];
        let lacks = lacks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, warning)| warning.to_owned());
        Summary {
            frames: clouds.frames.len(),
            rate: self.rate.or(measured_rate(&clouds.times()).filter(|_| self.has_times)),
            unit,
            missing: clouds.missing,
            points: Some([0.0, 0.5, 1.0].map(|share| quantile(counts(), share).unwrap_or_default() as usize)),
            bounds: Some([low.into(), high.into()]),
            warnings: self.warnings.iter().cloned().chain(lacks).collect(),
            ..summary
        }
    }

    fn summary_of_markers(&self) -> Summary {
        let (frames, on_clock) = self.frames();
        let mut warnings = self.warnings.clone();
        let mut missing = 0;
        for (track, on_clock) in self.tracks.iter().zip(on_clock) {
            missing += if on_clock { frames.len() } else { track.samples.len() } - track.seen().count();
            if !on_clock {
                warnings.push(format!("`{}` has {} samples at times of its own", track.name, track.samples.len()));
            }
        }
        let is_tidy_in_metres = self.format == TIDY && self.span() <= LARGEST_LIKELY_SPAN;
        let unit = self.unit.or(is_tidy_in_metres.then_some(Unit::Metre));
        warnings.extend(
            unit.is_none().then(|| "the file gives no unit; set recording.unit, or pass --unit to convert".to_owned()),
        );
        warnings.extend(
            (!self.has_times)
                .then(|| "the file gives no times; set recording.rate, or pass --rate to convert".to_owned()),
        );
        let measured = measured_rate(&frames).filter(|_| self.has_times);
        Summary {
            format: self.format.clone(),
            frames: frames.len(),
            markers: self.tracks.len(),
            rate: self.rate.or(measured),
            unit,
            up: self.usual_up,
            missing,
            points: None,
            bounds: None,
            names: self.tracks.iter().map(|track| track.name.clone()).collect(),
            warnings: sum_up(&warnings),
        }
    }

    /// Where times without a unit are a second or more apart, as milliseconds would be: that interval, and a message.
    pub(super) fn doubt_of_time_unit(&self) -> Option<(f64, String)> {
        let longest = self.tracks.iter().max_by_key(|track| track.samples.len());
        let of_markers = || Some(longest?.samples.iter().map(|sample| sample.time).collect());
        let times = self.clouds.as_ref().map(|clouds| clouds.times()).or_else(of_markers)?;
        let interval = usual_interval(&times).filter(|&interval| self.assumes_seconds && interval >= 1.0)?;
        let (apart, rate) = (number(interval, 4), number(interval.recip(), 3));
        let cure = "if they are milliseconds, head the column `time (ms)`, and if not, `time (s)`";
        Some((interval, format!("the times have no unit and are {apart} apart, which in seconds is {rate} Hz; {cure}")))
    }

    /// How far the positions spread, in the file's unit, leaving out the wildest.
    fn span(&self) -> f64 {
        let axis = |axis: usize, share| {
            quantile(self.tracks.iter().flat_map(Track::seen).map(|sample| sample.position[axis]), share)
        };
        (0..3).filter_map(|index| Some(axis(index, 0.98)? - axis(index, 0.02)?)).fold(0.0, f64::max)
    }

    /// The recording in metres and seconds.
    ///
    /// # Errors
    /// If no unit is known and the numbers are too large for metres, or the rate is not positive.
    pub fn converted(&self, conversion: &Conversion) -> Result<Self> {
        let Some(clouds) = &self.clouds else { return self.converted_markers(conversion) };
        let unit = match clouds.unit.or(conversion.unit).or(self.summary().unit) {
            Some(unit) => unit,
            None => {
                let problem = "the clouds are too large for metres; give their unit with --unit, or with recording.unit in the scene";
                return Err(Error::input(&self.name, problem));
            }
        };
        // A robot logs metres, whatever unit its camera has.
        let of_log = self.unit.unwrap_or(if self.span() > LARGEST_LIKELY_REACH { unit } else { Unit::Metre });
        let log = Self { has_times: true, ..self.clone() }
            .converted_markers(&Conversion { unit: Some(of_log), ..conversion.clone() })?;
        let rate = conversion.rate.filter(|_| !self.has_times);
        let first = self.frames().0.first().copied().unwrap_or_default();
        let keep = |point: Point| {
            let is_within =
                |[low, high]: [[f64; 3]; 2]| (0..3).all(|axis| (low[axis]..=high[axis]).contains(&point[axis]));
            conversion.within.is_none_or(is_within) && conversion.table.is_none_or(|height| point.z > height)
        };
        let retime = |time: f64| rate.map_or(time, |rate| first + time / rate);
        let clouds = clouds.converted(unit, conversion.up.unwrap_or(Axis::Z), retime, keep);
        Ok(Self {
            clouds: Some(Arc::new(clouds)),
            rate: rate.or(self.rate),
            has_times: self.has_times || rate.is_some(),
            ..log
        })
    }

    /// Refuses point clouds, for `what` needs markers.
    pub(crate) fn check_has_markers(&self, what: &str) -> Result<()> {
        let problem = format!("these are point clouds, and {what} needs markers on the cloth");
        if self.clouds.is_none() { Ok(()) } else { Err(Error::input(&self.name, problem)) }
    }

    fn converted_markers(&self, conversion: &Conversion) -> Result<Self> {
        let mut converted = self.clone();
        let cure = "say which with --unit, or with recording.unit in the scene (m, cm, mm, in or ft)";
        match (conversion.unit, self.unit) {
            (Some(given), Some(stated)) if given != stated => {
                converted.warnings.push(format!("the file says {stated}; read as {given}, as asked"))
            }
            (None, None) if self.span() > LARGEST_LIKELY_SPAN => {
                let problem = format!(
                    "the file gives no unit, and its markers span {:.0}, too much for metres; {cure}",
                    self.span()
                );
                return Err(Error::input(&self.name, problem));
            }
            (None, None) if self.format != TIDY => converted
                .warnings
                .push(format!("the file gives no unit, so metres are assumed; if it is another, {cure}")),
            _ => {}
        }
        let rate = match conversion.rate {
            Some(rate) if !(rate > 1e-9 && rate < 1e12) => {
                return Err(Error::input(&self.name, format!("the rate must be a positive number, not {rate}")));
            }
            rate => rate.filter(|_| !self.has_times),
        };
        if !self.has_times && rate.is_none() {
            converted
                .warnings
                .push("the file gives no times, so frame numbers stand for them; give its rate with --rate".to_owned());
        }
        let per_metre = conversion.unit.or(self.unit).map_or(1.0, Unit::per_metre);
        for sample in converted.tracks.iter_mut().flat_map(|track| &mut track.samples) {
            sample.position = conversion.up.unwrap_or(Axis::Z).to_z_up(sample.position / per_metre);
            sample.time /= rate.unwrap_or(1.0);
        }
        let usual_up = self.usual_up.filter(|_| conversion.up.is_none());
        Ok(Self {
            unit: Some(Unit::Metre),
            usual_up,
            rate: rate.or(self.rate),
            has_times: self.has_times || rate.is_some(),
            ..converted
        })
    }
}

/// The time between neighbouring frames, unswayed by dropped frames and by rounded time stamps.
pub(crate) fn usual_interval(times: &[f64]) -> Option<f64> {
    let gaps = || times.windows(2).map(|pair| pair[1] - pair[0]);
    let middle = median(gaps())?;
    let usual = || gaps().filter(|gap| (0.5 * middle..=1.5 * middle).contains(gap));
    Some(usual().sum::<f64>() / usual().count() as f64)
}

/// Frames a second, to no more digits than the times hold. Those that count from 1970 hold few.
fn measured_rate(times: &[f64]) -> Option<f64> {
    let (rate, first, last) = (usual_interval(times)?.recip(), times.first()?, times.last()?);
    let error = rate * 2.0 * f64::EPSILON * first.abs().max(last.abs()) / (last - first);
    let scale = 10f64.powf((-error.log10()).floor().clamp(0.0, 6.0));
    Some((rate * scale).round() / scale)
}

impl Unit {
    pub(crate) fn per_metre(self) -> f64 {
        match self {
            Self::Metre => 1.0,
            Self::Centimetre => 100.0,
            Self::Millimetre => 1000.0,
            Self::Inch => 1.0 / 0.0254,
            Self::Foot => 1.0 / 0.3048,
        }
    }
}

impl Axis {
    /// The rotation that takes this axis to Z.
    pub(crate) fn to_z_up(self, point: Point) -> Point {
        let [x, y, z] = point.into();
        Point::from(match self {
            Self::X => [-z, y, x],
            Self::Y => [x, -z, y],
            Self::Z => [x, y, z],
            Self::MinusX => [z, y, -x],
            Self::MinusY => [x, z, -y],
            Self::MinusZ => [x, -y, -z],
        })
    }
}
