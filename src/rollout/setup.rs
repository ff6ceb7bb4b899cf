//! A scene made ready to run, on its own or along a take.

use super::engine::Engine;
use crate::capture::{Point, Take};
use crate::error::{Error, Result};
use crate::scene::{Parameter, Scene, Solver, Start};
use crate::solver::{
    Batch, Chosen, Clock, DEFAULT_ACCURACY, Direction, Drive, Model, Placement, Readout, Run, check_start,
    choose_substeps,
};
use std::sync::atomic::AtomicBool;

/// Node-frames that one trajectory may hold: 4.8 GB.
const MOST_NODE_FRAMES: usize = 200_000_000;

#[derive(Debug)]
pub(crate) struct Setup {
    pub model: Model,
    pub drive: Drive,
    pub engine: Engine,
    /// The scene's values of the model's parameters.
    pub values: Vec<f64>,
    /// Seconds between frames.
    pub frame: f64,
    start: f64,
    settles: bool,
    fixed_substeps: Option<usize>,
    pub accuracy: f64,
}

impl Setup {
    pub fn new(scene: &Scene, parameters: &[Parameter], take: Option<&Take>) -> Result<Self> {
        Self::placed(
            scene,
            parameters,
            take,
            &take.map_or_else(|| Placement::of(&scene.spec), |take| take.placement.clone()),
        )
    }

    pub fn placed(scene: &Scene, parameters: &[Parameter], take: Option<&Take>, placement: &Placement) -> Result<Self> {
        let spec = &scene.spec;
        for (is_used, name) in [
            (!spec.obstacle.is_empty(), "obstacle"),
            (spec.cloth.self_contact, "cloth.self_contact"),
            (spec.air.field.is_some(), "air.field"),
            (spec.solver() != Solver::Yarn, "solver"),
            (spec.time.iterations.is_some(), "time.iterations"),
        ] {
            if is_used && scene.device.0.is_some() {
                return Err(scene.blame(name, "does not run on a GPU; use the CPU for this scene"));
            }
        }
        check_start(scene, &placement.points(spec))?;
        Self::check_gradients_exist(scene, parameters)?;
        let model = Model::new(spec, placement, parameters);
        Ok(Self {
            frame: take.map_or_else(|| scene.frame(), |take| Ok(take.frame))?,
            model,
            drive: take.map_or_else(|| Drive::of(spec), |take| take.drive.clone()),
            engine: Engine::new(scene.device.clone()),
            values: parameters.iter().map(|parameter| parameter.value).collect(),
            start: take.map_or(0.0, |take| take.start),
            settles: take.map_or(spec.cloth.start == Some(Start::Settled), |take| take.settles),
            fixed_substeps: spec.time.substeps,
            accuracy: spec.time.accuracy.unwrap_or(DEFAULT_ACCURACY[usize::from(spec.has_contact())]),
        })
    }

    fn check_gradients_exist(scene: &Scene, parameters: &[Parameter]) -> Result<()> {
        let (spec, solver) = (&scene.spec, scene.spec.solver());
        let sets_size =
            |parameter: &Parameter| parameter.key.contains(".spacing") || parameter.key.contains(".threads_per_cm");
        if !solver.is_implicit() {
            Err(scene
                .blame("solver", format!("`{solver}` has no gradients; use `yarn` or `sheet`, and hand it the result")))
        } else if solver == Solver::Sheet && spec.cloth.yarns.is_some() && parameters.iter().any(sets_size) {
            Err(scene.blame("cloth.yarns", "a sheet's size cannot follow from a spacing that is free; give cloth.size"))
        } else {
            Ok(())
        }
    }

    pub fn clock(&self, substeps: usize, frames: usize) -> Clock {
        Clock {
            start: self.start,
            step: self.frame / substeps as f64,
            taken: 0,
            steps: frames * substeps,
            settles: self.settles,
        }
    }

    pub fn run<'a>(&'a self, values: &'a [f64], clock: Clock) -> Run<'a> {
        Run::new(&self.model, values, &self.drive, clock)
    }

    /// One run's outputs, and then their derivatives along each direction.
    pub fn outputs(&self, run: Run<'_>, readout: &Readout, directions: &[Direction]) -> Result<Vec<f64>> {
        self.engine.forward(&Batch::of_one(run, readout), directions)?.whole()
    }

    /// Refuses a trajectory that would not fit in memory.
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

    fn choose(
        &self,
        accuracy: f64,
        width: usize,
        mut simulate: impl FnMut(usize) -> Result<Vec<f64>>,
    ) -> Result<Chosen> {
        match self.fixed_substeps {
            Some(substeps) => Ok(Chosen { substeps, positions: simulate(substeps)?, error: None }),
            None => choose_substeps(accuracy, &self.model, width, simulate),
        }
    }

    /// The positions of all points, at the scene's step or at one that is accurate enough.
    pub fn trajectory(&self, frames: usize) -> Result<Chosen> {
        let simulate = |substeps| {
            let readout = Readout::each_frame(self.model.layout.point_indices(), frames, substeps);
            self.outputs(self.run(&self.values, self.clock(substeps, frames)), &readout, &[])
        };
        self.choose(self.accuracy, 3 * self.model.layout.points, simulate)
    }

    /// The scene's steps a frame, or as many as make `frames` frames accurate enough.
    pub fn substeps(&self, frames: usize) -> Result<usize> {
        self.fixed_substeps.map_or_else(|| Ok(self.trajectory(frames)?.substeps), Ok)
    }

    /// The forecast of a take's observations up to a time, at the scene's step or at one that
    /// reaches `accuracy`.
    pub fn forecast(
        &self,
        take: &Take,
        until: f64,
        accuracy: f64,
        stop: Option<&AtomicBool>,
    ) -> Result<(Chosen, Vec<Point>)> {
        let (width, mut last) = (3 * take.markers.len(), Vec::new());
        let chosen = self.choose(accuracy, width, |substeps| {
            let run = Run { stop, ..self.run(&self.values, take.clock(substeps, until)) };
            let prediction = take.prediction(&self.outputs(run, &take.readout(&run, until), &[])?, 0);
            last = take.forecast(&prediction);
            // Displacements after a frame of zeros, since markers need not share their times.
            let moves = prediction
                .positions
                .iter()
                .zip(&take.observations)
                .map(|(position, seen)| position - prediction.at_start[seen.marker]);
            Ok(std::iter::repeat_n(0.0, width).chain(moves.flat_map(<[f64; 3]>::from)).collect())
        })?;
        Ok((chosen, last))
    }

    /// What to tell the user if the chosen step fell short.
    pub fn shortfall(&self, chosen: &Chosen) -> Option<String> {
        let error = chosen.error.filter(|&error| error > self.accuracy)?;
        Some(format!(
            "at {} steps a frame the time step still leaves an error of about {:.2}% of the motion, which may be chaotic; set time.substeps to choose the step yourself",
            chosen.substeps,
            100.0 * error
        ))
    }
}
