//! Running kernels over tables of elements, on as many threads as pay.

use super::cells::Cells;
use super::compile::Kernel;
use super::elements::Elements;
use super::lanes::{Band, Lanes};
use rayon::prelude::*;

/// Instructions × chunks below which threads cost more than they save.
const PARALLEL_WORK: usize = 40_000;

/// A kernel that reads where the handles of `elements` say, and adds where those of `places` do.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub kernel: &'a Kernel,
    pub elements: &'a Elements,
    pub places: &'a Elements,
}

impl Job<'_> {
    pub(super) fn table_len(&self) -> usize {
        self.elements.table.map_or(1, |(_, length)| length)
    }

    fn pool_len(&self) -> usize {
        self.kernel.pooled.len() * self.table_len()
    }
}

/// Memory that kernels reuse from run to run.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    shared: Vec<Vec<f64>>,
    registers: Vec<Lanes>,
    pools: Vec<f64>,
}

impl Scratch {
    /// Runs jobs of which none reads what another adds to. They read `memory`, and add to `target`
    /// if there is one and else to `memory`.
    pub fn run<'a>(
        &mut self,
        jobs: impl Iterator<Item = Job<'a>> + Clone + Sync,
        memory: &mut [f64],
        target: Option<&mut [f64]>,
    ) {
        let jobs = jobs.filter(|job| !job.kernel.code.is_empty());
        self.shared.resize(self.shared.len().max(jobs.clone().count()), Vec::new());
        jobs.clone().zip(&mut self.shared).for_each(|(job, shared)| job.kernel.evaluate_shared(memory, shared));
        let memory = Cells::new(memory);
        let target = target.map_or(memory, Cells::new);
        let bands = jobs.clone().map(|job| job.elements.bands.len()).max().unwrap_or(0);
        let pool_len = jobs.clone().map(|job| job.pool_len()).sum::<usize>().max(1);
        let Self { shared, registers, pools } = self;
        pools.clear();
        pools.resize(bands * pool_len, 0.0);

        // All jobs on one band, while its nodes are in the cache. A job that is not cut like the
        // others may add anywhere, so it waits until no thread is at work.
        let run = |registers: &mut Vec<Lanes>, band: usize, mut pools: &mut [f64], in_bands: bool| {
            for (job, shared) in jobs.clone().zip(&*shared) {
                let pool = pools.split_off_mut(..job.pool_len()).unwrap_or_default();
                if (job.elements.bands.len() == bands) == in_bands {
                    registers.resize(registers.len().max(job.kernel.registers), Lanes::ZERO);
                    let own = &job.elements.bands;
                    let chunks = if in_bands { own[band].clone() } else { 0..job.elements.masks.len() };
                    Band { job, chunks, memory, shared, target, registers, pool }.run();
                }
            }
        };
        let work: usize = jobs.clone().map(|job| job.elements.masks.len() * job.kernel.code.len()).sum();
        // The even bands, the odd ones, and then each band's pool: one order for any number of threads.
        for parity in [0, 1] {
            if bands > 3 && work >= PARALLEL_WORK && rayon::current_num_threads() > 1 {
                let half = pools.par_chunks_mut(pool_len).enumerate().skip(parity).step_by(2);
                half.with_max_len(1)
                    .for_each_init(Vec::new, |registers, (band, pool)| run(registers, band, pool, true));
            } else {
                let half = pools.chunks_mut(pool_len).enumerate().skip(parity).step_by(2);
                half.for_each(|(band, pool)| run(registers, band, pool, true));
            }
        }
        run(registers, 0, pools, false);
        for mut pool in pools.chunks(pool_len) {
            for (slot, length) in
                jobs.clone().flat_map(|job| job.kernel.pooled.iter().map(move |slot| (slot, job.table_len())))
            {
                let sums = pool.split_off(..length).unwrap_or_default().iter().take(slot.handle.map_or(1, |_| length));
                sums.enumerate().for_each(|(index, &sum)| target.add(slot.offset + index, sum));
            }
        }
    }
}
