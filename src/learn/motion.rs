//! A grid of markers over time, as a sequence of the averages that tell of the material.

use super::conditions::{GRAVITY, Outside, SPAN, SPANS};
use crate::capture::MarkerTracks;
use crate::geometry::Point;
use crate::material::{WARP, WEFT};
use crate::numbers::median;
use crate::scene::Grid;

pub(super) const MOTION: usize = 22;
/// Frames in a span.
const FRAMES: usize = 6;
pub(super) const INTERVAL: f64 = SPAN / FRAMES as f64;
pub(super) const ALL_FRAMES: usize = SPANS * FRAMES + 2;
const LARGEST_GRID: usize = 19;

pub(super) struct Markers {
    pub grid: Grid,
    /// Between neighbours along the warp and along the weft (m).
    pub lengths: [f64; 2],
    /// [`INTERVAL`] apart, from when the motion begins.
    pub frames: Vec<Vec<Point>>,
}

/// A weighted mean, or a slope through the origin.
#[derive(Clone, Copy, Default)]
struct Ratio(f64, f64);

impl Ratio {
    fn add(&mut self, value: f64) {
        *self = Self(self.0 + value, self.1 + 1.0);
    }

    fn regress(&mut self, cause: f64, effect: f64) {
        *self = Self(self.0 + cause * effect, self.1 + cause * cause);
    }

    fn value(self) -> f64 {
        self.0 / (self.1 + 1e-30)
    }

    /// Half the logarithm of a mean of squares, against a `usual` size.
    fn level(self, usual: f64) -> f64 {
        0.25 * (self.value() / (usual * usual) + 1e-6).ln()
    }
}

