//! The forces that were measured on the grips.

use crate::geometry::Point;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ForceSample {
    /// In seconds.
    pub time: f64,
    pub grip: usize,
    /// What the cloth does to the grip (N).
    pub force: Point,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ForceLog {
    pub name: String,
    /// Without the rows that have a gap.
    pub samples: Vec<ForceSample>,
}
