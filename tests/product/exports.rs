//! What `export` writes. `tests/engines/check_exports.py` loads it in the engines.

use crate::support::*;
use std::f64::consts::PI;
use yarnfit::{Result, Scene, Target};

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
fn each_engine_says_what_it_drops_and_how_much() {
    let folder = Folder::new();
    for (engine, is_isotropic, own) in
        [("mujoco", true, "steps of 0.001 s"), ("newton", false, "friction of 0.6"), ("blender", true, "masses")]
    {
        let printed = folder.run(&format!("export denim --to {engine} --set material.fabric.bend=[4e-4,1e-4]"), 0);
        for text in [printed.messages, printed.results] {
            assert_mentions(&text, &["drops", "jamming of shear: it has 53 N/m", own]);
            assert_eq!(text.contains("weft against warp"), is_isotropic);
            assert_eq!(text.contains("weft against warp in bending: 4.00e-4 and 1.00e-4 N·m"), is_isotropic);
        }
    }
    assert_mentions(folder.run("export denin --to mujoco", 2).messages, &["`denim`"]);
}

/// The numbers in a script.
fn numbers(scene: &Scene) -> serde_json::Value {
    yarnfit::export(scene, Target::Blender).unwrap().text.split("\"\"\"").nth(3).unwrap().parse().unwrap()
}

#[test]
fn a_linear_cloth_with_the_exported_stiffness_rests_as_one_with_crimp_or_friction_does() -> Result<()> {
    let at_rest = ["cloth.start='settled'", "time={frame=0.01, frames=1}", "grip=[{edges=['top'], clamp=true}]"];
    let hung = ["cloth={size=[0.3,2], grid=[4,21]}", "material.fabric.stretch=60", "material.crimp=0.04"];
    let level = [
        "cloth={size=[0.02,0.025], grid=[5,13], down=[0,1,0]}",
        "material.fabric.bend=1e-5",
        "material.bend_friction=40",
    ];
    for ([cloth, stiffness, law], key) in [(hung, "stretch"), (level, "bend")] {
        let plain = sheet(&[cloth, stiffness]).with(&at_rest)?;
        let real = plain.with(&[law])?;
        let linear = plain.with(&[format!("material.fabric.{key}={}", numbers(&real)[key][0])])?;
        let sink = |scene: &Scene| {
            let hem = |scene: &Scene| frames(scene)[0].last().unwrap()[2];
            hem(&scene.with(&["cloth.start='flat'"]).unwrap()) - hem(scene)
        };
        assert!(sink(&plain) > 1.3 * sink(&real), "{key}: {} against {}", sink(&plain), sink(&real));
        assert_within(sink(&linear), sink(&real), 0.15);
    }
    Ok(())
}

#[test]
fn a_garment_brings_its_figure_and_grips_and_is_quads_again() -> Result<()> {
    let scene = Scene::load("skirt")?.with(&["time={frame=0.02, frames=2}"])?;
    let (keys, model) = (numbers(&scene), yarnfit::export(&scene, Target::Mujoco)?.text);
    assert_eq!(2 * keys["faces"].as_array().unwrap().len(), scene.triangles().len());
    assert_mentions(model, &["type=\"capsule\"", "name=\"cloth_grip_0\" mocap=\"true\"", "selfcollide=\"auto\""]);
    Ok(())
}

#[test]
fn a_u3m_material_is_marked_as_simulated_and_a_fit_finds_the_fabric_in_its_curves() -> Result<()> {
    let folder = Folder::new();
    folder.run("export denim --to u3m --out jeans.u3m", 0);
    let [cover, physics] =
        ["jeans.u3m", "jeans.physics.json"].map(|name| folder.read(name).parse::<serde_json::Value>().unwrap());
    assert_mentions(&cover["material"]["description"], &["Simulated"]);
    assert!(
        physics["custom"]["yarnfit"]["simulated"] == true
            && physics["raw_data"]["M"] == cover["material"]["physics"]["weight"]
    );

    let (measured, truth) = ("measurement = [{ u3m = 'jeans.u3m' }]\n", yarnfit::Material::preset("denim")?.sheet());
    assert_eq!(Scene::load(folder.write("whole.toml", measured))?.sheet(), truth);
    // With a material of its own, the scene gets only the weight and the curves from the file.
    let scene = Scene::load(folder.write("curves.toml", format!("{measured}material.weave = 'twill'")))?;
    let found = yarnfit::fit(&scene, &[], &Default::default())?.scene.sheet();
    let values = |sheet: yarnfit::Sheet| [sheet.stretch, sheet.bend, [sheet.shear, sheet.weight]].concat();
    values(found).into_iter().zip(values(truth)).for_each(|(found, truth)| assert_within(found, truth, 0.05));
    Ok(())
}

#[test]
fn a_scene_that_cannot_run_by_itself_gets_the_stiffnesses_at_rest() -> Result<()> {
    let in_its_floor = sheet(&["obstacle=[{plane={point=[0,0,-0.5], normal=[0,0,1]}}]", "material.crimp=0.04"]);
    assert_mentions(yarnfit::export(&in_its_floor, Target::Mujoco)?.dropped.concat(), &["those at rest"]);
    assert_within(numbers(&in_its_floor)["stretch"][0].as_f64().unwrap(), 1000.0, 0.01);
    Ok(())
}
