//! The hybrid solver against the yarn model on a grid four times as fine, on scenes and materials that
//! training never saw. Prints the tables of `docs/studies.md`, and writes `hybrid-study.png`.
//!
//! Usage: `hybrid_study FOLDER [OTHER...]`, with folders that `yarnfit train` wrote. The yarn model's runs
//! take minutes, and are kept in `FOLDER/../hybrid-truth`.

#[path = "common/hybrid_cases.rs"]
mod cases;
mod common;

use cases::{COARSE, Case, FINE, FRAME, PRESETS, SCENES, SEEDS};
use common::{Frames, Outcome, distance, edit_weights, mean, plot, simulated, spread};
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::time::Instant;
use yarnfit::candle_core::{DType, Device, Tensor};
use yarnfit::{Cloth, Scene};

fn truth(case: &Case, folder: &Path) -> Outcome<Frames> {
    let path = folder.join(format!("{}-{}-{}.npy", case.preset, case.scene, case.seed));
    if !path.is_file() {
        Tensor::new(simulated(&case.truth()?)?.concat().as_flattened(), &Device::Cpu)?.write_npy(&path)?;
    }
    Ok(Tensor::read_npy(path)?.to_vec1::<f64>()?.as_chunks().0.chunks(FINE * FINE).map(<[_]>::to_vec).collect())
}

/// A square grid's nodes, interpolated to a grid of another side.
fn resampled(nodes: &[[f64; 3]], side: usize) -> Vec<[f64; 3]> {
    let own = nodes.len().isqrt();
    let split = |index: usize| {
        let place = (index * (own - 1)) as f64 / (side - 1) as f64;
        let cell = (place as usize).min(own - 2);
        [(cell, 1.0 + cell as f64 - place), (cell + 1, place - cell as f64)]
    };
    let at = |node: usize, axis: usize| {
        split(node / side)
            .iter()
            .flat_map(|row| split(node % side).map(|column| nodes[row.0 * own + column.0][axis] * row.1 * column.1))
            .sum()
    };
    (0..side * side).map(|node| [0, 1, 2].map(|axis| at(node, axis))).collect()
}

/// The mean squared and absolute error at the nodes of a grid of `compared`, and the seconds a frame.
#[derive(Clone, Copy)]
struct Score([f64; 3]);

fn score(scene: &Scene, truth: &Frames, compared: usize) -> Outcome<Score> {
    let (mut cloth, mut errors) = (Cloth::new(scene)?, Vec::new());
    assert!(cloth.warnings().is_empty() || scene.grid()[0] > COARSE, "{:?}", cloth.warnings());
    for truth in &truth[1..] {
        cloth.step(FRAME)?;
        let nodes: Vec<_> = cloth.shown().0.iter().map(|node| node.map(f64::from)).collect();
        errors.extend(
            resampled(&nodes, compared).into_iter().zip(resampled(truth, compared)).map(|(a, b)| distance(a, b)),
        );
    }
    Ok(Score([mean(errors.iter().map(|error| error * error)), mean(errors), frame_time(scene)?]))
}

/// The seconds that a frame takes, in the quickest of three runs.
fn frame_time(scene: &Scene) -> Outcome<f64> {
    (0..3).try_fold(f64::MAX, |best, _| {
        let (mut cloth, start) = (Cloth::new(scene)?, Instant::now());
        (0..120).try_for_each(|_| cloth.step(FRAME))?;
        Ok(best.min(start.elapsed().as_secs_f64() / 120.0))
    })
}

/// What a network adds to a frame (s), with the physics cut down to one step so that it hardly counts.
fn network_time(case: &Case, weights: &str) -> Outcome<f64> {
    let time =
        |solver: &str| frame_time(&case.scene(13, &[solver, weights, "hybrid.detail=false", "time.substeps=1"])?);
    let mut best = [f64::MAX; 2];
    for _ in 0..50 {
        best = [best[0].min(time("solver='hybrid'")?), best[1].min(time("solver='realtime'")?)];
    }
    Ok(best[0] - best[1])
}

/// Copies of the student with the smaller half of each layer's weights removed, and with 8-bit weights.
fn lighter(student: &Path, folder: &Path) -> Outcome<[(String, PathBuf); 2]> {
    let (pruned, rounded) = (folder.join("pruned.safetensors"), folder.join("8-bit.safetensors"));
    let is_weight = |key: &str| key.starts_with("shift") && key.ends_with("weight");
    edit_weights(student, &pruned, |key, tensor| {
        let middle = common::median(tensor.abs()?.flatten_all()?.to_vec1::<f32>()?.into_iter().map(f64::from));
        if is_weight(key) { &tensor * tensor.abs()?.ge(middle)?.to_dtype(DType::F32)? } else { Ok(tensor) }
    })?;
    edit_weights(student, &rounded, |key, tensor| {
        let unit = f64::from(tensor.abs()?.max_all()?.to_scalar::<f32>()?) / 127.0;
        if is_weight(key) { (tensor / unit)?.round()? * unit } else { Ok(tensor) }
    })?;
    Ok([("student, half pruned".to_owned(), pruned), ("student, 8-bit".to_owned(), rounded)])
}

