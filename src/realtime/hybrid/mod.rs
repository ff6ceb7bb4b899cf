//! The hybrid solver: sixty times a second a network says how the coarse cloth should differ.
//!
//! It gives each cell a law of wrinkling and a change of drag, which the physics takes on. It also gives
//! each node a shift, which the physics would only undo, and so is shown and not handed back. All are
//! blended in by α, and grips and contacts have the last word.

mod detail;
mod features;
mod network;
mod range;
mod steering;

pub(crate) use detail::{DETAIL_INPUTS, DETAIL_OUTPUTS, FINER, POINTS, Subdivision};
pub(crate) use features::FEATURES;
pub(crate) use range::Range;
pub(crate) use steering::{CELL_INPUTS, CELL_OUTPUTS};

use super::elements::Elements;
use super::physics::Physics;
use super::table::{Cursor, Pass, Table, Vector, View};
use super::wide::Wide;
use crate::error::Result;
use crate::files::Weights;
use crate::scene::Scene;
use features::{Features, GATE, ROWS, squashed};
use network::{Network, WIDEST};
use pulp::Simd;
use std::sync::Arc;
use steering::Steering;

/// Seconds between the network's verdicts, whatever the frame rate.
pub(crate) const TICK: f64 = 1.0 / 60.0;
/// The largest shift along an axis is twice this share of a cell.
pub(crate) const REACH: f32 = 0.75;
/// A region is smooth, wrinkling or in contact.
pub(crate) const CLASSES: usize = 3;
/// The network fades out as `smooth` leads the other classes by these logits, and beyond them does not run.
const SMOOTH: [f32; 2] = [3.0, 4.0];

pub(crate) const BUILT_IN: &[u8] = include_bytes!("../../learn/weights/hybrid.safetensors");

#[derive(Debug)]
pub(crate) struct Networks {
    steering: Network,
    /// The shift, and the classes that say where it is needed. They are missing while the steering is trained.
    shift: Option<[Network; 2]>,
    detail: Option<Network>,
    range: Range,
}

impl Networks {
    pub fn new(weights: &Weights) -> Result<Self> {
        let optional = |name: &str, widths| {
            weights
                .tensors
                .contains_key(&format!("{name}.0.weight"))
                .then(|| Network::new(weights, name, widths))
                .transpose()
        };
        Ok(Self {
            steering: Network::new(weights, "steering", [CELL_INPUTS, CELL_OUTPUTS])?,
            shift: match optional("shift", [FEATURES, 3])? {
                Some(shift) => Some([shift, Network::new(weights, "classes", [FEATURES, CLASSES])?]),
                None => None,
            },
            detail: optional("detail", [DETAIL_INPUTS, DETAIL_OUTPUTS])?,
            range: Range::read(weights)?,
        })
    }

    pub fn of(scene: &Scene) -> Result<Arc<Self>> {
        let weights = scene
            .spec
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
    steering: Steering,
    /// Each node's shift in its own frame, within ±2.
    outputs: Table<3>,
    /// α.
    pub blend: f32,
    /// Why the network is not used, if it is not.
    pub objection: Option<String>,
    /// When the last verdict was given (s).
    given: f64,
    /// For each node, the shift (m) of the verdict before and that of the last.
    shifts: Vec<[Vector; 2]>,
}

impl Corrector {
    pub fn new(networks: Arc<Networks>, scene: &Scene) -> Self {
        let (spec, nodes) = (&scene.spec, scene.spec.grid().nodes());
        Self {
            objection: networks.range.objection(spec),
            features: Features::new(spec.grid()),
            outputs: Table::new(nodes, 0),
            blend: spec.hybrid.blend.unwrap_or(1.0) as f32,
            given: f64::MIN,
            shifts: vec![[Vector::zeros(); 2]; nodes],
            steering: Steering::new(spec.grid()),
            networks,
        }
    }

    /// Makes room in the physics for the verdicts, so that no frame has to. It comes before [`Self::correct`].
    pub fn attach(&self, physics: &mut Physics) {
        if let (Elements::Lattice(lattice), None) = (&mut physics.elements, &self.objection) {
            lattice.allow_wrinkles();
        }
    }

    /// A shift comes in over one tick.
    fn eased(&self, node: usize, seconds: f64) -> Vector {
        self.shifts[node][0].lerp(&self.shifts[node][1], (seconds / TICK).min(1.0) as f32)
    }

    /// How far (m) from the physics a node is shown at a time.
    pub fn shift(&self, node: usize, time: f64) -> Vector {
        self.eased(node, time - self.given)
    }

    /// Gives the physics a new verdict, if one is due.
    pub fn correct(&mut self, physics: &mut Physics) {
        if self.objection.is_some() || physics.time < self.given + 0.9 * TICK {
            return;
        }
        let last_given = std::mem::replace(&mut self.given, physics.time);
        self.features.find(physics);
        let (nodes, features) = (physics.particles.nodes, &self.features);
        self.steering.steer(&self.networks.steering, features, self.blend, physics);
        let Some([shift, classes]) = &self.networks.shift else { return };
        self.outputs.fill(nodes, &Shifts { shift, classes, features: features.table.view() });
        // With no load, nothing says what the finer cloth would do.
        let unit = self.blend * REACH * features.scales.cell * f32::from(features.load > 0.0);
        for node in 0..nodes {
            let axes = nalgebra::Matrix3::from_columns(&features.axes(node));
            self.shifts[node] = [
                self.eased(node, physics.time - last_given),
                axes * self.outputs.vector(0, node) * (unit * f32::from(physics.particles.is_free(node))),
            ];
        }
        if features.is_loose {
            // Nothing that a finer grid adds can move the centre of mass.
            let (masses, all) = (&physics.particles.masses, physics.particles.masses.iter().sum::<f64>());
            let mean: Vector = self.shifts.iter().zip(masses).map(|([_, last], mass)| last * (mass / all) as f32).sum();
            self.shifts.iter_mut().for_each(|[_, last]| *last -= mean);
        }
    }
}

#[derive(Clone, Copy)]
struct Shifts<'a> {
    shift: &'a Network,
    classes: &'a Network,
    features: View<'a, ROWS>,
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
