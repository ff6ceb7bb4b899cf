//! Recorded against simulated markers, as SVG that moves without any script.

use super::film::{Film, Layer, SIDE};
use super::markers::MarkerErrors;
use super::text::{escape, millimetres};
use crate::geometry::Point;
use crate::numbers::root_mean;

const MOST_FRAMES: usize = 160;
const MOST_MARKERS: usize = 150;

/// The recorded and the simulated position of some markers, in some frames.
fn frames(comparison: &MarkerErrors<'_>) -> Vec<Vec<[Point; 2]>> {
    let take = comparison.take;
    let every = take.markers.len().div_ceil(MOST_MARKERS);
    let end = comparison.errors.last().map_or(take.start, |&(index, _)| take.samples[index].time);
    let count = (((end - take.start) / take.interval).round() as usize + 1).min(MOST_FRAMES);
    let mut errors = comparison.errors.iter().map(|&(index, error)| (&take.samples[index], error)).peekable();
    let mut latest = vec![None; take.markers.len()];
    let frame = |frame: usize| {
        let time = take.start + (end - take.start) * frame as f64 / (count - 1).max(1) as f64 + 0.5 * take.interval;
        while let Some((observation, error)) = errors.next_if(|(observation, _)| observation.time <= time) {
            latest[observation.marker] = observation.position.map(|seen| [seen, seen + error]);
        }
        latest.iter().step_by(every).flatten().copied().collect()
    };
    (0..count).map(frame).collect()
}

/// Views from the front, the side and above.
pub(super) fn motion(comparison: &MarkerErrors<'_>) -> String {
    let (frames, take) = (frames(comparison), comparison.take);
    let layer = |(which, class): (usize, &'static str)| Layer {
        class,
        frames: frames.iter().map(|frame| frame.iter().map(|pair| vec![pair[which]]).collect()).collect(),
    };
    Film::new(["recorded", "simulated"].into_iter().enumerate().map(layer).collect()).moving(take.end() - take.start)
}

/// Each marker's name, place on the cloth and RMS error (m), worst first.
pub(super) fn marker_errors<'a>(comparison: &MarkerErrors<'a>) -> Vec<(&'a str, [f64; 2], f64)> {
    let take = comparison.take;
    let mut squares = vec![Vec::new(); take.markers.len()];
    comparison.errors.iter().for_each(|&(index, error)| squares[take.samples[index].marker].push(error.norm_squared()));
    let seen = take.markers.iter().zip(squares).filter(|(_, squares)| !squares.is_empty());
    let mut errors: Vec<_> =
        seen.map(|(marker, squares)| (marker.name.as_str(), marker.shares, root_mean(squares))).collect();
    errors.sort_by(|a, b| b.2.total_cmp(&a.2));
    errors
}

/// The cloth with a disc at each marker, whose area shows its error.
pub(super) fn marker_map(errors: &[(&str, [f64; 2], f64)], size: [f64; 2]) -> String {
    let [width, height] = size.map(|side| side * SIDE / size[0].max(size[1]));
    let worst = errors.first().map_or(0.0, |worst| worst.2).max(1e-30);
    let reach = (0.45 * (width * height / errors.len().max(1) as f64).sqrt()).min(24.0);
    let disc = |&(name, [across, down], error): &(&str, [f64; 2], f64)| {
        let x = across * width;
        let y = down * height;
        let radius = (reach * (error / worst).sqrt()).max(1.0);
        format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius:.1}"><title>{}: {}</title></circle>"#,
            escape(name),
            millimetres(error)
        )
    };
    let discs: String = errors.iter().step_by(errors.len().div_ceil(2500).max(1)).map(disc).collect();
    let frame = format!(r#"<rect class="view" width="{width:.1}" height="{height:.1}"/>"#);
    format!(
        r#"<svg class="map" viewBox="-25 -25 {:.0} {:.0}" role="img" aria-label="Error of each marker">{frame}{discs}</svg>"#,
        width + 50.0,
        height + 50.0
    )
}
