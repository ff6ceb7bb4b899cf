//! The elements of a grid: the yarn model's bundles. Each pass writes only its own node's
//! column and reads its neighbours', so all accesses are whole vectors and threads need no locks.

use super::law::{Membrane, SHAPE};
use super::rows::{
    CELL, CORNER_ROWS, COSINE, CURVATURE, ELASTIC, INVERSE_LENGTH, JOINT, LAG, LEVER, SEGMENT_ROWS, SHAPE_ROWS, STRESS,
    TENSION, TWIST, TWIST_LAG, TWIST_MOMENT, WIDTH,
};
use super::wrinkles::{Cells, STRESS_ROWS, TENSIONS, Wrinkles};
use crate::material::{WARP, WEFT};
use crate::realtime::budget::Rates;
use crate::realtime::damping::{Lag, damp_in_pass};
use crate::realtime::fabric::{CrimpLaw, Fabric, ShearLaw, elastic};
use crate::realtime::particles::Particles;
use crate::realtime::table::{Cursor, Pass, Table, View, unrolled};
use crate::realtime::wide::{Triple, Wide};
use crate::scene::Grid;
use pulp::Simd;

/// A shortened segment turns at most this much more easily than at rest. A crushed one would outrun the step.
const MOST_LEVERAGE: f32 = 1.1;

/// A fold that is open by less than twice this (rad) has no clear side to open to, and its moment fades.
const LEAST_OPENING: f32 = 0.05;

/// What a step of the present length carries.
#[derive(Clone, Copy, Debug, Default)]
struct Stiffness {
    stretch: [f32; 2],
    crimp: Option<[CrimpLaw; 2]>,
    bend: [f32; 2],
    twist: f32,
    shear: ShearLaw,
}

#[derive(Clone, Debug)]
pub(crate) struct Lattice {
    pub grid: Grid,
    /// The rest length (m) of a warp's segment and of a weft's.
    pub lengths: [f64; 2],
    shape: Table<SHAPE_ROWS>,
    pub segments: Table<SEGMENT_ROWS>,
    corners: Table<CORNER_ROWS>,
    /// Only the hybrid solver has them.
    wrinkles: Option<Wrinkles>,
    /// The energy's gradient in each segment's vector.
    gradients: Table<6>,
    stiffness: Stiffness,
}

/// The width (m) of cloth that a yarn through `place` stands for.
pub(crate) fn width(grid: Grid, pitch: [f64; 2], [row, column]: [usize; 2], way: usize) -> f64 {
    let (yarn, yarns) = if way == WARP { (column, grid.columns) } else { (row, grid.rows) };
    pitch[way] * if yarn == 0 || yarn == yarns - 1 { 0.5 } else { 1.0 }
}

impl Lattice {
    /// `pitch` is the distance between columns and between rows.
    pub fn new(grid: Grid, pitch: [f64; 2]) -> Self {
        let (nodes, reach) = (grid.nodes(), 2 * grid.columns);
        let (mut shape, lengths) = (Table::new(nodes, reach), [pitch[WEFT], pitch[WARP]]);
        for (node, place) in grid.places().enumerate() {
            for way in [WARP, WEFT] {
                let [before, after] = [-1, 1].map(|steps| f64::from(grid.along(place, way, steps).is_some()));
                let width = width(grid, pitch, place, way) * after;
                shape.set(INVERSE_LENGTH + way, node, (after / lengths[way]) as f32);
                shape.set(WIDTH + way, node, width as f32);
                shape.set(JOINT + way, node, (width * before) as f32);
            }
            shape.set(CELL, node, f32::from(grid.beside(place, [1, 1]).is_some()));
        }
        let (segments, corners, gradients) =
            (Table::new(nodes, reach), Table::new(nodes, reach), Table::new(nodes, reach));
        Self { grid, lengths, shape, segments, corners, wrinkles: None, gradients, stiffness: Stiffness::default() }
    }

    pub fn rates(&self, fabric: &Fabric) -> Rates {
        let squares = self.lengths.map(|length| length.powi(-2));
        let [warp, weft] = [WARP, WEFT].map(|way| fabric.taut[way] * squares[way]);
        // Yarns add up only as far as shear turns them the same way, which a stiff shear hardly allows.
        let looseness = 1.0 / (1.0 + (8.0 * fabric.shear[0] / fabric.taut[WARP].min(fabric.taut[WEFT])).powi(2));
        let shear = (0.5 + 0.25 * looseness) * fabric.shear[2] * (squares[0] + squares[1]);
        let membrane = warp.max(weft) + (0.2 + 0.35 * looseness) * warp.min(weft) + shear;
        let bending: f64 = [WARP, WEFT].map(|way| fabric.bend[way] * squares[way].powi(2)).iter().sum();
        let twisting = fabric.twist_of_yarns() * squares[WARP] * squares[WEFT];
        Rates { membrane: 4.0 * membrane / fabric.weight, bending: 20.0 * (bending + twisting) / fabric.weight }
    }

