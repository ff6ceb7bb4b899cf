//! Where the warp lies on top.

use crate::error::suggestion;
use serde::{Deserialize, Serialize};

/// A repeat of flags, true where the warp is on top.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) struct Weave {
    name: Option<String>,
    rows: Vec<Vec<bool>>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected plain, twill, satin, or rows of 0 and 1 such as [\"10\", \"01\"]")]
enum Written {
    Name(String),
    Text(Vec<String>),
    Numbers(Vec<Vec<i64>>),
}

/// A name, the side of the repeat, and the flag at (row, column).
type Named = (&'static str, usize, fn(usize, usize) -> bool);

const NAMED: [Named; 3] = [
    ("plain", 2, |row, column| (row + column) % 2 == 1),
    ("twill", 4, |row, column| (row + column) % 4 < 2),
    ("satin", 5, |row, column| (column + 3 * row) % 5 != 0),
];

impl Weave {
    fn named((name, side, flag): Named) -> Self {
        Self {
            name: Some(name.to_owned()),
            rows: (0..side).map(|row| (0..side).map(|column| flag(row, column)).collect()).collect(),
        }
    }

    pub fn warp_on_top(&self, row: usize, column: usize) -> bool {
        let flags = &self.rows[row % self.rows.len()];
        flags[column % flags.len()]
    }

    /// Whether the corner between a crossing and its neighbours in `next_row` and `next_column` jams.
    pub fn jams(&self, [row, column]: [usize; 2], next_row: usize, next_column: usize) -> bool {
        let flag = self.warp_on_top(row, column);
        self.warp_on_top(next_row, column) != flag && self.warp_on_top(row, next_column) != flag
    }

    /// The share of all corners that jam.
    pub fn jamming_share(&self) -> f64 {
        let (rows, columns) = (self.rows.len(), self.rows[0].len());
        let mut jamming = 0;
        for (row, column) in (rows..2 * rows).flat_map(|row| (columns..2 * columns).map(move |column| (row, column))) {
            for next_row in [row - 1, row + 1] {
                jamming +=
                    [column - 1, column + 1].iter().filter(|&&next| self.jams([row, column], next_row, next)).count();
            }
        }
        jamming as f64 / (4 * rows * columns) as f64
    }
}

impl Default for Weave {
    fn default() -> Self {
        Self::named(NAMED[0])
    }
}

impl TryFrom<Written> for Weave {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let rows: Vec<Vec<i64>> = match written {
            Written::Name(name) => {
                let found = NAMED.into_iter().find(|(known, ..)| known.eq_ignore_ascii_case(name.trim()));
                let unknown = || format!("`{name}` is not a weave; {}", suggestion(&name, &NAMED.map(|named| named.0)));
                return found.map(Self::named).ok_or_else(unknown);
            }
            Written::Text(rows) => {
                let digits = |row: &String| row.chars().filter(|c| *c != ' ').map(|c| c as i64 - '0' as i64).collect();
                rows.iter().map(digits).collect()
            }
            Written::Numbers(rows) => rows,
        };
        let width = rows.first().map_or(0, Vec::len);
        if width == 0 || rows.iter().any(|row| row.len() != width) {
            return Err("a repeat needs at least one row, and all rows of one length".to_owned());
        }
        if let Some(row) = rows.iter().position(|row| row.iter().any(|flag| !(0..=1).contains(flag))) {
            return Err(format!("row {row} of the repeat holds something other than 0 and 1"));
        }
        Ok(Self { name: None, rows: rows.iter().map(|row| row.iter().map(|&flag| flag == 1).collect()).collect() })
    }
}

impl From<Weave> for Written {
    fn from(weave: Weave) -> Self {
        let digits = |row: &Vec<bool>| row.iter().map(|&flag| if flag { '1' } else { '0' }).collect();
        weave.name.map_or_else(|| Self::Text(weave.rows.iter().map(digits).collect()), Self::Name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jamming_follows_the_interlacing() {
        // Twill: one corner of the four at every crossing. Satin: all four at one crossing in five,
        // and no other crossing has two such neighbours at one corner.
        let shares = NAMED.map(|named| Weave::named(named).jamming_share());
        assert_eq!(shares, [1.0, 0.25, 0.2]);
    }
}
