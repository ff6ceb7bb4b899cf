//! Where a simulation puts a take's markers.

use super::Take;
use crate::capture::recording::{Recording, Sample, Track};
use crate::geometry::Point;
use crate::scene::Unit;
use crate::solver::{Clock, Readout, Run};

/// The simulated position at each of a take's first observations.
#[derive(Clone, Debug, Default)]
pub(crate) struct Prediction {
    pub positions: Vec<Point>,
    /// For each observation, the position's derivative along each direction.
    pub derivatives: Vec<Point>,
    /// Where each marker is before the first step.
    pub at_start: Vec<Point>,
}

impl Take {
    /// The steps that reach the time `until`.
    pub fn clock(&self, substeps: usize, until: f64) -> Clock {
        let clock =
            Clock { start: self.start, step: self.frame / substeps as f64, taken: 0, steps: 0, settles: self.settles };
        let last = self.observations[..self.count_until(until)].last().map_or(self.start, |last| last.time);
        Clock { steps: clock.reading(last).0, ..clock }
    }

    fn count_until(&self, until: f64) -> usize {
        self.observations.partition_point(|observation| observation.time <= until)
    }

    /// Reads each marker at the start, and then each observation up to the time `until`, off a run
    /// whose clock came from [`Take::clock`] with the same time.
    pub fn readout(&self, run: &Run<'_>, until: f64) -> Readout {
        let (mut readout, state) = (Readout::new(), run.model.layout.state);
        let observations = self.observations[..self.count_until(until)].iter().map(|seen| (seen.marker, seen.time));
        for (marker, time) in (0..self.markers.len()).map(|marker| (marker, self.start)).chain(observations) {
            let ((done, shares), nodes) = (run.clock.reading(time), self.markers[marker].nodes);
            let row = |axis| {
                let fields = [state.coordinates, state.earlier_coordinates, state.velocity].into_iter().zip(shares);
                let terms = fields.flat_map(move |(field, share)| {
                    nodes.map(|(node, weight)| (field.index(axis, node), share * weight))
                });
                terms.filter(|&(_, weight)| weight != 0.0)
            };
            let rows = readout.add_rows((0..3).map(row));
            readout.read_after(done, rows);
        }
        readout
    }

    /// From the outputs of [`Take::readout`], with their derivatives along some `directions`.
    pub fn prediction(&self, outputs: &[f64], directions: usize) -> Prediction {
        let points = outputs.as_chunks::<3>().0;
        let (markers, width) = (self.markers.len(), points.len() / (1 + directions));
        let derivatives = |index: usize| (1..=directions).map(move |copy| Point::from(points[copy * width + index]));
        Prediction {
            at_start: points[..markers].iter().copied().map(Point::from).collect(),
            positions: points[markers..width].iter().copied().map(Point::from).collect(),
            derivatives: (markers..width).flat_map(derivatives).collect(),
        }
    }

    /// The seeds for [`Take::readout`] of a loss whose gradients in the predicted positions are `pulls`.
    pub fn seeds(&self, pulls: &[Point]) -> Vec<f64> {
        std::iter::repeat_n(0.0, 3 * self.markers.len()).chain(pulls.iter().flatten().copied()).collect()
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
        prediction
            .positions
            .iter()
            .zip(&self.observations)
            .map(|(position, observation)| position + self.offset(prediction, observation.marker))
            .collect()
    }

    /// A recording of the take's cloth markers at `positions`, one for each observation.
    pub fn recording(&self, positions: &[Point]) -> Recording {
        let mut tracks: Vec<Track> = self.markers.iter().map(|marker| Track::new(&marker.name)).collect();
        for (observation, &position) in self.observations.iter().zip(positions) {
            tracks[observation.marker].samples.push(Sample { time: observation.time, position });
        }
        Recording {
            unit: Some(Unit::Metre),
            warnings: self.warnings.clone(),
            ..Recording::new(&self.name, "prediction", tracks)
        }
    }
}
