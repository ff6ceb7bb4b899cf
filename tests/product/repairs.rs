//! What capture systems get wrong must not change a fit.

use crate::formats::{Capture, RATE};
use crate::support::*;
use rand::Rng;
use rand::seq::SliceRandom;
use yarnfit::{Recording, Report, Scene};

fn truth() -> Scene {
    pendulum().with(&[format!("time={{frame={}, frames=120, substeps=1}}", 1.0 / RATE)]).unwrap()
}

fn clean() -> Capture {
    let frames = frames(&truth()).into_iter().map(|nodes| nodes.into_iter().map(Some).collect()).collect();
    Capture { names: (0..16).map(|node| format!("r{}c{}", node / 4, node % 4)).collect(), frames }
}

fn fit_of(bytes: impl AsRef<[u8]>, assignments: &[&str]) -> yarnfit::Result<Report> {
    let scene = truth().with(&["air.normal_drag=1", "material.fabric.shear=12"])?.with(assignments)?;
    let mut options = yarnfit::FitOptions::default();
    options.quick = true;
    Ok(yarnfit::fit(&scene, &[Recording::from_bytes("take", bytes.as_ref())?], &options)?.report)
}

#[track_caller]
fn assert_finds_the_truth(report: &Report) {
    assert_within(report.parameters["air.normal_drag"].value, 0.6, 1e-4);
    assert_within(report.parameters["material.fabric.shear"].value, 20.0, 1e-3);
}

#[test]
fn blanks_nans_and_negative_residuals_are_all_gaps() {
    let (mut capture, mut random) = (clean(), seeded(1));
    capture.frames[1..].iter_mut().flatten().filter(|_| random.random_bool(0.2)).for_each(|position| *position = None);
    for bytes in [capture.tidy("").into_bytes(), capture.tidy("NaN").into_bytes(), capture.c3d()] {
        assert_finds_the_truth(&fit_of(&bytes, &[]).unwrap());
        let first = seen(&Recording::from_bytes("take", &bytes).unwrap()).swap_remove(0);
        assert_eq!(first, (0.0, "r0c0".to_owned(), [0.0; 3]));
    }
}

#[test]
fn millimetres_with_y_up_give_the_same_fit_once_they_are_declared() {
    let mut capture = clean();
    capture.frames.iter_mut().flatten().flatten().for_each(|at| *at = [at[0], at[2], -at[1]].map(|value| 1e3 * value));
    assert_finds_the_truth(&fit_of(capture.tidy(""), &["recording={unit='mm', up='y'}"]).unwrap());
    assert_mentions(fit_of(capture.tidy(""), &[]).unwrap_err(), &["recording.unit"]);
    assert_mentions(fit_of(clean().tidy(""), &["cloth.size=[1000,1000]"]).unwrap_err(), &["recording.unit", "metres"]);
}

#[test]
fn a_broken_track_is_joined_a_swap_is_undone_and_an_outlier_is_dropped() {
    let mut capture = clean();
    capture.names.push("new".to_owned());
    for (frame, positions) in capture.frames.iter_mut().enumerate() {
        let continued = if frame >= 47 { positions[13].take() } else { None };
        positions.push(continued.filter(|_| frame >= 50));
        if frame >= 80 {
            positions.swap(5, 6);
        }
    }
    capture.frames[30][10] = Some([0.5; 3]);
    let report = fit_of(capture.tidy(""), &["fit.robust=false"]).unwrap();
    assert_finds_the_truth(&report);
    let repairs = ["joined `new` to `r3c1` from frame 50", "`r1c1` and `r1c2` swap at frame 80", "30 (`r2c2`)"];
    assert_mentions(report.warnings.join("\n"), &repairs);
}

