//! The simulator on tensors.

use super::op::RolloutOp;
use super::shape::check_shape;
use super::state::{Rollout, State};
use crate::capture::Recording;
use crate::error::Result;
use crate::rollout::{ArraySimulator, Leg, Prepared, batch_size};
use crate::scene::Scene;
use candle_core::{DType, Device, DeviceLocation, Tensor};
use std::sync::Arc;

const KEEP_POSITIONS: bool = true;
const LAST_STATE_ONLY: bool = false;

/// A scene whose state, parameters and forces are tensors, with the batch as their first dimension.
///
/// An input with a batch of 1 is shared by all members. Members run in parallel, on the device
/// that [`Scene::on`] chose. Results are `f64`, and [`Tensor::backward`] through them gives the exact
/// gradient of the steps taken. CPU tensors are copied to a GPU and back; with the feature `cuda`,
/// tensors that are on that GPU stay there.
///
/// Without `time.substeps`, the steps are chosen once, for the scene's own values and forces. Set
/// it if your tensors make the cloth move much faster than the scene does.
#[derive(Clone, Debug)]
pub struct Simulator {
    prepared: Arc<Prepared>,
    keys: Vec<String>,
}

impl Simulator {
    /// `keys` names the values that are passed as a tensor, such as `material.yarn.a.bend` or
    /// `air.wind` (three values); see [`Scene::parameter_keys`]. All others keep the scene's values.
    ///
    /// # Errors
    /// If a key is unknown, the scene has no `time.frame`, or no step can be found for it.
    pub fn new(scene: &Scene, keys: &[&str]) -> Result<Self> {
        ArraySimulator::of_keys(scene, keys, None).map(Self::from)
    }

    /// Like [`Simulator::new`], with the cloth placed by a take's opening frames and its grips
    /// following that take's markers.
    ///
    /// # Errors
    /// As [`Simulator::new`], or if the recording does not suit the scene.
    pub fn along(scene: &Scene, recording: &Recording, keys: &[&str]) -> Result<Self> {
        ArraySimulator::of_keys(scene, keys, Some(recording)).map(Self::from)
    }

