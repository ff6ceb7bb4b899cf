//! The keys of a scene file. `docs/scene.md` gives their meaning.
//!
//! A table has a struct here if its keys can contradict each other. The rest are read straight
//! into the scene's own types.

use crate::geometry::Mesh;
use crate::material::MaterialFile;
use crate::parameters::Named;
use crate::scene::spec::{
    Air, Capsule, Capture, Cuboid, Edge, FitSettings, Force, Garment, Hybrid, Plane, Saved, Solver, Sphere, Start,
    Time, is_default,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::scene) struct SceneFile {
    pub(super) solver: Option<Solver>,
    pub(super) gravity: Option<[f64; 3]>,
    pub(super) material: MaterialFile,
    pub(super) cloth: ClothTable,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) grip: Vec<GripTable>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) force: Vec<Force>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) obstacle: Vec<ObstacleTable>,
    #[serde(default)]
    pub(super) air: Air,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) time: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) recording: Capture,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) measurement: Vec<MeasurementTable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) fit: FitSettings,
    pub(super) control: Option<ControlTable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) hybrid: Hybrid,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [cloth] table")]
pub(super) struct ClothTable {
    pub yarns: Option<[usize; 2]>,
    pub size: Option<[f64; 2]>,
    pub grid: Option<[usize; 2]>,
    pub circle: Option<f64>,
    pub polygon: Option<Vec<[f64; 2]>>,
    pub cell: Option<f64>,
    pub grain: Option<f64>,
    pub mesh: Option<Garment>,
    pub origin: Option<[f64; 3]>,
    pub across: Option<[f64; 3]>,
    pub down: Option<[f64; 3]>,
    pub velocity: Option<[f64; 3]>,
    pub start: Option<Start>,
    /// What a file that `start` named has been replaced by.
    pub state: Option<Saved>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub self_contact: bool,
    pub thickness: Option<f64>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a [[grip]] table")]
pub(super) struct GripTable {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<[usize; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<Edge>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vertices: Vec<usize>,
    pub within: Option<Cuboid>,
    pub around: Option<Sphere>,
    pub jaw: Option<[f64; 2]>,
    pub from: Option<f64>,
    pub until: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub clamp: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub sensor: bool,
    pub follow: Option<Followed>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<[f64; 4]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turn: Vec<[f64; 4]>,
    pub tilt: Option<[f64; 3]>,
    pub repeat: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a marker's name, or a list of three for a pose")]
pub(super) enum Followed {
    Marker(String),
    Pose([String; 3]),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an [[obstacle]] table")]
pub(super) struct ObstacleTable {
    pub plane: Option<Plane>,
    pub sphere: Option<Sphere>,
    pub capsule: Option<Capsule>,
    #[serde(rename = "box")]
    pub cuboid: Option<Cuboid>,
    pub bin: Option<Cuboid>,
    pub mesh: Option<Mesh>,
    pub friction: Option<f64>,
    pub bounce: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<[f64; 4]>,
    pub end_path: Option<Vec<[f64; 4]>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turn: Vec<[f64; 4]>,
    pub repeat: Option<f64>,
    pub follow: Option<String>,
    pub mass: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [control] table")]
pub(super) struct ControlTable {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<[usize; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grips: Vec<usize>,
    pub until: f64,
    pub max_force: Option<f64>,
    pub max_speed: Option<f64>,
    pub max_spin: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub release: bool,
    pub max_strain: Option<f64>,
    pub target: Option<[f64; 3]>,
    pub shape: Option<Vec<[f64; 3]>>,
    pub effort: Option<f64>,
    pub tolerance: Option<f64>,
    pub max_iterations: Option<usize>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub spread: BTreeMap<Named, [f64; 2]>,
    pub samples: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[measurement]] table")]
pub(super) struct MeasurementTable {
    pub drape: Option<DrapeTable>,
    pub cantilever: Option<CantileverTable>,
    pub strip: Option<StripTable>,
    pub u3m: Option<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with angle, width, gauge and curve")]
pub(super) struct StripTable {
    #[serde(default)]
    pub angle: f64,
    pub width: f64,
    pub gauge: f64,
    /// A file's name has been replaced by its rows.
    pub curve: Vec<[f64; 2]>,
    pub units: Option<[String; 2]>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with coefficient or photos")]
pub(super) struct DrapeTable {
    pub coefficient: Option<f64>,
    pub photos: Option<Vec<PathBuf>>,
    pub pixel: Option<f64>,
    pub specimen: Option<f64>,
    pub disc: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with angle and bending_length")]
pub(super) struct CantileverTable {
    #[serde(default)]
    pub angle: f64,
    pub bending_length: f64,
}
