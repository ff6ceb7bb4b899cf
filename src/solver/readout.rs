//! What a run reports: weighted sums of the state's entries, after chosen steps.

use super::clock::Clock;
use super::model::Layout;
use std::ops::Range;

/// Some rows of a [`Readout`], read after `done` steps into the outputs from `first` on.
#[derive(Clone, Debug)]
pub(crate) struct Reading {
    pub done: usize,
    pub rows: Range<usize>,
    pub first: usize,
}

/// A sparse linear map from a run's states to its outputs.
#[derive(Clone, Debug)]
pub(crate) struct Readout {
    /// Row `r` is the sum over `terms[starts[r]..starts[r + 1]]`, each an index and a weight.
    pub starts: Vec<usize>,
    pub terms: Vec<(usize, f64)>,
    /// In order of their steps.
    pub readings: Vec<Reading>,
    /// The number of outputs.
    pub len: usize,
}

impl Readout {
    pub fn new() -> Self {
        Self { starts: vec![0], terms: Vec::new(), readings: Vec::new(), len: 0 }
    }

    /// The positions of all nodes, at the start and after each of `frames`: frames × nodes × 3.
    pub fn frames(layout: &Layout, frames: usize, substeps: usize) -> Self {
        Self::each_frame(layout.position_indices(), frames, substeps)
    }

    /// Some entries of the state, at the start and after each of `frames`.
    pub fn each_frame(indices: impl Iterator<Item = usize>, frames: usize, substeps: usize) -> Self {
        let mut readout = Self::new();
        let rows = readout.add_rows(indices.map(|index| [(index, 1.0)]));
        (0..=frames).for_each(|frame| readout.read_after(frame * substeps, rows.clone()));
        readout
    }

    /// Appends the whole state after `done` steps.
    pub fn with_state(mut self, layout: &Layout, done: usize) -> Self {
        let rows = self.add_rows((0..layout.state_len).map(|index| [(index, 1.0)]));
        self.read_after(done, rows);
        self
    }

    pub fn add_rows(&mut self, rows: impl IntoIterator<Item = impl IntoIterator<Item = (usize, f64)>>) -> Range<usize> {
        let first = self.starts.len() - 1;
        for row in rows {
            self.terms.extend(row);
            self.starts.push(self.terms.len());
        }
        first..self.starts.len() - 1
    }

    /// Appends `rows` to the outputs. `done` must not be less than any before.
    pub fn read_after(&mut self, done: usize, rows: Range<usize>) {
        match self.readings.last_mut() {
            Some(last) if last.done == done && last.rows.end == rows.start => last.rows.end = rows.end,
            _ => self.readings.push(Reading { done, first: self.len, rows: rows.clone() }),
        }
        self.len += rows.len();
    }

    /// Appends where some `places` on the cloth are at a `time` (s). Each is some nodes with their weights.
    pub fn read_places<const N: usize>(
        &mut self,
        layout: &Layout,
        clock: &Clock,
        time: f64,
        places: impl IntoIterator<Item = [(usize, f64); N]>,
    ) {
        let ((done, shares), state) = (clock.reading(time), layout.state);
        let row = |nodes: [(usize, f64); N], axis: usize| {
            let fields = [state.coordinates, state.earlier_coordinates, state.velocity].into_iter().zip(shares);
            let terms = fields
                .flat_map(move |(field, share)| nodes.map(|(node, weight)| (field.index(axis, node), share * weight)));
            terms.filter(|&(_, weight)| weight != 0.0)
        };
        let rows = self.add_rows(places.into_iter().flat_map(|nodes| [0, 1, 2].map(|axis| row(nodes, axis))));
        self.read_after(done, rows);
    }

    /// Each output that is due after `done` steps, with its terms.
    fn due(&self, done: usize) -> impl Iterator<Item = (usize, &[(usize, f64)])> {
        let readings = &self.readings[self.readings.partition_point(|reading| reading.done < done)..];
        let outputs = readings
            .iter()
            .take_while(move |reading| reading.done == done)
            .flat_map(|reading| (reading.first..).zip(reading.rows.clone()));
        outputs.map(|(output, row)| (output, &self.terms[self.starts[row]..self.starts[row + 1]]))
    }

    pub(super) fn read(&self, done: usize, state: &[f64], outputs: &mut [f64]) {
        for (output, terms) in self.due(done) {
            outputs[output] = terms.iter().map(|&(index, weight)| weight * state[index]).sum();
        }
    }

    /// The transpose of [`Self::read`]: adds a gradient in the outputs to the state's `adjoint`.
    pub(super) fn seed(&self, done: usize, seeds: &[f64], adjoint: &mut [f64]) {
        for (output, terms) in self.due(done) {
            terms.iter().for_each(|&(index, weight)| adjoint[index] += weight * seeds[output]);
        }
    }
}
