//! The loop of Newton's method.
//!
//! A straight move stretches what it turns, and the next takes that out again. So in a thorough search
//! (see `corrections`), short moves are *leaps*, which need not lower the potential.

use super::convergence::{Convergence, contact_tolerances};
use super::corrections::Corrections;
use crate::numbers::{Named, named};
use crate::solver::contact::{Contact, Standing};
use crate::solver::line_search::{RETREAT, SMALL_MOVE, SUFFICIENT_DECREASE, shortened};
use crate::solver::linear::LinearSolver;
use crate::solver::vectors::{add_scaled, copy, dot, largest, set_sum};
use crate::solver::workspace::{Stresses, Workspace};

const MOST_ITERATIONS: usize = 2000;
/// A thorough search without contact ends after so many.
const MOST_LIMP_ITERATIONS: usize = 100;
/// A correction that is more than this share of the one before calls for a new Hessian.
const SLOW: f64 = 0.4;
const MOST_BACKTRACKS: usize = 40;
/// Where no step lowers the potential, a correction under this share of the pitch is put down to rounding.
const ROUNDING_ONLY: f64 = 1e-7;
/// Without contact, so many leaps in a step may raise the potential. None is longer than the pitch.
const MOST_RISES: usize = 20;
/// A step is given up when it has converged this often to where the cloth cannot go straight.
const MOST_DEAD_ENDS: usize = 3;
/// A step that takes no more iterations than this need not have been thorough.
const EASY: usize = 6;

pub(crate) const TUNING: Named = named![
    MOST_ITERATIONS,
    MOST_LIMP_ITERATIONS,
    SLOW,
    MOST_BACKTRACKS,
    ROUNDING_ONLY,
    MOST_RISES,
    MOST_DEAD_ENDS,
    EASY
];

#[derive(Clone, Debug)]
struct Iterate {
    unknowns: Vec<f64>,
    /// Both are without contact.
    gradient: Vec<f64>,
    energy: f64,
}

impl Iterate {
    fn evaluate(&mut self, workspace: &mut Workspace<'_>) -> bool {
        self.energy = workspace.evaluate(&self.unknowns, &mut self.gradient);
        self.energy.is_finite() && dot(&self.gradient, &self.gradient).is_finite()
    }
}

pub(crate) struct Newton {
    /// The workspace's unknowns are the iterate's, except within a line search.
    iterate: Iterate,
    /// After a move, where that began.
    trial: Iterate,
    moved: Vec<f64>,
    /// The first iterate.
    start: Vec<f64>,
    /// The iterate's gradient with that of contact.
    gradient: Vec<f64>,
    corrections: Corrections,
    /// Whether it has to be thorough even without contact.
    is_limp: bool,
}

impl Newton {
    pub fn new(size: usize) -> Self {
        let iterate = Iterate { unknowns: vec![0.0; size], gradient: vec![0.0; size], energy: 0.0 };
        let [moved, start, gradient] = [(); 3].map(|()| vec![0.0; size]);
        Self {
            trial: iterate.clone(),
            iterate,
            moved,
            start,
            gradient,
            corrections: Corrections::new(size),
            is_limp: false,
        }
    }

    /// Drops the factorisation.
    pub fn expire(&mut self) {
        self.corrections.wants_hessian = true;
    }

    /// Drops all that was learnt from earlier steps.
    pub fn forget(&mut self) {
        self.expire();
        self.is_limp = false;
    }

    /// Moves the workspace's unknowns from the prediction to the solution, and says whether it could.
    pub fn solve(
        &mut self,
        workspace: &mut Workspace<'_>,
        linear: &mut LinearSolver<'_>,
        mut contact: Option<&mut Contact<'_>>,
    ) -> bool {
        let model = workspace.model;
        // The prediction may make two crossings meet. The present state never does.
        let feasible = [model.layout.next, model.layout.state].iter().any(|state| {
            workspace.gather(state.coordinates.range().start, &mut self.iterate.unknowns);
            self.iterate.evaluate(workspace)
        });
        if !feasible || model.unknowns.is_empty() {
            return feasible;
        }
        copy(&mut self.start, &self.iterate.unknowns);
        let is_solved = self.iterate_from_there(workspace, linear, contact.as_deref_mut(), true).is_some();
        if is_solved || !self.is_limp || contact.as_ref().is_some_and(|contact| contact.is_touching()) {
            return is_solved;
        }
        // Leaps have led astray. Moves that all lower the potential are slow, but sure.
        self.forget();
        copy(&mut self.iterate.unknowns, &self.start);
        self.iterate.evaluate(workspace) && self.iterate_from_there(workspace, linear, contact, false).is_some()
    }