    pub fn prepare(&mut self, fabric: &Fabric, step: f64) {
        let shares = self.rates(fabric).shares(fabric.damping, step);
        self.stiffness = Stiffness {
            stretch: fabric.stretch.map(|stretch| (stretch * shares.membrane) as f32),
            crimp: fabric.crimp,
            bend: [WARP, WEFT].map(|way| (fabric.bend[way] * shares.bending / self.lengths[way]) as f32),
            twist: (fabric.twist_of_yarns() * shares.bending * self.lengths[WARP] / self.lengths[WEFT]) as f32,
            shear: fabric.shear_law(shares.membrane * self.lengths[WARP] * self.lengths[WEFT] / 4.0),
        };
    }

    /// Without `damping`, the strains that the next step compares its own with are left alone.
    fn measure(&mut self, particles: &Particles, damping: Option<f32>) {
        let (next, shape, stiffness) = ([self.grid.columns, 1], self.shape.view(), self.stiffness);
        self.segments.fill(
            self.grid.nodes(),
            &Segments { position: particles.position.view(), shape, next, stiffness, damping },
        );
    }

    fn find_normals(&self, particles: &mut Particles) {
        particles
            .normal
            .fill(self.grid.nodes(), &Normals { segments: self.segments.view(), next: [self.grid.columns, 1] });
    }

    pub fn find_tangents(&mut self, particles: &mut Particles) {
        self.measure(particles, None);
        self.find_normals(particles);
    }

    fn wrinkles(&mut self) -> Option<(&mut Wrinkles, Cells<'_>)> {
        let quarter = (self.lengths[WARP] * self.lengths[WEFT] / 4.0) as f32;
        let Stiffness { stretch, shear, .. } = self.stiffness;
        let cells = Cells {
            segments: self.segments.view(),
            shape: self.shape.view(),
            nodes: self.grid.nodes(),
            columns: self.grid.columns,
            lengths: self.lengths.map(|length| length as f32),
            membrane: Membrane { stretch: stretch.map(|stretch| stretch * quarter), shear },
        };
        Some((self.wrinkles.as_mut()?, cells))
    }

    pub fn allow_laws(&mut self) {
        let starts_cell = |node: usize| self.shape.get(CELL, node) > 0.0;
        self.wrinkles = Some(Wrinkles::new(self.grid.nodes(), 2 * self.grid.columns, starts_cell));
    }

    pub fn describe(&mut self, shapes: &mut Table<SHAPE>) {
        self.wrinkles().iter().for_each(|(_, cells)| shapes.fill(cells.nodes, cells));
    }

    pub fn adopt_laws<const K: usize>(&mut self, wanted: &Table<K>) {
        self.wrinkles().into_iter().for_each(|(wrinkles, cells)| wrinkles.adopt(wanted, cells));
    }

    /// Sets the particles' forces. `damping` weighs the change of the membrane's strains since the last
    /// call. With `bending`, that acts for so many steps, and the normals are set too.
    pub fn find_forces(&mut self, particles: &mut Particles, damping: f32, bending: Option<(usize, Lag)>) {
        self.measure(particles, Some(damping));
        let (nodes, next, mut stiffness) = (self.grid.nodes(), [self.grid.columns, 1], self.stiffness);
        if let Some((steps, _)) = bending {
            self.find_normals(particles);
            stiffness.bend = stiffness.bend.map(|bend| bend * steps as f32);
            stiffness.twist *= steps as f32;
        }
        let (segments, normal, shape) = (self.segments.view(), particles.normal.view(), self.shape.view());
        let lag = bending.map(|(_, lag)| lag);
        let corners = Corners { segments, normal, shape, next, stiffness, damping, lag: lag.unwrap_or_default() };
        match (lag.is_some(), self.wrinkles.is_some()) {
            (false, false) => self.corners.fill(nodes, &Kind::<_, false, false>(corners)),
            (false, true) => {}
            (true, false) => self.corners.fill(nodes, &Kind::<_, true, false>(corners)),
            (true, true) => self.corners.fill(nodes, &Kind::<_, true, true>(corners)),
        }
        if let Some((wrinkles, cells)) = self.wrinkles() {
            wrinkles.find(cells, damping);
        }
        let (segments, corners) = (self.segments.view(), self.corners.view());
        let wrinkles = self.wrinkles.as_ref().map(|wrinkles| wrinkles.stresses.view());
        let gradients = Gradients { segments, corners, wrinkles, next, twists: stiffness.twist > 0.0 };
        match (bending.is_some(), wrinkles.is_some()) {
            (false, false) => self.gradients.fill(nodes, &Kind::<_, false, false>(gradients)),
            (false, true) => self.gradients.fill(nodes, &Kind::<_, false, true>(gradients)),
            (true, false) => self.gradients.fill(nodes, &Kind::<_, true, false>(gradients)),
            (true, true) => self.gradients.fill(nodes, &Kind::<_, true, true>(gradients)),
        }
        particles.force.fill(nodes, &Forces { gradients: self.gradients.view(), next });
    }
}

