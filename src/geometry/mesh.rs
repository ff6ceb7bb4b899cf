//! Triangle meshes.

use super::Point;
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an OBJ file's name, or a table of vertices and triangles")]
pub(crate) struct Mesh {
    pub vertices: Vec<[f64; 3]>,
    /// Counted from 0.
    pub triangles: Vec<[usize; 3]>,
}

/// Each with its lower end first.
fn sides(&[a, b, c]: &[usize; 3]) -> [[usize; 2]; 3] {
    [[a, b], [b, c], [c, a]].map(|[from, to]| [from.min(to), from.max(to)])
}

impl Mesh {
    /// A box along the axes, whose last two triangles are its top. Bit `k` of a vertex's number is
    /// set at the high end of axis `k`.
    pub fn cuboid(center: [f64; 3], size: [f64; 3]) -> Self {
        let vertex = |bits: usize| [0, 1, 2].map(|axis| center[axis] + size[axis] * ((bits >> axis & 1) as f64 - 0.5));
        let faces = [[0, 4, 6, 2], [1, 3, 7, 5], [0, 1, 5, 4], [2, 6, 7, 3], [0, 2, 3, 1], [4, 5, 7, 6]];
        Self {
            vertices: (0..8).map(vertex).collect(),
            triangles: faces.iter().flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]]).collect(),
        }
    }

    /// The vertices and faces of an OBJ file. Doubled vertices are merged, and a polygon becomes a fan.
    pub fn from_obj(name: &str, text: &str) -> Result<Self> {
        let (mut mesh, mut numbers, mut known) = (Self::default(), Vec::new(), HashMap::new());
        for (line, number) in text.lines().zip(1..) {
            let broken = |problem: &str| Error::input(format!("{name}, line {number}"), problem);
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            match words.next() {
                Some("v") => {
                    let [Some(x), Some(y), Some(z)] =
                        [(); 3].map(|()| words.next()?.parse::<f64>().ok().filter(|value| value.is_finite()))
                    else {
                        return Err(broken("a vertex needs three finite numbers, with decimal points"));
                    };
                    numbers.push(*known.entry([x, y, z].map(|value| (value + 0.0).to_bits())).or_insert_with(|| {
                        mesh.vertices.push([x, y, z]);
                        mesh.vertices.len() - 1
                    }));
                }
                Some("f") => {
                    let corner = |word: &str| {
                        let index: isize = word.split('/').next()?.parse().ok()?;
                        numbers
                            .get(if index < 0 {
                                numbers.len().checked_add_signed(index)?
                            } else {
                                (index as usize).checked_sub(1)?
                            })
                            .copied()
                    };
                    let corners: Option<Vec<usize>> = words.map(corner).collect();
                    let corners = corners
                        .filter(|corners| corners.len() >= 3)
                        .ok_or_else(|| broken("a face needs three or more of the vertices above it, counted from 1"))?;
                    mesh.triangles.extend(corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]));
                }
                _ => {}
            }
        }
        if mesh.triangles.is_empty() {
            Err(Error::input(name, "there are no faces; give an OBJ mesh"))
        } else {
            Ok(mesh)
        }
    }

    pub fn points(&self) -> Vec<Point> {
        self.vertices.iter().copied().map(Point::from).collect()
    }

    pub fn edges(&self) -> Vec<[usize; 2]> {
        self.triangles.iter().flat_map(sides).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The edges, but for those inside a flat part, which nothing can touch first.
    pub fn creases(&self) -> Vec<[usize; 2]> {
        let (points, mut normals) = (self.points(), BTreeMap::<_, Vec<Point>>::new());
        for triangle @ &[a, b, c] in &self.triangles {
            let Some(normal) = (points[b] - points[a]).cross(&(points[c] - points[a])).try_normalize(0.0) else {
                continue;
            };
            sides(triangle).into_iter().for_each(|side| normals.entry(side).or_default().push(normal));
        }
        let is_flat = |normals: &[Point]| matches!(normals, [first, second] if first.dot(second) > 1.0 - 1e-12);
        normals.into_iter().filter(|(_, normals)| !is_flat(normals)).map(|(edge, _)| edge).collect()
    }
}
