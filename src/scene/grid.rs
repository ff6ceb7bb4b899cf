//! The nodes of a cloth and where they lie at rest.

use super::file::{Solver, Spec};
use crate::geometry::Bounds;
use crate::kernel::Scalar;
use crate::material::{WARP, Yarns};
use nalgebra::{Vector2, Vector3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grid {
    pub columns: usize,
    pub rows: usize,
}

impl Grid {
    pub fn nodes(self) -> usize {
        self.columns * self.rows
    }

    pub fn node(self, [row, column]: [usize; 2]) -> usize {
        row * self.columns + column
    }

    /// `[row, column]` of every node, in the nodes' order.
    pub fn places(self) -> impl Iterator<Item = [usize; 2]> {
        (0..self.rows).flat_map(move |row| (0..self.columns).map(move |column| [row, column]))
    }

    pub fn is_interior(self, [row, column]: [usize; 2]) -> bool {
        (1..self.rows - 1).contains(&row) && (1..self.columns - 1).contains(&column)
    }

    /// The crossing `steps` further along the warp or the weft, if there is one.
    pub fn along(self, mut place: [usize; 2], way: usize, steps: isize) -> Option<[usize; 2]> {
        // A warp runs through the rows and a weft through the columns, which is the order of a place.
        place[way] = place[way].checked_add_signed(steps)?;
        (place[0] < self.rows && place[1] < self.columns).then_some(place)
    }

    /// The node some rows down and columns across from `place`, if there is one.
    pub fn beside(self, place: [usize; 2], [down, across]: [isize; 2]) -> Option<usize> {
        Some(self.node(self.along(self.along(place, 0, down)?, 1, across)?))
    }

    /// A node's texture coordinates, from the bottom left.
    pub fn uv(self, node: usize) -> [f64; 2] {
        [
            (node % self.columns) as f64 / (self.columns - 1) as f64,
            1.0 - (node / self.columns) as f64 / (self.rows - 1) as f64,
        ]
    }

    /// The two triangles of the cell whose top left is `place`. The diagonals alternate.
    pub fn cell(self, place @ [row, column]: [usize; 2]) -> [[usize; 3]; 2] {
        let top_left = self.node(place);
        let (top_right, bottom_left, bottom_right) =
            (top_left + 1, top_left + self.columns, top_left + self.columns + 1);
        if (row + column) % 2 == 0 {
            [[top_left, bottom_left, bottom_right], [top_left, bottom_right, top_right]]
        } else {
            [[top_left, bottom_left, top_right], [top_right, bottom_left, bottom_right]]
        }
    }

    pub fn triangles(self) -> impl Iterator<Item = [usize; 3]> {
        Self { columns: self.columns - 1, rows: self.rows - 1 }.places().flat_map(move |place| self.cell(place))
    }

    /// The nodes round a point, with their bilinear weights. The point is given as shares of the
    /// width and the height.
    pub fn interpolation(self, [across, down]: [f64; 2]) -> [(usize, f64); 4] {
        let split = |share: f64, count: usize| {
            let position = share * (count - 1) as f64;
            let position = if (position - position.round()).abs() < 1e-9 { position.round() } else { position };
            let cell = (position.max(0.0) as usize).min(count - 2);
            (cell, position - cell as f64)
        };
        let ((column, right), (row, below)) = (split(across, self.columns), split(down, self.rows));
        let first = self.node([row, column]);
        [
            (first, (1.0 - right) * (1.0 - below)),
            (first + 1, right * (1.0 - below)),
            (first + self.columns, (1.0 - right) * below),
            (first + self.columns + 1, right * below),
        ]
    }
}

/// Where node (0, 0) lies, and the unit vectors along the rows and down the columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pose {
    pub origin: Vector3<f64>,
    pub across: Vector3<f64>,
    pub down: Vector3<f64>,
}

impl Pose {
    /// Where a point of the flat cloth lies, given in metres across and down.
    pub fn place(&self, flat: Vector2<f64>) -> Vector3<f64> {
        self.origin + self.across * flat.x + self.down * flat.y
    }

    /// The direction in which a warp or a weft runs.
    pub fn direction(&self, way: usize) -> Vector3<f64> {
        if way == WARP { self.down } else { self.across }
    }
}

/// A displacement as `[t, x, y, z]`, and the time from which it repeats.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Keys<'a> {
    pub keys: &'a [[f64; 4]],
    pub repeat: Option<f64>,
}

