//! A trained network, run on one node in each SIMD lane.

use crate::error::Result;
use crate::files::Weights;
use crate::realtime::table::unrolled;
use crate::realtime::wide::Wide;
use pulp::Simd;

pub(super) const WIDEST: usize = 128;
/// Outputs that are summed at once, each in a register.
const GROUP: usize = 8;

#[derive(Clone, Debug)]
struct Layer {
    inputs: usize,
    /// For each group of outputs, their biases and then their weights on each input.
    rows: Vec<[f32; GROUP]>,
}

/// Linear layers with ReLU between them.
#[derive(Clone, Debug)]
pub(crate) struct Network(Vec<Layer>);

impl Network {
    pub fn is_in(weights: &Weights, name: &str) -> bool {
        weights.tensors.contains_key(&format!("{name}.0.weight"))
    }

    pub fn optional(weights: &Weights, name: &str, widths: [usize; 2]) -> Result<Option<Self>> {
        Self::is_in(weights, name).then(|| Self::new(weights, name, widths)).transpose()
    }

    /// The layers `name.0`, `name.1` and on, as candle-nn stores them.
    pub fn new(weights: &Weights, name: &str, [mut inputs, last_outputs]: [usize; 2]) -> Result<Self> {
        let (mut layers, key) = (Vec::new(), |index: usize, part: &str| format!("{name}.{index}.{part}"));
        while weights.tensors.contains_key(&key(layers.len(), "weight")) {
            let (matrix, bias) =
                (weights.values(&key(layers.len(), "weight"))?, weights.values(&key(layers.len(), "bias"))?);
            if bias.len() > WIDEST || matrix.len() != inputs * bias.len() {
                return Err(weights.unfit(&key(layers.len(), "weight")));
            }
            let entry = |output: usize, row: usize| {
                if row == 0 { bias.get(output) } else { matrix.get(output * inputs + row - 1) }
            };
            let row = |index: usize| {
                std::array::from_fn(|lane| {
                    *entry(index / (inputs + 1) * GROUP + lane, index % (inputs + 1)).unwrap_or(&0.0)
                })
            };
            layers.push(Layer { inputs, rows: (0..bias.len().div_ceil(GROUP) * (inputs + 1)).map(row).collect() });
            inputs = bias.len();
        }
        if inputs == last_outputs && !layers.is_empty() {
            Ok(Self(layers))
        } else {
            Err(weights.unfit(&key(0, "weight")))
        }
    }

    /// Returns the outputs, which lie in `spare`.
    #[inline(always)]
    pub fn run<'a, S: Simd>(
        &self,
        simd: S,
        inputs: &[Wide<S>],
        spare: &'a mut [[Wide<S>; WIDEST]; 2],
    ) -> &'a [Wide<S>] {
        let [mut from, mut to] = spare.each_mut();
        for (index, layer) in self.0.iter().enumerate() {
            let floor = if index + 1 < self.0.len() { 0.0 } else { f32::MIN };
            let inputs = if index == 0 { inputs } else { &from[..] };
            for (rows, outputs) in layer.rows.chunks_exact(layer.inputs + 1).zip(to.as_chunks_mut::<GROUP>().0) {
                let mut sums = [Wide::splat(simd, 0.0); GROUP];
                for (weights, &input) in rows[1..].iter().zip(inputs) {
                    unrolled!(for lane in [0, 1, 2, 3, 4, 5, 6, 7] {
                        sums[lane] = sums[lane].plus_scaled(input, weights[lane]);
                    });
                }
                unrolled!(for lane in [0, 1, 2, 3, 4, 5, 6, 7] {
                    outputs[lane] = (sums[lane] + rows[0][lane]).at_least(floor);
                });
            }
            std::mem::swap(&mut from, &mut to);
        }
        from
    }
}
