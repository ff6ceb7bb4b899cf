//! What each kind of output costs, beside the run that it shows.

use std::path::Path;
use std::time::Instant;
use yarnfit::{Result, Scene, Trajectory};

/// Seconds that any output may take.
const MOST_SECONDS: f64 = 2.0;

type Save = fn(&Trajectory, &Path) -> Result<()>;

const OUTPUTS: [(&str, Save); 6] = [
    ("run.npy", |run, path| run.save_npy(path)),
    ("run.csv", |run, path| run.save_csv(path)),
    ("frames", |run, path| run.save_obj_frames(path)),
    ("run.png", |run, path| run.save_png(path)),
    ("run.glb", |run, path| run.save_glb(path)),
    ("run.gif", |run, path| run.save_gif(path)),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let towel = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/towel.toml"))?;
    for (name, scene) in [("the towel's fold", towel), ("the cape", Scene::load("cape")?)] {
        let (folder, start) = (tempfile::tempdir()?, Instant::now());
        let run = yarnfit::simulate(&scene)?;
        println!("{name}, {} frames: {:.2} s to simulate", run.frames().len(), start.elapsed().as_secs_f64());
        for (file, save) in OUTPUTS {
            let start = Instant::now();
            save(&run, &folder.path().join(file))?;
            let seconds = start.elapsed().as_secs_f64();
            println!("  {file:8} {seconds:.2} s{}", if seconds > MOST_SECONDS { ", which is too slow" } else { "" });
        }
    }
    Ok(())
}
