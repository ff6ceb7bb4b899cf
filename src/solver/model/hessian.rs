//! Where each term's second derivatives go in the sparse matrix, worked out once.

use super::reader::Plan;
use crate::kernel::{Elements, Expr, Graph, Kernel, Pass, Slot};
use crate::solver::linear::Pattern;

/// A kernel whose `n`th output is the second derivative in the `n`th pair of coordinates.
pub(super) struct HessianDraft {
    kernel: Kernel,
    pairs: Vec<[Slot; 2]>,
}

impl HessianDraft {
    pub fn new<'g>(graph: &'g Graph, energy: Expr<'g>, slots: &[Slot], inputs: &[Expr<'g>]) -> Self {
        let entries = graph.hessian(energy, inputs);
        let outputs: Vec<_> =
            entries.iter().enumerate().map(|(index, &(.., entry))| (Slot::at(0, index), entry)).collect();
        Self {
            kernel: Kernel::compile(graph, &outputs, None),
            pairs: entries.iter().map(|&(i, j, _)| [slots[i], slots[j]]).collect(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Hessian {
    pub kernel: Kernel,
    /// Indices into the matrix's values. An entry of a held coordinate goes one past the last.
    pub places: Elements,
}

pub(super) fn place(
    drafts: Vec<HessianDraft>,
    terms: &[Pass],
    plan: &Plan<'_>,
    unknowns: &[usize],
    positions: usize,
) -> (Pattern, Vec<Hessian>) {
    let coordinates = plan.layout.next.coordinates.range();
    let mut unknown_at = vec![None; coordinates.len()];
    unknowns.iter().zip(0u32..).for_each(|(&index, unknown)| unknown_at[index] = Some(unknown));
    let entry = |term: &Pass, element: usize, pair: &[Slot; 2]| {
        let [a, b] = pair.map(|slot| unknown_at[term.elements.address(element, slot) - coordinates.start]);
        a.zip(b).map(|(a, b)| (a.min(b), a.max(b)))
    };

    let mut columns: Vec<Vec<u32>> = (0..unknowns.len() as u32).map(|diagonal| vec![diagonal]).collect();
    for (term, draft) in terms.iter().zip(&drafts) {
        for element in 0..term.elements.len() {
            for (row, column) in draft.pairs.iter().filter_map(|pair| entry(term, element, pair)) {
                let rows = &mut columns[column as usize];
                if let Err(position) = rows.binary_search(&row) {
                    rows.insert(position, row);
                }
            }
        }
    }
    let pattern = Pattern::new(columns, positions, plan.stencils.sweep(&unknown_at));

    let hessian = |(term, HessianDraft { kernel, pairs }): (&Pass, HessianDraft)| {
        let mut places = Elements::new(pairs.len());
        let mut row = Vec::new();
        for element in 0..term.elements.len() {
            row.clear();
            let index =
                |pair| entry(term, element, pair).map_or(pattern.len(), |(row, column)| pattern.index(row, column));
            row.extend(pairs.iter().map(index));
            places.push(&row);
        }
        Hessian { kernel, places }
    };
    let hessians = terms.iter().zip(drafts).map(hessian).collect();
    (pattern, hessians)
}
