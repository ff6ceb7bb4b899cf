//! Where a simulation puts a take's markers.

use super::Take;
use crate::Result;
use crate::capture::{Point, Recording, Sample, Track};
use crate::scene::Unit;
use crate::solver::{Clock, Direction, Run, TAPE_BYTES, Tape};
use std::ops::Range;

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

    /// The observations that are read off the state after `done` steps.
    fn read_after(&self, clock: &Clock, done: usize) -> Range<usize> {
        let before =
            |done: usize| self.observations.partition_point(|observation| clock.reading(observation.time).0 < done);
        before(done)..before(done + 1)
    }

    /// The entries of a state that give a marker's x at a time, with their weights. Those of y and
    /// z are one and two nodes' counts further on.
    fn probe(&self, run: &Run<'_>, marker: usize, time: f64) -> impl Iterator<Item = (usize, f64)> + use<> {
        let state = run.model.layout.state;
        let fields =
            [state.coordinates, state.earlier_coordinates, state.velocity].into_iter().zip(run.clock.reading(time).1);
        let nodes = self.markers[marker].nodes;
        fields
            .flat_map(move |(field, share)| nodes.map(|(node, weight)| (field.index(0, node), share * weight)))
            .filter(|&(_, weight)| weight != 0.0)
    }

    fn observe(&self, run: &Run<'_>, directions: usize, done: usize, memory: &[f64], prediction: &mut Prediction) {
        let layout = &run.model.layout;
        let read = |marker: usize, time: f64, copy: usize| -> Point {
            let entry =
                |index: usize| Point::from_fn(|axis, _| memory[copy * layout.len + axis * layout.nodes + index]);
            self.probe(run, marker, time).map(|(index, weight)| entry(index) * weight).sum()
        };
        if done == 0 {
            prediction.at_start = (0..self.markers.len()).map(|marker| read(marker, self.start, 0)).collect();
        }
        for observation in &self.observations[self.read_after(&run.clock, done)] {
            prediction.positions.push(read(observation.marker, observation.time, 0));
            prediction
                .derivatives
                .extend((1..=directions).map(|copy| read(observation.marker, observation.time, copy)));
        }
    }

    /// Runs `run`, whose clock came from [`Take::clock`] with the same `until`.
    pub fn predict(&self, run: &Run<'_>, until: f64, directions: &[Direction]) -> Result<Prediction> {
        let mut prediction = Prediction::default();
        run.rollout(directions, |done, memory| self.observe(run, directions.len(), done, memory, &mut prediction))?;
        prediction.positions.truncate(self.count_until(until));
        prediction.derivatives.truncate(prediction.positions.len() * directions.len());
        Ok(prediction)
    }

    /// Like [`Take::predict`], with a tape for [`Take::backward`].
    pub fn record(&self, run: &Run<'_>, until: f64) -> Result<(Prediction, Tape)> {
        let mut prediction = Prediction::default();
        let tape = run.record(TAPE_BYTES, |done, memory| self.observe(run, 0, done, memory, &mut prediction))?;
        prediction.positions.truncate(self.count_until(until));
        Ok((prediction, tape))
    }

    /// The gradient in the parameters of a loss whose gradients in the predicted positions are `pulls`.
    pub fn backward(&self, run: &Run<'_>, tape: &Tape, pulls: &[Point]) -> Result<Vec<f64>> {
        let nodes = run.model.layout.nodes;
        let gradient = run.backward(tape, |done, adjoint| {
            let range = self.read_after(&run.clock, done);
            for (observation, pull) in self.observations[range.clone()].iter().zip(pulls.iter().skip(range.start)) {
                for (index, weight) in self.probe(run, observation.marker, observation.time) {
                    (0..3).for_each(|axis| adjoint[axis * nodes + index] += weight * pull[axis]);
                }
            }
        })?;
        Ok(gradient.parameters)
    }

    /// The positions as a forecast: where markers may be off their places, each keeps the offset
    /// that it had in the opening frames.
    pub fn forecast(&self, prediction: &Prediction) -> Vec<Point> {
        let offset = |marker: usize| {
            self.markers[marker].opening.filter(|_| self.has_offsets).map(|seen| seen - prediction.at_start[marker])
        };
        prediction
            .positions
            .iter()
            .zip(&self.observations)
            .map(|(position, observation)| position + offset(observation.marker).unwrap_or_default())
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
