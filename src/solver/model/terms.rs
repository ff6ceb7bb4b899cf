//! The potential that a step minimises, term by term. Each ties a law to its stencil and to the
//! time scheme: a dissipation is divided by the gain of its rate, so that its gradient is a force.

use super::layout::Field;
use super::reader::{Reader, YarnKind};
use super::stencils::{crossing, joint, node, segment};
use crate::kernel::{Expr, Vec3};
use crate::physics::{Segment, air, bend, friction, inertia, shear, spacing, stretch};

const ZERO: Expr<'static> = Expr::Constant(0.0);

/// Turns a kinetic energy at the velocity `new - coasting` into the potential of inertia.
pub(super) fn inertia_gain<'g>(reader: &Reader<'g>) -> Expr<'g> {
    reader.scheme.velocity_gain() * reader.scheme.rate_gain()
}

/// Inertia, weight, stretch and spacing of a segment.
pub(super) fn segment<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let Reader { layout, scheme, .. } = *reader;
    let YarnKind { yarn, rest, gap } = reader.yarn_kind(segment::KIND);
    let [new, lagged, coasting, now, earlier] = [
        layout.next.coordinates,
        layout.lagged,
        layout.coasting,
        layout.state.coordinates,
        layout.state.earlier_coordinates,
    ]
    .map(|field| reader.segment(field, rest));
    let swerve = Segment {
        x: [0, 1].map(|end| new.x[end] - coasting.x[end]),
        s: [0, 1].map(|end| new.s[end] - coasting.s[end]),
    };
    let strain = stretch::strain(&new);
    let strain_rate = scheme.rate(strain, stretch::strain(&now), stretch::strain(&earlier));
    let viscosity = yarn.stretch * (reader.values.material.damping / scheme.rate_gain());
    let apart = if layout.is_sliding() {
        spacing::energy(rest, gap, new.arc()) + spacing::barrier(yarn.stretch, rest, new.arc())
    } else {
        ZERO
    };
    inertia::kinetic_energy(yarn.density * inertia_gain(reader), &lagged, &swerve)
        + inertia::gravity_energy(yarn.density, Vec3::constant(reader.plan.scene.gravity), &new)
        + stretch::energy(yarn.stretch, new.arc(), strain)
        + stretch::energy(viscosity, lagged.arc(), strain_rate)
        + apart
}

/// Elastic and damped bending, given the two edges in a field and their rates.
fn bending<'g>(
    reader: &Reader<'g>,
    stiffness: Expr<'g>,
    shape: impl Fn(Field) -> ([Vec3<Expr<'g>>; 2], Expr<'g>),
    rates: [Vec3<Expr<'g>>; 2],
) -> Expr<'g> {
    let (([before, after], span), (lagged_edges, lagged_span)) =
        (shape(reader.layout.next.coordinates), shape(reader.layout.lagged));
    let viscosity = stiffness * (reader.values.material.damping / reader.scheme.velocity_gain());
    bend::energy(stiffness, span, bend::angle_squared(before, after))
        + bend::energy(viscosity, lagged_span, bend::angle_rate_squared(lagged_edges, rates))
}

pub(super) fn joint<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let YarnKind { yarn, rest, .. } = reader.yarn_kind(joint::KIND);
    let edges = |[first, middle, last]: [Vec3<Expr<'g>>; 3]| [middle - first, last - middle];
    let shape = |field| {
        let [first, last] = reader.arcs(field, joint::ARCS, rest * 2.0);
        (edges(joint::NODES.map(|node| reader.vector(field, node))), last - first)
    };
    bending(reader, yarn.bend, shape, edges(joint::NODES.map(|node| reader.velocity(node))))
}

/// Bending of a segment away from the direction in which a clamp holds it.
pub(super) fn clamp<'g>(reader: &Reader<'g>, way: usize) -> Expr<'g> {
    let YarnKind { yarn, rest, .. } = reader.yarn_kind(segment::KIND);
    let held = Vec3::constant(reader.plan.pose.direction(way).into());
    let shape = |field| {
        let segment = reader.segment(field, rest);
        ([held, segment.edge()], segment.arc())
    };
    let [first, second] = segment::NODES.map(|node| reader.velocity(node));
    bending(reader, yarn.bend, shape, [Vec3::constant([0.0; 3]), second - first])
}

