//! The rows of a table that has one for each frame.

use super::channels::{Triple, is_among};
use super::checks::{check_memory_for, check_size};
use super::timing::{Timing, clock_time, is_time_or_frame};
use crate::capture::recording::{Recording, Sample, Track};
use crate::error::{Error, Result};
use crate::files::{Row, Table, is_gap};
use crate::geometry::Point;
use crate::scene::{MOST_FRAMES, Unit};
use std::iter::Peekable;

/// Whether a row under `header` is a remark, a spreadsheet's total or the header again, and so holds no sample.
pub(super) fn is_remark(row: &Row, header: &Row) -> bool {
    let is_text = row.filled() == 1 && !row.has_numbers() && !row.cells().all(is_gap);
    // Under any other heading, such a word may be a marker's name.
    let is_total = is_among("total sum average mean", row.cell(0)) && is_time_or_frame(header.cell(0));
    is_total || row.is_comment() || row.cells().eq(header.cells()) || is_text
}

/// Takes the rows after `header` that give its columns' units, and returns the last. A row of hidden markers has no numbers either.
pub(super) fn take_units(rows: &mut Peekable<impl Iterator<Item = Row>>, header: &Row) -> Option<Row> {
    let is_sample = |cell: &str| (is_gap(cell) && cell.contains(char::is_alphabetic)) || clock_time(cell).is_some();
    let gives_units = |row: &Row| !(row.has_numbers() || is_remark(row, header) || row.cells().any(is_sample));
    std::iter::from_fn(|| rows.next_if(gives_units)).last()
}

/// A table with one row a frame and three columns a marker.
pub(super) struct Frames<'a> {
    pub format: &'static str,
    pub header: &'a Row,
    pub timing: Timing,
    pub markers: Vec<Triple>,
    pub unit: Option<Unit>,
    /// How many frames the file says that it has.
    pub claimed: Option<f64>,
    pub warnings: Vec<String>,
}

impl Frames<'_> {
    pub fn read(mut self, table: &Table<'_>, rows: impl Iterator<Item = Row>) -> Result<Recording> {
        check_memory_for(table.name, table.lines_after(self.header), self.markers.len())?;
        let mut tracks: Vec<Track> = self.markers.iter().map(|marker| Track::new(&marker.name)).collect();
        let width = self.markers.iter().flat_map(|marker| marker.columns).max().map_or(0, |last| last + 1);
        let (mut stamps, mut is_last_row_short) = (Vec::new(), false);
        for row in rows.filter(|row| !is_remark(row, self.header)) {
            check_size(table.name, stamps.len() + 1, tracks.len())?;
            let frame =
                self.timing.frame.map_or(Ok(stamps.len() as f64), |column| table.required(&row, column, "frame"))?;
            stamps.push((self.timing.seconds(table, &row)?, frame));
            for (track, Triple { name, columns, .. }) in tracks.iter_mut().zip(&self.markers) {
                if columns.iter().any(|&column| column >= row.len())
                    && columns.iter().any(|&column| !row.cell(column).is_empty())
                {
                    return Err(table.error(
                        &row,
                        format!("the row ends inside `{name}`; the file is cut short, so export it again"),
                    ));
                }
                let [x, y, z] = columns.map(|column| table.number(&row, column));
                track.samples.push(Sample { time: 0.0, position: Point::new(x?, y?, z?) });
            }
            is_last_row_short = row.len() < width;
        }
        if let Some(claimed) = self.claimed.filter(|&claimed| claimed > stamps.len() as f64) {
            let shortfall = format!("the header claims {claimed} frames and the file holds {}", stamps.len());
            // Rows that were deleted in a spreadsheet leave whole ones, and the old count.
            if claimed > MOST_FRAMES as f64 || (is_last_row_short && !table.ends_its_last_line()) {
                return Err(Error::input(
                    table.name,
                    format!("{shortfall}; it is cut short or damaged, so export it again"),
                ));
            }
            self.warnings.push(shortfall);
        }
        let times = self.times(&stamps);
        for track in &mut tracks {
            track.samples.iter_mut().zip(&times).for_each(|(sample, &time)| sample.time = time);
        }
        Ok(Recording {
            unit: self.unit,
            rate: self.timing.rate,
            has_times: self.timing.has_times(),
            assumes_seconds: self.timing.assumes_seconds() && self.timing.rate.is_none(),
            warnings: self.warnings,
            ..Recording::new(table.name, self.format, tracks)
        })
    }

    /// Systems round their time stamps to the millisecond, so frame over rate is used where it agrees.
    fn times(&self, stamps: &[(Option<f64>, f64)]) -> Vec<f64> {
        let Some(&(start, first)) = stamps.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else { return Vec::new() };
        let counted = |frame: f64| start.unwrap_or(0.0) + (frame - first) / self.timing.rate.unwrap_or(1.0);
        let agrees =
            |&(time, frame): &(Option<f64>, f64)| time.is_none_or(|time| (time - counted(frame)).abs() < 1.001e-3);
        let is_regular = self.timing.rate.is_some() && stamps.iter().all(agrees);
        stamps.iter().map(|&(time, frame)| time.filter(|_| !is_regular).unwrap_or(counted(frame))).collect()
    }
}
