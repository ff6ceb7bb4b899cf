//! The explicit parts of a step: what is worked out before the solve, and after it.
//!
//! The mass matrix, the normals and the contact force are extrapolated from the last two states.
//! That keeps the step's matrix symmetric and the method second order.

use super::layout::{Field, YARN_COLUMNS};
use super::reader::Reader;
use super::stencils::{crossing, joint, node, segment};
use crate::kernel::{Expr, Scalar, Slot, Vec3};
use crate::material::{WARP, WEFT};
use crate::physics::{self, Segment, bend, friction, inertia, stretch};

pub(super) type Writes<'g> = Vec<(Slot, Expr<'g>)>;

fn write_vector<'g>(field: Field, node: usize, vector: Vec3<Expr<'g>>) -> impl Iterator<Item = (Slot, Expr<'g>)> {
    (0..3).map(move |axis| (field.slot(axis, node), vector.0[axis]))
}

/// The flat cloth that a scene starts from.
pub(super) fn rest_state<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let (state, plan) = (reader.layout.state, reader.plan);
    let pitch = plan.scene.pitch(&reader.yarns);
    let arcs = [reader.constant(node::ROW) * pitch[WEFT], reader.constant(node::COLUMN) * pitch[WARP]];
    let along = |way: usize| Vec3::constant(plan.pose.direction(way).into()) * arcs[way];
    let displacement = Vec3::from_fn(|axis| {
        let first = plan.displacements.map(|first| reader.layout.constants + first + axis * reader.layout.nodes);
        first.map_or(Expr::from(0.0), |first| reader.graph.untracked(Slot::at(first, node::NODE)))
    });
    let flat = Vec3::constant(plan.pose.origin.into()) + along(WARP) + along(WEFT);
    let position = if plan.scene.cloth.mesh.is_some() { displacement } else { flat + displacement };
    let velocity = Vec3::constant(plan.scene.cloth.velocity.unwrap_or_default()) * reader.constant(node::IS_FREE);
    let mut writes: Writes<'g> = write_vector(state.velocity, node::NODE, velocity).collect();
    for (component, value) in position.0.into_iter().chain(arcs).take(reader.layout.dimension).enumerate() {
        writes.extend(
            [state.coordinates, state.earlier_coordinates].map(|field| (field.slot(component, node::NODE), value)),
        );
        writes.extend(component.checked_sub(3).map(|way| (state.anchor.slot(way, node::NODE), value)));
    }
    writes
}

pub(super) fn yarn_table<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let slots = (0..).map(|index| Slot::shared(reader.layout.yarn_kinds + index));
    slots.zip(reader.yarn_table().into_iter().flat_map(<[_; YARN_COLUMNS]>::into_iter)).collect()
}

/// How far a node's grip moves in this step.
fn grip_shift<'g>(reader: &Reader<'g>, axis: usize) -> Expr<'g> {
    let read = |index: usize| reader.graph.untracked(Slot::at(reader.layout.grip_shifts + index, node::GRIP));
    // The caller looks the shift up at the delay, so the second term is zero but for its derivative.
    let shift = read(axis) + read(3 + axis) * (reader.values.delay - reader.values.delay.detached());
    shift
        + reader.scalar(reader.layout.applied, axis, node::NODE)
            * (reader.scheme.step * f64::from(reader.plan.is_steered))
}

/// Extrapolates a node, and gives Newton's method its start. A held coordinate gets its exact value.
pub(super) fn predict<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let Reader { layout, scheme, .. } = *reader;
    let first_step = (-scheme.has_history + 1.0) * scheme.step;
    let mut writes = Vec::new();
    for component in 0..layout.dimension {
        let read = |field| reader.scalar(field, component, node::NODE);
        let mut write = |field: Field, value| writes.push((field.slot(component, node::NODE), value));
        let (now, earlier) = (read(layout.state.coordinates), read(layout.state.earlier_coordinates));
        let (velocity, earlier_velocity) = (read(layout.state.velocity), read(layout.state.earlier_velocity));
        let (is_free, held) = match component {
            0..3 => (reader.constant(node::IS_FREE), now + grip_shift(reader, component)),
            _ => (reader.constant(node::SLIDES), now),
        };
        let mean_velocity = velocity + (velocity - earlier_velocity) * (scheme.looks_back * 0.5);
        let stopped = scheme.stationary(now, earlier) + velocity * (first_step * 0.5);
        write(layout.next.coordinates, is_free.select(now + mean_velocity * scheme.step, held));
        write(layout.next.earlier_coordinates, now);
        write(layout.next.earlier_velocity, velocity);
        write(layout.lagged, is_free.select(scheme.extrapolated(now, earlier) + velocity * first_step, held));
        write(layout.lagged_velocity, scheme.extrapolated(velocity, earlier_velocity));
        write(layout.stopped, stopped);
        write(layout.coasting, stopped + scheme.stationary(velocity, earlier_velocity) / scheme.velocity_gain());
        if component < 3 {
            // The scheme's own derivative of the impulse, so that a force may jump at any time.
            let applied = read(layout.applied);
            write(
                layout.explicit_force,
                applied
                    + (applied - read(layout.state.earlier_applied)) * (scheme.looks_back - scheme.has_history * 0.5),
            );
            write(layout.next.earlier_applied, applied);
        }
    }
    writes
}

