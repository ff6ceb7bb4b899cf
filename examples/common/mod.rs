//! What the studies share.
#![allow(dead_code, reason = "each study uses some of it")]

use plotters::prelude::*;
use std::path::Path;
use yarnfit::candle_core::{Device, Tensor, safetensors};
use yarnfit::{Scene, Trajectory};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
pub type Frames = Vec<Vec<[f64; 3]>>;

pub fn frames_of(trajectory: &Trajectory) -> Frames {
    trajectory.frames().map(|(_, nodes)| nodes.to_vec()).collect()
}

pub fn simulated(scene: &Scene) -> Outcome<Frames> {
    Ok(frames_of(&yarnfit::simulate(scene)?))
}

pub fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f64>().sqrt()
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

/// The mean, with half the distance between the lowest and the highest.
pub fn spread(values: &[f64], digits: usize) -> String {
    let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    format!("{:.digits$} ± {:.digits$}", mean(values.iter().copied()), (high - low) / 2.0)
}

/// The mean squared distance (m²).
pub fn squared_error(frames: &Frames, truth: &Frames) -> f64 {
    mean(frames.iter().flatten().zip(truth.iter().flatten()).map(|(&a, &b)| distance(a, b).powi(2)))
}

/// Copies weights, with `change` made to each tensor.
pub fn edit_weights(
    from: &Path,
    to: &Path,
    change: impl Fn(&str, Tensor) -> yarnfit::candle_core::Result<Tensor>,
) -> Outcome {
    let edited = safetensors::load(from, &Device::Cpu)?
        .into_iter()
        .map(|(key, tensor)| Ok((key.clone(), change(&key, tensor)?)));
    Ok(safetensors::save(&edited.collect::<Outcome<_>>()?, to)?)
}

/// Lines with dots, on two logarithmic axes. `labels` are the title and those of x and y.
pub fn plot(path: &Path, labels: [&str; 3], series: &[(String, Vec<(f64, f64)>)]) -> Outcome {
    const COLOURS: [RGBColor; 4] =
        [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
    plotters::style::register_font("sans-serif", FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| "the font is damaged")?;
    let range = |of: fn(&(f64, f64)) -> f64| {
        let values = || series.iter().flat_map(|(_, points)| points).map(of);
        let span = values().fold(f64::MAX, f64::min) / 1.4..values().fold(0.0, f64::max) * 1.4;
        let steps = if span.end / span.start > 30.0 { &[1.0, 3.0][..] } else { &[1.0, 2.0, 3.0, 5.0, 7.0] };
        let ticks = (-4..6).flat_map(|power| steps.iter().map(move |step| step * 10f64.powi(power)));
        span.clone().log_scale().with_key_points(ticks.filter(|tick| span.contains(tick)).collect())
    };
    let mut pixels = vec![255; 3 * 1000 * 480];
    {
        let (area, legend) =
            BitMapBackend::with_buffer(&mut pixels, (1000, 480)).into_drawing_area().split_horizontally(720);
        let mut builder = ChartBuilder::on(&area);
        builder.caption(labels[0], ("sans-serif", 20)).margin(12).x_label_area_size(48).y_label_area_size(80);
        let mut chart = builder.build_cartesian_2d(range(|point| point.0), range(|point| point.1))?;
        let tick = |value: &f64| format!("{}", (value * 1e6).round() / 1e6);
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(labels[1]).y_desc(labels[2]).x_label_formatter(&tick).y_label_formatter(&tick);
        mesh.max_light_lines(0).bold_line_style(RGBColor(228, 228, 228)).label_style(("sans-serif", 15)).draw()?;
        for (((name, points), colour), y) in series.iter().zip(COLOURS).zip((60..).step_by(24)) {
            chart.draw_series(LineSeries::new(points.iter().copied(), colour.stroke_width(2)))?;
            chart.draw_series(points.iter().map(|&point| Circle::new(point, 5, colour.filled())))?;
            legend.draw(&Circle::new((8, y + 6), 5, colour.filled()))?;
            legend.draw(&Text::new(name.as_str(), (20, y), ("sans-serif", 16)))?;
        }
    }
    Ok(image::save_buffer(path, &pixels, 1000, 480, image::ColorType::Rgb8)?)
}
