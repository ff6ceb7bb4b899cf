//! Scene and material files.

use crate::damage::{damage, damaged};
use crate::formats::seeded_cases;
use crate::support::*;
use proptest::prelude::*;
use yarnfit::Scene;

#[test]
fn a_bad_key_is_named_with_its_line_and_its_cure() {
    let refusal = |old: &str, new: &str| Scene::from_toml(&SHEET.replace(old, new)).unwrap_err();
    assert_mentions(refusal("frames", "frmes"), &["line 4", "frmes", "did you mean `frames`"]);
    assert_mentions(refusal("weight = 200", "weight = -200"), &["line 2", "material.fabric.weight"]);
    assert_mentions(refusal("[9, 9]", "[90000, 90000]"), &["cloth.grid", "10 million"]);
    assert_mentions(refusal("0.01", "nan"), &["time.frame"]);
    assert_mentions(sheet(&[]).with(&["grip=[{nodes=[[9,0]]}]"]).unwrap_err(), &["grip[0].nodes", "[8, 8]"]);
    assert_mentions(sheet(&[]).with(&["material='coton'"]).unwrap_err(), &["cotton"]);
}

#[test]
fn a_scene_reads_alike_however_it_was_saved() {
    let folder = Folder::new();
    let utf16: Vec<u8> = format!("\u{feff}{SHEET}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [utf16, format!("\u{feff}{SHEET}").into(), SHEET.replace('\n', "\r\n").into()] {
        assert_eq!(Scene::load(folder.write("scene.toml", bytes)).unwrap().to_toml(), sheet(&[]).to_toml());
    }
}

#[test]
fn a_fabric_is_the_same_sheet_once_it_is_written_yarn_by_yarn() {
    let fabric = sheet(&["material.fabric.threads_per_cm=[30, 20]", "material.fabric.stretch=[900, 400]"]);
    let yarns = fabric.with(&["material.warp=['warp', 'warp']"]).unwrap();
    assert_mentions(yarns.material_to_toml(), &["[yarn.warp]", "[yarn.weft]"]);
    let found = yarns.sheet();
    for (value, expected) in [
        (found.weight, 0.2),
        (found.stretch[0], 900.0),
        (found.stretch[1], 400.0),
        (found.bend[1], 1e-4),
        (found.shear, 20.0),
    ] {
        assert_within(value, expected, 1e-12);
    }
}

#[test]
fn every_preset_hangs_as_its_sheet_says() {
    for preset in ["silk", "cotton", "denim", "leather", "flannel"] {
        let scene = sheet(&[
            &format!("material='{preset}'"),
            "grip=[{edges=['top']}]",
            "cloth.start='settled'",
            "time.frames=1",
        ]);
        assert_within(
            -last_frame(&scene)[76][2] - 1.0,
            scene.sheet().weight * 9.81 / (2.0 * scene.sheet().stretch[0]),
            0.01,
        );
    }
}

#[test]
fn assignments_count_as_a_whole_in_any_order() {
    let (grip, path) = ("grip=[{edges=['top'], repeat=0}]", "grip.0.path=[[0,0,0,0],[1,1,0,0]]");
    assert_eq!(sheet(&[grip]).with(&[path]).unwrap().to_toml(), sheet(&[grip, path]).to_toml());
    let mended = sheet(&["material.damping=-1", "material.shear=500", "material.damping=0"]);
    assert_eq!(mended.to_toml(), sheet(&["material.shear=500"]).to_toml());
}

#[test]
fn a_misspelt_yarn_key_on_a_fabric_gets_its_suggestion() {
    let refusal = yarnfit::Simulator::new(&sheet(&[]), &["material.yarn.a.bnd"]).unwrap_err();
    assert_mentions(refusal, &["did you mean `material.yarn.a.bend`"]);
}

proptest! {
    #![proptest_config(seeded_cases(500))]

    #[test]
    fn a_damaged_scene_is_refused_or_survives_a_round_trip(damage in damage(), name in prop::sample::select(&["snag", "wind-5"][..])) {
        let text = String::from_utf8_lossy(&damaged(case(name).to_toml().into(), &damage)).into_owned();
        match Scene::from_toml(&text) {
            Ok(scene) => prop_assert_eq!(Scene::from_toml(&scene.to_toml()).unwrap().to_toml(), scene.to_toml()),
            Err(error) => prop_assert!(error.to_string().starts_with("scene"), "{error}"),
        }
    }
}
