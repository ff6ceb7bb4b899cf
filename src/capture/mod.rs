//! Recordings: reading them, cleaning them, and laying their markers on the cloth.

mod force_log;
mod formats;
mod joining;
mod recording;
mod repair;
mod smooth;
mod starter;
mod take;
mod upright;

pub(crate) use formats::{write_npy, write_tidy};
pub use recording::{Conversion, Recording, Summary};
pub use starter::{starter_scene, starter_scene_with_jaws};
pub(crate) use take::{MarkerTracks, Prediction, Take};
