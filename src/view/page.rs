//! `report.html`.

use super::html::{document, list, table};
use super::markers::MarkerErrors;
use super::measurements::{measurements, sources};
use super::text::{escape, millimetres, number, unit_of};
use super::{animation, plots};
use crate::fit::{Comparison, Estimate, Fit, Judgement, Report, Score, Verdict};
use std::io;

const WORST_MARKERS: usize = 8;

fn values(report: &Report) -> String {
    let row = |(key, estimate): (&String, &Estimate)| {
        let shift = |shift: Option<f64>| match shift {
            Some(shift) if estimate.value != 0.0 => format!("{:+.2}%", 100.0 * shift / estimate.value.abs()),
            Some(shift) => number(shift, 2),
            None => "–".to_owned(),
        };
        let (class, verdict) = if estimate.determined { ("", "yes") } else { ("open", "no") };
        let (value, start) = (number(estimate.value, estimate.digits()), number(estimate.start, 3));
        (
            class,
            [
                key.clone(),
                value,
                unit_of(key).to_owned(),
                estimate.interval(),
                verdict.to_owned(),
                start,
                shift(estimate.step_shift),
                shift(estimate.grid_shift),
            ],
        )
    };
    let headings = ["Key", "Value", "Unit", "95% interval", "Determined", "Start", "Half step", "Finer grid"];
    let note = "The intervals hold for this model on this grid. The last two columns say how far a value moves when the last iteration is repeated at half the time step, or on a grid twice as fine.";
    format!("{}<p class=\"note\">{note}</p>\n", table(headings, report.estimates().map(row)))
}

fn markers(errors: &MarkerErrors<'_>, score: &Score, size: [f64; 2]) -> io::Result<String> {
    let markers = animation::marker_errors(errors);
    let worst = markers.iter().take(WORST_MARKERS).map(|&(name, _, error)| ("", [name.to_owned(), millimetres(error)]));
    let offsets = score
        .offset
        .map(|offset| format!(" The markers' constant offsets, {} RMS, are left out.", millimetres(offset)));
    let offsets = offsets.unwrap_or_default();
    Ok(format!(
        "<p>The RMS error is {} against a motion of {}.{offsets} \
         <span class=\"recorded\">● recorded</span> <span class=\"simulated\">● simulated</span></p>\n{}\n{}\n\
         <h3>Error per marker</h3>\n<div class=\"side-by-side\">{}{}</div>\n",
        millimetres(score.rms_error),
        millimetres(score.rms_motion),
        animation::motion(errors),
        plots::error_over_time(errors).svg()?,
        animation::marker_map(&markers, size),
        table(["Worst markers", "RMS error"], worst),
    ))
}

/// One observation's section. A kind that has no plots here gets its numbers alone.
fn section(comparison: &Comparison, size: [f64; 2]) -> io::Result<String> {
    let score = comparison.score();
    let body = match MarkerErrors::of(comparison) {
        Some(errors) => markers(&errors, &score, size)?,
        None => {
            let [error, signal] = [score.rms_error, score.rms_motion].map(|value| number(value, 3));
            let unit = if comparison.observation.is_force() { " N" } else { "" };
            format!("<p>The RMS error is {error}{unit} against a signal of {signal}{unit}.</p>\n")
        }
    };
    let role = if comparison.is_held_out { "Held out" } else { "Fitted" };
    Ok(format!("<h2>{role}: {}</h2>\n{body}", escape(&score.name)))
}

fn verdict(report: &Report) -> String {
    let Some(Judgement { verdict, reasons }) = &report.judgement else { return String::new() };
    let class = if *verdict == Verdict::Trusted { "verdict" } else { "verdict against" };
    let reasons: String = reasons.iter().map(|reason| format!("<li>{}</li>\n", escape(reason))).collect();
    format!("<div class=\"{class}\"><p><b>{}.</b></p>\n<ul>{reasons}</ul></div>\n", verdict.in_words())
}

pub(super) fn render(fit: &Fit) -> io::Result<String> {
    let report = &fit.report;
    let takes: String = fit
        .comparisons
        .iter()
        .map(|comparison| section(comparison, fit.scene.spec.size()))
        .collect::<io::Result<_>>()?;
    let has_takes = !report.takes.is_empty();
    let body = format!(
        "{verdict}<p>{headline}{steps}.</p>\n<h2>The material as a sheet</h2>\n{sheet}{advice}{warnings}\
         <h2>Values</h2>\n{values}{measurements}<h2>Convergence</h2>\n{loss}\n{paths}\n{takes}",
        headline = report.headline(),
        steps = if has_takes { format!(", at {} time steps a frame", report.substeps) } else { String::new() },
        values = if has_takes { values(report) } else { String::new() } + &sources(report),
        verdict = verdict(report),
        sheet = table(
            ["Property", "Value", "Source and 95% interval"],
            report
                .marked_sheet()
                .into_iter()
                .map(|row| (if row[2].contains("not determined") { "open wraps" } else { "wraps" }, row))
        ),
        advice = list(
            if has_takes { "What the takes leave open" } else { "What the measurements leave open" },
            &report.advice()
        ),
        warnings = list("Warnings", &report.warnings),
        measurements = measurements(fit)?,
        loss = plots::loss(report).svg()?,
        paths = plots::paths(report).svg()?,
    );
    Ok(document("yarnfit report", &body))
}
