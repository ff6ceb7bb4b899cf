//! The hybrid solver against a grid four times as fine, on scenes and fabrics that training never saw. Prints the
//! tables of `docs/studies.md`, and writes `hybrid-study.png`.
//!
//! Usage: `hybrid_study [WEIGHTS]`. The fine runs take minutes, and are kept in `hybrid-truth`.

#[path = "common/hybrid_cases.rs"]
mod cases;
mod common;

use cases::{COARSE, Case, FINE, FRAME, Frames, SCENES, compared, flapping, squared_error, worst_strain};
use common::{Outcome, mean, median, plot};
use rayon::prelude::*;
use std::time::Instant;
use yarnfit::{Cloth, Scene};

/// The grids of the plot. From the last of them on, `realtime` alone is run, to find one that takes as long as `hybrid`.
const SIDES: [usize; 4] = [9, 13, 17, COARSE];
const RIVALS: [usize; 3] = [27, 29, 31];
/// A scene is chaotic if 3% more bending stiffness moves a fine cloth by this share of the plain solver's error.
const CHAOTIC: f64 = 1.0 / 3.0;

/// What `find` gives, or gave in an earlier run.
fn kept<T: serde::Serialize + serde::de::DeserializeOwned>(case: &Case, find: impl Fn() -> Outcome<T>) -> Outcome<T> {
    let path = format!("hybrid-truth/{}-{}.json", case.scene, case.fabric);
    if !std::fs::exists(&path)? {
        std::fs::write(&path, serde_json::to_string(&find()?)?)?;
    }
    Ok(serde_json::from_str(&std::fs::read_to_string(path)?)?)
}

/// With the squared distance (m²) by which a small change of the material moves a grid half as fine.
fn truth(case: &Case) -> Outcome<(Frames, f64)> {
    let half = case.truth(FINE / 2 + 1)?;
    let stiffer = half.with(&[format!("material.fabric.bend={:?}", half.sheet().bend.map(|bend| 1.03 * bend))])?;
    Ok((compared(&case.truth(FINE)?)?, squared_error(&compared(&half)?, &compared(&stiffer)?)))
}

/// A run's squared error (m²), and its seconds a frame.
#[derive(Clone, Copy)]
struct Score {
    error: f64,
    time: f64,
}

fn score(scene: &Scene, truth: &Frames) -> Outcome<Score> {
    let (mut cloth, start) = (Cloth::new(scene)?, Instant::now());
    truth[1..].iter().try_for_each(|_| cloth.step(FRAME))?;
    let time = start.elapsed().as_secs_f64() / (truth.len() - 1) as f64;
    Ok(Score { error: squared_error(&compared(scene)?, truth), time })
}

struct Row {
    case: Case,
    is_chaotic: bool,
    /// `realtime` and `hybrid`: on each of [`SIDES`], on triangles, and their worst strains.
    grids: Vec<[Score; 2]>,
    triangles: [f64; 2],
    strains: [f64; 2],
    /// The least error of a `realtime` grid that is no slower than `hybrid`.
    rival: f64,
}

fn both<T>(find: impl Fn(&str) -> Outcome<T>) -> Outcome<[T; 2]> {
    Ok([find("realtime")?, find("hybrid")?])
}

fn row(case: Case, weights: &[String]) -> Outcome<Row> {
    let (truth, scatter) = kept(&case, || truth(&case))?;
    let on_grid = |side: usize, solver: &str| case.scene(side, solver)?.with(weights);
    let grids: Vec<[Score; 2]> =
        SIDES.iter().map(|&side| both(|solver| score(&on_grid(side, solver)?, &truth))).collect::<Outcome<_>>()?;
    let [plain, hybrid] = grids[SIDES.len() - 1];
    let rivals: Vec<Score> =
        RIVALS.iter().map(|&side| score(&on_grid(side, "realtime")?, &truth)).collect::<Outcome<_>>()?;
    Ok(Row {
        is_chaotic: scatter > CHAOTIC.powi(2) * plain.error,
        triangles: both(|solver| Ok(squared_error(&compared(&case.garment(solver)?.with(weights)?)?, &truth)))?,
        strains: both(|solver| Ok(worst_strain(&on_grid(COARSE, solver)?)?))?,
        rival: rivals
            .iter()
            .filter(|rival| rival.time <= hybrid.time)
            .map(|rival| rival.error)
            .fold(plain.error, f64::min),
        case,
        grids,
    })
}

