//! Mends what capture systems get wrong, where there is no doubt: tracks that break, markers
//! that swap names, and positions that jump out and back. Every repair leaves a warning.

use super::joining::{MOST_MARKERS, NEAR};
use super::recording::{Recording, Sample, Track};
use crate::geometry::Point;
use crate::numbers::{first_few, median, sum_up};
use std::collections::{BTreeMap, BTreeSet};

const MOST_CELLS: usize = 30_000_000;
/// Outliers in one frame that are listed by name.
const MOST_NAMES: usize = 4;
/// Swaps are undone only between markers whose frames are usually foreseen this closely.
const STEADY: f64 = 0.05;

/// Where each marker on the common clock is in each frame.
struct Board {
    times: Vec<f64>,
    tracks: Vec<usize>,
    /// By marker, then by frame.
    positions: Vec<Vec<Option<Point>>>,
}

impl Board {
    fn new(recording: &Recording) -> Option<Self> {
        let (times, on_clock) = recording.frames();
        let tracks: Vec<usize> = (0..on_clock.len()).filter(|&track| on_clock[track]).collect();
        if tracks.len() > MOST_MARKERS || tracks.len() * times.len() > MOST_CELLS {
            return None;
        }
        let spread = |&track: &usize| {
            let mut positions = vec![None; times.len()];
            for sample in recording.tracks[track].seen() {
                positions[times.partition_point(|&time| time < sample.time)] = Some(sample.position);
            }
            positions
        };
        let positions = tracks.iter().map(spread).collect();
        Some(Self { times, tracks, positions })
    }

    /// Undoes swaps: a marker jumps to where another was heading, and that one jumps back or is
    /// hidden. Returns (marker, other, frame).
    fn unswap(&mut self) -> Vec<(usize, usize, usize)> {
        let count = self.tracks.len();
        let mut followers = vec![Follower::default(); count];
        // The column of the recording in which each marker now is.
        let mut column: Vec<usize> = (0..count).collect();
        let mut swaps = Vec::new();
        for (frame, &time) in self.times.iter().enumerate() {
            let seen: Vec<Option<Point>> = self.positions.iter().map(|positions| positions[frame]).collect();
            let expected: Vec<Option<Point>> = followers.iter().map(|follower| follower.expected(time)).collect();
            for marker in 0..count {
                let (Some(own), Some(found)) = (expected[marker], seen[column[marker]]) else { continue };
                if (found - own).norm() * STEADY < followers[marker].usual_miss * (1.0 - NEAR) {
                    continue;
                }
                let is_partner = |&other: &usize| {
                    expected[other].is_some_and(|theirs| {
                        let apart = (theirs - own).norm();
                        let is_steady = [marker, other].iter().all(|&each| followers[each].usual_miss < STEADY * apart);
                        let comes_back = seen[column[other]].is_none_or(|back| (back - own).norm() < NEAR * apart);
                        is_steady
                            && (found - theirs).norm() < NEAR * apart.min((found - own).norm())
                            && comes_back
                            && followers[other].is_recent(time)
                    })
                };
                let partners = || (0..count).filter(is_partner);
                if let Some(other) =
                    partners().find(|&other| seen[column[other]].is_some()).or_else(|| partners().next())
                {
                    column.swap(marker, other);
                    swaps.push((marker.min(other), marker.max(other), frame));
                }
            }
            for (marker, follower) in followers.iter_mut().enumerate() {
                self.positions[marker][frame] = seen[column[marker]];
                seen[column[marker]].iter().for_each(|&position| follower.see(Sample { time, position }));
            }
        }
        swaps
    }
}

/// Foresees a marker from its last two samples.
#[derive(Clone, Copy, Default)]
struct Follower {
    last: Option<Sample>,
    before: Option<Sample>,
    /// A running mean of how far off that has been.
    usual_miss: f64,
}

