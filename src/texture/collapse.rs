//! Wave function collapse, in its overlapping form. Cells are decided row by row, and a
//! contradiction reopens only the cells round it, so the time grows with the area.

use crate::error::{Error, Result};
use crate::files::{Bitmap, LONGEST_SIDE};
use crate::work::Task;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::collections::{BTreeMap, VecDeque};

const MOST_PATTERNS: usize = 1024;
const MOST_WORDS: usize = 1 << 26;
const MOST_RESTARTS: usize = 8;
/// An attempt is given up once it has reopened this many times all its cells, and a few more.
const PATIENCE: (usize, usize) = (4, 50_000);
/// Right, down, left and up.
const STEPS: [[isize; 2]; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/// How [`Bitmap::generate`] works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PatternOptions {
    /// One seed gives one result.
    pub seed: u64,
    /// The side of the windows that are kept, from 2 to 5 pixels. Raising it keeps larger features. Default: 3.
    pub window: usize,
    /// Whether the result joins up with itself on all sides.
    pub tiles: bool,
    /// Whether the sample is a repeat, so that windows across its sides count too. Default: true.
    pub sample_repeats: bool,
}

impl Default for PatternOptions {
    fn default() -> Self {
        Self { seed: 0, window: 3, tiles: false, sample_repeats: true }
    }
}

/// The sample's windows, each as bits row by row.
struct Patterns {
    bits: Vec<u32>,
    shares: Vec<f64>,
    /// Words in a set of patterns.
    words: usize,
    /// For each direction and pattern, the set that may lie one step that way.
    fitting: Vec<u64>,
}

impl Patterns {
    fn new(sample: &Bitmap, &PatternOptions { window, sample_repeats, .. }: &PatternOptions) -> Result<Self> {
        let [across, down] =
            sample.size().map(|side| if sample_repeats { side } else { (side + 1).saturating_sub(window) });
        let mut counts = BTreeMap::<u32, f64>::new();
        for [x, y] in (0..across * down).map(|index| [index % across, index / across]) {
            let bits =
                (0..window * window).map(|bit| u32::from(sample.at([x + bit % window, y + bit / window])) << bit);
            *counts.entry(bits.sum()).or_default() += 1.0 / (across * down) as f64;
        }
        if !(1..=MOST_PATTERNS).contains(&counts.len()) {
            let problem = format!(
                "has {} different windows of {window} × {window}, and needs from 1 to {MOST_PATTERNS}; use a smaller window",
                counts.len()
            );
            return Err(Error::input("the sample", problem));
        }
        let (bits, shares): (Vec<u32>, Vec<f64>) = counts.into_iter().unzip();
        let (words, all) = (bits.len().div_ceil(64), (1u32 << (window * window)) - 1);
        let but_last_column = (0..window).fold(all, |mask, row| mask & !(1 << (row * window + window - 1)));
        let overlaps = |first: u32, next: u32, axis: usize| match axis {
            0 => (first >> 1 ^ next) & but_last_column == 0,
            _ => first >> window == next & (all >> window),
        };
        let mut fitting = vec![0; 4 * bits.len() * words];
        for (index, set) in fitting.chunks_mut(words).enumerate() {
            let (direction, own) = (index / bits.len(), bits[index % bits.len()]);
            for (pattern, &other) in bits.iter().enumerate() {
                let fits =
                    if direction < 2 { overlaps(own, other, direction) } else { overlaps(other, own, direction - 2) };
                set[pattern / 64] |= u64::from(fits) << (pattern % 64);
            }
        }
        Ok(Self { bits, shares, words, fitting })
    }
}

fn members(set: &[u64]) -> impl Iterator<Item = usize> + Clone {
    set.iter().enumerate().flat_map(|(word, &bits)| {
        let rest = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
        rest.take_while(|&bits| bits != 0).map(move |bits| 64 * word + bits.trailing_zeros() as usize)
    })
}

/// For each cell, the patterns that its window may still have.
struct Wave<'a> {
    patterns: &'a Patterns,
    size: [usize; 2],
    tiles: bool,
    sets: Vec<u64>,
    /// Cells whose neighbours have yet to hear of a change.
    waiting: VecDeque<usize>,
    is_waiting: Vec<bool>,
}

