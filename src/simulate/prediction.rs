//! A take's markers, or the cloth behind its clouds, as a scene predicts them.

use crate::capture::{CloudTake, Recording, Take};
use crate::error::{Error, Result, suggestion};
use crate::observe::Observation;
use crate::realtime::{self, Tracker, TrackerOptions, following};
use crate::rollout::Setup;
use crate::scene::Scene;

/// What to observe in a take of point clouds.
const CLOUDS: &str = "clouds";

/// Predicts a take's cloth markers at the take's times, in metres with Z up. Only its opening
/// frames and the markers that grips follow are used. For a take of point clouds, each node is a marker.
///
/// # Errors
/// If the recording does not suit the scene, or the run diverges.
pub fn predict(scene: &Scene, recording: &Recording) -> Result<Recording> {
    if let Some(take) = CloudTake::of(scene, recording)? {
        return of_clouds(scene, &take, None);
    }
    let take = Take::new(scene, recording)?;
    let tracks = &take.tracks;
    let (positions, warnings) = if scene.spec.method().is_implicit() {
        let setup = Setup::new(scene, &[], take.experiment.clone())?;
        let (steps, outputs) = setup.observe(tracks, tracks.end(), None)?;
        (
            tracks.forecast(&tracks.prediction(&outputs)),
            steps.shortfall().into_iter().chain(setup.take_unrest()).collect(),
        )
    } else {
        realtime::forecast(following(scene, &take.experiment)?, &take, None)?
    };
    Ok(tracks.recording(&positions, warnings))
}

fn of_clouds(scene: &Scene, take: &CloudTake, tracker: Option<Tracker>) -> Result<Recording> {
    let distances = &take.distances;
    let (shapes, warnings) = if scene.spec.method().is_implicit() {
        let setup = Setup::new(scene, &[], take.experiment.clone())?;
        let (steps, outputs) = setup.observe(distances, distances.timing().end, None)?;
        (distances.shapes(&outputs), steps.shortfall().into_iter().chain(setup.take_unrest()).collect())
    } else {
        realtime::forecast_shapes(following(scene, &take.experiment)?, take, tracker)?
    };
    Ok(distances.recording(&shapes, |node| scene.spec.topology().marker_name(node), warnings))
}

/// Like [`predict`], with a real-time solver whose [`Tracker`] sees the `observed` markers throughout.
/// Of a take of point clouds, it observes `"clouds"`.
///
/// # Errors
/// As [`predict`]; or if the take has no such marker, or the solver is an implicit one.
pub fn track(
    scene: &Scene,
    recording: &Recording,
    observed: &[impl AsRef<str>],
    options: &TrackerOptions,
) -> Result<Recording> {
    if scene.spec.method().is_implicit() {
        return Err(scene.blame("solver", "only a real-time solver can observe markers; use `realtime` or `hybrid`"));
    }
    if recording.clouds.is_some() && observed.iter().any(|wanted| wanted.as_ref() != CLOUDS) {
        return Err(Error::input(&recording.name, format!("there are no markers on the cloth; observe `{CLOUDS}`")));
    }
    if let Some(take) = CloudTake::of(scene, recording)? {
        return of_clouds(scene, &take, Some(Tracker::new(scene, options)?).filter(|_| !observed.is_empty()));
    }
    let take = Take::new(scene, recording)?;
    let names: Vec<&String> = take.tracks.markers.iter().map(|marker| &marker.name).collect();
    let mut is_seen = vec![false; names.len()];
    for wanted in observed.iter().map(AsRef::as_ref) {
        let Some(marker) = names.iter().position(|name| *name == wanted) else {
            let problem = format!("there is no cloth marker `{wanted}`; {}", suggestion(wanted, &names));
            return Err(Error::input(&take.tracks.name, problem));
        };
        is_seen[marker] = true;
    }
    let tracker = Some((Tracker::new(scene, options)?, &is_seen[..]));
    let (positions, warnings) = realtime::forecast(following(scene, &take.experiment)?, &take, tracker)?;
    Ok(take.tracks.recording(&positions, warnings))
}
