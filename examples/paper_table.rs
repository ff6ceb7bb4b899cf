//! The table of Gong et al. 2022: fits to the first 25 frames of the wind scene, at four sizes.
//!
//! As in the paper, the takes come from the simulator that is fitted, which hides the error of its
//! time step. Give a folder of `wind-<size>.csv` to add the harder fits, to another integrator's runs.

use std::path::{Path, PathBuf};
use yarnfit::{FitOptions, Overrides, Recording, Report, Result, Scene};

const VALUES: [&str; 5] = ["density", "stretch", "bend", "shear", "friction"];
/// The paper's worst error (%) in each value, by size.
const PAPER: [(usize, [f64; 5]); 4] = [
    (5, [2.0, 4.1, 1.1, 5.1, 12.6]),
    (10, [2.1, 3.1, 6.7, 6.8, 9.0]),
    (17, [2.4, 1.1, 6.0, 5.3, 19.6]),
    (25, [3.5, 2.3, 9.2, 8.7, 24.0]),
];

fn cases() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/cases")
}

fn fit(scene: &Scene, take: Recording) -> Result<(Scene, Report)> {
    let mut options = FitOptions::default();
    options.quick = true;
    yarnfit::fit(scene, &[take], &options).map(|fit| (fit.scene, fit.report))
}

fn own_run(scene: &Scene) -> Result<Recording> {
    Recording::from_samples("own run", yarnfit::simulate(scene)?.samples())
}

/// Prints the worst error of each value that one of `reports` determines.
fn print_row(size: usize, name: &str, truth: &Scene, reports: &[Report]) -> Result<()> {
    print!("| {size} × {size} | {name} |");
    for value in VALUES {
        let estimates = reports.iter().rev().map(|report| {
            report.parameters.iter().filter(|(key, estimate)| key.ends_with(value) && estimate.determined)
        });
        let errors = estimates.map(|estimates| {
            estimates.map(|(key, estimate)| Ok(100.0 * (estimate.value / truth.value(key)? - 1.0).abs())).collect()
        });
        match errors
            .collect::<Result<Vec<Vec<f64>>>>()?
            .into_iter()
            .find_map(|errors| errors.into_iter().reduce(f64::max))
        {
            Some(worst) if worst < 0.01 => print!(" {worst:.0e} |"),
            Some(worst) => print!(" {worst:.2} |"),
            None => print!(" not determined |"),
        }
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    let mut guess = Overrides::default();
    guess.material = Some(cases().join("guess.material.toml").display().to_string());
    println!("| Crossings | Worst error (%) | {} |\n|---|---|---|---|---|---|---|", VALUES.join(" | "));
    for (size, paper) in PAPER {
        let path = cases().join(format!("wind-{size}.toml"));
        let (truth, start, as_in_paper) =
            (Scene::load(&path)?, Scene::load_with(&path, &guess)?, ["time.frames=25", "time.substeps=1"]);
        println!("| {size} × {size} | the paper | {} |", paper.map(|error| format!("{error:.1}")).join(" | "));

        // Nothing slips in the wind, so a snag, with the yarns that the wind gave, adds the friction.
        let (fitted, wind) = fit(&start.with(&as_in_paper)?, own_run(&truth.with(&as_in_paper)?)?)?;
        let snag =
            Scene::load(cases().join("snag.toml"))?.with(&["time.substeps=1", "fit.free=['material.friction']"])?;
        let known = wind
            .keys
            .iter()
            .map(|key| Ok(format!("{key}={:?}", if key.ends_with("friction") { &start } else { &fitted }.value(key)?)));
        let slip = fit(&snag.with(&known.collect::<Result<Vec<_>>>()?)?, own_run(&snag)?)?.1;
        print_row(size, "own run", &truth, &[wind, slip])?;

        if let Some(folder) = std::env::args_os().nth(1) {
            let whole = Recording::load(Path::new(&folder).join(format!("wind-{size}.csv")))?;
            let opening = whole
                .samples()
                .filter(|sample| sample.0 < 0.0255)
                .filter_map(|(time, name, at)| Some((time, name, at?)));
            print_row(
                size,
                "another integrator",
                &truth,
                &[fit(&start, Recording::from_samples("opening", opening)?)?.1],
            )?;
        }
    }
    Ok(())
}
