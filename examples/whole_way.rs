//! From a recording to a game loop: fit, fine-tune the hybrid solver, and run it in real time.
//!
//! Usage: `whole_way [SCENE RECORDING]`. Without those it makes up a take of a flannel, with the yarn model.

use std::time::Instant;
use yarnfit::{Cloth, FitOptions, Recording, Result, Scene, TrainOptions};

const SCENE: &str = "
material = 'flannel'
cloth = { size = [0.3, 0.3], grid = [7, 7], down = [0, 0.8, -0.6] }
grip = [{ nodes = [[0, 0], [0, 6]] }]
air = { wind = [0.5, 1.5, 0], normal_drag = 0.6 }
time = { frame = 0.02, frames = 25, substeps = 4 }
fit.free = ['material.fabric.stretch', 'material.fabric.bend', 'material.fabric.shear']";

fn main() -> Result<()> {
    let (scene, take) = if let [scene, take] = &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        (Scene::load(scene)?, Recording::load(take)?)
    } else {
        let truth = Scene::from_toml(SCENE)?;
        (
            truth.with(&["material='denim'", "material.fabric.weight=180"])?,
            Recording::from_samples("simulated", yarnfit::simulate(&truth)?.samples())?,
        )
    };

    let mut options = FitOptions::default();
    options.quick = true;
    let fit = yarnfit::fit(&scene, &[take], &options)?;
    println!("{}", fit.report);

    let (folder, mut options) = (std::path::Path::new("whole-way"), TrainOptions::default());
    (options.material, options.effort) = (Some(fit.scene.clone()), 0.5);
    yarnfit::train(folder, &options)?;
    fit.save(folder)?;

    let banner = Scene::load("banner")?.with(&[
        "solver='hybrid'",
        "material='whole-way/material.toml'",
        "hybrid.weights='whole-way/hybrid.safetensors'",
    ])?;
    let (mut cloth, start) = (Cloth::new(&banner)?, Instant::now());
    cloth.warnings().iter().for_each(|warning| println!("warning: {warning}"));
    for frame in 0..600 {
        cloth.set_wind([0.0, -2.0 * (f64::from(frame) / 100.0).sin(), 0.0])?;
        cloth.step(1.0 / 60.0)?;
    }
    println!("{} triangles at {:.2?} a frame", cloth.shown().1.len(), start.elapsed() / 600);
    println!(
        "See it: yarnfit play banner --solver hybrid --material whole-way/material.toml --set hybrid.weights=whole-way/hybrid.safetensors"
    );
    Ok(())
}
