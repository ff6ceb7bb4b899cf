//! The commands and their flags.

use super::inputs::{Machine, Processor, RecordingFacts, SceneSource, parse_device};
use super::lab::Testing;
use super::learning::{Guessing, Training};
use super::starting::Starting;
use super::weaving::{Corrugation, Growth, parse_pixels};
use clap::Parser;
use std::path::PathBuf;
use yarnfit::{Span, Target};

/// Finds out what a woven fabric is made of, from a photo, a lab sheet or its motion. Units are SI and Z is up.
#[derive(Debug, Parser)]
#[command(version)]
pub enum Command {
    /// Fit the built-in recording (a simulated one) and write what `fit` writes
    Demo {
        /// The folder for the results
        #[arg(long, value_name = "DIR", default_value = "yarnfit-demo")]
        out: PathBuf,
        #[command(flatten)]
        machine: Machine,
    },
    /// Run a scene, or predict a take
    Simulate {
        #[command(flatten)]
        scene: SceneSource,
        /// Predict this take from its opening frames and the markers that grips follow
        #[arg(long, value_name = "RECORDING")]
        along: Option<PathBuf>,
        /// A .csv, .npy, .png, .gif or .glb file, or a folder for one OBJ a frame
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Write the force and the torque on each grip in each frame to this .csv file
        #[arg(long, value_name = "FILE", conflicts_with = "observe")]
        forces: Option<PathBuf>,
        /// Write the last state to this file, for `cloth.start` to go on from
        #[arg(long, value_name = "FILE", conflicts_with = "along")]
        save: Option<PathBuf>,
        /// Blend these markers of the take, or its `clouds`, into a real-time solver as it runs
        #[arg(long, value_name = "MARKER", value_delimiter = ',', requires = "along", conflicts_with = "relief")]
        observe: Vec<String>,
        /// The share of an observed error that is removed at once
        #[arg(long, value_name = "SHARE", default_value = "0.8", requires = "observe")]
        gain: f64,
        /// Show the cloth corrugated by this sample: a PNG, or loose, grid or diamond
        #[arg(long, value_name = "PNG", help_heading = "Relief")]
        relief: Option<PathBuf>,
        #[command(flatten, next_help_heading = "Relief")]
        corrugation: Corrugation,
    },
    /// Run a fabric lab's tests on a material, or read a drape from a photo
    Lab(Testing),
    /// Estimate a material from the file's measurements, from takes, or from both
    Fit {
        #[command(flatten)]
        scene: SceneSource,
        /// The takes to fit, all at once; a file with a `[[measurement]]` needs none
        #[arg(value_name = "RECORDING")]
        recordings: Vec<PathBuf>,
        /// The folder for material.toml, scene.toml, report.json, report.html and loss.png
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
        /// For each take in turn, a table of the forces on its grips (time,grip,fx,fy,fz) to fit too
        #[arg(long, value_name = "FILE", num_args = 1..)]
        forces: Vec<PathBuf>,
        /// Takes to score with the result, without fitting them
        #[arg(long, value_name = "RECORDING", num_args = 1..)]
        validate: Vec<PathBuf>,
        /// Skip finer grids, and the search for mistakes in the scene
        #[arg(long)]
        quick: bool,
        /// Race this many starts as a batch, and fit the best
        #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
        starts: u32,
        /// Start from a network's guess, unless the scene's own values score better
        #[arg(long, help_heading = "Guess")]
        guess: bool,
        #[command(flatten, next_help_heading = "Guess")]
        guessing: Guessing,
    },
    /// Learn the forces or grip paths that the scene's `control` table asks for
    Control {
        #[command(flatten)]
        scene: SceneSource,
        /// The folder for scene.toml, forces.csv, loss.png and replay.gif
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Plot the error over ranges of one or two values
    Sweep {
        #[command(flatten)]
        scene: SceneSource,
        /// The takes to compare with
        #[arg(value_name = "RECORDING", required = true)]
        recordings: Vec<PathBuf>,
        /// A value and its range, such as material.shear=500:2000:21; give one or two
        #[arg(long, value_name = "KEY=LOW:HIGH[:COUNT]", required = true)]
        vary: Vec<Span>,
        /// The folder for sweep.csv and sweep.png
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Write a material for another engine, and say what that cannot hold
    Export {
        /// A preset, a material file, or a scene, whose cloth, grips, obstacles and air are then used
        #[arg(value_name = "MATERIAL")]
        material: String,
        /// sheet (JSON), mujoco (XML), newton or blender (Python), or u3m
        #[arg(long, value_name = "ENGINE")]
        to: Target,
        /// The file to write [default: standard output]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Change a dotted key of the scene to a TOML value, such as cloth.grid=[33,33]; may be repeated
        #[arg(long, value_name = "KEY=VALUE")]
        set: Vec<String>,
    },
    /// Print or draw a weave's drawdown
    Weave {
        /// A WIF file, a black-and-white PNG, or a name such as basket, herringbone or twill 3/1
        #[arg(value_name = "DRAFT", required = true, num_args = 1..=2)]
        draft: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Draw it into this PNG
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Grow a small sample into a bitmap of any size, by wave function collapse
    Pattern {
        /// A PNG that is black for fibre, or loose, grid or diamond
        sample: PathBuf,
        /// Width and height in pixels
        #[arg(long, value_name = "WxH", default_value = "64x64", value_parser = parse_pixels)]
        size: [usize; 2],
        /// The PNG to write, which can serve as material.weave
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        growth: Growth,
    },
    /// Subdivide a mesh, and raise it where a bitmap grown from a sample has fibre
    Corrugate {
        /// An OBJ file of quads and triangles
        mesh: PathBuf,
        /// A PNG that is black for fibre, or loose, grid or diamond
        #[arg(long, value_name = "PNG")]
        sample: PathBuf,
        /// An .obj, .glb or .png file
        #[arg(long, value_name = "FILE", default_value = "corrugated.obj")]
        out: PathBuf,
        #[command(flatten)]
        corrugation: Corrugation,
    },
    /// Run a scene live, in a browser page on this machine
    Play {
        #[command(flatten)]
        scene: SceneSource,
        /// The port on 127.0.0.1 [default: any free one]
        #[arg(long, value_name = "N", default_value = "0", hide_default_value = true)]
        port: u16,
    },
    /// Train the networks that are built in, or fine-tune the hybrid solver for one fabric
    Train(Training),
    /// Guess a material at once, from takes, pictures or both
    Guess {
        #[command(flatten)]
        scene: SceneSource,
        /// Takes of the scene
        #[arg(value_name = "RECORDING")]
        recordings: Vec<PathBuf>,
        #[command(flatten)]
        guessing: Guessing,
    },
    /// Generate a hanging cloth's motion with a network, without simulating it
    Preview {
        #[command(flatten)]
        scene: SceneSource,
        /// A .csv, .npy, .png, .gif or .glb file, or a folder for one OBJ a frame
        #[arg(long, value_name = "FILE", default_value = "preview.gif")]
        out: PathBuf,
        /// A preview.safetensors from `yarnfit train` [default: the built-in one]
        #[arg(long, value_name = "FILE")]
        weights: Option<PathBuf>,
        /// Of the generator's noise
        #[arg(long, value_name = "N", default_value = "0")]
        seed: u64,
    },
    /// Compare a GPU's results with the CPU's, and measure its speed
    CheckDevice {
        /// What to check
        #[arg(long, value_name = "cpu|cuda[:N]", default_value = "cuda", value_parser = parse_device)]
        device: Processor,
    },
    /// Compare the adjoint and the forward sensitivities with finite differences
    CheckGradients {
        #[command(flatten)]
        scene: SceneSource,
    },
    /// Say what a recording holds
    Inspect {
        /// A capture file, or a folder of OBJ frames
        recording: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write a recording as a tidy CSV in metres
    Convert {
        /// A capture file, or a folder of OBJ frames
        recording: PathBuf,
        /// The CSV to write, or a .npy array
        #[arg(value_name = "OUT.csv")]
        out: PathBuf,
        #[command(flatten)]
        facts: RecordingFacts,
    },
    /// Write a commented file that is ready to fit: to a recording of a hanging cloth, or to photos and measurements
    Init(Starting),
}
