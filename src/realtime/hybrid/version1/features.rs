//! What the networks see of a node: its neighbourhood in its own frame, in units of a cell and of the
//! load on the cloth. So they do not depend on where the cloth is, how it is turned, or its scale.

use crate::material::{WARP, WEFT};
use crate::realtime::elements::{Lattice, SEGMENT_ROWS};
use crate::realtime::particles::WIND;
use crate::realtime::physics::Physics;
use crate::realtime::table::{Cursor, Pass, Table, Vector, View, unrolled};
use crate::realtime::wide::{Triple, Wide};
use crate::scene::Grid;
use pulp::Simd;

pub(super) const FEATURES: usize = 72;
/// Rows after the features: the warp's direction and the normal.
pub(super) const ALONG: usize = FEATURES;
pub(super) const NORMAL: usize = FEATURES + 3;
pub(super) const ROWS: usize = FEATURES + 6;
/// The feature that is 0 where the cloth is flat, and so has nothing that a finer grid would add, and near 1 elsewhere.
pub(super) const GATE: usize = 0;
/// The sum of squared angles round a node at which the gate is half open.
const BENT: f32 = 0.02;
/// Rows of [`Features::layout`]: for four neighbours 1 if there is one, and 1 if it is held; then how
/// near the nearest grip is, and its direction in the grid; then the way out of a contact; then
/// where the node is from the grips, and how far that is from where it has lately been.
const HELD: usize = 4;
pub(super) const GRIP: usize = 8;
pub(super) const CONTACT: usize = 11;
const PLACE: usize = 14;
const LAG: usize = 17;
pub(super) const LAYOUT: usize = 20;
/// Seconds over which a node's past places are averaged.
const LATELY: f64 = 0.25;
const SHARED: usize = 10;

/// What is the same all over the cloth.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scales {
    /// The side (m) of a square of a cell's area.
    pub cell: f32,
    /// What turns a strain into a tension against the load, and an airspeed into a number.
    pub tautness: [f32; 2],
    pub airiness: f32,
    /// Logarithms, near 0 for a usual cloth: of stiffness against the load, of drag, and of the number of nodes.
    pub stretch: f32,
    pub bend: f32,
    pub drag: f32,
    pub size: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Features {
    pub table: Table<ROWS>,
    pub(super) layout: Table<LAYOUT>,
    /// The acceleration (m/s²) that gravity and the air put on the cloth.
    pub load: f32,
    pub(super) scales: Scales,
    /// Whether nothing holds or touches it.
    pub is_loose: bool,
    held: usize,
    /// When they were last found (s).
    time: Option<f64>,
}

impl Features {
    pub fn new(grid: Grid) -> Self {
        Self {
            table: Table::new(grid.nodes(), grid.columns + 1),
            layout: Table::new(grid.nodes(), grid.columns + 1),
            load: 0.0,
            scales: Scales::default(),
            is_loose: true,
            held: usize::MAX,
            time: None,
        }
    }

    /// The warp's direction, the weft's and the normal.
    pub fn axes(&self, node: usize) -> [Vector; 3] {
        let (along, normal) = (self.table.vector(ALONG, node), self.table.vector(NORMAL, node));
        [along, normal.cross(&along), normal]
    }

    fn find_layout(&mut self, physics: &Physics, lattice: &Lattice) {
        let (grid, particles) = (lattice.grid, &physics.particles);
        let is_held = |node: usize| !particles.is_free(node);
        let held = (0..grid.nodes())
            .filter(|&node| is_held(node))
            .fold(0usize, |sum, node| sum.wrapping_mul(31).wrapping_add(node + 1));
        if std::mem::replace(&mut self.held, held) != held {
            for (node, place) in grid.places().enumerate() {
                for (side, span) in [[1, 0], [-1, 0], [0, 1], [0, -1]].into_iter().enumerate() {
                    self.layout.set(side, node, f32::from(grid.beside(place, span).is_some()));
                    self.layout.set(HELD + side, node, f32::from(grid.beside(place, span).is_some_and(is_held)));
                }
                let grips = grid.places().filter(|&other| is_held(grid.node(other)));
                let ways = grips.map(|other| {
                    Vector::new(1.0, other[0] as f32 - place[0] as f32, other[1] as f32 - place[1] as f32)
                });
                // Weighted, so that grips that are equally near count alike.
                let (sum, total) = ways.fold((Vector::zeros(), 1e-30), |(sum, total), way| {
                    let weight = way.norm_squared().powi(-3);
                    (sum + way.normalize() * weight, total + weight)
                });
                self.layout.set_vector(GRIP, node, sum / total);
            }
        }
        self.is_loose = held == 0;
        (0..grid.nodes()).for_each(|node| self.layout.set_vector(CONTACT, node, Vector::zeros()));
        for (node, away) in physics.contacts.iter().flat_map(|contacts| contacts.near()) {
            self.layout.set_vector(CONTACT, node, away);
            self.is_loose = false;
        }
    }

