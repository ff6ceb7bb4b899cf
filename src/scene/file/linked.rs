//! Keys that name a file. Each is replaced by what the file holds, so that a saved scene needs no other.

use super::curve::{Curve, read_curve};
use crate::error::{Error, Result};
use crate::files::{note_input, read_text, set_key};
use crate::geometry::Mesh;
use crate::material::{U3m, inline_weave};
use crate::scene::spec::{Saved, Written};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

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

/// Replaces the name of a draft in the scene's material.
pub(in crate::scene) fn inline_draft(keys: &mut Value, folder: &Path) -> Result<()> {
    keys.get_mut("material").and_then(Value::as_table_mut).map_or(Ok(()), |material| inline_weave(material, folder))
}

/// Replaces the name of a strip's curve by its rows, in the units that the file or the table names.
fn inline_curve(strip: &mut Table, folder: &Path) -> Result<()> {
    let Some(path) = strip.get("curve").and_then(Value::as_str).map(|name| folder.join(name)) else { return Ok(()) };
    let name = path.display().to_string();
    let Curve { samples, units } = read_curve(&name, &read_text(&path)?)?;
    let given = strip.entry("units").or_insert(vec![units[0].unwrap_or("m"), units[1].unwrap_or("N")].into());
    for (index, headed) in units.into_iter().enumerate() {
        if let Some((headed, given)) =
            headed.zip(given.get(index).and_then(Value::as_str)).filter(|(a, b)| !a.eq_ignore_ascii_case(b))
        {
            return Err(Error::input(
                name,
                format!("its heading says {headed}, and `units` says {given}; correct one of them"),
            ));
        }
    }
    strip.insert("curve".to_owned(), samples.into_iter().map(Vec::from).collect::<Vec<_>>().into());
    Ok(())
}

/// For a file that stays where it is, and is read later: a name that holds from any folder.
fn lasting_name(path: &Path) -> Result<String> {
    note_input(path)?;
    Ok(std::path::absolute(path).map_err(Error::file(path, "read"))?.display().to_string())
}

/// Photos and U3M files stay where they are. A U3M file gives
/// the fabric's weight, if the material has none. One that `export` wrote gives a whole material, if there is none.
fn inline_measurements(keys: &mut Value, folder: &Path) -> Result<()> {
    let anchor = |value: &mut Value| -> Result<()> {
        if let Value::String(name) = value {
            let path = folder.join(&name);
            *name = lasting_name(&path)?;
        }
        Ok(())
    };
    let mut u3m = None;
    for table in keys.get_mut("measurement").and_then(Value::as_array_mut).into_iter().flatten() {
        let photos = table.get_mut("drape").and_then(|drape| drape.get_mut("photos")?.as_array_mut());
        photos.into_iter().flatten().try_for_each(anchor)?;
        table.get_mut("strip").and_then(Value::as_table_mut).map_or(Ok(()), |strip| inline_curve(strip, folder))?;
        table.get_mut("u3m").map_or(Ok(()), anchor)?;
        u3m = u3m.or(table.get("u3m").and_then(Value::as_str).map(str::to_owned));
    }
    let weight = keys
        .get("material")
        .and_then(|material| material.get("yarn").or(material.get("fabric").and_then(|fabric| fabric.get("weight"))));
    let Some(path) = u3m.filter(|_| weight.is_none()) else { return Ok(()) };
    if let Some(keys) = keys.as_table_mut().filter(|keys| !keys.contains_key("material"))
        && let Some(mut simulated) = U3m::load(Path::new(&path))?.simulated
    {
        simulated.remove("version");
        keys.insert("material".to_owned(), simulated.into());
        return Ok(());
    }
    let weight = U3m::load_weight(Path::new(&path))?;
    set_key(keys, "material.fabric.weight", weight.into()).map_err(|fault| Error::input(fault.key, fault.problem))
}

/// Replaces a `start` that names a file by the `state` in that. A word that is neither a file nor like one is left as a choice.
fn inline_start(cloth: &mut Table, folder: &Path) -> Result<()> {
    let Some(name) = cloth.get("start").and_then(Value::as_str).filter(|name| !["flat", "settled"].contains(name))
    else {
        return Ok(());
    };
    let path = beside_or_here(folder, name);
    if path.is_file() || name.contains(['.', '/']) {
        let mut state = Value::from(path.display().to_string());
        inline(Some(&mut state), Path::new(""), Saved::read)?;
        cloth.remove("start");
        cloth.insert("state".to_owned(), state);
    }
    Ok(())
}

/// The file of this `name` in the scene's `folder`, or else in the current one, since `--set` may have named it.
fn beside_or_here(folder: &Path, name: &str) -> PathBuf {
    [folder.join(name), name.into()].into_iter().find(|path| path.is_file()).unwrap_or(folder.join(name))
}

pub(in crate::scene) fn inline_files(keys: &mut Value, folder: &Path) -> Result<()> {
    inline_draft(keys, folder)?;
    inline(keys.get_mut("cloth").and_then(|cloth| cloth.get_mut("mesh")), folder, Written::from_obj)?;
    keys.get_mut("cloth").and_then(Value::as_table_mut).map_or(Ok(()), |cloth| inline_start(cloth, folder))?;
    if let Some(Value::String(name)) = keys.get_mut("hybrid").and_then(|hybrid| hybrid.get_mut("weights")) {
        *name = lasting_name(&beside_or_here(folder, name))?;
    }
    inline_measurements(keys, folder)?;
    for obstacle in keys.get_mut("obstacle").and_then(Value::as_array_mut).into_iter().flatten() {
        inline(obstacle.get_mut("mesh"), folder, Mesh::from_obj)?;
    }
    let Some(control) = keys.get_mut("control") else { return Ok(()) };
    inline(control.get_mut("shape"), folder, |name, text| Ok(Mesh::from_obj(name, text)?.vertices))?;
    inline(control.get_mut("spread"), folder, intervals)
}
