//! What a cell gains by wrinkles that are too fine for its grid.
//!
//! A wrinkled sheet carries hardly any compression, and shear only as far as its yarns are taut
//! (tension-field theory). Here each corner's stress is projected on the cone `tension + buckling ≥
//! spread × |shear|`, for the warp and for the weft. That energy is convex and nowhere stiffer than the
//! material's, so the step stays stable whatever the [`Law`].

use super::rows::{CORNER_ROWS, COSINE, ELASTIC, SEGMENT_ROWS};
use crate::realtime::fabric::ShearLaw;
use crate::realtime::table::{Cursor, Pass, Table, View, unrolled};
use crate::realtime::wide::{Triple, Wide};
use pulp::Simd;

/// Rows of [`Wrinkles::laws`].
const RELAXED: usize = 0;
const BUCKLING: usize = 1;
const SPREAD: usize = 3;
const KEPT: usize = 5;
const CELL: usize = 8;
pub(crate) const LAW: usize = 9;
/// Rows of [`Wrinkles::changes`], after those of the four corners' stresses: the tensions of the left
/// and the right warp, and of the upper and the lower weft. Then the cell's energy (J), on request.
pub(super) const TENSIONS: usize = 4;
const ENERGY: usize = 8;

/// That of a cell. Pairs are `[warp, weft]`.
#[derive(Clone, Copy)]
pub(crate) struct Law<S: Simd> {
    /// The share of the cloth that can wrinkle.
    pub relaxed: Wide<S>,
    /// The compressive strain at which it does.
    pub buckling: [Wide<S>; 2],
    /// The tension that a unit of shear stress takes.
    pub spread: [Wide<S>; 2],
    /// The shares that the cell keeps of its stiffness in stretch and in shear, and of how its corners differ.
    pub kept: [Wide<S>; 3],
    /// 1, or 0 at a node where no cell starts.
    pub is_cell: Wide<S>,
}

impl<S: Simd> Law<S> {
    /// In the first [`LAW`] rows.
    #[inline(always)]
    pub fn store<const K: usize>(self, out: &mut Cursor<'_, S, K>) {
        out.set(RELAXED, self.relaxed);
        unrolled!(for way in [0, 1] {
            out.set(BUCKLING + way, self.buckling[way]);
            out.set(SPREAD + way, self.spread[way]);
        });
        out.set_triple(KEPT, Triple(self.kept));
        out.set(CELL, self.is_cell);
    }
}

#[derive(Clone, Debug)]
pub(super) struct Wrinkles {
    laws: Table<LAW>,
    has_laws: bool,
    /// What each cell adds to the plain lattice's stresses.
    pub changes: Table<9>,
    /// For each cell, the energy (J) that its changes of law have taken out so far, and its energy before this one.
    accounts: Vec<[f32; 2]>,
}

impl Wrinkles {
    /// They change nothing, until the cells get laws.
    pub fn new(nodes: usize, reach: usize) -> Self {
        let table = |reach| Table::new(nodes, reach);
        Self { laws: table(0), has_laws: false, changes: table(reach), accounts: vec![[0.0; 2]; nodes] }
    }

    /// Moves each law towards the wanted one. Stiffening a strained cell adds energy, and a network that
    /// did so in time with a swing would drive it. So a cell gets back no more than softening took from it.
    pub fn adopt<const K: usize>(&mut self, wanted: &Table<K>, strains: Strains<'_>) {
        let Self { laws, has_laws, changes, accounts } = self;
        if !*has_laws {
            *has_laws = true;
            (0..strains.nodes).for_each(|node| (0..LAW).for_each(|row| laws.set(row, node, wanted.get(row, node))));
        }
        let weigh = |laws: View<'_, LAW>, changes: &mut Table<9>| {
            changes.fill(strains.nodes, &Changes { strains, laws, gives_energy: true })
        };
        weigh(laws.view(), changes);
        accounts.iter_mut().enumerate().for_each(|(node, [_, before])| *before = changes.get(ENERGY, node));
        weigh(wanted.view().first_rows(), changes);
        for (node, &[credit, before]) in accounts.iter().enumerate() {
            let (cost, credit) = (changes.get(ENERGY, node) - before, credit.max(0.0));
            let share = if cost > credit { credit / cost } else { 1.0 };
            (0..CELL).for_each(|row| {
                laws.set(row, node, laws.get(row, node) * (1.0 - share) + wanted.get(row, node) * share)
            });
        }
        weigh(laws.view(), changes);
        accounts
            .iter_mut()
            .enumerate()
            .for_each(|(node, [credit, before])| *credit -= changes.get(ENERGY, node) - *before);
    }

    pub fn find(&mut self, strains: Strains<'_>) {
        self.changes.fill(strains.nodes, &Changes { strains, laws: self.laws.view(), gives_energy: false });
    }
}

