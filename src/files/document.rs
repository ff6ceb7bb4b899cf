//! TOML files, with errors that name the line, the key and the cure.

use crate::error::{BACKSLASHES, Error, Fault, Result, suggestion};
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

/// The version of scene, material and report files that this release writes.
pub(crate) const FORMAT_VERSION: i64 = 1;

/// Tables whose keys are the user's own names, and so keep their case.
const NAMED_BY_USER: [&str; 3] = ["yarn", "markers", "bounds"];

/// The text of a TOML file and where it came from.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub name: String,
    pub text: String,
}

impl Document {
    /// The keys, in lower case and without `version`, which is checked here.
    pub fn parse(&self) -> Result<Table> {
        let table = self.text.parse::<Table>().map_err(|error| self.syntax_error(&error))?;
        let mut table = lower_case_keys(table, "").map_err(|fault| self.blame(&fault))?;
        take_version(&mut table, "version").map_err(|fault| self.blame(&fault))?;
        if let Some(Value::Table(material)) = table.get_mut("material") {
            take_version(material, "material.version").map_err(|fault| self.blame(&fault))?;
        }
        Ok(table)
    }

    pub fn blame(&self, fault: &Fault) -> Error {
        let problem =
            if fault.key.is_empty() { fault.problem.clone() } else { format!("{}: {}", fault.key, fault.problem) };
        Error::input(self.place(self.offset_of(&fault.key)), problem)
    }

    fn place(&self, offset: Option<usize>) -> String {
        match offset.and_then(|offset| self.text.get(..offset)) {
            Some(before) => format!("{}, line {}", self.name, before.matches('\n').count() + 1),
            None => self.name.clone(),
        }
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map(|span| span.start);
        let before = offset.and_then(|offset| self.text.get(..offset)).unwrap_or_default();
        let line = self.text[before.rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or_default();
        let is_decimal_comma =
            |three: &[u8]| three[0].is_ascii_digit() && three[1] == b',' && three[2].is_ascii_digit();
        let cure = if line.contains(['“', '”', '‘', '’']) {
            "use straight quotes"
        } else if line.split('"').skip(1).step_by(2).any(|text| text.contains('\\')) {
            BACKSLASHES
        } else if !line.contains('[') && line.as_bytes().windows(3).any(is_decimal_comma) {
            "write numbers with a decimal point and no thousands separator"
        } else {
            "write `key = value`, with text in quotes and numbers without units"
        };
        let line: String = line.trim().chars().filter(|c| !c.is_control()).take(60).collect();
        Error::input(self.place(offset), format!("not valid TOML ({}) in `{line}`; {cure}", error.message().trim()))
    }

    /// Where the longest start of `key` that the text has is written.
    fn offset_of(&self, key: &str) -> Option<usize> {
        let root = DeValue::Table(DeTable::parse(&self.text).ok()?.into_inner());
        let (mut value, mut offset) = (&root, None);
        for part in key.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
            let child = match value {
                DeValue::Table(table) => {
                    table.iter().find(|(name, _)| name.get_ref().eq_ignore_ascii_case(part)).map(|(_, child)| child)
                }
                DeValue::Array(items) => part.parse().ok().and_then(|index: usize| items.get(index)),
                _ => None,
            };
            let Some(child) = child else { break };
            (value, offset) = (child.get_ref(), Some(child.span().start));
        }
        offset
    }
}

fn take_version(table: &mut Table, key: &str) -> Result<(), Fault> {
    match table.remove("version") {
        None | Some(Value::Integer(1..=FORMAT_VERSION)) => Ok(()),
        Some(Value::Integer(newer)) if newer > FORMAT_VERSION => Err(Fault::new(
            key,
            format!(
                "this file is version {newer} and this yarnfit reads up to version {FORMAT_VERSION}; upgrade yarnfit"
            ),
        )),
        Some(other) => {
            Err(Fault::new(key, format!("{other} is not a format version; write version = {FORMAT_VERSION}")))
        }
    }
}

