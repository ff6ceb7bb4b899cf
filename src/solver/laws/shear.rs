//! Shear at the four corners between warp and weft round each crossing.

use crate::kernel::{Expr, Scalar};
use crate::material::{WARP, WEFT};
use crate::physics::shear;
use crate::scene::Discretisation;
use crate::solver::model::{Declaration, Reader, corner};

pub(super) fn declare(step: &mut Declaration<'_>) {
    let has_yarns = step.spec.method().discretisation == Discretisation::Yarns;
    let Some(lattice) = step.stencils.lattice().filter(|_| has_yarns) else { return };
    for (jamming_share, corners) in lattice.corners() {
        step.term(corners, move |reader| potential(reader, jamming_share));
    }
}

/// The stiffness (N·m) of a corner before jamming and contact. A bundle's corner stands for many.
fn corner_stiffness<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let (yarns, pitch) = (&reader.yarns, reader.spec.pitch(&reader.yarns));
    let cells = if reader.layout.is_sliding() {
        Expr::from(1.0)
    } else {
        pitch[WARP] * pitch[WEFT] / yarns.mean_spacing().squared()
    };
    yarns.shear * yarns.mean_spacing() * cells
}

/// Of corners of which `share` jam.
fn potential<'g>(reader: &Reader<'g>, share: f64) -> Expr<'g> {
    let Reader { layout, scheme, .. } = *reader;
    let [new, lagged, now, earlier] =
        [layout.next.coordinates, layout.lagged, layout.state.coordinates, layout.state.earlier_coordinates].map(
            |field| {
                let [crossing, warp, weft] = corner::NODES.map(|node| reader.vector(field, node));
                shear::Corner::between(warp - crossing, weft - crossing)
            },
        );
    let contact_force =
        if layout.is_sliding() { reader.scalar(layout.contact_force, 0, corner::NODES[0]) } else { Expr::from(0.0) };
    let stiffness = (contact_force + 1.0) * corner_stiffness(reader);
    let viscosity =
        stiffness * (reader.values.material.damping / scheme.rate_gain()) * reader.yarns.jamming(&lagged, share);
    shear::energy(stiffness * reader.yarns.jamming(&new, share), new.strain)
        + shear::energy(viscosity, scheme.rate(new.strain, now.strain, earlier.strain))
}
