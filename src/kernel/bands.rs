//! Running kernels band by band, on as many threads as pay.

use super::cells::Cells;
use super::job::Job;
use super::lanes::{Band, Lanes};
use rayon::prelude::*;

/// Instructions × chunks below which threads cost more than they save.
const PARALLEL_WORK: usize = 40_000;
/// Threads share the even bands and then the odd ones, which takes at least two of each.
const PARALLEL_BANDS: usize = 4;

/// When a job runs.
#[derive(Clone, Copy)]
enum Stage {
    /// With all other such jobs on one band, while that band's nodes are in the cache.
    Band(usize),
    /// Whole, once no thread is at work: a job that is not cut like the others may add anywhere.
    Serial,
}

/// Memory that kernels reuse from run to run.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    /// Each job's shared values.
    shared: Vec<Vec<f64>>,
    registers: Vec<Lanes>,
    /// One pool after another, a band each.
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
        for (job, shared) in jobs.clone().zip(&mut self.shared) {
            job.kernel.evaluate_shared(memory, shared);
        }
        let memory = Cells::new(memory);
        let target = target.map_or(memory, Cells::new);
        let bands = jobs.clone().map(|job| job.elements.bands.len()).max().unwrap_or(0);
        let pool_len = jobs.clone().map(|job| job.pool_len()).sum::<usize>().max(1);
        let Self { shared, registers, pools } = self;
        pools.clear();
        pools.resize(bands * pool_len, 0.0);

        let run = |registers: &mut Vec<Lanes>, stage: Stage, mut band_pool: &mut [f64]| {
            for (job, shared) in jobs.clone().zip(&*shared) {
                let pool = band_pool.split_off_mut(..job.pool_len()).unwrap_or_default();
                let is_cut_alike = job.elements.bands.len() == bands;
                let chunks = match stage {
                    Stage::Band(band) if is_cut_alike => job.elements.bands[band].clone(),
                    Stage::Serial if !is_cut_alike => 0..job.elements.masks.len(),
                    _ => continue,
                };
                registers.resize(registers.len().max(job.kernel.registers), Lanes::ZERO);
                Band { job, chunks, memory, shared, target, registers, pool }.run();
            }
        };
        let work: usize = jobs.clone().map(|job| job.elements.masks.len() * job.kernel.code.len()).sum();
        let is_parallel = bands >= PARALLEL_BANDS && work >= PARALLEL_WORK && rayon::current_num_threads() > 1;
        // Only neighbouring bands add to the same places, so they are coloured red and black. The even
        // bands, the odd ones, and then each band's pool: one order of summation for any number of threads.
        for parity in [0, 1] {
            if is_parallel {
                let half = pools.par_chunks_mut(pool_len).enumerate().skip(parity).step_by(2);
                half.with_max_len(1)
                    .for_each_init(Vec::new, |registers, (band, pool)| run(registers, Stage::Band(band), pool));
            } else {
                let half = pools.chunks_mut(pool_len).enumerate().skip(parity).step_by(2);
                half.for_each(|(band, pool)| run(registers, Stage::Band(band), pool));
            }
        }
        // These jobs use the first band's pool.
        run(registers, Stage::Serial, pools);
        for pool in pools.chunks(pool_len) {
            add_pool(jobs.clone(), pool, target);
        }
    }
}

/// Adds one band's sums to the slots that they stand for.
fn add_pool<'a>(jobs: impl Iterator<Item = Job<'a>>, mut pool: &[f64], target: Cells<'_>) {
    for job in jobs {
        for slot in &job.kernel.pooled {
            let sums = pool.split_off(..job.table_len()).unwrap_or_default();
            // A shared slot uses only the first of its sums.
            let used = if slot.handle.is_some() { sums.len() } else { 1 };
            for (index, &sum) in sums.iter().take(used).enumerate() {
                target.add(slot.offset + index, sum);
            }
        }
    }
}
