//! `check-device`: whether a GPU is right, and how fast it is.

use super::outputs::{FAILURE, Outcome, Refusal, SUCCESS, print};
use rayon::prelude::*;
use std::time::Instant;
use yarnfit::candle_core::{Tensor, Var};
use yarnfit::{Device, Result, Scene, Simulator};

const FRAMES: usize = 100;
const BATCHES: [usize; 5] = [1, 64, 256, 1024, 4096];
/// Seconds that the next batch is allowed to take, judged by the one before.
const PATIENCE: f64 = 40.0;

/// With its kernel compiled, if it is on a GPU.
fn simulator(scene: &Scene) -> Result<Simulator> {
    let simulator = Simulator::new(scene, &scene.free_keys().iter().map(String::as_str).collect::<Vec<_>>())?;
    simulator.initial_state(&simulator.parameters()?)?;
    Ok(simulator)
}

/// The seconds for a batch of rollouts with their gradients, and how many of them diverged.
fn time(simulator: &Simulator, members: usize) -> Result<(f64, usize)> {
    let values = simulator.parameters()?;
    let spread = Tensor::arange(0.0, members as f64, values.device())?.affine(0.1 / members as f64, 1.0)?;
    let parameters = Var::from_tensor(&values.broadcast_mul(&spread.unsqueeze(1)?)?)?;
    let start = Instant::now();
    let end = simulator.advance(&simulator.initial_state(&parameters)?, &parameters, None, FRAMES)?;
    end.positions()?.sum_all()?.backward()?;
    Ok((start.elapsed().as_secs_f64(), end.diverged().iter().flatten().count()))
}

pub fn check(device: &Device) -> Outcome {
    print(&format!("{} against the CPU, in batches with one diverging member:\n", device.name()))?;
    print("scene    trajectory   adjoint  sensitivities")?;
    let checks = yarnfit::check_device(device)?;
    for check in &checks {
        let verdict = if check.passes { "ok" } else { "FAILED" };
        print(&format!(
            "{:8} {:10.1e} {:9.1e} {:14.1e}  {verdict}",
            check.scene, check.trajectory, check.adjoint, check.sensitivities
        ))?;
    }
    print(&format!("\nRollouts of {FRAMES} steps with their gradients:"))?;
    let scenes = yarnfit::host::timed_scenes()?;
    let simulators = scenes.par_iter().map(|(_, scene)| simulator(&scene.on(device))).collect::<Result<Vec<_>>>()?;
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(1).build().map_err(|error| Refusal::Usage(error.to_string()))?;
    for ((name, scene), on_device) in scenes.iter().zip(&simulators) {
        let of_one_core = 4.0 / pool.install(|| time(&simulator(scene)?, 4))?.0;
        print(&format!(
            "\n{name}: {of_one_core:.1} a second on one core\nbatch  rollouts/s  against one core  diverged"
        ))?;
        for members in BATCHES {
            let (seconds, diverged) = time(on_device, members)?;
            let rate = members as f64 / seconds;
            print(&format!("{members:5} {rate:11.1} {:16.1}× {diverged:9}", rate / of_one_core))?;
            if 4.0 * seconds > PATIENCE && members < BATCHES[BATCHES.len() - 1] {
                print("larger batches would take too long")?;
                break;
            }
        }
    }
    Ok(if checks.iter().all(|check| check.passes) { SUCCESS } else { FAILURE })
}
