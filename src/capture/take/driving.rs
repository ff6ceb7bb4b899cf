//! What takes of markers and of clouds share: cleaning the recording, and the grips' paths through its markers.

use super::forces::GripForces;
use super::opening::departure;
use super::pose;
use super::sites::{Site, cell_of, is_called};
use crate::capture::recording::{Conversion, Recording};
use crate::error::{Error, Result, suggestion};
use crate::geometry::Point;
use crate::observe::Measurement;
use crate::scene::{Scene, Spec};
use crate::solver::{Drive, Path, Placement};
use std::sync::Arc;

/// Frames that one take may span, gaps included.
const MOST_FRAMES: f64 = 1e7;
/// A jaw has its whole tilt when it has moved by so many times its reach.
const TILTED_AFTER: f64 = 3.0;
/// The share of the time before a grip moves that is trusted to be rest.
pub(in crate::capture) const REST_MARGIN: f64 = 0.8;

/// The recording in metres and seconds with Z up, repaired and smoothed as the scene asks.
pub(in crate::capture) fn cleaned(scene: &Scene, recording: &Recording) -> Result<Recording> {
    let (spec, settings) = (&scene.spec, &scene.spec.recording);
    if spec.cloth.saved.is_some() {
        return Err(
            scene.blame("cloth.start", "names a file, but a take has its own start; use \"flat\" or \"settled\"")
        );
    }
    let rate = settings.rate.or(spec.time.frame.map(f64::recip));
    if !recording.has_times && rate.is_none() {
        let lack = if recording.clouds.is_some() { "the folder has no times.csv" } else { "the file gives no times" };
        return Err(Error::input(&recording.name, format!("{lack}; set recording.rate to its frames a second")));
    }
    // One sample a second may be a slow test. At fewer, a cloth that moves would take days to simulate for nothing.
    let is_slow = spec.time.is_static || spec.time.frame.is_some_and(|frame| frame >= 1.0);
    if let Some((_, doubt)) = recording.doubt_of_time_unit().filter(|&(interval, _)| interval >= 2.0 && !is_slow) {
        return Err(Error::input(&recording.name, doubt));
    }
    let up = settings.up.or(recording.usual_up);
    let mut cleaned = recording.converted(&Conversion { unit: settings.unit, up, rate, ..Conversion::default() })?;
    if let Some(up) = up.filter(|_| settings.up.is_none()) {
        cleaned.warnings.push(format!(
            "read with {up} up, as this {} file has it; set recording.up if it is not",
            recording.format
        ));
    }
    if settings.repair.unwrap_or(true) && !cleaned.tracks.is_empty() {
        let is_followed = |name: &str| spec.followed().any(|followed| followed == name);
        cleaned.repair(spec.extent(), |name| {
            cell_of(name).is_some() || settings.markers.contains_key(name) || is_followed(name)
        });
    }
    if let Some(time_constant) = settings.smoothing.filter(|&time_constant| time_constant > 0.0) {
        cleaned.tracks.iter_mut().for_each(|track| track.smooth_exponentially(time_constant));
    }
    Ok(cleaned)
}

/// The track that is `wanted`: by name, or by its place in the markers' grid.
fn followed_track(wanted: &str, recording: &Recording, sites: &[Option<Site>]) -> Result<usize> {
    let names: Vec<&str> = recording.tracks.iter().map(|track| track.name.as_str()).collect();
    let fail = |problem: String| Error::input(&recording.name, format!("the scene follows `{wanted}`, {problem}"));
    let track = (names.iter().position(|name| *name == wanted))
        .or_else(|| names.iter().position(|name| name.rsplit(':').next().is_some_and(|name| is_called(name, wanted))))
        .or_else(|| {
            cell_of(wanted)
                .and_then(|cell| sites.iter().position(|site| site.is_some_and(|site| site.cell == Some(cell))))
        })
        .ok_or_else(|| fail(format!("which this recording does not have; {}", suggestion(wanted, &names))))?;
    recording.tracks[track]
        .seen()
        .next()
        .map(|_| track)
        .ok_or_else(|| fail("which is hidden in every frame; follow another".to_owned()))
}

/// Refuses a take whose `first` and `last` times are too many frames apart.
pub(in crate::capture) fn check_span(name: &str, [first, last]: [f64; 2], frame: f64) -> Result<()> {
    if (last - first) / frame <= MOST_FRAMES {
        return Ok(());
    }
    let problem = format!("its times run from {first} to {last} s, past the limit of 10 million frames of {frame} s");
    Err(Error::input(name, format!("{problem}; check the time column and its unit")))
}

