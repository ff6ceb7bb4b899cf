//! One number of one scene.

use super::handle::Parameter;
use super::range::Range;
use crate::error::Fault;

/// Turns each number of a scene into something else.
pub(crate) type Visit<'a, T> = dyn FnMut(Parameter, f64) -> T + 'a;

/// A parameter that stands for a single number in some scene, with its value there.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub parameter: Parameter,
    pub value: f64,
}

impl Variable {
    /// Where `parameter` is among `variables`.
    pub fn position(variables: &[Self], parameter: &Parameter) -> Option<usize> {
        variables.iter().position(|variable| variable.parameter == *parameter)
    }

    pub fn range(&self) -> Range {
        self.parameter.range()
    }

    pub fn check(&self) -> Result<(), Fault> {
        self.range().complaint_in_scene(self.value).map_or(Ok(()), |problem| Err(Fault::new(&self.parameter, problem)))
    }

    /// The size of a large change in this value.
    pub fn scale(&self) -> f64 {
        match self.range() {
            Range::Signed { typical } => typical.max(self.value.abs()),
            Range::NonNegative { typical } if self.value == 0.0 => typical,
            _ => self.value,
        }
    }
}
