//! Layers whose weights are drawn from a seed, which candle's own initialisers cannot be.

use crate::error::Result;
use crate::files::Weights;
use candle_core::{Device, Module, Tensor};
use rand::Rng;
use rand_chacha::ChaCha8Rng;

/// Rows of `width` numbers.
pub(super) fn matrix(values: Vec<f32>, width: usize) -> Result<Tensor> {
    let rows = values.len() / width;
    Ok(Tensor::from_vec(values, (rows, width), &Device::Cpu)?)
}

impl Weights {
    pub(super) fn with(&self, more: &Self) -> Self {
        Self {
            name: self.name.clone(),
            tensors: self.tensors.clone().into_iter().chain(more.tensors.clone()).collect(),
        }
    }

    /// The same numbers, through which no gradient reaches the weights.
    pub(super) fn frozen(&self) -> Self {
        Self {
            name: self.name.clone(),
            tensors: self.tensors.iter().map(|(key, tensor)| (key.clone(), tensor.detach())).collect(),
        }
    }

    /// Uniform within `±limit`.
    pub(super) fn draw(&mut self, key: String, shape: &[usize], limit: f32, random: &mut ChaCha8Rng) -> Result<()> {
        let values: Vec<f32> = (0..shape.iter().product()).map(|_| limit * random.random_range(-1.0..1.0)).collect();
        self.tensors.insert(key, Tensor::from_vec(values, shape, &Device::Cpu)?);
        Ok(())
    }

    /// Layers between `widths`, as He et al. scale them for ReLU; the last is scaled by `last_gain` too.
    pub(super) fn add_layers(
        &mut self,
        name: &str,
        widths: &[usize],
        last_gain: f32,
        random: &mut ChaCha8Rng,
    ) -> Result<()> {
        for (index, pair) in widths.windows(2).enumerate() {
            let gain = if index + 2 == widths.len() { last_gain } else { 1.0 };
            self.draw(
                format!("{name}.{index}.weight"),
                &[pair[1], pair[0]],
                gain * (6.0 / pair[0] as f32).sqrt(),
                random,
            )?;
            self.draw(format!("{name}.{index}.bias"), &[pair[1]], 0.0, random)?;
        }
        Ok(())
    }

    /// Runs those layers, with ReLU between them.
    pub(super) fn apply(&self, name: &str, input: &Tensor) -> Result<Tensor> {
        let layer = |index: usize, input: &Tensor| -> Result<Tensor> {
            let [weight, bias] = ["weight", "bias"].map(|part| self.tensor(&format!("{name}.{index}.{part}")).cloned());
            Ok(candle_nn::Linear::new(weight?, Some(bias?)).forward(input)?)
        };
        let mut later = (1..).take_while(|index| self.tensors.contains_key(&format!("{name}.{index}.weight")));
        later.try_fold(layer(0, input)?, |hidden, index| layer(index, &hidden.relu()?))
    }
}
