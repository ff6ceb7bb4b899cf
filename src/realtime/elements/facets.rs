//! The elements of a garment: the sheet model's triangles. A fold is measured by the sum of two
//! vectors that point away from its hinge, which is linear in the nodes and needs no angle.

use super::law::{Laws, Membrane, Patch, SHAPE};
use super::triangles::{COST, Energies, FORCES, HELD, REST, STATE, Sums, Triangles, WEIGHTS, WHOLE};
use crate::geometry::{Beyond, Facet, Panel, Point};
use crate::numbers::quantile;
use crate::physics::{hinge, twist};
use crate::realtime::budget::Rates;
use crate::realtime::damping::LEAST_DAMPING;
use crate::realtime::fabric::{CrimpLaw, Fabric, ShearLaw};
use crate::realtime::particles::Particles;
use crate::realtime::table::{Table, Vector};
use crate::realtime::wide::BLOCK;

/// What is smaller in a triangle's shape is rounding. Its products would be denormal numbers, which are very slow.
const NOTHING: f64 = 1e-7;
/// The step suits this share of the triangles. Slivers among the rest become softer.
const SUITED: f64 = 0.9;

#[derive(Clone, Debug)]
pub(crate) struct Facets {
    facets: Vec<Facet>,
    /// Padded to whole blocks.
    stencils: Vec<[u32; 6]>,
    shape: Table<37>,
    has_clamps: bool,
    rates: Vec<Rates>,
    usual_rates: Rates,
    shares: Table<5>,
    /// The damping and the step (s) that the shares are for.
    prepared: [f64; 2],
    state: Table<STATE>,
    /// For each node, a range of `sources`, each a place among the forces of the state.
    starts: Vec<usize>,
    sources: Vec<u32>,
    stretch: [f32; 2],
    crimp: Option<[CrimpLaw; 2]>,
    bend: [f32; 3],
    shear: ShearLaw,
    /// The last positions, node by node.
    packed: Vec<Vector>,
    /// Only the hybrid solver has them.
    laws: Option<Laws>,
}

/// Of the three curvatures (N·m). That of twist is a whole plate's, and [`curvatures`] holds each triangle's share.
fn bending_stiffnesses(fabric: &Fabric) -> [f64; 3] {
    [fabric.bend[0], fabric.bend[1], twist::stiffness(fabric.bend, 1.0)]
}

/// Each curvature as weights on the stencil's nodes, and the constant that clamps add to it.
fn curvatures(facet: &Facet, fabric: &Fabric) -> [([f64; 6], Point); 3] {
    let scales = [1.0, 1.0, hinge::twist_share(fabric.twist, facet.own_twist).sqrt()];
    let (at, mut parts) = (facet.rest, [([0.0; 6], Point::zeros()); 3]);
    for (from, hinge) in facet.hinges.iter().enumerate() {
        let (to, mut weights) = ((from + 1) % 3, [0.0; 6]);
        let (far, held) = match hinge.beyond {
            Beyond::Flap(_) => (Some(3 + from), Point::zeros()),
            Beyond::Clamp(outward) => (None, outward),
            Beyond::Nothing => continue,
        };
        for corner in far.into_iter().chain([(from + 2) % 3]) {
            let (edge, wing) = (at[to] - at[from], at[corner] - at[from]);
            let foot = wing.dot(&edge) / edge.norm_squared();
            let inverse_height = (wing - edge * foot).norm().recip();
            for (node, weight) in [(corner, 1.0), (from, foot - 1.0), (to, -foot)] {
                weights[node] += weight * inverse_height;
            }
        }
        for (part, (sums, constant)) in parts.iter_mut().enumerate() {
            let share = hinge.curvature[part] * scales[part];
            sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += share * weight);
            *constant += held * share;
        }
    }
    parts
}

