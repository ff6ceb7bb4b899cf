//! Which columns are a marker's position. One rule reads every heading: it is an axis, words that say
//! what is measured, and a unit, in any order and punctuation. The words that remain are the marker's name.

use super::timing::time_unit;
use crate::error::Result;
use crate::files::{Heading, Row, Table, bare_unit, word_spans, words};
use crate::numbers::first_few;
use crate::scene::Unit;
use std::collections::{HashMap, HashSet};

/// Words that say only that a column is a position.
const POSITION: &str = "pos position positions coord coords coordinate coordinates loc location translation pose";
/// What else has three axes, in full and as headings shorten it.
const QUANTITIES: &str =
    "angle angles rotation orientation quaternion velocity speed acceleration force moment torque power";
const SHORT_QUANTITIES: &str = "ang rot ori quat euler deg rad angular gyro omega vel mps dot acc accel mag normal err error std sigma var cov residual";
/// Before an axis, as in `px` and `vx`: the letters for a position, and for other quantities.
const POSITION_LETTERS: &str = "pt";
const QUANTITY_LETTERS: &str = "vaqrwfmgdnest";

pub(super) fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) fn heading(cell: &str) -> Heading<'_> {
    Heading::new(cell, |word| word.parse::<Unit>().is_ok() || time_unit(word).is_some())
}

/// Whether a point of this name, such as `LKneeAngles`, is the output of a model and no marker.
pub(super) fn names_other_quantity(name: &str) -> bool {
    matches!(&words(name)[..], [_, .., last] if is_among(QUANTITIES, last))
}

/// `text` without a `span` of it, and without the punctuation that set that off.
fn without(text: &str, span: std::ops::Range<usize>) -> String {
    let is_mark = |letter: char| " _.:-/,([\"'".contains(letter);
    let before = text[..span.start].trim_end_matches(is_mark);
    let closers = text[before.len()..span.start].matches(['(', '[', '"', '\'']).count();
    let after = &text[span.end..];
    let after = if closers > 0 { after.trim_start_matches([')', ']', '"', '\'']) } else { after };
    if before.is_empty() { after.trim_start_matches(is_mark).to_owned() } else { format!("{before}{after}") }
}

/// A marker's name without the words that only say that it is a position.
pub(in crate::capture) fn without_position_words(name: &str) -> String {
    let spans = word_spans(name).into_iter().rev().filter(|span| is_among(POSITION, &name[span.clone()]));
    spans.fold(name.to_owned(), |name, span| if name.get(span.clone()).is_some() { without(&name, span) } else { name })
}

/// What one column's heading says.
#[derive(Clone)]
struct Column {
    index: usize,
    axis: usize,
    /// The heading without its axis and its unit.
    stem: String,
    /// The letter that the axis is joined to, as in `left_vx`, and the stem without it.
    lettered: Option<(char, String)>,
}

impl Column {
    /// Where a heading has several letters that could be its axis, `is_last` says which is.
    fn new(index: usize, name: &str, is_last: bool) -> Option<Self> {
        let mut spans = word_spans(name);
        if is_last {
            spans.reverse();
        }
        let axis_at = |at: usize| "xyz".find(name.get(at..=at)?.to_ascii_lowercase().as_str());
        let alone = spans.iter().filter(|span| span.len() == 1).map(|span| span.start);
        // As in `vx` and `vx2`.
        let is_pair = |word: &str| word.trim_end_matches(|c: char| c.is_ascii_digit()).len() == 2;
        let paired = spans.iter().filter(|span| is_pair(&name[(*span).clone()])).map(|span| span.start + 1);
        let at_the_end = spans.first().map(|span| if is_last { span.end - 1 } else { span.start });
        let (at, axis) = alone.chain(at_the_end).chain(paired).find_map(|at| Some((at, axis_at(at)?)))?;
        // A prime marks a derivative.
        let stem = if name[at + 1..].starts_with('\'') && !name[..at].ends_with('\'') {
            without(name, at..at + 1).replace('\'', " dot")
        } else {
            without(name, at..at + 1)
        };
        let letter = spans.iter().find(|span| span.start + 1 == at);
        let lettered = letter.map(|span| {
            (char::from(name.as_bytes()[span.start]).to_ascii_lowercase(), without(name, span.start..at + 1))
        });
        Some(Self { index, axis, stem: stem.trim().to_owned(), lettered })
    }
}

