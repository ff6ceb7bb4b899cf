//! The fixed sparsity pattern of a step's matrix.

use super::blocks::{BlockPattern, Sweep};
use super::direct::Analysis;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// The upper triangle by columns, each of which ends in its diagonal entry.
#[derive(Debug)]
pub(crate) struct Pattern {
    starts: Vec<u32>,
    pub(super) rows: Vec<u32>,
    /// How many unknowns are positions. They come before the arc lengths.
    pub positions: usize,
    pub(super) sweep: Sweep,
    /// Each for the positions' block and for the whole, made when first needed.
    blocks: [OnceLock<BlockPattern>; 2],
    analyses: [OnceLock<Option<Arc<Analysis>>>; 2],
}

impl Pattern {
    /// Column `c` has the rising `rows[starts[c]..starts[c + 1]]`.
    pub fn new(starts: Vec<u32>, rows: Vec<u32>, positions: usize, sweep: Sweep) -> Self {
        Self { starts, rows, positions, sweep, blocks: Default::default(), analyses: Default::default() }
    }

    /// The number of unknowns.
    pub fn size(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn column(&self, column: usize) -> Range<usize> {
        self.starts[column] as usize..self.starts[column + 1] as usize
    }

    pub(super) fn diagonal(&self, column: usize) -> usize {
        self.starts[column + 1] as usize - 1
    }

    /// The index of the entry that joins two unknowns, if there is one.
    pub fn index(&self, [first, second]: [usize; 2]) -> Option<usize> {
        let entries = self.column(first.max(second));
        Some(entries.start + self.rows[entries].binary_search(&(first.min(second) as u32)).ok()?)
    }

    /// The row and column of each entry.
    pub fn places(&self) -> impl Iterator<Item = (u32, u32)> + Clone {
        (0..self.size()).flat_map(|column| self.rows[self.column(column)].iter().map(move |&row| (row, column as u32)))
    }

    /// One unknown of each node that has any, in the order in which the incomplete factor eliminates the nodes.
    pub fn elimination_order(&self) -> impl Iterator<Item = usize> {
        self.sweep.nodes.iter().filter_map(|unknowns| unknowns.iter().flatten().next()).map(|&unknown| unknown as usize)
    }

    /// The symbolic Cholesky of the positions' block or of the whole; `None` if it is too large.
    pub fn analysis(&self, size: usize) -> Option<Arc<Analysis>> {
        let analyse = || {
            Analysis::new(self.starts[..=size].to_vec(), self.rows[..self.starts[size] as usize].to_vec()).map(Arc::new)
        };
        self.analyses[usize::from(size == self.size())].get_or_init(analyse).clone()
    }

    /// The positions' block or the whole, node by node.
    pub(super) fn blocks(&self, size: usize) -> &BlockPattern {
        let (side, entries) =
            (if size == self.positions { 3 } else { 5 }, self.places().take(self.starts[size] as usize));
        self.blocks[usize::from(size == self.size())]
            .get_or_init(|| BlockPattern::new(&self.sweep, size, side, entries))
    }

    /// The rows and values of a column's entries above the diagonal, and the diagonal entry.
    pub(super) fn entries<'m>(&self, matrix: &'m [f64], column: usize) -> (&[u32], &'m [f64], f64) {
        let above = self.column(column).start..self.diagonal(column);
        (&self.rows[above.clone()], &matrix[above.clone()], matrix[above.end])
    }

    /// `product = matrix × vector`.
    pub fn multiply(&self, matrix: &[f64], vector: &[f64], product: &mut [f64]) {
        for column in 0..self.size() {
            let (rows, entries, diagonal) = self.entries(matrix, column);
            let mut sum = diagonal * vector[column];
            for (&row, &entry) in rows.iter().zip(entries) {
                sum += entry * vector[row as usize];
                product[row as usize] += entry * vector[column];
            }
            product[column] = sum;
        }
    }
}
