//! candle's `backward` through the simulator.

use crate::support::*;
use rand::Rng;
use yarnfit::candle_core::{DType, Device, IndexOp, Tensor, Var};
use yarnfit::{Result, Scene, Simulator};

pub fn noise(shape: &[usize], size: f64, seed: u64) -> Tensor {
    let mut random = seeded(seed);
    let values = (0..shape.iter().product()).map(|_| size * random.random_range(-0.5..1.0)).collect();
    Tensor::from_vec(values, shape, &Device::Cpu).unwrap()
}

/// Checks each parameter, and one direction each in the forces, the first positions and the first
/// velocities, whose usual `sizes` are given.
pub fn assert_matches_differences(
    scene: &Scene,
    keys: &[&str],
    sizes: [f64; 3],
    frames: usize,
    allowed: f64,
) -> Result<()> {
    let simulator = Simulator::new(&scene.with(&["time.tolerance=1e-11"])?, keys)?;
    let (nodes, count) = (simulator.nodes(), simulator.keys().len());
    let shapes = [vec![1, frames, nodes, 3], vec![1, nodes, 3], vec![1, nodes, 3]];
    let directions = [0, 1, 2].map(|input| noise(&shapes[input], sizes[input], input as u64));
    let weights = noise(&[1, frames + 1, nodes, 3], 1.0, 9);
    // `change` holds each parameter's relative change, and then the distance along each direction.
    let loss = |change: &Tensor| -> Result<Tensor> {
        let parameters = (simulator.parameters()? * (change.i((.., ..count))? + 1.0)?)?;
        let along = |input: usize| directions[input].broadcast_mul(&change.i((0, count + input))?);
        let start = simulator.initial_state(&parameters)?;
        let start = start.with_positions(&(start.positions()? + along(1)?)?)?;
        let start = start.with_velocities(&(start.velocities()? + along(2)?)?)?;
        Ok((simulator.rollout(&start, &parameters, Some(&along(0)?), frames)?.positions * &weights)?.sum_all()?)
    };
    let change = Var::zeros((1, count + 3), DType::F64, &Device::Cpu)?;
    let gradient = loss(&change)?.backward()?.get(&change).unwrap().i(0)?.to_vec1::<f64>()?;
    let names = simulator.keys().into_iter().chain(["forces", "positions", "velocities"]);
    for (index, (name, exact)) in names.zip(gradient).enumerate() {
        let moved = |step: f64| -> Result<f64> {
            let change = (0..count + 3).map(|other| if other == index { step } else { 0.0 }).collect();
            Ok(loss(&Tensor::from_vec(change, (1, count + 3), &Device::Cpu)?)?.to_scalar()?)
        };
        // Small steps suffer from rounding, and large ones from the kinks of friction.
        let differences =
            [1e-5, 1e-4, 1e-3].into_iter().map(|step| (moved(step).unwrap() - moved(-step).unwrap()) / (2.0 * step));
        let agrees = |difference: f64| (difference / exact - 1.0).abs() < allowed;
        assert!(differences.clone().any(agrees), "{name}: {exact} against {:?}", differences.collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn gradients_are_exact_while_the_yarns_stick() -> Result<()> {
    let keys = [
        "material.yarn.a.density",
        "material.yarn.b.stretch",
        "material.yarn.a.bend",
        "material.shear",
        "material.radius",
        "material.spacing",
        "air.wind.y",
        "air.normal_drag",
        "air.tangent_drag",
    ];
    assert_matches_differences(&case("wind-5").with(&["time.substeps=2"])?, &keys, [1e-5, 1e-5, 0.01], 20, 1e-5)
}

#[test]
fn gradients_are_exact_while_the_yarns_slip() -> Result<()> {
    let keys = ["material.friction", "material.slide_damping", "material.shear", "material.yarn.b.bend"];
    assert_matches_differences(&case("snag").with(&["time.substeps=2"])?, &keys, [1e-4, 1e-6, 0.01], 25, 1e-5)
}

#[test]
fn gradients_of_bundles_on_two_grips_are_exact() -> Result<()> {
    let air = "air={wind=[0.5,2,0], normal_drag=0.6, tangent_drag=0.1, added_mass=0.05}";
    let scene = sheet(&["grip=[{nodes=[[0,0],[0,8]]}]", air, "material.damping=0.01", "time.substeps=1"]);
    let keys = [
        "material.fabric.weight",
        "material.fabric.stretch",
        "material.fabric.bend",
        "material.fabric.shear",
        "material.damping",
        "air.added_mass",
        "air.normal_drag",
        "air.tangent_drag",
        "air.wind.x",
    ];
    assert_matches_differences(&scene, &keys, [0.01, 1e-3, 0.1], 30, 1e-5)
}

#[test]
fn the_checker_covers_the_delay_and_both_modes() -> Result<()> {
    let scene = pendulum().with(&[
        "grip=[{edges=['top'], follow='hand'}]",
        "recording.delay=0.013",
        "fit.free=['recording.delay', 'air.normal_drag']",
    ])?;
    let checks = yarnfit::check_gradients(&scene)?;
    assert_eq!(checks.len(), 5);
    checks.iter().for_each(|check| assert!(check.passes && check.is_resolved && check.adjoint != 0.0, "{check:?}"));
    Ok(())
}

#[test]
fn forward_sensitivities_are_what_backward_gives() -> Result<()> {
    let simulator = Simulator::new(&pendulum(), &["air.normal_drag", "material.fabric.shear"])?;
    let parameters = Var::from_tensor(&simulator.parameters()?)?;
    let corner = simulator
        .rollout(&simulator.initial_state(&parameters)?, &parameters, None, 20)?
        .positions
        .i((0, 17, 15, 1))?;
    let backward = corner.backward()?.get(&parameters).unwrap().i(0)?.to_vec1::<f64>()?;
    let forward = simulator.sensitivities(&parameters, 20)?.i((0, .., 17, 15, 1))?.to_vec1::<f64>()?;
    (0..2).for_each(|key| assert_within(forward[key], backward[key], 1e-6));
    Ok(())
}

#[test]
fn a_perfect_fit_has_no_loss_and_no_gradient() -> Result<()> {
    let scene = sheet(&["gravity=[0,0,0]", "grip=[{nodes=[[0,0],[0,8]]}]", "air.normal_drag=0.6"]);
    let keys = scene.parameter_keys();
    let simulator = Simulator::new(&scene, &keys.iter().map(String::as_str).collect::<Vec<_>>())?;
    let parameters = Var::from_tensor(&simulator.parameters()?)?;
    let start = simulator.initial_state(&parameters)?;
    let positions = simulator.rollout(&start, &parameters, None, 30)?.positions;
    let loss = positions.broadcast_sub(&start.positions()?.detach())?.sqr()?.sum_all()?;
    assert_eq!(loss.to_scalar::<f64>()?, 0.0);
    assert_eq!(loss.backward()?.get(&parameters).unwrap().i(0)?.to_vec1::<f64>()?, vec![0.0; keys.len()]);
    Ok(())
}

#[test]
fn a_chain_of_steps_is_a_rollout() -> Result<()> {
    let simulator = Simulator::new(&pendulum().with(&["time.tolerance=1e-11"])?, &[])?;
    let (parameters, forces) = (simulator.parameters()?, Var::from_tensor(&noise(&[2, 12, 16, 3], 0.01, 1))?);
    let start = simulator.initial_state(&parameters)?;
    let whole = simulator.rollout(&start, &parameters, Some(&forces), 12)?.state;
    let chained =
        (0..12).try_fold(start, |state, frame| simulator.step(&state, &parameters, Some(&forces.i((.., frame))?)))?;
    assert_eq!(chained.time(), whole.time());
    let gradient = |state: yarnfit::State| -> Result<Tensor> {
        Ok(state.velocities()?.sqr()?.sum_all()?.backward()?.remove(&forces).unwrap())
    };
    let (whole, chained) = (gradient(whole)?, gradient(chained)?);
    let size = |tensor: &Tensor| tensor.sqr()?.sum_all()?.sqrt()?.to_scalar::<f64>();
    assert!(size(&(&whole - chained)?)? < 1e-8 * size(&whole)?);
    Ok(())
}

#[test]
fn one_diverged_member_spoils_no_other() -> Result<()> {
    let simulator = Simulator::new(&pendulum(), &["air.wind.y"])?;
    let run = |winds: &[f64]| -> Result<_> {
        let winds = Var::from_slice(winds, (winds.len(), 1), &Device::Cpu)?;
        let end = simulator.rollout(&simulator.initial_state(&winds)?, &winds, None, 5)?.state;
        let gradient = end.positions()?.i(0)?.sum_all()?.backward()?.remove(&winds).unwrap();
        Ok((end.diverged().to_vec(), gradient.flatten_all()?.to_vec1::<f64>()?))
    };
    let ((diverged, gradient), alone) = (run(&[2.0, 1e200])?, run(&[2.0])?.1);
    assert_eq!(diverged, [None, Some(0.01)]);
    assert_eq!(gradient, [alone[0], 0.0]);
    Ok(())
}

#[test]
fn a_larger_cloths_sensitivities_are_the_adjoints_and_do_not_depend_on_the_threads() -> Result<()> {
    let scene = Scene::from_toml(
        "material = 'cotton'
        cloth = { size = [0.3, 0.3], grid = [10, 11], start = 'settled' }
        grip = [{ edges = ['top'], path = [[0, 0, 0, 0], [0.2, 0, 0.05, 0]] }]
        air.normal_drag = 0.6
        time = { frame = 0.01, substeps = 1, tolerance = 1e-10 }",
    )?;
    let simulator = Simulator::new(&scene, &["material.fabric.bend", "air.normal_drag"])?;
    let parameters = Var::from_tensor(&simulator.parameters()?)?;
    let on = |threads: usize| -> Result<Vec<Vec<f64>>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let sensitivities = pool.install(|| simulator.sensitivities(&parameters, 13))?;
        Ok(sensitivities.i((0, .., 13, .., 1))?.to_vec2()?)
    };
    let (alone, shared) = (on(1)?, on(3)?);
    assert_eq!(alone, shared);
    let end = simulator.advance(&simulator.initial_state(&parameters)?, &parameters, None, 13)?;
    let gradient = end.positions()?.i((0, .., 1))?.sum_all()?.backward()?.remove(&parameters).unwrap();
    for (of_nodes, expected) in alone.iter().zip(gradient.i(0)?.to_vec1::<f64>()?) {
        assert!((of_nodes.iter().sum::<f64>() / expected - 1.0).abs() < 1e-6, "{expected}");
    }
    Ok(())
}

#[test]
fn tensors_of_the_wrong_shape_or_range_are_refused() -> Result<()> {
    let simulator = Simulator::new(&pendulum(), &["material.fabric.weight"])?;
    let parameters = simulator.parameters()?;
    let start = simulator.initial_state(&parameters)?;
    let forces = noise(&[1, 15, 3], 1.0, 0);
    assert_mentions(simulator.step(&start, &parameters, Some(&forces)).unwrap_err(), &["forces", "[16, 3]"]);
    assert_mentions(simulator.initial_state(&parameters.neg()?).unwrap_err(), &["material.fabric.weight"]);
    assert_mentions(Simulator::new(&pendulum(), &["air.wimd"]).unwrap_err(), &["air.wind"]);
    Ok(())
}
