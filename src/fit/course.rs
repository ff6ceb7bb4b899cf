//! The course of a fit: short windows first, then whole measurements, then smaller time steps and finer grids.
//!
//! A *window* is the first frames of the motion. Errors have had less time to grow there, so the loss has fewer false minima.

use super::estimates::{Shift, Shifts};
use super::evaluation::{CHAOTIC, Evaluation, Loss, SENSITIVE, Stage};
use super::nuisances::{self, Nuisance};
use super::objective::Objective;
use super::options::FitOptions;
use super::report::Iteration;
use super::restarts::{self, sensitivity};
use super::search::{Convergence, Search};
use super::steps::{self, Halved, LEFT_AFTER_HALVING, MOST_HALVINGS, SETTLED};
use super::{grid, lbfgs, lm, placing, plausible, starts};
use crate::error::{Error, Result};
use crate::least_squares::Stop;
use crate::scene::{Optimiser, Scene};
use std::sync::Arc;

/// The first step's error as a share of the motion; finer steps follow if the values need them.
const FIRST_ACCURACY: f64 = 0.015;
/// Frames of motion over which the first step is chosen.
const TRIAL_FRAMES: usize = 40;
const FIRST_WINDOW: usize = 10;
/// A start that is within this share of the motion needs no windows.
const GOOD_START: f64 = 0.01;
/// The windows have led astray if an earlier iterate has under this share of their loss on the whole.
const ASTRAY: f64 = 0.5;

/// Clouds show where a cloth starts only to a millimetre or two, which moves the coordinates by about this.
const OF_AN_OUTLINE: f64 = 0.04;

/// Where a search ended.
pub(super) struct Outcome<'a> {
    /// That of the scene as the fit has amended it.
    pub objective: Arc<Objective<'a>>,
    /// With its Jacobian, unless the search was interrupted without one.
    pub last: Evaluation,
    pub loss: Loss,
    pub history: Vec<Iteration>,
    pub stop: Stop,
    pub shifts: Shifts,
    pub amended: Vec<Nuisance>,
    pub warnings: Vec<String>,
    pub doubts: Vec<String>,
}

struct Course<'a> {
    search: Search<'a>,
    shifts: Shifts,
    amended: Vec<Nuisance>,
}

pub(super) fn run<'a>(objective: Objective<'a>, options: &'a FitOptions) -> Result<Outcome<'a>> {
    let mut course = Course { search: Search::new(objective, options), shifts: Shifts::default(), amended: Vec::new() };
    let stop = match course.follow() {
        Err(Error::Interrupted) => course.fall_back_on_best()?,
        other => other?,
    };
    let Course { search: Search { objective, current, loss, history, warnings, doubts, .. }, shifts, amended } = course;
    Ok(Outcome { objective, last: current, loss, history, stop, shifts, amended, warnings, doubts })
}

