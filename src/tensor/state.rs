//! What a simulator returns.

use super::shape::check_shape;
use crate::error::{Error, Result};
use crate::rollout::{Quantity, Standing};
use crate::solver::Layout;
use candle_core::{DType, Tensor};

/// A batch of cloths at one time, with all that the next step needs: positions, velocities, how
/// far the yarns have slid, and the step before.
#[derive(Clone, Debug)]
pub struct State {
    /// Batch × the solver's state.
    pub(super) values: Tensor,
    pub(super) standing: Standing,
}

/// The result of [`Simulator::rollout`](crate::Simulator::rollout).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rollout {
    /// Positions (m) at the start and after each frame: `[batch, frames + 1, nodes, 3]`.
    pub positions: Tensor,
    /// The state after the last frame.
    pub state: State,
}

impl State {
    /// The nodes' positions (m), `[batch, nodes, 3]`.
    ///
    /// # Errors
    /// If candle fails.
    pub fn positions(&self) -> Result<Tensor> {
        self.read(Quantity::Position)
    }

    /// The nodes' velocities (m/s), `[batch, nodes, 3]`.
    ///
    /// # Errors
    /// If candle fails.
    pub fn velocities(&self) -> Result<Tensor> {
        self.read(Quantity::Velocity)
    }

    /// The force (N) that the cloth exerted on each [sensing](crate::Grip::sensing) grip in the last
    /// step, `[batch, sensors, 3]`. It is zero before the first step, unless the cloth has settled.
    ///
    /// # Errors
    /// If no grip is a sensor.
    pub fn grip_forces(&self) -> Result<Tensor> {
        let place = self.standing.prepared.setup.model.grip_forces().range();
        if place.is_empty() {
            return Err(Error::input("grip", "none measures its force; give one `sensor = true`"));
        }
        let by_axis = self.values.narrow(1, place.start, place.len())?.reshape(((), 3, place.len() / 3))?;
        Ok(by_axis.transpose(1, 2)?.contiguous()?)
    }

    /// This state with other positions (m, `[batch, nodes, 3]`). A grip holds its nodes where they are put.
    ///
    /// # Errors
    /// If the tensor has another shape.
    pub fn with_positions(&self, positions: &Tensor) -> Result<Self> {
        self.with("positions", Quantity::Position, positions)
    }

    /// This state with other velocities (m/s, `[batch, nodes, 3]`).
    ///
    /// # Errors
    /// If the tensor has another shape.
    pub fn with_velocities(&self, velocities: &Tensor) -> Result<Self> {
        self.with("velocities", Quantity::Velocity, velocities)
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

    /// The same state, with gradients stopping here.
    pub fn detach(&self) -> Self {
        Self { values: self.values.detach(), ..self.clone() }
    }

    fn read(&self, quantity: Quantity) -> Result<Tensor> {
        let prepared = &self.standing.prepared;
        let (&Layout { nodes, points, .. }, start) = (prepared.layout(), prepared.start_of(quantity));
        Ok(self
            .values
            .narrow(1, start, 3 * points)?
            .reshape(((), 3, points))?
            .narrow(2, 0, nodes)?
            .transpose(1, 2)?
            .contiguous()?)
    }

    /// By tensor operations, so that gradients reach `wanted`.
    fn with(&self, name: &str, quantity: Quantity, wanted: &Tensor) -> Result<Self> {
        let prepared = &self.standing.prepared;
        let &Layout { nodes, points, state_len, .. } = prepared.layout();
        check_shape(name, wanted, &[nodes, 3])?;
        // In the state's own order: axis by axis, for all points.
        let home = if wanted.device().is_cpu() { self.values.device() } else { wanted.device() };
        let change = wanted
            .to_device(home)?
            .to_dtype(DType::F64)?
            .broadcast_sub(&self.read(quantity)?.to_device(home)?)?
            .pad_with_zeros(1, 0, points - nodes)?
            .transpose(1, 2)?
            .contiguous()?
            .flatten_from(1)?;
        let mut values = self.values.to_device(home)?;
        for (start, factor) in prepared.effects_of(quantity, self.standing.frames) {
            values = values.broadcast_add(&(&change * factor)?.pad_with_zeros(
                1,
                start,
                state_len - start - 3 * points,
            )?)?;
        }
        Ok(Self { standing: self.standing.widened(values.dim(0)?), values })
    }
}
