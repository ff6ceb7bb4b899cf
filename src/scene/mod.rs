//! The scene file, checked once. A [`Scene`] that exists is valid.

mod check;
mod control;
mod file;
mod garment;
mod grid;
mod linked;
mod load;
mod obstacle;
mod parameters;
mod shape;
mod shipped;
mod wind;

pub(crate) use control::Control;
pub(crate) use file::{Air, Force, Grip, Method, Spec, Start, choice};
pub use file::{Axis, Solver, Unit};
pub(crate) use grid::{Grid, Pose};
pub use load::Overrides;
pub(crate) use obstacle::{Body, Form};
pub(crate) use parameters::{Parameter, Values};
pub(crate) use wind::WindField;

use crate::device::Device;
use crate::error::{Error, Fault, Result};
use crate::files::{Document, FORMAT_VERSION};
use crate::material::Sheet;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// A cloth, its material, what holds and pushes it, and what to estimate.
///
/// `docs/scene.md` lists the keys of the file.
#[derive(Clone, Debug)]
pub struct Scene {
    pub(crate) spec: Spec,
    pub(crate) device: Device,
    document: Document,
    material_file: Option<PathBuf>,
}

impl Scene {
    /// Nodes of the cloth as `[columns, rows]`. Node `row × columns + column` is counted from the
    /// top left. A garment's nodes are one row.
    pub fn grid(&self) -> [usize; 2] {
        let grid = self.spec.grid();
        [grid.columns, grid.rows]
    }

    /// The cloth's triangles, as numbers of nodes.
    pub fn triangles(&self) -> Vec<[usize; 3]> {
        self.spec.triangles()
    }

    /// What was repaired or assumed as the scene was read.
    pub fn warnings(&self) -> Vec<String> {
        self.spec
            .cloth
            .mesh
            .iter()
            .flat_map(|mesh| mesh.warnings.clone())
            .chain(self.spec.material.weave.warnings())
            .collect()
    }

    /// The same scene on another device. All that is done with it then runs there, or is refused.
    #[must_use]
    pub fn on(&self, device: &Device) -> Self {
        Self { device: device.clone(), ..self.clone() }
    }

    /// The sheet that the material amounts to.
    pub fn sheet(&self) -> Sheet {
        self.spec.material.yarns().sheet()
    }

    /// The file that the material was read from, if it has one of its own.
    pub fn material_file(&self) -> Option<&Path> {
        self.material_file.as_deref()
    }

    /// The scene as a file that needs no other.
    pub fn to_toml(&self) -> String {
        versioned(&self.spec)
    }

    /// The material as a file of its own.
    pub fn material_to_toml(&self) -> String {
        versioned(&self.spec.material)
    }

    /// An error about one of the scene's keys.
    pub(crate) fn blame(&self, key: &str, problem: impl ToString) -> Error {
        self.document.blame(&Fault::new(key, problem))
    }

    /// The scene after `change`, checked again.
    pub(crate) fn edited(&self, change: impl FnOnce(&mut Spec)) -> Result<Self> {
        let mut scene = self.clone();
        change(&mut scene.spec);
        scene.spec.check().map_err(|fault| self.document.blame(&fault))?;
        Ok(scene)
    }

    /// The output interval (s) and the number of frames, which a run without a recording needs.
    pub(crate) fn frames(&self) -> Result<(f64, usize)> {
        let frames =
            self.spec.time.frames.ok_or_else(|| self.blame("time.frames", "is missing; give the number of frames"))?;
        Ok((self.frame()?, frames))
    }

    pub(crate) fn frame(&self) -> Result<f64> {
        self.spec.time.frame.ok_or_else(|| self.blame("time.frame", "is missing; give the seconds between frames"))
    }
}

fn versioned(keys: &impl Serialize) -> String {
    let text = toml::to_string(keys).expect("a checked scene holds only what TOML can");
    format!("version = {FORMAT_VERSION}\n{text}")
}
