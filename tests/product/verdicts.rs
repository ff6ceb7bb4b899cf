//! A fit finds the truth, or is not trusted and names the cause.

use crate::command_line::with_pendulum;
use crate::support::*;
use rand::Rng;
use yarnfit::{Judgement, Recording, Report, Scene, Stop, Verdict};

/// A cloth with a bending of 3e-4 N·m and a drag of 0.6 kg/m³ is swung by its top edge, with 0.3 mm of noise.
fn clean() -> Vec<Sample> {
    seen(&Recording::load(fixture("trouble/misled-fits/good.csv")).unwrap())
}

fn fit(take: Vec<Sample>, assignments: &[&str]) -> Report {
    let scene = Scene::load(fixture("trouble/misled-fits/fit.toml")).unwrap().with(assignments).unwrap();
    yarnfit::fit(&scene, &[recording(take)], &Default::default()).unwrap().report
}

fn judged(report: &Report) -> &Judgement {
    report.judgement.as_ref().unwrap()
}

#[track_caller]
fn assert_doubted(report: &Report, words: &[&str]) {
    assert!(judged(report).verdict > Verdict::Trusted, "{report}");
    assert_mentions(judged(report).reasons.join("\n"), words);
}

#[test]
fn a_clean_take_is_trusted_by_either_method() {
    for method in ["lm", "lbfgs"] {
        let report = fit(clean(), &[&format!("fit.method={method}")]);
        assert_eq!((judged(&report).verdict, judged(&report).reasons.len()), (Verdict::Trusted, 0), "{report}");
        assert_within(report.parameters["material.fabric.bend"].value, 3e-4, 0.03);
        assert_within(report.parameters["air.normal_drag"].value, 0.6, 0.01);
        assert_within(report.takes[0].noise.unwrap(), 3f64.sqrt() * 3e-4, 0.1);
    }
}

#[test]
fn a_wrong_size_is_named() {
    assert_doubted(&fit(clean(), &["cloth.size=[0.42,0.63]"]), &["4.8% less", "cloth.size"]);
}

#[test]
fn a_delay_is_found_and_a_wrong_frame_rate_is_named() {
    // The grip's own marker stays on time, under a name of its own.
    let late = clean()
        .into_iter()
        .map(|(time, name, at)| if name == "r0c2" { (time, "tool".to_owned(), at) } else { (time + 0.02, name, at) });
    assert_doubted(
        &fit(late.clone().collect(), &["grip.0.follow=tool", "fit.amend=false"]),
        &["20 ms behind", "recording.delay"],
    );
    let amended = fit(late.collect(), &["grip.0.follow=tool"]);
    assert_mentions(amended.warnings.join("\n"), &["recording.delay = 0.0"]);
    assert_within(amended.parameters["material.fabric.bend"].value, 3e-4, 0.1);
    assert_within(amended.parameters["air.normal_drag"].value, 0.6, 0.02);
    let fast = clean().into_iter().map(|(time, name, at)| (0.92 * time, name, at));
    assert_doubted(&fit(fast.collect(), &[]), &["frame rate some 8% lower"]);
}

#[test]
fn stamps_that_come_when_a_frame_has_been_processed_are_steadied() {
    // The camera takes its next frame as it stamps the last one, after 20 to 60 ms.
    let (mut random, mut stamps) = (seeded(1), vec![0.0]);
    (0..100).for_each(|frame| stamps.push(stamps[frame] + 0.02 * f64::from(random.random_range(1..=3))));
    let stamped = |(time, name, at): Sample| match name.as_str() {
        "r0c2" => Some((time, "tool".to_owned(), at)),
        _ => stamps.windows(2).find(|pair| (pair[0] - time).abs() < 1e-6).map(|pair| (pair[1] - 0.04, name, at)),
    };
    let take: Vec<Sample> = clean().into_iter().filter_map(stamped).collect();
    let [plain, steadied] =
        ["false", "true"].map(|amend| fit(take.clone(), &["grip.0.follow=tool", &format!("fit.amend={amend}")]));
    assert_doubted(&plain, &["recording.jitter"]);
    assert_mentions(steadied.warnings.join("\n"), &["time stamps jitter"]);
    assert!(steadied.rms_error < 0.5 * plain.rms_error, "{steadied}{plain}");
    assert_within(steadied.parameters["air.normal_drag"].value, 0.6, 0.03);
}

