//! The part of the network that the physics takes on: for each cell, how it wrinkles and what that
//! does to its drag. It sees and gives only numbers that no turn, mirror or renumbering changes.

use super::features::{CONTACT, Features, GATE, GRIP, LAYOUT, ROWS, Scales};
use crate::material::{WARP, WEFT};
use crate::realtime::elements::{Elements, LAW, Law};
use crate::realtime::hybrid::curves::{grown, level, share, shrunk};
use crate::realtime::hybrid::network::{Network, WIDEST};
use crate::realtime::particles::{EXPOSURE, INVERSE_MASS, WIND};
use crate::realtime::physics::Physics;
use crate::realtime::table::{Cursor, Pass, Table, View, unrolled};
use crate::realtime::timing::TICK;
use crate::realtime::wide::{Triple, Wide};
use crate::scene::Grid;
use pulp::Simd;

pub(super) const CELL_INPUTS: usize = 17;
pub(super) const CELL_OUTPUTS: usize = 9;
/// Scale the outputs so that training's random changes matter alike in each. The drags are the most telling.
const GAINS: [f32; CELL_OUTPUTS] = [3.0, 2.0, 2.0, 3.0, 3.0, 2.0, 3.0, 0.3, 1.0];
/// The compressive strain from which a yarn counts as slack.
const SLACK: f32 = 0.005;
/// Rows of [`Steering::verdicts`] after the law: the drag to add along the normal and across it, as shares of the air's.
const DRAGS: usize = LAW;
const VERDICT: usize = LAW + 2;

#[derive(Clone, Debug)]
pub(super) struct Steering {
    /// Each cell's is at the node where it starts.
    verdicts: Table<VERDICT>,
}

impl Steering {
    pub fn new(grid: Grid) -> Self {
        Self { verdicts: Table::new(grid.nodes(), grid.columns + 1) }
    }

    /// Sets the cells' laws and the nodes' further accelerations, as far as `blend` says.
    pub fn steer(&mut self, network: &Network, features: &Features, blend: f32, physics: &mut Physics) {
        let Physics { elements: Elements::Lattice(lattice), particles, fabric, air, correction, .. } = physics else {
            return;
        };
        let (scales, stretch) = (features.scales, (fabric.stretch[WARP] * fabric.stretch[WEFT]).sqrt());
        let nodes = Nodes {
            velocity: particles.velocity.view(),
            normal: particles.normal.view(),
            traits: particles.traits.view(),
            layout: features.layout.view(),
            columns: lattice.grid.columns,
        };
        let cells = Cells {
            position: particles.position.view(),
            features: features.table.view(),
            lengths: lattice.lengths.map(|length| length as f32),
            looseness: ((fabric.shear[0] / stretch / 0.1).ln() / 2.0).clamp(-2.0, 2.0) as f32,
            // Euler's load for a wrinkle as long as a cell, and a little of what the cloth carries.
            buckling: [WARP, WEFT].map(|way| {
                (10.0 * fabric.bend[way] / lattice.lengths[way].powi(2) / fabric.stretch[way]) as f32
                    + 0.02 / scales.tautness[way]
            }),
            network,
            nodes,
            scales,
            blend,
        };
        self.verdicts.fill(particles.nodes, &cells);
        correction
            .fill(particles.nodes, &Drags { nodes, verdicts: self.verdicts.view(), drag: air.normal_drag as f32 });
        lattice.adopt_laws(&self.verdicts);
    }
}

#[derive(Clone, Copy)]
struct Nodes<'a> {
    velocity: View<'a, 3>,
    normal: View<'a, 3>,
    traits: View<'a, 9>,
    layout: View<'a, LAYOUT>,
    columns: usize,
}

impl Nodes<'_> {
    #[inline(always)]
    fn airspeed<S: Simd>(self, simd: S, node: usize) -> Triple<S> {
        self.traits.triple(simd, WIND, node) - self.velocity.triple(simd, 0, node)
    }

    /// How many there are along the warp, and along the weft.
    #[inline(always)]
    fn neighbours<S: Simd>(self, simd: S, node: usize) -> [Wide<S>; 2] {
        let Triple([below, above, right]) = self.layout.triple(simd, 0, node);
        [below + above, right + self.layout.wide(simd, 3, node)]
    }
}

#[derive(Clone, Copy)]
struct Cells<'a> {
    network: &'a Network,
    nodes: Nodes<'a>,
    position: View<'a, 3>,
    features: View<'a, ROWS>,
    lengths: [f32; 2],
    scales: Scales,
    /// Half the logarithm of the shear stiffness against a usual one for that in stretch.
    looseness: f32,
    buckling: [f32; 2],
    blend: f32,
}

