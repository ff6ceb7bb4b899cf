//! Obstacles and self-contact, as terms whose stencils are found anew in every step.

mod descent;
mod detector;
mod pair;
mod potential;
mod surfaces;

pub(crate) use surfaces::{Surfaces, check_start};

use super::clock::Tick;
use super::linear::Coupled;
use super::model::{Field, Layout, Model, Setting};
use super::vectors::set_sum;
use super::workspace::Workspace;
use crate::geometry::Point;
use crate::kernel::{Dual, Vec3};
use detector::Detector;
use pair::Pair;
use potential::Step;

/// Three fields at four points, and a friction coefficient.
const INPUTS: usize = 37;

/// The positions in a field of coordinates.
fn points_of(layout: &Layout, field: &[f64]) -> Vec<Point> {
    (0..layout.points).map(|point| Point::from_fn(|axis, _| field[axis * layout.points + point])).collect()
}

/// How one pair's part of the gradient changes with what it reads.
struct Jacobian {
    /// Places in a field of coordinates. The first inputs are the new values at the same places.
    outputs: [usize; 12],
    /// Places in the memory.
    inputs: [Option<usize>; INPUTS],
    slopes: [[f64; INPUTS]; 12],
}

impl Jacobian {
    fn new(
        layout: &Layout,
        memory: &[f64],
        pair: &Pair,
        fields: [Field; 3],
        friction: Setting,
        law: impl Fn([[Vec3<Dual<INPUTS>>; 4]; 3], Dual<INPUTS>) -> [Vec3<Dual<INPUTS>>; 4],
    ) -> Self {
        let outputs: [usize; 12] = std::array::from_fn(|index| index % 3 * layout.points + pair.points[index / 3]);
        let place = |input: usize| fields[input / 12].range().start + outputs[input % 12];
        let read = |field: usize, point: usize| {
            [0, 1, 2].map(|axis| 12 * field + 3 * point + axis).map(|input| Dual::input(memory[place(input)], input))
        };
        let coefficient = Dual::input(friction.value(&memory[layout.parameters..]), INPUTS - 1);
        let gradient = law([0, 1, 2].map(|field| [0, 1, 2, 3].map(|point| Vec3(read(field, point)))), coefficient);
        let inputs = std::array::from_fn(|input| {
            if input < INPUTS - 1 {
                Some(place(input))
            } else {
                friction.index().map(|index| layout.parameters + index)
            }
        });
        Self { outputs, inputs, slopes: std::array::from_fn(|output| gradient[output / 3].0[output % 3].slopes) }
    }

    /// Each output's place in the gradient, an input's place, and the slope between them.
    fn entries(&self, layout: &Layout) -> impl Iterator<Item = (usize, usize, f64)> {
        let gradient = layout.gradient.range().start;
        let row = move |(output, slopes): (&usize, &[f64; INPUTS])| {
            let output = gradient + output;
            self.inputs.into_iter().zip(*slopes).filter_map(move |(input, slope)| Some((output, input?, slope)))
        };
        self.outputs.iter().zip(&self.slopes).flat_map(row)
    }
}

pub(super) struct Contact<'a> {
    model: &'a Model,
    surfaces: &'a Surfaces,
    detector: Detector<'a>,
    coupled: Coupled<'a>,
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

    fn step(&mut self, memory: &[f64], tick: &Tick) -> Step<'a> {
        let (layout, surfaces) = (&self.model.layout, self.surfaces);
        let [now, stopped, earlier_velocities] =
            [layout.state.coordinates, layout.stopped, layout.state.earlier_velocity]
                .map(|field| points_of(layout, &memory[field.range()]));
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
        let gain = if tick.has_history { 1.0 } else { 2.0 } / tick.length;
        Step { surfaces, frictions, length: tick.length, gain, stopped, rebounds, now, earlier_velocities }
    }

    /// Moves the workspace from its prediction to the step's solution, and says whether it could.
    /// While nothing touches, `unhindered` does that as if there were no contact.
    pub fn minimise(
        &mut self,
        workspace: &mut Workspace<'_>,
        tick: &Tick,
        unhindered: impl FnOnce(&mut Workspace<'_>) -> bool,
    ) -> bool {
        let layout = &self.model.layout;
        let predicted = workspace.memory[layout.next.coordinates.range()].to_vec();
        if !predicted.iter().all(|value| value.is_finite()) {
            return false;
        }
        let step = self.step(&workspace.memory, tick);
        if self.detector.touching(&step.now).is_empty() && unhindered(workspace) {
            let (next, mut moves) = (&workspace.memory[layout.next.coordinates.range()], vec![0.0; predicted.len()]);
            set_sum(&mut moves, next, -1.0, &workspace.memory[layout.state.coordinates.range()]);
            if self.detector.free_share(&step.now, &points_of(layout, &moves)) == 1.0
                && self.detector.touching(&points_of(layout, next)).is_empty()
            {
                return true;
            }
        }
        self.descend(workspace, &step, &predicted).is_some()
    }

    /// Finds the derivatives of all that touches at a step's solution.
    pub fn linearise(&mut self, memory: &[f64], tick: &Tick) {
        let step = self.step(memory, tick);
        self.linearise_in(memory, &step);
    }

    fn linearise_in(&mut self, memory: &[f64], step: &Step<'_>) {
        let layout = &self.model.layout;
        let (new, state) = (layout.next.coordinates, layout.state);
        let touches =
            self.detector.touching(&points_of(layout, &memory[new.range()])).into_iter().map(|(pair, region)| {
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
    pub fn push(&self, tangent: &mut [f64]) {
        self.jacobians
            .iter()
            .flat_map(|jacobian| jacobian.entries(&self.model.layout))
            .for_each(|(output, input, slope)| tangent[output] += slope * tangent[input]);
    }

    /// The transpose of [`Self::push`].
    pub fn pull(&self, adjoint: &mut [f64]) {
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
            (0..144).filter_map(move |entry| {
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
