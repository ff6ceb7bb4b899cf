//! Keeping a running cloth on what a camera sees: a Kalman filter for the state, and a PID loop for one value.

mod cloud;
mod filter;
mod pid;
mod sighting;

pub use filter::{Gain, Tracker, TrackerOptions};
pub use sighting::Sighting;
