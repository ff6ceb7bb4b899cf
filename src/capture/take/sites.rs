//! Which markers are on the cloth, and where.

use super::lattice::Lattice;
use crate::capture::formats::without_position_words;
use crate::capture::recording::{Recording, Track};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::scene::{Grid, Grip, Spec};

/// Where a marker sits.
#[derive(Clone, Copy, Debug)]
pub(in crate::capture) struct Site {
    /// Shares of the cloth's width and height, from the top left.
    pub shares: [f64; 2],
    /// [column, row] in the markers' grid, by which a grip may name it in any take.
    pub cell: Option<[usize; 2]>,
    /// The nodes round it, with their weights.
    pub nodes: [(usize, f64); 4],
}

impl Site {
    fn on(grid: Grid, shares: [f64; 2], cell: Option<[usize; 2]>) -> Self {
        Self { shares, cell, nodes: grid.interpolation(shares) }
    }
}

/// [column, row] of a name like `r2c3`, after any `subject:` before it.
pub(in crate::capture) fn cell_of(name: &str) -> Option<[usize; 2]> {
    let (row, column) = name.rsplit(':').next()?.strip_prefix(['r', 'R'])?.split_once(['c', 'C'])?;
    let number =
        |digits: &str| digits.parse::<u32>().ok().filter(|_| !digits.starts_with('+')).map(|number| number as usize);
    Some([number(column)?, number(row)?])
}

/// Whether a scene that says `wanted` means the marker of this `name`. It may spell it as the headings do, as in `left_pos`.
pub(super) fn is_called(name: &str, wanted: &str) -> bool {
    name.eq_ignore_ascii_case(wanted) || name.eq_ignore_ascii_case(&without_position_words(wanted))
}

/// Each marker's place in a run of numbers that starts at 0 or 1, if the names are such a run.
fn numbering(names: &[&str]) -> Option<Vec<usize>> {
    let split = |name: &str| {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((stem.to_lowercase(), name[stem.len()..].parse::<usize>().ok()?))
    };
    let (stems, numbers): (Vec<String>, Vec<usize>) = names.iter().map(|name| split(name)).collect::<Option<_>>()?;
    let mut sorted = numbers.clone();
    sorted.sort_unstable();
    let first = *sorted.first().filter(|&&first| first <= 1)?;
    let is_label = stems
        .iter()
        .all(|stem| *stem == stems[0] && !stem.contains("unlabel") && !stem.contains("unnamed") && stem != "*");
    (is_label && sorted.into_iter().eq(first..first + names.len()))
        .then(|| numbers.iter().map(|number| number - first).collect())
}

/// Each marker's median position in the first frames. One that is hidden in them has none.
pub(in crate::capture) fn opening_positions(recording: &Recording) -> Vec<Option<Point>> {
    let frames = recording.frames().0;
    let first = recording
        .tracks
        .iter()
        .filter_map(|track| track.seen().next())
        .map(|sample| sample.time)
        .fold(f64::INFINITY, f64::min);
    let until = frames.iter().filter(|&&time| time >= first).take(5).last().copied().unwrap_or(first);
    recording.tracks.iter().map(|track| track.median_until(until)).collect()
}

/// The site of each track that is on the cloth.
pub(super) fn locate(scene: &Spec, grid: Grid, recording: &Recording) -> Result<Vec<Option<Site>>> {
    let (size, tracks) = (scene.size(), &recording.tracks);
    if !scene.recording.markers.is_empty() {
        let site = |track: &Track| {
            let table = &scene.recording.markers;
            let place = table
                .get(&track.name)
                .or_else(|| table.iter().find(|(name, _)| is_called(&track.name, name)).map(|(_, place)| place))?;
            Some(Site::on(grid, [0, 1].map(|way| place[way] / size[way]), None))
        };
        return Ok(tracks.iter().map(site).collect());
    }
    let (shape, cells) = match named_grid(scene, tracks) {
        Some(found) => found,
        None => unnamed_grid(scene, recording)?,
    };
    if shape.iter().any(|&count| count < 2)
        || cells.iter().flatten().any(|cell| cell[0] >= shape[0] || cell[1] >= shape[1])
    {
        let problem = format!("the markers' names do not fit a grid of {} columns and {} rows", shape[0], shape[1]);
        return Err(Error::input(
            &recording.name,
            format!("{problem}; give recording.grid = [columns, rows], or list them in [recording.markers]"),
        ));
    }
    let inset = scene.recording.inset.map_or([0.0; 2], |inset| inset.each());
    let share = |cell: [usize; 2], way: usize| {
        let margin = inset[way] / size[way];
        margin + (1.0 - 2.0 * margin) * cell[way] as f64 / (shape[way] - 1) as f64
    };
    Ok(cells
        .into_iter()
        .map(|cell| cell.map(|cell| Site::on(grid, [share(cell, 0), share(cell, 1)], Some(cell))))
        .collect())
}

type Cells = ([usize; 2], Vec<Option<[usize; 2]>>);

fn named_grid(scene: &Spec, tracks: &[Track]) -> Option<Cells> {
    let mut cells: Vec<_> = tracks.iter().map(|track| cell_of(&track.name)).collect();
    // Without a row 0 and a column 0, the names count from 1.
    if scene.recording.grid.is_none() && cells.iter().flatten().all(|cell| !cell.contains(&0)) {
        cells.iter_mut().flatten().for_each(|cell| *cell = cell.map(|index| index - 1));
    }
    let count = |way: usize| cells.iter().flatten().map(|cell| cell[way] + 1).max();
    let shape = [count(0)?, count(1)?];
    Some((scene.recording.grid.unwrap_or(shape), cells))
}

