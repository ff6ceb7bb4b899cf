//! The course of a fit: short windows first, then whole measurements, then ever smaller time steps.
//!
//! A *window* is the first frames of the motion. Errors have had less time to grow there, so the loss has fewer false minima.

use super::evaluation::{Evaluation, Loss, Stage};
use super::linearised::{LONGEST_STEP, Linearised};
use super::objective::Objective;
use super::options::FitOptions;
use super::report::Iteration;
use super::search::{Convergence, Search};
use super::uncertainty::{COVERAGE, deviations};
use super::{lbfgs, lm, starts};
use crate::error::{Error, Result};
use crate::least_squares::Stop;
use crate::scene::{Optimiser, Scene};
use nalgebra::DVector;

/// The first step's error as a share of the motion; finer steps follow if the values need them.
const FIRST_ACCURACY: f64 = 0.015;
/// Frames of motion over which the first step is chosen.
const TRIAL_FRAMES: usize = 40;
const FIRST_WINDOW: usize = 10;
/// A start that is within this share of the motion needs no windows.
const GOOD_START: f64 = 0.01;
/// The windows have led astray if an earlier iterate has under this share of their loss on the whole.
const ASTRAY: f64 = 0.5;
/// A motion is chaotic when 1% in a value changes it by more than this many percent.
const CHAOTIC: f64 = 15.0;
/// A time step is small enough when halving it moves no value by more than this share.
const SETTLED: f64 = 0.03;
/// Where halving the step changes the residuals by more than this share, its error is much of the noise.
const STEP_IN_NOISE: f64 = 0.3;
const MOST_HALVINGS: usize = 6;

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

struct Course<'a> {
    search: Search<'a>,
    step_shift: Option<DVector<f64>>,
    warnings: Vec<String>,
}

pub(super) fn run(objective: &Objective<'_>, options: &FitOptions) -> Result<Outcome> {
    let mut course = Course { search: Search::new(objective, options), step_shift: None, warnings: Vec::new() };
    let stop = match course.follow() {
        Err(Error::Interrupted) => course.fall_back_on_best()?,
        other => other?,
    };
    let Course { search: Search { current, loss, history, .. }, step_shift, warnings } = course;
    Ok(Outcome { last: current, loss, history, stop, step_shift, warnings })
}

