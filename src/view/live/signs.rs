//! Shapes for what has none of its own. Each is scaled to the cloth's `size` (m).

use crate::geometry::{Mesh, Point};
use crate::view::picture::{Part, across};

const GRIP: [f64; 3] = [0.02, 0.02, 0.03];
const WIND: [f64; 3] = [0.05, 0.3, 0.9];
/// A wind of this speed (m/s) has an arrow of half the size. A stronger one's never passes the whole.
const BREEZE: f64 = 3.0;

/// A cube on each node that is held.
pub(super) fn grips(places: impl Iterator<Item = Point>, size: f64) -> Part {
    let mut part = Part { colour: GRIP, ..Part::default() };
    for place in places {
        let cube = Mesh::cuboid(place.into(), [0.02 * size; 3]);
        let first = part.vertices.len();
        part.vertices.extend(cube.points());
        part.triangles.extend(cube.triangles.iter().map(|corners| corners.map(|corner| first + corner)));
    }
    part
}

/// An arrow round a `middle`, or nothing in still air.
pub(super) fn wind(wind: Point, middle: Point, size: f64) -> Part {
    let mut part = Part { colour: WIND, ..Part::default() };
    if let Some(along) = wind.try_normalize(1e-3) {
        let length = size * wind.norm() / (wind.norm() + BREEZE);
        let (neck, [aside, across]) = (middle + along * (0.2 * length), across(along));
        // The head is a pyramid on the neck, and the shaft a long thin one on the tail.
        for (base, width) in [(neck, 0.09), (neck - along * (0.7 * length), 0.03)] {
            let [a, b, c, d] = [aside, across, -aside, -across].map(|out| base + out * (width * length));
            let faces = [[0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4], [0, 2, 1], [0, 3, 2]];
            part.add_faces(&[a, b, c, d, neck + along * (0.3 * length)], &faces);
        }
    }
    part
}
