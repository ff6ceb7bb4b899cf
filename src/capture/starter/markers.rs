//! What a take of markers says of its scene.

use super::draft::{Draft, Known, top_edge};
use crate::capture::recording::{Conversion, Recording, Track};
use crate::capture::take::lattice::Lattice;
use crate::capture::take::sites::{cell_of, opening_positions};
use crate::capture::upright::{AXES, HANGING, Hang};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::numbers::median;
use crate::scene::{Axis, Unit};

/// A cloth is gathered if its longest row is this many times as long as the rows are wide.
const GATHERED: f64 = 1.01;

/// What the first frames show.
struct Layout {
    unit: Unit,
    up: Axis,
    lattice: Lattice,
    /// Between the outermost markers (m).
    extent: [f64; 2],
    /// The same along the cloth, through its folds.
    lengths: [f64; 2],
    /// Markers that are not on the grid, with their offsets from its centre along its axes (m).
    others: Vec<(String, [f64; 2])>,
}

/// The lattice that names like `r2c3` give.
fn named_lattice(names: &[&str], points: &[Point]) -> Option<Lattice> {
    let cells: Vec<_> = names.iter().map(|name| cell_of(name)).collect();
    let lowest = [0, 1].map(|way| cells.iter().flatten().map(|cell| cell[way]).min().unwrap_or(0));
    let cells: Vec<_> =
        cells.into_iter().map(|cell| cell.map(|cell| [cell[0] - lowest[0], cell[1] - lowest[1]])).collect();
    let placed = || cells.iter().zip(points).filter_map(|(cell, point)| Some(((*cell)?, point)));
    let along = |way: usize| {
        let middle = placed().map(|(cell, _)| cell[way] as f64).sum::<f64>() / placed().count() as f64;
        let axis =
            placed().map(|(cell, point)| point * (cell[way] as f64 - middle)).sum::<Point>().try_normalize(0.0)?;
        Some((placed().map(|(cell, _)| cell[way] + 1).max().filter(|&count| count >= 2)?, axis))
    };
    let ((columns, across), (rows, down)) = (along(0)?, along(1)?);
    Some(Lattice { shape: [columns, rows], cells, axes: [across, down] })
}

fn survey(recording: &Recording, size: [f64; 2], conversion: &Conversion) -> Result<Layout> {
    let seen = recording.tracks.iter().zip(opening_positions(recording));
    let (tracks, points): (Vec<&Track>, Vec<Point>) = seen.filter_map(|(track, point)| Some((track, point?))).unzip();
    let names: Vec<&str> = tracks.iter().map(|track| track.name.as_str()).collect();
    let cure = "start the take with the cloth hanging flat and every marker in view, or write the scene with a [recording.markers] table";
    let no_grid = || Error::input(&recording.name, format!("the markers of the first frames form no grid; {cure}"));
    let candidates: Vec<Lattice> = match named_lattice(&names, &points) {
        Some(named) => vec![named],
        None => Lattice::find(&points).ok_or_else(no_grid)?.symmetries().collect(),
    };
    let ups = conversion.up.map_or(AXES.to_vec(), |up| vec![up]);
    let (markers, times) = (tracks.into_iter().zip(points.iter().copied()).collect::<Vec<_>>(), recording.frames().0);
    let hangs: Vec<Hang> = candidates.iter().map(|lattice| Hang::of(lattice, &markers, &times)).collect();
    let score = |&(lattice, hang, up): &(&Lattice, &Hang, Axis)| {
        let extent = lattice.extent(&points);
        let rightwards = 0.05 * up.to_z_up(lattice.axes[0]).dot(&Point::new(1.0, 0.5, 0.0));
        hang.score(up, recording) + rightwards - 0.5 * (extent[0] / extent[1] * size[1] / size[0]).ln().abs()
    };
    let choices =
        candidates.iter().zip(&hangs).flat_map(|(lattice, hang)| ups.iter().map(move |&up| (lattice, hang, up)));
    let (lattice, hang, up) = choices.max_by(|a, b| score(a).total_cmp(&score(b))).ok_or_else(no_grid)?;
    if conversion.up.is_none() && hang.steepness(up) < HANGING {
        let problem =
            "the cloth hangs along none of the file's axes; which is up? Say so with --up x, y, z, -x, -y or -z";
        return Err(Error::input(&recording.name, problem));
    }

    let extent = lattice.extent(&points);
    let mismatch = |unit: Unit| (extent[0].hypot(extent[1]) / unit.per_metre() / size[0].hypot(size[1])).ln().abs();
    let likeliest = [Unit::Metre, Unit::Centimetre, Unit::Millimetre]
        .into_iter()
        .min_by(|&a, &b| mismatch(a).total_cmp(&mismatch(b)));
    let unit = conversion.unit.or(recording.unit).or(likeliest).unwrap_or(Unit::Metre);
    let extent = extent.map(|length| length / unit.per_metre());
    if (0..2).any(|way| !(0.5..1.15).contains(&(extent[way] / size[way]))) {
        let found = format!(
            "the markers span {:.3} × {:.3} m and the cloth is {} × {} m",
            extent[0], extent[1], size[0], size[1]
        );
        return Err(Error::input(
            &recording.name,
            format!("{found}; give --size as width x height in metres, and the file's unit with --unit"),
        ));
    }
    let on_grid = || points.iter().zip(&lattice.cells).filter(|(_, cell)| cell.is_some()).map(|(point, _)| point);
    let centre = on_grid().sum::<Point>() / on_grid().count() as f64;
    let other = |index: usize| {
        (names[index].to_owned(), lattice.axes.map(|axis| (points[index] - centre).dot(&axis) / unit.per_metre()))
    };
    let others = (0..points.len()).filter(|&index| lattice.cells[index].is_none()).map(other).collect();
    let lengths = lattice.lengths(&points).map(|length| length / unit.per_metre());
    Ok(Layout { unit, up, lattice: lattice.clone(), extent, lengths, others })
}

