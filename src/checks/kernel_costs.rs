//! What a scene's kernel takes of a GPU, found without one: from NVIDIA's assembler, and by counting in the emulator.

use crate::device::{Emulator, HOPPER, Shape, WARP, choose_nvrtc, nvrtc_paths};
use crate::error::{Error, Result};
use crate::scene::Scene;
use crate::tensor::Simulator;

/// An H100's driver and compute capability, and what each of its multiprocessors holds.
const CUDA: i32 = 13;
const CAPABILITY: i32 = 90;
const REGISTERS: usize = 65_536;
const THREADS: usize = 2048;
/// Registers are handed out in such groups, and the driver keeps this many bytes of shared memory for each block.
const REGISTER_GROUP: usize = 8;
const RESERVED_BYTES: usize = 1024;

/// On an H100.
#[derive(Clone, Copy, Debug)]
pub struct KernelCosts {
    /// Of one block.
    pub threads: usize,
    /// Of one thread.
    pub registers: usize,
    /// The bytes of registers that are stored to memory for want of room, summed over the kernel's functions.
    pub spilled_bytes: usize,
    /// Of one block.
    pub shared_bytes: usize,
    /// That a multiprocessor holds at once.
    pub blocks: usize,
    /// The warps of those blocks.
    pub warps: usize,
    /// Those of the whole block in a forward step, on average.
    pub barriers: f64,
    /// The same for those within one warp.
    pub warp_barriers: f64,
    /// The same for atomics, which are all on whole numbers.
    pub atomics: f64,
}

/// The numbers that stand before each `unit` in the assembler's `log`.
fn numbers_before(log: &str, unit: &str) -> impl Iterator<Item = usize> {
    log.match_indices(unit).filter_map(|(at, _)| log[..at].split_whitespace().next_back()?.parse().ok())
}

/// Compiles the kernel for a `scene` and its free keys, and emulates some `frames` of one step each.
///
/// # Errors
/// If NVRTC or g++ is missing, or the scene does not run on a GPU.
pub fn kernel_costs(scene: &Scene, frames: usize) -> Result<KernelCosts> {
    let emulator = Emulator::new(None, HOPPER)?;
    let scene = scene.with(&["time.substeps=1"])?.on(&emulator.device());
    let simulator = Simulator::new(&scene, &scene.free_keys().iter().map(String::as_str).collect::<Vec<_>>())?;
    let parameters = simulator.parameters()?;
    let start = simulator.initial_state(&parameters)?;
    emulator.take_log();
    simulator.advance(&start, &parameters, None, frames)?;
    let log = emulator.take_log();
    let Shape { threads, shared_bytes, .. } = log.shape.ok_or_else(|| Error::device("nothing was launched"))?;

    let (nvrtc, architecture) = choose_nvrtc(nvrtc_paths(), CUDA, CAPABILITY)?;
    let report = nvrtc.compile(&log.source, architecture)?.log;
    let registers =
        numbers_before(&report, "registers").max().ok_or_else(|| Error::device("NVRTC counted no registers"))?;
    let blocks = (REGISTERS / (registers.next_multiple_of(REGISTER_GROUP) * threads))
        .min(HOPPER.shared_bytes_in_all / (shared_bytes + RESERVED_BYTES))
        .min(THREADS / threads);
    let [barriers, warp_barriers, atomics] =
        [log.barriers, log.warp_barriers, log.atomics].map(|count| count as f64 / frames as f64);
    Ok(KernelCosts {
        threads,
        registers,
        spilled_bytes: numbers_before(&report, "bytes spill stores").sum(),
        shared_bytes,
        blocks,
        warps: blocks * threads / WARP,
        barriers,
        warp_barriers,
        atomics,
    })
}
