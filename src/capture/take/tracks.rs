//! The markers on a cloth, as an observation.

use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::numbers::{median, root_mean};
use crate::observe::{Observation, Origin, Residuals, Timing, Yardsticks};
use crate::scene::Unit;
use crate::solver::{Clock, Holds, Layout, Lead, Path, Readout, Tether};

/// A marker's path is bridged well over so many frames.
pub(super) const SHORT_GAP: f64 = 4.5;
/// Frames are even if the times between most of them differ from the usual one by under this share.
const EVEN: f64 = 0.02;
/// Motion under this share of the pitch counts as none.
const LEAST_MOTION: f64 = 1e-3;

#[derive(Clone, Debug)]
pub(crate) struct Marker {
    pub name: String,
    /// Shares of the cloth's width and height, from the top left.
    pub shares: [f64; 2],
    /// Where it is in the opening frames, if it is seen in them.
    pub opening: Option<Point>,
    /// The nodes round it, with their weights.
    pub nodes: [(usize, f64); 4],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct MarkerSample {
    /// When it was taken, and the time that the recording gives it (s).
    pub time: f64,
    pub stamp: f64,
    pub marker: usize,
    /// `None` while the marker is hidden.
    pub position: Option<Point>,
}

#[derive(Clone, Debug)]
pub(crate) struct MarkerTracks {
    pub name: String,
    pub markers: Vec<Marker>,
    /// In order of time.
    pub samples: Vec<MarkerSample>,
    /// When the simulation starts, and when the cloth begins to move (s).
    pub start: f64,
    pub onset: f64,
    /// The usual time between frames (s).
    pub interval: f64,
    /// Whether each marker may be off its place by a constant, so that only its motion counts.
    pub has_offsets: bool,
    /// The standard deviation along each axis (m).
    pub(super) noise: Point,
    /// Whether the scene gives that, so that it need not be estimated.
    pub(super) is_noise_known: bool,
    /// The RMS error (m) of a cloth that moves rigidly with its grips.
    pub(super) rigid_error: f64,
    /// See [`Yardsticks::blind`].
    pub(super) blind: Option<[f64; 2]>,
    pub(super) is_folded: bool,
    /// The cloth's shortest pitch (m).
    pub(super) pitch: f64,
    pub warnings: Vec<String>,
}

/// Where a simulation puts the markers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prediction {
    /// Each marker, before the first step.
    pub at_start: Vec<Point>,
    /// One for each of the first samples.
    pub positions: Vec<Point>,
}

impl MarkerTracks {
    /// The time of the last sample (s).
    pub fn end(&self) -> f64 {
        self.samples.last().map_or(self.start, |last| last.time)
    }

    fn samples_until(&self, until: f64) -> &[MarkerSample] {
        &self.samples[..self.samples.partition_point(|sample| sample.time <= until)]
    }

    /// From the outputs of the readout, or from a change of them.
    pub fn prediction(&self, outputs: &[f64]) -> Prediction {
        let mut at_start: Vec<Point> = outputs.as_chunks().0.iter().copied().map(Point::from).collect();
        let positions = at_start.split_off(self.markers.len());
        Prediction { at_start, positions }
    }

    /// How far a marker was off its place in the opening frames, where markers may be.
    pub fn offset(&self, prediction: &Prediction, marker: usize) -> Point {
        self.markers[marker]
            .opening
            .filter(|_| self.has_offsets)
            .map_or(Point::zeros(), |seen| seen - prediction.at_start[marker])
    }

    /// The positions as a forecast: where markers may be off their places, each keeps the offset
    /// that it had in the opening frames.
    pub fn forecast(&self, prediction: &Prediction) -> Vec<Point> {
        let positions = prediction.positions.iter().zip(&self.samples);
        positions.map(|(position, sample)| position + self.offset(prediction, sample.marker)).collect()
    }

    /// The RMS distance (m) between the recorded markers and these `positions`, one for each sample.
    pub fn rms_error(&self, positions: &[Point]) -> f64 {
        root_mean(self.differences(positions).squares())
    }

    /// The same for markers that keep where they open, but for a `shift` that they share at each time.
    pub(super) fn error_of_shift(&self, shift: impl Fn(f64) -> Point) -> f64 {
        let mut starts: Vec<Option<Point>> = self.markers.iter().map(|marker| marker.opening).collect();
        root_mean(self.seen(self.samples.len()).map(|(sample, marker, position)| {
            let unshifted = position - shift(self.samples[sample].time);
            (unshifted - *starts[marker].get_or_insert(unshifted)).norm_squared()
        }))
    }

    /// The RMS distance (m) that noise alone gives. A model's error changes slowly from frame to frame, so
    /// the second differences of the `errors` show the noise without it.
    fn measured_noise(&self, errors: &Residuals) -> f64 {
        let mut series = vec![Vec::new(); self.markers.len()];
        for (origin, error) in errors.origins.iter().zip(errors.values.chunks(3)) {
            series[origin.series].push(Point::from_column_slice(error));
        }
        let bends =
            || series.iter().flat_map(|errors| errors.windows(3)).map(|three| three[0] - three[1] * 2.0 + three[2]);
        // Such a difference has 6 times the variance, and half of all normal values lie within 0.6745 deviations.
        let deviation =
            |axis: usize| median(bends().map(|bend| bend[axis].abs())).unwrap_or(0.0) / 0.6745 / 6f64.sqrt();
        Point::from_fn(|axis, _| deviation(axis)).norm()
    }

