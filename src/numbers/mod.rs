//! Small helpers on plain numbers: their statistics, and their text.

mod named;
mod root;
mod statistics;
mod text;

pub(crate) use named::{Named, named};
pub(crate) use root::root;
pub(crate) use statistics::{latin_hypercube, median, quantile, root_mean};
pub use text::sum_up;
pub(crate) use text::{first_few, number};