#[test]
fn a_bending_that_no_fabric_has_is_doubted() {
    let card = pendulum()
        .with(&["grip=[{edges=['top'], clamp=true}]", "material.fabric.bend=5e-3", "fit.free=['material.fabric.bend']"])
        .unwrap();
    assert_doubted(&quick_fit(&card, &[recording(simulated(&card))]), &["42 times as stiff", "251 measured fabrics"]);
}

#[test]
fn another_way_of_holding_the_cloth_is_named() {
    assert_doubted(&fit(clean(), &["grip=[{nodes=[[0,0],[0,4]], follow='r0c2'}]"]), &["the whole top edge"]);
    assert_doubted(&fit(clean(), &["grip.0.clamp=true"]), &["hinged"]);
}

#[test]
fn a_long_gap_in_a_followed_marker_is_named() {
    let take = clean().into_iter().filter(|(time, name, _)| name != "r0c2" || !(0.59..0.79).contains(time));
    assert_doubted(&fit(take.collect(), &[]), &["has a gap from 0.580 to 0.800 s"]);
}

#[test]
fn a_fit_that_is_worse_than_a_rigid_cloth_is_unusable() {
    let report = fit(
        clean(),
        &[
            "air.wind=[6,0,0]",
            "cloth.start=flat",
            "fit.bounds={'air.normal_drag'=[0.3,1]}",
            "air.tangent_drag=2",
            "fit.max_iterations=2",
        ],
    );
    assert_eq!(judged(&report).verdict, Verdict::Unusable, "{report}");
    assert_mentions(&judged(&report).reasons[0], &["a rigid cloth"]);
}

/// From far off, a line search may find nothing lower.
#[test]
fn lbfgs_has_converged_only_at_a_minimum() {
    for start in ["material.fabric.bend=1e-7", "material.fabric.bend=3e-2", "air.normal_drag=30"] {
        let report = fit(clean(), &["fit.method=lbfgs", "fit.windows=false", "time.substeps=2", start]);
        let drag = report.parameters["air.normal_drag"].value;
        assert!(judged(&report).verdict != Verdict::Trusted || (drag / 0.6 - 1.0).abs() < 0.05, "{report}");
        assert!(report.stop != Stop::Converged || report.history.len() > 1, "{report}");
    }
}

#[test]
fn the_report_opens_with_the_verdict_and_has_the_error_that_simulate_prints() {
    let folder = Folder::new();
    ["fit.toml", "good.csv"]
        .iter()
        .for_each(|name| drop(std::fs::copy(fixture("trouble/misled-fits").join(name), folder.path(name))));
    let printed = folder.run("fit fit.toml good.csv --out fit", 0).results;
    assert!(printed.starts_with("Trusted: "), "{printed}");
    assert_mentions(
        &printed,
        &["where the noise is 0.5", "a rigid cloth is 43.2 mm off", "600 N/m", "given", "µN·m  fitted: 2"],
    );
    let (page, json) = (folder.read("fit/report.html"), folder.read("fit/report.json"));
    assert!(
        page.find("Trusted: ").unwrap() < page.find("<table").unwrap()
            && json.contains("\"verdict\": \"trusted\",\n  \"reasons\": []")
    );
    let error = Report::load(folder.path("fit/report.json")).unwrap().rms_error;
    let along = |out: &str| folder.run(&format!("simulate fit/scene.toml --along good.csv --out {out}"), 0).results;
    assert_eq!(along("a.csv"), format!("The take is predicted to {:.3} mm RMS.\n", 1e3 * error));
    assert_within(along("a.png").split(' ').nth(5).unwrap().parse().unwrap(), 1e3 * error, 0.15);
}

#[test]
fn check_gradients_does_not_pass_what_rounding_hides() {
    let scene =
        pendulum().with(&["cloth.origin=[1e4,0,0]", "air.tangent_drag=1e-9", "fit.free=['air.tangent_drag']"]).unwrap();
    let check = yarnfit::check_gradients(&scene).unwrap().swap_remove(0);
    assert!(!check.passes && !check.is_resolved, "{check:?}");
    let folder = with_pendulum();
    folder.write("far.toml", scene.to_toml());
    let printed = String::from_utf8(folder.command(["check-gradients", "far.toml"]).output().unwrap().stdout).unwrap();
    assert!(
        printed.lines().nth(1).unwrap().contains("not resolved") && printed.contains("are not checked"),
        "{printed}"
    );
}
