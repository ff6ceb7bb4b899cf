//! The numbers of a scene that have gradients: their handles, keys, units and ranges.

mod handle;
mod keys;
mod range;
mod table;
mod variable;

pub use handle::Parameter;
pub(crate) use keys::Named;
pub(crate) use range::Range;
pub(crate) use table::Property;
pub(crate) use variable::{Variable, Visit};