impl Follower {
    fn expected(&self, time: f64) -> Option<Point> {
        let last = self.last?;
        let velocity =
            self.before.map_or(Point::zeros(), |before| (last.position - before.position) / (last.time - before.time));
        Some(last.position + velocity * (time - last.time))
    }

    fn is_recent(&self, time: f64) -> bool {
        self.last.zip(self.before).is_some_and(|(last, before)| time - last.time < 4.5 * (last.time - before.time))
    }

    fn see(&mut self, sample: Sample) {
        if let Some(expected) = self.expected(sample.time) {
            self.usual_miss += 0.2 * ((sample.position - expected).norm() - self.usual_miss);
        }
        self.before = self.last.replace(sample);
    }
}

impl Track {
    /// Hides samples that are far from the median of their neighbours in time, by `least` (m) and
    /// by much more than the marker moves in a frame. Returns their times.
    fn drop_outliers(&mut self, least: f64) -> Vec<f64> {
        let seen: Vec<Sample> = self.seen().copied().collect();
        let around = |index: usize, reach: usize| &seen[index.saturating_sub(reach)..seen.len().min(index + reach + 1)];
        let is_outlier = |&index: &usize| {
            let middle = Point::from_fn(|axis, _| {
                median(around(index, 3).iter().map(|sample| sample.position[axis])).unwrap_or_default()
            });
            let usual_move =
                || median(around(index, 6).windows(2).map(|pair| (pair[1].position - pair[0].position).norm()));
            let distance = (seen[index].position - middle).norm();
            distance > least && usual_move().is_some_and(|usual| distance > 8.0 * usual)
        };
        let times: Vec<f64> =
            (0..seen.len()).filter(|_| seen.len() >= 7).filter(is_outlier).map(|index| seen[index].time).collect();
        let dropped = self
            .samples
            .iter_mut()
            .filter(|sample| times.binary_search_by(|time| time.total_cmp(&sample.time)).is_ok());
        dropped.for_each(|sample| sample.position = Sample::HIDDEN);
        times
    }
}

impl Recording {
    /// `keeps_name` tells the markers that the scene knows, which never continue another.
    /// `cloth_size` (m) sets how far a jump must be to matter.
    pub(super) fn repair(&mut self, cloth_size: f64, keeps_name: impl Fn(&str) -> bool) {
        self.join_fragments(keeps_name);
        let frames = self.frames().0;
        if let Some(mut board) = Board::new(self) {
            let swaps = board.unswap();
            let name = |marker: usize| &self.tracks[board.tracks[marker]].name;
            let swapped = swaps.iter().map(|&(a, b, frame)| {
                let time = board.times[frame];
                format!("`{}` and `{}` swap at frame {frame} ({time:.3} s); swapped them back", name(a), name(b))
            });
            let notes = sum_up(&swapped.collect::<Vec<_>>());
            self.warnings.extend(notes);
            for marker in swaps.iter().flat_map(|&(a, b, _)| [a, b]).collect::<BTreeSet<_>>() {
                let sample = |(&time, position): (&f64, &Option<Point>)| Sample {
                    time,
                    position: position.unwrap_or(Sample::HIDDEN),
                };
                self.tracks[board.tracks[marker]].samples =
                    board.times.iter().zip(&board.positions[marker]).map(sample).collect();
            }
        }
        let mut dropped = BTreeMap::<usize, Vec<String>>::new();
        for track in &mut self.tracks {
            for time in track.drop_outliers(0.02 * cloth_size) {
                dropped
                    .entry(frames.partition_point(|&other| other < time))
                    .or_default()
                    .push(format!("`{}`", track.name));
            }
        }
        let describe = |(frame, names): (&usize, &Vec<String>)| match names.len() {
            ..=MOST_NAMES => format!("{frame} ({})", names.join(", ")),
            count => format!("{frame} ({count} markers)"),
        };
        let places: Vec<String> = dropped.iter().map(describe).collect();
        self.warnings
            .extend((!places.is_empty()).then(|| format!("dropped outliers in frames {}", first_few(&places))));
    }
}
