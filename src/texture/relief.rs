//! A fine mesh that is raised where a bitmap has fibre, and rides on the coarse one that it came from.

use super::collapse::PatternOptions;
use super::subdivide::{Face, Lattice, Place, Rider};
use crate::error::{Error, Result};
use crate::files::{Bitmap, read_text};
use crate::geometry::{Bounds, Obj, Point, Surface, miswound, weld};
use crate::scene::Scene;
use crate::work::check_memory;
use std::path::Path;

/// Before flat parts are merged.
const MOST_TRIANGLES: f64 = 2e7;
/// The most that each takes while the relief is made, or a picture of it.
const TRIANGLE_BYTES: f64 = 600.0;
/// Cells of the lattice along one pixel of the bitmap.
const PIXEL: f64 = 2.0;
const LARGEST_BITMAP: f64 = 2048.0;
/// Vertices are kept in single precision.
const LARGEST_LENGTH: f64 = 1e12;

/// How a [`Relief`] is made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReliefOptions {
    /// How often each face is cut in four. Default: 4.
    pub levels: u32,
    /// How far fibre is raised, in the mesh's unit. Default: half of a pixel's side.
    pub height: Option<f64>,
    /// How the bitmap grows from the sample.
    pub pattern: PatternOptions,
}

impl Default for ReliefOptions {
    fn default() -> Self {
        Self { levels: 4, height: None, pattern: PatternOptions::default() }
    }
}

/// A corrugated mesh. Vertices on the coarse mesh's edges stay where they are.
#[derive(Clone, Debug)]
pub struct Relief {
    riders: Vec<Rider>,
    vertices: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
    uvs: Vec<[[f64; 2]; 3]>,
    coarse_triangles: Vec<[usize; 3]>,
    /// The coarse nodes and their normals, as they were last given.
    coarse: Vec<[Point; 2]>,
}

/// Sets each node's normal.
fn find_normals(nodes: &mut [[Point; 2]], triangles: &[[usize; 3]]) {
    nodes.iter_mut().for_each(|[_, normal]| normal.fill(0.0));
    for triangle in triangles {
        let [a, b, c] = triangle.map(|node| nodes[node][0]);
        triangle.iter().for_each(|&node| nodes[node][1] += (b - a).cross(&(c - a)));
    }
    nodes.iter_mut().for_each(|[_, normal]| *normal = normal.try_normalize(0.0).unwrap_or_default());
}

/// Refuses what some coarse `triangles` would become, if it is past the limit or the memory.
fn check_size(triangles: usize, levels: u32) -> Result<()> {
    let most_levels = (MOST_TRIANGLES / triangles as f64).log(4.0).floor().max(0.0) as u32;
    if levels > most_levels {
        let problem = format!("{levels} would pass the limit of 20 million triangles; this mesh allows {most_levels}");
        return Err(Error::input("levels", problem));
    }
    let fine = triangles << (2 * levels);
    check_memory(TRIANGLE_BYTES * fine as f64, || format!("a relief of {fine} triangles"), "use fewer levels")
        .map_err(|problem| Error::input("levels", problem))
}

impl Rider {
    fn on(&self, coarse: &[[Point; 2]]) -> Point {
        let mix = |part: usize| {
            self.nodes.iter().zip(self.weights).map(|(&node, weight)| coarse[node][part] * weight).sum::<Point>()
        };
        mix(0) + mix(1).try_normalize(0.0).unwrap_or_default() * self.height
    }
}