    /// Whether a forecast is much worse in a `gap`, and for as long after it, than it was just before.
    fn errors_rise_in(&self, [from, to]: [f64; 2], outputs: &[f64]) -> bool {
        let errors = self.forecast_errors(outputs);
        let during = |times: std::ops::Range<f64>| {
            let blocks = errors.origins.iter().zip(errors.squares());
            root_mean(
                blocks
                    .filter(|(origin, _)| times.contains(&self.samples[origin.sample].time))
                    .map(|(_, square)| square),
            )
        };
        during(from..2.0 * to - from) > 3.0 * during(2.0 * from - to..from)
    }

    /// A recording of the markers at `positions`, one for each sample, with a run's `warnings`.
    pub fn recording(&self, positions: &[Point], warnings: Vec<String>) -> Recording {
        let mut tracks: Vec<Track> = self.markers.iter().map(|marker| Track::new(&marker.name)).collect();
        for (sample, &position) in self.samples.iter().zip(positions) {
            tracks[sample.marker].samples.push(Sample { time: sample.stamp, position });
        }
        Recording {
            unit: Some(Unit::Metre),
            prediction_error: Some(self.rms_error(positions)),
            warnings: [self.warnings.clone(), warnings].concat(),
            ..Recording::new(&self.name, "prediction", tracks)
        }
    }

    /// Inverse to each axis's noise, with a mean square of 1.
    fn axis_weights(&self) -> Point {
        self.noise.map(f64::recip).normalize() * 3f64.sqrt()
    }

    /// Those of the first `count` samples that have a position: each one's number, marker and position.
    fn seen(&self, count: usize) -> impl Iterator<Item = (usize, usize, Point)> + Clone {
        let samples = self.samples[..count].iter().enumerate();
        samples.filter_map(|(number, sample)| Some((number, sample.marker, sample.position?)))
    }

    /// `positions`, which are those of the first samples, less the recorded ones.
    fn differences(&self, positions: &[Point]) -> Residuals {
        let origin = |(sample, series, _): (usize, usize, Point)| {
            let frame = ((self.samples[sample].time - self.start) / self.interval).round() as usize;
            Origin { sample, series, frame }
        };
        let seen = self.seen(positions.len());
        let values = seen.clone().flat_map(|(sample, _, recorded)| <[f64; 3]>::from(positions[sample] - recorded));
        Residuals { width: 3, values: values.collect(), origins: seen.map(origin).collect() }
    }

    /// Weights the axes of one vector for each seen sample among the first `count`. Where markers
    /// may be off their places, it takes each marker's mean out too. The map is its own transpose.
    fn weigh(&self, count: usize, mut values: Vec<f64>) -> Vec<f64> {
        let (weights, vectors) = (self.axis_weights(), values.as_chunks_mut::<3>().0);
        let mut sums = vec![(Point::zeros(), 0.0); self.markers.len()];
        if self.has_offsets {
            for ((_, marker, _), vector) in self.seen(count).zip(&*vectors) {
                sums[marker] = (sums[marker].0 + Point::from(*vector), sums[marker].1 + 1.0);
            }
        }
        for ((_, marker, _), vector) in self.seen(count).zip(vectors) {
            let mean = sums[marker].0 / f64::max(sums[marker].1, 1.0);
            *vector = (Point::from(*vector) - mean).component_mul(&weights).into();
        }
        values
    }

    pub(super) fn tethers(&self) -> Vec<Tether> {
        self.markers
            .iter()
            .map(|marker| Tether { nodes: marker.nodes, opening: marker.opening, normal: Point::zeros() })
            .collect()
    }

    /// How many samples `outputs` reach.
    fn samples_in(&self, outputs: &[f64]) -> usize {
        outputs.len() / 3 - self.markers.len()
    }
}

impl Observation for MarkerTracks {
    fn name(&self) -> &str {
        &self.name
    }

    fn timing(&self) -> Timing {
        Timing { onset: self.onset, interval: self.interval, end: self.end() }
    }

    /// Reads each marker at the start, and then each sample, hidden or not.
    fn readout(&self, layout: &Layout, clock: &Clock, until: f64) -> Readout {
        let mut readout = Readout::new();
        let samples = self.samples_until(until).iter().map(|sample| (sample.marker, sample.time));
        for (marker, time) in (0..self.markers.len()).map(|marker| (marker, self.start)).chain(samples) {
            readout.read_places(layout, clock, time, [self.markers[marker].nodes]);
        }
        readout
    }

    fn residuals(&self, outputs: &[f64]) -> Residuals {
        let differences = self.differences(&self.prediction(outputs).positions);
        Residuals { values: self.weigh(self.samples_in(outputs), differences.values), ..differences }
    }

