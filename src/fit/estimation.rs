//! The way into a fit.

use super::objective::Objective;
use super::options::FitOptions;
use super::result::Fit;
use super::space::Space;
use super::{course, measured, summary};
use crate::capture::Recording;
use crate::error::Result;
use crate::observe::{Dataset, measurements};
use crate::scene::Scene;

/// Fits the scene's [free](crate::SceneBuilder::free) values to all `recordings` at once, starting from the scene's.
///
/// The scene's [measurements](crate::SceneBuilder::measured) are fitted too, with or without recordings. Real
/// fabrics then serve as a prior, and a scene that frees nothing gets what the measurements can show.
///
/// # Errors
/// If nothing is free, a recording does not suit the scene, or the scene diverges at its start.
pub fn fit(scene: &Scene, recordings: &[Recording], options: &FitOptions) -> Result<Fit> {
    fit_datasets(scene, &datasets(recordings), options)
}

pub(super) fn datasets(recordings: &[Recording]) -> Vec<&dyn Dataset> {
    recordings.iter().map(|recording| recording as &dyn Dataset).collect()
}

/// [`fit`] for data of any kinds.
pub(super) fn fit_datasets(scene: &Scene, fitted: &[&dyn Dataset], options: &FitOptions) -> Result<Fit> {
    if !scene.spec.measured.is_empty() {
        return measured::fit(scene, fitted, &datasets(&options.validation), options);
    }
    let (scene, _) = &scene.with_variables(&scene.spec.fit.free)?;
    let space = Space::new(scene)?;
    let objective = Objective::new(scene, &space, fitted, options.stop.as_deref())?;
    let held_out = datasets(&options.validation);
    // What is wrong with a recording is said before the long work.
    measurements(scene, &held_out)?;
    summary::summarise(course::run(objective, options)?, &held_out, None, options)
}
