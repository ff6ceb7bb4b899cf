//! Tables of elements: a few handles (indices into memory) for each, stored chunk by chunk.
//!
//! Where a handle counts up through a group of lanes, one vector access serves the whole group.
//! On a grid nearly all do, once the elements that the rim lacks are kept as holes.

use super::graph::Slot;
use super::{GROUP, LANES};
use std::ops::Range;

/// One handle of a chunk's elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Handles {
    pub indices: [u32; LANES],
    /// A bit for each group of lanes whose indices count up by one.
    pub runs: u8,
    /// Whether all of them do.
    pub is_one_run: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Elements {
    width: usize,
    handles: Vec<Handles>,
    /// For each chunk, a bit for each lane that holds an element.
    pub(super) masks: Vec<u32>,
    /// Ranges of chunks. Two that are not neighbours add to different places, but for the pool.
    pub(super) bands: Vec<Range<usize>>,
    /// The handle that points into a small table, and that table's length.
    pub(super) table: Option<(usize, usize)>,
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
            let (first, mut rows) = (elements.masks.len(), band.into_iter().skip_while(Option::is_none).enumerate());
            let mut last = None;
            while let Some((lane, row)) = rows.find_map(|(lane, row)| Some((first * LANES + lane, row?))) {
                elements.push(lane, &row, last.replace(lane));
            }
            elements.bands.push(first..elements.masks.len());
        }
        elements.find_runs()
    }

    /// Other handles for the same elements, which `fill` writes for each.
    pub fn map(&self, width: usize, mut fill: impl FnMut(usize, &mut [usize])) -> Self {
        let (mut mapped, mut row) = (Self { width, bands: self.bands.clone(), ..Self::default() }, vec![0; width]);
        mapped.handles.reserve(width * self.masks.len());
        for band in &self.bands {
            let mut last = None;
            for element in self.within(band.clone()) {
                fill(element, &mut row);
                mapped.push(element, &row, last.replace(element));
            }
        }
        mapped.find_runs()
    }

    /// Notes that `handle` points into a small table that any element may add to.
    pub fn with_table(self, handle: usize) -> Self {
        let last = self.handles.iter().skip(handle).step_by(self.width).flat_map(|handles| handles.indices).max();
        Self { table: Some((handle, last.map_or(1, |last| last as usize + 1))), ..self }
    }

    /// Puts `row` in a lane. The holes since the band's `last` element count up to it if they can,
    /// and otherwise repeat an element, so that they read within the memory.
    fn push(&mut self, lane: usize, row: &[usize], last: Option<usize>) {
        let narrow =
            |handle: usize| u32::try_from(handle).expect("the limit on a cloth's size keeps handles within 32 bits");
        while self.masks.len() <= lane / LANES {
            self.masks.push(0);
            self.handles.extend(row.iter().map(|&handle| Handles {
                indices: [narrow(handle); LANES],
                runs: 0,
                is_one_run: false,
            }));
        }
        self.masks[lane / LANES] |= 1 << (lane % LANES);
        for (column, &handle) in row.iter().enumerate() {
            let counts_up = last.filter(|&last| self.index(last, column) + (lane - last) == handle);
            for filled in counts_up.map_or(lane, |last| last + 1)..=lane {
                self.handles[filled / LANES * self.width + column].indices[filled % LANES] =
                    narrow(handle - (lane - filled));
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
        self.table.map(|(handle, _)| handle)
    }
}