impl Relief {
    /// Corrugates an OBJ mesh of quads and triangles.
    ///
    /// # Errors
    /// If the file is broken, the result would pass 20 million triangles, or no bitmap is found.
    pub fn of_mesh(path: impl AsRef<Path>, sample: &Bitmap, options: &ReliefOptions) -> Result<Self> {
        let obj = Obj::parse(&path.as_ref().display().to_string(), &read_text(path.as_ref())?)?;
        let (points, numbers) = weld(&obj.vertices, 0.0);
        let has_uvs = obj.faces.iter().flatten().all(|corner| corner.uv.is_some());
        let split = |face: &Vec<_>| {
            if face.len() <= 4 {
                vec![face.clone()]
            } else {
                face[1..].windows(2).map(|pair| vec![face[0], pair[0], pair[1]]).collect()
            }
        };
        let faces = obj.faces.iter().flat_map(split).map(|corners| Face {
            nodes: corners.iter().map(|corner| numbers[corner.vertex]).collect(),
            normals: corners
                .iter()
                .filter_map(|corner| Point::from(obj.normals[corner.normal?]).try_normalize(0.0))
                .collect(),
            uvs: corners.iter().filter_map(|corner| Some(obj.uvs[corner.uv.filter(|_| has_uvs)?])).collect(),
        });
        let mut faces: Vec<Face> = faces.collect();
        for index in miswound(&faces.iter().map(|face| &face.nodes).collect::<Vec<_>>()) {
            let Face { nodes, normals, uvs } = &mut faces[index];
            nodes.reverse();
            uvs.reverse();
            // They may have been turned over with it.
            normals.clear();
        }
        Self::new(points.into_iter().map(Point::from).collect(), faces, sample, options)
    }

    /// Corrugates a scene's cloth, to [`ride`](Relief::ride) on it.
    ///
    /// # Errors
    /// As [`Relief::of_mesh`].
    pub fn of_scene(scene: &Scene, sample: &Bitmap, options: &ReliefOptions) -> Result<Self> {
        check_size(scene.triangles().len(), options.levels)?;
        let (spec, uvs) = (&scene.spec, scene.spec.topology().uvs());
        let faces = if let Some(grid) = spec.topology().grid() {
            // A cloth that lies level is raised on its upper side.
            let faces_down = spec.pose().down.cross(&spec.pose().across).z < -0.1;
            let spans = if faces_down { [[0, 0], [0, 1], [1, 1], [1, 0]] } else { [[0, 0], [1, 0], [1, 1], [0, 1]] };
            let face = |place| {
                let nodes = spans.map(|span| grid.beside(place, span)).into_iter().collect::<Option<Vec<_>>>()?;
                Some(Face { uvs: nodes.iter().map(|&node| grid.uv(node)).collect(), normals: Vec::new(), nodes })
            };
            grid.places().filter_map(face).collect()
        } else {
            let face = |(index, nodes): (usize, [usize; 3])| Face {
                nodes: nodes.into(),
                normals: Vec::new(),
                uvs: uvs.get(index).map(|uvs| uvs.to_vec()).unwrap_or_default(),
            };
            spec.topology().triangles().into_iter().enumerate().map(face).collect()
        };
        Self::new(spec.rest_points(&spec.pose()), faces, sample, options)
    }