/// The lattice, with its strains up to date.
#[derive(Clone, Copy)]
pub(super) struct Strains<'a> {
    pub segments: View<'a, SEGMENT_ROWS>,
    pub corners: View<'a, CORNER_ROWS>,
    pub nodes: usize,
    pub columns: usize,
    /// Of a warp's segment and a weft's (m).
    pub lengths: [f32; 2],
    /// The tension (N) for each unit of strain of the quarter of a cell that a corner stands for.
    pub stretch: [f32; 2],
    pub shear: ShearLaw,
}

#[derive(Clone, Copy)]
struct Changes<'a> {
    strains: Strains<'a>,
    laws: View<'a, LAW>,
    gives_energy: bool,
}

impl Pass<9> for Changes<'_> {
    const COST: usize = 2;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 9>) {
        let (simd, laws) = (out.simd, self.laws);
        let Strains { segments, corners, columns, lengths, stretch, shear, .. } = self.strains;
        let zero = Wide::splat(simd, 0.0);
        let relaxed = laws.wide(simd, RELAXED, at);
        let is_cell = laws.wide(simd, CELL, at);
        let Triple([kept_stretch, kept_shear, kept_twist]) = laws.triple(simd, KEPT, at);
        let looseness = kept_shear / kept_stretch.at_least(1e-6) * shear.at_rest;
        let [mut buckling, mut spread, mut pulled] = [[zero; 2]; 3];
        let [mut strains, mut cosines, mut stresses, mut tensions] = [[zero; 4]; 4];
        let [mut mean, mut twice_energy] = [zero; 2];
        unrolled!(for way in [0, 1] {
            buckling[way] = laws.wide(simd, BUCKLING + way, at);
            spread[way] = laws.wide(simd, SPREAD + way, at);
            pulled[way] = spread[way] * looseness * (stretch[way] * lengths[way]).max(1e-30).recip();
            strains[2 * way] = segments.wide(simd, ELASTIC + way, at);
            strains[2 * way + 1] = segments.wide(simd, ELASTIC + way, at + [1, columns][way]);
        });
        let (by_warp, by_weft) = (pulled[0] * spread[0], pulled[1] * spread[1]);
        let yields = [(by_warp + 1.0).recip(), (by_weft + 1.0).recip(), (by_warp + by_weft + 1.0).recip()];
        unrolled!(for corner in [0, 1, 2, 3] {
            cosines[corner] = corners.wide(simd, COSINE + corner, at);
            mean = mean.plus_scaled(cosines[corner], 0.25);
        });
        let mut mean_stress = zero;
        unrolled!(for corner in [0, 1, 2, 3] {
            let sides = [corner / 2, 2 + corner % 2];
            let cosine = mean.plus(cosines[corner] - mean, kept_twist);
            let size = cosine.abs();
            let warp = (strains[sides[0]] + buckling[0]) * spread[0];
            let weft = (strains[sides[1]] + buckling[1]) * spread[1];
            // Of the ways to wrinkle (not at all, one yarn or both), the one that leaves the least shear.
            let carried = size
                .min((size + warp) * yields[0])
                .min((size + weft) * yields[1])
                .min((size + warp + weft) * yields[2])
                .at_least(0.0);
            let elastic = cosine.plus(cosine.min(carried).max(zero - carried) - cosine, relaxed);
            stresses[corner] = shear.stress(elastic, zero) * kept_shear;
            mean_stress = mean_stress.plus_scaled(stresses[corner], 0.25);
            if self.gives_energy {
                let (whole, left) = (shear.stress(cosine, zero) * cosine, shear.stress(carried, zero) * carried);
                twice_energy = twice_energy.plus(whole.plus(left - whole, relaxed), kept_shear);
            }
            unrolled!(for way in [0, 1] {
                let strain = strains[sides[way]];
                let taken_up = (pulled[way] * carried - buckling[way] - strain).at_least(0.0);
                tensions[sides[way]] = tensions[sides[way]] + (strain.plus(taken_up, relaxed) * kept_stretch - strain);
                if self.gives_energy {
                    let relief = taken_up * ((strain + buckling[way]) * 2.0 + taken_up);
                    let weight = kept_stretch * (stretch[way] * lengths[way]);
                    twice_energy = twice_energy.plus((strain * strain).plus(relief, relaxed), weight);
                }
            });
        });
        unrolled!(for index in [0, 1, 2, 3] {
            let stress = mean_stress.plus(stresses[index] - mean_stress, kept_twist);
            out.set(index, (stress - shear.stress(cosines[index], zero)) * is_cell);
            out.set(TENSIONS + index, tensions[index] * is_cell * stretch[index / 2]);
        });
        out.set(ENERGY, twice_energy * 0.5);
    }
}
