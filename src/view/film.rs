//! Dots and lines in three views, as SVG that moves without any script.

use super::text::millimetres;
use crate::geometry::Point;
use crate::numbers::quantile;

/// The side of one view, in the SVG's units.
pub(super) const SIDE: f64 = 300.0;
/// A take that is shorter than this (s) is slowed down to it.
const SHORTEST_LOOP: f64 = 4.0;
/// From the front, the side and above: a name, and the axes that run across and up.
const VIEWS: [(&str, [usize; 2]); 3] = [("x–z", [0, 2]), ("y–z", [1, 2]), ("x–y", [0, 1])];

/// What is drawn in one style.
pub(super) struct Layer {
    pub class: &'static str,
    /// Each has lines through points. One through a single point is a dot.
    pub frames: Vec<Vec<Vec<Point>>>,
}

pub(super) struct Film {
    layers: Vec<Layer>,
    /// Of the cube that is in view (m).
    centre: Point,
    span: f64,
}

fn view(name: &str, content: &str, caption: &str) -> String {
    let frame = format!(r#"<rect class="view" width="{SIDE}" height="{SIDE}"/>"#);
    format!(
        r#"<svg viewBox="0 0 {SIDE} {SIDE}" role="img" aria-label="Recorded and simulated motion, {name}">{frame}{content}<text x="8" y="20">{name}, {caption}</text></svg>"#
    )
}

impl Film {
    pub fn new(layers: Vec<Layer>) -> Self {
        let points = || layers.iter().flat_map(|layer| layer.frames.iter().flatten().flatten());
        let [low, high] = [0.002, 0.998].map(|share| {
            Point::from_fn(|axis, _| quantile(points().map(|point| point[axis]), share).unwrap_or_default())
        });
        Self { layers, centre: (low + high) / 2.0, span: (1.25 * (high - low).max()).max(1e-9) }
    }

    /// One path holds a whole frame, since a round-capped line of no length is a dot.
    fn path(&self, lines: &[Vec<Point>], [across, up]: [usize; 2]) -> String {
        let place = |point: &Point| {
            let place = (point - self.centre) * (SIDE / self.span);
            format!("{:.1} {:.1}", SIDE / 2.0 + place[across], SIDE / 2.0 - place[up])
        };
        let line = |line: &Vec<Point>| format!("M{}h0", line.iter().map(place).collect::<Vec<_>>().join(" "));
        lines.iter().map(line).collect::<String>() + "M0 0"
    }

    /// All three views, for a take of so many `seconds`.
    pub fn moving(&self, seconds: f64) -> String {
        let repeated = format!(r#"dur="{:.2}s" repeatCount="indefinite""#, seconds.max(SHORTEST_LOOP));
        let growing = format!(r#"<animate attributeName="width" from="0" to="{SIDE}" {repeated}/>"#);
        let clock = format!(r#"<rect class="clock" y="{}" height="4">{growing}</rect>"#, SIDE - 4.0);
        let views = VIEWS.map(|(name, axes)| {
            let layer = |Layer { class, frames }: &Layer| {
                let paths: Vec<String> = frames.iter().map(|frame| self.path(frame, axes)).collect();
                let animate = format!(
                    r#"<animate attributeName="d" calcMode="discrete" {repeated} values="{}"/>"#,
                    paths.join(";")
                );
                format!(r#"<path class="{class}" d="{}">{animate}</path>"#, paths[0])
            };
            let content = self.layers.iter().map(layer).collect::<String>() + &clock;
            view(name, &content, &format!("{} wide", millimetres(self.span)))
        });
        format!(r#"<div class="views">{}</div>"#, views.concat())
    }

    /// Each frame with its caption, from the front and from the side.
    pub fn stills(&self, captions: impl Iterator<Item = String>) -> String {
        let still = |(frame, caption): (usize, String)| {
            let views = VIEWS[..2].iter().map(|&(name, axes)| {
                let layer = |Layer { class, frames }: &Layer| {
                    format!(r#"<path class="{class}" d="{}"/>"#, self.path(&frames[frame], axes))
                };
                view(name, &self.layers.iter().map(layer).collect::<String>(), &caption)
            });
            format!("<div>{}</div>", views.collect::<String>())
        };
        format!(r#"<div class="stills">{}</div>"#, captions.enumerate().map(still).collect::<String>())
    }
}