fn main() -> Outcome {
    let folders: Vec<PathBuf> = std::env::args().skip(1).map(PathBuf::from).collect();
    let folder = folders.first().ok_or("give a folder that `yarnfit train` wrote")?;
    let (kept, student) = (folder.with_file_name("hybrid-truth"), folder.join("hybrid.safetensors"));
    std::fs::create_dir_all(&kept)?;
    let cases = Case::all();
    let truths: Vec<Frames> =
        cases.par_iter().with_max_len(1).map(|case| truth(case, &kept)).collect::<Outcome<_>>()?;
    let scores = |side: usize, more: &[&str], compared: usize| -> Outcome<Vec<Score>> {
        cases.iter().zip(&truths).map(|(case, truth)| score(&case.scene(side, more)?, truth, compared)).collect()
    };
    let total = |scores: &[Score], part: usize| mean(scores.iter().map(|score| score.0[part]));
    let key = |path: &Path| format!("hybrid.weights={path:?}");
    let hybrid = |path: &Path| scores(COARSE, &["solver='hybrid'", "hybrid.detail=false", &key(path)], COARSE);
    let (plain, corrected) = (scores(COARSE, &[], COARSE)?, hybrid(&student)?);

    println!(
        "RMS error of `realtime` (mm), and the share of its squared error that `hybrid` removes (%)\n| | {} |\n|---|---|---|---|",
        SCENES.join(" | ")
    );
    for (preset, (plain, corrected)) in PRESETS.iter().zip(plain.chunks(3 * SEEDS).zip(corrected.chunks(3 * SEEDS))) {
        let cell = |(plain, corrected): (&[Score], &[Score])| {
            let gains: Vec<f64> = plain
                .iter()
                .zip(corrected)
                .map(|(plain, corrected)| 100.0 * (1.0 - corrected.0[0] / plain.0[0]))
                .collect();
            format!("{:.0} mm; {}", 1e3 * total(plain, 0).sqrt(), spread(&gains, 0))
        };
        println!(
            "| {preset} | {} |",
            plain.chunks(SEEDS).zip(corrected.chunks(SEEDS)).map(cell).collect::<Vec<_>>().join(" | ")
        );
    }

    println!(
        "\n| Network | Less squared error | Less absolute error | Its time a frame at 13 × 13 |\n|---|---|---|---|"
    );
    let own = [("teacher".to_owned(), folder.join("teacher.safetensors")), ("student".to_owned(), student.clone())];
    let others = folders[1..].iter().map(|other| (other.display().to_string(), other.join("hybrid.safetensors")));
    for (name, path) in own.into_iter().chain(lighter(&student, &kept)?).chain(others) {
        let (scores, seconds) = (hybrid(&path)?, network_time(&cases[0], &key(&path))?);
        let [squared, absolute] = [0, 1].map(|part| 100.0 * (1.0 - total(&scores, part) / total(&plain, part)));
        println!("| {name} | {squared:.0}% | {absolute:.0}% | {:.0} µs |", 1e6 * seconds);
    }

    let detailed = scores(COARSE, &["solver='hybrid'", &key(&student)], FINE)?;
    let undetailed = scores(COARSE, &["solver='hybrid'", "hybrid.detail=false", &key(&student)], FINE)?;
    let [with, without] = [&detailed, &undetailed].map(|scores| 1e3 * total(scores, 0).sqrt());
    println!("\nAt all fine nodes: {with:.1} mm on the smooth surface, {without:.1} mm on flat cells");

    let point = |scores: &[Score]| (1e3 * total(scores, 2), 1e3 * total(scores, 0).sqrt());
    let finer = [9, 13, 17, 25].iter().map(|&side| Ok(point(&scores(side, &[], COARSE)?))).collect::<Outcome<_>>()?;
    let steps = ["time.substeps=40", "time.substeps=160"]
        .iter()
        .map(|steps| Ok(point(&scores(COARSE, &[steps], COARSE)?)))
        .collect::<Outcome<_>>()?;
    let series = [
        ("realtime, 9 to 25 nodes", finer),
        ("realtime, 9 nodes, more steps", steps),
        ("hybrid, 9 nodes", vec![point(&corrected)]),
    ];
    series.iter().for_each(|(name, points)| println!("{name}: (ms, mm) {points:.3?}"));
    plot(
        Path::new("hybrid-study.png"),
        ["Error against time", "ms a frame", "RMS error (mm)"],
        &series.map(|(name, points)| (name.to_owned(), points)),
    )
}
