//! A *survey* is what clouds say before any simulation: their useful points, and how the cloth opens. A fit makes one
//! for each take, and lays it on every scene that it tries.

use super::crop::Crop;
use super::opening::{Opening, lasting_grips, site_of};
use super::thinning::{Thinned, thin};
use super::tracking::{self, Frame, Lead};
use crate::capture::clouds::{Cloud, evenly};
use crate::capture::recording::{Recording, usual_interval};
use crate::capture::take::driving::{Followed, REST_MARGIN, cleaned};
use crate::error::{Error, Result};
use crate::geometry::{NearestPoints, NearestSurface, Point};
use crate::numbers::{median, number, root_mean};
use crate::scene::{Scene, Spec};
use crate::work::Task;
use rayon::prelude::*;
use std::sync::OnceLock;

/// The points that a whole take keeps, within the limits for one frame.
const POINTS: usize = 50_000;
const FRAME_POINTS: [usize; 2] = [200, 1000];
const OPENING_POINTS: usize = 6000;
/// No surface is known better than to this share of the cloth's size.
const LEAST_NOISE: f64 = 2e-4;
/// A point is a stray if it is further off than this many times the median, and than this share of the cloth's size.
const STRAY: [f64; 2] = [6.0, 0.05];
/// It is worth a warning if over this share of the opening points are.
const MANY_STRAYS: f64 = 0.2;

#[derive(Debug)]
pub(crate) struct Survey {
    pub frames: Vec<Frame>,
    /// The recording without its clouds, in metres and seconds with Z up.
    pub(super) log: Recording,
    pub(super) crop: Crop,
    /// `None` if the opening clouds show too little, so that the cloth starts as the scene has it.
    pub(super) opening: Option<Opening>,
    /// When the grips begin to move, and the usual time between frames (s).
    pub(super) onset: f64,
    pub(super) interval: f64,
    /// The RMS distance (m) of points from the true cloth.
    pub(super) noise: f64,
    /// For each frame, the squared distances from the cloth as it starts.
    pub squared_motion: Vec<Vec<f64>>,
    pub(super) extent: f64,
    leads: Vec<Lead>,
    shapes: OnceLock<Vec<Vec<Point>>>,
}

/// The distance (m) beyond which a point is a stray, among points with these `distances` from a cloth of this `extent`.
pub(super) fn stray_distance(distances: impl IntoIterator<Item = f64>, extent: f64) -> f64 {
    (STRAY[0] * median(distances).unwrap_or_default()).max(STRAY[1] * extent)
}

/// The frames, and the noise (m) from each point to its neighbours.
fn thinned(spec: &Spec, clouds: &[Cloud], crop: &Crop) -> (Vec<Frame>, Option<f64>) {
    let count = (POINTS / clouds.len()).clamp(FRAME_POINTS[0], FRAME_POINTS[1]);
    let (task, [width, height]) = (Task::new("thinning the clouds", clouds.len()), spec.size());
    let frame = |cloud: &Cloud| {
        let kept: Vec<Point> = cloud.positions().filter(|&point| crop.depth(point).0 > 0.0).collect();
        let Thinned { points, spacing, noise } = task.count(thin(&kept, width * height, count));
        (Frame { time: cloud.time, cloud: NearestPoints::new(points), spacing }, noise)
    };
    let (frames, noises): (_, Vec<_>) = clouds.par_iter().map(frame).unzip();
    (frames, median(noises.into_iter().flatten()))
}

impl Survey {
    /// The `recording` is one of clouds.
    pub fn new(scene: &Scene, recording: &Recording) -> Result<Self> {
        scene.check_has_cloth()?;
        let (spec, mut log) = (&scene.spec, cleaned(scene, recording)?);
        let (clouds, crop) = (log.clouds.take(), Crop::of(spec));
        let clouds = clouds.ok_or_else(|| Error::input(&log.name, "it has no point clouds"))?;
        let (frames, noise) = thinned(spec, &clouds.frames, &crop);
        let Some(noise) = noise else {
            let problem =
                "no points are left on a cloth of this size; check recording.unit, recording.up and what is cropped";
            return Err(Error::input(&log.name, problem));
        };
        let mut survey = Self {
            onset: frames[0].time,
            interval: usual_interval(&clouds.times()).or(spec.time.frame).unwrap_or(1.0),
            noise: noise.max(LEAST_NOISE * spec.extent()),
            extent: spec.extent(),
            frames,
            log,
            crop,
            opening: None,
            squared_motion: Vec::new(),
            leads: Vec::new(),
            shapes: OnceLock::new(),
        };
        let is_logged = !survey.log.tracks.is_empty() || spec.followed().next().is_none();
        if !is_logged {
            survey.track_grips(spec)?;
        }
        survey.open(spec, is_logged)?;
        survey.measure(spec);
        Ok(survey)
    }

    pub(super) fn start(&self) -> f64 {
        self.frames[0].time
    }

    /// Until when (s) all is trusted to be at rest.
    pub(super) fn rest_end(&self) -> f64 {
        self.start() + REST_MARGIN * (self.onset - self.start())
    }

    /// The frames up to that time, and at least the first that has points.
    fn opening_frames(&self) -> &[Frame] {
        let first = self.frames.iter().take(3).position(|frame| !frame.cloud.points.is_empty()).unwrap_or(0);
        &self.frames[first..self.frames.partition_point(|frame| frame.time <= self.rest_end()).max(first + 1)]
    }

    fn opening_points(&self) -> Vec<Point> {
        let all: Vec<Point> = self.opening_frames().iter().flat_map(|frame| &frame.cloud.points).copied().collect();
        evenly(&all, OPENING_POINTS).collect()
    }

