//! A law that the product does not have, with a history, added from outside the solver.

use super::prepared::Prepared;
use super::setup::Setup;
use super::simulator::{ArrayInputs, ArraySimulator};
use crate::device::Device;
use crate::device::{Emulator, HOPPER};
use crate::kernel::Expr;
use crate::material::Material;
use crate::parameters::Parameter;
use crate::physics::stretch;
use crate::scene::{Grip, Scene};
use crate::solver::model::{Declaration, Field, Reader, segment};
use crate::solver::{Experiment, LAWS};
use approx::assert_relative_eq;
use std::sync::Arc;

const FRAMES: usize = 40;
const RATE: f64 = 0.2;
/// How far a metre of 0.2 kg/m² and 1000 N/m hangs down (m): weight × g / (2 × stretch).
const SAG: f64 = 0.2 * 9.81 / 2000.0;

/// Beside each segment, a spring as stiff as the yarn. Its history is its strain at rest, which
/// creeps towards its strain by a share in each step. Bundles have no use for `friction`, so that is the share.
fn creep(step: &mut Declaration<'_>) {
    fn strain<'g>(reader: &Reader<'g>, field: Field) -> Expr<'g> {
        stretch::strain(&reader.segment(field, reader.yarn_kind(segment::KIND, segment::WAY).rest))
    }
    let Some(yarns) = step.stencils.yarns() else { return };
    let (segments, at_rest) = step.element_history(yarns.segments(), 1);
    step.term(segments.clone(), move |reader| {
        let kind = reader.yarn_kind(segment::KIND, segment::WAY);
        stretch::energy(
            kind.yarn.stretch,
            kind.rest,
            strain(reader, reader.layout.next.coordinates) - at_rest.now(reader, 0),
        )
    });
    step.after(segments, move |reader| {
        let (now, strain) = (at_rest.now(reader, 0), strain(reader, reader.layout.next.coordinates));
        vec![(at_rest.next(reader, 0), now + (strain - now) * reader.values.material.friction)]
    });
}

/// A hanging cloth, in steps so long that its inertia plays no part.
fn creeping_cloth(device: &Device) -> ArraySimulator {
    let material = Material::fabric(200.0, 20.0, 1000.0, 1e-4, 20.0).with_friction(RATE);
    let scene = Scene::builder().rectangle([0.5, 1.0], [4, 7]).material(material).grip(Grip::top()).tolerance(1e-10);
    let (scene, variables) = scene.build().unwrap().on(device).with_variables(&[Parameter::Friction.into()]).unwrap();
    let laws = [LAWS, &[creep]].concat();
    let setup = Setup::with_laws(&scene, &variables, Experiment::of(&scene.spec, 1e4), &laws).unwrap();
    ArraySimulator(Arc::new(Prepared { setup, variables, steps: super::setup::Steps::equal(1) }))
}

/// A standard linear solid: half the sag comes at once, and what is left shrinks by half the rate in each step.
fn assert_creeps_as_the_closed_form_says(device: &Device) {
    let (simulator, left) = (creeping_cloth(device), 1.0 - RATE / 2.0);
    let (rollout, tape) = simulator.record(&ArrayInputs::new(FRAMES)).unwrap();
    let frames: Vec<&[f64]> = rollout.positions.chunks(3 * simulator.nodes()).collect();
    for (steps, frame) in (0..).zip(&frames[1..]) {
        assert_relative_eq!(-frame[frame.len() - 1] - 1.0, SAG * (1.0 - 0.5 * left.powi(steps)), max_relative = 1e-6);
    }

    let steps = FRAMES as i32 - 1;
    let lowest_in_rate = -SAG * 0.25 * f64::from(steps) * left.powi(steps - 1);
    let mut in_positions = vec![0.0; rollout.positions.len()];
    in_positions[rollout.positions.len() - 1] = 1.0;
    assert_relative_eq!(tape.backward(&in_positions, &[]).unwrap().values[0], lowest_in_rate, max_relative = 1e-5);
    let tangents = simulator.0.positions_with_sensitivities(&[RATE], 1, FRAMES).unwrap();
    assert_relative_eq!(tangents[tangents.len() - 1], lowest_in_rate, max_relative = 1e-5);
}

#[test]
fn a_new_law_with_history_runs_and_has_both_derivatives() {
    assert_creeps_as_the_closed_form_says(&Device::cpu());
}

#[test]
#[ignore = "needs g++"]
fn a_new_law_with_history_reaches_the_gpu() {
    assert_creeps_as_the_closed_form_says(&Emulator::new(None, HOPPER).unwrap().device());
}

#[test]
fn a_new_laws_history_is_saved_with_the_state() {
    let simulator = creeping_cloth(&Device::cpu());
    let halfway = simulator.run(&ArrayInputs::new(5)).unwrap().state;
    let restored = simulator.restore(halfway.as_slice(), halfway.frames()).unwrap();
    let resumed = simulator.run(&ArrayInputs { state: Some(&restored), ..ArrayInputs::new(5) }).unwrap().state;
    let lowest = resumed.positions().pop().unwrap();
    assert_relative_eq!(-lowest - 1.0, SAG * (1.0 - 0.5 * (1.0 - RATE / 2.0).powi(9)), max_relative = 1e-6);
}

#[test]
#[ignore = "needs g++"]
fn grip_paths_and_their_gradients_reach_the_gpu() {
    let scene = Scene::from_toml(
        "material = 'cotton'
        cloth = { size = [0.2, 0.2], grid = [4, 4] }
        grip = [{ nodes = [[0, 0]] }, { nodes = [[0, 3]], until = 0.03 }]
        time = { frame = 0.01, substeps = 2, tolerance = 1e-12 }",
    );
    let irregular = |count: usize, size: f64| (0..count).map(|at| size * (2.4 * at as f64).sin()).collect::<Vec<_>>();
    let (scene, paths, forces) = (scene.unwrap(), irregular(2 * 4 * 6, 1e-4), irregular(4 * 48, 1e-4));
    let [on_cpu, on_gpu] = [Device::cpu(), Emulator::new(None, HOPPER).unwrap().device()].map(|device| {
        let inputs = ArrayInputs { grip_paths: Some(&paths), forces: Some(&forces), ..ArrayInputs::new(4) };
        let (rollout, tape) = ArraySimulator::new(&scene.on(&device), &[]).unwrap().record(&inputs).unwrap();
        let gradients = tape.backward(&irregular(rollout.positions.len(), 1.0), &[]).unwrap();
        [rollout.positions, gradients.grip_paths, gradients.forces].map(nalgebra::DVector::from_vec)
    });
    for (expected, found) in on_cpu.iter().zip(&on_gpu) {
        assert!((found - expected).norm() < 1e-7 * expected.norm());
    }
}
