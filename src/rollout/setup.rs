//! An experiment made ready to run.

use super::engine::Engine;
use crate::error::{Error, Result};
use crate::observe::Observation;
use crate::parameters::{Property, Variable};
use crate::scene::{Discretisation, Obstacle, Pace, Scene};
use crate::solver::{
    Accuracy, Batch, Clock, Direction, Experiment, LAWS, Law, Model, Placement, Readout, Run, Schedule, check_start,
};
use std::sync::atomic::{AtomicBool, Ordering};

/// Node-frames that one trajectory may hold: 4.8 GB.
const MOST_NODE_FRAMES: usize = 200_000_000;

#[derive(Debug)]
pub(crate) struct Setup {
    pub model: Model,
    pub experiment: Experiment,
    pub engine: Engine,
    /// The scene's values of the model's variables.
    pub values: Vec<f64>,
    fixed_substeps: Option<usize>,
    accuracy: Accuracy,
    /// That of the run that it resumes.
    earlier_pace: Option<Pace>,
    /// See [`Run::unrest`].
    unrest: AtomicBool,
}

/// A run's time steps: so many equal ones a frame, each of which the schedule may divide.
#[derive(Debug)]
pub(crate) struct Steps {
    pub substeps: usize,
    pub schedule: Schedule,
    /// Whether the limit on work left them longer than the accuracy allows.
    falls_short: bool,
    /// How they would go on, if they were chosen.
    pub pace: Option<Pace>,
}

impl Steps {
    pub fn equal(substeps: usize) -> Self {
        Self { substeps, schedule: Schedule::default(), falls_short: false, pace: None }
    }

    /// How many a frame has on average, rounded up.
    pub fn usual_count(&self) -> usize {
        self.substeps * self.schedule.usual_count()
    }

    /// What to tell the user if they fell short.
    pub fn shortfall(&self) -> Option<String> {
        self.falls_short.then(|| {
            let count = self.usual_count();
            format!("at {count} steps a frame the time step is still too long for time.accuracy, and the motion may be chaotic; set time.substeps to choose the step yourself")
        })
    }
}

/// Refuses what the implicit solvers cannot run, or cannot differentiate in `variables`.
pub(super) fn check_support(scene: &Scene, variables: &[Variable]) -> Result<()> {
    let (spec, method) = (&scene.spec, scene.spec.method());
    let any_obstacle = |test: fn(&Obstacle) -> bool| spec.obstacles.iter().any(test);
    for (is_used, key) in [
        (any_obstacle(|obstacle| obstacle.mass().is_some()), "obstacle.mass"),
        (any_obstacle(|obstacle| obstacle.bounce > 0.0), "obstacle.bounce"),
        (any_obstacle(Obstacle::is_mesh), "obstacle.mesh"),
        (spec.cloth.self_contact, "cloth.self_contact"),
        (spec.air.field.is_some(), "air.field"),
        (method.discretisation != Discretisation::Yarns || !method.is_implicit(), "solver"),
        (spec.time.iterations.is_some(), "time.iterations"),
        (spec.time.is_static, "time.static"),
    ] {
        if is_used && scene.device.0.is_some() {
            return Err(scene.blame(key, "does not run on a GPU; use the CPU for this scene"));
        }
    }
    if !method.is_implicit() {
        let problem = format!("`{}` has no gradients; use `yarn` or `sheet`, and hand it the result", spec.solver());
        return Err(scene.blame("solver", problem));
    }
    let is_spacing_free = variables.iter().any(|variable| variable.parameter.property() == Property::Spacing);
    if method.discretisation == Discretisation::Triangles && spec.topology().is_of_yarns() && is_spacing_free {
        let problem = "a sheet's size cannot follow from a spacing that is free; give cloth.size";
        return Err(scene.blame("cloth.yarns", problem));
    }
    Ok(())
}

impl Setup {
    /// The scene as its own keys start and drive it.
    pub fn of(scene: &Scene, variables: &[Variable]) -> Result<Self> {
        // What cannot be run at all is the more useful error than a missing frame time.
        check_support(scene, variables)?;
        Self::new(scene, variables, Experiment::of(&scene.spec, scene.frame()?))
    }

    pub fn new(scene: &Scene, variables: &[Variable], experiment: Experiment) -> Result<Self> {
        Self::with_laws(scene, variables, experiment, LAWS)
    }

    pub fn with_laws(scene: &Scene, variables: &[Variable], experiment: Experiment, laws: &[Law]) -> Result<Self> {
        let spec = &scene.spec;
        check_support(scene, variables)?;
        let comes_to_rest = experiment.settles || experiment.is_static;
        scene.check_memory(comes_to_rest)?;
        check_start(scene, &experiment.placement.points(spec))?;
        let placement = Placement { comes_to_rest, ..experiment.placement.clone() };
        Ok(Self {
            model: Model::new(spec, &placement, variables, laws),
            experiment,
            engine: Engine::new(scene.device.clone()),
            values: variables.iter().map(|variable| variable.value).collect(),
            // Without inertia, a step has no error of its own.
            fixed_substeps: spec.time.substeps.or(spec.time.implicit_substeps).or(spec.time.is_static.then_some(1)),
            accuracy: Accuracy::of(spec),
            earlier_pace: spec.memory().and_then(|memory| memory.pace.clone()),
            unrest: AtomicBool::new(false),
        })
    }

    pub fn clock(&self, substeps: usize, frames: usize) -> Clock {
        self.experiment.clock(substeps, frames)
    }

