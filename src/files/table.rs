//! Delimited text as spreadsheets and people leave it.

use crate::error::{Error, Result};
use crate::work::Task;
use std::cell::Cell;

/// Rows within which a header has to come.
pub(crate) const HEADER_ROWS: usize = 200;
const GAPS: &[&str] = &[
    "",
    "nan",
    "-nan",
    "-nan(ind)",
    "1.#qnan",
    "-1.#ind",
    "n/a",
    "na",
    "<na>",
    "#n/a",
    "null",
    "none",
    "-",
    "--",
    "?",
];

pub(crate) struct Table<'a> {
    pub name: &'a str,
    text: &'a str,
    delimiter: u8,
    /// The decimal mark that numbers have used so far.
    mark: Cell<Option<char>>,
}

/// A row with at least one cell that is not empty.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub line: u64,
    cells: csv::StringRecord,
    /// Whether a `#` before its cells was taken off.
    had_hash: bool,
}

impl Row {
    /// A cell without its padding; empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        let cell = self.cells.get(column).unwrap_or_default().trim();
        // The parser leaves the quotes on a cell that has spaces before them.
        cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn is(&self, column: usize, word: &str) -> bool {
        // A no-break space is a space too.
        let plain = |letter: char| if letter.is_whitespace() { ' ' } else { letter.to_ascii_lowercase() };
        self.cell(column).chars().map(plain).eq(word.chars().map(plain))
    }

    pub fn find(&self, word: &str) -> Option<usize> {
        (0..self.len()).find(|&column| self.is(column, word))
    }

    pub fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether it starts with a `#` that is no part of a name or of `#N/A`. NumPy writes its headings so too.
    pub fn is_comment(&self) -> bool {
        let first = self.cell(0);
        self.had_hash || (first.starts_with('#') && !is_gap(first) && (first.starts_with("# ") || self.filled() < 3))
    }

    /// Between spaces, a `#` is no cell, and a unit in brackets belongs to the heading before it.
    fn between_spaces(line: u64, cells: &csv::StringRecord) -> Self {
        let mut words = cells.iter().filter(|cell| !cell.is_empty()).peekable();
        let had_hash = words.next_if(|&word| word == "#" || word == "%").is_some();
        let is_unit = |word: &&str| word.starts_with(['(', '[']) && word.ends_with([')', ']']);
        let mut cells = csv::StringRecord::new();
        while let Some(word) = words.next() {
            match words.next_if(|next| is_unit(next) && !is_unit(&word)) {
                Some(unit) => cells.push_field(&format!("{word} {unit}")),
                None => cells.push_field(word),
            }
        }
        Self { line, cells, had_hash }
    }

    /// The headings of `numpy.savetxt` are one text, which need not have the table's delimiter.
    fn split_like(self, next: Option<&Self>) -> Self {
        let Some(text) = self.cell(0).strip_prefix('#').or(self.had_hash.then(|| self.cell(0))) else { return self };
        let cells: csv::StringRecord = text.split([',', ';', '\t', ' ']).filter(|cell| !cell.is_empty()).collect();
        let fits = self.len() == 1 && next.is_some_and(|next| next.has_numbers() && next.len() == cells.len());
        if fits { Self { cells, had_hash: true, ..self } } else { self }
    }

    pub fn is_number(&self, column: usize) -> bool {
        is_number(self.cell(column))
    }

    pub fn has_numbers(&self) -> bool {
        self.cells().any(is_number)
    }

    pub fn numbers(&self) -> usize {
        self.cells().filter(|cell| is_number(cell)).count()
    }
}

/// Whether a cell says that nothing was measured.
pub(crate) fn is_gap(cell: &str) -> bool {
    GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(cell))
}

fn is_number(cell: &str) -> bool {
    parse(cell).is_some_and(|(value, _)| value.is_finite())
}

