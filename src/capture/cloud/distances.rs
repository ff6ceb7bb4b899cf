//! Point clouds, as an observation.
//!
//! Each point has a residual from itself to its foot on the cloth. That alone would let a cloth spread beyond the
//! points, or slide along itself, for nothing. So places on the rim have one too, from the nearest point, once that is
//! further than the points are from each other. Both kinds *saturate*: a stray, a gripper or a rim that is hidden
//! costs a constant, and so pulls on nothing.

use super::opening::Opening;
use super::survey::{Survey, stray_distance};
use super::tracking::Frame;
use crate::capture::clouds::evenly;
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::geometry::{Bounds, NearestSurface, Point, mix, triangles_of_sides};
use crate::numbers::root_mean;
use crate::observe::{Observation, Origin, Residuals, Timing, Yardsticks};
use crate::scene::{Grid, Spec, Unit};
use crate::solver::{Clock, Holds, Layout, Lead, Path, Readout, Tether};
use nalgebra::Matrix3;
use rayon::prelude::*;
use std::collections::BTreeSet;
use std::sync::Arc;

/// No residual is longer than this share of the cloth's size.
const SATURATION: f64 = 0.08;
/// Places on each side of the rim.
const RIM_PLACES: usize = 32;
/// The rim may be this many of the points' spacings from the nearest. Chance puts it further once in 30 times.
const RIM_PLAY: f64 = 1.5;
/// The cloth has so many patches each way, within which points may share their errors. Each is a series, and the rim is one more.
const PATCHES: usize = 4;
const RIM: usize = PATCHES * PATCHES;
const TETHERS: f64 = 60.0;
/// An opening has folds if it is further from the flat cloth than this share of its size.
const FOLDED: f64 = 0.015;

type Nodes = [(usize, f64); 4];

#[derive(Debug)]
pub(crate) struct CloudDistances {
    pub survey: Arc<Survey>,
    pub triangles: Vec<[usize; 3]>,
    pub grid: Option<Grid>,
    rim: Vec<Nodes>,
    /// Of each node.
    patches: Vec<usize>,
    /// The grips' mean move by each frame.
    shifts: Vec<Point>,
    warnings: Vec<String>,
}

/// One residual, which changes by `slope` times the move of a mix of `nodes`.
struct Block {
    nodes: Nodes,
    value: Point,
    slope: Matrix3<f64>,
    origin: Origin,
}

/// The same places on any grid, so that the grids' residuals can be compared.
fn rim_of(grid: Option<Grid>, triangles: &[[usize; 3]]) -> Vec<Nodes> {
    let Some(grid) = grid else {
        let sides = triangles_of_sides(triangles).into_iter().filter(|(_, owners)| owners.len() == 1);
        let nodes = Vec::from_iter(sides.flat_map(|(side, _)| side).collect::<BTreeSet<_>>());
        return evenly(&nodes, 4 * RIM_PLACES).map(|node| [1.0, 0.0, 0.0, 0.0].map(|weight| (node, weight))).collect();
    };
    let shares = (0..RIM_PLACES).map(|index| index as f64 / RIM_PLACES as f64);
    let sites = shares.flat_map(|share| [[share, 0.0], [1.0, share], [1.0 - share, 1.0], [0.0, 1.0 - share]]);
    sites.map(|site| grid.interpolation(site)).collect()
}

fn patches_of(spec: &Spec) -> Vec<usize> {
    let pose = spec.pose();
    let flat: Vec<Point> =
        spec.rest_points(&pose).iter().map(|at| Point::new(at.dot(&pose.across), at.dot(&pose.down), 0.0)).collect();
    let Bounds { low, high } = Bounds::around(flat.iter().copied());
    let band = |at: &Point, way: usize| {
        ((PATCHES as f64 * (at[way] - low[way]) / (high[way] - low[way])) as usize).min(PATCHES - 1)
    };
    flat.iter().map(|at| PATCHES * band(at, 1) + band(at, 0)).collect()
}

