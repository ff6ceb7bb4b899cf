//! A scene: its types, its file, and the ways to make one.

mod builder;
mod checked;
mod file;
mod load;
mod parameters;
mod spec;

pub use builder::SceneBuilder;
pub use checked::Scene;
pub(crate) use file::force_unit;
pub use load::Overrides;
pub(crate) use spec::check_curve;
pub(crate) use spec::{
    Air, Body, Cuboid, Discretisation, Force, Form, Goal, Grid, Hold, MOST_FRAMES, Memory, Motion, Optimiser, Pace,
    Plane, Pose, STATE_VERSION, Saved, Scale, Shape, Spec, Start, Test, Topology, Values, WindField,
};
pub use spec::{Axis, ControlTask, Drapemeter, Grip, Keyframes, Measured, Obstacle, Solver, Strip, Unit};
