//! Joins the fragments of a track. A capture system gives a marker a new name each time that it finds it again.

use super::recording::{Recording, Sample};
use crate::geometry::Point;
use crate::numbers::first_few;
use crate::work::Task;
use nalgebra::Matrix3;
use std::collections::{BTreeMap, BTreeSet};

/// A position counts as a marker's when it is within this share of the way to the next marker.
pub(super) const NEAR: f64 = 0.3;
/// With more markers in view at once, a recording is a mesh or a point cloud, whose points keep their identity.
pub(super) const MOST_MARKERS: usize = 2000;
/// A hidden marker is taken to move with this many of its neighbours.
const CARRIERS: usize = 5;
/// Joins that are reported one by one.
const MOST_JOINS: usize = 4;
/// A fragment that joined nothing may be a reflection. It is given up once it has been hidden this many times as long as it was seen.
const PATIENCE: usize = 20;

/// One marker: a track, and the fragments that have been joined to it.
struct Chain {
    track: usize,
    /// By frame.
    positions: BTreeMap<usize, Point>,
}

struct Chains {
    all: Vec<Chain>,
    /// For each frame, the chains that are seen in it.
    seen: Vec<Vec<usize>>,
    /// How many of the first keep their names.
    named: usize,
}

/// The `fragment`, a track, goes on from the track `marker` at a `frame`.
struct Join {
    marker: usize,
    fragment: usize,
    frame: usize,
}

impl Chains {
    fn extend(&mut self, chain: usize, positions: BTreeMap<usize, Point>) {
        positions.keys().for_each(|&frame| self.seen[frame].push(chain));
        self.all[chain].positions.extend(positions);
    }

    fn add(&mut self, Chain { track, positions }: Chain) -> usize {
        self.all.push(Chain { track, positions: BTreeMap::new() });
        self.extend(self.all.len() - 1, positions);
        self.all.len() - 1
    }

    /// Where a chain that was last seen in frame `last` would be in `frame`, had it moved with its
    /// neighbours or else gone straight on; and how far off the nearest of them was.
    fn carried(&self, chain: usize, last: usize, frame: usize) -> Option<(Point, f64)> {
        let at = |chain: usize, frame: usize| self.all[chain].positions.get(&frame);
        let own = at(chain, last)?;
        let others = self.seen[last].iter().filter(|&&other| other != chain);
        let mut neighbours: Vec<_> =
            others.filter_map(|&other| Some(((at(other, last)? - own).norm(), other))).collect();
        neighbours.sort_by(|a, b| a.0.total_cmp(&b.0));
        let moved = |&(_, other): &(f64, usize)| Some([at(other, last)? - own, at(other, frame)? - own]);
        let moves: Vec<[Point; 2]> = neighbours.iter().filter_map(moved).take(CARRIERS).collect();
        let straight_on = || {
            let (&earlier, from) = self.all[chain].positions.range(last.saturating_sub(3)..last).next()?;
            // The further it goes, the less its speed says.
            Some((own - from) * ((frame - last).min(3 * (last - earlier)) as f64 / (last - earlier) as f64))
        };
        let shift = carried_along(&moves).or_else(straight_on).unwrap_or_default();
        // A marker may have been the only one in view.
        let lately = |other: usize| Some((self.all[other].positions.range(..=last).next_back()?.1 - own).norm());
        let spacing = neighbours.first().map(|nearest| nearest.0).or_else(|| {
            (0..self.all.len().min(MOST_MARKERS))
                .filter(|&other| other != chain)
                .filter_map(lately)
                .min_by(f64::total_cmp)
        });
        Some((own + shift, spacing?))
    }

    /// The one of the `candidates` that is hidden for all of a fragment's life, and would be where it appears.
    /// Where an earlier join was missed, that marker has two chains, and the earlier is returned too.
    fn continued_by(&self, fragment: &Chain, candidates: &[usize]) -> Option<(usize, Option<usize>)> {
        let ((&first, appears), (&end, _)) =
            (fragment.positions.first_key_value()?, fragment.positions.last_key_value()?);
        let guess = |&chain: &usize| {
            let (&last, _) = self.all[chain].positions.range(..=end).next_back().filter(|&(&last, _)| last < first)?;
            let (expected, spacing) = self.carried(chain, last, first)?;
            Some(((appears - expected).norm() / spacing, chain, last))
        };
        let mut rivals: Vec<_> = candidates.iter().filter_map(guess).filter(|guess| guess.0 <= 2.0 * NEAR).collect();
        rivals.sort_by_key(|&(.., last)| std::cmp::Reverse(last));
        let (miss, latest, _) = rivals.remove(rivals.iter().position(|guess| guess.0 < NEAR)?);
        rivals.retain(|rival| rival.0 < NEAR.max(3.0 * miss));
        // Two chains that were ever seen together are two markers.
        let began = *self.all[latest].positions.first_key_value()?.0;
        let is_over = |&(_, chain, _): &(f64, usize, usize)| self.all[chain].positions.range(began..).next().is_none();
        let earlier = if let [(miss, chain, _)] = rivals[..] {
            (miss < NEAR && latest >= self.named).then_some(chain)
        } else {
            None
        };
        rivals.iter().all(is_over).then_some((latest, earlier))
    }
}

