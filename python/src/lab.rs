//! The lab's tests. Each gives its result as JSON.

use crate::errors::json;
use crate::scene::Material;
use crate::workers::run;
use pyo3::prelude::*;
use std::path::PathBuf;
use yarnfit::{Cantilever, Drape, DrapePhoto, Drapemeter, Strip};

#[pyfunction]
pub fn drape(py: Python<'_>, material: &Material, specimen: f64, disc: f64) -> PyResult<String> {
    json(&run(py, || Drape::measure(&material.0, Drapemeter::new(specimen, disc)))?)
}

#[pyfunction]
pub fn cantilever(py: Python<'_>, material: &Material, angle: f64) -> PyResult<String> {
    json(&run(py, || Cantilever::measure(&material.0, angle))?)
}

#[pyfunction]
pub fn strip(
    py: Python<'_>,
    material: &Material,
    angle: f64,
    width: f64,
    gauge: f64,
    targets: Vec<f64>,
) -> PyResult<String> {
    json(&run(py, || Strip::new(angle, width, gauge).pull(&material.0, &targets))?)
}

#[pyfunction]
pub fn photo(py: Python<'_>, path: PathBuf, specimen: f64, disc: f64, pixel: Option<f64>) -> PyResult<String> {
    json(&run(py, || DrapePhoto::load(path, Drapemeter::new(specimen, disc), pixel))?)
}

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Lab(yarnfit::Lab);

#[pymethods]
impl Lab {
    #[staticmethod]
    fn measure(py: Python<'_>, material: &Material) -> PyResult<Self> {
        run(py, || yarnfit::Lab::measure(&material.0)).map(Self)
    }

    fn results(&self) -> PyResult<String> {
        json(&self.0)
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn save(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        run(py, || self.0.save("the material", folder))
    }
}
