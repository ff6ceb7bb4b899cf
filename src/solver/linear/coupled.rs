//! The step's matrix with entries that contact adds outside its fixed pattern.

use super::direct::{Analysis, Direct};
use super::pattern::Pattern;
use super::solver::{LinearSolver, MOST_SHIFTS, SHIFT_GROWTH};
use crate::geometry::Point;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::lu::{NumericLu, factorize_symbolic_lu};
use faer::sparse::{SparseColMat, Triplet};
use faer::{Conj, MatMut, Par};
use nalgebra::{Matrix3, SMatrix};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The Hessian of a term on four points.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Coupling {
    pub points: [usize; 4],
    pub hessian: SMatrix<f64, 12, 12>,
}

impl Coupling {
    /// Of a term that depends on one weighted sum of the points, with `block` as its Hessian in that.
    pub fn through(points: [usize; 4], weights: [f64; 4], block: Matrix3<f64>) -> Self {
        Self {
            points,
            hessian: SMatrix::from_fn(|row, column| {
                weights[row / 3] * weights[column / 3] * block[(row % 3, column % 3)]
            }),
        }
    }

    fn block(&self, row: usize, column: usize) -> Matrix3<f64> {
        self.hessian.fixed_view::<3, 3>(3 * row, 3 * column).into()
    }

    /// `product += self × moves`.
    pub fn apply(&self, moves: &[Point], product: &mut [Point]) {
        (0..16).for_each(|both| {
            product[self.points[both / 4]] += self.block(both / 4, both % 4) * moves[self.points[both % 4]]
        });
    }
}

/// A pattern that also joins some pairs of points, each given by their first unknowns.
struct Widened {
    links: BTreeSet<(u32, u32)>,
    /// Where each entry of the fixed pattern is in it.
    places: Vec<usize>,
    direct: Direct,
}

pub(crate) struct Coupled<'a> {
    pattern: &'a Pattern,
    unknown_at: &'a [Option<u32>],
    /// The entries of the fixed pattern.
    pub matrix: Vec<f64>,
    widened: Option<Widened>,
    shift: f64,
    /// Serves where a rough correction will do, while contact adds nothing to the pattern.
    rough: Option<LinearSolver<'a>>,
}

impl<'a> Coupled<'a> {
    /// `unknown_at` starts with the unknown of each point's x.
    pub fn new(pattern: &'a Pattern, unknown_at: &'a [Option<u32>], is_rough: bool) -> Self {
        Self {
            pattern,
            unknown_at,
            matrix: vec![0.0; pattern.len()],
            widened: None,
            shift: 0.0,
            rough: is_rough.then(|| LinearSolver::new(pattern)),
        }
    }

