//! The memory of one run, and the model's passes on it.

use super::Model;
use crate::kernel::{Kernel, Scratch};
use std::ops::Range;

pub(super) struct Workspace<'a> {
    pub model: &'a Model,
    /// The values, then a copy of the layout for each tangent or for the adjoint.
    pub memory: Vec<f64>,
    scratch: Scratch,
}

impl<'a> Workspace<'a> {
    pub fn new(model: &'a Model, parameters: &[f64], derivatives: usize) -> Self {
        let layout = &model.layout;
        let mut memory = vec![0.0; layout.len * (1 + derivatives)];
        memory[layout.parameters..][..parameters.len()].copy_from_slice(parameters);
        memory[layout.constants..layout.len].copy_from_slice(&model.constants);
        Self { model, memory, scratch: Scratch::default() }
    }

    pub fn copy(&mut self, copy: usize) -> &mut [f64] {
        &mut self.memory[copy * self.model.layout.len..][..self.model.layout.len]
    }

    pub fn run(&mut self, stage: &Range<usize>) {
        for pass in &self.model.passes[stage.clone()] {
            pass.elements.run(&pass.kernel, &mut self.memory, &mut self.scratch);
        }
    }

    /// Runs the tangent or adjoint `kernels` of some passes.
    pub fn run_derived(&mut self, kernels: &[Kernel], passes: impl Iterator<Item = usize>) {
        for pass in passes {
            self.model.passes[pass].elements.run(&kernels[pass], &mut self.memory, &mut self.scratch);
        }
    }

    /// Copies the unknowns' entries out of the coordinate field that starts at `field`.
    pub fn gather(&self, field: usize, values: &mut [f64]) {
        let field = &self.memory[field..];
        values.iter_mut().zip(&self.model.unknowns).for_each(|(value, &index)| *value = field[index]);
    }

    /// Passes each of `values` to `combine`, with its entry in the field that starts at `field`.
    pub fn scatter(&mut self, field: usize, values: &[f64], combine: impl Fn(&mut f64, f64)) {
        let field = &mut self.memory[field..];
        values.iter().zip(&self.model.unknowns).for_each(|(&value, &index)| combine(&mut field[index], value));
    }

    pub fn set_unknowns(&mut self, values: &[f64]) {
        self.scatter(self.model.layout.next.coordinates.range().start, values, |entry, value| *entry = value);
    }

    /// The step's potential at `unknowns`, and its gradient.
    pub fn evaluate(&mut self, unknowns: &[f64], gradient: &mut [f64]) -> f64 {
        let Model { layout, stages, .. } = self.model;
        self.set_unknowns(unknowns);
        self.memory[layout.gradient.range().start..=layout.energy].fill(0.0);
        self.run(&stages.terms);
        self.gather(layout.gradient.range().start, gradient);
        self.memory[layout.energy]
    }

    /// The potential's Hessian at the unknowns that were set last.
    pub fn assemble(&mut self, matrix: &mut [f64]) {
        matrix.fill(0.0);
        for (term, hessian) in self.model.passes[self.model.stages.terms.clone()].iter().zip(&self.model.hessians) {
            term.elements.run_into(&hessian.kernel, &mut self.memory, &hessian.places, matrix, &mut self.scratch);
        }
    }
}