/// A pass, compiled for one kind of step. With all kinds in one loop, its rows' addresses do not fit the registers.
#[derive(Clone, Copy)]
struct Kind<P, const BENDS: bool, const WRINKLES: bool>(P);

#[derive(Clone, Copy)]
struct Segments<'a> {
    position: View<'a, 3>,
    shape: View<'a, SHAPE_ROWS>,
    /// From a node to the next along the warp, and along the weft.
    next: [usize; 2],
    stiffness: Stiffness,
    damping: Option<f32>,
}

impl Pass<SEGMENT_ROWS> for Segments<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, SEGMENT_ROWS>) {
        let (simd, here) = (out.simd, self.position.triple(out.simd, 0, at));
        unrolled!(for way in [0, 1] {
            let inverse_length = self.shape.wide(simd, INVERSE_LENGTH + way, at);
            let tangent = (self.position.triple(simd, 0, at + self.next[way]) - here) * inverse_length;
            let stretch = tangent.norm();
            let (inverse, strain) = (stretch.recip(), stretch - 1.0);
            let elastic = elastic(strain, &self.stiffness.crimp, way);
            let damped = match self.damping {
                Some(damping) => elastic + out.change(ELASTIC + way, elastic) * damping,
                None => elastic,
            };
            out.set_triple(3 * way, tangent * inverse);
            out.set(TENSION + way, damped * self.shape.wide(simd, WIDTH + way, at) * self.stiffness.stretch[way]);
            out.set(LEVER + way, inverse.at_most(MOST_LEVERAGE) * inverse_length);
        });
    }
}

#[derive(Clone, Copy)]
struct Normals<'a> {
    segments: View<'a, SEGMENT_ROWS>,
    next: [usize; 2],
}

impl Pass<3> for Normals<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        let (simd, segments) = (out.simd, self.segments);
        let warp = segments.triple(simd, 0, at) + segments.triple(simd, 0, at.wrapping_sub(self.next[WARP]));
        let weft = segments.triple(simd, 3, at) + segments.triple(simd, 3, at.wrapping_sub(1));
        out.set_triple(0, warp.cross(weft).unit());
    }
}

#[derive(Clone, Copy)]
struct Corners<'a> {
    segments: View<'a, SEGMENT_ROWS>,
    normal: View<'a, 3>,
    shape: View<'a, SHAPE_ROWS>,
    next: [usize; 2],
    stiffness: Stiffness,
    damping: f32,
    /// Bending's.
    lag: Lag,
}

/// For the angle between two unit tangents, from the `square` of their difference. It makes a joint's moment grow with its
/// angle as in the yarn model, to within 5%. With the sine alone, a fold that is sharp enough would snap shut.
#[inline(always)]
fn angle_over_sine<S: Simd>(square: Wide<S>) -> Wide<S> {
    let half_cosine = (square * -0.25 + 1.0).at_least(LEAST_OPENING * LEAST_OPENING).sqrt();
    (half_cosine * (half_cosine + 2.0)).recip() * 3.0
}

