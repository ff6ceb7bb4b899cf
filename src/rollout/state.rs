//! A batch's state as plain numbers.

use super::leg::{Standing, batch_size, rows_in};
use super::prepared::Quantity;
use crate::error::{Error, Result};

/// A batch of cloths at one time, with all that the next step needs: positions, velocities, the
/// laws' histories, and the step before. Clone it to come back to it.
#[derive(Clone, Debug)]
pub struct ArrayState {
    pub(super) values: Vec<f64>,
    pub(super) standing: Standing,
}

impl ArrayState {
    /// The size of the batch.
    pub fn members(&self) -> usize {
        self.standing.diverged.len()
    }

    /// The frames since the start.
    pub fn frames(&self) -> usize {
        self.standing.frames
    }

    /// The time (s) on the scene's clock.
    pub fn time(&self) -> f64 {
        self.standing.time()
    }

    /// For each member, the time (s) at which it diverged, if it did. From then on its values are
    /// NaN and it has no gradient; the other members are not affected.
    pub fn diverged(&self) -> &[Option<f64>] {
        &self.standing.diverged
    }

    /// All its numbers, a row for each member, for [`ArraySimulator::restore`](crate::ArraySimulator::restore).
    /// Their order is the solver's own, and may differ from release to release.
    pub fn as_slice(&self) -> &[f64] {
        &self.values
    }

    /// The nodes' positions (m), `[members, nodes, 3]`.
    pub fn positions(&self) -> Vec<f64> {
        self.read(Quantity::Position)
    }

    /// The nodes' velocities (m/s), `[members, nodes, 3]`.
    pub fn velocities(&self) -> Vec<f64> {
        self.read(Quantity::Velocity)
    }

    /// The force (N) that the cloth exerted on each [sensing](crate::Grip::sensing) grip in the last
    /// step, `[members, sensors, 3]`. It is zero before the first step, unless the cloth has settled.
    pub fn grip_forces(&self) -> Vec<f64> {
        let prepared = &self.standing.prepared;
        let states = self.values.chunks(prepared.layout().state_len);
        states.flat_map(|state| prepared.grip_force_indices().map(|index| state[index])).collect()
    }

    /// How far [grip paths](crate::ArrayInputs::grip_paths) have moved each grip (m), `[members, grips, 3]`.
    pub fn grip_offsets(&self) -> Vec<f64> {
        let layout = self.standing.prepared.layout();
        let states = self.values.chunks(layout.state_len);
        states.flat_map(|state| layout.state.grip_offsets.vector_indices().map(|index| state[index])).collect()
    }

    /// Turns a loss's gradient in the [grip forces](Self::grip_forces) into one in all the state's
    /// numbers, for [`ArrayTape::backward`](crate::ArrayTape::backward).
    ///
    /// # Errors
    /// If the array has another length than the forces.
    pub fn through_grip_forces(&self, gradient: &[f64]) -> Result<Vec<f64>> {
        let (prepared, mut in_state) = (&self.standing.prepared, vec![0.0; self.values.len()]);
        let starts = (0..self.values.len()).step_by(prepared.layout().state_len);
        let indices: Vec<usize> =
            starts.flat_map(|start| prepared.grip_force_indices().map(move |at| start + at)).collect();
        if indices.len() != gradient.len() {
            let problem = format!("expected {} numbers, but there are {}", indices.len(), gradient.len());
            return Err(Error::input("gradient", problem));
        }
        indices.into_iter().zip(gradient).for_each(|(index, &slope)| in_state[index] = slope);
        Ok(in_state)
    }

    /// This state with other positions (m, `[members, nodes, 3]`). A grip holds its nodes where they are put.
    ///
    /// # Errors
    /// If the array has another length.
    pub fn with_positions(&self, positions: &[f64]) -> Result<Self> {
        self.with("positions", Quantity::Position, positions)
    }

    /// This state with other velocities (m/s, `[members, nodes, 3]`).
    ///
    /// # Errors
    /// If the array has another length.
    pub fn with_velocities(&self, velocities: &[f64]) -> Result<Self> {
        self.with("velocities", Quantity::Velocity, velocities)
    }

    fn read(&self, quantity: Quantity) -> Vec<f64> {
        let prepared = &self.standing.prepared;
        let (states, start) = (self.values.chunks(prepared.layout().state_len), prepared.start_of(quantity));
        states.flat_map(|state| prepared.node_offsets().map(move |offset| state[start + offset])).collect()
    }

    fn with(&self, name: &str, quantity: Quantity, wanted: &[f64]) -> Result<Self> {
        let prepared = &self.standing.prepared;
        let width = 3 * prepared.layout().nodes;
        let members = batch_size(&[self.members(), rows_in(name, wanted, width)?])?;
        let mut values = self.values.repeat(members / self.members());
        let (start, effects) = (prepared.start_of(quantity), prepared.effects_of(quantity, self.standing.frames));
        for (state, wanted) in values.chunks_mut(prepared.layout().state_len).zip(wanted.chunks(width).cycle()) {
            for (offset, wanted) in prepared.node_offsets().zip(wanted) {
                let change = wanted - state[start + offset];
                effects.iter().for_each(|(field, factor)| state[field + offset] += factor * change);
            }
        }
        Ok(Self { values, standing: self.standing.widened(members) })
    }
}
