//! The tidy CSV: one row a sample.

use super::channels::{Channels, Head, Triple, heading, is_among, left_out, length_unit, names_other_quantity};
use super::checks::check_memory_for;
use super::frames::{is_remark, take_units};
use super::preamble::Preamble;
use super::timing::Timing;
use crate::capture::recording::{Recording, Sample, TIDY, Track};
use crate::error::Result;
use crate::files::{HEADER_ROWS, Row, Table, words};
use crate::geometry::Point;
use crate::scene::Unit;
use crate::work::Task;
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

/// What the heading of the markers' names is made of, the surest word first. The `COUNTS` do not head it alone.
const MARKER: &str =
    "marker markers label name point node vertex particle keypoint landmark track joint body object id";
const COUNTS: &str = "index idx number num no nr";
const AXES: [&str; 3] = ["x", "y", "z"];

/// Tracks in the order in which their names first appear.
#[derive(Default)]
pub(super) struct NamedTracks {
    pub tracks: Vec<Track>,
    index: HashMap<String, usize>,
}

impl NamedTracks {
    pub fn push(&mut self, name: &str, sample: Sample) {
        let index = self.index.get(name).copied().unwrap_or_else(|| {
            self.index.insert(name.to_owned(), self.tracks.len());
            self.tracks.push(Track::new(name));
            self.tracks.len() - 1
        });
        self.tracks[index].samples.push(sample);
    }
}

/// Whether a spreadsheet would run `name` as a formula, once any guarding apostrophes are gone.
fn looks_like_formula(name: &str) -> bool {
    name.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}

/// The columns that could name the markers, the likeliest first.
fn marker_columns(header: &Row) -> Vec<usize> {
    let rank = |cell: &str| {
        let words = words(heading(cell).name);
        let rank = |word: &String| MARKER.split(' ').position(|known| known == word);
        let ranks: Vec<usize> = words.iter().filter(|word| !is_among(COUNTS, word)).map(rank).collect::<Option<_>>()?;
        Some((*ranks.iter().min()?, *ranks.iter().max()?, words.len()))
    };
    let mut ranked: Vec<_> =
        header.cells().enumerate().filter_map(|(column, cell)| Some((rank(cell)?, column))).collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, column)| column).collect()
}

/// Whether headings with this `name` for their position leave it to the rows to say whose it is.
fn is_unnamed(name: &str) -> bool {
    name.is_empty() || is_among("marker point world global", name)
}

fn is_header(row: &Row) -> bool {
    let has_position = |Channels { triples, incomplete, .. }| {
        triples
            .iter()
            .map(|triple| &triple.name)
            .chain(incomplete.iter().map(|(name, _)| name))
            .any(|name| is_unnamed(name))
    };
    !marker_columns(row).is_empty() && has_position(Head { names: None, header: row, units: None }.channels())
}

/// The columns of the position, and the warning that names any other channels.
fn position_columns(table: &Table<'_>, head: Head<'_>) -> Result<([usize; 3], Option<String>)> {
    let Channels { mut triples, incomplete, .. } = head.channels();
    if let Some((name, axis)) = incomplete.filter(|(name, _)| is_unnamed(name)) {
        let problem = match triples.iter().any(|triple| triple.label == name) {
            true => "the columns give the position twice; remove one".to_owned(),
            false => format!("there is no `{axis}` column; a tidy CSV has time,marker,x,y,z"),
        };
        return Err(table.error(head.header, problem));
    }
    triples.iter_mut().for_each(|triple| triple.is_position &= is_unnamed(&triple.name));
    let (positions, left_out) = head.positions(table, triples)?;
    let is_repeated = |Triple { columns, .. }: &Triple| {
        columns.iter().any(|&column| head.header.cells().filter(|cell| *cell == head.header.cell(column)).count() > 1)
    };
    match &positions[..] {
        [position] if !is_repeated(position) => Ok((position.columns, left_out)),
        _ => Err(table.error(head.header, "the columns give the position twice; remove one")),
    }
}

