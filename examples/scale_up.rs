//! Fits a 5 × 5 swatch, and predicts a larger one with the material.
//!
//! `scale_up` predicts the 10 × 10 reference run; `scale_up 25 wind-25.csv` predicts that file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use yarnfit::{FitOptions, Overrides, Recording, Result, Scene};

fn main() -> Result<()> {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/cases");
    let size = std::env::args().nth(1).unwrap_or("10".to_owned());
    let take =
        Recording::load(std::env::args_os().nth(2).map_or(cases.join(format!("wind-{size}.csv")), PathBuf::from))?;

    let mut guess = Overrides::default();
    guess.material = Some(cases.join("guess.material.toml").display().to_string());
    let small = Scene::load_with(cases.join("wind-5.toml"), &guess)?;
    let fit = yarnfit::fit(&small, &[Recording::load(cases.join("wind-5.csv"))?], &FitOptions::default())?;
    println!("{}\n", fit.report);

    let values: Vec<String> =
        fit.report.parameters.iter().map(|(key, estimate)| format!("{key}={:?}", estimate.value)).collect();
    let prediction = yarnfit::predict(&Scene::load(cases.join(format!("wind-{size}.toml")))?.with(&values)?, &take)?;
    let square = |a: [f64; 3], b: [f64; 3]| (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>();
    let (mut starts, mut error, mut motion) = (HashMap::new(), 0.0, 0.0);
    for ((_, marker, recorded), (.., predicted)) in take.samples().zip(prediction.samples()) {
        let Some((recorded, predicted)) = recorded.zip(predicted) else { continue };
        error += square(recorded, predicted);
        motion += square(recorded, *starts.entry(marker).or_insert(recorded));
    }
    println!("{size} × {size} is predicted to {:.2}% of its motion.", 100.0 * (error / motion).sqrt());
    Ok(())
}
