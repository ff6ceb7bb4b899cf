//! Choosing the time steps as a run goes, each by an estimate of its own error.
//!
//! The estimate is how far a step ends from where the steps before it pointed. A step's error
//! grows as the cube of its length, which gives the length of the next.

use super::clock::Tick;
use super::model::{Scheme, Strikes};
use super::readout::Readout;
use super::run::Run;
use super::schedule::Schedule;
use super::step::Stepper;
use super::vectors::in_pool;
use crate::error::{Error, Result};
use crate::scene::{Pace, Spec};
use crate::work::Task;

/// The error, as a share of the RMS motion, that is aimed for where a scene names none.
const USUAL_ACCURACY: f64 = 1e-3;
/// The same while something touches. Impacts are of first order, so the other would cost too much.
const USUAL_ACCURACY_IN_CONTACT: f64 = 1e-2;
/// Motion counts as at least this share of the cloth's size, so that a slight ringing is not followed.
const LEAST_MOTION: f64 = 0.2;
/// A free cloth keeps its errors, and adds them up over some swings. Friction wears them away.
const FREE_SHARE: f64 = 0.1;
/// BDF2's error, as a share of its distance from the extrapolation.
const ERROR_SHARE: f64 = 0.35;
/// A step with this many times the error that is aimed for is taken again.
const REJECTED: f64 = 4.0;
/// BDF2 is stable while each step is under 2.4 times the one before.
const FASTEST_GROWTH: f64 = 2.0;
const FASTEST_SHRINKING: f64 = 0.2;
/// A change by a factor within these is not worth a new matrix.
const SAME_LENGTH: std::ops::Range<f64> = 0.9..1.2;
/// The first step's share of a frame.
const FIRST_SHARE: f64 = 0.25;
/// Shares of a frame that differ by less are the same.
const SAME_TIME: f64 = 1e-6;
const MOST_SUBSTEPS: f64 = 4096.0;
/// Steps × nodes beyond which accuracy gives way: some minutes of work.
const MOST_WORK: f64 = 3e7;

/// What a run's steps are chosen for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Accuracy {
    /// The error as a share of the RMS motion; if `None`, what is usual.
    share: Option<f64>,
    /// The cloth's size (m).
    size: f64,
}

impl Accuracy {
    pub fn of(spec: &Spec) -> Self {
        Self { share: spec.time.accuracy, size: spec.extent() }
    }

    /// With another `share`, if there is one.
    pub fn or_share(self, share: Option<f64>) -> Self {
        Self { share: share.or(self.share), ..self }
    }

    /// The RMS error (m) for one step, once the cloth has come by an RMS `motion` (m). A swing of that
    /// size gathers an error that goes as the square of the step, from steps whose errors go as its cube.
    fn of_step(&self, motion: f64, is_touching: bool) -> f64 {
        let (usual, factor) = if is_touching { (USUAL_ACCURACY_IN_CONTACT, 1.0) } else { (USUAL_ACCURACY, FREE_SHARE) };
        let motion = motion.min(self.size);
        let whole = self.share.unwrap_or(usual) * motion.max(LEAST_MOTION * self.size);
        factor * whole * (whole / motion.max(whole)).sqrt()
    }
}

/// A run at steps that were chosen for it.
#[derive(Debug)]
pub(crate) struct Paced {
    pub schedule: Schedule,
    pub outputs: Vec<f64>,
    pub pace: Pace,
    /// Whether the limit on work left many steps longer than the accuracy allows.
    pub falls_short: bool,
}

/// The RMS over the cloth's nodes of a vector, given its component at each place in a field.
fn rms(stepper: &Stepper<'_>, component: impl Fn(usize) -> f64) -> f64 {
    let layout = &stepper.run.model.layout;
    let along = |axis: usize| (0..layout.nodes).map(|node| component(axis * layout.points + node).powi(2)).sum::<f64>();
    ((along(0) + along(1) + along(2)) / layout.nodes as f64).sqrt()
}

/// The RMS error (m) of the step that has just been solved, or that of a free obstacle if it is larger.
fn error_of(stepper: &Stepper<'_>, tick: &Tick) -> f64 {
    let (layout, memory) = (&stepper.run.model.layout, &stepper.workspace.memory);
    let speeding = Scheme::of(tick, Strikes { before: memory[layout.state.has_struck] > 0.0, now: false }).speeding;
    let [new, now, velocity, earlier_velocity] =
        [layout.next.coordinates, layout.state.coordinates, layout.state.velocity, layout.state.earlier_velocity]
            .map(|field| &memory[field.range()]);
    let expected =
        |at: usize| now[at] + tick.length * (velocity[at] + speeding * (velocity[at] - earlier_velocity[at]));
    let is_free = |at: &usize| stepper.run.model.unknown_at[*at].is_some();
    let of_bodies =
        (0..3).flat_map(|axis| axis * layout.points + layout.nodes..(axis + 1) * layout.points).filter(is_free);
    let of_cloth = rms(stepper, |at| new[at] - expected(at));
    ERROR_SHARE * of_bodies.map(|at| (new[at] - expected(at)).abs()).fold(of_cloth, f64::max)
}

