//! The course of a fit: short windows first, then whole takes, then ever smaller time steps.

use super::linearised::Linearised;
use super::objective::{Evaluation, Loss, Objective, Stage};
use super::report::{Iteration, Stop};
use super::uncertainty::{COVERAGE, deviations};
use super::{FitOptions, Progress, lbfgs, lm, starts};
use crate::capture::Point;
use crate::error::{Error, Result};
use crate::numbers::root_mean;
use crate::scene::{Method, Scene};
use nalgebra::DVector;

/// The first step's error as a share of the motion; finer steps follow if the values need them.
const FIRST_ACCURACY: f64 = 0.015;
/// Frames of motion over which the first step is chosen.
const TRIAL_FRAMES: usize = 40;
const FIRST_WINDOW: usize = 10;
/// A start that is within this share of the motion needs no windows.
const GOOD_START: f64 = 0.01;

/// A motion is chaotic when 1% in a value changes it by more than this many percent.
const CHAOTIC: f64 = 15.0;
/// A time step is small enough when halving it moves no value by more than this share.
const SETTLED: f64 = 0.03;
const MOST_HALVINGS: usize = 6;

/// How closely an optimiser has to converge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    /// It stops when no coordinate would move by more than this share of its standard deviation,
    pub share_of_deviation: f64,
    /// or by more than this.
    pub least_step: f64,
    /// Directions with a larger standard deviation are left alone.
    pub vaguest: f64,
}

impl Goal {
    const WINDOW: Self = Self { share_of_deviation: 1.0, least_step: 0.1, vaguest: 0.5 };
    const ROUGH: Self = Self { share_of_deviation: 0.5, least_step: 0.01, vaguest: 3.0 };
    pub const FINAL: Self = Self { share_of_deviation: 0.3, least_step: 1e-6, vaguest: 3.0 };
}

/// Where a search ended.
pub(super) struct Outcome {
    /// With its Jacobian, unless the search was interrupted without one.
    pub last: Evaluation,
    pub loss: Loss,
    pub history: Vec<Iteration>,
    pub stop: Stop,
    /// How far each coordinate moves when the time step is halved.
    pub step_shift: Option<DVector<f64>>,
    pub warnings: Vec<String>,
}

pub(super) struct Search<'a> {
    pub objective: &'a Objective<'a>,
    options: &'a FitOptions,
    pub current: Evaluation,
    pub loss: Loss,
    /// The iterate with the lowest loss on the whole takes, while windows are fitted.
    best_whole: Option<Evaluation>,

    history: Vec<Iteration>,
    step_shift: Option<DVector<f64>>,
    warnings: Vec<String>,
}

pub(super) fn from_argmin(error: argmin::core::Error) -> Error {
    error.downcast().unwrap_or_else(|other| {
        Error::input("fit.method", format!("the optimiser failed ({other}); try the other method"))
    })
}

pub(super) fn announce(options: &FitOptions, activity: &str, history: &[Iteration]) {
    options.progress.iter().for_each(|progress| progress(&Progress { activity, history }));
}

impl<'a> Search<'a> {
    pub fn new(objective: &'a Objective<'a>, options: &'a FitOptions) -> Self {
        let stage = Stage { substeps: objective.scene.spec.time.substeps.unwrap_or(2), window: None };
        let current = Evaluation { z: objective.space.start.clone(), stage, takes: Vec::new() };
        Self {
            objective,
            options,
            current,
            loss: Loss::SQUARED,
            best_whole: None,

            history: Vec::new(),
            step_shift: None,
            warnings: Vec::new(),
        }
    }

    pub fn run(mut self) -> Result<Outcome> {
        let stop = match self.search() {
            Err(Error::Interrupted) => self.fall_back_on_best()?,
            other => other?,
        };
        Ok(Outcome {
            last: self.current,
            loss: self.loss,
            history: self.history,
            stop,
            step_shift: self.step_shift,
            warnings: self.warnings,
        })
    }

