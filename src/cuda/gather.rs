//! Who sums what. Each place has one thread, which adds its results in a fixed order, so no sum needs an atomic.
//!
//! A thread has a list of *words*. Each is an index times four, plus one of [`Word`].

use super::tables::{ROW, Tables};
use crate::device::WARP;
use crate::kernel::{Addend, Results};

/// A place with more results than this has them summed in pieces first, by many threads.
const MOST_ADDENDS: usize = 96;
/// The rows of words whose results a thread fetches together.
pub(super) const ROWS_AT_ONCE: usize = 4;
/// The first result is always zero, and pads the lists.
pub(super) const ZERO_RESULT: usize = 0;

/// The kernel has these in the same order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Word {
    /// Adds a result to the thread's sum, or subtracts it.
    Plus,
    Minus,
    /// Ends the sum: it is added to a place, or replaces what is there.
    AddTo,
    Set,
}

impl Word {
    fn with(self, index: usize) -> usize {
        4 * index + self as usize
    }
}

/// The calls that sum some `results` into the array `target`, as CUDA C.
pub(super) fn print_sums(tables: &mut Tables, results: &mut Results, target: &str, end: Word, warps: usize) -> String {
    let mut addends = std::mem::take(&mut results.addends);
    addends.sort_by_key(|addend| addend.place);
    let mut calls = String::new();
    loop {
        let (mut pieces, mut shortened) = (Vec::new(), Vec::new());
        for list in addends.chunk_by(|a, b| a.place == b.place) {
            if list.len() <= MOST_ADDENDS {
                shortened.extend(list);
                continue;
            }
            for piece in list.chunks(list.len().isqrt().min(MOST_ADDENDS)) {
                let result = results.reserve(1);
                pieces.extend(piece.iter().map(|&addend| Addend { place: result, ..addend }));
                shortened.push(Addend { place: list[0].place, result, is_negated: false });
            }
        }
        if pieces.is_empty() {
            return calls + &print_call(tables, &addends, target, end, warps);
        }
        calls += &print_call(tables, &pieces, "cloth.results()", Word::Set, warps);
        addends = shortened;
    }
}

/// `addends` are in the order of their places.
fn print_call(tables: &mut Tables, addends: &[Addend], target: &str, end: Word, warps: usize) -> String {
    let padding = Word::Plus.with(ZERO_RESULT);
    let lists: Vec<&[Addend]> = addends.chunk_by(|a, b| a.place == b.place).collect();
    let longest = |slice: &[&[Addend]]| slice.iter().map(|list| list.len()).max().unwrap_or(0);
    // A warp takes neighbouring places in step, so that its lanes read neighbouring results.
    let mut slices: Vec<&[&[Addend]]> = lists.chunks(WARP).collect();
    slices.sort_by_key(|slice| std::cmp::Reverse(longest(slice)));
    let mut words: Vec<Vec<usize>> = vec![Vec::new(); warps * WARP];
    for slice in slices {
        let idlest = words.chunks_mut(WARP).min_by_key(|lanes| lanes[0].len()).expect("a block has a warp");
        let len = idlest[0].len() + longest(slice);
        for (lane, own) in idlest.iter_mut().enumerate() {
            let list = slice.get(lane).copied().unwrap_or_default();
            own.extend(
                list.iter().map(|addend| if addend.is_negated { Word::Minus } else { Word::Plus }.with(addend.result)),
            );
            own.resize(len, padding);
            own.push(list.first().map_or(padding, |addend| end.with(addend.place)));
        }
    }
    let rows = words.iter().map(Vec::len).max().unwrap_or(0).max(1).next_multiple_of(ROWS_AT_ONCE * ROW) / ROW;
    let row_of = |row: usize, own: &[usize]| -> [usize; ROW] {
        std::array::from_fn(|column| own.get(ROW * row + column).copied().unwrap_or(padding))
    };
    let table = tables.add((0..rows).flat_map(|row| words.iter().flat_map(move |own| row_of(row, own))));
    format!("    gather(cloth, {table}, {rows}, {target});\n")
}
