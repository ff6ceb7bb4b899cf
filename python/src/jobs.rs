//! The long jobs, and their results.

use crate::arrays::{Flat, flat};
use crate::errors::{InputError, json, raise};
use crate::recording::Recording;
use crate::scene::Scene;
use crate::workers::{run, run_and_listen};
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use yarnfit::cli::{Refusal, save_trajectory};
use yarnfit::{ControlOptions, FitOptions, Iteration, Progress, host};

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Trajectory(yarnfit::Trajectory);

#[pyfunction]
pub fn simulate(py: Python<'_>, scene: &Scene, along: Option<&Recording>) -> PyResult<Trajectory> {
    run(py, || along.map_or_else(|| yarnfit::simulate(&scene.0), |take| yarnfit::simulate_along(&scene.0, &take.0)))
        .map(Trajectory)
}

#[pymethods]
impl Trajectory {
    fn times<'py>(&self, py: Python<'py>) -> Flat<'py> {
        flat(py, self.0.frames().map(|(time, _)| time))
    }

    fn positions<'py>(&self, py: Python<'py>) -> Flat<'py> {
        flat(py, self.0.frames().map(|(_, nodes)| nodes.as_flattened()).collect::<Vec<_>>().concat())
    }

    /// A force and a torque for each frame and sensor.
    fn loads<'py>(&self, py: Python<'py>) -> Flat<'py> {
        flat(py, self.0.grip_loads().flat_map(|load| [load.force, load.torque]).flatten())
    }

    fn substeps(&self) -> usize {
        self.0.substeps()
    }

    fn prediction_error(&self) -> Option<f64> {
        self.0.prediction_error()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }

    fn recording(&self, py: Python<'_>) -> PyResult<Recording> {
        run(py, || yarnfit::Recording::from_samples("simulation", self.0.samples())).map(Recording)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        run(py, || Ok(save_trajectory(&self.0, &path)))?.map_err(|refusal| match refusal {
            Refusal::Library(error) => raise(error),
            Refusal::Usage(problem) => InputError::new_err(problem),
        })
    }
}

#[pyfunction]
pub fn predict(py: Python<'_>, scene: &Scene, take: &Recording) -> PyResult<Recording> {
    run(py, || yarnfit::predict(&scene.0, &take.0)).map(Recording)
}

/// A callback that raises `StopIteration` asks for the result so far.
fn note_stop(py: Python<'_>, called: PyResult<Py<PyAny>>, stop: &AtomicBool) -> PyResult<()> {
    match called {
        Err(error) if error.is_instance_of::<PyStopIteration>(py) => stop.store(true, Ordering::Relaxed),
        called => drop(called?),
    }
    Ok(())
}

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Fit(yarnfit::Fit);

#[pyfunction]
pub fn fit(
    py: Python<'_>,
    scene: &Scene,
    takes: Vec<PyRef<'_, Recording>>,
    validation: Vec<PyRef<'_, Recording>>,
    quick: bool,
    starts: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Fit> {
    let [takes, validation] = [takes, validation].map(|all| all.iter().map(|take| take.0.clone()).collect::<Vec<_>>());
    let (mut options, stop) = (FitOptions::default(), Arc::<AtomicBool>::default());
    (options.validation, options.quick, options.starts, options.stop) = (validation, quick, starts, Some(stop.clone()));
    let is_watched = progress.is_some();
    let work = move |sender: std::sync::mpsc::SyncSender<(String, Vec<Iteration>)>| {
        // Without a listener, the fit does not wait for the GIL.
        let tell = move |now: &Progress<'_>| {
            _ = is_watched && sender.send((now.activity.to_owned(), now.history.to_vec())).is_ok()
        };
        options.progress = Some(Arc::new(tell));
        yarnfit::fit(&scene.0, &takes, &options)
    };
    let hear = |py: Python<'_>, (activity, history): (String, Vec<Iteration>)| {
        let history = json(&history)?;
        progress.as_ref().map_or(Ok(()), |progress| note_stop(py, progress.call1(py, (activity, history)), &stop))
    };
    run_and_listen(py, work, hear).map(Fit)
}

#[pymethods]
impl Fit {
    fn scene(&self) -> Scene {
        Scene(self.0.scene.clone())
    }

    fn report(&self) -> PyResult<String> {
        json(&self.0.report)
    }

    fn text(&self) -> String {
        self.0.report.to_string()
    }

    fn save(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        run(py, || self.0.save(folder))
    }
}

#[pyclass(frozen, module = "yarnfit._native")]
pub struct Plan(yarnfit::Plan);

#[pyfunction]
pub fn control(py: Python<'_>, scene: &Scene, progress: Option<Py<PyAny>>) -> PyResult<Plan> {
    let (mut options, stop) = (ControlOptions::default(), Arc::<AtomicBool>::default());
    options.stop = Some(stop.clone());
    let work = move |sender: std::sync::mpsc::SyncSender<(usize, f64)>| {
        options.progress = Some(Arc::new(move |iteration, miss| _ = sender.send((iteration, miss))));
        yarnfit::control(&scene.0, &options)
    };
    let hear = |py: Python<'_>, news: (usize, f64)| {
        progress.as_ref().map_or(Ok(()), |progress| note_stop(py, progress.call1(py, news), &stop))
    };
    run_and_listen(py, work, hear).map(Plan)
}

#[pymethods]
impl Plan {
    fn scene(&self) -> Scene {
        Scene(self.0.scene.clone())
    }

    /// The miss, its history, the rollouts and the stop.
    fn figures(&self) -> PyResult<String> {
        json(&(self.0.miss, &self.0.history, self.0.rollouts, self.0.stop))
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn save(&self, py: Python<'_>, folder: PathBuf) -> PyResult<()> {
        run(py, || self.0.save(folder))
    }
}

/// The text, and what it drops.
#[pyfunction]
pub fn export(py: Python<'_>, scene: &Scene, target: &str, path: Option<PathBuf>) -> PyResult<(String, Vec<String>)> {
    let target = target.parse().map_err(|problem| InputError::new_err(format!("target: {problem}")))?;
    run(py, || {
        let export = yarnfit::export(&scene.0, target)?;
        path.map(|path| export.save(path)).transpose()?;
        Ok((export.text, export.dropped))
    })
}

#[pyfunction]
pub fn save_files(py: Python<'_>, folder: PathBuf, files: BTreeMap<String, Vec<u8>>) -> PyResult<()> {
    run(py, || host::save_files(&folder, &files))
}

/// The example tasks, by their files' names.
#[pyfunction]
pub fn task_files() -> BTreeMap<&'static str, &'static str> {
    BTreeMap::from([
        ("fold.toml", include_str!("../../examples/fold.toml")),
        ("folded.obj", include_str!("../../examples/folded.obj")),
        ("toss.toml", include_str!("../../examples/toss.toml")),
    ])
}

#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| yarnfit::cli::main(arguments))
}
