//! What `export` writes. `tests/engines/check_exports.py` loads it in the engines.

use crate::support::*;
use std::f64::consts::PI;

#[test]
fn a_blend_exports_the_sheet_of_its_mean_yarns() {
    let folder = Folder::new();
    folder.write("blend.toml", case("wind-5").material_to_toml());
    folder.run("export blend.toml --to sheet --out sheet.json", 0);
    let sheet: serde_json::Value = folder.read("sheet.json").parse().unwrap();
    let section = PI * 0.0005 * 0.0005;
    assert_within(sheet["weight"].as_f64().unwrap(), 4.5, 1e-12);
    assert_within(sheet["stretch"][1].as_f64().unwrap(), 3.35e5 * section / 0.001, 1e-12);
    assert_within(sheet["jamming"]["shear"][0].as_f64().unwrap(), sheet["shear"].as_f64().unwrap(), 1e-12);
    assert!(sheet["jamming"]["shear"][12].as_f64().unwrap() > 2.0 * sheet["shear"].as_f64().unwrap());
    assert_mentions(folder.run("export blend.toml --to sheet --out blend.toml", 2).messages, &["would replace"]);
}

#[test]
fn each_engine_says_what_it_drops() {
    let folder = Folder::new();
    for (engine, is_isotropic) in [("mujoco", true), ("newton", false), ("blender", true)] {
        let printed = folder.run(&format!("export denim --to {engine} --set material.fabric.bend=[4e-4,1e-4]"), 0);
        for text in [printed.messages, printed.results] {
            assert_mentions(&text, &["drops", "jamming"]);
            assert_eq!(text.contains("weft against warp"), is_isotropic);
        }
    }
    assert_mentions(folder.run("export denin --to mujoco", 2).messages, &["`denim`"]);
}
