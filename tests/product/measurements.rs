//! Fits to drapes and cantilevers, alone and with takes.

use crate::photos::{COEFFICIENT, photo};
use crate::support::*;
use yarnfit::{Fit, FitOptions, Material, Measured, Parameter, Report, Scene, Source, Stop};

/// The bending length (m) that a stiffness (N·m) gives a fabric of 200 g/m².
fn bending_length(stiffness: f64) -> f64 {
    (stiffness / (0.2 * 9.81)).cbrt()
}

#[test]
fn three_cantilevers_give_bending_and_twist_and_the_rest_keeps_its_prior() {
    let tests = [(0.0, 4e-5), (90.0, 1e-5), (45.0, 2.2 * 5e-5 / 4.0)];
    let scene =
        tests.into_iter().fold(Scene::builder().material(Material::typical(200.0)), |scene, (angle, stiffness)| {
            scene.measured(Measured::cantilever(angle, bending_length(stiffness)))
        });
    let fit: Fit = yarnfit::fit(&scene.build().unwrap(), &[], &FitOptions::default()).unwrap();
    assert_eq!(fit.report.stop, Stop::Converged);
    for (parameter, truth) in [(Parameter::WarpBend, 4e-5), (Parameter::WeftBend, 1e-5), (Parameter::Twist, 1.2)] {
        let estimate = fit.estimate(parameter).unwrap();
        assert_within(estimate.value, truth, 0.05);
        assert!(estimate.determined && estimate.low.unwrap() < truth && truth < estimate.high.unwrap());
        assert_eq!(estimate.source, Some(Source::Measured));
    }
    for parameter in [Parameter::Stretch, Parameter::Shear] {
        let estimate = fit.estimate(parameter).unwrap();
        assert!(!estimate.determined && estimate.source == Some(Source::Prior));
        assert_within(estimate.value, estimate.start, 0.02);
    }
}

#[test]
fn a_photo_and_a_weight_become_a_material_that_drapes_alike() {
    let folder = Folder::new();
    photo([150.0, 60.0, 50.0], [220.0; 3], Some([30.0; 3])).save(folder.path("a&b.jpg")).unwrap();
    folder.run("init a&b.jpg --weight 162 --out fabric.toml", 0);
    let printed = folder.run("fit fabric.toml --out result", 0);
    assert_mentions(printed.results, &["from the measurements", "from the prior", "drape coefficient in 1 photo"]);
    assert_mentions(printed.messages, &["iteration  0"]);
    let report = Report::load(folder.path("result/report.json")).unwrap();
    let drape = folder.run("lab drape result/material.toml --json", 0).json()["coefficient"].as_f64().unwrap();
    assert!((drape - COEFFICIENT).abs() < 0.025 && (drape - report.measurements[0].predicted).abs() < 0.002);
    assert_mentions(folder.read("result/report.html"), &["a&amp;b.jpg", ", from the prior", "data:image/jpeg"]);
    assert_eq!(Scene::load(folder.path("result/scene.toml")).unwrap().free_keys().len(), 4);
}

#[test]
fn a_take_and_a_ruler_each_give_what_the_other_cannot() {
    let truth = pendulum();
    let length = format!("measurement=[{{cantilever={{angle=0, bending_length={}}}}}]", bending_length(1e-4));
    let free = "fit.free=['air.normal_drag', 'material.fabric.bend']";
    let start = truth.with(&[&length, free, "air.normal_drag=1.2", "material.fabric.bend=2e-5"]).unwrap();
    let mut random = seeded(3);
    let noisy = simulated(&truth).into_iter().map(|(time, name, at)| {
        (
            time,
            name,
            at.map(|value| value + if time > 0.0 { rand::Rng::random_range(&mut random, -0.002..0.002) } else { 0.0 }),
        )
    });
    let report = quick_fit(&start, &[recording(noisy)]);
    for (parameter, truth) in [(Parameter::NormalDrag, 0.6), (Parameter::Bend, 1e-4)] {
        let estimate = report.estimate(parameter).unwrap();
        assert_within(estimate.value, truth, 0.1);
        assert!(estimate.determined && estimate.source == Some(Source::Measured), "{estimate:?}");
    }
    assert_eq!((report.takes.len(), report.measurements.len()), (1, 1));
}

#[test]
fn measurements_that_contradict_each_other_are_named() {
    let both = "{cantilever={angle=0, bending_length=0.01}}, {cantilever={angle=0, bending_length=0.02}}";
    let scene = Scene::from_toml(&format!("material.fabric.weight = 200\nmeasurement = [{both}]")).unwrap();
    assert_mentions(quick_fit(&scene, &[]).warnings.concat(), &["bending length at 0°", "contradict"]);
}

#[test]
fn a_measurement_that_cannot_be_meant_is_refused_by_its_key() {
    let file = |table: &str| Scene::from_toml(&format!("material.fabric.weight = 200\n[[measurement]]\n{table}"));
    for (table, words) in [
        ("drape = { coefficient = 32 }", ["drape.coefficient", "percentage"]),
        ("drape = { coefficient = 0.3, disc = 18 }", ["drape.disc", "metres"]),
        ("drape = { photos = [] }", ["drape.photos", "empty"]),
        ("drape = { pixel = 0.001 }", ["measurement[0].drape", "photos"]),
        ("cantilever = { angle = 0, bending_length = 13.5 }", ["bending_length", "metres"]),
        ("cantilver = { bending_length = 0.01 }", ["cantilver", "cantilever"]),
        ("", ["measurement[0]", "exactly one"]),
    ] {
        assert_mentions(file(table).unwrap_err(), &words);
    }
    let fit = |scene: &Scene, takes: &[_]| yarnfit::fit(scene, takes, &FitOptions::default()).unwrap_err();
    assert_mentions(fit(&file("drape.photos = ['nowhere.jpg']").unwrap(), &[]), &["nowhere.jpg"]);
    assert_mentions(fit(&file("drape.coefficient = 0.3").unwrap(), &[reference("wind-5")]), &["cloth", "missing"]);
    assert_mentions(fit(&pendulum(), &[]), &["[[measurement]]"]);
}
