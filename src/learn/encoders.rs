//! Recurrent encoders, and the attention that fuses whichever are present.

use crate::error::Result;
use crate::files::Weights;
use candle_core::{D, DType, Device, Tensor};
use candle_nn::{RNN, VarBuilder};
use rand_chacha::ChaCha8Rng;

/// The width of an encoder's state, and of the condition vector.
pub(super) const STATE: usize = 64;
const HEADS: usize = 8;

/// The names and shapes that candle-nn gives a recurrent layer's tensors.
fn tensors(name: &str, inputs: usize, is_gru: bool) -> [(String, Vec<usize>); 4] {
    let gates = if is_gru { 3 * STATE } else { 4 * STATE };
    [
        ("weight_ih", vec![gates, inputs]),
        ("weight_hh", vec![gates, STATE]),
        ("bias_ih", vec![gates]),
        ("bias_hh", vec![gates]),
    ]
    .map(|(part, shape)| (format!("{name}.{part}_l0"), shape))
}

impl Weights {
    /// An LSTM or a GRU, with the layers by which attention reads it.
    pub(super) fn add_encoder(
        &mut self,
        name: &str,
        inputs: usize,
        is_gru: bool,
        random: &mut ChaCha8Rng,
    ) -> Result<()> {
        for (key, shape) in tensors(name, inputs, is_gru) {
            self.draw(key, &shape, (STATE as f32).sqrt().recip(), random)?;
        }
        self.add_layers(&format!("{name}.score"), &[STATE, HEADS], 0.1, random)?;
        self.add_layers(&format!("{name}.value"), &[STATE, STATE], 2.0, random)
    }

    /// From batch × time × inputs to the state after each time: batch × time × [`STATE`].
    pub(super) fn encode(&self, name: &str, sequence: &Tensor) -> Result<Tensor> {
        let inputs = sequence.dim(2)?;
        let is_gru = self.tensor(&format!("{name}.bias_ih_l0"))?.elem_count() == 3 * STATE;
        for (key, shape) in tensors(name, inputs, is_gru) {
            if self.tensor(&key)?.dims() != shape {
                return Err(self.unfit(&key));
            }
        }
        let stored =
            VarBuilder::from_tensors(self.tensors.clone().into_iter().collect(), DType::F32, &Device::Cpu).pp(name);
        let states: Vec<Tensor> = if is_gru {
            candle_nn::gru(inputs, STATE, Default::default(), stored)?
                .seq(sequence)?
                .into_iter()
                .map(|state| state.h)
                .collect()
        } else {
            candle_nn::lstm(inputs, STATE, Default::default(), stored)?
                .seq(sequence)?
                .into_iter()
                .map(|state| state.h)
                .collect()
        };
        Ok(Tensor::stack(&states, 1)?)
    }

    /// The condition vector, from the states of some encoders. Each head attends over all their times.
    pub(super) fn fuse(&self, encoded: &[(&str, Tensor)]) -> Result<Tensor> {
        let read = |part: &str| -> Result<Tensor> {
            let of_each = encoded.iter().map(|(name, states)| self.apply(&format!("{name}.{part}"), states));
            Ok(Tensor::cat(&of_each.collect::<Result<Vec<_>>>()?, 1)?)
        };
        let attention = candle_nn::ops::softmax(&read("score")?, 1)?;
        let values = read("value")?;
        let (batch, times, _) = values.dims3()?;
        // Each head's weight, repeated for the values that it reads.
        let spread = Tensor::eye(HEADS, DType::F32, &Device::Cpu)?.repeat((1, STATE / HEADS))?;
        Ok((attention.flatten_to(1)?.matmul(&spread)?.reshape((batch, times, STATE))? * values)?.sum(D::Minus2)?)
    }
}

/// Sequences of rows of `width`, as batch × time × width.
pub(super) fn sequences<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>, width: usize) -> Result<Tensor> {
    let batch = rows.len();
    let values = rows.flatten().copied().collect::<Vec<f32>>();
    let times = values.len() / (batch * width);
    Ok(Tensor::from_vec(values, (batch, times, width), &Device::Cpu)?)
}
