//! The comparison of Gong et al. 2022. A blend of two yarns in the wind is fitted on its first 5, 10 and
//! 25 frames and scored on all 50: the yarn model by gradients, the sheet model by gradients, and the yarn
//! model by Bayesian optimisation. The take is another integrator's. Writes `paper-comparison.png`.

mod common;

use common::{Frames, Outcome, plot, simulated, squared_error};
use optimizer::parameter::{FloatParam, Parameter};
use optimizer::sampler::gp::GpSampler;
use optimizer::{Direction, Study, Trial};
use std::path::Path;
use yarnfit::{FitOptions, Overrides, Recording, Scene};

/// Rollouts for Bayesian optimisation, which searches within a factor of 2.5 of the start.
const TRIALS: usize = 150;
const REACH: f64 = 2.5;

fn by_gradients(start: &Scene, take: &Recording, frames: usize) -> Outcome<(Scene, usize)> {
    let opening = take.samples().filter(|sample| sample.0 < 1e-3 * (frames as f64 + 0.5));
    let opening = Recording::from_samples("opening", opening.filter_map(|(time, name, at)| Some((time, name, at?))))?;
    let mut options = FitOptions::default();
    options.quick = true;
    Ok(yarnfit::fit(start, &[opening], &options).map(|fit| (fit.scene, fit.rollouts))?)
}

fn by_bayes(start: &Scene, truth: &Frames, frames: usize) -> Outcome<(Scene, usize)> {
    let shifts: Vec<FloatParam> = start.free_keys().iter().map(|_| FloatParam::new(-REACH.ln(), REACH.ln())).collect();
    let scene = |shifts: Vec<f64>| -> Outcome<Scene> {
        let set = start
            .free_keys()
            .iter()
            .zip(shifts)
            .map(|(key, shift)| Ok(format!("{key}={:?}", start.value(key)? * shift.exp())));
        Ok(start.with(&set.collect::<Outcome<Vec<_>>>()?)?)
    };
    let study: Study<f64> = Study::with_sampler(Direction::Minimize, GpSampler::with_seed(0));
    study.optimize(TRIALS, |trial: &mut Trial| -> Outcome<f64> {
        let scene = scene(shifts.iter().map(|shift| shift.suggest(trial)).collect::<Result<_, _>>()?)?;
        Ok(squared_error(&simulated(&scene.with(&[format!("time.frames={frames}")])?)?, truth).ln())
    })?;
    let best = study.best_trial()?;
    Ok((scene(shifts.iter().filter_map(|shift| best.get(shift)).collect())?, TRIALS))
}

fn main() -> Outcome {
    let (cases, mut guess) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/cases"), Overrides::default());
    guess.material = Some(cases.join("guess.material.toml").display().to_string());
    let yarns = Scene::load_with(cases.join("wind-5.toml"), &guess)?.with(&["time.frames=50", "time.substeps=8"])?;
    // A sheet cannot tell two yarns apart, and gets a value for each direction instead.
    let sheet = yarns.sheet();
    let sheet = yarns.with(&[
        "solver='sheet'".to_owned(),
        format!(
            "material={{radius=5e-4, fabric={{weight={:?}, threads_per_cm=10, stretch={:?}, bend={:?}, shear={:?}}}}}",
            1e3 * sheet.weight, sheet.stretch, sheet.bend, sheet.shear
        ),
        "fit.free=['material.fabric.weight', 'material.fabric.stretch', 'material.fabric.bend', 'material.fabric.shear']".to_owned(),
    ])?;
    let take = Recording::load(cases.join("wind-5.csv"))?;
    let mut samples: Vec<_> = take.samples().filter_map(|(time, name, at)| Some((time, name, at?))).collect();
    samples.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)));
    let truth: Frames = samples.chunks(25).map(|frame| frame.iter().map(|sample| sample.2).collect()).collect();

    println!(
        "RMS error over 50 frames (µm), and rollouts\n| Fitted on | 5 frames | 10 frames | 25 frames |\n|---|---|---|---|"
    );
    let mut series = Vec::new();
    for (name, start) in
        [("yarns, gradients", &yarns), ("sheet, gradients", &sheet), ("yarns, Bayesian optimisation", &yarns)]
    {
        let mut points = Vec::new();
        print!("| {name} |");
        for frames in [5, 10, 25] {
            let (fitted, rollouts) = if name.contains("Bayes") {
                by_bayes(start, &truth, frames)?
            } else {
                by_gradients(start, &take, frames)?
            };
            let error = 1e6 * squared_error(&simulated(&fitted)?, &truth).sqrt();
            points.push((frames as f64, error));
            print!(" {error:.1} ({rollouts}) |");
        }
        println!();
        series.push((name.to_owned(), points));
    }
    plot(
        Path::new("paper-comparison.png"),
        ["A blend in the wind", "frames fitted", "RMS error over 50 frames (µm)"],
        &series,
    )
}
