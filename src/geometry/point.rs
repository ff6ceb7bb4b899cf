//! The vector type of all geometry.

/// A position or a direction in space.
pub(crate) type Point = nalgebra::Vector3<f64>;
