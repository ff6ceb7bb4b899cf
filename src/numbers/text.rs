//! Numbers and long lists for people.

use std::collections::HashMap;

/// Items of a list, or warnings of one kind, that are shown before the rest is counted.
const MOST_NAMES: usize = 8;
const MOST_ALIKE: usize = 4;

/// A number to some significant digits, with an exponent only where that is shorter.
pub(crate) fn number(value: f64, digits: usize) -> String {
    let rounded = format!("{value:.*e}", digits - 1);
    match rounded.parse::<f64>() {
        Ok(plain) if plain == 0.0 || (1e-3..1e6).contains(&plain.abs()) => format!("{}", plain + 0.0),
        _ => rounded,
    }
}

/// The first few of some items, and how many more there are.
pub(crate) fn first_few(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(MOST_NAMES).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The warnings without repeats. Where many differ only in their numbers and quoted names, the first stands for all.
pub fn sum_up(warnings: &[String]) -> Vec<String> {
    let kind =
        |warning: &str| warning.split('`').step_by(2).collect::<String>().replace(|c: char| c.is_ascii_digit(), "");
    let mut seen = std::collections::HashSet::new();
    let distinct: Vec<&String> = warnings.iter().filter(|&warning| seen.insert(warning)).collect();
    let mut counts = HashMap::<String, usize>::new();
    distinct.iter().for_each(|warning| *counts.entry(kind(warning)).or_default() += 1);
    let shown = |warning: &String| match *counts.get(&kind(warning))? {
        ..=MOST_ALIKE => Some(warning.clone()),
        count => counts.remove(&kind(warning)).map(|_| format!("{warning}; and {} more like it", count - 1)),
    };
    distinct.into_iter().filter_map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_warnings_of_a_kind_become_one() {
        let mut warnings: Vec<String> = (0..50).map(|frame| format!("`m{frame}x` jumps in frame {frame}")).collect();
        warnings.extend(["no unit", "`a` is odd", "no unit", "`b` is odd"].map(str::to_owned));
        let expected = ["`m0x` jumps in frame 0; and 49 more like it", "no unit", "`a` is odd", "`b` is odd"];
        assert_eq!(sum_up(&warnings), expected);
    }
}
