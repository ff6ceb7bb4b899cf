//! A run from its first step to its last, alone or with forward sensitivities (*tangents*).

use super::linear::Direct;
use super::run::{Direction, Run};
use super::step::Stepper;
use super::vectors::in_pool;
use crate::error::Result;

impl<'a> Run<'a> {
    /// Shows `observe` the number of steps done and the state, from 0 steps to all of them. The
    /// state's derivative along direction `k` starts `(k + 1) × layout.len` further on.
    pub(super) fn rollout(&self, directions: &[Direction], observe: impl FnMut(usize, &[f64]) + Send) -> Result<()> {
        in_pool(|| self.step_forwards(directions, observe))
    }

    fn step_forwards(&self, directions: &[Direction], mut observe: impl FnMut(usize, &[f64]) + Send) -> Result<()> {
        let (layout, tangents) = (&self.model.layout, directions.len());
        let mut stepper = Stepper::at_start(self, tangents);
        for (index, direction) in directions.iter().enumerate() {
            let tangent = stepper.workspace.copy(index + 1);
            tangent[..direction.state.len()].copy_from_slice(&direction.state);
            tangent[layout.parameters..][..direction.parameters.len()].copy_from_slice(&direction.parameters);
        }
        if tangents > 0 && self.initial.is_none() {
            stepper.workspace.run_derived(&self.model.tangents(tangents), self.model.stages.start.clone());
        }
        let mut observe_if_due =
            |ticks: usize, memory: &[f64]| self.done_after(ticks).into_iter().for_each(|done| observe(done, memory));
        observe_if_due(0, &stepper.workspace.memory);
        if tangents > 0 && self.relays_tangents() {
            return self.relay(&mut stepper, directions, observe_if_due);
        }
        for tick in 0..self.ticks() {
            stepper.advance(&self.tick(tick), directions)?;
            observe_if_due(tick + 1, &stepper.workspace.memory);
        }
        Ok(())
    }

    /// A function that factorises the first step's whole matrix, and says whether it could.
    pub fn factorisation(&self) -> Result<impl FnMut() -> bool + use<'a>> {
        let (pattern, mut stepper) = (&self.model.pattern, Stepper::at_start(self, 0));
        let (mut matrix, mut direct) = (vec![0.0; pattern.len()], pattern.analysis(pattern.size()).map(Direct::new));
        stepper.solve(&self.tick(0))?;
        stepper.workspace.assemble(&self.model.stages.terms, &mut matrix);
        Ok(move || direct.as_mut().is_some_and(|direct| direct.factorise(&matrix, 0.0)))
    }
}