    fn tangent(&self, _: &[f64], change: &[f64]) -> Vec<f64> {
        let (count, of_samples) = (self.samples_in(change), &change.as_chunks::<3>().0[self.markers.len()..]);
        self.weigh(count, self.seen(count).flat_map(|(sample, ..)| of_samples[sample]).collect())
    }

    fn adjoint(&self, outputs: &[f64], gradient: &[f64]) -> Vec<f64> {
        let (count, mut in_outputs) = (self.samples_in(outputs), vec![0.0; outputs.len()]);
        for ((sample, ..), vector) in self.seen(count).zip(self.weigh(count, gradient.to_vec()).chunks(3)) {
            in_outputs[3 * (self.markers.len() + sample)..][..3].copy_from_slice(vector);
        }
        in_outputs
    }

    fn noise(&self) -> f64 {
        self.noise.x * self.axis_weights().x
    }

    /// The squared distance of each seen sample from where its marker starts.
    fn squared_signal(&self, until: f64) -> Vec<f64> {
        let mut starts: Vec<Option<Point>> = self.markers.iter().map(|marker| marker.opening).collect();
        let seen = self.seen(self.samples_until(until).len());
        seen.map(|(_, marker, position)| (position - *starts[marker].get_or_insert(position)).norm_squared()).collect()
    }

    fn least_signal(&self) -> f64 {
        LEAST_MOTION * self.pitch
    }

    fn last_sample_time(&self, until: f64) -> f64 {
        self.samples_until(until).last().map_or(self.start, |last| last.time)
    }

    fn check_has_content(&self) -> Result<()> {
        if self.samples.iter().any(|sample| sample.position.is_some() && sample.time > self.start) {
            return Ok(());
        }
        let problem = "no cloth marker is seen after the first frame, so there is nothing to fit; record a longer take";
        Err(Error::input(&self.name, problem))
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn errors(&self, mut residuals: Residuals) -> Residuals {
        let weights = self.axis_weights();
        residuals.values.iter_mut().zip(weights.iter().cycle()).for_each(|(value, weight)| *value /= weight);
        residuals
    }

    fn forecast_errors(&self, outputs: &[f64]) -> Residuals {
        self.differences(&self.forecast(&self.prediction(outputs)))
    }

    fn has_uneven_stamps(&self) -> bool {
        let waits = self.samples.windows(2).map(|pair| pair[1].stamp - pair[0].stamp).filter(|&wait| wait > 0.0);
        median(waits.map(|wait| (wait / self.interval - 1.0).abs())).is_some_and(|unevenness| unevenness > EVEN)
    }

    fn opens_folded(&self) -> bool {
        self.is_folded
    }

    fn holds(&self, outputs: &[f64], frames: usize) -> Option<(Vec<Tether>, Holds)> {
        let (prediction, mut tracks) = (self.prediction(outputs), vec![Track::new(""); self.markers.len()]);
        for (sample, marker, position) in self.seen(self.samples.len()) {
            let (time, samples) = (self.samples[sample].time, &mut tracks[marker].samples);
            if samples.last().is_none_or(|last| last.time < time) {
                samples.push(Sample { time, position: position - self.offset(&prediction, marker) });
            }
        }
        let lead = |track: &Track| {
            let spans = track.samples.chunk_by(|a, b| b.time - a.time < SHORT_GAP * self.interval);
            let spans = spans.map(|span| [span[0].time, span[span.len() - 1].time]).collect();
            Lead { path: Path::through(&track.denoised()), normal: None, spans }
        };
        let leads = tracks.iter().map(lead).collect();
        Some((self.tethers(), Holds { first: self.onset, period: frames as f64 * self.interval, leads }))
    }

    fn yardsticks(&self, outputs: &[f64]) -> Option<Yardsticks> {
        let prediction = self.prediction(outputs);
        let noise =
            if self.is_noise_known { self.noise.norm() } else { self.measured_noise(&self.forecast_errors(outputs)) };
        let openings = self.markers.iter().zip(&prediction.at_start);
        let (seen, simulated): (Vec<Point>, Vec<Point>) =
            openings.filter_map(|(marker, &at)| Some((marker.opening?, at))).unzip();
        let spread = |points: &[Point]| {
            let centre = points.iter().sum::<Point>() / points.len() as f64;
            root_mean(points.iter().map(|point| (point - centre).norm_squared()))
        };
        // A difference that the noise could make is none.
        let is_clear = (spread(&seen) - spread(&simulated)).abs() > 3.0 * noise / (seen.len() as f64).sqrt();
        let scale = if is_clear && seen.len() > 2 { spread(&seen) / spread(&simulated) } else { 1.0 };
        let offsets = seen.iter().zip(&simulated).map(|(seen, simulated)| (seen - simulated).norm_squared());
        Some(Yardsticks {
            noise,
            rigid_error: self.rigid_error,
            offset: self.has_offsets.then(|| root_mean(offsets)),
            scale,
            blind: self.blind.filter(|&gap| self.errors_rise_in(gap, outputs)),
        })
    }
}