    fn iterate_from_there(
        &mut self,
        workspace: &mut Workspace<'_>,
        linear: &mut LinearSolver<'_>,
        mut contact: Option<&mut Contact<'_>>,
        may_be_limp: bool,
    ) -> Option<()> {
        let model = workspace.model;
        let mut convergence = Convergence::new(model, largest(&self.iterate.unknowns));
        let [_, force_tolerance] = contact_tolerances(model);
        let follow = |contact: &mut Option<&mut Contact<'_>>, workspace: &Workspace<'_>| {
            contact.as_mut().map_or(Standing::default(), |contact| contact.follow(&workspace.memory, force_tolerance))
        };
        let (mut standing, mut last_size, mut rises) = (follow(&mut contact, workspace), f64::INFINITY, 0);
        // A step that may stop early must not end on a leap.
        let (converges, mut dead_ends) = (model.iterations.is_none(), 0);
        self.corrections.begin_step();
        for iteration in 0..MOST_ITERATIONS {
            let touching = contact.as_deref().filter(|contact| contact.is_touching());
            let (is_touching, is_thorough) = (touching.is_some(), touching.is_some() || self.is_limp);
            (is_touching || !self.is_limp || iteration < MOST_LIMP_ITERATIONS).then_some(())?;
            self.find_correction(workspace, linear, touching, iteration).then_some(())?;
            let (size, is_fresh) = (largest(&self.corrections.latest), self.corrections.is_fresh);
            let target = convergence.target(iteration, size, is_touching)?;
            if size > target {
                let may_leap = is_thorough && converges && size <= model.pitch && (is_touching || rises < MOST_RISES);
                let length = self.search_line(workspace, linear, size, may_leap);
                // With a true Hessian and no way down, only rounding is left.
                if length == 0.0 && is_fresh {
                    return (size <= ROUNDING_ONLY * model.pitch && !standing.is_blocked).then_some(());
                }
                rises += usize::from(self.iterate.energy > self.trial.energy && !is_touching);
                self.is_limp |= may_be_limp && converges && is_fresh && length < 1.0 && !is_touching;
                self.corrections.wants_hessian |= length < 1.0 || size > SLOW * last_size;
            } else if iteration > 0 || is_touching {
                // Else the correction is all rounding, which would make a cloth at rest tremble.
                linear.balance(&self.gradient, &mut self.corrections.latest);
                add_scaled(&mut self.iterate.unknowns, -1.0, &self.corrections.latest);
                workspace.set_unknowns(&self.iterate.unknowns);
            }
            standing = follow(&mut contact, workspace);
            // Static friction is very stiff, so a contact that is about to slip has tiny corrections too.
            let has_converged = size <= target && standing.surprise <= target;
            if !standing.is_blocked && (has_converged || model.iterations.is_some_and(|most| iteration + 1 >= most)) {
                self.corrections.end_step(iteration);
                self.corrections.wants_hessian |= is_thorough || !has_converged;
                self.is_limp &= iteration > EASY;
                return Some(());
            }
            if size <= target {
                // Where the solution lies round a corner, only a shorter step has a straight way to it.
                dead_ends += usize::from(standing.is_blocked);
                (dead_ends <= MOST_DEAD_ENDS).then_some(())?;
                self.iterate.evaluate(workspace);
                self.stay();
            }
            last_size = if is_fresh { f64::INFINITY } else { size };
        }
        None
    }

    fn find_correction(
        &mut self,
        workspace: &mut Workspace<'_>,
        linear: &mut LinearSolver<'_>,
        touching: Option<&Contact<'_>>,
        iteration: usize,
    ) -> bool {
        copy(&mut self.gradient, &self.iterate.gradient);
        touching.iter().for_each(|contact| add_scaled(&mut self.gradient, 1.0, &contact.gradient));
        if touching.is_none() && !self.is_limp {
            return self.corrections.find(workspace, linear, &self.gradient);
        }
        let stresses = match iteration {
            _ if workspace.model.iterations.is_some() => Stresses::AtIterate,
            0 => Stresses::Present,
            _ => Stresses::Foreseen { from: &self.trial.unknowns, step: &self.moved },
        };
        let links = touching.map_or(&[][..], |contact| &contact.links);
        self.corrections.find_thoroughly(workspace, linear, &self.gradient, links, stresses)
    }

    /// Notes that the iterate has not moved, or by too little to matter.
    fn stay(&mut self) {
        copy(&mut self.trial.unknowns, &self.iterate.unknowns);
        self.moved.fill(0.0);
    }

    /// Moves by as much of the correction as lowers the potential, or by all if it `may_leap`, and returns
    /// that step length. Contact counts as the springs that it is estimated by.
    fn search_line(
        &mut self,
        workspace: &mut Workspace<'_>,
        linear: &LinearSolver<'_>,
        size: f64,
        may_leap: bool,
    ) -> f64 {
        let correction = &self.corrections.latest;
        let (descent, smooth_descent) = (dot(&self.gradient, correction), dot(&self.iterate.gradient, correction));
        let curvature = if may_leap { 0.0 } else { linear.coupled_curvature(correction) };
        let mut length = 1.0;
        for _ in 0..MOST_BACKTRACKS {
            set_sum(&mut self.trial.unknowns, &self.iterate.unknowns, -length, correction);
            if !self.trial.evaluate(workspace) {
                length *= RETREAT;
                continue;
            }
            let smooth_rise = if length * size < SMALL_MOVE * workspace.model.pitch {
                -0.5 * length * (smooth_descent + dot(&self.trial.gradient, correction))
            } else {
                self.trial.energy - self.iterate.energy
            };
            let rise = smooth_rise + length * (smooth_descent - descent + 0.5 * length * curvature);
            if may_leap || (descent > 0.0 && rise <= -SUFFICIENT_DECREASE * length * descent) {
                set_sum(&mut self.moved, &self.trial.unknowns, -1.0, &self.iterate.unknowns);
                self.corrections.remember(&self.moved, length * size, [&self.iterate.gradient, &self.trial.gradient]);
                std::mem::swap(&mut self.iterate, &mut self.trial);
                return length;
            }
            length = shortened(length, descent, rise);
        }
        workspace.set_unknowns(&self.iterate.unknowns);
        self.stay();
        0.0
    }
}
