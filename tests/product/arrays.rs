//! The rollout on plain slices.

use crate::support::*;
use yarnfit::{ArrayInputs, ArraySimulator, ArrayState, Parameter, Result, Scene, Simulator};

const FRAMES: usize = 6;
const NODES: usize = 16;

fn simulator() -> ArraySimulator {
    let scene = pendulum().with(&["time={frame=0.02, substeps=2, tolerance=1e-11}"]).unwrap();
    ArraySimulator::new(&scene, &[Parameter::NormalDrag, Parameter::Shear]).unwrap()
}

fn irregular(count: usize, size: f64) -> Vec<f64> {
    (0..count).map(|index| size * (1.0 + 2.4 * index as f64).sin()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn inputs<'a>(frames: usize, state: Option<&'a ArrayState>, values: Option<&'a [f64]>) -> ArrayInputs<'a> {
    let mut inputs = ArrayInputs::new(frames);
    (inputs.state, inputs.values) = (state, values);
    inputs
}

#[test]
fn arrays_tensors_and_simulate_give_the_same_positions() -> Result<()> {
    let arrays = ArraySimulator::new(&pendulum(), &[Parameter::Shear])?;
    let positions = arrays.run(&ArrayInputs::new(100))?.positions;
    assert_eq!(positions, frames(&pendulum()).concat().concat());

    let tensors = Simulator::from(arrays);
    let parameters = tensors.parameters()?;
    let rollout = tensors.rollout(&tensors.initial_state(&parameters)?, &parameters, None, 100)?;
    assert_eq!(rollout.positions.flatten_all()?.to_vec1::<f64>()?, positions);
    assert_eq!(tensors.keys(), ["material.fabric.shear"]);
    Ok(())
}

#[test]
fn every_gradient_agrees_with_differences() -> Result<()> {
    let simulator = simulator();
    let start = simulator.run(&ArrayInputs::new(3))?.state;
    let given =
        [simulator.values().to_vec(), irregular(FRAMES * NODES * 3, 1e-3), start.positions(), start.velocities()];
    let weights = irregular((FRAMES + 1) * NODES * 3, 1.0);
    let record = |[values, forces, positions, velocities]: &[Vec<f64>; 4]| {
        let state = start.with_positions(positions)?.with_velocities(velocities)?;
        let mut inputs = inputs(FRAMES, Some(&state), Some(values));
        inputs.forces = Some(forces);
        simulator.record(&inputs)
    };
    // The tape outlives all that it was made from.
    let gradients = record(&given)?.1.backward(&weights, &[])?;
    let found = [gradients.values, gradients.forces, gradients.positions, gradients.velocities];
    for (input, size) in [1e-4, 1e-6, 1e-7, 1e-5].into_iter().enumerate() {
        let change = irregular(given[input].len(), size);
        let loss = |sign: f64| {
            let mut moved = given.clone();
            moved[input].iter_mut().zip(&change).for_each(|(value, change)| *value += sign * change);
            dot(&record(&moved).unwrap().0.positions, &weights)
        };
        assert_within(dot(&found[input], &change), (loss(1.0) - loss(-1.0)) / 2.0, 1e-5);
    }
    Ok(())
}

#[test]
fn a_saved_state_goes_on_as_the_whole_run_does_and_so_does_its_gradient() -> Result<()> {
    let simulator = simulator();
    let (whole, whole_tape) = simulator.record(&ArrayInputs::new(FRAMES))?;
    let (first, first_tape) = simulator.record(&ArrayInputs::new(2))?;
    let restored = simulator.restore(first.state.as_slice(), first.state.frames())?;
    let (second, second_tape) = simulator.record(&inputs(FRAMES - 2, Some(&restored), None))?;
    assert_eq!((second.state.frames(), second.state.time()), (FRAMES, whole.state.time()));
    assert!(second.state.positions().iter().zip(whole.state.positions()).all(|(a, b)| (a - b).abs() < 1e-11));

    let in_state = irregular(whole.state.as_slice().len(), 1.0);
    let later = second_tape.backward(&[], &in_state)?;
    let earlier = first_tape.backward(&[], &later.state)?;
    for (column, expected) in whole_tape.backward(&[], &in_state)?.values.into_iter().enumerate() {
        assert_within(earlier.values[column] + later.values[column], expected, 1e-6);
    }
    Ok(())
}

#[test]
fn a_batch_shares_single_rows_and_loses_only_the_member_that_diverges() -> Result<()> {
    let simulator = simulator();
    let start = simulator.run(&ArrayInputs::new(0))?.state;
    let forces = [vec![0.0; NODES * 3], vec![1e200; NODES * 3]].concat();
    let mut pushed = inputs(1, Some(&start), None);
    (pushed.forces, pushed.keeps_positions) = (Some(&forces[..]), false);
    let rollout = simulator.run(&pushed)?;
    assert!(rollout.positions.is_empty() && matches!(rollout.state.diverged(), [None, Some(_)]));
    assert_eq!(rollout.state.positions()[..NODES * 3], simulator.run(&ArrayInputs::new(1))?.state.positions());
    assert!(matches!(simulator.restore(rollout.state.as_slice(), 1)?.diverged(), [None, Some(_)]));
    Ok(())
}

#[test]
fn an_array_that_does_not_fit_is_named() -> Result<()> {
    let simulator = simulator();
    let refusal = |values: &[f64]| simulator.run(&inputs(1, None, Some(values))).unwrap_err();
    assert_mentions(refusal(&[0.6, 20.0, 0.6]), &["values", "expected 2", "3"]);
    assert_mentions(refusal(&[]), &["values", "expected 2"]);
    assert_mentions(refusal(&[-0.6, 20.0]), &["air.normal_drag", "0 or more"]);
    assert_mentions(simulator.run(&ArrayInputs::new(usize::MAX)).unwrap_err(), &["frames", "limit"]);
    assert_mentions(simulator.restore(&[0.0; 5], 0).unwrap_err(), &["state", "5"]);
    let start = simulator.run(&ArrayInputs::new(0))?.state;
    assert_mentions(simulator.restore(start.as_slice(), usize::MAX).unwrap_err(), &["frames", "limit"]);

    let (pair, tape) = simulator.record(&inputs(1, None, Some(&[0.6, 20.0, 0.3, 10.0])))?;
    let three = [0.6, 20.0].repeat(3);
    assert_mentions(simulator.run(&inputs(1, Some(&pair.state), Some(&three))).unwrap_err(), &["batch", "[2, 3"]);
    assert_mentions(pair.state.with_positions(&[0.0; 7]).unwrap_err(), &["positions", "48"]);
    assert_mentions(tape.backward(&[0.0; 7], &[]).unwrap_err(), &["positions", "192"]);
    let other = ArraySimulator::new(&pendulum(), &[])?;
    assert_mentions(other.run(&inputs(1, Some(&pair.state), None)).unwrap_err(), &["another cloth or time step"]);
    Ok(())
}

/// One corner is held throughout and the other lets go. With `paths`, the scene moves both as [`grip_paths`] does.
fn held_by_corners(paths: bool) -> Scene {
    let [first, second] = [", path=[[0,0,0,0], [0.12,0,0.03,0.012]]", ", path=[[0,0,0,0], [0.12,-0.012,0.018,0]]"]
        .map(|path| if paths { path } else { "" });
    let grips = format!("grip=[{{nodes=[[0,0]]{first}}}, {{nodes=[[0,3]], until=0.1{second}}}]");
    pendulum().with(&["time={frame=0.02, frames=6, substeps=2, tolerance=1e-11}", &grips]).unwrap()
}

fn grip_paths() -> Vec<f64> {
    let per_frame = [0.0, 0.005, 0.002, -0.002, 0.003, 0.0];
    (1..=FRAMES).flat_map(|frame| per_frame.map(|shift| shift * frame as f64)).collect()
}

fn steered<'a>(state: Option<&'a ArrayState>, paths: &'a [f64]) -> ArrayInputs<'a> {
    let mut inputs = inputs(paths.len() / 6, state, None);
    inputs.grip_paths = Some(paths);
    inputs
}

#[test]
fn grip_paths_move_the_cloth_as_the_scenes_own_would() -> Result<()> {
    let (simulator, paths) = (ArraySimulator::new(&held_by_corners(false), &[])?, grip_paths());
    let (whole, expected) = (simulator.run(&steered(None, &paths))?, frames(&held_by_corners(true)).concat().concat());
    assert!(whole.positions.iter().zip(&expected).all(|(found, expected)| (found - expected).abs() < 1e-10));

    let halfway = simulator.run(&steered(None, &paths[..18]))?.state;
    let end = simulator.run(&steered(Some(&halfway), &paths[18..]))?.state;
    assert!(
        end.positions().iter().zip(whole.state.positions()).all(|(found, expected)| (found - expected).abs() < 1e-10)
    );
    let later = simulator.run(&inputs(2, Some(&end), None))?.state;
    assert!(later.grip_offsets().iter().zip(&paths[30..]).all(|(found, expected)| (found - expected).abs() < 1e-15));
    assert_mentions(simulator.run(&steered(None, &paths[..7])).unwrap_err(), &["grip_paths", "expected 6"]);
    Ok(())
}

#[test]
fn the_gradient_in_grip_paths_passes_through_a_state_and_matches_differences() -> Result<()> {
    let (simulator, paths) = (ArraySimulator::new(&held_by_corners(false), &[])?, grip_paths());
    let (first, early) = simulator.record(&steered(None, &paths[..18]))?;
    let (second, late) = simulator.record(&steered(Some(&first.state), &paths[18..]))?;
    let weights = irregular(second.positions.len(), 1.0);
    let of_late = late.backward(&weights, &[])?;
    assert!(of_late.forces.is_empty());
    let gradient = [early.backward(&[], &of_late.state)?.grip_paths, of_late.grip_paths].concat();

    let change = irregular(paths.len(), 1e-8);
    let loss = |sign: f64| -> Result<f64> {
        let changed: Vec<f64> = paths.iter().zip(&change).map(|(offset, change)| offset + sign * change).collect();
        Ok(dot(&simulator.run(&steered(None, &changed))?.positions[3 * NODES * 3..], &weights))
    };
    assert_within(dot(&gradient, &change), (loss(1.0)? - loss(-1.0)?) / 2.0, 1e-5);
    Ok(())
}
