//! Linear systems in a step's Hessian.

mod blocks;
mod coupled;
mod direct;
mod incomplete;
mod iterative;
mod pattern;
mod solver;

pub(crate) use blocks::Sweep;
pub(crate) use coupled::{Coupled, Coupling};
pub(crate) use direct::Direct;
pub(crate) use pattern::Pattern;
pub(super) use solver::LinearSolver;