/// Gershgorin's bound at each node, times its mass.
fn stiffness_sums(panel: &Panel, fabric: &Fabric) -> Vec<Rates> {
    let mut sums = vec![Rates::default(); panel.nodes];
    for facet in &panel.facets {
        let [warp, weft] = facet.slopes.map(|[first, second]| [-first - second, first, second].map(f64::abs));
        let shear = [0, 1, 2].map(|corner| warp[corner].hypot(weft[corner]));
        for (weights, stiffness) in [(warp, fabric.taut[0]), (weft, fabric.taut[1]), (shear, fabric.shear[2])] {
            // These pull in different directions, so they do not add up in full.
            let all = 0.75 * facet.area * stiffness * weights.iter().sum::<f64>();
            facet.nodes.iter().zip(weights).for_each(|(&node, weight)| sums[node].membrane += weight * all);
        }
        for ((weights, _), stiffness) in curvatures(facet, fabric).into_iter().zip(bending_stiffnesses(fabric)) {
            let all = facet.area * stiffness * weights.iter().map(|weight| weight.abs()).sum::<f64>();
            facet
                .stencil()
                .into_iter()
                .zip(weights)
                .for_each(|(node, weight)| sums[node].bending += weight.abs() * all);
        }
    }
    sums
}

impl Facets {
    pub fn new(panel: &Panel, fabric: &Fabric) -> Self {
        let (count, areas, sums) = (panel.facets.len(), panel.node_areas(), stiffness_sums(panel, fabric));
        let (mut shape, state, mut sources) =
            (Table::new(count, 0), Table::new(count, 0), vec![Vec::new(); panel.nodes]);
        for (index, facet) in panel.facets.iter().enumerate() {
            let at = facet.rest;
            let [warp, weft] = facet.tangents(&at);
            let mut set = |first: usize, values: &[f64]| {
                (first..).zip(values).for_each(|(row, &value)| {
                    shape.set(row, index, if value.abs() < NOTHING { 0.0 } else { value as f32 })
                })
            };
            set(0, facet.slopes.as_flattened());
            for (part, (weights, held)) in curvatures(facet, fabric).into_iter().enumerate() {
                let rest = (1..6).map(|node| (at[node] - at[0]) * weights[node]).sum::<Point>() + held;
                set(WEIGHTS + 5 * part, &weights[1..]);
                set(REST + 3 * part, &[warp, weft, warp.cross(&weft)].map(|axis| axis.dot(&rest)));
                set(HELD + 3 * part, held.as_slice());
            }
            (0..)
                .zip(facet.stencil())
                .for_each(|(slot, node)| sources[node].push((3 * slot * state.stride() + index) as u32));
        }
        let worst = |nodes: &[usize], part: fn(&Rates) -> f64| {
            nodes.iter().map(|&node| part(&sums[node]) / (areas[node] * fabric.weight)).fold(0.0, f64::max)
        };
        let rates = |facet: &Facet| Rates {
            membrane: worst(&facet.nodes, |sum| sum.membrane),
            bending: worst(&facet.stencil(), |sum| sum.bending),
        };
        let rates: Vec<Rates> = panel.facets.iter().map(rates).collect();
        let usual = |part: fn(&Rates) -> f64| quantile(rates.iter().map(part), SUITED).unwrap_or_default();
        let mut stencils: Vec<_> = panel.facets.iter().map(|facet| facet.stencil().map(|node| node as u32)).collect();
        stencils.resize(count.next_multiple_of(BLOCK), stencils[0]);
        let mut starts = vec![0];
        sources.iter().for_each(|sources| starts.push(starts[starts.len() - 1] + sources.len()));
        starts.resize(1 + panel.nodes.next_multiple_of(BLOCK), 6 * count);
        Self {
            has_clamps: panel
                .facets
                .iter()
                .flat_map(|facet| facet.hinges)
                .any(|hinge| matches!(hinge.beyond, Beyond::Clamp(_))),
            usual_rates: Rates { membrane: usual(|rates| rates.membrane), bending: usual(|rates| rates.bending) },
            shares: Table::new(count, 0),
            prepared: [0.0; 2],
            state,
            sources: sources.concat(),
            stretch: fabric.stretch.map(|stretch| stretch as f32),
            crimp: fabric.crimp,
            bend: bending_stiffnesses(fabric).map(|bend| bend as f32),
            shear: fabric.shear_law(1.0),
            packed: vec![Vector::zeros(); panel.nodes],
            laws: None,
            facets: panel.facets.clone(),
            stencils,
            shape,
            rates,
            starts,
        }
    }

