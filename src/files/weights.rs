//! Named tensors in a safetensors file, with a format version.

use super::document::FORMAT_VERSION;
use super::read::read_bytes;
use super::write::write_file;
use crate::error::{Error, Result};
use candle_core::{DType, Device, Tensor};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone, Debug, Default)]
pub(crate) struct Weights {
    /// Where they came from, for messages.
    pub name: String,
    pub tensors: BTreeMap<String, Tensor>,
}

impl Weights {
    pub fn load(path: &Path) -> Result<Self> {
        Self::from_bytes(&path.display().to_string(), &read_bytes(path)?)
    }

    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let broken =
            |error| Error::input(name, format!("this is not a whole safetensors file ({error}); train it again"));
        let tensors = candle_core::safetensors::load_buffer(bytes, &Device::Cpu).map_err(broken)?.into_iter();
        let tensors = tensors.map(|(key, tensor)| Ok((key, tensor.to_dtype(DType::F32)?))).collect::<Result<_>>()?;
        let mut weights = Self { name: name.to_owned(), tensors };
        match weights.tensors.remove("version").map(|version| version.sum_all()?.to_scalar::<f32>()).transpose()? {
            Some(newer) if newer > FORMAT_VERSION as f32 => {
                Err(Error::input(name, format!("these weights are version {newer}; upgrade yarnfit to read them")))
            }
            _ => Ok(weights),
        }
    }

    pub fn tensor(&self, key: &str) -> Result<&Tensor> {
        self.tensors.get(key).ok_or_else(|| self.unfit(key))
    }

    pub fn unfit(&self, key: &str) -> Error {
        Error::input(
            &self.name,
            format!("`{key}` is missing or does not fit; give the file that `yarnfit train` writes for this use"),
        )
    }

    /// All of a tensor's numbers, which must be finite.
    pub fn values(&self, key: &str) -> Result<Vec<f32>> {
        let values: Vec<f32> = self.tensor(key)?.flatten_all()?.to_vec1()?;
        if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(self.unfit(key)) }
    }

    pub fn set_values(&mut self, key: &str, values: &[f32]) -> Result<()> {
        self.tensors.insert(key.to_owned(), Tensor::new(values, &Device::Cpu)?);
        Ok(())
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let version = Tensor::new(&[FORMAT_VERSION as f32], &Device::Cpu)?;
        let tensors = self.tensors.iter().map(|(key, tensor)| (key.as_str(), tensor)).chain([("version", &version)]);
        write_file(path, |out| out.write_all(&safetensors::serialize(tensors, None).map_err(std::io::Error::other)?))
    }
}
