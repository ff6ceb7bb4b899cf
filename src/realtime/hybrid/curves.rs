//! Cheap curves that bring a network's inputs and outputs into their ranges.

use crate::realtime::wide::Wide;
use pulp::Simd;

/// From -1 at 0 to 1 at infinity, and 0 at `middle`.
#[inline(always)]
pub(super) fn level<S: Simd>(value: Wide<S>, middle: f32) -> Wide<S> {
    (value - middle) / (value + middle)
}

/// `exp(4 asinh(value / 4))`: like the exponential near 0, tamer far from it, and much cheaper.
#[inline(always)]
pub(super) fn grown<S: Simd>(value: Wide<S>) -> Wide<S> {
    let root = value * 0.25 + (value * value * 0.0625 + 1.0).sqrt();
    (root * root) * (root * root)
}

/// The inverse of [`grown`].
#[inline(always)]
pub(super) fn shrunk<S: Simd>(value: Wide<S>) -> Wide<S> {
    let root = value.sqrt().sqrt();
    (root - root.recip()) * 2.0
}

/// From 0 to 1.
#[inline(always)]
pub(super) fn share<S: Simd>(value: Wide<S>) -> Wide<S> {
    (grown(value * -1.0) + 1.0).recip()
}
