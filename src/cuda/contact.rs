//! The fixed lists that the kernel's contact works from: every part of the cloth against every part of each obstacle.

use super::tables::{NONE, Tables};
use crate::geometry::Meeting;
use crate::solver::{Kind, Model, Pair};
use std::collections::BTreeSet;

/// For each node, the nodes that a pair can join it to, itself among them. Empty without contact.
pub(super) struct Rings(Vec<Vec<usize>>);

impl Rings {
    fn width(&self) -> usize {
        self.0.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The length of contact's rows of the matrix. A zero follows them.
    pub fn rows_len(&self) -> usize {
        9 * self.width() * self.0.len()
    }

    /// Where those have the value for two nodes, each with an axis; or else that zero.
    pub fn index(&self, [[node, first], [other, second]]: [[usize; 2]; 2]) -> usize {
        let place = self.0[node].iter().position(|&known| known == other);
        place.map_or(self.rows_len(), |place| (9 * place + 3 * first + second) * self.0.len() + node)
    }

    /// The pairs of different nodes that are joined.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        let of_node = |(node, ring): (usize, &Vec<usize>)| ring.iter().map(|&other| [node, other]).collect::<Vec<_>>();
        self.0.iter().enumerate().flat_map(of_node).filter(|[node, other]| node < other)
    }
}

/// The kernel has these in the same order.
fn kind_number(pair: &Pair) -> usize {
    match pair.kind {
        Kind::Between(Meeting::PointTriangle) => 0,
        Kind::Between(Meeting::EdgeEdge) => 1,
        Kind::Plane(_) => 2,
    }
}

/// Lists with one for each node, as a table that has the first of each, then the second, and so on.
fn interleaved<T: Copy>(lists: &[Vec<T>], missing: T) -> impl Iterator<Item = T> {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest).flat_map(move |place| lists.iter().map(move |list| list.get(place).copied().unwrap_or(missing)))
}

/// Declares contact's tables. Returns the rings, and the most pairs that a node is in.
pub(super) fn declare(tables: &mut Tables, model: &Model) -> (Rings, usize) {
    let nodes = if model.surfaces.is_some() { model.layout.nodes } else { 0 };
    let pairs: Vec<Pair> = model.surfaces.iter().flat_map(|surfaces| surfaces.pairs_with_obstacles()).collect();
    let (mut candidates, mut rings) = (vec![Vec::new(); nodes], vec![BTreeSet::new(); nodes]);
    for (number, pair) in pairs.iter().enumerate() {
        for (site, &node) in pair.points.iter().enumerate().filter(|&(_, &point)| point < nodes) {
            candidates[node].push([number, kind_number(pair), pair.surface - 1, site]);
            rings[node].extend(pair.points.into_iter().filter(|&point| point < nodes));
        }
    }
    let rings = Rings(rings.into_iter().map(Vec::from_iter).collect());
    tables.declare("HAS_CONTACT", model.surfaces.is_some());
    tables.add_named("PAIRS", pairs.iter().flat_map(|pair| pair.points));
    tables.add_named("CANDIDATES", interleaved(&candidates, [NONE; 4]).flatten());
    tables.add_named("CANDIDATE_COUNTS", candidates.iter().map(Vec::len));
    tables.declare("RING", rings.width());
    tables.add_named("RINGS", interleaved(&rings.0, NONE));
    declare_surfaces(tables, model, &pairs);
    (rings, candidates.iter().map(Vec::len).max().unwrap_or(0))
}

fn declare_surfaces(tables: &mut Tables, model: &Model, pairs: &[Pair]) {
    let obstacles = model.surfaces.as_ref().map_or(&[][..], |surfaces| &surfaces.surfaces[1..]);
    let mut list = String::new();
    for (number, surface) in obstacles.iter().enumerate() {
        let pair = pairs.iter().find(|pair| pair.surface == number + 1);
        let [clearance, reach] = pair.map_or([0.0; 2], |pair| [pair.clearance, pair.reach]);
        let [x, y, z] =
            if let Some(Kind::Plane(normal)) = pair.map(|pair| pair.kind) { normal.into() } else { [0.0; 3] };
        let (friction, parameter) = match surface.friction.index() {
            Some(index) => (0.0, index as isize),
            None => (surface.friction.value(&[]), -1),
        };
        list += &format!("{{{clearance:?}, {reach:?}, {{{x:?}, {y:?}, {z:?}}}, {friction:?}, {parameter}}}, ");
    }
    tables.declare("SURFACE_COUNT", obstacles.len());
    tables.declare("FIRMNESS", model.surfaces.as_ref().map_or(0.0, |surfaces| surfaces.firmness));
    tables.print(format_args!("#define EACH_SURFACE {list}"));
}