/// The sites of the tethers, spread evenly.
fn tether_sites(size: [f64; 2]) -> impl Iterator<Item = [f64; 2]> {
    let [columns, rows] =
        size.map(|side| (side * (TETHERS / (size[0] * size[1])).sqrt()).round().clamp(2.0, 30.0) as usize);
    let share = |index: usize, count: usize| (index as f64 + 0.5) / count as f64;
    Grid { columns, rows }.places().map(move |[row, column]| [share(column, columns), share(row, rows)])
}

/// Clouds do not say how the cloth has slid along itself, so these pull along its normal only.
pub(super) fn tethers(Opening { sheet, shape, .. }: &Opening, grid: Grid) -> Vec<Tether> {
    let tether = |site| Tether {
        nodes: grid.interpolation(site),
        opening: Some(sheet.at(shape, site)),
        normal: sheet.normal(shape, site),
    };
    tether_sites(sheet.size).map(tether).collect()
}

impl CloudDistances {
    pub(super) fn new(spec: &Spec, survey: Arc<Survey>, shifts: Vec<Point>) -> Self {
        let (grid, triangles) = (spec.topology().grid(), spec.topology().triangles());
        let warnings = survey.log.warnings.iter().map(|warning| format!("{}: {warning}", survey.log.name)).collect();
        Self { rim: rim_of(grid, &triangles), patches: patches_of(spec), survey, triangles, grid, shifts, warnings }
    }

    /// The cloth's nodes in each frame that some `outputs` reach.
    pub fn shapes(&self, outputs: &[f64]) -> Vec<Vec<Point>> {
        outputs
            .as_chunks()
            .0
            .chunks(self.patches.len())
            .map(|nodes| nodes.iter().copied().map(Point::from).collect())
            .collect()
    }

    /// The RMS distance (m) from the points to a cloth with these `shapes`, strays left out.
    pub fn rms_error(&self, shapes: &[Vec<Point>]) -> f64 {
        let outputs: Vec<f64> = shapes.iter().flatten().flatten().copied().collect();
        root_mean(self.forecast_errors(&outputs).squares())
    }

    /// A recording of the nodes of a cloth with these `shapes`, which `name_of` names, with a run's `warnings`.
    pub fn recording(
        &self,
        shapes: &[Vec<Point>],
        name_of: impl Fn(usize) -> String,
        warnings: Vec<String>,
    ) -> Recording {
        let track = |node: usize| {
            let samples = self
                .survey
                .frames
                .iter()
                .zip(shapes)
                .map(|(frame, shape)| Sample { time: frame.time, position: shape[node] });
            Track { name: name_of(node), samples: samples.collect() }
        };
        Recording {
            unit: Some(Unit::Metre),
            prediction_error: Some(self.rms_error(shapes)),
            warnings: [self.warnings.clone(), warnings].concat(),
            ..Recording::new(self.name(), "prediction", (0..self.patches.len()).map(track).collect())
        }
    }

    fn frames_until(&self, until: f64) -> &[Frame] {
        &self.survey.frames[..self.survey.frames.partition_point(|frame| frame.time <= until).max(1)]
    }

    fn saturation(&self) -> f64 {
        SATURATION * self.survey.extent
    }

    /// An `offset` as a residual, with its slope in a move along the `direction` that lengthens it.
    fn saturated(&self, offset: Point, direction: Point) -> (Point, Matrix3<f64>) {
        let factor = (1.0 + offset.norm_squared() / self.saturation().powi(2)).sqrt().recip();
        (offset * factor, direction * direction.transpose() * factor.powi(3))
    }

    /// Of a `place` on the rim. It fades towards where the clouds are cropped, since a cloth may go on there.
    fn of_rim(&self, place: Point, frame: &Frame) -> (Point, Matrix3<f64>) {
        let offset = frame.cloud.offset_of(place).unwrap_or_default();
        let (excess, (depth, inwards)) = (offset.norm() - RIM_PLAY * frame.spacing, self.survey.crop.depth(place));
        if excess <= 0.0 || depth <= 0.0 {
            return Default::default();
        }
        let (value, slope) = self.saturated(offset.normalize() * excess, offset.normalize());
        match depth / self.saturation() {
            1.0.. => (value, slope),
            share => (value * share, slope * share + value * inwards.transpose() / self.saturation()),
        }
    }

