//! A first scene for a recording, from a tape measure and a kitchen scale.

use super::recording::{Conversion, Recording, Track};
use super::take::Take;
use super::take::lattice::Lattice;
use super::take::sites::{cell_of, opening_positions};
use super::upright::{AXES, HANGING, Hang};
use crate::error::{Error, Result};
use crate::files::FORMAT_VERSION;
use crate::geometry::Point;
use crate::material::USUAL_TWIST;
use crate::numbers::median;
use crate::scene::{Axis, Scene, Unit};

/// Simulated cells along the cloth's longer side, or a few more to put a node on each marker.
const CELLS: f64 = 12.0;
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
fn grips(layout: &Layout, columns: usize, jaw: Option<[f64; 2]>) -> String {
    let jaw = jaw.map_or("# jaw = [0.03, 0.03]".to_owned(), |jaw| format!("jaw = {jaw:?}"));
    let quoted = |name: &str| toml::Value::from(name).to_string();
    let corners = |left: &str, right: &str| {
        format!(
            "[[grip]]\nnodes = [[0, 0]]\n{jaw} # the width and the height of the patch that is held\nfollow = {}\n\n[[grip]]\nnodes = [[0, {}]]\n{jaw}\nfollow = {}",
            quoted(left),
            columns - 1,
            quoted(right)
        )
    };
    let mut above: Vec<_> = layout
        .others
        .iter()
        .filter(|(_, [across, down])| {
            across.abs() < layout.extent[0] && (-1.2..-0.45).contains(&(down / layout.extent[1]))
        })
        .collect();
    above.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
    match above[..] {
        [(holder, [across, _])] if across.abs() < 0.25 * layout.extent[0] => {
            format!("[[grip]]\nedges = [\"top\"]\nfollow = {}", quoted(holder))
        }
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

/// The simulated columns and rows. They suit a `jaw` if there is one, and else the markers.
fn nodes(layout: &Layout, size: [f64; 2], jaw: Option<[f64; 2]>) -> [usize; 2] {
    [0, 1].map(|way| {
        let (wanted, between) = (CELLS * size[way] / size[0].max(size[1]), (layout.lattice.shape[way] - 1) as f64);
        let usual = if between > 1.5 * wanted { wanted.ceil() } else { between * (wanted / between).ceil() }.max(2.0);
        let Some(share) = jaw.map(|jaw| jaw[way] / size[way]) else { return usual as usize + 1 };
        // A grid holds the whole cells within the jaw. That of half the cells, which the fit goes on to, counts most.
        let loss = |cells: usize| ((cells as f64 * share + 0.05).floor() / (cells as f64 * share) - 1.0).abs();
        let misfit = |&cells: &usize| loss(2 * cells) + 0.2 * loss(cells);
        let candidates = wanted.ceil().max(2.0) as usize..=(1.6 * wanted).ceil().max(2.0) as usize;
        candidates.min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap_or(usual as usize) + 1
    })
}

/// The text of a commented scene that is ready to fit to `recording`: a hanging cloth of `size`
/// (width and height in m) and `mass` (kg). What `conversion` leaves open is told from the first frames.
///
/// # Errors
/// If the markers form no grid, or one of another size.
pub fn starter_scene(recording: &Recording, size: [f64; 2], mass: f64, conversion: &Conversion) -> Result<String> {
    starter(recording, size, mass, None, conversion)
}

/// [`starter_scene`] for a cloth whose top corners are each held by a `jaw` of this width and height (m).
///
/// # Errors
/// As [`starter_scene`]; or if two such jaws do not fit on the cloth.
pub fn starter_scene_with_jaws(
    recording: &Recording,
    size: [f64; 2],
    mass: f64,
    jaw: [f64; 2],
    conversion: &Conversion,
) -> Result<String> {
    starter(recording, size, mass, Some(jaw), conversion)
}

fn starter(
    recording: &Recording,
    size: [f64; 2],
    mass: f64,
    jaw: Option<[f64; 2]>,
    conversion: &Conversion,
) -> Result<String> {
    if !(size.iter().all(|side| (1e-4..1e3).contains(side)) && (0.001..50.0).contains(&(mass / (size[0] * size[1])))) {
        let problem = format!(
            "{mass} kg on {} × {} m is no fabric's weight; give the size in metres and the mass in kilograms",
            size[0], size[1]
        );
        return Err(Error::input("--size and --mass", problem));
    }
    if jaw.is_some_and(|jaw| (0..2).any(|way| !(jaw[way] > 0.0 && jaw[way] < size[way] / 2.0))) {
        return Err(Error::input("--jaw", "must be over 0 and under half the cloth, in metres, such as 0.035x0.033"));
    }
    // A marker that flickers in the first frames would otherwise count twice.
    let mut joined = recording.clone();
    joined.join_fragments(|name| cell_of(name).is_some());
    let layout = survey(&joined, size, conversion)?;
    let Layout { unit, up, lattice: Lattice { shape, .. }, .. } = layout;
    let (inset, [columns, rows]) = (inset(&layout, size), nodes(&layout, size, jaw));
    let weight = (1e6 * mass / (size[0] * size[1])).round() / 1e3;
    let rate = match conversion.rate.filter(|_| !recording.has_times) {
        Some(rate) => format!("rate = {rate:?} # frames a second\n"),
        None if recording.has_times => String::new(),
        None => {
            return Err(Error::input(&recording.name, "the file gives no times; give its frames a second with --rate"));
        }
    };
    let frames = recording.frames().0;
    let interval = median(frames.windows(2).map(|pair| pair[1] - pair[0])).unwrap_or_default();
    let lags = if layout.others.is_empty() || interval == 0.0 { "" } else { "\n  \"recording.delay\"," };
    // Only jaws fold the cloth on the bias in a way that the grid can follow.
    let twist = if jaw.is_some() { " \"material.twist\"," } else { "" };
    let text = format!(
        r#"# Ready for `yarnfit fit`. Check the grips against how the cloth was held. Units are SI unless noted.
version = {FORMAT_VERSION}

[material]
weave = "plain"
twist = {USUAL_TWIST:?} # what is usual in real fabrics
damping = 0.002 # s; a start

[material.fabric]
weight = {weight:?} # g/m², from the scale. It stays fixed: motion shows only ratios to it.
threads_per_cm = 20.0 # a guess; it hardly matters at this size
stretch = {stretch:?} # N/m; a start. Write [warp, weft] to fit the directions apart.
bend = {bend:.1e} # N·m; a start
shear = {shear:?} # N/m; a start

[cloth]
size = [{width:?}, {height:?}]
grid = [{columns}, {rows}] # simulated nodes; the fit takes more if they matter

# r<row>c<column> names a marker by its place in the grid, whatever a take calls it.
{grips}

[air]
normal_drag = 0.6 # kg/m³; a start
tangent_drag = 0.01
added_mass = 0.03 # kg/m² of air carried along; a start

[recording]
unit = "{unit}"
up = "{up}" # the axis of the file that points up
{rate}grid = [{marker_columns}, {marker_rows}] # of the markers
inset = {inset:?} # of the outer markers from the side edges, and from the top and bottom
marker_mass = 0.0 # kg each; set it if the markers were not on the scale

[fit]
free = [
  "material.fabric.stretch", "material.fabric.bend", "material.fabric.shear",{twist}
  "material.damping", "air.normal_drag", "air.tangent_drag", "air.added_mass",{lags}
]
"#,
        stretch = (5.0 * weight).ceil(),
        bend = 1e-7 * weight,
        shear = (0.15 * weight).ceil(),
        width = size[0],
        height = size[1],
        grips = grips(&layout, columns, jaw),
        marker_columns = shape[0],
        marker_rows = shape[1],
    );
    Take::new(&Scene::from_toml(&text)?, recording)?;
    Ok(text)
}
