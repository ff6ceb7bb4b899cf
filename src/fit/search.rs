//! Where a search stands, as the optimisers see it.

use super::evaluation::{Evaluation, Loss, Stage};
use super::objective::Objective;
use super::options::FitOptions;
use super::report::Iteration;
use crate::error::{Error, Result};
use crate::least_squares::Stop;
use crate::scene::{Optimiser, Spec};
use crate::work::Task;
use std::sync::Arc;
use std::sync::atomic::Ordering;

const USUAL_ITERATIONS: usize = 60;
/// L-BFGS has only gradients to learn the curvature from.
const USUAL_LBFGS_ITERATIONS: usize = 500;
/// The steps a frame of a start that is scored before any step was chosen.
const FALLBACK_SUBSTEPS: usize = 2;

/// How closely an optimiser has to converge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Convergence {
    /// It stops when no coordinate would move by more than this share of its standard deviation,
    pub share_of_deviation: f64,
    /// or by more than this.
    pub least_step: f64,
    /// Directions with a larger standard deviation are left alone.
    pub largest_deviation: f64,
}

impl Convergence {
    /// A window only has to lead into the next.
    pub const WINDOW: Self = Self { share_of_deviation: 1.0, least_step: 0.1, largest_deviation: 0.5 };
    /// For a time step that may yet be halved.
    pub const ROUGH: Self = Self { share_of_deviation: 0.5, least_step: 0.01, largest_deviation: 3.0 };
    pub const FINAL: Self = Self { share_of_deviation: 0.3, least_step: 1e-6, largest_deviation: 3.0 };
}

pub(super) struct Search<'a> {
    pub objective: Arc<Objective<'a>>,
    pub options: &'a FitOptions,
    pub current: Evaluation,
    pub loss: Loss,
    /// The iterate with the lowest loss on the whole measurements, while windows are fitted.
    pub best_whole: Option<Evaluation>,
    pub history: Vec<Iteration>,
    /// How the last minimisation ended.
    pub stop: Stop,
    /// What the user should know of the search's own choices, and what speaks against its result.
    pub warnings: Vec<String>,
    pub doubts: Vec<String>,
    /// Whether the cloth has been [placed](super::placing). Its folds then hold for this grid and this step only.
    pub is_placed: bool,
    /// Counts the iterations, from the first on.
    task: Option<Task>,
}

impl<'a> Search<'a> {
    /// At the scene's values, which are not evaluated yet.
    pub fn new(objective: Objective<'a>, options: &'a FitOptions) -> Self {
        let stage = Stage { substeps: objective.scene.spec.time.substeps.unwrap_or(FALLBACK_SUBSTEPS), window: None };
        let current = Evaluation { z: objective.space.start.clone(), stage, parts: Vec::new() };
        let objective = Arc::new(objective);
        Self {
            objective,
            options,
            current,
            loss: Loss::SQUARED,
            best_whole: None,
            history: Vec::new(),
            stop: Stop::Converged,
            warnings: Vec::new(),
            doubts: Vec::new(),
            is_placed: false,
            task: None,
        }
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.objective.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// The optimiser's own limit, of which a fit tends to need a quarter.
    fn iteration_budget(&self) -> usize {
        let is_lbfgs = self.objective.scene.spec.fit.optimiser == Some(Optimiser::Lbfgs);
        if is_lbfgs { USUAL_LBFGS_ITERATIONS } else { USUAL_ITERATIONS }
    }

    fn most_iterations(&self) -> usize {
        self.objective.scene.spec.fit.max_iterations.unwrap_or(self.iteration_budget())
    }

    pub fn is_out_of_iterations(&self) -> bool {
        self.history.len() > self.most_iterations()
    }

    /// Narrows the robust loss to the current residuals. Within a stage it never widens, so the loss only falls.
    pub fn adapt_loss(&mut self) -> Loss {
        // Where runs restart, each point has its own trust in the residuals, and so its own scale.
        let widest = if self.objective.restart.is_some() { f64::INFINITY } else { self.loss.scale };
        self.loss.scale = widest.min(self.objective.loss_for(&self.current).scale);
        self.loss
    }

    /// Makes `evaluation` the current point, and notes its loss on the whole measurements.
    pub fn accept(&mut self, evaluation: Evaluation) -> Result<()> {
        let (objective, stage) = (Arc::clone(&self.objective), evaluation.stage);
        let whole = match stage.window.map(|_| objective.evaluate(&evaluation.z, Stage { window: None, ..stage })) {
            None | Some(Err(Error::Diverged { .. })) => None,
            Some(whole) => Some(whole?),
        };
        self.current = evaluation;
        let scored = whole.as_ref().unwrap_or(&self.current);
        let loss = scored.loss(objective.loss_for(scored));
        let is_best = self.history.iter().all(|earlier| loss < earlier.loss);
        let (rms_error, values) = (objective.rms_error(scored), objective.space.values(&scored.z));
        self.history.push(Iteration { loss, rms_error, values, window: stage.window, substeps: stage.substeps });
        if is_best && (whole.is_some() || self.history.len() == 1) {
            self.best_whole = Some(scored.clone());
        }
        self.announce(stage);
        let usual = self.most_iterations().min(self.iteration_budget() / 4);
        self.task.get_or_insert_with(|| Task::search("fitting", usual)).reach(self.history.len() - 1);
        Ok(())
    }

    fn announce(&self, stage: Stage) {
        let part = stage.window.map_or("whole takes".to_owned(), |frames| format!("first {frames} frames of motion"));
        let restarts = self.objective.restart.map(|frames| format!(", restarted every {frames} frames"));
        let grid =
            self.objective.scene.spec.topology().grid().map(|grid| format!(", {} × {} nodes", grid.columns, grid.rows));
        let [restarts, grid] = [restarts, grid].map(Option::unwrap_or_default);
        self.options.announce(&format!("{part}{restarts}{grid}, {} steps a frame", stage.substeps), &self.history);
    }

    /// Goes on from `evaluation`, in its stage, without counting an iteration.
    pub fn enter(&mut self, evaluation: Evaluation) {
        (self.loss, self.current) = (self.objective.loss_for(&evaluation), evaluation);
    }

    /// Goes on with another `objective`, from an `evaluation` of it.
    pub fn switch(&mut self, objective: impl Into<Arc<Objective<'a>>>, evaluation: Evaluation) {
        (self.objective, self.best_whole) = (objective.into(), None);
        self.enter(evaluation);
    }

    /// Goes on from the current point, on an edited scene.
    pub fn amend(&mut self, edit: impl FnOnce(&mut Spec)) -> Result<()> {
        let objective = self.objective.edited(&self.current.z, edit)?;
        let evaluation = objective.linearise(&self.current.z, self.current.stage)?;
        self.switch(objective, evaluation);
        Ok(())
    }

    /// Whether the scene lets the fit change its grid and how its takes are read.
    pub fn may_amend(&self) -> bool {
        self.objective.scene.spec.fit.amend.unwrap_or(true) && !self.is_placed
    }

    /// The current point in another stage, with its Jacobian.
    pub fn linearise(&self, stage: Stage) -> Result<Evaluation> {
        self.announce(stage);
        self.objective.linearise(&self.current.z, stage)
    }
}
