//! The simulator as candle operations.

#[cfg(feature = "cuda")]
mod in_place;
mod op;
mod state;

pub use state::{Rollout, State};

use crate::capture::{Recording, Take};
use crate::error::{Error, Result};
use crate::rollout::Setup;
use crate::scene::{Parameter, Scene};
use crate::solver::{Batch, Direction, Readout};
use candle_core::{DType, Device, Tensor};
use op::RolloutOp;
use std::sync::Arc;

/// Frames over which a step is chosen, where the scene has no `time.frames`.
const TRIAL_FRAMES: usize = 50;

#[derive(Debug)]
struct Shared {
    setup: Setup,
    parameters: Vec<Parameter>,
    substeps: usize,
}

/// A scene whose state, parameters and forces are tensors, with the batch as their first dimension.
///
/// An input with a batch of 1 is shared by all members. Members run in parallel, on the device
/// that [`Scene::on`] chose. Results are `f64`, and [`Tensor::backward`] through them gives the exact
/// gradient of the steps taken. CPU tensors are copied to a GPU and back; with the feature `cuda`,
/// tensors that are on that GPU stay there.
///
/// Without `time.substeps`, the step is chosen once, for the scene's own values and forces. Set
/// it if your tensors make the cloth move much faster than the scene does.
#[derive(Clone, Debug)]
pub struct Simulator(Arc<Shared>);

impl Simulator {
    /// `keys` names the values that are passed as a tensor, such as `material.yarn.a.bend` or
    /// `air.wind` (three values); see [`Scene::parameter_keys`]. All others keep the scene's values.
    ///
    /// # Errors
    /// If a key is unknown, the scene has no `time.frame`, or no step can be found for it.
    pub fn new(scene: &Scene, keys: &[&str]) -> Result<Self> {
        Self::build(scene, keys, None)
    }

    /// Like [`Simulator::new`], with the cloth placed by a take's opening frames and its grips
    /// following that take's markers.
    ///
    /// # Errors
    /// As [`Simulator::new`], or if the recording does not suit the scene.
    pub fn along(scene: &Scene, recording: &Recording, keys: &[&str]) -> Result<Self> {
        Self::build(scene, keys, Some(&Take::new(scene, recording)?))
    }

    fn build(scene: &Scene, keys: &[&str], take: Option<&Take>) -> Result<Self> {
        let scene = scene.suited_to(keys)?;
        let parameters = scene.parameters(keys)?;
        let setup = Setup::new(&scene, &parameters, take)?;
        let frames =
            take.map(|take| take.clock(1, take.end()).steps).or(scene.spec.time.frames).unwrap_or(TRIAL_FRAMES);
        Ok(Self(Arc::new(Shared { substeps: setup.substeps(frames)?, setup, parameters })))
    }

    /// The key of each column of the parameters.
    pub fn keys(&self) -> Vec<&str> {
        self.0.parameters.iter().map(|parameter| parameter.key.as_str()).collect()
    }

    /// The scene's values of the parameters, `[1, keys]`, in their SI units.
    ///
    /// # Errors
    /// If candle cannot make the tensor.
    pub fn parameters(&self) -> Result<Tensor> {
        Ok(Tensor::from_slice(&self.0.setup.values, (1, self.0.parameters.len()), &Device::Cpu)?)
    }

    /// The number of nodes, which are in the order of [`Scene::grid`].
    pub fn nodes(&self) -> usize {
        self.0.setup.model.layout.nodes
    }

    /// The seconds that one frame lasts.
    pub fn frame(&self) -> f64 {
        self.0.setup.frame
    }

    /// The time steps in one frame.
    pub fn substeps(&self) -> usize {
        self.0.substeps
    }

    /// The flat cloth that the scene starts from. It depends on `parameters` (`[batch, keys]`)
    /// through the yarns' spacing.
    ///
    /// # Errors
    /// If the tensor has another shape, or a value is outside its range.
    pub fn initial_state(&self, parameters: &Tensor) -> Result<State> {
        Ok(self.apply(None, parameters, None, 0, false)?.state)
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
        Ok(self.apply(Some(state), parameters, forces, 1, false)?.state)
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
        Setup::check_length(self.nodes(), frames)?;
        forces.map(|forces| check_shape("forces", forces, &[frames, self.nodes(), 3])).transpose()?;
        self.apply(Some(state), parameters, forces, frames, true)
    }

    /// [`Simulator::rollout`] for a loss on the last state alone. No positions are kept, so it
    /// suits long runs and large batches.
    ///
    /// # Errors
    /// As [`Simulator::step`].
    pub fn advance(&self, state: &State, parameters: &Tensor, forces: Option<&Tensor>, frames: usize) -> Result<State> {
        forces.map(|forces| check_shape("forces", forces, &[frames, self.nodes(), 3])).transpose()?;
        Ok(self.apply(Some(state), parameters, forces, frames, false)?.state)
    }

