//! Obstacles as further points. Those of a free box are joined by struts, and keep its shape.

use super::reader::Reader;
use super::stencils::node;
use super::terms::inertia_gain;
use super::updates::Writes;
use crate::geometry::Point;
use crate::kernel::{Elements, Expr, Scalar, Vec3};
use crate::scene::{Form, Spec};

/// The frequency (rad/s) that a strut gives the box's mass.
const RIGIDITY: f64 = 2000.0;

pub(super) struct Bodies {
    /// Where each point starts, and whether it is free.
    pub points: Vec<(Point, bool)>,
    /// With the handles of a node. Its row is the first of three constants that give its start.
    pub nodes: Elements,
    /// A point, and its mass among the constants.
    pub masses: Vec<[usize; 2]>,
    /// Two points, and the first of three constants: length, stiffness, and the mass that they share.
    pub struts: Elements,
}

impl Bodies {
    pub fn new(scene: &Spec, constants: &mut Vec<f64>) -> Self {
        let mut store = |values: &[f64]| (constants.len(), constants.extend(values)).0;
        let (mut points, mut nodes, mut masses, mut struts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, (obstacle, (first, body))) in scene.obstacle.iter().zip(scene.bodies()).enumerate() {
            let corners = body.core.points();
            for (point, corner) in (first..).zip(&corners) {
                points.push((*corner, obstacle.mass.is_some()));
                nodes.push([
                    point,
                    store(corner.as_slice()),
                    0,
                    usize::from(obstacle.mass.is_some()),
                    0,
                    6 * scene.mover_of(index, point - first),
                ]);
                masses.extend(obstacle.mass.map(|mass| [point, store(&[mass / corners.len() as f64])]));
            }
            let Some(mass) = obstacle.mass.filter(|_| body.form == Form::Solid) else { continue };
            for (a, b) in (0..8usize).flat_map(|a| (0..a).map(move |b| (a, b))) {
                // The consistent mass matrix of a trilinear brick, which has a solid box's inertia.
                let shared = mass / 27.0 / f64::from(1 << (a ^ b).count_ones());
                struts.push([
                    first + a,
                    first + b,
                    store(&[(corners[a] - corners[b]).norm(), mass * RIGIDITY * RIGIDITY, shared]),
                ]);
            }
        }
        Self { points, nodes: Elements::from_rows(nodes), masses, struts: Elements::from_rows(struts) }
    }
}

pub(super) fn rest_state<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let state = reader.layout.state;
    let axis = |axis| {
        [state.coordinates, state.earlier_coordinates]
            .map(|field| (field.slot(axis, node::NODE), reader.constants(node::ROW).0[axis]))
    };
    (0..3).flat_map(axis).collect()
}

pub(super) fn strut<'g>(reader: &Reader<'g>) -> Expr<'g> {
    let Vec3([length, stiffness, shared_mass]) = reader.constants(2);
    let [new, coasting] = [reader.layout.next.coordinates, reader.layout.coasting]
        .map(|field| reader.vector(field, 0) - reader.vector(field, 1));
    (stiffness * (new.norm() - length).squared() - shared_mass * inertia_gain(reader) * (new - coasting).norm_squared())
        * 0.5
}
