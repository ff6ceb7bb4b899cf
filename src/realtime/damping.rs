//! The damping of bending, which may be more than an explicit step can carry.
//!
//! A small part of it is a dashpot. The rest is a *lag*: a spring and a dashpot in series (a Maxwell element), whose
//! stress follows how far a strain is from its recent past. That is damping for motion slower than its memory, and
//! for faster motion only a stiffness, which a step carries far more easily.

use super::table::{Cursor, Vector};
use super::wide::Wide;
use pulp::Simd;
use std::ops::Mul;

/// Damping, as a share of the step, that keeps the mesh's own fastest vibrations quiet.
pub(super) const LEAST_DAMPING: f64 = 0.12;
/// The longest memory (s) of a lag. Motion that shows has to be slower, if it is to meet the damping.
const LONGEST_LAG: f64 = 0.02;

/// The coefficients of a lag: numbers, or one for each SIMD lane.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lag<F = f32> {
    /// Its stiffness, as a share of the material's.
    pub weight: F,
    /// The share of the distance from the past that is left after a step.
    pub kept: F,
}

/// What a [`Lag`] can damp.
pub(crate) trait Strain: Copy + Mul<f32, Output = Self> {
    type Factor;

    /// `self + other × factor`.
    fn plus(self, other: Self, factor: Self::Factor) -> Self;
}

impl Strain for Vector {
    type Factor = f32;

    #[inline(always)]
    fn plus(self, other: Self, factor: f32) -> Self {
        self + other * factor
    }
}

impl<S: Simd> Strain for Wide<S> {
    type Factor = Self;

    #[inline(always)]
    fn plus(self, other: Self, factor: Self) -> Self {
        Wide::plus(self, other, factor)
    }
}

impl<F> Lag<F> {
    /// What to add to a strain that has changed by `change` in this step. Updates its `distance` from the past.
    #[inline(always)]
    pub fn damp<T: Strain<Factor = F>>(self, change: T, distance: &mut T) -> T {
        *distance = change.plus(*distance, self.kept);
        (change * LEAST_DAMPING as f32).plus(*distance, self.weight)
    }
}

impl Lag {
    /// `wanted` is the damping over the step, and `room` what the step carries of that at once.
    pub fn new(wanted: f64, room: f64, step: f64) -> Self {
        let leak = (2.0 * room / (wanted + room).max(1e-30)).max(step / LONGEST_LAG).min(1.0);
        Self { weight: (wanted * leak).min(room * (2.0 - leak)) as f32, kept: (1.0 - leak) as f32 }
    }

    /// The damping over the step that slow motion meets.
    pub fn damping(self) -> f64 {
        LEAST_DAMPING + f64::from(self.weight / (1.0 - self.kept))
    }

    /// The same in every lane, unless it has no effect.
    #[inline(always)]
    pub fn in_lanes<S: Simd>(self, simd: S) -> Option<Lag<Wide<S>>> {
        if self.weight == 0.0 {
            return None;
        }
        Some(Lag { weight: Wide::splat(simd, self.weight), kept: Wide::splat(simd, self.kept) })
    }
}

/// [`Lag::damp`] within a pass, whose `row` keeps the distance. Without a lag only the dashpot acts.
#[inline(always)]
pub(super) fn damp_in_pass<S: Simd, const K: usize>(
    lag: Option<Lag<Wide<S>>>,
    change: Wide<S>,
    row: usize,
    out: &mut Cursor<'_, S, K>,
) -> Wide<S> {
    let Some(lag) = lag else { return change * LEAST_DAMPING as f32 };
    let mut distance = out.get(row);
    let damped = lag.damp(change, &mut distance);
    out.set(row, distance);
    damped
}