/// A number with either decimal mark, and that mark. Of two different marks the last is the
/// decimal one, and the other has to set off thousands.
fn parse(cell: &str) -> Option<(f64, Option<char>)> {
    if let Ok(value) = cell.parse() {
        return Some((value, cell.contains('.').then_some('.')));
    }
    let cell = cell.strip_prefix('\'').unwrap_or(cell).replace('−', "-");
    let Some(at) = cell.rfind([',', '.']) else { return Some((cell.parse().ok()?, None)) };
    let whole = &cell[..at];
    let mark = char::from(cell.as_bytes()[at]);
    let groups: Vec<&str> =
        whole.split([if mark == ',' { '.' } else { ',' }, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3);
    Some((format!("{}.{}", groups.concat(), &cell[at + 1..]).parse().ok().filter(|_| is_grouped)?, Some(mark)))
}

impl<'a> Table<'a> {
    /// Takes the delimiter that splits the start of the text into the most numbers. A row has at least `columns`.
    pub fn new(name: &'a str, text: &'a str, columns: usize) -> Self {
        let table = |text, delimiter| Self { name, text, delimiter, mark: Cell::new(None) };
        let start = &text[..text.floor_char_boundary(1 << 20)];
        let score = |&delimiter: &u8| {
            let count = |row: Row| (row.cells().filter(|cell| parse(cell).is_some()).count(), row.len());
            let rows = table(start, delimiter).rows().take(HEADER_ROWS).map(count).collect::<Vec<_>>();
            // Decimal commas split into numbers too, but then leave the true delimiter inside cells.
            let numbers: usize = rows.iter().filter(|&&(_, cells)| cells >= columns).map(|&(numbers, _)| numbers).sum();
            let discount = match delimiter {
                b' ' => 3,
                b',' => 4,
                _ => 10,
            };
            (numbers * discount, rows.iter().map(|&(_, cells)| cells).sum::<usize>())
        };
        table(text, b" |\t;,".iter().copied().max_by_key(score).unwrap_or(b','))
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> + use<'a> {
        let text = self.text.as_bytes();
        let delimiter = self.delimiter;
        let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text);
        let task = Task::new(&format!("reading {}", self.name), text.len());
        // The text is in memory and valid UTF-8, so no record fails.
        let rows = reader.into_records().flatten().map(move |cells| {
            // The parser's position is where it began to look, before any empty lines.
            let (line, byte) = cells.position().map_or((0, 0), |position| (position.line(), position.byte() as usize));
            let skipped =
                text[byte..].iter().take_while(|byte| b"\r\n".contains(byte)).filter(|&&byte| byte == b'\n').count();
            task.reach(byte);
            let line = line + skipped as u64;
            if delimiter == b' ' { Row::between_spaces(line, &cells) } else { Row { line, cells, had_hash: false } }
        });
        let mut rows = rows.filter(|row| row.cells().any(|cell| !cell.is_empty())).peekable();
        std::iter::from_fn(move || Some(rows.next()?.split_like(rows.peek())))
    }

    /// At most how many rows come after one.
    pub fn lines_after(&self, row: &Row) -> usize {
        self.text.lines().skip(row.line as usize).filter(|line| !line.is_empty()).count()
    }

    pub fn ends_its_last_line(&self) -> bool {
        self.text.ends_with('\n')
    }

    pub fn error(&self, row: &Row, problem: impl ToString) -> Error {
        Error::input(format!("{}, line {}", self.name, row.line), problem)
    }

    /// A cell's number; NaN for a gap.
    pub fn number(&self, row: &Row, column: usize) -> Result<f64> {
        let cell = row.cell(column);
        let complain = |problem: &str| {
            let shown: String = cell.chars().take(40).flat_map(char::escape_debug).collect();
            Err(self.error(row, format!("`{shown}` in column {} {problem}", column + 1)))
        };
        match parse(cell) {
            Some((value, _)) if value.is_infinite() => {
                complain("is not finite; leave the cell empty where nothing was measured")
            }
            Some((_, Some(mark))) if self.mark.replace(Some(mark)).is_some_and(|earlier| earlier != mark) => complain(
                "has another decimal mark than the numbers before it; use one mark, and no thousands separator",
            ),
            Some((value, _)) => Ok(value),
            None if is_gap(cell) => Ok(f64::NAN),
            None => {
                complain("is not a number; write a plain number, or leave the cell empty where nothing was measured")
            }
        }
    }

    /// A cell's number, which must be there.
    pub fn required(&self, row: &Row, column: usize, what: &str) -> Result<f64> {
        let value = self.number(row, column)?;
        if value.is_nan() {
            Err(self.error(row, format!("the {what} in column {} is missing; fill it in", column + 1)))
        } else {
            Ok(value)
        }
    }
}
