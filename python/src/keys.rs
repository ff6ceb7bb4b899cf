//! Python's dicts, lists and arrays as the TOML that the library reads.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use toml::{Table, Value};

/// No file has its keys so deep, and a dict that holds itself would never end.
const DEEPEST: usize = 32;

/// A key whose value is `None` is left out.
fn table(place: &str, keys: &Bound<'_, PyMapping>, depth: usize) -> PyResult<Table> {
    let mut table = Table::new();
    for item in keys.items()? {
        let (key, given): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
        if !given.is_none() {
            let inner = if place.is_empty() { key.to_string() } else { format!("{place}.{key}") };
            table.insert(key.to_string(), value(&inner, &given, depth + 1)?);
        }
    }
    Ok(table)
}

fn value(place: &str, given: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    if depth > DEEPEST {
        return Err(PyTypeError::new_err(format!("{place}: is nested too deeply")));
    }
    if given.is_instance_of::<PyBool>() {
        return given.extract().map(Value::Boolean);
    } else if given.is_instance_of::<PyInt>() || given.is_instance_of::<PyFloat>() {
        return given.extract().map(Value::Integer).or_else(|_| given.extract().map(Value::Float));
    } else if given.is_instance_of::<PyString>() {
        return given.extract().map(Value::String);
    } else if given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>() {
        return given
            .try_iter()?
            .map(|item| value(place, &item?, depth + 1))
            .collect::<PyResult<_>>()
            .map(Value::Array);
    } else if let Ok(keys) = given.cast::<PyMapping>() {
        return table(place, keys, depth).map(Value::Table);
    }
    // Arrays, paths and materials.
    for method in ["tolist", "__fspath__", "to_dict"] {
        if given.hasattr(method)? {
            return value(place, &given.call_method0(method)?, depth + 1);
        }
    }
    let kind = given.get_type().name()?;
    Err(PyTypeError::new_err(format!("{place}: must be a number, text, a list, an array or a dict, not {kind}")))
}

#[pyfunction]
pub fn toml_document(keys: &Bound<'_, PyMapping>) -> PyResult<String> {
    Ok(table("", keys, 0)?.to_string())
}

#[pyfunction]
pub fn toml_value(key: &str, given: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(value(key, given, 0)?.to_string())
}
