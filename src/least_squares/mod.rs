//! Levenberg-Marquardt in its trust-region form, for `fit` and `control`. Each of them supplies its
//! residuals as a [`Problem`], and decides when to stop.

mod quadratic;
mod stop;
mod trust_region;

pub(crate) use quadratic::{Quadratic, eigen};
pub use stop::Stop;
pub(crate) use trust_region::{Problem, Step, TrustRegion};
