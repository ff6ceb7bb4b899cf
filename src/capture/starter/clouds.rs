//! What a take of point clouds says of its scene.

use super::draft::{Draft, Known, top_edge};
use crate::capture::cloud::{Outline, outline};
use crate::capture::clouds::{Clouds, evenly};
use crate::capture::recording::{Conversion, Recording};
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Point};
use crate::numbers::{median, number, quantile};
use crate::scene::{Axis, Grid, Pose, Unit};
use nalgebra::Rotation3;

/// A cloth whose normal is within this cosine of the vertical lies on a table.
const LYING: f64 = 0.9;
/// As shares of the cloth's size: a marker further than this from every corner holds none, and one further than the second is something else.
const AT_A_CORNER: f64 = 0.25;
const ELSEWHERE: f64 = 0.7;
/// A hidden table is guessed this share of the cloth's size below the lowest points.
const BELOW_THE_POINTS: f64 = 0.05;

/// A marker of the robot's log, and where it starts.
type Marker<'a> = (&'a str, Point);

fn rounded(vector: Point) -> [f64; 3] {
    vector.map(|value| (1e4 * value).round() / 1e4 + 0.0).into()
}

fn table_at(height: f64) -> String {
    let point = rounded(Point::z() * height);
    format!("\n\n[[obstacle]] # the table\nplane = {{ point = {point:?}, normal = [0, 0, 1] }}\nfriction = 0.4")
}

/// The frames a second, with the line that says so, for a folder without times.
fn rate(recording: &Recording, clouds: &Clouds, given: Option<f64>) -> Result<Option<(f64, String)>> {
    let (log, last) = (recording.frames().0, clouds.frames[clouds.frames.len() - 1].time);
    let of_log = log.first().zip(log.last()).and_then(|(from, to)| number(last / (to - from), 2).parse::<f64>().ok());
    let (rate, source) = match (given, of_log.filter(|rate| rate.is_normal())) {
        _ if recording.has_times => return Ok(None),
        (Some(rate), _) => (rate, ""),
        (None, Some(rate)) => (rate, "; check this guess, by which the clouds last as long as markers.csv"),
        (None, None) => {
            return Err(Error::input(
                &recording.name,
                "the folder has no times.csv; give its frames a second with --rate",
            ));
        }
    };
    Ok(Some((rate, format!("rate = {rate:?} # frames a second{source}"))))
}

/// Grips for a cloth that opens in view, in this `pose`. Each corner is held by the marker that is nearest to it.
fn grips_in_view(known: Known, [columns, rows]: [usize; 2], pose: &Pose, markers: &[Marker<'_>]) -> Option<String> {
    if markers.is_empty() {
        let meaning = "# Without a markers.csv, the grips' paths are found from the clouds.";
        return Some(format!("{meaning}\n{}", known.grips(&[([0, 0], "left"), ([0, columns - 1], "right")])));
    }
    let (grid, extent) = (Grid { columns, rows }, known.size[0].max(known.size[1]));
    let place = |shares: [f64; 2]| pose.site(known.size, shares);
    let nearest = |place: Point, within: f64| {
        let distances = markers.iter().map(|&(name, at)| (name, (at - place).norm()));
        distances.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, distance)| distance < within * extent)
    };
    let corners = [[0, 0], [0, columns - 1], [rows - 1, 0], [rows - 1, columns - 1]];
    let held = corners.map(|node| Some((node, nearest(place(grid.shares(grid.node(node))), AT_A_CORNER)?)));
    let mut held: Vec<_> = held.into_iter().flatten().collect();
    let at_middle = nearest(place([0.5, 0.0]), ELSEWHERE);
    let all = held.clone();
    held.retain(|(_, own)| {
        all.iter().map(|(_, other)| *other).chain(at_middle).all(|other| other.0 != own.0 || other.1 >= own.1)
    });
    match held[..] {
        [] => at_middle.map(|(name, _)| top_edge(name)),
        _ => Some(known.grips(&held.iter().map(|&(node, (name, _))| (node, name)).collect::<Vec<_>>())),
    }
}