pub(super) fn convection<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let (layout, kind) = (reader.layout, reader.yarn_kind(segment::KIND));
    let [shape, rate] = [layout.lagged, layout.lagged_velocity].map(|field| reader.segment(field, kind.rest));
    let force = inertia::convective_force(kind.yarn.density, &shape, &rate);
    let at_end = |end: usize| {
        let on_arc = (layout.explicit_force.slot(0, segment::ARCS[end]), force.s[end]);
        write_vector(layout.explicit_force, segment::NODES[end], force.x[end]).chain([on_arc])
    };
    at_end(0).chain(at_end(1)).collect()
}

pub(super) fn normal<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let position = |node| reader.vector(reader.layout.state.coordinates, node);
    let [weft, warp] =
        [crossing::ALONG_WEFT, crossing::ALONG_WARP].map(|[before, after]| position(after) - position(before));
    let side = reader.constant(crossing::WARP_ON_TOP) * 2.0 - 1.0;
    write_vector(reader.layout.normal, crossing::NODE, physics::crossing::normal(weft, warp, side)).collect()
}

/// 1 for a warp and -1 for a weft.
fn side<'g>(reader: &Reader<'g>, way: usize) -> Expr<'g> {
    reader.constant(way) * -2.0 + 1.0
}

/// What `energy` adds to the contact force at `nodes`, which lie at `positions`.
fn pressures<'g>(
    reader: &Reader<'g>,
    energy: Expr<'g>,
    nodes: &[usize],
    positions: &[Vec3<Expr<'g>>],
    way: usize,
) -> Writes<'g> {
    let gradient = reader.graph.gradient(energy, &positions.iter().flat_map(|position| position.0).collect::<Vec<_>>());
    let share = |(&node, gradient): (&usize, &[Expr<'g>])| {
        let normal = reader.vector(reader.layout.normal, node);
        let pressure = physics::crossing::pressure(normal, Vec3::from_fn(|axis| gradient[axis]), side(reader, way));
        (reader.layout.next.earlier_pressure.slot(0, node), pressure)
    };
    nodes.iter().zip(gradient.chunks(3)).map(share).collect()
}

pub(super) fn stretch_pressure<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let kind = reader.yarn_kind(segment::KIND);
    let shape: Segment<_> = reader.segment(reader.layout.state.coordinates, kind.rest);
    let energy = stretch::energy(kind.yarn.stretch, shape.arc(), stretch::strain(&shape));
    pressures(reader, energy, &segment::NODES, &shape.x, segment::WAY)
}

pub(super) fn bend_pressure<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let (layout, kind) = (reader.layout, reader.yarn_kind(joint::KIND));
    let crimped = joint::NODES.map(|node| {
        let (position, normal) = (reader.vector(layout.state.coordinates, node), reader.vector(layout.normal, node));
        physics::crossing::crimped(position, normal, reader.yarns.radius, side(reader, joint::WAY))
    });
    let [first, last] = reader.arcs(layout.state.coordinates, joint::ARCS, kind.rest * 2.0);
    let energy = bend::energy(
        kind.yarn.bend,
        last - first,
        bend::angle_squared(crimped[1] - crimped[0], crimped[2] - crimped[1]),
    );
    pressures(reader, energy, &joint::NODES, &crimped, joint::WAY)
}

pub(super) fn contact_force<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let layout = reader.layout;
    let [now, earlier] =
        [layout.next, layout.state].map(|state| reader.scalar(state.earlier_pressure, 0, crossing::NODE));
    vec![(layout.contact_force.slot(0, crossing::NODE), reader.scheme.extrapolated(now, earlier).positive_part())]
}

pub(super) fn velocity<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let Reader { layout, scheme, .. } = *reader;
    let component = |component| {
        let read = |field| reader.scalar(field, component, node::NODE);
        // Backward Euler's velocities belong to the middles of its steps, the first one's too.
        let velocity = match reader.plan.scene.has_contact() {
            true => (read(layout.next.coordinates) - read(layout.state.coordinates)) / scheme.step,
            false => (read(layout.next.coordinates) - read(layout.stopped)) * scheme.velocity_gain(),
        };
        (layout.next.velocity.slot(component, node::NODE), velocity * scheme.keeps_velocity)
    };
    (0..layout.dimension).map(component).collect()
}

pub(super) fn drag_anchors<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let (layout, stiffness) = (reader.layout, reader.values.material.slide_stiffness);
    let anchor = |way: usize| {
        let arc = reader.scalar(layout.next.coordinates, 3 + way, crossing::NODE);
        let anchor = reader.scalar(layout.state.anchor, way, crossing::NODE);
        (
            layout.next.anchor.slot(way, crossing::NODE),
            friction::dragged_anchor(reader.friction_limit(crossing::NODE), stiffness, arc, anchor),
        )
    };
    vec![anchor(WARP), anchor(WEFT)]
}
