//! The scenes that are built in. Figures are capsules whose ends follow a skeleton's joints.

use crate::geometry::Point;
use std::f64::consts::{FRAC_PI_2, PI, TAU};

pub(in crate::scene) const HUNG: &str = "cloth = { size = [1, 1], grid = [17, 17] }
grip = [{ edges = ['top'] }]
time = { frame = 0.016666666666666666, frames = 120 }";

pub(in crate::scene) const NAMES: [&str; 5] = ["banner", "cape", "curtain", "skirt", "swatch"];

const COMMON: &str = "solver = 'realtime'
material = 'flannel'
time = { frame = 0.016666666666666666, frames = 240 }
air.normal_drag = 0.6
air.tangent_drag = 0.05
cloth.self_contact = true
";

/// A square that drapes from its middle. The picture encoder knows fabrics by it.
const SWATCH: &str = "solver = 'realtime'
material = 'flannel'
cloth = { size = [0.3, 0.3], grid = [21, 21], down = [0, 1, 0] }
grip = [{ within = { center = [0.15, 0.15, 0], size = [0.07, 0.1, 1] } }]
air = { wind = [0.3, 0.2, 0], normal_drag = 1.2 }
time = { frame = 0.05, frames = 12 }";

/// Its outer grips gather it, and then wave it for ever.
const BANNER: &str = "cloth.size = [0.9, 0.9]
cloth.grid = [13, 13]
cloth.origin = [-0.45, 0, 1.4]
air.wind = [0.5, -1.5, 0]
grip = [
    { nodes = [[0, 0]], path = [[0, 0, 0, 0], [1, 0.12, 0, 0], [2, 0.12, 0.15, 0], [4, 0.12, -0.15, 0], [5, 0.12, 0, 0]], repeat = 1 },
    { nodes = [[0, 6]] },
    { nodes = [[0, 12]], path = [[0, 0, 0, 0], [1, -0.12, 0, 0], [2, -0.12, -0.15, 0], [4, -0.12, 0.15, 0], [5, -0.12, 0, 0]], repeat = 1 },
]
";

const FLOOR: &str = "[[obstacle]]\nplane = { point = [0, 0, 0], normal = [0, 0, 1] }\n";
/// The runner's speed (m/s), and the seconds of two strides.
const SPEED: f64 = 5.0;
const GAIT: f64 = 0.7;

pub(in crate::scene) fn scene(name: &str) -> Option<String> {
    let scene = match name {
        "cape" => cape(),
        "curtain" => curtain(),
        "banner" => BANNER.to_owned(),
        "skirt" => skirt(),
        "swatch" => return Some(SWATCH.to_owned()),
        _ => return None,
    };
    Some(format!("{COMMON}{scene}"))
}

/// Rises smoothly from 0 to 1 as `share` does.
fn ease(share: f64) -> f64 {
    (1.0 - (PI * share.clamp(0.0, 1.0)).cos()) / 2.0
}

/// The keys of a point's displacement over some seconds, 40 to the second.
fn path(seconds: f64, at: impl Fn(f64) -> Point) -> String {
    let key = |index: u32| {
        let (time, moved) = (f64::from(index) / 40.0, at(f64::from(index) / 40.0) - at(0.0));
        format!("[{time}, {:.5}, {:.5}, {:.5}]", moved.x, moved.y, moved.z)
    };
    format!("[{}]", (0..=(40.0 * seconds).round() as u32).map(key).collect::<Vec<_>>().join(", "))
}

/// One obstacle for each capsule that `figure` gives at a time. They repeat from the time `repeat`.
fn capsules(seconds: f64, repeat: f64, figure: impl Fn(f64) -> Vec<([Point; 2], f64)>) -> String {
    let capsule = |(index, (ends, radius)): (usize, ([Point; 2], f64))| {
        let [first, second] = [0, 1].map(|end| path(seconds, |time| figure(time)[index].0[end]));
        let ends = ends.map(<[f64; 3]>::from);
        format!(
            "[[obstacle]]\ncapsule = {{ ends = {ends:?}, radius = {radius} }}\nfriction = 0.3\npath = {first}\nend_path = {second}\nrepeat = {repeat}\n"
        )
    };
    figure(0.0).into_iter().enumerate().map(capsule).collect()
}

/// A limb that is swung forwards, towards +X, by an angle from hanging.
fn limb(length: f64, angle: f64) -> Point {
    Point::new(angle.sin(), 0.0, -angle.cos()) * length
}

/// Trunk and head, above the middle of the hips.
fn trunk(hips: Point) -> Vec<([Point; 2], f64)> {
    let above = |side: f64, height: f64| hips + Point::new(0.0, side, height);
    vec![
        ([above(0.0, 0.05), above(0.0, 0.45)], 0.115),
        ([above(-0.03, 0.0), above(0.03, 0.0)], 0.115),
        ([above(-0.17, 0.5), above(0.17, 0.5)], 0.07),
        ([above(0.0, 0.7), above(0.0, 0.75)], 0.095),
    ]
}

/// Two capsules from a joint, each with its length, angle and radius.
fn jointed(start: Point, [upper, lower]: [[f64; 3]; 2]) -> [([Point; 2], f64); 2] {
    let middle = start + limb(upper[0], upper[1]);
    [([start, middle], upper[2]), ([middle, middle + limb(lower[0], lower[1])], lower[2])]
}

