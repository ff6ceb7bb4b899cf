//! Files of every format version open whole.

use crate::support::*;
use yarnfit::{Report, Scene};

#[test]
fn version_1_opens_whole() {
    let stored = |name: &str| std::fs::read_to_string(fixture(&format!("versions/1/{name}"))).unwrap();
    let keys = |text: &str| text.parse::<toml::Table>().unwrap();
    for scene in ["scene.toml", "contact.toml", "garment.toml"].map(stored) {
        assert_eq!(keys(&Scene::from_toml(&scene).unwrap().to_toml()), keys(&scene));
    }
    let material = sheet(&[&format!("material={:?}", fixture("versions/1/material.toml"))]);
    assert_eq!(keys(&material.material_to_toml()), keys(&stored("material.toml")));
    let report = Report::load(fixture("versions/1/report.json")).unwrap();
    let [read, written] = [stored("report.json"), serde_json::to_string(&report).unwrap()];
    assert_eq!(read.parse::<serde_json::Value>().unwrap(), written.parse::<serde_json::Value>().unwrap());
}

#[test]
fn weights_of_version_1_still_serve() -> yarnfit::Result<()> {
    let stored = |name: &str| fixture(&format!("versions/1/{name}.safetensors"));
    let scene = pendulum().with(&[
        "cloth.grid=[7,7]",
        "grip=[{nodes=[[0,0],[0,6]]}]",
        "air.wind.y=-1",
        "time={frame=0.02, frames=50}",
    ])?;
    let truth = simulated(&scene.with(&["time.substeps=4"])?);
    let run_with =
        |weights| yarnfit::simulate(&scene.with(&["solver='hybrid'", &format!("hybrid.weights={weights:?}")])?);
    let (hybrid, with_laws) = (run_with(stored("hybrid"))?, run_with(fixture("versions/hybrid-laws-1.safetensors"))?);
    let (mut guessing, mut previewing) = (yarnfit::GuessOptions::default(), yarnfit::PreviewOptions::default());
    (guessing.weights, previewing.weights) = (Some(stored("guess")), Some(stored("preview")));
    assert!(hybrid.warnings().is_empty());
    for run in [hybrid, with_laws, yarnfit::preview(&scene, &previewing)?] {
        assert!(relative_error(&run.samples().collect::<Vec<_>>(), &truth) < 0.35);
    }
    assert_within(yarnfit::guess(&scene, &[recording(truth)], &guessing)?.scene.value("air.normal_drag")?, 0.6, 0.5);
    Ok(())
}

#[test]
fn a_later_version_asks_for_an_upgrade() {
    assert_mentions(Scene::from_toml(&format!("version = 2{SHEET}")).unwrap_err(), &["version", "upgrade"]);
    assert_mentions(Report::load(Folder::new().write("report.json", "{\"version\": 2}")).unwrap_err(), &["upgrade"]);
}

#[test]
fn a_state_of_version_1_opens_whole_and_goes_on() {
    let (path, grip) =
        (fixture("versions/state-1.json"), "{nodes=[[0,0],[0,2]], from=0.01, until=9, path=[[0,0,0,0],[1,0,0,0.2]]}");
    let scene = sheet(&[
        "cloth={size=[0.3,0.45], grid=[3,3], down=[0,1,0], self_contact=true}",
        "obstacle=[{plane={point=[0,0,0], normal=[0,0,1]}}]",
        &format!("grip=[{grip}]"),
        &format!("cloth.start={path:?}"),
    ]);
    let written = serde_json::to_value(&scene.to_toml().parse::<toml::Table>().unwrap()["cloth"]["state"]).unwrap();
    assert_eq!(written, std::fs::read_to_string(path).unwrap().parse::<serde_json::Value>().unwrap());
    let run = yarnfit::simulate(&scene).unwrap();
    let (time, nodes) = run.frames().next_back().unwrap();
    assert!((time - 0.4).abs() < 1e-12 && (nodes[0][2] - 0.2 * 0.39).abs() < 2e-4, "{time}: {:?}", nodes[0]);
}