    pub fn rates(&self) -> Rates {
        self.usual_rates
    }

    pub fn work(&self) -> usize {
        COST * self.facets.len()
    }

    pub fn prepare(&mut self, fabric: &Fabric, step: f64) {
        if self.prepared == [fabric.damping, step] {
            return;
        }
        self.prepared = [fabric.damping, step];
        for (index, (facet, rates)) in self.facets.iter().zip(&self.rates).enumerate() {
            let shares = rates.shares(fabric.damping, step);
            let stiffnesses = [shares.membrane, shares.bending].map(|share| (facet.area * share) as f32);
            stiffnesses
                .into_iter()
                .chain([shares.damping, shares.lag.weight, shares.lag.kept])
                .enumerate()
                .for_each(|(row, value)| self.shares.set(row, index, value));
        }
    }

    /// Sets the particles' forces. Unless `is_damped`, the last call's strains are not compared with the present ones.
    pub fn find_forces(&mut self, particles: &mut Particles, is_damped: bool) {
        self.packed.iter_mut().enumerate().for_each(|(node, at)| *at = particles.position.vector(0, node));
        self.measure(is_damped);
        let axes = [0, 1, 2].map(|axis| self.state.rows_from(FORCES + axis));
        particles.force.fill(particles.nodes, &Sums { axes, starts: &self.starts, sources: &self.sources });
    }

    /// Finds the state at the last positions.
    fn measure(&mut self, is_damped: bool) {
        let [damping, step] = self.prepared;
        let triangles = Triangles {
            stencils: &self.stencils,
            shape: self.shape.view(),
            has_clamps: self.has_clamps,
            has_lags: damping > LEAST_DAMPING * step,
            shares: self.shares.view(),
            packed: &self.packed,
            stretch: self.stretch,
            crimp: self.crimp,
            bend: self.bend,
            shear: self.shear,
            laws: self.laws.as_ref().map(Laws::view),
            damping: f32::from(is_damped),
        };
        self.state.fill(self.facets.len(), &triangles);
    }

    pub fn count(&self) -> usize {
        self.facets.len()
    }

    /// Each triangle stands for half of a square cell.
    pub fn patches(&self) -> Vec<Patch> {
        let patch = |(column, facet): (usize, &Facet)| Patch {
            column,
            nodes: facet.nodes.into(),
            lengths: [(2.0 * facet.area).sqrt(); 2],
        };
        self.facets.iter().enumerate().map(patch).collect()
    }

    pub fn allow_laws(&mut self) {
        self.laws = Some(Laws::new(self.count(), |_| true));
    }

    pub fn describe(&self, shapes: &mut Table<SHAPE>) {
        for (column, facet) in self.facets.iter().enumerate() {
            let angles = self.state.vector(3, column) * (2.0 * facet.area as f32).sqrt();
            shapes.set_vector(0, column, self.state.vector(WHOLE, column));
            shapes.set(3, column, angles.z.abs());
            shapes.set(4, column, angles.norm_squared() + angles.z * angles.z);
        }
    }

    pub fn adopt_laws<const K: usize>(&mut self, wanted: &Table<K>) {
        let (count, state) = (self.count(), self.state.view());
        let membrane = Membrane { stretch: self.stretch, shear: self.shear };
        let Some(present) = &mut self.laws else { return };
        present.adopt(wanted, |laws, energies| energies.fill(count, &Energies { state, laws, membrane }));
        // The change of law is no rate of strain, so the next step must not damp it.
        self.measure(false);
    }

    pub fn find_normals(&self, Particles { position, normal, nodes, .. }: &mut Particles) {
        normal.clear();
        for facet in &self.facets {
            let [a, b, c] = facet.nodes.map(|node| position.vector(0, node));
            facet.nodes.iter().for_each(|&node| normal.add(0, node, (b - a).cross(&(c - a))));
        }
        (0..*nodes)
            .for_each(|node| normal.set_vector(0, node, normal.vector(0, node).try_normalize(0.0).unwrap_or_default()));
    }
}
