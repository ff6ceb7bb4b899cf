//! A scene as the plain geometry that any engine takes. Lengths are in m.

use crate::geometry::{Beyond, Bounds, Facet, Panel, Point, longest_side, triangles_of_sides};
use crate::scene::{Body, Form, Grid, Keyframes, Motion, Obstacle, Pose, Scene, Shape, Spec, Topology};
use serde::Serialize;

/// A lip reaches out by this share of the side that it is on.
const LIP: f64 = 0.25;
/// A triangle's side is at least this share of its longest, where nodes can be moved.
const SHORTEST_SIDE: f64 = 0.05;
/// A triangle whose height is less than this share of its longest side is left out. MuJoCo's stiffness is NaN for some.
const SLIVER: f64 = 0.005;
/// Keys of a path that repeats are written out up to this time (s), and to this many.
pub(super) const LONGEST_PATH: f64 = 20.0;
const MOST_KEYS: usize = 10_000;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Layout {
    /// The cloth's nodes, and then the *lips*: held points beyond a clamped rim, which make an engine keep its slope.
    pub points: Vec<Point>,
    pub nodes: usize,
    /// Of the cloth that each point stands for (m²).
    pub areas: Vec<f64>,
    pub triangles: Vec<[usize; 3]>,
    /// Each triangle's corners as it was cut, along the weft and along the warp.
    pub flats: Vec<[[f64; 2]; 3]>,
    pub grips: Vec<Holder>,
    pub obstacles: Vec<Solid>,
    /// Unless it starts in its rest shape, and still.
    pub start: Option<Start>,
    pub gravity: [f64; 3],
    pub thickness: f64,
    pub self_contact: bool,
    /// With the lengths of a warp's segment and a weft's.
    #[serde(skip)]
    pub grid: Option<(Grid, [f64; 2])>,
    #[serde(skip)]
    pub pose: Pose,
    pub size: [f64; 2],
    /// The most that a node was moved to widen a triangle, and how many triangles were left out.
    #[serde(skip)]
    pub widened: f64,
    #[serde(skip)]
    pub slivers: usize,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Start {
    /// s.
    pub time: f64,
    /// How far each point is from its rest, and its velocity (m/s).
    pub shifts: Vec<Point>,
    pub velocities: Vec<Point>,
}

impl Start {
    /// The mean of a grip's nodes.
    pub fn shift_of(&self, grip: &Holder, nodes: usize) -> Point {
        let held = grip.points.iter().filter(|&&point| point < nodes);
        held.clone().map(|&node| self.shifts[node]).sum::<Point>() / held.count().max(1) as f64
    }
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Holder {
    pub centre: Point,
    pub points: Vec<usize>,
    pub holds_at_start: bool,
    /// Keys of `[t, dx, dy, dz]`, or none.
    pub path: Vec<[f64; 4]>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Solid {
    pub centre: Point,
    #[serde(flatten)]
    pub figure: Figure,
    pub friction: f64,
    /// Of one that is free (kg).
    pub mass: Option<f64>,
    pub path: Vec<[f64; 4]>,
}

/// From its centre.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "shape", rename_all = "lowercase")]
pub(super) enum Figure {
    Plane {
        normal: Point,
    },
    Sphere {
        radius: f64,
    },
    /// `end` is one end of its axis.
    Capsule {
        end: Point,
        radius: f64,
    },
    Box {
        size: Point,
    },
    /// The cloth keeps a `distance` from it.
    Mesh {
        vertices: Vec<Point>,
        triangles: Vec<[usize; 3]>,
        distance: f64,
        /// Of a bin, whose inside this mesh lies round.
        #[serde(skip)]
        inside: Option<Point>,
    },
}

fn keys_of(motion: &Motion) -> Vec<[f64; 4]> {
    let Some(Keyframes { keys, repeat }) = motion.path().filter(|path| !path.keys.is_empty()) else {
        return Vec::new();
    };
    let (mut all, last) = (keys.clone(), nalgebra::Vector4::from(keys[keys.len() - 1]));
    let Some(from) = *repeat else { return all };
    let next = keys.partition_point(|key| key[0] <= from).clamp(1, keys.len() - 1);
    let [before, after] = [next - 1, next].map(|index| nalgebra::Vector4::from(keys[index]));
    let round = last - before.lerp(&after, (from - before.x) / (after.x - before.x));
    while all[all.len() - 1][0] < LONGEST_PATH && all.len() < MOST_KEYS {
        let earlier = all[all.len() - (keys.len() - next)];
        all.push((nalgebra::Vector4::from(earlier) + round).into());
    }
    all
}

fn solid(obstacle: &Obstacle, body: &Body) -> Solid {
    let core = &body.core.points()[..body.places()];
    let (Bounds { low, high }, radius) = (Bounds::around(core.iter().copied()), body.radius);
    let mut centre = (low + high) / 2.0;
    let figure = match body.form {
        Form::Plane(normal) => {
            centre += normal * radius;
            Figure::Plane { normal }
        }
        Form::Round if low == high => Figure::Sphere { radius },
        Form::Round => Figure::Capsule { end: core[1] - centre, radius },
        Form::Solid => Figure::Box { size: (high - low).add_scalar(2.0 * radius) },
        Form::Shell => Figure::Mesh {
            vertices: core.iter().map(|point| point - centre).collect(),
            triangles: body.core.triangles.clone(),
            distance: radius,
            inside: if let Shape::Bin(bin) = obstacle.shape { Some(bin.size.into()) } else { None },
        },
    };
    Solid { centre, figure, friction: obstacle.friction, mass: obstacle.mass(), path: keys_of(obstacle.motions()[0]) }
}

/// Some points that lie in a triangle's plane at rest, along the weft and the warp. Its own corners go anticlockwise.
fn flat(facet: &Facet, points: [Point; 3]) -> [[f64; 2]; 3] {
    let (a, [warp, weft]) = (facet.rest[0], facet.tangents(&facet.rest));
    points.map(|point| [-(point - a).dot(&weft), (point - a).dot(&warp)])
}

/// Moves nodes apart that nearly coincide, as they may on a cut piece's rim. Returns the largest move.
fn widen(points: &mut [Point], triangles: &[[usize; 3]]) -> f64 {
    let mut largest = 0.0_f64;
    for (nodes, side) in triangles.iter().flat_map(|nodes| [0, 1, 2].map(|side| (nodes, side))) {
        let (from, to) = (nodes[side], nodes[(side + 1) % 3]);
        let edge = points[to] - points[from];
        let lacking = (SHORTEST_SIDE * longest_side(nodes.map(|node| points[node])) - edge.norm()) / 2.0;
        if lacking > 0.0 {
            points[from] -= edge.normalize() * lacking;
            points[to] += edge.normalize() * lacking;
            largest = largest.max(lacking);
        }
    }
    largest
}

/// A grid's diagonals all go one way here, since engines that bend by hinges are too soft where they alternate.
fn panel(spec: &Spec, points: &[Point]) -> Panel {
    let (triangles, warp) = match spec.topology() {
        Topology::Mesh(_) => return spec.panel(&spec.pose()),
        Topology::Cut(_) => (spec.topology().triangles(), spec.pose_of_yarns(&spec.pose()).down),
        Topology::Lattice(grid, _) => {
            let cells =
                grid.places().filter(|&place| grid.beside(place, [1, 1]).is_some()).map(|place| grid.node(place));
            let halves = |top: usize| {
                [[top, top + grid.columns, top + grid.columns + 1], [top, top + grid.columns + 1, top + 1]]
            };
            (cells.flat_map(halves).collect(), spec.pose().down)
        }
    };
    let (corners, is_clamped) = (|index: usize| triangles[index].map(|node| points[node]), spec.clamped_nodes());
    Panel::new(points.len(), &triangles, corners, |_| warp, |node| is_clamped[node])
}

fn holders(spec: &Spec, points: &[Point]) -> Vec<Holder> {
    let (of_nodes, start) = (spec.grip_of_nodes(), spec.start_time());
    let holder = |index: usize| {
        let grip = &spec.grips[index];
        let held: Vec<usize> = if grip.is_timed() {
            spec.hold_of(index).0.into_iter().collect()
        } else {
            (0..spec.nodes()).filter(|&node| of_nodes[node] == Some(index)).collect()
        };
        let centre = held.iter().map(|&node| points[node]).sum::<Point>() / held.len().max(1) as f64;
        let centre = grip.held.within.filter(|_| held.is_empty()).map_or(centre, |region| region.center.into());
        Holder { centre, points: held, holds_at_start: grip.holds_between(start, start), path: keys_of(&grip.motion) }
    };
    (0..spec.grips.len()).map(holder).collect()
}

impl Layout {
    pub fn of(scene: &Scene) -> Self {
        let (spec, mut points) = (&scene.spec, scene.spec.rest_points(&scene.spec.pose()));
        let widened = spec.topology().cut().map_or(0.0, |_| widen(&mut points, &scene.triangles()));
        let (mut panel, [columns_apart, rows_apart]) = (panel(spec, &points), spec.pitch(&spec.material.yarns()));
        let (grid, areas, count) = (spec.topology().grid(), panel.node_areas(), panel.facets.len());
        let is_sliver = |facet: &Facet| 2.0 * facet.area < SLIVER * facet.longest_side().powi(2);
        panel.facets.retain(|facet| grid.is_some() || !is_sliver(facet));
        let mut layout = Self {
            nodes: points.len(),
            triangles: panel.facets.iter().map(|facet| facet.nodes).collect(),
            flats: panel.facets.iter().map(|facet| flat(facet, [0, 1, 2].map(|corner| facet.rest[corner]))).collect(),
            grips: holders(spec, &points),
            obstacles: spec
                .obstacles
                .iter()
                .zip(spec.bodies())
                .map(|(obstacle, (_, body))| solid(obstacle, &body))
                .collect(),
            start: None,
            gravity: spec.gravity,
            thickness: spec.thickness(),
            self_contact: spec.cloth.self_contact,
            grid: grid.map(|grid| (grid, [rows_apart, columns_apart])),
            pose: spec.pose(),
            size: spec.size(),
            slivers: count - panel.facets.len(),
            widened,
            areas,
            points,
        };
        if let Some(grid) = grid {
            // Triangles would give the four corners different masses.
            let share = |index: usize, count: usize| if index.is_multiple_of(count - 1) { 0.5 } else { 1.0 };
            let area = |[row, column]: [usize; 2]| {
                share(row, grid.rows) * share(column, grid.columns) * rows_apart * columns_apart
            };
            layout.areas = grid.places().map(area).collect();
        }
        layout.add_lips(&panel, &spec.grip_of_nodes());
        Self { start: layout.start_of(spec), ..layout }
    }

    fn start_of(&self, spec: &Spec) -> Option<Start> {
        let (saved, count) = (spec.cloth.saved.as_deref(), self.points.len());
        if saved.is_none() && spec.cloth.velocity.is_none() {
            return None;
        }
        let velocities = vec![spec.cloth.first_velocity().into(); count];
        let mut start = Start { time: spec.start_time(), shifts: vec![Point::zeros(); count], velocities };
        for (node, rest) in spec.rest_points(&self.pose).into_iter().enumerate() {
            start.shifts[node] = saved.map_or(rest, |saved| saved.positions[node].into()) - rest;
            if let Some(&velocity) = saved.and_then(|saved| saved.velocities.get(node)) {
                start.velocities[node] = velocity.into();
            }
        }
        for grip in self.grips.iter().filter(|grip| grip.holds_at_start) {
            let shift = start.shift_of(grip, self.nodes);
            grip.points
                .iter()
                .for_each(|&point| (start.shifts[point], start.velocities[point]) = (shift, Point::zeros()));
        }
        Some(start)
    }

    fn add_lips(&mut self, panel: &Panel, grip_of_nodes: &[Option<usize>]) {
        let sharing = triangles_of_sides(&self.triangles);
        for (facet, side) in panel.facets.iter().flat_map(|facet| [0, 1, 2].map(|side| (facet, side))) {
            let [from, to, far] = [0, 1, 2].map(|step| facet.nodes[(side + step) % 3]);
            let (Beyond::Clamp(outward), Some(grip), None) =
                (facet.hinges[side].beyond, grip_of_nodes[from], grip_of_nodes[far])
            else {
                continue;
            };
            if sharing[&[from.min(to), from.max(to)]].len() == 1 {
                let tip = |from: Point, to: Point| (from + to) / 2.0 + outward * (LIP * (to - from).norm());
                let (start, end) = (facet.rest[side], facet.rest[(side + 1) % 3]);
                self.flats.push(flat(facet, [end, start, tip(start, end)]));
                self.triangles.push([to, from, self.points.len()]);
                self.grips[grip].points.push(self.points.len());
                self.points.push(tip(self.points[from], self.points[to]));
                self.areas.push(self.areas[from]);
            }
        }
    }

    /// The triangles, with pairs joined into a quad where the side that they share is the most on the bias of both.
    pub fn faces(&self) -> Vec<Vec<usize>> {
        let diagonal = |index: usize| {
            let flat = self.flats[index];
            let slant = |side: usize| {
                ((flat[side][0] - flat[(side + 1) % 3][0]) * (flat[side][1] - flat[(side + 1) % 3][1])).abs()
            };
            let side = (0..3).max_by(|&a, &b| slant(a).total_cmp(&slant(b))).unwrap_or(0);
            [0, 1, 2].map(|step| self.triangles[index][(side + step) % 3])
        };
        let sharing = triangles_of_sides(&self.triangles);
        let face = |index: usize| {
            let [from, to, far] = diagonal(index);
            let beside = sharing[&[from.min(to), from.max(to)]].iter().copied();
            match beside.map(|other| (other, diagonal(other))).find(|(_, theirs)| theirs[..2] == [to, from]) {
                Some((other, theirs)) => (index < other).then(|| vec![from, theirs[2], to, far]),
                None => Some(vec![from, to, far]),
            }
        };
        (0..self.triangles.len()).filter_map(face).collect()
    }

    /// The most that an edge at the start differs from its length as it was cut, as a share of that.
    pub fn first_strain(&self) -> f64 {
        let strain = |(nodes, flat): (&[usize; 3], &[[f64; 2]; 3]), from: usize, to: usize| {
            let cut = (flat[to][0] - flat[from][0]).hypot(flat[to][1] - flat[from][1]);
            ((self.points[nodes[to]] - self.points[nodes[from]]).norm() / cut - 1.0).abs()
        };
        let triangles = self.triangles.iter().zip(&self.flats);
        triangles.flat_map(|triangle| [0, 1, 2].map(|side| strain(triangle, side, (side + 1) % 3))).fold(0.0, f64::max)
    }
}
