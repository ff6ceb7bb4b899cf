//! What an element gains by wrinkles that are too fine for its mesh.
//!
//! A wrinkled sheet carries hardly any compression, and shear only as far as its yarns are taut
//! (tension-field theory). Here the stress is projected on the cone `tension + buckling ≥
//! spread × |shear|`, for the warp and for the weft. That energy is convex and nowhere stiffer than the
//! material's, so the step stays stable whatever the [`Law`].

use crate::realtime::fabric::ShearLaw;
use crate::realtime::table::{Cursor, Table, View, unrolled};
use crate::realtime::wide::{Triple, Wide};
use pulp::Simd;

/// Rows of a table of laws.
const RELAXED: usize = 0;
const BUCKLING: usize = 1;
const SPREAD: usize = 3;
const KEPT: usize = 5;
const EXISTS: usize = 8;
pub(crate) const LAW: usize = 9;

/// Rows of a table of the elements' shapes, which the network reads: the strains of warp and weft, the cosine between
/// them, the twist over the element (rad), and the sum of the squared angles by which it is bent and twisted.
pub(crate) const SHAPE: usize = 5;

/// A cell or a triangle.
#[derive(Clone, Debug)]
pub(crate) struct Patch {
    /// Where the tables of laws and of shapes have it.
    pub column: usize,
    pub nodes: Vec<usize>,
    /// Along the warp and the weft (m).
    pub lengths: [f64; 2],
}

/// That of a cell or a triangle. Pairs are `[warp, weft]`.
#[derive(Clone, Copy)]
pub(crate) struct Law<S: Simd> {
    /// The share of the cloth that can wrinkle.
    pub relaxed: Wide<S>,
    /// The compressive strain at which it does.
    pub buckling: [Wide<S>; 2],
    /// The tension that a unit of shear stress takes.
    pub spread: [Wide<S>; 2],
    /// The shares that it keeps of its stiffness in stretch and in shear, and of how a cell's corners differ.
    pub kept: [Wide<S>; 3],
    /// 1, or 0 in a column that has no element.
    pub exists: Wide<S>,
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
        out.set(EXISTS, self.exists);
    }

    #[inline(always)]
    fn load(simd: S, laws: View<'_, LAW>, at: usize) -> Self {
        Self {
            relaxed: laws.wide(simd, RELAXED, at),
            buckling: [laws.wide(simd, BUCKLING, at), laws.wide(simd, BUCKLING + 1, at)],
            spread: [laws.wide(simd, SPREAD, at), laws.wide(simd, SPREAD + 1, at)],
            kept: laws.triple(simd, KEPT, at).0,
            exists: laws.wide(simd, EXISTS, at),
        }
    }
}

/// The stiffnesses of a piece of plain cloth, all for the same area.
#[derive(Clone, Copy)]
pub(super) struct Membrane {
    pub stretch: [f32; 2],
    pub shear: ShearLaw,
}

/// A [`Membrane`] under a [`Law`].
#[derive(Clone, Copy)]
pub(super) struct Wrinkling<S: Simd> {
    pub law: Law<S>,
    membrane: Membrane,
    zero: Wide<S>,
    /// The strain that each yarn needs for a unit of the shear that is carried.
    pulled: [Wide<S>; 2],
    /// What is left of the shear as the warp, the weft or both give way.
    yields: [Wide<S>; 3],
}

impl<S: Simd> Wrinkling<S> {
    #[inline(always)]
    pub fn new(simd: S, membrane: Membrane, laws: View<'_, LAW>, at: usize) -> Self {
        let (law, zero) = (Law::load(simd, laws, at), Wide::splat(simd, 0.0));
        let (looseness, mut pulled) = (law.kept[1] / law.kept[0].at_least(1e-6), [zero; 2]);
        unrolled!(for way in [0, 1] {
            pulled[way] = law.spread[way] * looseness * (membrane.shear.at_rest / membrane.stretch[way].max(1e-30));
        });
        let (by_warp, by_weft) = (pulled[0] * law.spread[0], pulled[1] * law.spread[1]);
        let yields = [(by_warp + 1.0).recip(), (by_weft + 1.0).recip(), (by_warp + by_weft + 1.0).recip()];
        Self { law, membrane, zero, pulled, yields }
    }

