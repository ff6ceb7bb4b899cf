//! The most probable values, given the lab's measurements, the prior and any takes.
//!
//! Each residual is counted in its own standard deviations. The takes show theirs only once they
//! are fitted, so they are first fitted alone, and join after that.

use super::curves::CurveTrial;
use super::evaluation::{Evaluation, Loss, Stage};
use super::lab_data::{LabData, Trial};
use super::linearised::{LONGEST_STEP, Linearised};
use super::objective::Objective;
use super::options::FitOptions;
use super::prior::Prior;
use super::report::Iteration;
use super::space::Space;
use crate::error::{Error, Result};
use crate::lab::{Fineness, felt};
use crate::least_squares::{Problem, Quadratic, Step, Stop, TrustRegion};
use crate::material::Material;
use crate::parameters::Variable;
use crate::scene::Scene;
use crate::work::Task;
use nalgebra::{DMatrix, DVector};

const USUAL_ITERATIONS: usize = 40;
const SHRINKAGE: f64 = 0.35;
const MOST_REJECTIONS: usize = 3;
/// The search has converged when a step would gain less than this: a tenth of a standard deviation, squared.
const SMALL_GAIN: f64 = 0.01;
/// With curves, whose many values lie along a bent valley, it is half a standard deviation.
const SMALL_GAIN_WITH_CURVES: f64 = 0.25;
/// A drape jumps where it gains a fold, so a rejected step that promised under this is not tried again shorter.
const WITHIN_A_JUMP: f64 = 1.0;
/// Directions with a standard deviation over 10 are left alone.
const LEAST_CURVATURE: f64 = 0.01;
/// The step in a coordinate by which a material's values are differentiated.
const DIFFERENCE: f64 = 1e-5;

/// The takes, as their own fit left them.
pub(super) struct Takes<'a> {
    pub objective: &'a Objective<'a>,
    pub stage: Stage,
    pub loss: Loss,
    /// Of one residual, raised as far as their correlation lessens what they tell.
    pub variance: f64,
}

pub(super) struct Joint<'a> {
    pub scene: &'a Scene,
    pub space: &'a Space,
    pub lab: &'a LabData,
    pub prior: &'a Prior,
    pub takes: Option<Takes<'a>>,
    pub options: &'a FitOptions,
    pub fineness: Fineness,
}

/// All that is known at one point.
pub(super) struct Posterior {
    pub z: DVector<f64>,
    pub trials: Vec<Trial>,
    pub curves: Vec<CurveTrial>,
    pub takes: Option<Evaluation>,
    /// The sum of all squared residuals.
    misfit: f64,
    /// Its matrix is the information about the coordinates.
    pub model: Quadratic,
    /// The part of that which the prior gives.
    pub prior_information: DMatrix<f64>,
}

impl Posterior {
    /// Of each curve (m).
    pub fn slacks(&self) -> Vec<f64> {
        self.curves.iter().map(|curve| curve.slack).collect()
    }
}

/// How the search ended.
pub(super) struct Found {
    pub best: Posterior,
    pub history: Vec<Iteration>,
    pub stop: Stop,
}

