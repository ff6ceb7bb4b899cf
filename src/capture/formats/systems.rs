//! The text exports of capture systems. Each reader returns `None` for a file that is not its own.

use super::channels::{Head, Triple, left_out, length_unit, names_other_quantity, row_of_names};
use super::frames::{Frames, take_units};
use super::timing::Timing;
use crate::capture::recording::{QUALISYS, Recording};
use crate::error::Result;
use crate::files::{HEADER_ROWS, Row, Table, is_gap};
use crate::scene::Axis;

fn positive(table: &Table<'_>, row: &Row, column: usize, what: &str) -> Result<f64> {
    let value = table.required(row, column, what)?;
    if value > 0.0 {
        Ok(value)
    } else {
        Err(table.error(row, format!("the {what} must be greater than 0, not {value}")))
    }
}

/// A marker whose X, Y and Z are side by side from the `first` column on.
fn in_order(name: &str, first: usize) -> Triple {
    Triple { name: name.to_owned(), label: name.to_owned(), columns: [first, first + 1, first + 2], is_position: true }
}

/// OptiTrack Motive. Only columns of the type `Marker` are measurements; a rigid body's are solved.
pub(super) fn motive(table: &Table<'_>) -> Result<Option<Recording>> {
    let mut rows = table.rows();
    let Some(facts) = rows.by_ref().take(HEADER_ROWS).find(|row| row.is(0, "Format Version")) else { return Ok(None) };
    let mut above = Vec::new();
    let header = loop {
        match rows.next() {
            Some(row) if row.find("Frame").is_some() && row.find("X").is_some() => break row,
            Some(row) if above.len() < HEADER_ROWS => above.push(row),
            _ => {
                return Err(table.error(
                    &facts,
                    "this Motive export has no row `Frame,Time,X,Y,Z`; export it again with its header",
                ));
            }
        }
    };
    let [types, names, ..] = &above[..] else {
        return Err(table
            .error(&header, "the rows of types and names are missing above this one; export again with the header"));
    };
    let fact = |name: &str| facts.find(name).map(|column| column + 1);
    let rate = fact("Export Frame Rate")
        .or(fact("Capture Frame Rate"))
        .map(|column| positive(table, &facts, column, "frame rate"));
    let triples = Head { names: Some(names), header: &header, units: None }.channels().triples;
    let (markers, mut solved): (Vec<_>, Vec<_>) =
        triples.into_iter().partition(|triple| types.is(triple.columns[0], "Marker"));
    solved.dedup_by(|a, b| a.name == b.name);
    if markers.is_empty() {
        return Err(table.error(types, "there are no `Marker` columns; export again with markers switched on"));
    }
    let frames = Frames {
        format: "OptiTrack Motive CSV",
        header: &header,
        timing: Timing { rate: rate.transpose()?, ..Timing::find(table, &header, None)? },
        markers,
        unit: length_unit(table, &facts, fact("Length Units").map(|column| facts.cell(column)))?,
        claimed: fact("Total Exported Frames").map(|column| table.number(&facts, column)).transpose()?,
        warnings: Vec::from_iter(left_out(
            solved.iter().map(|triple| format!("`{}` ({})", triple.name, types.cell(triple.columns[0]))),
        )),
    };
    Ok(Some(Recording { usual_up: Some(Axis::Y), ..frames.read(table, rows)? }))
}

/// Vicon Nexus: the `Trajectories` section, wherever it is among the others.
pub(super) fn vicon(table: &Table<'_>) -> Result<Option<Recording>> {
    let mut rows = table.rows().peekable();
    let Some((column, title)) = rows.find_map(|row| Some((row.find("Trajectories")?, row))) else { return Ok(None) };
    let Some(rate) = rows.next().filter(|rate| rate.is_number(column) && rate.filled() < 3) else { return Ok(None) };
    let cut = || table.error(&title, "the Trajectories section ends within its header; export it again");
    let triples = |header: &Row| Head { names: None, header, units: None }.channels().triples;
    let above: Vec<Row> =
        std::iter::from_fn(|| rows.next_if(|row| triples(row).is_empty())).take(HEADER_ROWS).collect();
    let header = rows.next().ok_or_else(cut)?;
    let units = take_units(&mut rows, &header);
    let head = Head { names: row_of_names(&above, &triples(&header)), header: &header, units: units.as_ref() };
    let channels = head.channels();
    if let Some((marker, axis)) = channels.incomplete {
        return Err(
            table.error(&header, format!("`{marker}` lacks {axis}; keep each marker's three columns side by side"))
        );
    }
    let (markers, left_out) = head.positions(table, channels.triples)?;
    let rate = Some(positive(table, &rate, column, "frame rate")?);
    let frames = Frames {
        format: "Vicon Nexus CSV",
        header: &header,
        timing: Timing { rate, ..Timing::find(table, &header, None)? },
        unit: head.unit(table, markers.iter().flat_map(|marker| marker.columns))?,
        markers,
        claimed: None,
        warnings: Vec::from_iter(left_out),
    };
    let is_title = |row: &Row| row.filled() < 3 && !row.is_number(column) && !is_gap(row.cell(column));
    frames.read(table, rows.take_while(|row| !is_title(row))).map(Some)
}

