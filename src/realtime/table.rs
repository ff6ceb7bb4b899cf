//! Rows of numbers, one column for each node or element, and passes that fill them in SIMD lanes.

use super::wide::{BLOCK, Triple, Wide};
use nalgebra::Vector3;
use pulp::Simd;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// Columns × cost below which half a pass is not worth another thread.
const PARALLEL_WORK: usize = 16_000;

pub(crate) type Vector = Vector3<f32>;

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C, align(64))]
struct Block([f32; BLOCK]);

/// `K` rows. Reading up to `reach` columns before or after them gives zeros.
#[derive(Clone, Debug)]
pub(crate) struct Table<const K: usize> {
    blocks: Vec<Block>,
    margin: usize,
    stride: usize,
    /// Columns, in whole blocks.
    width: usize,
}

/// A table as a pass reads it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a, const K: usize> {
    values: &'a [f32],
    margin: usize,
    stride: usize,
    /// Counted from the margin's start, how many columns have a whole block after them in every row.
    columns: usize,
}

impl<'a, const K: usize> View<'a, K> {
    pub fn first_rows<const N: usize>(self) -> View<'a, N> {
        const { assert!(N <= K) };
        View { values: self.values, margin: self.margin, stride: self.stride, columns: self.columns }
    }

    /// A `column` before the first is one that has wrapped round.
    #[inline(always)]
    pub fn wide<S: Simd>(self, simd: S, row: usize, column: usize) -> Wide<S> {
        let column = self.margin.wrapping_add(column);
        assert!(row < K && column < self.columns && S::F32_LANES <= BLOCK);
        // SAFETY: the check above puts a whole block from here within `values`. One check for each
        // column, in place of one for each SIMD load, nearly halves a step's time.
        Wide::load(
            simd,
            unsafe { std::slice::from_raw_parts(self.values.as_ptr().add(row * self.stride + column), BLOCK) },
            0,
        )
    }

    #[inline(always)]
    pub fn triple<S: Simd>(self, simd: S, row: usize, column: usize) -> Triple<S> {
        Triple([self.wide(simd, row, column), self.wide(simd, row + 1, column), self.wide(simd, row + 2, column)])
    }
}

/// A loop that is written out, so that its rows are constants.
macro_rules! unrolled {
    (for $name:ident in [$($value:expr),*] $body:block) => {$({
        let $name: usize = $value;
        $body
    })*};
}
pub(crate) use unrolled;

/// The part of some rows that one thread fills, and the column that it has come to.
pub(crate) struct Cursor<'a, S: Simd, const K: usize> {
    pub simd: S,
    rows: [&'a mut [f32]; K],
    at: usize,
}

/// Fills the columns from `at` on, as many as there are lanes. It reads no other columns of its own rows.
pub(crate) trait Pass<const K: usize>: Copy + Sync {
    /// The work of a column, against that of one pass over a grid's node.
    const COST: usize = 1;

    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, K>);
}

impl<S: Simd, const K: usize> Cursor<'_, S, K> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Wide<S> {
        Wide::load(self.simd, self.rows[row], self.at)
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, value: Wide<S>) {
        value.store(self.rows[row], self.at);
    }

    /// Stores `value`, and returns how much more that is than before.
    #[inline(always)]
    pub fn change(&mut self, row: usize, value: Wide<S>) -> Wide<S> {
        let before = self.get(row);
        self.set(row, value);
        value - before
    }

    #[inline(always)]
    pub fn triple(&self, row: usize) -> Triple<S> {
        Triple([self.get(row), self.get(row + 1), self.get(row + 2)])
    }

    #[inline(always)]
    pub fn set_triple(&mut self, row: usize, Triple([x, y, z]): Triple<S>) {
        self.set(row, x);
        self.set(row + 1, y);
        self.set(row + 2, z);
    }
}

struct Part<'a, P, const K: usize> {
    pass: &'a P,
    first: usize,
    rows: [&'a mut [f32]; K],
}

