//! The derivatives of one touching pair's forces, by dual numbers.

use crate::kernel::{Dual, Vec3};
use crate::solver::collision::Pair;
use crate::solver::model::{Field, Layout};
use crate::solver::setting::Setting;

/// Three axes of three fields at four points, and a friction coefficient.
pub(super) const INPUTS: usize = 3 * 3 * 4 + 1;

/// How one pair's part of the gradient changes with what it reads.
pub(super) struct Jacobian {
    /// Places in a field of coordinates. The first inputs are the new values at the same places.
    pub outputs: [usize; 12],
    /// Places in the memory.
    inputs: [Option<usize>; INPUTS],
    pub slopes: [[f64; INPUTS]; 12],
}

impl Jacobian {
    pub fn new(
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
    pub fn entries(&self, layout: &Layout) -> impl Iterator<Item = (usize, usize, f64)> {
        let gradient = layout.gradient.range().start;
        let row = move |(output, slopes): (&usize, &[f64; INPUTS])| {
            let output = gradient + output;
            self.inputs.into_iter().zip(*slopes).filter_map(move |(input, slope)| Some((output, input?, slope)))
        };
        self.outputs.iter().zip(&self.slopes).flat_map(row)
    }
}
