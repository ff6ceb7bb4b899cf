//! Where a garment's faces hang together: the seams that its file asks for, the slits that flat faces would leave, and its pieces.

use crate::geometry::{Point, sides, triangles_of_sides};
use std::collections::{BTreeMap, HashMap, HashSet};

/// A triangle that is lower than this share of its longest side has no area.
const FLAT: f64 = 1e-5;
/// Seams are eased until no side has this strain, or until sides have been shortened this often.
const EASED: f64 = 1e-6;
const MOST_EASING: usize = 30_000_000;

/// A triangle of a garment that is being mended.
#[derive(Clone, Copy)]
pub(super) struct Face {
    pub corners: [usize; 3],
    pub uvs: Option<[[f64; 2]; 3]>,
}

impl Face {
    /// m²; 0 if it is flat.
    pub fn area(&self, points: &[Point]) -> f64 {
        let [a, b, c] = self.corners.map(|corner| points[corner]);
        let (twice, longest) = ((b - a).cross(&(c - a)).norm(), (b - a).norm().max((c - a).norm()).max((c - b).norm()));
        if twice > FLAT * longest * longest { twice / 2.0 } else { 0.0 }
    }

    /// The two parts either side of the vertex `middle`, which lies on the side that starts at its corner `from`.
    fn split(self, from: usize, middle: usize, points: &[Point]) -> [Self; 2] {
        let to = (from + 1) % 3;
        let [start, end] = [from, to].map(|corner| points[self.corners[corner]]);
        let share = (points[middle] - start).norm() / (end - start).norm();
        [from, to].map(|moved| {
            let mut part = self;
            part.corners[moved] = middle;
            if let Some(uvs) = &mut part.uvs {
                uvs[moved] = [0, 1].map(|axis| uvs[from][axis] + share * (uvs[to][axis] - uvs[from][axis]));
            }
            part
        })
    }
}

fn owners(faces: &[Face]) -> BTreeMap<[usize; 2], Vec<usize>> {
    triangles_of_sides(&faces.iter().map(|face| face.corners).collect::<Vec<_>>())
}

/// A `flat` face may be all that ties the vertex in its middle to the face along its longest side, as when a
/// polygon was cut into a fan. That face is then split at the vertex.
pub(super) fn close_slits(faces: Vec<Face>, flat: &[Face], points: &[Point]) -> Vec<Face> {
    if flat.is_empty() {
        return faces;
    }
    let (owners, used) = (owners(&faces), faces.iter().flat_map(|face| face.corners).collect::<HashSet<_>>());
    let middle = |face: &Face| {
        let length = |&[from, to]: &[usize; 2]| (points[to] - points[from]).norm();
        let longest = sides(&face.corners).into_iter().max_by(|a, b| length(a).total_cmp(&length(b)))?;
        let middle = face.corners.into_iter().find(|corner| !longest.contains(corner))?;
        let is_within = longest.iter().all(|&end| length(&[end, middle]) > 100.0 * FLAT * length(&longest));
        (is_within && used.contains(&middle) && owners.get(&longest).is_none_or(|faces| faces.len() == 1))
            .then_some((longest, middle))
    };
    let mut middles: HashMap<[usize; 2], usize> = flat.iter().filter_map(middle).collect();
    let (mut waiting, mut closed): (Vec<Face>, _) = (faces.into_iter().rev().collect(), Vec::new());
    while let Some(face) = waiting.pop() {
        let slit = sides(&face.corners).iter().enumerate().find_map(|(from, side)| Some((from, middles.remove(side)?)));
        match slit.map(|(from, middle)| face.split(from, middle, points)) {
            Some(parts) if parts.iter().all(|part| part.area(points) > 0.0) => waiting.extend(parts),
            _ => closed.push(face),
        }
    }
    closed
}

/// For each of `count` things, the lowest of those that the `links` join it to.
pub(super) fn groups(count: usize, links: impl Iterator<Item = [usize; 2]>) -> Vec<usize> {
    let mut neighbours = vec![Vec::new(); count];
    for [first, second] in links {
        neighbours[first].push(second);
        neighbours[second].push(first);
    }
    let mut lowest: Vec<usize> = (0..count).collect();
    for first in 0..count {
        let mut waiting = std::mem::take(&mut neighbours[first]);
        while let Some(next) = waiting.pop() {
            lowest[next] = first;
            waiting.append(&mut neighbours[next]);
        }
    }
    lowest
}

/// Those of the `lines` that are stitches. They join two vertices of the `faces`, of which one is on a
/// rim, and they are no face's side. The others only draw something.
pub(super) fn stitches(lines: impl Iterator<Item = [usize; 2]>, faces: &[Face]) -> Vec<[usize; 2]> {
    let mut lines = lines.map(|[a, b]| [a.min(b), a.max(b)]).filter(|[a, b]| a != b).peekable();
    if lines.peek().is_none() {
        return Vec::new();
    }
    let owners = owners(faces);
    let used: HashSet<usize> = owners.keys().flatten().copied().collect();
    let on_rim: HashSet<usize> =
        owners.iter().filter(|(_, faces)| faces.len() == 1).flat_map(|(side, _)| *side).collect();
    let is_stitch = |line: &[usize; 2]| {
        line.iter().all(|end| used.contains(end))
            && line.iter().any(|end| on_rim.contains(end))
            && !owners.contains_key(line)
    };
    lines.filter(is_stitch).collect()
}

/// Draws the cloth after its closed seams, so that it does not start with the faces along them torn wide. `points` are
/// the nodes, and `unsewn` has each triangle as it was cut. Nodes that are `held` stay. Returns the largest strain that is left.
pub(super) fn ease(points: &mut [Point], triangles: &[[usize; 3]], unsewn: &[[Point; 3]], held: &[bool]) -> f64 {
    let mut lengths = BTreeMap::new();
    for (triangle, corners) in triangles.iter().zip(unsewn) {
        for (from, side) in sides(triangle).into_iter().enumerate() {
            // The two sides of a seam may differ in length.
            let length: &mut f64 = lengths.entry(side).or_default();
            *length = length.max((corners[(from + 1) % 3] - corners[from]).norm());
        }
    }
    lengths.retain(|side: &[usize; 2], _| side.iter().any(|&node| !held[node]));
    let (lengths, mut worst): (Vec<_>, _) = (lengths.into_iter().collect(), 0.0);
    for _ in 0..(MOST_EASING / lengths.len().max(1)).max(1) {
        worst = 0.0;
        for &([from, to], length) in &lengths {
            let side = points[to] - points[from];
            let excess = (1.0 - length / side.norm()).max(0.0);
            let [from_gives, to_gives] = [from, to].map(|node| f64::from(!held[node]));
            points[from] += side * (excess * from_gives / (from_gives + to_gives));
            points[to] -= side * (excess * to_gives / (from_gives + to_gives));
            worst = f64::max(worst, excess / (1.0 - excess));
        }
        if worst < EASED {
            break;
        }
    }
    worst
}