    fn fall_back_on_best(&mut self) -> Result<Stop> {
        if self.history.is_empty() {
            // Even the start has no error yet, so that much is run whatever the flag says.
            let objective =
                Objective::new(self.objective.scene, self.objective.space, self.objective.takes.clone(), None)?;
            self.accept(objective.evaluate(&self.current.z, self.current.stage)?)?;
        }
        if let Some(best) =
            self.best_whole.take().filter(|best| self.current.stage.window.is_some() && best.z != self.current.z)
        {
            self.current = best;
        }
        Ok(Stop::Interrupted)
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.objective.stop.is_some_and(|stop| stop.load(std::sync::atomic::Ordering::Relaxed)) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    pub fn is_out_of_iterations(&self) -> bool {
        let settings = &self.objective.scene.spec.fit;
        self.history.len()
            > settings.max_iterations.unwrap_or(if settings.method == Some(Method::Lbfgs) { 500 } else { 60 })
    }

    /// Narrows the robust loss to the current residuals. Within a stage it never widens, so the loss only falls.
    pub fn adapt_loss(&mut self) -> Loss {
        self.loss.scale = self.loss.scale.min(self.objective.loss_for(&self.current).scale);
        self.loss
    }

    /// Makes `evaluation` the current point, and notes its loss on the whole takes.
    pub fn accept(&mut self, evaluation: Evaluation) -> Result<()> {
        let (objective, stage) = (self.objective, evaluation.stage);
        let whole = match stage.window.map(|_| objective.evaluate(&evaluation.z, Stage { window: None, ..stage })) {
            None | Some(Err(Error::Diverged { .. })) => None,
            Some(whole) => Some(whole?),
        };
        self.current = evaluation;
        let scored = whole.as_ref().unwrap_or(&self.current);
        let loss = scored.loss(objective.loss_for(scored));
        let is_best = self.history.iter().all(|earlier| loss < earlier.loss);
        let (rms_error, values) = (objective.rms_error(scored.residuals()), objective.space.values(&scored.z));
        self.history.push(Iteration { loss, rms_error, values, window: stage.window, substeps: stage.substeps });
        if is_best && (whole.is_some() || self.history.len() == 1) {
            self.best_whole = Some(scored.clone());
        }
        self.announce(stage);
        Ok(())
    }

    fn announce(&self, stage: Stage) {
        let part = stage.window.map_or("whole takes".to_owned(), |frames| format!("first {frames} frames of motion"));
        announce(self.options, &format!("{part}, {} steps a frame", stage.substeps), &self.history);
    }

    fn enter(&mut self, evaluation: Evaluation) {
        (self.loss, self.current) = (self.objective.loss_for(&evaluation), evaluation);
    }

    fn linearise(&self, stage: Stage) -> Result<Evaluation> {
        self.announce(stage);
        self.objective.linearise(&self.current.z, stage)
    }

    fn minimise(&mut self, goal: Goal) -> Result<Stop> {
        match self.objective.scene.spec.fit.method {
            Some(Method::Lbfgs) => lbfgs::minimise(self, goal),
            _ => lm::minimise(self, goal),
        }
    }

    fn search(&mut self) -> Result<Stop> {
        announce(self.options, "choosing a time step", &[]);
        let is_step_fixed = self.objective.scene.spec.time.substeps.is_some();
        self.begin(is_step_fixed)?;
        self.options.other_start.iter().try_for_each(|scene| self.try_start(scene))?;
        if self.options.starts > 1 {
            announce(self.options, &format!("racing {} starts", self.options.starts), &self.history);
            let stages = self.windows().into_iter().map(|window| Stage { window, ..self.current.stage });
            let winner = starts::race(self.objective, self.options.starts, &stages.collect::<Vec<_>>())?;
            winner.into_iter().try_for_each(|z| self.accept(self.objective.evaluate(&z, self.current.stage)?))?;
        }
        let stop = self.grow_windows(if is_step_fixed { Goal::FINAL } else { Goal::ROUGH })?;
        if is_step_fixed { self.halve_step().map(|_| stop) } else { self.refine_step() }
    }

    fn begin(&mut self, is_step_fixed: bool) -> Result<()> {
        let objective = self.objective;
        if !is_step_fixed {
            self.current.stage.substeps = objective.substeps(Some(TRIAL_FRAMES), FIRST_ACCURACY)?;
        }
        for halvings in 0.. {
            match objective.evaluate(&self.current.z, self.current.stage) {
                Err(Error::Diverged { .. }) if !is_step_fixed && halvings < MOST_HALVINGS => {
                    self.current.stage.substeps *= 2
                }
                start => return self.accept(start?),
            }
        }
        Ok(())
    }

    /// Moves to the values of `scene`, if they are within the bounds and score better.
    fn try_start(&mut self, scene: &Scene) -> Result<()> {
        let (objective, space) = (self.objective, self.objective.space);
        let values = space
            .parameters
            .iter()
            .zip(&space.coordinates)
            .map(|(parameter, coordinate)| Ok(coordinate.of(scene.value(&parameter.key)?)));
        match objective.evaluate(&space.clamp(&values.collect::<Result<Vec<_>>>()?.into()), self.current.stage) {
            Ok(other) if other.loss(objective.loss_for(&other)) < self.history[0].loss => self.accept(other),
            Ok(_) | Err(Error::Diverged { .. }) => {
                self.warnings.push(
                    "the guess scored no better than the scene's own values, so the fit started from those".to_owned(),
                );
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// The windows to fit in turn, ending with the whole takes.
    fn windows(&self) -> Vec<Option<usize>> {
        let objective = self.objective;
        let frames = objective.takes.iter().map(|take| (take.end() - take.onset) / take.interval).fold(0.0, f64::max);
        let is_poor = self.history[self.history.len() - 1].rms_error > GOOD_START * objective.motion;
        let lengths = std::iter::successors(Some(FIRST_WINDOW), |length| Some(length * 5 / 2))
            .take_while(|&length| 2.0 * length as f64 <= frames);
        lengths.filter(|_| objective.scene.spec.fit.windows.unwrap_or(is_poor)).map(Some).chain([None]).collect()
    }

    /// Whether the residuals answer so sharply to the values that their slopes mean nothing.
    fn is_chaotic(&self, evaluation: &Evaluation) -> bool {
        let motion =
            root_mean(self.objective.takes.iter().flat_map(|take| take.squared_moves(evaluation.stage.until(take))));
        let size = evaluation.z.len();
        let response = |index| {
            root_mean(
                evaluation
                    .takes
                    .iter()
                    .flat_map(|take| take.slopes.iter().skip(index).step_by(size))
                    .map(Point::norm_squared),
            )
        };
        !(0..size).all(|index| response(index) <= CHAOTIC * motion)
    }

    fn grow_windows(&mut self, last_goal: Goal) -> Result<Stop> {
        for (index, window) in self.windows().into_iter().enumerate() {
            match self.linearise(Stage { window, ..self.current.stage }) {
                Ok(evaluation) if index == 0 || !self.is_chaotic(&evaluation) => self.enter(evaluation),
                Ok(_) | Err(Error::Diverged { .. }) if index > 0 => {
                    let frames = self.current.stage.window.unwrap_or_default();
                    self.warnings.push(format!("the motion is chaotic, so only its first {frames} frames are fitted; more short takes would add more than a longer one"));
                    break;
                }
                other => drop(other?),
            }
            if window.is_some() {
                self.minimise(Goal::WINDOW)?;
            } else if let Some(best) =
                self.best_whole.take().filter(|best| best.loss(self.loss) < 0.5 * self.current.loss(self.loss))
            {
                // The windows led astray.
                self.enter(self.objective.linearise(&best.z, self.current.stage)?);
            }
        }
        self.minimise(last_goal)
    }

    /// Repeats the last iteration at half the step, and notes how far that moves the values.
    /// Returns that evaluation and whether the move is small enough to ignore.
    fn halve_step(&mut self) -> Result<Option<(Evaluation, bool)>> {
        let (objective, stage) = (self.objective, self.current.stage);
        let finer = match self.linearise(Stage { substeps: 2 * stage.substeps, ..stage }) {
            Err(Error::Diverged { .. }) => return Ok(None),
            other => other?,
        };
        let [(before, ..), (after, model, loss)] = [&self.current, &finer].map(|evaluation| {
            let loss = objective.loss_for(evaluation);
            let model = Linearised::new(objective, evaluation, loss);
            (model.step(objective.space, 2.0, Goal::FINAL.vaguest), model, loss)
        });
        let (deviations, shift) = (deviations(objective, &finer, loss, &model, &after), after - before);
        // Where the step's own error is much of the residual, it also widens the intervals.
        let change = root_mean(finer.residuals().zip(self.current.residuals()).map(|(a, b)| (a - b).norm_squared()));
        let share = if change < 0.3 * finer.loss(loss).sqrt() { 0.5 * COVERAGE } else { 0.0 };
        let is_small = shift
            .iter()
            .zip(&deviations)
            .all(|(shift, &deviation)| shift.abs() <= SETTLED.max(share * deviation) || deviation > 1.0);
        self.step_shift = Some(shift);
        Ok(Some((finer, is_small)))
    }

    fn refine_step(&mut self) -> Result<Stop> {
        for halvings in 1..=MOST_HALVINGS {
            let Some((finer, is_small)) = self.halve_step()? else { break };
            self.enter(finer);
            if is_small || halvings == MOST_HALVINGS || self.is_out_of_iterations() {
                break;
            }
            self.minimise(Goal::ROUGH)?;
        }
        // Converging further than the time step's own error would add nothing.
        let step_error = self.step_shift.as_ref().map_or(0.0, |shift| shift.amax().min(SETTLED) / 3.0);
        self.minimise(Goal { least_step: Goal::FINAL.least_step.max(step_error), ..Goal::FINAL })
    }
}