    pub fn run<'a>(&'a self, values: &'a [f64], clock: Clock) -> Run<'a> {
        Run { unrest: Some(&self.unrest), ..Run::new(&self.model, values, &self.experiment.drive, clock) }
    }

    /// What to tell the user if a run since the last call was still moving where it should have been at rest.
    pub fn take_unrest(&self) -> Option<String> {
        let warning = "wind or friction keeps the cloth moving, so it is not at rest where it should be; start it flat, or hold it better";
        self.unrest.swap(false, Ordering::Relaxed).then(|| warning.to_owned())
    }

    /// The steps and the readout that an observation needs for its samples up to the time `until`.
    pub fn schedule(&self, observation: &dyn Observation, substeps: usize, until: f64) -> (Clock, Readout) {
        let clock = self.experiment.clock_until(substeps, observation.last_sample_time(until));
        (clock, observation.readout(&self.model.layout, &clock, until))
    }

    /// One run's outputs, and then their derivatives along each direction.
    pub fn outputs(&self, run: Run<'_>, readout: &Readout, directions: &[Direction]) -> Result<Vec<f64>> {
        self.engine.forward(&Batch::of_one(run, readout), directions)?.whole()
    }

    /// Refuses a trajectory that is past the limit.
    pub fn check_length(nodes: usize, frames: usize) -> Result<()> {
        let problem = format!(
            "{frames} frames of {nodes} nodes are past the limit of 200 million node-frames; ask for fewer, longer frames"
        );
        if nodes.saturating_mul(frames + 1) <= MOST_NODE_FRAMES {
            Ok(())
        } else {
            Err(Error::input("time.frames", problem))
        }
    }

    /// Runs some `frames` on the CPU, at steps that it chooses for an `accuracy` as it goes.
    fn pace(
        &self,
        frames: usize,
        accuracy: Accuracy,
        readout: &Readout,
        stop: Option<&AtomicBool>,
    ) -> Result<(Steps, Vec<f64>)> {
        let run = Run { stop, ..self.run(&self.values, self.clock(1, frames)) };
        let paced = run.pace(accuracy, self.earlier_pace.as_ref(), readout)?;
        Ok((
            Steps { substeps: 1, schedule: paced.schedule, falls_short: paced.falls_short, pace: Some(paced.pace) },
            paced.outputs,
        ))
    }

    /// The length (s) of the one of these `steps` that leads to the state after some `frames`, if one does.
    pub fn last_step(&self, Steps { substeps, schedule, .. }: &Steps, frames: usize) -> Option<f64> {
        let length = |share: f64| share * (self.experiment.frame / *substeps as f64);
        schedule.last_share(frames * substeps).map(length).or(self.experiment.earlier_length)
    }

    /// The scene's steps, or such as make `frames` frames accurate enough.
    pub fn steps(&self, frames: usize) -> Result<Steps> {
        match self.fixed_substeps {
            Some(substeps) => Ok(Steps::equal(substeps)),
            None => Ok(self.pace(frames, self.accuracy, &Readout::new(), None)?.0),
        }
    }

    /// The steps that were taken; and for each frame, the positions of all points and then the sums of each sensor's
    /// [`Load`](crate::solver::Load). The whole last state follows the frames.
    pub fn trajectory(&self, frames: usize) -> Result<(Steps, Vec<f64>)> {
        let Model { layout, grip_loads, .. } = &self.model;
        let entries = || layout.point_indices().chain(grip_loads.indices(layout));
        let readout = |substeps| Readout::each_frame(entries(), frames, substeps).with_state(layout, frames * substeps);
        if self.fixed_substeps.is_none() && self.engine.gpu().is_none() {
            return self.pace(frames, self.accuracy, &readout(1), None);
        }
        let steps = self.steps(frames)?;
        let run = Run { schedule: &steps.schedule, ..self.run(&self.values, self.clock(steps.substeps, frames)) };
        let positions = self.outputs(run, &readout(steps.substeps), &[])?;
        Ok((steps, positions))
    }

    /// The outputs for an observation up to a time, and the steps that they took.
    pub fn observe(
        &self,
        observation: &dyn Observation,
        until: f64,
        stop: Option<&AtomicBool>,
    ) -> Result<(Steps, Vec<f64>)> {
        let steps = self.equal_steps(observation, until, None, stop)?;
        let (clock, readout) = self.schedule(observation, steps.substeps, until);
        Ok((steps, self.outputs(Run { stop, ..self.run(&self.values, clock) }, &readout, &[])?))
    }

    /// Equal steps for an observation up to a time, whose samples may lie between frames. They are the scene's,
    /// or a few more than a run takes for an `accuracy`, or else for the scene's.
    pub fn equal_steps(
        &self,
        observation: &dyn Observation,
        until: f64,
        accuracy: Option<f64>,
        stop: Option<&AtomicBool>,
    ) -> Result<Steps> {
        if let Some(substeps) = self.fixed_substeps {
            return Ok(Steps::equal(substeps));
        }
        let frames = self.experiment.clock_until(1, observation.last_sample_time(until)).steps;
        let (steps, _) = self.pace(frames, self.accuracy.or_share(accuracy), &Readout::new(), stop)?;
        // Equal steps do not follow the motion, so they need to be more than the mean of chosen ones.
        let count = steps.usual_count().next_power_of_two().max(2);
        Ok(Steps { falls_short: steps.falls_short, ..Steps::equal(count) })
    }
}
