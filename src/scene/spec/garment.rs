//! A cloth of any shape, from a mesh that is repaired as it is read.

use super::seams::{Face, close_slits, ease, groups, stitches};
use crate::error::{Error, Result};
use crate::geometry::{Bounds, Obj, Point, miswound, sides, triangles_of_sides, weld};
use crate::numbers::number;
use crate::work::check_memory;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};

/// Vertices that are closer than this share of the garment's size are one.
const DOUBLED: f64 = 1e-7;
/// A garment that is larger (m) is likely to be in another unit.
pub(super) const LARGEST_LIKELY: f64 = 20.0;
const NOTABLE_STRAIN: f64 = 0.02;
const MOST_TRIANGLES: usize = 2_000_000;
const TOO_MANY: &str = "is past the limit of 2 million triangles; decimate it";
/// The most that each takes while a scene is read.
const TRIANGLE_BYTES: f64 = 1400.0;

/// A mesh as it was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an OBJ file's name, or a table of vertices, triangles and uvs")]
pub(in crate::scene) struct Written {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[usize; 3]>,
    /// One for each corner of each triangle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uvs: Vec<[[f64; 2]; 3]>,
    /// Pairs of vertices that are sewn together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seams: Vec<[usize; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) struct Garment {
    written: Written,
    pub points: Vec<Point>,
    /// All wound the same way, where the surface allows it.
    pub triangles: Vec<[usize; 3]>,
    /// The corners of each triangle as it was cut, before its seams were closed. Empty if it has none.
    pub unsewn: Vec<[Point; 3]>,
    /// Whether its seams are closed, and the rest of it is still as it was cut.
    pub(super) needs_easing: bool,
    /// Empty if the mesh has none.
    pub uvs: Vec<[[f64; 2]; 3]>,
    /// The node that each given vertex has become.
    pub nodes: Vec<Option<usize>>,
    /// The side (m) of a square with the area of two mean triangles.
    pub pitch: f64,
    /// What was repaired or assumed.
    pub warnings: Vec<String>,
}

impl Written {
    pub fn from_obj(name: &str, text: &str) -> Result<Self> {
        let obj = Obj::parse(name, text)?;
        let count = obj.triangles().count();
        if count > MOST_TRIANGLES {
            return Err(Error::input(name, TOO_MANY));
        }
        check_memory(TRIANGLE_BYTES * count as f64, || format!("a garment of {count} triangles"), "decimate it")
            .map_err(|problem| Error::input(name, problem))?;
        let uvs = obj.triangles().map(|[a, b, c]| Some([a.uv?, b.uv?, c.uv?].map(|uv| obj.uvs[uv])));
        Ok(Self {
            uvs: uvs.collect::<Option<_>>().unwrap_or_default(),
            triangles: obj.triangles().map(|corners| corners.map(|corner| corner.vertex)).collect(),
            vertices: obj.vertices,
            seams: obj.lines,
        })
    }

    fn check(&self) -> Result<(), &'static str> {
        let mut numbers = self.vertices.as_flattened().iter().chain(self.uvs.as_flattened().as_flattened());
        if self.triangles.len() > MOST_TRIANGLES {
            Err(TOO_MANY)
        } else if self.triangles.iter().flatten().any(|&corner| corner >= self.vertices.len()) {
            Err("needs triangles of its own vertices, counted from 0")
        } else if self.seams.iter().flatten().any(|&end| end >= self.vertices.len()) {
            Err("needs seams between its own vertices, counted from 0")
        } else if !self.uvs.is_empty() && self.uvs.len() != self.triangles.len() {
            Err("needs three `uvs` for each triangle, or none")
        } else if !numbers.all(|number| number.abs() < 1e9) {
            Err("holds a number that is not finite, or far too large for metres")
        } else {
            Ok(())
        }
    }
}

/// The direction in which V grows, unless the UVs have no area.
pub(super) fn warp_of([a, b, c]: [Point; 3], uvs: [[f64; 2]; 3]) -> Option<Point> {
    let [[u1, v1], [u2, v2]] = [1, 2].map(|corner| [0, 1].map(|axis| uvs[corner][axis] - uvs[0][axis]));
    ((u1 * v2 - u2 * v1).abs() > 1e-9 * u1.hypot(v1) * u2.hypot(v2)).then(|| (c - a) * u1 - (b - a) * u2)
}

impl Garment {
    fn orient(&mut self) {
        for index in miswound(&self.triangles) {
            self.triangles[index].swap(1, 2);
            self.uvs.get_mut(index).into_iter().for_each(|uvs| uvs.swap(1, 2));
            self.unsewn.get_mut(index).into_iter().for_each(|corners| corners.swap(1, 2));
        }
        let sharing = triangles_of_sides(&self.triangles);
        self.note(
            sharing.values().filter(|shared| shared.len() > 2).count(),
            "edges that join three or more faces fold freely",
        );
    }

    /// For each node, the first node of the piece that it is in.
    pub fn pieces(&self) -> Vec<usize> {
        groups(self.points.len(), self.triangles.iter().flat_map(sides))
    }

