//! The spring and the damper of each [tether](crate::solver::Tether).

use crate::kernel::{Elements, Expr, Slot, Vec3};
use crate::solver::model::{Declaration, Reader};
use crate::solver::tether::TETHER_WIDTH;

/// The handles of a tether: four nodes, their weights among the constants, and its numbers among the inputs.
const WEIGHTS: usize = 4;
const INPUTS: usize = 5;

pub(super) fn declare(step: &mut Declaration<'_>) {
    let (tethers, [width, height]) = (&step.placement.tethers, step.spec.size());
    // Together they carry the whole cloth.
    let mass = step.spec.material.yarns().sheet().weight * width * height / tethers.len() as f64;
    let rows = tethers.iter().enumerate().map(|(index, tether)| {
        let [a, b, c, d] = tether.nodes.map(|(node, _)| node);
        [a, b, c, d, step.constants(tether.nodes.map(|(_, weight)| weight)), TETHER_WIDTH * index]
    });
    let elements = Elements::from_rows(rows);
    step.term(elements, move |reader| potential(reader) * mass);
}

/// For each kilogram.
fn potential<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let layout = reader.layout;
    let input = |index: usize| reader.graph.untracked(Slot::at(layout.tethers + index, INPUTS));
    let at_marker = |of_node: &dyn Fn(usize) -> Vec3<Expr<'g>>| {
        let part = |node: usize| of_node(node) * reader.graph.untracked(Slot::at(layout.constants + node, WEIGHTS));
        part(0) + part(1) + part(2) + part(3)
    };
    let offset =
        at_marker(&|node| reader.vector(layout.next.coordinates, node)) - Vec3::from_fn(|axis| input(2 + axis));
    let drift = at_marker(&|node| reader.velocity(node)) - Vec3::from_fn(|axis| input(5 + axis));
    let normal = Vec3::from_fn(|axis| input(8 + axis));
    let square = |vector: Vec3<Expr<'g>>| {
        let along = vector.dot(normal);
        along * along + vector.norm_squared() * (-normal.norm_squared() + 1.0)
    };
    (input(0) * square(offset) + input(1) / reader.scheme.velocity_gain * square(drift)) * 0.5
}
