//! The triangle model, after Baraff and Witkin 1998: its elements and its terms.

use super::layout::Field;
use super::reader::Reader;
use super::terms::falling;
use crate::geometry::{Beyond, Facet, Panel, Point};
use crate::kernel::{Elements, Expr, Scalar, Slot, Vec3};
use crate::material::{WARP, WEFT};
use crate::physics::hinge::{self, Fold};
use crate::physics::{shear, stretch};

/// The handle, after six nodes, of a triangle's own numbers.
const OWN: usize = 6;
/// Where they are in a triangle's row: its area, its slopes, and then those of each hinge.
const SLOPES: usize = 1;
const HINGES: usize = 5;
/// Curvatures, the rest angle's cosine and sine, the sign of the flap, and a clamp's direction.
const PER_HINGE: usize = 9;
/// Triangles in a band, which one thread works through.
const BAND_TRIANGLES: usize = 256;

pub(super) struct Triangles {
    pub elements: Elements,
    /// For each node; see [`Panel::levels`].
    pub levels: Vec<usize>,
    /// Where their numbers start among the constants, and how many triangles there are.
    first: usize,
    count: usize,
    has_clamps: bool,
}

fn numbers(facet: &Facet, points: &[Point]) -> Vec<f64> {
    let (mut numbers, stencil) = (vec![facet.area], facet.stencil().map(|node| points[node]));
    numbers.extend(facet.slopes.as_flattened());
    for (side, hinge) in facet.hinges.iter().enumerate() {
        let [edge, own, flap] =
            [(side + 1) % 3, (side + 2) % 3, 3 + side].map(|corner| stencil[corner] - stencil[side]);
        // Where nothing lies beyond, the triangle's own mirror image keeps the angle at 0.
        let (sign, held) = match hinge.beyond {
            Beyond::Flap(_) => (1.0, Point::zeros()),
            Beyond::Clamp(outward) => (0.0, outward * facet.area.sqrt()),
            Beyond::Nothing => (-1.0, Point::zeros()),
        };
        let [edge, own, wing] = [edge, own, flap * sign + held].map(|vector| Vec3(vector.into()));
        let Fold { cosine, sine } = Fold::between(edge, own, wing, facet.area);
        numbers.extend(hinge.curvature);
        numbers.extend([cosine, sine].map(|part| part / (cosine * cosine + sine * sine)));
        numbers.extend([sign, held.x, held.y, held.z]);
    }
    numbers
}