impl Joint<'_> {
    fn material(&self, z: &DVector<f64>) -> Material {
        let values = self.space.values(z);
        let value =
            |parameter, old| Variable::position(&self.space.variables, &parameter).map_or(old, |index| values[index]);
        Material(self.scene.spec.material.map(&mut { value }))
    }

    /// The derivatives of some numbers of the material in the coordinates.
    fn slopes<const COUNT: usize>(
        &self,
        z: &DVector<f64>,
        numbers: impl Fn(&Material) -> [f64; COUNT],
    ) -> DMatrix<f64> {
        let column = |index: usize| {
            let mut ends = [z.clone(), z.clone()];
            ends[0][index] -= DIFFERENCE;
            ends[1][index] += DIFFERENCE;
            let [low, high] = ends.map(|end| DVector::from_row_slice(&numbers(&self.material(&end))));
            (high - low) / (2.0 * DIFFERENCE)
        };
        DMatrix::from_columns(&(0..z.len()).map(column).collect::<Vec<_>>())
    }

    fn evaluate(&self, z: DVector<f64>, slacks: Vec<f64>) -> Result<Posterior> {
        // Values that make no valid scene count as a divergence, so that the search steps back from them.
        self.scene.with_values(&self.space.variables, &self.space.values(&z)).map_err(|_| Error::diverged(0.0))?;
        let material = self.material(&z);
        let stop = self.options.stop.as_deref();
        let (trials, answers) =
            rayon::join(|| self.lab.run(&material, stop), || self.lab.answers(&material, &slacks, self.fineness, stop));
        let (trials, answers) = (trials?, answers?);
        let mut model = Quadratic { matrix: DMatrix::zeros(z.len(), z.len()), gradient: DVector::zeros(z.len()) };
        let mut misfit = 0.0;

        let of_prior = self.slopes(&z, |material| self.prior.residuals(material));
        for (residual, slopes) in self.prior.residuals(&material).into_iter().zip(of_prior.row_iter()) {
            // The prior has no say in what is fixed, in a stiffness that is 0, or in a law that is off.
            if slopes.sum().is_finite() && slopes.amax() > 1e-6 {
                misfit += model.add(residual, &slopes.transpose());
            }
        }
        let (prior_information, of_felt) = (model.matrix.clone(), self.slopes(&z, felt));
        for (residual, slopes) in self.lab.data.iter().map(|datum| datum.residual(&trials)) {
            misfit += model.add(residual, &of_felt.tr_mul(&DVector::from_row_slice(&slopes)));
        }
        let trial = |index: usize| self.lab.curves[index].trial(&answers[index], slacks[index], &of_felt);
        let curves: Vec<CurveTrial> = (0..answers.len()).map(trial).collect();
        for curve in &curves {
            model.matrix += &curve.model.matrix;
            model.gradient += &curve.model.gradient;
            misfit += curve.misfit;
        }
        let takes = self.takes.as_ref().map(|takes| takes.objective.linearise(&z, takes.stage)).transpose()?;
        if let Some((evaluation, &Takes { objective, loss, variance, .. })) = takes.as_ref().zip(self.takes.as_ref()) {
            let own = Linearised::new(objective, evaluation, loss).model;
            model.matrix += own.matrix / variance;
            model.gradient += own.gradient / variance;
            misfit += evaluation.loss(loss) * evaluation.blocks() as f64 / variance;
        }
        Ok(Posterior { z, trials, curves, takes, misfit, model, prior_information })
    }

    fn iteration(&self, at: &Posterior) -> Iteration {
        let values = self.space.values(&at.z);
        match at.takes.as_ref().zip(self.takes.as_ref()) {
            Some((evaluation, &Takes { objective, stage: Stage { substeps, window }, loss, .. })) => Iteration {
                loss: evaluation.loss(loss),
                rms_error: objective.rms_error(evaluation),
                values,
                window,
                substeps,
            },
            None => Iteration { loss: at.misfit, rms_error: 0.0, values, window: None, substeps: 0 },
        }
    }

    /// Searches from `start` and the curves' `slacks`, and adds its iterations to `history`. `announce` is told of each.
    pub fn minimise(
        &self,
        (start, slacks): (DVector<f64>, Vec<f64>),
        mut history: Vec<Iteration>,
        announce: impl Fn(&[Iteration]),
    ) -> Result<Found> {
        announce(&history);
        let mut best = self.evaluate(start, slacks)?;
        if history.is_empty() {
            history.push(self.iteration(&best));
        }
        let mut region = TrustRegion { radius: LONGEST_STEP, largest_radius: LONGEST_STEP, shrinkage: SHRINKAGE };
        let most = history.len() + self.scene.spec.fit.max_iterations.unwrap_or(USUAL_ITERATIONS);
        let (first, task) = (history.len(), Task::search("fitting the measurements", USUAL_ITERATIONS / 4));
        let stop = loop {
            announce(&history);
            task.reach(history.len() - first);
            let local = Local { joint: self, at: &best };
            let whole = local.plan(LONGEST_STEP);
            if whole.gain < if best.curves.is_empty() { SMALL_GAIN } else { SMALL_GAIN_WITH_CURVES } {
                break Stop::Converged;
            }
            if history.len() >= most {
                break Stop::IterationLimit;
            }
            best = match region.advance(&local, MOST_REJECTIONS, 0.0) {
                Ok(Some(better)) => better,
                Ok(None) if whole.gain < 4.0 * WITHIN_A_JUMP => break Stop::Converged,
                Ok(None) => break Stop::Stalled,
                Err(Error::Interrupted) => break Stop::Interrupted,
                Err(error) => return Err(error),
            };
            history.push(self.iteration(&best));
        };
        Ok(Found { best, history, stop })
    }
}

struct Local<'a> {
    joint: &'a Joint<'a>,
    at: &'a Posterior,
}

impl Problem for Local<'_> {
    type Point = Posterior;

    fn loss(&self) -> f64 {
        self.at.misfit
    }

    fn plan(&self, radius: f64) -> Step {
        let Posterior { z, model, .. } = self.at;
        let dampings = std::iter::once(0.0).chain(std::iter::successors(Some(1e-3), |damping| Some(damping * 1.2)));
        let change = model.step(radius, dampings, LEAST_CURVATURE, |step| self.joint.space.clamp(&(z + step)) - z);
        Step { gain: model.gain(&change), change }
    }

    fn evaluate(&self, step: &Step) -> Result<(Posterior, f64)> {
        let share = (step.change.norm() / self.plan(LONGEST_STEP).change.norm()).min(1.0);
        let slacks = self.at.curves.iter().map(|curve| curve.slack_after(&step.change, share)).collect();
        let reached = self.joint.evaluate(self.joint.space.clamp(&(&self.at.z + &step.change)), slacks)?;
        let misfit = reached.misfit;
        Ok((reached, misfit))
    }

    fn is_negligible(&self, step: &Step) -> bool {
        step.gain < WITHIN_A_JUMP
    }
}
