//! `yarnfit._native`: the library's calls on flat arrays and text. The Python files give them shapes, names and docs.

mod arrays;
mod cloth;
mod errors;
mod jobs;
mod keys;
mod lab;
mod recording;
mod rollout;
mod scene;
mod workers;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        cloth::Cloth,
        jobs::{Fit, Plan, Trajectory, command, control, export, fit, predict, save_files, simulate, task_files},
        keys::{toml_document, toml_value},
        lab::{Lab, cantilever, drape, photo, strip},
        recording::Recording,
        rollout::{Simulator, Tape},
        scene::{Material, Scene},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::workers::note_process();
        Ok(())
    }
}
