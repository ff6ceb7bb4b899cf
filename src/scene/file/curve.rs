//! A tensile tester's table of displacements and forces.

use crate::error::{Error, Result};
use crate::files::{HEADER_ROWS, Row, Table};
use crate::material::GRAM_FORCE;

/// For the displacement and for the force: what it is, the words that head its column, and its units in SI.
struct Quantity {
    name: &'static str,
    words: &'static [&'static str],
    units: &'static [(&'static str, f64)],
}

const QUANTITIES: [Quantity; 2] = [
    Quantity {
        name: "displacement",
        words: &["displacement", "extension", "elongation", "travel", "stroke", "position", "distance", "crosshead"],
        units: &[("m", 1.0), ("cm", 1e-2), ("mm", 1e-3), ("µm", 1e-6), ("um", 1e-6), ("in", 0.0254)],
    },
    Quantity {
        name: "force",
        words: &["force", "load"],
        units: &[
            ("N", 1.0),
            ("mN", 1e-3),
            ("cN", 1e-2),
            ("daN", 10.0),
            ("kN", 1e3),
            ("gf", GRAM_FORCE),
            ("kgf", 1e3 * GRAM_FORCE),
            ("lbf", 4.448_221_615),
        ],
    },
];

/// As the file has it.
pub(super) struct Curve {
    pub samples: Vec<[f64; 2]>,
    /// Those that its headings name.
    pub units: [Option<&'static str>; 2],
}

impl Quantity {
    fn unit(&self, word: &str) -> Option<(&'static str, f64)> {
        self.units.iter().copied().find(|(name, _)| name.eq_ignore_ascii_case(word))
    }

    /// The last that a heading names, so that `force in N` has no inches.
    fn unit_in(&self, heading: &[String]) -> Option<&'static str> {
        heading.iter().rev().find_map(|word| Some(self.unit(word)?.0))
    }

    /// The first column that its name heads, or else one of its units.
    fn column(&self, headings: &[Vec<String>]) -> Option<usize> {
        let is_named = |heading: &Vec<String>| heading.iter().any(|word| self.words.contains(&word.as_str()));
        headings
            .iter()
            .position(is_named)
            .or_else(|| headings.iter().position(|heading| self.unit_in(heading).is_some()))
    }
}

/// The newtons in the unit of force with this name.
pub(crate) fn force_unit(name: &str) -> Option<f64> {
    QUANTITIES[1].unit(name).map(|unit| unit.1)
}

/// The units of a displacement and of a force, in m and N.
pub(super) fn unit_sizes(names: &[String; 2]) -> Result<[f64; 2], String> {
    let size = |index: usize| {
        let (quantity, name) = (&QUANTITIES[index], &names[index]);
        let known = || quantity.units.iter().map(|unit| unit.0).collect::<Vec<_>>().join(", ");
        let unknown = || format!("`{name}` is not a unit of {}; use one of {}", quantity.name, known());
        quantity.unit(name).map(|unit| unit.1).ok_or_else(unknown)
    };
    Ok([size(0)?, size(1)?])
}

pub(super) fn read_curve(name: &str, text: &str) -> Result<Curve> {
    let table = Table::new(name, text, 2);
    let mut above: Vec<Row> = table.rows().take(HEADER_ROWS).take_while(|row| row.numbers() < 2).collect();
    let Some(first) = table.rows().nth(above.len()).filter(|row| row.numbers() >= 2) else {
        let problem = "has no rows of numbers; a curve needs a column of displacements and one of forces";
        return Err(Error::input(name, problem));
    };
    // A first row with a gap or a mistake is no heading.
    while above.pop_if(|row| row.has_numbers() && row.len() == first.len()).is_some() {}
    // Testers put the units in a row of their own, under the names.
    let heads = || above.iter().rev().take(2).rev().filter(|row| row.filled() >= 2 && !row.has_numbers());
    let words = |column: usize| {
        let words = heads().flat_map(move |row| row.cell(column).split(|letter: char| !letter.is_alphabetic()));
        words.map(str::to_lowercase).collect()
    };
    let headings: Vec<Vec<String>> = (0..first.len()).map(words).collect();
    let filled: Vec<usize> = (0..first.len()).filter(|&column| !first.cell(column).is_empty()).collect();
    let columns = match (QUANTITIES.each_ref().map(|quantity| quantity.column(&headings)), &filled[..]) {
        ([Some(moved), Some(force)], _) if moved != force => [moved, force],
        ([None, None], &[moved, force]) => [moved, force],
        _ => {
            return Err(
                table.error(&first, "it is not clear which columns to read; head them `displacement` and `force`")
            );
        }
    };
    if heads().any(|row| row.cell(columns[0]).contains('%')) {
        return Err(Error::input(
            name,
            "gives its extension in %; multiply it by the gauge length, since a curve needs lengths",
        ));
    }
    let mut samples = Vec::new();
    for row in table.rows().skip(above.len()) {
        let sample = [table.number(&row, columns[0])?, table.number(&row, columns[1])?];
        samples.extend(Some(sample).filter(|sample| sample.iter().all(|value| value.is_finite())));
    }
    Ok(Curve { samples, units: [0, 1].map(|index| QUANTITIES[index].unit_in(&headings[columns[index]])) })
}
