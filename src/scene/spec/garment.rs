//! A cloth of any shape, from a mesh that is repaired as it is read.

use crate::error::Result;
use crate::geometry::{Bounds, Obj, Point, miswound, triangles_of_sides, weld};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// Vertices that are closer than this share of the garment's size are one.
const DOUBLED: f64 = 1e-7;
/// A triangle that is lower than this share of its longest side has no area.
const FLAT: f64 = 1e-5;
/// A garment that is larger (m) is likely to be in another unit.
const LARGEST_LIKELY: f64 = 20.0;
const MOST_TRIANGLES: usize = 2_000_000;

/// A mesh as it was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an OBJ file's name, or a table of vertices, triangles and uvs")]
pub(in crate::scene) struct Written {
    pub vertices: Vec<[f64; 3]>,
    pub triangles: Vec<[usize; 3]>,
    /// One for each corner of each triangle.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uvs: Vec<[[f64; 2]; 3]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub(crate) struct Garment {
    written: Written,
    pub points: Vec<Point>,
    /// All wound the same way, where the surface allows it.
    pub triangles: Vec<[usize; 3]>,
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
        let uvs = obj.triangles().map(|[a, b, c]| Some([a.uv?, b.uv?, c.uv?].map(|uv| obj.uvs[uv])));
        Ok(Self {
            uvs: uvs.collect::<Option<_>>().unwrap_or_default(),
            triangles: obj.triangles().map(|corners| corners.map(|corner| corner.vertex)).collect(),
            vertices: obj.vertices,
        })
    }

    fn check(&self) -> Result<(), &'static str> {
        let mut numbers = self.vertices.as_flattened().iter().chain(self.uvs.as_flattened().as_flattened());
        if self.triangles.len() > MOST_TRIANGLES {
            Err("is past the limit of 2 million triangles; decimate it")
        } else if self.triangles.iter().flatten().any(|&corner| corner >= self.vertices.len()) {
            Err("needs triangles of its own vertices, counted from 0")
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
        }
        let sharing = triangles_of_sides(&self.triangles);
        self.note(
            sharing.values().filter(|shared| shared.len() > 2).count(),
            "edges that join three or more faces fold freely",
        );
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
        let (mut seen, mut kept, mut area) = (HashSet::new(), Vec::new(), 0.0);
        for (index, triangle) in written.triangles.iter().enumerate() {
            let mut corners = triangle.map(|corner| numbers[corner]);
            let [a, b, c] = corners.map(|corner| Point::from(welded[corner]));
            let (twice_area, longest) =
                ((b - a).cross(&(c - a)).norm(), (b - a).norm().max((c - a).norm()).max((c - b).norm()));
            corners.sort_unstable();
            if twice_area > FLAT * longest * longest && seen.insert(corners) {
                kept.push(index);
                area += twice_area / 2.0;
            }
        }
        if kept.is_empty() {
            return Err("has no face with an area");
        }
        let used: std::collections::BTreeSet<usize> = seen.into_iter().flatten().collect();
        let mut node_of = vec![None; welded.len()];
        used.iter().enumerate().for_each(|(node, &vertex)| node_of[vertex] = Some(node));
        let nodes: Vec<Option<usize>> = numbers.iter().map(|&number| node_of[number]).collect();
        let mut garment = Self {
            points: used.iter().map(|&vertex| Point::from(welded[vertex])).collect(),
            triangles: kept
                .iter()
                .map(|&index| written.triangles[index].map(|corner| nodes[corner].unwrap_or_default()))
                .collect(),
            uvs: kept.iter().filter_map(|&index| written.uvs.get(index).copied()).collect(),
            pitch: (2.0 * area / kept.len() as f64).sqrt(),
            warnings: Vec::new(),
            nodes,
            written,
        };
        garment.note(numbers.len() - welded.len(), "doubled vertices were merged");
        garment.note(garment.written.triangles.len() - kept.len(), "faces without area, or doubled, were dropped");
        garment.note(welded.len() - used.len(), "vertices that no face uses were dropped");
        garment.orient();
        let across = (bounds.high - bounds.low).max();
        garment.warnings.extend(
            (across > LARGEST_LIKELY)
                .then(|| format!("cloth.mesh: it is {across:.0} m across; is the file in metres?")),
        );
        let has_grain =
            |&(triangle, &uvs): &(&[usize; 3], _)| warp_of(triangle.map(|node| garment.points[node]), uvs).is_some();
        let with_grain = garment.triangles.iter().zip(&garment.uvs).filter(has_grain).count();
        garment.note(kept.len() - with_grain, "faces without UVs get a warp that runs downwards");
        Ok(garment)
    }
}

impl From<Garment> for Written {
    fn from(garment: Garment) -> Self {
        garment.written
    }
}
