//! The shape of a thread block, and where each of its arrays lies.

use super::tables::Tables;
use crate::device::{Limits, WARP};
use crate::solver::Layout;

pub(super) const REAL: usize = size_of::<f64>();
/// Threads that a multiprocessor is to hold. Its 65,536 registers then give each 128, which a Hessian's kernel needs.
const RESIDENT_THREADS: usize = 512;
/// What the driver keeps of the shared memory for each block (bytes).
const RESERVED: usize = 1024;
/// The tangents that are solved for at once.
const COLUMNS: usize = 4;
/// The values that one barrier can sum over the block.
const MOST_SUMS: usize = 4;
/// The reals in the kernel's `Estimate`, and those that its `Progress` fits in.
const ESTIMATE_LEN: usize = 18;
const PROGRESS_LEN: usize = 24;
/// Arrays start at multiples of so many reals, which is what the memory serves at once.
const ALIGNMENT: usize = 4;

/// The type of an array's items in CUDA C, and their size.
type Item = (&'static str, usize);
const REALS: Item = ("double", REAL);
const SINGLES: Item = ("float", size_of::<f32>());
const WHOLES: Item = ("int", size_of::<i32>());

/// How many of each thing the arrays have to hold.
pub(super) struct Counts {
    pub matrix: usize,
    pub factor_blocks: usize,
    pub results: usize,
    pub updates: usize,
    /// Of contact: the most pairs at a node, its values in the matrix, and the obstacles.
    pub candidates: usize,
    pub coupled: usize,
    pub obstacles: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Arrays {
    pub threads: usize,
    /// The blocks that a multiprocessor is to hold.
    pub resident: usize,
    /// Reals that a block has in shared memory, and in global memory before its derivatives.
    pub shared_len: usize,
    pub work_len: usize,
}

impl Arrays {
    /// With none placed yet.
    pub fn new(nodes: usize, limits: &Limits) -> Self {
        let threads = (nodes / 2).next_power_of_two().clamp(2 * WARP, RESIDENT_THREADS).min(limits.threads);
        Self { threads, resident: RESIDENT_THREADS / threads, shared_len: 0, work_len: 0 }
    }

    /// Places all arrays, and declares them.
    pub fn place(&mut self, tables: &mut Tables, layout: &Layout, counts: &Counts, limits: &Limits) {
        let (nodes, size, warps) = (layout.nodes, layout.dimension * layout.nodes, self.threads / WARP);
        let room =
            (limits.shared_bytes_in_all / self.resident).saturating_sub(RESERVED).min(limits.shared_bytes) / REAL;
        let mut list = String::new();
        let mut add = |arrays: &mut Self, (name, (item, bytes), count): (&str, Item, usize), room: usize| {
            let len = (count * bytes).div_ceil(REAL).next_multiple_of(ALIGNMENT);
            let (memory, end) = if arrays.shared_len + len <= room {
                ("shared", &mut arrays.shared_len)
            } else {
                ("work", &mut arrays.work_len)
            };
            list += &format!(" X({name}, {item}, {memory}, {end})");
            *end += len;
        };
        add(self, ("partials", REALS, 2 * MOST_SUMS * warps), usize::MAX);
        add(self, ("turns", WHOLES, warps), usize::MAX);
        let sums_len = self.shared_len;
        // The longest waits come first: those of the substitutions, which one warp makes round by round.
        for array in [
            ("substituted", SINGLES, COLUMNS * 4 * (nodes + 1)),
            ("factor", SINGLES, 9 * counts.factor_blocks),
            ("direction", REALS, size),
            ("residual", REALS, size),
            ("product", REALS, size),
            ("solution", REALS, size),
            ("values", REALS, layout.len),
        ] {
            add(self, array, room);
        }
        let (candidates, if_contact) = (counts.candidates * nodes, usize::from(counts.obstacles > 0));
        for array in [
            ("progress", REALS, PROGRESS_LEN),
            ("kept", REALS, self.shared_len - sums_len),
            ("results", REALS, counts.results),
            ("matrix", REALS, counts.matrix),
            ("compliances", REALS, size - 3 * nodes),
            ("columns", REALS, 7 * COLUMNS * size),
            ("gradient", REALS, size),
            ("smooth_gradient", REALS, size),
            ("moved_from", REALS, size),
            ("moved", REALS, size),
            ("first_iterate", REALS, size),
            ("updates", REALS, 2 * counts.updates * size),
            ("spins", REALS, 3 * counts.obstacles),
            ("followed", REALS, if_contact * 3 * nodes),
            ("contact_gradient", REALS, if_contact * 3 * nodes),
            ("coupled", REALS, counts.coupled + 1),
            ("wakes_at", REALS, candidates),
            ("estimates", REALS, ESTIMATE_LEN * candidates),
            ("pressed", WHOLES, candidates),
            ("pressed_counts", WHOLES, nodes),
            ("part_states", REALS, if_contact * 2 * layout.state_len),
        ] {
            add(self, array, 0);
        }
        tables.print(format_args!("#define EACH_ARRAY(X){list}"));
        for (name, value) in [
            ("THREADS", self.threads),
            ("RESIDENT_BLOCKS", self.resident),
            ("SUMS_LEN", sums_len),
            ("SHARED_LEN", self.shared_len),
            ("WORK_LEN", self.work_len),
            ("COLUMNS", COLUMNS),
            ("MOST_SUMS", MOST_SUMS),
            ("ESTIMATE_LEN", ESTIMATE_LEN),
            ("PROGRESS_LEN", PROGRESS_LEN),
        ] {
            tables.declare(name, value);
        }
    }
}