impl Course<'_> {
    fn follow(&mut self) -> Result<Stop> {
        let (objective, options) = (&*Arc::clone(&self.search.objective), self.search.options);
        options.announce("choosing a time step", &[]);
        let of_placing = placing::substeps(&self.search);
        let is_step_fixed = of_placing.or(objective.scene.spec.time.substeps).is_some();
        self.search.current.stage.substeps = of_placing.unwrap_or(self.search.current.stage.substeps);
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
        if of_placing.is_some() {
            return self.place();
        }
        if objective.contributions.iter().any(|each| each.observation.is_surface()) {
            self.shifts.placing = Some(Shift { moved: self.search.current.z.map(|_| OF_AN_OUTLINE), left: 1.0 });
            // A cloth that leaves a table buckles in other ways at another stiffness, which gives false minima.
            if objective.scene.spec.has_contact()
                && let Some(better) = starts::scan_bending(objective, &self.search.current)?
            {
                self.search.accept(better)?;
            }
        }
        self.fit_roughly()?;
        self.amended = nuisances::amend(&mut self.search)?;
        // With restarts the grid is likely to grow, and the step is far cheaper to choose before that.
        if self.search.objective.restart.is_some() {
            self.choose_step(is_step_fixed)?;
        }
        if !options.quick {
            self.shifts.grid = grid::refine(&mut self.search)?;
        }
        if self.search.objective.restart.is_some() {
            restarts::restore_offsets(&mut self.search, objective.scene.spec.recording.offsets)?;
            restarts::release(&mut self.search)?;
        }
        let stop = match (self.search.objective.restart, &self.shifts.step) {
            (None, _) => self.finish(is_step_fixed)?,
            (Some(_), None) => self.choose_step(is_step_fixed).map(|_| self.search.stop)?,
            (Some(_), Some(_)) => self.search.stop,
        };
        if objective.scene.spec.measured.is_empty() {
            plausible::draw_in(&mut self.search)?;
        }
        self.search.warnings.extend(self.search.current.stage.window.map(|frames| {
            format!("the motion is chaotic, so only its first {frames} frames are fitted; more short takes would add more than a longer one")
        }));
        Ok(stop)
    }

    /// Finds the start with the values. Its folds hold for this grid and this step only, so finer ones are merely checked.
    fn place(&mut self) -> Result<Stop> {
        self.shifts.placing = Some(placing::place(&mut self.search)?);
        if !self.search.options.quick {
            self.shifts.grid = grid::refine(&mut self.search)?;
        }
        self.choose_step(true).map(|_| self.search.stop)
    }

    /// Chooses the time step, and converges.
    fn finish(&mut self, is_step_fixed: bool) -> Result<Stop> {
        // Half the step has been paid for already.
        if let Some(Halved { evaluation, shift, .. }) = self.choose_step(is_step_fixed)?.filter(|_| !is_step_fixed) {
            self.search.enter(evaluation);
            self.shifts.step = Some(Shift { left: LEFT_AFTER_HALVING, ..shift });
        }
        // Converging further than the errors of the step and of the grid would add nothing.
        let error = self.shifts.errors(self.search.current.z.len()).amax().min(SETTLED / 3.0);
        self.minimise(Convergence { least_step: Convergence::FINAL.least_step.max(error), ..Convergence::FINAL })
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
            Some(Optimiser::Lbfgs) if self.search.objective.restart.is_none() => {
                lbfgs::minimise(&mut self.search, convergence)
            }
            _ => lm::minimise(&mut self.search, convergence),
        }
    }

    /// Scores the start, at a time step that it does not diverge at.
    fn begin(&mut self, is_step_fixed: bool) -> Result<()> {
        let objective = Arc::clone(&self.search.objective);
        let (mut stage, mut halvings_left) = (self.search.current.stage, 0);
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
        let (search, objective) = (&self.search, &self.search.objective);
        let values = objective.space.variables.iter().map(|variable| scene.get(variable.parameter.clone()));
        let z = objective.space.clamp(&objective.space.point(&values.collect::<Result<Vec<_>>>()?));
        match objective.evaluate(&z, search.current.stage) {
            Ok(other) if other.loss(objective.loss_for(&other)) < search.history[0].loss => self.search.accept(other),
            Ok(_) | Err(Error::Diverged { .. }) => {
                let warning = "the guess scored no better than the scene's own values, so the fit started from those";
                self.search.warnings.push(warning.to_owned());
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// The windows to fit in turn, ending with the whole measurements.
    fn windows(&self) -> Vec<Option<usize>> {
        let Search { ref objective, ref history, .. } = self.search;
        let timings = objective.contributions.iter().map(|each| each.observation.timing());
        let frames = timings.map(|timing| (timing.end - timing.onset) / timing.interval).fold(0.0, f64::max);
        let is_poor = history[history.len() - 1].rms_error > GOOD_START * objective.signal;
        let lengths = std::iter::successors(Some(FIRST_WINDOW), |length| Some(length * 5 / 2))
            .take_while(|&length| 2.0 * length as f64 <= frames);
        lengths.filter(|_| objective.scene.spec.fit.windows.unwrap_or(is_poor)).map(Some).chain([None]).collect()
    }

    /// The current point in a `window` with its Jacobian, unless it diverges there; and how sensitive it is.
    fn look_at(&self, window: Option<usize>) -> Result<(Option<Evaluation>, f64)> {
        match self.search.linearise(Stage { window, ..self.search.current.stage }) {
            Ok(evaluation) => {
                let response = sensitivity(&self.search.objective, &evaluation);
                Ok((Some(evaluation), response))
            }
            Err(Error::Diverged { .. }) => Ok((None, f64::INFINITY)),
            Err(error) => Err(error),
        }
    }

    /// Fits the whole measurements: with restarts if they are sensitive, and else through growing windows.
    fn fit_roughly(&mut self) -> Result<()> {
        let (windows, mut may_restart) = (self.windows(), true);
        let mut restarts = |search: &mut Search<'_>, response: f64| {
            Ok::<_, Error>(response > SENSITIVE && std::mem::take(&mut may_restart) && restarts::fit(search)?)
        };
        // Folds snap from one shape to another, which no slope foretells.
        let is_folded = self.search.objective.contributions.iter().any(|each| each.observation.opens_folded());
        let response = match windows.len() {
            _ if is_folded => f64::INFINITY,
            1 => 0.0,
            _ => self.look_at(None)?.1,
        };
        if restarts(&mut self.search, response)? {
            return Ok(());
        }
        for (index, window) in windows.into_iter().enumerate() {
            let (evaluation, response) = self.look_at(window)?;
            // In the first window the cloth has hardly moved, so anything is large against that.
            if (index > 0 || window.is_none()) && restarts(&mut self.search, response)? {
                return Ok(());
            }
            let stage = self.search.current.stage;
            match evaluation {
                Some(evaluation) if index == 0 || response <= CHAOTIC => self.search.enter(evaluation),
                // This gives the error again.
                None if index == 0 => self.search.enter(self.search.linearise(Stage { window, ..stage })?),
                _ => break,
            }
            if window.is_some() {
                self.minimise(Convergence::WINDOW)?;
            } else {
                self.return_if_astray()?;
            }
        }
        self.minimise(Convergence::ROUGH).map(drop)
    }

    fn return_if_astray(&mut self) -> Result<()> {
        let search = &mut self.search;
        let worth_returning = ASTRAY * search.current.loss(search.loss);
        if let Some(best) = search.best_whole.take().filter(|best| best.loss(search.loss) < worth_returning) {
            search.enter(search.objective.linearise(&best.z, search.current.stage)?);
        }
        Ok(())
    }

    /// Halves the step until a further halving matters little, and returns that one. A step that the scene fixes is only checked.
    fn choose_step(&mut self, is_fixed: bool) -> Result<Option<Halved>> {
        for halvings in 1.. {
            let Some(halved) = steps::halve(&self.search)? else { break };
            // The user's own step is not an error of the fit. It is a reason for doubt, if it matters.
            self.shifts.step =
                Some(Shift { left: if is_fixed { 0.0 } else { halved.shift.left }, ..halved.shift.clone() });
            if is_fixed || halved.is_small || halvings == MOST_HALVINGS || self.search.is_out_of_iterations() {
                return Ok(Some(halved));
            }
            self.search.enter(halved.evaluation);
            self.minimise(Convergence::ROUGH)?;
        }
        Ok(None)
    }
}
