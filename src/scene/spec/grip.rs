//! What holds the cloth.

use super::motion::{Keyframes, Motion};
use super::obstacle::{Cuboid, Sphere};
use super::pose::Pose;
use super::topology::Topology;
use crate::files::choice;
use crate::geometry::{Bounds, Point};

/// A mesh's edge is all that lies within this share of its size from its furthest point.
const EDGE_DEPTH: f64 = 1e-3;
/// A jaw holds the nodes that lie within this share of a cell from it, since no tape is more exact.
const JAW_MARGIN: f64 = 0.1;
/// Times that differ by less (s) differ by rounding.
const INSTANT: f64 = 1e-9;

choice!(pub(crate) Edge { Top = "top", Bottom = "bottom", Left = "left", Right = "right" });

/// Holds some of the cloth's nodes. It stands still unless it is given a path or a marker.
#[derive(Clone, Debug)]
pub struct Grip {
    pub(crate) held: Selection,
    pub(crate) clamp: bool,
    pub(crate) is_sensor: bool,
    pub(crate) motion: Motion,
    /// Keys of `[t, rx, ry, rz]`, or none.
    pub(crate) turn: Vec<[f64; 4]>,
    /// The rotation vector (rad) by which its fingers have turned what they pinch, once it has been lifted.
    pub(crate) tilt: Option<[f64; 3]>,
    /// Two further markers, with which the one that it follows gives its turn too.
    pub(crate) pose: Option<[String; 2]>,
    /// When it takes hold, and when it lets go (s).
    pub(crate) from: Option<f64>,
    pub(crate) until: Option<f64>,
}

/// All nodes that any of these name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    /// `[row, column]` of each.
    pub nodes: Vec<[usize; 2]>,
    pub edges: Vec<Edge>,
    pub vertices: Vec<usize>,
    pub within: Option<Cuboid>,
    pub around: Option<Sphere>,
    /// The width and the height (m) of a patch round each of those, whose nodes are added.
    pub jaw: Option<[f64; 2]>,
}

impl Grip {
    fn of(held: Selection) -> Self {
        Self {
            held,
            clamp: false,
            is_sensor: false,
            motion: Motion::Fixed,
            turn: Vec::new(),
            tilt: None,
            pose: None,
            from: None,
            until: None,
        }
    }

    fn edge(edge: Edge) -> Self {
        Self::of(Selection { edges: vec![edge], ..Selection::default() })
    }

    /// Holds the first row, or a garment's highest rim.
    pub fn top() -> Self {
        Self::edge(Edge::Top)
    }

    /// Holds the last row, or a garment's lowest rim.
    pub fn bottom() -> Self {
        Self::edge(Edge::Bottom)
    }

    /// Holds the first column, or a garment's rim towards -X.
    pub fn left() -> Self {
        Self::edge(Edge::Left)
    }

    /// Holds the last column, or a garment's rim towards +X.
    pub fn right() -> Self {
        Self::edge(Edge::Right)
    }

    /// Holds nodes, each given as `[row, column]` from the top left.
    pub fn nodes(nodes: impl IntoIterator<Item = [usize; 2]>) -> Self {
        Self::of(Selection { nodes: nodes.into_iter().collect(), ..Selection::default() })
    }

    /// Holds a garment's vertices, counted from 0.
    pub fn vertices(vertices: impl IntoIterator<Item = usize>) -> Self {
        Self::of(Selection { vertices: vertices.into_iter().collect(), ..Selection::default() })
    }

    /// Holds the nodes that start in a box along the axes (m).
    pub fn within(center: [f64; 3], size: [f64; 3]) -> Self {
        Self::of(Selection { within: Some(Cuboid { center, size }), ..Selection::default() })
    }

    /// Holds the nodes that start within `radius` of a point (m).
    pub fn around(center: [f64; 3], radius: f64) -> Self {
        Self::of(Selection { around: Some(Sphere { center, radius }), ..Selection::default() })
    }

    /// Holds the cloth's slope too. Without this the cloth turns freely, as on a hinge.
    #[must_use]
    pub fn clamped(self) -> Self {
        Self { clamp: true, ..self }
    }

    /// Measures the force that the cloth exerts on it, for [`State::grip_forces`](crate::State::grip_forces).
    #[must_use]
    pub fn sensing(self) -> Self {
        Self { is_sensor: true, ..self }
    }

    /// Moves as the recorded marker with this name does.
    #[must_use]
    pub fn following(self, marker: impl Into<String>) -> Self {
        Self { motion: Motion::Follow(marker.into()), pose: None, ..self }
    }

    /// Moves and turns as the rigid body does on which three recorded `markers` sit.
    #[must_use]
    pub fn following_pose(self, markers: [impl Into<String>; 3]) -> Self {
        let [first, second, third] = markers.map(Into::into);
        Self { motion: Motion::Follow(first), pose: Some([second, third]), ..self }
    }

    /// Moves along a path.
    #[must_use]
    pub fn along(self, path: impl Into<Keyframes>) -> Self {
        Self { motion: Motion::along(path.into()), pose: None, ..self }
    }

    /// Turns about its own centre, by a rotation vector that is linear between keys of `[t, rx, ry, rz]` (s and rad).
    #[must_use]
    pub fn turning(self, keys: impl Into<Vec<[f64; 4]>>) -> Self {
        Self { turn: keys.into(), ..self }
    }

    /// Holds a patch of this width and height (m) round each of its nodes. At a corner or an edge, the patch lies inside the cloth.
    #[must_use]
    pub fn with_jaw(self, size: [f64; 2]) -> Self {
        Self { held: Selection { jaw: Some(size), ..self.held }, ..self }
    }

