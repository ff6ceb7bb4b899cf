//! The way back from a rollout's outputs to its inputs.

use super::engine::Tapes;
use super::leg::Leg;
use super::prepared::Quantity;
use super::steering;
use crate::error::{Error, Result};

/// What [`ArraySimulator::record`](crate::ArraySimulator::record) keeps of a rollout. It owns all
/// that it needs, and serves any number of gradients.
#[derive(Debug)]
pub struct ArrayTape {
    pub(super) leg: Leg,
    /// The first states and the forces, with a row for each member.
    pub(super) rows: [Vec<f64>; 2],
    pub(super) tapes: Tapes,
    pub(super) has_forces: bool,
}

/// A loss's gradient in a rollout's inputs. Each has a row for every member, also where the
/// members shared the input, and is empty where there was no such input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ArrayGradients {
    /// In the parameters' values, `[members, parameters]`.
    pub values: Vec<f64>,
    /// In the forces, `[members, frames, nodes, 3]`.
    pub forces: Vec<f64>,
    /// In the grips' paths, `[members, frames, grips, 3]`.
    pub grip_paths: Vec<f64>,
    /// In all numbers of the first state. If an earlier rollout ended in just that state, with nothing
    /// set in between, this is the gradient in that rollout's last state.
    pub state: Vec<f64>,
    /// In the positions given to [`ArrayState::with_positions`](crate::ArrayState::with_positions).
    pub positions: Vec<f64>,
    /// In the velocities given to [`ArrayState::with_velocities`](crate::ArrayState::with_velocities).
    pub velocities: Vec<f64>,
}

impl ArrayTape {
    /// Takes a loss's gradient in the rollout's `positions` and in the numbers of its last `state`.
    /// Either may be empty, which stands for zeros.
    ///
    /// # Errors
    /// If an array has another length than the output that it belongs to, or a step's matrix is singular.
    pub fn backward(&self, positions: &[f64], state: &[f64]) -> Result<ArrayGradients> {
        let (members, [of_positions, in_all]) = (self.leg.members(), self.leg.output_lens());
        let mut seeds = vec![0.0; members * in_all];
        for (name, given, part) in [("positions", positions, 0..of_positions), ("state", state, of_positions..in_all)] {
            if given.is_empty() {
                continue;
            }
            if given.len() != members * part.len() {
                let problem =
                    format!("expected {} numbers or none, but there are {}", members * part.len(), given.len());
                return Err(Error::input(name, problem));
            }
            for (seeds, given) in seeds.chunks_mut(in_all).zip(given.chunks(part.len())) {
                seeds[part.clone()].copy_from_slice(given);
            }
        }
        let mut gradient = self.leg.backward(&self.rows[0], &self.rows[1], &self.tapes, &seeds)?;
        let grip_paths =
            if self.leg.steers { steering::split(self.leg.prepared(), members, &mut gradient) } else { Vec::new() };
        Ok(ArrayGradients {
            positions: self.in_quantity(Quantity::Position, &gradient.state),
            velocities: self.in_quantity(Quantity::Velocity, &gradient.state),
            values: gradient.parameters,
            forces: if self.has_forces { gradient.forces } else { Vec::new() },
            grip_paths,
            state: gradient.state,
        })
    }

    /// The transpose of setting a quantity.
    fn in_quantity(&self, quantity: Quantity, in_states: &[f64]) -> Vec<f64> {
        let prepared = self.leg.prepared();
        let effects = &prepared.effects_of(quantity, self.leg.frames_before());
        let of_member = |state: &[f64]| -> Vec<f64> {
            let sum = |offset: usize| effects.iter().map(|(field, factor)| factor * state[field + offset]).sum();
            prepared.node_offsets().map(sum).collect()
        };
        in_states.chunks(prepared.layout().state_len).flat_map(of_member).collect()
    }
}
