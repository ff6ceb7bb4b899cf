//! Turns a formula into fast code and into its derivatives.
//!
//! A force law is generic over [`Scalar`]. Run on [`Expr`], it leaves a [`Graph`], from which
//! gradients, Hessians, tangents and adjoints follow by rule. Each is compiled to a [`Kernel`],
//! which runs over many elements at once in SIMD lanes.

mod bands;
mod cells;
mod compile;
mod derive;
mod dual;
mod elements;
mod functions;
mod graph;
mod lanes;
mod pass;
mod print;
mod scalar;

pub(crate) use bands::{Job, Scratch};
pub(crate) use compile::Kernel;
pub(crate) use dual::Dual;
pub(crate) use elements::Elements;
pub(crate) use graph::{Expr, Graph, Slot};
pub(crate) use pass::Pass;
pub(crate) use scalar::{Scalar, Vec3};

/// Elements that one instruction works on. More would push the registers out of the L1 cache.
const LANES: usize = 32;
/// Lanes in the widest vector.
const GROUP: usize = 8;
