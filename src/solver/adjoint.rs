//! The gradient of one number in all of a run's inputs, by stepping backwards.
//!
//! A state's *adjoint* is the gradient of that number in the state. A *seed* is the part of it
//! that comes straight from the outputs which read that state.

use super::run::{Direction, FrameForces, Run};
use super::step::Stepper;
use super::vectors::in_pool;
use crate::error::Result;

/// Memory that the tapes of one call may take before they keep checkpoints only.
pub(super) const TAPE_BYTES: usize = 128 << 20;
/// Each checkpoint costs a new Hessian, so they are at least this many steps apart.
const SHORTEST_INTERVAL: usize = 8;

/// The states of a run. A long run keeps one in √steps, and the rest are computed again.
#[derive(Debug)]
pub(crate) struct Tape {
    states: Vec<Vec<f64>>,
    /// Steps between the states that are kept.
    stride: usize,
}

impl Run<'_> {
    /// Steps between checkpoints. The solver starts afresh at each, whether or not it is kept, so
    /// that steps that are computed again are the same to the last bit.
    pub fn checkpoint_interval(&self) -> usize {
        self.ticks().isqrt().max(SHORTEST_INTERVAL)
    }

    fn advance<'s>(&self, stepper: &'s mut Stepper<'_>, tick: usize) -> Result<&'s [f64]> {
        if tick.is_multiple_of(self.checkpoint_interval()) {
            stepper.forget();
        }
        stepper.advance(&self.tick(tick), &[])?;
        Ok(&stepper.workspace.memory[..self.model.layout.state_len])
    }

    /// Like [`Run::rollout`], and keeps what [`Run::backward`] needs, within about `bytes`.
    pub(super) fn record(&self, bytes: usize, observe: impl FnMut(usize, &[f64]) + Send) -> Result<Tape> {
        in_pool(|| self.step_onto_tape(bytes, observe))
    }

    fn step_onto_tape(&self, bytes: usize, mut observe: impl FnMut(usize, &[f64])) -> Result<Tape> {
        let (state_len, ticks) = (self.model.layout.state_len, self.ticks());
        let fits = ticks <= self.checkpoint_interval() || ticks.saturating_mul(state_len * size_of::<f64>()) <= bytes;
        let mut tape = Tape { states: Vec::new(), stride: if fits { 1 } else { self.checkpoint_interval() } };
        let mut stepper = Stepper::at_start(self, 0);
        for taken in 0..=ticks {
            let state = match taken {
                0 => &stepper.workspace.memory[..state_len],
                _ => self.advance(&mut stepper, taken - 1)?,
            };
            if taken % tape.stride == 0 {
                tape.states.push(state.to_vec());
            }
            if let Some(done) = self.done_after(taken) {
                observe(done, state);
            }
        }
        Ok(tape)
    }

    /// `seed` is given each number of steps done, last first, and adds the gradient in that state.
    pub(super) fn backward(&self, tape: &Tape, seed: impl FnMut(usize, &mut [f64]) + Send) -> Result<Direction> {
        in_pool(|| self.step_backwards(tape, seed))
    }

    fn step_backwards(&self, tape: &Tape, mut seed: impl FnMut(usize, &mut [f64])) -> Result<Direction> {
        let (layout, ticks) = (&self.model.layout, self.ticks());
        let mut stepper = Stepper::new(self, 1);
        let mut forces = vec![0.0; self.forces.values.len()];
        let mut seed_after = |taken: usize, stepper: &mut Stepper<'_>| {
            if let Some(done) = self.done_after(taken) {
                seed(done, &mut stepper.workspace.copy(1)[..layout.state_len]);
            }
        };
        for first in (0..ticks).step_by(self.checkpoint_interval()).rev() {
            let end = ticks.min(first + self.checkpoint_interval());
            let mut replayed = Vec::new();
            if tape.stride > 1 {
                replayed.push(tape.states[first / tape.stride].clone());
                stepper.workspace.memory[..layout.state_len].copy_from_slice(&replayed[0]);
                for tick in first..end {
                    replayed.push(self.advance(&mut stepper, tick)?.to_vec());
                }
            }
            let states = if tape.stride > 1 { &replayed[..] } else { &tape.states[first..=end] };
            stepper.forget();
            for (taken, pair) in (first..end).zip(states.windows(2)).rev() {
                let tick = self.tick(taken);
                seed_after(taken + 1, &mut stepper);
                let of_frame = &mut forces[self.forces.frame(&tick, layout)];
                stepper.retreat(&tick, [&pair[0], &pair[1]], |adjoint| {
                    for (slope, (index, factor)) in of_frame.iter_mut().zip(FrameForces::inputs(&tick, layout)) {
                        *slope += factor * adjoint[index];
                    }
                })?;
            }
        }
        seed_after(0, &mut stepper);
        if self.initial.is_none() {
            stepper.workspace.run_derived(self.model.adjoints(), self.model.stages.start.clone().rev());
        }
        let adjoint = stepper.workspace.copy(1);
        let parameters = adjoint[layout.parameters..][..self.parameters.len()].to_vec();
        Ok(Direction { parameters, state: adjoint[..layout.state_len].to_vec(), forces })
    }
}

#[cfg(test)]
mod tests {
    use crate::scene::Scene;
    use crate::solver::{Experiment, LAWS, Model, Run};

    #[test]
    fn checkpoints_change_no_bit_of_the_gradient() {
        let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/snag.toml")).unwrap();
        let (variables, experiment) =
            (scene.free_variables().unwrap(), Experiment::of(&scene.spec, scene.frame().unwrap()));
        let model = Model::new(&scene.spec, &experiment.placement, &variables, LAWS);
        let values: Vec<f64> = variables.iter().map(|variable| variable.value).collect();
        let run = Run::new(&model, &values, &experiment.drive, experiment.clock(5, 40));
        let [(all, exact), (few, replayed)] = [usize::MAX, 0].map(|bytes| {
            let tape = run.record(bytes, |_, _| {}).unwrap();
            (tape.states.len(), run.backward(&tape, |_, adjoint| adjoint[2 * 49 + 24] += 1.0).unwrap().parameters)
        });
        assert_eq!((all, few), (201, 15));
        assert!(exact == replayed && !exact.contains(&0.0));
    }
}
