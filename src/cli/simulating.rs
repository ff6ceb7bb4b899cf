//! `simulate`, by itself or along a take.

use super::inputs::{SceneSource, load_scene};
use super::messages::warn;
use super::outputs::{
    Format, Outcome, Refusal, SUCCESS, check_distinct, check_extension, claim_file, print, save_recording, wrote,
};
use std::path::Path;
use yarnfit::{Bitmap, Recording, Relief, ReliefOptions, Trajectory};

pub fn simulate(
    source: &SceneSource,
    along: Option<&Path>,
    relief: Option<(Bitmap, ReliefOptions)>,
    out: &Path,
    [forces, state]: [Option<&Path>; 2],
) -> Outcome {
    let format = Format::of(out)?;
    if relief.is_some() && format.is_table() {
        return Err(Refusal::Usage(
            "--relief: a CSV or an array holds the coarse nodes only; write a picture or OBJ frames".to_owned(),
        ));
    }
    forces.iter().try_for_each(|forces| check_extension(forces, &["csv"]))?;
    [forces, state].into_iter().flatten().try_for_each(claim_file)?;
    check_distinct([Some(out), forces, state].into_iter().flatten())?;
    let scene = load_scene(source)?;
    format.claim(out, &scene)?;
    let recording = along.map(Recording::load).transpose()?;
    let scene = if forces.is_some() { scene.sensing() } else { scene };
    let relief = relief.map(|(sample, options)| Relief::of_scene(&scene, &sample, &options)).transpose()?;
    let trajectory = match &recording {
        Some(recording) if format.is_table() => {
            save_prediction(&yarnfit::predict(&scene, recording)?, out)?;
            if forces.is_some() {
                save_beside(&yarnfit::simulate_along(&scene, recording)?, forces, None)?;
            }
            return Ok(SUCCESS);
        }
        Some(recording) => yarnfit::simulate_along(&scene, recording)?,
        None => yarnfit::simulate(&scene)?,
    };
    let trajectory = relief.iter().try_fold(trajectory, Trajectory::with_relief)?;
    warn(trajectory.warnings());
    format.save(&trajectory, out)?;
    wrote(out, &format!(" (frames: {}, steps a frame: {})", trajectory.frames().len(), trajectory.substeps()));
    save_beside(&trajectory, forces, state)?;
    print_error(trajectory.prediction_error())
}

fn print_error(error: Option<f64>) -> Outcome {
    error.map_or(Ok(SUCCESS), |error| print(&format!("The take is predicted to {:.3} mm RMS.", 1e3 * error)))
}

fn save_prediction(prediction: &Recording, out: &Path) -> Outcome {
    warn(prediction.warnings());
    save_recording(prediction, out)?;
    wrote(out, "");
    print_error(prediction.prediction_error())
}

/// Writes what else of a run was asked for.
fn save_beside(trajectory: &Trajectory, forces: Option<&Path>, state: Option<&Path>) -> Outcome {
    if let Some(path) = forces {
        trajectory.save_grip_loads(path)?;
        wrote(path, "");
    }
    if let Some(path) = state {
        trajectory.save_state(path)?;
        wrote(path, "");
    }
    Ok(SUCCESS)
}

pub fn track(source: &SceneSource, take: &Path, observed: &[String], gain: f64, out: &Path) -> Outcome {
    check_extension(out, &["csv", "npy"])?;
    claim_file(out)?;
    let options = yarnfit::TrackerOptions { gain: yarnfit::Gain::Fixed(gain), ..Default::default() };
    save_prediction(&yarnfit::track(&load_scene(source)?, &Recording::load(take)?, observed, &options)?, out)
}
