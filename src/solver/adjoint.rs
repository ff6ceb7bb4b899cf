//! The gradient of one number in all of a run's inputs, by stepping backwards.

use super::run::{Direction, Run};
use super::step::Stepper;
use super::vectors::in_pool;
use crate::error::Result;

/// Memory that the tapes of one call may take before they keep checkpoints only.
pub(super) const TAPE_BYTES: usize = 128 << 20;

/// The states of a run. A long run keeps one in √steps, and the rest are computed again.
#[derive(Debug)]
pub(crate) struct Tape {
    states: Vec<Vec<f64>>,
    /// Steps between the states that are kept.
    stride: usize,
}

impl Run<'_> {
    /// Steps between checkpoints. The solver starts afresh at each, whether or not it is kept, so
    /// that a stretch computed again is the same to the last bit.
    fn stretch(&self) -> usize {
        self.clock.ticks().isqrt().max(8)
    }

    fn advance<'s>(&self, stepper: &'s mut Stepper<'_>, tick: usize) -> Result<&'s [f64]> {
        if tick.is_multiple_of(self.stretch()) {
            stepper.forget();
        }
        stepper.solve(&self.clock.tick(tick))?;
        stepper.commit(0);
        Ok(&stepper.workspace.memory[..self.model.layout.state_len])
    }

    /// Like [`Run::rollout`], and keeps what [`Run::backward`] needs, within about `bytes`.
    pub(super) fn record(&self, bytes: usize, observe: impl FnMut(usize, &[f64]) + Send) -> Result<Tape> {
        in_pool(|| self.step_onto_tape(bytes, observe))
    }

    fn step_onto_tape(&self, bytes: usize, mut observe: impl FnMut(usize, &[f64])) -> Result<Tape> {
        let (state_len, ticks) = (self.model.layout.state_len, self.clock.ticks());
        let fits = ticks <= self.stretch() || ticks.saturating_mul(state_len * size_of::<f64>()) <= bytes;
        let mut tape = Tape { states: Vec::new(), stride: if fits { 1 } else { self.stretch() } };
        let mut stepper = self.stepper(0);
        for taken in 0..=ticks {
            let state = match taken {
                0 => &stepper.workspace.memory[..state_len],
                _ => self.advance(&mut stepper, taken - 1)?,
            };
            if taken % tape.stride == 0 {
                tape.states.push(state.to_vec());
            }
            if let Some(done) = self.clock.done_after(taken) {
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
        let (layout, ticks) = (&self.model.layout, self.clock.ticks());
        let mut stepper = Stepper::new(self, 1);
        let mut forces = vec![0.0; self.forces.values.len()];
        let mut seed_after = |taken: usize, stepper: &mut Stepper<'_>| {
            if let Some(done) = self.clock.done_after(taken) {
                seed(done, &mut stepper.workspace.copy(1)[..layout.state_len]);
            }
        };
        for first in (0..ticks).step_by(self.stretch()).rev() {
            let end = ticks.min(first + self.stretch());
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
                let tick = self.clock.tick(taken);
                seed_after(taken + 1, &mut stepper);
                stepper.pull_adjoint(&tick, &pair[0], &pair[1])?;
                let adjoint = stepper.workspace.copy(1);
                for (index, force) in
                    forces[self.forces.frame(&tick, layout.nodes).unwrap_or_default()].iter_mut().enumerate()
                {
                    *force += adjoint[layout.applied.index(index % 3, index / 3)];
                }
            }
        }
        seed_after(0, &mut stepper);
        if self.initial.is_none() {
            stepper.workspace.run_derived(self.model.adjoints(), self.model.stages.rest.clone());
        }
        let adjoint = stepper.workspace.copy(1);
        let parameters = adjoint[layout.parameters..][..self.parameters.len()].to_vec();
        Ok(Direction { parameters, state: adjoint[..layout.state_len].to_vec(), forces })
    }
}

#[cfg(test)]
mod tests {
    use crate::Scene;
    use crate::rollout::Setup;

    #[test]
    fn checkpoints_change_no_bit_of_the_gradient() {
        let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/snag.toml")).unwrap();
        let setup = Setup::new(&scene, &scene.parameters(scene.free_keys()).unwrap(), None).unwrap();
        let run = setup.run(&setup.values, setup.clock(5, 40));
        let [(all, exact), (few, replayed)] = [usize::MAX, 0].map(|bytes| {
            let tape = run.record(bytes, |_, _| {}).unwrap();
            (tape.states.len(), run.backward(&tape, |_, adjoint| adjoint[2 * 49 + 24] += 1.0).unwrap().parameters)
        });
        assert_eq!((all, few), (201, 15));
        assert!(exact == replayed && !exact.contains(&0.0));
    }
}