impl Markers {
    /// Or why the take's markers will not do.
    pub fn of(take: &MarkerTracks, [width, height]: [f64; 2]) -> Result<Self, &'static str> {
        let lines = |axis: usize| {
            let mut shares: Vec<f64> = take.markers.iter().map(|marker| marker.shares[axis]).collect();
            shares.sort_by(f64::total_cmp);
            shares.dedup_by(|a, b| (*a - *b).abs() < 1e-3);
            shares.iter().copied().step_by(shares.len().div_ceil(LARGEST_GRID)).collect::<Vec<_>>()
        };
        let (across, down) = (lines(0), lines(1));
        let grid = Grid { columns: across.len(), rows: down.len() };
        let mut tracks = vec![Vec::new(); take.markers.len()];
        take.samples.iter().for_each(|seen| tracks[seen.marker].extend(seen.position.map(|at| (seen.time, at))));
        let track = |[row, column]: [usize; 2]| {
            let marker = take
                .markers
                .iter()
                .position(|marker| (marker.shares[0] - across[column]).hypot(marker.shares[1] - down[row]) < 2e-3)?;
            Some(&tracks[marker]).filter(|track| track.len() > 1)
        };
        let tracks: Option<Vec<_>> = grid.places().map(track).collect();
        let tracks = tracks
            .filter(|_| grid.columns >= 3 && grid.rows >= 3)
            .ok_or("its markers are no full grid of 3 × 3 or more")?;
        let count = (((take.end() - take.onset) / INTERVAL + 1.001) as usize).min(ALL_FRAMES);
        let at = |track: &[(f64, Point)], time: f64| {
            let after = track.partition_point(|sample| sample.0 < time).clamp(1, track.len() - 1);
            let (from, first) = track[after - 1];
            let (to, second) = track[after];
            first.lerp(&second, ((time - from) / (to - from)).clamp(0.0, 1.0))
        };
        let frames = (0..count)
            .map(|frame| tracks.iter().map(|track| at(track, take.onset + frame as f64 * INTERVAL)).collect())
            .collect();
        let lengths = [height * (down[1] - down[0]), width * (across[1] - across[0])];
        (count >= 2 * FRAMES + 2)
            .then_some(Self { grid, lengths, frames })
            .ok_or("it has less than half a second of motion")
    }

    /// How far it usually is from the top row to the bottom one, over the length of cloth between them.
    pub fn extension(&self) -> f64 {
        let Grid { columns, rows } = self.grid;
        let ends =
            |frame: &Vec<Point>, column: usize| (frame[self.grid.node([rows - 1, column])] - frame[column]).norm();
        let chords = self.frames.iter().flat_map(|frame| (0..columns).map(move |column| ends(frame, column)));
        median(chords).unwrap_or_default() / (self.lengths[WARP] * (rows - 1) as f64)
    }

    fn span(&self, span: usize, outside: &Outside<'_>) -> [f64; MOTION] {
        let (grid, lengths, gravity) = (self.grid, self.lengths, Point::from(outside.scene.gravity));
        let height = lengths[WARP] * (grid.rows - 1) as f64;
        let [
            mut stretch,
            mut weft_strain,
            mut weft_square,
            mut jitter,
            mut shear,
            mut top_shear,
            mut twist,
            mut speed,
            mut lean,
        ] = [Ratio::default(); 9];
        let [mut drag, mut hem_drag, mut bending, mut hem_bending, mut top_stretch, mut rough] = [Ratio::default(); 6];
        let (mut turns, mut airspeed) = ([Ratio::default(); 2], Ratio::default());
        for frame in 1 + span * FRAMES..=(span + 1) * FRAMES {
            let now = &self.frames[frame];
            let wind = outside.wind(frame as f64 * INTERVAL);
            let strain = |frame: usize, [a, b]: [usize; 2], way: usize| {
                (self.frames[frame][b] - self.frames[frame][a]).norm() / lengths[way] - 1.0
            };
            for (node, place @ [row, _]) in grid.places().enumerate() {
                let near = |span: [isize; 2]| grid.beside(place, span).map(|other| now[other]);
                let [warp, weft] = [[1, 0], [0, 1]]
                    .map(|span| near(span).unwrap_or(now[node]) - near(span.map(|steps| -steps)).unwrap_or(now[node]));
                let normal = warp.cross(&weft).try_normalize(0.0).unwrap_or_default();
                let (before, after) = (self.frames[frame - 1][node], self.frames[frame + 1][node]);
                let velocity = (after - before) / (2.0 * INTERVAL);
                let load = (after + before - now[node] * 2.0) / (INTERVAL * INTERVAL) - gravity;
                let through = (wind - velocity).dot(&normal);
                let below = height - (row as f64 + 0.5) * lengths[WARP];
                if let Some(next) = grid.beside(place, [1, 0]) {
                    stretch.regress(GRAVITY * below, strain(frame, [node, next], WARP));
                    top_stretch
                        .regress(GRAVITY * height * f64::from(row == 0), strain(frame, [node, next], WARP).max(0.0));
                    jitter.add((strain(frame, [node, next], WARP) - strain(frame - 1, [node, next], WARP)).powi(2));
                }
                if let Some(next) = grid.beside(place, [0, 1]) {
                    weft_strain.add(strain(frame, [node, next], WEFT));
                    weft_square.add(strain(frame, [node, next], WEFT).powi(2));
                }
                if let (Some(down), Some(right), Some(far)) = (near([1, 0]), near([0, 1]), near([1, 1])) {
                    let cosine = (down - now[node]).dot(&(right - now[node])) / (lengths[0] * lengths[1]);
                    shear.add(cosine * cosine);
                    top_shear.regress(f64::from(row == 0), cosine * cosine);
                    twist.add(
                        ((far + now[node] - down - right).dot(&normal) * height / (lengths[0] * lengths[1])).powi(2),
                    );
                }
                let difference = |way: usize, weights: &[f64]| {
                    let steps = (0..).map(|index| index - weights.len() as isize / 2);
                    let terms = steps.zip(weights).map(|(steps, weight)| {
                        Some(near(if way == WARP { [steps, 0] } else { [0, steps] })?.dot(&normal) * weight)
                    });
                    terms.sum::<Option<f64>>().map(|sum| sum / lengths[way].powi(weights.len() as i32 - 1))
                };
                for way in [WARP, WEFT] {
                    turns[way] = difference(way, &[1.0, -2.0, 1.0]).map_or(turns[way], |curvature| {
                        Ratio(turns[way].0 + (curvature * height).powi(2), turns[way].1 + 1.0)
                    });
                    if let Some(fourth) = difference(way, &[1.0, -4.0, 6.0, -4.0, 1.0]) {
                        rough.add((fourth * height.powi(3)).powi(2));
                        bending.regress(-fourth, load.dot(&normal));
                        hem_bending.regress(-fourth * f64::from(row + 2 >= grid.rows), load.dot(&normal));
                    }
                }
                drag.regress(through * through.abs() * f64::from(row > 0), load.dot(&normal));
                hem_drag.regress(through * through.abs() * f64::from(row + 2 >= grid.rows), load.dot(&normal));
                airspeed.add(through.powi(4));
                speed.add(velocity.norm_squared() / (GRAVITY * height));
                lean.add(1.0 - warp.dot(&gravity) / (warp.norm() * GRAVITY + 1e-30));
            }
        }
        let signed = |ratio: Ratio, usual: f64| 0.5 * (ratio.value() / usual).asinh();
        [
            signed(stretch, 2e-4),
            signed(top_stretch, 4e-4),
            signed(weft_strain, 3e-4),
            weft_square.level(1e-3),
            jitter.level(1e-3),
            shear.level(1e-2),
            top_shear.level(1e-2),
            twist.level(0.3),
            turns[WARP].level(0.5),
            turns[WEFT].level(0.5),
            rough.level(100.0),
            signed(bending, 3e-5),
            signed(hem_bending, 3e-5),
            2.0 * signed(drag, 1.0) - 1.5,
            2.0 * signed(hem_drag, 1.0) - 1.5,
            airspeed.level(0.5),
            speed.level(0.1),
            lean.level(0.3),
            (lengths[WARP] / 0.08).ln(),
            (lengths[WEFT] / 0.08).ln(),
            (grid.nodes() as f64 / 60.0).ln(),
            2.0 * signed(stretch, 5e-5) - 2.0,
        ]
    }

    /// A row of [`MOTION`] for each whole span.
    pub fn sequence(&self, outside: &Outside<'_>) -> Vec<f32> {
        (0..(self.frames.len() - 2) / FRAMES)
            .flat_map(|span| self.span(span, outside))
            .map(|value| value.clamp(-6.0, 6.0) as f32)
            .collect()
    }
}
