//! A scene compiled into the passes of one time step. A model never changes; state is separate.

mod bodies;
mod hessian;
mod layout;
mod reader;
mod sheet;
mod stencils;
mod terms;
#[cfg(test)]
mod tests;
mod updates;

pub(crate) use layout::{Field, Layout};

use super::contact::Surfaces;
use super::linear::Pattern;
use crate::kernel::{Elements, Expr, Graph, Kernel, Pass, Slot};
use crate::material::{SPRING_SPANS, WARP, WEFT};
use crate::scene::{Parameter, Pose, Solver, Spec};
use bodies::Bodies;
use hessian::{Assembly, HessianDraft};
use layout::Counts;
use nalgebra::Vector3;
use reader::{Plan, Reader};
use sheet::Triangles;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use stencils::Stencils;
use updates::Writes;

/// Newton's method stops when its correction is this share of the step's first, without contact
/// and with it.
const DEFAULT_TOLERANCE: [f64; 2] = [1e-6, 1e-4];

/// A value that is read outside the kernels.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Setting {
    Parameter(usize),
    Fixed(f64),
}

impl Setting {
    pub fn new(parameters: &[Parameter], key: &str, value: f64) -> Self {
        parameters.iter().position(|parameter| parameter.key == key).map_or(Self::Fixed(value), Self::Parameter)
    }

    pub fn index(self) -> Option<usize> {
        if let Self::Parameter(index) = self { Some(index) } else { None }
    }

    pub fn value(self, parameters: &[f64]) -> f64 {
        match self {
            Self::Parameter(index) => parameters[index],
            Self::Fixed(value) => value,
        }
    }
}

/// What a recording may change about the cloth.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub pose: Pose,
    /// Each node's offset (m) from the flat cloth in the first state, or none at all.
    pub displacements: Vec<Vector3<f64>>,
    /// Extra mass (kg) at some nodes.
    pub masses: Vec<(usize, f64)>,
    /// Whether what is applied to a held node is its velocity (m/s), and not a force that does nothing.
    pub is_steered: bool,
}

impl Placement {
    pub fn of(scene: &Spec) -> Self {
        Self { pose: scene.pose(), displacements: Vec::new(), masses: Vec::new(), is_steered: false }
    }

    /// Where the cloth's nodes and then the obstacles' points start.
    pub fn points(&self, scene: &Spec) -> Vec<Vector3<f64>> {
        let flat = scene.rest_points(&self.pose).into_iter();
        let nodes =
            flat.enumerate().map(|(node, flat)| flat + self.displacements.get(node).copied().unwrap_or_default());
        nodes.chain(scene.bodies().iter().flat_map(|(_, body)| body.core.points())).collect()
    }
}