    /// Returns the root of the mean squared lag, in cells.
    fn find_places(&mut self, physics: &Physics, cell: f32) -> f32 {
        let particles = &physics.particles;
        let anchors = (0..particles.nodes).filter(|&node| self.held == 0 || !particles.is_free(node));
        let anchor =
            anchors.clone().map(|node| particles.position.vector(0, node)).sum::<Vector>() / anchors.count() as f32;
        let kept = self.time.replace(physics.time).map_or(0.0, |last| ((last - physics.time) / LATELY).exp()) as f32;
        let mut squares = 0.0;
        for node in 0..particles.nodes {
            let place = (particles.position.vector(0, node) - anchor) / cell;
            let lag = (self.layout.vector(LAG, node) + place - self.layout.vector(PLACE, node)) * kept;
            self.layout.set_vector(PLACE, node, place);
            self.layout.set_vector(LAG, node, lag);
            squares += lag.norm_squared();
        }
        (squares / particles.nodes as f32).sqrt()
    }

    /// Of the present state of a grid.
    pub fn find(&mut self, physics: &mut Physics) {
        physics.read_outside([physics.time; 2]);
        physics.find_tangents();
        let Some(lattice) = physics.lattice() else { return };
        self.find_layout(physics, lattice);
        let (particles, fabric, nodes) = (&physics.particles, &physics.fabric, physics.particles.nodes);
        let (drag, cell) =
            (physics.air.normal_drag / fabric.weight, (lattice.lengths[WARP] * lattice.lengths[WEFT]).sqrt());
        let through = |node: usize| {
            (particles.traits.vector(WIND, node) - particles.velocity.vector(0, node))
                .dot(&particles.normal.vector(0, node))
        };
        let load = physics.gravity.norm()
            + drag * f64::from((0..nodes).map(|node| through(node).powi(2)).sum::<f32>()) / nodes as f64;
        self.load = load as f32;
        let (load, tension) = (load.max(1e-6), fabric.weight * load.max(1e-6) * cell);
        let level = |ratio: f64, usual: f64| ((ratio / usual + 1e-3).ln() / 3.0).min(3.0) as f32;
        let unrest = self.find_places(physics, cell as f32);
        let bentness = (0..nodes).map(|node| self.table.get(GATE, node)).sum::<f32>() / nodes as f32;
        let shared = [
            4.0 * unrest / (1.0 + unrest) - 1.0,
            4.0 * bentness - 2.0,
            level(fabric.stretch[WARP] / tension, 3e3),
            level(fabric.stretch[WEFT] / tension, 3e3),
            level(fabric.bend[WARP] / (tension * cell * cell), 0.03),
            level(fabric.bend[WEFT] / (tension * cell * cell), 0.03),
            level(fabric.shear[0] / tension, 300.0),
            level(drag * cell, 0.3),
            3.0 * level(lattice.lengths[WARP] / cell, 1.0),
            3.0 * level(nodes as f64, 90.0),
        ];
        let [_, _, warp_stretch, weft_stretch, warp_bend, weft_bend, _, drag_level, _, size] = shared;
        self.scales = Scales {
            cell: cell as f32,
            tautness: fabric.stretch.map(|stretch| (0.2 * stretch / tension) as f32),
            airiness: (drag / load).sqrt() as f32,
            stretch: warp_stretch + weft_stretch,
            bend: (warp_bend + weft_bend) / 2.0,
            drag: 2.0 * drag_level,
            size,
        };
        let pass = Neighbourhood {
            position: particles.position.view(),
            velocity: particles.velocity.view(),
            normal: particles.normal.view(),
            traits: particles.traits.view(),
            segments: lattice.segments.view(),
            layout: self.layout.view(),
            next: [lattice.grid.columns, 1],
            inverse_lengths: lattice.lengths.map(|length| length.recip() as f32),
            scales: self.scales,
            gravity: (physics.gravity / load).cast().into(),
            mean_velocity: ((0..nodes).map(|node| particles.velocity.vector(0, node)).sum::<Vector>() / nodes as f32)
                .into(),
            slowness: (load * cell).sqrt().recip() as f32,
            shared,
        };
        self.table.fill(nodes, &pass);
    }
}

