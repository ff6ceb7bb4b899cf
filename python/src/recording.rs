//! Recordings.

use crate::arrays::{Flat, Given, flat, points};
use crate::errors::{InputError, json, raise};
use crate::workers::run;
use pyo3::prelude::*;
use std::collections::HashMap;
use std::path::PathBuf;
use yarnfit::{Conversion, host};

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Recording(pub yarnfit::Recording);

fn choice<T: std::str::FromStr<Err = String>>(name: &str, word: Option<&str>) -> PyResult<Option<T>> {
    word.map(str::parse).transpose().map_err(|problem| InputError::new_err(format!("{name}: {problem}")))
}

#[pymethods]
impl Recording {
    #[staticmethod]
    fn of_markers(
        py: Python<'_>,
        name: &str,
        times: Vec<f64>,
        positions: Given<'_>,
        names: Vec<String>,
    ) -> PyResult<Self> {
        let places = times.iter().flat_map(|&time| names.iter().map(move |name| (time, name)));
        let samples = places.zip(points(&positions)).map(|((time, name), position)| (time, name, position));
        run(py, || yarnfit::Recording::from_samples(name, samples)).map(Self)
    }

    #[staticmethod]
    fn of_clouds(
        py: Python<'_>,
        name: &str,
        times: Vec<f64>,
        clouds: Vec<Given<'_>>,
        log: Option<&Self>,
    ) -> PyResult<Self> {
        let (clouds, log): (Vec<_>, _) = (clouds.iter().map(points).collect(), log.map(|log| log.0.clone()));
        run(py, || yarnfit::Recording::from_clouds(name, times.into_iter().zip(clouds), log)).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, || yarnfit::Recording::load(path)).map(Self)
    }

    #[staticmethod]
    fn unpack(packed: &[u8]) -> PyResult<Self> {
        host::unpack_recording(packed).map(Self).map_err(raise)
    }

    fn pack(&self) -> PyResult<Vec<u8>> {
        host::pack_recording(&self.0).map_err(raise)
    }

    fn with_force_table(&self, py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, || self.0.clone().with_grip_forces(path)).map(Self)
    }

    fn with_forces(&self, times: Vec<f64>, grips: Vec<usize>, forces: Given<'_>) -> PyResult<Self> {
        let places = times.iter().flat_map(|&time| grips.iter().map(move |&grip| (time, grip)));
        let samples = places.zip(points(&forces)).map(|((time, grip), force)| (time, grip, force));
        self.0.clone().with_grip_force_samples(samples).map(Self).map_err(raise)
    }

    fn converted(&self, py: Python<'_>, unit: Option<&str>, up: Option<&str>, rate: Option<f64>) -> PyResult<Self> {
        let mut conversion = Conversion::default();
        (conversion.unit, conversion.up, conversion.rate) = (choice("unit", unit)?, choice("up", up)?, rate);
        run(py, || self.0.converted(&conversion)).map(Self)
    }

    /// For each sample, its time, its marker's place among the summary's names, and x, y and z.
    fn samples<'py>(&self, py: Python<'py>) -> Flat<'py> {
        let places: HashMap<String, usize> = self.0.summary().names.into_iter().zip(0..).collect();
        let row = |(time, name, position): (f64, &str, Option<[f64; 3]>)| {
            let [x, y, z] = position.unwrap_or([f64::NAN; 3]);
            [time, places[name] as f64, x, y, z]
        };
        flat(py, self.0.samples().flat_map(row))
    }

    fn summary(&self) -> PyResult<String> {
        json(&self.0.summary())
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn prediction_error(&self) -> Option<f64> {
        self.0.prediction_error()
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, || yarnfit::cli::save_recording(&self.0, &path))
    }
}
