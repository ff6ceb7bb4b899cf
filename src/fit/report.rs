//! What `report.json` holds.

use crate::error::{Error, Result};
use crate::files::{FORMAT_VERSION, read_text};
use crate::least_squares::Stop;
use crate::material::Sheet;
use crate::parameters::Parameter;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

/// The values that a fit found, and how far to trust them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the file format.
    pub version: i64,
    /// The estimates by their dotted keys.
    pub parameters: BTreeMap<String, Estimate>,
    /// The RMS distance between simulated and recorded markers (m).
    pub rms_error: f64,
    /// The mean robust loss on the whole takes (m²), at the start and after each iteration.
    pub loss: Vec<f64>,
    /// Why the fit ended.
    pub stop: Stop,
    /// The fitted material as a sheet.
    pub sheet: Sheet,
    /// The time steps a frame at which the fit ended.
    pub substeps: usize,
    /// How well each fitted take is matched.
    pub takes: Vec<Score>,
    /// How well each take that was held out is predicted.
    pub validation: Vec<Score>,
    /// Values that show only together, in words.
    pub combinations: Vec<String>,
    /// Repairs, assumptions and doubts.
    pub warnings: Vec<String>,
    /// The keys in the order of [`Iteration::values`].
    pub keys: Vec<String>,
    /// The start and each iteration.
    pub history: Vec<Iteration>,
}

/// One fitted value, in its key's unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The best value.
    pub value: f64,
    /// The lower end of its 95% interval, if there is one.
    pub low: Option<f64>,
    /// The upper end of its 95% interval, if there is one.
    pub high: Option<f64>,
    /// Whether the takes pin the value down to within a factor of two.
    pub determined: bool,
    /// Where the fit started.
    pub start: f64,
    /// How far the value moved when the time step was halved.
    pub step_shift: Option<f64>,
    /// How far the value moves on a grid twice as fine; for bundles only.
    pub grid_shift: Option<f64>,
    /// An experiment that would determine a value that is not.
    pub experiment: Option<String>,
}

/// How well one take is matched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The recording's name.
    pub name: String,
    /// The RMS distance between simulated and recorded markers (m).
    pub rms_error: f64,
    /// The RMS distance of the recorded markers from where they start (m).
    pub rms_motion: f64,
}

/// The state of a fit after one iteration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iteration {
    /// The mean robust loss on the whole takes (m²).
    pub loss: f64,
    /// The RMS error on the whole takes (m).
    pub rms_error: f64,
    /// The free values.
    pub values: Vec<f64>,
    /// How many frames of motion were being fitted, if not all.
    pub window: Option<usize>,
    /// The time steps a frame.
    pub substeps: usize,
}

impl Report {
    /// The estimate of a parameter, if it was free. Where warp and weft have a value each, name one of them.
    pub fn estimate(&self, parameter: Parameter) -> Option<&Estimate> {
        self.parameters.get(&parameter.to_string())
    }

    /// Reads a `report.json` of this or any earlier release.
    ///
    /// # Errors
    /// If the file cannot be read, is no report, or is from a later release.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let invalid = |error: serde_json::Error| {
            Error::input(path.display(), format!("this is not a whole report.json ({error}); run the fit again"))
        };
        let keys: serde_json::Value = serde_json::from_str(&read_text(path)?).map_err(invalid)?;
        match keys["version"].as_i64() {
            Some(newer) if newer > FORMAT_VERSION => {
                Err(Error::input(path.display(), format!("this report is version {newer}; upgrade yarnfit to read it")))
            }
            _ => serde_json::from_value(keys).map_err(invalid),
        }
    }
}
