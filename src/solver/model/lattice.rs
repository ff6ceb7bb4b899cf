//! The elements of a woven grid, as tables of handles.

use super::bodies::Bodies;
use super::layout::YARN_COLUMNS;
use crate::kernel::Elements;
use crate::material::{WARP, WEFT};
use crate::scene::{Grid, Spec};
use crate::solver::linear::Sweep;

/// Nodes in a band of rows, which one thread works through.
const BAND_NODES: usize = 256;

/// Handles of a segment: two nodes, their arc lengths, the kind of yarn and the direction.
pub(super) mod segment {
    pub const NODES: [usize; 2] = [0, 1];
    pub const ARCS: [usize; 2] = [2, 3];
    pub const KIND: usize = 4;
    pub const WAY: usize = 5;
}

/// Handles of a joint: three nodes along a yarn, the outer arc lengths, the kind and the direction.
pub(super) mod joint {
    pub const NODES: [usize; 3] = [0, 1, 2];
    pub const ARCS: [usize; 2] = [3, 4];
    pub const KIND: usize = 5;
    pub const WAY: usize = 6;
}

/// Handles of a node. All but `NODE` and `GRIP` are whole numbers, read through the constants.
pub(super) mod node {
    pub const NODE: usize = 0;
    pub const ROW: usize = 1;
    pub const COLUMN: usize = 2;
    pub const IS_FREE: usize = 3;
    pub const SLIDES: usize = 4;
    pub const GRIP: usize = 5;
}

/// Handles of an interior crossing: itself, its neighbours, and 1 where the warp is on top.
pub(super) mod crossing {
    pub const NODE: usize = 0;
    pub const ALONG_WARP: [usize; 2] = [1, 2];
    pub const ALONG_WEFT: [usize; 2] = [3, 4];
    pub const WARP_ON_TOP: usize = 5;
}

pub(super) struct Stencils<'a> {
    scene: &'a Spec,
    grid: Grid,
    grip_of_node: Vec<Option<usize>>,
    /// For each point, whether the solver finds its position.
    pub is_free: Vec<bool>,
    /// Variants of yarn in one direction: places in the repeat, or a bundle's inner and rim yarns.
    pub variants: usize,
}

impl<'a> Stencils<'a> {
    pub fn new(scene: &'a Spec, bodies: &Bodies) -> Self {
        let grid = scene.grid();
        let longest_repeat = scene.material.warp.len().max(scene.material.weft.len());
        let variants = if scene.is_true_yarn() { longest_repeat.clamp(1, grid.columns.max(grid.rows)) } else { 2 };
        let grip_of_node = scene.grip_of_nodes();
        let is_free =
            grip_of_node.iter().map(Option::is_none).chain(bodies.points.iter().map(|point| point.1)).collect();
        Self { scene, grid, grip_of_node, is_free, variants }
    }

    /// Direction, variant and whether the ends interlace, for each kind of yarn in table order.
    pub fn kinds(&self) -> impl Iterator<Item = (usize, usize, bool)> + use<> {
        let variants = self.variants;
        (0..4 * variants).map(move |kind| (kind / 2 / variants, kind / 2 % variants, kind % 2 == 1))
    }

    fn kind(&self, [row, column]: [usize; 2], way: usize, interlaces: bool) -> usize {
        let material = &self.scene.material;
        let (yarn, yarns, repeat) = match way {
            WARP => (column, self.grid.columns, material.warp.len()),
            _ => (row, self.grid.rows, material.weft.len()),
        };
        let variant =
            if self.scene.is_true_yarn() { yarn % repeat.max(1) } else { usize::from(yarn == 0 || yarn == yarns - 1) };
        ((way * self.variants + variant) * 2 + usize::from(interlaces)) * YARN_COLUMNS
    }

    /// The handle of a yarn's arc length at a node, counted from the start of a coordinate field.
    fn arc(&self, place: [usize; 2], way: usize) -> usize {
        (3 + way) * self.is_free.len() + self.grid.node(place)
    }

    fn segment(&self, first: [usize; 2], second: [usize; 2], way: usize) -> [usize; 6] {
        let [above, next_above] =
            [first, second].map(|[row, column]| self.scene.material.weave.warp_on_top(row, column));
        let kind = self.kind(first, way, above != next_above);
        [self.grid.node(first), self.grid.node(second), self.arc(first, way), self.arc(second, way), kind, way]
    }

    fn places_both_ways(&self) -> impl Iterator<Item = ([usize; 2], usize)> + use<> {
        self.grid.places().flat_map(|place| [(place, WARP), (place, WEFT)])
    }

