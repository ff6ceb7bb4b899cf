//! From the material's sheet to the compliances that a step of some length can carry.
//!
//! A step is one Jacobi sweep of XPBD, whose multiplier is `-C / (α / dt² + w)`. The `w` would make
//! every material softer by an amount that depends on the step, so it is taken out of `α` first.
//! What is left is the material's own force. Where `α` has too little to give, the constraint is as
//! stiff as the sweep can make it: softer than the material, but stable.

use super::table::Cursor;
use super::wide::Wide;
use crate::material::{WARP, WEFT, Yarns};
use crate::physics::shear::Corner;
use pulp::Simd;

/// The largest `(ω dt)² (1 + 2 damping / dt)` that is allowed; 4 is the edge of stability.
const STABLE: f64 = 3.6;
/// Damping, as a share of the step, that keeps the mesh's own fastest vibrations quiet.
pub(super) const LEAST_DAMPING: f64 = 0.12;
/// Damping that a step cannot carry at once lags, by at most this time (s).
const LONGEST_LAG: f64 = 0.02;
/// The longest time (s) between pushes of bending and air.
const LONGEST_STRIDE: f64 = 6e-4;
/// Cosines of a corner's angle between which its stress is linear.
const KNOTS: [f64; 3] = [0.35, 0.65, 0.85];

/// Pairs are `[warp, weft]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fabric {
    /// kg/m², N/m and N·m.
    pub weight: f64,
    pub stretch: [f64; 2],
    pub bend: [f64; 2],
    /// The slope (N/m) of the shear stress in the cosine, up to each of the [`KNOTS`].
    pub shear: [f64; 3],
    /// s.
    pub damping: f64,
}

impl Fabric {
    pub fn new(yarns: &Yarns<f64>, damping: f64) -> Self {
        let sheet = yarns.sheet();
        let energy = |cosine: f64| 0.5 * yarns.sheet_shear(&Corner::of_cosine(cosine)) * cosine.asin().powi(2);
        let stress = |cosine: f64| (energy(cosine + 0.01) - energy(cosine - 0.01)) / 0.02;
        // Jamming that is stiffer than this would cost steps, and hardly shows.
        let steepest = (1.3 * sheet.shear).max(0.25 * sheet.stretch[WARP].min(sheet.stretch[WEFT]));
        let (mut shear, mut reached) = ([sheet.shear; 3], sheet.shear * KNOTS[0]);
        for piece in 1..3 {
            let span = KNOTS[piece] - KNOTS[piece - 1];
            shear[piece] = ((stress(KNOTS[piece]) - reached) / span).clamp(shear[piece - 1], steepest);
            reached += shear[piece] * span;
        }
        Self { weight: sheet.weight, stretch: sheet.stretch, bend: sheet.bend, shear, damping }
    }

    pub fn shear_law(&self, scale: f64) -> ShearLaw {
        let [first, second, third] = self.shear;
        ShearLaw([first, first - second, second - third].map(|slope| (slope * scale) as f32), (third * scale) as f32)
    }
}

/// The strain that tension follows. Beyond 50% it grows more slowly, so that a cloth which is torn
/// about, and so has faster vibrations than the step was chosen for, calms down again.
#[inline(always)]
pub(super) fn yielding<S: Simd>(strain: Wide<S>) -> Wide<S> {
    strain.min(strain * 0.3 + 0.35)
}

/// The slope at rest and its changes at two knots; and the last slope.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ShearLaw([f32; 3], f32);

impl ShearLaw {
    pub fn at_rest(self) -> f32 {
        self.0[0]
    }

    /// `damped` is the cosine's rate times the damping.
    #[inline(always)]
    pub fn stress<S: Simd>(self, cosine: Wide<S>, damped: Wide<S>) -> Wide<S> {
        let (Self([at_rest, first, second], last), [near, far]) = (self, [KNOTS[0] as f32, KNOTS[1] as f32]);
        let mut stress = cosine * last;
        for (value, slope) in [
            (cosine.at_most(near).at_least(-near), first),
            (cosine.at_most(far).at_least(-far), second),
            (damped, at_rest),
        ] {
            stress = stress.plus_scaled(value, slope);
        }
        stress
    }
}

