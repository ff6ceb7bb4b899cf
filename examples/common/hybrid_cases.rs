//! The scenes on which the hybrid solver is judged, and how. The study and the tests share them.

use std::f64::consts::TAU;
use yarnfit::{Result, Scene};

pub const COARSE: usize = 25;
pub const FINE: usize = 97;
pub const FRAME: f64 = 1.0 / 60.0;
/// Cloths are compared on a grid of this side.
const COMPARED: usize = 13;
/// Of each cloth (m).
const SIDE: f64 = 0.72;
const CRIMPED: &str = "{ twist = 0.8, crimp = [0.05, 0.03], yarn_width = 3e-4, \
    fabric = { weight = 180, threads_per_cm = 22, stretch = 250, bend = 6e-6, shear = 15 } }";
const FABRICS: [&str; 6] = ["silk", "cotton", "flannel", "denim", "leather", "crimped"];
pub const SCENES: [&str; 6] = ["ball", "table", "hang", "fold", "lift", "swing"];

pub type Frames = Vec<Vec<[f64; 3]>>;

#[derive(Clone, Copy)]
pub struct Case {
    pub fabric: &'static str,
    pub scene: &'static str,
}

/// A square grid's nodes, interpolated to the compared grid.
fn resampled(nodes: &[[f64; 3]]) -> Vec<[f64; 3]> {
    let own = nodes.len().isqrt();
    let split = |index: usize| {
        let place = (index * (own - 1)) as f64 / (COMPARED - 1) as f64;
        let cell = (place as usize).min(own - 2);
        [(cell, 1.0 + cell as f64 - place), (cell + 1, place - cell as f64)]
    };
    let at = |node: usize, axis: usize| {
        let corners =
            split(node / COMPARED).into_iter().flat_map(|row| split(node % COMPARED).map(|column| (row, column)));
        corners.map(|(row, column)| nodes[row.0 * own + column.0][axis] * row.1 * column.1).sum()
    };
    (0..COMPARED * COMPARED).map(|node| [0, 1, 2].map(|axis| at(node, axis))).collect()
}

/// A run's frames on the compared grid.
pub fn compared(scene: &Scene) -> Result<Frames> {
    Ok(yarnfit::simulate(scene)?.frames().map(|(_, nodes)| resampled(nodes)).collect())
}

