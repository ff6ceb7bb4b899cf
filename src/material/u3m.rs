//! A U3M material's physics: the raw curves of a Browzwear fabric analyser (FAB).

use crate::error::{Error, Result};
use crate::files::read_text;
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;

/// m in a centimetre, and N in a gram-force.
pub(crate) const CENTIMETRE: f64 = 0.01;
pub(crate) const GRAM_FORCE: f64 = 9.80665e-3;
/// The keys of the specimens, with their angles from the warp.
pub(crate) const DIRECTIONS: [(&str, f64); 3] = [("L", 0.0), ("B", 45.0), ("W", 90.0)];
/// Stretches, and buckles up and down. The buckle at 8 cm is left out: it shows the specimen's weight more than its bending.
const STRETCHES: [&str; 2] = ["S2", "S1"];
const BUCKLES: [&str; 2] = ["U1", "D1"];

pub(crate) struct FabTest {
    /// As the file has it, such as `B.S2`.
    pub key: String,
    /// Degrees from the warp, and m.
    pub angle: f64,
    pub width: f64,
    pub gauge: f64,
    /// Displacements from the gauge length (m), with their forces (N).
    pub samples: Vec<[f64; 2]>,
    pub is_buckle: bool,
}

pub(crate) struct U3m {
    /// g/m².
    weight: Option<f64>,
    pub is_knit: bool,
    pub tests: Vec<FabTest>,
    /// The keys of the material that the curves were simulated for, if `export` wrote them.
    pub simulated: Option<toml::Table>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    width: f64,
    length: f64,
    /// Each branch holds distances and forces in turn.
    samples_tree: Vec<Vec<f64>>,
}

fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read_text(path)?).map_err(|error| {
        Error::input(
            path.display(),
            format!("this is not a U3M file, which is JSON ({error}); unpack a .u3ma or .zip first"),
        )
    })
}

impl U3m {
    /// Reads a physics file, or a `.u3m` that names one.
    pub fn load(path: &Path) -> Result<Self> {
        let keys = read_json(path)?;
        match keys["material"]["physics"]["devices"]["fab"].as_str() {
            Some(name) => {
                let physics = path.with_file_name(name.replace('\\', "/"));
                Self::of_physics(&read_json(&physics)?, &physics)
            }
            None => Self::of_physics(&keys, path),
        }
    }

    /// In g/m².
    pub fn load_weight(path: &Path) -> Result<f64> {
        let problem = "has no weight in `raw_data.M`; give it in g/m², as `material.fabric.weight`";
        Self::load(path)?.weight.ok_or_else(|| Error::input(path.display(), problem))
    }

    fn of_physics(keys: &Value, path: &Path) -> Result<Self> {
        let (raw, mut tests) = (&keys["raw_data"], Vec::new());
        for (direction, angle) in DIRECTIONS {
            for kind in STRETCHES.into_iter().chain(BUCKLES).filter(|kind| !raw[direction][kind].is_null()) {
                let key = format!("{direction}.{kind}");
                let refuse = |problem: String| Error::input(path.display(), format!("raw_data.{key}: {problem}"));
                let Part { width, length, samples_tree } =
                    Part::deserialize(&raw[direction][kind]).map_err(|error| refuse(error.to_string()))?;
                if samples_tree.iter().any(|branch| branch.len() % 2 == 1) {
                    return Err(refuse("a branch of samplesTree has a distance without its force".to_owned()));
                }
                let pairs = samples_tree.iter().flat_map(|branch| branch.as_chunks().0);
                let samples: Vec<_> =
                    pairs.map(|&[distance, force]| [(distance - length) * CENTIMETRE, force * GRAM_FORCE]).collect();
                if !samples.is_empty() {
                    let (width, gauge) = (width * CENTIMETRE, length * CENTIMETRE);
                    tests.push(FabTest { key, angle, width, gauge, samples, is_buckle: BUCKLES.contains(&kind) });
                }
            }
        }
        if tests.is_empty() {
            let problem = "has no force curves; it needs a fabric analyser's `raw_data`, or to name a file that has";
            return Err(Error::input(path.display(), problem));
        }
        let category = keys["custom"]["browzwear"]["category"].as_str().unwrap_or_default();
        let unreadable =
            |error| Error::input(path.display(), format!("custom.yarnfit.material is no material: {error}"));
        let simulated = keys["custom"]["yarnfit"]["material"]
            .as_str()
            .map(str::parse::<toml::Table>)
            .transpose()
            .map_err(unreadable)?;
        Ok(Self {
            weight: raw["M"].as_f64().filter(|&weight| weight > 0.0),
            is_knit: category.starts_with("Knit"),
            simulated,
            tests,
        })
    }
}
