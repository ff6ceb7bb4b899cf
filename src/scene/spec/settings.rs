//! How a scene is run, compared with a recording, and fitted. What is `None` takes its default.

use super::obstacle::{Cuboid, Plane};
use crate::files::choice;
use crate::material::Pair;
use crate::parameters::Named;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

pub(in crate::scene) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [time] table")]
pub(crate) struct Time {
    /// Seconds between the states that are reported.
    pub frame: Option<f64>,
    pub frames: Option<usize>,
    /// Time steps a frame. Without it, there are as many as `accuracy` needs.
    pub substeps: Option<usize>,
    /// The same for the implicit solvers alone, as a fit leaves it. A real-time solver needs far more.
    pub implicit_substeps: Option<usize>,
    /// The time step's error, as a share of the motion.
    pub accuracy: Option<f64>,
    /// Newton's method stops when its correction is this share of the step's first.
    pub tolerance: Option<f64>,
    /// Newton's method stops after this many iterations, converged or not.
    pub iterations: Option<usize>,
    /// Whether the cloth comes to rest in every step.
    #[serde(rename = "static", default, skip_serializing_if = "is_default")]
    pub is_static: bool,
}

/// How a recording is read and laid on the cloth.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a [recording] table")]
pub(crate) struct Capture {
    /// A marker's standard deviation along each axis (m).
    pub noise: Option<[f64; 3]>,
    /// See [`Parameter::Delay`](crate::Parameter::Delay).
    pub delay: f64,
    /// How late a frame's stamp is, as shares of how much longer than usual the time before it is, and how much shorter the time after it.
    #[serde(skip_serializing_if = "is_default")]
    pub jitter: [f64; 2],
    pub unit: Option<Unit>,
    pub up: Option<Axis>,
    /// Frames a second.
    pub rate: Option<f64>,
    /// Columns and rows of markers.
    pub grid: Option<[usize; 2]>,
    /// How far the outer markers are from the cloth's edges (m).
    pub inset: Option<Pair>,
    /// Of one marker (kg).
    #[serde(skip_serializing_if = "is_default")]
    pub marker_mass: f64,
    /// Whether each marker may be off its place by a constant.
    pub offsets: Option<bool>,
    pub repair: Option<bool>,
    /// A time constant (s).
    pub smoothing: Option<f64>,
    /// Where each marker is, across and down from the top left (m).
    #[serde(skip_serializing_if = "is_default")]
    pub markers: BTreeMap<String, [f64; 2]>,
    /// Of point clouds, only what lies within this box, in none of those, and above this plane is used.
    pub within: Option<Cuboid>,
    #[serde(skip_serializing_if = "is_default")]
    pub without: Vec<Cuboid>,
    pub table: Option<Plane>,
    /// By what factor, and then by what rotation vector (rad), the moves in a robot's log become those in its clouds.
    pub log_scale: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub log_turn: [f64; 3],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a [fit] table")]
pub(crate) struct FitSettings {
    pub free: Vec<Named>,
    #[serde(rename = "method")]
    pub optimiser: Option<Optimiser>,
    pub max_iterations: Option<usize>,
    pub robust: Option<bool>,
    pub windows: Option<bool>,
    /// Whether the fit may amend the scene's grid, delay and jitter.
    pub amend: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub bounds: BTreeMap<Named, [f64; 2]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [hybrid] table")]
pub(crate) struct Hybrid {
    pub weights: Option<PathBuf>,
    /// The share of the network's correction that is applied.
    pub blend: Option<f64>,
    /// Whether a finer mesh is shown.
    pub detail: Option<bool>,
}

choice!(pub(crate) Optimiser { LevenbergMarquardt = "lm" | "levenberg-marquardt", Lbfgs = "lbfgs" | "l-bfgs" });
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
        /// `ft`
        Foot = "ft" | "foot" | "feet",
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
