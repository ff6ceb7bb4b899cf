//! The nodes of a cloth and where they lie at rest.

use super::SceneFile;
use super::file::{Edge, Grip};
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

    /// The nodes that `grip` holds, some perhaps twice.
    pub fn held_by(self, grip: &Grip) -> Vec<[usize; 2]> {
        let edge = |edge: &Edge| -> Vec<[usize; 2]> {
            match edge {
                Edge::Top => (0..self.columns).map(|column| [0, column]).collect(),
                Edge::Bottom => (0..self.columns).map(|column| [self.rows - 1, column]).collect(),
                Edge::Left => (0..self.rows).map(|row| [row, 0]).collect(),
                Edge::Right => (0..self.rows).map(|row| [row, self.columns - 1]).collect(),
            }
        };
        grip.nodes.iter().copied().chain(grip.edges.iter().flat_map(edge)).collect()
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

impl SceneFile {
    pub fn grid(&self) -> Grid {
        let [columns, rows] = self.cloth.yarns.or(self.cloth.grid).unwrap_or_default();
        Grid { columns, rows }
    }

    /// Whether each simulated yarn is a real one, which slides through its crossings.
    pub fn is_true_yarn(&self) -> bool {
        self.cloth.yarns.is_some()
    }

    /// The distance between neighbouring simulated warps, and between wefts (m).
    pub fn pitch<S: Scalar>(&self, yarns: &Yarns<S>) -> [S; 2] {
        let Grid { columns, rows } = self.grid();
        match self.cloth.size {
            Some([width, height]) => [width / (columns - 1) as f64, height / (rows - 1) as f64].map(S::from),
            None => yarns.spacing,
        }
    }

    pub fn shortest_pitch(&self) -> f64 {
        let [across, down] = self.pitch(&self.material.yarns());
        across.min(down)
    }

    /// For all that can be moved from outside, the marker that it follows and its keys: each grip,
    /// then one that stands for no grip, then each obstacle.
    pub fn movers(&self) -> impl Iterator<Item = (Option<&String>, &[[f64; 4]])> {
        let grips = self.grip.iter().map(|grip| (grip.follow.as_ref(), &grip.path[..]));
        grips
            .chain([(None, &[][..])])
            .chain(self.obstacle.iter().map(|obstacle| (obstacle.follow.as_ref(), &obstacle.path[..])))
    }

    /// The markers that grips and obstacles follow.
    pub fn followed(&self) -> impl Iterator<Item = &String> {
        self.movers().filter_map(|(marker, _)| marker)
    }

    /// Width and height at rest (m).
    pub fn size(&self) -> [f64; 2] {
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
            for place in grid.held_by(grip) {
                let holder = &mut grips[grid.node(place)];
                if holder.is_none() || grip.follow.is_some() || !grip.path.is_empty() {
                    *holder = Some(index);
                }
            }
        }
        grips
    }
}
