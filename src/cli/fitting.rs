//! `fit` and `demo`, with their progress and Ctrl-C.

use super::arguments::SceneSource;
use super::outputs::{check_output, print, warn};
use super::{Outcome, load_recordings, load_scene};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;
use yarnfit::{Device, FitOptions, Progress, Recording, Scene, Stop};

/// What shells report for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub fn demo(out: &Path, device: &Device) -> Outcome {
    check_output(out, true, [])?;
    eprintln!("Fitting a 5 × 5 swatch in the wind. The recording is simulated, by a separate integrator.");
    let scene = Scene::from_toml(include_str!("../../fixtures/demo/scene.toml"))?;
    let recording = Recording::from_bytes("wind-5.csv (simulated)", include_bytes!("../../fixtures/cases/wind-5.csv"))?;
    run(&scene.on(device), &[recording], FitOptions::default(), out)
}

pub fn fit(source: &SceneSource, recordings: &[PathBuf], options: FitOptions, out: &Path) -> Outcome {
    let scene = load_scene(source)?;
    check_output(out, true, [])?;
    if out.is_dir() {
        let named = scene.material_file();
        for name in ["scene.toml", "material.toml"] {
            check_output(&out.join(name), false, named.into_iter().chain([source.path.as_path()]))?;
        }
    }
    run(&scene, &load_recordings(recordings)?, options, out)
}

/// The first Ctrl-C raises the flag; a second ends the program at once.
fn stop_on_ctrl_c() -> Arc<AtomicBool> {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&stop);
    let handler = ctrlc::set_handler(move || {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
    warn(handler.err().map(|error| format!("Ctrl-C will not keep the result so far ({error})")).as_slice());
    stop
}

fn run(scene: &Scene, recordings: &[Recording], mut options: FitOptions, out: &Path) -> Outcome {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(120));
    let (shown, printed) = (spinner.clone(), AtomicUsize::new(0));
    options.stop = Some(stop_on_ctrl_c());
    options.progress = Some(Arc::new(move |progress: &Progress<'_>| {
        shown.set_message(progress.activity.to_owned());
        for (number, iteration) in
            progress.history.iter().enumerate().skip(printed.swap(progress.history.len(), Ordering::Relaxed))
        {
            let (loss, error) = (iteration.loss, 1e3 * iteration.rms_error);
            shown.suspend(|| {
                eprintln!("iteration {number:2}  loss {loss:.3e} m²  error {error:.3e} mm  ({})", progress.activity)
            });
        }
    }));
    let fit = yarnfit::fit(scene, recordings, &options);
    spinner.finish_and_clear();
    let fit = fit?;
    warn(&fit.report.warnings);
    // Printed first, so that the values are not lost if the folder cannot be written after all.
    let printed = print(fit.report.to_string().trim_end());
    fit.save(out)?;
    printed?;
    eprintln!("wrote {}", out.join("report.html").display());
    Ok(if fit.report.stop == Stop::Interrupted { ExitCode::from(INTERRUPTED) } else { ExitCode::SUCCESS })
}
