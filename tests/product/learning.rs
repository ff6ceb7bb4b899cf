//! Training, guesses and previews.

use crate::support::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use yarnfit::{Cloth, Error, GuessOptions, Lesson, PreviewOptions, Result, Scene, TrainOptions};

fn blown(assignments: &[&str]) -> Scene {
    let cloth = "cloth={size=[0.5,0.5], grid=[9,9], origin=[0,0,0], down=[0,0.5,-0.85]}";
    let scene = sheet(&[
        cloth,
        "grip=[{nodes=[[0,0],[0,8]]}]",
        "air={wind=[0.4,-2,0], normal_drag=0.6}",
        "time={frame=0.03333333333333333, frames=60}",
    ]);
    scene.with(assignments).unwrap()
}

fn brief(lesson: Lesson) -> TrainOptions {
    let mut options = TrainOptions::default();
    (options.lessons, options.effort) = (vec![lesson], 0.008);
    options
}

#[test]
fn training_that_is_interrupted_resumes_to_the_same_weights() -> Result<()> {
    let (folder, stop, mut interrupted) = (Folder::new(), Arc::new(AtomicBool::new(false)), brief(Lesson::Hybrid));
    interrupted.stop = Some(stop.clone());
    interrupted.progress = Some(Arc::new(move |activity, done, _| {
        stop.store(activity == "training cells" && done == 2, Ordering::Relaxed)
    }));
    assert!(matches!(yarnfit::train(folder.path("twice"), &interrupted), Err(Error::Interrupted)));
    assert!(!folder.path("twice/hybrid.safetensors").exists());
    for name in ["once", "twice"] {
        yarnfit::train(folder.path(name), &brief(Lesson::Hybrid))?;
    }
    let [once, twice] =
        ["once", "twice"].map(|name| std::fs::read(folder.path(name).join("hybrid.safetensors")).unwrap());
    assert!(once == twice && image::open(folder.path("twice/cells.png")).is_ok());
    assert_mentions(
        folder.run("train --only hybrid --effort 0.008 --seed 1 --out once", 2).messages,
        &["other options"],
    );
    Ok(())
}

#[test]
fn fine_tuning_learns_a_drag_that_the_scene_lacks_from_a_recording() -> Result<()> {
    let (folder, truth) = (Folder::new(), blown(&["material.fabric.stretch=300", "time.substeps=2"]));
    folder.write("truth.toml", truth.to_toml());
    folder.run("simulate truth.toml --out take.csv", 0);
    let too_little = format!("air.normal_drag={}", 0.6 * truth.value("air.normal_drag")?);
    let hybrid = truth.with(&["solver='hybrid'", "time={frame=0.02}", &too_little])?;
    folder.write("scene.toml", hybrid.to_toml());
    folder.run("train --material scene.toml --recording scene.toml take.csv --effort 0.2 --out tuned", 0);
    let (take, tuned) = (yarnfit::Recording::load(folder.path("take.csv"))?, folder.path("tuned/hybrid.safetensors"));
    let error = |scene: &Scene| yarnfit::simulate_along(scene, &take).unwrap().prediction_error().unwrap();
    let [before, after] = [error(&hybrid), error(&hybrid.with(&[format!("hybrid.weights={tuned:?}")])?)];
    assert!(after < 0.8 * before, "{after} against {before}");
    assert_mentions(
        Cloth::new(&hybrid.with(&[format!("hybrid.weights={:?}", folder.path("take.csv"))])?).unwrap_err(),
        &["take.csv", "safetensors"],
    );
    Ok(())
}

#[test]
fn every_part_of_the_encoders_and_the_generator_trains_without_a_download() {
    let folder = Folder::new();
    folder.write("scene.toml", blown(&["time.frames=20", "time.substeps=2"]).to_toml());
    folder.run("simulate scene.toml --out take.csv", 0);
    folder
        .run("train --only guess,preview --effort 0.003 --vary gru,adversarial,perceptual,cycle,physical --out all", 0);
    folder.run("train --only preview --effort 0.003 --vary frame-wise,adversarial --out frames", 0);
    assert_mentions(
        folder.run("guess scene.toml take.csv --weights all/guess.safetensors", 0).results,
        &["guessed shear"],
    );
    assert_mentions(folder.run("preview scene.toml --weights all/guess.safetensors", 2).messages, &["does not fit"]);
    for name in ["all", "frames"] {
        folder.run(&format!("preview scene.toml --weights {name}/preview.safetensors --out {name}.csv"), 0);
    }
    assert_ne!(folder.read("all.csv"), folder.read("frames.csv"));
}

