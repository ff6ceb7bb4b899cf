//! The network that gives the finer mesh its offsets from the flat cells. It is no nearer to the truth than they are.

use super::features::{FEATURES, Features, GATE, ROWS};
use crate::realtime::hybrid::network::{Network, WIDEST};
use crate::realtime::physics::Physics;
use crate::realtime::table::{Cursor, Pass, Table, Vector, View};
use crate::realtime::wide::Wide;
use crate::scene::Grid;
use pulp::Simd;

/// Each node gives the 4 × 4 fine points of the cell that starts at it, itself first.
const POINTS: usize = 16;
/// Its features and its points' last heights; and their offsets along the normal, the warp and the weft.
pub(super) const DETAIL_INPUTS: usize = FEATURES + POINTS;
pub(super) const DETAIL_OUTPUTS: usize = 3 * POINTS;
/// An offset of 1 is this share of a cell.
const UNIT: f32 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct Offsets {
    network: Network,
    features: Features,
    outputs: Table<DETAIL_OUTPUTS>,
}

impl Offsets {
    pub(super) fn new(network: Network, grid: Grid) -> Self {
        Self { network, features: Features::new(grid), outputs: Table::new(grid.nodes(), 0) }
    }

    pub fn find(&mut self, physics: &mut Physics) {
        self.features.find(physics);
        let pass = Refine { network: &self.network, features: self.features.table.view() };
        self.outputs.fill(physics.particles.nodes, &pass);
    }

    /// Of one of a node's points (m). It is 0 where the cloth is flat.
    pub fn offset(&self, node: usize, point: usize) -> Vector {
        let part = |axis: usize| self.outputs.get(axis * POINTS + point, node);
        let [along, across, normal] = self.features.axes(node);
        let unit = UNIT * self.features.scales.cell * self.features.table.get(GATE, node).sqrt();
        (normal * part(0) + along * part(1) + across * part(2)) * unit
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
