//! The simulator on slices.

use super::leg::{Leg, Standing, batch_size, rows_in};
use super::prepared::Prepared;
use super::state::ArrayState;
use super::steering;
use super::tape::ArrayTape;
use crate::capture::Recording;
use crate::error::{Error, Result};
use crate::parameters::{Named, Parameter};
use crate::scene::{MOST_FRAMES, Scene};
use crate::solver::Outputs;
use std::sync::Arc;

/// Runs a scene and gives its exact gradients, on plain slices of `f64`. [`Simulator`](crate::Simulator)
/// is the same for candle's tensors.
///
/// Arrays are in row-major order, with the batch first. An input with one row is shared by all members.
/// Without [substeps](crate::SceneBuilder::substeps), the steps are chosen once, for the scene's own values and forces.
/// All runs and their gradients then keep to them.
///
/// ```
/// use yarnfit::{ArrayInputs, ArraySimulator, Grip, Material, Parameter, Scene};
///
/// let scene = Scene::builder()
///     .rectangle([0.2, 0.2], [5, 5])
///     .material(Material::preset("cotton")?)
///     .grip(Grip::top())
///     .wind([0.0, 1.0, 0.0])
///     .set(Parameter::NormalDrag, 0.6)
///     .frames(10, 0.01)
///     .build()?;
/// let simulator = ArraySimulator::new(&scene, &[Parameter::WindY])?;
/// let (rollout, tape) = simulator.record(&ArrayInputs::new(10))?;
///
/// // The loss is the last node's Y in the last frame.
/// let mut in_positions = vec![0.0; rollout.positions.len()];
/// in_positions[rollout.positions.len() - 2] = 1.0;
/// assert!(tape.backward(&in_positions, &[])?.values[0] > 0.0);
/// # Ok::<(), yarnfit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArraySimulator(pub(crate) Arc<Prepared>);

/// What one rollout is given.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ArrayInputs<'a> {
    /// How many frames to run.
    pub frames: usize,
    /// The parameters' values, `[members, parameters]`. Without them, the scene's hold.
    pub values: Option<&'a [f64]>,
    /// The state to go on from. Without it, the run starts as the scene does.
    pub state: Option<&'a ArrayState>,
    /// Forces (N) that are added to the scene's and are constant through each frame, `[members, frames, nodes, 3]`.
    pub forces: Option<&'a [f64]>,
    /// Each grip's offset (m) at the end of each frame, `[members, frames, grips, 3]`, from where the scene has it then.
    /// It moves there evenly through the frame. Without them, each grip keeps [the offset that it has](ArrayState::grip_offsets).
    pub grip_paths: Option<&'a [f64]>,
    /// Whether to return the positions of every frame. Turn it off for a loss on the last state alone.
    pub keeps_positions: bool,
}

impl ArrayInputs<'_> {
    /// The scene as it is, for `frames` frames, with all positions kept.
    pub fn new(frames: usize) -> Self {
        Self { frames, values: None, state: None, forces: None, grip_paths: None, keeps_positions: true }
    }
}

/// What one rollout returns.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ArrayRollout {
    /// Positions (m) at the start and after each frame, `[members, frames + 1, nodes, 3]`, if they are kept.
    pub positions: Vec<f64>,
    /// The state after the last frame.
    pub state: ArrayState,
}

impl ArraySimulator {
    /// `parameters` are those that a rollout takes values for, and has gradients in.
    ///
    /// # Errors
    /// If a parameter is not the scene's, the scene has no frame time, or no step can be found for it.
    pub fn new(scene: &Scene, parameters: &[Parameter]) -> Result<Self> {
        Self::build(scene, parameters, None)
    }

    /// Like [`ArraySimulator::new`], with the cloth placed by a recording's opening frames and its
    /// grips following that recording's markers.
    ///
    /// # Errors
    /// As [`ArraySimulator::new`], or if the recording does not suit the scene.
    pub fn along(scene: &Scene, recording: &Recording, parameters: &[Parameter]) -> Result<Self> {
        Self::build(scene, parameters, Some(recording))
    }

    fn build(scene: &Scene, parameters: &[Parameter], recording: Option<&Recording>) -> Result<Self> {
        let named: Vec<Named> = parameters.iter().cloned().map(Named::from).collect();
        Ok(Self(Arc::new(Prepared::new(scene, &named, recording)?)))
    }

    /// With its parameters named by dotted keys.
    pub(crate) fn of_keys(scene: &Scene, keys: &[&str], recording: Option<&Recording>) -> Result<Self> {
        Ok(Self(Arc::new(Prepared::new(scene, &Named::of_keys(keys), recording)?)))
    }

