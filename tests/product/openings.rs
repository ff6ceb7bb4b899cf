//! Takes of another cloth model, which open buckled between two jaws and then turn chaotic.

use crate::support::*;
use yarnfit::{Recording, Scene};

const KEYS: [&str; 4] = ["material.fabric.stretch", "material.fabric.bend", "material.fabric.shear", "air.normal_drag"];
const TRUTH: [f64; 4] = [800.0, 5e-5, 30.0, 0.6];

fn starter(take: &Recording, size: [f64; 2], jaw: [f64; 2]) -> yarnfit::Result<String> {
    yarnfit::starter_scene_with_jaws(take, size, 0.0449, jaw, &Default::default())
}

#[test]
fn init_tells_slack_between_the_hands_from_an_inset() {
    let take = reference("plate-1");
    let plain = yarnfit::starter_scene(&take, [0.42, 0.594], 0.0449, &Default::default()).unwrap();
    assert_mentions(plain, &["inset = [0.0, 0.0]"]);
    let larger: toml::Table = starter(&take, [0.46, 0.634], [0.035; 2]).unwrap().parse().unwrap();
    larger["recording"]["inset"]
        .as_array()
        .unwrap()
        .iter()
        .for_each(|inset| assert_within(inset.as_float().unwrap(), 0.02, 0.05));
}

#[test]
fn init_puts_lines_of_the_grid_at_the_jaws_edges() {
    let take = reference("plate-1");
    let grid = |jaw| Scene::from_toml(&starter(&take, [0.42, 0.594], jaw).unwrap()).unwrap().grid();
    assert_eq!([grid([0.035, 0.033]), grid([0.042, 0.0396]), grid([0.015, 0.0225])], [[13, 19], [11, 16], [15, 14]]);
    assert_mentions(starter(&take, [0.42, 0.594], [35.0, 33.0]).unwrap_err(), &["--jaw", "metres"]);
}

#[test]
fn the_cloth_opens_in_the_folds_that_are_seen_whichever_way_they_bulge() {
    let opening: Vec<Sample> = seen(&reference("plate-1")).into_iter().filter(|sample| sample.0 < 0.6).collect();
    for side in [1.0, -1.0] {
        let take = recording(opening.iter().map(|(time, name, [x, y, z])| (*time, name.clone(), [*x, side * y, *z])));
        let scene = Scene::from_toml(&starter(&take, [0.42, 0.594], [0.035, 0.033]).unwrap()).unwrap();
        let values = KEYS.iter().zip(TRUTH).map(|(key, value)| format!("{key}={value}"));
        let finer = ["cloth.grid=[25,37]", "grip.1.nodes=[[0,24]]", "recording.offsets=false", "time.substeps=1"];
        let scene = scene.with(&values.chain(finer.map(str::to_owned)).collect::<Vec<_>>()).unwrap();
        let error = yarnfit::predict(&scene, &take).unwrap().prediction_error().unwrap();
        // The folds are 35 mm deep, and the noise is 0.5 mm.
        assert!(error < 1.5e-3, "{error}");
    }
}

#[test]
#[ignore = "takes minutes"]
fn init_and_fit_alone_find_the_fabric_in_a_whole_chaotic_take() {
    let folder = Folder::new();
    folder.write("take.csv", std::fs::read(fixture("cases/plate-1.csv")).unwrap());
    folder.run("init take.csv --size 0.42x0.594 --mass 0.0449 --jaw 0.035x0.033 --out scene.toml", 0);
    let printed = folder.run("fit scene.toml take.csv --out fit", 0);
    assert!(!printed.messages.contains("frames of motion"), "it should restart at once:\n{}", printed.messages);
    assert_mentions(printed.messages, &["restarted the cloth from what was seen", "25 × 37 nodes"]);
    let report = yarnfit::Report::load(folder.path("fit/report.json")).unwrap();
    assert!(report.history.last().unwrap().window.is_none() && report.rms_error < 0.01, "{report}");
    for (key, truth) in KEYS.into_iter().zip(TRUTH) {
        let estimate = &report.parameters[key];
        assert_within(estimate.value, truth, 0.15);
        assert!((estimate.low..=estimate.high).contains(&Some(truth)), "{report}");
    }
}

#[test]
fn a_start_that_the_wind_never_lets_rest_is_named() {
    let hanging =
        ["cloth={size=[0.4,0.6], grid=[9,13], start='settled'}", "grip=[{nodes=[[0,0],[0,8]]}]", "material='silk'"];
    let folder = Folder::new();
    folder.write(
        "scene.toml",
        sheet(&hanging).with(&["air={wind=[0,2,0], normal_drag=0.6}", "time.frames=2"]).unwrap().to_toml(),
    );
    assert_mentions(
        folder.run("simulate scene.toml --out run.csv", 0).messages,
        &["wind or friction keeps the cloth moving"],
    );
}
