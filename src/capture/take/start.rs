//! The state in which a take begins. Only its opening frames and the followed markers are used.

use super::driving::{Followed, REST_MARGIN};
use super::opening::{Matches, is_at_rest};
use super::sites::Site;
use crate::capture::recording::{Recording, Track};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::numbers::root_mean;
use crate::scene::{Grid, Pose, Spec, Start};
use nalgebra::Vector2;

/// A cloth has folds if its markers lie further from the flat one than this share of its size.
const FOLDED: f64 = 0.015;

pub(super) struct Source<'a> {
    pub scene: &'a Spec,
    pub recording: &'a Recording,
    /// Tracks with their sites.
    pub on_cloth: &'a [(usize, Site)],
    pub followed: &'a Followed<'a>,
}

pub(super) struct Beginning {
    pub time: f64,
    pub onset: f64,
    pub settles: bool,
    /// Until when all is seen to stand still, if it is.
    pub rest_end: Option<f64>,
    pub pose: Pose,
    /// Each node's offset from the flat cloth, or none at all.
    pub displacements: Vec<Point>,
    /// Whether those are folds, between grips that are closer than the cloth is wide.
    pub is_folded: bool,
    /// Where each cloth marker is in the opening frames.
    pub positions: Vec<Option<Point>>,
    pub warnings: Vec<String>,
}

