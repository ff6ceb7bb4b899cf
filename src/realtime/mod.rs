//! The fast solver: small steps of position-based dynamics, in single precision.

mod budget;
mod centroids;
mod cloth;
mod contact;
mod facets;
mod lattice;
mod movers;
mod particles;
mod run;
mod springs;
mod stepping;
mod table;
mod wide;

pub use cloth::Cloth;
pub(crate) use run::{forecast, trajectory};
