//! The pose and the shape that a cloth has in the opening clouds.

use super::pose::{Hold, covering};
use super::sheet::{Pin, Sheet, falling};
use super::thinning::{Thinned, thin};
use crate::capture::clouds::evenly;
use crate::capture::take::opening::Matches;
use crate::geometry::{NearestPoints, Point};
use crate::scene::{Grid, Grip, Pose, Spec};

/// The clouds have to show this share of the cloth, and this share of their points has to lie on it.
const LEAST_SHOWN: f64 = 0.5;
/// As shares of the cloth's size: the noise that the first iteration allows for, how firmly grips hold, and how far
/// from its grip a marker may be for that to be its true place.
const FIRST_NOISE: f64 = 0.03;
const FIRM: f64 = 3e-4;
const NEAR: f64 = 0.06;
/// Grips are where the log has them, unless that leaves over this many times the misfit of the best other places.
const AS_GOOD: f64 = 1.04;
const MOST_PINS: usize = 24;
const OUTLINE_POINTS: usize = 2000;

#[derive(Debug)]
pub(super) struct Opening {
    pub sheet: Sheet,
    pub shape: Vec<Point>,
    /// The grips hold their nodes flat, along its axes.
    pub pose: Pose,
}

/// The *site* of a grip, as shares of the cloth's width and height: the one node that it names, or the middle of what it holds.
pub(super) fn site_of(spec: &Spec, grid: Grid, grip: &Grip) -> [f64; 2] {
    let nodes = if let [place] = grip.held.nodes[..] { vec![grid.node(place)] } else { spec.held_by(grip) };
    [0, 1].map(|way| nodes.iter().map(|&node| grid.shares(node)[way]).sum::<f64>() / nodes.len().max(1) as f64)
}

/// The grips that hold from start to end, with their numbers.
pub(super) fn lasting_grips(spec: &Spec) -> impl Iterator<Item = (usize, &Grip)> {
    spec.grips.iter().enumerate().filter(|(_, grip)| !grip.is_timed())
}

/// A shape whose grips are at these `places`, with its pose. `free` is the shape that the points give alone.
fn held_at(
    spec: &Spec,
    grid: Grid,
    (sheet, points): (&Sheet, &[Point]),
    free: &[Point],
    places: &[Point],
) -> Option<(Pose, Vec<Point>)> {
    let grips = || lasting_grips(spec).map(|(_, grip)| (grip, site_of(spec, grid, grip))).zip(places);
    let held = |grip: &Grip| evenly(&spec.held_by(grip), MOST_PINS).map(|node| grid.shares(node)).collect::<Vec<_>>();
    let as_seen = |site: [f64; 2]| (sheet.flat(site), sheet.at(free, site));
    let whole = Matches((0..free.len()).map(|node| as_seen(sheet.grid.shares(node))).collect()).pose()?;
    let at_grips = match grips().collect::<Vec<_>>()[..] {
        [((grip, _), _)] => held(grip).into_iter().map(as_seen).collect(),
        ref several => several.iter().map(|&((_, site), &place)| (sheet.flat(site), place)).collect(),
    };
    let pose =
        if spec.cloth.origin.is_some() { spec.pose() } else { Matches(at_grips).in_jaws(whole, spec.gravity.into()) };
    let mut pins = Vec::new();
    for ((grip, centre), &place) in grips() {
        let target = |site| place + pose.place(sheet.flat(site)) - pose.place(sheet.flat(centre));
        pins.extend(held(grip).into_iter().chain([centre]).map(|site| Pin {
            site,
            target: target(site),
            deviation: FIRM * sheet.extent(),
        }));
    }
    let mut shape = free.to_vec();
    sheet.register(&mut shape, &sheet.flat_shape(&pose), points, &pins, falling(2.0, 10));
    Some((pose, shape))
}

