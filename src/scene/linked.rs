//! Keys that name a file. Each is replaced by what the file holds, so that a saved scene needs no other.

use super::garment::Written;
use crate::error::{Error, Result};
use crate::files::read_text;
use crate::geometry::Mesh;
use crate::material::Draft;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use toml::Value;

/// `read` takes a file's name and its text.
fn inline<T: Serialize>(
    value: Option<&mut Value>,
    folder: &Path,
    read: impl Fn(&str, &str) -> Result<T>,
) -> Result<()> {
    let Some((path, value)) = value.and_then(|value| Some((folder.join(value.as_str()?), value))) else {
        return Ok(());
    };
    let name = path.display().to_string();
    *value = Value::try_from(read(&name, &read_text(&path)?)?).map_err(|error| Error::input(name, error))?;
    Ok(())
}

/// The intervals of a fit's report, for the values that it determined.
fn intervals(name: &str, text: &str) -> Result<BTreeMap<String, [f64; 2]>> {
    #[derive(Deserialize)]
    struct Report {
        parameters: BTreeMap<String, Interval>,
    }
    #[derive(Deserialize)]
    struct Interval {
        low: Option<f64>,
        high: Option<f64>,
        determined: bool,
    }
    let report: Report = serde_json::from_str(text)
        .map_err(|error| Error::input(name, format!("this is not a fit's report.json ({error})")))?;
    let determined = report.parameters.into_iter().filter(|(_, interval)| interval.determined);
    Ok(determined.filter_map(|(key, interval)| Some((key, [interval.low?, interval.high?]))).collect())
}

/// A draft also gives the yarns' colours, and their spacing unless the material has its own.
pub(super) fn inline_weave(keys: &mut Value, folder: &Path) -> Result<()> {
    let Some(material) = keys.get_mut("material").and_then(Value::as_table_mut) else { return Ok(()) };
    let Some(name) = material.get("weave").and_then(Value::as_str).filter(|name| Draft::is_file(name, folder)) else {
        return Ok(());
    };
    let draft = Draft::load(folder.join(name))?;
    material.insert("weave".to_owned(), draft.rows().into());
    if draft.colours.iter().all(|colours| !colours.is_empty()) {
        let listed =
            draft.colours.iter().map(|colours| colours.iter().map(|colour| colour.to_vec()).collect::<Vec<_>>());
        material.entry("colours").or_insert(listed.collect::<Vec<_>>().into());
    }
    match (draft.spacing(), material.get_mut("fabric").and_then(Value::as_table_mut)) {
        (Some(spacing), Some(fabric)) => {
            _ = fabric.entry("threads_per_cm").or_insert(spacing.map(|gap| 0.01 / gap).to_vec().into())
        }
        (Some(spacing), None) => _ = material.entry("spacing").or_insert(spacing.to_vec().into()),
        (None, _) => {}
    }
    Ok(())
}

pub(super) fn inline_files(keys: &mut Value, folder: &Path) -> Result<()> {
    inline_weave(keys, folder)?;
    inline(keys.get_mut("cloth").and_then(|cloth| cloth.get_mut("mesh")), folder, Written::from_obj)?;
    // Weights stay in their file, under a name that holds from any folder.
    if let Some(Value::String(name)) = keys.get_mut("hybrid").and_then(|hybrid| hybrid.get_mut("weights")) {
        let path = [folder.join(&name), name.clone().into()]
            .into_iter()
            .find(|path| path.is_file())
            .unwrap_or(folder.join(&name));
        *name = std::path::absolute(&path).map_err(Error::file(&path, "read"))?.display().to_string();
    }
    for obstacle in keys.get_mut("obstacle").and_then(Value::as_array_mut).into_iter().flatten() {
        inline(obstacle.get_mut("mesh"), folder, Mesh::from_obj)?;
    }
    let Some(control) = keys.get_mut("control") else { return Ok(()) };
    inline(control.get_mut("shape"), folder, |name, text| Ok(Mesh::from_obj(name, text)?.vertices))?;
    inline(control.get_mut("spread"), folder, intervals)
}
