//! Fits to another integrator's runs, and what the report says about them.

use crate::support::*;
use rand::Rng;
use rand_distr::StandardNormal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use yarnfit::{FitOptions, Overrides, Scene, Stop};

fn from_the_guess(name: &str) {
    let mut overrides = Overrides::default();
    overrides.material = Some(fixture("cases/guess.material.toml").display().to_string());
    let scene = Scene::load_with(fixture(&format!("cases/{name}.toml")), &overrides).unwrap();
    let report = yarnfit::fit(&scene, &[reference(name)], &FitOptions::default()).unwrap().report;
    assert_eq!(report.stop, Stop::Converged);
    assert!(report.loss.len() <= 26, "{} iterations", report.loss.len() - 1);
    for (key, estimate) in &report.parameters {
        let allowed = match key.rsplit('.').next().unwrap() {
            "density" | "shear" | "bend" => 0.003,
            "stretch" => 0.02,
            _ => continue,
        };
        assert!(estimate.determined, "{key}");
        assert_within(estimate.value, case(name).value(key).unwrap(), allowed);
    }
    let friction = &report.parameters["material.friction"];
    assert!(!friction.determined);
    assert_mentions(friction.experiment.as_ref().unwrap(), &["snag"]);
}

#[test]
fn wind_on_five_yarns_gives_all_but_friction() {
    from_the_guess("wind-5");
}

#[test]
fn wind_on_ten_yarns_gives_all_but_friction() {
    from_the_guess("wind-10");
}

#[test]
fn a_snag_gives_friction_by_either_method() {
    for method in ["fit.method='lm'", "fit.method='lbfgs'"] {
        let scene = case("snag").with(&["material.friction=0.7", "material.shear=600", method]).unwrap();
        let report = quick_fit(&scene, &[reference("snag")]);
        assert_within(report.parameters["material.friction"].value, 0.5, 0.03);
        assert_within(report.parameters["material.shear"].value, 1000.0, 0.03);
    }
}

#[test]
fn a_fit_that_starts_at_the_truth_of_a_resting_cloth_stays_there() {
    let scene = pendulum().with(&["gravity=[0,0,0]", "cloth.origin=[0,0,0]"]).unwrap();
    let report = quick_fit(&scene, &[recording(simulated(&scene))]);
    assert!(report.rms_error < 1e-15);
    assert!(report.parameters.values().all(|estimate| estimate.value == estimate.start && !estimate.determined));
}

#[test]
fn gravity_alone_gives_only_ratios() {
    let free = "fit.free=['material.fabric.weight', 'material.fabric.stretch', 'material.fabric.bend', 'material.fabric.shear']";
    let truth = pendulum().with(&["air.normal_drag=0", "material.fabric.stretch=100", "time.frames=50", free]).unwrap();
    let report = quick_fit(&truth.with(&["material.fabric.weight=260"]).unwrap(), &[recording(simulated(&truth))]);
    assert!(report.parameters.values().all(|estimate| !estimate.determined));
    assert_mentions(report.combinations.join("\n"), &["only the ratios"]);
    assert_within(report.sheet.stretch[0] / report.sheet.weight, 100.0 / 0.2, 0.01);
}

#[test]
fn a_flag_that_flaps_for_ten_seconds_gives_its_weight() {
    let truth = sheet(&[
        "grip=[{edges=['left']}]",
        "air={wind=[8,0.8,0], normal_drag=0.6, tangent_drag=0.01}",
        "time={frame=0.02, frames=500, substeps=4}",
        "fit.free=['material.fabric.weight']",
    ]);
    let report = quick_fit(&truth.with(&["material.fabric.weight=280"]).unwrap(), &[recording(simulated(&truth))]);
    assert_within(report.sheet.weight, 0.2, 0.05);
    assert!(report.history.iter().all(|iteration| iteration.values[0].is_finite()));
    assert!(report.history.last().unwrap().window.is_none(), "{:?}", report.warnings);
}

#[test]
fn gaps_uneven_times_outliers_and_markers_between_nodes_do_not_bias_a_fit() {
    // Damped, since these samples are too sparse to follow a ringing cloth.
    let truth = pendulum().with(&["material.damping=0.01"]).unwrap();
    let fine = frames(&truth.with(&["time={frame=0.001, frames=1000, substeps=1}"]).unwrap());
    let (mut random, mut samples) = (seeded(3), Vec::new());
    // Each marker is a third of the way from one node to the next, on a clock of its own.
    let markers = [("a", 4), ("b", 6), ("c", 12), ("d", 14), ("e", 9)];
    for (name, node) in markers {
        let mut frame = 0;
        while let Some(nodes) = fine.get(frame) {
            let wild = if frame > 0 && random.random_bool(0.03) { 0.05 } else { 0.0 };
            let position = [0, 1, 2].map(|axis| (2.0 * nodes[node][axis] + nodes[node + 1][axis]) / 3.0 + wild);
            samples.push((frame as f64 / 1000.0, name.to_owned(), position));
            frame += random.random_range(7..30);
        }
    }
    let places = markers
        .map(|(name, node)| format!("{name}=[{}, {}]", (node % 4) as f64 * 0.1 + 0.1 / 3.0, (node / 4) as f64 * 0.1));
    let table = format!("recording={{repair=false, markers={{{}}}}}", places.join(","));
    let scene =
        truth.with(&[&table, "time={frame=0.01, substeps=8}", "air.normal_drag=1.2", "material.fabric.shear=8"]);
    let report = quick_fit(&scene.unwrap(), &[recording(samples)]);

    assert_within(report.parameters["air.normal_drag"].value, 0.6, 0.01);
    assert_within(report.parameters["material.fabric.shear"].value, 20.0, 0.05);
}