    /// The key of each column of the parameters.
    pub fn keys(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    /// The scene's values of the parameters, `[1, keys]`, in their SI units.
    ///
    /// # Errors
    /// If candle cannot make the tensor.
    pub fn parameters(&self) -> Result<Tensor> {
        Ok(Tensor::from_slice(&self.prepared.setup.values, (1, self.keys.len()), &Device::Cpu)?)
    }

    /// The number of nodes, which are in the order of [`Scene::grid`].
    pub fn nodes(&self) -> usize {
        self.prepared.layout().nodes
    }

    /// The seconds that one frame lasts.
    pub fn frame(&self) -> f64 {
        self.prepared.frame()
    }

    /// The time steps in a frame. Where they were chosen, it is their mean, rounded up.
    pub fn substeps(&self) -> usize {
        self.prepared.steps.usual_count()
    }

    /// The flat cloth that the scene starts from. It depends on `parameters` (`[batch, keys]`)
    /// through the yarns' spacing.
    ///
    /// # Errors
    /// If the tensor has another shape, or a value is outside its range.
    pub fn initial_state(&self, parameters: &Tensor) -> Result<State> {
        Ok(self.apply(None, parameters, None, 0, LAST_STATE_ONLY)?.state)
    }

    /// Advances by one frame, with `forces` (N, `[batch, nodes, 3]`) added to the scene's.
    ///
    /// candle's `backward` recurses, so a chain of thousands of steps can overflow the stack.
    /// [`Simulator::rollout`] is one operation however long it is.
    ///
    /// # Errors
    /// If a tensor has another shape, or a value is outside its range. Divergence is no error:
    /// see [`State::diverged`].
    pub fn step(&self, state: &State, parameters: &Tensor, forces: Option<&Tensor>) -> Result<State> {
        forces.map(|forces| check_shape("forces", forces, &[self.nodes(), 3])).transpose()?;
        Ok(self.apply(Some(state), parameters, forces, 1, LAST_STATE_ONLY)?.state)
    }

    /// Advances by `frames`, with `forces` (N, `[batch, frames, nodes, 3]`, constant through each
    /// frame) added to the scene's.
    ///
    /// # Errors
    /// As [`Simulator::step`].
    pub fn rollout(
        &self,
        state: &State,
        parameters: &Tensor,
        forces: Option<&Tensor>,
        frames: usize,
    ) -> Result<Rollout> {
        forces.map(|forces| check_shape("forces", forces, &[frames, self.nodes(), 3])).transpose()?;
        self.apply(Some(state), parameters, forces, frames, KEEP_POSITIONS)
    }

    /// [`Simulator::rollout`] for a loss on the last state alone. No positions are kept, so it
    /// suits long runs and large batches.
    ///
    /// # Errors
    /// As [`Simulator::step`].
    pub fn advance(&self, state: &State, parameters: &Tensor, forces: Option<&Tensor>, frames: usize) -> Result<State> {
        forces.map(|forces| check_shape("forces", forces, &[frames, self.nodes(), 3])).transpose()?;
        Ok(self.apply(Some(state), parameters, forces, frames, LAST_STATE_ONLY)?.state)
    }

    /// The derivative of every position in every parameter, `[batch, keys, frames + 1, nodes, 3]`,
    /// for a rollout from [`Simulator::initial_state`]. One run gives them all, where
    /// [`Tensor::backward`] takes one for each output. A member that diverges has NaN from then on.
    ///
    /// # Errors
    /// As [`Simulator::initial_state`].
    pub fn sensitivities(&self, parameters: &Tensor, frames: usize) -> Result<Tensor> {
        let keys = self.keys.len();
        check_shape("parameters", parameters, &[keys])?;
        let members = parameters.dim(0)?;
        let outputs = self.prepared.positions_with_sensitivities(&on_host(parameters)?, members, frames)?;
        let shape = (members, 1 + keys, frames + 1, self.nodes(), 3);
        Ok(Tensor::from_vec(outputs, shape, parameters.device())?.narrow(1, 1, keys)?)
    }

    /// For benchmarks, and no part of the stable interface: a function that repeats the sparse
    /// Cholesky factorisation of the first step's matrix.
    #[doc(hidden)]
    pub fn factorisation(&self) -> Result<impl FnMut() -> bool> {
        let setup = &self.prepared.setup;
        setup.run(&setup.values, setup.clock(self.substeps(), 1)).factorisation()
    }

    /// Whether the scene is on the GPU that candle calls `device`.
    fn runs_on(&self, device: &Device) -> bool {
        let own = self.prepared.setup.engine.gpu().and_then(|gpu| gpu.ordinal());
        own.is_some_and(|gpu_id| device.location() == DeviceLocation::Cuda { gpu_id })
    }

    fn apply(
        &self,
        state: Option<&State>,
        parameters: &Tensor,
        forces: Option<&Tensor>,
        frames: usize,
        keeps_positions: bool,
    ) -> Result<Rollout> {
        check_shape("parameters", parameters, &[self.keys.len()])?;
        let inputs = [state.map(|state| &state.values), Some(parameters), forces];
        let members = batch_size(&inputs.iter().flatten().map(|input| input.dims()[0]).collect::<Vec<_>>())?;
        // Results go to the GPU that any input is on. A first state may need the CPU's search for rest.
        let home =
            inputs.iter().flatten().map(|input| input.device()).find(|device| !device.is_cpu()).unwrap_or(&Device::Cpu);
        let place = if state.is_some() && self.runs_on(home) { home } else { &Device::Cpu };
        // Rows are shared by broadcasting, so that candle sums their gradients.
        let rows = |input: Option<&Tensor>| match input.filter(|input| input.elem_count() > 0) {
            Some(input) => input
                .to_device(place)?
                .to_dtype(DType::F64)?
                .flatten_from(1)?
                .broadcast_as((members, input.elem_count() / input.dims()[0]))?
                .contiguous(),
            None => Tensor::zeros((members, 0), DType::F64, place),
        };
        let (states, parameters, forces) = (rows(inputs[0])?, rows(inputs[1])?, rows(inputs[2])?);
        let from = state.map(|state| &state.standing);
        let leg = Leg::new(&self.prepared, from, members, on_host(&parameters)?, frames, keeps_positions)?;

        let is_tracked = [&states, &parameters, &forces].iter().any(|input| input.track_op());
        let op = RolloutOp::new(leg, is_tracked);
        let (leg, diverged) = (Arc::clone(&op.leg), Arc::clone(&op.diverged));
        let outputs = states.apply_op3(&parameters, &forces, op)?.to_device(home)?;
        let [of_positions, in_all] = leg.output_lens();
        Ok(Rollout {
            positions: outputs.narrow(1, 0, of_positions)?.reshape((members, leg.kept_frames, self.nodes(), 3))?,
            state: State {
                values: outputs.narrow(1, of_positions, in_all - of_positions)?,
                standing: leg.end(diverged.get().expect("candle has run the operation")),
            },
        })
    }
}

/// The way to a simulator without dotted keys: make the [`ArraySimulator`] with [`Parameter`](crate::Parameter)s.
impl From<ArraySimulator> for Simulator {
    fn from(simulator: ArraySimulator) -> Self {
        let keys = simulator.parameters().iter().map(ToString::to_string).collect();
        Self { prepared: simulator.0, keys }
    }
}

fn on_host(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.to_dtype(DType::F64)?.flatten_all()?.to_vec1()?)
}