#[derive(Clone, Copy)]
struct Neighbourhood<'a> {
    position: View<'a, 3>,
    velocity: View<'a, 3>,
    normal: View<'a, 3>,
    traits: View<'a, 9>,
    segments: View<'a, SEGMENT_ROWS>,
    layout: View<'a, LAYOUT>,
    next: [usize; 2],
    inverse_lengths: [f32; 2],
    scales: Scales,
    /// What turns a speed into a number.
    slowness: f32,
    gravity: [f32; 3],
    mean_velocity: [f32; 3],
    shared: [f32; SHARED],
}

/// About twice its argument near 0, and never beyond ±2.
#[inline(always)]
pub(super) fn squashed<S: Simd>(value: Wide<S>) -> Wide<S> {
    value * 2.0 / (value.abs() + 1.0)
}

impl Pass<ROWS> for Neighbourhood<'_> {
    const COST: usize = 8;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, ROWS>) {
        let (simd, Self { position, velocity, segments, layout, next, .. }) = (out.simd, *self);
        let (here, moving, normal) =
            (position.triple(simd, 0, at), velocity.triple(simd, 0, at), self.normal.triple(simd, 0, at));
        let along = (segments.triple(simd, 0, at) + segments.triple(simd, 0, at.wrapping_sub(next[WARP]))).unit();
        let (axes, mut bent) = ([along, normal.cross(along), normal], Wide::splat(simd, 0.0));
        for side in 0..4 {
            let (way, is_ahead, exists) = (side / 2, side % 2 == 0, layout.wide(simd, side, at));
            let (other, beyond) = if is_ahead {
                (at + next[way], at + next[way])
            } else {
                (at.wrapping_sub(next[way]), at.wrapping_sub(2 * next[way]))
            };
            let edge = (position.triple(simd, 0, other) - here) * (exists * self.inverse_lengths[way]);
            let (strain, relative) =
                ((edge.norm() - 1.0) * exists, (velocity.triple(simd, 0, other) - moving) * (exists * self.slowness));
            let (rise, swerve) = (edge.dot(normal), edge.dot(axes[1 - way]));
            let further =
                segments.triple(simd, 3 * way, beyond).dot(normal) * exists * if is_ahead { 1.0 } else { -1.0 };
            // The corner between this neighbour and the next one round.
            let turned = [2, 3, 1, 0][side];
            let corner =
                if turned % 2 == 0 { other.wrapping_add(next[1 - way]) } else { other.wrapping_sub(next[1 - way]) };
            let corner = (position.triple(simd, 0, corner) - here).dot(normal)
                * exists
                * layout.wide(simd, turned, at)
                * self.inverse_lengths[way];
            bent = bent + rise * rise + further * further + corner * corner + swerve * swerve;
            let values = [
                rise * 4.0,
                swerve * 4.0,
                further * 2.0,
                corner * 2.0,
                strain * 10.0,
                strain * self.scales.tautness[way],
                relative.dot(normal) * 2.0,
                relative.dot(axes[1 - way]) * 2.0,
            ];
            for (index, &value) in values.iter().enumerate() {
                out.set(1 + 10 * side + index, squashed(value));
            }
            out.set(9 + 10 * side, (exists - 1.0) * 2.0);
            out.set(10 + 10 * side, layout.wide(simd, HELD + side, at) * 2.0);
        }
        let airspeed = (self.traits.triple(simd, WIND, at) - moving) * Wide::splat(simd, self.scales.airiness);
        let own = (moving - Triple::splat(simd, self.mean_velocity)) * Wide::splat(simd, self.slowness);
        unrolled!(for axis in [0, 1, 2] {
            out.set(41 + axis, Triple::splat(simd, self.gravity).dot(axes[axis]) * 2.0);
            out.set(44 + axis, squashed(airspeed.dot(axes[axis])));
            out.set(47 + axis, squashed(own.dot(axes[axis])));
            out.set(50 + axis, layout.triple(simd, CONTACT, at).dot(axes[axis]) * 2.0);
            out.set(53 + axis, layout.wide(simd, GRIP + axis, at) * 2.0);
            out.set(56 + axis, squashed(layout.triple(simd, PLACE, at).dot(axes[axis]) * 0.25));
            out.set(59 + axis, squashed(layout.triple(simd, LAG, at).dot(axes[axis])));
        });
        for (index, &value) in self.shared.iter().enumerate() {
            out.set(FEATURES - SHARED + index, Wide::splat(simd, value));
        }
        out.set(GATE, bent / (bent + BENT));
        out.set_triple(ALONG, along);
        out.set_triple(NORMAL, normal);
    }
}