impl Spec {
    /// A garment's nodes are one row.
    pub fn grid(&self) -> Grid {
        let of_mesh = self.cloth.mesh.as_ref().map(|mesh| [mesh.points.len(), 1]);
        let [columns, rows] = of_mesh.or(self.cloth.yarns).or(self.cloth.grid).unwrap_or_default();
        Grid { columns, rows }
    }

    /// Whether each simulated yarn is a real one, which slides through its crossings.
    pub fn is_true_yarn(&self) -> bool {
        self.cloth.yarns.is_some() && self.solver() == Solver::Yarn
    }

    pub fn solver(&self) -> Solver {
        self.solver.unwrap_or(if self.cloth.mesh.is_some() { Solver::Sheet } else { Solver::Yarn })
    }

    /// The distance between neighbouring simulated warps, and between wefts (m).
    pub fn pitch<S: Scalar>(&self, yarns: &Yarns<S>) -> [S; 2] {
        let Grid { columns, rows } = self.grid();
        match self.cloth.size {
            Some([width, height]) => [width / (columns - 1) as f64, height / (rows - 1) as f64].map(S::from),
            None => self.cloth.mesh.as_ref().map_or(yarns.spacing, |mesh| [S::from(mesh.pitch); 2]),
        }
    }

    pub fn shortest_pitch(&self) -> f64 {
        let [across, down] = self.pitch(&self.material.yarns());
        across.min(down)
    }

    /// For all that can be moved from outside, the marker that it follows and its keys: each grip,
    /// then one that stands for no grip, then each obstacle, then each capsule's second end.
    pub fn movers(&self) -> impl Iterator<Item = (Option<&String>, Keys<'_>)> {
        let keys = |keys, repeat| Keys { keys, repeat };
        let grips = self.grip.iter().map(move |grip| (grip.follow.as_ref(), keys(&grip.path[..], grip.repeat)));
        let obstacles =
            self.obstacle.iter().map(move |obstacle| (obstacle.follow.as_ref(), keys(&obstacle.path, obstacle.repeat)));
        let ends = self.obstacle.iter().filter(|obstacle| obstacle.is_capsule()).map(move |obstacle| {
            (obstacle.follow.as_ref(), keys(obstacle.end_path.as_ref().unwrap_or(&obstacle.path), obstacle.repeat))
        });
        grips.chain([(None, keys(&[], None))]).chain(obstacles).chain(ends)
    }

    /// The number among [`Self::movers`] of what moves one of an obstacle's points.
    pub fn mover_of(&self, obstacle: usize, point: usize) -> usize {
        let capsules_before = self.obstacle[..obstacle].iter().filter(|other| other.is_capsule()).count();
        let is_second_end = point == 1 && self.obstacle[obstacle].is_capsule();
        self.grip.len() + 1 + if is_second_end { self.obstacle.len() + capsules_before } else { obstacle }
    }

    /// The markers that grips and obstacles follow.
    pub fn followed(&self) -> impl Iterator<Item = &String> {
        self.movers().take(self.grip.len() + 1 + self.obstacle.len()).filter_map(|(marker, _)| marker)
    }

    /// Width and height at rest (m); for a garment, the two longest sides of its box.
    pub fn size(&self) -> [f64; 2] {
        if let Some(Bounds { low, high }) =
            self.cloth.mesh.as_ref().map(|mesh| Bounds::around(mesh.points.iter().copied()))
        {
            let sides = (high - low).remove_row((high - low).imin());
            return sides.into();
        }
        let (grid, pitch) = (self.grid(), self.pitch(&self.material.yarns()));
        [pitch[0] * (grid.columns - 1) as f64, pitch[1] * (grid.rows - 1) as f64]
    }

    /// The pose that the file gives, with `down` made exactly square to `across`.
    pub fn pose(&self) -> Pose {
        let across = Vector3::from(self.cloth.across.unwrap_or([1.0, 0.0, 0.0])).normalize();
        let down = Vector3::from(self.cloth.down.unwrap_or([0.0, 0.0, -1.0]));
        let down = (down - across * across.dot(&down)).normalize();
        Pose { origin: self.cloth.origin.unwrap_or_default().into(), across, down }
    }

    /// For each node, the grip that holds it. One that moves wins over a fixed one.
    pub fn grip_of_nodes(&self) -> Vec<Option<usize>> {
        let grid = self.grid();
        let mut grips = vec![None; grid.nodes()];
        for (index, grip) in self.grip.iter().enumerate() {
            for place in self.held_by(grip) {
                let holder = &mut grips[grid.node(place)];
                if holder.is_none() || grip.follow.is_some() || !grip.path.is_empty() {
                    *holder = Some(index);
                }
            }
        }
        grips
    }
}