#[test]
fn markers_may_be_numbered_or_unlabelled() {
    let numbered = Capture { names: (1..=16).map(|number| number.to_string()).collect(), ..clean() };
    assert_finds_the_truth(&fit_of(numbered.tidy(""), &["recording.grid=[4,4]"]).unwrap());
    let mut unlabelled =
        Capture { names: (1000..1016).map(|number| format!("Unlabeled {number}")).collect(), ..clean() };
    unlabelled.frames.iter_mut().for_each(|positions| positions.shuffle(&mut seeded(2)));
    assert_finds_the_truth(&fit_of(unlabelled.tidy(""), &[]).unwrap());
}

#[test]
fn markers_may_be_inset_from_the_edges() {
    let inner = |node: usize| (1..3).contains(&(node / 4)) && (1..3).contains(&(node % 4));
    let keep = |positions: &Vec<_>| (0..16).filter(|&node| inner(node)).map(|node| positions[node]).collect();
    let names = ["r0c0", "r0c1", "r1c0", "r1c1"].map(str::to_owned).into();
    let capture = Capture { names, frames: clean().frames.iter().map(keep).collect() };
    assert_finds_the_truth(&fit_of(capture.tidy(""), &["recording.inset=0.1"]).unwrap());
}

#[test]
fn markers_weigh_a_settled_cloth_down() {
    let scene = sheet(&[
        "cloth={size=[1,1], grid=[2,2], start='settled'}",
        "grip=[{edges=['top']}]",
        "recording={marker_mass=0.05, offsets=false}",
    ]);
    let flat = recording(simulated(&scene.with(&["gravity=[0,0,0]", "time.frames=2"]).unwrap()));
    let lowest = seen(&yarnfit::predict(&scene, &flat).unwrap()).pop().unwrap().2[2];
    assert_within(-lowest - 1.0, (0.2 / 2.0 + 2.0 * 0.05) * 9.81 / 1000.0, 1e-3);
}

#[test]
fn smoothing_takes_noise_out_of_the_residuals() {
    let (mut capture, mut random) = (clean(), seeded(4));
    capture.frames[1..]
        .iter_mut()
        .flatten()
        .flatten()
        .flatten()
        .for_each(|value| *value += random.random_range(-5e-3..5e-3));
    let [raw, smoothed] = ["recording.smoothing=0", "recording.smoothing=0.01"]
        .map(|smoothing| fit_of(capture.tidy(""), &[smoothing, "cloth.origin=[0,0,0]"]).unwrap().rms_error);
    assert!(smoothed < 0.7 * raw, "{smoothed} against {raw}");
}

#[test]
fn thousands_of_unlabelled_fragments_are_joined_with_one_warning() {
    let scene = truth().with(&["time.frames=1900", "air.wind=[0,0.8,0]", "cloth.origin=[1,1,1]"]).unwrap();
    let (mut random, mut names, mut count) = (seeded(5), Vec::from_iter((0..16).map(Some)), 16);
    let mut samples = Vec::new();
    for (frame, nodes) in frames(&scene).into_iter().enumerate() {
        for (name, position) in names.iter_mut().zip(nodes) {
            if frame > 5 && random.random_bool(if name.is_some() { 0.14 } else { 0.5 }) {
                count += usize::from(name.is_none());
                *name = name.xor(Some(count));
            }
            samples.extend(name.map(|name| (frame as f64 / RATE, format!("Unlabeled {}", 1000 + name), position)));
        }
    }
    assert!(count > 3000);
    let prediction = yarnfit::predict(&scene, &recording(samples.clone())).unwrap();
    assert_eq!(prediction.warnings().len(), 1, "{:?}", prediction.warnings());
    assert_mentions(&prediction.warnings()[0], &[&format!("joined {} fragments", count - 16)]);
    let start = scene.with(&["air.normal_drag=0.7", "fit.free=['air.normal_drag']"]).unwrap();
    let report = quick_fit(&start, &[recording(samples)]);
    assert!(report.rms_error < 1e-5, "a fragment is on the wrong marker: {}", report.rms_error);
}