    /// The parameter of each column of the values. A pair or a vector has a column for each component.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.0.variables.iter().map(|variable| variable.parameter.clone()).collect()
    }

    /// The scene's values of those parameters.
    pub fn values(&self) -> &[f64] {
        &self.0.setup.values
    }

    /// The number of nodes, which are in the order of [`Scene::grid`].
    pub fn nodes(&self) -> usize {
        self.0.layout().nodes
    }

    /// The number of grips, which are in the scene's order.
    pub fn grips(&self) -> usize {
        self.0.layout().steering.range().len() / 3
    }

    /// The seconds that one frame lasts.
    pub fn frame(&self) -> f64 {
        self.0.frame()
    }

    /// The time steps in a frame. Where they were chosen, it is their mean, rounded up.
    pub fn substeps(&self) -> usize {
        self.0.steps.usual_count()
    }

    /// Runs a batch. A run of no frames gives the scene's first state.
    ///
    /// # Errors
    /// If an array has another length, or a value is outside its range. Divergence is no error:
    /// see [`ArrayState::diverged`].
    pub fn run(&self, inputs: &ArrayInputs<'_>) -> Result<ArrayRollout> {
        let (leg, [states, forces]) = self.plan(inputs)?;
        Ok(split(&leg, leg.run(&states, &forces)?))
    }

    /// [`ArraySimulator::run`], with a tape that gives gradients.
    ///
    /// # Errors
    /// As [`ArraySimulator::run`].
    pub fn record(&self, inputs: &ArrayInputs<'_>) -> Result<(ArrayRollout, ArrayTape)> {
        let (leg, rows) = self.plan(inputs)?;
        let (outputs, tapes) = leg.record(&rows[0], &rows[1])?;
        Ok((split(&leg, outputs), ArrayTape { leg, rows, tapes, has_forces: inputs.forces.is_some() }))
    }

    /// The state whose [numbers](ArrayState::as_slice) were saved after some [frames](ArrayState::frames).
    /// A member whose numbers are not finite counts as having diverged by then.
    ///
    /// # Errors
    /// If the numbers are not as many as this simulator's states have, or the frames are over 10 million.
    pub fn restore(&self, numbers: &[f64], frames: usize) -> Result<ArrayState> {
        let width = self.0.layout().state_len;
        rows_in("state", numbers, width)?;
        check_frames(frames)?;
        let mut standing = Standing { prepared: Arc::clone(&self.0), frames, diverged: Vec::new() };
        let diverged = |state: &[f64]| state.iter().any(|value| !value.is_finite()).then(|| standing.time());
        standing.diverged = numbers.chunks(width).map(diverged).collect();
        Ok(ArrayState { values: numbers.to_vec(), standing })
    }

    /// The leg, with the first states and the forces widened to a row for each member.
    fn plan(&self, inputs: &ArrayInputs<'_>) -> Result<(Leg, [Vec<f64>; 2])> {
        let ArrayInputs { frames, values, state, forces, grip_paths, keeps_positions } = *inputs;
        check_frames(frames)?;
        let values = values.unwrap_or(self.values());
        let rows = [
            state.map_or(1, ArrayState::members),
            rows_in("values", values, self.values().len())?,
            forces.map_or(Ok(1), |forces| rows_in("forces", forces, frames * self.nodes() * 3))?,
            grip_paths.map_or(Ok(1), |paths| rows_in("grip_paths", paths, frames * self.grips() * 3))?,
        ];
        let members = batch_size(&rows)?;
        let given = [state.map(ArrayState::as_slice), Some(values), forces, grip_paths].map(Option::unwrap_or_default);
        let [states, values, forces, paths] = [0, 1, 2, 3].map(|input| given[input].repeat(members / rows[input]));
        let mut leg = Leg::new(&self.0, state.map(|state| &state.standing), members, values, frames, keeps_positions)?;
        leg.steers = !paths.is_empty();
        let forces = if leg.steers { steering::join(&self.0, members, [&states, &forces, &paths]) } else { forces };
        Ok((leg, [states, forces]))
    }
}

fn check_frames(frames: usize) -> Result<()> {
    if frames <= MOST_FRAMES { Ok(()) } else { Err(Error::input("frames", "is past the limit of 10 million")) }
}

fn split(leg: &Leg, outputs: Outputs) -> ArrayRollout {
    let ([of_positions, in_all], mut positions, mut values) = (leg.output_lens(), Vec::new(), Vec::new());
    for member in outputs.values.chunks(in_all) {
        positions.extend_from_slice(&member[..of_positions]);
        values.extend_from_slice(&member[of_positions..]);
    }
    ArrayRollout { positions, state: ArrayState { values, standing: leg.end(&outputs.diverged) } }
}
