//! What a formula may read while it is being recorded.

use super::layout::{Field, Layout, YARN_COLUMNS};
use super::sheet::Triangles;
use super::stencils::{Stencils, segment};
use crate::kernel::{Expr, Graph, Scalar, Slot, Vec3};
use crate::material::{WARP, WEFT, Yarn, Yarns};
use crate::physics::Segment;
use crate::scene::{Parameter, Pose, Spec, Values};

/// All that is known of a model before any formula is recorded.
pub(super) struct Plan<'a> {
    pub scene: &'a Spec,
    pub pose: Pose,
    pub is_steered: bool,
    /// Where among the constants the nodes' first offsets are, one axis after another. A garment's are
    /// its positions.
    pub displacements: Option<usize>,
    pub parameters: &'a [Parameter],
    pub stencils: Stencils<'a>,
    /// The elements of the sheet model, if that is the solver.
    pub triangles: Option<Triangles>,
    pub layout: Layout,
}

/// One kind of yarn, with the rest length of its segments and the gap it keeps between crossings.
#[derive(Clone, Copy)]
pub(super) struct YarnKind<'g> {
    pub yarn: Yarn<Expr<'g>>,
    pub rest: Expr<'g>,
    pub gap: Expr<'g>,
}

/// The weights of BDF2, or of backward Euler where there is contact: BDF2 extrapolates an impact,
/// and rebounds from it at up to the full speed.
///
/// A first step has no history, and takes the trapezoid for the position and a backward difference
/// for all else. Either scheme is then exact for a constant acceleration.
#[derive(Clone, Copy)]
pub(super) struct Scheme<'g> {
    pub step: Expr<'g>,
    pub has_history: Expr<'g>,
    /// 1 in a step of BDF2, else 0.
    pub looks_back: Expr<'g>,
    pub keeps_velocity: Expr<'g>,
}

impl<'g> Scheme<'g> {
    /// The new velocity's derivative in the new position.
    pub fn velocity_gain(self) -> Expr<'g> {
        (self.looks_back * 0.5 - self.has_history + 2.0) / self.step
    }

    /// The derivative of any other quantity's rate in that quantity's new value.
    pub fn rate_gain(self) -> Expr<'g> {
        (self.looks_back * 0.5 + 1.0) / self.step
    }

    /// The new value at which a quantity's rate would be zero.
    pub fn stationary(self, now: Expr<'g>, earlier: Expr<'g>) -> Expr<'g> {
        now + (now - earlier) * (self.looks_back / 3.0)
    }

    pub fn rate(self, new: Expr<'g>, now: Expr<'g>, earlier: Expr<'g>) -> Expr<'g> {
        (new - self.stationary(now, earlier)) * self.rate_gain()
    }

    pub fn extrapolated(self, now: Expr<'g>, earlier: Expr<'g>) -> Expr<'g> {
        now + (now - earlier) * self.looks_back
    }
}

pub(super) struct Reader<'g> {
    pub graph: &'g Graph,
    pub plan: &'g Plan<'g>,
    pub layout: &'g Layout,
    /// Inputs where they are free, and constants elsewhere, so that what is zero costs nothing.
    pub values: Values<Expr<'g>>,
    pub yarns: Yarns<Expr<'g>>,
    pub scheme: Scheme<'g>,
}

impl<'g> Reader<'g> {
    pub fn new(graph: &'g Graph, plan: &'g Plan<'g>) -> Self {
        let layout = &plan.layout;
        let values = plan.scene.map_values(&mut |key, _, value| {
            let free = plan.parameters.iter().position(|parameter| parameter.key == key);
            free.map_or(Expr::from(value), |index| graph.tracked(Slot::shared(layout.parameters + index)))
        });
        let [step, has_history, keeps_velocity] =
            [0, 1, 2].map(|index| graph.untracked(Slot::shared(layout.scheme + index)));
        let yarns = values.material.yarns();
        let looks_back = has_history * f64::from(!plan.scene.has_contact());
        Self { graph, plan, layout, values, yarns, scheme: Scheme { step, has_history, looks_back, keeps_velocity } }
    }

