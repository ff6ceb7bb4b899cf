//! How the kernel stores the step's matrix.
//!
//! Each pair of joined nodes is kept once, by the earlier node, in one of its *slots*. In each slot a node has
//! at most one partner ahead and one behind, so that a product needs no search. Slot 0 is the node's own block.
//! An *entry* is one pair of components in one slot, and has a value for each node.

use super::tables::{NONE, ROW, Tables};
use crate::solver::Model;
use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Matrix {
    nodes: usize,
    /// Between two entries' values. Beyond the nodes' there is a zero.
    stride: usize,
    /// For each pair of joined nodes, with the earlier first.
    slots: BTreeMap<[usize; 2], usize>,
    /// The number of each slot's pairs of components.
    entries: BTreeMap<[usize; 3], usize>,
    /// For each of the model's sums of second derivatives, its index here, or `NONE` if it is of something held.
    of_sums: Vec<usize>,
}

/// A node and one of its components.
type Coordinate = [usize; 2];

/// On a lattice, one slot for each distance, whose entries are then alike. Otherwise each pair takes the first that is free.
fn choose_slots(pairs: BTreeSet<[usize; 2]>, is_lattice: bool) -> BTreeMap<[usize; 2], usize> {
    let distances: BTreeSet<usize> = pairs.iter().map(|[from, to]| to - from).chain([0]).collect();
    let (mut ahead, mut behind) = (BTreeSet::new(), BTreeSet::new());
    let slot = |pair @ [from, to]: [usize; 2]| {
        let is_free = |&slot: &usize| !ahead.contains(&(from, slot)) && !behind.contains(&(to, slot));
        let slot = match is_lattice || from == to {
            true => distances.range(..to - from).count(),
            false => (1..usize::MAX).find(is_free).expect("a node has few partners"),
        };
        ahead.insert((from, slot));
        behind.insert((to, slot));
        (pair, slot)
    };
    pairs.into_iter().map(slot).collect()
}

impl Matrix {
    pub fn new(model: &Model) -> Self {
        let (layout, nodes) = (&model.layout, model.layout.nodes);
        let coordinate = |unknown: u32| {
            let place = model.unknowns[unknown as usize];
            [place % layout.points, place / layout.points]
        };
        let joined = model.pattern.places().map(|(row, column)| [coordinate(row), coordinate(column)]);
        let diagonal = (0..nodes).flat_map(|node| (0..layout.dimension).map(move |axis| [[node, axis]; 2]));
        let all: Vec<[Coordinate; 2]> = joined.chain(diagonal).map(|[a, b]| [a.min(b), a.max(b)]).collect();
        let slots = choose_slots(all.iter().map(|[a, b]| [a[0], b[0]]).collect(), !model.assembly.diagonals.is_empty());
        let used: BTreeSet<[usize; 3]> = all.iter().map(|[a, b]| [slots[&[a[0], b[0]]], a[1], b[1]]).collect();
        let entries = used.into_iter().zip(0..).collect();
        let mut matrix = Self { nodes, stride: (nodes + 1).next_multiple_of(ROW), slots, entries, of_sums: Vec::new() };
        let mut of_sums = vec![NONE; model.assembly.len];
        for (&sum, &ends) in model.assembly.sources.iter().zip(&all) {
            of_sums[sum as usize] = matrix.index(ends);
        }
        matrix.of_sums = of_sums;
        matrix
    }

    /// The number of values.
    pub fn len(&self) -> usize {
        self.entries.len() * self.stride
    }

    /// Where the value for two coordinates is, or else a zero.
    pub fn index(&self, [a, b]: [Coordinate; 2]) -> usize {
        let ([from, first], [to, second]) = (a.min(b), a.max(b));
        let entry = self.slots.get(&[from, to]).and_then(|&slot| self.entries.get(&[slot, first, second]));
        entry.map_or(self.nodes, |entry| entry * self.stride + from)
    }

    /// Where one of the model's sums goes, if anywhere.
    pub fn index_of_sum(&self, sum: usize) -> Option<usize> {
        Some(self.of_sums[sum]).filter(|&index| index != NONE)
    }

    /// The pairs of different nodes that it joins.
    pub fn pairs(&self) -> impl Iterator<Item = [usize; 2]> {
        self.slots.keys().copied().filter(|[from, to]| from != to)
    }

    pub fn declare(&self, tables: &mut Tables, dimension: usize) {
        let (nodes, slots) = (self.nodes, self.slots.values().max().map_or(1, |last| last + 1));
        tables.declare("SLOTS", slots);
        tables.declare("STRIDE", self.stride);
        // Where a partner is missing, the value that is found is zero.
        let mut partners: Vec<usize> = (0..slots).flat_map(|_| (0..nodes).chain(vec![nodes; nodes])).collect();
        for (&[from, to], slot) in &self.slots {
            partners[2 * slot * nodes + from] = to;
            partners[(2 * slot + 1) * nodes + to] = from;
        }
        tables.add_named("PARTNERS", partners);
        let diagonal = |index: usize| self.index([[index % nodes, index / nodes]; 2]);
        tables.add_named("DIAGONAL", (0..dimension * nodes).map(diagonal));
        let list = self
            .entries
            .iter()
            .map(|([slot, first, second], number)| format!(" X({number}, {slot}, {first}, {second})"));
        tables.print(format_args!("#define EACH_MATRIX_ENTRY(X){}", list.collect::<String>()));
    }
}