impl Course<'_> {
    fn follow(&mut self) -> Result<Stop> {
        let Search { objective, options, .. } = self.search;
        options.announce("choosing a time step", &[]);
        let is_step_fixed = objective.scene.spec.time.substeps.is_some();
        self.begin(is_step_fixed)?;
        if let Some(scene) = &options.other_start {
            self.try_start(scene)?;
        }
        if options.starts > 1 {
            options.announce(&format!("racing {} starts", options.starts), &self.search.history);
            let stage = self.search.current.stage;
            let stages: Vec<Stage> = self.windows().into_iter().map(|window| Stage { window, ..stage }).collect();
            if let Some(winner) = starts::race(objective, options.starts, &stages)? {
                self.search.accept(objective.evaluate(&winner, stage)?)?;
            }
        }
        if is_step_fixed {
            let stop = self.grow_windows(Convergence::FINAL)?;
            self.halve_step()?;
            Ok(stop)
        } else {
            self.grow_windows(Convergence::ROUGH)?;
            self.refine_step()
        }
    }

    fn fall_back_on_best(&mut self) -> Result<Stop> {
        let search = &mut self.search;
        if search.history.is_empty() {
            // Even the start has no error yet.
            search.accept(search.objective.evaluate_to_the_end(&search.current.z, search.current.stage)?)?;
        }
        let is_in_window = search.current.stage.window.is_some();
        if let Some(best) = search.best_whole.take().filter(|best| is_in_window && best.z != search.current.z) {
            search.current = best;
        }
        Ok(Stop::Interrupted)
    }

    fn minimise(&mut self, convergence: Convergence) -> Result<Stop> {
        match self.search.objective.scene.spec.fit.optimiser {
            Some(Optimiser::Lbfgs) => lbfgs::minimise(&mut self.search, convergence),
            Some(Optimiser::LevenbergMarquardt) | None => lm::minimise(&mut self.search, convergence),
        }
    }

    /// Scores the start, at a time step that it does not diverge at.
    fn begin(&mut self, is_step_fixed: bool) -> Result<()> {
        let Search { objective, ref current, .. } = self.search;
        let (mut stage, mut halvings_left) = (current.stage, 0);
        if !is_step_fixed {
            (stage.substeps, halvings_left) = (objective.substeps(Some(TRIAL_FRAMES), FIRST_ACCURACY)?, MOST_HALVINGS);
        }
        loop {
            self.search.current.stage = stage;
            match objective.evaluate(&self.search.current.z, stage) {
                Err(Error::Diverged { .. }) if halvings_left > 0 => {
                    stage.substeps *= 2;
                    halvings_left -= 1;
                }
                start => return self.search.accept(start?),
            }
        }
    }

    /// Moves to the values of `scene`, if they are within the bounds and score better.
    fn try_start(&mut self, scene: &Scene) -> Result<()> {
        let (search, objective) = (&self.search, self.search.objective);
        let values = objective.space.variables.iter().map(|variable| scene.get(variable.parameter.clone()));
        let z = objective.space.clamp(&objective.space.point(&values.collect::<Result<Vec<_>>>()?));
        match objective.evaluate(&z, search.current.stage) {
            Ok(other) if other.loss(objective.loss_for(&other)) < search.history[0].loss => self.search.accept(other),
            Ok(_) | Err(Error::Diverged { .. }) => {
                let warning = "the guess scored no better than the scene's own values, so the fit started from those";
                self.warnings.push(warning.to_owned());
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// The windows to fit in turn, ending with the whole measurements.
    fn windows(&self) -> Vec<Option<usize>> {
        let Search { objective, ref history, .. } = self.search;
        let timings = objective.contributions.iter().map(|each| each.observation.timing());
        let frames = timings.map(|timing| (timing.end - timing.onset) / timing.interval).fold(0.0, f64::max);
        let is_poor = history[history.len() - 1].rms_error > GOOD_START * objective.signal;
        let lengths = std::iter::successors(Some(FIRST_WINDOW), |length| Some(length * 5 / 2))
            .take_while(|&length| 2.0 * length as f64 <= frames);
        lengths.filter(|_| objective.scene.spec.fit.windows.unwrap_or(is_poor)).map(Some).chain([None]).collect()
    }

    /// Whether the residuals answer so sharply to the values that their slopes mean nothing.
    fn is_chaotic(&self, evaluation: &Evaluation) -> bool {
        let signal = self.search.objective.signal_in(evaluation.stage);
        let response = |coordinate: usize| {
            let jacobians = evaluation.parts.iter().filter_map(|part| part.jacobian.as_ref());
            let squares: f64 = jacobians.map(|jacobian| jacobian.column(coordinate).norm_squared()).sum();
            (squares / evaluation.blocks() as f64).sqrt()
        };
        !(0..evaluation.z.len()).all(|coordinate| response(coordinate) <= CHAOTIC * signal)
    }

    fn grow_windows(&mut self, at_last: Convergence) -> Result<Stop> {
        for (index, window) in self.windows().into_iter().enumerate() {
            let stage = self.search.current.stage;
            match self.search.linearise(Stage { window, ..stage }) {
                Ok(evaluation) if index == 0 || !self.is_chaotic(&evaluation) => self.search.enter(evaluation),
                Err(error) if index == 0 || !matches!(error, Error::Diverged { .. }) => return Err(error),
                _ => {
                    self.warnings.push(format!(
                        "the motion is chaotic, so only its first {} frames are fitted; more short takes would add more than a longer one",
                        stage.window.unwrap_or_default()
                    ));
                    break;
                }
            }
            if window.is_some() {
                self.minimise(Convergence::WINDOW)?;
            } else {
                self.return_if_astray()?;
            }
        }
        self.minimise(at_last)
    }

    fn return_if_astray(&mut self) -> Result<()> {
        let search = &mut self.search;
        let worth_returning = ASTRAY * search.current.loss(search.loss);
        if let Some(best) = search.best_whole.take().filter(|best| best.loss(search.loss) < worth_returning) {
            search.enter(search.objective.linearise(&best.z, search.current.stage)?);
        }
        Ok(())
    }

    /// Repeats the last iteration at half the step, and notes how far that moves the values.
    /// Returns that evaluation and whether the move is small enough to ignore, unless it diverges.
    fn halve_step(&mut self) -> Result<Option<(Evaluation, bool)>> {
        let Search { objective, ref current, .. } = self.search;
        let finer = match self.search.linearise(Stage { substeps: 2 * current.stage.substeps, ..current.stage }) {
            Err(Error::Diverged { .. }) => return Ok(None),
            other => other?,
        };
        let step = |linearised: &Linearised| {
            linearised.step(objective.space, LONGEST_STEP, Convergence::FINAL.largest_deviation)
        };
        let loss = objective.loss_for(&finer);
        let linearised = Linearised::new(objective, &finer, loss);
        let finer_step = step(&linearised);
        let shift = &finer_step - step(&Linearised::new(objective, current, objective.loss_for(current)));
        let deviations = deviations(objective, &finer, loss, &linearised, &finer_step);
        // An error of the step that widens the intervals cannot be excused by their width.
        let squares: f64 = finer.values().zip(current.values()).map(|(a, b)| (a - b).powi(2)).sum();
        let change = (squares / finer.blocks() as f64).sqrt();
        let share = if change < STEP_IN_NOISE * finer.loss(loss).sqrt() { 0.5 * COVERAGE } else { 0.0 };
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
            self.search.enter(finer);
            if is_small || halvings == MOST_HALVINGS || self.search.is_out_of_iterations() {
                break;
            }
            self.minimise(Convergence::ROUGH)?;
        }
        // Converging further than the time step's own error would add nothing.
        let step_error = self.step_shift.as_ref().map_or(0.0, |shift| shift.amax().min(SETTLED) / 3.0);
        self.minimise(Convergence { least_step: Convergence::FINAL.least_step.max(step_error), ..Convergence::FINAL })
    }
}
