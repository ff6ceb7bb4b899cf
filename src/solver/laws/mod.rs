//! The laws of an implicit step, one a file. Each ties formulas from `physics` to a stencil and to
//! the time scheme, through a [`Declaration`](super::model::Declaration).
//!
//! A step minimises a potential. An elastic energy enters it as it is. A dissipation is divided by
//! the gain of its rate, so that its gradient in the new positions is a force.

mod air;
mod applied;
mod bending;
mod bodies;
mod hands;
mod list;
mod masses;
mod membrane;
mod motion;
mod pressure;
mod resume;
mod rubbing;
mod segments;
mod sensors;
mod shear;
mod sheet;
mod sliding;
mod springs;
mod steering;
#[cfg(test)]
mod tests;
mod tethers;
mod twist;

pub(crate) use list::LAWS;
