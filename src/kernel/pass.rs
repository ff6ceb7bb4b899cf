//! One formula over a set of elements, with its tangent and adjoint.

use super::compile::Kernel;
use super::elements::Elements;
use super::graph::{Expr, Graph, Op, Slot, Value};
use super::job::Job;

/// Reads slots and adds to others; never to one that it reads.
///
/// Derivatives live in further copies of the memory, `stride` apart: copy `k + 1` holds the
/// tangents of direction `k`, or copy 1 holds the adjoints.
#[derive(Debug)]
pub(crate) struct Pass {
    pub elements: Elements,
    pub kernel: Kernel,
    /// The recorded formula, from which the derivatives are compiled when they are asked for.
    ops: Vec<Op>,
    outputs: Vec<(Slot, Value)>,
}

impl Pass {
    /// `reported` outputs are computed like the others, but have no derivatives.
    pub fn new(graph: &Graph, elements: Elements, outputs: &[(Slot, Expr<'_>)], reported: &[(Slot, Expr<'_>)]) -> Self {
        let kernel = Kernel::compile(graph, &[outputs, reported].concat(), elements.table_handle());
        let outputs = outputs.iter().map(|&(slot, expr)| (slot, graph.value_of(expr))).collect();
        Self { elements, kernel, ops: graph.ops(), outputs }
    }

    /// `kernel`, which is this pass's own or a derivative of it, on its elements.
    pub fn job<'a>(&'a self, kernel: &'a Kernel) -> Job<'a> {
        Job { kernel, elements: &self.elements, places: &self.elements }
    }

    /// The kernel that carries `directions` tangents from the inputs to the outputs.
    pub fn tangent(&self, stride: usize, directions: usize) -> Kernel {
        let graph = Graph::from_ops(&self.ops);
        let inputs = graph.tracked_inputs();
        let outputs: Vec<_> = self.outputs.iter().map(|&(_, value)| graph.expr_of(value)).collect();
        let mut tangents = Vec::new();
        for shift in (1..=directions).map(|copy| copy * stride) {
            let rates: Vec<_> =
                inputs.iter().map(|&(slot, input)| (input, graph.untracked(slot.shifted(shift)))).collect();
            let slots = self.outputs.iter().map(|(slot, _)| slot.shifted(shift));
            tangents.extend(slots.zip(graph.push_forward(&rates, &outputs)));
        }
        Kernel::compile(&graph, &tangents, self.elements.table_handle())
    }

    /// The kernel that carries adjoints from the outputs back to the inputs.
    pub fn adjoint(&self, stride: usize) -> Kernel {
        let graph = Graph::from_ops(&self.ops);
        let (slots, inputs): (Vec<Slot>, Vec<Expr<'_>>) = graph.tracked_inputs().into_iter().unzip();
        let seed = |&(slot, value): &(Slot, Value)| (graph.expr_of(value), graph.untracked(slot.shifted(stride)));
        let seeds: Vec<_> = self.outputs.iter().map(seed).collect();
        let slots = slots.into_iter().map(|slot| slot.shifted(stride));
        let adjoints: Vec<_> = slots.zip(graph.pull_back(&seeds, &inputs)).collect();
        Kernel::compile(&graph, &adjoints, self.elements.table_handle())
    }
}
