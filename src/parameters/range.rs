//! The values that a number may take.

use crate::error::Fault;

/// In SI units no number of a scene is larger, and none that must be positive is smaller than its inverse. A diamond has 1e12 Pa.
const ABSURD: f64 = 1e15;

/// `typical` sets the scale where the number is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Range {
    Positive,
    NonNegative { typical: f64 },
    Signed { typical: f64 },
}

impl Range {
    pub const NON_NEGATIVE: Self = Self::NonNegative { typical: 1.0 };
    pub const FINITE: Self = Self::Signed { typical: 1.0 };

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

    /// [`Self::complaint`], and that no cloth or scene has such a number. A batch may try one, and then diverges.
    pub fn complaint_in_scene(self, value: f64) -> Option<String> {
        let is_absurd = value.abs() > ABSURD || (self == Self::Positive && value < ABSURD.recip());
        let absurdity = || format!("is {value:e}, which is absurd; check its exponent and its unit");
        self.complaint(value).or_else(|| is_absurd.then(absurdity))
    }

    /// Blames `key` for the first of a scene's `values` that is out of range.
    pub fn check(self, key: &str, values: impl IntoIterator<Item = f64>) -> Result<(), Fault> {
        match values.into_iter().find_map(|value| self.complaint_in_scene(value)) {
            Some(problem) => Err(Fault::new(key, problem)),
            None => Ok(()),
        }
    }
}
