//! Scenes and materials.

use crate::errors::{json, raise};
use crate::workers::run;
use pyo3::prelude::*;
use std::path::PathBuf;
use yarnfit::{Overrides, host};

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Scene(pub yarnfit::Scene);

#[pymethods]
impl Scene {
    #[staticmethod]
    fn of_keys(py: Python<'_>, text: &str) -> PyResult<Self> {
        run(py, || host::scene_of_keys(text)).map(Self)
    }

    #[staticmethod]
    fn from_toml(py: Python<'_>, text: &str) -> PyResult<Self> {
        run(py, || yarnfit::Scene::from_toml(text)).map(Self)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf, assignments: Vec<String>) -> PyResult<Self> {
        let mut overrides = Overrides::default();
        overrides.set = assignments;
        run(py, || yarnfit::Scene::load_with(path, &overrides)).map(Self)
    }

    #[staticmethod]
    fn of_material(py: Python<'_>, name: &str) -> PyResult<Self> {
        run(py, || yarnfit::Scene::of_material(name, &Overrides::default())).map(Self)
    }

    fn assign(&self, py: Python<'_>, assignments: Vec<String>) -> PyResult<Self> {
        run(py, || self.0.with(&assignments)).map(Self)
    }

    fn on(&self, py: Python<'_>, device: &str) -> PyResult<Self> {
        run(py, || Ok(self.0.on(&yarnfit::cli::open_device(device)?))).map(Self)
    }

    fn sensing(&self) -> Self {
        Self(self.0.sensing())
    }

    fn value(&self, key: &str) -> PyResult<f64> {
        self.0.value(key).map_err(raise)
    }

    fn material(&self) -> Material {
        Material(self.0.material())
    }

    fn grid(&self) -> (usize, usize) {
        self.0.grid().into()
    }

    fn triangles(&self) -> Vec<[usize; 3]> {
        self.0.triangles()
    }

    fn parameter_keys(&self) -> Vec<String> {
        self.0.parameter_keys()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn to_toml(&self) -> String {
        self.0.to_toml()
    }
}

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Material(pub yarnfit::Material);

#[pymethods]
impl Material {
    #[staticmethod]
    fn of_keys(text: &str) -> PyResult<Self> {
        host::material_of_keys(text).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn preset(name: &str) -> PyResult<Self> {
        yarnfit::Material::preset(name).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        yarnfit::Material::load(path).map(Self).map_err(raise)
    }

    /// Through its keys, which checks the weight.
    #[staticmethod]
    fn typical(weight: f64) -> PyResult<Self> {
        Self::of_keys(&host::material_to_toml(&yarnfit::Material::typical(weight)))
    }

    fn sheet(&self) -> PyResult<String> {
        json(&self.0.sheet())
    }

    fn to_toml(&self) -> String {
        host::material_to_toml(&self.0)
    }
}
