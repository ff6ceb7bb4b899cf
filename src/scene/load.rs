//! From a file and its overrides to a checked scene.

use super::file::{Solver, Spec};
use super::linked::{inline_files, inline_weave};
use super::{Scene, shipped};
use crate::device::Device;
use crate::error::{Error, Fault, Result, suggestion};
use crate::files::{Document, deserialize, parse_assignment, read_text, set_key};
use crate::material::{Material, PRESET_NAMES, preset};
use std::path::{Path, PathBuf};
use toml::Value;

/// Changes to make to a scene file as it is read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// A preset's name or a material file, in place of the scene's material.
    pub material: Option<String>,
    /// `KEY=VALUE` assignments, each a dotted key and a TOML value, applied in order.
    pub set: Vec<String>,
    /// In place of the scene's `solver`.
    pub solver: Option<Solver>,
}

impl Scene {
    /// Reads a scene file. Where there is no such file, `banner`, `cape`, `curtain`, `skirt` and `swatch` are built in.
    ///
    /// # Errors
    /// If the file or its material cannot be read, or a key is unknown or out of range.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &Overrides::default())
    }

    /// Reads a scene file and changes it before it is checked.
    ///
    /// # Errors
    /// As [`Scene::load`].
    pub fn load_with(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Self> {
        let path = path.as_ref();
        let built_in = path.to_str().filter(|_| !path.is_file()).and_then(shipped::scene);
        let document =
            Document { name: path.display().to_string(), text: built_in.map_or_else(|| read_text(path), Ok)? };
        Loader::read(document, path.parent().unwrap_or(Path::new("")), overrides)
    }

    /// A square metre of a preset or a material file, hung by its top edge. A scene is read as it is.
    ///
    /// # Errors
    /// As [`Scene::load`].
    pub fn of_material(name: &str, overrides: &Overrides) -> Result<Self> {
        let is_scene = match Path::new(name) {
            path if path.is_file() => {
                Document { name: name.to_owned(), text: read_text(path)? }.parse()?.contains_key("cloth")
            }
            _ => shipped::scene(name).is_some(),
        };
        if is_scene {
            return Self::load_with(name, overrides);
        }
        let overrides = Overrides { material: Some(name.to_owned()), ..overrides.clone() };
        Loader::read(
            Document { name: "the default cloth".to_owned(), text: shipped::HUNG.to_owned() },
            Path::new(""),
            &overrides,
        )
    }

    /// Reads a scene from text. Paths in it are relative to the working directory.
    ///
    /// # Errors
    /// As [`Scene::load`].
    pub fn from_toml(text: &str) -> Result<Self> {
        Loader::read(Document { name: "scene".to_owned(), text: text.to_owned() }, Path::new(""), &Overrides::default())
    }

    /// A copy with `KEY=VALUE` assignments applied, such as `air.wind=[0, 2, 0]`.
    ///
    /// # Errors
    /// If a key is unknown or a value out of range.
    pub fn with(&self, assignments: &[impl AsRef<str>]) -> Result<Self> {
        let set = assignments.iter().map(|assignment| assignment.as_ref().to_owned()).collect();
        let document = Document { name: self.document.name.clone(), text: self.to_toml() };
        let scene = Loader::read(document, Path::new(""), &Overrides { set, ..Overrides::default() })?;
        Ok(Self { document: self.document.clone(), ..scene.on(&self.device) })
    }
}

/// The keys so far, and what is needed to say where a bad one came from.
struct Loader<'a> {
    keys: Value,
    scene: Document,
    material: Option<Document>,
    material_file: Option<PathBuf>,
    assigned: Vec<(&'a str, &'a str)>,
}

