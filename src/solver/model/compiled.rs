//! The laws' formulas as kernels.

use super::declaration::{Declaration, Law, Term, Update};
use super::hessian::{self, Assembly, HessianDraft};
use super::history::{GripLoads, Lasting};
use super::layout::{Counts, Field, Layout};
use super::ordering::Unknowns;
use super::reader::{Context, Reader};
use super::stencils::Stencils;
use super::tautness::Tautness;
use crate::kernel::{Graph, Kernel, Pass, Slot};
use crate::parameters::{Parameter, Variable};
use crate::scene::Spec;
use crate::solver::collision::{Surfaces, thicknesses};
use crate::solver::experiment::Placement;
use crate::solver::linear::Pattern;
use crate::solver::setting::Setting;
use crate::solver::tether::Tether;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// Newton's method stops when its correction is this share of the step's first.
const USUAL_TOLERANCE: f64 = 1e-6;
/// The same in a [rough](Placement::is_rough) run, and for its derivatives.
const ROUGH_TOLERANCE: f64 = 1e-2;

/// Which passes make up each stage of a step.
#[derive(Clone, Debug)]
pub(crate) struct Stages {
    /// Makes the first state; not part of a step.
    pub start: Range<usize>,
    pub before: Range<usize>,
    /// Gradient and value of the potential.
    pub terms: Range<usize>,
    pub after: Range<usize>,
}

/// All that stays the same from step to step and from run to run. Runs share it, and never change it.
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
    pub grip_loads: GripLoads,
    pub lasting: Lasting,
    /// Empty unless the cloth comes to rest.
    pub tautness: Tautness,
    /// What can touch, if the scene has contact.
    pub surfaces: Option<Surfaces>,
    /// Whether all forces on the cloth at rest follow from an energy, as those of wind and friction do not.
    pub has_potential: bool,
    pub delay: Setting,
    /// The tethers' numbers while they lead the search for rest, or none.
    pub leading: Vec<f64>,
    /// The shortest segment at rest (m) and a node's mass (kg): scales for the solver's tests.
    pub pitch: f64,
    pub node_mass: f64,
    pub tolerance: f64,
    /// The relative residual that the solves for derivatives may leave.
    pub derivative_tolerance: f64,
    /// Whether the scene names that, so that it holds in contact too.
    pub is_tolerance_given: bool,
    /// After this many of Newton's iterations a step ends where it is.
    pub iterations: Option<usize>,
    tangents: Mutex<HashMap<usize, Arc<[Kernel]>>>,
    adjoints: OnceLock<Vec<Kernel>>,
}