#[test]
fn a_guess_from_the_yarn_models_run_is_near_and_a_fit_keeps_the_better_start() -> Result<()> {
    let (folder, truth) = (
        Folder::new(),
        blown(&["time.frames=30", "time.substeps=3", "fit.free=['material.fabric.shear', 'air.normal_drag']"]),
    );
    let takes = [recording(simulated(&truth))];
    let guess = yarnfit::guess(
        &truth.with(&["material.fabric.shear=900", "air.normal_drag=0.1"])?,
        &takes,
        &GuessOptions::default(),
    )?;
    for key in ["material.fabric.shear", "air.normal_drag"] {
        assert!((guess.scene.value(key)? / truth.value(key)?).ln().abs() < 2f64.ln(), "{guess}");
    }
    assert_eq!(guess.scene.value("material.fabric.bend")?, 1e-4);
    folder.write("scene.toml", truth.to_toml());
    takes[0].save_csv(folder.path("take.csv"))?;
    assert_mentions(
        folder.run("fit scene.toml take.csv --guess --quick --out fit", 0).messages,
        &["guessed stretch", "scored no better"],
    );

    let unknown = yarnfit::guess(&case("wind-5"), &[reference("wind-5")], &GuessOptions::default())?;
    assert!(unknown.values.is_none() && unknown.warnings[0].contains("0.1 to 3 m"));
    // No cloth grows by half as it swings.
    let swelling =
        simulated(&truth).into_iter().map(|(time, name, at)| (time, name, at.map(|value| value * (1.0 + time))));
    let unlike = yarnfit::guess(&truth, &[recording(swelling)], &GuessOptions::default())?;
    assert!(unlike.values.is_none() && unlike.warnings[0].contains("unlike"), "{unlike}");
    Ok(())
}

#[test]
#[ignore = "fetches ResNet-18"]
fn pictures_of_swatches_tell_a_stiff_fabric_from_a_limp_one() -> Result<()> {
    let (folder, mut options) = (Folder::new(), GuessOptions::default());
    let mut guessed = |bend: f64| {
        let scene = Scene::load("swatch")?.with(&[format!("material.fabric.bend={bend}")])?;
        yarnfit::simulate(&scene)?.save_png(folder.path("swatch.png"))?;
        options.pictures = vec![folder.path("swatch.png")];
        yarnfit::guess(&scene, &[], &options).map(|guess| guess.values.unwrap()[1])
    };
    assert!(guessed(1e-3)? > 20.0 * guessed(2e-6)?);
    Ok(())
}

#[test]
fn a_preview_is_like_the_simulation_and_a_heavier_cloth_blows_out_less() -> Result<()> {
    let mut leans = Vec::new();
    for weight in ["material.fabric.weight=150", "material.fabric.weight=450"] {
        let scene = blown(&[weight, "time.substeps=3"]);
        let preview = yarnfit::preview(&scene, &PreviewOptions::default())?;
        let error = relative_error(&preview.samples().collect::<Vec<_>>(), &simulated(&scene));
        assert!(preview.is_generated() && error < 0.35, "{weight}: {error}");
        assert!(preview.frames().all(|(_, nodes)| (0..72).all(|node| (distance(nodes[node], nodes[node + 9]) * 16.0 - 1.0).abs() < 0.1)));
        leans.push(preview.frames().map(|(_, nodes)| -nodes[76][1]).sum::<f64>());
    }
    assert!(leans[0] > 1.3 * leans[1], "{leans:?}");
    Ok(())
}

#[test]
fn a_preview_knows_every_preset() -> Result<()> {
    for name in ["silk", "cotton", "flannel", "denim", "leather"] {
        let scene = blown(&[&format!("material='{name}'"), "time.substeps=3"]);
        let preview = yarnfit::preview(&scene, &PreviewOptions::default())?;
        let error = relative_error(&preview.samples().collect::<Vec<_>>(), &simulated(&scene));
        assert!(error < 0.35, "{name}: {error}");
    }
    Ok(())
}

#[test]
fn a_preview_says_that_it_is_generated_and_refuses_what_it_does_not_know() {
    let folder = Folder::new();
    folder.write("scene.toml", blown(&["cloth.grid=[5,12]", "grip=[{edges=['top']}]"]).to_toml());
    for (out, file) in
        [("preview.csv", "preview.csv"), ("preview.glb", "preview.glb"), ("frames", "frames/frame_0003.obj")]
    {
        assert_mentions(folder.run(&format!("preview scene.toml --out {out}"), 0).messages, &["generated"]);
        assert_mentions(
            String::from_utf8_lossy(&std::fs::read(folder.path(file)).unwrap()),
            &["generated by a network"],
        );
    }
    assert_mentions(folder.run("inspect preview.csv --json", 0).results, &["\"frames\": 61", "\"markers\": 60"]);
    for (change, words) in [
        ("air.wind.y=20", "6 m/s"),
        ("time.frames=90", "2 s"),
        ("material.fabric.stretch=1e6", "stretch over weight"),
        ("grip.0.edges=['left']", "top edge"),
    ] {
        assert_mentions(folder.run(&format!("preview scene.toml --set {change}"), 2).messages, &[words]);
    }
}