    /// The blocks of the upper triangle: their first row and column, and their entries.
    fn blocks<'c>(&self, couplings: &'c [Coupling]) -> impl Iterator<Item = ((u32, u32), Matrix3<f64>)> + use<'a, 'c> {
        let unknown_at = self.unknown_at;
        couplings.iter().flat_map(move |coupling| {
            (0..16).filter_map(move |both| {
                let link = (unknown_at[coupling.points[both / 4]]?, unknown_at[coupling.points[both % 4]]?);
                (link.0 <= link.1)
                    .then(|| (link, coupling.block(both / 4, both % 4)))
                    .filter(|(_, block)| *block != Matrix3::zeros())
            })
        })
    }

    fn widen(&self, links: BTreeSet<(u32, u32)>) -> Option<Widened> {
        let pattern = self.pattern;
        let mut columns: Vec<Vec<u32>> =
            (0..pattern.size()).map(|column| pattern.rows[pattern.column(column)].to_vec()).collect();
        for &(row, first) in &links {
            (first..first + 3)
                .for_each(|column| columns[column as usize].extend((row..row + 3).filter(|&row| row <= column)));
        }
        let mut starts = vec![0];
        for rows in &mut columns {
            rows.sort_unstable();
            rows.dedup();
            starts.push(starts[starts.len() - 1] + rows.len() as u32);
        }
        let analysis = Analysis::new(starts, columns.concat())?;
        let places = pattern.places().map(|(row, column)| analysis.index(row, column)).collect();
        Some(Widened { links, places, direct: Direct::new(Arc::new(analysis)) })
    }

    fn descend_roughly(&mut self, couplings: &[Coupling], gradient: &[f64], inertia: f64) -> Option<Vec<f64>> {
        let (pattern, blocks) = (self.pattern, self.blocks(couplings));
        let solver = self.rough.as_mut()?;
        solver.matrix_mut().copy_from_slice(&self.matrix);
        for ((row, first), block) in blocks {
            for (below, offset) in
                (0..9).map(|entry| (entry % 3, entry / 3)).filter(|(below, offset)| row + below <= first + offset)
            {
                let entries = pattern.column((first + offset) as usize);
                let index = entries.start + pattern.rows[entries].binary_search(&(row + below)).ok()?;
                solver.matrix_mut()[index] += block[(below as usize, offset as usize)];
            }
        }
        let mut correction = gradient.to_vec();
        solver.set_inertia(inertia);
        solver.forget();
        (solver.refresh_again() && solver.approximate(&mut correction)).then_some(correction)
    }

    /// A correction that lowers the potential. The matrix is shifted by some multiple of `inertia`
    /// (N/m) if it is not positive definite.
    pub fn descend(&mut self, couplings: &[Coupling], gradient: &[f64], inertia: f64) -> Option<Vec<f64>> {
        if let Some(correction) = self.descend_roughly(couplings, gradient, inertia) {
            return Some(correction);
        }
        let mut links: BTreeSet<_> = self.blocks(couplings).map(|(link, _)| link).collect();
        if self.widened.as_ref().is_none_or(|widened| !links.is_subset(&widened.links)) {
            // Pairs that have parted often touch again.
            let known = self.widened.take().map(|widened| widened.links).filter(|known| known.len() < 2 * links.len());
            links.extend(known.into_iter().flatten());
            self.widened = self.widen(links);
        }
        let blocks = self.blocks(couplings);
        let Widened { places, direct, .. } = self.widened.as_mut()?;
        let mut values = vec![0.0; direct.analysis.len()];
        places.iter().zip(&self.matrix).for_each(|(&place, &value)| values[place] = value);
        for ((row, first), block) in blocks {
            for (offset, column) in (first..first + 3).enumerate() {
                let (top, count) = (direct.analysis.index(row, column), if row == first { offset + 1 } else { 3 });
                (0..count).for_each(|below| values[top + below] += block[(below, offset)]);
            }
        }
        // Buckling lasts, so the search starts just under the last shift.
        let least = inertia / 16.0;
        let first = if self.shift > least { self.shift / SHIFT_GROWTH } else { 0.0 };
        self.shift = std::iter::successors(Some(first), |shift| Some((shift * SHIFT_GROWTH).max(least)))
            .take(MOST_SHIFTS)
            .find(|&shift| direct.factorise(&values, shift))?;
        let mut correction = gradient.to_vec();
        direct.solve(&mut correction, gradient.len().max(1));
        Some(correction)
    }

    /// Solves in place with the matrix plus any `entries`, by LU.
    pub fn solve(&self, entries: impl Iterator<Item = (u32, u32, f64)>, columns: &mut [f64]) -> Option<()> {
        let size = self.pattern.size();
        let both_ways = |((row, column), &value): ((u32, u32), &f64)| {
            [(row, column, value), (column, row, value)].into_iter().take(if row == column { 1 } else { 2 })
        };
        let all =
            self.pattern.places().zip(&self.matrix).flat_map(both_ways).chain(entries.filter(|entry| entry.2 != 0.0));
        let triplets: Vec<_> = all.map(|(row, column, value)| Triplet::new(row, column, value)).collect();
        let matrix = SparseColMat::<u32, f64>::try_new_from_triplets(size, size, &triplets).ok()?;
        let (symbolic, mut numeric) =
            (factorize_symbolic_lu(matrix.symbolic(), Default::default()).ok()?, NumericLu::new());
        let count = columns.len() / size;
        let needed = symbolic
            .factorize_numeric_lu_scratch::<f64>(Par::Seq, Default::default())
            .or(symbolic.solve_in_place_scratch::<f64>(count, Par::Seq));
        let mut scratch = MemBuffer::new(needed);
        let stack = MemStack::new(&mut scratch);
        let factors =
            symbolic.factorize_numeric_lu(&mut numeric, matrix.as_ref(), Par::Seq, stack, Default::default()).ok()?;
        factors.solve_in_place_with_conj(
            Conj::No,
            MatMut::from_column_major_slice_mut(columns, size, count),
            Par::Seq,
            stack,
        );
        Some(())
    }
}