/// The same value and gradient, with no curvature of its own.
fn to_first_order<'g>(
    reader: &Reader<'g>,
    points: [Vec3<Expr<'g>>; 4],
    function: impl Fn([Vec3<Expr<'g>>; 4]) -> Expr<'g>,
) -> Expr<'g> {
    let fixed = points.map(|point| Vec3(point.0.map(Expr::detached)));
    let [free, inputs] = [points, fixed].map(|points| points.map(|point| point.0).concat());
    let value = function(fixed);
    let slopes = reader.graph.gradient(value, &inputs);
    (0..12).fold(value, |sum, index| sum + slopes[index] * (free[index] - inputs[index]))
}

impl Triangles {
    pub fn new(panel: &Panel, held: impl Iterator<Item = usize>, constants: &mut Vec<f64>) -> Self {
        let levels = panel.levels(held);
        let level = |facet: &Facet| facet.stencil().into_iter().map(|node| levels[node]).min();
        let mut facets = panel.facets.clone();
        facets.sort_by_cached_key(level);
        let (mut bands, mut index) = (vec![Vec::new()], 0);
        for facets in facets.chunk_by(|a, b| level(a) == level(b)) {
            let mut band = bands.pop_if(|band| band.len() < BAND_TRIANGLES).unwrap_or_default();
            for [a, b, c, d, e, f] in facets.iter().map(Facet::stencil) {
                band.push(Some([a, b, c, d, e, f, index]));
                index += 1;
            }
            bands.push(band);
        }
        let (first, rows) =
            (constants.len(), facets.iter().map(|facet| numbers(facet, &panel.points)).collect::<Vec<_>>());
        constants.extend((0..rows[0].len()).flat_map(|column| rows.iter().map(move |row| row[column])));
        let has_clamps =
            facets.iter().flat_map(|facet| facet.hinges).any(|hinge| matches!(hinge.beyond, Beyond::Clamp(_)));
        Self { elements: Elements::from_bands(bands), levels, first, count: facets.len(), has_clamps }
    }

    fn number<'g>(&self, reader: &Reader<'g>, column: usize) -> Expr<'g> {
        reader.graph.untracked(Slot::at(reader.layout.constants + self.first + column * self.count, OWN))
    }

    /// Inertia, weight, stretch and shear.
    pub fn membrane<'g>(&self, reader: &Reader<'g>) -> Expr<'g> {
        let (Reader { layout, scheme, .. }, yarns) = (reader, &reader.yarns);
        let strains = |field: Field| {
            let edges = [1, 2].map(|node| reader.vector(field, node) - reader.vector(field, 0));
            let slope = |way: usize, edge: usize| self.number(reader, SLOPES + 2 * way + edge);
            let tangents = [WARP, WEFT].map(|way| edges[0] * slope(way, 0) + edges[1] * slope(way, 1));
            // The floor keeps a triangle that has collapsed finite, and is lost in rounding otherwise.
            let lengths = tangents.map(|tangent| tangent.norm_squared().at_least(1e-12).sqrt());
            (
                lengths.map(|length| length - 1.0),
                shear::Corner::of_cosine(tangents[0].dot(tangents[1]) / (lengths[0] * lengths[1])),
            )
        };
        let [new, lagged, now, earlier] =
            [layout.next.coordinates, layout.lagged, layout.state.coordinates, layout.state.earlier_coordinates]
                .map(strains);
        let (viscous, one) = (reader.values.material.damping / scheme.rate_gain(), Expr::from(1.0));
        let mut energy = shear::energy(yarns.sheet_shear(&new.1), new.1.strain)
            + shear::energy(
                yarns.sheet_shear(&lagged.1) * viscous,
                scheme.rate(new.1.strain, now.1.strain, earlier.1.strain),
            );
        for way in [WARP, WEFT] {
            let (stiffness, rate) = (yarns.per_width(way).stretch, scheme.rate(new.0[way], now.0[way], earlier.0[way]));
            energy =
                energy + stretch::energy(stiffness, one, new.0[way]) + stretch::energy(stiffness * viscous, one, rate);
        }
        let third = (yarns.per_width(WARP).density + yarns.per_width(WEFT).density) / 3.0;
        for node in 0..3 {
            energy = energy + third * falling(reader, node);
        }
        energy * self.number(reader, 0)
    }

    pub fn bending<'g>(&self, reader: &Reader<'g>) -> Expr<'g> {
        let (Reader { layout, scheme, .. }, area) = (reader, self.number(reader, 0));
        let [mut curvatures, mut rates] = [[Expr::from(0.0); 3]; 2];
        for side in 0..3 {
            let number = |column: usize| self.number(reader, HINGES + PER_HINGE * side + column);
            let corners =
                |field: Field| [side, (side + 1) % 3, (side + 2) % 3, 3 + side].map(|node| reader.vector(field, node));
            let fold = |[from, to, own, flap]: [Vec3<Expr<'g>>; 4]| {
                let held = Vec3::from_fn(|axis| number(6 + axis) * f64::from(self.has_clamps));
                Fold::between(to - from, own - from, (flap - from) * number(5) + held, area)
                    .less(Fold { cosine: number(3), sine: number(4) })
            };
            // Angles are counted from the present one, so that none jumps by a turn within a step.
            let present = fold(corners(layout.state.coordinates));
            let angle = |corners| fold(corners).less(present).angle();
            let [now, earlier] =
                [layout.state.coordinates, layout.state.earlier_coordinates].map(|field| angle(corners(field)));
            let next = corners(layout.next.coordinates);
            // A step that stops early has no gradients, and so no need of the dear second derivatives of an angle.
            let new = if reader.plan.scene.time.iterations.is_some() {
                to_first_order(reader, next, angle)
            } else {
                angle(next)
            };
            for part in 0..3 {
                curvatures[part] = curvatures[part] + number(part) * (new + present.angle());
                rates[part] = rates[part] + number(part) * scheme.rate(new, now, earlier);
            }
        }
        let stiffness = [WARP, WEFT].map(|way| reader.yarns.per_width(way).bend);
        let viscous = reader.values.material.damping / scheme.rate_gain();
        (hinge::energy(stiffness, curvatures) + hinge::energy(stiffness, rates) * viscous) * area
    }
}
