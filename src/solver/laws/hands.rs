//! Grips that take hold and let go. Their nodes are unknowns throughout, so a very stiff spring ties each to
//! its *target*, which the grip carries.

use super::motion::{applied_force, carried};
use super::sensors::load_writes;
use crate::kernel::{Elements, Expr, Scalar, Slot, Vec3};
use crate::material::{WARP, WEFT};
use crate::scene::Grip;
use crate::solver::model::{Declaration, ElementHistory, Field, MoverHandle, Reader, Temporary, Writes};

/// The spring, against the cloth's stretch and a node's inertia together.
const FIRMNESS: f64 = 1e4;

/// The handles of a node that the grip may hold: itself, 1 if it is held wherever it is, the grip's mover, its place among the sensors, and 0.
const NODE: usize = 0;
const IS_NAMED: usize = 1;
const MOVER: usize = 2;
const SENSOR: usize = 3;
const ZERO: usize = 4;
/// Its history: 1 if the grip is closed, 1 if it holds the node, the target, and the arm from the grip's centre as it took hold.
const IS_CLOSED: usize = 0;
const IS_HELD: usize = 1;
const TARGET: usize = 2;
const ARM: usize = 5;
const COMPONENTS: usize = 8;

#[derive(Clone, Copy)]
struct Hand {
    /// Its number among the grips.
    grip: usize,
    history: ElementHistory,
    /// The sum of the positions of the nodes that it takes in this step, and their number.
    taken: Temporary,
    /// Whether its box or its ball picks nodes.
    picks: bool,
}

pub(super) fn declare(step: &mut Declaration<'_>) {
    let (spec, holders) = (step.spec, step.spec.grip_of_nodes());
    let yarns = spec.material.yarns();
    let stretch = yarns.per_width(WARP).stretch.max(yarns.per_width(WEFT).stretch);
    let node_mass = yarns.sheet().weight * spec.shortest_pitch().powi(2);
    for (number, grip) in spec.timed_grips() {
        let ((named, picks), sensor) = (spec.hold_of(number), spec.sensors().position(|sensor| sensor == number));
        let nodes: Vec<usize> =
            (0..spec.nodes()).filter(|node| holders[*node].is_none() && (picks || named.contains(node))).collect();
        let row = |node| [node, named.contains(&node).into(), MoverHandle::of(number).into(), sensor.unwrap_or(0), 0];
        let (elements, history) = step.element_history(Elements::from_rows(nodes.iter().copied().map(row)), COMPONENTS);
        step.note_holds(number, &nodes, history, IS_HELD);
        let hand = Hand { grip: number, history, taken: step.shared_temporary(4), picks };
        step.before(elements.clone(), move |reader| hand.count_taken(reader));
        step.before(elements.clone(), move |reader| hand.carry(reader));
        if step.placement.steered_grips.contains(&number) {
            step.before(elements.clone(), cancel_force);
        }
        step.term(elements.clone(), move |reader| {
            let [held, stretched] = [hand.next(reader, IS_HELD), hand.offset(reader).norm_squared()];
            stiffness(reader, stretch, node_mass) * held * stretched * 0.5
        });
        if grip.is_sensor {
            let loads = step.grip_loads;
            step.after(elements, move |reader| {
                let held = hand.next(reader, IS_HELD);
                let pull = hand.offset(reader) * (stiffness(reader, stretch, node_mass) * held);
                load_writes(reader, loads, [NODE, SENSOR], pull, held)
            });
        }
    }
}

/// What is applied to a steered node is its velocity, and must not push it too.
fn cancel_force<'g>(reader: &Reader<'g>) -> Writes<'g> {
    let force = Vec3::from_fn(|axis| -applied_force(reader, axis, NODE));
    reader.layout.explicit_force.vector_writes(NODE, force).collect()
}

/// N/m, for a cloth of this `stretch` (N/m).
fn stiffness<'g>(reader: &Reader<'g>, stretch: f64, node_mass: f64) -> Expr<'g> {
    (reader.scheme.inertia_gain * node_mass + stretch) * FIRMNESS
}

