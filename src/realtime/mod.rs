//! The fast solver: many small explicit steps, in single precision.
//!
//! Each step applies the material's own forces, and solves no system. Where the step is too long for the material to
//! be stable, its stiffness is capped (`budget`). `timing` defines frames, rounds and steps.

mod budget;
mod centroids;
mod cloth;
mod contact;
mod damping;
mod elements;
mod fabric;
mod hand;
pub(crate) mod hybrid;
mod movers;
mod particles;
mod physics;
mod run;
mod sensors;
mod setup;
mod stepping;
mod table;
mod timing;
mod tracker;
mod wide;

pub use cloth::Cloth;
pub(crate) use physics::Physics;
pub(crate) use run::{Finished, cannot_follow, following, forecast, forecast_shapes, trajectory};
pub use tracker::{Gain, Sighting, Tracker, TrackerOptions};
