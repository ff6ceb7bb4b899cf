//! A material as the force laws need it, and the sheet that it amounts to.

use crate::kernel::{Scalar, Vec3};
use crate::physics::{crimp::Crimp, elastica::Elastica, lock::Lock, shear::Corner};
use serde::{Deserialize, Serialize};

/// Index of the yarns that run down the cloth, one a column.
pub(crate) const WARP: usize = 0;
/// Index of the yarns that run across the cloth, one a row.
pub(crate) const WEFT: usize = 1;

/// Density in kg/m, stretch stiffness in N, bending stiffness in N·m².
#[derive(Clone, Copy, Debug)]
pub(crate) struct Yarn<S> {
    pub density: S,
    pub stretch: S,
    pub bend: S,
}

impl<S: Scalar> Yarn<S> {
    /// `count` such yarns side by side.
    pub fn times(self, count: S) -> Self {
        Self { density: self.density * count, stretch: self.stretch * count, bend: self.bend * count }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Yarns<S> {
    /// The distance between neighbouring warps, and between neighbouring wefts (m).
    pub spacing: [S; 2],
    pub radius: S,
    /// The order in which yarn types repeat, in the warp and in the weft.
    pub repeat: [Vec<Yarn<S>>; 2],
    /// The shear modulus times the yarn's section (N).
    pub shear: S,
    /// See [`Parameter::Twist`](crate::Parameter::Twist).
    pub twist: Option<S>,
    pub jamming_share: f64,
    pub crimp: Option<Crimp<S>>,
    pub lock: Option<Lock<S>>,
    pub shear_friction: Option<ShearFriction<S>>,
    /// See [`Parameter::BendFriction`](crate::Parameter::BendFriction).
    pub bend_friction: Option<[S; 2]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ShearFriction<S> {
    /// Its limit (N/m) without tension.
    pub at_rest: S,
    /// Between the yarns.
    pub coefficient: S,
}

/// The mean radius of the patch in which two yarns touch, over their spacing. Friction acts on their turning by this arm.
const CONTACT_ARM: f64 = 0.3;

impl<S: Scalar> Yarns<S> {
    /// The side of a square with the area of one cell of the weave (m).
    pub fn mean_spacing(&self) -> S {
        (self.spacing[WARP] * self.spacing[WEFT]).sqrt()
    }

    /// The mean yarn of one direction.
    pub fn blend(&self, way: usize) -> Yarn<S> {
        let yarns = &self.repeat[way];
        let sum = |field: fn(&Yarn<S>) -> S| yarns.iter().fold(S::from(0.0), |sum, yarn| sum + field(yarn));
        let total =
            Yarn { density: sum(|yarn| yarn.density), stretch: sum(|yarn| yarn.stretch), bend: sum(|yarn| yarn.bend) };
        total.times(S::from(1.0 / yarns.len() as f64))
    }

    /// The factor on the shear stiffness of corners of which `share` jam.
    pub fn jamming(&self, corner: &Corner<S>, share: f64) -> S {
        corner.jamming(self.radius / self.mean_spacing()) * share + (1.0 - share)
    }

    /// The yarns of one direction in a metre's width: kg/m², N/m and N·m.
    pub fn per_width(&self, way: usize) -> Yarn<S> {
        self.blend(way).times(self.spacing[way].recip())
    }

    /// The sheet's shear stiffness (N/m) where its yarns meet as in `corner`. A sheet has as many
    /// corners that open as that close.
    pub fn sheet_shear(&self, corner: &Corner<S>) -> S {
        let both = self.jamming(corner, self.jamming_share) + self.jamming(&corner.neighbour(), self.jamming_share);
        self.shear * both * 2.0 / self.mean_spacing()
    }

    /// What tension and locking add to the limit (N/m) of friction in shear, at some `strains` of warp and weft.
    pub fn pressed_friction(&self, strains: [S; 2], corner: &Corner<S>) -> S {
        let none = S::from(0.0);
        let at_crossings = self.crimp.map_or(none, |crimp| crimp.balance(strains).pressure * CONTACT_ARM);
        let between_neighbours = self.lock.map_or(none, |lock| lock.stress(corner));
        self.shear_friction.map_or(none, |friction| friction.coefficient * (at_crossings + between_neighbours))
    }

    /// The sheet's shear stiffness while its yarns are square (N/m).
    pub fn shear_at_rest(&self) -> S {
        self.shear * self.sheet_shear_per_yarn_shear()
    }

    /// In 1/m.
    pub(super) fn sheet_shear_per_yarn_shear(&self) -> S {
        let square = Corner::between(Vec3::constant([1.0, 0.0, 0.0]), Vec3::constant([0.0, 1.0, 0.0]));
        self.jamming(&square, self.jamming_share) * 4.0 / self.mean_spacing()
    }
}

/// A material in the terms of a continuous sheet. Pairs are `[warp, weft]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sheet {
    /// Mass per area (kg/m²).
    pub weight: f64,
    /// Yarns per centimetre.
    pub threads_per_cm: [f64; 2],
    /// Tension per unit strain at rest, in a strip that is free to narrow (N/m).
    pub stretch: [f64; 2],
    /// Bending stiffness (N·m).
    pub bend: [f64; 2],
    /// Shear stiffness at rest (N/m).
    pub shear: f64,
    /// The material's [twist](crate::Parameter::Twist), if it gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub twist: Option<f64>,
}

impl Yarns<f64> {
    /// Of two yarns on each other (m).
    pub fn thickness(&self) -> f64 {
        4.0 * self.radius
    }

    /// Per area (J/m²), with jamming and locking, where the angle between the yarns has this `cosine`.
    pub fn shear_energy(&self, cosine: f64) -> f64 {
        let corner = Corner::of_cosine(cosine);
        0.5 * self.sheet_shear(&corner) * cosine.asin().powi(2) + self.lock.map_or(0.0, |lock| lock.energy(&corner))
    }

    /// How a wide strip bends that is cut at an `angle` from the warp (degrees).
    pub fn elastica(&self, angle: f64) -> Elastica {
        let (sine, cosine) = angle.to_radians().sin_cos();
        let (shares, bend) = ([cosine * cosine, sine * sine], self.sheet().bend);
        let twisting = self.twist.unwrap_or(0.0) * (bend[WARP] + bend[WEFT]) * shares[WARP] * shares[WEFT];
        let stiffness = twisting + bend[WARP] * shares[WARP].powi(2) + bend[WEFT] * shares[WEFT].powi(2);
        let moment = |way: usize| bend[way] * shares[way] * self.bend_friction.map_or(0.0, |friction| friction[way]);
        Elastica { stiffness, friction: (moment(WARP) + moment(WEFT)) / stiffness }
    }

    pub fn sheet(&self) -> Sheet {
        let [warp, weft] = [WARP, WEFT].map(|way| self.per_width(way));
        Sheet {
            weight: warp.density + weft.density,
            threads_per_cm: self.spacing.map(|spacing| 0.01 / spacing),
            stretch: [warp.stretch, weft.stretch],
            bend: [warp.bend, weft.bend],
            shear: self.shear_at_rest(),
            twist: self.twist,
        }
    }
}
