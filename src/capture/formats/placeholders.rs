//! Hidden markers that a file writes as a position: 0, 0, 0 most often, or -1 or 9999 on all axes.
//!
//! A marker may truly be there, as the held corner of a simulated cloth is at the origin. It then comes and goes at
//! its own speed, where a hidden one jumps.

use crate::capture::recording::{Sample, Track};
use crate::geometry::Point;
use crate::numbers::first_few;
use std::collections::BTreeSet;
use std::ops::Range;

/// A step that is this many times as fast as those beside it is a jump.
const JUMP: f64 = 3.0;
/// Steps on either side that are looked at.
const REACH: usize = 4;
/// With this many lone jumps to a value, a file uses it for gaps, though it has no run of them.
const MANY: usize = 3;

fn placeholder(sample: &Sample) -> Option<f64> {
    let [x, y, z] = sample.position.into();
    let is_nines = |digits: f64| digits >= 999.0 && (digits + 1.0).log10().fract() == 0.0;
    (x == y && y == z && (x == 0.0 || x == -1.0 || is_nines(x.abs().floor()))).then_some(x + 0.0)
}

/// Some samples of one track that are all at the value.
struct Run {
    track: usize,
    span: Range<usize>,
    /// Its samples, without the hidden ones among them.
    count: usize,
    shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// The marker is never anywhere else.
    Whole,
    Jump,
    /// One sample, on a steady way from those before to those after.
    Passing,
    Smooth,
}

fn runs_in(track: usize, samples: &[Sample], value: f64) -> Vec<Run> {
    let (there, elsewhere): (Vec<usize>, Vec<usize>) = (0..samples.len())
        .filter(|&index| samples[index].is_seen())
        .partition(|&index| placeholder(&samples[index]) == Some(value));
    let speed = |from: usize, to: usize| {
        (samples[to].position - samples[from].position).norm() / (samples[to].time - samples[from].time).abs()
    };
    let place = |index: usize| elsewhere.partition_point(|&other| other < index);
    let run = |indices: &[usize]| {
        let (first, last) = (indices[0], indices[indices.len() - 1]);
        let (before, after) = elsewhere.split_at(place(first));
        let near = &elsewhere[before.len().saturating_sub(REACH)..elsewhere.len().min(before.len() + REACH)];
        let fastest = near.windows(2).map(|pair| speed(pair[0], pair[1])).fold(0.0, f64::max);
        let jumps =
            |outer: Option<&usize>, inner: usize| outer.is_some_and(|&outer| speed(outer, inner) > JUMP * fastest);
        let passes = || {
            let (&[.., a, b], &[c, d, ..], &[at]) = (before, after, indices) else { return false };
            let velocity = |from: usize, to: usize| {
                (samples[to].position - samples[from].position) / (samples[to].time - samples[from].time)
            };
            let steps = [velocity(a, b), velocity(b, at), velocity(at, c), velocity(c, d)];
            steps.windows(2).all(|pair| (pair[1] - pair[0]).norm() < 0.5 * pair[0].norm())
        };
        let shape = match () {
            () if elsewhere.is_empty() => Shape::Whole,
            () if jumps(before.last(), first) || jumps(after.first(), last) => Shape::Jump,
            () if passes() => Shape::Passing,
            () => Shape::Smooth,
        };
        Run { track, span: first..last + 1, count: indices.len(), shape }
    };
    there.chunk_by(|&a, &b| place(a) == place(b)).map(run).collect()
}

/// Whether a marker at `point` would be as near to the others as they are to each other, when each is first seen.
fn is_among_the_markers(point: Point, tracks: &[Track]) -> bool {
    let first = |track: &Track| track.seen().find(|sample| placeholder(sample).is_none()).map(|sample| sample.position);
    let others: Vec<Point> = tracks.iter().filter_map(first).collect();
    let Some(nearest) = others.iter().min_by(|a, b| (*a - point).norm().total_cmp(&(*b - point).norm())) else {
        return true;
    };
    let mut distances: Vec<f64> = others.iter().map(|other| (other - nearest).norm()).collect();
    distances.sort_by(f64::total_cmp);
    others.len() < 2 || (nearest - point).norm() <= 2.0 * distances[3.min(others.len() - 1)]
}

/// Hides the samples that stand for gaps, and returns the warnings. A format may be known to write them as zeros.
pub(super) fn hide(tracks: &mut [Track], writes_zeros: bool) -> Vec<String> {
    let used = tracks.iter().flat_map(|track| &track.samples).filter_map(placeholder);
    let values: BTreeSet<u64> = used.map(f64::to_bits).collect();
    // No file has more ways than a few to write a gap.
    let values = values.into_iter().take(MANY).map(f64::from_bits);
    values.filter_map(|value| hide_value(tracks, value, writes_zeros && value == 0.0)).collect()
}

fn hide_value(tracks: &mut [Track], value: f64, is_known: bool) -> Option<String> {
    let mut runs: Vec<Run> =
        tracks.iter().enumerate().flat_map(|(index, track)| runs_in(index, &track.samples, value)).collect();
    let of_shape =
        |shape: Shape| runs.iter().filter(move |run| run.shape == shape && (shape != Shape::Whole || run.count > 1));
    // Two markers cannot be in one place.
    let is_for_gaps = of_shape(Shape::Jump).any(|run| run.count > 1)
        || of_shape(Shape::Jump).count() >= MANY
        || of_shape(Shape::Whole).count() > 1
        || of_shape(Shape::Whole).count() == 1 && !is_among_the_markers(Point::repeat(value), tracks);
    runs.retain(|run| match run.shape {
        Shape::Whole | Shape::Jump => is_known || is_for_gaps,
        Shape::Smooth => is_known,
        Shape::Passing => false,
    });
    for run in &runs {
        tracks[run.track].samples[run.span.clone()].iter_mut().for_each(|sample| sample.position = Sample::HIDDEN);
    }
    let count: usize = runs.iter().map(|run| run.count).sum();
    let names = runs.chunk_by(|a, b| a.track == b.track).map(|runs| format!("`{}`", tracks[runs[0].track].name));
    (count > 0)
        .then(|| format!("{count} samples at exactly {value}, {value}, {value} count as gaps, in {}", first_few(names)))
}
