//! Tables of elements, and running a kernel over one.

use super::lanes::{Band, Cells, Lanes};
use super::{Kernel, LANES, Slot};
use rayon::prelude::*;

/// Instructions × chunks below which threads cost more than they save.
const PARALLEL_WORK: usize = 20_000;

/// A few handles (indices into memory) for each element, stored chunk by chunk.
#[derive(Clone, Debug)]
pub(crate) struct Elements {
    count: usize,
    width: usize,
    handles: Vec<[u32; LANES]>,
    /// Chunks in a band. Bands that are not neighbours add to different places, but for the pool.
    band: usize,
    /// The handle that points into a small table, and that table's length.
    table: Option<(usize, usize)>,
}

/// Memory that kernels reuse from run to run.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    shared: Vec<f64>,
    registers: Vec<Lanes>,
    pools: Vec<f64>,
}

impl Elements {
    /// An empty table of elements that have `width` handles each.
    pub fn new(width: usize) -> Self {
        Self { count: 0, width, handles: Vec::new(), band: usize::MAX, table: None }
    }

    pub fn from_rows<const WIDTH: usize>(rows: impl IntoIterator<Item = [usize; WIDTH]>) -> Self {
        let mut elements = Self::new(WIDTH);
        rows.into_iter().for_each(|row| elements.push(&row));
        elements
    }

    /// Lets threads share the work, on the promise that two elements with `reach` others between
    /// them never add to one place, unless it is shared by all or lies in the table.
    pub fn independent_beyond(self, reach: usize) -> Self {
        Self { band: reach.div_ceil(LANES).max(4), ..self }
    }

    /// Notes that `handle` points into a small table that any element may add to.
    pub fn with_table(self, handle: usize) -> Self {
        let last = self.handles.iter().skip(handle).step_by(self.width).flatten().max();
        Self { table: Some((handle, last.map_or(1, |&last| last as usize + 1))), ..self }
    }

    pub(super) fn table_handle(&self) -> Option<usize> {
        self.table.map(|(handle, _)| handle)
    }

    pub fn push(&mut self, handles: &[usize]) {
        let (chunk, lane) = (self.count / LANES, self.count % LANES);
        for (column, &handle) in handles.iter().enumerate() {
            let handle = u32::try_from(handle).expect("the limit on a cloth's size keeps handles within 32 bits");
            if lane == 0 {
                // Spare lanes repeat an element, so that they compute something harmless.
                self.handles.push([handle; LANES]);
            }
            self.handles[chunk * self.width + column][lane] = handle;
        }
        self.count += 1;
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Where `slot` is for one element.
    pub fn address(&self, element: usize, slot: Slot) -> usize {
        let handles = self.chunk(element / LANES);
        slot.offset + slot.handle.map_or(0, |handle| handles[handle][element % LANES] as usize)
    }

    pub(super) fn chunk(&self, chunk: usize) -> &[[u32; LANES]] {
        &self.handles[chunk * self.width..][..self.width]
    }

    /// Runs `kernel` on every element, adding its outputs to `memory`.
    pub fn run(&self, kernel: &Kernel, memory: &mut [f64], scratch: &mut Scratch) {
        kernel.evaluate_shared(memory, &mut scratch.shared);
        let memory = Cells::new(memory);
        self.run_bands(kernel, memory, self, memory, scratch);
    }

    /// Like [`Self::run`], but adds to `target`, where the handles of `places` say.
    pub fn run_into(
        &self,
        kernel: &Kernel,
        memory: &mut [f64],
        places: &Self,
        target: &mut [f64],
        scratch: &mut Scratch,
    ) {
        kernel.evaluate_shared(memory, &mut scratch.shared);
        self.run_bands(kernel, Cells::new(memory), places, Cells::new(target), scratch);
    }

    /// The even bands, the odd ones, and then each band's pool: one order of adding for any
    /// number of threads.
    fn run_bands(&self, kernel: &Kernel, memory: Cells<'_>, places: &Self, target: Cells<'_>, scratch: &mut Scratch) {
        let Scratch { shared, registers, pools } = scratch;
        let chunks = if kernel.code.is_empty() { 0 } else { self.count.div_ceil(LANES) };
        let table_len = self.table.map_or(1, |(_, length)| length);
        let pool_len = (kernel.pooled.len() * table_len).max(1);
        pools.clear();
        pools.resize(chunks.div_ceil(self.band) * pool_len, 0.0);
        let run = |registers: &mut Vec<Lanes>, (band, pool): (usize, &mut [f64])| {
            registers.resize(registers.len().max(kernel.registers), Lanes::ZERO);
            let chunks = band * self.band..chunks.min((band + 1).saturating_mul(self.band));
            Band { kernel, chunks, elements: self, memory, shared, places, target, registers, pool, table_len }.run();
        };
        let is_parallel = chunks > 3 * self.band.min(chunks) && chunks * kernel.code.len() >= PARALLEL_WORK;
        for parity in [0, 1] {
            if is_parallel && rayon::current_num_threads() > 1 {
                pools.par_chunks_mut(pool_len).enumerate().skip(parity).step_by(2).for_each_init(Vec::new, run);
            } else {
                pools.chunks_mut(pool_len).enumerate().skip(parity).step_by(2).for_each(|band| run(registers, band));
            }
        }
        for (sums, slot) in pools.chunks(pool_len).flat_map(|pool| pool.chunks(table_len).zip(&kernel.pooled)) {
            let entries = if slot.handle.is_some() { sums } else { &sums[..1] };
            entries.iter().enumerate().for_each(|(index, &sum)| target.add(slot.offset + index, sum));
        }
    }
}