/// Three columns that are the axes of one thing.
#[derive(Clone, Debug)]
pub(super) struct Triple {
    /// Empty if the headings say only that it is a position.
    pub name: String,
    /// The name with all the words of its headings.
    pub label: String,
    pub columns: [usize; 3],
    pub is_position: bool,
}

/// What the headings of a table say of its columns.
#[derive(Debug, Default)]
pub(super) struct Channels {
    pub triples: Vec<Triple>,
    /// A position that has two axes only, with the one that it lacks.
    pub incomplete: Option<(String, char)>,
    /// A heading that comes twice.
    pub repeated: Option<String>,
}

/// The rows of a table's head.
#[derive(Clone, Copy)]
pub(super) struct Head<'a> {
    pub names: Option<&'a Row>,
    pub header: &'a Row,
    pub units: Option<&'a Row>,
}

/// The name above each column. A name stands over all of a marker's columns or over one, whichever that is.
fn names_above(columns: &[Column], names: &Row) -> Vec<String> {
    let (mut found, mut run, mut name) = (Vec::new(), HashSet::new(), "");
    for (count, column) in columns.iter().enumerate() {
        let own = names.cell(column.index);
        if run.contains(&(&column.stem, column.axis)) || !(own.is_empty() || name.is_empty() || own == name) {
            found.resize(count, name.to_owned());
            (run, name) = (HashSet::new(), "");
        }
        run.insert((&column.stem, column.axis));
        name = if own.is_empty() { name } else { own };
    }
    found.resize(columns.len(), name.to_owned());
    found
}

/// Of the rows `above` a header, the one that has the most different names over its `triples`.
pub(super) fn row_of_names<'a>(above: &'a [Row], triples: &[Triple]) -> Option<&'a Row> {
    let names = |row: &&Row| {
        let cells = triples.iter().flat_map(|triple| triple.columns).map(|column| row.cell(column));
        cells.filter(|cell| !cell.is_empty()).collect::<HashSet<_>>().len()
    };
    above.iter().max_by_key(names)
}