impl Source<'_> {
    fn tracks(&self) -> Vec<&Track> {
        self.on_cloth.iter().map(|&(track, _)| &self.recording.tracks[track]).collect()
    }

    fn flat(&self, site: &Site) -> Vector2<f64> {
        Vector2::from(site.shares).component_mul(&Vector2::from(self.scene.size()))
    }

    fn positions(&self, until: f64) -> Vec<Option<Point>> {
        self.tracks().iter().map(|track| track.median_until(until)).collect()
    }

    fn matches(&self, positions: &[Option<Point>]) -> Matches {
        Matches(
            self.on_cloth
                .iter()
                .zip(positions)
                .filter_map(|((_, site), &position)| Some((self.flat(site), position?)))
                .collect(),
        )
    }

    /// The time by which enough markers have been seen to give a pose.
    fn first_frame(&self, first: f64) -> f64 {
        let mut sightings: Vec<f64> =
            self.tracks().iter().filter_map(|track| track.seen().next()).map(|sample| sample.time).collect();
        sightings.sort_by(f64::total_cmp);
        sightings.dedup();
        let shows_pose = |&time: &f64| self.matches(&self.positions(time)).pose().is_some();
        sightings.iter().copied().take(20).find(shows_pose).or(sightings.first().copied()).unwrap_or(first)
    }

    /// When the grips begin to move, and the end of the rest before that if the cloth has one.
    fn rest(&self, first: f64, first_frame: f64) -> (f64, Option<f64>) {
        let size = self.scene.extent();
        let Some(onset) = self.followed.departure(size) else { return (first, None) };
        let until = first + REST_MARGIN * (onset - first);
        let (opening, resting) = (self.positions(first_frame), self.positions(until));
        // A simulated take that starts exactly flat and then sags is not at rest.
        let sag = root_mean(opening.iter().zip(&resting).filter_map(|(a, b)| Some(((*a)? - (*b)?).norm_squared())));
        let opening = self.matches(&opening);
        let starts_flat = opening.pose().is_some_and(|pose| opening.misfit(&pose) < 0.1 * sag);
        let is_pushed = self.scene.cloth.velocity.is_some();
        if !starts_flat && !is_pushed && is_at_rest(&self.tracks(), first, until, size) {
            (onset, Some(until))
        } else {
            (first, None)
        }
    }

    /// `first` is the time of the first frame and `interval` that between frames (s).
    pub fn start(&self, grid: Grid, first: f64, interval: f64) -> Result<Beginning> {
        let (cloth, first_frame) = (&self.scene.cloth, self.first_frame(first));
        let (onset, rest_end) = self.rest(first, first_frame);
        let settles = cloth.start.map_or(rest_end.is_some(), |start| start == Start::Settled);
        let positions = self.positions(rest_end.unwrap_or(first_frame).max(first_frame));
        let matches = self.matches(&positions);
        let mut warnings = self.check_scale(&matches)?;
        let pose = if cloth.origin.is_some() { self.scene.pose() } else { self.fitted_pose(grid, &matches, settles)? };
        self.check_pose(grid, &matches, &pose, settles, &mut warnings);
        // A scene with a pose of its own starts at 0, even if the first few frames were lost.
        let lost_opening = cloth.origin.is_some() && self.followed.is_empty() && (0.0..5.5 * interval).contains(&first);
        let displacements = if settles { self.displacements(grid, &matches, &positions, &pose) } else { Vec::new() };
        Ok(Beginning {
            time: if lost_opening { 0.0 } else { first },
            onset,
            settles,
            rest_end,
            is_folded: !displacements.is_empty() && matches.misfit(&pose) > FOLDED * self.scene.extent(),
            pose,
            displacements,
            positions,
            warnings,
        })
    }

    /// A garment starts as the scene has it.
    pub fn as_posed(&self, first: f64) -> Beginning {
        Beginning {
            time: first,
            onset: first,
            settles: self.scene.cloth.settles(),
            rest_end: None,
            pose: self.scene.pose(),
            displacements: Vec::new(),
            is_folded: false,
            positions: self.positions(first),
            warnings: Vec::new(),
        }
    }

    fn check_scale(&self, matches: &Matches) -> Result<Vec<String>> {
        let (scale, [width, height]) = (matches.scale().unwrap_or(1.0), self.scene.size());
        let found = format!("the markers span {scale:.3} times the scene's {width:.4} × {height:.4} m cloth");
        if !(0.5..2.0).contains(&scale) {
            let problem = format!(
                "{found}; set recording.unit to the file's unit (m, cm, mm or in), or correct the cloth's size, which is in metres"
            );
            return Err(Error::input(&self.recording.name, problem));
        }
        Ok((!(0.85..1.1).contains(&scale))
            .then(|| format!("{found}; check cloth.size and recording.inset"))
            .into_iter()
            .collect())
    }

    fn check_pose(&self, grid: Grid, matches: &Matches, pose: &Pose, settles: bool, warnings: &mut Vec<String>) {
        let (misfit, [width, height]) = (matches.misfit(pose), self.scene.size());
        if misfit > 0.25 * width.max(height) {
            let causes = "check recording.up, the markers' names, and cloth.origin, which may be left out";
            warnings.push(format!("the first frames lie {misfit:.3} m from the scene's flat cloth; {causes}"));
        }
        let gravity = Point::from(self.scene.gravity).try_normalize(0.0);
        let held_at_top =
            self.scene.grips.iter().flat_map(|grip| self.scene.held_by(grip)).all(|node| grid.place(node)[0] == 0);
        if settles
            && held_at_top
            && !self.scene.grips.iter().any(|grip| grip.clamp)
            && gravity.is_some_and(|gravity| gravity.dot(&pose.down) < 0.7)
        {
            warnings.push(
                "the cloth rests without hanging down from its grips; set recording.up to the file's upward axis"
                    .to_owned(),
            );
        }
    }

    fn fitted_pose(&self, grid: Grid, matches: &Matches, settles: bool) -> Result<Pose> {
        let problem =
            "the first frames show no three markers off one line, so the cloth's pose is unknown; give cloth.origin";
        let mut pose = matches.pose().ok_or_else(|| Error::input(&self.recording.name, problem))?;
        // A hanging cloth sags, so only the markers at its grips are where the flat one would be.
        let (grips, size) = (self.scene.grip_of_nodes(), self.scene.size());
        let is_held = |flat: &Vector2<f64>| {
            grid.interpolation([flat.x / size[0], flat.y / size[1]])
                .iter()
                .any(|&(node, weight)| weight > 0.5 && grips[node].is_some())
        };
        if settles && self.scene.grips.iter().any(|grip| grip.held.jaw.is_some()) {
            let held = Matches(matches.0.iter().filter(|(flat, _)| is_held(flat)).copied().collect());
            pose = held.in_jaws(pose, self.scene.gravity.into());
        }
        let held: Vec<Point> = matches
            .0
            .iter()
            .zip(matches.offsets(&pose))
            .filter(|((flat, _), _)| is_held(flat))
            .map(|(_, offset)| offset)
            .collect();
        if settles && !held.is_empty() {
            pose.origin += held.iter().sum::<Point>() / held.len() as f64;
        }
        Ok(pose)
    }

    /// Puts grips where their markers on the cloth are, and bows the rest towards the markers,
    /// so that it settles into the folds that were recorded.
    fn displacements(&self, grid: Grid, matches: &Matches, positions: &[Option<Point>], pose: &Pose) -> Vec<Point> {
        let offset_of = |track: &Option<usize>| {
            let marker = self.on_cloth.iter().position(|(on_cloth, _)| Some(*on_cloth) == *track)?;
            Some(positions[marker]? - pose.place(self.flat(&self.on_cloth[marker].1)))
        };
        let grip_offsets: Vec<Option<Point>> = self.followed.tracks.iter().map(offset_of).collect();
        if grip_offsets.iter().all(Option::is_none) {
            return Vec::new();
        }
        let offsets: Vec<Point> = matches.offsets(pose).collect();
        let pitch = self.scene.pitch(&self.scene.material.yarns());
        let displacement = |([row, column], grip): ([usize; 2], Option<usize>)| match grip {
            Some(grip) => grip_offsets[grip].unwrap_or_default(),
            None => {
                let place = Vector2::new(column as f64 * pitch[0], row as f64 * pitch[1]);
                let weights = matches
                    .0
                    .iter()
                    .map(|(flat, _)| ((flat - place).norm_squared() + 0.1 * pitch[0] * pitch[1]).powi(-2));
                weights.clone().zip(&offsets).map(|(weight, offset)| offset * weight).sum::<Point>()
                    / weights.sum::<f64>()
            }
        };
        grid.places().zip(self.scene.grip_of_nodes()).map(displacement).collect()
    }
}
