//! The fast solver: small steps of position-based dynamics, in single precision.

mod budget;
mod centroids;
mod cloth;
mod contact;
mod facets;
pub(crate) mod hybrid;
mod lattice;
mod movers;
mod particles;
mod run;
mod springs;
mod stepping;
mod table;
mod timing;
mod tracker;
mod wide;
mod wrinkles;

pub use cloth::Cloth;
pub(crate) use run::{Finished, forecast, trajectory};
pub(crate) use stepping::Physics;
pub(crate) use table::Vector;
pub use tracker::{Gain, Sighting, Tracker, TrackerOptions};
