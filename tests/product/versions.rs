//! Files of every format version open whole.

use crate::support::*;
use yarnfit::{Report, Scene};

#[test]
fn version_1_opens_whole() {
    let stored = |name: &str| std::fs::read_to_string(fixture(&format!("versions/1/{name}"))).unwrap();
    let keys = |text: &str| text.parse::<toml::Table>().unwrap();
    for scene in ["scene.toml", "contact.toml"].map(stored) {
        assert_eq!(keys(&Scene::from_toml(&scene).unwrap().to_toml()), keys(&scene));
    }
    let material = sheet(&[&format!("material={:?}", fixture("versions/1/material.toml"))]);
    assert_eq!(keys(&material.material_to_toml()), keys(&stored("material.toml")));
    let report = Report::load(fixture("versions/1/report.json")).unwrap();
    let [read, written] = [stored("report.json"), serde_json::to_string(&report).unwrap()];
    assert_eq!(read.parse::<serde_json::Value>().unwrap(), written.parse::<serde_json::Value>().unwrap());
}

#[test]
fn a_later_version_asks_for_an_upgrade() {
    assert_mentions(Scene::from_toml(&format!("version = 2{SHEET}")).unwrap_err(), &["version", "upgrade"]);
    assert_mentions(Report::load(Folder::new().write("report.json", "{\"version\": 2}")).unwrap_err(), &["upgrade"]);
}
