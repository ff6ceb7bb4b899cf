//! Point clouds laid on a scene.
//!
//! In reading order: `survey` has `crop` and `thinning` choose the points. `sheet` draws a plain sheet onto them, by which
//! `opening` finds how the cloth starts and `tracking` follows it. `laying` makes the experiment, and `distances` the observation.

mod crop;
mod distances;
mod laying;
mod opening;
mod pose;
mod sheet;
mod survey;
mod thinning;
mod tracking;

pub(crate) use distances::CloudDistances;
pub(crate) use laying::CloudTake;
pub(super) use opening::{Outline, outline};
pub(crate) use survey::Survey;
