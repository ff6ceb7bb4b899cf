//! The values that a number may take.

use crate::error::Fault;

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

    /// Blames `key` for the first of `values` that is out of range.
    pub fn check(self, key: &str, values: impl IntoIterator<Item = f64>) -> Result<(), Fault> {
        match values.into_iter().find_map(|value| self.complaint(value)) {
            Some(problem) => Err(Fault::new(key, problem)),
            None => Ok(()),
        }
    }
}
