//! Obstacles and self-contact in a step. Their stencils change, so they are not compiled as laws are.
//!
//! `step` has their equations. `tracker` follows Newton's iterates, and keeps an `estimate` of the
//! force of each pair that presses. At the solution, `jacobian` gives the derivatives.

mod estimate;
mod jacobian;
mod step;
mod tracker;

pub(super) use estimate::TUNING as ESTIMATE_TUNING;
pub(super) use step::Timing;
pub(super) use tracker::{Contact, Standing, TUNING as TRACKER_TUNING};