impl<P: Pass<K>, const K: usize> pulp::WithSimd for Part<'_, P, K> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let width = self.rows[0].len();
        // One check here lets the compiler drop that of each store.
        assert!(self.rows.iter().all(|row| row.len() == width));
        // A copy, which the compiler knows that no store can change.
        let (pass, mut cursor) = (*self.pass, Cursor { simd, rows: self.rows, at: 0 });
        while cursor.at + S::F32_LANES <= width {
            pass.run(self.first + cursor.at, &mut cursor);
            cursor.at += S::F32_LANES;
        }
    }
}

impl<P: Pass<K>, const K: usize> Part<'_, P, K> {
    fn run(mut self) {
        let half = (self.rows[0].len() / 2).next_multiple_of(BLOCK);
        if is_worth_threads(2 * half * P::COST) {
            let rows = self.rows.each_mut().map(|row| row.split_off_mut(half..).unwrap_or_default());
            let later = Part { pass: self.pass, first: self.first + half, rows };
            rayon::join(|| self.run(), || later.run());
        } else {
            pulp::Arch::new().dispatch(self);
        }
    }
}

pub(super) fn is_worth_threads(work: usize) -> bool {
    work >= PARALLEL_WORK && rayon::current_num_threads() > 1
}

impl<const K: usize> Table<K> {
    pub fn new(columns: usize, reach: usize) -> Self {
        let (width, margin) = (columns.next_multiple_of(BLOCK), reach.next_multiple_of(BLOCK));
        // An odd number of blocks keeps the rows from sharing the cache's sets.
        let blocks = ((width + margin) / BLOCK) | 1;
        Self {
            blocks: vec![Block([0.0; BLOCK]); K * blocks + 2 * margin / BLOCK + 1],
            margin,
            stride: blocks * BLOCK,
            width,
        }
    }

    #[inline(always)]
    fn values(&self) -> &[f32] {
        zerocopy::transmute_ref!(&self.blocks[..])
    }

    #[inline(always)]
    fn values_mut(&mut self) -> &mut [f32] {
        zerocopy::transmute_mut!(&mut self.blocks[..])
    }

    #[inline(always)]
    fn index(&self, row: usize, column: usize) -> usize {
        self.margin + row * self.stride + column
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f32 {
        self.values()[self.index(row, column)]
    }

    #[inline(always)]
    pub fn set(&mut self, row: usize, column: usize, value: f32) {
        let index = self.index(row, column);
        self.values_mut()[index] = value;
    }

    /// Three rows, from `row` on.
    #[inline(always)]
    pub fn vector(&self, row: usize, column: usize) -> Vector {
        Vector::new(self.get(row, column), self.get(row + 1, column), self.get(row + 2, column))
    }

    #[inline(always)]
    pub fn set_vector(&mut self, row: usize, column: usize, vector: Vector) {
        (0..3).for_each(|axis| self.set(row + axis, column, vector[axis]));
    }

    #[inline(always)]
    pub fn add(&mut self, row: usize, column: usize, vector: Vector) {
        self.set_vector(row, column, self.vector(row, column) + vector);
    }

    pub fn view(&self) -> View<'_, K> {
        let columns = self.values().len() - (K - 1) * self.stride - (BLOCK - 1);
        View { values: self.values(), margin: self.margin, stride: self.stride, columns }
    }

    /// The distance between rows in [`Self::rows_from`].
    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn rows_from(&self, row: usize) -> &[f32] {
        &self.values()[self.index(row, 0)..]
    }

    pub fn clear(&mut self) {
        self.blocks.fill(Block([0.0; BLOCK]));
    }

    /// Runs `pass` on the first `columns`, and on the rest of their last block.
    pub fn fill(&mut self, columns: usize, pass: &impl Pass<K>) {
        let (margin, stride, width) = (self.margin, self.stride, self.width.min(columns.next_multiple_of(BLOCK)));
        let mut rows = self.values_mut()[margin..].chunks_mut(stride);
        let rows = std::array::from_fn(|_| rows.next().map(|row| &mut row[..width]).unwrap_or_default());
        Part { pass, first: 0, rows }.run();
    }
}