fn unnamed_grid(scene: &Spec, recording: &Recording) -> Result<Cells> {
    let (tracks, opening) = (&recording.tracks, opening_positions(recording));
    let is_followed = |track: usize| scene.followed().any(|name| is_called(&tracks[track].name, name));
    let spread = |chosen: &[usize], shape, found: Vec<Option<[usize; 2]>>| {
        let mut cells = vec![None; tracks.len()];
        chosen.iter().zip(found).for_each(|(&track, cell)| cells[track] = cell);
        (shape, cells)
    };
    let (all, unfollowed): (Vec<usize>, Vec<usize>) =
        ((0..tracks.len()).collect(), (0..tracks.len()).filter(|&track| !is_followed(track)).collect());
    for chosen in [&all, &unfollowed] {
        let numbers = numbering(&chosen.iter().map(|&track| tracks[track].name.as_str()).collect::<Vec<_>>());
        if let Some((numbers, shape)) =
            numbers.zip(scene.recording.grid).filter(|(numbers, shape)| numbers.len() == shape[0] * shape[1])
        {
            let cells: Vec<_> = numbers.iter().map(|number| Some([number % shape[0], number / shape[0]])).collect();
            if has_near_neighbours(chosen, &cells, &opening) {
                return Ok(spread(chosen, shape, cells));
            }
        }
    }
    for chosen in [all, unfollowed] {
        let (chosen, points): (Vec<usize>, Vec<Point>) =
            chosen.into_iter().filter_map(|track| Some((track, opening[track]?))).unzip();
        let Some(lattice) = Lattice::find(&points) else { continue };
        let names: Vec<&str> = chosen.iter().map(|&track| tracks[track].name.as_str()).collect();
        let fitting =
            lattice.symmetries().filter(|turned| scene.recording.grid.is_none_or(|shape| shape == turned.shape));
        let scored = fitting.map(|turned| (misfit(scene, &turned, &points, &names), turned));
        if let Some((_, best)) = scored.min_by(|a, b| a.0.total_cmp(&b.0)) {
            return Ok(spread(&chosen, best.shape, best.cells));
        }
    }
    let wanted = scene
        .recording
        .grid
        .map_or("a grid".to_owned(), |[columns, rows]| format!("a grid of {columns} columns and {rows} rows"));
    let cure =
        "name them r<row>c<column>, number them by rows and give recording.grid, or list them in [recording.markers]";
    Err(Error::input(
        &recording.name,
        format!("the {} markers do not form {wanted} in the first frames; {cure}", tracks.len()),
    ))
}

/// Whether markers that are numbered along a row lie side by side, as they do not when the
/// numbers are only the order in which a system found them.
fn has_near_neighbours(chosen: &[usize], cells: &[Option<[usize; 2]>], opening: &[Option<Point>]) -> bool {
    let at: std::collections::HashMap<_, _> =
        cells.iter().zip(chosen).filter_map(|(&cell, &track)| cell.zip(opening[track])).collect();
    let steps: Vec<f64> =
        at.iter().filter_map(|(&[column, row], point)| Some((at.get(&[column + 1, row])? - point).norm())).collect();
    let [short, long] =
        [0.1, 0.9].map(|share| crate::numbers::quantile(steps.iter().copied(), share).unwrap_or_default());
    long <= 1.6 * short
}

/// How badly one numbering of the grid suits the scene's shape, pose and grips.
fn misfit(scene: &Spec, lattice: &Lattice, points: &[Point], names: &[&str]) -> f64 {
    let (pose, size, extent) = (scene.pose(), scene.size(), lattice.extent(points));
    let inset = scene.recording.inset.map_or([0.0; 2], |inset| inset.each());
    let aspect = (extent[0] / extent[1] * (size[1] - 2.0 * inset[1]) / (size[0] - 2.0 * inset[0])).ln().abs();
    // A cloth that faces along x still needs a left and a right.
    let turned = -0.1 * lattice.axes[0].dot(&(pose.across + Point::y() * 0.5)) - lattice.axes[1].dot(&pose.down);
    let by_rows = |numbers: Vec<usize>| {
        numbers
            .iter()
            .zip(&lattice.cells)
            .all(|(number, cell)| *cell == Some([number % lattice.shape[0], number / lattice.shape[0]]))
    };
    let from_grip = |grip: &Grip| {
        let cell = lattice.cells[names.iter().position(|name| grip.motion.marker() == Some(name))?]?;
        let [columns, rows] = scene.topology().address_range();
        let apart = |node: usize| {
            let [row, column] = scene.topology().address(node);
            let share = |index: usize, count: usize| index as f64 / (count - 1) as f64;
            (share(column, columns) - share(cell[0], lattice.shape[0]))
                .hypot(share(row, rows) - share(cell[1], lattice.shape[1]))
        };
        scene.held_by(grip).into_iter().map(apart).min_by(f64::total_cmp)
    };
    2.0 * aspect + turned - 0.5 * f64::from(numbering(names).is_some_and(by_rows))
        + 5.0 * scene.grips.iter().filter_map(from_grip).sum::<f64>()
}
