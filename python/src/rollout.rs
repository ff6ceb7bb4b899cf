//! The array rollout and its tape.

use crate::arrays::{Flat, Given, flat, numbers};
use crate::errors::raise;
use crate::recording::Recording;
use crate::scene::Scene;
use crate::workers::run;
use pyo3::prelude::*;
use yarnfit::{ArrayGradients, ArrayInputs, ArrayRollout, ArraySimulator, ArrayTape, host};

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Simulator(ArraySimulator);

#[pymethods]
impl Simulator {
    #[staticmethod]
    fn prepare(py: Python<'_>, scene: &Scene, keys: Vec<String>, along: Option<&Recording>) -> PyResult<Self> {
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        run(py, || host::simulator_of_keys(&scene.0, &keys, along.map(|take| &take.0))).map(Self)
    }

    fn keys(&self) -> Vec<String> {
        self.0.parameters().iter().map(ToString::to_string).collect()
    }

    fn values(&self) -> Vec<f64> {
        self.0.values().to_vec()
    }

    fn frame(&self) -> f64 {
        self.0.frame()
    }

    fn substeps(&self) -> usize {
        self.0.substeps()
    }

    /// The first time, how many numbers a state has, and where among them its positions, velocities, grip offsets
    /// and grip forces lie.
    fn layout<'py>(&self, py: Python<'py>) -> PyResult<(f64, usize, [Flat<'py>; 4])> {
        let len = host::state_len(&self.0);
        // Each number of this state is its own place.
        let state = self.0.restore(&(0..len).map(|place| place as f64).collect::<Vec<_>>(), 0).map_err(raise)?;
        let places = [state.positions(), state.velocities(), state.grip_offsets(), state.grip_forces()];
        Ok((state.time(), len, places.map(|places| flat(py, places))))
    }

    /// The `inputs` are the values, the numbers of the state after `frames_before`, the forces, the grips' paths, and the
    /// positions and velocities to put into that state. It returns the positions, the last state's numbers, when
    /// each member diverged, and the tape.
    fn run<'py>(
        &self,
        py: Python<'py>,
        frames_before: usize,
        frames: usize,
        inputs: [Option<Given<'_>>; 6],
        keeps_positions: bool,
        records: bool,
    ) -> PyResult<(Flat<'py>, Flat<'py>, Flat<'py>, Option<Tape>)> {
        let [values, state, forces, grips, positions, velocities] = inputs.map(|given| given.as_ref().map(numbers));
        let (ArrayRollout { positions, state, .. }, tape) = run(py, || {
            let mut state = state.map(|numbers| self.0.restore(&numbers, frames_before)).transpose()?;
            if let (Some(state), Some(positions)) = (&mut state, positions) {
                *state = state.with_positions(&positions)?;
            }
            if let (Some(state), Some(velocities)) = (&mut state, velocities) {
                *state = state.with_velocities(&velocities)?;
            }
            let mut inputs = ArrayInputs::new(frames);
            (inputs.values, inputs.state, inputs.keeps_positions) =
                (values.as_deref(), state.as_ref(), keeps_positions);
            (inputs.forces, inputs.grip_paths) = (forces.as_deref(), grips.as_deref());
            if records {
                self.0.record(&inputs).map(|(rollout, tape)| (rollout, Some(Tape(tape))))
            } else {
                Ok((self.0.run(&inputs)?, None))
            }
        })?;
        let diverged = state.diverged().iter().map(|time| time.unwrap_or(f64::NAN));
        Ok((flat(py, positions), flat(py, state.as_slice().iter().copied()), flat(py, diverged), tape))
    }
}

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Tape(ArrayTape);

#[pymethods]
impl Tape {
    /// The gradients in the order of the inputs.
    fn backward<'py>(
        &self,
        py: Python<'py>,
        positions: Option<Given<'_>>,
        state: Option<Given<'_>>,
    ) -> PyResult<[Flat<'py>; 6]> {
        let [positions, state] = [positions, state].map(|given| given.as_ref().map(numbers).unwrap_or_default());
        let ArrayGradients { values, state, forces, grip_paths, positions, velocities, .. } =
            run(py, || self.0.backward(&positions, &state))?;
        Ok([values, state, forces, grip_paths, positions, velocities].map(|gradient| flat(py, gradient)))
    }
}
