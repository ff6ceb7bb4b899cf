//! Compares a device with the CPU.

use crate::device::Device;
use crate::error::Result;
use crate::scene::Scene;
use crate::tensor::Simulator;
use crate::work::Task;
use candle_core::{IndexOp, Tensor, Var};
use rayon::prelude::*;

const SWATCH: &str = include_str!("../../fixtures/cases/swatch.toml");
const FRAMES: usize = 12;
/// Shares of the motion, and of a derivative's size.
const ALLOWED: [f64; 2] = [1e-9, 1e-7];

/// How far a device's results lie from the CPU's on one scene.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceCheck {
    /// The scene's name.
    pub scene: &'static str,
    /// The RMS distance between the positions, over the RMS motion.
    pub trajectory: f64,
    /// The worst relative error among the adjoint's gradients in each parameter, the forces and the first state.
    pub adjoint: f64,
    /// The worst relative error among the parameters' sensitivities.
    pub sensitivities: f64,
    /// Whether the trajectory is within 1e-9 and the derivatives within 1e-7, and the one member
    /// that was made to diverge did so alone.
    pub passes: bool,
}

/// Scenes with their free keys, and the size of a gentle force on them (N).
pub(crate) fn scenes() -> Result<[(&'static str, Scene, f64); 8]> {
    let yarns = |assignments: &[&str]| {
        Scene::from_toml(SWATCH)?.with(&["time={frame=0.001, substeps=2, tolerance=1e-12}"])?.with(assignments)
    };
    let wind =
        yarns(&["fit.free=['material.yarn.a.density', 'material.yarn.b.bend', 'material.spacing', 'air.wind.y']"])?;
    let snag = yarns(&[
        "cloth.yarns=[7,7]",
        "grip=[{edges=['top', 'bottom', 'left', 'right']}]",
        "force=[{node=[3,3], keys=[[0,0,0,0], [0.01,0,0,-0.003], [0.03,0,0,0.003]]}]",
        "material.slide_damping=0.01",
        "air.wind=[0,0,0]",
        "fit.free=['material.friction', 'material.shear']",
    ])?;
    let bundles = yarns(&[
        "material={twist=0.8, fabric={weight=180, threads_per_cm=18, stretch=600, bend=1.4e-5, shear=30}}",
        "material.damping=0.01",
        "cloth={size=[0.3,0.2], grid=[7,5], start='settled'}",
        "grip=[{edges=['top'], clamp=true}]",
        "air={wind=[0,1,0], normal_drag=0.6, tangent_drag=0.1, added_mass=0.05}",
        "time.frame=0.01",
        "air.gusts=[[0,0,0,0], [0.1,0.5,0,0]]",
        "force=[{node=[4,6], keys=[[0,0,0,0], [0.1,0.02,0.05,0]]}]",
        "fit.free=['material.fabric.stretch', 'material.twist', 'material.damping', 'air.added_mass']",
    ])?;
    let laws = bundles.with(&[
        "material.crimp=[0.05,0.02]",
        "material.yarn_width=5.5e-4",
        "material.shear_friction=0.3",
        "material.bend_friction=20",
        "cloth.start='flat'",
        "force=[{node=[4,6], keys=[[0,0,0,0], [0.1,0.2,0.05,-0.3]]}]",
        "fit.free=['material.crimp', 'material.shear_friction', 'material.bend_friction', 'material.friction']",
    ])?;
    let hands = bundles.with(&[
        "cloth.start='flat'",
        "grip=[{nodes=[[0,0],[0,1]], turn=[[0,0,0,0], [0.1,0,0,0.3]]}, {nodes=[[0,5],[0,6]], from=0.01, until=0.04, path=[[0,0,0,0], [0.1,0,0.02,0]]}]",
        "fit.free=['material.fabric.stretch', 'material.damping']",
    ])?;
    let outline = hands.with(&[
        "cloth={circle=0.24, cell=0.045, grain=20}",
        "force=[]",
        "grip=[{around={center=[0,0,0.1], radius=0.04}, turn=[[0,0,0,0], [0.1,0.3,0,0]]}]",
    ])?;
    let toss = hands.with(&[
        "cloth={size=[0.2,0.15], grid=[5,4], origin=[0,0,0.03], down=[0,1,0.05], velocity=[0.5,0.1,-0.3]}",
        "force=[]",
        "grip=[]",
        "obstacle=[{plane={point=[0,0,0], normal=[0,0,1]}}, {box={center=[0.2,0.06,0.011], size=[0.07,0.09,0.02]}, friction=0.3}]",
        "fit.free=['material.fabric.bend', 'material.fabric.weight', 'obstacle.0.friction']",
    ])?;
    let drape = toss.with(&[
        "cloth.velocity=[0,0,0]",
        "grip=[{nodes=[[0,0]], jaw=[0.06,0.06]}]",
        "obstacle=[{sphere={center=[0.13,0.04,-0.003], radius=0.03}, turn=[[0,0,0,0], [1,0,2,0]]}, {capsule={ends=[[0,0.11,0.01], [0.2,0.13,0.01]], radius=0.02}, path=[[0,0,0,0], [1,0,0.05,0.05]]}]",
    ])?;
    Ok([
        ("wind", wind, 1e-5),
        ("snag", snag, 1e-5),
        ("bundles", bundles, 5e-3),
        ("crimp", laws, 5e-3),
        ("hands", hands, 5e-3),
        // Its nodes at the rim are far lighter than the others.
        ("outline", outline, 5e-4),
        ("toss", toss, 5e-4),
        ("drape", drape, 5e-4),
    ])
}

/// The scenes on which a GPU is timed, with their names. Each takes one step a frame.
///
/// # Errors
/// None is expected, since they are built in.
pub fn timed_scenes() -> Result<Vec<(&'static str, Scene)>> {
    let swatch = |side: usize| {
        let (yarns, grip) =
            (format!("cloth.yarns=[{side},{side}]"), format!("grip=[{{nodes=[[0,0],[0,{}]]}}]", side - 1));
        Scene::from_toml(SWATCH)?.with(&[yarns.as_str(), &grip, "time.substeps=1"])
    };
    let swing = Scene::from_toml(
        "material = 'cotton'
        cloth = { size = [0.4, 0.4], grid = [17, 17] }
        grip = [{ edges = ['top'], path = [[0, 0, 0, 0], [0.2, 0, 0.05, 0], [0.4, 0, -0.05, 0], [0.6, 0, 0, 0]] }]
        air.normal_drag = 0.6
        time = { frame = 0.005, frames = 100, substeps = 1 }
        fit.free = ['material.fabric.bend', 'material.fabric.stretch', 'material.fabric.shear']",
    )?;
    let drape = swing.with(&[
        "cloth.origin=[-0.2,-0.19,0.11]",
        "cloth.down=[0,1,0]",
        "grip=[]",
        "obstacle=[{sphere={center=[0,0,0], radius=0.1}}]",
    ])?;
    Ok(vec![
        ("yarns, 10 × 10", swatch(10)?),
        ("yarns, 17 × 17", swatch(17)?),
        ("cotton swung, 17 × 17", swing),
        ("cotton on a ball, 17 × 17", drape),
    ])
}

pub(super) struct Results {
    diverged: Vec<Option<f64>>,
    pub positions: Tensor,
    pub gradients: Vec<Tensor>,
    pub sensitivities: Vec<Tensor>,
}

fn irregular(shape: &[usize]) -> Result<Tensor> {
    let count = shape.iter().product::<usize>() as f64;
    Ok(Tensor::arange(0.0, count, &candle_core::Device::Cpu)?
        .affine(2.4, 1.0)?
        .sin()?
        .affine(1.0, 0.5)?
        .reshape(shape)?)
}

/// Runs three members that differ in their parameters and forces. The first is torn apart halfway.
pub(super) fn run(scene: &Scene, force: f64) -> Result<Results> {
    let simulator = Simulator::new(scene, &scene.free_keys().iter().map(String::as_str).collect::<Vec<_>>())?;
    let (nodes, keys) = (simulator.nodes(), simulator.keys().len());
    let parameters =
        Var::from_tensor(&irregular(&[3, keys])?.affine(0.1, 1.0)?.broadcast_mul(&simulator.parameters()?)?)?;
    let sizes = (0..3 * FRAMES).map(|frame| if frame == FRAMES / 2 { 1e200 } else { force });
    let sizes = Tensor::from_iter(sizes, parameters.device())?.reshape((3, FRAMES, 1, 1))?;
    let forces = Var::from_tensor(&irregular(&[3, FRAMES, nodes, 3])?.broadcast_mul(&sizes)?)?;
    let start = simulator.initial_state(&parameters)?;
    let velocities = Var::from_tensor(&start.velocities()?)?;
    let rollout = simulator.rollout(&start.with_velocities(&velocities)?, &parameters, Some(&forces), FRAMES)?;
    let positions = rollout.positions.i(1..)?;
    let gradients = (&positions * irregular(positions.dims())?)?.sum_all()?.backward()?;
    let gradient =
        |input: &Var| gradients.get(input).map_or_else(|| input.zeros_like(), |gradient| Ok(gradient.clone()));
    let by_key = |tensor: Tensor| tensor.chunk(keys, 1);
    Ok(Results {
        diverged: rollout.state.diverged().to_vec(),
        gradients: [by_key(gradient(&parameters)?)?, vec![gradient(&forces)?, gradient(&velocities)?]].concat(),
        sensitivities: by_key(simulator.sensitivities(&parameters.i(1..)?, FRAMES)?)?,
        positions,
    })
}

/// Runs a batch of each of some small scenes on `device` and on the CPU.
///
/// # Errors
/// If the device fails.
pub fn check_device(device: &Device) -> Result<Vec<DeviceCheck>> {
    let scenes = scenes()?;
    let task = Task::new("comparing with the CPU", scenes.len());
    // Most of the time goes into compiling, which the threads can share.
    scenes.into_par_iter().map(|scene| task.count(compare(scene, device))).collect()
}

pub(crate) fn compare((name, scene, force): (&'static str, Scene, f64), device: &Device) -> Result<DeviceCheck> {
    let (found, expected) = (run(&scene.on(device), force)?, run(&scene, force)?);
    let size = |tensor: &Tensor| tensor.sqr()?.sum_all()?.sqrt()?.to_scalar::<f64>();
    let worst = |found: &[Tensor], expected: &[Tensor]| {
        let mut errors =
            found.iter().zip(expected).map(|(found, expected)| Ok(size(&(found - expected)?)? / size(expected)?));
        errors.try_fold(0.0, |worst: f64, error: Result<f64>| {
            error.map(|error| if error.is_nan() { f64::INFINITY } else { worst.max(error) })
        })
    };
    let motion = size(&expected.positions.broadcast_sub(&expected.positions.i((.., ..1))?)?)?;
    let trajectory = size(&(&found.positions - &expected.positions)?)? / motion;
    let (adjoint, sensitivities) =
        (worst(&found.gradients, &expected.gradients)?, worst(&found.sensitivities, &expected.sensitivities)?);
    let diverges_alone = match (&found.diverged[..], &expected.diverged[..]) {
        // The end of a step that has been cut in halves is rounded differently.
        ([Some(found), None, None], [Some(expected), None, None]) => (found - expected).abs() < 1e-12,
        _ => false,
    };
    let passes = diverges_alone && trajectory <= ALLOWED[0] && adjoint.max(sensitivities) <= ALLOWED[1];
    Ok(DeviceCheck { scene: name, trajectory, adjoint, sensitivities, passes })
}
