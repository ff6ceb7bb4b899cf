//! Flat arrays, in and out.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;

pub type Given<'py> = PyReadonlyArrayDyn<'py, f64>;
pub type Flat<'py> = Bound<'py, PyArray1<f64>>;

/// A copy in row-major order, since Python may change the array once the GIL is released.
pub fn numbers(given: &Given<'_>) -> Vec<f64> {
    let view = given.as_array();
    view.as_slice().map_or_else(|| view.iter().copied().collect(), <[f64]>::to_vec)
}

pub fn points(given: &Given<'_>) -> Vec<[f64; 3]> {
    numbers(given).as_chunks().0.to_vec()
}

pub fn flat(py: Python<'_>, values: impl IntoIterator<Item = f64>) -> Flat<'_> {
    values.into_iter().collect::<Vec<_>>().into_pyarray(py)
}
