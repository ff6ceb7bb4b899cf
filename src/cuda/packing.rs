//! What changes from batch to batch, as one array of whole numbers and one of reals.

use super::tables::narrow;
use crate::error::Result;
use crate::solver::{Batch, Direction, Readout, Run};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// Declares the numbers at the start of the whole ones. The kernel knows each by its name.
macro_rules! header {
    ($($(#[$doc:meta])* $field:ident),* $(,)?) => {
        #[derive(Clone, Copy, Debug, Default)]
        pub(super) struct Header {
            $($(#[$doc])* pub $field: usize),*
        }

        impl Header {
            pub const NAMES: &[&str] = &[$(stringify!($field)),*];

            fn values(&self) -> impl Iterator<Item = usize> {
                [$(self.$field),*].into_iter()
            }
        }
    };
}

header! {
    is_backward,
    members,
    ticks,
    /// The length of each member's first state and of its forces; 0 if there are none.
    initial_len,
    forces_len,
    /// How many of those one frame has.
    frame_len,
    outputs,
    tangents,
    /// Steps between the states on a tape, or 0 for no tape; and how many states that makes.
    tape_stride,
    tape_states,
    /// Steps between the checkpoints at which the search starts afresh, or 0.
    interval,
    /// Reals that a block has in global memory.
    block_len,
    /// The clock cycles after which a launch takes no further step.
    slice,
    /// Where the steps' inputs start, how far apart the members' are, and the length of one step's.
    schedules,
    schedule_stride,
    tick_len,
    /// How many forces the scene has, and where their nodes are listed.
    pushes,
    pushed_nodes,
    /// Where the directions start, and the length of the state and of the forces in each.
    directions,
    direction_state,
    direction_forces,
    /// Where the readout's parts start. `due` has the first reading after each number of ticks.
    due,
    readings,
    rows,
    indices,
    weights,
}

pub(super) struct Packing {
    pub header: Header,
    /// What follows the header.
    wholes: Vec<usize>,
    /// The model's constants come first.
    pub reals: Vec<f64>,
}

impl Packing {
    pub fn new(batch: &Batch<'_>, directions: &[Direction], is_backward: bool) -> Self {
        let (members, ticks) = (batch.members, batch.run.ticks());
        let header = Header { is_backward: is_backward.into(), members, ticks, ..Header::default() };
        let mut packing = Self { header, wholes: Vec::new(), reals: batch.run.model.constants.clone() };
        packing.add_readout(batch, is_backward);
        packing.add_directions(&batch.run, directions);
        packing.add_schedules(batch);
        packing
    }

    fn add_wholes(&mut self, values: impl IntoIterator<Item = usize>) -> usize {
        let start = Header::NAMES.len() + self.wholes.len();
        self.wholes.extend(values);
        start
    }

    fn add_readout(&mut self, &Batch { run, readout, .. }: &Batch<'_>, is_backward: bool) {
        let before = |ticks: usize| match ticks {
            _ if ticks > run.ticks() => readout.readings.len(),
            _ => readout.readings.partition_point(|reading| reading.done < run.begun_in(ticks)),
        };
        self.header.due = self.add_wholes((0..self.header.ticks + 2).map(before));
        // Each row is its place in the target and its first term. Many readings share theirs.
        let (mut rows, mut terms, mut known) = (Vec::new(), Vec::new(), HashMap::new());
        let readings = readout.readings.iter().flat_map(|reading| {
            let [first, count] = *known.entry(reading.rows.clone()).or_insert_with(|| {
                let first = rows.len();
                for (place, row) in rows_of(readout, reading.rows.clone(), is_backward) {
                    rows.push([place, terms.len()]);
                    terms.extend(row);
                }
                [first, rows.len() - first]
            });
            [first, count, reading.first]
        });
        self.header.readings = self.add_wholes(readings);
        self.header.rows = self.add_wholes(rows.into_iter().flatten().chain([0, terms.len()]));
        self.header.indices = self.add_wholes(terms.iter().map(|term| term.0));
        (self.header.weights, self.header.outputs) = (self.reals.len(), readout.len);
        self.reals.extend(terms.iter().map(|term| term.1));
    }

    fn add_directions(&mut self, run: &Run<'_>, directions: &[Direction]) {
        let (header, layout) = (&mut self.header, &run.model.layout);
        (header.directions, header.tangents) = (self.reals.len(), directions.len());
        header.direction_state = directions.iter().map(|direction| direction.state.len()).max().unwrap_or(0);
        header.direction_forces = directions.iter().map(|direction| direction.forces.len()).max().unwrap_or(0);
        for Direction { parameters, state, forces } in directions {
            for (part, length) in [
                (parameters, layout.scheme - layout.parameters),
                (state, header.direction_state),
                (forces, header.direction_forces),
            ] {
                self.reals.extend(part.iter().copied().chain(std::iter::repeat(0.0)).take(length));
            }
        }
    }

    /// Members share one schedule, unless each has its own delay.
    fn add_schedules(&mut self, batch: &Batch<'_>) {
        let Run { model, drive, forces, .. } = batch.run;
        self.header.pushes = drive.pushed_nodes().len();
        self.header.pushed_nodes = self.add_wholes(drive.pushed_nodes());
        self.header.schedules = self.reals.len();
        let obstacles = model.surfaces.as_ref().map_or(&[][..], |surfaces| &surfaces.surfaces[1..]);
        let is_shared = model.delay.index().is_none();
        for delay in (0..if is_shared { 1 } else { batch.members }).map(|member| batch.member(member).delay()) {
            for tick in (0..self.header.ticks).map(|tick| batch.run.tick(tick)) {
                let (start, frame) =
                    (self.reals.len(), tick.index.map_or(-1.0, |index| (index / forces.substeps.max(1)) as f64));
                self.reals.extend([tick.length, tick.earlier_length.unwrap_or(0.0), f64::from(tick.is_static), frame]);
                self.reals.extend(drive.forces(&tick).flat_map(|(_, force)| <[f64; 3]>::from(force)));
                self.reals.extend(drive.inputs(tick.from, tick.to, delay));
                self.reals.extend(obstacles.iter().flat_map(|surface| <[f64; 3]>::from(surface.spin(drive, &tick))));
                self.header.tick_len = self.reals.len() - start;
            }
        }
        self.header.schedule_stride = if is_shared { 0 } else { self.header.ticks * self.header.tick_len };
    }

    /// The header and all that follows it.
    pub fn wholes(&self) -> Result<Vec<u32>> {
        narrow(self.header.values().chain(self.wholes.iter().copied()))
    }
}

/// Some `rows` of a readout as a sparse matrix, or its transpose: for each place in the target, the places in the source with their weights.
fn rows_of(readout: &Readout, rows: Range<usize>, is_transposed: bool) -> BTreeMap<usize, Vec<(usize, f64)>> {
    let mut matrix: BTreeMap<usize, Vec<(usize, f64)>> = BTreeMap::new();
    for (output, row) in rows.enumerate() {
        let terms = &readout.terms[readout.starts[row]..readout.starts[row + 1]];
        if is_transposed {
            terms.iter().for_each(|&(index, weight)| matrix.entry(index).or_default().push((output, weight)));
        } else {
            matrix.insert(output, terms.to_vec());
        }
    }
    matrix
}
