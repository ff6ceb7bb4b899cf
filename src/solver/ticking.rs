//! One tick, forwards and backwards. It is one step, with two exceptions, and derivatives pass through all their steps.
//!
//! - Wind and friction depend on the way, so to come to rest under them the cloth *relaxes*: it
//!   takes long steps, each from rest, until it no longer moves.
//! - A step with contact that Newton's method cannot solve is *cut* in halves.

use super::clock::{RELAXING_STEP, RELAXING_STEPS, Tick};
use super::run::Direction;
use super::step::Stepper;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::numbers::{Named, named};
use crate::physics::contact::CREEP;
use crate::work::Task;
use std::sync::atomic::Ordering;

/// A cloth that still moves after this many steps is taken never to come to rest, as a flag does not.
const MOST_RELAXING_STEPS: usize = 4 * RELAXING_STEPS;
/// A cloth is at rest when a step moves no node by more than this share of the pitch.
const AT_REST: f64 = 1e-5;

/// A step that fails after it has been halved this often is not failing for its length.
const MOST_CUTS: usize = 10;

pub(crate) const TUNING: Named = named![MOST_CUTS];

/// Is shown each step that is taken, with the workspace in which it has just been solved.
type Keep<'k> = &'k mut dyn FnMut(Tick, &mut Workspace<'_>);

impl Stepper<'_> {
    /// Makes the state after `tick` the present one, with its tangents along `directions`.
    pub fn advance(&mut self, tick: &Tick, directions: &[Direction]) -> Result<()> {
        self.advance_showing(tick, directions, &mut |_, _| {})
    }

    /// The same, and shows `keep` each of its steps.
    pub fn advance_showing(&mut self, tick: &Tick, directions: &[Direction], keep: Keep<'_>) -> Result<()> {
        if self.relaxes(tick) {
            self.relax(tick, directions, keep)?;
        } else {
            self.take_step(tick, directions, 0, keep)?;
        }
        self.run.task.iter().for_each(|task| task.advance(1));
        Ok(())
    }

    fn relaxes(&self, tick: &Tick) -> bool {
        tick.is_static && !self.run.model.has_potential
    }

    /// `cuts` is how often it has been halved.
    fn take_step(&mut self, tick: &Tick, directions: &[Direction], cuts: usize, keep: Keep<'_>) -> Result<()> {
        match self.solve(tick) {
            Err(Error::Diverged { .. }) if self.has_contact() && cuts < MOST_CUTS => {
                return self.take_halves(tick, directions, cuts, keep);
            }
            other => other?,
        }
        keep(*tick, &mut self.workspace);
        if !directions.is_empty() {
            self.advance_tangents(tick, directions, None)?;
        }
        self.workspace.memory[self.run.model.layout.next.cut_length] = if cuts > 0 { tick.length } else { 0.0 };
        self.commit(directions.len());
        Ok(())
    }

    fn take_halves(&mut self, tick: &Tick, directions: &[Direction], cuts: usize, keep: Keep<'_>) -> Result<()> {
        // The way back takes these steps again, and must find the same.
        self.forget();
        self.take_step(&tick.part([0.0, 0.5], tick.earlier_length), directions, cuts + 1, keep)?;
        self.take_step(&tick.part([0.5, 1.0], Some(0.5 * tick.length)), directions, cuts + 1, keep)
    }

    fn relax(&mut self, tick: &Tick, directions: &[Direction], keep: Keep<'_>) -> Result<()> {
        let (model, mut step) = (self.run.model, Tick { length: RELAXING_STEP, ..*tick });
        let (layout, least) = (&model.layout, if tick.index.is_none() { RELAXING_STEPS } else { 2 });
        // Smoothed friction lets a contact that sticks creep.
        let at_rest = AT_REST * model.pitch + if model.surfaces.is_some() { CREEP * RELAXING_STEP } else { 0.0 };
        // The way back takes these steps again, and must find the same.
        self.forget();
        let task = Task::search("letting the cloth settle", 2 * RELAXING_STEPS);
        for count in 1..=MOST_RELAXING_STEPS {
            task.count(self.take_step(&step, directions, 0, keep))?;
            step.from = step.to;
            let [now, before] = [layout.state.coordinates, layout.state.earlier_coordinates]
                .map(|field| &self.workspace.memory[field.range()]);
            if count >= least && now.iter().zip(before).all(|(now, before)| (now - before).abs() <= at_rest) {
                return Ok(());
            }
        }
        self.run.unrest.iter().for_each(|unrest| unrest.store(true, Ordering::Relaxed));
        Ok(())
    }

    /// Turns the adjoint of the state `after` a tick into that of the state `before` it. `collect` is
    /// shown the adjoints after each step, which include those of its inputs.
    pub fn retreat(
        &mut self,
        tick: &Tick,
        [before, after]: [&[f64]; 2],
        mut collect: impl FnMut(&[f64]),
    ) -> Result<()> {
        if !self.relaxes(tick) && after[self.run.model.layout.state.cut_length] == 0.0 {
            self.reverse(tick, before, after)?;
            collect(self.workspace.copy(1));
            return Ok(());
        }
        let (mut steps, mut after) = (Vec::new(), after);
        self.workspace.memory[..before.len()].copy_from_slice(before);
        let keep =
            &mut |step, workspace: &mut Workspace<'_>| steps.push((step, workspace.memory[..before.len()].to_vec()));
        if self.relaxes(tick) { self.relax(tick, &[], keep) } else { self.take_halves(tick, &[], 0, keep) }?;
        for (step, before) in steps.iter().rev() {
            self.reverse(step, before, after)?;
            collect(self.workspace.copy(1));
            after = before;
        }
        Ok(())
    }
}
