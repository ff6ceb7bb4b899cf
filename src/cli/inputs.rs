//! What several commands start from: a scene, recordings, and the machine to run on.

use super::messages::warn;
use super::outputs::Refusal;
use clap::Args;
use std::path::PathBuf;
use yarnfit::{Axis, Conversion, Device, Overrides, Recording, Scene, Solver, Unit};

#[derive(Debug, Args)]
pub struct SceneSource {
    /// The scene file (TOML), or a built-in scene: banner, cape, curtain, skirt or swatch
    #[arg(value_name = "SCENE")]
    pub path: PathBuf,
    /// Use this material file or preset (silk, cotton, denim, leather, flannel)
    #[arg(long, value_name = "FILE|PRESET")]
    pub material: Option<String>,
    /// Change a dotted key of the scene to a TOML value; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Debug, Args)]
pub struct Machine {
    /// The cloth model: yarn, sheet, realtime, hybrid, springs, implicit-springs or centroids [default: the scene's, else yarn]
    #[arg(long, value_name = "NAME")]
    pub solver: Option<Solver>,
    /// Where to compute
    #[arg(long, value_name = "cpu|cuda[:N]", default_value = "cpu", value_parser = parse_device)]
    pub device: Processor,
    /// How many threads to use; results do not depend on it [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Clone, Copy, Debug)]
pub enum Processor {
    Cpu,
    Cuda(usize),
}

impl Processor {
    pub fn open(self) -> yarnfit::Result<Device> {
        match self {
            Self::Cpu => Ok(Device::cpu()),
            Self::Cuda(ordinal) => Device::cuda(ordinal),
        }
    }
}

pub fn parse_device(text: &str) -> Result<Processor, &'static str> {
    match text.to_lowercase().as_str() {
        "cpu" => Ok(Processor::Cpu),
        "cuda" => Ok(Processor::Cuda(0)),
        other => other
            .strip_prefix("cuda:")
            .and_then(|ordinal| ordinal.parse().ok())
            .map(Processor::Cuda)
            .ok_or("use cpu, cuda, or cuda:1 for a second GPU"),
    }
}

/// The device that `--device` would name.
pub fn open_device(name: &str) -> yarnfit::Result<Device> {
    parse_device(name).map_err(|problem| yarnfit::Error::input("device", problem))?.open()
}

pub fn use_threads(threads: Option<u16>) -> Result<(), Refusal> {
    if let Some(threads) = threads {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global();
        pool.map_err(|error| Refusal::Usage(format!("--threads {threads}: {error}; ask for fewer")))?;
    }
    Ok(())
}

pub fn start(machine: &Machine) -> Result<Device, Refusal> {
    use_threads(machine.threads)?;
    Ok(machine.device.open()?)
}

pub fn load_scene(source: &SceneSource) -> Result<Scene, Refusal> {
    let device = start(&source.machine)?;
    let overrides =
        Overrides { material: source.material.clone(), set: source.set.clone(), solver: source.machine.solver };
    let scene = Scene::load_with(&source.path, &overrides)?.on(&device);
    warn(&scene.warnings());
    Ok(scene)
}

pub fn load_recordings(paths: &[PathBuf]) -> yarnfit::Result<Vec<Recording>> {
    paths.iter().map(Recording::load).collect()
}

#[derive(Debug, Args)]
pub struct RecordingFacts {
    /// The file's unit of length, where it gives none: m, cm, mm, in or ft
    #[arg(long, value_name = "U")]
    unit: Option<Unit>,
    /// The file's upward axis, which becomes Z: x, y, z, -x, -y or -z
    #[arg(long, value_name = "AXIS", allow_hyphen_values = true)]
    up: Option<Axis>,
    /// Frames a second, where the file gives no times
    #[arg(long, value_name = "HZ", value_parser = parse_number)]
    rate: Option<f64>,
}

impl RecordingFacts {
    pub fn conversion(&self) -> Conversion {
        Conversion { unit: self.unit, up: self.up, rate: self.rate, ..Conversion::default() }
    }
}

pub fn parse_number(text: &str) -> Result<f64, String> {
    let number = text.trim().replace(',', ".").parse::<f64>().ok();
    number
        .filter(|number| number.is_finite() && *number > 0.0)
        .ok_or_else(|| "write a number above 0, without its unit".to_owned())
}
