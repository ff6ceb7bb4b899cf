//! Why a value is not determined, and which test or motion would determine it.

use super::space::Space;
use super::uncertainty::{COVERAGE, DETERMINED};
use crate::least_squares::eigen;
use crate::parameters::Parameter::{self, *};
use crate::scene::Spec;
use nalgebra::DMatrix;

/// A value belongs to a combination if it has this share of the leading one's part in it.
const TAKES_PART: f64 = 0.15;
/// Values whose parts are all over this share scale together.
const ALIKE: f64 = 0.85;

/// Sentences on the `open` (undetermined) values that each show in the takes, but only together.
pub(super) fn combinations(space: &Space, information: &DMatrix<f64>, open: &[usize]) -> Vec<String> {
    let limit = (COVERAGE / DETERMINED).powi(2);
    let showing: Vec<usize> = open.iter().copied().filter(|&index| information[(index, index)] > 4.0 * limit).collect();
    if showing.len() < 2 {
        return Vec::new();
    }
    let eigen = eigen(information.select_rows(&showing).select_columns(&showing));
    let unseen = eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()).filter(|&(&value, _)| value < limit);
    let describe = |(_, vector): (_, nalgebra::DVectorView<'_, f64>)| {
        let lead = vector[vector.iamax()];
        let members: Vec<(&Parameter, f64)> = showing
            .iter()
            .zip(&vector)
            .map(|(&index, share)| (&space.variables[index].parameter, share / lead))
            .filter(|(_, power)| power.abs() > TAKES_PART)
            .collect();
        let keys = members.iter().map(|(key, _)| key.to_string()).collect::<Vec<_>>().join(", ");
        let factors = members
            .iter()
            .map(|(key, power)| format!("{key} × {:.2}", power.exp2()))
            .collect::<Vec<_>>()
            .join(" with ");
        match members.len() {
            0 | 1 => None,
            _ if members.iter().all(|&(_, power)| power > ALIKE) => Some(format!(
                "only the ratios of {keys} are known: scaling them all together changes nothing; measure one and take it out of fit.free"
            )),
            _ => Some(format!("{keys} show only in combination: {factors} fits about as well")),
        }
    };
    unseen.filter_map(describe).collect()
}

/// The simplest of the lab's tests that would determine a value.
pub(super) fn lab_test(parameter: &Parameter) -> Option<&'static str> {
    Some(match (parameter, parameter.whole().as_ref().unwrap_or(parameter)) {
        (WarpBend, _) => "a cantilever along the warp",
        (WeftBend, _) => "a cantilever along the weft",
        (_, Bend | YarnBend(_)) => "a cantilever along the warp and one along the weft",
        (_, Twist) => "cantilevers at 0°, 45° and 90°",
        (_, Shear | ShearModulus) => "a KES or FAST sheet, or a strip pulled on the bias",
        (_, Stretch | YarnStretch(_)) => "a KES or FAST sheet, or strips pulled along the yarns",
        (_, Crimp | Stiffening) => "strips pulled along the yarns until their curves are straight",
        (_, Flattening) => "a strip on the bias that is wider than it is long",
        (_, YarnWidth | LockStiffness) => "a strip pulled on the bias until it locks",
        (_, ShearFriction | Friction) => "a strip pulled on the bias and let back",
        (_, BendFriction) => "KES's 2HB, or a drape together with cantilevers",
        _ => return None,
    })
}

/// What a person can do to determine a value that the takes of a scene leave open.
pub(super) fn experiment(parameter: &Parameter, spec: &Spec) -> Option<String> {
    let other = match parameter.whole().as_ref().unwrap_or(parameter) {
        Friction | SlideStiffness | SlideDamping if spec.yarns_slide() => {
            "a take of a snag, with a yarn hooked and pulled out: yarns slip only then, so other motions do not need this value"
        }
        Friction if spec.material.interlacing.shear_friction.is_none() => return None,
        Weight | YarnDensity(_) => "weighing the cloth, and taking this out of fit.free",
        ThreadsPerCm | Spacing | Radius => "measuring the yarns under a magnifier, and taking this out of fit.free",
        Damping => "a take at 200 frames a second or more, in which the taut cloth is tugged and left to ring",
        NormalDrag => "a take with wide, fast swings across the cloth",
        TangentDrag => {
            "a long take in which the cloth swings freely in its own plane; it matters little in other motions"
        }
        AddedMass => "a take in which the cloth is shaken quickly across itself",
        Wind => "measuring the wind, or a take in still air",
        Delay => "a take that starts and stops sharply",
        EveryObstacleFriction => "a take in which the cloth slides over that obstacle",
        _ => return lab_test(parameter).map(|test| format!("{test}, and add the result to the scene")),
    };
    Some(other.to_owned())
}
