//! The text of a first scene, whatever kind of take it is for.

use crate::files::FORMAT_VERSION;
use crate::material::USUAL_TWIST;
use crate::scene::{Axis, Unit};

/// Simulated cells along the cloth's longer side, or a few more to put a node on each marker.
const CELLS: f64 = 12.0;

/// What the user has measured: in m, in kg, and the patch that a jaw holds in m.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub size: [f64; 2],
    pub mass: f64,
    pub jaw: Option<[f64; 2]>,
}

/// What a take says of its scene. The texts are lines of TOML.
pub(super) struct Draft {
    pub grid: [usize; 2],
    /// Further keys of the cloth, each with its line's end.
    pub cloth: String,
    /// The grips, and any obstacles.
    pub grips: String,
    pub unit: Unit,
    pub up: Axis,
    /// The line for a take without times.
    pub rate: Option<String>,
    /// Further keys of the recording.
    pub recording: String,
    /// Whether the grips' markers may have another clock than the cloth's.
    pub has_delay: bool,
}

fn quoted(name: &str) -> String {
    toml::Value::from(name).to_string()
}

/// A grip that holds the whole top edge and follows a `marker`.
pub(super) fn top_edge(marker: &str) -> String {
    format!("[[grip]]\nedges = [\"top\"]\nfollow = {}", quoted(marker))
}

impl Known {
    /// A grip for each node, which follows the marker beside it.
    pub fn grips(&self, held: &[([usize; 2], &str)]) -> String {
        let jaw = self.jaw.map_or("# jaw = [0.03, 0.03]".to_owned(), |jaw| format!("jaw = {jaw:?}"));
        let grip = |(index, &(node, marker)): (usize, &([usize; 2], &str))| {
            let meaning = if index == 0 { " # the width and the height of the patch that is held" } else { "" };
            format!("[[grip]]\nnodes = [{node:?}]\n{jaw}{meaning}\nfollow = {}", quoted(marker))
        };
        held.iter().enumerate().map(grip).collect::<Vec<_>>().join("\n\n")
    }

    /// The simulated columns and rows. They suit the jaw if there is one, and else a grid of so many `markers`.
    pub fn nodes(&self, markers: [usize; 2]) -> [usize; 2] {
        let Self { size, jaw, .. } = *self;
        [0, 1].map(|way| {
            let (wanted, between) = (CELLS * size[way] / size[0].max(size[1]), (markers[way] - 1) as f64);
            let usual =
                if between > 1.5 * wanted { wanted.ceil() } else { between * (wanted / between).ceil() }.max(2.0);
            let Some(share) = jaw.map(|jaw| jaw[way] / size[way]) else { return usual as usize + 1 };
            // A grid holds the whole cells within the jaw. That of half the cells, which the fit goes on to, counts most.
            let loss = |cells: usize| ((cells as f64 * share + 0.05).floor() / (cells as f64 * share) - 1.0).abs();
            let misfit = |&cells: &usize| loss(2 * cells) + 0.2 * loss(cells);
            let candidates = wanted.ceil().max(2.0) as usize..=(1.6 * wanted).ceil().max(2.0) as usize;
            candidates.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap_or(usual as usize) + 1
        })
    }
}

impl Draft {
    pub fn text(self, Known { size, mass, jaw }: Known) -> String {
        let Self { grid: [columns, rows], cloth, grips, unit, up, rate, recording, has_delay } = self;
        let weight = (1e6 * mass / (size[0] * size[1])).round() / 1e3;
        let rate = rate.map(|line| line + "\n").unwrap_or_default();
        let lags = if has_delay { "\n  \"recording.delay\"," } else { "" };
        // Only jaws fold the cloth on the bias in a way that the grid can follow.
        let twist = if jaw.is_some() { " \"material.twist\"," } else { "" };
        format!(
            r#"# Ready for `yarnfit fit`. Check the grips against how the cloth was held. Units are SI unless noted.
version = {FORMAT_VERSION}

[material]
weave = "plain"
twist = {USUAL_TWIST:?} # what is usual in real fabrics
damping = 0.002 # s; a start

[material.fabric]
weight = {weight:?} # g/m², from the scale. It stays fixed: motion shows only ratios to it.
threads_per_cm = 20.0 # a guess; it hardly matters at this size
stretch = {stretch:?} # N/m; a start. Write [warp, weft] to fit the directions apart.
bend = {bend:.1e} # N·m; a start
shear = {shear:?} # N/m; a start

[cloth]
size = [{width:?}, {height:?}]
grid = [{columns}, {rows}] # simulated nodes; the fit takes more if they matter
{cloth}
{grips}

[air]
normal_drag = 0.6 # kg/m³; a start
tangent_drag = 0.01
added_mass = 0.03 # kg/m² of air carried along; a start

[recording]
unit = "{unit}"
up = "{up}" # the axis of the file that points up
{rate}{recording}

[fit]
free = [
  "material.fabric.stretch", "material.fabric.bend", "material.fabric.shear",{twist}
  "material.damping", "air.normal_drag", "air.tangent_drag", "air.added_mass",{lags}
]
"#,
            stretch = (5.0 * weight).ceil(),
            bend = 1e-7 * weight,
            shear = (0.15 * weight).ceil(),
            width = size[0],
            height = size[1],
        )
    }
}
