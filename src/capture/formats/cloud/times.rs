//! When each cloud of a folder was taken: by the numbers in its files' names, and by `times.csv`.

use crate::capture::formats::timing::{TimeColumn, Timing, clock_time};
use crate::error::{Error, Result};
use crate::files::{Row, Table};
use crate::numbers::median;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The last number in a file's name.
fn number_in(path: &Path) -> Option<f64> {
    path.file_stem()?
        .to_str()?
        .rsplit(|letter: char| !letter.is_ascii_digit())
        .find(|digits| !digits.is_empty())?
        .parse()
        .ok()
}

/// Each file's frame, from 0. Where the numbers in their names skip, so do the frames.
pub(super) fn frame_numbers(files: &[PathBuf]) -> Vec<f64> {
    let numbers: Vec<f64> = files.iter().filter_map(|file| number_in(file)).collect();
    let steps: Vec<f64> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let count_frames = numbers.len() == files.len() && steps.iter().all(|step| (1.0..1e15).contains(step));
    // Names that step by 1 anywhere count frames, however many are missing.
    let usual = if steps.contains(&1.0) { Some(1.0) } else { median(steps.iter().copied()) };
    let mut frames = vec![0.0];
    for index in 1..files.len() {
        let step = usual.filter(|_| count_frames).map_or(1.0, |usual| (steps[index - 1] / usual).round().max(1.0));
        frames.push(frames[index - 1] + step);
    }
    frames
}

/// In a table without headings, the time is the column of numbers that does not merely count.
fn unheaded(table: &Table<'_>, rows: &[Row]) -> Timing {
    let has_times = |&column: &usize| rows[0].is_number(column) || clock_time(rows[0].cell(column)).is_some();
    let counts = |&column: &usize| {
        let numbers: Vec<f64> = rows.iter().take(10).filter_map(|row| table.number(row, column).ok()).collect();
        numbers.len() > 1 && numbers.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
    };
    let index = (0..rows[0].len()).filter(has_times).min_by_key(counts);
    Timing { time: index.map(|index| TimeColumn { index, per_second: None }), ..Timing::default() }
}

/// The row of each file: by its name, by its number, or in order.
fn rows_of<'a>(rows: &'a [Row], timing: &Timing, files: &[PathBuf]) -> Option<Vec<&'a Row>> {
    let by_name = |column: usize| {
        let is_name = |row: &&Row| !row.is_number(column);
        let names: HashMap<_, _> =
            rows.iter().filter(is_name).map(|row| (Path::new(row.cell(column)).file_stem(), row)).collect();
        files.iter().map(|file| names.get(&file.file_stem()).copied()).collect()
    };
    let by_number = |column: usize| {
        let numbers: HashMap<u64, _> =
            rows.iter().filter_map(|row| Some((row.cell(column).parse().ok()?, row))).collect();
        files.iter().map(|file| numbers.get(&(number_in(file)? as u64)).copied()).collect()
    };
    let in_order = || {
        let frames = frame_numbers(files);
        let has_the_missing = frames.last() == Some(&(rows.len() as f64 - 1.0));
        let of_frames = || frames.iter().map(|&frame| &rows[frame as usize]).collect();
        (rows.len() == files.len()).then(|| rows.iter().collect()).or_else(|| has_the_missing.then(of_frames))
    };
    (0..rows.first()?.len()).find_map(by_name).or_else(|| by_number(timing.frame?)).or_else(in_order)
}

/// The time (s) of each of the `files`, and whether those were bare numbers that are taken for seconds.
pub(super) fn parse(name: &str, text: &str, files: &[PathBuf]) -> Result<(Vec<f64>, bool)> {
    let is_heading = |row: &Row| !row.has_numbers() && row.cells().all(|cell| clock_time(cell).is_none());
    // Without two headings, a comma is more likely a decimal mark than a delimiter.
    let is_wide = Table::new(name, text, 2).rows().take_while(is_heading).last().is_some_and(|header| header.len() > 1);
    let table = Table::new(name, text, if is_wide { 2 } else { 1 });
    let mut rows: Vec<Row> = table.rows().collect();
    let head: Vec<Row> = rows.drain(..rows.iter().take_while(|row| is_heading(row)).count()).collect();
    rows.retain(|row| !row.is_comment());
    let of_last = head.last().map(|header| Timing::find(&table, header, None)).transpose()?;
    let timing = match (of_last.filter(Timing::has_times), &head[..]) {
        _ if rows.is_empty() => Timing::default(),
        (Some(timing), _) => timing,
        (None, [.., header, units]) if !units.is_comment() => Timing::find(&table, header, Some(units))?,
        (None, [header]) if !header.is_comment() => Timing::default(),
        (None, _) => unheaded(&table, &rows),
    };
    if !timing.has_times() {
        return Err(Error::input(name, "it has no times; give a column `time` in seconds, with a row for each cloud"));
    }
    let problem = format!(
        "it has {} times for {} clouds; give a row for each, or a column with the files' names",
        rows.len(),
        files.len()
    );
    let mut times: Vec<f64> = Vec::new();
    for row in rows_of(&rows, &timing, files).ok_or_else(|| Error::input(name, problem))? {
        let time = timing.seconds(&table, row)?.unwrap_or_default();
        if time.abs() > 1e12 || times.last().is_some_and(|&last| time <= last) {
            return Err(table.error(row, "the times must be in seconds, and rise from one cloud to the next"));
        }
        times.push(time);
    }
    Ok((times, timing.assumes_seconds()))
}
