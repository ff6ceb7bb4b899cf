//! The linear cloth that answers as the fabric does, at the strains that a scene reaches.

use super::reach::{Airflow, Reach};
use crate::error::Result;
use crate::material::{WARP, WEFT, Yarns};
use crate::numbers::root;
use crate::physics::dahl::{CURVATURE_WIDTH, SHEAR_WIDTH, slip};
use crate::physics::shear::Corner;
use crate::physics::twist;
use crate::scene::{Air, Scene};

/// Below these a secant is the tangent: a strain or a shear angle (rad), and a curvature (1/m).
const LEAST_STRAIN: f64 = 1e-5;
const LEAST_CURVATURE: f64 = 1e-3;
/// No engine's cloth is linear beyond this shear angle (rad).
const MOST_SHEAR: f64 = 0.9;

/// Pairs are `[warp, weft]`.
#[derive(Clone, Debug)]
pub(super) struct Calibration {
    /// kg/m².
    pub weight: f64,
    /// Secants, in N/m and N·m. That of shear is against the sine of its angle, as the engines have it.
    pub stretch: [f64; 2],
    pub bend: [f64; 2],
    pub shear: f64,
    /// The stiffness in twist (N·m).
    pub twist: f64,
    /// Where the secants are taken: two strains, an angle (rad) and two curvatures (1/m).
    pub strains: [f64; 2],
    pub angle: f64,
    pub curvatures: [f64; 2],
    /// As the material has them.
    pub damping: f64,
    pub friction: f64,
    pub air: Air,
    reach: Reach,
}

/// The run that found a `strain` had the `elastic` law alone. This is the strain that carries the same stress with
/// `friction` too, and that stress.
fn with_friction(strain: f64, elastic: impl Fn(f64) -> f64, friction: impl Fn(f64) -> f64) -> (f64, f64) {
    let stress = elastic(strain);
    (root([1e-6 * strain, strain], |less| elastic(less) + friction(less) - stress), stress)
}

/// The tension (N/m) of a strip at a `strain`.
pub(super) fn tension(yarns: &Yarns<f64>, way: usize, strain: f64) -> f64 {
    /// No crimp stiffens a cloth by more than this.
    const STIFFEST: f64 = 1e4;
    let at_rest = yarns.sheet().stretch[way] * strain;
    let Some(crimp) = yarns.crimp else { return at_rest };
    at_rest * root([0.0, STIFFEST.ln()], |more| crimp.strain_under(way, at_rest * more.exp(), false) - strain).exp()
}

/// The shear stress (N/m) at an `angle` (rad), without friction.
pub(super) fn shear_stress(yarns: &Yarns<f64>, angle: f64) -> f64 {
    let [less, more] = [0.999, 1.001].map(|share| yarns.shear_energy((share * angle).sin()));
    (more - less) / (0.002 * angle)
}

impl Calibration {
    pub fn of(scene: &Scene) -> Result<Self> {
        let (spec, reach) = (&scene.spec, Reach::of(scene)?);
        let yarns = spec.material.yarns();
        let (sheet, strains) = (yarns.sheet(), reach.stretch.map(|spread| spread.typical().max(LEAST_STRAIN)));
        let rubbing = |angle: f64| {
            let pressed = yarns.pressed_friction(strains, &Corner::of_cosine(angle.sin()));
            yarns.shear_friction.map_or(0.0, |friction| friction.at_rest + pressed)
                * slip(0.0, angle, SHEAR_WIDTH).share
        };
        let reached = reach.shear.typical().clamp(LEAST_STRAIN, MOST_SHEAR);
        let (angle, stress) = with_friction(reached, |angle| shear_stress(&yarns, angle), rubbing);
        // Moments are in units of the bending stiffness.
        let bent = [WARP, WEFT].map(|way| {
            let limit = yarns.bend_friction.map_or(0.0, |friction| friction[way]);
            let rubbing = |curvature: f64| limit * slip(0.0, curvature, CURVATURE_WIDTH).share;
            with_friction(reach.bend[way].typical().max(LEAST_CURVATURE), |curvature| curvature, rubbing)
        });
        let bend = [WARP, WEFT].map(|way| sheet.bend[way] * bent[way].1 / bent[way].0);
        Ok(Self {
            weight: sheet.weight,
            stretch: [WARP, WEFT].map(|way| tension(&yarns, way, strains[way]) / strains[way]),
            shear: stress / (angle.sin() * angle.cos()),
            twist: twist::stiffness(sheet.bend, sheet.twist.unwrap_or(0.0)),
            curvatures: bent.map(|(curvature, _)| curvature),
            damping: spec.material.damping,
            friction: spec.material.friction,
            air: spec.air.clone(),
            bend,
            strains,
            angle,
            reach,
        })
    }

    pub fn has_run(&self) -> bool {
        self.reach.has_run
    }

    pub fn airflow(&self) -> &Airflow {
        &self.reach.air
    }

    /// The furthest that a node gets from its rest (m).
    pub fn travel(&self) -> f64 {
        self.reach.travel
    }

    /// The one stiffness that stretches as these two do under the scene's tensions.
    pub fn isotropic_stretch(&self, stretch: [f64; 2]) -> f64 {
        let loads = [WARP, WEFT].map(|way| self.reach.stretch[way].squares * self.stretch[way].powi(2) + 1e-30);
        (loads[WARP] + loads[WEFT]) / (loads[WARP] / stretch[WARP] + loads[WEFT] / stretch[WEFT])
    }

    /// The one stiffness that stores the energy of these two at the scene's curvatures. An engine's cloth resists
    /// twist with `twist_share` of what a plate does.
    pub fn isotropic_bend(&self, bend: [f64; 2], twist_share: f64) -> f64 {
        let [warp, weft, twist] = self.reach.bend.map(|spread| spread.squares);
        let [warp, weft] = [warp, weft].map(|squares| squares + 1e-12);
        (bend[WARP] * warp + bend[WEFT] * weft + self.twist * twist) / (warp + weft + 2.0 * twist_share * twist)
    }
}
