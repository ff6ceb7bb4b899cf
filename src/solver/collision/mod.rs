//! Finds what touches, and what would cross on the way from one state to another.

mod detector;
mod layers;
mod pair;
mod start;
mod surfaces;

pub(super) use detector::Detector;
pub(crate) use layers::thicknesses;
pub(crate) use pair::{Kind, Pair};
pub(super) use pair::{Sighting, TUNING, Touch};
pub(crate) use start::check_start;
pub(crate) use surfaces::{Surfaces, Thicknesses};
