//! When a row of a table was recorded.

use crate::error::Result;
use crate::files::{Heading, Row, Table, bare_unit, words};
use std::cell::Cell;

/// How many of each make a second.
const UNITS: [(&str, f64); 5] = [
    ("s sec secs second seconds", 1.0),
    ("ms msec msecs millis millisecond milliseconds", 1e3),
    ("us µs μs usec usecs micros microsecond microseconds", 1e6),
    ("ns nsec nsecs nanos nanosec nanosecond nanoseconds", 1e9),
    ("min minutes", 1.0 / 60.0),
];
/// Words for a time, the surest first; and words that make it another than that of the row.
const TIMES: [&str; 9] = ["time", "t", "timestamp", "times", "timestamps", "stamp", "elapsed", "datetime", "clock"];
const OTHER_TIMES: [&str; 12] =
    ["delta", "step", "exposure", "latency", "duration", "start", "end", "zone", "code", "x", "y", "z"];
/// Seconds since 1970, from 1979 to 2128. A count in another unit cannot be mistaken for one.
const SINCE_1970: std::ops::Range<f64> = 3e8..5e9;
const DAY: f64 = 86_400.0;

/// How many of the unit with this name make a second.
pub(super) fn time_unit(word: &str) -> Option<f64> {
    UNITS.iter().find(|(names, _)| names.split(' ').any(|name| name.eq_ignore_ascii_case(word))).map(|unit| unit.1)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TimeColumn {
    pub index: usize,
    /// How many of its units make a second, if the file says.
    pub per_second: Option<f64>,
}

/// Where a row's time comes from.
#[derive(Clone, Debug, Default)]
pub(super) struct Timing {
    pub time: Option<TimeColumn>,
    /// ROS splits a stamp into whole seconds and these.
    pub nanoseconds: Option<usize>,
    pub frame: Option<usize>,
    pub rate: Option<f64>,
    /// The first time that was read off a clock, by which midnight is noticed.
    pub first_clock: Cell<Option<f64>>,
}

/// How sure it is that a heading is the row's time, with the surest lowest; and the unit in it.
fn as_time(cell: &str) -> Option<((bool, usize), String)> {
    let Heading { name, unit } = Heading::new(cell, |word| time_unit(word).is_some());
    let mut words = words(name);
    let joined = words.pop_if(|word| word.len() > 1 && *word != "min" && time_unit(word).is_some());
    let rank = |word: &String| TIMES.iter().position(|known| known == word && (*word != "t" || words.len() == 1));
    let rank = words.iter().filter_map(rank).min().or((words.is_empty() && joined.is_some()).then_some(TIMES.len()))?;
    let is_own = !words.iter().any(|word| OTHER_TIMES.contains(&word.as_str()));
    is_own.then(|| ((words.len() > 1, rank), joined.unwrap_or_else(|| unit.to_owned())))
}

pub(super) fn is_time_or_frame(heading: &str) -> bool {
    as_time(heading).is_some() || words(heading).first().is_some_and(|word| word == "frame")
}

/// The seconds that `h:mm:ss.s`, `mm:ss.s` or an ISO date and time stand for.
pub(super) fn clock_time(cell: &str) -> Option<f64> {
    let cell = cell.strip_prefix("0 days ").unwrap_or(cell).trim_start_matches('\'');
    let parts = cell
        .split(':')
        .map(|part| part.replace(',', ".").parse().ok().filter(|_| part.starts_with(|c: char| c.is_ascii_digit())));
    match parts.collect::<Option<Vec<f64>>>().as_deref() {
        Some([minutes, seconds]) => Some(60.0 * minutes + seconds),
        Some([hours, minutes, seconds]) => Some(3600.0 * hours + 60.0 * minutes + seconds),
        _ => {
            let in_utc = || jiff::tz::Offset::UTC.to_timestamp(cell.parse().ok()?).ok();
            let stamp = cell.parse::<jiff::Timestamp>().ok().or_else(in_utc).filter(|_| cell.contains(':'))?;
            Some(stamp.as_duration().as_secs_f64())
        }
    }
}

impl Timing {
    /// For a format that has the frame and the time in s in its first two columns.
    pub fn frame_then_time() -> Self {
        Self { frame: Some(0), time: Some(TimeColumn { index: 1, per_second: Some(1.0) }), ..Self::default() }
    }

    /// From the headings, and from a row of units under them if there is one.
    pub fn find(table: &Table<'_>, header: &Row, units: Option<&Row>) -> Result<Self> {
        let mut times = Vec::new();
        for (index, (rank, unit)) in
            header.cells().enumerate().filter_map(|(index, cell)| Some((index, as_time(cell)?)))
        {
            let below = units.map_or("", |row| bare_unit(row.cell(index)));
            times.push((rank, index, if unit.is_empty() { below.to_owned() } else { unit }));
        }
        times.sort();
        let twice = |first: usize, second: usize, what: &str| {
            table.error(header, format!("columns {} and {} both give the {what}; remove one", first + 1, second + 1))
        };
        let mut timing = Self::default();
        if let [(_, first, one), (_, second, other), ..] = &times[..] {
            let is_whole =
                |column: usize| words(header.cell(column)).last().is_some_and(|word| word.starts_with("sec"));
            match [one, other].map(|unit| time_unit(unit)) {
                [Some(1.0), Some(1e9)] if is_whole(*first) => timing.nanoseconds = Some(*second),
                _ if header.is(*first, header.cell(*second)) => return Err(twice(*first, *second, "time")),
                _ => {}
            }
        }
        if let Some((_, index, unit)) = times.first() {
            let per_second = time_unit(unit);
            if per_second.is_none() && !(unit.is_empty() || unit.contains(':') || unit.eq_ignore_ascii_case("utc")) {
                return Err(table.error(header, format!("`{unit}` is not a unit of time; use s, ms, µs or ns")));
            }
            timing.time = Some(TimeColumn { index: *index, per_second });
        }
        // Beside a time, a `frame_id` is more likely to name a frame of reference.
        let is_frame = |&column: &usize| match &words(header.cell(column))[..] {
            [word] => word == "frame" || word == "frames",
            [word, count] => {
                word == "frame"
                    && times.is_empty()
                    && ["no", "nr", "num", "number", "id", "idx", "index"].contains(&count.as_str())
            }
            _ => false,
        };
        match (0..header.len()).filter(is_frame).collect::<Vec<_>>()[..] {
            [first, second, ..] => Err(twice(first, second, "frame")),
            ref frame => Ok(Self { frame: frame.first().copied(), ..timing }),
        }
    }

    pub fn has_times(&self) -> bool {
        self.time.is_some() || self.rate.is_some()
    }

    /// Whether the times that were read are bare numbers, which were taken for seconds.
    pub fn assumes_seconds(&self) -> bool {
        self.time.is_some_and(|time| time.per_second.is_none()) && self.first_clock.get().is_none()
    }

    /// A row's time (s), if there is a column for it.
    pub fn seconds(&self, table: &Table<'_>, row: &Row) -> Result<Option<f64>> {
        let Some(TimeColumn { index, per_second }) = self.time else { return Ok(None) };
        let cell = row.cell(index);
        if cell.contains(':') {
            let shown: String = cell.chars().take(40).collect();
            let problem = || format!("`{shown}` is no time; write seconds, h:mm:ss.sss or 2024-01-31T14:05:09.250");
            let time = clock_time(cell).ok_or_else(|| table.error(row, problem()))?;
            let first = self.first_clock.get().unwrap_or(time);
            self.first_clock.set(Some(first));
            return Ok(Some(if time < DAY { time - DAY * ((time - first) / DAY).round() } else { time }));
        }
        let count = table.required(row, index, "time")?;
        let of_epoch = || [1e3, 1e6, 1e9].into_iter().find(|per_second| SINCE_1970.contains(&(count / per_second)));
        let fraction = self.nanoseconds.map_or(Ok(0.0), |column| table.required(row, column, "time"))?;
        Ok(Some(count / per_second.or_else(of_epoch).unwrap_or(1.0) + fraction / 1e9))
    }
}