fn lower_case_keys(table: Table, parent: &str) -> Result<Table, Fault> {
    fn inside(value: Value, path: &str) -> Result<Value, Fault> {
        Ok(match value {
            Value::Table(table) => Value::Table(lower_case_keys(table, path)?),
            Value::Array(items) => {
                Value::Array(items.into_iter().map(|item| inside(item, path)).collect::<Result<_, _>>()?)
            }
            other => other,
        })
    }
    let keeps_case = parent.rsplit('.').next().is_some_and(|name| NAMED_BY_USER.contains(&name));
    let mut lowered = Table::new();
    for (key, value) in table {
        let key = if keeps_case { key } else { key.to_lowercase() };
        let path = if parent.is_empty() { key.clone() } else { format!("{parent}.{key}") };
        if lowered.insert(key, inside(value, &path)?).is_some() {
            return Err(Fault::new(path, "is given twice, in different letter case; remove one"));
        }
    }
    Ok(lowered)
}

pub(crate) fn deserialize<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let key = error.path().to_string();
        let message = error.inner().message().trim();
        // serde puts the offending name and the expected ones in backquotes.
        let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let problem = match names.split_first() {
            Some((name, known)) if message.starts_with("unknown field") => {
                format!("unknown key; {}", suggestion(name, known))
            }
            Some((name, known)) if message.starts_with("unknown variant") => {
                format!("`{name}` is not a choice; {}", suggestion(name, known))
            }
            Some((name, _)) if message.starts_with("missing field") => format!("the key `{name}` is missing; add it"),
            _ => message
                .replace("f64", "a number")
                .replace("usize", "a whole number, 0 or more")
                .replace("sequence", "list"),
        };
        Fault::new(if key == "." { "" } else { &key }, problem)
    })
}

/// Splits `KEY=VALUE`. A value that is not TOML is text, since shells strip quotes.
pub(crate) fn parse_assignment(assignment: &str) -> Result<(&str, Value)> {
    let place = || format!("--set {assignment}");
    let parts = assignment.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
    let (key, value) = parts
        .filter(|(key, value)| !key.is_empty() && !value.is_empty())
        .ok_or_else(|| Error::input(place(), "write KEY=VALUE, such as air.wind=[0,2,0]"))?;
    match value.parse::<Value>() {
        Ok(value) => Ok((key, value)),
        Err(error) if value.starts_with(['[', '{', '"']) => {
            Err(Error::input(place(), format!("the value is not valid TOML ({})", error.message().trim())))
        }
        Err(_) => Ok((key, Value::String(value.to_owned()))),
    }
}

/// Sets a dotted key, making tables on the way. A number in the key is an index into a list.
pub(crate) fn set_key(root: &mut Value, key: &str, value: Value) -> Result<(), Fault> {
    let mut place = root;
    for part in key.split(['.', '[', ']']).filter(|part| !part.is_empty()) {
        place = match place {
            Value::Table(table) => table.entry(part).or_insert_with(|| Value::Table(Table::new())),
            Value::Array(items) => {
                let count = items.len();
                let named = [["x", "warp"], ["y", "weft"], ["z", "z"]].iter().position(|names| names.contains(&part));
                let item = named.or(part.parse().ok()).and_then(|index| items.get_mut(index));
                item.ok_or_else(|| {
                    Fault::new(key, format!("`{part}` is not an index into this list of {count}, counted from 0"))
                })?
            }
            _ => {
                return Err(Fault::new(
                    key,
                    format!("there is a single value where `{part}` would be; set that value whole"),
                ));
            }
        };
    }
    *place = value;
    Ok(())
}

/// The text of a scene's or a material's file.
pub(crate) fn versioned(keys: &impl serde::Serialize) -> String {
    let text = toml::to_string(keys).expect("a checked scene holds only what TOML can");
    format!("version = {FORMAT_VERSION}\n{text}")
}
