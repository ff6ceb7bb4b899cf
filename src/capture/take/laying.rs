//! A recording laid on a scene: what drives the cloth, how it starts, and what to compare.

mod garment;
pub(super) mod lattice;
mod opening;
mod predict;
pub(super) mod sites;
mod start;

pub(crate) use predict::Prediction;

use super::recording::{Conversion, Recording, usual_interval};
use crate::error::{Error, Result, suggestion};
use crate::geometry::Point;
use crate::scene::{Scene, Spec};
use crate::solver::{Drive, Path, Placement};
use sites::{Site, cell_of};

/// Frames that one take may span, gaps included.
const MOST_FRAMES: f64 = 1e7;

#[derive(Clone, Debug)]
pub(crate) struct Marker {
    pub name: String,
    /// Shares of the cloth's width and height, from the top left.
    pub shares: [f64; 2],
    /// Where it is in the opening frames, if it is seen in them.
    pub opening: Option<Point>,
    pub nodes: [(usize, f64); 4],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub time: f64,
    pub marker: usize,
    /// `None` while the marker is hidden.
    pub position: Option<Point>,
}

#[derive(Clone, Debug)]
pub(crate) struct Take {
    pub name: String,
    pub markers: Vec<Marker>,
    /// In order of time.
    pub observations: Vec<Observation>,
    pub placement: Placement,
    pub drive: Drive,
    /// When the simulation starts, and when the cloth begins to move (s).
    pub start: f64,
    pub onset: f64,
    /// The usual time between frames, and the time that `time.substeps` divides (s).
    pub interval: f64,
    pub frame: f64,
    pub settles: bool,
    /// Whether each marker may be off its place by a constant, so that only its motion counts.
    pub has_offsets: bool,
    pub warnings: Vec<String>,
}

/// The recording in metres and seconds with Z up, repaired and smoothed as the scene asks.
fn cleaned(scene: &Spec, recording: &Recording) -> Result<Recording> {
    let settings = &scene.recording;
    let rate = settings.rate.or(scene.time.frame.map(f64::recip));
    if !recording.has_times && rate.is_none() {
        return Err(Error::input(
            &recording.name,
            "the file gives no times; set recording.rate to its frames a second",
        ));
    }
    let up = settings.up.or(recording.usual_up);
    let mut cleaned = recording.converted(&Conversion { unit: settings.unit, up, rate })?;
    if let Some(up) = up.filter(|_| settings.up.is_none()) {
        cleaned
            .warnings
            .push(format!("read with {up} up, as is usual for {}; set recording.up if it is not", recording.format));
    }
    if settings.repair.unwrap_or(true) {
        let is_followed = |name: &str| scene.followed().any(|followed| followed == name);
        cleaned.repair(scene.extent(), |name| {
            cell_of(name).is_some() || settings.markers.contains_key(name) || is_followed(name)
        });
    }
    if let Some(time_constant) = settings.smoothing.filter(|&time_constant| time_constant > 0.0) {
        cleaned.tracks.iter_mut().for_each(|track| track.smooth_exponentially(time_constant));
    }
    Ok(cleaned)
}

