//! `init` and `fit` alone, on two takes of another cloth model that open buckled; and then the demo.

use std::time::Instant;
use yarnfit::{Recording, Result, Scene};

const KEYS: [&str; 4] = ["material.fabric.stretch", "material.fabric.bend", "material.fabric.shear", "air.normal_drag"];

fn fixture(name: &str) -> String {
    format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// Each value over the truth, with its interval.
fn row(name: &str, scene: &Scene, take: Recording, truth: [f64; 4]) -> Result<()> {
    let start = Instant::now();
    let report = yarnfit::fit(scene, &[take], &Default::default())?.report;
    print!("| {name} |");
    for (key, truth) in KEYS.into_iter().zip(truth) {
        let estimate = &report.parameters[key];
        let [low, high] = [estimate.low, estimate.high].map(|end| end.unwrap_or(f64::NAN) / truth);
        print!(" {:.2} ({low:.2} to {high:.2}) |", estimate.value / truth);
    }
    println!(" {:.1} mm | {:.0} s |", 1e3 * report.rms_error, start.elapsed().as_secs_f64());
    Ok(())
}

fn main() -> Result<()> {
    println!("| Take | Stretch | Bending | Shear | Drag | Error | Time |\n|---|---|---|---|---|---|---|");
    for name in ["plate-1.csv", "plate-2.csv"] {
        let take = Recording::load(fixture(&format!("cases/{name}")))?;
        let text = yarnfit::starter_scene_with_jaws(&take, [0.42, 0.594], 0.0449, [0.035, 0.033], &Default::default())?;
        row(name, &Scene::from_toml(&text)?, take, [800.0, 5e-5, 30.0, 0.6])?;
    }
    let (scene, take) = (Scene::load(fixture("demo/scene.toml"))?, Recording::load(fixture("demo/take.csv"))?);
    row("The demo", &scene, take, [1200.0, 1.2e-4, 50.0, 0.7])
}