impl<'a> Head<'a> {
    /// What a column's heading and the cell under it give as its unit.
    fn units_of(self, column: usize) -> impl Iterator<Item = &'a str> {
        let below = self.units.map_or("", |row| bare_unit(row.cell(column)));
        [heading(self.header.cell(column)).unit, below].into_iter().filter(|unit| !unit.is_empty())
    }

    /// By the reading that finds the most.
    pub fn channels(self) -> Channels {
        let [first, last] = [false, true].map(|is_last| self.read(is_last));
        if first.triples.len() > last.triples.len() { first } else { last }
    }

    fn read(self, is_last: bool) -> Channels {
        let cells = self.header.cells().enumerate();
        let columns: Vec<Column> =
            cells.filter_map(|(index, cell)| Column::new(index, heading(cell).name, is_last)).collect();
        let above = self.names.map_or_else(|| vec![String::new(); columns.len()], |names| names_above(&columns, names));
        let (mut groups, mut latest) = (Vec::<(&str, &Column, [Option<usize>; 3])>::new(), HashMap::new());
        let mut channels = Channels::default();
        for (column, above) in columns.iter().zip(&above) {
            let known = latest.get(&(above, &column.stem)).copied();
            let group = known.filter(|&group: &usize| groups[group].2[column.axis].is_none()).unwrap_or(groups.len());
            if group == groups.len() {
                groups.push((above, column, [None; 3]));
                latest.insert((above, &column.stem), group);
                // Markers under a row of names may share a name, and so may those that have none.
                if known.is_some() && self.names.is_none() && !column.stem.is_empty() {
                    channels.repeated = Some(self.header.cell(column.index).to_owned());
                }
            }
            groups[group].2[column.axis] = Some(column.index);
        }
        groups.retain(|(.., axes)| axes.iter().flatten().count() >= 2);

        let plain: HashSet<_> =
            groups.iter().map(|&(above, column, _)| (above, without_position_words(&column.stem))).collect();
        let marked: HashSet<_> = (groups.iter())
            .filter_map(|&(above, column, _)| {
                column
                    .lettered
                    .clone()
                    .filter(|(letter, _)| POSITION_LETTERS.contains(*letter))
                    .map(|(_, rest)| (above, rest))
            })
            .collect();
        for &(above, column, axes) in &groups {
            let (mut name, mut is_other) = (without_position_words(&column.stem), false);
            if let Some((letter, rest)) = &column.lettered {
                let key = (above, rest.clone());
                if POSITION_LETTERS.contains(*letter) && !plain.contains(&key) {
                    name.clone_from(rest);
                } else {
                    is_other = QUANTITY_LETTERS.contains(*letter) && (plain.contains(&key) || marked.contains(&key));
                }
            }
            // A unit decides, but for the error of a position that is there too.
            let units: Vec<&str> = axes.iter().flatten().flat_map(|&column| self.units_of(column)).collect();
            let says_other = |span: &std::ops::Range<usize>| {
                let word = &name[span.clone()];
                let is_quantity = is_among(QUANTITIES, word) || is_among(SHORT_QUANTITIES, word);
                is_quantity && (units.is_empty() || plain.contains(&(above, without(&name, span.clone()))))
            };
            is_other |= word_spans(&name).iter().any(says_other) || units.is_empty() && names_other_quantity(above);
            let is_position = !is_other && (units.is_empty() || units.iter().any(|unit| unit.parse::<Unit>().is_ok()));
            let [name, label] = [&name, &column.stem].map(|own| format!("{above} {own}").trim().to_owned());
            match axes {
                [Some(x), Some(y), Some(z)] => {
                    channels.triples.push(Triple { name, label, columns: [x, y, z], is_position })
                }
                _ if is_position => {
                    channels.incomplete =
                        "xyz".chars().zip(axes).find(|(_, at)| at.is_none()).map(|(axis, _)| (label, axis))
                }
                _ => {}
            }
        }
        channels
    }

    /// The unit that the columns of some positions agree on, if they give any.
    pub fn unit(self, table: &Table<'_>, columns: impl IntoIterator<Item = usize>) -> Result<Option<Unit>> {
        length_unit(table, self.header, columns.into_iter().flat_map(|column| self.units_of(column)))
    }

    /// The positions among some `triples`, and the warning that names the rest.
    pub fn positions(self, table: &Table<'_>, triples: Vec<Triple>) -> Result<(Vec<Triple>, Option<String>)> {
        let (positions, others): (Vec<_>, Vec<_>) = triples.into_iter().partition(|triple| triple.is_position);
        let describe = |Triple { label, columns, .. }: &Triple| {
            let label = if label.is_empty() { self.header.cell(columns[0]) } else { label };
            self.units_of(columns[0])
                .next()
                .map_or_else(|| format!("`{label}`"), |unit| format!("`{label}` (in {unit})"))
        };
        if positions.is_empty() && !others.is_empty() {
            let others = first_few(others.iter().map(describe));
            let cure = "head the positions with their unit: m, cm, mm, in or ft";
            return Err(table.error(self.header, format!("no column is a position, only {others}; {cure}")));
        }
        Ok((positions, left_out(others.iter().map(describe))))
    }
}

/// The warning for the channels of these names, if there are any.
pub(super) fn left_out(names: impl Iterator<Item = String>) -> Option<String> {
    let names = first_few(names);
    (!names.is_empty()).then(|| format!("left out, since they are not the positions of markers: {names}"))
}

/// The unit that `words` agree on, if any is given.
pub(super) fn length_unit<'a>(
    table: &Table<'_>,
    row: &Row,
    words: impl IntoIterator<Item = &'a str>,
) -> Result<Option<Unit>> {
    let mut found = None;
    for word in words.into_iter().map(bare_unit).filter(|word| !word.is_empty()) {
        let unit: Unit = word.parse().map_err(|problem| table.error(row, format!("the unit {problem}")))?;
        if let Some(other) = found.replace(unit).filter(|&other| other != unit) {
            return Err(table.error(row, format!("the columns mix {other} and {unit}; give all lengths in one unit")));
        }
    }
    Ok(found)
}