#[test]
fn noise_that_lasts_widens_the_intervals() {
    let scene = pendulum().with(&["cloth.origin=[0,0,0]", "fit.free=['air.normal_drag']"]).unwrap();
    let width = |memory: f64| {
        let (mut random, mut errors) = (seeded(5), [[0.0; 3]; 16]);
        let noisy = simulated(&scene).into_iter().enumerate().map(|(index, (time, name, position))| {
            let error = &mut errors[index % 16];
            *error = error
                .map(|last| memory * last + (1.0 - memory * memory).sqrt() * random.sample::<f64, _>(StandardNormal));
            (time, name, [0, 1, 2].map(|axis| position[axis] + 1e-3 * error[axis]))
        });
        let estimate = &quick_fit(&scene, &[recording(noisy)]).parameters["air.normal_drag"];
        estimate.high.unwrap() - estimate.low.unwrap()
    };
    assert!(width(0.9) > 2.5 * width(0.0));
}

#[test]
fn a_coarse_step_a_coarse_grid_and_a_bound_are_each_reported() {
    let truth = pendulum().with(&["time.substeps=16"]).unwrap();
    let (mut options, take) = (FitOptions::default(), recording(simulated(&truth)));
    options.validation = vec![take.clone()];
    let scene = pendulum().with(&["air.normal_drag=1", "fit.bounds={'air.normal_drag'=[0.7, 2]}"]).unwrap();
    let report = yarnfit::fit(&scene, &[take], &options).unwrap().report;
    assert_within(report.parameters["air.normal_drag"].value, 0.7, 1e-9);
    assert_mentions(report.warnings.join("\n"), &["air.normal_drag ended at its bound"]);
    let shear = &report.parameters["material.fabric.shear"];
    assert!(shear.step_shift.unwrap() != 0.0 && shear.grid_shift.unwrap() != 0.0);
    assert_within(report.validation[0].rms_error, report.rms_error, 1e-3);
}

#[test]
fn a_fit_goes_on_to_the_grid_that_its_values_need() {
    let fine = pendulum().with(&["cloth.grid=[7,7]", "grip.0.nodes=[[0,0],[0,6]]"]).unwrap();
    let take = [recording(simulated(&fine))];
    let fit = yarnfit::fit(&pendulum(), &take, &FitOptions::default()).unwrap();
    assert_eq!(fit.scene.grid(), [7, 7]);
    assert_within(fit.report.sheet.shear, 20.0, 0.02);

    let kept = yarnfit::fit(&pendulum().with(&["fit.amend=false"]).unwrap(), &take, &FitOptions::default()).unwrap();
    assert_eq!(kept.scene.grid(), [4, 4]);
    assert_mentions(kept.report.judgement.unwrap().reasons.join("\n"), &["raise cloth.grid"]);
}

#[test]
fn a_value_that_the_take_hardly_shows_stays_near_real_fabrics() {
    // Far stiffer yarns than any fabric has, of which the noise hides all but that they are stiff.
    let truth = pendulum()
        .with(&[
            "material.fabric.stretch=3e6",
            "grip=[{edges=['top']}]",
            "cloth.origin=[0,0,0]",
            "material.damping=0.01",
        ])
        .unwrap();
    let mut random = seeded(2);
    let mut noisy = |value: f64| value + 1e-4 * random.sample::<f64, _>(StandardNormal);
    let take = simulated(&truth).into_iter().map(|(time, name, at)| (time, name, at.map(&mut noisy)));
    let scene = truth.with(&["material.fabric.stretch=1000", "fit.free=['material.fabric.stretch']"]).unwrap();
    let stretch = quick_fit(&scene, &[recording(take)]).sheet.stretch[0];
    assert!((1e4..3e5).contains(&stretch), "{stretch}");
}

#[test]
fn many_starts_escape_a_false_minimum() {
    // An undamped cloth rings, and a wrong shear can match the ringing a few cycles off.
    let truth =
        pendulum().with(&["time={frame=0.03, frames=30, substeps=12}", "fit.free=['material.fabric.shear']"]).unwrap();
    let (start, takes) = (
        truth
            .with(&["material.fabric.shear=4", "fit.windows=false", "fit.bounds={'material.fabric.shear'=[1,60]}"])
            .unwrap(),
        [recording(simulated(&truth))],
    );
    let mut options = FitOptions::default();
    (options.quick, options.starts) = (true, 24);
    assert!(quick_fit(&start, &takes).sheet.shear < 15.0);
    assert_within(yarnfit::fit(&start, &takes, &options).unwrap().report.sheet.shear, 20.0, 1e-4);
}

#[test]
fn an_interrupted_fit_keeps_its_best_result() {
    let (stop, mut options) = (Arc::new(AtomicBool::new(false)), FitOptions::default());
    options.stop = Some(Arc::clone(&stop));
    options.progress = Some(Arc::new(move |progress| stop.store(progress.history.len() > 2, Ordering::Relaxed)));
    let scene = case("snag").with(&["material.friction=0.7", "material.shear=600"]).unwrap();
    let report = yarnfit::fit(&scene, &[reference("snag")], &options).unwrap().report;
    assert_eq!(report.stop, Stop::Interrupted);
    assert!(report.rms_error < 0.8 * report.history[0].rms_error);
}
