//! The hybrid solver: sixty times a second a network says how the coarse cloth should differ.
//!
//! It gives each node a change of velocity, and each segment a give under compression, which stands
//! for wrinkles that are too fine for the grid. The physics takes both on. It also gives each node a
//! shift, which the physics would only undo, and so is shown and not handed back. All are blended in
//! by α, and grips and contacts have the last word.

mod adjoint;
mod detail;
mod features;
mod network;
mod range;

pub(crate) use adjoint::{Recorded, pull_back};
pub(crate) use detail::{DETAIL_INPUTS, DETAIL_OUTPUTS, FINER, POINTS, Subdivision};
pub(crate) use features::FEATURES;
pub(crate) use range::Range;

use super::stepping::{Network as Constraints, Physics};
use super::table::{Cursor, Pass, Table, Vector, View};
use super::wide::Wide;
use crate::files::Weights;
use crate::{Result, Scene};
use features::{Features, GATE, ROWS, squashed};
use network::{Network, WIDEST};
use pulp::Simd;
use std::sync::Arc;

/// Seconds between the network's verdicts, whatever the frame rate.
pub(crate) const TICK: f64 = 1.0 / 60.0;
/// An acceleration in the node's frame, the give of its warp and its weft, and a shift in its frame.
pub(crate) const OUTPUTS: usize = 8;
pub(crate) const SHIFT: usize = 5;
/// The largest shift along an axis is twice this share of a cell.
const REACH: f32 = 0.5;
/// A region is smooth, wrinkling or in contact.
pub(crate) const CLASSES: usize = 3;
/// The largest acceleration along an axis is twice this share of the load.
const STRENGTH: f32 = 0.25;
/// A segment keeps `(1 - softness)` to this power of its stiffness, so that the scale is nearly logarithmic.
const GIVE_POWER: i32 = 8;
/// The network fades out as `smooth` leads the other classes by these logits, and beyond them does not run.
const SMOOTH: [f32; 2] = [3.0, 4.0];

pub(crate) const BUILT_IN: &[u8] = include_bytes!("../../learn/weights/hybrid.safetensors");

#[derive(Debug)]
pub(crate) struct Networks {
    correction: Network,
    classes: Network,
    detail: Option<Network>,
    range: Range,
}

impl Networks {
    pub fn new(weights: &Weights) -> Result<Self> {
        Ok(Self {
            correction: Network::new(weights, "correction", [FEATURES, OUTPUTS])?,
            classes: Network::new(weights, "classes", [FEATURES, CLASSES])?,
            detail: weights
                .tensors
                .contains_key("detail.0.weight")
                .then(|| Network::new(weights, "detail", [DETAIL_INPUTS, DETAIL_OUTPUTS]))
                .transpose()?,
            range: Range::read(weights)?,
        })
    }

