//! Where everything that a step reads and writes lies in one flat memory.

use super::scheme::SCHEME_LEN;
use crate::geometry::Point;
use crate::kernel::{Expr, Slot, Vec3};
use crate::solver::tether::TETHER_WIDTH;
use std::ops::Range;

/// Numbers that describe one kind of yarn: density, stretch, bend, rest length and gap.
pub(crate) const YARN_COLUMNS: usize = 5;
/// The component of a coordinate field that holds the warp's arc length. The weft's follows.
pub(crate) const ARC: usize = 3;

/// See [`Layout::last_move`].
pub(crate) const PROBE: f64 = 1e-6;

/// Values at the nodes, or at the elements of a stencil, one component after another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    base: usize,
    sites: usize,
    components: usize,
}

impl Field {
    pub fn index(self, component: usize, node: usize) -> usize {
        self.base + component * self.sites + node
    }

    /// One component at the node that `handle` names.
    pub fn slot(self, component: usize, handle: usize) -> Slot {
        Slot::at(self.index(component, 0), handle)
    }

    pub fn range(self) -> Range<usize> {
        self.base..self.base + self.components * self.sites
    }

    /// Where x, y and z of one site after another lie.
    pub fn vector_indices(self) -> impl ExactSizeIterator<Item = usize> + Clone {
        (0..3 * self.sites).map(move |index| self.index(index % 3, index / 3))
    }

    /// Adds a vector at the node that `handle` names.
    pub fn vector_writes<'g>(self, handle: usize, vector: Vec3<Expr<'g>>) -> impl Iterator<Item = (Slot, Expr<'g>)> {
        (0..3).map(move |axis| (self.slot(axis, handle), vector.0[axis]))
    }

    pub(super) fn shifted(self, by: usize) -> Self {
        Self { base: self.base + by, ..self }
    }
}

/// Leads to one mover's inputs: its shift in this step (m), that shift's derivative in the delay, the
/// change of its rotation matrix by columns, and 1 if it holds its points.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MoverHandle(usize);

impl MoverHandle {
    /// Numbers for each mover.
    const WIDTH: usize = 16;

    /// `mover` is a place among [`Spec::movers`](crate::scene::Spec::movers).
    pub fn of(mover: usize) -> Self {
        Self(Self::WIDTH * mover)
    }

    /// One axis of the shift and of its derivative, for elements whose `handle` is a mover's.
    pub fn slots(layout: &Layout, axis: usize, handle: usize) -> [Slot; 2] {
        [0, 3].map(|vector| Slot::at(layout.mover_shifts + vector + axis, handle))
    }

    /// One row of the change of rotation.
    pub fn turn_slots(layout: &Layout, axis: usize, handle: usize) -> [Slot; 3] {
        [6, 9, 12].map(|column| Slot::at(layout.mover_shifts + column + axis, handle))
    }

    pub fn holds_slot(layout: &Layout, handle: usize) -> Slot {
        Slot::at(layout.mover_shifts + Self::WIDTH - 1, handle)
    }
}

impl From<MoverHandle> for usize {
    fn from(handle: MoverHandle) -> Self {
        handle.0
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
    /// Holds 1 if something struck in the last step. It has no derivative.
    pub has_struck: usize,
    /// Holds the last step's length (s) if it was cut short of what the clock says, and else 0. It has no derivative.
    pub cut_length: usize,
    /// How far each grip has been [steered](Layout::steering) so far (m).
    pub grip_offsets: Field,
    /// Where the histories that laws declare start.
    pub histories: usize,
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
    /// The forces that are known before the solve (N).
    pub explicit_force: Field,
    /// The force with which sliding yarns press on each other at a crossing (N).
    pub contact_force: Field,
    /// Where the temporaries that laws declare start.
    pub(super) temporaries: usize,
    /// Where the table of yarns starts.
    pub(super) yarn_kinds: usize,
    /// The potential's gradient in the new coordinates, and where its value is.
    pub gradient: Field,
    pub energy: usize,

    /// The mean applied force over the step. Inputs start here; all before is derived from them.
    pub applied: Field,
    /// Each grip's shift in this step (m), beyond the scene's own. Unlike that, it has derivatives.
    pub steering: Field,
    /// The wind field near each node, and its gradient by columns.
    pub local_wind: Field,
    /// See [`MoverHandle`].
    pub mover_shifts: usize,
    pub gust: usize,
    /// Where the numbers of the [tethers](crate::solver::Tether) start. They are the last inputs.
    pub tethers: usize,
    pub parameters: usize,
    /// Where the numbers of the step's [`Scheme`](super::Scheme) start.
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
    pub histories: usize,
    pub temporaries: usize,
    pub yarn_kinds: usize,
    pub movers: usize,
    pub steerable_grips: usize,
    pub tethers: usize,
    pub parameters: usize,
    pub constants: usize,
}

/// Hands out consecutive places.
#[derive(Default)]
pub(super) struct Cursor {
    pub len: usize,
}

impl Cursor {
    fn values(&mut self, count: usize) -> usize {
        self.len += count;
        self.len - count
    }

