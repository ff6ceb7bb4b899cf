//! Prints the tables of `docs/performance.md`. Words after `--` choose sections by name.

mod workloads;

use std::time::Instant;
use workloads::{FRAMES, Wind, on_threads};
use yarnfit::{Result, Scene, Simulator};

/// The least time (s) of each run, taken in turns so that a busy spell slows them alike.
fn race<T, const N: usize>(rounds: usize, runs: [(usize, &(dyn Fn() -> Result<T> + Sync)); N]) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (best, &(threads, run)) in best.iter_mut().zip(&runs) {
            let start = Instant::now();
            on_threads(threads, || run().map(drop))?;
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    Ok(best)
}

/// A field of the kernel's account of this process, in MB; NaN where there is none.
fn megabytes(field: &str) -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok());
    kilobytes.unwrap_or(f64::NAN) / 1024.0
}

fn steps() -> Result<()> {
    println!(
        "| Crossings | One step | With the adjoint | With 8 sensitivities | Step / Cholesky |\n|---|---|---|---|---|"
    );
    for side in [5, 10, 17, 25] {
        let wind = Wind::new(side, false, 1)?;
        let [rollout, gradient, sensitivities] = race(
            5,
            [(1, &|| wind.rollout(FRAMES)), (1, &|| wind.gradient(FRAMES)), (1, &|| wind.sensitivities(FRAMES))],
        )?;
        let (step, mut factorise) = (rollout / FRAMES as f64, wind.simulator.factorisation()?);
        let once = |_| {
            let start = Instant::now();
            assert!(factorise());
            start.elapsed().as_secs_f64()
        };
        let cholesky = (0..20).map(once).fold(f64::INFINITY, f64::min);
        let ratios = [gradient / rollout, sensitivities / rollout, step / cholesky].map(|ratio| format!("{ratio:.2}×"));
        println!("| {side} × {side} | {:.3} ms | {} |", 1e3 * step, ratios.join(" | "));
    }
    Ok(())
}

fn threads() -> Result<()> {
    for (name, wind) in
        [("a batch of 16 at 17 × 17", Wind::new(17, false, 16)?), ("one 100 × 100 cloth", Wind::new(100, false, 1)?)]
    {
        let run = || wind.rollout(FRAMES);
        let [one, two] = race(2, [(1, &run), (2, &run)])?;
        println!("Two threads against one, {name}: {:.2}× ({one:.2} s on one)", one / two);
    }
    Ok(())
}

fn scaling() -> Result<()> {
    let (small, large) = (Wind::new(25, true, 1)?, Wind::new(256, true, 1)?);
    let [before, large, after] =
        race(1, [(1, &|| small.rollout(FRAMES)), (1, &|| large.rollout(FRAMES)), (1, &|| small.rollout(FRAMES))])?;
    let [small, large] = [before.min(after) / 625.0, large / 65536.0].map(|seconds| 1e6 * seconds / FRAMES as f64);
    println!(
        "A crossing's step, hung by the top edge: {small:.2} µs at 25 × 25, {large:.2} µs at 256 × 256 ({:.2}×)",
        large / small
    );
    Ok(())
}

/// A cloth that drifts past a sphere, further in each step than its last search for pairs reaches.
fn detection() -> Result<()> {
    let drape = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/drape.toml"))?.with(&[
        "gravity=[0,0,0]",
        "cloth.velocity=[0,0,0.3]",
        "time.frames=20",
    ])?;
    for side in [33, 65, 129, 257] {
        let with =
            drape.with(&[format!("cloth.grid=[{side},{side}]"), format!("time.frame={}", 1.0 / f64::from(side))])?;
        let without = with.with(&["cloth.self_contact=false", "obstacle=[]"])?;
        let [with, without] = race(3, [(1, &|| yarnfit::simulate(&with)), (1, &|| yarnfit::simulate(&without))])?;
        println!(
            "Contact detection at {side} × {side}: {:.1} µs a node and step",
            1e6 * (with - without) / f64::from(20 * side * side)
        );
    }
    Ok(())
}

fn epochs() -> Result<()> {
    let (wind, mut sizes) = (Wind::new(17, false, 1)?, Vec::new());
    for _ in 0..100 {
        wind.gradient(30)?;
        sizes.push(megabytes("VmRSS"));
    }
    println!("Memory after 5 and 100 gradients of 30 steps at 17 × 17: {:.1} and {:.1} MB", sizes[4], sizes[99]);
    Ok(())
}

fn long() -> Result<()> {
    // Few long frames, so that the memory is the adjoint's and not the output's.
    let scene = Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/wind-17.toml"))?;
    let simulator = Simulator::new(&scene.with(&["time={frame=0.1, substeps=100}"])?, &["material.shear"])?;
    let (wind, start) = (Wind { parameters: simulator.parameters()?, simulator }, Instant::now());
    let gradient = wind.gradient(100)?.sum_all()?.to_scalar::<f64>()?;
    println!(
        "The gradient ({gradient:.3e}) of 10,000 steps at 17 × 17: {:.0?}, {:.0} MB at most",
        start.elapsed(),
        megabytes("VmHWM")
    );
    Ok(())
}

fn huge() -> Result<()> {
    let start = Instant::now();
    let gradient = Wind::new(600, true, 1)?.gradient(5)?.sum_all()?.to_scalar::<f64>()?;
    println!(
        "Five steps at 600 × 600 and their gradient ({gradient:.3e}): {:.0?}, {:.0} MB at most",
        start.elapsed(),
        megabytes("VmHWM")
    );
    Ok(())
}

fn main() -> Result<()> {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    // In order of memory, since the peak is the whole process's.
    let sections = [
        ("steps", steps as fn() -> _),
        ("epochs", epochs),
        ("long", long),
        ("threads", threads),
        ("detection", detection),
        ("scaling", scaling),
        ("huge", huge),
    ];
    sections
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
        .try_for_each(|(_, section)| section())
}
