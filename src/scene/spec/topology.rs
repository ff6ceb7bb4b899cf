//! Which nodes a cloth has, how they are joined, and where they lie at rest.

use super::cut::{Cut, Pattern};
use super::garment::Garment;
use super::grid::Grid;
use super::pose::Pose;
use crate::error::Fault;
use crate::geometry::{Bounds, Point};
use crate::kernel::Scalar;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(crate) enum Topology {
    /// Warps and wefts that cross at the nodes of a grid.
    Lattice(Grid, Scale),
    /// Bundles that are cut to an outline.
    Cut(Arc<Cut>),
    /// Triangles in any arrangement.
    Mesh(Arc<Garment>),
}

/// What one line of a lattice stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    /// One real yarn, so that the material's spacing gives the cloth its size.
    Yarns,
    /// A *bundle*: all the real yarns in a strip of a cloth with this width and height (m).
    Bundles([f64; 2]),
}

impl Topology {
    pub fn bundles(size: [f64; 2], [columns, rows]: [usize; 2]) -> Self {
        Self::Lattice(Grid { columns, rows }, Scale::Bundles(size))
    }

    pub fn yarns([columns, rows]: [usize; 2]) -> Self {
        Self::Lattice(Grid { columns, rows }, Scale::Yarns)
    }

    /// The piece before any grip holds it.
    pub fn cut_to(pattern: Pattern) -> Result<Self, Fault> {
        let anywhere = Pose { origin: Point::zeros(), across: Point::x(), down: Point::y() };
        Ok(Self::Cut(Arc::new(Cut::new(pattern, &anywhere, |_| false)?)))
    }

    pub fn grid(&self) -> Option<Grid> {
        if let Self::Lattice(grid, _) = self { Some(*grid) } else { None }
    }

    pub fn cut(&self) -> Option<&Cut> {
        if let Self::Cut(cut) = self { Some(cut) } else { None }
    }

    pub fn garment(&self) -> Option<&Garment> {
        if let Self::Mesh(garment) = self { Some(garment) } else { None }
    }

    pub fn is_of_yarns(&self) -> bool {
        matches!(self, Self::Lattice(_, Scale::Yarns))
    }

    pub fn is_of_bundles(&self) -> bool {
        matches!(self, Self::Lattice(_, Scale::Bundles(_)))
    }

    pub fn nodes(&self) -> usize {
        match self {
            Self::Lattice(grid, _) => grid.nodes(),
            Self::Cut(cut) => cut.net.points.len(),
            Self::Mesh(garment) => garment.points.len(),
        }
    }

    /// Users name a node by its *address*, `[row, column]`, and node `n` of a cut piece or a mesh as `[0, n]`.
    /// This is the number of columns and of rows that addresses run through.
    pub fn address_range(&self) -> [usize; 2] {
        self.grid().map_or([self.nodes(), 1], |grid| [grid.columns, grid.rows])
    }

    pub fn node_at(&self, [row, column]: [usize; 2]) -> usize {
        row * self.address_range()[0] + column
    }

    pub fn address(&self, node: usize) -> [usize; 2] {
        self.grid().map_or([0, node], |grid| grid.place(node))
    }

    /// What a node is called as a marker.
    pub fn marker_name(&self, node: usize) -> String {
        let [row, column] = self.address(node);
        format!("r{row}c{column}")
    }

    /// How many vertices the user gave. A mesh's may be more than its nodes.
    pub fn vertices(&self) -> usize {
        self.garment().map_or(self.nodes(), |garment| garment.nodes.len())
    }

    /// The node that one of those vertices has become, unless it was dropped.
    pub fn node_of_vertex(&self, vertex: usize) -> Option<usize> {
        self.garment().map_or(Some(vertex), |garment| garment.nodes[vertex])
    }

    pub fn triangles(&self) -> Vec<[usize; 3]> {
        match self {
            Self::Lattice(grid, _) => grid.triangles().collect(),
            Self::Cut(cut) => cut.net.triangles(),
            Self::Mesh(garment) => garment.triangles.clone(),
        }
    }

    /// The texture coordinates at each corner of each triangle; none for a mesh that has none.
    pub fn uvs(&self) -> Vec<[[f64; 2]; 3]> {
        match self {
            Self::Lattice(grid, _) => grid.triangles().map(|nodes| nodes.map(|node| grid.uv(node))).collect(),
            Self::Cut(cut) => self.triangles().iter().map(|nodes| nodes.map(|node| cut.uv(node))).collect(),
            Self::Mesh(garment) => garment.uvs.clone(),
        }
    }

    /// The *pitch*: the distance between neighbouring columns, and between rows (m). `spacing` is
    /// that of the real yarns.
    pub fn pitch<S: Scalar>(&self, spacing: [S; 2]) -> [S; 2] {
        match self {
            Self::Lattice(_, Scale::Yarns) => spacing,
            Self::Lattice(grid, Scale::Bundles([width, height])) => {
                [width / (grid.columns - 1) as f64, height / (grid.rows - 1) as f64].map(S::from)
            }
            Self::Cut(cut) => [cut.net.pitch.x, cut.net.pitch.y].map(S::from),
            Self::Mesh(garment) => [S::from(garment.pitch); 2],
        }
    }

    /// Width and height at rest (m); for a mesh, the two longest sides of its box.
    pub fn size(&self, spacing: [f64; 2]) -> [f64; 2] {
        match self {
            Self::Lattice(grid, _) => {
                let pitch = self.pitch(spacing);
                [pitch[0] * (grid.columns - 1) as f64, pitch[1] * (grid.rows - 1) as f64]
            }
            Self::Cut(cut) => cut.size,
            Self::Mesh(garment) => {
                let Bounds { low, high } = Bounds::around(garment.points.iter().copied());
                (high - low).remove_row((high - low).imin()).into()
            }
        }
    }

    /// Where the nodes lie at rest in a pose.
    pub fn rest_points(&self, spacing: [f64; 2], pose: &Pose) -> Vec<Point> {
        match self {
            Self::Lattice(grid, _) => {
                let pitch = self.pitch(spacing);
                let place = |[row, column]: [usize; 2]| [column as f64 * pitch[0], row as f64 * pitch[1]];
                grid.places().map(|node| pose.place(place(node).into())).collect()
            }
            Self::Cut(cut) => cut.places().map(|place| pose.place(place)).collect(),
            Self::Mesh(garment) => garment.points.iter().map(|point| pose.place_vertex(point)).collect(),
        }
    }
}