/// A take's `measurement`, and that of the grips' forces if its `recording` has them.
pub(in crate::capture) fn with_forces(measurement: Measurement, recording: &Recording) -> Result<Vec<Measurement>> {
    let Some(log) = &recording.forces else { return Ok(vec![measurement]) };
    let Measurement { scene, experiment, observation } = &measurement;
    let forces = GripForces::new(&scene.spec, log, experiment, observation.timing())?;
    let of_forces =
        Measurement { scene: scene.sensing(), experiment: experiment.clone(), observation: Arc::new(forces) };
    Ok(vec![measurement, of_forces])
}

/// The rotation vector of a jaw that takes a `path`. It comes to its `tilt` as it leaves its place, slowly enough for what it
/// holds within this `reach` (m) to stay clear of a table.
fn tilting(path: &[(f64, Point)], tilt: Point, reach: f64, delay: f64) -> Path {
    let mut share: f64 = 0.0;
    let sample = |&(time, position): &(f64, Point)| {
        share = share.max((position - path[0].1).norm() / (TILTED_AFTER * reach)).min(1.0);
        (time + delay, tilt * share * share * (3.0 - 2.0 * share))
    };
    Path::through(&path.iter().map(sample).collect::<Vec<_>>())
}

/// The markers that a scene's movers follow.
pub(in crate::capture) struct Followed<'a> {
    recording: &'a Recording,
    sites: &'a [Option<Site>],
    /// For each mover, its track and that track's smoothed samples.
    pub tracks: Vec<Option<usize>>,
    paths: Vec<Option<Vec<(f64, Point)>>>,
    /// Those tracks, and the ones that give grips their turns.
    pub all: Vec<usize>,
}

impl<'a> Followed<'a> {
    /// `sites` has those of the tracks that are on the cloth.
    pub fn new(spec: &Spec, recording: &'a Recording, sites: &'a [Option<Site>]) -> Result<Self> {
        let find = |wanted: &str| followed_track(wanted, recording, sites);
        let tracks = spec.movers().map(|motion| motion.marker().map(find).transpose()).collect::<Result<Vec<_>>>()?;
        let paths = tracks.iter().map(|track| track.map(|track| recording.tracks[track].denoised())).collect();
        Ok(Self { recording, sites, tracks, paths, all: spec.followed().map(find).collect::<Result<_>>()? })
    }

    pub fn is_empty(&self) -> bool {
        self.tracks.iter().all(Option::is_none)
    }

    /// When the first of them begins to move, for a cloth of this `size` (m).
    pub fn departure(&self, size: f64) -> Option<f64> {
        self.paths.iter().flatten().filter_map(|path| departure(path, 5e-3 * size)).min_by(f64::total_cmp)
    }

    /// Keeps each in one place up to the end of a rest (s), if there is one. A grip moves from where
    /// its path begins, so the noise of that one sample would stay with it for good.
    pub fn hold_still(&mut self, rest_end: Option<f64>) {
        for (path, &track) in self.paths.iter_mut().flatten().zip(self.tracks.iter().flatten()) {
            let Some((end, rest)) =
                rest_end.and_then(|end| Some((end, self.recording.tracks[track].median_until(end)?)))
            else {
                continue;
            };
            path.iter_mut().take_while(|(time, _)| *time <= end).for_each(|(_, position)| *position = rest);
        }
    }

    /// For a run from the time `start` (s), with no grip turned by its markers.
    pub fn drive(&self, spec: &Spec, start: f64) -> Drive {
        let mut drive = Drive::of(spec, start);
        drive.follow(self.paths.iter().map(|path| path.as_deref().map(Path::through)));
        drive
    }

    /// With those turns, for a cloth that starts in this `placement`.
    pub fn drive_with_poses(&self, spec: &Spec, start: f64, placement: &Placement) -> Result<Drive> {
        let (mut drive, find) = (self.drive(spec, start), |wanted| followed_track(wanted, self.recording, self.sites));
        for (index, grip) in spec.grips.iter().enumerate() {
            let Some(first) = self.tracks[index].filter(|_| grip.pose.is_some() || grip.tilt.is_some()) else {
                continue;
            };
            let (points, (nodes, _)) = (placement.points(spec), spec.hold_of(index));
            let centre = nodes.iter().map(|&node| points[node]).sum::<Point>() / nodes.len() as f64;
            if let Some((tilt, path)) = grip.tilt.zip(self.paths[index].as_deref()) {
                let reach = nodes.iter().map(|&node| (points[node] - centre).norm()).fold(0.0, f64::max);
                drive.follow_turn(index, tilting(path, tilt.into(), reach, spec.recording.delay));
            }
            let Some([second, third]) = &grip.pose else { continue };
            let markers = [first, find(second)?, find(third)?].map(|track| self.recording.tracks[track].denoised());
            let fail = |problem| {
                Error::input(&self.recording.name, format!("the three markers that grip[{index}] follows {problem}"))
            };
            drive.follow_pose(index, pose::paths(markers, centre, spec.recording.delay).map_err(fail)?);
        }
        Ok(drive)
    }
}
