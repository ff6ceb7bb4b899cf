//! Compares both derivative modes with central differences.

use crate::error::Result;
use crate::geometry::Point;
use crate::parameters::{Range, Variable};
use crate::rollout::Setup;
use crate::scene::Scene;
use crate::solver::{Batch, Clock, Direction, FrameForces, Path, Readout, Run, Settling};
use crate::work::Task;
use rayon::prelude::*;

/// The check runs this many frames at most: differences lose their meaning on long runs.
const MOST_FRAMES: usize = 30;
const USUAL_FRAME: f64 = 0.01;
const USUAL_SUBSTEPS: usize = 2;
/// Without contact, and with it: its forces have kinks wherever a pair begins to touch.
const TOLERANCE: [f64; 2] = [1e-5, 1e-3];
/// Relative steps for the differences. Large ones suffer from curvature and from the kinks of
/// friction, small ones from rounding; the first that agrees is reported.
const STEPS: [f64; 6] = [1e-5, 1e-4, 1e-6, 1e-3, 1e-7, 1e-2];
/// The noise of the loss, as a share of the cloth's size and distance from the origin.
const ROUNDING: f64 = 1e-13;

/// One derivative of a fixed, irregular weighting of all positions (m), found three ways.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GradientCheck {
    /// A parameter's key, or a direction in the applied forces or in the initial state.
    pub name: String,
    /// By the adjoint.
    pub adjoint: f64,
    /// By forward sensitivities.
    pub forward: f64,
    /// By central differences.
    pub difference: f64,
    /// The larger gap between the difference and either derivative, relative to their size.
    pub relative_error: f64,
    /// Whether the differences can tell if the derivatives are right. They cannot where the input hardly moves
    /// the cloth, so that rounding could explain the gap. Such a check neither passes nor fails.
    pub is_resolved: bool,
    /// Whether all three agree, to 1e-5 (1e-3 with contact).
    pub passes: bool,
}

/// A repeatable, irregular number between -1 and 1.
fn irregular(index: usize) -> f64 {
    (1.0 + 2.4 * index as f64).sin()
}

/// The loss, as weights on the positions after every step.
struct Loss<'a> {
    setup: &'a Setup,
    run: Run<'a>,
    readout: Readout,
    weights: Vec<f64>,
}

impl<'a> Loss<'a> {
    fn new(setup: &'a Setup, run: Run<'a>) -> Self {
        let (readout, width) = (Readout::frames(&run.model.layout, run.clock.steps, 1), 3 * run.model.layout.nodes);
        let weight = |index| (0.5 + irregular(index % width) + 0.3 * irregular(index / width)) / readout.len as f64;
        Self { setup, run, weights: (0..readout.len).map(weight).collect(), readout }
    }

    /// The loss, and then its derivative along each direction.
    fn along(&self, run: Run<'_>, directions: &[Direction]) -> Result<Vec<f64>> {
        let outputs = self.setup.outputs(run, &self.readout, directions)?;
        Ok(outputs
            .chunks(self.readout.len)
            .map(|copy| copy.iter().zip(&self.weights).map(|(a, b)| a * b).sum())
            .collect())
    }

    /// The loss at the inputs moved by `step × direction`.
    fn moved(&self, direction: &Direction, step: f64) -> Result<f64> {
        let shifted = |values: &[f64], by: &[f64]| -> Vec<f64> {
            values.iter().zip(by.iter().chain(std::iter::repeat(&0.0))).map(|(value, by)| value + step * by).collect()
        };
        let (parameters, forces) =
            (shifted(self.run.parameters, &direction.parameters), shifted(self.run.forces.values, &direction.forces));
        let initial = self.run.initial.map(|state| shifted(state, &direction.state));
        let run = Run {
            parameters: &parameters,
            initial: initial.as_deref(),
            forces: FrameForces { values: &forces, ..self.run.forces },
            ..self.run
        };
        Ok(self.along(run, &[])?[0])
    }

    fn check(&self, probes: &[Probe], noise: f64) -> Result<Vec<GradientCheck>> {
        let directions: Vec<Direction> = probes.iter().map(|probe| probe.direction.clone()).collect();
        let forward = self.along(self.run, &directions)?.split_off(1);
        let (engine, batch) = (&self.setup.engine, Batch::of_one(self.run, &self.readout));
        let gradient = engine.backward(&batch, &engine.record(&batch)?.1, &self.weights)?;
        let task = Task::new("taking differences", probes.len());
        probes
            .par_iter()
            .zip(forward)
            .map(|(probe, forward)| task.count(self.compare(probe, probe.direction.dot(&gradient), forward, noise)))
            .collect()
    }

