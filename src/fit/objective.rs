//! Residuals between takes and their simulations, with derivatives.

use super::space::Space;
use crate::capture::{Point, Prediction, Take};
use crate::error::{Error, Result};
use crate::numbers::{quantile, root_mean};
use crate::rollout::Setup;
use crate::scene::Scene;
use crate::solver::{Batch, Direction, Outputs, Run};
use nalgebra::DVector;
use rayon::prelude::*;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// No measurement or model is trusted below this share of the motion.
const NOISE_FLOOR: f64 = 1e-5;
/// Memory for the outputs of one batch.
const BATCH_BYTES: usize = 1 << 30;

/// How much of the takes is simulated, and how finely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stage {
    pub substeps: usize,
    /// Frames after the cloth begins to move, or `None` for all.
    pub window: Option<usize>,
}

impl Stage {
    pub fn until(self, take: &Take) -> f64 {
        self.window.map_or(take.end(), |frames| take.onset + (frames as f64 + 0.5) * take.interval)
    }
}

/// One take's residuals (m): simulated less recorded, times the axes' weights.
#[derive(Clone, Debug, Default)]
pub(super) struct Residuals {
    /// Which of the take's observations each belongs to.
    pub observations: Vec<usize>,
    pub values: Vec<Point>,
    /// For each residual, its derivative in each coordinate; or none at all.
    pub slopes: Vec<Point>,
}

#[derive(Clone, Debug)]
pub(super) struct Evaluation {
    pub z: DVector<f64>,
    pub stage: Stage,
    pub takes: Vec<Residuals>,
}

/// The Cauchy loss: the squared error up to about `scale` (m), and ever less than that beyond.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Loss {
    pub scale: f64,
}

impl Loss {
    pub const SQUARED: Self = Self { scale: f64::INFINITY };

    pub fn of(self, residual: &Point) -> f64 {
        let (square, limit) = (residual.norm_squared(), self.scale * self.scale);
        if limit.is_finite() { limit * (square / limit).ln_1p() } else { square }
    }

    /// The loss's derivative in the squared error.
    pub fn weight(self, residual: &Point) -> f64 {
        1.0 / (1.0 + residual.norm_squared() / (self.scale * self.scale))
    }
}

impl Evaluation {
    pub fn residuals(&self) -> impl Iterator<Item = &Point> + Clone {
        self.takes.iter().flat_map(|take| &take.values)
    }

    /// Each residual with its slopes.
    pub fn rows(&self) -> impl Iterator<Item = (&Point, &[Point])> {
        self.takes.iter().flat_map(|take| take.values.iter().zip(take.slopes.chunks(self.z.len())))
    }

    /// The mean loss (m²).
    pub fn loss(&self, loss: Loss) -> f64 {
        root_mean(self.residuals().map(|residual| loss.of(residual))).powi(2)
    }
}

pub(super) struct Objective<'a> {
    pub scene: &'a Scene,
    pub space: &'a Space,
    pub takes: Vec<Take>,
    pub setups: Vec<Setup>,
    /// Inverse to each axis's noise, with a mean square of 1.
    pub axis_weights: Point,
    /// The RMS distance of the markers from where they start (m).
    pub motion: f64,
    pub stop: Option<&'a AtomicBool>,
    pub rollouts: AtomicUsize,
}

