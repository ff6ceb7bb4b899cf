//! Every reader of a user's file, behind one signature, for the property tests and the fuzzer.

use std::path::Path;
use std::sync::LazyLock;
use yarnfit::{Conversion, Draft, Material, Recording, Result, Scene};

/// Takes a file, in a folder of its own.
pub type Reader = fn(&Path) -> Result<()>;

pub const READERS: [(&str, Reader); 13] = [
    ("recording", recording),
    ("frames", |file| recording(file.parent().unwrap_or(file))),
    ("ply", |file| clouds(file, "0.ply", &[])),
    ("pcd", |file| clouds(file, "0.pcd", &[])),
    ("array", |file| clouds(file, "0.npy", &[])),
    ("times", |file| clouds(file, "times.csv", &[("0.ply", CLOUD.as_bytes()), ("1.ply", CLOUD.as_bytes())])),
    ("camera", |file| clouds(file, "camera.json", &[("0.png", &DEPTHS)])),
    ("mesh", |file| scene(file, "cloth.mesh = FILE\ngrip = [{ vertices = [0] }]")),
    ("draft", |file| Draft::load(file).map(|draft| drop(draft.warnings()))),
    ("curve", |file| scene(file, "measurement = [{ strip = { angle = 0, width = 0.05, gauge = 0.2, curve = FILE } }]")),
    ("forces", |file| Recording::from_samples("take", [(0.0, "a", [1.0; 3])])?.with_grip_forces(file).map(drop)),
    ("u3m", |file| Material::typical_of_u3m(file).map(drop)),
    ("state", |file| scene(file, "cloth = { size = [1, 1], grid = [2, 2], start = FILE }")),
];

/// The name that a reader's file has. That of a frame has to be an OBJ's, and no other reader minds.
pub const FILE_NAME: &str = "input.obj";

const CLOUD: &str = "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\nend_header\n1 2 3\n";

static DEPTHS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::ImageBuffer::from_pixel(4, 3, image::Luma([900u16])).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
});

fn recording(path: &Path) -> Result<()> {
    let recording = Recording::load(path)?;
    assert!(recording.summary().frames > 0);
    recording.converted(&Conversion::default()).map(drop)
}

/// Reads a folder that has the `file` under this `name`, and some `others`.
fn clouds(file: &Path, name: &str, others: &[(&str, &[u8])]) -> Result<()> {
    let folder = tempfile::tempdir_in(file.parent().unwrap()).unwrap();
    std::fs::copy(file, folder.path().join(name)).unwrap();
    others.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    recording(folder.path())
}

fn scene(file: &Path, keys: &str) -> Result<()> {
    let keys = keys.replace("FILE", &format!("'{}'", file.display()));
    Scene::from_toml(&format!("material = 'cotton'\n{keys}")).map(|scene| drop(scene.warnings()))
}
