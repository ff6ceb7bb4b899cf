//! The memory of one run, and the model's passes on it.

use super::model::{Hessian, Model, PROBE, SCHEME_LEN, Scheme};
use super::vectors::{clear, in_pieces};
use crate::kernel::{Job, Kernel, Scratch};
use std::ops::Range;

/// A limit on compression that nothing reaches, even in a static step.
pub(crate) const UNLIMITED: f64 = 1e60;

/// Where a Hessian takes the membrane's stresses from.
#[derive(Clone, Copy)]
pub(super) enum Stresses<'a> {
    /// The state as the step begins.
    Present,
    /// The unknowns themselves.
    AtIterate,
    /// As a `step` `from` some unknowns foresaw them.
    Foreseen { from: &'a [f64], step: &'a [f64] },
}

pub(super) struct Workspace<'a> {
    pub model: &'a Model,
    /// The values, then a copy of the layout for each tangent or for the adjoint.
    pub memory: Vec<f64>,
    diagonals: Vec<f64>,
    scratch: Scratch,
}

impl<'a> Workspace<'a> {
    pub fn new(model: &'a Model, parameters: &[f64], derivatives: usize) -> Self {
        let layout = &model.layout;
        let mut memory = vec![0.0; layout.len * (1 + derivatives)];
        memory[layout.parameters..][..parameters.len()].copy_from_slice(parameters);
        memory[layout.constants..layout.len].copy_from_slice(&model.constants);
        Self { model, memory, diagonals: Vec::new(), scratch: Scratch::default() }
    }

    pub fn copy(&mut self, copy: usize) -> &mut [f64] {
        &mut self.memory[copy * self.model.layout.len..][..self.model.layout.len]
    }

    pub fn set_scheme(&mut self, scheme: Scheme<f64>) {
        self.memory[self.model.layout.scheme..][..SCHEME_LEN].copy_from_slice(&scheme.numbers());
    }

    /// Runs some passes in the order given, with the kernel that `kernel` gives for each. The terms
    /// among them do not depend on each other, and run as one.
    fn run_passes<'k>(&mut self, passes: impl Iterator<Item = usize>, kernel: impl Fn(usize) -> &'k Kernel + Sync)
    where
        'a: 'k,
    {
        let (model, mut passes) = (self.model, passes.peekable());
        while let Some(pass) = passes.next() {
            let (is_term, mut together) = (|pass: &usize| model.stages.terms.contains(pass), pass..pass + 1);
            while let Some(term) = passes.next_if(|next| is_term(&pass) && is_term(next)) {
                together = together.start.min(term)..together.end.max(term + 1);
            }
            self.scratch.run(together.map(|pass| model.passes[pass].job(kernel(pass))), &mut self.memory, None);
        }
    }

    pub fn run(&mut self, stage: &Range<usize>) {
        let passes = &self.model.passes;
        self.run_passes(stage.clone(), |pass| &passes[pass].kernel);
    }

    /// Runs the tangent or adjoint `kernels` of some passes.
    pub fn run_derived(&mut self, kernels: &[Kernel], passes: impl Iterator<Item = usize>) {
        self.run_passes(passes, |pass| &kernels[pass]);
    }

    /// Copies the unknowns' entries out of the coordinate field that starts at `field`.
    pub fn gather(&self, field: usize, values: &mut [f64]) {
        let field = &self.memory[field..];
        in_pieces(values, |first, piece| {
            piece.iter_mut().zip(&self.model.unknowns[first..]).for_each(|(value, &index)| *value = field[index])
        });
    }

    /// Passes each of `values` to `combine`, with its entry in the field that starts at `field`.
    pub fn scatter(&mut self, field: usize, values: &[f64], combine: impl Fn(&mut f64, f64) + Sync) {
        let unknown_at = &self.model.unknown_at;
        in_pieces(&mut self.memory[field..][..unknown_at.len()], |first, piece| {
            for (entry, unknown) in piece.iter_mut().zip(&unknown_at[first..]) {
                unknown.iter().for_each(|&unknown| combine(entry, values[unknown as usize]));
            }
        });
    }

    pub fn set_unknowns(&mut self, values: &[f64]) {
        self.scatter(self.model.layout.next.coordinates.range().start, values, |entry, value| *entry = value);
    }

    /// The step's potential at `unknowns`, and its gradient.
    pub fn evaluate(&mut self, unknowns: &[f64], gradient: &mut [f64]) -> f64 {
        self.set_unknowns(unknowns);
        self.evaluate_here(gradient)
    }

    /// The same at the coordinates that are in the memory.
    pub fn evaluate_here(&mut self, gradient: &mut [f64]) -> f64 {
        let Model { layout, stages, .. } = self.model;
        clear(&mut self.memory[layout.gradient.range().start..=layout.energy]);
        self.run(&stages.terms);
        self.gather(layout.gradient.range().start, gradient);
        self.memory[layout.energy]
    }

    /// The Hessian of some terms at the unknowns that were set last.
    pub fn assemble(&mut self, terms: &Range<usize>, matrix: &mut [f64]) {
        self.assemble_with(terms, matrix, |hessian| &hessian.kernel);
    }

    /// The whole Hessian with other `stresses` in the membrane than those at the unknowns. It takes
    /// no more compression than is `bearable`, as a share of a node's inertia.
    pub fn assemble_with_stresses(&mut self, stresses: Stresses<'_>, bearable: Option<f64>, matrix: &mut [f64]) {
        let Model { layout, stages, .. } = self.model;
        let [start, probe] = layout.last_move().map(|field| field.range());
        let state = if matches!(stresses, Stresses::Present) { layout.state } else { layout.next };
        self.memory.copy_within(state.coordinates.range(), start.start);
        if let Stresses::Foreseen { from, .. } = stresses {
            self.scatter(start.start, from, |entry, value| *entry = value);
        }
        self.memory.copy_within(start, probe.start);
        if let Stresses::Foreseen { step, .. } = stresses {
            self.scatter(probe.start, step, |entry, value| *entry += PROBE * value);
        }
        self.memory[layout.bearable()] = bearable.unwrap_or(UNLIMITED);
        self.assemble_with(&stages.terms, matrix, |hessian| hessian.for_search.as_ref().unwrap_or(&hessian.kernel));
        clear(&mut self.memory[probe]);
    }

    fn assemble_with(&mut self, terms: &Range<usize>, matrix: &mut [f64], kernel: fn(&Hessian) -> &Kernel) {
        let Model { passes, stages, assembly, .. } = self.model;
        self.diagonals.resize(assembly.len, 0.0);
        clear(&mut self.diagonals);
        let job = |term: usize| {
            let hessian = &assembly.hessians[term - stages.terms.start];
            Job { places: &hessian.places, ..passes[term].job(kernel(hessian)) }
        };
        self.scratch.run(terms.clone().map(job), &mut self.memory, Some(&mut self.diagonals));
        in_pieces(matrix, |first, piece| {
            piece
                .iter_mut()
                .zip(&assembly.sources[first..])
                .for_each(|(entry, &source)| *entry = self.diagonals[source as usize]);
        });
    }
}