impl<'a> Loader<'a> {
    fn read(scene: Document, folder: &Path, overrides: &'a Overrides) -> Result<Scene> {
        let mut loader = Self {
            keys: Value::Table(scene.parse()?),
            scene,
            material: None,
            material_file: None,
            assigned: Vec::new(),
        };
        let assignments: Vec<_> =
            overrides.set.iter().map(|text| Ok((text, parse_assignment(text)?))).collect::<Result<_>>()?;
        match (&overrides.material, loader.keys.get("material")) {
            (Some(name), _) => loader.use_material(name, Path::new(""), "material")?,
            (None, Some(Value::String(name))) => {
                loader.use_material(&name.clone(), folder, &format!("{}: material", loader.scene.name))?
            }
            _ => {}
        }
        for (text, (key, value)) in assignments {
            loader.assigned.push((key, text));
            match (key, value) {
                ("material", Value::String(name)) => {
                    loader.use_material(&name, Path::new(""), &format!("--set {text}"))?
                }
                ("material.weave", Value::String(name)) if Path::new(&name).is_file() => {
                    loader.assign(key, name.into()).map_err(|fault| loader.blame(&fault))?;
                    inline_weave(&mut loader.keys, Path::new(""))?;
                }
                (_, value) => loader.assign(key, value).map_err(|fault| loader.blame(&fault))?,
            }
        }
        if let Some(solver) = overrides.solver {
            set_key(&mut loader.keys, "solver", solver.to_string().into()).map_err(|fault| loader.blame(&fault))?;
        }
        inline_files(&mut loader.keys, folder)?;
        let file = loader.finish().map_err(|fault| loader.blame(&fault))?;
        let scene =
            Scene { spec: file, device: Device::cpu(), document: loader.scene, material_file: loader.material_file };
        scene.suited_to(scene.free_keys())
    }

    fn use_material(&mut self, name: &str, folder: &Path, place: &str) -> Result<()> {
        let path = folder.join(name);
        let document = match preset(name) {
            Some(preset) if !path.is_file() => preset,
            _ if path.exists() => Document { name: path.display().to_string(), text: read_text(&path)? },
            _ => {
                let cure = suggestion(name, &PRESET_NAMES);
                return Err(Error::input(
                    place,
                    format!("there is no file {} and no such preset; {cure}", path.display()),
                ));
            }
        };
        set_key(&mut self.keys, "material", Value::Table(document.parse()?)).map_err(|fault| self.blame(&fault))?;
        inline_weave(&mut self.keys, path.parent().unwrap_or(folder))?;
        (self.material, self.material_file) = (Some(document), path.is_file().then_some(path));
        Ok(())
    }

    fn assign(&mut self, key: &str, value: Value) -> Result<(), Fault> {
        let fabric = self.keys.get("material").filter(|material| material.get("fabric").is_some());
        if let Some(keys) = fabric.filter(|_| Material::is_yarn_key(key)) {
            let in_material = |fault: Fault| Fault::new(format!("material.{}", fault.key), fault.problem);
            let material: Material = deserialize(keys.clone()).map_err(in_material)?;
            material.check()?;
            let keys = Value::try_from(material.in_yarn_form()).map_err(|error| Fault::new("material", error))?;
            set_key(&mut self.keys, "material", keys)?;
        }
        if key.starts_with("air.wind.") && self.keys.get("air").and_then(|air| air.get("wind")).is_none() {
            set_key(&mut self.keys, "air.wind", Value::from(vec![0.0; 3]))?;
        }
        set_key(&mut self.keys, key, value)
    }

    fn finish(&self) -> Result<Spec, Fault> {
        let file: Spec = deserialize(self.keys.clone())?;
        file.check()?;
        Ok(file)
    }

    fn blame(&self, fault: &Fault) -> Error {
        let parts = |key: &str| {
            key.split(['.', '[', ']']).filter(|part| !part.is_empty()).map(str::to_owned).collect::<Vec<_>>()
        };
        let at_fault = parts(&fault.key);
        let related = |key: &str| {
            !at_fault.is_empty() && (at_fault.starts_with(&parts(key)) || parts(key).starts_with(&at_fault))
        };
        if let Some((_, text)) = self.assigned.iter().rfind(|(key, _)| related(key)) {
            return Error::input(
                format!("{}, --set {text}", self.scene.name),
                format!("{}: {}", fault.key, fault.problem),
            );
        }
        match (&self.material, fault.key.strip_prefix("material")) {
            (Some(material), Some(key)) => material.blame(&Fault::new(key.trim_start_matches('.'), &fault.problem)),
            _ => self.scene.blame(fault),
        }
    }
}