    /// The size of the cosine that the wrinkled part carries, and the strain that its wrinkles take up in each yarn.
    #[inline(always)]
    fn wrinkle(&self, strains: [Wide<S>; 2], cosine: Wide<S>) -> (Wide<S>, [Wide<S>; 2]) {
        let (Self { law, pulled, yields, .. }, size) = (self, cosine.abs());
        let room = [strains[0] + law.buckling[0], strains[1] + law.buckling[1]];
        let with_warp = size.plus(room[0], law.spread[0]);
        // Of the ways to wrinkle (not at all, one yarn or both), the one that leaves the least shear.
        let carried = size
            .min(with_warp * yields[0])
            .min(size.plus(room[1], law.spread[1]) * yields[1])
            .min(with_warp.plus(room[1], law.spread[1]) * yields[2])
            .at_least(0.0);
        (carried, [(pulled[0] * carried - room[0]).at_least(0.0), (pulled[1] * carried - room[1]).at_least(0.0)])
    }

    /// The strains that give the two yarns' tensions, and the shear stress.
    #[inline(always)]
    pub fn stresses(&self, strains: [Wide<S>; 2], cosine: Wide<S>) -> ([Wide<S>; 2], Wide<S>) {
        let (Law { relaxed, kept, .. }, (carried, taken_up)) = (self.law, self.wrinkle(strains, cosine));
        let elastic = cosine.plus(cosine.min(carried).max(self.zero - carried) - cosine, relaxed);
        (
            [strains[0].plus(taken_up[0], relaxed) * kept[0], strains[1].plus(taken_up[1], relaxed) * kept[0]],
            self.membrane.shear.elastic(elastic) * kept[1],
        )
    }

    #[inline(always)]
    pub fn twice_energy(&self, strains: [Wide<S>; 2], cosine: Wide<S>) -> Wide<S> {
        let (Law { relaxed, kept, buckling, .. }, Membrane { stretch, shear }) = (self.law, self.membrane);
        let (carried, taken_up) = self.wrinkle(strains, cosine);
        let (whole, left) = (shear.elastic(cosine) * cosine, shear.elastic(carried) * carried);
        let mut sum = whole.plus(left - whole, relaxed) * kept[1];
        unrolled!(for way in [0, 1] {
            let relief = taken_up[way] * ((strains[way] + buckling[way]) * 2.0 + taken_up[way]);
            sum = sum.plus((strains[way] * strains[way]).plus(relief, relaxed), kept[0] * stretch[way]);
        });
        sum
    }
}

/// The present law of each element.
#[derive(Clone, Debug)]
pub(super) struct Laws {
    table: Table<LAW>,
    energies: Table<1>,
    /// For each element, the energy that its changes of law have taken out so far, and its energy before this one.
    accounts: Vec<[f32; 2]>,
}

impl Laws {
    /// The material's own, in each of some `columns` that has an element.
    pub fn new(columns: usize, has_element: impl Fn(usize) -> bool) -> Self {
        let mut table = Table::new(columns, 0);
        for column in (0..columns).filter(|&column| has_element(column)) {
            (KEPT..=EXISTS).for_each(|row| table.set(row, column, 1.0));
        }
        Self { table, energies: Table::new(columns, 0), accounts: vec![[0.0; 2]; columns] }
    }

    pub fn view(&self) -> View<'_, LAW> {
        self.table.view()
    }

    /// Moves each law towards the wanted one. Stiffening a strained element adds energy, and a network that did so in
    /// time with a swing would drive it. So an element gets back no more than softening took from it. `weigh` gives
    /// the elements' energies under some laws.
    pub fn adopt<const K: usize>(&mut self, wanted: &Table<K>, weigh: impl Fn(View<'_, LAW>, &mut Table<1>)) {
        let Self { table, energies, accounts } = self;
        weigh(table.view(), energies);
        accounts.iter_mut().enumerate().for_each(|(column, [_, before])| *before = energies.get(0, column));
        weigh(wanted.view().first_rows(), energies);
        for (column, &[credit, before]) in accounts.iter().enumerate() {
            let (cost, credit) = (energies.get(0, column) - before, credit.max(0.0));
            let share = if cost > credit { credit / cost } else { 1.0 };
            for row in 0..EXISTS {
                table.set(row, column, table.get(row, column) * (1.0 - share) + wanted.get(row, column) * share);
            }
        }
        weigh(table.view(), energies);
        for (column, [credit, before]) in accounts.iter_mut().enumerate() {
            *credit -= energies.get(0, column) - *before;
        }
    }
}