/// For each of [`Spec::movers`], the track that it follows: by name, or by its place in the markers' grid.
fn followed_tracks(scene: &Spec, recording: &Recording, sites: &[Option<Site>]) -> Result<Vec<Option<usize>>> {
    let names: Vec<&str> = recording.tracks.iter().map(|track| track.name.as_str()).collect();
    let find = |wanted: &String| {
        let fail = |problem: String| Error::input(&recording.name, format!("the scene follows `{wanted}`, {problem}"));
        let track = (names.iter().position(|name| name == wanted))
            .or_else(|| {
                names
                    .iter()
                    .position(|name| name.rsplit(':').next().is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
            })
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
    };
    scene.movers().map(|(marker, _)| marker.map(find).transpose()).collect()
}

impl Take {
    pub fn new(scene: &Scene, recording: &Recording) -> Result<Self> {
        let scene = &scene.spec;
        let mut recording = cleaned(scene, recording)?;
        // One order whatever the file's, so that sums and results are the same too.
        recording.tracks.sort_by_key(|track| cell_of(&track.name).map(|[column, row]| [row, column]));
        let on_garment = scene.cloth.mesh.as_ref().map(|_| garment::attach(scene, &recording)).transpose()?;
        let sites = on_garment.map_or_else(|| sites::locate(scene, &recording), Ok)?;
        let followed = followed_tracks(scene, &recording, &sites)?;
        let (name, tracks) = (recording.name.clone(), &recording.tracks);
        let on_cloth: Vec<(usize, Site)> =
            sites.iter().enumerate().filter_map(|(track, site)| Some((track, (*site)?))).collect();

        let mut observations = Vec::new();
        for (marker, &(track, _)) in on_cloth.iter().enumerate() {
            let observe = |sample: &super::Sample| Observation {
                time: sample.time,
                marker,
                position: sample.is_seen().then_some(sample.position),
            };
            observations.extend(tracks[track].samples.iter().map(observe));
        }
        observations.sort_by(|a, b| a.time.total_cmp(&b.time));
        let (Some(first), Some(last)) = (observations.first(), observations.last()) else {
            return Err(Error::input(
                name,
                "none of its markers is in [recording.markers]; list them by the names that `yarnfit inspect` shows",
            ));
        };
        let intervals = on_cloth.iter().filter_map(|&(track, _)| {
            usual_interval(&tracks[track].samples.iter().map(|sample| sample.time).collect::<Vec<_>>())
        });
        let interval = crate::numbers::median(intervals).or(scene.time.frame).unwrap_or(1.0);
        let frame = scene.time.frame.unwrap_or(interval);
        if (last.time - first.time) / frame > MOST_FRAMES {
            let problem = format!(
                "its times run from {} to {} s, past the limit of 10 million frames of {frame} s",
                first.time, last.time
            );
            return Err(Error::input(name, format!("{problem}; check the time column and its unit")));
        }

        let paths: Vec<_> = followed.iter().map(|track| track.map(|track| tracks[track].denoised())).collect();
        let source =
            start::Source { scene, recording: &recording, on_cloth: &on_cloth, followed: &followed, paths: &paths };
        let start = match scene.cloth.mesh {
            Some(_) => source.as_posed(first.time),
            None => source.start(first.time, interval)?,
        };
        let marker = |(&(track, site), &opening): (&(usize, Site), _)| Marker {
            name: tracks[track].name.clone(),
            shares: site.shares,
            opening,
            nodes: site.nodes.unwrap_or_else(|| scene.grid().interpolation(site.shares)),
        };
        let markers: Vec<Marker> = on_cloth.iter().zip(&start.positions).map(marker).collect();
        let mass = scene.recording.marker_mass;
        let masses = markers
            .iter()
            .flat_map(|marker| marker.nodes)
            .map(|(node, weight)| (node, weight * mass))
            .filter(|&(_, mass)| mass > 0.0);

        let mut warnings = [recording.warnings.clone(), start.warnings].concat();
        let unused: Vec<&str> = (0..tracks.len())
            .filter(|&track| sites[track].is_none() && !followed.contains(&Some(track)))
            .map(|track| &*tracks[track].name)
            .collect();
        warnings.extend((!unused.is_empty()).then(|| {
            format!("left out, since they are not on the cloth and no grip follows them: {}", unused.join(", "))
        }));
        let mut drive = Drive::of(scene);
        drive.follow(paths.iter().map(|path| path.as_deref().map(Path::through)));
        Ok(Self {
            warnings: warnings.into_iter().map(|warning| format!("{name}: {warning}")).collect(),
            placement: Placement {
                pose: start.pose,
                displacements: start.displacements,
                masses: masses.collect(),
                is_steered: false,
            },
            name,
            markers,
            observations,
            drive,
            start: start.time,
            onset: start.onset,
            interval,
            frame,
            settles: start.settles,
            has_offsets: scene.recording.offsets.unwrap_or(start.settles && scene.cloth.origin.is_none()),
        })
    }

    /// The squared distance of each sighting up to a time from where that marker starts.
    pub fn squared_moves(&self, until: f64) -> impl Iterator<Item = f64> {
        let mut starts: Vec<Option<Point>> = self.markers.iter().map(|marker| marker.opening).collect();
        let observations = self.observations.iter().take_while(move |observation| observation.time <= until);
        observations.filter_map(move |seen| {
            Some((seen.position? - *starts[seen.marker].get_or_insert(seen.position?)).norm_squared())
        })
    }

    /// The time of the last observation (s).
    pub fn end(&self) -> f64 {
        self.observations.last().map_or(self.start, |last| last.time)
    }
}