    /// The derivative of every position in every parameter, `[batch, keys, frames + 1, nodes, 3]`,
    /// for a rollout from [`Simulator::initial_state`]. One run gives them all, where
    /// [`Tensor::backward`] takes one for each output. A member that diverges has NaN from then on.
    ///
    /// # Errors
    /// As [`Simulator::initial_state`].
    pub fn sensitivities(&self, parameters: &Tensor, frames: usize) -> Result<Tensor> {
        let Shared { setup, substeps, .. } = &*self.0;
        let (layout, keys, clock) = (&setup.model.layout, setup.values.len(), setup.clock(*substeps, frames));
        check_shape("parameters", parameters, &[keys])?;
        Setup::check_length(self.nodes() * keys, frames)?;
        let (values, members) = (self.checked_values(parameters)?, parameters.dim(0)?);
        let readout = Readout::frames(layout, frames, *substeps);
        let batch = Batch { run: setup.run(&values, clock), members, readout: &readout };
        let outputs = setup.engine.forward(&batch, &Direction::of_parameters(keys))?.values;
        let shape = (members, 1 + keys, frames + 1, self.nodes(), 3);
        Ok(Tensor::from_vec(outputs, shape, parameters.device())?.narrow(1, 1, keys)?)
    }

    /// For benchmarks, and no part of the stable interface: a function that repeats the sparse
    /// Cholesky factorisation of the first step's matrix.
    #[doc(hidden)]
    pub fn factorisation(&self) -> Result<impl FnMut() -> bool> {
        let setup = &self.0.setup;
        setup.run(&setup.values, setup.clock(self.0.substeps, 1)).factorisation()
    }

    fn apply(
        &self,
        state: Option<&State>,
        parameters: &Tensor,
        forces: Option<&Tensor>,
        frames: usize,
        shows_frames: bool,
    ) -> Result<Rollout> {
        check_shape("parameters", parameters, &[self.0.parameters.len()])?;
        let layout = self.0.setup.model.layout;
        if state.is_some_and(|state| !state.suits(self)) {
            return Err(Error::input(
                "state",
                "it belongs to another cloth or time step; start from this simulator's initial_state",
            ));
        }
        let inputs = [state.map(|state| &state.values), Some(parameters), forces];
        let batches: Vec<usize> = inputs.iter().flatten().map(|input| input.dims()[0]).collect();
        let batch = batches.iter().copied().max().unwrap_or(1);
        if batches.iter().any(|&size| size != 1 && size != batch) {
            return Err(Error::input(
                "batch",
                format!("the inputs have batches of {batches:?}; give them one size, or 1"),
            ));
        }
        let rows = |input: Option<&Tensor>| match input.filter(|input| input.elem_count() > 0) {
            Some(input) => input
                .to_dtype(DType::F64)?
                .flatten_from(1)?
                .broadcast_as((batch, input.elem_count() / input.dims()[0]))?
                .contiguous(),
            None => Tensor::zeros((batch, 0), DType::F64, parameters.device()),
        };
        let (values, parameters, forces) = (rows(inputs[0])?, rows(inputs[1])?, rows(inputs[2])?);

        let is_tracked = [&values, &parameters, &forces].iter().any(|input| input.track_op());
        let op = RolloutOp::new(
            Arc::clone(&self.0),
            state,
            self.checked_values(&parameters)?,
            frames,
            shows_frames,
            is_tracked,
        );
        let diverged = Arc::clone(&op.diverged);
        let output = values.apply_op3(&parameters, &forces, op)?;
        let shown = if shows_frames { frames + 1 } else { 0 };
        let positions = output.narrow(1, 0, shown * layout.nodes * 3)?.reshape((batch, shown, layout.nodes, 3))?;
        let earlier = state.map_or(&[None][..], State::diverged).iter().cycle();
        let state = State {
            values: output.narrow(1, positions.elem_count() / batch, layout.state_len)?,
            simulator: self.clone(),
            frames: state.map_or(0, |state| state.frames) + frames,
            diverged: diverged
                .get()
                .into_iter()
                .flatten()
                .zip(earlier)
                .map(|(now, earlier)| earlier.or(*now))
                .collect(),
        };
        Ok(Rollout { positions, state })
    }

    /// The parameters row by row, if each is within its range.
    fn checked_values(&self, parameters: &Tensor) -> Result<Vec<f64>> {
        let values = parameters.to_dtype(DType::F64)?.flatten_all()?.to_vec1::<f64>()?;
        let complain = |(&value, parameter): (&f64, &Parameter)| {
            Some(Error::input(&parameter.key, parameter.range.complaint(value)?))
        };
        values.iter().zip(self.0.parameters.iter().cycle()).find_map(complain).map_or(Ok(values), Err)
    }
}

/// Checks that `tensor` is a batch of `shape`, on a device that the solver can read.
fn check_shape(name: &str, tensor: &Tensor, shape: &[usize]) -> Result<()> {
    if !(tensor.device().is_cpu() || cfg!(feature = "cuda") && tensor.device().is_cuda()) {
        return Err(Error::input(
            name,
            "the tensor is not on the CPU; move it there, or for CUDA turn on the feature `cuda`",
        ));
    }
    match tensor.dims() {
        [batch, rest @ ..] if *batch > 0 && rest == shape => Ok(()),
        actual => Err(Error::input(
            name,
            format!("expected a batch dimension and then {shape:?}, but the shape is {actual:?}"),
        )),
    }
}
