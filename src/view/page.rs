//! `report.html`: one file, with no script and nothing from the network.

use super::markers::MarkerErrors;
use super::text::{escape, millimetres, number, sheet_rows, unit_of};
use super::{animation, plots};
use crate::fit::{Comparison, Estimate, Fit, Report, Score};
use std::io;

const WORST_MARKERS: usize = 8;

/// Rows of a class and plain-text cells.
fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl IntoIterator<Item = (&'static str, [String; COLUMNS])>,
) -> String {
    let cells =
        |tag: &str, cells: [&str; COLUMNS]| cells.map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).concat();
    let rows: String = rows
        .into_iter()
        .map(|(class, row)| format!("<tr class=\"{class}\">{}</tr>\n", cells("td", row.each_ref().map(String::as_str))))
        .collect();
    format!("<div class=\"scroll\"><table><tr>{}</tr>\n{rows}</table></div>\n", cells("th", headings))
}

fn list(title: &str, lines: &[String]) -> String {
    let items: String = lines.iter().map(|line| format!("<li>{}</li>\n", escape(line))).collect();
    if lines.is_empty() { String::new() } else { format!("<h2>{title}</h2>\n<ul>{items}</ul>\n") }
}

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
    let offsets = if errors.take.has_offsets { " Each marker's constant offset is left out." } else { "" };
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
            format!("<p>The RMS error is {error} against a signal of {signal}.</p>\n")
        }
    };
    let role = if comparison.is_held_out { "Held out" } else { "Fitted" };
    Ok(format!("<h2>{role}: {}</h2>\n{body}", escape(&score.name)))
}

pub(super) fn render(fit: &Fit) -> io::Result<String> {
    let report = &fit.report;
    let takes: String = fit
        .comparisons
        .iter()
        .map(|comparison| section(comparison, fit.scene.spec.size()))
        .collect::<io::Result<_>>()?;
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>yarnfit report</title>
<style>
{style}</style>
</head>
<body>
<h1>yarnfit report</h1>
<p>{headline}, at {substeps} time steps a frame.</p>
<h2>Values</h2>
{values}<h2>The material as a sheet</h2>
{sheet}{advice}{warnings}<h2>Convergence</h2>
{loss}
{paths}
{takes}</body>
</html>
"#,
        style = include_str!("page.css"),
        headline = report.headline(),
        substeps = report.substeps,
        values = values(report),
        sheet =
            table(["Property", "Value"], sheet_rows(&report.sheet).map(|(name, value)| ("", [name.to_owned(), value]))),
        advice = list("What the takes leave open", &report.advice()),
        warnings = list("Warnings", &report.warnings),
        loss = plots::loss(report).svg()?,
        paths = plots::paths(report).svg()?,
    ))
}