    fn blocks(&self, outputs: &[f64]) -> Vec<Block> {
        let of_frame = |(index, (shape, frame)): (usize, (Vec<Point>, &Frame))| {
            let (surface, points) = (NearestSurface::new(&shape, &self.triangles), &frame.cloud.points);
            let of_points = points
                .iter()
                .map(|&point| surface.foot(point))
                .map(|foot| (foot.nodes, self.patches[foot.nodes[0].0], self.saturated(foot.offset, foot.direction)));
            let of_rim = self
                .rim
                .iter()
                .filter(|_| !points.is_empty())
                .map(|&nodes| (nodes, RIM, self.of_rim(mix(nodes, &shape), frame)));
            let block = |(sample, (nodes, series, (value, slope)))| Block {
                nodes,
                value,
                slope,
                origin: Origin { sample, series, frame: index },
            };
            of_points.chain(of_rim).enumerate().map(block).collect::<Vec<_>>()
        };
        self.shapes(outputs).into_par_iter().zip(&self.survey.frames).enumerate().flat_map_iter(of_frame).collect()
    }

    /// Where a node's position in a block's frame is among the outputs.
    fn place(&self, block: &Block, node: usize) -> std::ops::Range<usize> {
        let first = 3 * (block.origin.frame * self.patches.len() + node);
        first..first + 3
    }
}

impl Observation for CloudDistances {
    fn name(&self) -> &str {
        &self.survey.log.name
    }

    fn is_surface(&self) -> bool {
        true
    }

    fn timing(&self) -> Timing {
        Timing { onset: self.survey.onset, interval: self.survey.interval, end: self.last_sample_time(f64::INFINITY) }
    }

    /// Reads every node in each frame.
    fn readout(&self, layout: &Layout, clock: &Clock, until: f64) -> Readout {
        let mut readout = Readout::new();
        for frame in self.frames_until(until) {
            readout.read_places(layout, clock, frame.time, (0..self.patches.len()).map(|node| [(node, 1.0)]));
        }
        readout
    }

    fn residuals(&self, outputs: &[f64]) -> Residuals {
        self.linearised(outputs, &[]).0
    }

    fn tangent(&self, outputs: &[f64], change: &[f64]) -> Vec<f64> {
        self.linearised(outputs, change).1
    }

    fn linearised(&self, outputs: &[f64], changes: &[f64]) -> (Residuals, Vec<f64>) {
        let blocks = self.blocks(outputs);
        let tangent = |change: &[f64], block: &Block| {
            let moves = block
                .nodes
                .iter()
                .map(|&(node, weight)| Point::from_column_slice(&change[self.place(block, node)]) * weight);
            <[f64; 3]>::from(block.slope * moves.sum::<Point>())
        };
        let tangents = changes
            .chunks(outputs.len())
            .flat_map(|change| blocks.iter().flat_map(move |block| tangent(change, block)));
        let (values, origins) =
            (blocks.iter().flat_map(|block| &block.value).copied(), blocks.iter().map(|block| block.origin));
        (Residuals { width: 3, values: values.collect(), origins: origins.collect() }, tangents.collect())
    }

    fn adjoint(&self, outputs: &[f64], gradient: &[f64]) -> Vec<f64> {
        let mut in_outputs = vec![0.0; outputs.len()];
        for (block, gradient) in self.blocks(outputs).iter().zip(gradient.chunks(3)) {
            let pull = block.slope.tr_mul(&Point::from_column_slice(gradient));
            for (node, weight) in block.nodes {
                in_outputs[self.place(block, node)].iter_mut().zip(&pull).for_each(|(sum, pull)| *sum += weight * pull);
            }
        }
        in_outputs
    }