/// Shear of corners of which `share` jam.
pub(super) fn corner<'g>(reader: &Reader<'g>, share: f64) -> Expr<'g> {
    let Reader { layout, scheme, .. } = *reader;
    let [new, lagged, now, earlier] =
        [layout.next.coordinates, layout.lagged, layout.state.coordinates, layout.state.earlier_coordinates].map(
            |field| {
                let [crossing, warp, weft] = [0, 1, 2].map(|node| reader.vector(field, node));
                shear::Corner::between(warp - crossing, weft - crossing)
            },
        );
    let contact_force = if layout.is_sliding() { reader.scalar(layout.contact_force, 0, 0) } else { ZERO };
    let stiffness = (contact_force + 1.0) * reader.corner_stiffness();
    let viscosity =
        stiffness * (reader.values.material.damping / scheme.rate_gain()) * reader.yarns.jamming(&lagged, share);
    shear::energy(stiffness * reader.yarns.jamming(&new, share), new.strain)
        + shear::energy(viscosity, scheme.rate(new.strain, now.strain, earlier.strain))
}

/// Drag and added mass on a triangle.
pub(super) fn air<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let (layout, air, gain) = (reader.layout, &reader.values.air, reader.scheme.velocity_gain());
    let corners = |field| [0, 1, 2].map(|node| reader.vector(field, node));
    let [new, stopped, coasting] = [layout.next.coordinates, layout.stopped, layout.coasting].map(corners);
    let mean_from =
        |from: [Vec3<Expr<'g>>; 3]| (new[0] + new[1] + new[2] - (from[0] + from[1] + from[2])) * Expr::from(1.0 / 3.0);
    let facet = air::Facet::new(corners(layout.lagged));
    facet.dissipation(
        air.normal_drag / gain,
        air.tangent_drag / gain,
        reader.wind([0, 1, 2]) - mean_from(stopped) * gain,
    ) + facet.kinetic_energy(air.added_mass * inertia_gain(reader), mean_from(coasting))
}

/// The work of the forces that are constant through the step, on some components of a node.
fn explicit_work<'g>(reader: &Reader<'g>, components: std::ops::Range<usize>, node: usize) -> Expr<'g> {
    let layout = reader.layout;
    components.fold(ZERO, |work, component| {
        let read = |field| reader.scalar(field, component, node);
        work + read(layout.explicit_force) * (read(layout.next.coordinates) - read(layout.lagged))
    })
}

pub(super) fn applied<'g>(reader: &Reader<'g>) -> Expr<'g> {
    -explicit_work(reader, 0..3, node::NODE)
}

/// Friction on both yarns of a crossing.
pub(super) fn sliding<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let (layout, material, gain) = (reader.layout, &reader.values.material, reader.scheme.velocity_gain());
    let [warp, weft] = [0, 1].map(|way| {
        let read = |field, component| reader.scalar(field, component, crossing::NODE);
        let arc = read(layout.next.coordinates, 3 + way);
        friction::energy(
            reader.friction_limit(crossing::NODE),
            material.slide_stiffness,
            arc - read(layout.state.anchor, way),
        ) + friction::dissipation(material.slide_damping / gain, (arc - read(layout.stopped, 3 + way)) * gain)
    });
    warp + weft - explicit_work(reader, 3..5, crossing::NODE)
}

/// Inertia and weight of one kilogram at a node.
pub(super) fn falling<'g>(reader: &Reader<'g>, node: usize) -> Expr<'g> {
    let swerve = reader.vector(reader.layout.next.coordinates, node) - reader.vector(reader.layout.coasting, node);
    swerve.norm_squared() * (inertia_gain(reader) * 0.5) - Vec3::constant(reader.plan.scene.gravity).dot(swerve)
}

/// The handles are a node and its mass.
pub(super) fn point_mass<'g>(reader: &Reader<'g>) -> Expr<'g> {
    reader.constant(1) * falling(reader, 0)
}

/// A spring with its damper, of one of the kinds in [`crate::material::SPRING_SPANS`].
pub(super) fn spring<'g>(reader: &Reader<'g>, kind: usize) -> Expr<'g> {
    let Reader { layout, scheme, .. } = *reader;
    let [length, stiffness] = reader.yarns.springs(reader.plan.scene.pitch(&reader.yarns))[kind];
    let [new, now, earlier] = [layout.next.coordinates, layout.state.coordinates, layout.state.earlier_coordinates]
        .map(|field| stretch::strain(&reader.segment(field, length)));
    let viscous = reader.values.material.damping / scheme.rate_gain();
    stretch::energy(stiffness * length, length, new)
        + stretch::energy(stiffness * length * viscous, length, scheme.rate(new, now, earlier))
}
