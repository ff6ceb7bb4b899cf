//! A depth buffer with Phong shading and shadows, seen without perspective.

use super::shapes::Part;
use crate::geometry::{Bounds, Point};
use image::RgbImage;
use nalgebra::Matrix3;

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

/// The part, the triangle and the weights of its corners that a sample shows.
type Hit = (usize, usize, [f64; 3]);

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

    /// The nearest surface at each sample, with its depth. A translucent one covers one in four.
    fn hits(&self, parts: &[Part], shows_translucent: bool) -> Vec<(f64, Option<Hit>)> {
        let mut hits = vec![(f64::NEG_INFINITY, None); self.size[0] * self.size[1]];
        for (index, part) in parts.iter().enumerate().filter(|(_, part)| shows_translucent || !part.is_translucent) {
            let placed: Vec<Point> = part.vertices.iter().map(|vertex| self.place(vertex)).collect();
            for (number, triangle) in part.triangles.iter().enumerate() {
                let corners @ [a, b, c] = triangle.map(|corner| placed[corner]);
                let bounds = Bounds::around(corners);
                let area = (b - a).xy().perp(&(c - a).xy());
                let span = |axis: usize| {
                    bounds.low[axis].ceil().max(0.0) as usize
                        ..((bounds.high[axis].floor() + 1.0).max(0.0) as usize).min(self.size[axis])
                };
                for (x, y) in span(1).flat_map(|y| span(0).map(move |x| (x, y))) {
                    let [a, b, c] = corners.map(|corner| corner.xy() - nalgebra::Vector2::new(x as f64, y as f64));
                    let weights = [b.perp(&c), c.perp(&a), a.perp(&b)].map(|part| part / area);
                    let depth = (0..3).map(|corner| weights[corner] * corners[corner].z).sum();
                    let hit = &mut hits[y * self.size[0] + x];
                    let is_covered = !part.is_translucent || (y % 2 == 0 && x % 2 == usize::from(area > 0.0));
                    if is_covered && weights.iter().all(|&weight| weight >= 0.0) && depth > hit.0 {
                        *hit = (depth, Some((index, number, weights)));
                    }
                }
            }
        }
        hits
    }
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

    pub fn draw(&self, parts: &[Part]) -> RgbImage {
        let (hits, shadows) = (self.eye.hits(parts, true), self.light.hits(parts, false));
        let [towards_eye, towards_light] = [&self.eye, &self.light].map(|view| view.axes.row(2).transpose());
        let shade = |(part, triangle, weights): Hit| {
            let part = &parts[part];
            let mix = |values: &[Point]| {
                part.triangles[triangle]
                    .iter()
                    .zip(weights)
                    .map(|(&corner, weight)| values[corner] * weight)
                    .sum::<Point>()
            };
            let normal = mix(&part.normals).try_normalize(0.0).unwrap_or(towards_eye);
            // Both sides are lit, and the back a little less, so that folds read.
            let (normal, side) = if normal.dot(&towards_eye) < 0.0 { (-normal, 0.8) } else { (normal, 1.0) };
            let seen = self.light.place(&(mix(&part.vertices) + normal * (3.0 / self.light.scale)));
            let is_inside = seen.xy().iter().all(|place| (0.0..SHADOW_SIDE as f64 - 1.0).contains(place));
            let is_lit =
                !is_inside || shadows[seen.y.round() as usize * SHADOW_SIDE + seen.x.round() as usize].0 < seen.z + 3.0;
            let direct = normal.dot(&towards_light).max(0.0) * f64::from(is_lit);
            let mirrored = (normal * (2.0 * direct) - towards_light).dot(&towards_eye).max(0.0);
            (Point::from(part.colour) * (side * (0.2 + 0.3 * normal.dot(&towards_eye) + 0.6 * direct)))
                .add_scalar(0.12 * mirrored.powi(16))
        };
        let [width, height] = self.eye.size.map(|side| (side / SAMPLES) as u32);
        RgbImage::from_fn(width, height, |x, y| {
            let sample = |index: usize| {
                hits[(SAMPLES * y as usize + index / SAMPLES) * self.eye.size[0]
                    + SAMPLES * x as usize
                    + index % SAMPLES]
                    .1
            };
            let light: Point = (0..SAMPLES * SAMPLES).map(|index| sample(index).map_or(SKY, shade)).sum();
            image::Rgb(
                light.map(|sum| (255.0 * (sum / (SAMPLES * SAMPLES) as f64).powf(1.0 / 2.2)).round() as u8).into(),
            )
        })
    }
}