fn square(a: &[f64; 3], b: &[f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum()
}

/// The mean squared distance (m²).
pub fn squared_error(frames: &[Vec<[f64; 3]>], truth: &[Vec<[f64; 3]>]) -> f64 {
    let squares = frames.iter().flatten().zip(truth.iter().flatten()).map(|(a, b)| square(a, b));
    squares.sum::<f64>() / (frames.len() * frames[0].len()) as f64
}

impl Case {
    /// Each scene with every other fabric, so that each fabric has three.
    pub fn calm() -> Vec<Self> {
        let of_scene =
            |(index, scene)| FABRICS.into_iter().skip(index % 2).step_by(2).map(move |fabric| Self { fabric, scene });
        SCENES.into_iter().enumerate().flat_map(of_scene).collect()
    }

    pub fn flags() -> Vec<Self> {
        ["cotton", "flannel", "denim"].map(|fabric| Self { fabric, scene: "flag" }).into()
    }

    /// In steps that carry the whole stiffness, which the usual ones do not on a fine grid.
    pub fn truth(&self, side: usize) -> Result<Scene> {
        let scene = self.scene(side, "realtime")?;
        let (sheet, stiffening) = (scene.sheet(), if self.fabric == "crimped" { 13.0 } else { 1.0 });
        let speed = ((stiffening * sheet.stretch[0].max(sheet.stretch[1]) + 2.0 * sheet.shear) / sheet.weight).sqrt();
        scene.with(&[format!("time.substeps={}", (1.5 * speed * FRAME * (side - 1) as f64 / SIDE).ceil())])
    }

    pub fn scene(&self, side: usize, solver: &str) -> Result<Scene> {
        let level = |height: f64| format!("cloth.down = [0, 1, 0]\ncloth.origin = [-0.35, -0.38, {height}]");
        let floor = "obstacle = [{ plane = { point = [0, 0, -0.001], normal = [0, 0, 1] } }]\ncloth.down = [0, 1, 0]";
        let last = side - 1;
        let rest = match self.scene {
            "ball" => level(0.21) + "\nobstacle = [{ sphere = { center = [0, 0, 0], radius = 0.2 }, friction = 0.6 }]",
            "table" => {
                level(0.005)
                    + "\nobstacle = [{ box = { center = [0, 0, -0.4], size = [0.5, 0.44, 0.8] }, friction = 0.6 }]"
            }
            "hang" => format!(
                "cloth.down = [0, 0.25, -1]\ngrip = [{{ vertices = [0], path = [[0, 0, 0, 0], [0.7, 0.12, 0, 0]] }}, {{ vertices = [{last}] }}]"
            ),
            "fold" => format!(
                "{floor}\ngrip = [{{ vertices = [0], path = [[0, 0, 0, 0], [0.6, 0.12, 0.12, 0.2], [1.2, 0.35, 0.35, 0.25], [1.8, 0.55, 0.55, 0.1]] }}]"
            ),
            "lift" => format!(
                "{floor}\ngrip = [{{ vertices = [{}], path = [[0, 0, 0, 0], [1.6, 0.05, 0.15, 0.45]] }}]",
                last / 2
            ),
            "swing" => format!(
                "grip = [{{ vertices = [0, {last}], path = [[0, 0, 0, 0], [0.5, 0.03, 0.18, 0], [1.1, 0, -0.1, 0.03], [1.5, 0, 0, 0]] }}]"
            ),
            _ => "grip = [{ edges = ['left'], sensor = true }]\nair.wind = [7.5, -0.5, 0]".to_owned(),
        };
        let material = if self.fabric == "crimped" { CRIMPED.to_owned() } else { format!("'{}'", self.fabric) };
        let frames = if self.scene == "flag" { 360 } else { 120 };
        Scene::from_toml(&format!(
            "solver = '{solver}'\nmaterial = {material}\nhybrid.detail = false\ncloth.size = [{SIDE}, {SIDE}]\n\
             cloth.grid = [{side}, {side}]\ncloth.thickness = 0.001\nair.normal_drag = 0.6\nair.tangent_drag = 0.03\n\
             time = {{ frame = {FRAME}, frames = {frames} }}\n{rest}"
        ))
    }

    /// The same cloth as a garment's mesh, which runs on triangles.
    pub fn garment(&self, solver: &str) -> Result<Scene> {
        let grid = self.scene(COARSE, solver)?;
        let start = yarnfit::simulate(&grid.with(&["time={frame=1e-6, frames=1}"])?)?;
        let vertices = start.frames().next().map(|(_, nodes)| nodes.to_vec()).unwrap_or_default();
        let uv = |node: usize| [(node % COARSE) as f64, (node / COARSE) as f64];
        let uvs = grid.triangles().iter().map(|triangle| triangle.map(uv)).collect();
        let unposed = grid.to_builder().origin([0.0; 3]).axes([1.0, 0.0, 0.0], [0.0, 0.0, -1.0]);
        unposed.mesh(vertices, grid.triangles(), uvs).build()
    }
}

/// A flag's frequency (Hz), its RMS amplitude (m) and its mean drag (N), after its first second. The frequency is that
/// of a sine with the same amplitude and the same RMS speed.
pub fn flapping(scene: &Scene) -> Result<[f64; 3]> {
    let (run, first) = (yarnfit::simulate(scene)?, 60);
    let frames: Frames = run.frames().skip(first).map(|(_, nodes)| resampled(nodes)).collect();
    let count = frames.len() as f64;
    let mean = |node: usize| [0, 1, 2].map(|axis| frames.iter().map(|nodes| nodes[node][axis]).sum::<f64>() / count);
    let amplitude = squared_error(&frames, &vec![(0..COMPARED * COMPARED).map(mean).collect(); frames.len()]).sqrt();
    let speed = squared_error(&frames[1..], &frames).sqrt() / FRAME;
    let drag = run.grip_loads().skip(first).map(|load| load.force[0]).sum::<f64>() / count;
    Ok([speed / amplitude / TAU, amplitude, drag])
}

/// The most that a side of any triangle is longer than at the start, as a share of that.
pub fn worst_strain(scene: &Scene) -> Result<f64> {
    let run = yarnfit::simulate(scene)?;
    let frames: Vec<&[[f64; 3]]> = run.frames().map(|(_, nodes)| nodes).collect();
    let of_side = |[from, to]: [usize; 2]| {
        let longest = frames.iter().map(|nodes| square(&nodes[from], &nodes[to])).fold(0.0, f64::max);
        (longest / square(&frames[0][from], &frames[0][to])).sqrt() - 1.0
    };
    Ok(scene.triangles().into_iter().flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]).map(of_side).fold(0.0, f64::max))
}
