//! The kernel's very text and the host's packing, run without a GPU.

use super::device::{compare, run, scenes, timed_scenes};
use super::gradients::check_gradients;
use super::kernel_costs::kernel_costs;
use crate::capture::Recording;
use crate::cuda::Program;
use crate::device::{Device, Emulator, HOPPER, Limits, choose_nvrtc, nvrtc_paths};
use crate::error::Error;
use crate::fit::{FitOptions, fit, sweep};
use crate::rollout::Setup;
use crate::scene::Scene;
use crate::simulate::simulate;
use crate::solver::{Batch, Readout, Run};
use std::sync::atomic::{AtomicBool, Ordering};

/// One warp, whose threads have two nodes or one.
const NARROW: Limits = Limits { threads: 32, ..HOPPER };
/// Two warps with idle threads, whose arrays are all in global memory. Tapes keep checkpoints, and launches end within runs.
const CRAMPED: Limits = Limits { threads: 64, shared_bytes: 512, free_bytes: 1 << 20, cycles: 8000, ..HOPPER };

fn emulated(limits: Limits) -> Device {
    Emulator::new(None, limits).unwrap().device()
}

fn scene_named(name: &str) -> Scene {
    scenes().unwrap().into_iter().find(|scene| scene.0 == name).unwrap().1
}

fn assert_matches_the_cpu(sanitizer: &'static str, limits: Limits) {
    for scene in scenes().unwrap() {
        let check = compare(scene, &Emulator::new(Some(sanitizer), limits).unwrap().device()).unwrap();
        println!("{check:?}");
        assert!(check.passes);
    }
}

/// The largest distance (m) between a coordinate on the device and on the CPU.
fn largest_difference(scene: &Scene, device: &Device) -> f64 {
    let [found, expected] = [&scene.on(device), scene].map(|scene| simulate(scene).unwrap());
    let pairs = found.samples().zip(expected.samples()).flat_map(|(a, b)| a.2.into_iter().zip(b.2));
    pairs.map(|(a, b)| (a - b).abs()).max_by(f64::total_cmp).unwrap()
}

#[test]
#[ignore = "needs g++"]
fn the_kernel_gives_the_cpus_results_and_stays_within_its_buffers() {
    assert_matches_the_cpu("address", NARROW);
}

#[test]
#[ignore = "needs g++"]
fn the_kernel_has_no_race_even_in_global_memory_and_with_checkpoints() {
    assert_matches_the_cpu("thread", CRAMPED);
}

#[test]
#[ignore = "needs g++"]
fn no_bit_depends_on_the_blocks_the_launches_or_the_tape() {
    let bits = |limits: Limits| {
        let emulator = Emulator::new(None, limits).unwrap();
        let results = run(&scene_named("toss").on(&emulator.device()), 5e-4).unwrap();
        let all = results.gradients.iter().chain(&results.sensitivities).chain([&results.positions]);
        let values = all.flat_map(|tensor| tensor.flatten_all().unwrap().to_vec1::<f64>().unwrap());
        (values.map(f64::to_bits).collect::<Vec<_>>(), emulator.take_log().launches)
    };
    let (whole, in_pieces) = (bits(HOPPER), bits(Limits { cycles: 1000, free_bytes: 3 << 20, ..HOPPER }));
    assert!(in_pieces.1 > 5 * whole.1, "{} launches against {}", in_pieces.1, whole.1);
    assert!(whole.0 == in_pieces.0);
}

#[test]
#[ignore = "needs g++"]
fn real_cloth_buckles_and_lands_as_on_the_cpu() {
    let buckle = "material = 'cotton'
        cloth = { size = [0.3, 0.3], grid = [7, 7] }
        grip = [{ nodes = [[0, 0]] }, { nodes = [[0, 6]], path = [[0, 0, 0, 0], [0.3, -0.15, 0.01, 0]] }]
        time = { frame = 0.02, frames = 15, substeps = 1 }";
    let drape = timed_scenes().unwrap().pop().unwrap().1.with(&["time.frames=60"]).unwrap();
    // In contact, Newton's method may stop 0.003 of a cell short, which is 75 µm.
    for (scene, allowed) in [(Scene::from_toml(buckle).unwrap(), 1e-6), (drape, 75e-6)] {
        let difference = largest_difference(&scene, &emulated(HOPPER));
        assert!(difference < allowed, "{difference} m");
    }
}