    fn find_opening(&self, spec: &Spec, markers: &[Option<Point>]) -> Option<Opening> {
        Opening::find(spec, self.opening_points(), [self.opening_frames()[0].spacing, self.noise], markers)
    }

    /// Makes a log from the clouds.
    fn track_grips(&mut self, spec: &Spec) -> Result<()> {
        let problem = "the grips follow markers, and there is no markers.csv; add the robot's log, or a take that opens with the whole cloth in view";
        let found = self.find_opening(spec, &vec![None; spec.grips.len()]).zip(spec.topology().grid());
        let Some((opening, grid)) = found else {
            let (mut followed, up) = (spec.followed(), -Point::from(spec.gravity).normalize());
            let only = followed.next().filter(|_| followed.next().is_none() && up.norm().is_finite());
            let track = only.and_then(|name| tracking::log_of_lift(name, &self.frames, up));
            self.log.tracks = vec![track.ok_or_else(|| Error::input(&self.log.name, problem))?];
            self.log.warnings.push(
                "there is no markers.csv, so the grip follows the top of the clouds; a robot's log is more exact"
                    .to_owned(),
            );
            return Ok(());
        };
        let sites = || lasting_grips(spec).map(|(_, grip)| (grip, site_of(spec, grid, grip)));
        let still = sites()
            .filter(|(grip, _)| grip.is_still())
            .map(|(_, site)| (site, vec![Point::zeros(); self.frames.len()]));
        let shapes = tracking::track(&opening, &self.frames, self.start(), &still.collect::<Vec<_>>());
        let grips: Vec<_> = sites().filter_map(|(grip, site)| Some((grip.motion.marker()?, site))).collect();
        self.log.tracks = tracking::log(&opening, &self.frames, &shapes, &grips);
        self.log.warnings.push("there is no markers.csv, so the grips follow the cloth that all the clouds show; a robot's log is more exact".to_owned());
        Ok(())
    }

    /// Finds when the motion begins, and the shape before that. The log `is_exact` unless it comes from the clouds.
    fn open(&mut self, spec: &Spec, is_exact: bool) -> Result<()> {
        let followed = Followed::new(spec, &self.log, &[])?;
        let end = self.frames[self.frames.len() - 1].time;
        self.onset = followed
            .departure(spec.extent())
            .map_or(self.start(), |time| (time + spec.recording.delay).clamp(self.start(), end));
        let marker = |track: &Option<usize>| self.log.tracks[track.filter(|_| is_exact)?].median_until(self.rest_end());
        self.opening = self.find_opening(spec, &followed.tracks.iter().map(marker).collect::<Vec<_>>());
        let Some(grid) = spec.topology().grid() else { return Ok(()) };
        if self.opening.is_none() && spec.cloth.origin.is_none() {
            let cure = "check cloth.size and recording.unit, crop what else is in view, or say where it starts with cloth.origin";
            return Err(Error::input(
                &self.log.name,
                format!("the opening clouds do not show half of the cloth; {cure}"),
            ));
        }
        let drive = followed.drive(spec, self.start());
        let moves = |grip: usize| {
            self.frames
                .iter()
                .map(|frame| drive.shift(grip, [self.start(), frame.time], spec.recording.delay)[0])
                .collect()
        };
        self.leads = lasting_grips(spec).map(|(index, grip)| (site_of(spec, grid, grip), moves(index))).collect();
        Ok(())
    }

    /// Finds how far the cloth moves, and the errors that the points of a cloud share.
    fn measure(&mut self, spec: &Spec) {
        let (nodes, triangles) = match &self.opening {
            Some(Opening { sheet, shape, .. }) => (shape.clone(), sheet.grid.triangles().collect()),
            None => (spec.rest_points(&spec.pose()), spec.topology().triangles()),
        };
        let surface = NearestSurface::new(&nodes, &triangles);
        let distances = |frame: &Frame| {
            frame.cloud.points.iter().map(|&point| surface.foot(point).offset.norm()).collect::<Vec<_>>()
        };
        let squares = |distances: Vec<f64>| {
            let limit = stray_distance(distances.iter().copied(), self.extent);
            distances.into_iter().filter(|&distance| distance <= limit).map(|distance| distance * distance).collect()
        };
        self.squared_motion = self.frames.par_iter().map(distances).map(squares).collect();
        if self.opening.is_some() {
            // Neighbours share much of a camera's error, which shows only from cloud to cloud.
            let at_rest: Vec<f64> = self.opening_frames().iter().flat_map(distances).collect();
            let usual = median(at_rest.iter().copied()).unwrap_or_default();
            let near = at_rest.iter().filter(|&&distance| distance < STRAY[0] * usual);
            self.noise = self.noise.max(root_mean(near.map(|distance| distance * distance)));
            let limit = stray_distance([usual], self.extent);
            let strays = at_rest.iter().filter(|&&distance| distance > limit).count() as f64 / at_rest.len() as f64;
            self.log.warnings.extend((strays > MANY_STRAYS).then(|| {
                format!(
                    "{}% of the opening points are not on the cloth; check cloth.size, or crop them",
                    number(100.0 * strays, 2)
                )
            }));
        }
        if let Some(noise) = spec.recording.noise {
            self.noise = root_mean(noise.map(|deviation| deviation * deviation));
        }
    }

    /// The shape in each frame, if there is one to start from.
    pub(super) fn tracked(&self) -> Option<(&Opening, &[Vec<Point>])> {
        let opening = self.opening.as_ref()?;
        Some((
            opening,
            self.shapes.get_or_init(|| tracking::track(opening, &self.frames, self.rest_end(), &self.leads)),
        ))
    }
}