/// Takes each marker's mean out of `values`, of which every observation has `width`.
fn centre(take: &Take, observations: &[usize], values: &mut [Point], width: usize) {
    if !take.has_offsets || values.is_empty() {
        return;
    }
    let (mut sums, mut counts) = (vec![Point::zeros(); take.markers.len() * width], vec![0.0; take.markers.len()]);
    let markers = || observations.iter().map(|&index| take.observations[index].marker);
    for (marker, values) in markers().zip(values.chunks(width)) {
        counts[marker] += 1.0;
        sums[marker * width..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }
    for (marker, values) in markers().zip(values.chunks_mut(width)) {
        values.iter_mut().zip(&sums[marker * width..]).for_each(|(value, sum)| *value -= sum / counts[marker]);
    }
}

impl<'a> Objective<'a> {
    pub fn new(scene: &'a Scene, space: &'a Space, takes: Vec<Take>, stop: Option<&'a AtomicBool>) -> Result<Self> {
        if takes.is_empty() {
            return Err(Error::input("recordings", "there are none; give at least one"));
        }
        if let Some(take) = takes
            .iter()
            .find(|take| !take.observations.iter().any(|seen| seen.position.is_some() && seen.time > take.start))
        {
            return Err(Error::input(
                &take.name,
                "no cloth marker is seen after the first frame, so there is nothing to fit; record a longer take",
            ));
        }
        let setups =
            takes.par_iter().map(|take| Setup::new(scene, &space.parameters, Some(take))).collect::<Result<_>>()?;
        let axis_weights =
            Point::from(scene.spec.recording.noise.unwrap_or([1.0; 3])).map(f64::recip).normalize() * 3f64.sqrt();
        let motion = root_mean(takes.iter().flat_map(|take| take.squared_moves(take.end())));
        Ok(Self { scene, space, takes, setups, axis_weights, motion, stop, rollouts: AtomicUsize::new(0) })
    }

    /// The least noise (m) that any residual is taken to have.
    pub fn noise_floor(&self) -> f64 {
        NOISE_FLOOR * self.motion.max(1e-3 * self.setups[0].model.pitch)
    }

    /// The loss for residuals like these: squared for the bulk of them, and robust beyond.
    pub fn loss_for(&self, evaluation: &Evaluation) -> Loss {
        let bulk = quantile(evaluation.residuals().map(Point::norm), 0.85)
            .filter(|_| self.scene.spec.fit.robust.unwrap_or(true));
        bulk.map_or(Loss::SQUARED, |bulk| Loss { scale: (2.5 * bulk).max(10.0 * self.noise_floor()) })
    }

    /// The RMS distance (m) between simulated and recorded markers.
    pub fn rms_error<'r>(&self, residuals: impl Iterator<Item = &'r Point>) -> f64 {
        root_mean(residuals.map(|residual| residual.component_div(&self.axis_weights).norm_squared()))
    }

    /// Runs `work` on every take, as a batch whose members have the rows of `values`.
    fn each_take<T: Send>(
        &self,
        values: &[f64],
        stage: Stage,
        work: impl Fn(&Take, &Setup, &Batch<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let run = |(take, setup): (&Take, &Setup)| {
            let run = Run { stop: self.stop, ..setup.run(values, take.clock(stage.substeps, stage.until(take))) };
            work(
                take,
                setup,
                &Batch {
                    run,
                    members: values.len() / self.space.len(),
                    readout: &take.readout(&run, stage.until(take)),
                },
            )
        };
        self.rollouts.fetch_add(self.takes.len() * values.len() / self.space.len(), Ordering::Relaxed);
        // Collected in order first, so that the error reported does not depend on the threads.
        self.takes.par_iter().zip(&self.setups).with_max_len(1).map(run).collect::<Vec<_>>().into_iter().collect()
    }

    /// Values that make no valid scene count as a divergence.
    fn values(&self, z: &DVector<f64>) -> Result<Vec<f64>> {
        let values = self.space.values(z);
        self.scene.with_values(&self.space.parameters, &values).map_err(|_| Error::Diverged { time: 0.0 })?;
        Ok(values)
    }

    fn residuals(&self, take: &Take, z: &DVector<f64>, prediction: &Prediction) -> Residuals {
        let width = prediction.derivatives.len() / prediction.positions.len().max(1);
        let mut residuals = Residuals::default();
        for (index, (predicted, observation)) in prediction.positions.iter().zip(&take.observations).enumerate() {
            let Some(seen) = observation.position else { continue };
            residuals.observations.push(index);
            residuals.values.push((predicted - seen).component_mul(&self.axis_weights));
            let derivatives = prediction.derivatives[index * width..][..width].iter();
            residuals.slopes.extend(
                derivatives
                    .zip(self.slopes(z))
                    .map(|(derivative, slope)| derivative.component_mul(&self.axis_weights) * slope),
            );
        }
        centre(take, &residuals.observations, &mut residuals.values, 1);
        centre(take, &residuals.observations, &mut residuals.slopes, width);
        residuals
    }

    fn slopes(&self, z: &DVector<f64>) -> impl Iterator<Item = f64> {
        self.space.coordinates.iter().zip(z.iter()).map(|(coordinate, &z)| coordinate.slope(z))
    }

    /// What `digest` makes of the evaluation at each point, or of the error where it diverges. The
    /// points run as a batch, in parts that fit in memory.
    pub fn at_each<T: Send>(
        &self,
        points: &[DVector<f64>],
        stage: Stage,
        has_slopes: bool,
        digest: impl Fn(Result<Evaluation>) -> T + Sync,
    ) -> Result<Vec<T>> {
        let directions =
            Direction::of_parameters(self.space.len()).split_off(if has_slopes { 0 } else { self.space.len() });
        let observations: usize = self.takes.iter().map(|take| take.observations.len()).sum();
        let mut digests = Vec::new();
        for points in points.chunks((BATCH_BYTES / (size_of::<Point>() * observations * (1 + directions.len()))).max(1))
        {
            // The start stands in for what is not valid.
            let values = |z| self.values(z).unwrap_or_else(|_| self.space.values(&self.space.start));
            let values: Vec<f64> = points.iter().flat_map(values).collect();
            let outputs = self.each_take(&values, stage, |_, setup, batch| setup.engine.forward(batch, &directions))?;
            let evaluation = |(member, z): (usize, &DVector<f64>)| {
                self.values(z)?;
                let residuals = |(take, outputs): (&Take, &Outputs)| {
                    Ok(self.residuals(take, z, &take.prediction(outputs.of(member)?, directions.len())))
                };
                Ok(Evaluation {
                    z: z.clone(),
                    stage,
                    takes: self.takes.iter().zip(&outputs).map(residuals).collect::<Result<_>>()?,
                })
            };
            digests.par_extend(points.par_iter().enumerate().map(evaluation).map(&digest));
        }
        Ok(digests)
    }

    pub fn evaluate(&self, z: &DVector<f64>, stage: Stage) -> Result<Evaluation> {
        self.at_each(std::slice::from_ref(z), stage, false, |evaluation| evaluation)?.swap_remove(0)
    }

    /// The residuals with their Jacobian, by forward sensitivities.
    pub fn linearise(&self, z: &DVector<f64>, stage: Stage) -> Result<Evaluation> {
        self.at_each(std::slice::from_ref(z), stage, true, |evaluation| evaluation)?.swap_remove(0)
    }

    /// The steps a frame at which the first `frames` of every take's motion reach `accuracy`.
    pub fn substeps(&self, frames: Option<usize>, accuracy: f64) -> Result<usize> {
        let trial = Stage { substeps: 1, window: frames };
        let choose =
            |(take, setup): (_, &Setup)| Ok(setup.forecast(take, trial.until(take), accuracy, self.stop)?.0.substeps);
        Ok(self
            .takes
            .par_iter()
            .zip(&self.setups)
            .map(choose)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .max()
            .unwrap_or(1))
    }

    /// The residuals with the gradient of their mean loss, by the adjoint.
    pub fn differentiate(&self, z: &DVector<f64>, stage: Stage, loss: Loss) -> Result<(Evaluation, DVector<f64>)> {
        let results = self.each_take(&self.values(z)?, stage, |take, setup, batch| {
            let (outputs, tapes) = setup.engine.record(batch)?;
            let prediction = take.prediction(outputs.of(0)?, 0);
            let residuals = self.residuals(take, z, &prediction);
            let mut seen: Vec<Point> = residuals
                .values
                .iter()
                .map(|value| value.component_mul(&self.axis_weights) * (2.0 * loss.weight(value)))
                .collect();
            centre(take, &residuals.observations, &mut seen, 1);
            let mut pulls = vec![Point::zeros(); prediction.positions.len()];
            residuals.observations.iter().zip(seen).for_each(|(&index, pull)| pulls[index] = pull);
            Ok((residuals, DVector::from(setup.engine.backward(batch, &tapes, &take.seeds(&pulls))?.parameters)))
        })?;
        let (takes, gradients): (Vec<Residuals>, Vec<DVector<f64>>) = results.into_iter().unzip();
        let evaluation = Evaluation { z: z.clone(), stage, takes };
        let slopes = DVector::from_iterator(z.len(), self.slopes(z)) / evaluation.residuals().count().max(1) as f64;
        Ok((evaluation, gradients.iter().sum::<DVector<f64>>().component_mul(&slopes)))
    }
}
