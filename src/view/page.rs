//! `report.html`.

use super::clouds::CloudErrors;
use super::html::{document, list, table};
use super::markers::MarkerErrors;
use super::measurements::measurements;
use super::names::{Measure, plain_name};
use super::text::{escape, millimetres, number};
use super::{animation, plots};
use crate::fit::{Comparison, Estimate, Fit, Judgement, Report, Score, Verdict};
use std::io;

const WORST_MARKERS: usize = 8;

/// Each free value with its interval, and with what it rests on if the fit had a prior.
fn values(report: &Report) -> String {
    let row = |(key, estimate): (&String, &Estimate)| {
        let measure = Measure::of_key(key);
        let (class, doubt) = if estimate.determined { ("", "") } else { ("open", ": not determined") };
        let source = estimate.source.map(|source| format!(", from {source}")).unwrap_or_default();
        let value = measure.with_unit(estimate.value, estimate.digits());
        (class, [plain_name(key), value, format!("{}{doubt}{source}", measure.interval(estimate))])
    };
    let of_prior = " The prior is what real fabrics of this weight are like.";
    let has_prior = report.parameters.values().any(|estimate| estimate.source.is_some());
    format!(
        "{}<p class=\"note\">Values that are not listed are as the scene gives them.{}</p>\n",
        table(["Property", "Value", "95% interval"], report.estimates().map(row)),
        if has_prior { of_prior } else { "" }
    )
}

/// Where each value started, and how far the step and the grid move it.
fn checks(report: &Report) -> String {
    let row = |(key, estimate): (&String, &Estimate)| {
        let share = |shift: Option<f64>| match shift.filter(|_| estimate.value != 0.0) {
            Some(shift) => format!("{:+.1}%", (1e3 * shift / estimate.value.abs()).round() / 10.0 + 0.0),
            None => "–".to_owned(),
        };
        let start = Measure::of_key(key).with_unit(estimate.start, 3);
        ("", [plain_name(key), start, share(estimate.step_shift), share(estimate.grid_shift)])
    };
    let note = "The last two columns say how far a value moved in the last halving of the time step, and of the grid's cells. The intervals allow for both.";
    let rows = table(["Property", "Start", "Half step", "Finer grid"], report.estimates().map(row));
    format!("{rows}<p class=\"note\">{note}</p>\n")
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

fn clouds(errors: &CloudErrors<'_>, score: &Score) -> io::Result<String> {
    Ok(format!(
        "<p>The points are {} RMS from the cloth, strays left out, and {} from its first shape. \
         <span class=\"recorded\">● points</span> <span class=\"simulated\">▦ simulated cloth</span></p>\n{}\n\
         <h3>Frame by frame</h3>\n{}\n{}\n",
        millimetres(score.rms_error),
        millimetres(score.rms_motion),
        errors.motion(),
        errors.stills(),
        errors.error_over_time().svg()?,
    ))
}

/// One observation's section. A kind that has no plots here gets its numbers alone.
fn section(comparison: &Comparison, size: [f64; 2]) -> io::Result<String> {
    let score = comparison.score();
    let body = match (MarkerErrors::of(comparison), CloudErrors::of(comparison)) {
        (Some(errors), _) => markers(&errors, &score, size)?,
        (_, Some(errors)) => clouds(&errors, &score)?,
        _ => {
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
    let reasons: String =
        reasons.iter().map(|reason| format!("<li>{}</li>\n", escape(&report.in_plain_words(reason)))).collect();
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
    let is_open = |row: &[String; 3]| row[2].contains("not determined");
    let sheet = report.marked_sheet().into_iter().map(|row| (if is_open(&row) { "open" } else { "" }, row));
    let advice: Vec<String> = report.advice().iter().map(|line| report.in_plain_words(line) + ".").collect();
    let body = format!(
        "{verdict}<p>{headline}.</p>\n<h2>The material as a sheet</h2>\n{sheet}{advice}{warnings}\
         <h2>All fitted values</h2>\n{values}{measurements}{takes}<h2>Convergence</h2>\n{checks}{loss}\n{paths}\n",
        headline = report.headline(),
        values = values(report),
        checks = if has_takes { checks(report) } else { String::new() },
        verdict = verdict(report),
        sheet = table(["Property", "Value", "Source and 95% interval"], sheet),
        advice =
            list(if has_takes { "What the takes leave open" } else { "What the measurements leave open" }, &advice),
        warnings = list("Warnings", &report.warnings),
        measurements = measurements(fit)?,
        loss = plots::loss(report).svg()?,
        paths = plots::paths(report).svg()?,
    );
    Ok(document("yarnfit report", &body))
}