/// Qualisys Track Manager. It states no unit, and writes a hidden marker as 0, 0, 0.
pub(super) fn qualisys(table: &Table<'_>) -> Result<Option<Recording>> {
    let is_fact = |row: &Row| row.cell(0).starts_with(char::is_alphabetic) && !is_gap(row.cell(0));
    let facts: Vec<Row> = table.rows().take(HEADER_ROWS).filter(is_fact).collect();
    let fact = |name: &str| facts.iter().find(|row| row.is(0, name));
    let (Some(names), Some(rate)) = (fact("MARKER_NAMES"), fact("FREQUENCY")) else { return Ok(None) };
    let mut rows = table.rows().skip_while(|row| row.line <= names.line || is_fact(row)).peekable();
    let header = facts.iter().find(|row| row.line > names.line && (row.is(0, "Frame") || row.is(0, "Time")));
    let count = (1..names.len()).rfind(|&column| !names.cell(column).is_empty()).unwrap_or(0);
    if let Some(claim) =
        fact("NO_OF_MARKERS").filter(|row| table.number(row, 1).is_ok_and(|claimed| claimed > count as f64))
    {
        return Err(table
            .error(claim, format!("the header claims {} markers and names {count}; export it again", claim.cell(1))));
    }
    // Frame and time may come first, with or without headings.
    let leading = rows.peek().map_or(0, |row| row.filled().saturating_sub(3 * count));
    let (timing, leading) = match header {
        Some(header) => {
            let timing = Timing::find(table, header, None)?;
            let leading = usize::from(timing.frame.is_some()) + usize::from(timing.time.is_some());
            (timing, leading)
        }
        None if leading == 2 => (Timing::frame_then_time(), 2),
        None if leading == 0 => (Timing::default(), 0),
        None => {
            return Err(table.error(
                names,
                "the rows have more than X, Y and Z for each marker; export again with the column header",
            ));
        }
    };
    let headed = header.map(|header| Head { names: None, header, units: None }.channels().triples);
    let as_named = |triples: Vec<Triple>| {
        triples.into_iter().map(|triple| Triple { name: triple.label.clone(), ..triple }).collect()
    };
    let listed = || (0..count).map(|marker| in_order(names.cell(marker + 1), leading + 3 * marker)).collect();
    // With an external clock, only a column of times says when the frames were.
    let rate = (!rate.cell(1).to_uppercase().starts_with("EXT")).then(|| positive(table, rate, 1, "frequency"));
    let frames = Frames {
        format: QUALISYS,
        header: header.unwrap_or(names),
        timing: Timing { rate: rate.transpose()?, ..timing },
        markers: headed.filter(|triples| triples.len() == count).map_or_else(listed, as_named),
        unit: None,
        claimed: fact("NO_OF_FRAMES").map(|row| table.number(row, 1)).transpose()?,
        warnings: Vec::new(),
    };
    frames.read(table, rows).map(Some)
}

/// Motion Analysis and OpenSim. Rows may stop early, and may go on past the declared markers.
pub(super) fn trc(table: &Table<'_>) -> Result<Option<Recording>> {
    let mut rows = table.rows();
    let Some(keys) = rows.by_ref().take(HEADER_ROWS).find(|row| row.is(0, "DataRate")) else { return Ok(None) };
    let [Some(values), Some(names), Some(axes)] = [(); 3].map(|()| rows.next()) else {
        return Err(table.error(&keys, "the TRC file ends within its header; export it again"));
    };
    let fact = |name: &str| {
        keys.find(name).ok_or_else(|| table.error(&keys, format!("the TRC header has no `{name}`; export it again")))
    };
    let claimed = positive(table, &values, fact("NumMarkers")?, "number of markers")?;
    let labels: Vec<&str> = names.cells().skip(2).collect();
    let named = labels.iter().filter(|label| !label.is_empty()).count();
    // Markers that were never labelled have numbers and no heading.
    let has_room = |markers: usize| claimed <= markers as f64;
    if !has_room(named.max(axes.filled() / 3)) && !table.rows().any(|row| has_room(row.len().saturating_sub(2) / 3)) {
        return Err(table.error(
            &values,
            format!("the header claims {claimed} markers and has columns for fewer; export it again"),
        ));
    }
    // Names stand over each X, or side by side where spaces separate the columns.
    let stride = if labels.get(1).is_some_and(|second| !second.is_empty()) { 1 } else { 3 };
    let marker = |marker: usize| in_order(labels.get(stride * marker).unwrap_or(&""), 2 + 3 * marker);
    let (others, markers): (Vec<_>, Vec<_>) =
        (0..claimed as usize).map(marker).partition(|marker| names_other_quantity(&marker.name));
    let width = 2 + 3 * claimed as usize;
    let mut longer = 0;
    let frames = Frames {
        format: "TRC",
        header: &names,
        timing: Timing { rate: Some(positive(table, &values, 0, "data rate")?), ..Timing::frame_then_time() },
        markers,
        unit: length_unit(table, &values, keys.find("Units").map(|column| values.cell(column)))?,
        claimed: Some(table.number(&values, fact("NumFrames")?)?),
        warnings: Vec::from_iter(left_out(others.iter().map(|other| format!("`{}`", other.name)))),
    };
    let mut recording = frames.read(
        table,
        rows.inspect(|row| longer += usize::from((width..row.len()).any(|column| !row.cell(column).is_empty()))),
    )?;
    recording.warnings.extend(
        (longer > 0).then(|| format!("{longer} rows go on past the {claimed} declared markers; the rest is left out")),
    );
    Ok(Some(recording))
}