impl Run<'_> {
    /// Runs from the scene's start, and divides each of the clock's steps as `accuracy` needs. It goes on at the
    /// pace of an `earlier` run, if there is one.
    pub fn pace(&self, accuracy: Accuracy, earlier: Option<&Pace>, readout: &Readout) -> Result<Paced> {
        in_pool(|| self.step_at_own_pace(accuracy, earlier, readout))
    }

    fn step_at_own_pace(&self, accuracy: Accuracy, earlier: Option<&Pace>, readout: &Readout) -> Result<Paced> {
        let (layout, clock) = (&self.model.layout, &self.clock);
        let (mut stepper, mut schedule, mut outputs) =
            (Stepper::at_start(self, 0), Schedule::default(), vec![0.0; readout.len]);
        for _ in 0..clock.settling_ticks() {
            stepper.advance(&clock.settling_tick(), &[])?;
        }
        readout.read(0, &stepper.workspace.memory, &mut outputs);
        let coordinates = |axis| &stepper.workspace.memory[layout.state.coordinates.index(axis, 0)..][..layout.nodes];
        let first =
            || Pace { next_step: FIRST_SHARE * clock.step, origin: [0, 1, 2].map(coordinates).concat(), motion: 0.0 };
        let Pace { next_step, origin, mut motion } = earlier.cloned().unwrap_or_else(first);
        let (mut wanted, mut earlier_length) = (next_step / clock.step, clock.earlier_length);
        let (mut work_left, mut long_frames) = (MOST_WORK / layout.nodes as f64, 0.0);
        let task = Task::new(
            if readout.len == 0 { "choosing time steps" } else { "simulating" },
            clock.steps * MOST_SUBSTEPS as usize,
        );
        for frame in 0..clock.steps {
            let mut least = ((clock.steps - frame) as f64 / work_left.max(1.0)).clamp(MOST_SUBSTEPS.recip(), 1.0);
            let mut done = 0.0;
            while done < 1.0 {
                // Equal steps, which can share a matrix, to where the frame ends or a grip opens or closes.
                let events = self.drive.events().map(|time| (time - clock.tick(frame).from) / clock.step);
                let goal = events.filter(|&at| at > done + SAME_TIME && at < 1.0 - SAME_TIME).fold(1.0, f64::min);
                let count = ((goal - done) / wanted.max(least) - 1e-6).ceil();
                let end = if count <= 1.0 { goal } else { done + (goal - done) / count };
                let (tick, share) = (clock.tick(frame).part([done, end], earlier_length), end - done);
                let is_shortest = wanted <= least || share <= least;
                match stepper.solve(&tick) {
                    Err(Error::Diverged { .. }) if share * MOST_SUBSTEPS > 1.0 => {
                        (wanted, least) = (0.5 * share, least.min(0.5 * share));
                        continue;
                    }
                    other => other?,
                }
                let new = &stepper.workspace.memory[layout.next.coordinates.range()];
                let reached = motion
                    .max(rms(&stepper, |at| new[at] - origin[at / layout.points * layout.nodes + at % layout.points]));
                let excess = error_of(&stepper, &tick) / accuracy.of_step(reached, stepper.is_touching());
                let growth = excess.cbrt().recip().clamp(FASTEST_SHRINKING, FASTEST_GROWTH);
                if excess > REJECTED && !is_shortest {
                    wanted = share * growth;
                    continue;
                }
                wanted = share * if SAME_LENGTH.contains(&growth) { 1.0 } else { growth };
                long_frames += if excess > REJECTED { share } else { 0.0 };
                stepper.commit(0);
                schedule.push(end);
                task.reach(((frame as f64 + end) * MOST_SUBSTEPS) as usize);
                (done, earlier_length, motion, work_left) = (end, Some(tick.length), reached, work_left - 1.0);
            }
            readout.read(frame + 1, &stepper.workspace.memory, &mut outputs);
        }
        Ok(Paced {
            schedule,
            outputs,
            pace: Pace { next_step: wanted * clock.step, origin, motion },
            falls_short: long_frames > 1.0,
        })
    }
}
