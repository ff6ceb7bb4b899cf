//! The scene that users hold. One that exists is valid.

use super::file::SceneFile;
use super::spec::{Grid, Spec};
use crate::device::Device;
use crate::error::{Error, Fault, Result};
use crate::files::{Document, versioned};
use crate::material::{Material, Sheet, UNCHECKED};
use crate::parameters::{Named, Parameter};
use std::path::{Path, PathBuf};

/// A cloth, its material, what holds and pushes it, and what to estimate.
///
/// Make one with [`Scene::builder`], or read one with [`Scene::load`]. `docs/scene.md` lists the keys of the file.
#[derive(Clone, Debug)]
pub struct Scene {
    pub(crate) spec: Spec,
    pub(crate) device: Device,
    pub(super) source: Source,
    /// The keys of `spec.fit.free`.
    free_keys: Vec<String>,
}

/// Where a scene came from, so that an error can name the file and the line.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub document: Document,
    pub material_file: Option<PathBuf>,
    /// Whether only measurements were given, so that the scene's cloth is a stand-in.
    pub lacks_cloth: bool,
}

impl Scene {
    /// Checks `spec`, and writes a fabric out yarn by yarn if a yarn's number is free.
    pub(super) fn new(mut spec: Spec, device: Device, source: Source) -> Result<Self, Fault> {
        spec.cut_at_grips()?;
        spec.check()?;
        spec.ease_seams();
        spec.simplify_obstacles();
        if spec.fit.free.iter().filter_map(Named::parameter).any(Parameter::is_of_yarns) {
            spec.material.describe_by_yarns();
            spec.check()?;
        }
        let free_keys = spec.fit.free.iter().map(Named::to_string).collect();
        Ok(Self { spec, device, source, free_keys })
    }

    /// Nodes of the cloth as `[columns, rows]`. Node `row × columns + column` is counted from the
    /// top left. The nodes of a cut piece or a garment are one row.
    pub fn grid(&self) -> [usize; 2] {
        self.spec.topology().address_range()
    }

    /// The cloth's triangles, as numbers of nodes.
    pub fn triangles(&self) -> Vec<[usize; 3]> {
        self.spec.topology().triangles()
    }

    /// What was repaired or assumed as the scene was read, what looks like a slip, and what its solver leaves out of the material.
    pub fn warnings(&self) -> Vec<String> {
        let of_mesh = self.spec.topology().garment().into_iter().flat_map(|garment| garment.warnings.clone());
        let unchecked = self.spec.material.is_rewoven.then(|| UNCHECKED.to_owned());
        of_mesh
            .chain(self.spec.doubts())
            .chain(unchecked)
            .chain(self.spec.material.weave.warnings())
            .chain(self.spec.left_out())
            .collect()
    }

    /// The same scene, with every grip [sensing](crate::Grip::sensing) its force.
    #[must_use]
    pub fn sensing(&self) -> Self {
        let mut scene = self.clone();
        scene.spec.grips.iter_mut().for_each(|grip| grip.is_sensor = true);
        scene
    }

    /// The same scene on another device. All that is done with it then runs there, or is refused.
    #[must_use]
    pub fn on(&self, device: &Device) -> Self {
        Self { device: device.clone(), ..self.clone() }
    }

    /// What the cloth is made of.
    pub fn material(&self) -> Material {
        Material(self.spec.material.clone())
    }

    /// The sheet that the material amounts to.
    pub fn sheet(&self) -> Sheet {
        self.spec.material.yarns().sheet()
    }

    /// The file that the material was read from, if it has one of its own.
    pub fn material_file(&self) -> Option<&Path> {
        self.source.material_file.as_deref()
    }

    /// The keys in `fit.free`.
    pub fn free_keys(&self) -> &[String] {
        &self.free_keys
    }

    /// The scene as a file that needs no other.
    pub fn to_toml(&self) -> String {
        versioned(&SceneFile::from(self.spec.clone()))
    }

    /// The material as a file of its own.
    pub fn material_to_toml(&self) -> String {
        self.material().to_toml()
    }

    /// An error about one of the scene's keys.
    pub(crate) fn blame(&self, key: &str, problem: impl ToString) -> Error {
        self.source.document.blame(&Fault::new(key, problem))
    }

    /// Refuses a cloth that there is not the memory to run. `settles` says whether the run searches for its rest.
    pub(crate) fn check_memory(&self, settles: bool) -> Result<()> {
        self.spec.check_memory(settles).map_err(|fault| self.source.document.blame(&fault))
    }

    /// Refuses a scene of measurements alone, for work on a recording.
    pub(crate) fn check_has_cloth(&self) -> Result<()> {
        let problem = "is missing; a recording needs the cloth that it shows, and its grips";
        if self.source.lacks_cloth { Err(self.blame("cloth", problem)) } else { Ok(()) }
    }

    /// The scene after `change`, checked again.
    pub(crate) fn edited(&self, change: impl FnOnce(&mut Spec)) -> Result<Self> {
        let mut spec = self.spec.clone();
        change(&mut spec);
        Self::new(spec, self.device.clone(), self.source.clone()).map_err(|fault| self.source.document.blame(&fault))
    }

    /// The cloth's grid, for work that a cut piece or a mesh cannot do. `problem` says so.
    pub(crate) fn lattice(&self, problem: &str) -> Result<Grid> {
        let topology = self.spec.topology();
        topology.grid().ok_or_else(|| self.blame(topology.cut().map_or("cloth.mesh", |_| "cloth.cell"), problem))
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
