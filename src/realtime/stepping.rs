//! The integrator: leapfrog steps, with impulses for contact.
//!
//! A step finds the forces, adds them to the velocities (the kick), corrects those for contact, and moves the points
//! by them (the drift). Velocities belong to the middles of steps, which makes a free fall exact.

use super::budget::{Rates, Shares};
use super::elements::Elements;
use super::physics::Physics;
use super::table::is_worth_threads;
use super::timing::{LONGEST_ROUND, steps_in_frame, steps_in_round};
use crate::error::{Error, Result};
use crate::solver::in_pool;
use crate::work::{Task, check_cancelled};

/// A cloth has settled when its kinetic energy peaks at this share of its highest peak.
const SETTLED: f64 = 1e-8;
/// One that has not by this time (s), as in a wind, starts as it then is.
const LONGEST_SETTLING: f64 = 10.0;
/// The most steps between two looks at the kinetic energy, so that a peak is not passed by far.
const MOST_SETTLING_STEPS: usize = 16;
/// A frame of more steps than this shows its own progress.
const LONG_FRAME: usize = 1000;

impl Physics {
    /// Whether a frame of some `seconds` takes so many steps that someone may want to interrupt it.
    pub fn is_long(&self, seconds: f64) -> bool {
        seconds > LONG_FRAME as f64 * self.step_length()
    }

    /// Goes on by `seconds`, which is more than 0.
    pub fn advance(&mut self, seconds: f64) -> Result<()> {
        let is_large = is_worth_threads(self.elements.work() / 4);
        if is_large { in_pool(|| self.frame(seconds)) } else { self.frame(seconds) }
    }

    fn frame(&mut self, seconds: f64) -> Result<()> {
        let mut left = steps_in_frame(seconds, self.step_length());
        let step = seconds / left as f64;
        let end = self.time + seconds;
        self.elements.prepare(&self.fabric, step);
        self.particles.recentre();
        let task = (left > LONG_FRAME).then(|| Task::new("simulating one frame", left));
        while left > 0 {
            check_cancelled()?;
            let longest =
                self.contacts.as_ref().map_or(LONGEST_ROUND, |contacts| contacts.longest_round(&self.particles));
            let steps = steps_in_round(left, step, longest);
            let elapsed = steps as f64 * step;
            let share = steps as f64 / left as f64;
            self.take_and_release(elapsed);
            self.movers.advance(&self.drive, [self.time, self.time + elapsed], self.delay, share);
            self.round(steps, step, elapsed);
            left -= steps;
            task.iter().for_each(|task| task.advance(steps));
        }
        self.time = end;
        self.check()
    }

    /// Opens and closes the timed grips for a round of some `seconds`.
    fn take_and_release(&mut self, seconds: f64) {
        if self.movers.take_and_release(&self.particles, [self.time, self.time + seconds]) {
            self.find_free_nodes();
        }
    }

    /// Takes equal steps, while the time goes on by `elapsed` (s).
    fn round(&mut self, steps: usize, step: f64, elapsed: f64) {
        let seconds = steps as f64 * step;
        self.read_outside([self.time, self.time + elapsed]);
        self.sensors.begin(&self.movers, &self.particles, self.gravity, seconds);
        self.movers.aim(&mut self.particles, seconds);
        self.sensors.feel_push(&self.particles);
        if let Some(contacts) = &mut self.contacts {
            contacts.turn(&self.drive, [self.time, self.time + elapsed]);
            contacts.find(&self.particles, seconds);
        }
        if let Elements::Facets(facets) = &self.elements {
            facets.find_normals(&mut self.particles);
        }
        let stride = self.stride(step);
        let shares = self.shares(step, stride);
        for number in 0..steps {
            let slow_steps = if self.steps.is_multiple_of(stride as u64) { stride } else { 0 };
            self.find_forces(Some(shares), slow_steps);
            self.sensors.feel_forces(&self.particles, step);
            self.particles.kick(&self.air, slow_steps, (self.last_step + step) / 2.0);
            self.hand.iter().for_each(|hand| hand.pull(&mut self.particles, step as f32));
            if let Some(contacts) = &mut self.contacts {
                contacts.resolve(&mut self.particles, number, step as f32);
            }
            self.particles.drift(step);
            self.last_step = step;
            self.steps += 1;
        }
        self.movers.land(&mut self.particles);
        self.time += elapsed;
    }

    /// See [`Rates::stride`]. Friction, clamps and added mass have to meet every force in the same step.
    fn stride(&self, step: f64) -> usize {
        let is_simple =
            self.lattice().is_some() && self.contacts.is_none() && self.clamps.is_empty() && self.air.added_mass == 0.0;
        if is_simple { self.rates().stride(self.fabric.damping, step) } else { 1 }
    }

    /// What a `step` (s) carries, if bending acts once in `stride` steps.
    fn shares(&self, step: f64, stride: usize) -> Shares {
        let rates = self.rates();
        let mut shares = rates.shares(self.fabric.damping, step);
        if stride > 1 {
            shares.lag = Rates { membrane: 0.0, ..rates }.shares(self.fabric.damping, step * stride as f64).lag;
        }
        shares
    }

    fn check(&self) -> Result<()> {
        let is_sane =
            (0..self.particles.nodes).all(|node| self.particles.position.vector(0, node).norm_squared().is_finite());
        if is_sane { Ok(()) } else { Err(Error::diverged(self.time)) }
    }

    /// Brings the cloth to rest by kinetic damping: it is stopped whenever its kinetic energy has peaked, which is as
    /// it passes near its rest.
    pub(super) fn settle(&mut self) -> Result<()> {
        let step = self.step_length();
        let steps = ((LONGEST_ROUND / step) as usize).clamp(1, MOST_SETTLING_STEPS);
        let (mut last, mut highest) = (0.0, 0.0_f64);
        self.elements.prepare(&self.fabric, step);
        self.take_and_release(0.0);
        let rounds = (LONGEST_SETTLING / (steps as f64 * step)) as usize;
        let task = Task::search("letting the cloth settle", rounds / 3);
        for round in 0..rounds {
            task.reach(round);
            // Only the last round's loads are those at rest.
            self.sensors.read();
            self.round(steps, step, 0.0);
            self.check()?;
            let energy = self.particles.twice_kinetic_energy();
            highest = highest.max(energy);
            if energy <= last {
                self.particles.velocity.clear();
                if last <= SETTLED * highest {
                    break;
                }
            }
            last = if energy <= last { 0.0 } else { energy };
        }
        self.particles.velocity.clear();
        self.last_step = 0.0;
        self.steps = 0;
        Ok(())
    }
}