/// Bounds on the squared frequency (1/s²) of the fastest vibration, from the membrane and from bending.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Rates {
    pub membrane: f64,
    pub bending: f64,
}

/// A stress that follows how far a strain is from its recent past. That is damping for motion slower
/// than the memory, and for faster motion only a stiffness, which a step carries far more easily.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lag {
    pub weight: f32,
    /// The share of that distance which is left after a step.
    pub kept: f32,
}

impl Lag {
    /// `wanted` is the damping over the step, and `room` what the step carries of that at once.
    fn new(wanted: f64, room: f64, step: f64) -> Self {
        let leak = (2.0 * room / (wanted + room).max(1e-30)).max(step / LONGEST_LAG).min(1.0);
        Self { weight: (wanted * leak).min(room * (2.0 - leak)) as f32, kept: (1.0 - leak) as f32 }
    }

    /// The damping over the step that slow motion meets.
    pub fn damping(self) -> f64 {
        LEAST_DAMPING + f64::from(self.weight / (1.0 - self.kept))
    }

    /// What to add to a strain that has just changed. `row` keeps its distance from the past.
    #[inline(always)]
    pub fn of<S: Simd, const K: usize>(self, change: Wide<S>, row: usize, out: &mut Cursor<'_, S, K>) -> Wide<S> {
        if self.weight == 0.0 {
            return change * LEAST_DAMPING as f32;
        }
        let distance = change.plus_scaled(out.get(row), self.kept);
        out.set(row, distance);
        (change * LEAST_DAMPING as f32).plus_scaled(distance, self.weight)
    }
}

/// The share of each stiffness that a step carries, and the damping of each: the membrane's over the step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shares {
    pub membrane: f64,
    pub bending: f64,
    pub damping: f32,
    pub lag: Lag,
}

impl Rates {
    /// The longest step (s) that carries the whole material.
    pub fn longest_step(self, damping: f64) -> f64 {
        let room = STABLE / (self.membrane + self.bending);
        (room / (1.0 + 2.0 * LEAST_DAMPING)).sqrt().min(room / ((damping * damping + room).sqrt() + damping))
    }

    /// A step that is too long gives up damping first, then stretch, and last bending, which shows most.
    pub fn shares(self, damping: f64, step: f64) -> Shares {
        let room = STABLE / (1.0 + 2.0 * LEAST_DAMPING) / (step * step);
        let bending = self.bending.min((room - self.membrane).max(0.5 * room));
        let membrane = self.membrane.min(room - bending);
        // What is left for damping is shared likewise, since the membrane's would take it all.
        let (wanted, left) =
            ((damping / step - LEAST_DAMPING).max(0.0), (room - membrane - bending).max(0.0) * (0.5 + LEAST_DAMPING));
        let of_bending = (wanted * bending).min((left - wanted * membrane).max(0.7 * left));
        let of_membrane = (wanted * membrane).min(left - of_bending);
        let share = |part: f64, whole: f64, otherwise: f64| if whole > 0.0 { part / whole } else { otherwise };
        Shares {
            membrane: share(membrane, self.membrane, 1.0),
            bending: share(bending, self.bending, 1.0),
            damping: (LEAST_DAMPING + share(of_membrane, membrane, wanted)) as f32,
            lag: Lag::new(wanted, share(of_bending, bending, wanted), step),
        }
    }

    /// Bending and air change far more slowly than the membrane. This many steps can share one push of theirs.
    pub fn stride(self, damping: f64, step: f64) -> usize {
        let longest = (Self { membrane: 0.0, ..self }.longest_step(damping) / 3.0).min(LONGEST_STRIDE);
        ((longest / step) as usize).clamp(1, 4)
    }
}