    pub fn of(scene: &Scene) -> Result<Arc<Self>> {
        let weights = scene
            .file
            .hybrid
            .weights
            .as_deref()
            .map_or_else(|| Weights::from_bytes("the built-in weights", BUILT_IN), Weights::load)?;
        Self::new(&weights).map(Arc::new)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Corrector {
    networks: Arc<Networks>,
    pub features: Features,
    /// Within ±2, and then how far the network counts at the node.
    outputs: Table<{ OUTPUTS + 1 }>,
    /// α.
    pub blend: f32,
    /// Why the network is not used, if it is not.
    pub objection: Option<String>,
    /// When the last verdict was given (s).
    given: f64,
    /// For each node, the shift (m) of the verdict before and that of the last.
    shifts: Vec<[Vector; 2]>,
    cell: f32,
}

impl Corrector {
    pub fn new(networks: Arc<Networks>, scene: &Scene) -> Self {
        let (file, nodes) = (&scene.file, scene.file.grid().nodes());
        Self {
            objection: networks.range.objection(file),
            features: Features::new(nodes),
            outputs: Table::new(nodes, 0),
            blend: file.hybrid.blend.unwrap_or(1.0) as f32,
            given: f64::MIN,
            shifts: vec![[Vector::zeros(); 2]; nodes],
            cell: file.pitch(&file.material.yarns()).iter().product::<f64>().sqrt() as f32,
            networks,
        }
    }

    /// How much of the network's verdict a node gets.
    fn weight(&self, node: usize) -> f32 {
        self.blend * self.outputs.get(OUTPUTS, node) * f32::from(self.features.load > 0.0)
    }

    fn softness(&self, node: usize, way: usize) -> f32 {
        (self.weight(node) * (0.5 + 0.25 * self.outputs.get(3 + way, node))).min(1.0)
    }

    /// A shift comes in over one tick.
    fn eased(&self, node: usize, seconds: f64) -> Vector {
        self.shifts[node][0].lerp(&self.shifts[node][1], (seconds / TICK).min(1.0) as f32)
    }

    /// How far (m) from the physics a node is shown at a time.
    pub fn shift(&self, node: usize, time: f64) -> Vector {
        self.eased(node, time - self.given)
    }

    /// A loss's gradient in the raw outputs for a node's shift, from that in the shift.
    pub fn shift_gradient(&self, node: usize, of_shift: Vector) -> [f32; 3] {
        let axes = self.features.axes(node);
        [0, 1, 2].map(|axis| axes[axis].dot(&of_shift) * REACH * self.cell * self.slope(node, SHIFT + axis))
    }

    /// Of an output that is squashed and weighted, in its raw value.
    fn slope(&self, node: usize, output: usize) -> f32 {
        self.weight(node) * 2.0 * (1.0 - self.outputs.get(output, node).abs() / 2.0).powi(2)
    }

    /// Gives the physics a new verdict, if one is due.
    pub fn correct(&mut self, physics: &mut Physics) {
        if self.objection.is_some() || physics.time < self.given + 0.9 * TICK {
            return;
        }
        let last_given = std::mem::replace(&mut self.given, physics.time);
        self.features.find(physics);
        let nodes = physics.particles.nodes;
        self.outputs.fill(nodes, &Verdict { networks: &self.networks, features: self.features.table.view() });
        physics.correction.clear();
        for node in 0..nodes {
            let (axes, weight) = (
                nalgebra::Matrix3::from_columns(&self.features.axes(node)),
                self.weight(node) * f32::from(physics.particles.is_free(node)),
            );
            physics.correction.push(axes * self.outputs.vector(0, node) * (STRENGTH * self.features.load * weight));
            self.shifts[node] = [
                self.eased(node, physics.time - last_given),
                axes * self.outputs.vector(SHIFT, node) * (REACH * self.cell * weight),
            ];
        }
        if self.features.is_loose {
            // Nothing that a finer grid adds can move the centre of mass.
            let (masses, all) = (&physics.particles.masses, physics.particles.masses.iter().sum::<f64>());
            let mean = |of: &dyn Fn(usize) -> Vector| {
                (0..nodes).map(|node| of(node) * (masses[node] / all) as f32).sum::<Vector>()
            };
            let (push, shift) = (mean(&|node| physics.correction[node]), mean(&|node| self.shifts[node][1]));
            physics.correction.iter_mut().for_each(|acceleration| *acceleration -= push);
            self.shifts.iter_mut().for_each(|[_, last]| *last -= shift);
        }
        if let Constraints::Lattice(lattice) = &mut physics.network {
            for (node, way) in (0..nodes).flat_map(|node| [(node, 0), (node, 1)]) {
                lattice.set_give(node, way, 1.0 - (1.0 - self.softness(node, way)).powi(GIVE_POWER));
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Verdict<'a> {
    networks: &'a Networks,
    features: View<'a, ROWS>,
}

impl Pass<{ OUTPUTS + 1 }> for Verdict<'_> {
    const COST: usize = 30;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, { OUTPUTS + 1 }>) {
        let (simd, zero) = (out.simd, Wide::splat(out.simd, 0.0));
        let (mut inputs, mut spare) = ([zero; FEATURES], [[zero; WIDEST]; 2]);
        for (row, input) in inputs.iter_mut().enumerate() {
            *input = self.features.wide(simd, row, at);
        }
        let logits = self.networks.classes.run(simd, &inputs, &mut spare);
        let need =
            ((logits[1].max(logits[2]) - logits[0] + SMOOTH[1]) / (SMOOTH[1] - SMOOTH[0])).at_least(0.0).at_most(1.0);
        out.set(OUTPUTS, need * inputs[GATE]);
        if need.largest() > 0.0 {
            for (row, &output) in self.networks.correction.run(simd, &inputs, &mut spare)[..OUTPUTS].iter().enumerate()
            {
                out.set(row, squashed(output));
            }
        }
    }
}
