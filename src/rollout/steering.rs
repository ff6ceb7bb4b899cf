//! Users give the grips' paths, and the solver takes their velocities, in one array with the forces.

use super::prepared::Prepared;
use crate::solver::{Direction, Layout};

/// The numbers that one frame has for the forces and for the grips.
fn widths(layout: &Layout) -> [usize; 2] {
    [3 * layout.nodes, layout.steering.range().len()]
}

/// The solver's inputs for all `members`, given a row for each of the `paths` and, unless they are empty, of the
/// `states` and the `forces`.
pub(super) fn join(prepared: &Prepared, members: usize, [states, forces, paths]: [&[f64]; 3]) -> Vec<f64> {
    let (layout, seconds) = (prepared.layout(), prepared.frame());
    let ([of_forces, of_grips], mut joined) = (widths(layout), Vec::new());
    let (mut states, mut forces) = (states.chunks(layout.state_len), forces.chunks(of_forces));
    let no_forces = vec![0.0; of_forces];
    for path in paths.chunks(paths.len() / members) {
        let state = states.next();
        let first: Vec<f64> =
            layout.state.grip_offsets.vector_indices().map(|index| state.map_or(0.0, |state| state[index])).collect();
        for (from, to) in std::iter::once(&first[..]).chain(path.chunks(of_grips)).zip(path.chunks(of_grips)) {
            joined.extend(forces.next().unwrap_or(&no_forces));
            joined.extend(from.iter().zip(to).map(|(from, to)| (to - from) / seconds));
        }
    }
    joined
}

/// The transpose of [`join`]. It leaves the forces' part in the `gradient`, and returns the paths'.
pub(super) fn split(prepared: &Prepared, members: usize, gradient: &mut Direction) -> Vec<f64> {
    let (layout, seconds) = (prepared.layout(), prepared.frame());
    let ([of_forces, of_grips], mut in_paths) = (widths(layout), Vec::new());
    let (joined, mut states) = (std::mem::take(&mut gradient.forces), gradient.state.chunks_mut(layout.state_len));
    for member in joined.chunks(joined.len() / members) {
        // The first row is that of the offsets from which the path starts.
        let mut in_offsets = vec![0.0; of_grips];
        for frame in member.chunks(of_forces + of_grips) {
            gradient.forces.extend(&frame[..of_forces]);
            for slope in &frame[of_forces..] {
                let before = in_offsets.len() - of_grips;
                in_offsets[before] -= slope / seconds;
                in_offsets.push(slope / seconds);
            }
        }
        if let Some(state) = states.next() {
            layout
                .state
                .grip_offsets
                .vector_indices()
                .zip(&in_offsets)
                .for_each(|(index, slope)| state[index] += slope);
        }
        in_paths.extend(&in_offsets[of_grips..]);
    }
    in_paths
}
