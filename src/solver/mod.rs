//! Implicit time stepping, and its derivatives in both modes.
//!
//! In reading order: an `experiment` and the `laws` make a `model`. A `run` of it goes `step` by step,
//! each solved by `newton` with `contact`, or by `statics`, `forward` and then back through the `adjoint`.
//! `pacing` chooses its `schedule`, a `readout` picks its outputs, and a `batch` is many runs at once.

mod adjoint;
mod batch;
mod clock;
mod collision;
mod contact;
mod drive;
mod experiment;
mod forward;
mod laws;
mod line_search;
mod linear;
mod load;
pub(crate) mod model;
mod newton;
mod pacing;
mod path;
mod readout;
mod relay;
mod run;
mod schedule;
mod setting;
mod statics;
mod step;
mod tether;
mod ticking;
mod tuning;
mod vectors;
mod workspace;

pub(crate) use adjoint::Tape;
pub(crate) use batch::{Batch, Outputs};
pub(crate) use clock::{Clock, Settling};
pub(crate) use collision::{Kind, Pair, Thicknesses, check_start, thicknesses};
pub(crate) use drive::{Drive, mean_between};
pub(crate) use experiment::{Experiment, Placement, SAVED_FIELDS, SAVED_HISTORIES};
pub(crate) use laws::LAWS;
pub(crate) use linear::{Analysis, Direct};
pub(crate) use load::Load;
pub(crate) use model::{Law, Layout, Model};
pub(crate) use newton::{MOST_UPDATES, contact_tolerances};
pub(crate) use pacing::Accuracy;
pub(crate) use path::Path;
pub(crate) use readout::Readout;
pub(crate) use run::{Direction, FrameForces, Run};
pub(crate) use schedule::Schedule;
pub(crate) use tether::{Holds, Lead, Tether};
pub(crate) use tuning::TUNING;
pub(crate) use vectors::in_pool;
pub(crate) use workspace::UNLIMITED;