#[test]
#[ignore = "needs g++"]
fn an_impact_is_cut_into_shorter_steps_as_on_the_cpu_and_so_is_its_gradient() {
    let scene = "material = { damping = 0.01, fabric = { weight = 200, threads_per_cm = 20, stretch = 600, bend = 2e-5, shear = 30 } }
        cloth = { size = [0.3, 0.3], grid = [7, 7], origin = [0.4, -0.15, 0.4], down = [0, 1, 0], velocity = [0.5, 0.2, -5] }
        obstacle = [{ box = { center = [0.55, 0, 0.1], size = [0.1, 0.12, 0.1] } }]
        air = { normal_drag = 0.6, tangent_drag = 0.01 }
        time = { frame = 0.1, tolerance = 1e-10 }
        fit.free = ['material.fabric.bend', 'material.fabric.weight']";
    let scene = Scene::from_toml(scene).unwrap();
    let [found, expected] = [scene.on(&emulated(HOPPER)), scene].map(|scene| {
        let setup = Setup::of(&scene, &scene.free_variables().unwrap()).unwrap();
        let layout = &setup.model.layout;
        let readout = Readout::each_frame([layout.state.cut_length].into_iter().chain(layout.position_indices()), 2, 1);
        let batch = Batch::of_one(setup.run(&setup.values, setup.clock(1, 2)), &readout);
        let (outputs, tapes) = setup.engine.record(&batch).unwrap();
        assert!(outputs.values.chunks(readout.len / 3).any(|frame| frame[0] > 0.0), "no step was cut");
        let gradient = setup.engine.backward(&batch, &tapes, &outputs.values).unwrap();
        [outputs.values, gradient.parameters].concat()
    });
    approx::assert_relative_eq!(found[..], expected[..], epsilon = 1e-8, max_relative = 1e-6);
}

#[test]
#[ignore = "needs g++"]
fn a_run_stops_between_launches() {
    let (emulator, stop) = (Emulator::new(None, CRAMPED).unwrap(), AtomicBool::new(false));
    let setup = Setup::of(&scene_named("wind").on(&emulator.device()), &[]).unwrap();
    let run = Run { stop: Some(&stop), ..setup.run(&setup.values, setup.clock(1, 100_000)) };
    let outcome = std::thread::scope(|scope| {
        let running = scope.spawn(|| setup.outputs(run, &Readout::new(), &[]));
        while emulator.take_log().launches == 0 && !running.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        stop.store(true, Ordering::Relaxed);
        running.join().unwrap()
    });
    assert!(matches!(outcome, Err(Error::Interrupted)), "{outcome:?}");
}

#[test]
fn a_fit_keeps_its_single_rollouts_on_the_cpu() {
    let truth =
        scene_named("wind").with(&["time={frame=0.001, frames=12, substeps=2}", "fit.free=['air.wind.y']"]).unwrap();
    let take = Recording::from_samples("take", simulate(&truth).unwrap().samples()).unwrap();
    let emulator = Emulator::new(None, HOPPER).unwrap();
    let found =
        fit(&truth.with(&["air.wind=[0,4,0]"]).unwrap().on(&emulator.device()), &[take], &FitOptions::default())
            .unwrap();
    approx::assert_relative_eq!(found.scene.spec.air.wind[1], 5.0, max_relative = 0.01);
    assert_eq!(emulator.take_log().launches, 0);
}

