//! Parameters to and from their dotted keys.

use super::handle::Parameter;
use super::table::{Row, TABLE};
use crate::error::{Error, Result, suggestion};
use serde::{Deserialize, Serialize};
use std::fmt;

impl fmt::Display for Parameter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.row().key;
        match self {
            Self::YarnDensity(name) | Self::YarnStretch(name) | Self::YarnBend(name) => {
                formatter.pad(&key.replace('*', name))
            }
            Self::ObstacleFriction(number) => formatter.pad(&key.replace('*', &number.to_string())),
            _ => formatter.pad(key),
        }
    }
}

/// The parameter of `row`, if `key` is its key.
fn matching(row: &Row, key: &str) -> Option<Parameter> {
    let Some((before, after)) = row.key.split_once('*') else {
        return (row.key == key).then(|| row.parameter.clone());
    };
    let name = key.strip_prefix(before)?.strip_suffix(after)?;
    Some(match row.parameter {
        Parameter::YarnDensity(_) => Parameter::YarnDensity(name.to_owned()),
        Parameter::YarnStretch(_) => Parameter::YarnStretch(name.to_owned()),
        Parameter::YarnBend(_) => Parameter::YarnBend(name.to_owned()),
        _ => Parameter::ObstacleFriction(name.parse().ok()?),
    })
}

/// Also reads an index in brackets, and a component by its number: `air.wind[1]` and `air.wind.1`.
fn parse(key: &str) -> Option<Parameter> {
    let exactly = |key: &str| TABLE.iter().find_map(|row| matching(row, key));
    let dotted = key.replace('[', ".").replace(']', "");
    exactly(key).or_else(|| exactly(&dotted)).or_else(|| {
        let (whole, index) = dotted.rsplit_once('.')?;
        let whole = exactly(whole).filter(|whole| *whole != Parameter::EveryObstacleFriction)?;
        let mut components = TABLE.iter().filter(|row| row.parameter.whole().as_ref() == Some(&whole));
        Some(components.nth(index.parse().ok()?)?.parameter.clone())
    })
}

impl std::str::FromStr for Parameter {
    type Err = Error;

    fn from_str(key: &str) -> Result<Self> {
        parse(key).ok_or_else(|| {
            let known: Vec<&str> = TABLE.iter().map(|row| row.key).collect();
            Error::input(key, format!("this is not a value that can be estimated; {}", suggestion(key, &known)))
        })
    }
}

/// What a user's key names. A scene with an unknown key in `fit.free` can still be simulated, so
/// the key becomes an error where it is used, and not where it is read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) enum Named {
    Parameter(Parameter),
    Unknown(String),
}

impl Named {
    pub fn of_key(key: &str) -> Self {
        parse(key).map_or_else(|| Self::Unknown(key.to_owned()), Self::Parameter)
    }

    pub fn of_keys(keys: &[impl AsRef<str>]) -> Vec<Self> {
        keys.iter().map(|key| Self::of_key(key.as_ref())).collect()
    }

    pub fn parameter(&self) -> Option<&Parameter> {
        match self {
            Self::Parameter(parameter) => Some(parameter),
            Self::Unknown(_) => None,
        }
    }
}

impl fmt::Display for Named {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Parameter(parameter) => parameter.fmt(formatter),
            Self::Unknown(key) => key.fmt(formatter),
        }
    }
}

/// By key, so that a table is in one order whether it was read or built.
impl Ord for Named {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.to_string().cmp(&other.to_string())
    }
}

impl PartialOrd for Named {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl From<Parameter> for Named {
    fn from(parameter: Parameter) -> Self {
        Self::Parameter(parameter)
    }
}

impl From<String> for Named {
    fn from(key: String) -> Self {
        Self::of_key(&key)
    }
}

impl From<Named> for String {
    fn from(named: Named) -> Self {
        named.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_parameter_is_read_back_from_its_key() {
        let named = [Parameter::YarnBend("ne.40".to_owned()), Parameter::ObstacleFriction(12)];
        for parameter in TABLE.iter().map(|row| &row.parameter).chain(&named) {
            assert_eq!(parse(&parameter.to_string()).as_ref(), Some(parameter));
        }
    }

    #[test]
    fn a_component_may_be_named_by_its_index() {
        assert_eq!(parse("air.wind[1]"), Some(Parameter::WindY));
        assert_eq!(parse("material.fabric.bend.1"), Some(Parameter::WeftBend));
        assert_eq!(parse("obstacle[2].friction"), Some(Parameter::ObstacleFriction(2)));
        assert_eq!([parse("air.wind.3"), parse("air.normal_drag.0"), parse("obstacle.friction.0")], [None, None, None]);
    }
}
