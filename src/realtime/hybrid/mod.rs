//! The hybrid solver: sixty times a second a network gives a *verdict* on how the coarse cloth should differ.
//!
//! It gives each cell a law of wrinkling and a change of drag, which the physics takes on. It also gives
//! each node a shift, which the physics would only undo, and so is shown and not handed back. All are
//! blended in by α, and grips and contacts have the last word.

mod corrector;
mod detail;
mod features;
mod network;
mod networks;
mod range;
mod shifts;
mod steering;

pub(crate) use super::timing::TICK;
pub(crate) use corrector::Corrector;
pub(crate) use detail::{FINER, Subdivision};
pub(crate) use features::FEATURES;
pub(crate) use networks::{BUILT_IN, Networks};
pub(crate) use range::Range;
pub(crate) use shifts::{CLASSES, REACH};
pub(crate) use steering::{CELL_INPUTS, CELL_OUTPUTS};
