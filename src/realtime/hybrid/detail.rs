//! The second level: a finer mesh, from the coarse state and its own last output.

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
pub(crate) const POINTS: usize = FINER * FINER;
/// Its features and its points' last heights; and their offsets along the normal, the warp and the weft.
pub(crate) const DETAIL_INPUTS: usize = FEATURES + POINTS;
pub(crate) const DETAIL_OUTPUTS: usize = 3 * POINTS;
/// An offset of 1 is this share of a cell.
const UNIT: f32 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct Subdivision {
    coarse: Grid,
    pub fine: Grid,
    cell: f32,
    offsets: Table<DETAIL_OUTPUTS>,
    pub features: Features,
    network: Option<Arc<Network>>,
}

impl Subdivision {
    /// Without a `network` it only interpolates.
    pub fn new(scene: &Spec, coarse: Grid, network: Option<Arc<Network>>) -> Self {
        let pitch = scene.pitch(&scene.material.yarns());
        let fine = Grid { columns: FINER * (coarse.columns - 1) + 1, rows: FINER * (coarse.rows - 1) + 1 };
        Self {
            coarse,
            fine,
            cell: (pitch[0] * pitch[1]).sqrt() as f32,
            offsets: Table::new(coarse.nodes(), 0),
            features: Features::new(coarse),
            network,
        }
    }

    /// For each fine node: the coarse node that gives it, its number there, and where it lies on the coarse cell.
    pub fn places(&self, at: impl Fn(usize) -> Vector) -> impl Iterator<Item = (usize, usize, Vector)> {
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
    pub fn units(&self, node: usize) -> [Vector; 3] {
        let [along, across, normal] = self.features.axes(node);
        [normal, along, across].map(|axis| axis * (UNIT * self.cell * self.features.gate(node).sqrt()))
    }

    /// The fine nodes, after the network has had its say once more.
    pub fn refine(&mut self, physics: &mut Physics, shifts: &[Vector], mut emit: impl FnMut(Point)) {
        self.features.find(physics);
        if let Some(network) = &self.network {
            self.offsets.fill(self.coarse.nodes(), &Refine { network, features: self.features.table.view() });
        }
        let (particles, features) = (&physics.particles, &self.features);
        for (node, point, flat) in self.places(|node| particles.position.vector(0, node) + shifts[node]) {
            let [normal, along, across] = self.units(node);
            let part = |axis: usize| self.offsets.get(axis * POINTS + point, node);
            let (offset, away) = (normal * part(0) + along * part(1) + across * part(2), features.contact(node));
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
