//! Wavefront OBJ files.

use super::point::Point;
use crate::error::{Error, Result};

/// A face's corner. All numbers count from 0.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Corner {
    pub vertex: usize,
    pub uv: Option<usize>,
    pub normal: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Obj {
    pub vertices: Vec<[f64; 3]>,
    pub uvs: Vec<[f64; 2]>,
    pub normals: Vec<[f64; 3]>,
    /// All are convex.
    pub faces: Vec<Vec<Corner>>,
}

/// The first `N` of some words as numbers, with either decimal mark.
pub(crate) fn leading_numbers<'a, const N: usize>(words: impl Iterator<Item = &'a str>) -> Option<[f64; N]> {
    words.take(N).map_while(|word| word.replace(',', ".").parse().ok()).collect::<Vec<f64>>().try_into().ok()
}

fn finite<'a, const N: usize>(words: impl Iterator<Item = &'a str>) -> Option<[f64; N]> {
    leading_numbers(words).filter(|numbers| numbers.iter().all(|number| number.is_finite()))
}

/// A number that counts from 1, or back from the last of `count`.
fn index(word: &str, count: usize) -> Option<usize> {
    let number: isize = word.parse().ok()?;
    count.checked_add_signed(if number < 0 { number } else { number - 1 - count as isize }).filter(|&at| at < count)
}

impl Obj {
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let mut obj = Self::default();
        for (line, number) in text.lines().zip(1..) {
            let broken = |problem: &str| Error::input(format!("{name}, line {number}"), problem);
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            match words.next().map(str::to_lowercase).as_deref() {
                Some("v") => {
                    obj.vertices.push(finite(words).ok_or_else(|| broken("a vertex needs three finite numbers"))?)
                }
                Some("vn") => {
                    obj.normals.push(finite(words).ok_or_else(|| broken("a normal needs three finite numbers"))?)
                }
                Some("vt") => {
                    obj.uvs.push(finite(words.chain(["0"])).ok_or_else(|| broken("a UV needs finite numbers"))?)
                }
                Some("f") => {
                    let corners: Option<Vec<Corner>> = words.map(|word| obj.corner(word)).collect();
                    let problem = "a face needs three or more of the vertices above it, counted from 1";
                    obj.add_face(corners.filter(|corners| corners.len() >= 3).ok_or_else(|| broken(problem))?);
                }
                _ => {}
            }
        }
        if obj.faces.is_empty() { Err(Error::input(name, "there are no faces; give an OBJ mesh")) } else { Ok(obj) }
    }

    /// A UV or a normal that the file lacks counts as not given, since exporters leave such numbers behind.
    fn corner(&self, word: &str) -> Option<Corner> {
        let mut parts = word.split('/');
        let vertex = index(parts.next()?, self.vertices.len())?;
        let [uv, normal] = [self.uvs.len(), self.normals.len()].map(|count| index(parts.next()?, count));
        Some(Corner { vertex, uv, normal })
    }

    /// One with a hollow is cut into triangles.
    fn add_face(&mut self, corners: Vec<Corner>) {
        let at = |corner: usize| Point::from(self.vertices[corners[corner % corners.len()].vertex]);
        let turn = |[a, b, c]: [usize; 3]| (at(b) - at(a)).cross(&(at(c) - at(b)));
        let normal: Point = (2..corners.len()).map(|last| turn([0, last - 1, last])).sum();
        let mut cut: Vec<usize> = Vec::new();
        if (0..corners.len())
            .any(|first| turn([first, first + 1, first + 2]).dot(&normal) < -1e-6 * normal.norm_squared())
        {
            let flat = (0..corners.len()).map(|corner| [1, 2].map(|axis| at(corner)[(normal.iamax() + axis) % 3]));
            earcut::Earcut::new().earcut(flat, &[], &mut cut);
        }
        if cut.is_empty() {
            return self.faces.push(corners);
        }
        let wound = |&[a, b, c]: &[usize; 3]| if turn([a, b, c]).dot(&normal) < 0.0 { [a, c, b] } else { [a, b, c] };
        let triangles: Vec<_> = cut.as_chunks().0.iter().map(wound).collect();
        self.faces.extend(triangles.into_iter().map(|triangle| triangle.map(|corner| corners[corner]).into()));
    }

    /// Each face as a fan.
    pub fn triangles(&self) -> impl Iterator<Item = [Corner; 3]> {
        self.faces.iter().flat_map(|face| face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]))
    }
}
