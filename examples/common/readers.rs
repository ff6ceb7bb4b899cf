//! Every reader of a user's file, behind one signature, for the property tests and the fuzzer.

use std::path::Path;
use yarnfit::{Conversion, Draft, Material, Recording, Result, Scene};

/// Takes a file, in a folder of its own.
pub type Reader = fn(&Path) -> Result<()>;

pub const READERS: [(&str, Reader); 8] = [
    ("recording", recording),
    ("frames", |file| recording(file.parent().unwrap_or(file))),
    ("mesh", |file| scene(file, "cloth.mesh = FILE\ngrip = [{ vertices = [0] }]")),
    ("draft", |file| Draft::load(file).map(|draft| drop(draft.warnings()))),
    ("curve", |file| scene(file, "measurement = [{ strip = { angle = 0, width = 0.05, gauge = 0.2, curve = FILE } }]")),
    ("forces", |file| Recording::from_samples("take", [(0.0, "a", [1.0; 3])])?.with_grip_forces(file).map(drop)),
    ("u3m", |file| Material::typical_of_u3m(file).map(drop)),
    ("state", |file| scene(file, "cloth = { size = [1, 1], grid = [2, 2], start = FILE }")),
];

/// The name that a reader's file has. That of a frame has to be an OBJ's, and no other reader minds.
pub const FILE_NAME: &str = "input.obj";

fn recording(path: &Path) -> Result<()> {
    let recording = Recording::load(path)?;
    assert!(recording.summary().frames > 0);
    recording.converted(&Conversion::default()).map(drop)
}

fn scene(file: &Path, keys: &str) -> Result<()> {
    let keys = keys.replace("FILE", &format!("'{}'", file.display()));
    Scene::from_toml(&format!("material = 'cotton'\n{keys}")).map(|scene| drop(scene.warnings()))
}