    /// A point's error is along the normal, and so shared among the three numbers of its block.
    fn noise(&self) -> f64 {
        self.survey.noise / 3f64.sqrt()
    }

    fn squared_signal(&self, until: f64) -> Vec<f64> {
        self.survey.squared_motion[..self.frames_until(until).len()].concat()
    }

    fn last_sample_time(&self, until: f64) -> f64 {
        self.frames_until(until).last().map_or(self.survey.start(), |last| last.time)
    }

    fn check_has_content(&self) -> Result<()> {
        if self.survey.frames[1..].iter().any(|frame| !frame.cloud.points.is_empty()) {
            return Ok(());
        }
        Err(Error::input(
            self.name(),
            "no cloud after the first has points, so there is nothing to fit; record a longer take",
        ))
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The points' true offsets, without the strays and the rim.
    fn errors(&self, Residuals { values, origins, .. }: Residuals) -> Residuals {
        let unsaturated =
            |value: Point| value / (1.0 - value.norm_squared() / self.saturation().powi(2)).max(1e-12).sqrt();
        let blocks = origins.into_iter().zip(values.chunks(3).map(Point::from_column_slice).map(unsaturated));
        let mut offsets: Vec<(Origin, Point)> = blocks.filter(|(origin, _)| origin.series != RIM).collect();
        let limit = stray_distance(offsets.iter().map(|(_, offset)| offset.norm()), self.survey.extent);
        offsets.retain(|(_, offset)| offset.norm() <= limit);
        let values = offsets.iter().flat_map(|(_, offset)| offset).copied().collect();
        Residuals { width: 3, values, origins: offsets.iter().map(|&(origin, _)| origin).collect() }
    }

    fn opens_folded(&self) -> bool {
        self.survey.opening.as_ref().is_some_and(|Opening { sheet, shape, pose }| {
            let normal = pose.across.cross(&pose.down);
            let level = shape.iter().map(|node| node.dot(&normal)).sum::<f64>() / shape.len() as f64;
            root_mean(shape.iter().map(|node| (node.dot(&normal) - level).powi(2))) > FOLDED * sheet.extent()
        })
    }

    fn opens_unseen(&self) -> bool {
        self.survey.opening.is_none()
    }

    fn holds(&self, _: &[f64], frames: usize) -> Option<(Vec<Tether>, Holds)> {
        let ((opening @ Opening { sheet, .. }, shapes), survey) = (self.survey.tracked()?, &self.survey);
        let lead = |site: [f64; 2]| {
            let each = || survey.frames.iter().zip(shapes);
            let path = |of: &dyn Fn(&[Point]) -> Point| {
                Path::through(&each().map(|(frame, shape)| (frame.time, of(shape))).collect::<Vec<_>>())
            };
            let shown: Vec<_> = each()
                .map(|(frame, shape)| {
                    (frame.time, sheet.is_shown(sheet.at(shape, site), &frame.cloud, 1.5 * frame.spacing))
                })
                .collect();
            let spans = shown.chunk_by(|a, b| a.1 == b.1 && b.0 - a.0 < 2.5 * survey.interval).filter(|span| span[0].1);
            Lead {
                path: path(&|shape| sheet.at(shape, site)),
                normal: Some(path(&|shape| sheet.normal(shape, site))),
                spans: spans.map(|span| [span[0].0, span[span.len() - 1].0]).collect(),
            }
        };
        let leads = tether_sites(sheet.size).map(lead).collect();
        Some((
            tethers(opening, self.grid?),
            Holds { first: survey.onset, period: frames as f64 * survey.interval, leads },
        ))
    }

    fn yardsticks(&self, outputs: &[f64]) -> Option<Yardsticks> {
        let first = self.shapes(outputs).into_iter().next()?;
        let rigid: Vec<Vec<Point>> =
            self.shifts.iter().map(|shift| first.iter().map(|node| node + shift).collect()).collect();
        Some(Yardsticks {
            noise: self.survey.noise,
            rigid_error: self.rms_error(&rigid),
            offset: None,
            scale: 1.0,
            blind: None,
        })
    }
}
