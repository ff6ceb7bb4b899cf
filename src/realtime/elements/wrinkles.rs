//! The cells of a grid under the hybrid solver's [laws](super::law), which each corner follows with its two sides.

use super::law::{LAW, Laws, Membrane, SHAPE, Wrinkling};
use super::rows::{ELASTIC, JOINT, SEGMENT_ROWS, SHAPE_ROWS};
use crate::realtime::table::{Cursor, Pass, Table, View, unrolled};
use crate::realtime::wide::Wide;
use pulp::Simd;

/// Rows of [`Wrinkles::stresses`], after the four corners' shear stresses: the tensions (N) of the left and the right
/// warp, and of the upper and the lower weft. Then the same eight without their damping.
pub(super) const TENSIONS: usize = 4;
const UNDAMPED: usize = 8;
pub(super) const STRESS_ROWS: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Wrinkles {
    laws: Laws,
    /// They stand in for the plain lattice's.
    pub stresses: Table<STRESS_ROWS>,
}

impl Wrinkles {
    pub fn new(nodes: usize, reach: usize, starts_cell: impl Fn(usize) -> bool) -> Self {
        Self { laws: Laws::new(nodes, starts_cell), stresses: Table::new(nodes, reach) }
    }

    /// See [`Laws::adopt`].
    pub fn adopt<const K: usize>(&mut self, wanted: &Table<K>, cells: Cells<'_>) {
        self.laws.adopt(wanted, |laws, energies| energies.fill(cells.nodes, &Energies { cells, laws }));
        // The change of law is no rate of strain, so the next step must not damp it.
        self.find(cells, 0.0);
    }

    /// `damping` weighs the change of the stresses since the last call.
    pub fn find(&mut self, cells: Cells<'_>, damping: f32) {
        self.stresses.fill(cells.nodes, &Stresses { cells, laws: self.laws.view(), damping });
    }
}

/// The lattice, with its segments measured.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub segments: View<'a, SEGMENT_ROWS>,
    pub shape: View<'a, SHAPE_ROWS>,
    pub nodes: usize,
    pub columns: usize,
    /// Of a warp's segment and a weft's (m).
    pub lengths: [f32; 2],
    /// Of the quarter of a cell that a corner stands for (J).
    pub membrane: Membrane,
}

/// A cell's sides, in the order of [`TENSIONS`], and its corners, by their warp and then by their weft.
struct Cell<S: Simd> {
    strains: [Wide<S>; 4],
    cosines: [Wide<S>; 4],
    mean_cosine: Wide<S>,
}

impl<S: Simd> Cell<S> {
    /// The strains and the cosine at a corner, which keeps a share of how it differs from the others.
    #[inline(always)]
    fn corner(&self, corner: usize, kept: Wide<S>) -> ([Wide<S>; 2], Wide<S>) {
        let cosine = self.mean_cosine.plus(self.cosines[corner] - self.mean_cosine, kept);
        ([self.strains[corner / 2], self.strains[2 + corner % 2]], cosine)
    }
}

impl Cells<'_> {
    #[inline(always)]
    fn cell<S: Simd>(&self, simd: S, at: usize) -> Cell<S> {
        let (segments, zero) = (self.segments, Wide::splat(simd, 0.0));
        let warps = [segments.triple(simd, 0, at), segments.triple(simd, 0, at + 1)];
        let wefts = [segments.triple(simd, 3, at), segments.triple(simd, 3, at + self.columns)];
        let mut cell = Cell { strains: [zero; 4], cosines: [zero; 4], mean_cosine: zero };
        unrolled!(for index in [0, 1, 2, 3] {
            cell.strains[index] = segments.wide(simd, ELASTIC + index / 2, at + [0, 1, 0, self.columns][index]);
            cell.cosines[index] = warps[index / 2].dot(wefts[index % 2]);
            cell.mean_cosine = cell.mean_cosine.plus_scaled(cell.cosines[index], 0.25);
        });
        cell
    }
}

impl Pass<SHAPE> for Cells<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, SHAPE>) {
        let (simd, Self { segments, shape, columns, .. }) = (out.simd, *self);
        let Cell { strains, mean_cosine, .. } = self.cell(simd, at);
        let twist = (segments.triple(simd, 0, at + 1) - segments.triple(simd, 0, at)).norm();
        let mut bent = twist * twist * 2.0;
        for node in [at, at + 1, at + columns, at + columns + 1] {
            unrolled!(for way in [0, 1] {
                let before = segments.triple(simd, 3 * way, node.wrapping_sub([columns, 1][way]));
                let turn = segments.triple(simd, 3 * way, node) - before;
                bent = bent.plus(turn.dot(turn), (shape.wide(simd, JOINT + way, node) * 1e30).at_most(0.25));
            });
        }
        let rows = [(strains[0] + strains[1]) * 0.5, (strains[2] + strains[3]) * 0.5, mean_cosine, twist, bent];
        unrolled!(for row in [0, 1, 2, 3, 4] {
            out.set(row, rows[row]);
        });
    }
}

#[derive(Clone, Copy)]
struct Stresses<'a> {
    cells: Cells<'a>,
    laws: View<'a, LAW>,
    damping: f32,
}

impl Pass<STRESS_ROWS> for Stresses<'_> {
    const COST: usize = 2;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, STRESS_ROWS>) {
        let (simd, Cells { lengths, membrane, .. }) = (out.simd, self.cells);
        let (cell, wrinkling) = (self.cells.cell(simd, at), Wrinkling::new(simd, membrane, self.laws, at));
        let (kept, exists, zero) = (wrinkling.law.kept[2], wrinkling.law.exists, Wide::splat(simd, 0.0));
        let ([mut stresses, mut strains], mut mean_stress) = ([[zero; 4]; 2], zero);
        unrolled!(for corner in [0, 1, 2, 3] {
            let (sides, cosine) = cell.corner(corner, kept);
            let ([warp, weft], stress) = wrinkling.stresses(sides, cosine);
            strains[corner / 2] = strains[corner / 2] + warp;
            strains[2 + corner % 2] = strains[2 + corner % 2] + weft;
            stresses[corner] = stress;
            mean_stress = mean_stress.plus_scaled(stress, 0.25);
        });
        unrolled!(for index in [0, 1, 2, 3] {
            let stress = mean_stress.plus(stresses[index] - mean_stress, kept) * exists;
            let tension = strains[index] * exists * (membrane.stretch[index / 2] / lengths[index / 2]);
            unrolled!(for part in [0, 1] {
                let (row, value) = (part * TENSIONS + index, [stress, tension][part]);
                let change = out.change(UNDAMPED + row, value);
                out.set(row, value.plus_scaled(change, self.damping));
            });
        });
    }
}

#[derive(Clone, Copy)]
struct Energies<'a> {
    cells: Cells<'a>,
    laws: View<'a, LAW>,
}

impl Pass<1> for Energies<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 1>) {
        let (simd, mut sum) = (out.simd, Wide::splat(out.simd, 0.0));
        let (cell, wrinkling) = (self.cells.cell(simd, at), Wrinkling::new(simd, self.cells.membrane, self.laws, at));
        unrolled!(for corner in [0, 1, 2, 3] {
            let (sides, cosine) = cell.corner(corner, wrinkling.law.kept[2]);
            sum = sum + wrinkling.twice_energy(sides, cosine);
        });
        out.set(0, sum);
    }
}
