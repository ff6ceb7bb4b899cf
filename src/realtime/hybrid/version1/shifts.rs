//! The shift of each node, and the classes that say where one is needed.

use super::features::{FEATURES, GATE, ROWS, squashed};
use crate::realtime::hybrid::network::{Network, WIDEST};
use crate::realtime::table::{Cursor, Pass, View};
use crate::realtime::wide::Wide;
use pulp::Simd;

/// The largest shift along an axis is twice this share of a cell.
pub(super) const REACH: f32 = 0.75;
/// A region is smooth, wrinkling or in contact.
pub(super) const CLASSES: usize = 3;
/// The network fades out as `smooth` leads the other classes by these logits, and beyond them does not run.
const SMOOTH: [f32; 2] = [3.0, 4.0];

/// Gives each node's shift in its own frame, within ±2.
#[derive(Clone, Copy)]
pub(super) struct Shifts<'a> {
    pub shift: &'a Network,
    pub classes: &'a Network,
    pub features: View<'a, ROWS>,
}

impl Pass<3> for Shifts<'_> {
    const COST: usize = 30;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        let (simd, zero) = (out.simd, Wide::splat(out.simd, 0.0));
        let (mut inputs, mut spare) = ([zero; FEATURES], [[zero; WIDEST]; 2]);
        for (row, input) in inputs.iter_mut().enumerate() {
            *input = self.features.wide(simd, row, at);
        }
        let logits = self.classes.run(simd, &inputs, &mut spare);
        let need =
            ((logits[1].max(logits[2]) - logits[0] + SMOOTH[1]) / (SMOOTH[1] - SMOOTH[0])).at_least(0.0).at_most(1.0);
        let outputs = if need.largest() > 0.0 { self.shift.run(simd, &inputs, &mut spare) } else { &[zero; 3] };
        for (row, &output) in outputs[..3].iter().enumerate() {
            out.set(row, squashed(output) * need * inputs[GATE]);
        }
    }
}
