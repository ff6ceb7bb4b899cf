//! Training for the hybrid solver: the laws of cells, those of triangles, and what recordings add to both.

use super::course::{Course, School};
use super::episodes::{Episode, Imitation};
use super::evolution::evolve;
use super::situation::Meshing;
use super::takes::Replay;
use crate::error::Result;
use crate::files::Weights;
use crate::realtime::hybrid::{BUILT_IN, LAYERS};

const EPISODES: usize = 330;
/// Fine-tuning takes this share of the episodes and of the updates, at half the rate.
const TUNING: f64 = 0.1;

fn course(name: &str, updates: usize, rate: f64) -> Course<'_> {
    Course { name, updates, members: 24, longest: 25.0, rate }
}

/// A network whose weights are all 0.
fn untrained(school: &School<'_>, (name, widths): (&str, [usize; 2])) -> Result<Weights> {
    let mut weights = Weights::default();
    weights.add_layers(name, &widths, 0.0, &mut school.random(name, usize::MAX))?;
    Ok(weights)
}

/// Trains the laws of cells and of triangles against fine cloth, from `weights`, or from nothing.
fn imitate(school: &School<'_>, weights: Option<Weights>) -> Result<Weights> {
    let [cells, triangles, _] = LAYERS;
    let (share, rate) = if weights.is_some() { (TUNING, 0.015) } else { (1.0, 0.03) };
    let some = |count: usize| (count as f64 * share) as usize;
    let episodes = Episode::all(school, school.scaled(some(EPISODES)))?;
    let mut weights = match weights {
        Some(weights) => weights,
        None => untrained(school, cells)?.with(&untrained(school, triangles)?),
    };
    for (name, updates, meshing) in [(cells.0, 600, Meshing::Cells), (triangles.0, 150, Meshing::Triangles)] {
        let exercises = Imitation::all(&episodes, meshing)?;
        weights = evolve(school, &course(name, some(updates), rate), &weights, &exercises)?;
    }
    Ok(weights)
}

/// A material or a recording refines the built-in weights.
pub(super) fn train(school: &School<'_>) -> Result<()> {
    let (options, recorded) = (school.options, LAYERS[2]);
    let replays: Vec<Replay> =
        options.recordings.iter().map(|(scene, recording)| Replay::new(scene, recording)).collect::<Result<_>>()?;
    let built_in = Weights::from_bytes("the built-in weights", BUILT_IN)?;
    let mut weights = match (&options.material, replays.is_empty()) {
        (Some(_), _) => imitate(school, Some(built_in))?,
        (None, true) => imitate(school, None)?,
        (None, false) => built_in,
    };
    if !replays.is_empty() {
        let start = weights.with(&untrained(school, recorded)?);
        weights = evolve(school, &course(recorded.0, 60, 0.03), &start, &replays)?;
    }
    weights.save(&school.folder.join("hybrid.safetensors"))
}
