//! The wide CSV: one row a frame, with headings such as `left_x`, `left.X (mm)` or `x1`, or with
//! the names in a row above X, Y and Z.

use super::channels::{Head, row_of_names};
use super::frames::{Frames, is_remark, take_units};
use super::preamble::Preamble;
use super::timing::Timing;
use crate::capture::recording::Recording;
use crate::error::Result;
use crate::files::{HEADER_ROWS, Row, Table};

pub(super) fn read(table: &Table<'_>) -> Result<Option<Recording>> {
    let mut rows = table.rows().peekable();
    let mut above = Vec::new();
    for _ in 0..HEADER_ROWS {
        let Some(header) = rows.next() else { break };
        let bare = Head { names: None, header: &header, units: None }.channels();
        // A remark such as `# x, y and z are in mm` may come before the headings.
        let is_too_narrow =
            rows.peek().is_some_and(|next| header.is_comment() && !next.has_numbers() && next.len() > header.len());
        if bare.triples.is_empty() || is_too_narrow {
            above.push(header);
            continue;
        }
        let units = take_units(&mut rows, &header);
        let is_unnamed = bare.triples.iter().all(|triple| triple.name.is_empty() || !triple.is_position);
        let head = Head {
            names: row_of_names(&above, &bare.triples).filter(|_| is_unnamed),
            header: &header,
            units: units.as_ref(),
        };
        let channels = head.channels();
        if let Some(cell) = channels.repeated {
            return Err(table.error(&header, format!("the column `{cell}` comes twice; rename or remove one")));
        }
        if let Some((marker, axis)) = channels.incomplete {
            return Err(table.error(&header, format!("`{marker}` lacks {axis}, one of x, y and z; add its column")));
        }
        let (mut markers, left_out) = head.positions(table, channels.triples)?;
        markers
            .iter_mut()
            .filter(|marker| marker.name.is_empty())
            .for_each(|marker| marker.name.clone_from(&marker.label));
        let mut timing = Timing::find(table, &header, head.units)?;
        if let Some(names) = head.names.filter(|_| !timing.has_times() && header.filled() < header.len()) {
            let of_names = Timing::find(table, names, head.units)?;
            timing = Timing { frame: timing.frame.or(of_names.frame), ..of_names };
        }
        let headed = head.unit(table, markers.iter().flat_map(|marker| marker.columns))?;
        let (unit, mut warnings) = Preamble::above(table, &header).complete(&mut timing, headed);
        warnings.extend(left_out);
        let too_long = |row: &Row| {
            !is_remark(row, &header) && (header.len()..row.len()).any(|column| !row.cell(column).is_empty())
        };
        let mut first_too_long = None;
        let rows = rows.take_while(|row| !too_long(row) || first_too_long.replace(row.clone()).is_some());
        let frames = Frames { format: "wide CSV", header: &header, timing, markers, unit, claimed: None, warnings };
        let recording = frames.read(table, rows)?;
        return match first_too_long {
            Some(row) => Err(table.error(
                &row,
                "the row has more cells than the header; with decimal commas, separate the columns by semicolons",
            )),
            None => Ok(Some(recording)),
        };
    }
    Ok(None)
}
