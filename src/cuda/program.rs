//! A model as CUDA C. Its passes are printed from the kernels that the CPU runs; the solver round
//! them is written by hand, in the folder `kernel`.

use super::arrays::{Arrays, Counts};
use super::matrix::Matrix;
use super::packing::Header;
use super::passes::Printer;
use super::tables::{Tables, narrow};
use super::{contact, factor};
use crate::device::{Buffer, Gpu, WARP};
use crate::error::Result;
use crate::solver::model::{MoverHandle, PROBE};
use crate::solver::{MOST_UPDATES, Model, TUNING, UNLIMITED, contact_tolerances};

/// What the passes are printed after, and what follows them.
const BASICS: &str = include_str!("kernel/block.cu");
const SOLVER: &str = concat!(
    include_str!("kernel/factor.cu"),
    include_str!("kernel/iterative.cu"),
    include_str!("kernel/pair.cu"),
    include_str!("kernel/contact.cu"),
    include_str!("kernel/jacobian.cu"),
    include_str!("kernel/corrections.cu"),
    include_str!("kernel/newton.cu"),
    include_str!("kernel/step.cu"),
    include_str!("kernel/rollout.cu"),
);
/// Conjugate gradients for one of Newton's corrections stop after this many iterations for each node of the cloth's side.
const ROUGH_ITERATIONS: usize = 15;

/// A model, made for one GPU.
#[derive(Debug)]
pub(crate) struct Program {
    pub source: String,
    pub(super) tables: Buffer,
    pub(super) arrays: Arrays,
}

impl Program {
    pub fn new(model: &Model, gpu: &(dyn Gpu + 'static)) -> Result<Self> {
        let (layout, limits, mut tables) = (&model.layout, gpu.limits()?, Tables::default());
        let mut arrays = Arrays::new(layout.nodes, &limits);
        declare_layout(&mut tables, model);
        declare_tuning(&mut tables, model);
        let matrix = Matrix::new(model);
        matrix.declare(&mut tables, layout.dimension);
        let (rings, candidates) = contact::declare(&mut tables, model);
        let factor_blocks = factor::declare(&mut tables, model, &matrix, &rings, arrays.threads);
        let Printer { text: passes, results_len, .. } =
            Printer::print(model, &matrix, &mut tables, arrays.threads / WARP);
        let counts = Counts {
            matrix: matrix.len(),
            factor_blocks,
            results: results_len,
            updates: MOST_UPDATES,
            candidates,
            coupled: rings.rows_len(),
            obstacles: model.surfaces.as_ref().map_or(0, |surfaces| surfaces.surfaces.len() - 1),
        };
        arrays.place(&mut tables, layout, &counts, &limits);
        let source = [&tables.declarations, BASICS, &passes, SOLVER].concat();
        Ok(Self { source, tables: gpu.upload(&narrow(tables.numbers)?)?, arrays })
    }
}

fn declare_layout(tables: &mut Tables, model: &Model) {
    let layout = &model.layout;
    let [move_start, move_probe] = layout.last_move().map(|field| field.range().start);
    for (name, value) in [
        ("NODES", layout.nodes),
        ("POINTS", layout.points),
        ("DIMENSION", layout.dimension),
        ("POSITIONS", model.pattern.positions),
        ("VELOCITY", layout.state.velocity.range().start),
        ("HAS_STRUCK", layout.state.has_struck),
        ("CUT_LENGTH", layout.state.cut_length),
        ("NEXT", layout.state_len),
        ("STOPPED", layout.stopped.range().start),
        ("GRADIENT", layout.gradient.range().start),
        ("ENERGY", layout.energy),
        ("MOVE_START", move_start),
        ("MOVE_PROBE", move_probe),
        ("BEARABLE", layout.bearable()),
        ("APPLIED", layout.applied.range().start),
        ("STEERING", layout.steering.range().start),
        ("STEERED", layout.steering.range().len() / 3),
        ("MOVERS", layout.mover_shifts),
        ("MOVER_LEN", MoverHandle::of(1).into()),
        ("GUST", layout.gust),
        ("PARAMETERS", layout.parameters),
        ("SCHEME", layout.scheme),
        ("SCHEME_LEN", layout.constants - layout.scheme),
        ("CONSTANTS", layout.constants),
        ("LEN", layout.len),
    ] {
        tables.declare(name, value);
    }
    let of_nodes = model.unknown_at.chunks(layout.points).flat_map(|component| &component[..layout.nodes]);
    tables.add_named("IS_FREE", of_nodes.map(|unknown| usize::from(unknown.is_some())));
    tables.print(format_args!("enum {{ {} }};", Header::NAMES.join(", ").to_uppercase()));
}

fn declare_tuning(tables: &mut Tables, model: &Model) {
    let [in_contact, of_forces] = contact_tolerances(model);
    for (name, value) in [
        ("PITCH", model.pitch),
        ("NODE_MASS", model.node_mass),
        ("TOLERANCE", model.tolerance),
        ("DERIVATIVE_TOLERANCE", model.derivative_tolerance),
        ("TOLERANCE_IN_CONTACT", in_contact),
        ("FORCE_TOLERANCE", of_forces),
        ("EPSILON", f64::EPSILON),
        ("PROBE", PROBE),
        ("UNLIMITED", UNLIMITED),
    ] {
        tables.declare(name, value);
    }
    tables.declare("IS_TOLERANCE_GIVEN", model.is_tolerance_given);
    tables.declare("MOST_ROUGH_ITERATIONS", ROUGH_ITERATIONS * (model.layout.nodes.isqrt() + 1));
    for (module, constants) in TUNING {
        tables.print(format_args!("namespace {module} {{"));
        constants.iter().for_each(|(name, value)| tables.declare(name, value));
        tables.print(format_args!("}}"));
    }
}
