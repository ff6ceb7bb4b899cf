//! Surfaces to draw.

use crate::geometry::{Point, Surface, unit_normals, weld};
use std::f64::consts::{PI, TAU};

pub(in crate::view) const CLOTH: [f64; 3] = [0.75, 0.16, 0.03];

/// A mesh of one colour, with a normal at each vertex.
#[derive(Clone, Debug, Default)]
pub(in crate::view) struct Part {
    pub name: String,
    /// Red, green and blue, from 0 to 1 and linear in light.
    pub colour: [f64; 3],
    pub is_translucent: bool,
    pub vertices: Vec<Point>,
    pub normals: Vec<Point>,
    /// One for each vertex, or none.
    pub uvs: Vec<[f64; 2]>,
    pub triangles: Vec<[usize; 3]>,
}

/// Two unit vectors that are square to `axis` and to each other.
pub(in crate::view) fn across(axis: Point) -> [Point; 2] {
    let first = axis.cross(&Point::ith(axis.iamin(), 1.0)).normalize();
    [first, axis.cross(&first)]
}

/// A cloth's part in any shape. A vertex on a seam of the UVs becomes one for each side.
pub(super) struct Skin {
    /// Without vertices and normals.
    part: Part,
    /// The surface's triangles, and its vertex that each of the part's is.
    triangles: Vec<[usize; 3]>,
    sources: Vec<usize>,
}

impl Skin {
    pub fn new(surface: &Surface) -> Self {
        let corners = surface.triangles.as_flattened().iter().enumerate();
        let keyed = corners.map(|(corner, &vertex)| {
            let [u, v] = surface.uvs.as_flattened().get(corner).copied().unwrap_or_default();
            [vertex as f64, u, v]
        });
        let (distinct, numbers) = weld(&keyed.collect::<Vec<_>>(), 0.0);
        let part = Part {
            name: "cloth".to_owned(),
            colour: CLOTH,
            uvs: distinct.iter().filter(|_| !surface.uvs.is_empty()).map(|&[_, u, v]| [u, v]).collect(),
            triangles: numbers.as_chunks().0.to_vec(),
            ..Part::default()
        };
        Self {
            part,
            triangles: surface.triangles.clone(),
            sources: distinct.iter().map(|key| key[0] as usize).collect(),
        }
    }

    /// The normal at each of the surface's `vertices`.
    pub fn normals(&self, vertices: &[Point]) -> Vec<Point> {
        unit_normals(vertices, &self.triangles)
    }

    /// With the surface's `vertices` in these places.
    pub fn on(&self, vertices: &[Point]) -> Part {
        let spread = |values: &[Point]| self.sources.iter().map(|&source| values[source]).collect();
        Part { vertices: spread(vertices), normals: spread(&self.normals(vertices)), ..self.part.clone() }
    }
}

impl Part {
    pub fn of_cloth(surface: &Surface) -> Self {
        Skin::new(surface).on(&surface.vertices)
    }

    /// With a normal for each face, so that edges look sharp.
    pub fn add_faces(&mut self, points: &[Point], triangles: &[[usize; 3]]) {
        for corners in triangles.iter().map(|triangle| triangle.map(|corner| points[corner])) {
            self.triangles.push([0, 1, 2].map(|corner| self.vertices.len() + corner));
            self.vertices.extend(corners);
            self.normals.extend(
                [(corners[1] - corners[0]).cross(&(corners[2] - corners[0])).try_normalize(0.0).unwrap_or(Point::z());
                    3],
            );
        }
    }

    /// A tube through rings of `sides` vertices, each given with its normal.
    pub fn add_rings(&mut self, sides: usize, vertices: impl IntoIterator<Item = (Point, Point)>) {
        let first = self.vertices.len();
        for (vertex, normal) in vertices {
            self.vertices.push(vertex);
            self.normals.push(normal);
        }
        for vertex in first..self.vertices.len() - sides {
            let next = vertex - (vertex - first) % sides + (vertex - first + 1) % sides;
            self.triangles.extend([[vertex, next, next + sides], [vertex, next + sides, vertex + sides]]);
        }
    }

    /// A capsule, which is a sphere if its ends are one.
    pub fn add_capsule(&mut self, ends: [Point; 2], radius: f64) {
        const SIDES: usize = 40;
        let axis = (ends[1] - ends[0]).try_normalize(0.0).unwrap_or(Point::z());
        let [first, second] = across(axis);
        let ring = |(end, step): (usize, usize)| {
            let (height, width) = (PI * ((step + end * SIDES / 4) as f64 / (SIDES / 2) as f64 - 0.5)).sin_cos();
            (0..SIDES).map(move |side| {
                let (sine, cosine) = (TAU * side as f64 / SIDES as f64).sin_cos();
                let normal = axis * height + (first * cosine + second * sine) * width;
                (ends[end] + normal * radius, normal)
            })
        };
        self.add_rings(SIDES, (0..2).flat_map(|end| (0..=SIDES / 4).map(move |step| (end, step))).flat_map(ring));
    }

    /// A yarn through crossings, each with the cloth's normal there and the side (1 or -1) that it passes on.
    pub fn add_yarn(&mut self, crossings: &[(Point, Point, f64)], radius: f64) {
        const SIDES: usize = 8;
        const RINGS: usize = 5;
        let place = |ring: usize| {
            let index = (ring / RINGS).min(crossings.len() - 2);
            let from = crossings[index];
            let to = crossings[index + 1];
            let share = ring as f64 / RINGS as f64 - index as f64;
            let normal = from.1.lerp(&to.1, share);
            (
                from.0.lerp(&to.0, share)
                    + normal * (radius * (from.2 + (to.2 - from.2) * (0.5 - 0.5 * (PI * share).cos()))),
                normal,
            )
        };
        let last = RINGS * (crossings.len() - 1);
        let ring = |(ring, width): (usize, f64)| {
            let (centre, normal) = place(ring);
            let along = place((ring + 1).min(last)).0 - place(ring.saturating_sub(1)).0;
            let sideways = along.cross(&normal).try_normalize(0.0).unwrap_or(Point::x());
            let outwards = sideways.cross(&along).try_normalize(0.0).unwrap_or(Point::z());
            (0..SIDES).map(move |side| {
                let (sine, cosine) = (TAU * side as f64 / SIDES as f64).sin_cos();
                let normal = outwards * cosine + sideways * sine;
                (centre + normal * width, normal)
            })
        };
        let closed = |end: usize| ring((end, 0.0));
        self.add_rings(
            SIDES,
            closed(0).chain((0..=last).map(|index| (index, radius)).flat_map(ring)).chain(closed(last)),
        );
    }
}