impl Wave<'_> {
    fn set(&self, cell: usize) -> &[u64] {
        &self.sets[cell * self.patterns.words..][..self.patterns.words]
    }

    fn beside(&self, cell: usize, step: [isize; 2]) -> Option<usize> {
        let moved = |place: usize, axis: usize| {
            let (place, side) = (place as isize + step[axis], self.size[axis] as isize);
            if (0..side).contains(&place) {
                Some(place as usize)
            } else {
                self.tiles.then(|| place.rem_euclid(side) as usize)
            }
        };
        Some(moved(cell / self.size[0], 1)? * self.size[0] + moved(cell % self.size[0], 0)?)
    }

    fn wake(&mut self, cell: usize) {
        if !std::mem::replace(&mut self.is_waiting[cell], true) {
            self.waiting.push_back(cell);
        }
    }

    fn open(&mut self, cell: usize) {
        let (words, count) = (self.patterns.words, self.patterns.bits.len());
        for (word, bits) in self.sets[cell * words..][..words].iter_mut().enumerate() {
            *bits = u64::MAX >> (64 * (word + 1)).saturating_sub(count);
        }
        self.wake(cell);
    }

    /// Removes what no longer fits. Returns a cell that nothing fits any more, if there is one.
    fn propagate(&mut self) -> Option<usize> {
        let Patterns { bits, words, fitting, .. } = self.patterns;
        while let Some(cell) = self.waiting.pop_front() {
            self.is_waiting[cell] = false;
            for (direction, step) in STEPS.into_iter().enumerate() {
                let Some(other) = self.beside(cell, step) else { continue };
                let (mut has_changed, mut left) = (false, 0);
                for word in 0..*words {
                    let allowed = members(self.set(cell))
                        .fold(0, |all, own| all | fitting[(direction * bits.len() + own) * words + word]);
                    let set = &mut self.sets[other * words + word];
                    has_changed |= *set & !allowed != 0;
                    *set &= allowed;
                    left |= *set;
                }
                if left == 0 {
                    return Some(other);
                } else if has_changed {
                    self.wake(other);
                }
            }
        }
        None
    }

    /// Opens the square round a cell again, and returns the first of its cells.
    fn reopen(&mut self, centre: usize, radius: isize) -> usize {
        let mut first = centre;
        for step in (-radius - 1..=radius + 1).flat_map(|y| (-radius - 1..=radius + 1).map(move |x| [x, y])) {
            match self.beside(centre, step) {
                Some(cell) if step[0].abs().max(step[1].abs()) <= radius => {
                    self.open(cell);
                    first = first.min(cell);
                }
                Some(cell) => self.wake(cell),
                None => {}
            }
        }
        first
    }

    /// One attempt, which says whether every cell was decided.
    fn collapse(&mut self, random: &mut ChaCha8Rng) -> bool {
        let (cells, shares) = (self.is_waiting.len(), &self.patterns.shares);
        (0..cells).for_each(|cell| self.open(cell));
        let (mut next, mut furthest, mut radius, mut reopened) = (0, 0, 1.0_f64, 0);
        let mut counts = vec![0.0; shares.len()];
        let task = Task::new("growing the pattern", cells);
        while reopened < PATIENCE.0 * cells + PATIENCE.1 {
            task.reach(furthest);
            if let Some(stuck) = self.propagate() {
                radius = (radius * 1.25).min(self.size[0].max(self.size[1]) as f64);
                next = next.min(self.reopen(stuck, radius as isize + 1));
                reopened += (2 * radius as usize + 3).pow(2);
                continue;
            }
            while next < cells && members(self.set(next)).nth(1).is_none() {
                if next >= furthest {
                    members(self.set(next)).for_each(|pattern| counts[pattern] += 1.0);
                    (furthest, radius) = (next + 1, 1.0 + (radius - 1.0) * 0.8);
                }
                next += 1;
            }
            if next == cells {
                return true;
            }
            // Choices drag others along, so a pattern that has fallen behind its share is favoured.
            let weight = |pattern: usize| {
                shares[pattern] * ((shares[pattern] * furthest as f64 + 4.0) / (counts[pattern] + 4.0)).powi(4)
            };
            let mut left = random.random::<f64>() * members(self.set(next)).map(weight).sum::<f64>();
            let is_drawn = |&pattern: &usize| {
                left -= weight(pattern);
                left < 0.0
            };
            let chosen = members(self.set(next)).find(is_drawn).or(members(self.set(next)).last());
            let (chosen, words) = (chosen.unwrap_or_default(), self.patterns.words);
            self.sets[next * words..][..words].fill(0);
            self.sets[next * words + chosen / 64] = 1 << (chosen % 64);
            self.wake(next);
        }
        false
    }
}

impl Bitmap {
    /// A bitmap of `[width, height]` in which every window is one of this sample's, about as often.
    ///
    /// # Errors
    /// If a size or the window is out of range, or no such bitmap is found in a bounded number of attempts.
    pub fn generate(&self, size: [usize; 2], options: &PatternOptions) -> Result<Self> {
        let window = options.window;
        if !(2..=5).contains(&window) {
            return Err(Error::input("window", "must be from 2 to 5 pixels"));
        }
        let patterns = Patterns::new(self, options)?;
        if size.iter().any(|side| !(1..=LONGEST_SIDE).contains(side)) || size[0] * size[1] * patterns.words > MOST_WORDS
        {
            return Err(Error::input(
                "size",
                format!(
                    "each side must be from 1 to {LONGEST_SIDE} pixels, or 2,048 for a sample with over 256 windows"
                ),
            ));
        }
        // Without tiling, the last cell's window gives the last pixels too.
        let cells = size.map(|side| if options.tiles { side } else { side.max(window) + 1 - window });
        let mut wave = Wave {
            sets: vec![0; cells[0] * cells[1] * patterns.words],
            is_waiting: vec![false; cells[0] * cells[1]],
            waiting: VecDeque::new(),
            patterns: &patterns,
            size: cells,
            tiles: options.tiles,
        };
        let mut random = ChaCha8Rng::seed_from_u64(options.seed);
        if !(0..MOST_RESTARTS).any(|_| wave.collapse(&mut random)) {
            let cure = if options.tiles {
                "use a multiple of the sample's size, or do not tile"
            } else {
                "let the sample repeat, or use a smaller window"
            };
            return Err(Error::input(
                "the sample",
                format!(
                    "no tiling of {} × {} by its windows was found in {MOST_RESTARTS} attempts; {cure}",
                    size[0], size[1]
                ),
            ));
        }
        let pixel = |index: usize| {
            let [x, y] = [index % size[0], index / size[0]];
            let [column, row] = [x.min(cells[0] - 1), y.min(cells[1] - 1)];
            members(wave.set(row * cells[0] + column))
                .any(|pattern| patterns.bits[pattern] >> ((y - row) * window + x - column) & 1 == 1)
        };
        Ok(Self { width: size[0], is_fibre: (0..size[0] * size[1]).map(pixel).collect() })
    }
}
