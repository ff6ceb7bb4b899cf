//! Finds out what a woven fabric is made of by watching it move.
//!
//! A differentiable simulator models the cloth yarn by yarn. Its state, parameters and forces are
//! [candle](candle_core) tensors, so any loss or network composes with it. This learns the wind
//! that blows a swatch's lower corner 1 mm aside in 10 ms:
//!
//! ```
//! use candle_nn::{AdamW, Optimizer};
//! use yarnfit::candle_core::{IndexOp, Var};
//! use yarnfit::{ArraySimulator, Grip, Material, Parameter, Scene, Simulator};
//!
//! let scene = Scene::builder()
//!     .rectangle([0.05, 0.05], [5, 5])
//!     .material(Material::preset("cotton")?)
//!     .grip(Grip::top())
//!     .wind([0.0, 1.0, 0.0])
//!     .set(Parameter::NormalDrag, 0.6)
//!     .frames(10, 0.001)
//!     .substeps(1)
//!     .build()?;
//! let simulator = Simulator::from(ArraySimulator::new(&scene, &[Parameter::WindY])?);
//! let wind = Var::from_tensor(&simulator.parameters()?)?; // [batch, keys]
//! let mut optimizer = AdamW::new_lr(vec![wind.clone()], 0.1)?;
//! let mut miss = f64::INFINITY;
//! for _ in 0..100 {
//!     let start = simulator.initial_state(&wind)?;
//!     let positions = simulator.rollout(&start, &wind, None, 10)?.positions; // [batch, 11, nodes, 3]
//!     let loss = (positions.i((0, 10, 24, 1))? * 1e3)?.affine(1.0, -1.0)?.sqr()?; // mm²
//!     optimizer.backward_step(&loss)?;
//!     miss = loss.to_scalar::<f64>()?.sqrt();
//! }
//! assert!(miss < 0.02);
//! # Ok::<(), yarnfit::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | build a scene in code | [`Scene::builder`], [`Material`], [`Grip`], [`Obstacle`], [`Parameter`] |
//! | estimate a material from recorded motion | [`Scene`], [`Recording`], [`fit()`], [`Report`] |
//! | estimate one from a drape or a ruler | [`Measured`], [`Material::typical`], [`DrapePhoto`], [`fit()`] |
//! | run a fabric lab's tests on a material | [`Drape`], [`Cantilever`], [`Strip`], [`Lab`] |
//! | run a scene, or predict a take | [`simulate()`], [`predict`] |
//! | learn forces that take a cloth to a goal | [`ControlTask`], [`control()`] |
//! | run a cloth in a game loop | [`Cloth`], [`Tracker`], [`Relief`] |
//! | hand a material to another engine | [`export()`] |
//! | read a weaver's draft, or grow a pattern | [`Draft`], [`Bitmap`] |
//! | guess a material, or generate a motion | [`guess()`], [`preview()`], [`train()`] |
//! | map the error over ranges of values | [`sweep()`] |
//! | run batches on a GPU | [`Device`], [`Scene::on`] |
//! | differentiate a loss of your own | [`Simulator`] on tensors, or [`ArraySimulator`] on slices |
//!
//! Units are SI and Z is up.

// The command names things as any other user of the library does.
extern crate self as yarnfit;

mod capture;
mod checks;
mod control;
mod cuda;
mod device;
mod error;
mod export;
mod files;
mod fit;
mod geometry;
mod kernel;
mod lab;
mod learn;
mod least_squares;
mod material;
mod numbers;
mod observe;
mod parameters;
mod physics;
mod realtime;
mod rollout;
mod scene;
mod simulate;
mod solver;
mod tensor;
mod texture;
mod train;
mod view;
mod work;

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod host;

pub use candle_core;
pub use capture::{Conversion, Recording, Summary, starter_scene, starter_scene_with_jaws};
pub use checks::{DeviceCheck, GradientCheck, check_device, check_gradients};
pub use control::{ControlOptions, Plan, control};
pub use device::Device;
pub use error::{Error, Result};
pub use export::{Export, Target, export};
pub use files::Bitmap;
pub use fit::{
    Agreement, CurveScore, Estimate, Fit, FitOptions, Iteration, Judgement, Progress, ProgressCallback, Report, Score,
    Source, Span, Sweep, Verdict, fit, sweep,
};
pub use lab::{Cantilever, Drape, DrapePhoto, Lab, StripPull, starter_measurements};
pub use learn::{Guess, GuessOptions, Lesson, PreviewOptions, TrainOptions, guess, preview};
pub use least_squares::Stop;
pub use material::{Draft, Material, Pair, Sheet, YarnType};
pub use parameters::Parameter;
pub use realtime::{Cloth, Gain, Sighting, Tracker, TrackerOptions};
pub use rollout::{ArrayGradients, ArrayInputs, ArrayRollout, ArraySimulator, ArrayState, ArrayTape};
pub use scene::{
    Axis, ControlTask, Drapemeter, Grip, Keyframes, Measured, Obstacle, Overrides, Scene, SceneBuilder, Solver, Strip,
    Unit,
};
pub use simulate::{GripLoad, Trajectory, predict, simulate, simulate_along, track};
pub use tensor::{Rollout, Simulator, State};
pub use texture::{PatternOptions, Relief, ReliefOptions};
pub use train::train;
pub use view::Player;