impl Cells<'_> {
    /// The network's inputs, and how much slacker the weft is than the warp.
    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, corners: [usize; 4]) -> ([Wide<S>; CELL_INPUTS], Wide<S>) {
        let (Self { nodes, scales, .. }, zero) = (*self, Wide::splat(simd, 0.0));
        let [mut normal, mut at] = [[Triple::splat(simd, [0.0; 3]); 4]; 2];
        unrolled!(for corner in [0, 1, 2, 3] {
            at[corner] = self.position.triple(simd, 0, corners[corner]);
            normal[corner] = nodes.normal.triple(simd, 0, corners[corner]);
        });
        let normal = (normal[0] + normal[1] + normal[2] + normal[3]) * Wide::splat(simd, 0.25);
        let [mut neighbours, mut held, mut grip, mut through, mut contact] = [zero; 5];
        for node in corners {
            let [along, across] = nodes.neighbours(simd, node);
            neighbours = neighbours + along + across;
            held = held + 1.0 - (nodes.traits.wide(simd, INVERSE_MASS, node) * 1e30).at_most(1.0);
            grip = grip + nodes.layout.wide(simd, GRIP, node);
            through = through + nodes.airspeed(simd, node).dot(normal).abs();
            contact = contact + nodes.layout.triple(simd, CONTACT, node).norm();
        }
        let (warps, wefts) = ([at[2] - at[0], at[3] - at[1]], [at[1] - at[0], at[3] - at[2]]);
        let warp = (warps[0].norm() + warps[1].norm()) * (0.5 / self.lengths[WARP]) - 1.0;
        let weft = (wefts[0].norm() + wefts[1].norm()) * (0.5 / self.lengths[WEFT]) - 1.0;
        let (slack, other_slack) = ((zero - warp).at_least(0.0), (zero - weft).at_least(0.0));
        let several_held = (held - 1.0).at_least(0.0).at_most(1.0);
        let inputs = [
            level(slack.max(other_slack), 0.03),
            level(slack.min(other_slack), 0.01) + 0.7,
            level((warp * scales.tautness[WARP]).max(weft * scales.tautness[WEFT]).at_least(0.0), 0.8),
            level((warps[0] + warps[1]).unit().dot((wefts[0] + wefts[1]).unit()).abs(), 0.08),
            level((warps[0] - warps[1]).norm() / scales.cell, 0.15),
            level((zero + 1.0 - normal.norm()).at_least(0.0), 0.03),
            neighbours * -0.5 + 7.5,
            (held.at_most(1.0) - several_held) * 2.0,
            several_held * 2.0,
            grip - 1.3,
            level(through * (0.25 * scales.airiness), 0.4),
            contact * 0.5,
            zero + self.looseness,
            zero + scales.stretch,
            zero + scales.bend,
            zero + scales.drag,
            zero + scales.size,
        ];
        (inputs, (other_slack + SLACK) / (slack + SLACK))
    }
}

impl Pass<VERDICT> for Cells<'_> {
    const COST: usize = 8;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, VERDICT>) {
        let (simd, zero, layout) = (out.simd, Wide::splat(out.simd, 0.0), self.nodes.layout);
        let corners = [at, at + 1, at + self.nodes.columns, at + self.nodes.columns + 1];
        let ((mut inputs, slacker), mut spare) = (self.read(simd, corners), [[zero; WIDEST]; 2]);
        // Halved, so that together they do not drown the bias.
        for input in &mut inputs {
            *input = *input * 0.5;
        }
        let (raw, mut outputs, mut bent) = (self.network.run(simd, &inputs, &mut spare), [zero; CELL_OUTPUTS], zero);
        for (row, output) in outputs.iter_mut().enumerate() {
            *output = (raw[row] * GAINS[row]).at_most(6.0).at_least(-6.0);
        }
        for node in corners {
            bent = bent.plus_scaled(self.features.wide(simd, GATE, node), 0.25 * self.blend);
        }
        let [rigid, onset, spread, lean, stretch, shear, twist, normal_drag, round_drag] = outputs;
        let (onset, spread, lean) = (grown(onset * 1.5), spread * 0.7 - 0.5, (lean + 1.0) * shrunk(slacker) * 0.25);
        let (mut spread, mut kept) = ([spread + lean, spread - lean], [stretch - 1.5, shear - 1.0, twist - 0.5]);
        for spread in &mut spread {
            *spread = grown(spread.at_most(6.0).at_least(-6.0));
        }
        for kept in &mut kept {
            *kept = (bent * bent * grown(*kept * 2.0).at_most(19.0) + 1.0).recip();
        }
        let is_cell = layout.wide(simd, 0, at) * layout.wide(simd, 2, at);
        let (relaxed, buckling) =
            (share(rigid * -2.0 + 5.0) * self.blend, [onset * self.buckling[0], onset * self.buckling[1]]);
        Law { relaxed, buckling, spread, kept, exists: is_cell }.store(out);
        out.set(DRAGS, (share(normal_drag) - 0.5) * bent * is_cell * 1.4);
        out.set(DRAGS + 1, share(round_drag * 2.0 - 3.0) * bent * is_cell * 0.5);
    }
}

/// Gives each node the mean of its cells' drags, as an acceleration.
#[derive(Clone, Copy)]
struct Drags<'a> {
    nodes: Nodes<'a>,
    verdicts: View<'a, VERDICT>,
    drag: f32,
}

impl Pass<3> for Drags<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        let (simd, nodes) = (out.simd, self.nodes);
        let ([along, across], mut shares) = (nodes.neighbours(simd, at), [Wide::splat(simd, 0.0); 2]);
        let (airspeed, normal) = (nodes.airspeed(simd, at), nodes.normal.triple(simd, 0, at));
        let (through, exposure) = (airspeed.dot(normal), nodes.traits.wide(simd, EXPOSURE, at) * self.drag);
        let speeds = [through.abs(), airspeed.norm()];
        unrolled!(for part in [0, 1] {
            for back in [0, 1, nodes.columns, nodes.columns + 1] {
                shares[part] = shares[part] + self.verdicts.wide(simd, DRAGS + part, at.wrapping_sub(back));
            }
            // It is held for a tick, and must not overshoot in that time.
            let rate = (exposure * speeds[part]).at_most(0.5 / TICK as f32);
            shares[part] = shares[part] * rate / (along * across).at_least(1.0);
        });
        out.set_triple(0, (airspeed * shares[1]).plus(normal, through * (shares[0] - shares[1])));
    }
}
