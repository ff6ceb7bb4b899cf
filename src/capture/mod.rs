//! Recordings: reading them, cleaning them, and laying their markers on the cloth.

mod formats;
mod recording;
mod repair;
mod smooth;
mod starter;
mod take;

pub(crate) use crate::geometry::Point;
pub(crate) use formats::write_tidy;
pub use recording::{Conversion, Recording, Summary};
pub(crate) use recording::Sample;
pub use starter::starter_scene;
pub(crate) use take::{Observation, Prediction, Take};
