//! From a file and its overrides to a checked scene.

use super::checked::{Scene, Source};
use super::file::{SceneFile, inline_draft, inline_files, shipped};
use super::spec::Solver;
use crate::device::Device;
use crate::error::{Error, Fault, Result, backslash_hint, suggestion};
use crate::files::{Document, deserialize, parse_assignment, read_text, set_key};
use crate::material::{Makeup, MaterialFile, PRESET_NAMES, is_yarn_key, preset};
use std::io;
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
            Document { name: path.display().to_string(), text: built_in.map_or_else(|| read_scene(path), Ok)? };
        Loader::read(document, path.parent().unwrap_or(Path::new("")), overrides)
    }

    /// A square metre of a preset or a material file, hung by its top edge. A scene is read as it is.
    ///
    /// # Errors
    /// As [`Scene::load`].
    pub fn of_material(name: &str, overrides: &Overrides) -> Result<Self> {
        let is_scene = match Path::new(name) {
            path if path.is_file() => {
                let keys = Document { name: name.to_owned(), text: read_text(path)? }.parse()?;
                keys.contains_key("cloth") || keys.contains_key("measurement")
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

    /// [`Scene::from_toml`] for text that the user has not seen, so errors name no line.
    pub(crate) fn of_keys(text: &str) -> Result<Self> {
        let written = Document { name: "scene".to_owned(), text: text.to_owned() };
        let keys = Value::Table(written.parse()?);
        Loader::new(keys, Document { text: String::new(), ..written }).finish(Path::new(""), &Overrides::default())
    }

    /// A copy with `KEY=VALUE` assignments applied, such as `air.wind=[0, 2, 0]`.
    ///
    /// # Errors
    /// If a key is unknown or a value out of range.
    pub fn with(&self, assignments: &[impl AsRef<str>]) -> Result<Self> {
        let set = assignments.iter().map(|assignment| assignment.as_ref().to_owned()).collect();
        let name = self.source.document.name.clone();
        let keys = Value::try_from(SceneFile::from(self.spec.clone())).map_err(|error| Error::input(&name, error))?;
        let loader = Loader::new(keys, Document { name, text: String::new() });
        let mut scene = loader.finish(Path::new(""), &Overrides { set, ..Overrides::default() })?;
        (scene.source.document, scene.device) = (self.source.document.clone(), self.device.clone());
        scene.source.lacks_cloth = self.source.lacks_cloth;
        Ok(scene)
    }
}

/// A missing file with a bare name may be a misspelt built-in scene, so the error lists those.
fn read_scene(path: &Path) -> Result<String> {
    let is_bare = path.components().count() == 1;
    read_text(path).map_err(|error| match error {
        Error::File { path, action, source } if is_bare && source.kind() == io::ErrorKind::NotFound => {
            let problem = format!("there is no such file, and the built-in scenes are {}", shipped::NAMES.join(", "));
            Error::File { path, action, source: io::Error::new(source.kind(), problem) }
        }
        other => other,
    })
}

/// The keys so far, and what is needed to say where a bad one came from.
struct Loader {
    keys: Value,
    scene: Document,
    material: Option<Document>,
    material_file: Option<PathBuf>,
    /// Each assignment so far, after its key.
    assigned: Vec<(String, String)>,
}

impl Loader {
    fn new(keys: Value, scene: Document) -> Self {
        Self { keys, scene, material: None, material_file: None, assigned: Vec::new() }
    }

    fn read(scene: Document, folder: &Path, overrides: &Overrides) -> Result<Scene> {
        Self::new(Value::Table(scene.parse()?), scene).finish(folder, overrides)
    }

    /// Applies the overrides, reads the files that keys name, and turns the keys into a scene.
    fn finish(mut self, folder: &Path, overrides: &Overrides) -> Result<Scene> {
        let assignments: Vec<_> =
            overrides.set.iter().map(|text| Ok((text, parse_assignment(text)?))).collect::<Result<_>>()?;
        match (&overrides.material, self.keys.get("material")) {
            (Some(name), _) => self.use_material(name, Path::new(""), "material")?,
            (None, Some(Value::String(name))) => {
                self.use_material(&name.clone(), folder, &format!("{}: material", self.scene.name))?
            }
            _ => {}
        }
        for (text, (key, value)) in assignments {
            self.assigned.push((key.to_owned(), text.clone()));
            match (key, value) {
                ("material", Value::String(name)) => {
                    self.use_material(&name, Path::new(""), &format!("--set {text}"))?
                }
                ("material.weave", Value::String(name)) if Path::new(&name).is_file() => {
                    self.assign(key, name.into()).map_err(|fault| self.blame(&fault))?;
                    inline_draft(&mut self.keys, Path::new(""))?;
                }
                (_, value) => self.assign(key, value).map_err(|fault| self.blame(&fault))?,
            }
        }
        if let Some(solver) = overrides.solver {
            set_key(&mut self.keys, "solver", solver.to_string().into()).map_err(|fault| self.blame(&fault))?;
        }
        inline_files(&mut self.keys, folder)?;
        let lacks_cloth = self.keys.get("measurement").is_some() && self.keys.get("cloth").is_none();
        if let Some(keys) = self.keys.as_table_mut().filter(|_| lacks_cloth) {
            for (key, value) in (Document { name: String::new(), text: shipped::HUNG.to_owned() }).parse()? {
                keys.entry(key).or_insert(value);
            }
        }
        let source = Source { document: self.scene.clone(), material_file: self.material_file.clone(), lacks_cloth };
        let typed = || Scene::new(deserialize::<SceneFile>(self.keys.clone())?.try_into()?, Device::cpu(), source);
        typed().map_err(|fault| self.blame(&fault))
    }

    fn use_material(&mut self, name: &str, folder: &Path, place: &str) -> Result<()> {
        let path = folder.join(name);
        let document = match preset(name) {
            Some(preset) if !path.is_file() => preset,
            _ if path.exists() && !path.is_dir() => {
                Document { name: path.display().to_string(), text: read_text(&path)? }
            }
            _ => {
                let cure = backslash_hint(name).map_or_else(|| suggestion(name, &PRESET_NAMES), str::to_owned);
                return Err(Error::input(
                    place,
                    format!("there is no file {} and no such preset; {cure}", path.display()),
                ));
            }
        };
        set_key(&mut self.keys, "material", Value::Table(document.parse()?)).map_err(|fault| self.blame(&fault))?;
        inline_draft(&mut self.keys, path.parent().unwrap_or(folder))?;
        (self.material, self.material_file) = (Some(document), path.is_file().then_some(path));
        Ok(())
    }

    /// A key that only a material of yarns has makes a fabric one first.
    fn assign(&mut self, key: &str, value: Value) -> Result<(), Fault> {
        let fabric = self.keys.get("material").filter(|material| material.get("fabric").is_some());
        if let Some(keys) = fabric.filter(|_| is_yarn_key(key)) {
            let prefixed = |fault: Fault| Fault::new(format!("material.{}", fault.key), fault.problem);
            let mut material = Makeup::try_from(deserialize::<MaterialFile>(keys.clone()).map_err(prefixed)?)?;
            material.check()?;
            material.describe_by_yarns();
            let keys = Value::try_from(MaterialFile::from(material)).map_err(|error| Fault::new("material", error))?;
            set_key(&mut self.keys, "material", keys)?;
        }
        if key.starts_with("air.wind.") && self.keys.get("air").and_then(|air| air.get("wind")).is_none() {
            set_key(&mut self.keys, "air.wind", Value::from(vec![0.0; 3]))?;
        }
        set_key(&mut self.keys, key, value)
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
