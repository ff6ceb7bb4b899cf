//! The passes of a step over a garment's [triangles](super::facets), one triangle in each SIMD lane.

use super::law::{LAW, Membrane, Wrinkling};
use crate::realtime::damping::{Lag, damp_in_pass};
use crate::realtime::fabric::{CrimpLaw, ShearLaw, elastic};
use crate::realtime::table::{Cursor, Pass, Vector, View, unrolled};
use crate::realtime::wide::{BLOCK, Triple, Wide};
use pulp::Simd;

/// Rows of the triangles' shape: the slopes of warp and weft; each curvature's weights on the five
/// edges from the first node; its rest value along the warp, the weft and the normal; and what clamps add.
pub(super) const WEIGHTS: usize = 4;
pub(super) const REST: usize = 19;
pub(super) const HELD: usize = 28;
/// Rows of their state, after three strains and three curvatures: the forces on six nodes, and the curvatures' lags.
/// Under laws the first three rows have what those leave, and the last three have the whole strains.
pub(super) const FORCES: usize = 6;
const LAG: usize = 24;
pub(super) const WHOLE: usize = 27;
pub(super) const STATE: usize = 30;
/// Rows of their shares, after the area (m²) times the shares of the membrane and of bending, and the
/// membrane's damping: bending's [`Lag`].
const LAG_WEIGHT: usize = 3;
const LAG_KEPT: usize = 4;
/// The work of a triangle, against that of one pass over a grid's node.
pub(super) const COST: usize = 15;

#[derive(Clone, Copy)]
pub(super) struct Triangles<'a> {
    pub stencils: &'a [[u32; 6]],
    pub shape: View<'a, 37>,
    pub has_clamps: bool,
    pub has_lags: bool,
    pub shares: View<'a, 5>,
    pub packed: &'a [Vector],
    pub stretch: [f32; 2],
    pub crimp: Option<[CrimpLaw; 2]>,
    pub bend: [f32; 3],
    pub shear: ShearLaw,
    pub laws: Option<View<'a, LAW>>,
    /// 1, or 0 for no damping.
    pub damping: f32,
}

impl Triangles<'_> {
    #[inline(always)]
    fn lag<S: Simd>(&self, simd: S, at: usize) -> Option<Lag<Wide<S>>> {
        if !self.has_lags {
            return None;
        }
        Some(Lag { weight: self.shares.wide(simd, LAG_WEIGHT, at), kept: self.shares.wide(simd, LAG_KEPT, at) })
    }
}

