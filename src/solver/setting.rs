//! A parameter that is read outside the kernels.

use crate::parameters::{Parameter, Variable};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Setting {
    /// Its place among the model's variables.
    Free(usize),
    Fixed(f64),
}

impl Setting {
    /// `value` holds unless `parameter` is among `variables`.
    pub fn new(variables: &[Variable], parameter: &Parameter, value: f64) -> Self {
        Variable::position(variables, parameter).map_or(Self::Fixed(value), Self::Free)
    }

    pub fn index(self) -> Option<usize> {
        if let Self::Free(index) = self { Some(index) } else { None }
    }

    /// Given the values of the model's variables.
    pub fn value(self, values: &[f64]) -> f64 {
        match self {
            Self::Free(index) => values[index],
            Self::Fixed(value) => value,
        }
    }
}
