//! Newton's method on a step's equations, with or without contact.
//!
//! `search` is the loop. `corrections` finds each move, with as few new matrices as will do, and
//! `convergence` says when to stop.

mod convergence;
mod corrections;
mod search;

pub(super) use convergence::TUNING as CONVERGENCE_TUNING;
pub(crate) use convergence::contact_tolerances;
pub(crate) use corrections::MOST_UPDATES;
pub(super) use corrections::TUNING as CORRECTIONS_TUNING;
pub(super) use search::{Newton, TUNING as SEARCH_TUNING};