#[test]
#[ignore = "needs g++"]
fn takes_sweeps_and_directions_in_every_input_run_on_the_device() {
    let scene = scene_named("bundles").with(&[
        "cloth={size=[0.3,0.2], grid=[3,3]}",
        "force=[]",
        "grip=[{edges=['top'], follow='hand'}]",
        "time={frames=6, frame=0.02, substeps=1}",
        "fit.free=['recording.delay', 'air.normal_drag']",
        "recording.delay=0.003",
    ]);
    let (scene, device) = (scene.unwrap(), emulated(HOPPER));
    assert!(check_gradients(&scene.on(&device)).unwrap().iter().all(|check| check.passes && check.adjoint != 0.0));

    // Markers between the steps, and a delay that differs by member.
    let hand =
        (0..8).map(|frame| (0.02 * f64::from(frame), "hand".to_owned(), [0.0, 0.001 * f64::from(frame * frame), 0.0]));
    let cloth = simulate(&scene.with(&["time.frame=0.013"]).unwrap()).unwrap();
    let takes = [Recording::from_samples("take", cloth.samples().chain(hand)).unwrap()];
    let errors =
        |scene: &Scene| sweep(scene, &takes, &["recording.delay=-0.01:0.01:3".parse().unwrap()]).unwrap().errors;
    let (found, expected) = (errors(&scene.on(&device)), errors(&scene));
    assert!(expected[0] != expected[2]);
    (0..3).for_each(|point| {
        approx::assert_relative_eq!(found[point].unwrap(), expected[point].unwrap(), max_relative = 1e-5)
    });
}

#[test]
fn what_the_kernel_does_not_cover_is_refused_by_name() {
    let scene = scene_named("wind").on(&emulated(HOPPER)).with(&["time.frames=1"]).unwrap();
    let ball = |key: &str| format!("obstacle=[{{sphere={{center=[1,1,1], radius=0.1}}, {key}}}]");
    let mesh = concat!("obstacle=[{mesh='", env!("CARGO_MANIFEST_DIR"), "/examples/folded.obj'}]");
    for (key, assignment) in [
        ("cloth.self_contact", "cloth.self_contact=true"),
        ("air.field", "air.field={origin=[0,0,0], spacing=[1,1,1], shape=[1,1,1], vectors=[[0,1,0]]}"),
        ("time.static", "time.static=true"),
        ("obstacle.mass", &ball("mass=1")),
        ("obstacle.bounce", &ball("bounce=0.5")),
        ("obstacle.mesh", mesh),
    ] {
        let refusal = simulate(&scene.with(&[assignment]).unwrap()).unwrap_err().to_string();
        assert!(refusal.contains(&format!("{key}: does not run on a GPU")), "{refusal}");
    }
}

#[test]
#[ignore = "needs both versions of NVRTC from pip"]
fn the_compilers_that_pip_installed_are_found_and_compile_for_old_and_new_gpus() {
    for (name, driver, capability, version) in [("toss", 13, 60, 12), ("crimp", 12, 86, 12), ("drape", 13, 120, 13)] {
        let (scene, device) = (scene_named(name), emulated(HOPPER));
        let model = Setup::of(&scene, &scene.free_variables().unwrap()).unwrap().model;
        let program = Program::new(&model, device.0.as_deref().unwrap()).unwrap();
        let (nvrtc, architecture) = choose_nvrtc(nvrtc_paths(), driver, capability).unwrap();
        assert_eq!((nvrtc.version[0], architecture), (version, capability));
        assert!(nvrtc.compile(&program.source, architecture).unwrap().binary.starts_with(b"\x7fELF"));
    }
}

#[test]
#[ignore = "needs NVRTC and g++"]
fn sixteen_warps_are_resident_and_a_step_has_few_barriers_and_no_atomic() {
    for (name, scene) in &timed_scenes().unwrap()[..2] {
        let costs = kernel_costs(scene, 20).unwrap();
        assert!(costs.warps >= 16 && costs.barriers < 260.0 && costs.atomics < 1.0, "{name}: {costs:?}");
    }
}
