//! A depth buffer with Phong shading and shadows, seen without perspective.

use super::shapes::Part;
use crate::geometry::{Bounds, Point};
use image::RgbImage;
use nalgebra::{Matrix3, Vector2};
use std::ops::Range;
use std::sync::LazyLock;

/// Samples along each side of a pixel.
const SAMPLES: usize = 2;
const SHADOW_SIDE: usize = 900;
const SKY: Point = Point::new(0.96, 0.96, 0.96);

/// Takes a point to pixels across, pixels down, and as many pixels towards the eye.
struct View {
    axes: Matrix3<f64>,
    scale: f64,
    offset: Point,
    size: [usize; 2],
}

/// A triangle as a view has it.
struct Placed<'a> {
    part: &'a Part,
    corners: [usize; 3],
    places: [Point; 3],
}

/// The number of no triangle.
const NOTHING: u32 = u32::MAX;
/// Steps from black to white, in the table that turns light into a pixel's value.
const LEVELS: usize = 1 << 14;
static GAMMA: LazyLock<Vec<u8>> = LazyLock::new(|| {
    (0..=LEVELS).map(|level| (255.0 * (level as f64 / LEVELS as f64).powf(1.0 / 2.2)).round() as u8).collect()
});

/// Calls `span` with each row of samples that a triangle covers: its number, its columns, the depth at the first of
/// them, and how that grows from one to the next.
fn scan(mut corners: [Point; 3], [width, height]: [usize; 2], mut span: impl FnMut(usize, Range<usize>, f32, f32)) {
    corners.sort_unstable_by(|a, b| a.y.total_cmp(&b.y));
    let [top, middle, bottom] = corners;
    let within = |low: f64, high: f64, size: usize| low.ceil() as usize..((high + 1.0) as usize).min(size);
    let (rows, normal) = (within(top.y, bottom.y, height), (middle - top).cross(&(bottom - top)));
    if rows.is_empty() || normal.z == 0.0 {
        return;
    }
    let slopes = -normal.xy() / normal.z;
    // Triangles that share an edge find the same crossing, so no sample slips between them.
    let crossing = |from: Point, to: Point, y: f64| from.x + (to.x - from.x) * ((y - from.y) / (to.y - from.y));
    for row in rows {
        let y = row as f64;
        let is_upper = y < middle.y || middle.y == bottom.y;
        let (long, short) =
            (crossing(top, bottom, y), if is_upper { crossing(top, middle, y) } else { crossing(middle, bottom, y) });
        let columns = within(long.min(short), long.max(short), width);
        if !columns.is_empty() {
            let depth = top.z + slopes.x * (columns.start as f64 - top.x) + slopes.y * (y - top.y);
            span(row, columns, depth as f32, slopes.x as f32);
        }
    }
}

impl View {
    fn new(towards_eye: Point, extent: &[Point], size: [usize; 2]) -> Self {
        let right = Point::z().cross(&towards_eye).normalize();
        let axes = Matrix3::from_columns(&[right, right.cross(&towards_eye), towards_eye]).transpose();
        let Bounds { low, high } = Bounds::around(extent.iter().map(|point| axes * point));
        let scale = 0.8 / ((high.x - low.x) / size[0] as f64).max((high.y - low.y) / size[1] as f64).max(1e-30);
        Self {
            axes,
            scale,
            offset: Point::new(size[0] as f64, size[1] as f64, 0.0) / 2.0 - (low + high) * (scale / 2.0),
            size,
        }
    }

    fn place(&self, point: &Point) -> Point {
        self.axes * point * self.scale + self.offset
    }

    /// Calls `visit` with the corners of each of a part's triangles, and their places.
    fn each_triangle(&self, part: &Part, mut visit: impl FnMut([usize; 3], [Point; 3])) {
        let placed: Vec<Point> = part.vertices.iter().map(|vertex| self.place(vertex)).collect();
        part.triangles.iter().for_each(|&corners| visit(corners, corners.map(|corner| placed[corner])));
    }

    /// The depth of the nearest opaque surface at each sample.
    fn depths(&self, parts: &[Part]) -> Vec<f32> {
        let mut depths = vec![f32::NEG_INFINITY; self.size[0] * self.size[1]];
        let mut cover = |row: usize, columns: Range<usize>, first: f32, slope: f32| {
            for (nearest, step) in depths[row * self.size[0]..][columns].iter_mut().zip(0..) {
                *nearest = nearest.max(first + slope * step as f32);
            }
        };
        for part in parts.iter().filter(|part| !part.is_translucent) {
            self.each_triangle(part, |_, places| scan(places, self.size, &mut cover));
        }
        depths
    }

    /// The triangles that may show, and for each sample its depth and the number of the nearest. A translucent one covers one in four.
    fn hits<'a>(&self, parts: &'a [Part]) -> (Vec<Placed<'a>>, Vec<(f32, u32)>) {
        let (mut shown, mut hits) = (Vec::new(), vec![(f32::NEG_INFINITY, NOTHING); self.size[0] * self.size[1]]);
        for part in parts {
            self.each_triangle(part, |corners, places @ [a, b, c]| {
                let (number, mut shows) = (shown.len() as u32, false);
                let parity = usize::from((b - a).xy().perp(&(c - a).xy()) > 0.0);
                scan(places, self.size, |row, columns, first, slope| {
                    let start = columns.start;
                    for (hit, step) in hits[row * self.size[0]..][columns].iter_mut().zip(0..) {
                        let depth = first + slope * step as f32;
                        if depth > hit.0
                            && (!part.is_translucent || (row % 2 == 0 && (start + step as usize) % 2 == parity))
                        {
                            (*hit, shows) = ((depth, number), true);
                        }
                    }
                });
                shown.extend(shows.then_some(Placed { part, corners, places }));
            });
        }
        (shown, hits)
    }
}

