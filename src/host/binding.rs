//! What the Python package needs beyond the library's interface.

use crate::capture::{PackedRecording, Recording};
use crate::error::{Error, Result};
use crate::files::{LAB_FILES, earlier_fit_or_plan, write_file, write_folder};
use crate::material::Material;
use crate::realtime::Cloth;
use crate::rollout::ArraySimulator;
use crate::scene::Scene;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::path::Path;

/// From the text of a file that was written for a user's keys.
pub fn scene_of_keys(text: &str) -> Result<Scene> {
    Scene::of_keys(text)
}

/// As [`scene_of_keys`].
pub fn material_of_keys(text: &str) -> Result<Material> {
    Material::of_keys(text)
}

/// The material as a file of its own.
pub fn material_to_toml(material: &Material) -> String {
    material.to_toml()
}

/// A simulator whose parameters are named by dotted keys.
pub fn simulator_of_keys(scene: &Scene, keys: &[&str], along: Option<&Recording>) -> Result<ArraySimulator> {
    ArraySimulator::of_keys(scene, keys, along)
}

/// How many numbers one member's state has.
pub fn state_len(simulator: &ArraySimulator) -> usize {
    simulator.0.layout().state_len
}

/// Whether a step of some `seconds` is so long that someone may want to interrupt it.
pub fn is_long_step(cloth: &Cloth, seconds: f64) -> bool {
    cloth.physics.is_long(seconds)
}

/// Writes again the `files` that a fit, a plan or the lab has saved, as that would itself.
pub fn save_files(folder: &Path, files: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    let is_of_lab = files.contains_key(LAB_FILES[0]);
    let earlier =
        if is_of_lab { LAB_FILES.iter().map(|&name| name.to_owned()).collect() } else { earlier_fit_or_plan(folder) };
    write_folder(folder, &earlier, |draft| {
        files.iter().try_for_each(|(name, bytes)| write_file(&draft.join(name), |out| out.write_all(bytes)))
    })
}

fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|error| Error::input("pickle", error))
}

fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| Error::input("pickle", error))
}

/// For another process of this version.
pub fn pack_recording(recording: &Recording) -> Result<Vec<u8>> {
    pack(&PackedRecording::from(recording))
}

/// The reverse of [`pack_recording`].
pub fn unpack_recording(bytes: &[u8]) -> Result<Recording> {
    unpack(bytes).map(PackedRecording::unpack)
}

/// All but its scene, for another process of this version.
pub fn pack_cloth(cloth: &Cloth) -> Result<Vec<u8>> {
    pack(&cloth.pack())
}

/// The reverse of [`pack_cloth`].
pub fn unpack_cloth(scene: &Scene, bytes: &[u8]) -> Result<Cloth> {
    Cloth::unpack(scene, &unpack(bytes)?)
}