/// Which passes make up each stage of a step.
#[derive(Clone, Debug)]
pub(crate) struct Stages {
    /// Makes the first state; not part of a step.
    pub rest: Range<usize>,
    pub before: Range<usize>,
    /// Gradient and value of the potential.
    pub terms: Range<usize>,
    pub after: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Model {
    pub layout: Layout,
    pub constants: Vec<f64>,
    pub passes: Vec<Pass>,
    pub stages: Stages,
    pub assembly: Assembly,
    /// Where each unknown is in a coordinate field.
    pub unknowns: Vec<usize>,
    /// The other way round; `None` for what is held.
    pub unknown_at: Vec<Option<u32>>,
    pub pattern: Pattern,
    pub surfaces: Option<Surfaces>,
    pub delay: Setting,
    /// The shortest segment at rest (m) and a node's mass (kg): scales for the solver's tests.
    pub pitch: f64,
    pub node_mass: f64,
    pub tolerance: f64,
    /// After this many of Newton's iterations a step ends where it is.
    pub iterations: Option<usize>,
    tangents: Mutex<HashMap<usize, Arc<[Kernel]>>>,
    adjoints: OnceLock<Vec<Kernel>>,
}

impl Model {
    /// Values other than `parameters` are built in, and have no derivatives.
    pub fn new(scene: &Spec, placement: &Placement, parameters: &[Parameter]) -> Self {
        let grid = scene.grid();
        let whole_numbers = grid.columns.max(grid.rows);
        let mut constants: Vec<f64> = (0..whole_numbers).map(|number| number as f64).collect();
        constants.extend(placement.masses.iter().map(|&(_, mass)| mass));
        let garment = scene.cloth.mesh.as_ref().map(|_| scene.rest_points(&placement.pose));
        let offsets = garment.as_ref().unwrap_or(&placement.displacements);
        let displacements = (!offsets.is_empty()).then_some(constants.len());
        constants.extend((0..3).flat_map(|axis| offsets.iter().map(move |offset| offset[axis])));
        let bodies = Bodies::new(scene, &mut constants);
        let stencils = Stencils::new(scene, &bodies);
        let held = (0..grid.nodes()).filter(|&node| !stencils.is_free[node]);
        let triangles = (scene.solver() == Solver::Sheet)
            .then(|| Triangles::new(&scene.panel(&placement.pose), held, &mut constants));
        let layout = Layout::new(&Counts {
            nodes: grid.nodes(),
            points: stencils.is_free.len(),
            has_wind_field: scene.air.field.is_some(),
            sliding: scene.is_true_yarn(),
            yarn_kinds: stencils.kinds().count(),
            movers: scene.movers().count(),
            parameters: parameters.len(),
            constants: constants.len(),
        });
        let masses = placement.masses.iter().zip(whole_numbers..).map(|(&(node, _), constant)| [node, constant]);
        let plan = Plan {
            scene,
            pose: placement.pose,
            is_steered: placement.is_steered,
            displacements,
            parameters,
            stencils,
            triangles,
            layout,
        };
        let mut builder = Builder { plan: &plan, passes: Vec::new(), hessians: Vec::new() };
        let stages = builder.stages(Elements::from_rows(masses.chain(bodies.masses.iter().copied())), &bodies);

        let (unknowns, positions) = plan.stencils.unknowns();
        let mut unknown_at = vec![None; layout.dimension * layout.points];
        unknowns.iter().zip(0u32..).for_each(|(&index, unknown)| unknown_at[index] = Some(unknown));
        let (pattern, assembly) = hessian::place(
            builder.hessians,
            &builder.passes[stages.terms.clone()],
            &plan,
            &unknowns,
            &unknown_at,
            positions,
        );
        let yarns = scene.material.yarns();
        let node_mass = yarns.sheet().weight * scene.pitch(&yarns).iter().product::<f64>();
        let is_held = plan.stencils.is_free.iter().map(|is_free| !is_free);
        Self {
            layout,
            constants,
            passes: builder.passes,
            stages,
            assembly,
            unknowns,
            unknown_at,
            pattern,
            surfaces: scene
                .has_contact()
                .then(|| Surfaces::new(scene, parameters, &placement.points(scene), is_held.collect(), node_mass)),
            delay: Setting::new(parameters, "recording.delay", scene.recording.delay),
            pitch: scene.shortest_pitch(),
            node_mass,
            tolerance: scene.time.tolerance.unwrap_or(DEFAULT_TOLERANCE[usize::from(scene.has_contact())]),
            iterations: scene.time.iterations,
            tangents: Mutex::default(),
            adjoints: OnceLock::new(),
        }
    }

    /// For each pass, the kernel that carries this many tangents.
    pub fn tangents(&self, directions: usize) -> Arc<[Kernel]> {
        let compile = || self.passes.iter().map(|pass| pass.tangent(self.layout.len, directions)).collect();
        Arc::clone(
            self.tangents.lock().unwrap_or_else(PoisonError::into_inner).entry(directions).or_insert_with(compile),
        )
    }

    /// For each pass, the kernel that carries adjoints.
    pub fn adjoints(&self) -> &[Kernel] {
        self.adjoints.get_or_init(|| self.passes.iter().map(|pass| pass.adjoint(self.layout.len)).collect())
    }
}

struct Builder<'a> {
    plan: &'a Plan<'a>,
    passes: Vec<Pass>,
    hessians: Vec<HessianDraft>,
}

