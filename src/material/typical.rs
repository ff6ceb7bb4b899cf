//! What real fabrics are like, for values that nobody has measured.
//!
//! Bending and twist come from the cantilever tests of 251 fabrics by Feng et al. (2022). Stretch and
//! shear come from the five wovens that Petrak et al. (2021) measured with KES and FAST.

use super::interlacing::{
    Interlacing, USUAL_BEND_FRICTION, USUAL_COVER, USUAL_CRIMP, USUAL_FLATTENING, USUAL_LOCK_STIFFNESS,
    USUAL_SHEAR_FRICTION, USUAL_STIFFENING,
};
use super::makeup::{Description, Fabric, Makeup, USUAL_FRICTION, USUAL_TWIST};
use super::pair::Pair;
use super::yarns::Sheet;
use crate::parameters::Parameter;

/// It only sets how thick the yarns are.
pub(super) const USUAL_THREADS_PER_CM: f64 = 25.0;
/// N/m.
const TYPICAL_STRETCH: f64 = 3840.0;
const TYPICAL_SHEAR: f64 = 34.3;
/// Bending grows as this power of the weight, and is this many N·m at 1 g/m².
const BEND_EXPONENT: f64 = 1.224;
const BEND_AT_UNIT_WEIGHT: f64 = 2.01e-8;

/// The standard deviations of real fabrics' [`Sheet::traits`]. Five wovens are few, so those of
/// stretch and shear are wider than theirs.
pub(crate) const SPREADS: [f64; 6] = [1.0, 0.8, 0.83, 0.78, 1.0, 0.45];

/// The least and the most bending stiffness over weight (m⁴/s²) among those fabrics.
pub(crate) const BEND_OVER_WEIGHT: [f64; 2] = [3e-6, 6e-4];

/// The least and the most of a sheet's stiffness in real fabrics of this `weight` (kg/m²), if `parameter` is one.
pub(crate) fn real_range(parameter: &Parameter, weight: f64) -> Option<[f64; 2]> {
    let round = |typical: f64, spread: f64| [-2.5, 2.5].map(|deviations| typical * (deviations * spread).exp());
    match parameter.whole().as_ref().unwrap_or(parameter) {
        Parameter::Stretch => Some(round(TYPICAL_STRETCH, SPREADS[0])),
        Parameter::Shear => Some(round(TYPICAL_SHEAR, SPREADS[4])),
        Parameter::Bend => Some(BEND_OVER_WEIGHT.map(|ratio| ratio * weight)),
        _ => None,
    }
}

impl Fabric<f64> {
    /// With this `weight` (g/m²).
    pub(super) fn typical(weight: f64) -> Self {
        Self {
            weight,
            threads_per_cm: Pair::Both(USUAL_THREADS_PER_CM),
            stretch: Pair::Both(TYPICAL_STRETCH),
            bend: Pair::Both(BEND_AT_UNIT_WEIGHT * weight.powf(BEND_EXPONENT)),
            shear: TYPICAL_SHEAR,
        }
    }
}

impl Makeup {
    /// The stiffnesses that are just those of a typical fabric, and so were not measured on this one.
    pub fn assumed(&self) -> Vec<Parameter> {
        let Description::Fabric { fabric, .. } = self.description else { return Vec::new() };
        let typical = Fabric::typical(fabric.weight);
        let candidates = [
            (Parameter::Stretch, fabric.stretch.each() == typical.stretch.each()),
            (Parameter::Bend, fabric.bend.each() == typical.bend.each()),
            (Parameter::Shear, fabric.shear == typical.shear),
            (Parameter::Twist, self.twist == Some(USUAL_TWIST)),
        ];
        candidates.into_iter().filter_map(|(parameter, is_typical)| is_typical.then_some(parameter)).collect()
    }

    /// How far the numbers of its interlacing lie from the usual ones, in standard deviations of their
    /// logarithms. Few fabrics have had these measured, so the spreads are wide guesses.
    pub fn distances_of_laws(&self) -> [f64; 12] {
        let Interlacing { crimp, locking, shear_friction, bend_friction } = self.interlacing;
        let single =
            |value: Option<f64>, usual: f64, spread: f64| value.map_or(f64::NAN, |value| (value / usual).ln() / spread);
        // Of the mean, and of warp over weft.
        let pair = |values: Option<[f64; 2]>, usual: f64, [of_mean, of_ratio]: [f64; 2]| {
            [
                single(values.map(|[warp, weft]| (warp * weft).sqrt()), usual, of_mean),
                single(values.map(|[warp, weft]| warp / weft), 1.0, of_ratio),
            ]
        };
        let spacing = self.yarns().spacing;
        let distances = [
            pair(crimp.map(|waves| waves.amount.each()), USUAL_CRIMP, [1.0, 0.8]),
            pair(crimp.map(|waves| waves.stiffening.each()), USUAL_STIFFENING, [1.2, 0.7]),
            pair(
                locking.map(|locking| [0, 1].map(|way| locking.width.each()[way] / spacing[way])),
                USUAL_COVER,
                [0.35, 0.3],
            ),
            pair(bend_friction.map(Pair::each), USUAL_BEND_FRICTION, [0.7, 0.3]),
            [
                single(crimp.map(|waves| waves.flattening), USUAL_FLATTENING, 0.9),
                single(locking.map(|locking| locking.stiffness), USUAL_LOCK_STIFFNESS, 2.0),
            ],
            [
                single(shear_friction, USUAL_SHEAR_FRICTION, 1.4),
                single(shear_friction.and(Some(self.friction)), USUAL_FRICTION, 0.7),
            ],
        ];
        std::array::from_fn(|index| distances.as_flattened()[index])
    }
}

impl Sheet {
    /// The logarithms that vary about normally, and apart from each other, among real fabrics: of
    /// the mean stretch, of warp over weft in stretch, the same two in bending, of shear, and of the
    /// bending on the bias over that without twist.
    pub(crate) fn traits(&self) -> [f64; 6] {
        let [[warp_stretch, weft_stretch], [warp_bend, weft_bend]] =
            [self.stretch, self.bend].map(|pair| pair.map(f64::ln));
        [
            (warp_stretch + weft_stretch) / 2.0,
            warp_stretch - weft_stretch,
            (warp_bend + weft_bend) / 2.0,
            warp_bend - weft_bend,
            self.shear.ln(),
            self.twist.unwrap_or(0.0).ln_1p(),
        ]
    }
}
