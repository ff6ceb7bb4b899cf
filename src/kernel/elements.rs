//! Tables of elements, and running a kernel over one.

use super::lanes::{Chunk, Lanes};
use super::{Kernel, LANES, Slot};
use rayon::prelude::*;

/// Chunks that are computed in parallel before their results are added up.
const WAVE: usize = 64;
/// Instructions × chunks below which threads cost more than they save.
const PARALLEL_WORK: usize = 20_000;

/// A few handles (indices into memory) for each element, stored chunk by chunk.
#[derive(Clone, Debug)]
pub(crate) struct Elements {
    count: usize,
    width: usize,
    handles: Vec<[u32; LANES]>,
}

/// Memory that kernels reuse from run to run.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    shared: Vec<f64>,
    registers: Vec<Lanes>,
    results: Vec<Lanes>,
}

impl Elements {
    /// An empty table of elements that have `width` handles each.
    pub fn new(width: usize) -> Self {
        Self { count: 0, width, handles: Vec::new() }
    }

    pub fn from_rows<const WIDTH: usize>(rows: impl IntoIterator<Item = [usize; WIDTH]>) -> Self {
        let mut elements = Self::new(WIDTH);
        rows.into_iter().for_each(|row| elements.push(&row));
        elements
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

    fn chunk(&self, chunk: usize) -> &[[u32; LANES]] {
        &self.handles[chunk * self.width..][..self.width]
    }

    fn filled(&self, chunk: usize) -> usize {
        (self.count - chunk * LANES).min(LANES)
    }

    /// Runs `kernel` on every element, adding its outputs to `memory`.
    pub fn run(&self, kernel: &Kernel, memory: &mut [f64], scratch: &mut Scratch) {
        for wave in self.waves(kernel, memory, scratch) {
            self.compute(kernel, wave.clone(), memory, scratch);
            self.scatter(kernel, wave, scratch, memory);
        }
    }

    /// Like [`Self::run`], but adds to `target`, where the handles of `places` say.
    pub fn run_into(&self, kernel: &Kernel, memory: &[f64], places: &Self, target: &mut [f64], scratch: &mut Scratch) {
        for wave in self.waves(kernel, memory, scratch) {
            self.compute(kernel, wave.clone(), memory, scratch);
            places.scatter(kernel, wave, scratch, target);
        }
    }

    /// Prepares `scratch` and cuts the chunks into waves.
    fn waves(
        &self,
        kernel: &Kernel,
        memory: &[f64],
        scratch: &mut Scratch,
    ) -> impl Iterator<Item = std::ops::Range<usize>> + use<> {
        let chunks = if kernel.outputs.is_empty() { 0 } else { self.count.div_ceil(LANES) };
        let parallel = chunks * kernel.code.len() >= PARALLEL_WORK && rayon::current_num_threads() > 1;
        let wave = if parallel { WAVE.min(chunks) } else { 1 };
        kernel.evaluate_shared(memory, &mut scratch.shared);
        for (lanes, needed) in
            [(&mut scratch.registers, kernel.registers), (&mut scratch.results, wave * kernel.results)]
        {
            lanes.resize(lanes.len().max(needed), Lanes::ZERO);
        }
        (0..chunks).step_by(wave).map(move |first| first..chunks.min(first + wave))
    }

    fn compute(&self, kernel: &Kernel, wave: std::ops::Range<usize>, memory: &[f64], scratch: &mut Scratch) {
        let shared = &scratch.shared;
        let run = |chunk: usize, registers: &mut [Lanes], results: &mut [Lanes]| {
            let (handles, filled) = (self.chunk(chunk), self.filled(chunk));
            Chunk { kernel, handles, filled, memory, shared, registers, results }.run();
        };
        if wave.len() == 1 {
            run(wave.start, &mut scratch.registers, &mut scratch.results);
        } else {
            scratch.results.par_chunks_mut(kernel.results).zip(wave).with_min_len(4).for_each_init(
                || vec![Lanes::ZERO; kernel.registers],
                |registers, (results, chunk)| run(chunk, registers, results),
            );
        }
    }

    /// Adds in one fixed order, so that sums do not depend on the number of threads.
    fn scatter(&self, kernel: &Kernel, wave: std::ops::Range<usize>, scratch: &Scratch, target: &mut [f64]) {
        for (chunk, results) in wave.zip(scratch.results.chunks(kernel.results)) {
            let (handles, filled) = (self.chunk(chunk), self.filled(chunk));
            for output in &kernel.outputs {
                let values = &results[output.result].0[..filled];
                let target = &mut target[output.slot.offset..];
                match output.slot.handle {
                    None => target[0] += output.sign * values.iter().sum::<f64>(),
                    Some(handle) => {
                        for (&value, &index) in values.iter().zip(&handles[handle]) {
                            target[index as usize] += output.sign * value;
                        }
                    }
                }
            }
        }
    }
}
