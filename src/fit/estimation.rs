//! The way into a fit.

use super::objective::Objective;
use super::options::FitOptions;
use super::result::Fit;
use super::space::Space;
use super::{course, measured, summary};
use crate::capture::{Recording, Survey};
use crate::error::Result;
use crate::observe::{Dataset, measurements};
use crate::scene::Scene;
use std::sync::Arc;

/// Fits the scene's [free](crate::SceneBuilder::free) values to all `recordings` at once, starting from the scene's.
///
/// The scene's [measurements](crate::SceneBuilder::measured) are fitted too, with or without recordings. Real
/// fabrics then serve as a prior, and a scene that frees nothing gets what the measurements can show.
///
/// # Errors
/// If nothing is free, a recording does not suit the scene, or the scene diverges at its start.
pub fn fit(scene: &Scene, recordings: &[Recording], options: &FitOptions) -> Result<Fit> {
    fit_datasets(scene, &Datasets::new(scene, recordings)?.each(), options)
}

/// Recordings, with as much worked out as is the same for every scene that a fit tries.
pub(super) struct Datasets<'a>(Vec<Box<dyn Dataset + 'a>>);

impl<'a> Datasets<'a> {
    pub fn new(scene: &Scene, recordings: &'a [Recording]) -> Result<Self> {
        let dataset = |recording: &'a Recording| -> Result<Box<dyn Dataset + 'a>> {
            Ok(if recording.clouds.is_some() {
                Box::new(Arc::new(Survey::new(scene, recording)?))
            } else {
                Box::new(recording)
            })
        };
        recordings.iter().map(dataset).collect::<Result<_>>().map(Self)
    }

    pub fn each(&self) -> Vec<&dyn Dataset> {
        self.0.iter().map(|dataset| &**dataset as &dyn Dataset).collect()
    }
}

/// [`fit`] for data of any kinds.
pub(super) fn fit_datasets(scene: &Scene, fitted: &[&dyn Dataset], options: &FitOptions) -> Result<Fit> {
    let validation = Datasets::new(scene, &options.validation)?;
    let held_out = validation.each();
    if !scene.spec.measured.is_empty() {
        return measured::fit(scene, fitted, &held_out, options);
    }
    let (scene, _) = &scene.with_variables(&scene.spec.fit.free)?;
    let space = Space::new(scene)?;
    let objective = Objective::new(scene, &space, fitted, options.stop.as_deref())?;
    // What is wrong with a recording is said before the long work.
    measurements(scene, &held_out)?;
    summary::summarise(course::run(objective, options)?, &held_out, None, options)
}
