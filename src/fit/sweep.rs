//! The error over a grid of values, as one batch.

use super::estimation::Datasets;
use super::evaluation::{Evaluation, Stage};
use super::objective::{Objective, Wanted};
use super::space::Space;
use crate::capture::Recording;
use crate::error::{Error, Result};
use crate::parameters::{Named, Parameter};
use crate::scene::Scene;

const USUAL_COUNT: usize = 15;
const MOST_COUNT: usize = 1000;
/// The time step's error, as a share of the motion, where the scene asks for none.
const ACCURACY: f64 = 0.005;

/// The values that a sweep gives to one key.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Span {
    /// One of [`Scene::parameter_keys`].
    pub key: String,
    /// In the key's unit.
    pub values: Vec<f64>,
}

impl Span {
    /// `values` are in the parameter's unit.
    pub fn new(parameter: Parameter, values: impl IntoIterator<Item = f64>) -> Self {
        Self { key: parameter.to_string(), values: values.into_iter().collect() }
    }
}

/// Reads `KEY=LOW:HIGH` or `KEY=LOW:HIGH:COUNT`. The values have equal ratios if both ends are
/// positive, and equal differences if not. The count is 15 unless it is given.
impl std::str::FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (key, range) = text.split_once('=')?;
            let (low, high, count) = match range.split(':').map(str::trim).collect::<Vec<_>>()[..] {
                [low, high] => (low, high, USUAL_COUNT),
                [low, high, count] => (low, high, count.parse().ok().filter(|count| (2..=MOST_COUNT).contains(count))?),
                _ => return None,
            };
            let (low, high): (f64, f64) = (low.parse().ok()?, high.parse().ok()?);
            let value =
                |share: f64| if low > 0.0 { low * (high / low).powf(share) } else { low + (high - low) * share };
            let values = (0..count).map(|index| value(index as f64 / (count - 1) as f64)).collect();
            (low < high && (high - low).is_finite()).then(|| Self { key: key.trim().to_owned(), values })
        };
        parse().ok_or_else(|| {
            Error::input(
                text,
                "write KEY=LOW:HIGH or KEY=LOW:HIGH:COUNT, with LOW below HIGH and a count from 2 to 1000",
            )
        })
    }
}

/// The result of [`sweep`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sweep {
    /// What was varied.
    pub spans: Vec<Span>,
    /// The RMS error (m) at each point, or `None` where the run diverged. The first span runs fastest.
    pub errors: Vec<Option<f64>>,
    /// Repairs and assumptions.
    pub warnings: Vec<String>,
}

impl Sweep {
    /// The spans' values at one point.
    pub(crate) fn values(&self, point: usize) -> Vec<f64> {
        let mut rest = point;
        let next = |span: &Span| {
            let value = span.values[rest % span.values.len()];
            rest /= span.values.len();
            value
        };
        self.spans.iter().map(next).collect()
    }

    /// The point with the least error, and that error.
    pub(crate) fn best(&self) -> Option<(usize, f64)> {
        self.errors
            .iter()
            .enumerate()
            .filter_map(|(point, error)| Some((point, (*error)?)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// Compares `recordings` with the scene at every combination of one or two spans.
///
/// # Errors
/// If a key or a value is not the scene's to have, or a recording does not suit the scene.
pub fn sweep(scene: &Scene, recordings: &[Recording], spans: &[Span]) -> Result<Sweep> {
    if !(1..=2).contains(&spans.len()) || spans.iter().any(|span| span.values.len() < 2) {
        return Err(Error::input("sweep", "vary one or two keys, each over at least two values"));
    }
    let named: Vec<Named> = spans.iter().map(|span| Named::of_key(&span.key)).collect();
    let (scene, _) = scene.with_variables(&named)?;
    for Span { key, values } in spans {
        let range = scene.variable(&Named::of_key(key))?.range();
        if let Some(problem) = values.iter().find_map(|&value| range.complaint_in_scene(value)) {
            return Err(Error::input(key, problem));
        }
    }
    let scene = scene.edited(|spec| {
        spec.fit.free = named;
        spec.fit.bounds.clear();
    })?;
    let space = Space::new(&scene)?;
    let datasets = Datasets::new(&scene, recordings)?;
    let datasets = datasets.each();
    let objective = Objective::new(&scene, &space, &datasets, None)?;
    let substeps = objective.substeps(None, scene.spec.time.accuracy.unwrap_or(ACCURACY))?;

    let warnings = objective.contributions.iter().flat_map(|each| each.observation.warnings()).cloned().collect();
    let sweep = Sweep { spans: spans.to_vec(), errors: Vec::new(), warnings };
    let count = spans.iter().map(|span| span.values.len()).product();
    let points: Vec<_> = (0..count).map(|point| space.point(&sweep.values(point))).collect();
    let error = |evaluation: Result<Evaluation>| Some(objective.rms_error(&evaluation.ok()?));
    let errors = objective.at_each(&points, Stage { substeps, window: None }, Wanted::Residuals, error)?;
    Ok(Sweep { errors, ..sweep })
}
