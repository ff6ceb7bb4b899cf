//! A number that warp and weft may share.

use crate::parameters::{Parameter, Visit};
use serde::{Deserialize, Serialize};

/// One value for both directions, or `[warp, weft]`. A number or an array of two converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or two as [warp, weft]")]
#[non_exhaustive]
pub enum Pair<T = f64> {
    /// Warp and weft share it, and a fit moves them together.
    Both(T),
    /// `[warp, weft]`.
    Each([T; 2]),
}

impl<T: Copy> Pair<T> {
    /// `[warp, weft]`.
    pub fn each(self) -> [T; 2] {
        match self {
            Self::Both(value) => [value; 2],
            Self::Each(values) => values,
        }
    }
}

impl Pair {
    pub(super) fn simplest([warp, weft]: [f64; 2]) -> Self {
        if warp == weft { Self::Both(warp) } else { Self::Each([warp, weft]) }
    }

    pub(super) fn map<T>(self, [both, warp, weft]: [Parameter; 3], visit: &mut Visit<'_, T>) -> Pair<T> {
        match self {
            Self::Both(value) => Pair::Both(visit(both, value)),
            Self::Each(values) => Pair::Each([visit(warp, values[0]), visit(weft, values[1])]),
        }
    }
}

impl From<f64> for Pair {
    fn from(value: f64) -> Self {
        Self::Both(value)
    }
}

impl From<[f64; 2]> for Pair {
    fn from(values: [f64; 2]) -> Self {
        Self::Each(values)
    }
}
