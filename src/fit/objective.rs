//! Runs the measurements' experiments, and gives their residuals with derivatives.

use super::evaluation::{Evaluation, Loss, Part, SENSITIVE, Stage};
use super::space::Space;
use crate::error::{Error, Result};
use crate::numbers::{quantile, root_mean};
use crate::observe::{Dataset, Measurement, Observation, Residuals, measurements};
use crate::rollout::Setup;
use crate::scene::{Scene, Spec};
use crate::solver::{Batch, Direction, Experiment, Outputs, Run};
use crate::work::Task;
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// No measurement or model is trusted below this share of the signal.
const NOISE_FLOOR: f64 = 1e-5;
/// The share of the residuals that are taken to be no outliers.
const BULK: f64 = 0.85;
/// The robust loss sets in at this many times the bulk's largest residual.
const OUTLIER: f64 = 2.5;
/// Memory for the outputs of one batch.
const BATCH_BYTES: usize = 1 << 30;
/// Values that make no valid scene count as a divergence, so that a search steps back from them.
const INVALID: Error = Error::diverged(0.0);

/// One measurement, ready to run.
pub(super) struct Contribution {
    pub observation: Arc<dyn Observation>,
    pub setup: Setup,
    /// Turns its residuals into the unit and the noise of the first measurement's.
    pub weight: f64,
}

impl Contribution {
    /// The errors behind a part's residuals, in the observation's own unit.
    pub fn errors(&self, part: &Part) -> Residuals {
        let plain = Part { residuals: part.residuals.clone(), jacobian: None, trust: part.trust.clone() };
        let mut residuals = plain.with_trust(Vec::new()).residuals;
        residuals.values.iter_mut().for_each(|value| *value /= self.weight);
        self.observation.errors(residuals)
    }

    /// From the outputs, followed by their derivative in each value if `slopes` has that value's
    /// derivative in its coordinate.
    fn part(&self, all: &[f64], slopes: &[f64]) -> Part {
        let (outputs, changes) = all.split_at(all.len() / (1 + slopes.len()));
        let (mut residuals, tangents) = self.observation.linearised(outputs, changes);
        residuals.values.iter_mut().for_each(|value| *value *= self.weight);
        let jacobian = (!slopes.is_empty()).then(|| {
            let mut jacobian = DMatrix::from_vec(residuals.values.len(), slopes.len(), tangents);
            jacobian.column_iter_mut().zip(slopes).for_each(|(mut column, slope)| column *= slope * self.weight);
            jacobian
        });
        Part { residuals, jacobian, trust: Vec::new() }
    }
}

/// Whether an evaluation comes with its Jacobian.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Residuals,
    Jacobian,
}

pub(super) struct Objective<'a> {
    pub scene: Scene,
    pub datasets: &'a [&'a dyn Dataset],
    pub space: &'a Space,
    pub contributions: Vec<Contribution>,
    /// The RMS of all that there is to explain, such as how far the markers move.
    pub signal: f64,
    pub stop: Option<&'a AtomicBool>,
    /// The frames after which runs are restarted from the data, if they are.
    pub restart: Option<usize>,
    /// Shared with the objectives that follow from this one.
    pub rollouts: Arc<AtomicUsize>,
}

