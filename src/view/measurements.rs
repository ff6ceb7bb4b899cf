//! The part of a fit's report that is about the lab's measurements.

use super::chart::{Chart, Series};
use super::html::{embedded, table};
use super::sketch::cantilevers;
use super::text::{escape, millimetres, number};
use crate::fit::{Agreement, CurveScore, Datum, Fit, Report, Tested, Trial};
use image::imageops::{FilterType, resize};
use std::io;

/// The height at which a photo is shown (pixels).
const PHOTO_HEIGHT: u32 = 280;

fn photos(datum: &Datum) -> io::Result<String> {
    let mut figures = String::new();
    for (name, photo) in &datum.photos {
        let picture = photo.picture();
        let small =
            resize(&picture, picture.width() * PHOTO_HEIGHT / picture.height(), PHOTO_HEIGHT, FilterType::Triangle);
        let caption = format!("{}: {:.3}, {} folds", escape(name), photo.coefficient.unwrap_or_default(), photo.folds);
        figures += &format!("<figure>{}<figcaption>{caption}</figcaption></figure>\n", embedded(&small, name)?);
    }
    Ok(figures)
}

/// Each measured curve over that of the fitted material.
fn curves(fit: &Fit) -> io::Result<String> {
    if fit.report.curves.is_empty() {
        return Ok(String::new());
    }
    let percent = |share: f64| format!("{:.1}%", (1e3 * share).round() / 10.0 + 0.0);
    let row = |score: &CurveScore| {
        let [peak, error, offset] =
            [score.peak, score.rms_error, score.offset].map(|force| format!("{} N", number(force, 3)));
        let lost = score.lost_work.map_or("–".to_owned(), |shares| shares.map(percent).join(", "));
        (
            "",
            [
                score.name.clone(),
                peak,
                format!("{error} ({})", percent(score.rms_error / score.peak)),
                lost,
                millimetres(score.slack),
                offset,
            ],
        )
    };
    let headings = ["Curve", "Largest force", "RMS error", "Work lost: measured, fitted", "Slack", "Offset"];
    let mut section = format!("<h2>Force curves</h2>\n{}", table(headings, fit.report.curves.iter().map(row)));
    for (datum, trial) in &fit.tested.curves {
        let measured: Vec<(f64, f64)> = datum.curve.samples().map(|[moved, force]| (1e3 * moved, force)).collect();
        let fitted = measured.iter().zip(&trial.forces).map(|(point, &force)| (point.0, force)).collect();
        let chart = Chart {
            title: if datum.curve.is_pulled() { "Pull" } else { "Buckle" },
            x_label: "displacement (mm)",
            y_label: "force (N)",
            x_is_count: false,
            y_is_logarithmic: false,
            series: vec![
                Series { name: "measured".to_owned(), points: measured },
                Series { name: "fitted".to_owned(), points: fitted },
            ],
        };
        section += &format!("<h3>{}</h3>\n{}\n", escape(&datum.name), chart.svg()?);
    }
    Ok(section)
}

pub(super) fn measurements(fit: &Fit) -> io::Result<String> {
    Ok(numbers(&fit.report, &fit.tested)? + &curves(fit)?)
}

/// The drapes and the cantilevers.
fn numbers(report: &Report, tested: &Tested) -> io::Result<String> {
    if tested.data.is_empty() {
        return Ok(String::new());
    }
    let row = |agreement: &Agreement| {
        let allowed = agreement.deviation.map_or("not fitted".to_owned(), |deviation| number(deviation, 2));
        ("", [agreement.name.clone(), number(agreement.measured, 3), number(agreement.predicted, 3), allowed])
    };
    let headings = ["What", "Measured", "Fitted material", "Standard deviation"];
    let mut section = format!("<h2>Measurements</h2>\n{}", table(headings, report.measurements.iter().map(row)));
    let mut bent = Vec::new();
    for (index, trial) in tested.trials.iter().enumerate() {
        let data = || tested.data.iter().filter(move |datum| datum.trial == index);
        match trial {
            Trial::Cantilever(cantilever) => bent.push(cantilever),
            Trial::Drape(drape, _) => {
                let seen: Vec<_> = data().flat_map(|datum| &datum.photos).map(|(_, photo)| photo).collect();
                section += &embedded(&drape.picture(&seen), "The fitted material's drape and its shadow")?;
                section += &format!(
                    "<div class=\"side-by-side\">{}</div>\n",
                    data().map(photos).collect::<io::Result<String>>()?
                );
            }
        }
    }
    if !bent.is_empty() {
        section += &embedded(&cantilevers(&bent), "The fitted material's cantilevers")?;
    }
    Ok(section)
}