/// 1 if a point lies in a grip's box or its ball, and else 0.
fn is_in_region<'g>(grip: &Grip, point: Vec3<Expr<'g>>) -> Expr<'g> {
    // Rounding must not decide about a node that lies on the rim.
    let is_within =
        |square: Expr<'g>, reach: f64| (square - reach * reach * (1.0 + 1e-9)).select(0.0.into(), 1.0.into());
    let in_box = grip.held.within.map(|within| {
        let along = |axis: usize| is_within((point.0[axis] - within.center[axis]).squared(), within.size[axis] / 2.0);
        along(0) * along(1) * along(2)
    });
    let in_ball =
        grip.held.around.map(|ball| is_within((point - Vec3::constant(ball.center)).norm_squared(), ball.radius));
    in_box.into_iter().chain(in_ball).fold(Expr::from(0.0), |any, is_in| is_in.select(1.0.into(), any))
}

impl Hand {
    fn next<'g>(self, reader: &Reader<'g>, component: usize) -> Expr<'g> {
        reader.graph.tracked(self.history.next(reader, component))
    }

    /// From the target to the node's new position (m).
    fn offset<'g>(self, reader: &Reader<'g>) -> Vec3<Expr<'g>> {
        reader.vector(reader.layout.next.coordinates, NODE) - Vec3::from_fn(|axis| self.next(reader, TARGET + axis))
    }

    fn closes<'g>(reader: &Reader<'g>) -> Expr<'g> {
        reader.graph.untracked(MoverHandle::holds_slot(reader.layout, MOVER))
    }

    /// 1 if the grip takes the node in this step, and the node's position.
    fn takes<'g>(self, reader: &Reader<'g>) -> (Expr<'g>, Vec3<Expr<'g>>) {
        let (position, is_named) = (reader.vector(reader.layout.state.coordinates, NODE), reader.constant(IS_NAMED));
        let is_picked =
            if self.picks { is_in_region(&reader.spec.grips[self.grip], position) } else { Expr::from(0.0) };
        let is_open = self.history.now(reader, IS_CLOSED).select(0.0.into(), 1.0.into());
        (Self::closes(reader) * is_open * is_named.select(is_named, is_picked), position)
    }

    fn sums(self, reader: &Reader<'_>) -> Field {
        self.taken.field(reader.layout)
    }

    fn count_taken<'g>(self, reader: &Reader<'g>) -> Writes<'g> {
        let ((takes, position), sums) = (self.takes(reader), self.sums(reader));
        sums.vector_writes(ZERO, position * takes).chain([(sums.slot(3, ZERO), takes)]).collect()
    }

    fn carry<'g>(self, reader: &Reader<'g>) -> Writes<'g> {
        let ((takes, position), sums, closes) = (self.takes(reader), self.sums(reader), Self::closes(reader));
        let centre = reader.vector(sums, ZERO) * reader.scalar(sums, 3, ZERO).at_least(1.0).recip();
        let kept = |first: usize, taken: Vec3<Expr<'g>>| {
            Vec3::from_fn(|axis| takes.select(taken.0[axis], self.history.now(reader, first + axis)))
        };
        let (target, arm) = (kept(TARGET, position), kept(ARM, position - centre));
        let is_held = closes * (self.history.now(reader, IS_HELD) + takes).select(1.0.into(), 0.0.into());
        let steering = reader.scheme.step * f64::from(reader.placement.steered_grips.contains(&self.grip));
        let mut shift = reader.vector(reader.layout.applied, NODE) * steering;
        if reader.placement.is_steerable {
            let of_grip = |axis| Slot::at(reader.layout.steering.index(axis, self.grip), ZERO);
            shift = shift + Vec3::from_fn(|axis| reader.graph.tracked(of_grip(axis)));
        }
        let moved = |axis| (TARGET + axis, target.0[axis] + shift.0[axis] + carried(reader, MOVER, Some(arm), axis));
        let vectors = (0..3).flat_map(|axis| [moved(axis), (ARM + axis, arm.0[axis])]);
        let all = [(IS_CLOSED, closes), (IS_HELD, is_held)].into_iter().chain(vectors);
        all.map(|(component, value)| (self.history.next(reader, component), value)).collect()
    }
}
