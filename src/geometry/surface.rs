//! A mesh to show.

use super::mesh::{area_vectors, weld};
use super::point::Point;
use std::io::{self, Write};

#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub vertices: Vec<Point>,
    pub triangles: Vec<[usize; 3]>,
    /// For each corner of each triangle, or none.
    pub uvs: Vec<[[f64; 2]; 3]>,
}

/// One at each vertex.
pub(crate) fn unit_normals(vertices: &[Point], triangles: &[[usize; 3]]) -> Vec<Point> {
    area_vectors(vertices, triangles).iter().map(|sum| sum.try_normalize(0.0).unwrap_or(Point::z())).collect()
}

impl Surface {
    pub fn write_obj(&self, out: &mut dyn Write) -> io::Result<()> {
        let (uvs, numbers) = weld(&self.uvs.iter().flatten().map(|&[u, v]| [u, v, 0.0]).collect::<Vec<_>>(), 0.0);
        self.vertices.iter().try_for_each(|at| writeln!(out, "v {:?} {:?} {:?}", at.x, at.y, at.z))?;
        uvs.iter().try_for_each(|[u, v, _]| writeln!(out, "vt {u:.6} {v:.6}"))?;
        unit_normals(&self.vertices, &self.triangles)
            .iter()
            .try_for_each(|normal| writeln!(out, "vn {:.4} {:.4} {:.4}", normal.x, normal.y, normal.z))?;
        for (index, triangle) in self.triangles.iter().enumerate() {
            let [a, b, c] = [0, 1, 2].map(|corner| {
                let uv = numbers.get(3 * index + corner).map(|uv| (uv + 1).to_string()).unwrap_or_default();
                format!("{0}/{uv}/{0}", triangle[corner] + 1)
            });
            writeln!(out, "f {a} {b} {c}")?;
        }
        Ok(())
    }
}
