//! Finds what touches, and how far points can move before anything crosses.

mod detector;
mod pair;
mod surfaces;

pub(super) use detector::Detector;
pub(super) use pair::{Pair, Touch};
pub(crate) use surfaces::{Surfaces, check_start};
