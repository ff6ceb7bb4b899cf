//! The network's verdict on each element: how it wrinkles, and what that does to its drag.
//!
//! The network sees and gives only pure numbers, which no turn, mirror, renumbering or change of scale alters. Whatever
//! its weights, an element keeps most of its stiffness in stretch, and a flat one in tension is the plain material.

use super::curves::{grown, level, share, shrunk};
use super::network::{Network, WIDEST};
use super::survey::{CONTACT, EXISTS, HELD, LENGTHS, PLACE, RIM, Survey, THROUGH};
use crate::material::{WARP, WEFT};
use crate::realtime::elements::{LAW, Law, SHAPE};
use crate::realtime::physics::Physics;
use crate::realtime::table::{Cursor, Pass, Table, View, unrolled};
use crate::realtime::wide::{Triple, Wide};
use pulp::Simd;
use std::sync::Arc;

pub(super) const INPUTS: usize = 15;
pub(super) const OUTPUTS: usize = 8;
/// Recordings add to each output, and give two drags that act on flat cloth too: along the normal and across it.
pub(super) const RECORDED_OUTPUTS: usize = OUTPUTS + 2;
/// Scale the outputs so that training's random changes matter alike in each.
const GAINS: [f32; RECORDED_OUTPUTS] = [2.0, 2.0, 2.0, 3.0, 4.0, 2.0, 3.0, 0.7, 0.7, 0.3];
/// No output goes beyond this either way.
const MOST_OUTPUT: f32 = 6.0;
/// The most that an element gives up of its stiffness in stretch.
const MOST_SOFTENING: f32 = 0.3;
/// The compressive strain from which a yarn counts as slack.
const SLACK: f32 = 0.005;
/// The sum of squared angles at which an element counts as half bent.
const BENT: f32 = 0.02;
/// Rows of [`Judge::verdicts`] after the law: the drag to add along the normal and across it, as shares of the air's.
const DRAGS: usize = LAW;
const VERDICT: usize = LAW + 2;

#[derive(Debug)]
pub(crate) struct LawNetworks {
    pub(super) cells: Network,
    pub(super) triangles: Network,
    pub(super) recorded: Option<Network>,
}

#[derive(Clone, Debug)]
pub(super) struct Judge {
    networks: Arc<LawNetworks>,
    survey: Survey,
    verdicts: Table<VERDICT>,
}

impl Judge {
    pub fn new(networks: Arc<LawNetworks>, survey: Survey) -> Self {
        Self { networks, verdicts: Table::new(survey.columns, 0), survey }
    }

    /// Sets the elements' laws and the nodes' further accelerations, as far as `blend` says.
    pub fn judge(&mut self, physics: &mut Physics, blend: f32) {
        self.survey.take(physics);
        let (fabric, load) = (&physics.fabric, self.survey.load.max(1e-6));
        let mean = |pair: [f64; 2]| (pair[WARP] * pair[WEFT]).sqrt();
        let bend = mean(fabric.bend).max(1e-15);
        // Where the step softens the membrane, the same stress takes more strain.
        let carried = physics.rates().shares(0.0, physics.step_length()).membrane;
        let stretch = fabric.stretch.map(|stretch| stretch * carried);
        let pass = Verdicts {
            network: if physics.lattice().is_some() { &self.networks.cells } else { &self.networks.triangles },
            recorded: self.networks.recorded.as_ref(),
            shapes: self.survey.shapes.view(),
            places: self.survey.places.view(),
            stretch: stretch.map(|stretch| (stretch / bend) as f32),
            shear: (fabric.shear[0] / bend) as f32,
            buckling: [WARP, WEFT].map(|way| (10.0 * fabric.bend[way] / stretch[way]) as f32),
            looseness: ((fabric.shear[0] / mean(fabric.stretch) / 0.03).ln() / 2.0).clamp(-1.0, 1.5) as f32,
            limpness: (fabric.weight * load / bend).cbrt() as f32,
            airiness: (physics.air.normal_drag / fabric.weight / load).sqrt() as f32,
            blend,
        };
        self.verdicts.fill(self.survey.columns, &pass);
        physics.elements.adopt_laws(&self.verdicts);
        if physics.air.normal_drag > 0.0 {
            self.survey.add_drags(physics, |column| [0, 1].map(|part| self.verdicts.get(DRAGS + part, column)));
        }
    }
}

#[derive(Clone, Copy)]
struct Verdicts<'a> {
    network: &'a Network,
    recorded: Option<&'a Network>,
    shapes: View<'a, SHAPE>,
    places: View<'a, PLACE>,
    /// The stiffnesses over that in bending (1/m²).
    stretch: [f32; 2],
    shear: f32,
    /// The strain at which a wrinkle of a metre buckles by Euler's formula (m²).
    buckling: [f32; 2],
    /// Half the logarithm of the shear stiffness against a usual one for that in stretch.
    looseness: f32,
    /// 1 over the bending length under the load (1/m).
    limpness: f32,
    /// What turns an airspeed into the root of its pressure against the load (s/m).
    airiness: f32,
    blend: f32,
}

