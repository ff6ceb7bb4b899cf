//! `fit`, `demo` and `control`, with their progress.

use super::inputs::{SceneSource, load_recordings, load_scene};
use super::interrupt::{INTERRUPTED, stop_flag};
use super::messages::{say, warn};
use super::outputs::{Outcome, Refusal, SUCCESS, claim_folder, print, wrote};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use yarnfit::{ControlOptions, Device, FitOptions, GuessOptions, Progress, Recording, Scene, Solver, Stop, host};

pub fn demo(out: &Path, device: &Device, solver: Option<Solver>) -> Outcome {
    claim_folder(out, host::FIT_FILES)?;
    say("Fitting a 30 × 40 cm denim that is swung by two corners. The recording is simulated by another cloth model,");
    say("with a stretch of 1200 N/m, a bending of 120 µN·m, a shear of 50 N/m and a drag of 0.7 kg/m³.");
    let scene = Scene::from_toml(include_str!("../../fixtures/demo/scene.toml"))?;
    let recording = Recording::from_bytes("take.csv (simulated)", include_bytes!("../../fixtures/demo/take.csv"))?;
    run(
        &scene.with(solver.map(|solver| format!("solver='{solver}'")).as_slice())?.on(device),
        &[recording],
        FitOptions::default(),
        out,
    )
}

pub fn fit(
    source: &SceneSource,
    [recordings, forces]: [&[PathBuf]; 2],
    mut options: FitOptions,
    guess: Option<GuessOptions>,
    out: &Path,
) -> Outcome {
    if !forces.is_empty() && forces.len() != recordings.len() {
        let counts = format!("{} tables for {} takes", forces.len(), recordings.len());
        return Err(Refusal::Usage(format!("--forces: there are {counts}; give one for each, in their order")));
    }
    claim_folder(out, host::FIT_FILES)?;
    let (scene, mut recordings) = (load_scene(source)?, load_recordings(recordings)?);
    for (recording, path) in recordings.iter_mut().zip(forces) {
        *recording = recording.clone().with_grip_forces(path)?;
    }
    if let Some(guess) = guess.map(|options| yarnfit::guess(&scene, &recordings, &options)).transpose()? {
        warn(&guess.warnings);
        say(guess.to_string().trim_end());
        options.other_start = Some(guess.scene);
    }
    run(&scene, &recordings, options, out)
}

pub fn control(source: &SceneSource, out: &Path) -> Outcome {
    claim_folder(out, host::PLAN_FILES)?;
    let (scene, mut options) = (load_scene(source)?, ControlOptions::default());
    options.stop = Some(stop_flag());
    options.progress =
        Some(Arc::new(|iteration, miss| say(format!("iteration {iteration:2}  miss {:.3e} mm", 1e3 * miss))));
    let plan = yarnfit::control(&scene, &options)?;
    conclude(&plan.to_string(), plan.stop, || plan.save(out), &out.join("scene.toml"))
}

/// Prints first, so that the result is not lost if it cannot be saved after all.
fn conclude(text: &str, stop: Stop, save: impl FnOnce() -> yarnfit::Result<()>, main_file: &Path) -> Outcome {
    let printed = print(text.trim_end());
    save()?;
    wrote(main_file, "");
    printed?;
    Ok(if stop == Stop::Interrupted { INTERRUPTED } else { SUCCESS })
}

fn run(scene: &Scene, recordings: &[Recording], mut options: FitOptions, out: &Path) -> Outcome {
    let printed = AtomicUsize::new(0);
    options.stop = Some(stop_flag());
    options.progress = Some(Arc::new(move |progress: &Progress<'_>| {
        for (number, iteration) in
            progress.history.iter().enumerate().skip(printed.swap(progress.history.len(), Ordering::Relaxed))
        {
            let score = match iteration.substeps {
                0 => format!("misfit {:.3e}", iteration.loss),
                _ => format!("loss {:.3e} m²  error {:.3e} mm", iteration.loss, 1e3 * iteration.rms_error),
            };
            say(format!("iteration {number:2}  {score}  ({})", progress.activity));
        }
    }));
    let fit = yarnfit::fit(scene, recordings, &options)?;
    warn(&fit.report.warnings);
    conclude(&fit.report.to_string(), fit.report.stop, || fit.save(out), &out.join("report.html"))
}