impl Model {
    /// Values other than `variables` are built in, and have no derivatives.
    pub fn new(spec: &Spec, placement: &Placement, variables: &[Variable], laws: &[Law]) -> Self {
        let stencils = Stencils::new(spec, &placement.pose);
        let declared = Declaration::of(laws, &stencils, placement);
        let kinds = stencils.lattice().map(|lattice| lattice.kinds()).unwrap_or_default();
        let layout = Layout::new(&Counts {
            nodes: spec.nodes(),
            points: stencils.is_free.len(),
            has_wind_field: spec.air.field.is_some(),
            sliding: spec.yarns_slide(),
            histories: declared.histories.len,
            temporaries: declared.temporaries.len,
            yarn_kinds: kinds.len(),
            movers: spec.movers().count(),
            steerable_grips: if placement.is_steerable { spec.grips.len() } else { 0 },
            tethers: placement.tethers.len(),
            parameters: variables.len(),
            constants: declared.constants.len(),
        });
        let context = Context { spec, placement, variables, kinds, layout };
        let mut recorder = Recorder { context: &context, passes: Vec::new(), hessians: Vec::new() };
        let stages = Stages {
            start: recorder.stage(declared.at_start, Recorder::update),
            before: recorder.stage(declared.before, Recorder::update),
            terms: recorder.stage(declared.terms, Recorder::term),
            after: recorder.stage(declared.after, Recorder::update),
        };
        let Recorder { passes, hessians, .. } = recorder;

        let unknowns = Unknowns::new(&stencils, layout.dimension, if placement.is_flat { 2 } else { 3 });
        let (pattern, assembly) =
            hessian::place(hessians, &passes[stages.terms.clone()], &layout, &stencils, &unknowns);
        let tautness = placement.comes_to_rest.then(|| Tautness::new(spec, &unknowns.numbers, layout.points, &pattern));
        let yarns = spec.material.yarns();
        let node_mass = yarns.sheet().weight * spec.pitch(&yarns).iter().product::<f64>();
        let usual = if placement.is_rough { ROUGH_TOLERANCE } else { USUAL_TOLERANCE };
        let tolerance = spec.time.tolerance.unwrap_or(usual);
        Self {
            layout,
            constants: declared.constants,
            passes,
            stages,
            assembly,
            tautness: tautness.unwrap_or_default(),
            unknowns: unknowns.coordinates,
            unknown_at: unknowns.numbers,
            pattern,
            grip_loads: declared.grip_loads,
            lasting: declared.lasting,
            surfaces: spec.has_contact().then(|| {
                Surfaces::new(spec, variables, &placement.points(spec), node_mass).with_layers(thicknesses(spec))
            }),
            has_potential: !(spec.has_contact() || spec.yarns_slide() || may_feel_wind(spec, variables)),
            delay: Setting::new(variables, &Parameter::Delay, spec.recording.delay),
            leading: placement.tethers.iter().flat_map(Tether::leading).collect(),
            pitch: spec.shortest_pitch(),
            node_mass,
            tolerance,
            derivative_tolerance: tolerance.min(usual),
            is_tolerance_given: spec.time.tolerance.is_some(),
            iterations: spec.time.iterations,
            tangents: Mutex::default(),
            adjoints: OnceLock::new(),
        }
    }

    /// Where a state has the force (N) on each grip that is a sensor.
    pub fn grip_forces(&self) -> Field {
        self.grip_loads.force.now(&self.layout)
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

fn may_feel_wind(spec: &Spec, variables: &[Variable]) -> bool {
    let (air, is_free) = (&spec.air, |named: Parameter| variables.iter().any(|one| named.covers(&one.parameter)));
    let blows = air.wind != [0.0; 3] || !air.gusts.is_empty() || air.field.is_some() || is_free(Parameter::Wind);
    let drags =
        air.normal_drag + air.tangent_drag > 0.0 || is_free(Parameter::NormalDrag) || is_free(Parameter::TangentDrag);
    blows && drags
}

/// Runs formulas on a graph, and compiles what they leave.
struct Recorder<'a> {
    context: &'a Context<'a>,
    passes: Vec<Pass>,
    hessians: Vec<HessianDraft>,
}

impl Recorder<'_> {
    fn stage<T>(&mut self, formulas: Vec<T>, record: fn(&mut Self, T)) -> Range<usize> {
        let first = self.passes.len();
        formulas.into_iter().for_each(|formula| record(self, formula));
        first..self.passes.len()
    }

    fn update(&mut self, (elements, formula): Update) {
        if elements.is_empty() {
            return;
        }
        let graph = Graph::default();
        let writes = formula(&Reader::new(&graph, self.context));
        if !writes.is_empty() {
            self.passes.push(Pass::new(&graph, elements, &writes, &[]));
        }
    }

    fn term(&mut self, (elements, formula): Term) {
        if elements.is_empty() {
            return;
        }
        let (graph, layout) = (Graph::default(), &self.context.layout);
        let reader = Reader::new(&graph, self.context);
        let energy = formula(&reader);
        if energy.is_zero() {
            return;
        }
        let ((slots, inputs), gradient) = (reader.coordinates_read(), reader.gradient_writes(energy, layout.gradient));
        self.passes.push(Pass::new(&graph, elements, &gradient, &[(Slot::shared(layout.energy), energy)]));
        let mut draft = HessianDraft::new(&graph, energy, &slots, &inputs);
        let mut reader = Reader::new(&graph, self.context);
        reader.is_for_search = true;
        let mixed = formula(&reader);
        if !mixed.is_same(energy) {
            draft = draft.with_search(HessianDraft::new(&graph, mixed, &slots, &inputs));
        }
        self.hessians.push(draft);
    }
}
