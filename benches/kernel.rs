//! What the GPU's kernel takes of an H100, found without one. It needs NVRTC and g++.

use yarnfit::host::{kernel_costs, timed_scenes};

const STEPS: usize = 20;

fn main() -> yarnfit::Result<()> {
    println!(
        "| Scene | Threads | Registers | Spilled (bytes) | Shared (kB) | Blocks, warps on a multiprocessor | Barriers a step | Of one warp | Atomics a step, all on integers |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for (name, scene) in timed_scenes()? {
        let costs = kernel_costs(&scene, STEPS)?;
        println!(
            "| {name} | {} | {} | {} | {} | {}, {} | {:.0} | {:.0} | {:.1} |",
            costs.threads,
            costs.registers,
            costs.spilled_bytes,
            costs.shared_bytes / 1024,
            costs.blocks,
            costs.warps,
            costs.barriers,
            costs.warp_barriers,
            costs.atomics
        );
    }
    Ok(())
}