    pub fn scalar(&self, field: Field, component: usize, node: usize) -> Expr<'g> {
        self.graph.tracked(field.slot(component, node))
    }

    pub fn vector(&self, field: Field, node: usize) -> Vec3<Expr<'g>> {
        Vec3::from_fn(|axis| self.scalar(field, axis, node))
    }

    pub fn constant(&self, handle: usize) -> Expr<'g> {
        self.graph.untracked(Slot::at(self.layout.constants, handle))
    }

    /// Three constants in a row.
    pub fn constants(&self, handle: usize) -> Vec3<Expr<'g>> {
        Vec3::from_fn(|offset| self.graph.untracked(Slot::at(self.layout.constants + offset, handle)))
    }

    /// The mean wind at three nodes. A field is looked up outside the kernels, so the term in its
    /// gradient is zero but for its derivative.
    pub fn wind(&self, nodes: [usize; 3]) -> Vec3<Expr<'g>> {
        let (layout, air) = (self.layout, &self.values.air);
        let gust = |axis| {
            if air.gusts.is_empty() { Expr::from(0.0) } else { self.graph.untracked(Slot::shared(layout.gust + axis)) }
        };
        let local = |node: usize| {
            let column = |column: usize| {
                Vec3::from_fn(|axis| self.graph.untracked(layout.local_wind.slot(3 * column + axis, node)))
            };
            let place = self.vector(layout.lagged, node).0;
            (0..3).fold(column(0), |wind, axis| wind + column(1 + axis) * (place[axis] - place[axis].detached()))
        };
        let nodes = nodes.into_iter().filter(|_| air.field.is_some());
        nodes.fold(Vec3(air.wind) + Vec3::from_fn(gust), |wind, node| wind + local(node) * Expr::from(1.0 / 3.0))
    }

    /// The new velocity of a node.
    pub fn velocity(&self, node: usize) -> Vec3<Expr<'g>> {
        (self.vector(self.layout.next.coordinates, node) - self.vector(self.layout.stopped, node))
            * self.scheme.velocity_gain()
    }

    /// The arc lengths at two `handles`; they are `length` apart if the yarns do not slide.
    pub fn arcs(&self, field: Field, handles: [usize; 2], length: Expr<'g>) -> [Expr<'g>; 2] {
        if self.layout.is_sliding() {
            handles.map(|handle| self.scalar(field, 0, handle))
        } else {
            [Expr::from(0.0), length]
        }
    }

    pub fn segment(&self, field: Field, rest: Expr<'g>) -> Segment<Expr<'g>> {
        Segment { x: segment::NODES.map(|node| self.vector(field, node)), s: self.arcs(field, segment::ARCS, rest) }
    }

    /// The table of yarn kinds, from the material.
    pub fn yarn_table(&self) -> Vec<[Expr<'g>; YARN_COLUMNS]> {
        let (scene, yarns) = (self.plan.scene, &self.yarns);
        let pitch = scene.pitch(yarns);
        let row = |(way, variant, interlaces): (usize, usize, bool)| {
            let Yarn { density, stretch, bend } = if scene.is_true_yarn() {
                yarns.repeat[way][variant % yarns.repeat[way].len()]
            } else {
                yarns.blend(way).times(pitch[way] / yarns.spacing[way] * [1.0, 0.5][variant])
            };
            let crossed = if way == WARP { WEFT } else { WARP };
            [density, stretch, bend, pitch[crossed], yarns.radius * if interlaces { 4.0 } else { 2.0 }]
        };
        self.plan.stencils.kinds().map(row).collect()
    }

    pub fn yarn_kind(&self, handle: usize) -> YarnKind<'g> {
        let table = self.yarn_table();
        let [density, stretch, bend, rest, gap] = std::array::from_fn(|column| {
            let slot = Slot::at(self.layout.yarn_kinds + column, handle);
            let first = table[0][column];
            if table.iter().all(|row| row[column].is_same(first)) {
                first
            } else if table.iter().all(|row| matches!(row[column], Expr::Constant(_))) {
                self.graph.untracked(slot)
            } else {
                self.graph.tracked(slot)
            }
        });
        YarnKind { yarn: Yarn { density, stretch, bend }, rest, gap }
    }

    /// The largest friction force at a crossing (N).
    pub fn friction_limit(&self, node: usize) -> Expr<'g> {
        self.values.material.friction * self.scalar(self.layout.contact_force, 0, node)
    }

    /// The stiffness (N·m) of a shear corner before jamming and contact.
    pub fn corner_stiffness(&self) -> Expr<'g> {
        let (yarns, pitch) = (&self.yarns, self.plan.scene.pitch(&self.yarns));
        let cells = if self.plan.scene.is_true_yarn() {
            Expr::from(1.0)
        } else {
            pitch[WARP] * pitch[WEFT] / yarns.mean_spacing().squared()
        };
        yarns.shear * yarns.mean_spacing() * cells
    }
}
