//! Grips that a run's own inputs move, beyond what the scene does. The run has derivatives in those moves.

use crate::kernel::Elements;
use crate::solver::model::Declaration;

pub(super) fn declare(step: &mut Declaration<'_>) {
    if !step.placement.is_steerable || step.spec.grips.is_empty() {
        return;
    }
    step.before(Elements::from_rows((0..step.spec.grips.len()).map(|grip| [grip])), |reader| {
        let layout = reader.layout;
        let offset = reader.vector(layout.state.grip_offsets, 0) + reader.vector(layout.steering, 0);
        layout.next.grip_offsets.vector_writes(0, offset).collect()
    });
    // A timed grip holds by springs, and moves their targets itself.
    let holders = step.spec.grip_of_nodes().into_iter().enumerate();
    let held: Vec<[usize; 2]> = holders.filter_map(|(node, grip)| Some([node, grip?])).collect();
    if !held.is_empty() {
        step.before(Elements::from_rows(held), |reader| {
            let (layout, shift) = (reader.layout, reader.vector(reader.layout.steering, 1));
            layout.next.coordinates.vector_writes(0, shift).chain(layout.lagged.vector_writes(0, shift)).collect()
        });
    }
}
