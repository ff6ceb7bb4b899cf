//! The keys of a scene file. `docs/scene.md` gives their meaning.

use super::control::Control;
use super::garment::Garment;
use super::obstacle::{Cuboid, Obstacle};
use super::wind::WindField;
use crate::material::{Material, Pair};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn earth() -> [f64; 3] {
    [0.0, 0.0, -9.81]
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spec {
    pub solver: Option<Solver>,
    #[serde(default = "earth")]
    pub gravity: [f64; 3],
    pub material: Material,
    pub cloth: Cloth,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grip: Vec<Grip>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub force: Vec<Force>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub obstacle: Vec<Obstacle>,
    #[serde(default)]
    pub air: Air,
    #[serde(default, skip_serializing_if = "is_default")]
    pub time: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub recording: Capture,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fit: Fit,
    pub control: Option<Control>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hybrid: Hybrid,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [hybrid] table")]
pub(crate) struct Hybrid {
    pub weights: Option<std::path::PathBuf>,
    pub blend: Option<f64>,
    pub detail: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [cloth] table")]
pub(crate) struct Cloth {
    pub yarns: Option<[usize; 2]>,
    pub size: Option<[f64; 2]>,
    pub grid: Option<[usize; 2]>,
    pub mesh: Option<Garment>,
    pub origin: Option<[f64; 3]>,
    pub across: Option<[f64; 3]>,
    pub down: Option<[f64; 3]>,
    pub velocity: Option<[f64; 3]>,
    pub start: Option<Start>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub self_contact: bool,
    pub thickness: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a [[grip]] table")]
pub(crate) struct Grip {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<[usize; 2]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edges: Vec<Edge>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vertices: Vec<usize>,
    pub within: Option<Cuboid>,
    #[serde(skip_serializing_if = "is_default")]
    pub clamp: bool,
    pub follow: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<[f64; 4]>,
    pub repeat: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[force]] table")]
pub(crate) struct Force {
    pub node: [usize; 2],
    pub keys: Vec<[f64; 4]>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an [air] table")]
#[serde(bound(deserialize = "T: Deserialize<'de> + Default"))]
pub(crate) struct Air<T = f64> {
    pub wind: [T; 3],
    pub normal_drag: T,
    pub tangent_drag: T,
    pub added_mass: T,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gusts: Vec<[f64; 4]>,
    pub field: Option<WindField>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [time] table")]
pub(crate) struct Time {
    pub frame: Option<f64>,
    pub frames: Option<usize>,
    pub substeps: Option<usize>,
    pub accuracy: Option<f64>,
    pub tolerance: Option<f64>,
    pub iterations: Option<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a [recording] table")]
pub(crate) struct Capture {
    pub noise: Option<[f64; 3]>,
    pub delay: f64,
    pub unit: Option<Unit>,
    pub up: Option<Axis>,
    pub rate: Option<f64>,
    pub grid: Option<[usize; 2]>,
    pub inset: Option<Pair<f64>>,
    #[serde(skip_serializing_if = "is_default")]
    pub marker_mass: f64,
    pub offsets: Option<bool>,
    pub repair: Option<bool>,
    pub smoothing: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub markers: BTreeMap<String, [f64; 2]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a [fit] table")]
pub(crate) struct Fit {
    pub free: Vec<String>,
    pub method: Option<Method>,
    pub max_iterations: Option<usize>,
    pub robust: Option<bool>,
    pub windows: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub bounds: BTreeMap<String, [f64; 2]>,
}

/// An enum that is written as a word, in any letter case.
macro_rules! choice {
    ($(#[$doc:meta])* $visibility:vis $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal $(| $alias:literal)*),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String", into = "String")]
        #[non_exhaustive]
        $visibility enum $name {
            $($(#[$variant_doc])* $variant),*
        }

        impl std::str::FromStr for $name {
            type Err = String;
            fn from_str(word: &str) -> Result<Self, String> {
                match word.trim().to_lowercase().as_str() {
                    $($word $(| $alias)* => Ok(Self::$variant),)*
                    _ => Err(format!("`{word}` is not a choice; {}", $crate::error::suggestion(word, &[$($word),*]))),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.write_str(match self { $(Self::$variant => $word),* })
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;
            fn try_from(word: String) -> Result<Self, String> {
                word.parse()
            }
        }

        impl From<$name> for String {
            fn from(choice: $name) -> String {
                choice.to_string()
            }
        }
    };
}

pub(crate) use choice;

choice!(pub(crate) Edge { Top = "top", Bottom = "bottom", Left = "left", Right = "right" });
choice!(pub(crate) Start { Flat = "flat", Settled = "settled" });
choice!(pub(crate) Method { LevenbergMarquardt = "lm" | "levenberg-marquardt", Lbfgs = "lbfgs" | "l-bfgs" });
choice!(
    /// The unit of length of a recording.
    pub Unit {
        /// `m`
        Metre = "m" | "meter" | "meters" | "metre" | "metres",
        /// `cm`
        Centimetre = "cm" | "centimeter" | "centimeters" | "centimetre" | "centimetres",
        /// `mm`
        Millimetre = "mm" | "millimeter" | "millimeters" | "millimetre" | "millimetres",
        /// `in`
        Inch = "in" | "inch" | "inches",
    }
);
choice!(
    /// The axis of a recording that points up.
    pub Axis {
        /// `x`
        X = "x" | "+x",
        /// `y`
        Y = "y" | "+y",
        /// `z`
        Z = "z" | "+z",
        /// `-x`
        MinusX = "-x",
        /// `-y`, as in a camera's frame.
        MinusY = "-y",
        /// `-z`
        MinusZ = "-z",
    }
);
choice!(
    /// A cloth model with its way of stepping. `docs/solvers.md` compares them.
    pub Solver {
        /// `yarn`: yarn by yarn, implicit and differentiable.
        Yarn = "yarn",
        /// `sheet`: triangles, implicit and differentiable.
        Sheet = "sheet",
        /// `realtime`: small steps in single precision.
        Realtime = "realtime",
        /// `hybrid`: `realtime`, corrected by a network.
        Hybrid = "hybrid",
        /// `springs`: the classic mass-spring network, explicit.
        Springs = "springs",
        /// `implicit-springs`: the same network, implicit and differentiable.
        ImplicitSprings = "implicit-springs",
        /// `centroids`: particles at the cells' centres, from which the nodes are interpolated.
        Centroids = "centroids",
    }
);

impl Solver {
    /// Whether it solves each step's equations, and so has gradients.
    pub(crate) fn is_implicit(self) -> bool {
        matches!(self, Self::Yarn | Self::Sheet | Self::ImplicitSprings)
    }
}