/// The grips: one marker above the cloth holds its top edge, two hold its corners, and without
/// any the top corners follow their own markers.
fn grips(layout: &Layout, columns: usize, known: Known) -> String {
    let corners = |left: &str, right: &str| known.grips(&[([0, 0], left), ([0, columns - 1], right)]);
    let mut above: Vec<_> = layout
        .others
        .iter()
        .filter(|(_, [across, down])| {
            across.abs() < layout.extent[0] && (-1.2..-0.45).contains(&(down / layout.extent[1]))
        })
        .collect();
    above.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    match above[..] {
        [(holder, [across, _])] if across.abs() < 0.25 * layout.extent[0] => top_edge(holder),
        [(left, _), (right, _)] => corners(left, right),
        _ => corners("r0c0", &format!("r0c{}", layout.lattice.shape[0] - 1)),
    }
}

/// How far the outer markers are from the side edges, and from the top and the bottom (m).
fn inset(layout: &Layout, size: [f64; 2]) -> [f64; 2] {
    let [across, down] = [0, 1].map(|way| (size[way] - layout.lengths[way].max(layout.extent[way])) / 2.0);
    // Markers miss some of a gathered cloth's folds. It hangs straight, so its height tells better.
    let is_gathered = layout.lengths[0] > GATHERED * layout.extent[0];
    // Less than this is the cloth's sag and the error of the tape.
    let rounded = |inset: f64| if inset < 0.02 * size[0].min(size[1]) { 0.0 } else { (inset * 1e4).round() / 1e4 };
    [if is_gathered { across.min(down) } else { across }, down].map(rounded)
}

pub(super) fn draft(recording: &Recording, known: Known, conversion: &Conversion) -> Result<Draft> {
    // A marker that flickers in the first frames would otherwise count twice.
    let mut joined = recording.clone();
    joined.join_fragments(|name| cell_of(name).is_some());
    let layout = survey(&joined, known.size, conversion)?;
    let Layout { unit, up, lattice: Lattice { shape, .. }, .. } = layout;
    let (inset, grid) = (inset(&layout, known.size), known.nodes(shape));
    if !recording.has_times && conversion.rate.is_none() {
        return Err(Error::input(&recording.name, "the file gives no times; give its frames a second with --rate"));
    }
    let frames = recording.frames().0;
    let interval = median(frames.windows(2).map(|pair| pair[1] - pair[0])).unwrap_or_default();
    let naming = "# r<row>c<column> names a marker by its place in the grid, whatever a take calls it.";
    Ok(Draft {
        grid,
        cloth: String::new(),
        grips: format!("{naming}\n{}", grips(&layout, grid[0], known)),
        unit,
        up,
        rate: conversion.rate.filter(|_| !recording.has_times).map(|rate| format!("rate = {rate:?} # frames a second")),
        recording: format!(
            "grid = {shape:?} # of the markers
inset = {inset:?} # of the outer markers from the side edges, and from the top and bottom
marker_mass = 0.0 # kg each; set it if the markers were not on the scale"
        ),
        has_delay: !layout.others.is_empty() && interval > 0.0,
    })
}
