//! Fits to point clouds. The sections are `dense`, `plate` and `lifts`; the last needs `YARNFIT_DATA`.

#[path = "../examples/common/lifts.rs"]
mod lifts;

use rand::{Rng, SeedableRng};
use std::path::{Path, PathBuf};
use std::time::Instant;
use yarnfit::{Recording, Result, Scene};

const BEND: &str = "material.fabric.bend";

fn own(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64()))
}

/// The time to read 25 clouds of each size, and to fit them once they are read.
fn dense() -> Result<()> {
    let cloth = "material = 'denim'\ncloth = { size = [0.3, 0.4], grid = [9, 12] }\nair = { normal_drag = 0.6, wind = [0, 2, 0] }";
    let rest = "grip = [{ edges = ['top'] }]\ntime = { frame = 0.05, frames = 24, substeps = 4 }\nfit.free = ['air.normal_drag']";
    let scene = Scene::from_toml(&format!("{cloth}\n{rest}\nfit.amend = false"))?;
    let (run, mut random) = (yarnfit::simulate(&scene)?, rand_chacha::ChaCha8Rng::seed_from_u64(0));
    println!("| Points a cloud | Reading | Fitting |\n|---|---|---|");
    for count in [3000, 300_000] {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        for (index, (_, nodes)) in run.frames().enumerate() {
            let properties = "property float x\nproperty float y\nproperty float z";
            let mut bytes =
                format!("ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{properties}\nend_header\n")
                    .into_bytes();
            for _ in 0..count {
                let point =
                    lifts::place(nodes, 9, random.random()).map(|at| at as f32 + random.random_range(-2e-3..2e-3));
                bytes.extend(point.map(f32::to_le_bytes).concat());
            }
            std::fs::write(folder.path().join(format!("{index}.ply")), bytes).expect("it can be written");
        }
        let (take, reading) = timed(|| Recording::load(folder.path()))?;
        let start = scene.with(&["air.normal_drag=1.2", "cloth.start='flat'"])?;
        let (_, fitting) = timed(|| yarnfit::fit(&start, &[take], &Default::default()))?;
        println!("| {count} | {reading:.2} s | {fitting:.2} s |");
    }
    Ok(())
}

/// From values that are 2.5 to 2.8 times off, with the grips' log and without it.
fn plate() -> Result<()> {
    let (whole, bare) = (own("fixtures/cases/plate-clouds"), tempfile::tempdir().expect("there is a temporary folder"));
    for name in (0..=50).map(|frame| format!("{frame:03}.npy")) {
        std::fs::copy(whole.join(&name), bare.path().join(name)).expect("the clouds can be copied");
    }
    let truths =
        [("material.fabric.stretch", 800.0), (BEND, 5e-5), ("material.fabric.shear", 30.0), ("air.normal_drag", 0.6)];
    println!("| Grips | Stretch | Bending | Shear | Drag | Error | Time |\n|---|---|---|---|---|---|---|");
    for (name, folder) in [("From the log", &*whole), ("From the clouds", bare.path())] {
        let (take, mut conversion) = (Recording::load(folder)?, yarnfit::Conversion::default());
        conversion.rate = Some(20.0);
        let text = yarnfit::starter_scene_with_jaws(&take, [0.42, 0.594], 0.0449, [0.035, 0.033], &conversion)?;
        let starts = ["material.fabric.stretch=2000", "material.fabric.shear=12", "air.normal_drag=1.5"];
        let (fit, seconds) =
            timed(|| yarnfit::fit(&Scene::from_toml(&text)?.with(&starts)?, &[take], &Default::default()))?;
        print!("| {name} |");
        for (key, truth) in truths {
            let estimate = &fit.report.parameters[key];
            let [low, high] = [estimate.low, estimate.high].map(|end| end.unwrap_or(f64::NAN) / truth);
            print!(" {:.2} ({low:.2} to {high:.2}) |", estimate.value / truth);
        }
        println!(" {:.1} mm | {seconds:.0} s |", 1e3 * fit.report.rms_error);
    }
    Ok(())
}

/// Each sheet's two takes. The errors are those of the second take's last cloud.
fn real_lifts() -> Result<()> {
    let data = PathBuf::from(std::env::var_os("YARNFIT_DATA").expect("YARNFIT_DATA is the folder of recordings"))
        .join("clouds");
    let scene = Scene::load(own("examples/lift.toml"))?;
    let preset = scene.with(&["material='cotton'", "time.substeps=3"])?;
    println!("| Sheet | Bending (µN·m) | Take 1's fit | Cotton | Frozen | Time |\n|---|---|---|---|---|---|");
    for sheet in ["polka", "navy", "redblack", "tan", "paper"] {
        let [first, second] = [1, 2].map(|take| data.join(format!("{sheet}-{take}")));
        let fit = |folder: &Path| timed(|| yarnfit::fit(&scene, &[Recording::load(folder)?], &Default::default()));
        let fits = [fit(&first)?, fit(&second)?];
        let [one, two] = fits.each_ref().map(|(fit, _)| 1e6 * fit.report.parameters[BEND].value);
        let ([fitted, _], [unfitted, frozen]) =
            (lifts::last_errors(&fits[0].0.scene, &second)?, lifts::last_errors(&preset, &second)?);
        let [fitted, unfitted, frozen] = [fitted, unfitted, frozen].map(|error| 1e3 * error);
        let seconds = fits[0].1.max(fits[1].1);
        println!(
            "| {sheet} | {one:.1}, {two:.1} | {fitted:.1} mm | {unfitted:.0} mm | {frozen:.0} mm | {seconds:.0} s |"
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, section) in [("dense", dense as fn() -> Result<()>), ("plate", plate), ("lifts", real_lifts)] {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            section()?;
        }
    }
    Ok(())
}
