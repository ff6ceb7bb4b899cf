//! A rollout, alone or with forward sensitivities.

use super::clock::{Clock, Tick};
use super::drive::Drive;
use super::linear::Direct;
use super::model::{Layout, Model};
use super::step::Stepper;
use super::vectors::in_pool;
use crate::error::{Error, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

/// Forces (N) on every node that are constant through each frame: frames × nodes × 3, or empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameForces<'a> {
    pub values: &'a [f64],
    pub substeps: usize,
}

impl FrameForces<'_> {
    /// The part of the values that acts in a step.
    pub(super) fn frame(&self, tick: &Tick, nodes: usize) -> Option<Range<usize>> {
        let frame = tick.index.filter(|_| !self.values.is_empty())? / self.substeps;
        Some(frame * 3 * nodes..(frame + 1) * 3 * nodes)
    }

    pub(super) fn write(&self, tick: &Tick, layout: &Layout, memory: &mut [f64]) {
        memory[layout.applied.range()].fill(0.0);
        for (index, &force) in self.values[self.frame(tick, layout.nodes).unwrap_or_default()].iter().enumerate() {
            memory[layout.applied.index(index % 3, index / 3)] = force;
        }
    }
}

/// A change of a run's inputs, or a gradient in them. What is empty is zero.
#[derive(Clone, Debug, Default)]
pub(crate) struct Direction {
    pub parameters: Vec<f64>,
    pub state: Vec<f64>,
    pub forces: Vec<f64>,
}

impl Direction {
    pub fn dot(&self, other: &Self) -> f64 {
        let pairs = [(&self.parameters, &other.parameters), (&self.state, &other.state), (&self.forces, &other.forces)];
        pairs.iter().flat_map(|(a, b)| a.iter().zip(*b)).map(|(a, b)| a * b).sum()
    }

    /// One direction for each of `count` parameters.
    pub fn of_parameters(count: usize) -> Vec<Self> {
        let unit = |index| (0..count).map(|other| f64::from(other == index)).collect();
        (0..count).map(|index| Self { parameters: unit(index), ..Self::default() }).collect()
    }
}

/// Everything that decides a trajectory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run<'a> {
    pub model: &'a Model,
    pub parameters: &'a [f64],
    pub drive: &'a Drive,
    pub clock: Clock,
    /// The first state, or `None` for the scene's flat cloth.
    pub initial: Option<&'a [f64]>,
    /// Added to the scene's forces.
    pub forces: FrameForces<'a>,
    pub stop: Option<&'a AtomicBool>,
}

impl<'a> Run<'a> {
    pub fn new(model: &'a Model, parameters: &'a [f64], drive: &'a Drive, clock: Clock) -> Self {
        Self { model, parameters, drive, clock, initial: None, forces: FrameForces::default(), stop: None }
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// A stepper that holds the first state.
    pub(super) fn stepper(&self, derivatives: usize) -> Stepper<'_> {
        let mut stepper = Stepper::new(self, derivatives);
        match self.initial {
            Some(state) => stepper.workspace.memory[..state.len()].copy_from_slice(state),
            None => stepper.workspace.run(&self.model.stages.rest),
        }
        stepper
    }

    /// Shows `observe` the number of steps done and the state, from 0 steps to all of them. The
    /// state's derivative along direction `k` starts `(k + 1) × layout.len` further on.
    pub(super) fn rollout(&self, directions: &[Direction], observe: impl FnMut(usize, &[f64]) + Send) -> Result<()> {
        in_pool(|| self.step_forwards(directions, observe))
    }

    fn step_forwards(&self, directions: &[Direction], mut observe: impl FnMut(usize, &[f64])) -> Result<()> {
        let (layout, tangents) = (&self.model.layout, directions.len());
        let mut stepper = self.stepper(tangents);
        let kernels = (tangents > 0).then(|| self.model.tangents(tangents));
        for (index, direction) in directions.iter().enumerate() {
            let tangent = stepper.workspace.copy(index + 1);
            tangent[..direction.state.len()].copy_from_slice(&direction.state);
            tangent[layout.parameters..][..direction.parameters.len()].copy_from_slice(&direction.parameters);
        }
        if let (Some(kernels), None) = (&kernels, self.initial) {
            stepper.workspace.run_derived(kernels, self.model.stages.rest.clone());
        }
        for ticks in 0..=self.clock.ticks() {
            if ticks > 0 {
                let tick = self.clock.tick(ticks - 1);
                stepper.solve(&tick)?;
                if let Some(kernels) = &kernels {
                    for (index, direction) in directions.iter().enumerate() {
                        FrameForces { values: &direction.forces, ..self.forces }.write(
                            &tick,
                            layout,
                            stepper.workspace.copy(index + 1),
                        );
                    }
                    stepper.push_tangents(&tick, kernels, tangents)?;
                }
                stepper.commit(tangents);
            }
            if let Some(done) = self.clock.done_after(ticks) {
                observe(done, &stepper.workspace.memory);
            }
        }
        Ok(())
    }

    /// A function that factorises the first step's whole matrix, and says whether it could.
    pub fn factorisation(&self) -> Result<impl FnMut() -> bool + use<'a>> {
        let (pattern, mut stepper) = (&self.model.pattern, self.stepper(0));
        let (mut matrix, mut direct) = (vec![0.0; pattern.len()], pattern.analysis(pattern.size()).map(Direct::new));
        stepper.solve(&self.clock.tick(0))?;
        stepper.workspace.assemble(&self.model.stages.terms, &mut matrix);
        Ok(move || direct.as_mut().is_some_and(|direct| direct.factorise(&matrix, 0.0)))
    }

    /// How late the cloth's times are against the grips' (s).
    pub fn delay(&self) -> f64 {
        self.model.delay.value(self.parameters)
    }
}
