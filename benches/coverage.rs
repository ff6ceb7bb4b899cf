//! How often the 95% intervals hold the truth, in percent of the seeded noisy copies of one take.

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

/// The same cloth on a grid four times as fine, seen at the nodes of the coarse one.
fn finely_made(truth: &Scene) -> Result<Vec<(f64, String, [f64; 3])>> {
    let fine = yarnfit::simulate(&truth.with(&["cloth.grid=[13,13]", "grip.0.nodes=[[0,0],[0,12]]"])?)?;
    let coarse = fine.samples().enumerate().filter_map(|(index, (time, _, position))| {
        let [row, column] = [index % 169 / 13, index % 13];
        (row % 4 == 0 && column % 4 == 0).then(|| (time, format!("r{}c{}", row / 4, column / 4), position))
    });
    Ok(coarse.collect())
}

fn main() -> Result<()> {
    let truth = Scene::from_toml(SCENE)?;
    let start = truth.with(&[
        "material.fabric.stretch=130",
        "material.fabric.shear=14",
        "air={normal_drag=0.8, added_mass=0.03}",
    ])?;
    let own: Vec<_> =
        yarnfit::simulate(&truth)?.samples().map(|(time, name, at)| (time, name.to_string(), at)).collect();
    let rows = [
        ("Its own, with independent noise", &own, 0.0_f64, true),
        ("Its own, with noise that is correlated by 0.9 from frame to frame", &own, 0.9, true),
        ("Made on a grid four times as fine, with independent noise", &finely_made(&truth)?, 0.0, false),
    ];
    println!("| Take | {} |\n|---|---|---|---|---|", truth.free_keys().join(" | "));
    for (name, clean, memory, is_quick) in rows {
        let mut options = FitOptions::default();
        options.quick = is_quick;
        let repeat = |seed| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let mut draw = || random.sample::<f64, _>(StandardNormal);
            let mut errors = [[0.0; 3]; 16].map(|error| error.map(|_| draw()));
            let noisy = clean.iter().enumerate().map(|(index, (time, name, position))| {
                let error = &mut errors[index % 16];
                *error = error.map(|last| memory * last + (1.0 - memory * memory).sqrt() * draw());
                (*time, name, [0, 1, 2].map(|axis| position[axis] + NOISE * error[axis]))
            });
            Ok(yarnfit::fit(&start, &[Recording::from_samples("noisy", noisy)?], &options)?.report)
        };
        // A hundred copies would scatter by 2 in 100, which is too much to tell 92 from 95.
        let copies: u64 = if is_quick { 400 } else { 100 };
        let reports = (0..copies).into_par_iter().map(repeat).collect::<Result<Vec<_>>>()?;
        print!("| {name} |");
        for key in truth.free_keys() {
            let value = truth.value(key)?;
            let intervals =
                reports.iter().filter_map(|report| report.parameters[key].low.zip(report.parameters[key].high));
            let held = intervals.filter(|&(low, high)| (low..=high).contains(&value)).count();
            print!(" {:.0} |", 100.0 * held as f64 / copies as f64);
        }
        println!();
    }
    Ok(())
}
