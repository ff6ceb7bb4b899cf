//! Forces that are known before the solve: those from outside, and what laws add to `explicit_force`.

use crate::kernel::Expr;
use crate::solver::model::{Declaration, Reader, node};

pub(super) fn declare(step: &mut Declaration<'_>) {
    step.term(step.stencils.nodes(), |reader| -explicit_work(reader, 0..3, node::NODE));
}

/// The work of the forces that are constant through the step, on some components of a node.
pub(super) fn explicit_work<'g>(reader: &Reader<'g>, components: std::ops::Range<usize>, node: usize) -> Expr<'g> {
    let layout = reader.layout;
    components.fold(Expr::from(0.0), |work, component| {
        let read = |field| reader.scalar(field, component, node);
        work + read(layout.explicit_force) * (read(layout.next.coordinates) - read(layout.lagged))
    })
}