    pub fn field(&mut self, sites: usize, components: usize) -> Field {
        Field { base: self.values(components * sites), sites, components }
    }
}

impl Layout {
    pub(super) fn new(counts: &Counts) -> Self {
        let (points, sliding) = (counts.points, usize::from(counts.sliding));
        let dimension = 3 + 2 * sliding;
        let mut cursor = Cursor::default();
        let [state, next] = [(); 2].map(|()| StateFields {
            coordinates: cursor.field(points, dimension),
            velocity: cursor.field(points, dimension),
            earlier_coordinates: cursor.field(points, dimension),
            earlier_velocity: cursor.field(points, dimension),
            earlier_applied: cursor.field(points, 3),
            has_struck: cursor.values(1),
            cut_length: cursor.values(1),
            grip_offsets: cursor.field(counts.steerable_grips, 3),
            histories: cursor.values(counts.histories),
        });
        Self {
            nodes: counts.nodes,
            points,
            dimension,
            state,
            next,
            state_len: cursor.len / 2,
            lagged: cursor.field(points, dimension),
            lagged_velocity: cursor.field(points, dimension),
            stopped: cursor.field(points, dimension),
            coasting: cursor.field(points, dimension),
            explicit_force: cursor.field(points, dimension),
            contact_force: cursor.field(points, sliding),
            temporaries: cursor.values(counts.temporaries),
            yarn_kinds: cursor.values(YARN_COLUMNS * counts.yarn_kinds),
            gradient: cursor.field(points, dimension),
            energy: cursor.values(1),
            applied: cursor.field(points, 3),
            steering: cursor.field(counts.steerable_grips, 3),
            local_wind: cursor.field(points, 12 * usize::from(counts.has_wind_field)),
            mover_shifts: cursor.values(MoverHandle::WIDTH * counts.movers),
            gust: cursor.values(3),
            tethers: cursor.values(TETHER_WIDTH * counts.tethers),
            parameters: cursor.values(counts.parameters),
            scheme: cursor.values(SCHEME_LEN),
            constants: cursor.values(counts.constants),
            len: cursor.len,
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
        self.state.coordinates.vector_indices()
    }

    /// The positions of all points in a copy of a coordinate field.
    pub fn points_in(&self, field: &[f64]) -> Vec<Point> {
        (0..self.points).map(|point| Point::from_fn(|axis, _| field[axis * self.points + point])).collect()
    }

    /// Two fields that are idle while a Hessian is assembled. Newton's method keeps there where its last
    /// move began, and where that had come to after the share [`PROBE`] of it.
    pub fn last_move(&self) -> [Field; 2] {
        [self.gradient, self.next.velocity]
    }

    /// A place that is idle then too. It has the most compression that the Hessian takes, over a node's inertia.
    pub fn bearable(&self) -> usize {
        self.energy
    }

    /// Where a state has each of [`SAVED_FIELDS`](crate::solver::SAVED_FIELDS).
    pub fn saved_fields(&self) -> [Range<usize>; 6] {
        let StateFields {
            coordinates,
            velocity,
            earlier_coordinates,
            earlier_velocity,
            earlier_applied,
            has_struck,
            ..
        } = self.state;
        let [a, b, c, d, e] =
            [coordinates, velocity, earlier_coordinates, earlier_velocity, earlier_applied].map(Field::range);
        [a, b, c, d, e, has_struck..has_struck + 1]
    }

    /// All that a step computes, and so clears first.
    pub fn derived(&self) -> Range<usize> {
        self.state_len..self.energy + 1
    }
}
