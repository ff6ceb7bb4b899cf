//! Where everything that a step reads and writes lies in one flat memory.

use crate::kernel::Slot;
use std::ops::Range;

/// Numbers that describe one kind of yarn: density, stretch, bend, rest length and gap.
pub(crate) const YARN_COLUMNS: usize = 5;

/// Values at the nodes, one component after another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    base: usize,
    nodes: usize,
    components: usize,
}

impl Field {
    pub fn index(self, component: usize, node: usize) -> usize {
        self.base + component * self.nodes + node
    }

    /// One component at the node that `handle` names.
    pub fn slot(self, component: usize, handle: usize) -> Slot {
        Slot::at(self.index(component, 0), handle)
    }

    pub fn range(self) -> Range<usize> {
        self.base..self.base + self.components * self.nodes
    }
}

/// All that one step hands to the next. A coordinate field holds x, y and z, and then the arc
/// lengths of warp and weft if the yarns slide.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StateFields {
    pub coordinates: Field,
    pub velocity: Field,
    pub earlier_coordinates: Field,
    pub earlier_velocity: Field,
    pub earlier_applied: Field,
    /// The contact force a step earlier, before it is cut off at zero.
    pub earlier_pressure: Field,
    pub anchor: Field,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The cloth's nodes; and all points that a field has, which are those and then the obstacles'.
    pub nodes: usize,
    pub points: usize,
    /// Coordinates a node: 5 if the yarns slide, else 3.
    pub dimension: usize,
    /// The state before the step. It starts the memory, and `next` follows it.
    pub state: StateFields,
    pub next: StateFields,
    pub state_len: usize,

    /// Coordinates and velocity extrapolated to the step's end, for what is held constant in it.
    pub lagged: Field,
    pub lagged_velocity: Field,
    /// The new coordinates at which the new velocity would be zero.
    pub stopped: Field,
    /// The new coordinates at which the new acceleration would be zero.
    pub coasting: Field,
    pub explicit_force: Field,
    pub normal: Field,
    pub contact_force: Field,
    pub yarn_kinds: usize,
    pub gradient: Field,
    pub energy: usize,

    /// The mean applied force over the step. Inputs start here; all before is derived from them.
    pub applied: Field,
    /// The wind field near each node, and its gradient by columns.
    pub local_wind: Field,
    /// For each mover, its shift in this step and that shift's derivative in the delay.
    pub grip_shifts: usize,
    pub gust: usize,
    pub parameters: usize,
    /// The step's length, 1 if it may use the earlier state, and 1 if it keeps its velocity.
    pub scheme: usize,
    pub constants: usize,
    pub len: usize,
}

/// How many of each thing a layout has to hold.
pub(super) struct Counts {
    pub nodes: usize,
    pub points: usize,
    pub has_wind_field: bool,
    pub sliding: bool,
    pub yarn_kinds: usize,
    pub movers: usize,
    pub parameters: usize,
    pub constants: usize,
}

struct Cursor {
    next: usize,
    nodes: usize,
}

impl Cursor {
    fn values(&mut self, count: usize) -> usize {
        self.next += count;
        self.next - count
    }

    fn field(&mut self, components: usize) -> Field {
        Field { base: self.values(components * self.nodes), nodes: self.nodes, components }
    }
}

impl Layout {
    pub(super) fn new(counts: &Counts) -> Self {
        let (points, sliding) = (counts.points, usize::from(counts.sliding));
        let dimension = 3 + 2 * sliding;
        let mut cursor = Cursor { next: 0, nodes: points };
        let [state, next] = [(); 2].map(|()| StateFields {
            coordinates: cursor.field(dimension),
            velocity: cursor.field(dimension),
            earlier_coordinates: cursor.field(dimension),
            earlier_velocity: cursor.field(dimension),
            earlier_applied: cursor.field(3),
            earlier_pressure: cursor.field(sliding),
            anchor: cursor.field(2 * sliding),
        });
        Self {
            nodes: counts.nodes,
            points,
            dimension,
            state,
            next,
            state_len: cursor.next / 2,
            lagged: cursor.field(dimension),
            lagged_velocity: cursor.field(dimension),
            stopped: cursor.field(dimension),
            coasting: cursor.field(dimension),
            explicit_force: cursor.field(dimension),
            normal: cursor.field(3 * sliding),
            contact_force: cursor.field(sliding),
            yarn_kinds: cursor.values(YARN_COLUMNS * counts.yarn_kinds),
            gradient: cursor.field(dimension),
            energy: cursor.values(1),
            applied: cursor.field(3),
            local_wind: cursor.field(12 * usize::from(counts.has_wind_field)),
            grip_shifts: cursor.values(6 * counts.movers),
            gust: cursor.values(3),
            parameters: cursor.values(counts.parameters),
            scheme: cursor.values(3),
            constants: cursor.values(counts.constants),
            len: cursor.next,
        }
    }

    pub fn is_sliding(&self) -> bool {
        self.dimension == 5
    }

    /// Where x, y and z of one node after another lie in a state.
    pub fn position_indices(&self) -> impl Iterator<Item = usize> + use<> {
        self.point_indices().take(3 * self.nodes)
    }

    /// The same for all points.
    pub fn point_indices(&self) -> impl Iterator<Item = usize> + use<> {
        let field = self.state.coordinates;
        (0..self.points).flat_map(move |node| (0..3).map(move |axis| field.index(axis, node)))
    }

    /// All that a step computes, and so clears first.
    pub fn derived(&self) -> Range<usize> {
        self.state_len..self.energy + 1
    }
}
