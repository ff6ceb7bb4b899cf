//! The library's errors as Python's exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use yarnfit::Error;

pyo3::import_exception!(yarnfit._errors, InputError);
pyo3::import_exception!(yarnfit._errors, DivergedError);
pyo3::import_exception!(yarnfit._errors, DeviceError);

pub fn raise(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Input { .. } => InputError::new_err(message),
        // PyO3 picks the subclass of `OSError` by the kind.
        Error::File { source, .. } => std::io::Error::new(source.kind(), message).into(),
        Error::Diverged { .. } => DivergedError::new_err(message),
        Error::Device { .. } => DeviceError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}

/// A result that Python reads back into its own types.
pub fn json(value: &impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(|error| PyRuntimeError::new_err(error.to_string()))
}
