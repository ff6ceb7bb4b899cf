//! Contact's part of a step's equations at their solution, for tangents and adjoints.

use super::jacobian::Jacobian;
use super::potential::Step;
use crate::solver::clock::Tick;
use crate::solver::collision::{Detector, Pair, Surfaces};
use crate::solver::linear::Coupled;
use crate::solver::model::{Model, Scheme};
use crate::solver::setting::Setting;
use crate::solver::workspace::Workspace;

/// What one run keeps of contact from step to step.
pub(crate) struct Contact<'a> {
    pub(super) model: &'a Model,
    surfaces: &'a Surfaces,
    pub(super) detector: Detector<'a>,
    pub(super) coupled: Coupled<'a>,
    /// Of all that touched when the equations were last linearised.
    jacobians: Vec<Jacobian>,
}

impl<'a> Contact<'a> {
    pub fn new(model: &'a Model, surfaces: &'a Surfaces) -> Self {
        Self {
            model,
            surfaces,
            detector: Detector::new(surfaces),
            coupled: Coupled::new(&model.pattern, &model.unknown_at, model.iterations.is_some()),
            jacobians: Vec::new(),
        }
    }

    pub fn forget(&mut self) {
        *self = Self::new(self.model, self.surfaces);
    }

    pub(super) fn step(&mut self, memory: &[f64], tick: &Tick) -> Step<'a> {
        let (layout, surfaces) = (&self.model.layout, self.surfaces);
        let [now, stopped, earlier_velocities] =
            [layout.state.coordinates, layout.stopped, layout.state.earlier_velocity]
                .map(|field| layout.points_in(&memory[field.range()]));
        let bounces = |pair: &Pair| surfaces.surfaces[pair.surface].bounce > 0.0;
        let may_bounce = surfaces.surfaces.iter().any(|surface| surface.bounce > 0.0);
        let rebounds = may_bounce
            .then(|| self.detector.touching(&now))
            .into_iter()
            .flatten()
            .filter(|(pair, _)| bounces(pair))
            .collect();
        let frictions =
            surfaces.surfaces.iter().map(|surface| surface.friction.value(&memory[layout.parameters..])).collect();
        let gain = Scheme::new(tick.scheme(), self.model.order).velocity_gain();
        Step { surfaces, frictions, length: tick.length, gain, stopped, rebounds, now, earlier_velocities }
    }

    /// Finds the derivatives of all that touches at a step's solution.
    pub fn linearise(&mut self, memory: &[f64], tick: &Tick) {
        let step = self.step(memory, tick);
        self.linearise_in(memory, &step);
    }

    pub(super) fn linearise_in(&mut self, memory: &[f64], step: &Step<'_>) {
        let layout = &self.model.layout;
        let (new, state) = (layout.next.coordinates, layout.state);
        let touches =
            self.detector.touching(&layout.points_in(&memory[new.range()])).into_iter().map(|(pair, region)| {
                let law =
                    |[new, stopped, _]: [_; 3], friction| step.touch_gradient(&pair, region, [new, stopped], friction);
                Jacobian::new(
                    layout,
                    memory,
                    &pair,
                    [new, layout.stopped, layout.stopped],
                    self.surfaces.surfaces[pair.surface].friction,
                    law,
                )
            });
        let rebounds = step.rebounds.iter().map(|(pair, region)| {
            let law = |fields, _| step.rebound_gradient(step.rebound(pair, *region, fields));
            Jacobian::new(
                layout,
                memory,
                pair,
                [new, state.coordinates, state.earlier_velocity],
                Setting::Fixed(0.0),
                law,
            )
        });
        self.jacobians = touches.chain(rebounds).collect();
    }

    pub fn is_touching(&self) -> bool {
        !self.jacobians.is_empty()
    }

    /// Adds to the gradient's tangent, as a term's tangent kernel does.
    pub fn add_tangent(&self, tangent: &mut [f64]) {
        self.jacobians
            .iter()
            .flat_map(|jacobian| jacobian.entries(&self.model.layout))
            .for_each(|(output, input, slope)| tangent[output] += slope * tangent[input]);
    }

    /// The transpose of [`Self::add_tangent`].
    pub fn add_adjoint(&self, adjoint: &mut [f64]) {
        self.jacobians
            .iter()
            .flat_map(|jacobian| jacobian.entries(&self.model.layout))
            .for_each(|(output, input, slope)| adjoint[input] += slope * adjoint[output]);
    }

    /// Solves in place with the step's true matrix, which friction makes unsymmetric.
    pub fn solve(&mut self, workspace: &mut Workspace<'_>, columns: &mut [f64], transposed: bool) -> bool {
        let unknown_at = &self.model.unknown_at;
        workspace.assemble(&self.model.stages.terms, &mut self.coupled.matrix);
        let entries = self.jacobians.iter().flat_map(|Jacobian { outputs, slopes, .. }| {
            (0..12 * 12).filter_map(move |entry| {
                Some((
                    unknown_at[outputs[entry / 12]]?,
                    unknown_at[outputs[entry % 12]]?,
                    slopes[entry / 12][entry % 12],
                ))
            })
        });
        self.coupled
            .solve(
                entries
                    .map(|(row, column, slope)| if transposed { (column, row, slope) } else { (row, column, slope) }),
                columns,
            )
            .is_some()
    }
}
