//! Time stepping, and its derivatives in both modes.

mod accuracy;
mod adjoint;
mod batch;
mod clock;
mod contact;
mod drive;
mod linear;
mod model;
mod newton;
mod readout;
mod run;
mod step;
mod vectors;
mod workspace;

pub(crate) use accuracy::{Chosen, DEFAULT_ACCURACY, choose_substeps};
pub(crate) use adjoint::Tape;
pub(crate) use batch::{Batch, Outputs};
pub(crate) use clock::Clock;
pub(crate) use contact::check_start;
pub(crate) use drive::{Drive, Path, mean_between};
pub(crate) use model::{Layout, Model, Placement};
pub(crate) use readout::Readout;
pub(crate) use run::{Direction, FrameForces, Run};
pub(crate) use vectors::in_pool;
