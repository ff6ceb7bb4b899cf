//! The material as a sheet, and its laws of stretch and shear.

use super::wide::Wide;
use crate::material::{Sheet, WARP, WEFT, Yarns};
use crate::physics::crimp::Crimp;
use crate::physics::twist;
use pulp::Simd;

/// Cosines of a corner's angle between which its stress is linear, in a material that jams.
const KNOTS: [f64; 3] = [0.35, 0.65, 0.85];
/// The same in one that locks, as shares of the way from there to the largest cosine that is followed.
const LOCKED_KNOTS: [f64; 3] = [0.15, 0.55, 0.85];
const MOST_LOCKED: f64 = 0.95;
/// The tensions at which the crimp's curve is met, in stiffnesses at rest times the crimp.
const TENSIONS: [f64; 5] = [0.2, 0.55, 1.3, 3.0, 8.0];
/// A cloth that stiffens more than this many times would cost steps, and by then hardly stretches.
const MOST_STIFFENING: f64 = 16.0;

/// Pairs are `[warp, weft]`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fabric {
    /// kg/m², N/m and N·m.
    pub weight: f64,
    pub stretch: [f64; 2],
    pub bend: [f64; 2],
    pub crimp: Option<[CrimpLaw; 2]>,
    /// The largest slope of the tension (N/m).
    pub taut: [f64; 2],
    /// See [`Parameter::Twist`](crate::Parameter::Twist).
    pub twist: Option<f64>,
    /// The slope (N/m) of the shear stress in the cosine, up to each of the `knots`.
    pub shear: [f64; 3],
    knots: [f64; 3],
    /// Viscosity over stiffness (s).
    pub damping: f64,
}

impl Fabric {
    /// Crimp stiffens it no further than to `most_taut` (N/m).
    pub fn new(yarns: &Yarns<f64>, damping: f64, most_taut: f64) -> Self {
        let sheet = yarns.sheet();
        let crimp =
            yarns.crimp.map(|crimp| [WARP, WEFT].map(|way| CrimpLaw::new(&crimp, way, sheet.stretch[way], most_taut)));
        let taut = [WARP, WEFT].map(|way| sheet.stretch[way] * crimp.map_or(1.0, |laws| laws[way].steepest()));
        let stress = |cosine: f64| (yarns.shear_energy(cosine + 0.01) - yarns.shear_energy(cosine - 0.01)) / 0.02;
        let knots = yarns.lock.map_or(KNOTS, |lock| {
            let locked = (1.0 - lock.cover[WARP].max(lock.cover[WEFT]).powi(2)).sqrt().min(KNOTS[1]);
            LOCKED_KNOTS.map(|share| locked + share * (MOST_LOCKED - locked))
        });
        // Jamming that is stiffer than this would cost steps, and hardly shows.
        let steepest = (1.3 * sheet.shear).max(0.25 * taut[WARP].min(taut[WEFT]));
        let (mut shear, mut reached) = ([sheet.shear; 3], sheet.shear * knots[0]);
        for piece in 1..3 {
            let span = knots[piece] - knots[piece - 1];
            shear[piece] = ((stress(knots[piece]) - reached) / span).clamp(shear[piece - 1], steepest);
            reached += shear[piece] * span;
        }
        let Sheet { weight, stretch, bend, twist, .. } = sheet;
        Self { weight, stretch, bend, crimp, taut, twist, shear, knots, damping }
    }

    /// The twist stiffness (N·m) of a lattice.
    pub fn twist_of_yarns(&self) -> f64 {
        twist::stiffness(self.bend, self.twist.unwrap_or(0.0))
    }

    pub fn shear_law(&self, scale: f64) -> ShearLaw {
        let [first, second, third] = self.shear;
        let scaled = |slope: f64| (slope * scale) as f32;
        ShearLaw {
            at_rest: scaled(first),
            changes: [first - second, second - third].map(scaled),
            jammed: scaled(third),
            knots: [self.knots[0] as f32, self.knots[1] as f32],
        }
    }
}

/// The curve of a strip that is free to narrow, as straight pieces. Slopes are in that at rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CrimpLaw {
    /// Each strain at which the slope rises, and by how much.
    knots: [[f32; 2]; TENSIONS.len() - 1],
}

impl CrimpLaw {
    fn new(crimp: &Crimp<f64>, way: usize, at_rest: f64, most_taut: f64) -> Self {
        let steepest = (most_taut / at_rest).clamp(1.0, MOST_STIFFENING);
        let tensions = TENSIONS.map(|tension| tension * crimp.amount[way]);
        let strains = tensions.map(|tension| crimp.strain_under(way, tension * at_rest, false));
        let mut slope = 1.0;
        let knot = |piece: usize| {
            let next = ((tensions[piece + 1] - tensions[piece]) / (strains[piece + 1] - strains[piece]))
                .clamp(slope, steepest);
            let rise = next - std::mem::replace(&mut slope, next);
            // The first piece is the tangent at rest, and runs on until it meets the second.
            let early = if piece == 0 { (tensions[0] - strains[0]) / rise.max(1e-9) } else { 0.0 };
            [(strains[piece] - early).max(0.0) as f32, rise as f32]
        };
        Self { knots: std::array::from_fn(knot) }
    }

    fn steepest(&self) -> f64 {
        1.0 + self.knots.iter().map(|knot| f64::from(knot[1])).sum::<f64>()
    }
}

/// The tension along one direction over the stiffness at rest. Beyond a strain of 50% it grows more slowly, so that a
/// cloth which is torn about, and so has faster vibrations than the step was chosen for, calms down again.
#[inline(always)]
pub(super) fn elastic<S: Simd>(strain: Wide<S>, crimp: &Option<[CrimpLaw; 2]>, way: usize) -> Wide<S> {
    let strain = strain.min(strain * 0.3 + 0.35);
    let Some(laws) = crimp else { return strain };
    let mut tension = strain;
    for [knot, rise] in laws[way].knots {
        tension = tension.plus_scaled((strain - knot).at_least(0.0), rise);
    }
    tension
}

/// The shear stress, piecewise linear in the cosine of a corner's angle.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ShearLaw {
    /// The slope at rest.
    pub at_rest: f32,
    /// The slope before each of the `knots`, less that after it.
    changes: [f32; 2],
    /// The slope beyond them.
    jammed: f32,
    knots: [f32; 2],
}

impl ShearLaw {
    #[inline(always)]
    pub fn elastic<S: Simd>(self, cosine: Wide<S>) -> Wide<S> {
        let Self { changes: [first, second], jammed, knots: [near, far], .. } = self;
        (cosine * jammed)
            .plus_scaled(cosine.at_most(near).at_least(-near), first)
            .plus_scaled(cosine.at_most(far).at_least(-far), second)
    }

    /// `damped` is the cosine's rate times the damping.
    #[inline(always)]
    pub fn stress<S: Simd>(self, cosine: Wide<S>, damped: Wide<S>) -> Wide<S> {
        self.elastic(cosine).plus_scaled(damped, self.at_rest)
    }
}
