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
    /// How far to trust the values, and why. A report from before there were verdicts has none.
    #[serde(flatten)]
    pub judgement: Option<Judgement>,
    /// The estimates by their dotted keys.
    pub parameters: BTreeMap<String, Estimate>,
    /// The RMS distance between the markers of the whole takes and their [prediction](crate::predict) (m), or 0 without takes.
    pub rms_error: f64,
    /// [`Iteration::loss`] at the start and after each iteration.
    pub loss: Vec<f64>,
    /// Why the fit ended.
    pub stop: Stop,
    /// The fitted material as a sheet.
    pub sheet: Sheet,
    /// The time steps a frame at which the fit ended, or 0 without takes.
    pub substeps: usize,
    /// How well each fitted take is matched.
    pub takes: Vec<Score>,
    /// How well each take that was held out is predicted.
    pub validation: Vec<Score>,
    /// The same for the forces on the grips, where takes have them. Its numbers are in newtons.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forces: Vec<Score>,
    /// How well each of the scene's measurements is matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<Agreement>,
    /// How well each measured force curve is matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<CurveScore>,
    /// Values that show only together, in words.
    pub combinations: Vec<String>,
    /// Repairs, assumptions and doubts.
    pub warnings: Vec<String>,
    /// The keys in the order of [`Iteration::values`].
    pub keys: Vec<String>,
    /// The start and each iteration.
    pub history: Vec<Iteration>,
}

/// A verdict with its reasons. In `report.json` both are keys of the report itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The worst that any of the reasons calls for.
    pub verdict: Verdict,
    /// What speaks against the values, as sentences, the gravest first.
    pub reasons: Vec<String>,
}

/// How far to trust a fit, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// No check found anything against the values that are determined.
    Trusted,
    /// The values may be further off than their intervals say.
    Doubtful,
    /// The values do not explain the data, or the data do not show them.
    Unusable,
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
    /// Whether the data pin the value down to within a factor of two.
    pub determined: bool,
    /// Where the fit started.
    pub start: f64,
    /// How far the value moved when the time step was halved.
    pub step_shift: Option<f64>,
    /// How far the value moved when the grid's cells were last halved; for bundles only.
    pub grid_shift: Option<f64>,
    /// An experiment that would determine a value that is not.
    pub experiment: Option<String>,
    /// Where the value came from, in a fit with measurements. Without them there is no prior.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

/// What a fitted value rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// Mostly the measurements and the takes.
    Measured,
    /// Those and the prior.
    Both,
    /// Mostly the prior, which is what real fabrics of this weight are like.
    Prior,
    /// Nothing shows it and it has no prior, so it is as it started.
    Start,
}

/// A measured number beside that of the fitted material.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Agreement {
    /// What was measured, with its unit.
    pub name: String,
    /// As the user gave it, or as the photos show it.
    pub measured: f64,
    /// As the lab's test of the fitted material gives it.
    pub predicted: f64,
    /// The standard deviation that the fit allowed it, or none if it was only compared.
    pub deviation: Option<f64>,
}

/// How well one force curve is matched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CurveScore {
    /// The test, with its angle and its size.
    pub name: String,
    /// The largest measured force, less the offset (N).
    pub peak: f64,
    /// The RMS difference between the measured and the fitted force (N), where a pulled strip is taut.
    pub rms_error: f64,
    /// The displacement at which the strip came taut (m).
    pub slack: f64,
    /// What the load cell read without a load (N).
    pub offset: f64,
    /// The share of the work of pulling that is lost in the curve's cycles, as measured and as fitted.
    pub lost_work: Option<[f64; 2]>,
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
    /// The RMS error that the markers' noise alone would give (m).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<f64>,
    /// The RMS error of a cloth that moves rigidly with its grips (m).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rigid_error: Option<f64>,
    /// The RMS of the constant offsets from their places that markers were allowed (m), if they were.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<f64>,
}

/// The state of a fit after one iteration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Iteration {
    /// The mean robust loss on the whole takes (m²). Without takes, it is the sum of the squared
    /// misses of the measurements and of the prior, each in its standard deviations.
    pub loss: f64,
    /// The RMS error on the whole takes (m).
    pub rms_error: f64,
    /// The free values.
    pub values: Vec<f64>,
    /// How many frames of motion were being fitted, if not all.
    pub window: Option<usize>,
    /// The time steps a frame, or 0 without takes.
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