impl Pass<STATE> for Triangles<'_> {
    const COST: usize = COST;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, STATE>) {
        let simd = out.simd;
        let Self { shape, stretch, bend, shear, .. } = *self;
        let (zero, mut rows) = (Triple::splat(simd, [0.0; 3]), [[[0.0; BLOCK]; 3]; 5]);
        gather_edges(&self.stencils[at..at + S::F32_LANES], self.packed, &mut rows);
        let mut edges = [zero; 5];
        unrolled!(for edge in [0, 1, 2, 3, 4] {
            edges[edge] = Triple::load(simd, &rows[edge]);
        });
        let Triple([membrane, bending, damping]) = self.shares.triple(simd, 0, at);

        let damping = damping * self.damping;
        let [mut tangents, mut units] = [[zero; 2]; 2];
        let mut lengths = [Wide::splat(simd, 0.0); 2];
        unrolled!(for way in [0, 1] {
            tangents[way] = edges[0] * shape.wide(simd, 2 * way, at) + edges[1] * shape.wide(simd, 2 * way + 1, at);
            lengths[way] = tangents[way].norm();
            units[way] = tangents[way] * lengths[way].recip();
        });
        let (cosine, normal) = (units[0].dot(units[1]), tangents[0].cross(tangents[1]));
        let strains = [elastic(lengths[0] - 1.0, &self.crimp, 0), elastic(lengths[1] - 1.0, &self.crimp, 1)];
        let (strains, stress) = match self.laws {
            None => (strains, shear.stress(cosine, out.change(2, cosine) * damping)),
            Some(laws) => {
                out.set_triple(WHOLE, Triple([strains[0], strains[1], cosine]));
                let (strains, stress) =
                    Wrinkling::new(simd, Membrane { stretch, shear }, laws, at).stresses(strains, cosine);
                (strains, stress.plus(out.change(2, stress), damping))
            }
        };

        // The energy's gradient in the edges, and in the three vectors that rest curvatures turn with.
        let (mut in_edges, mut in_frame, unit_normal) = ([zero; 5], [zero; 3], units[0].cross(units[1]));
        unrolled!(for part in [0, 1, 2] {
            let Triple(rest) = shape.triple(simd, REST + 3 * part, at);
            let mut curvature = if self.has_clamps { shape.triple(simd, HELD + 3 * part, at) } else { zero };
            unrolled!(for edge in [0, 1, 2, 3, 4] {
                curvature = curvature.plus(edges[edge], shape.wide(simd, WEIGHTS + 5 * part + edge, at));
            });
            curvature = curvature - (tangents[0] * rest[0]).plus(tangents[1], rest[1]).plus(normal, rest[2]);
            let change = out.change(3 + part, curvature.dot(unit_normal)) * self.damping;
            let damped = damp_in_pass(self.lag(simd, at), change, LAG + part, out);
            let moment = curvature.plus(unit_normal, damped) * (bending * bend[part]);
            unrolled!(for edge in [0, 1, 2, 3, 4] {
                in_edges[edge] = in_edges[edge].plus(moment, shape.wide(simd, WEIGHTS + 5 * part + edge, at));
            });
            unrolled!(for axis in [0, 1, 2] {
                in_frame[axis] = in_frame[axis] - moment * rest[axis];
            });
        });
        let through_normal = [tangents[1].cross(in_frame[2]), in_frame[2].cross(tangents[0])];
        unrolled!(for way in [0, 1] {
            let tension = (strains[way] + out.change(way, strains[way]) * damping) * stretch[way];
            let turning = (units[1 - way] - units[way] * cosine) * (stress / lengths[way].at_least(0.9));
            let gradient = (units[way] * tension + turning) * membrane + in_frame[way] + through_normal[way];
            unrolled!(for edge in [0, 1] {
                in_edges[edge] = in_edges[edge].plus(gradient, shape.wide(simd, 2 * way + edge, at));
            });
        });
        let mut on_first = zero;
        unrolled!(for edge in [0, 1, 2, 3, 4] {
            on_first = on_first + in_edges[edge];
            out.set_triple(FORCES + 3 + 3 * edge, zero - in_edges[edge]);
        });
        out.set_triple(FORCES, on_first);
    }
}

/// Of each triangle's membrane, for its area and but for a factor.
#[derive(Clone, Copy)]
pub(super) struct Energies<'a> {
    pub state: View<'a, STATE>,
    pub laws: View<'a, LAW>,
    pub membrane: Membrane,
}

impl Pass<1> for Energies<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 1>) {
        let Triple([warp, weft, cosine]) = self.state.triple(out.simd, WHOLE, at);
        out.set(0, Wrinkling::new(out.simd, self.membrane, self.laws, at).twice_energy([warp, weft], cosine));
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sums<'a> {
    /// The state, from the first force's row of each axis on.
    pub axes: [&'a [f32]; 3],
    pub starts: &'a [usize],
    pub sources: &'a [u32],
}

impl Pass<3> for Sums<'_> {
    const COST: usize = COST;

    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        let mut rows = [[0.0; BLOCK]; 3];
        self.gather(&self.starts[at..=at + S::F32_LANES], &mut rows);
        out.set_triple(0, Triple::load(out.simd, &rows));
    }
}

impl Sums<'_> {
    /// Not inlined, for the reason of [`gather_edges`].
    #[inline(never)]
    fn gather(&self, starts: &[usize], rows: &mut [[f32; BLOCK]; 3]) {
        let [x, y, z] = self.axes;
        for (lane, span) in starts.windows(2).enumerate().take(BLOCK) {
            let mut sum = Vector::zeros();
            for source in self.sources[span[0]..span[1]].iter().map(|&source| source as usize) {
                sum += Vector::new(x[source], y[source], z[source]);
            }
            [rows[0][lane], rows[1][lane], rows[2][lane]] = sum.into();
        }
    }
}

/// Each stencil's five edges from its first node, one stencil a lane. Inlined into SIMD code this
/// would become gather instructions, which many processors run far slower than plain loads.
#[inline(never)]
fn gather_edges(stencils: &[[u32; 6]], packed: &[Vector], rows: &mut [[[f32; BLOCK]; 3]; 5]) {
    for (lane, stencil) in stencils.iter().enumerate().take(BLOCK) {
        let first = packed[stencil[0] as usize];
        for ([x, y, z], &node) in rows.iter_mut().zip(&stencil[1..]) {
            [x[lane], y[lane], z[lane]] = (packed[node as usize] - first).into();
        }
    }
}
