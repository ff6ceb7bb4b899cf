//! The whole numbers that the kernel looks up, as one array, and the constants that it is compiled with.

use crate::error::{Error, Result};
use std::fmt::{Debug, Write};

/// Stands for no index.
pub(super) const NONE: usize = u32::MAX as usize;
/// The kernel fetches a row of this many numbers at once, so each table starts at a multiple of it.
pub(super) const ROW: usize = 4;

#[derive(Debug, Default)]
pub(super) struct Tables {
    pub numbers: Vec<usize>,
    /// CUDA C that declares the constants.
    pub declarations: String,
}

impl Tables {
    /// Appends a table, and says where it starts.
    pub fn add(&mut self, numbers: impl IntoIterator<Item = usize>) -> usize {
        let start = self.numbers.len().next_multiple_of(ROW);
        self.numbers.resize(start, 0);
        self.numbers.extend(numbers);
        start
    }

    /// Appends a table whose start the kernel knows by `name`.
    pub fn add_named(&mut self, name: &str, numbers: impl IntoIterator<Item = usize>) {
        let start = self.add(numbers);
        self.declare(name, start);
    }

    /// Rust prints its numbers and truth values as C++ reads them.
    pub fn declare(&mut self, name: &str, value: impl Debug) {
        self.print(format_args!("constexpr auto {name} = {value:?};"));
    }

    pub fn print(&mut self, line: std::fmt::Arguments<'_>) {
        writeln!(self.declarations, "{line}").expect("writing to a string cannot fail");
    }
}

/// Numbers as the kernel takes them. All but [`NONE`] must fit its signed arithmetic.
pub(super) fn narrow(numbers: impl IntoIterator<Item = usize>) -> Result<Vec<u32>> {
    let fits = |number: usize| number == NONE || i32::try_from(number).is_ok();
    let too_large = || Error::device("the run is too large for one thread block; use the CPU");
    numbers.into_iter().map(|number| fits(number).then_some(number as u32).ok_or_else(too_large)).collect()
}
