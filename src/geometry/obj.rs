//! Wavefront OBJ files.

use crate::{Error, Result};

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
                    obj.faces.push(corners.filter(|corners| corners.len() >= 3).ok_or_else(|| broken(problem))?);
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

    /// Each face as a fan.
    pub fn triangles(&self) -> impl Iterator<Item = [Corner; 3]> {
        self.faces.iter().flat_map(|face| face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]))
    }
}
