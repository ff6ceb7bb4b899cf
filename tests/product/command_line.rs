//! The binary, run in a scratch folder.

use crate::support::*;
use yarnfit::{Recording, Report, Scene};

pub fn with_pendulum() -> Folder {
    let folder = Folder::new();
    folder.write("scene.toml", pendulum().to_toml());
    folder.run("simulate scene.toml --out take.csv", 0);
    folder
}

#[test]
fn the_demo_finds_its_fabric_and_writes_a_whole_result() {
    let folder = Folder::new();
    let printed = folder.run("demo --out result", 0);
    assert_mentions(printed.messages, &["simulated", "iteration"]);
    assert_mentions(printed.results, &["converged", "air.tangent_drag is not determined; try a long take"]);
    let report = Report::load(folder.path("result/report.json")).unwrap();
    let scene = Scene::load(folder.path("result/scene.toml")).unwrap();
    let keys = ["material.fabric.stretch", "material.fabric.bend", "material.fabric.shear", "air.normal_drag"];
    for (key, truth) in keys.into_iter().zip([1200.0, 1.2e-4, 50.0, 0.7]) {
        let estimate = &report.parameters[key];
        assert_eq!(scene.value(key).unwrap(), estimate.value);
        assert!(estimate.determined && (estimate.low..=estimate.high).contains(&Some(truth)), "{key}: {report}");
    }
    assert!(image::open(folder.path("result/loss.png")).unwrap().width() >= 600);
    folder.write("take.csv", std::fs::read(fixture("demo/take.csv")).unwrap());
    folder.run("simulate result/scene.toml --material result/material.toml --along take.csv --out again.csv", 0);
    assert_eq!(folder.read("again.csv").lines().count(), folder.read("take.csv").lines().count());
}

#[test]
fn obj_frames_hold_what_the_csv_does() {
    let folder = with_pendulum();
    folder.run("simulate scene.toml --threads 1 --out frames", 0);
    let positions = |name: &str| seen(&Recording::load(folder.path(name)).unwrap()).into_iter().map(|sample| sample.2);
    assert!(positions("frames").eq(positions("take.csv")));
    assert_mentions(
        folder.run("inspect take.csv --json", 0).results,
        &["\"frames\": 101", "\"markers\": 16", "\"rate\": 100.0"],
    );
}

#[test]
fn a_prediction_does_not_look_at_the_cloth_after_the_opening() {
    let folder = with_pendulum();
    let take = seen(&Recording::load(folder.path("take.csv")).unwrap());
    let spoilt = take.iter().map(|(time, name, at)| (*time, name.clone(), at.map(|value| value + time * time)));
    recording(spoilt).save_csv(folder.path("spoilt.csv")).unwrap();
    folder.run("simulate scene.toml --along spoilt.csv --out predicted.csv", 0);
    assert!(relative_error(&seen(&Recording::load(folder.path("predicted.csv")).unwrap()), &take) < 1e-5);
}

#[test]
fn names_stay_text_in_the_report() {
    let folder = with_pendulum();
    folder.write("a&b.csv", folder.read("take.csv").replace("r3c3", "<script>alert(1)</script>"));
    folder.run("fit scene.toml a&b.csv --quick --out fit", 0);
    let page = folder.read("fit/report.html");
    assert_mentions(&page, &["&lt;script&gt;", "a&amp;b.csv", "<svg"]);
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href="));
}

#[test]
fn bad_input_exits_2_and_divergence_exits_1_and_neither_writes() {
    let folder = with_pendulum();
    let take = folder.read("take.csv");
    assert_mentions(folder.run("simulate none.toml --out take.csv", 2).messages, &["none.toml"]);
    assert_mentions(folder.run("simulate scene.toml --set air.wnd=1 --out take.csv", 2).messages, &["`wind`"]);
    assert_mentions(
        folder.run("simulate scene.toml --set air.wind.y=1e15 --set air.normal_drag=1e15 --out take.csv", 1).messages,
        &["t = 0.01"],
    );
    assert_mentions(folder.run("convert take.csv take.csv", 2).messages, &["would replace an input"]);
    assert_mentions(folder.run("fit scene.toml take.csv --out .", 2).messages, &["would replace an input"]);
    assert_eq!(folder.read("take.csv"), take);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_sweep_finds_the_truth_among_its_points() {
    let folder = with_pendulum();
    let printed = folder.run(
        "sweep scene.toml take.csv --vary air.normal_drag=0:1.2:5 --vary material.fabric.shear=5:80:5 --out map",
        0,
    );
    assert_mentions(printed.results, &["air.normal_drag = 0.6 and material.fabric.shear = 20", "0 of 25"]);
    assert_eq!(folder.read("map/sweep.csv").lines().count(), 26);
    assert!(image::open(folder.path("map/sweep.png")).is_ok());
    assert_mentions(
        folder.run("sweep scene.toml take.csv --vary air.normal_drag=-1:1 --out map", 2).messages,
        &["air.normal_drag"],
    );
}

#[test]
fn a_missing_gpu_is_named_in_one_line() {
    let messages = with_pendulum().run("simulate scene.toml --device cuda:999 --out none.csv", 2).messages;
    assert!(messages.starts_with("error: cuda: ") && messages.lines().count() == 1, "{messages}");
}

#[test]
fn check_gradients_lists_each_input() {
    assert_mentions(
        with_pendulum().run("check-gradients scene.toml", 0).results,
        &["air.normal_drag", "applied forces", "ok"],
    );
}

#[test]
fn a_slip_in_a_scene_is_named() {
    let folder = with_pendulum();
    let messages =
        |line: &str, code| folder.run(&format!("simulate {line} --set time.frames=1 --out a.csv"), code).messages;
    assert_mentions(messages("capee", 2), &["no such file", "banner, cape, curtain, skirt, swatch"]);
    assert_mentions(messages("scene.toml --set cloth.size=[400,600]", 0), &["400 × 600 m", "mm"]);
    assert_mentions(messages("scene.toml --set material.fabric.weight=0.2", 0), &["0.2 g/m²", "kg/m²"]);
    assert_mentions(messages("scene.toml --set recording.unit=yd", 2), &["use one of m, cm, mm, in, ft"]);
    for keys in
        [r#"material = "C:\Users\me\a.toml""#, r#"material = "C:\temp\new.toml""#, r#"cloth.mesh = "D:\new\top.obj""#]
    {
        folder.write("windows.toml", keys);
        assert_mentions(messages("windows.toml", 2), &["backslash", "single quotes"]);
    }
}

#[test]
fn an_absurd_number_is_refused() {
    let keys =
        ["time.frame", "cloth.size.0", "material.fabric.stretch", "material.damping", "air.wind.y", "recording.delay"];
    let lists =
        ["gravity=[0,0,1e30]", "cloth.velocity=[1e30,0,0]", "grip.0.path=[[0,0,0,0],[1,1e30,0,0]]", "time.frame=1e-30"];
    for assignment in keys.map(|key| format!("{key}=1e30")).into_iter().chain(lists.map(str::to_owned)) {
        assert_mentions(pendulum().with(&[assignment]).unwrap_err(), &["absurd"]);
    }
    let endless = solved_by("realtime", &pendulum()).with(&["time={frame=1e9, frames=1}"]).unwrap();
    assert_mentions(yarnfit::simulate(&endless).unwrap_err(), &["time.frame", "limit"]);
}