    fn compare(&self, probe: &Probe, adjoint: f64, forward: f64, noise: f64) -> Result<GradientCheck> {
        let (mut attempts, tolerance) = (Vec::new(), TOLERANCE[usize::from(self.run.model.surfaces.is_some())]);
        for step in STEPS.map(|share| share * probe.scale) {
            let at = |steps: f64| self.moved(&probe.direction, steps * step);
            let difference =
                if probe.is_one_sided { 4.0 * at(1.0)? - 3.0 * at(0.0)? - at(2.0)? } else { at(1.0)? - at(-1.0)? }
                    / (2.0 * step);
            let (size, gap) =
                (adjoint.abs().max(difference.abs()), (adjoint - difference).abs().max((forward - difference).abs()));
            let relative_error = if gap == 0.0 { 0.0 } else { gap / size };
            let floor = noise / (1e-3 * probe.scale);
            let passes = relative_error <= tolerance;
            let is_resolved = passes || gap > tolerance * size + floor;
            attempts.push(GradientCheck {
                name: probe.name.clone(),
                adjoint,
                forward,
                difference,
                relative_error,
                is_resolved,
                passes,
            });
            if relative_error <= tolerance {
                break;
            }
        }
        attempts.sort_by(|a, b| {
            b.passes
                .cmp(&a.passes)
                .then(a.is_resolved.cmp(&b.is_resolved))
                .then(a.relative_error.total_cmp(&b.relative_error))
        });
        Ok(attempts.swap_remove(0))
    }
}

struct Probe {
    name: String,
    direction: Direction,
    /// A large move along the direction.
    scale: f64,
    /// For a value that is zero and may not be negative.
    is_one_sided: bool,
}

impl Probe {
    fn of_parameter((variable, direction): (&Variable, Direction)) -> Self {
        let is_one_sided = matches!(variable.range(), Range::NonNegative { .. }) && variable.value == 0.0;
        Self { name: variable.parameter.to_string(), direction, scale: variable.scale(), is_one_sided }
    }

    /// Directions in the forces, the first positions and the first velocities.
    fn of_inputs(run: &Run<'_>) -> [Self; 3] {
        let (model, duration) = (run.model, run.clock.step * run.clock.steps as f64);
        let in_state = |first: usize| {
            let mut state = vec![0.0; model.layout.state_len];
            model.layout.position_indices().for_each(|index| state[first + index] = irregular(index));
            Direction { state, ..Direction::default() }
        };
        let forces = Direction {
            forces: (0..run.forces.values.len()).map(|index| 0.5 + irregular(index)).collect(),
            ..Direction::default()
        };
        [
            ("applied forces", forces, model.node_mass * model.pitch / (duration * duration)),
            ("initial positions", in_state(0), 0.01 * model.pitch),
            ("initial velocities", in_state(model.layout.state.velocity.range().start), 0.1 * model.pitch / duration),
        ]
        .map(|(name, direction, scale)| Self { name: name.to_owned(), direction, scale, is_one_sided: false })
    }
}

/// Checks the derivatives in `fit.free` (or in every value, if that is empty), in the applied
/// forces and in the initial state, over the scene's first 30 frames. Grips that follow a marker
/// are swung along a made-up path.
///
/// # Errors
/// If a key in `fit.free` is unknown, or the run diverges.
pub fn check_gradients(scene: &Scene) -> Result<Vec<GradientCheck>> {
    let (scene, free) = scene.with_variables(&scene.spec.fit.free)?;
    let scene = scene.edited(|spec| {
        spec.time.frame.get_or_insert(USUAL_FRAME);
        spec.time.tolerance = Some(1e-10);
    })?;
    let spec = &scene.spec;
    let parameters = if free.is_empty() { spec.all_variables() } else { free };
    let (frames, substeps) =
        (spec.time.frames.unwrap_or(MOST_FRAMES).clamp(1, MOST_FRAMES), spec.time.substeps.unwrap_or(USUAL_SUBSTEPS));
    let mut setup = Setup::of(&scene, &parameters)?;
    let (size, duration) =
        (Point::new(spec.size()[0], spec.size()[1], 0.0).norm(), setup.experiment.frame * frames as f64);
    let swing = |index: i32| {
        (
            duration * f64::from(index) / 20.0,
            Point::new(0.3, 1.0, 0.2) * (0.03 * size * (1.0 - (0.2 * f64::from(index)).cos())),
        )
    };
    let path = Path::through(&(0..=40).map(swing).collect::<Vec<_>>());
    setup.experiment.drive.follow(spec.movers().map(|motion| motion.marker().map(|_| path.clone())));

    let forces = vec![0.0; frames * 3 * setup.model.layout.nodes];
    let run = Run {
        forces: FrameForces { values: &forces, substeps, steers: false },
        ..setup.run(&setup.values, setup.clock(substeps, frames))
    };
    let noise = ROUNDING * (size + spec.pose().origin.norm());
    let probes: Vec<Probe> =
        parameters.iter().zip(Direction::of_parameters(parameters.len())).map(Probe::of_parameter).collect();
    let mut checks = Loss::new(&setup, run).check(&probes, noise)?;

    let start = Run { clock: Clock { steps: 0, ..run.clock }, ..run };
    let first = setup.outputs(start, &Readout::new().with_state(&setup.model.layout, 0), &[])?;
    let run = Run { initial: Some(&first), clock: Clock { settling: Settling::No, ..run.clock }, ..run };
    checks.extend(Loss::new(&setup, run).check(&Probe::of_inputs(&run), noise)?);
    Ok(checks)
}
