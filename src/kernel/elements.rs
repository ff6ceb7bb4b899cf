//! The handles of a set of elements, stored chunk by chunk.
//!
//! Where a handle counts up by one through a group of lanes, which is called a *run*, one vector access
//! serves the whole group. On a grid nearly all groups are runs, once the elements that the rim lacks
//! are kept as holes.

use super::graph::Slot;
use std::ops::Range;

/// Lanes in a chunk. More would push the registers out of the L1 cache.
pub(super) const LANES: usize = 32;
/// Lanes in a group, which is the widest SIMD vector.
pub(super) const GROUP: usize = 8;

/// One handle of a chunk's elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handles {
    pub indices: [u32; LANES],
    /// A bit for each group that is a run.
    pub runs: u8,
    /// Whether the whole chunk is one.
    pub is_one_run: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Table {
    /// The handle that points into it.
    pub handle: usize,
    pub len: usize,
}

/// A row of handles for each element. An element's number is that of its lane, counted through all chunks.
#[derive(Clone, Debug, Default)]
pub(crate) struct Elements {
    /// Handles in a row.
    width: usize,
    /// `width` of these for each chunk.
    handles: Vec<Handles>,
    /// For each chunk, a bit for each lane that holds an element.
    pub(super) masks: Vec<u32>,
    /// Ranges of chunks. Two that are not neighbours add to different places, but for the pool.
    pub(super) bands: Vec<Range<usize>>,
    pub(super) table: Option<Table>,
}

impl Elements {
    /// Elements in one band, which one thread runs.
    pub fn from_rows<const WIDTH: usize>(rows: impl IntoIterator<Item = [usize; WIDTH]>) -> Self {
        Self::from_bands([rows.into_iter().map(Some)])
    }

    /// `None` is a hole. Threads share the bands, so two bands that are not neighbours must never
    /// add to one place, unless all elements share it or it lies in the table; nor may a hole
    /// between two elements of one band stand for such a place.
    pub fn from_bands<const WIDTH: usize>(
        bands: impl IntoIterator<Item = impl IntoIterator<Item = Option<[usize; WIDTH]>>>,
    ) -> Self {
        let mut elements = Self { width: WIDTH, ..Self::default() };
        for band in bands {
            let first_chunk = elements.masks.len();
            let mut previous = None;
            for (position, row) in band.into_iter().skip_while(Option::is_none).enumerate() {
                let Some(row) = row else { continue };
                let element = first_chunk * LANES + position;
                elements.push(element, &row, previous);
                previous = Some(element);
            }
            elements.bands.push(first_chunk..elements.masks.len());
        }
        elements.find_runs()
    }

    /// Other handles for the same elements, which `fill` writes for each.
    pub fn map(&self, width: usize, mut fill: impl FnMut(usize, &mut [usize])) -> Self {
        let mut mapped = Self { width, bands: self.bands.clone(), ..Self::default() };
        let mut row = vec![0; width];
        mapped.handles.reserve(width * self.masks.len());
        for band in &self.bands {
            let mut previous = None;
            for element in self.within(band.clone()) {
                fill(element, &mut row);
                mapped.push(element, &row, previous);
                previous = Some(element);
            }
        }
        mapped.find_runs()
    }

    /// The same elements with a further handle that counts them from 0, and that handle.
    pub fn numbered(&self) -> (Self, usize) {
        let mut count = 0;
        let numbered = self.map(self.width + 1, |element, row| {
            for (handle, index) in row[..self.width].iter_mut().enumerate() {
                *index = self.address(element, Slot::at(0, handle));
            }
            row[self.width] = count;
            count += 1;
        });
        (Self { table: self.table, ..numbered }, self.width)
    }

    /// Notes that `handle` points into a small table that any element may add to.
    pub fn with_table(self, handle: usize) -> Self {
        let last = self.handles.iter().skip(handle).step_by(self.width).flat_map(|handles| handles.indices).max();
        let len = last.map_or(1, |last| last as usize + 1);
        Self { table: Some(Table { handle, len }), ..self }
    }

    /// Adds an element. The holes since the band's `previous` one continue a run up to it if they can,
    /// and otherwise repeat an element, so that they read within the memory.
    fn push(&mut self, element: usize, row: &[usize], previous: Option<usize>) {
        let narrow =
            |handle: usize| u32::try_from(handle).expect("the limit on a cloth's size keeps handles within 32 bits");
        while self.masks.len() <= element / LANES {
            self.masks.push(0);
            self.handles.extend(row.iter().map(|&handle| Handles {
                indices: [narrow(handle); LANES],
                runs: 0,
                is_one_run: false,
            }));
        }
        self.masks[element / LANES] |= 1 << (element % LANES);
        for (column, &handle) in row.iter().enumerate() {
            let first = match previous {
                Some(previous) if self.index(previous, column) + (element - previous) == handle => previous + 1,
                _ => element,
            };
            for lane in first..=element {
                self.handles[lane / LANES * self.width + column].indices[lane % LANES] =
                    narrow(handle - (element - lane));
            }
        }
    }

    fn find_runs(mut self) -> Self {
        for handles in &mut self.handles {
            let is_run = |group: &[u32]| group.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1));
            handles.is_one_run = is_run(&handles.indices);
            handles.runs =
                handles.indices.chunks(GROUP).rev().fold(0, |runs, group| runs << 1 | u8::from(is_run(group)));
        }
        self
    }

    /// The elements in some chunks.
    fn within(&self, chunks: Range<usize>) -> impl Iterator<Item = usize> {
        (chunks.start * LANES..chunks.end * LANES).filter(|lane| self.masks[lane / LANES] >> (lane % LANES) & 1 == 1)
    }

    /// The lanes that hold an element.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.within(0..self.masks.len())
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub fn is_empty(&self) -> bool {
        self.masks.is_empty()
    }

    fn index(&self, element: usize, handle: usize) -> usize {
        self.chunk(element / LANES)[handle].indices[element % LANES] as usize
    }

    /// Where `slot` is for one element.
    pub fn address(&self, element: usize, slot: Slot) -> usize {
        slot.offset + slot.handle.map_or(0, |handle| self.index(element, handle))
    }

    pub(super) fn chunk(&self, chunk: usize) -> &[Handles] {
        &self.handles[chunk * self.width..][..self.width]
    }

    pub(super) fn table_handle(&self) -> Option<usize> {
        self.table.map(|table| table.handle)
    }
}
