//! What the charts of a report show.

use super::chart::{Chart, Series};
use super::markers::MarkerErrors;
use super::names::plain_name;
use crate::fit::Report;
use crate::numbers::root_mean;
use crate::observe::Observation;

/// Points in a curve over time; longer takes are averaged down to this.
const MOST_TIMES: usize = 400;

/// The loss, with one series for each stage of the fit.
pub(super) fn loss(report: &Report) -> Chart {
    let mut series: Vec<Series> = Vec::new();
    for (index, iteration) in report.history.iter().enumerate() {
        let part = iteration.window.map_or("all frames".to_owned(), |frames| format!("{frames} frames"));
        let stage = format!("{part}, {} steps a frame", iteration.substeps);
        let name = match (index, iteration.substeps) {
            (0, _) => "start".to_owned(),
            (_, 0) => "measurements and prior".to_owned(),
            _ => stage,
        };
        let point = (index as f64, iteration.loss);
        match series.last_mut() {
            Some(last) if last.name == name => last.points.push(point),
            last => {
                let points = last.and_then(|last| last.points.last().copied()).into_iter().chain([point]).collect();
                series.push(Series { name, points });
            }
        }
    }
    let (title, y_label) = match report.takes[..] {
        [] => ("Misfit", "sum of squared standard deviations"),
        _ => ("Loss on the whole takes", "loss (m²)"),
    };
    Chart { title, x_label: "iteration", y_label, x_is_count: true, y_is_logarithmic: true, series }
}

/// Each value against its largest size, so that values of any unit and sign share one axis.
pub(super) fn paths(report: &Report) -> Chart {
    let series = |(index, key): (usize, &String)| {
        let sizes = || report.history.iter().map(|iteration| iteration.values[index].abs());
        let largest = sizes().fold(f64::MIN_POSITIVE, f64::max);
        let name = plain_name(key);
        Series {
            name,
            points: sizes().enumerate().map(|(iteration, size)| (iteration as f64, size / largest)).collect(),
        }
    };
    let series = report.keys.iter().enumerate().map(series).collect();
    Chart {
        title: "The values on the way",
        x_label: "iteration",
        y_label: "size / largest size",
        x_is_count: true,
        y_is_logarithmic: false,
        series,
    }
}

pub(super) fn error_over_time(comparison: &MarkerErrors<'_>) -> Chart {
    let take = comparison.take;
    let time = |&(index, _): &(usize, _)| take.samples[index].time;
    let width = take.interval.max((take.end() - take.start) / MOST_TIMES as f64);
    let bins = || {
        comparison
            .errors
            .chunk_by(|a, b| ((time(a) - take.start) / width).round() == ((time(b) - take.start) / width).round())
    };
    let mut moves = take.squared_signal(take.end()).into_iter();
    let errors =
        bins().map(|bin| (time(&bin[0]), 1e3 * root_mean(bin.iter().map(|(_, error)| error.norm_squared())))).collect();
    let motion = bins().map(|bin| (time(&bin[0]), 1e3 * root_mean(moves.by_ref().take(bin.len())))).collect();
    // The first frame of a clean take has no error, which would squeeze all others into the top.
    let series = [("error", errors), ("recorded motion", motion)].map(|(name, mut points): (_, Vec<_>)| {
        points.retain(|&(time, _)| time > take.start);
        Series { name: name.to_owned(), points }
    });
    distances_over_time(series.into())
}

pub(super) fn distances_over_time(series: Vec<Series>) -> Chart {
    Chart {
        title: "Error over time",
        x_label: "time (s)",
        y_label: "RMS distance (mm)",
        x_is_count: false,
        y_is_logarithmic: true,
        series,
    }
}

/// A network's loss after each update, averaged down to 200 points.
pub(crate) fn save_training_curve(path: &std::path::Path, name: &str, losses: &[f32]) -> crate::error::Result<()> {
    let width = losses.len().div_ceil(200).max(1);
    let point = |(index, part): (usize, &[f32])| {
        ((index * width) as f64, f64::from(part.iter().sum::<f32>()) / part.len() as f64)
    };
    let series = vec![Series { name: name.to_owned(), points: losses.chunks(width).enumerate().map(point).collect() }];
    let chart = Chart {
        title: "Training loss",
        x_label: "update",
        y_label: "loss",
        x_is_count: true,
        y_is_logarithmic: true,
        series,
    };
    crate::files::write_file(path, |out| chart.write_png(out))
}