/// Where the origin goes in the rigid motion that best takes some points from one place to another.
fn carried_along(moves: &[[Point; 2]]) -> Option<Point> {
    let [from, to] = [0, 1].map(|end| moves.iter().map(|ends| ends[end]).sum::<Point>() / moves.len() as f64);
    let moments: Matrix3<f64> = moves.iter().map(|[start, end]| (end - to) * (start - from).transpose()).sum();
    // Points on a line leave the turn about it open.
    let svd = moments
        .try_svd(true, true, f64::EPSILON, 100)
        .filter(|svd| svd.singular_values[1] > 0.02 * svd.singular_values[0]);
    let turn = svd.and_then(|svd| svd.u.zip(svd.v_t)).map_or_else(Matrix3::identity, |(u, v_t)| {
        u * Matrix3::from_diagonal(&Point::new(1.0, 1.0, (u * v_t).determinant().signum())) * v_t
    });
    (!moves.is_empty()).then(|| to - turn * from)
}

impl Recording {
    fn find_joins(&self, times: &[f64], on_clock: &[bool], keeps_name: impl Fn(&str) -> bool) -> Vec<Join> {
        let chain = |track: usize| {
            let placed = |sample: &Sample| (times.partition_point(|&time| time < sample.time), sample.position);
            Chain { track, positions: self.tracks[track].seen().map(placed).collect() }
        };
        let begins = |track: usize| Some((self.tracks[track].seen().next().filter(|_| on_clock[track])?.time, track));
        let (mut late, early): (Vec<_>, Vec<_>) = (0..self.tracks.len())
            .filter_map(begins)
            .partition(|&(time, track)| time > times[0] && !keeps_name(&self.tracks[track].name));
        if late.is_empty() || early.len() > MOST_MARKERS {
            return Vec::new();
        }
        late.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut chains = Chains { all: Vec::new(), seen: vec![Vec::new(); times.len()], named: early.len() };
        let mut candidates: Vec<usize> = early.iter().map(|&(_, track)| chains.add(chain(track))).collect();
        let (mut joins, task) = (Vec::new(), Task::new("joining tracks", late.len()));
        for (time, track) in late {
            let (fragment, frame) = (task.count(chain(track)), times.partition_point(|&other| other < time));
            candidates.retain(|&chain| {
                let positions = &chains.all[chain].positions;
                let is_awaited = |(&last, _): (&usize, _)| frame <= last + PATIENCE * positions.len();
                chain < early.len() || positions.last_key_value().is_some_and(is_awaited)
            });
            match chains.continued_by(&fragment, &candidates) {
                Some((latest, earlier)) => {
                    joins.push(Join { marker: chains.all[latest].track, fragment: track, frame });
                    chains.extend(latest, fragment.positions);
                    if let Some(earlier) = earlier {
                        joins.push(Join {
                            marker: chains.all[earlier].track,
                            fragment: chains.all[latest].track,
                            frame,
                        });
                        let positions = std::mem::take(&mut chains.all[latest].positions);
                        chains.extend(earlier, positions);
                    }
                }
                None if candidates.len() < MOST_MARKERS => candidates.push(chains.add(fragment)),
                None => break,
            }
        }
        joins
    }

    /// `keeps_name` tells the markers that the scene knows, which never continue another.
    pub(super) fn join_fragments(&mut self, keeps_name: impl Fn(&str) -> bool) {
        let (times, on_clock) = self.frames();
        let joins = self.find_joins(&times, &on_clock, keeps_name);
        let mut markers: BTreeSet<usize> = joins.iter().map(|join| join.marker).collect();
        joins.iter().for_each(|join| _ = markers.remove(&join.fragment));
        let name = |track: usize| format!("`{}`", self.tracks[track].name);
        let describe = |&Join { marker, fragment, frame }: &Join| {
            format!("joined {} to {} from frame {frame} ({:.3} s)", name(fragment), name(marker), times[frame])
        };
        let notes = match &joins[..] {
            [first, .., last] if joins.len() > MOST_JOINS => {
                let (count, names) = (joins.len(), first_few(markers.iter().map(|&marker| name(marker))));
                vec![format!("joined {count} fragments, from frame {} to {}, to {names}", first.frame, last.frame)]
            }
            few => few.iter().map(describe).collect(),
        };
        self.warnings.extend(notes);
        for Join { marker, fragment, .. } in joins {
            let samples = std::mem::take(&mut self.tracks[fragment].samples);
            self.tracks[marker].samples.extend(samples.into_iter().filter(Sample::is_seen));
        }
        for marker in markers {
            let samples = &mut self.tracks[marker].samples;
            samples.extend(times.iter().map(|&time| Sample { time, position: Sample::HIDDEN }));
            samples.sort_by(|a, b| a.time.total_cmp(&b.time).then(b.is_seen().cmp(&a.is_seen())));
            samples.dedup_by_key(|sample| sample.time);
        }
        self.tracks.retain(|track| !track.samples.is_empty());
    }
}
