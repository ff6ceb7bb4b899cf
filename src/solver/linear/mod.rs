//! Linear systems in a step's Hessian.

mod blocks;
mod couplings;
mod direct;
mod incomplete;
mod iterative;
mod lu;
mod pattern;
mod solver;

pub(crate) use blocks::Sweep;
pub(crate) use couplings::{Block, Link};
pub(crate) use direct::{Analysis, Direct};
pub(crate) use pattern::Pattern;
pub(super) use solver::{LinearSolver, TUNING};
