//! Sparse Cholesky of a leading block of the matrix, by faer.

use crate::work::has_room;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::sparse::linalg::SupernodalThreshold;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, LdltRef, LltRef, SymbolicCholesky, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMat};
use faer::{Conj, MatMut, Par, Side};
use std::sync::Arc;

/// Right-hand sides that are solved in one go.
const MOST_COLUMNS: usize = 16;
/// From this many unknowns on, dense blocks are faster than single columns, though faer would not yet choose them.
const IN_BLOCKS_FROM: usize = 1500;

/// An upper triangle by columns, with the shape of its factor.
#[derive(Debug)]
pub(crate) struct Analysis {
    pattern: SymbolicSparseColMat<u32>,
    factor: SymbolicCholesky<u32>,
}

impl Analysis {
    /// Column `c` has the rising `rows[starts[c]..starts[c + 1]]`. `None` if the factor is too large.
    pub fn new(starts: Vec<u32>, rows: Vec<u32>) -> Option<Self> {
        let pattern = SymbolicSparseColMat::new_checked(starts.len() - 1, starts.len() - 1, starts, None, rows);
        let mut settings = CholeskySymbolicParams::default();
        if pattern.ncols() >= IN_BLOCKS_FROM {
            settings.supernodal_flop_ratio_threshold = SupernodalThreshold::FORCE_SUPERNODAL;
        }
        let factor =
            factorize_symbolic_cholesky(pattern.as_ref(), Side::Upper, SymmetricOrdering::Amd, settings).ok()?;
        has_room((factor.len_val() * size_of::<f64>()) as f64).then_some(Self { pattern, factor })
    }
}

pub(crate) struct Direct {
    analysis: Arc<Analysis>,
    shifted: Vec<f64>,
    factor: Vec<f64>,
    scratch: MemBuffer,
    is_signed: bool,
}

impl Direct {
    pub fn new(analysis: Arc<Analysis>) -> Self {
        let shape = &analysis.factor;
        let scratch = shape
            .factorize_numeric_llt_scratch::<f64>(Par::Seq, Default::default())
            .or(shape.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default()))
            .or(shape.solve_in_place_scratch::<f64>(MOST_COLUMNS, Par::Seq));
        let factor = vec![0.0; shape.len_val()];
        Self { analysis, shifted: Vec::new(), factor, scratch: MemBuffer::new(scratch), is_signed: false }
    }

    /// Factorises `matrix` plus `shift` on its diagonal, and says whether that is positive definite.
    pub fn factorise(&mut self, matrix: &[f64], shift: f64) -> bool {
        let leading = self.analysis.pattern.as_ref();
        let mut values = &matrix[..leading.row_idx().len()];
        if shift > 0.0 {
            values.clone_into(&mut self.shifted);
            (0..leading.ncols()).for_each(|column| self.shifted[leading.col_range(column).end - 1] += shift);
            values = &self.shifted;
        }
        self.is_signed = false;
        let (matrix, stack) = (SparseColMatRef::new(leading, values), MemStack::new(&mut self.scratch));
        self.analysis
            .factor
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
        let leading = self.analysis.pattern.as_ref();
        let (matrix, stack) =
            (SparseColMatRef::new(leading, &matrix[..leading.row_idx().len()]), MemStack::new(&mut self.scratch));
        self.is_signed = true;
        self.analysis
            .factor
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
            let group =
                MatMut::from_column_major_slice_mut(group, stride, count).subrows_mut(0, self.analysis.factor.nrows());
            let stack = MemStack::new(&mut self.scratch);
            if self.is_signed {
                LdltRef::new(&self.analysis.factor, &self.factor).solve_in_place_with_conj(
                    Conj::No,
                    group,
                    Par::Seq,
                    stack,
                );
            } else {
                LltRef::new(&self.analysis.factor, &self.factor).solve_in_place_with_conj(
                    Conj::No,
                    group,
                    Par::Seq,
                    stack,
                );
            }
        }
    }
}
