//! The triangle model, after Baraff and Witkin 1998.

use super::masses::falling;
use super::membrane::{Membrane, Strains, crimp, plain_share};
use super::rubbing::Rubbing;
use crate::geometry::{Beyond, Facet, Point};
use crate::kernel::{Expr, Scalar, Slot, Vec3};
use crate::material::{WARP, WEFT};
use crate::physics::hinge::{self, Fold};
use crate::physics::{shear, stretch, twist};
use crate::solver::model::{Declaration, Field, Reader, Triangulation, triangle};

/// Where a triangle's numbers are in its row: its area, its own twist, its slopes, and then those of each hinge.
const OWN_TWIST: usize = 1;
const SLOPES: usize = 2;
const HINGES: usize = 6;
/// Curvatures, the rest angle's cosine and sine, the sign of the flap, and a clamp's direction.
const PER_HINGE: usize = 9;

/// Each triangle's own numbers, which lie among the constants one kind after another.
#[derive(Clone, Copy)]
struct Triangles {
    first: usize,
    count: usize,
    has_clamps: bool,
}

pub(super) fn declare(step: &mut Declaration<'_>) {
    let Some(Triangulation { panel, elements, .. }) = step.stencils.triangulation() else { return };
    let rows: Vec<_> = panel.facets.iter().map(numbers).collect();
    let first = step.constants((0..rows[0].len()).flat_map(|column| rows.iter().map(move |row| row[column])));
    let has_clamps =
        panel.facets.iter().flat_map(|facet| facet.hinges).any(|hinge| matches!(hinge.beyond, Beyond::Clamp(_)));
    let triangles = Triangles { first, count: rows.len(), has_clamps };
    let (stretching, membrane) =
        Membrane::declare(step, elements.clone(), move |reader, field| triangles.strains(reader, field));
    step.term(stretching, move |reader| triangles.membrane(reader, membrane));
    if step.spec.interlacing().bend_friction.is_none() {
        return step.term(elements.clone(), move |reader| triangles.bending(reader, None));
    }
    let (bending, history) = step.element_history(elements.clone(), 2 * Rubbing::COMPONENTS);
    let rubbing = [WARP, WEFT].map(|way| Rubbing { history, first: way * Rubbing::COMPONENTS });
    step.term(bending.clone(), move |reader| triangles.bending(reader, Some(rubbing)));
    step.after(bending, move |reader| {
        let [curvatures, _] = triangles.curvatures(reader);
        [WARP, WEFT].map(|way| rubbing[way].remember_bending(reader, curvatures[way])).concat()
    });
}

fn numbers(facet: &Facet) -> Vec<f64> {
    let (mut numbers, stencil) = (vec![facet.area, facet.own_twist], facet.rest);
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
    fn number<'g>(self, reader: &Reader<'g>, column: usize) -> Expr<'g> {
        reader.graph.untracked(Slot::at(reader.layout.constants + self.first + column * self.count, triangle::NUMBER))
    }

    fn strains<'g>(self, reader: &Reader<'g>, field: Field) -> Strains<'g> {
        let edges = [1, 2].map(|node| reader.vector(field, node) - reader.vector(field, 0));
        let slope = |way: usize, edge: usize| self.number(reader, SLOPES + 2 * way + edge);
        let tangents = [WARP, WEFT].map(|way| edges[0] * slope(way, 0) + edges[1] * slope(way, 1));
        // The floor keeps a triangle that has collapsed finite, and is lost in rounding otherwise.
        let lengths = tangents.map(|tangent| tangent.norm_squared().at_least(1e-12).sqrt());
        Strains {
            stretch: lengths.map(|length| length - 1.0),
            corner: shear::Corner::of_cosine(tangents[0].dot(tangents[1]) / (lengths[0] * lengths[1])),
        }
    }

    /// Inertia, weight, stretch and shear.
    fn membrane<'g>(self, reader: &Reader<'g>, membrane: Membrane) -> Expr<'g> {
        let (Reader { layout, scheme, .. }, yarns) = (reader, &reader.yarns);
        let strains = |field: Field| self.strains(reader, field);
        let [new, lagged, now, earlier] =
            [layout.next.coordinates, layout.lagged, layout.state.coordinates, layout.state.earlier_coordinates]
                .map(strains);
        let (viscous, one) = (reader.values.material.damping / scheme.rate_gain, Expr::from(1.0));
        let sheared = reader.shear_strain(|field| strains(field).corner.strain);
        let mut energy = shear::energy(yarns.sheet_shear(&new.corner), sheared)
            + shear::energy(
                yarns.sheet_shear(&lagged.corner) * viscous,
                scheme.rate(sheared, now.corner.strain, earlier.corner.strain),
            )
            + membrane.shear(reader, &new.corner)
            + crimp(reader, strains);
        for way in [WARP, WEFT] {
            let stiffness = yarns.per_width(way).stretch;
            let strain = reader.stretch_strain(|field| strains(field).stretch[way]);
            let rate = scheme.rate(strain, now.stretch[way], earlier.stretch[way]);
            energy = energy
                + stretch::energy(stiffness * plain_share(reader), one, strain)
                + stretch::energy(stiffness * viscous, one, rate);
        }
        let third = (yarns.per_width(WARP).density + yarns.per_width(WEFT).density) / 3.0;
        for node in 0..3 {
            energy = energy + third * falling(reader, node);
        }
        energy * self.number(reader, 0)
    }

    /// The new curvatures along the warp, along the weft and in twist; and their rates.
    fn curvatures<'g>(self, reader: &Reader<'g>) -> [[Expr<'g>; 3]; 2] {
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
            // The second derivatives of an angle cost most of a Hessian.
            let new = if reader.may_be_rough() { to_first_order(reader, next, angle) } else { angle(next) };
            for part in 0..3 {
                curvatures[part] = curvatures[part] + number(part) * (new + present.angle());
                rates[part] = rates[part] + number(part) * scheme.rate(new, now, earlier);
            }
        }
        [curvatures, rates]
    }

    fn bending<'g>(self, reader: &Reader<'g>, rubbing: Option<[Rubbing; 2]>) -> Expr<'g> {
        let [curvatures, rates] = self.curvatures(reader);
        let bend @ [warp, weft] = [WARP, WEFT].map(|way| reader.yarns.per_width(way).bend);
        let share = hinge::twist_share(reader.yarns.twist, self.number(reader, OWN_TWIST));
        let stiffness = [warp, weft, twist::stiffness(bend, share)];
        let viscous = reader.values.material.damping / reader.scheme.rate_gain;
        let mut energy = hinge::energy(stiffness, curvatures) + hinge::energy(stiffness, rates) * viscous;
        if let Some((rubbing, friction)) = rubbing.zip(reader.yarns.bend_friction) {
            for way in [WARP, WEFT] {
                energy = energy + bend[way] * friction[way] * rubbing[way].bending_work(reader, curvatures[way]);
            }
        }
        energy * self.number(reader, 0)
    }
}
