//! The real-time cloth.

use crate::errors::raise;
use crate::scene::Scene;
use crate::workers::{is_forked, run};
use numpy::{Element, PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use yarnfit::host;

/// PyO3 refuses a second thread while one steps it.
#[pyclass(module = "yarnfit._native")]
pub struct Cloth(yarnfit::Cloth);

type Rows<'py, T> = Bound<'py, PyArray2<T>>;

fn rows<'py, T: Element>(py: Python<'py>, rows: &[[T; 3]]) -> PyResult<Rows<'py, T>> {
    PyArray1::from_slice(py, rows.as_flattened()).reshape([rows.len(), 3])
}

#[pymethods]
impl Cloth {
    #[staticmethod]
    fn of(py: Python<'_>, scene: &Scene) -> PyResult<Self> {
        run(py, || yarnfit::Cloth::new(&scene.0)).map(Self)
    }

    #[staticmethod]
    fn unpack(py: Python<'_>, scene: &Scene, packed: &[u8]) -> PyResult<Self> {
        run(py, || host::unpack_cloth(&scene.0, packed)).map(Self)
    }

    fn pack(&self) -> PyResult<Vec<u8>> {
        host::pack_cloth(&self.0).map_err(raise)
    }

    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    fn step(&mut self, py: Python<'_>, seconds: f64) -> PyResult<()> {
        if host::is_long_step(&self.0, seconds) || is_forked() {
            // On a copy, so that Ctrl-C does not leave it halfway.
            let mut next = self.0.clone();
            run(py, || next.step(seconds))?;
            self.0 = next;
            Ok(())
        } else {
            // To wake another thread would take longer than a small cloth's step.
            py.detach(|| self.0.step(seconds)).map_err(raise)
        }
    }

    fn change(&mut self, py: Python<'_>, scene: &Scene) -> PyResult<()> {
        run(py, || self.0.change(&scene.0))
    }

    fn vertices<'py>(&self, py: Python<'py>) -> PyResult<Rows<'py, f32>> {
        rows(py, self.0.vertices())
    }

    fn triangles<'py>(&self, py: Python<'py>) -> PyResult<Rows<'py, u32>> {
        rows(py, self.0.triangles())
    }

    fn shown<'py>(&self, py: Python<'py>) -> PyResult<(Rows<'py, f32>, Rows<'py, u32>)> {
        let (vertices, triangles) = self.0.shown();
        Ok((rows(py, vertices)?, rows(py, triangles)?))
    }

    fn time(&self) -> f64 {
        self.0.time()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings()
    }

    fn set_frame_budget(&mut self, seconds: f64) -> PyResult<()> {
        self.0.set_frame_budget(seconds).map_err(raise)
    }

    fn set_wind(&mut self, wind: [f64; 3]) -> PyResult<()> {
        self.0.set_wind(wind).map_err(raise)
    }

    fn set_gravity(&mut self, gravity: [f64; 3]) -> PyResult<()> {
        self.0.set_gravity(gravity).map_err(raise)
    }

    fn move_grip(&mut self, grip: usize, displacement: [f64; 3]) -> PyResult<()> {
        self.0.move_grip(grip, displacement).map_err(raise)
    }

    fn move_obstacle(&mut self, obstacle: usize, displacements: [[f64; 3]; 2]) -> PyResult<()> {
        self.0.move_obstacle(obstacle, displacements).map_err(raise)
    }

    fn grab(&mut self, vertex: usize, position: [f64; 3]) -> PyResult<()> {
        self.0.grab(vertex, position).map_err(raise)
    }

    fn release(&mut self) {
        self.0.release();
    }
}