    /// Takes hold at this `time` (s). A box or a ball picks the nodes that are in it then, and the
    /// grip moves them from where they are.
    #[must_use]
    pub fn holding_from(self, time: f64) -> Self {
        Self { from: Some(time), ..self }
    }

    /// Lets go at this `time` (s).
    #[must_use]
    pub fn holding_until(self, time: f64) -> Self {
        Self { until: Some(time), ..self }
    }

    /// Whether it holds for part of the time only, so that its nodes count as free.
    pub(crate) fn is_timed(&self) -> bool {
        self.from.is_some() || self.until.is_some()
    }

    /// Whether it holds in a step between two times (s), or at one instant. It does if any of the step is within its own times.
    pub(crate) fn holds_between(&self, from: f64, to: f64) -> bool {
        let has_begun = self.from.is_none_or(|begins| to > begins + INSTANT || from >= begins - INSTANT);
        has_begun && self.until.is_none_or(|ends| from < ends - INSTANT)
    }

    /// Whether it follows a marker, and nothing else says how it is turned.
    pub(crate) fn can_tilt(&self) -> bool {
        self.motion.marker().is_some() && self.pose.is_none() && self.turn.is_empty() && !self.clamp && !self.is_timed()
    }

    /// Whether it neither moves nor turns.
    pub(crate) fn is_still(&self) -> bool {
        self.motion.is_fixed() && self.turn.is_empty()
    }

    /// Whether its box or its ball picks nodes as it takes hold, and not as the cloth rests.
    pub(crate) fn picks_late(&self) -> bool {
        self.from.is_some() && (self.held.within.is_some() || self.held.around.is_some())
    }
}

impl Selection {
    /// Whether a point lies in its box or its ball.
    pub fn has_in_region(&self, point: Point) -> bool {
        // Rounding must not decide about a node that lies on the rim.
        let is_around = |ball: Sphere| (point - Point::from(ball.center)).norm() <= ball.radius * (1.0 + 1e-12);
        self.within.is_some_and(|within| within.holds(point)) || self.around.is_some_and(is_around)
    }

    /// Its `nodes` with all in their jaws, given the `points` of a flat cloth that lies in a `pose`, and its `pitch` (m).
    pub(super) fn with_jaws(&self, nodes: Vec<usize>, points: &[Point], pose: &Pose, pitch: f64) -> Vec<usize> {
        let Some([width, height]) = self.jaw else { return nodes };
        let flat: Vec<Point> =
            points.iter().map(|at| Point::new(at.dot(&pose.across), at.dot(&pose.down), 0.0)).collect();
        let (Bounds { low, high }, half) = (Bounds::around(flat.iter().copied()), Point::new(width, height, 0.0) / 2.0);
        let patch = |&node: &usize| {
            let centre = flat[node].inf(&(high - half)).sup(&(low + half));
            Bounds { low: centre - half, high: centre + half }.grown(JAW_MARGIN * pitch)
        };
        let patches: Vec<Bounds> = nodes.iter().map(patch).collect();
        (0..flat.len()).filter(|&node| patches.iter().any(|patch| patch.holds(&Bounds::around([flat[node]])))).collect()
    }

    /// The nodes that it names, some perhaps twice. `rest_points` is called only if the choice depends on them.
    pub(super) fn find(&self, topology: &Topology, rest_points: impl FnOnce() -> Vec<Point>) -> Vec<usize> {
        let (grid, has_region) = (topology.grid(), self.within.is_some() || self.around.is_some());
        let points = if grid.is_none() || has_region { rest_points() } else { Vec::new() };
        let Bounds { low, high } = Bounds::around(points.iter().copied());
        let depth = EDGE_DEPTH * (high - low).max();
        let is_on = |edge: Edge, node: usize| match (edge, grid) {
            (Edge::Top, Some(grid)) => grid.place(node)[0] == 0,
            (Edge::Bottom, Some(grid)) => grid.place(node)[0] == grid.rows - 1,
            (Edge::Left, Some(grid)) => grid.place(node)[1] == 0,
            (Edge::Right, Some(grid)) => grid.place(node)[1] == grid.columns - 1,
            (Edge::Top, None) => points[node].z >= high.z - depth,
            (Edge::Bottom, None) => points[node].z <= low.z + depth,
            (Edge::Left, None) => points[node].x <= low.x + depth,
            (Edge::Right, None) => points[node].x >= high.x - depth,
        };
        let on_edge = |&edge: &Edge| match topology.cut() {
            Some(cut) => match edge {
                Edge::Top => cut.is_on_edge(1, -1.0),
                Edge::Bottom => cut.is_on_edge(1, 1.0),
                Edge::Left => cut.is_on_edge(0, -1.0),
                Edge::Right => cut.is_on_edge(0, 1.0),
            },
            None => (0..topology.nodes()).map(|node| is_on(edge, node)).collect(),
        };
        let edges: Vec<Vec<bool>> = self.edges.iter().map(on_edge).collect();
        let is_in_region =
            |&node: &usize| edges.iter().any(|is_on| is_on[node]) || (has_region && self.has_in_region(points[node]));
        let listed = self.nodes.iter().map(|&address| topology.node_at(address));
        let vertices = self.vertices.iter().filter_map(|&vertex| topology.node_of_vertex(vertex));
        listed.chain(vertices).chain((0..topology.nodes()).filter(is_in_region)).collect()
    }
}
