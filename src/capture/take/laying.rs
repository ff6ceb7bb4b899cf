//! Lays a recording on a scene.

use super::driving::{Followed, check_span, cleaned, with_forces};
use super::sites::{self, Site, cell_of};
use super::tracks::{Marker, MarkerSample, MarkerTracks, SHORT_GAP};
use super::{garment, stamps, start};
use crate::capture::recording::{Recording, Sample, Track, usual_interval};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::numbers::first_few;
use crate::observe::{Dataset, Measurement};
use crate::scene::Scene;
use crate::solver::{Experiment, Placement};
use std::sync::Arc;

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
        recording.check_has_markers("a network")?;
        let (spec, mut recording) = (&scene.spec, cleaned(scene, recording)?);
        // One order whatever the file's, so that sums and results are the same too.
        recording.tracks.sort_by_key(|track| cell_of(&track.name).map(|[column, row]| [row, column]));
        let sites = match spec.topology().grid() {
            Some(grid) => sites::locate(spec, grid, &recording)?,
            None => garment::attach(spec, &recording)?,
        };
        let mut followed = Followed::new(spec, &recording, &sites)?;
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
        check_span(&name, [first.time, last.time], frame)?;

        let source = start::Source { scene: spec, recording: &recording, on_cloth: &on_cloth, followed: &followed };
        let start = match spec.topology().grid() {
            Some(grid) => source.start(grid, first.time, interval)?,
            None => source.as_posed(first.time),
        };
        followed.hold_still(start.rest_end);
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
            .filter(|&track| sites[track].is_none() && !followed.all.contains(&track))
            .map(|track| &*tracks[track].name)
            .collect();
        warnings.extend((!unused.is_empty()).then(|| {
            format!("left out, since they are not on the cloth and no grip follows them: {}", first_few(&unused))
        }));
        let (pose, displacements) = (start.pose, start.displacements);
        let mut placement = Placement { pose, displacements, masses: masses.collect(), ..Placement::of(spec) };
        let drive = followed.drive_with_poses(spec, start.time, &placement)?;
        let blind = longest_gap(followed.all.iter().map(|&track| &tracks[track]));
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
        tracks.rigid_error = tracks.error_of_shift(|time| drive.mean_shift(spec, [start.time, time]));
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

impl Dataset for &Recording {
    fn measurements(&self, scene: &Scene) -> Result<Vec<Measurement>> {
        let Take { experiment, tracks } = Take::new(scene, self)?;
        with_forces(Measurement { scene: scene.clone(), experiment, observation: Arc::new(tracks) }, self)
    }
}