/// The cloth's keys and the grips for a cloth that opens unseen on a table. One marker holds a corner, and two hold those
/// of the top edge. From there the cloth lies towards the `points` of the middle of the take.
fn unseen(known: Known, columns: usize, points: &[Point], markers: &[Marker<'_>]) -> Option<(String, String)> {
    let height =
        quantile(points.iter().map(|point| point.z), 0.01)? - BELOW_THE_POINTS * known.size[0].max(known.size[1]);
    let level = |point: Point| Point::new(point.x, point.y, height);
    let centre = level(Point::from_fn(|axis, _| median(points.iter().map(|point| point[axis])).unwrap_or_default()));
    let (origin, across, down, held) = match *markers {
        [(name, at)] => {
            let diagonal = (centre - level(at)).try_normalize(0.0)?;
            let across = Rotation3::new(Point::z() * known.size[1].atan2(known.size[0])) * diagonal;
            (level(at), across, across.cross(&Point::z()), vec![([0, 0], name)])
        }
        [(left, from), (right, to)] => {
            let across = (level(to) - level(from)).try_normalize(0.0)?;
            let down = across.cross(&Point::z());
            let origin = level((from + to) / 2.0) - across * known.size[0] / 2.0;
            (
                origin,
                across,
                down * down.dot(&(centre - origin)).signum(),
                vec![([0, 0], left), ([0, columns - 1], right)],
            )
        }
        _ => return None,
    };
    let [origin, across, down] = [origin, across, down].map(rounded);
    let meaning =
        "# The first clouds show too little of the cloth. This is a guess at how it lies, which the fit improves.";
    Some((
        format!("{meaning}\norigin = {origin:?}\nacross = {across:?}\ndown = {down:?}\n"),
        known.grips(&held) + &table_at(height),
    ))
}

/// The keys that crop what a `conversion` does.
fn cropping(Conversion { within, table, .. }: &Conversion) -> String {
    let within = match within.map(|corners| corners.map(Point::from)) {
        Some([low, high]) => {
            format!("within = {{ center = {:?}, size = {:?} }}", rounded((low + high) / 2.0), rounded(high - low))
        }
        None => "# within = { center = [0, 0, 0], size = [1, 1, 1] }".to_owned(),
    };
    let (switch, height) = table.map_or(("# ", 0.0), |height| ("", height));
    format!(
        "{within} # only points in this box are used
{switch}table = {{ point = [0, 0, {height:?}], normal = [0, 0, 1] }} # and only those above this plane"
    )
}

pub(super) fn draft(recording: &Recording, clouds: &Clouds, known: Known, conversion: &Conversion) -> Result<Draft> {
    let (Bounds { low, high }, [width, height]) = (clouds.bounds(), known.size);
    let mismatch = |unit: &Unit| ((high - low).norm() / unit.per_metre() / width.hypot(height)).ln().abs();
    let likeliest = [Unit::Metre, Unit::Centimetre, Unit::Millimetre]
        .into_iter()
        .min_by(|a, b| mismatch(a).total_cmp(&mismatch(b)));
    let unit = clouds.unit.or(conversion.unit).or(likeliest).unwrap_or(Unit::Metre);
    let up = conversion.up.or(recording.usual_up).unwrap_or(Axis::Z);
    let (rate, rate_line) = rate(recording, clouds, conversion.rate)?.unzip();
    let take = recording.converted(&Conversion { unit: Some(unit), up: Some(up), rate, ..conversion.clone() })?;
    let markers: Vec<Marker<'_>> =
        take.tracks.iter().filter_map(|track| Some((track.name.as_str(), track.seen().next()?.position))).collect();
    let frames: Vec<_> =
        take.clouds.iter().flat_map(|clouds| &clouds.frames).filter(|cloud| !cloud.points.is_empty()).collect();
    let first: Vec<Point> = frames.iter().take(1).flat_map(|cloud| cloud.positions()).collect();
    let grid = known.nodes([2, 2]);
    let found = match outline(known.size, &first) {
        Some(Outline { pose, middle }) => grips_in_view(known, grid, &pose, &markers).map(|grips| {
            let lies = pose.across.cross(&pose.down).z.abs() > LYING;
            (String::new(), grips + &if lies { table_at(middle.z) } else { String::new() })
        }),
        None => {
            let middle = &frames[frames.len() / 3..(2 * frames.len()).div_ceil(3)];
            let points: Vec<Point> = middle.iter().flat_map(|cloud| cloud.positions()).collect();
            unseen(known, grid[0], &evenly(&points, 10_000).collect::<Vec<_>>(), &markers)
        }
    };
    let (cloth, grips) = found.ok_or_else(|| {
        let problem =
            format!("the first cloud shows no cloth of {width} × {height} m, or no marker of a markers.csv says where it is held");
        let cure = "check --size, --unit and --up, and crop what else is in view with --within and --table";
        Error::input(&recording.name, format!("{problem}; {cure}"))
    })?;
    Ok(Draft {
        grid,
        cloth,
        grips,
        unit,
        up,
        rate: rate_line,
        recording: cropping(conversion),
        has_delay: !markers.is_empty(),
    })
}
