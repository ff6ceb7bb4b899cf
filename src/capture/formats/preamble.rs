//! The lines above a table's headings, such as `Units: cm` and `# sample rate = 100 Hz`.

use super::channels::is_among;
use super::timing::{Timing, time_unit};
use crate::files::{Row, Table};
use crate::scene::Unit;

/// Words that say that a line gives the unit of the positions.
const LENGTHS: &str = "unit units length lengths position positions coordinates values xyz";
const RATES: &str = "rate framerate samplerate datarate frequency freq fps fs hz";
/// With these, a rate or a length is that of something else.
const OTHERS: &str =
    "filter filtered cutoff cut lowpass analog force shake shaken shaking swing drive excitation cloth fabric";

#[derive(Debug, Default)]
pub(super) struct Preamble {
    unit: Option<Unit>,
    /// How many of the times' unit make a second.
    per_second: Option<f64>,
    rate: Option<f64>,
    warnings: Vec<String>,
}

impl Preamble {
    pub fn above(table: &Table<'_>, header: &Row) -> Self {
        let mut preamble = Self::default();
        for row in table.rows().take_while(|row| row.line < header.line) {
            let line = row.cells().collect::<Vec<_>>().join(" ").to_lowercase().replace(", ", " ");
            let words: Vec<&str> = line
                .split(|c: char| !c.is_alphanumeric() && !".,".contains(c))
                .map(|word| word.trim_matches(['.', ',']))
                .filter(|word| !word.is_empty())
                .collect();
            preamble.read(row.line, &words);
        }
        preamble
    }

    fn read(&mut self, line: u64, words: &[&str]) {
        let number = |word: &str| word.trim_end_matches(char::is_alphabetic).replace(',', ".").parse::<f64>().ok();
        for (at, &word) in words.iter().enumerate() {
            let (before, after) = (&words[at.saturating_sub(2)..at], &words[at + 1..words.len().min(at + 5)]);
            if before.iter().any(|word| is_among(OTHERS, word)) {
                continue;
            }
            // A unit after a number belongs to that number, and `in` is the inch only where no other follows.
            let named = || after.iter().take_while(|word| number(word).is_none());
            let (per_second, units) =
                (named().find_map(|word| time_unit(word)), named().filter_map(|word| word.parse().ok()));
            let is_inch = |unit: &Unit| *unit == Unit::Inch;
            let ends_in_inches = after.last().is_some_and(|last| last.starts_with("in")) || after.contains(&"inches");
            let unit = units.clone().find(|unit| !is_inch(unit)).or(units.clone().find(|_| ends_in_inches));
            if is_among("time times unit units", word) {
                self.per_second = self.per_second.or(per_second);
            }
            if is_among(LENGTHS, word) {
                self.unit = self.unit.or(unit);
            }
            if let [given] = after
                && is_among("unit units", word)
                && unit.is_none()
                && per_second.is_none()
                && *given != "si"
            {
                self.warnings
                    .push(format!("line {line} gives the unit `{given}`, which is none of m, cm, mm, in and ft"));
            }
            if is_among(RATES, word) {
                let is_unit = word == "hz" || word == "fps";
                let ahead = before.last().filter(|_| word == "fps").and_then(|word| number(word));
                let behind = after
                    .iter()
                    .take(2)
                    .find_map(|word| number(word))
                    .filter(|_| !is_unit || before.is_empty() || word == "fps");
                self.rate = self.rate.or(ahead.or(behind).filter(|rate| (1e-3..1e7).contains(rate)));
            }
        }
    }

    /// Fills in what the headings leave open, and returns the unit of length and the warnings.
    pub fn complete(mut self, timing: &mut Timing, headed: Option<Unit>) -> (Option<Unit>, Vec<String>) {
        match &mut timing.time {
            Some(time) => time.per_second = time.per_second.or(self.per_second),
            None => timing.rate = self.rate,
        }
        if let Some((headed, above)) = headed.zip(self.unit).filter(|(headed, above)| headed != above) {
            self.warnings
                .push(format!("the headings say {headed}, and a line above them says {above}; read as {headed}"));
        }
        (headed.or(self.unit), self.warnings)
    }
}
