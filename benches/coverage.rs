//! How often the 95% intervals hold the truth, over 100 seeded noisy copies of one take.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use yarnfit::{FitOptions, Recording, Result, Scene};

const SCENE: &str = "
material.fabric = { weight = 200, threads_per_cm = 20, stretch = 100, bend = 1e-4, shear = 20 }
cloth = { size = [0.3, 0.3], grid = [4, 4], origin = [0, 0, 0], down = [0, 0.6, -0.8] }
grip = [{ nodes = [[0, 0], [0, 3]] }]
air = { normal_drag = 0.6, added_mass = 0.05 }
time = { frame = 0.01, frames = 200, substeps = 2 }
fit.free = ['material.fabric.stretch', 'material.fabric.shear', 'air.normal_drag', 'air.added_mass']
";
/// m, on each axis.
const NOISE: f64 = 5e-4;

fn main() -> Result<()> {
    let truth = Scene::from_toml(SCENE)?;
    let start = truth.with(&[
        "material.fabric.stretch=130",
        "material.fabric.shear=14",
        "air={normal_drag=0.8, added_mass=0.03}",
    ])?;
    let (clean, mut options) = (yarnfit::simulate(&truth)?, FitOptions::default());
    options.quick = true;
    println!("| Noise's correlation from frame to frame | {} |\n|---|---|---|---|---|", truth.free_keys().join(" | "));
    for memory in [0.0_f64, 0.9] {
        let repeat = |seed| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut draw = || random.sample::<f64, _>(StandardNormal);
            let mut errors = [[0.0; 3]; 16].map(|error| error.map(|_| draw()));
            let noisy = clean.samples().enumerate().map(|(index, (time, name, position))| {
                let error = &mut errors[index % 16];
                *error = error.map(|last| memory * last + (1.0 - memory * memory).sqrt() * draw());
                (time, name, [0, 1, 2].map(|axis| position[axis] + NOISE * error[axis]))
            });
            Ok(yarnfit::fit(&start, &[Recording::from_samples("noisy", noisy)?], &options)?.report)
        };
        let reports = (0..100).into_par_iter().map(repeat).collect::<Result<Vec<_>>>()?;
        print!("| {memory} |");
        for key in truth.free_keys() {
            let value = truth.value(key)?;
            let intervals =
                reports.iter().filter_map(|report| report.parameters[key].low.zip(report.parameters[key].high));
            print!(" {} |", intervals.filter(|&(low, high)| (low..=high).contains(&value)).count());
        }
        println!();
    }
    Ok(())
}
