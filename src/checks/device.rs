//! Compares a device with the CPU.

use crate::device::Device;
use crate::error::Result;
use crate::scene::Scene;
use crate::tensor::Simulator;
use crate::work::Task;
use candle_core::{IndexOp, Tensor, Var};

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
pub(crate) fn scenes() -> Result<[(&'static str, Scene, f64); 5]> {
    let yarns = |assignments: &[&str]| {
        let scene = Scene::from_toml(include_str!("../../fixtures/cases/swatch.toml"))?;
        scene.with(&["time={frame=0.001, substeps=2, tolerance=1e-12}"])?.with(assignments)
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
    Ok([
        ("wind", wind, 1e-5),
        ("snag", snag, 1e-5),
        ("bundles", bundles, 5e-3),
        ("crimp", laws, 5e-3),
        ("hands", hands, 5e-3),
    ])
}

struct Results {
    diverged: Vec<Option<f64>>,
    positions: Tensor,
    gradients: Vec<Tensor>,
    sensitivities: Vec<Tensor>,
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
fn run(scene: &Scene, force: f64) -> Result<Results> {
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
    scenes.into_iter().map(|scene| task.count(compare(scene, device))).collect()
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
    let diverges_alone = found.diverged == expected.diverged && matches!(found.diverged[..], [Some(_), None, None]);
    let passes = diverges_alone && trajectory <= ALLOWED[0] && adjoint.max(sensitivities) <= ALLOWED[1];
    Ok(DeviceCheck { scene: name, trajectory, adjoint, sensitivities, passes })
}
