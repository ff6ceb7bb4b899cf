//! Lays a recording on a scene.

use super::forces::GripForces;
use super::sites::{self, Site, cell_of, is_called};
use super::tracks::{Marker, MarkerSample, MarkerTracks, SHORT_GAP};
use super::{garment, pose, stamps, start};
use crate::capture::recording::{Conversion, Recording, Sample, Track, usual_interval};
use crate::error::{Error, Result, suggestion};
use crate::geometry::Point;
use crate::numbers::first_few;
use crate::observe::{Dataset, Measurement, Observation};
use crate::scene::{Scene, Spec};
use crate::solver::{Drive, Experiment, Path, Placement};
use std::sync::Arc;

/// Frames that one take may span, gaps included.
const MOST_FRAMES: f64 = 1e7;

/// The noise (m) that markers are taken to have, where the scene gives none.
const USUAL_NOISE: f64 = 1e-3;

/// A *take* is one recording laid on a scene.
#[derive(Clone, Debug)]
pub(crate) struct Take {
    /// From the opening frames, and from the markers that grips follow.
    pub experiment: Experiment,
    /// The markers on the cloth.
    pub tracks: MarkerTracks,
}

/// The recording in metres and seconds with Z up, repaired and smoothed as the scene asks.
fn cleaned(spec: &Spec, recording: &Recording) -> Result<Recording> {
    let settings = &spec.recording;
    let rate = settings.rate.or(spec.time.frame.map(f64::recip));
    if !recording.has_times && rate.is_none() {
        return Err(Error::input(
            &recording.name,
            "the file gives no times; set recording.rate to its frames a second",
        ));
    }
    // One sample a second may be a slow test. At fewer, a cloth that moves would take days to simulate for nothing.
    let is_slow = spec.time.is_static || spec.time.frame.is_some_and(|frame| frame >= 1.0);
    if let Some((_, doubt)) = recording.doubt_of_time_unit().filter(|&(interval, _)| interval >= 2.0 && !is_slow) {
        return Err(Error::input(&recording.name, doubt));
    }
    let up = settings.up.or(recording.usual_up);
    let mut cleaned = recording.converted(&Conversion { unit: settings.unit, up, rate })?;
    if let Some(up) = up.filter(|_| settings.up.is_none()) {
        cleaned.warnings.push(format!(
            "read with {up} up, as this {} file has it; set recording.up if it is not",
            recording.format
        ));
    }
    if settings.repair.unwrap_or(true) {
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

/// When the longest gap in some tracks begins and ends, if it is over a few of its track's frames.
fn longest_gap<'a>(tracks: impl Iterator<Item = &'a Track>) -> Option<[f64; 2]> {
    let of_track = |track: &Track| {
        let times: Vec<f64> = track.seen().map(|sample| sample.time).collect();
        let least = SHORT_GAP * usual_interval(&times).unwrap_or_default();
        times.windows(2).map(|pair| [pair[0], pair[1]]).filter(|[from, to]| to - from > least).collect::<Vec<_>>()
    };
    tracks.flat_map(of_track).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))
}