/// The shape that a flat sheet in this `pose` takes on a `cloud` with this `spacing` (m), if that shows enough of it.
fn drawn_onto(sheet: &Sheet, pose: &Pose, cloud: &NearestPoints, spacing: f64) -> Option<Vec<Point>> {
    let (flat, mut shape) = (sheet.flat_shape(pose), sheet.flat_shape(pose));
    sheet.register(&mut shape, &flat, &cloud.points, &[], falling(FIRST_NOISE * sheet.extent() / sheet.noise, 24));
    let shown = shape.iter().filter(|&&node| sheet.is_shown(node, cloud, spacing)).count() as f64 / shape.len() as f64;
    (shown.min(1.0 - sheet.misfit(&shape, &cloud.points)) >= LEAST_SHOWN).then_some(shape)
}

/// The flat cloth that covers a cloud, and the middle of the cloth as it is.
pub(in crate::capture) struct Outline {
    pub pose: Pose,
    pub middle: Point,
}

/// Of a cloth of this `size` (m) with Z up, if the `points` show enough of it.
pub(in crate::capture) fn outline(size: [f64; 2], points: &[Point]) -> Option<Outline> {
    let Thinned { points, spacing, noise } = thin(points, size[0] * size[1], OUTLINE_POINTS);
    let (sheet, hanging) =
        (Sheet::new(size, noise?)?, Pose { origin: Point::zeros(), across: Point::x(), down: -Point::z() });
    let pose = covering(size, &hanging, -Point::z(), &points, &[])?;
    let shape = drawn_onto(&sheet, &pose, &NearestPoints::new(points), spacing)?;
    Some(Outline { pose, middle: sheet.at(&shape, [0.5; 2]) })
}

impl Opening {
    /// `None` unless the `points`, with their `spacing` and `noise` (m), show enough of a rectangular cloth. `markers` has
    /// for each grip where the log puts it.
    pub fn find(
        spec: &Spec,
        points: Vec<Point>,
        [spacing, noise]: [f64; 2],
        markers: &[Option<Point>],
    ) -> Option<Self> {
        let (grid, sheet) = (spec.topology().grid()?, Sheet::new(spec.size(), noise)?);
        let holds: Vec<Hold> =
            lasting_grips(spec).map(|(index, grip)| (site_of(spec, grid, grip), markers[index])).collect();
        let pose = covering(sheet.size, &spec.pose(), spec.gravity.into(), &points, &holds)?;
        let cloud = NearestPoints::new(points);
        let (free, points) = (drawn_onto(&sheet, &pose, &cloud, spacing)?, &cloud.points[..]);

        // A log is far more exact than a cloth's outline. It may be off as a whole, or be that of a tool above the cloth.
        let seen: Vec<Point> = holds.iter().map(|&(site, _)| sheet.at(&free, site)).collect();
        let logged: Vec<Point> = holds.iter().zip(&seen).map(|(&(_, marker), &seen)| marker.unwrap_or(seen)).collect();
        let offset =
            seen.iter().zip(&logged).map(|(seen, logged)| seen - logged).sum::<Point>() / seen.len().max(1) as f64;
        let shifted: Vec<Point> = logged.iter().map(|logged| logged + offset).collect();
        let is_near = |places: &&Vec<Point>| {
            places.iter().zip(&seen).all(|(place, seen)| (place - seen).norm() < NEAR * sheet.extent())
        };
        let tried = [&logged, &shifted, &seen]
            .into_iter()
            .filter(is_near)
            .filter_map(|places| held_at(spec, grid, (&sheet, points), &free, places));
        let scored: Vec<_> = tried.map(|(pose, shape)| (sheet.misfit(&shape, points), pose, shape)).collect();
        let least = scored.iter().map(|(misfit, ..)| *misfit).fold(f64::INFINITY, f64::min);
        let (_, pose, shape) = scored.into_iter().find(|(misfit, ..)| *misfit <= AS_GOOD * least)?;
        Some(Self { sheet, shape, pose })
    }
}
