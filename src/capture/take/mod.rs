//! A recording laid on a scene: what drives the cloth, how it starts, and what to compare.

pub(super) mod driving;
mod forces;
mod garment;
pub(super) mod lattice;
mod laying;
pub(super) mod opening;
mod pose;
pub(super) mod sites;
mod stamps;
mod start;
mod tracks;

pub(crate) use laying::Take;
pub(crate) use tracks::{MarkerTracks, Prediction};