/// What the verdict needs of an element.
struct Reading<S: Simd> {
    inputs: [Wide<S>; INPUTS],
    /// How much slacker the weft is than the warp.
    slacker: Wide<S>,
    /// 0 where a finer mesh would add nothing, and near 1 where it is bent or hangs by one node.
    gate: Wide<S>,
}

impl Verdicts<'_> {
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, at: usize) -> Reading<S> {
        let (Self { shapes, places, .. }, zero) = (*self, Wide::splat(simd, 0.0));
        let (Triple([warp, weft, cosine]), bent) = (shapes.triple(simd, 0, at), shapes.wide(simd, 4, at));
        let (slack, other_slack) = ((zero - warp).at_least(0.0), (zero - weft).at_least(0.0));
        let area = places.wide(simd, LENGTHS + WARP, at) * places.wide(simd, LENGTHS + WEFT, at);
        let held = places.wide(simd, HELD, at);
        let several_held = (held - 1.0).at_least(0.0).at_most(1.0);
        let one_held = held.at_most(1.0) - several_held;
        let mut inputs = [
            level(slack.max(other_slack), 0.03),
            level(slack.min(other_slack), 0.01) + 0.7,
            level((warp * self.stretch[WARP]).max(weft * self.stretch[WEFT]).at_least(0.0) * area, 100.0),
            level(cosine.abs(), 0.05),
            level(shapes.wide(simd, 3, at), 0.1),
            level(bent, 0.1),
            level(bent, 1.5) + 0.7,
            places.wide(simd, RIM, at) * 3.0 - 0.4,
            one_held * 3.0,
            several_held * 2.0,
            places.wide(simd, CONTACT, at) * 2.0 - 0.3,
            level(places.wide(simd, THROUGH, at) * self.airiness, 0.4) + 0.4,
            level(area.sqrt() * self.limpness, 2.0) * 3.0,
            level((area * self.shear).sqrt(), 60.0) * 2.5,
            zero + self.looseness,
        ];
        // Halved, so that together they do not drown the bias.
        for input in &mut inputs {
            *input = *input * 0.5;
        }
        Reading { inputs, slacker: (other_slack + SLACK) / (slack + SLACK), gate: (bent / (bent + BENT)).max(one_held) }
    }

    #[inline(always)]
    fn outputs<S: Simd>(&self, simd: S, inputs: &[Wide<S>]) -> [Wide<S>; RECORDED_OUTPUTS] {
        let zero = Wide::splat(simd, 0.0);
        let (mut outputs, mut spare) = ([zero; RECORDED_OUTPUTS], [[zero; WIDEST]; 2]);
        outputs[..OUTPUTS].copy_from_slice(&self.network.run(simd, inputs, &mut spare)[..OUTPUTS]);
        if let Some(recorded) = self.recorded {
            for (output, &more) in outputs.iter_mut().zip(recorded.run(simd, inputs, &mut spare)) {
                *output = *output + more;
            }
        }
        for (output, gain) in outputs.iter_mut().zip(GAINS) {
            *output = (*output * gain).at_most(MOST_OUTPUT).at_least(-MOST_OUTPUT);
        }
        outputs
    }
}

impl Pass<VERDICT> for Verdicts<'_> {
    const COST: usize = 6;

    /// The offsets give an untrained network a sensible law.
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, VERDICT>) {
        let (simd, Reading { inputs, slacker, gate }) = (out.simd, self.read(out.simd, at));
        let [rigid, onset, spread, lean, stretch, shear, corners, along, always_along, always_across] =
            self.outputs(simd, &inputs);
        let (gate, exists) = (gate * self.blend, self.places.wide(simd, EXISTS, at));
        let (onset, lean) = (grown(onset * 1.5), (lean + 1.0) * shrunk(slacker) * 0.25);
        let [mut buckling, mut spreads, mut kept] = [[onset; 2], [lean, lean * -1.0], [shear - 1.0, corners + 1.5]];
        unrolled!(for index in [0, 1] {
            let length = self.places.wide(simd, LENGTHS + index, at);
            buckling[index] = onset * self.buckling[index] / (length * length);
            spreads[index] = grown((spreads[index] + spread * 0.7 - 0.5).at_most(MOST_OUTPUT).at_least(-MOST_OUTPUT));
            kept[index] = (gate * gate * grown(kept[index] * 2.0).at_most(200.0) + 1.0).recip();
        });
        let kept = [share(stretch - 1.0) * gate * -MOST_SOFTENING + 1.0, kept[0], kept[1]];
        let relaxed = share(rigid * -2.0 + 9.0) * self.blend;
        Law { relaxed, buckling, spread: spreads, kept, exists }.store(out);
        // The air may push less than before, but never the other way.
        let along = (share(along) - 0.5) * gate * 1.4 + (share(always_along) - 0.5) * (2.0 * self.blend);
        out.set(DRAGS, along.at_least(-0.9));
        out.set(DRAGS + 1, (always_across * self.blend).at_least(0.0));
    }
}