impl Builder<'_> {
    fn stages(&mut self, masses: Elements, bodies: &Bodies) -> Stages {
        let (stencils, sliding) = (&self.plan.stencils, self.plan.layout.is_sliding());
        let rest = self.stage(|builder| {
            builder.update(stencils.nodes(), updates::rest_state);
            builder.update(bodies.nodes.clone(), bodies::rest_state);
        });
        let before = self.stage(|builder| {
            builder.update(Elements::from_rows([[]]), updates::yarn_table);
            builder.update(stencils.nodes(), updates::predict);
            builder.update(bodies.nodes.clone(), updates::predict);
            if sliding {
                builder.update(stencils.segments(), updates::convection);
                builder.update(stencils.crossings(), updates::normal);
                builder.update(stencils.segments(), updates::stretch_pressure);
                builder.update(stencils.joints(), updates::bend_pressure);
                builder.update(stencils.crossings(), updates::contact_force);
            }
        });
        let terms = self.stage(|builder| {
            match &builder.plan.triangles {
                Some(triangles) => {
                    builder.term(triangles.elements.clone(), |reader| triangles.membrane(reader));
                    builder.term(triangles.elements.clone(), |reader| triangles.bending(reader));
                    builder.term(triangles.elements.clone(), terms::air);
                }
                None => builder.grid_terms(),
            }
            builder.term(stencils.nodes(), terms::applied);
            builder.term(masses, terms::point_mass);
            builder.term(bodies.struts.clone(), bodies::strut);
            if sliding {
                builder.term(stencils.crossings(), terms::sliding);
            }
        });
        let after = self.stage(|builder| {
            builder.update(stencils.nodes(), updates::velocity);
            builder.update(bodies.nodes.clone(), updates::velocity);
            if sliding {
                builder.update(stencils.crossings(), updates::drag_anchors);
            }
        });
        Stages { rest, before, terms, after }
    }

    fn grid_terms(&mut self) {
        let (stencils, has_springs) = (&self.plan.stencils, self.plan.scene.solver() == Solver::ImplicitSprings);
        self.term(stencils.segments(), terms::segment);
        for way in [WARP, WEFT] {
            self.term(stencils.clamped_segments(way), |reader| terms::clamp(reader, way));
        }
        if has_springs {
            // The segments are the stretch springs.
            for (kind, &span) in SPRING_SPANS.iter().enumerate().skip(2) {
                self.term(stencils.springs(span), |reader| terms::spring(reader, kind));
            }
        } else {
            self.term(stencils.joints(), terms::joint);
            for (share, corners) in stencils.corners() {
                self.term(corners, |reader| terms::corner(reader, share));
            }
        }
        self.term(stencils.triangles(), terms::air);
    }

    fn stage(&mut self, add_passes: impl FnOnce(&mut Self)) -> Range<usize> {
        let first = self.passes.len();
        add_passes(self);
        first..self.passes.len()
    }

    fn update(&mut self, elements: Elements, formula: impl for<'g> Fn(&Reader<'g>) -> Writes<'g>) {
        if elements.is_empty() {
            return;
        }
        let graph = Graph::default();
        let writes = formula(&Reader::new(&graph, self.plan));
        self.passes.push(Pass::new(&graph, elements, &writes, &[]));
    }

    fn term(&mut self, elements: Elements, formula: impl for<'g> Fn(&Reader<'g>) -> Expr<'g>) {
        if elements.is_empty() {
            return;
        }
        let (graph, layout) = (Graph::default(), &self.plan.layout);
        let energy = formula(&Reader::new(&graph, self.plan));
        if energy.is_zero() {
            return;
        }
        let coordinates = layout.next.coordinates.range();
        let (slots, inputs): (Vec<Slot>, Vec<Expr<'_>>) =
            graph.tracked_inputs().into_iter().filter(|(slot, _)| coordinates.contains(&slot.offset)).unzip();
        let to_gradient = layout.gradient.range().start - coordinates.start;
        let gradient: Vec<_> =
            slots.iter().map(|slot| slot.shifted(to_gradient)).zip(graph.gradient(energy, &inputs)).collect();
        self.passes.push(Pass::new(&graph, elements, &gradient, &[(Slot::shared(layout.energy), energy)]));
        self.hessians.push(HessianDraft::new(&graph, energy, &slots, &inputs));
    }
}