impl<'a> Objective<'a> {
    pub fn new(
        scene: &Scene,
        space: &'a Space,
        datasets: &'a [&'a dyn Dataset],
        stop: Option<&'a AtomicBool>,
    ) -> Result<Self> {
        let (scene, contributions, rollouts) = (scene.clone(), Vec::new(), Arc::default());
        let empty = Self { scene, datasets, space, contributions, signal: 0.0, stop, restart: None, rollouts };
        empty.with(empty.scene.clone(), measurements(&empty.scene, datasets)?)
    }

    /// The same data on an edited scene. Its runs restart as these do, from offsets that it has at `z`.
    pub fn edited(&self, z: &DVector<f64>, edit: impl FnOnce(&mut Spec)) -> Result<Self> {
        let scene = self.scene.edited(edit)?;
        let plain = self.with(scene.clone(), measurements(&scene, self.datasets)?)?;
        match self.restart {
            Some(frames) => Ok(plain.restarting(z, frames)?.unwrap_or(plain)),
            None => Ok(plain),
        }
    }

    pub fn without_restarts(&self) -> Result<Self> {
        self.with(self.scene.clone(), measurements(&self.scene, self.datasets)?)
    }

    /// The same with runs that restart from the data every so many `frames`, if the data can hold the cloth.
    pub fn restarting(&self, z: &DVector<f64>, frames: usize) -> Result<Option<Self>> {
        let (values, mut all) = (self.space.values(z), measurements(&self.scene, self.datasets)?);
        for (measurement, Contribution { observation, setup, .. }) in all.iter_mut().zip(&self.contributions) {
            let (clock, readout) = setup.schedule(&**observation, 1, setup.experiment.start);
            let outputs = setup.outputs(Run { stop: self.stop, ..setup.run(&values, clock) }, &readout, &[])?;
            let is_lattice = measurement.scene.spec.topology().grid().is_some();
            let Some((tethers, holds)) = observation.holds(&outputs, frames).filter(|_| is_lattice) else {
                return Ok(None);
            };
            let Experiment { placement, drive, .. } = &mut measurement.experiment;
            (placement.tethers, placement.is_rough, drive.holds) = (tethers, true, Some(holds));
        }
        Ok(Some(Self { restart: Some(frames), ..self.with(self.scene.clone(), all)? }))
    }

    fn with(&self, scene: Scene, measurements: Vec<Measurement>) -> Result<Self> {
        let Self { datasets, space, stop, .. } = *self;
        let first = measurements.first().ok_or_else(|| {
            Error::input("recordings", "there are none; give at least one, or a [[measurement]] to `fit`")
        })?;
        let noise = first.observation.noise();
        measurements.iter().try_for_each(|measurement| measurement.observation.check_has_content())?;
        let each = |Measurement { scene, experiment, observation }| {
            let mut setup = Setup::new(&scene, &space.variables, experiment)?;
            setup.engine.keeps_single_runs = true;
            Ok(Contribution { weight: noise / observation.noise(), observation, setup })
        };
        let contributions = measurements.into_par_iter().map(each).collect::<Result<_>>()?;
        let rollouts = Arc::clone(&self.rollouts);
        let mut objective = Self { scene, datasets, space, contributions, signal: 0.0, stop, restart: None, rollouts };
        objective.signal = objective.signal_in(Stage { substeps: 1, window: None });
        Ok(objective)
    }

    /// The RMS signal of the samples that a stage has.
    pub fn signal_in(&self, stage: Stage) -> f64 {
        root_mean(self.contributions.iter().flat_map(|Contribution { observation, weight, .. }| {
            observation
                .squared_signal(stage.until(&**observation))
                .into_iter()
                .map(move |square| square * weight * weight)
        }))
    }

    /// The least noise that any residual is taken to have.
    pub fn noise_floor(&self) -> f64 {
        NOISE_FLOOR * self.signal.max(self.contributions[0].observation.least_signal())
    }

    /// The loss for residuals like these: squared for the bulk of them, and robust beyond.
    pub fn loss_for(&self, evaluation: &Evaluation) -> Loss {
        match quantile(evaluation.squares().map(f64::sqrt), BULK) {
            Some(bulk) if self.scene.spec.fit.robust.unwrap_or(true) => {
                Loss { scale: (OUTLIER * bulk).max(10.0 * self.noise_floor()) }
            }
            _ => Loss::SQUARED,
        }
    }

    /// The RMS error of a block, in the first measurement's unit. For markers it is their distance (m).
    pub fn rms_error(&self, evaluation: &Evaluation) -> f64 {
        let parts = self.contributions.iter().zip(&evaluation.parts);
        root_mean(parts.filter(|(each, _)| !each.observation.is_force()).flat_map(|(each, part)| {
            each.errors(part).squares().map(|square| square * each.weight * each.weight).collect::<Vec<_>>()
        }))
    }

    /// Runs `work` for every measurement, on a batch whose members have the rows of `values`.
    fn run_each<T: Send>(
        &self,
        values: &[f64],
        stage: Stage,
        stop: Option<&AtomicBool>,
        work: impl Fn(&Contribution, &Batch<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let members = values.len() / self.space.len();
        let run = |each: &Contribution| {
            let Contribution { observation, setup, .. } = each;
            let (clock, readout) = setup.schedule(&**observation, stage.substeps, stage.until(&**observation));
            work(each, &Batch { run: Run { stop, ..setup.run(values, clock) }, members, readout: &readout })
        };
        self.rollouts.fetch_add(self.contributions.len() * members, Ordering::Relaxed);
        // Collected in order first, so that the error reported does not depend on the threads.
        let results: Vec<Result<T>> = self.contributions.par_iter().with_max_len(1).map(run).collect();
        results.into_iter().collect()
    }

    /// The values at `z`, if they make a valid scene.
    fn valid_values(&self, z: &DVector<f64>) -> Option<Vec<f64>> {
        Some(self.space.values(z)).filter(|values| self.scene.with_values(&self.space.variables, values).is_ok())
    }

    /// The evaluation at each of `points`, which run as one batch, or the error where one diverges.
    fn evaluate_batch(
        &self,
        points: &[DVector<f64>],
        stage: Stage,
        wanted: Wanted,
        stop: Option<&AtomicBool>,
    ) -> Result<Vec<Result<Evaluation>>> {
        let directions = Direction::of_parameters(if wanted == Wanted::Jacobian { self.space.len() } else { 0 });
        let valid: Vec<_> = points.iter().map(|z| self.valid_values(z)).collect();
        // The start stands in for what is not valid.
        let start = self.space.values(&self.space.start);
        let rows: Vec<f64> = valid.iter().flat_map(|values| values.as_ref().unwrap_or(&start)).copied().collect();
        let outputs = self.run_each(&rows, stage, stop, |each, batch| each.setup.engine.forward(batch, &directions))?;
        let evaluation = |(member, z): (usize, &DVector<f64>)| {
            valid[member].as_ref().ok_or(INVALID)?;
            let slopes = self.space.slopes(z);
            let slopes = &slopes.as_slice()[..directions.len()];
            let part = |(each, outputs): (&Contribution, &Outputs)| {
                let part = each.part(outputs.of(member)?, slopes);
                Ok(if self.restart.is_some() { part.trusting_the_calm(SENSITIVE * self.signal) } else { part })
            };
            let parts = self.contributions.iter().zip(&outputs).map(part).collect::<Result<_>>()?;
            Ok(Evaluation { z: z.clone(), stage, parts })
        };
        Ok(points.par_iter().enumerate().map(evaluation).collect())
    }

    /// What `digest` makes of the evaluation at each point, or of the error where it diverges. The
    /// points run in batches that fit in memory.
    pub fn at_each<T: Send>(
        &self,
        points: &[DVector<f64>],
        stage: Stage,
        wanted: Wanted,
        digest: impl Fn(Result<Evaluation>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let outputs = |Contribution { observation, setup, .. }: &Contribution| {
            setup.schedule(&**observation, 1, stage.until(&**observation)).1.len
        };
        let copies = if wanted == Wanted::Jacobian { 1 + self.space.len() } else { 1 };
        // A point has its outputs, and about as many residuals.
        let bytes = 2 * size_of::<f64>() * copies * self.contributions.iter().map(outputs).sum::<usize>();
        let mut digests = Vec::new();
        let batches = points.chunks((BATCH_BYTES / bytes).max(1));
        let task = Task::new("trying values", batches.len());
        for (index, points) in batches.enumerate() {
            task.reach(index);
            digests.par_extend(self.evaluate_batch(points, stage, wanted, self.stop)?.into_par_iter().map(&digest));
        }
        Ok(digests)
    }

    pub fn evaluate(&self, z: &DVector<f64>, stage: Stage) -> Result<Evaluation> {
        self.evaluate_batch(std::slice::from_ref(z), stage, Wanted::Residuals, self.stop)?.swap_remove(0)
    }

    /// [`Self::evaluate`], whatever the stop flag says.
    pub fn evaluate_to_the_end(&self, z: &DVector<f64>, stage: Stage) -> Result<Evaluation> {
        self.evaluate_batch(std::slice::from_ref(z), stage, Wanted::Residuals, None)?.swap_remove(0)
    }

    /// The residuals with their Jacobian, by forward sensitivities.
    pub fn linearise(&self, z: &DVector<f64>, stage: Stage) -> Result<Evaluation> {
        self.evaluate_batch(std::slice::from_ref(z), stage, Wanted::Jacobian, self.stop)?.swap_remove(0)
    }

    /// The steps a frame at which a `window` of every measurement reaches `accuracy`.
    pub fn substeps(&self, window: Option<usize>, accuracy: f64) -> Result<usize> {
        let choose = |Contribution { observation, setup, .. }: &Contribution| {
            let until = Stage { substeps: 1, window }.until(&**observation);
            Ok(setup.equal_steps(&**observation, until, Some(accuracy), self.stop)?.substeps)
        };
        let each: Vec<usize> = self.contributions.par_iter().map(choose).collect::<Result<_>>()?;
        Ok(each.into_iter().max().unwrap_or(1))
    }

    /// The residuals with the gradient of their mean loss, by the adjoint.
    pub fn differentiate(&self, z: &DVector<f64>, stage: Stage, loss: Loss) -> Result<(Evaluation, DVector<f64>)> {
        let results = self.run_each(&self.valid_values(z).ok_or(INVALID)?, stage, self.stop, |each, batch| {
            let (outputs, tapes) = each.setup.engine.record(batch)?;
            let outputs = outputs.whole()?;
            let part = each.part(&outputs, &[]);
            let values = DVector::from_column_slice(&part.residuals.values);
            let in_residuals = loss.weights(&part.residuals).component_mul(&values) * (2.0 * each.weight);
            let seeds = each.observation.adjoint(&outputs, in_residuals.as_slice());
            Ok((part, DVector::from(each.setup.engine.backward(batch, &tapes, &seeds)?.parameters)))
        })?;
        let (parts, in_values): (Vec<Part>, Vec<DVector<f64>>) = results.into_iter().unzip();
        let evaluation = Evaluation { z: z.clone(), stage, parts };
        let sum = in_values.iter().sum::<DVector<f64>>().component_mul(&self.space.slopes(z));
        let gradient = sum / evaluation.blocks() as f64;
        Ok((evaluation, gradient))
    }
}
