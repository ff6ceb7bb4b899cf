//! The hybrid solver: sixty times a second a network gives a *verdict* on how the coarse cloth should differ.
//!
//! A coarse cloth is too stiff, since it cannot fold within an element. So the network reads each cell or triangle
//! (`survey`), and gives it a law of wrinkling and a change of drag (`verdict`), which the physics takes on.

mod corrector;
mod curves;
mod detail;
mod network;
mod networks;
mod range;
mod survey;
mod verdict;
mod version1;

pub(crate) use corrector::Corrector;
pub(crate) use detail::{FINER, Subdivision};
pub(crate) use networks::{BUILT_IN, LAYERS, Networks};
pub(crate) use range::Range;