fn print_line(name: &str, rows: &[&Row]) {
    let rms = |of: &dyn Fn(&Row) -> f64| 1e3 * mean(rows.iter().map(|row| of(row))).sqrt();
    let [plain, hybrid] = [0, 1].map(|solver| rms(&|row| row.grids[SIDES.len() - 1][solver].error));
    let [on_triangles, corrected] = [0, 1].map(|solver| rms(&|row| row.triangles[solver]));
    let rival = rms(&|row| row.rival);
    println!(
        "| {name} | {plain:.1} | {rival:.1} | {hybrid:.1} | {:.2} | {on_triangles:.1} | {corrected:.1} |",
        (hybrid / rival).powi(2)
    );
}

fn print_calm(rows: &[Row]) -> Outcome {
    println!(
        "| RMS error (mm) | `realtime` | At equal time | `hybrid` | Squared, as a share | Triangles: `realtime` | `hybrid` |"
    );
    for row in rows {
        print_line(
            &format!("{} of {}{}", row.case.scene, row.case.fabric, if row.is_chaotic { ", chaotic" } else { "" }),
            &[row],
        );
    }
    for scene in SCENES {
        print_line(scene, &rows.iter().filter(|row| row.case.scene == scene).collect::<Vec<_>>());
    }
    print_line("All", &rows.iter().collect::<Vec<_>>());
    print_line("All that are not chaotic", &rows.iter().filter(|row| !row.is_chaotic).collect::<Vec<_>>());
    let at_coarse = || rows.iter().map(|row| (row, row.grids[SIDES.len() - 1]));
    println!("Median share: {:.2}", median(at_coarse().map(|(row, [_, hybrid])| hybrid.error / row.rival)));
    println!(
        "Median time over `realtime`'s: {:.2}",
        median(at_coarse().map(|(_, [plain, hybrid])| hybrid.time / plain.time))
    );
    println!("Worst strains: {:.3?}", rows.iter().map(|row| row.strains).collect::<Vec<_>>());
    let series = [0, 1].map(|solver| {
        let over_rows = |side: usize, of: fn(Score) -> f64| mean(rows.iter().map(|row| of(row.grids[side][solver])));
        let point =
            |side| (1e3 * over_rows(side, |score| score.time), 1e3 * over_rows(side, |score| score.error).sqrt());
        (format!("{}, 9 to 25 nodes", ["realtime", "hybrid"][solver]), (0..SIDES.len()).map(point).collect::<Vec<_>>())
    });
    println!("(ms, mm): {series:.2?}");
    plot("hybrid-study.png".as_ref(), ["Error against time", "ms a frame", "RMS error (mm)"], &series)
}

fn main() -> Outcome {
    let weights: Vec<String> = std::env::args().skip(1).map(|path| format!("hybrid.weights={path:?}")).collect();
    std::fs::create_dir_all("hybrid-truth")?;
    // All at once first, since the timed runs have to be alone.
    Case::calm().par_iter().with_max_len(1).try_for_each(|case| kept(case, || truth(case)).map(drop))?;
    print_calm(&Case::calm().into_iter().map(|case| row(case, &weights)).collect::<Outcome<Vec<_>>>()?)?;
    println!("| Flag: frequency (Hz), amplitude (m), drag (N) | Fine | `realtime` | `hybrid` |");
    Case::flags().par_iter().try_for_each(|case| {
        let fine = kept(case, || Ok(flapping(&case.truth(FINE)?)?))?;
        let [plain, hybrid] = both(|solver| Ok(flapping(&case.scene(COARSE, solver)?.with(&weights)?)?))?;
        println!("| {} | {fine:.3?} | {plain:.3?} | {hybrid:.3?} |", case.fabric);
        Ok(())
    })
}