    /// The elements that `element` gives for each place and each of some orientations. One may
    /// reach a row up and a row down from its place.
    fn at_places<const WIDTH: usize>(
        &self,
        orientations: usize,
        element: impl Fn([usize; 2], usize) -> Option<[usize; WIDTH]>,
    ) -> Elements {
        let (Grid { columns, rows }, element) = (self.grid, &element);
        let height = BAND_NODES.div_ceil(columns).max(3);
        let band = |first: usize| {
            let places = move || {
                (first..rows.min(first + height)).flat_map(move |row| (0..columns).map(move |column| [row, column]))
            };
            (0..orientations).flat_map(move |orientation| {
                let mut found: Vec<_> = places().map(|place| element(place, orientation)).collect();
                let is_sparse = 3 * found.iter().flatten().count() < found.len();
                found.truncate(found.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
                found.into_iter().skip_while(Option::is_none).filter(move |row| row.is_some() || !is_sparse)
            })
        };
        Elements::from_bands((0..rows).step_by(height).map(band))
    }

    pub fn segments(&self) -> Elements {
        self.at_places(2, |place, way| Some(self.segment(place, self.grid.along(place, way, 1)?, way)))
            .with_table(segment::KIND)
    }

    /// The segments of one direction that lead from a clamped node to a free one.
    pub fn clamped_segments(&self, way: usize) -> Elements {
        let is_clamped = self.scene.clamped_nodes();
        let clamped = self.grid.places().filter(|&place| is_clamped[self.grid.node(place)]);
        let leaving = |(place, steps): ([usize; 2], isize)| {
            let other = self
                .grid
                .along(place, way, steps)
                .filter(|&other| self.grip_of_node[self.grid.node(other)].is_none())?;
            Some(self.segment(place.min(other), place.max(other), way))
        };
        Elements::from_rows(clamped.flat_map(|place| [(place, -1), (place, 1)]).filter_map(leaving))
    }

    pub fn joints(&self) -> Elements {
        let grid = self.grid;
        let joint = |place, way| {
            let (before, after) = (grid.along(place, way, -1)?, grid.along(place, way, 1)?);
            let [first, middle, last] = [before, place, after].map(|place| grid.node(place));
            Some([first, middle, last, self.arc(before, way), self.arc(after, way), self.kind(place, way, false), way])
        };
        self.at_places(2, joint).with_table(joint::KIND)
    }

    /// Corners as (crossing, its warp neighbour, its weft neighbour), in groups that share the
    /// part of them that jams.
    pub fn corners(&self) -> [(f64, Elements); 2] {
        let (grid, weave, true_yarn) = (self.grid, &self.scene.material.weave, self.scene.is_true_yarn());
        let group = |jamming: bool| {
            self.at_places(4, |place, orientation| {
                let (down, across) = [(-1, -1), (-1, 1), (1, -1), (1, 1)][orientation];
                let (warp, weft) = (grid.along(place, WARP, down)?, grid.along(place, WEFT, across)?);
                let belongs = if true_yarn {
                    grid.is_interior(place) && weave.jams(place, warp[0], weft[1]) == jamming
                } else {
                    jamming
                };
                belongs.then(|| [place, warp, weft].map(|place| grid.node(place)))
            })
        };
        [(0.0, group(false)), (if true_yarn { 1.0 } else { weave.jamming_share }, group(true))]
    }

    pub fn springs(&self, span: [isize; 2]) -> Elements {
        Elements::from_rows(
            self.grid.places().filter_map(|place| Some([self.grid.node(place), self.grid.beside(place, span)?])),
        )
    }

    pub fn triangles(&self) -> Elements {
        self.at_places(4, |place @ [row, column], orientation| {
            let is_cell = row + 1 < self.grid.rows && column + 1 < self.grid.columns;
            (is_cell && (row + column) % 2 == orientation / 2).then(|| self.grid.cell(place)[orientation % 2])
        })
    }

    pub fn nodes(&self) -> Elements {
        self.at_places(1, |place @ [row, column], _| {
            let (node, slides) = (self.grid.node(place), usize::from(self.grid.is_interior(place)));
            let grip = self.grip_of_node[node];
            Some([node, row, column, usize::from(grip.is_none()), slides, 6 * grip.unwrap_or(self.scene.grip.len())])
        })
    }

    pub fn crossings(&self) -> Elements {
        let grid = self.grid;
        self.at_places(1, |place @ [row, column], _| {
            let (node, on_top) = (grid.node(place), self.scene.material.weave.warp_on_top(row, column));
            grid.is_interior(place)
                .then(|| [node, node - grid.columns, node + grid.columns, node - 1, node + 1, usize::from(on_top)])
        })
    }

    /// The coordinates that the solver finds, as indices into a coordinate field. Positions come
    /// first, node by node, so that they form a leading block of the matrix.
    pub fn unknowns(&self) -> (Vec<usize>, usize) {
        let (grid, nodes) = (self.grid, self.is_free.len());
        let free = (0..nodes).filter(|&node| self.is_free[node]);
        let mut unknowns: Vec<usize> = free.flat_map(|node| [0, 1, 2].map(|axis| axis * nodes + node)).collect();
        let positions = unknowns.len();
        if self.scene.is_true_yarn() {
            let sliding = self.places_both_ways().filter(|&(place, _)| grid.is_interior(place));
            unknowns.extend(sliding.map(|(place, way)| self.arc(place, way)));
        }
        (unknowns, positions)
    }

    /// The nodes from the first level down and from the last one up, and then those that keep the
    /// halves apart. On a grid, levels are rows: along every yarn this eliminates from the ends
    /// inwards, which makes no fill.
    pub fn sweep(&self, unknown_at: &[Option<u32>], levels: Option<&[usize]>) -> Sweep {
        let (grid, mut order) = (self.grid, (0..self.grid.nodes()).collect::<Vec<_>>());
        let level = |node: usize| levels.map_or(node / grid.columns, |levels| levels[node]);
        order.sort_by_key(|&node| level(node));
        // A yarn's joint spans three rows, and a sheet's stencil two levels.
        let middle = levels.map_or(grid.rows / 2, |_| level(order[order.len() / 2]));
        let first_apart = middle - usize::from(levels.is_none());
        let part = |node: usize| match level(node) {
            level if level < first_apart => (0, level as isize),
            level if level > middle => (1, -(level as isize)),
            level => (2, level as isize),
        };
        order.sort_by_key(|&node| part(node));
        let ends = [1, 2].map(|later| order.partition_point(|&node| part(node).0 < later));
        let unknowns =
            |node| std::array::from_fn(|component| *unknown_at.get(component * self.is_free.len() + node)?);
        let bodies = (grid.nodes()..self.is_free.len()).filter(|&point| self.is_free[point]);
        Sweep { nodes: order.into_iter().chain(bodies).map(unknowns).collect(), ends }
    }
}