    /// Draws the cloth after its seams, but for the nodes that are `held`.
    pub(super) fn ease_seams(&mut self, held: &[bool]) {
        let strain = ease(&mut self.points, &self.triangles, &self.unsewn, held);
        self.needs_easing = false;
        self.warnings.extend((strain > NOTABLE_STRAIN).then(|| {
            let (percent, cure) =
                (number(100.0 * strain, 2), "move the panels closer, or set cloth.start = \"settled\"");
            format!("cloth.mesh: its seams stretch it by up to {percent}% at the start, so it snaps; {cure}")
        }));
    }

    /// Of its size and its grain.
    fn note_doubts(&mut self, across: f64) {
        self.warnings.extend(
            (across > LARGEST_LIKELY)
                .then(|| format!("cloth.mesh: it is {across:.0} m across; is the file in metres?")),
        );
        let has_grain =
            |&(triangle, &uvs): &(&[usize; 3], _)| warp_of(triangle.map(|node| self.points[node]), uvs).is_some();
        let with_grain = self.triangles.iter().zip(&self.uvs).filter(has_grain).count();
        self.note(self.triangles.len() - with_grain, "faces without UVs get a warp that runs downwards");
    }

    fn note(&mut self, count: usize, what: &str) {
        self.warnings.extend((count > 0).then(|| format!("cloth.mesh: {what} ({count})")));
    }
}

impl TryFrom<Written> for Garment {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, &'static str> {
        written.check()?;
        let bounds = Bounds::around(written.vertices.iter().copied().map(Point::from));
        let (welded, numbers) = weld(&written.vertices, DOUBLED * (bounds.high - bounds.low).max().max(0.0));
        let welded: Vec<Point> = welded.into_iter().map(Point::from).collect();
        let face = |(index, triangle): (usize, &[usize; 3])| Face {
            corners: triangle.map(|corner| numbers[corner]),
            uvs: written.uvs.get(index).copied(),
        };
        let (faces, flat): (Vec<Face>, Vec<Face>) =
            written.triangles.iter().enumerate().map(face).partition(|face| face.area(&welded) > 0.0);
        let whole = distinct(faces, |vertex| vertex);
        let dropped = written.triangles.len() - whole.len();
        let faces = close_slits(whole, &flat, &welded);
        let unused = welded.len() - faces.iter().flat_map(|face| face.corners).collect::<HashSet<_>>().len();

        // The vertices of a stitch become one node, half way between them.
        let stitches = stitches(written.seams.iter().map(|seam| seam.map(|end| numbers[end])), &faces);
        let sewn = groups(welded.len(), stitches.iter().copied());
        let faces = distinct(faces, |vertex| sewn[vertex]);
        if faces.is_empty() {
            return Err("has no face with an area");
        }
        let mut members = BTreeMap::<usize, Vec<Point>>::new();
        faces.iter().flat_map(|face| face.corners).for_each(|vertex| _ = members.entry(sewn[vertex]).or_default());
        for (group, &point) in sewn.iter().zip(&welded) {
            members.get_mut(group).into_iter().for_each(|points| points.push(point));
        }
        let mut node_of = vec![None; welded.len()];
        members.keys().enumerate().for_each(|(node, &group)| node_of[group] = Some(node));
        let node = |vertex: usize| node_of[sewn[vertex]];
        let area: f64 = faces.iter().map(|face| face.area(&welded)).sum();
        let unsewn =
            faces.iter().filter(|_| !stitches.is_empty()).map(|face| face.corners.map(|vertex| welded[vertex]));
        let mut garment = Self {
            points: members.values().map(|points| points.iter().sum::<Point>() / points.len() as f64).collect(),
            triangles: faces.iter().map(|face| face.corners.map(|vertex| node(vertex).unwrap_or_default())).collect(),
            unsewn: unsewn.collect(),
            needs_easing: !stitches.is_empty(),
            uvs: faces.iter().filter_map(|face| face.uvs).collect(),
            pitch: (2.0 * area / faces.len() as f64).sqrt(),
            warnings: Vec::new(),
            nodes: numbers.iter().map(|&vertex| node(vertex)).collect(),
            written,
        };
        garment.note(numbers.len() - welded.len(), "doubled vertices were merged");
        garment.note(dropped, "faces without area, or doubled, were dropped");
        garment.note(unused, "vertices that no face uses were dropped");
        garment
            .note(garment.written.seams.len() - stitches.len(), "lines that join no rim to another face are not sewn");
        garment.orient();
        garment.note_doubts((bounds.high - bounds.low).max());
        Ok(garment)
    }
}

/// The first of the faces that have the same nodes, if those are three. `node` gives that of a vertex.
fn distinct(mut faces: Vec<Face>, node: impl Fn(usize) -> usize) -> Vec<Face> {
    let mut seen = HashSet::new();
    faces.retain(|face| {
        let mut nodes = face.corners.map(&node);
        nodes.sort_unstable();
        nodes[0] != nodes[1] && nodes[1] != nodes[2] && seen.insert(nodes)
    });
    faces
}

impl From<Garment> for Written {
    fn from(garment: Garment) -> Self {
        garment.written
    }
}
