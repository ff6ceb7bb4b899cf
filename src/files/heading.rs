//! A column's heading as words and a unit, whatever its punctuation and letter case.

use std::ops::Range;

/// A heading such as `X (mm)`, `left.pos[x]`, `# time_ms` or `forceX in N`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heading<'a> {
    pub name: &'a str,
    /// Empty if it has none.
    pub unit: &'a str,
}

/// Where the words of a text lie. A word ends at punctuation, and where a capital follows a small letter.
pub(crate) fn word_spans(text: &str) -> Vec<Range<usize>> {
    let (mut spans, mut before) = (Vec::<Range<usize>>::new(), ' ');
    for (at, letter) in text.char_indices() {
        let goes_on = before.is_alphanumeric() && !(before.is_lowercase() && letter.is_uppercase());
        match spans.last_mut().filter(|_| goes_on) {
            _ if !letter.is_alphanumeric() => {}
            Some(word) => word.end = at + letter.len_utf8(),
            None => spans.push(at..at + letter.len_utf8()),
        }
        before = letter;
    }
    spans
}

/// In small letters.
pub(crate) fn words(text: &str) -> Vec<String> {
    word_spans(text).into_iter().map(|span| text[span].to_lowercase()).collect()
}

/// A unit as a row of units has it, without its brackets.
pub(crate) fn bare_unit(cell: &str) -> &str {
    cell.trim_matches(['(', ')', '[', ']', '-', ' '])
}

impl<'a> Heading<'a> {
    /// The unit is what stands last in brackets, unless that is an axis or a number; or else a last word that `is_unit`.
    pub fn new(cell: &'a str, is_unit: impl Fn(&str) -> bool) -> Self {
        let cell = cell.trim_start_matches(['#', '%', ' ']);
        let bracketed = cell.strip_suffix([')', ']']).and_then(|rest| rest.rsplit_once(['(', '[']));
        if let Some((name, unit)) = bracketed.map(|(name, unit)| (name.trim(), unit.trim())) {
            let is_index = matches!(unit.trim_matches(['\'', '"']), "x" | "y" | "z" | "w" | "X" | "Y" | "Z");
            return if is_index || unit.parse::<u64>().is_ok() {
                Self { name: cell, unit: "" }
            } else {
                Self { name, unit }
            };
        }
        match cell.rsplit_once(['_', ' ', '/']).filter(|(_, unit)| is_unit(unit)) {
            Some((name, unit)) => {
                Self { name: name.strip_suffix(" in").unwrap_or(name).trim_end_matches([' ', '/', ',']), unit }
            }
            None => Self { name: cell, unit: "" },
        }
    }
}
