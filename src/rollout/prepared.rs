//! A scene with its time step chosen, as the array and the tensor simulators share it.

use super::setup::{Setup, Steps, check_support};
use crate::capture::{CloudTake, Recording, Take};
use crate::error::{Error, Result};
use crate::parameters::{Named, Variable};
use crate::scene::Scene;
use crate::solver::{Batch, Clock, Direction, Experiment, Layout, Readout, Run};

/// Frames over which a step is chosen, where the scene has no `time.frames`.
const TRIAL_FRAMES: usize = 50;

/// What users read and set in a state, at each node.
#[derive(Clone, Copy)]
pub(crate) enum Quantity {
    Position,
    Velocity,
}

#[derive(Debug)]
pub(crate) struct Prepared {
    pub setup: Setup,
    pub variables: Vec<Variable>,
    pub steps: Steps,
}

impl Prepared {
    /// With a `recording`, that starts and drives the cloth.
    pub fn new(scene: &Scene, named: &[Named], recording: Option<&Recording>) -> Result<Self> {
        let laid = |recording: &Recording| match CloudTake::of(scene, recording)? {
            Some(take) => Ok((take.frames(), take.experiment)),
            None => Take::new(scene, recording).map(|take| (take.frames(), take.experiment)),
        };
        let take = recording.map(laid).transpose()?;
        let (scene, variables) = scene.with_variables(named)?;
        check_support(&scene, &variables)?;
        let (frames, mut experiment) = match take {
            Some(take) => take,
            None => (scene.spec.time.frames.unwrap_or(TRIAL_FRAMES), Experiment::of(&scene.spec, scene.frame()?)),
        };
        experiment.placement.is_steerable = true;
        let setup = Setup::new(&scene, &variables, experiment)?;
        Ok(Self { steps: setup.steps(frames)?, setup, variables })
    }

    pub fn layout(&self) -> &Layout {
        &self.setup.model.layout
    }

    /// The seconds that one frame lasts.
    pub fn frame(&self) -> f64 {
        self.setup.experiment.frame
    }

    pub fn run<'a>(&'a self, values: &'a [f64], clock: Clock) -> Run<'a> {
        Run { schedule: &self.steps.schedule, ..self.setup.run(values, clock) }
    }

    /// The length (s) of the step that leads to the state after some `frames`, if one does.
    pub fn last_step(&self, frames: usize) -> Option<f64> {
        self.setup.last_step(&self.steps, frames)
    }

    /// Refuses rows of values of which one is outside its range.
    pub fn check_values(&self, values: &[f64]) -> Result<()> {
        for (&value, variable) in values.iter().zip(self.variables.iter().cycle()) {
            if let Some(problem) = variable.range().complaint(value) {
                return Err(Error::input(&variable.parameter, problem));
            }
        }
        Ok(())
    }

    /// For each of the `members` rows of `values`: its positions in every frame, and then their
    /// derivative in each variable.
    pub fn positions_with_sensitivities(&self, values: &[f64], members: usize, frames: usize) -> Result<Vec<f64>> {
        let (setup, count) = (&self.setup, self.variables.len());
        Setup::check_length(self.layout().nodes * count, frames)?;
        self.check_values(values)?;
        let readout = Readout::frames(self.layout(), frames, self.steps.substeps);
        let batch =
            Batch { run: self.run(values, setup.clock(self.steps.substeps, frames)), members, readout: &readout };
        Ok(setup.engine.forward(&batch, &Direction::of_parameters(count))?.values)
    }

    /// Where a quantity starts in a state. It lies there axis by axis, for all points.
    pub fn start_of(&self, quantity: Quantity) -> usize {
        self.effects_of(quantity, 0)[0].0
    }

    /// The fields that move when a quantity is changed after some `frames`, each by its start and with its factor on
    /// the change. The step before has to agree, or the next would see a sudden acceleration.
    pub fn effects_of(&self, quantity: Quantity, frames: usize) -> Vec<(usize, f64)> {
        let (state, step) = (self.layout().state, self.last_step(frames).unwrap_or_default());
        let effects = match quantity {
            Quantity::Position => vec![(state.coordinates, 1.0), (state.earlier_coordinates, 1.0)],
            Quantity::Velocity => {
                vec![(state.velocity, 1.0), (state.earlier_velocity, 1.0), (state.earlier_coordinates, -step)]
            }
        };
        effects.into_iter().map(|(field, factor)| (field.range().start, factor)).collect()
    }

    /// Where x, y and z of the force on one sensor after another lie in a state.
    pub fn grip_force_indices(&self) -> impl Iterator<Item = usize> + use<> {
        self.setup.model.grip_forces().vector_indices()
    }

    /// Where x, y and z of one node after another lie, counted from the start of a field.
    pub fn node_offsets(&self) -> impl Iterator<Item = usize> + use<> {
        // The coordinates are the state's first field.
        self.layout().position_indices()
    }
}