impl<const BENDS: bool, const WRINKLES: bool> Pass<CORNER_ROWS> for Kind<Corners<'_>, BENDS, WRINKLES> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, CORNER_ROWS>) {
        let (simd, Corners { segments, normal, shape, next, stiffness, damping, lag }) = (out.simd, self.0);
        let next = [next[WARP], 1];
        if BENDS {
            let normal = normal.triple(simd, 0, at);
            unrolled!(for way in [0, 1] {
                let before = segments.triple(simd, 3 * way, at.wrapping_sub(next[way]));
                let turn = segments.triple(simd, 3 * way, at) - before;
                // Only the part along the normal is damped, since a rigid turn changes the rest.
                let change = out.change(CURVATURE + way, turn.dot(normal));
                let damped = damp_in_pass(lag.in_lanes(simd), change, LAG + way, out);
                let gain = angle_over_sine(turn.dot(turn));
                let weight = shape.wide(simd, JOINT + way, at) * stiffness.bend[way];
                out.set_triple(3 * way, (turn * (gain * weight)).plus(normal, damped * weight));
            });
            if stiffness.twist > 0.0 {
                // A cell twists as far as its right warp is turned against its left one.
                let turn = segments.triple(simd, 0, at + 1) - segments.triple(simd, 0, at);
                let change = out.change(TWIST, turn.dot(normal));
                let damped = damp_in_pass(lag.in_lanes(simd), change, TWIST_LAG, out);
                let weight = shape.wide(simd, CELL, at) * stiffness.twist;
                out.set_triple(TWIST_MOMENT, turn.plus(normal, damped) * weight);
            }
        }
        if WRINKLES {
            return;
        }
        // A cell's corners, by its left or right warp and then by its upper or lower weft.
        let warps = [segments.triple(simd, 0, at), segments.triple(simd, 0, at + 1)];
        let wefts = [segments.triple(simd, 3, at), segments.triple(simd, 3, at + next[WARP])];
        unrolled!(for corner in [0, 1, 2, 3] {
            let cosine = warps[corner / 2].dot(wefts[corner % 2]);
            let damped = out.change(COSINE + corner, cosine) * damping;
            out.set(STRESS + corner, stiffness.shear.stress(cosine, damped) * shape.wide(simd, CELL, at));
        });
    }
}

#[derive(Clone, Copy)]
struct Gradients<'a> {
    segments: View<'a, SEGMENT_ROWS>,
    corners: View<'a, CORNER_ROWS>,
    wrinkles: Option<View<'a, STRESS_ROWS>>,
    next: [usize; 2],
    twists: bool,
}

impl<const BENDS: bool, const WRINKLES: bool> Pass<6> for Kind<Gradients<'_>, BENDS, WRINKLES> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 6>) {
        let (simd, Gradients { segments, corners, wrinkles, next, twists }) = (out.simd, self.0);
        let (wrinkles, next) = (if WRINKLES { wrinkles } else { None }, [next[WARP], 1]);
        unrolled!(for way in [0, 1] {
            let mut turning = Triple::splat(simd, [0.0; 3]);
            if BENDS {
                turning = corners.triple(simd, 3 * way, at) - corners.triple(simd, 3 * way, at + next[way]);
            }
            if BENDS && twists && way == WARP {
                let on_the_left = corners.triple(simd, TWIST_MOMENT, at.wrapping_sub(1));
                turning = turning + (on_the_left - corners.triple(simd, TWIST_MOMENT, at));
            }
            let mut tension =
                if wrinkles.is_some() { Wide::splat(simd, 0.0) } else { segments.wide(simd, TENSION + way, at) };
            // The cells on either side of the segment, and the crossing yarns at its two ends.
            unrolled!(for side in [0, 1] {
                let cell = at.wrapping_sub(side * next[1 - way]);
                if let Some(wrinkles) = wrinkles {
                    tension = tension + wrinkles.wide(simd, TENSIONS + 2 * way + side, cell);
                }
                unrolled!(for end in [0, 1] {
                    let corner = if way == WARP { 2 * side + end } else { 2 * end + side };
                    let crossing = segments.triple(simd, 3 - 3 * way, cell.wrapping_add(end * next[way]));
                    let stress = match wrinkles {
                        Some(wrinkles) => wrinkles.wide(simd, corner, cell),
                        None => corners.wide(simd, STRESS + corner, cell),
                    };
                    turning = turning.plus(crossing, stress);
                });
            });
            let (tangent, lever) = (segments.triple(simd, 3 * way, at), segments.wide(simd, LEVER + way, at));
            let along: Wide<S> = tension - turning.dot(tangent) * lever;
            out.set_triple(3 * way, (tangent * along).plus(turning, lever));
        });
    }
}

#[derive(Clone, Copy)]
struct Forces<'a> {
    gradients: View<'a, 6>,
    next: [usize; 2],
}

impl Pass<3> for Forces<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        let (simd, gradients) = (out.simd, self.gradients);
        let warp = gradients.triple(simd, 0, at) - gradients.triple(simd, 0, at.wrapping_sub(self.next[WARP]));
        out.set_triple(0, warp + (gradients.triple(simd, 3, at) - gradients.triple(simd, 3, at.wrapping_sub(1))));
    }
}
