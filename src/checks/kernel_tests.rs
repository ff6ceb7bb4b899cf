//! The kernel's very text and the host's packing, run without a GPU.

use super::device::{compare, scenes};
use super::gradients::check_gradients;
use crate::capture::Recording;
use crate::cuda::Program;
use crate::device::emulator::emulator;
use crate::device::{Device, nvrtc};
use crate::fit::sweep;
use crate::rollout::Setup;
use crate::scene::Scene;
use crate::simulate::simulate;

const ROOMY: usize = 1 << 30;
const H100_SHARED: usize = 227 << 10;

fn assert_matches_the_cpu(device: &Device) {
    for scene in scenes().unwrap() {
        let check = compare(scene, device).unwrap();
        println!("{check:?}");
        assert!(check.passes);
    }
}

#[test]
#[ignore = "needs g++"]
fn the_kernel_gives_the_cpus_results_and_stays_within_its_buffers() {
    assert_matches_the_cpu(&emulator(Some("address"), H100_SHARED, ROOMY));
}

#[test]
#[ignore = "needs g++"]
fn the_kernel_has_no_race_even_in_global_memory_and_with_checkpoints() {
    assert_matches_the_cpu(&emulator(Some("thread"), 4096, 1 << 20));
}

#[test]
#[ignore = "needs g++"]
fn takes_sweeps_and_directions_in_every_input_run_on_the_device() {
    let scene = scenes().unwrap()[2].1.with(&[
        "cloth={size=[0.3,0.2], grid=[3,3]}",
        "force=[]",
        "grip=[{edges=['top'], follow='hand'}]",
        "time={frames=6, frame=0.02, substeps=1}",
        "fit.free=['recording.delay', 'air.normal_drag']",
        "recording.delay=0.003",
    ]);
    let (scene, device) = (scene.unwrap(), emulator(None, H100_SHARED, ROOMY));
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
    let scene = scenes().unwrap()[0].1.on(&emulator(None, H100_SHARED, ROOMY)).with(&["time.frames=1"]).unwrap();
    let field = "air.field={origin=[0,0,0], spacing=[1,1,1], shape=[1,1,1], vectors=[[0,1,0]]}";
    for assignment in ["cloth.self_contact=true", "obstacle=[{sphere={center=[1,1,1], radius=0.1}}]", field] {
        let refusal = simulate(&scene.with(&[assignment]).unwrap()).unwrap_err().to_string();
        assert!(
            refusal.contains(&format!("{}: does not run on a GPU", assignment.split('=').next().unwrap())),
            "{refusal}"
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_kernel_for_ampere_and_hopper() {
    for (_, scene, _) in &scenes().unwrap()[1..] {
        let program = Program::new(&Setup::of(scene, &scene.free_variables().unwrap()).unwrap().model);
        for architecture in [80, 90] {
            assert!(nvrtc::compile(&program.source, architecture).unwrap().starts_with(b"\x7fELF"));
        }
    }
}