    fn new(points: Vec<Point>, mut faces: Vec<Face>, sample: &Bitmap, options: &ReliefOptions) -> Result<Self> {
        let fan =
            |face: &Face| face.nodes[1..].windows(2).map(|pair| [face.nodes[0], pair[0], pair[1]]).collect::<Vec<_>>();
        let coarse_triangles: Vec<[usize; 3]> = faces.iter().flat_map(fan).collect();
        check_size(coarse_triangles.len(), options.levels)?;
        if !options.height.is_none_or(|height| height.abs() < LARGEST_LENGTH) {
            return Err(Error::input("height", format!("must be a number within ±{LARGEST_LENGTH:e}")));
        }
        if !points.iter().all(|point| point.amax() < LARGEST_LENGTH) {
            return Err(Error::input("mesh", format!("has coordinates beyond ±{LARGEST_LENGTH:e}; scale it down")));
        }
        let mut coarse: Vec<[Point; 2]> = points.iter().map(|&point| [point; 2]).collect();
        find_normals(&mut coarse, &coarse_triangles);
        for face in faces.iter_mut().filter(|face| face.normals.len() != face.nodes.len()) {
            face.normals = face.nodes.iter().map(|&node| coarse[node][1]).collect();
        }
        let (cells, span) = (1u32 << options.levels, |[a, b, c]: [Point; 3]| (b - a).cross(&(c - a)).norm());
        let mean_side = |doubled_areas: f64| (doubled_areas / coarse_triangles.len() as f64).sqrt();
        let cell = mean_side(coarse_triangles.iter().map(|nodes| span(nodes.map(|node| points[node]))).sum())
            / f64::from(cells);

        // With UVs, one bitmap lies over the whole pattern. Without, each face takes a square of it.
        let flat = |uv: &[f64; 2]| Point::new(uv[0], -uv[1], 0.0);
        let uv_areas = faces.iter().flat_map(|face| {
            face.uvs.windows(2).skip(1).map(|pair| span([&face.uvs[0], &pair[0], &pair[1]].map(flat)))
        });
        let (uv_pixel, pattern) = (
            PIXEL * mean_side(uv_areas.sum()) / f64::from(cells),
            Bounds::around(faces.iter().flat_map(|face| &face.uvs).map(flat)),
        );
        let squares = (faces.len() as f64).sqrt().ceil() as usize;
        let pixel = |face: usize, place: Place, weights| -> [f64; 2] {
            if uv_pixel > 0.0 {
                return ((flat(&faces[face].uv(weights)) - pattern.low) / uv_pixel).xy().into();
            }
            [(face % squares, place[0]), (face / squares, place[1])]
                .map(|(square, steps)| (square * cells as usize + steps as usize) as f64 / PIXEL)
        };
        let size = if uv_pixel > 0.0 {
            ((pattern.high - pattern.low) / uv_pixel).xy().into()
        } else {
            [squares as f64 * f64::from(cells) / PIXEL; 2]
        };
        let bitmap = sample.generate(
            size.map(|side: f64| (side - 1e-6).ceil().clamp(1.0, LARGEST_BITMAP) as usize),
            &options.pattern,
        )?;
        let raised = options.height.unwrap_or(0.5 * PIXEL * cell);
        let height = |face, place, weights| {
            raised * f64::from(bitmap.at(pixel(face, place, weights).map(|place| (place + 0.1 / PIXEL) as usize)))
        };
        let cut =
            Lattice { points: &points, faces: &faces, cells, height, tolerance: 0.02 * raised.abs().max(1e-6 * cell) }
                .cut();
        Ok(Self {
            vertices: cut.vertices.iter().map(|vertex| vertex.cast().into()).collect(),
            triangles: cut.triangles.iter().map(|triangle| triangle.map(|vertex| vertex as u32)).collect(),
            riders: cut.riders,
            uvs: cut.uvs,
            coarse_triangles,
            coarse,
        })
    }

    /// In the mesh's unit.
    pub fn vertices(&self) -> &[[f32; 3]] {
        &self.vertices
    }

    /// Numbers of [`Relief::vertices`].
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.triangles
    }

    pub(crate) fn check_nodes(&self, nodes: usize) -> Result<()> {
        let problem = || format!("was made for {} nodes, and the cloth has {nodes}", self.coarse.len());
        if nodes == self.coarse.len() { Ok(()) } else { Err(Error::input("relief", problem())) }
    }

    /// Moves the vertices with the coarse mesh's, such as [`Cloth::vertices`](crate::Cloth::vertices). It allocates nothing.
    ///
    /// # Errors
    /// If their number is not the coarse mesh's.
    pub fn ride(&mut self, nodes: &[[f32; 3]]) -> Result<()> {
        self.check_nodes(nodes.len())?;
        self.coarse.iter_mut().zip(nodes).for_each(|([at, _], node)| *at = node.map(f64::from).into());
        find_normals(&mut self.coarse, &self.coarse_triangles);
        self.vertices
            .iter_mut()
            .zip(&self.riders)
            .for_each(|(vertex, rider)| *vertex = rider.on(&self.coarse).cast().into());
        Ok(())
    }

    pub(crate) fn surface(&self) -> Surface {
        Surface {
            vertices: self.vertices.iter().map(|vertex| vertex.map(f64::from).into()).collect(),
            triangles: self.triangles.iter().map(|triangle| triangle.map(|vertex| vertex as usize)).collect(),
            uvs: self.uvs.clone(),
        }
    }

    pub(crate) fn vertices_on(&self, nodes: &[Point]) -> Vec<Point> {
        let mut coarse: Vec<[Point; 2]> = nodes.iter().map(|&node| [node; 2]).collect();
        find_normals(&mut coarse, &self.coarse_triangles);
        self.riders.iter().map(|rider| rider.on(&coarse)).collect()
    }
}