/// What a pixel shows of one triangle.
#[derive(Clone, Copy, Default)]
struct Shade {
    /// Its light in shadow, and out of it.
    colours: [Point; 2],
    /// From the surface to a point just off it, as the light sees them. The surface then does not shadow itself.
    lift: Point,
    /// Whether it holds for all of the triangle.
    is_flat: bool,
}

pub(super) struct Camera {
    eye: View,
    light: View,
}

impl Camera {
    /// Looks from above, at the face of the cloth and across its way.
    pub fn new(extent: &[Point], facing: Point, size: [usize; 2]) -> Self {
        let Bounds { low, high } = Bounds::around(extent.iter().copied());
        let from_side = high.y - low.y > 1.5 * (high.x - low.x) || facing.x.abs() > 2.0 * facing.yz().norm();
        let towards_eye =
            if from_side { Point::new(1.0, -0.4, 0.55) } else { Point::new(0.45, -1.0, 0.55) }.normalize();
        let towards_light = (towards_eye.cross(&Point::z()) * 0.4 + towards_eye * 0.5 + Point::z()).normalize();
        Self {
            eye: View::new(towards_eye, extent, size.map(|side| SAMPLES * side)),
            light: View::new(towards_light, extent, [SHADOW_SIDE; 2]),
        }
    }

    /// Of a triangle at a place in the eye's view.
    fn shade(&self, Placed { part, corners, places }: &Placed<'_>, at: Vector2<f64>) -> Shade {
        let [towards_eye, towards_light] = [&self.eye, &self.light].map(|view| view.axes.row(2).transpose());
        let [a, b, c] = places.map(|place| place.xy() - at);
        let weights = [b.perp(&c), c.perp(&a), a.perp(&b)];
        let normal: Point = corners.iter().zip(weights).map(|(&corner, weight)| part.normals[corner] * weight).sum();
        let normal = (normal * weights.iter().sum::<f64>()).try_normalize(0.0).unwrap_or(towards_eye);
        // Both sides are lit, and the back a little less, so that folds read.
        let (normal, side) = if normal.dot(&towards_eye) < 0.0 { (-normal, 0.8) } else { (normal, 1.0) };
        let colour = |direct: f64| {
            let mirrored = (normal * (2.0 * direct) - towards_light).dot(&towards_eye).max(0.0);
            (Point::from(part.colour) * (side * (0.2 + 0.3 * normal.dot(&towards_eye) + 0.6 * direct)))
                .add_scalar(0.12 * mirrored.powi(16))
        };
        Shade {
            colours: [0.0, normal.dot(&towards_light).max(0.0)].map(colour),
            lift: self.light.axes * normal * 3.0,
            is_flat: corners.iter().all(|&corner| part.normals[corner] == part.normals[corners[0]]),
        }
    }

    /// A triangle is shaded once in each pixel, and once in each row if it is flat.
    pub fn draw(&self, parts: &[Part]) -> RgbImage {
        let ((shown, hits), shadows) = (self.eye.hits(parts), self.light.depths(parts));
        let to_light = self.light.axes * self.eye.axes.transpose() * (self.light.scale / self.eye.scale);
        let shift = self.light.offset - to_light * self.eye.offset;
        let is_lit = |seen: Point| {
            let [column, row] = [seen.x, seen.y].map(|place| (place + 0.5) as i32 as usize);
            column >= SHADOW_SIDE || row >= SHADOW_SIDE || f64::from(shadows[row * SHADOW_SIDE + column]) < seen.z + 3.0
        };
        let ([width, height], gamma) = (self.eye.size.map(|side| (side / SAMPLES) as u32), &**GAMMA);
        let mut latest = (NOTHING, Shade::default());
        let mut light_of = |column: usize, row: usize, is_new_pixel: bool| {
            let (depth, number) = hits[row * self.eye.size[0] + column];
            let Some(triangle) = shown.get(number as usize) else { return SKY };
            let at = Point::new(column as f64, row as f64, depth.into());
            if latest.0 != number || (is_new_pixel && !latest.1.is_flat) {
                latest = (number, self.shade(triangle, at.xy()));
            }
            latest.1.colours[usize::from(is_lit(to_light * at + shift + latest.1.lift))]
        };
        RgbImage::from_fn(width, height, |x, y| {
            let (column, row) = (SAMPLES * x as usize, SAMPLES * y as usize);
            let number = |right: usize, down: usize| hits[(row + down) * self.eye.size[0] + column + right].1;
            let diagonal = [light_of(column, row, true), light_of(column + 1, row + 1, false)];
            // Most pixels lie within one triangle, and wholly in or out of the shadow.
            let is_even = diagonal[0] == diagonal[1] && number(1, 0) == number(0, 0) && number(0, 1) == number(0, 0);
            let others =
                if is_even { diagonal } else { [light_of(column + 1, row, false), light_of(column, row + 1, false)] };
            let light = (diagonal[0] + diagonal[1] + others[0] + others[1]) * (LEVELS / 4) as f64;
            image::Rgb([light.x, light.y, light.z].map(|level| gamma[(level as u32 as usize).min(LEVELS)]))
        })
    }
}
