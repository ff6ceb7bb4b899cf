//! Recordings: reading them, cleaning them, and laying their markers or their clouds on the cloth.

mod cloud;
mod clouds;
mod force_log;
mod formats;
mod joining;
mod packed;
mod recording;
mod repair;
mod smooth;
mod starter;
mod take;
mod upright;

pub(crate) use cloud::{CloudDistances, CloudTake, Survey};
pub(crate) use clouds::evenly;
pub(crate) use formats::{write_npy, write_tidy};
pub(crate) use packed::PackedRecording;
pub use recording::{Conversion, Recording, Summary};
pub use starter::{starter_scene, starter_scene_with_jaws};
pub(crate) use take::{MarkerTracks, Prediction, Take};