/// A figure that reaches its speed in two gaits, and runs on for ever.
fn cape() -> String {
    let (start, seconds) = (2.0 * GAIT, 3.0 * GAIT);
    let hips = |time: f64| {
        let covered =
            if time < start { (time - (PI * time / start).sin() * start / PI) / 2.0 } else { time - start / 2.0 };
        Point::new(SPEED * covered, 0.0, 0.95 + 0.025 * ease(time / start) * (2.0 * TAU * time / GAIT).cos())
    };
    let figure = |time: f64| {
        let (effort, mut parts) = (ease(time / start), trunk(hips(time)));
        for side in [-1.0, 1.0] {
            let (swing, lift) = (TAU * time / GAIT).sin_cos();
            let (thigh, arm) = (effort * (0.15 + 0.6 * side * swing), -0.5 * effort * side * swing);
            let shin = thigh - effort * (0.8 + 0.65 * side * lift);
            parts.extend(jointed(hips(time) + Point::y() * (0.08 * side), [[0.45, thigh, 0.07], [0.43, shin, 0.055]]));
            let shoulder = hips(time) + Point::new(0.0, 0.21 * side, 0.48);
            parts.extend(jointed(shoulder, [[0.28, arm, 0.05], [0.26, arm + 1.5 * effort, 0.05]]));
        }
        parts
    };
    format!(
        "cloth.size = [0.7, 1.05]\ncloth.grid = [38, 56]\ncloth.origin = [-0.13, -0.35, 1.5]\ncloth.across = [0, 1, 0]\n\
         [[grip]]\nwithin = {{ center = [-0.13, 0, 1.5], size = [0.1, 0.4, 0.001] }}\npath = {}\nrepeat = {start}\n{FLOOR}{}",
        path(seconds, hips),
        capsules(seconds, start, figure)
    )
}

/// Five rings gather it in the first second, so that it hangs in folds.
fn curtain() -> String {
    let ring = |ring: u32| {
        let shift = path(1.0, |time| Point::x() * (0.07 * (2.0 - f64::from(ring)) * ease(time)));
        format!("[[grip]]\nnodes = [[0, {}]]\npath = {shift}\n", 10 * ring)
    };
    format!(
        "cloth.size = [1.2, 1.5]\ncloth.grid = [41, 51]\ncloth.origin = [-0.6, 0, 1.55]\nair.wind = [0.6, -2.94, 0]\n{}{FLOOR}",
        (0..5).map(ring).collect::<String>()
    )
}

/// A cone whose warp runs from the waist to the hem.
fn flared_skirt() -> String {
    const ROUND: usize = 72;
    const DOWN: usize = 32;
    let vertex = |node: usize| {
        let (share, (sine, cosine)) =
            ((node / ROUND) as f64 / DOWN as f64, (TAU * (node % ROUND) as f64 / ROUND as f64).sin_cos());
        let radius = 0.135 + 0.1 * share.sqrt() + 0.12 * share;
        format!("[{:.6}, {:.6}, {:.6}]", radius * cosine, radius * sine, 1.08 - 0.58 * share)
    };
    let corners: Vec<[[usize; 2]; 3]> = (0..ROUND * DOWN)
        .map(|cell| [[0, 0], [1, 0], [1, 1], [0, 1]].map(|[down, round]| [cell / ROUND + down, cell % ROUND + round]))
        .flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]])
        .collect();
    let triangles: Vec<_> =
        corners.iter().map(|places| places.map(|[row, column]| row * ROUND + column % ROUND)).collect();
    let uv = |[row, column]: [usize; 2]| [column as f32 / ROUND as f32, 1.0 - row as f32 / DOWN as f32];
    let uvs: Vec<_> = corners.iter().map(|places| places.map(uv)).collect();
    let vertices: Vec<String> = (0..ROUND * (DOWN + 1)).map(vertex).collect();
    format!("cloth.mesh = {{ vertices = [{}], triangles = {triangles:?}, uvs = {uvs:?} }}\n", vertices.join(", "))
}

/// A figure that sits down on a stool, stays, and gets up again.
fn skirt() -> String {
    let seconds = 7.0;
    let thigh = |time: f64| 0.94 * FRAC_PI_2 * (ease((time - 0.75) / 1.75) - ease((time - 4.75) / 1.75));
    let hips = |time: f64| Point::new(0.0, 0.0, 0.5) - limb(0.45, thigh(time));
    let figure = |time: f64| {
        let leg = |side: f64| {
            jointed(hips(time) + Point::y() * (0.08 * side), [[0.45, thigh(time), 0.07], [0.43, 0.0, 0.055]])
        };
        trunk(hips(time)).into_iter().chain(leg(-1.0)).chain(leg(1.0)).collect()
    };
    format!(
        "{}[[grip]]\nedges = ['top']\npath = {}\nrepeat = 0\n{FLOOR}\
         [[obstacle]]\nbox = {{ center = [-0.5, 0, 0.2], size = [0.36, 0.5, 0.4] }}\nfriction = 0.3\n{}",
        flared_skirt(),
        path(seconds, hips),
        capsules(seconds, 0.0, figure)
    )
}
