//! Wavefront OBJ files.

use super::point::Point;
use super::polygon::{self, MOST_CORNERS};
use crate::error::{Error, Result};
use std::borrow::Cow;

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
    /// Each can be cut into a fan.
    pub faces: Vec<Vec<Corner>>,
    /// The ends of each segment of the lines.
    pub lines: Vec<[usize; 2]>,
}

/// The kinds of line that are read. All others are skipped.
#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    Vertex,
    Normal,
    Uv,
    Face,
    Line,
}

const KEYWORDS: [(&str, Keyword); 5] =
    [("v", Keyword::Vertex), ("vn", Keyword::Normal), ("vt", Keyword::Uv), ("f", Keyword::Face), ("l", Keyword::Line)];

/// A line without its comment, and with the lines that it goes on in after a `\`.
struct Statement<'a> {
    /// Counted from 1.
    line: usize,
    keyword: Keyword,
    /// After the keyword.
    rest: Cow<'a, str>,
}

fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).zip(1..);
    std::iter::from_fn(move || {
        let (keyword, rest, line) = lines.find_map(|(text, line)| {
            let (first, rest) =
                text.split_at(text.find(|c: char| c.is_whitespace() || c == '\\').unwrap_or(text.len()));
            Some((KEYWORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(first))?.1, rest, line))
        })?;
        let mut rest = Cow::Borrowed(rest);
        while rest.ends_with('\\') {
            rest.to_mut().pop();
            rest.to_mut().extend([" ", lines.next().map_or("", |(text, _)| text)]);
        }
        Some(Statement { line, keyword, rest })
    })
}

fn error_at(name: &str, line: usize, problem: &str) -> Error {
    Error::input(format!("{name}, line {line}"), problem)
}

/// The first `N` of some words as numbers, with either decimal mark.
fn leading_numbers<'a, const N: usize>(mut words: impl Iterator<Item = &'a str>) -> Option<[f64; N]> {
    let mut numbers = [0.0; N];
    for number in &mut numbers {
        let word = words.next()?;
        *number = word.parse().or_else(|_| word.replace(',', ".").parse()).ok()?;
    }
    Some(numbers)
}

fn finite<'a, const N: usize>(words: impl Iterator<Item = &'a str>) -> Option<[f64; N]> {
    leading_numbers(words).filter(|numbers| numbers.iter().all(|number| number.is_finite()))
}

/// A number that counts from 1, or back from the last of `count`.
fn index(word: &str, count: usize) -> Option<usize> {
    let number: isize = word.parse().ok()?;
    if number < 0 {
        count.checked_add_signed(number)
    } else {
        number.unsigned_abs().checked_sub(1).filter(|&at| at < count)
    }
}

impl Obj {
    /// A mesh, which needs faces and finite numbers.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let mut obj = Self::default();
        for Statement { line, keyword, rest } in statements(text) {
            let words = rest.split_whitespace();
            let broken = |problem: &str| error_at(name, line, problem);
            match keyword {
                Keyword::Vertex => {
                    obj.vertices.push(finite(words).ok_or_else(|| broken("a vertex needs three finite numbers"))?)
                }
                Keyword::Normal => {
                    obj.normals.push(finite(words).ok_or_else(|| broken("a normal needs three finite numbers"))?)
                }
                Keyword::Uv => {
                    obj.uvs.push(finite(words.chain(["0"])).ok_or_else(|| broken("a UV needs finite numbers"))?)
                }
                Keyword::Face => {
                    let corners: Option<Vec<Corner>> = words.map(|word| obj.corner(word)).collect();
                    let problem = "a face needs three or more of the vertices above it, counted from 1";
                    let corners = corners.filter(|corners| corners.len() >= 3).ok_or_else(|| broken(problem))?;
                    if corners.len() > MOST_CORNERS {
                        return Err(broken("a face is past the limit of 10,000 corners; export triangles"));
                    }
                    obj.add_face(corners);
                }
                Keyword::Line => {
                    let ends: Option<Vec<usize>> = words.map(|word| Some(obj.corner(word)?.vertex)).collect();
                    let ends = ends.ok_or_else(|| broken("a line needs vertices above it, counted from 1"))?;
                    obj.lines.extend(ends.windows(2).map(|pair| [pair[0], pair[1]]));
                }
            }
        }
        if obj.faces.is_empty() { Err(Error::input(name, "there are no faces; give an OBJ mesh")) } else { Ok(obj) }
    }

    /// The vertices alone, as a frame of a recording has them: NaN is allowed, and faces are not looked at.
    pub fn parse_vertices(name: &str, text: &str) -> Result<Vec<Point>> {
        let vertex = |Statement { line, rest, .. }| {
            let problem = "a vertex needs three numbers, as in `v 0.1 0 2`";
            leading_numbers::<3>(rest.split_whitespace()).map(Point::from).ok_or_else(|| error_at(name, line, problem))
        };
        statements(text).filter(|statement| statement.keyword == Keyword::Vertex).map(vertex).collect()
    }

    /// A UV or a normal that the file lacks counts as not given, since exporters leave such numbers behind.
    fn corner(&self, word: &str) -> Option<Corner> {
        let mut parts = word.split('/');
        let vertex = index(parts.next()?, self.vertices.len())?;
        let [uv, normal] = [self.uvs.len(), self.normals.len()].map(|count| index(parts.next()?, count));
        Some(Corner { vertex, uv, normal })
    }

    fn add_face(&mut self, corners: Vec<Corner>) {
        let points: Vec<Point> = corners.iter().map(|corner| self.vertices[corner.vertex].into()).collect();
        match polygon::cut(&points) {
            Some(triangles) => {
                self.faces.extend(triangles.iter().map(|triangle| triangle.map(|corner| corners[corner]).into()))
            }
            None => self.faces.push(corners),
        }
    }

    /// Each face as a fan.
    pub fn triangles(&self) -> impl Iterator<Item = [Corner; 3]> {
        self.faces.iter().flat_map(|face| face[1..].windows(2).map(|pair| [face[0], pair[0], pair[1]]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_and_a_mesh_read_the_same_vertices() {
        let text = "# v 9 9 9\nV 0 0 0#first\n  v 1,5 0 0 1\nvn 0 0 1\nv 0 1e0 0\nf 1 2 3\n";
        let expected = [[0.0, 0.0, 0.0], [1.5, 0.0, 0.0], [0.0, 1.0, 0.0]];
        assert_eq!(Obj::parse("mesh", text).unwrap().vertices, expected);
        assert_eq!(Obj::parse_vertices("frame", text).unwrap(), expected.map(Point::from));
    }

    #[test]
    fn only_a_frame_may_hide_a_vertex_or_have_broken_faces() {
        let text = "v nan nan nan\nf 1 2 3\n";
        assert!(Obj::parse_vertices("frame", text).unwrap()[0].x.is_nan());
        assert!(Obj::parse("mesh", text).unwrap_err().to_string().starts_with("mesh, line 1"));
        assert!(Obj::parse_vertices("frame", "\nv 1 2").unwrap_err().to_string().starts_with("frame, line 2"));
    }
}
