//! What ties measured data to a simulation. A fit knows data only through this folder.

mod measurement;
mod observation;

pub(crate) use measurement::{Dataset, Measurement, measurements};
pub(crate) use observation::{Observation, Origin, Residuals, Timing, Yardsticks};
