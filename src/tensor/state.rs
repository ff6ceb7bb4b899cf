//! What a simulator returns.

use super::{Simulator, check_shape};
use crate::error::Result;
use crate::solver::Layout;
use candle_core::{DType, Tensor};

/// A batch of cloths at one time, with all that the next step needs: positions, velocities, how
/// far the yarns have slid, and the step before.
#[derive(Clone, Debug)]
pub struct State {
    /// Batch × the solver's state.
    pub(super) values: Tensor,
    pub(super) simulator: Simulator,
    pub(super) frames: usize,
    pub(super) diverged: Vec<Option<f64>>,
}

/// The result of [`Simulator::rollout`].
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
        self.vectors(self.starts()[0][0])
    }

    /// The nodes' velocities (m/s), `[batch, nodes, 3]`.
    ///
    /// # Errors
    /// If candle fails.
    pub fn velocities(&self) -> Result<Tensor> {
        self.vectors(self.starts()[1][0])
    }

    /// This state with other positions (m, `[batch, nodes, 3]`). A grip holds its nodes where they are put.
    ///
    /// # Errors
    /// If the tensor has another shape.
    pub fn with_positions(&self, positions: &Tensor) -> Result<Self> {
        let [now, earlier] = self.starts()[0];
        let change = self.change("positions", positions, now)?;
        self.shifted(&[(now, change.clone()), (earlier, change)])
    }

    /// This state with other velocities (m/s, `[batch, nodes, 3]`).
    ///
    /// # Errors
    /// If the tensor has another shape.
    pub fn with_velocities(&self, velocities: &Tensor) -> Result<Self> {
        let [[_, earlier_position], [now, earlier]] = self.starts();
        let change = self.change("velocities", velocities, now)?;
        // The step before has to agree, or the next would see a sudden acceleration.
        let step = self.simulator.frame() / self.simulator.substeps() as f64;
        self.shifted(&[(earlier_position, (&change * -step)?), (now, change.clone()), (earlier, change)])
    }

    /// The time (s) on the scene's clock.
    pub fn time(&self) -> f64 {
        self.simulator.0.setup.clock(1, 0).start + self.frames as f64 * self.simulator.frame()
    }

    /// For each member, the time (s) at which it diverged, if it did. From then on its values are
    /// NaN and it has no gradient; the other members are not affected.
    pub fn diverged(&self) -> &[Option<f64>] {
        &self.diverged
    }

    /// The same state, with gradients stopping here.
    pub fn detach(&self) -> Self {
        Self { values: self.values.detach(), ..self.clone() }
    }

    pub(super) fn suits(&self, other: &Simulator) -> bool {
        let traits = |simulator: &Simulator| {
            (simulator.0.setup.model.layout.state_len, simulator.nodes(), simulator.substeps(), simulator.frame())
        };
        traits(&self.simulator) == traits(other)
    }

    /// Where positions and velocities start, each now and a step earlier.
    fn starts(&self) -> [[usize; 2]; 2] {
        let state = self.simulator.0.setup.model.layout.state;
        [[state.coordinates, state.earlier_coordinates], [state.velocity, state.earlier_velocity]]
            .map(|pair| pair.map(|field| field.range().start))
    }

    fn vectors(&self, start: usize) -> Result<Tensor> {
        let Layout { nodes, points, .. } = self.simulator.0.setup.model.layout;
        Ok(self
            .values
            .narrow(1, start, 3 * points)?
            .reshape(((), 3, points))?
            .narrow(2, 0, nodes)?
            .transpose(1, 2)?
            .contiguous()?)
    }

    /// How far `wanted` is from the vectors at `start`, in the state's own order.
    fn change(&self, name: &str, wanted: &Tensor, start: usize) -> Result<Tensor> {
        let Layout { nodes, points, .. } = self.simulator.0.setup.model.layout;
        check_shape(name, wanted, &[nodes, 3])?;
        Ok(wanted
            .to_dtype(DType::F64)?
            .broadcast_sub(&self.vectors(start)?)?
            .pad_with_zeros(1, 0, points - nodes)?
            .transpose(1, 2)?
            .contiguous()?
            .flatten_from(1)?)
    }

    fn shifted(&self, changes: &[(usize, Tensor)]) -> Result<Self> {
        let mut values = self.values.clone();
        for (start, change) in changes {
            values =
                values.broadcast_add(&change.pad_with_zeros(1, *start, values.dim(1)? - start - change.dim(1)?)?)?;
        }
        let diverged = self.diverged.iter().copied().cycle().take(values.dim(0)?).collect();
        Ok(Self { values, diverged, ..self.clone() })
    }
}