impl Take {
    pub fn new(scene: &Scene, recording: &Recording) -> Result<Self> {
        let spec = &scene.spec;
        if spec.cloth.saved.is_some() {
            return Err(
                scene.blame("cloth.start", "names a file, but a take has its own start; use \"flat\" or \"settled\"")
            );
        }
        let mut recording = cleaned(spec, recording)?;
        // One order whatever the file's, so that sums and results are the same too.
        recording.tracks.sort_by_key(|track| cell_of(&track.name).map(|[column, row]| [row, column]));
        let sites = match spec.topology().grid() {
            Some(grid) => sites::locate(spec, grid, &recording)?,
            None => garment::attach(spec, &recording)?,
        };
        let find = |wanted: &str| followed_track(wanted, &recording, &sites);
        let followed = spec.movers().map(|motion| motion.marker().map(find).transpose()).collect::<Result<Vec<_>>>()?;
        let all_followed = spec.followed().map(find).collect::<Result<Vec<_>>>()?;
        let (name, tracks) = (recording.name.clone(), &recording.tracks);
        let on_cloth: Vec<(usize, Site)> =
            sites.iter().enumerate().filter_map(|(track, site)| Some((track, (*site)?))).collect();

        let mut samples = Vec::new();
        for (marker, &(track, _)) in on_cloth.iter().enumerate() {
            let observe = |sample: &Sample| MarkerSample {
                time: sample.time,
                stamp: sample.time,
                marker,
                position: sample.is_seen().then_some(sample.position),
            };
            samples.extend(tracks[track].samples.iter().map(observe));
        }
        samples.sort_by(|a, b| a.time.total_cmp(&b.time));
        stamps::steady(&mut samples, spec.recording.jitter);
        let (Some(first), Some(last)) = (samples.first(), samples.last()) else {
            return Err(Error::input(
                name,
                "none of its markers is in [recording.markers]; list them by the names that `yarnfit inspect` shows",
            ));
        };
        let intervals = on_cloth.iter().filter_map(|&(track, _)| {
            usual_interval(&tracks[track].samples.iter().map(|sample| sample.time).collect::<Vec<_>>())
        });
        let interval = crate::numbers::median(intervals).or(spec.time.frame).unwrap_or(1.0);
        let frame = spec.time.frame.unwrap_or(interval);
        if (last.time - first.time) / frame > MOST_FRAMES {
            let problem = format!(
                "its times run from {} to {} s, past the limit of 10 million frames of {frame} s",
                first.time, last.time
            );
            return Err(Error::input(name, format!("{problem}; check the time column and its unit")));
        }

        let mut paths: Vec<_> = followed.iter().map(|track| track.map(|track| tracks[track].denoised())).collect();
        let source = start::Source {
            scene: spec,
            recording: &recording,
            on_cloth: &on_cloth,
            followed: &followed,
            paths: &paths,
        };
        let start = match spec.topology().grid() {
            Some(grid) => source.start(grid, first.time, interval)?,
            None => source.as_posed(first.time),
        };
        // A grip moves from where its path begins, so the noise of that one sample would stay with it for good.
        for (path, track) in paths.iter_mut().flatten().zip(followed.iter().flatten()) {
            let Some((end, rest)) = start.rest_end.and_then(|end| Some((end, tracks[*track].median_until(end)?)))
            else {
                continue;
            };
            path.iter_mut().take_while(|(time, _)| *time <= end).for_each(|(_, position)| *position = rest);
        }
        let marker = |(&(track, site), &opening): (&(usize, Site), _)| Marker {
            name: tracks[track].name.clone(),
            shares: site.shares,
            opening,
            nodes: site.nodes,
        };
        let markers: Vec<Marker> = on_cloth.iter().zip(&start.positions).map(marker).collect();
        let mass = spec.recording.marker_mass;
        let masses = markers
            .iter()
            .flat_map(|marker| marker.nodes)
            .map(|(node, weight)| (node, weight * mass))
            .filter(|&(_, mass)| mass > 0.0);

        let mut warnings = [recording.warnings.clone(), start.warnings].concat();
        let unused: Vec<&str> = (0..tracks.len())
            .filter(|&track| sites[track].is_none() && !all_followed.contains(&track))
            .map(|track| &*tracks[track].name)
            .collect();
        warnings.extend((!unused.is_empty()).then(|| {
            format!("left out, since they are not on the cloth and no grip follows them: {}", first_few(&unused))
        }));
        let mut drive = Drive::of(spec, start.time);
        drive.follow(paths.iter().map(|path| path.as_deref().map(Path::through)));
        let mut placement = Placement {
            pose: start.pose,
            displacements: start.displacements,
            masses: masses.collect(),
            tethers: Vec::new(),
            is_steered: false,
            steered_grips: Vec::new(),
            comes_to_rest: false,
            is_flat: false,
            is_rough: false,
        };
        for (index, grip) in spec.grips.iter().enumerate() {
            let (Some(first), Some([second, third])) = (followed[index], &grip.pose) else { continue };
            let (points, (nodes, _)) = (placement.points(spec), spec.hold_of(index));
            let centre = nodes.iter().map(|&node| points[node]).sum::<Point>() / nodes.len() as f64;
            let markers = [first, find(second)?, find(third)?].map(|track| tracks[track].denoised());
            let paths = pose::paths(markers, centre, spec.recording.delay);
            let fail = |problem| Error::input(&name, format!("the three markers that grip[{index}] follows {problem}"));
            drive.follow_pose(index, paths.map_err(fail)?);
        }
        let blind = longest_gap(all_followed.iter().map(|&track| &tracks[track]));
        let mut tracks = MarkerTracks {
            warnings: warnings.into_iter().map(|warning| format!("{name}: {warning}")).collect(),
            name,
            markers,
            samples,
            start: start.time,
            onset: start.onset,
            interval,
            has_offsets: spec.recording.offsets.unwrap_or(start.settles && spec.cloth.origin.is_none()),
            noise: Point::from(spec.recording.noise.unwrap_or([USUAL_NOISE; 3])),
            is_noise_known: spec.recording.noise.is_some(),
            rigid_error: 0.0,
            blind,
            is_folded: start.is_folded,
            pitch: spec.shortest_pitch(),
        };
        let shifts = |time| {
            (0..spec.grips.len())
                .map(|grip| drive.shift(grip, [start.time, time], spec.recording.delay)[0])
                .sum::<Point>()
        };
        tracks.rigid_error = tracks.error_of_shift(|time| shifts(time) / spec.grips.len().max(1) as f64);
        // A cloth that lies flat between its grips has only one way to rest.
        if !placement.displacements.is_empty() {
            placement.tethers = tracks.tethers();
        }
        Ok(Self {
            experiment: Experiment {
                placement,
                drive,
                start: start.time,
                frame,
                earlier_length: None,
                settles: start.settles,
                is_static: spec.time.is_static,
            },
            tracks,
        })
    }

    /// How many frames reach the last sample.
    pub fn frames(&self) -> usize {
        self.experiment.clock_until(1, self.tracks.end()).steps
    }
}

impl Dataset for Recording {
    fn measurements(&self, scene: &Scene) -> Result<Vec<Measurement>> {
        let Take { experiment, tracks } = Take::new(scene, self)?;
        let of_forces = |log| -> Result<Measurement> {
            let forces = GripForces::new(&scene.spec, log, &experiment, tracks.timing())?;
            Ok(Measurement { scene: scene.sensing(), experiment: experiment.clone(), observation: Arc::new(forces) })
        };
        let forces = self.forces.as_deref().map(of_forces).transpose()?;
        let markers = Measurement { scene: scene.clone(), experiment, observation: Arc::new(tracks) };
        Ok([markers].into_iter().chain(forces).collect())
    }
}
