//! A kernel together with the elements to run it on.

use super::compile::Kernel;
use super::elements::Elements;

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub kernel: &'a Kernel,
    /// The handles through which the kernel reads.
    pub elements: &'a Elements,
    /// The handles through which it adds. They differ from `elements` where the result has a layout of
    /// its own, as a Hessian does.
    pub places: &'a Elements,
}

impl Job<'_> {
    /// The sums that a pool keeps for each pooled output.
    pub(super) fn table_len(&self) -> usize {
        self.elements.table.map_or(1, |table| table.len)
    }

    /// This job's part of a band's pool.
    pub(super) fn pool_len(&self) -> usize {
        self.kernel.pooled.len() * self.table_len()
    }
}
