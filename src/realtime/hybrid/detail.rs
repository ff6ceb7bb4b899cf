//! The finer mesh that is shown: a smooth surface through the nodes.
//!
//! Older weights have a network in place of that, which gives offsets from the flat cells. It is no nearer to the truth.

use super::features::{FEATURES, Features, ROWS};
use super::network::{Network, WIDEST};
use crate::geometry::Point;
use crate::realtime::physics::Physics;
use crate::realtime::table::{Cursor, Pass, Table, Vector, View};
use crate::realtime::wide::Wide;
use crate::scene::{Grid, Spec};
use pulp::Simd;
use std::sync::Arc;

/// Fine cells along a coarse one.
pub(crate) const FINER: usize = 4;
/// Each node gives the fine points of the cell that starts at it, itself first.
const POINTS: usize = FINER * FINER;
/// Its features and its points' last heights; and their offsets along the normal, the warp and the weft.
pub(super) const DETAIL_INPUTS: usize = FEATURES + POINTS;
pub(super) const DETAIL_OUTPUTS: usize = 3 * POINTS;
/// An offset of 1 is this share of a cell.
const UNIT: f32 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct Subdivision {
    coarse: Grid,
    pub fine: Grid,
    cell: f32,
    offsets: Table<DETAIL_OUTPUTS>,
    features: Features,
    /// The smooth surface's fine points along each coarse row.
    rows: Vec<Vector>,
    network: Option<Arc<Network>>,
}

/// The Catmull-Rom spline through `count` points, at a `fine` index. Beyond its ends it would go on straight.
fn spline(at: impl Fn(usize) -> Vector, count: usize, fine: usize) -> Vector {
    let (index, share) = (fine / FINER, (fine % FINER) as f32 / FINER as f32);
    if share == 0.0 {
        return at(index);
    }
    let (from, to) = (at(index), at(index + 1));
    let turn = |middle: usize| {
        if (1..count - 1).contains(&middle) {
            at(middle - 1) - at(middle) * 2.0 + at(middle + 1)
        } else {
            Vector::zeros()
        }
    };
    from.lerp(&to, share) - turn(index).lerp(&turn(index + 1), share) * (0.5 * share * (1.0 - share))
}

impl Subdivision {
    pub fn new(scene: &Spec, coarse: Grid, network: Option<Arc<Network>>) -> Self {
        let pitch = scene.pitch(&scene.material.yarns());
        let fine = Grid { columns: FINER * (coarse.columns - 1) + 1, rows: FINER * (coarse.rows - 1) + 1 };
        Self {
            coarse,
            fine,
            cell: (pitch[0] * pitch[1]).sqrt() as f32,
            offsets: Table::new(coarse.nodes(), 0),
            features: Features::new(coarse),
            rows: vec![Vector::zeros(); coarse.rows * fine.columns],
            network,
        }
    }

    /// For each fine node: the coarse node that gives it, its number there, and where it lies on the coarse cell.
    fn places(&self, at: impl Fn(usize) -> Vector) -> impl Iterator<Item = (usize, usize, Vector)> {
        let coarse = self.coarse;
        self.fine.places().map(move |[row, column]| {
            let (node, [down, across]) = (coarse.node([row / FINER, column / FINER]), [row % FINER, column % FINER]);
            let along = |node: usize| {
                if across == 0 { at(node) } else { at(node).lerp(&at(node + 1), across as f32 / FINER as f32) }
            };
            let flat = if down == 0 {
                along(node)
            } else {
                along(node).lerp(&along(node + coarse.columns), down as f32 / FINER as f32)
            };
            (node, down * FINER + across, flat)
        })
    }

    /// What an offset of 1 along each of the network's axes is at a node (m). It is 0 where the cloth is flat.
    fn units(&self, node: usize) -> [Vector; 3] {
        let [along, across, normal] = self.features.axes(node);
        [normal, along, across].map(|axis| axis * (UNIT * self.cell * self.features.gate(node).sqrt()))
    }

    /// Emits the fine nodes. `shifts` (m) are those of the coarse ones.
    pub fn refine(&mut self, physics: &mut Physics, shifts: &[Vector], mut emit: impl FnMut(Point)) {
        self.features.find(physics);
        let (particles, Grid { columns, rows }, fine_columns) = (&physics.particles, self.coarse, self.fine.columns);
        let at = |node: usize| particles.position.vector(0, node) + shifts[node];
        match &self.network {
            Some(network) => {
                self.offsets.fill(self.coarse.nodes(), &Refine { network, features: self.features.table.view() })
            }
            None => self.rows.iter_mut().enumerate().for_each(|(index, point)| {
                *point = spline(|column| at(index / fine_columns * columns + column), columns, index % fine_columns)
            }),
        }
        for ([row, column], (node, point, flat)) in self.fine.places().zip(self.places(at)) {
            let offset = if self.network.is_some() {
                let part = |axis: usize| self.offsets.get(axis * POINTS + point, node);
                let [normal, along, across] = self.units(node);
                normal * part(0) + along * part(1) + across * part(2)
            } else {
                spline(|coarse| self.rows[coarse * fine_columns + column], rows, row) - flat
            };
            let away = self.features.contact(node);
            let is_held = point == 0 || (!particles.is_free(node) && self.lies_between_held(physics, node, point));
            // No wrinkle points into what the cloth touches.
            let offset = offset - away * away.dot(&offset).min(0.0);
            let offset = match &physics.contacts {
                _ if is_held => Vector::zeros(),
                Some(contacts) if contacts.has_looked() => contacts.fend_off(flat, offset),
                _ => offset,
            };
            emit(particles.origin + (flat + offset).cast());
        }
    }

    fn lies_between_held(&self, physics: &Physics, node: usize, point: usize) -> bool {
        let next = if point < FINER {
            Some(node + 1)
        } else {
            point.is_multiple_of(FINER).then_some(node + self.coarse.columns)
        };
        next.is_some_and(|next| !physics.particles.is_free(next))
    }
}

#[derive(Clone, Copy)]
struct Refine<'a> {
    network: &'a Network,
    features: View<'a, ROWS>,
}

impl Pass<DETAIL_OUTPUTS> for Refine<'_> {
    const COST: usize = 60;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, DETAIL_OUTPUTS>) {
        let (simd, zero) = (out.simd, Wide::splat(out.simd, 0.0));
        let (mut inputs, mut spare) = ([zero; DETAIL_INPUTS], [[zero; WIDEST]; 2]);
        for (row, input) in inputs.iter_mut().enumerate() {
            *input = if row < FEATURES { self.features.wide(simd, row, at) } else { out.get(row - FEATURES) };
        }
        for (row, &output) in self.network.run(simd, &inputs, &mut spare)[..DETAIL_OUTPUTS].iter().enumerate() {
            out.set(row, output.at_most(5.0).at_least(-5.0));
        }
    }
}
