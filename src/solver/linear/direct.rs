//! Sparse Cholesky of a leading block of the matrix, by faer.

use super::Pattern;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::cholesky::{LdltRef, LltRef, SymbolicCholesky};
use faer::{Conj, MatMut, Par, Side};

/// Right-hand sides that are solved in one go.
const MOST_COLUMNS: usize = 16;

pub(crate) struct Direct<'a> {
    pattern: &'a Pattern,
    analysis: &'a SymbolicCholesky<u32>,
    shifted: Vec<f64>,
    factor: Vec<f64>,
    scratch: MemBuffer,
    is_signed: bool,
}

impl<'a> Direct<'a> {
    /// For the first `size` unknowns, unless their factor would be too large.
    pub fn new(pattern: &'a Pattern, size: usize) -> Option<Self> {
        let analysis = pattern.analysis(size)?;
        let scratch = analysis
            .factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default())
            .or(analysis.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default()))
            .or(analysis.solve_in_place_scratch::<f64>(MOST_COLUMNS, Par::Seq));
        let factor = vec![0.0; analysis.len_val()];
        Some(Self {
            pattern,
            analysis,
            shifted: Vec::new(),
            factor,
            scratch: MemBuffer::new(scratch),
            is_signed: false,
        })
    }

    /// Factorises `matrix` plus `shift` on its diagonal, and says whether that is positive definite.
    pub fn factorise(&mut self, matrix: &[f64], shift: f64) -> bool {
        let leading = self.pattern.leading(self.analysis.nrows());
        let mut values = &matrix[..leading.row_idx().len()];
        if shift > 0.0 {
            values.clone_into(&mut self.shifted);
            (0..leading.ncols()).for_each(|column| self.shifted[self.pattern.diagonal(column)] += shift);
            values = &self.shifted;
        }
        self.is_signed = false;
        let (matrix, stack) = (SparseColMatRef::new(leading, values), MemStack::new(&mut self.scratch));
        self.analysis
            .factorize_numeric_llt(
                &mut self.factor,
                matrix,
                Side::Upper,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .is_ok()
    }

    /// Factorises a matrix that may be indefinite, as at a saddle that symmetry keeps the cloth on.
    pub fn factorise_signed(&mut self, matrix: &[f64]) -> bool {
        let leading = self.pattern.leading(self.analysis.nrows());
        let (matrix, stack) =
            (SparseColMatRef::new(leading, &matrix[..leading.row_idx().len()]), MemStack::new(&mut self.scratch));
        self.is_signed = true;
        self.analysis
            .factorize_numeric_ldlt(
                &mut self.factor,
                matrix,
                Side::Upper,
                Default::default(),
                Par::Seq,
                stack,
                Default::default(),
            )
            .is_ok()
    }

    /// Solves in place for the leading unknowns of columns that are `stride` apart.
    pub fn solve(&mut self, columns: &mut [f64], stride: usize) {
        for group in columns.chunks_mut(MOST_COLUMNS * stride) {
            let count = group.len() / stride;
            let group = MatMut::from_column_major_slice_mut(group, stride, count).subrows_mut(0, self.analysis.nrows());
            let stack = MemStack::new(&mut self.scratch);
            if self.is_signed {
                LdltRef::new(self.analysis, &self.factor).solve_in_place_with_conj(Conj::No, group, Par::Seq, stack);
            } else {
                LltRef::new(self.analysis, &self.factor).solve_in_place_with_conj(Conj::No, group, Par::Seq, stack);
            }
        }
    }
}
