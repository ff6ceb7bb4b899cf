//! The numbers of a scene that can be estimated.

use serde::{Deserialize, Serialize};

/// The values that a number may take. `typical` sets the scale where the number is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Range {
    Positive,
    NonNegative { typical: f64 },
    Signed { typical: f64 },
}

impl Range {
    /// What `value` must be, if it is not.
    pub fn complaint(self, value: f64) -> Option<String> {
        let needed = match self {
            _ if !value.is_finite() => "a finite number",
            Self::Positive if value <= 0.0 => "greater than 0",
            Self::NonNegative { .. } if value < 0.0 => "0 or more",
            _ => return None,
        };
        Some(format!("must be {needed}, not {value}"))
    }
}

/// Turns each number, given with its dotted key, into something else.
pub(crate) type Visit<'a, T> = dyn FnMut(&str, Range, f64) -> T + 'a;

/// One value for both directions, or `[warp, weft]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, or two as [warp, weft]")]
pub(crate) enum Pair<T> {
    Both(T),
    Each([T; 2]),
}

impl<T: Copy> Pair<T> {
    pub fn each(self) -> [T; 2] {
        match self {
            Self::Both(value) => [value; 2],
            Self::Each(values) => values,
        }
    }
}

impl Pair<f64> {
    pub fn simplest([warp, weft]: [f64; 2]) -> Self {
        if warp == weft { Self::Both(warp) } else { Self::Each([warp, weft]) }
    }

    pub fn map<T>(self, key: &str, range: Range, visit: &mut Visit<'_, T>) -> Pair<T> {
        match self {
            Self::Both(value) => Pair::Both(visit(key, range, value)),
            Self::Each([warp, weft]) => {
                Pair::Each([visit(&format!("{key}.warp"), range, warp), visit(&format!("{key}.weft"), range, weft)])
            }
        }
    }
}
