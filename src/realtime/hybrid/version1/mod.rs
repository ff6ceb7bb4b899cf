//! Runs the weights of format version 1's release, which know only coarse grids.
//!
//! Besides a law for each cell (`steering`), they give each node a shift that is only shown (`shifts`), and the finer
//! mesh its offsets from the flat cells (`offsets`). Nothing trains them any more.

mod features;
mod judge;
mod networks;
mod offsets;
mod shifts;
mod steering;

pub(super) use judge::Judge;
pub(crate) use networks::Networks;
pub(crate) use offsets::Offsets;