pub(super) fn read(table: &Table<'_>) -> Result<Option<Recording>> {
    let mut rows = table.rows().peekable();
    let Some(header) = rows.by_ref().take(HEADER_ROWS).find(is_header) else { return Ok(None) };
    let units = take_units(&mut rows, &header);
    let head = Head { names: None, header: &header, units: units.as_ref() };
    let ((columns, other_columns), markers) = (position_columns(table, head)?, marker_columns(&header));
    let marker = markers[0];
    if let Some(second) = markers[1..].iter().find(|&&other| header.is(other, header.cell(marker))) {
        let problem = format!("columns {} and {} both give the marker; remove one", marker + 1, second + 1);
        return Err(table.error(&header, problem));
    }
    let mut timing = Timing::find(table, &header, head.units)?;
    let (mut unit, mut warnings) = Preamble::above(table, &header).complete(&mut timing, head.unit(table, columns)?);
    let lacks_time = || table.error(&header, "there is no `time` column; a tidy CSV has time,marker,x,y,z");
    let frame = timing.frame.or(timing.time.map(|time| time.index)).ok_or_else(lacks_time)?;
    let unit_column = header.find("unit").or(header.find("units"));

    check_memory_for(table.name, table.lines_after(&header), 1)?;
    let (mut tracks, mut others) = (NamedTracks::default(), BTreeSet::new());
    for row in rows.filter(|row| !is_remark(row, &header)) {
        check_width(table, &header, &row, columns)?;
        let name = row.cell(marker);
        if name.is_empty() {
            return Err(table.error(&row, "the marker has no name; fill it in"));
        }
        let name = name.strip_prefix('\'').filter(|rest| looks_like_formula(rest)).unwrap_or(name);
        match unit_column.map(|column| row.cell(column)).filter(|own| !own.is_empty()) {
            Some(own) if own.parse::<Unit>().is_err() => {
                others.insert(format!("`{name}` (in {own})"));
                continue;
            }
            Some(own) => unit = length_unit(table, &row, [&unit.map(String::from).unwrap_or_default(), own])?,
            None => {}
        }
        let counted =
            || Ok::<_, crate::error::Error>(table.required(&row, frame, "frame")? / timing.rate.unwrap_or(1.0));
        let time = timing.seconds(table, &row)?.map_or_else(counted, Ok)?;
        let [x, y, z] = columns.map(|column| table.number(&row, column));
        tracks.push(name, Sample { time, position: Point::new(x?, y?, z?) });
    }
    let mut tracks = tracks.tracks;
    let named = tracks.extract_if(.., |track| unit_column.is_none() && names_other_quantity(&track.name));
    others.extend(named.map(|track| format!("`{}`", track.name)));
    if let Some(first) = others.first().filter(|_| tracks.is_empty()) {
        return Err(table
            .error(&header, format!("no row is a position, only such as {first}; give them in m, cm, mm, in or ft")));
    }
    warnings.extend(other_columns.into_iter().chain(left_out(others.into_iter())).chain(spelt_twice(&tracks)));
    let (rate, has_times, assumes_seconds) = (timing.rate, timing.has_times(), timing.assumes_seconds());
    Ok(Some(Recording { unit, rate, has_times, assumes_seconds, warnings, ..Recording::new(table.name, TIDY, tracks) }))
}

/// A warning if two names are so alike that one may be a slip for the other.
fn spelt_twice(tracks: &[Track]) -> Option<String> {
    let mut names = HashMap::new();
    tracks.iter().find_map(|Track { name, .. }| {
        let first = names.insert(name.trim_end_matches('.').to_lowercase(), name)?;
        Some(format!("`{first}` and `{name}` are read as two markers; if they are one, spell them alike"))
    })
}

/// Refuses a row that is longer than the `header`, or that ends among the position's `columns`.
fn check_width(table: &Table<'_>, header: &Row, row: &Row, columns: [usize; 3]) -> Result<()> {
    if (header.len()..row.len()).any(|column| !row.cell(column).is_empty()) {
        let cure = "with decimal commas, separate the columns by semicolons";
        return Err(
            table.error(row, format!("the row has {} cells and the header {}; {cure}", row.len(), header.len()))
        );
    }
    if columns.iter().any(|&column| column >= row.len()) && columns.iter().any(|&column| !row.cell(column).is_empty()) {
        return Err(table.error(row, "the row lacks a coordinate; the file may be cut short, so export it again"));
    }
    Ok(())
}

/// Every number has the digits that bring it back exactly, but for times, which are rounded to
/// the picosecond so that three tenths is written 0.3.
pub(crate) fn write_tidy<S: AsRef<str>>(
    unit: Option<Unit>,
    samples: impl Iterator<Item = (f64, S, Option<[f64; 3]>)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let suffix = unit.filter(|&unit| unit != Unit::Metre).map(|unit| format!(" ({unit})")).unwrap_or_default();
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    writer.write_record(
        ["time".to_owned(), "marker".to_owned()].into_iter().chain(AXES.map(|axis| format!("{axis}{suffix}"))),
    )?;
    let task = Task::new("writing the table", samples.size_hint().0);
    for (time, name, position) in samples {
        task.advance(1);
        let name = name.as_ref();
        let name = if looks_like_formula(name) { Cow::Owned(format!("'{name}")) } else { Cow::Borrowed(name) };
        let time = if time.abs() < 1e3 { (time * 1e12).round() / 1e12 } else { time };
        let [x, y, z] = [0, 1, 2].map(|axis| position.map(|position| position[axis] + 0.0));
        writer.serialize((time, name, x, y, z))?;
    }
    writer.flush()
}
