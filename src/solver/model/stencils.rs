//! A *stencil* is the few nodes that one element of a law joins. Laws ask for theirs here.

use super::handles::node;
use super::lattice::{Lattice, in_bands};
use super::layout::MoverHandle;
use super::triangulation::Triangulation;
use crate::kernel::Elements;
use crate::scene::{Discretisation, Pose, Spec};

pub(super) enum Structure<'a> {
    Lattice(Lattice<'a>),
    Triangles(Triangulation),
}

pub(crate) struct Stencils<'a> {
    pub(super) spec: &'a Spec,
    pub(super) structure: Structure<'a>,
    grip_of_node: Vec<Option<usize>>,
    /// For each of the cloth's nodes and then of the obstacles' points, whether the solver finds its position.
    pub(super) is_free: Vec<bool>,
}

impl<'a> Stencils<'a> {
    pub(super) fn new(spec: &'a Spec, pose: &Pose) -> Self {
        let is_free = spec.free_points();
        let structure = match spec.topology().grid() {
            Some(grid) if spec.method().discretisation != Discretisation::Triangles => {
                Structure::Lattice(Lattice::new(spec, grid, is_free.clone()))
            }
            _ => {
                let held = (0..spec.nodes()).filter(|&node| !is_free[node]);
                Structure::Triangles(Triangulation::new(spec.panel(pose), held))
            }
        };
        Self { spec, structure, grip_of_node: spec.grip_of_nodes(), is_free }
    }

    /// The yarns' stencils, unless the cloth is run as triangles.
    pub fn lattice(&self) -> Option<&Lattice<'a>> {
        if let Structure::Lattice(lattice) = &self.structure { Some(lattice) } else { None }
    }

    pub fn triangulation(&self) -> Option<&Triangulation> {
        if let Structure::Triangles(triangulation) = &self.structure { Some(triangulation) } else { None }
    }

    /// The cloth's surface, with the handles of a [`triangle`](super::handles::triangle).
    pub fn triangles(&self) -> Elements {
        match &self.structure {
            Structure::Lattice(lattice) => lattice.triangles(),
            Structure::Triangles(triangulation) => triangulation.elements.clone(),
        }
    }

    /// The cloth's nodes, with the handles of a [`node`].
    pub fn nodes(&self) -> Elements {
        let handles = |number: usize, place: [usize; 2], slides: bool| {
            let mover = MoverHandle::of(self.grip_of_node[number].unwrap_or(self.spec.idle_mover()));
            node::handles(number, place, self.is_free[number], slides, mover)
        };
        match self.spec.topology().grid() {
            Some(grid) => in_bands(grid, 1, |place, _| Some(handles(grid.node(place), place, grid.is_interior(place)))),
            None => Elements::from_rows((0..self.spec.nodes()).map(|number| handles(number, [0, 0], false))),
        }
    }
}
