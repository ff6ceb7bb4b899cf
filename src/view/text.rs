//! Numbers and reports in words.

use super::names::{Measure, plain_name};
use crate::fit::{Estimate, Judgement, Report, Score, Source, Verdict};
use crate::material::{Material, Sheet};
pub(super) use crate::numbers::number;
use crate::numbers::root_mean;
use crate::parameters::{Parameter, Property};
use std::fmt;

/// A length in metres, written in millimetres.
pub(super) fn millimetres(length: f64) -> String {
    format!("{} mm", number(1e3 * length, 3))
}

/// Makes a user's text safe in an HTML element and in a quoted attribute.
pub(super) fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

pub(super) fn unit_of(key: &str) -> &'static str {
    key.parse().map_or("", |parameter: Parameter| parameter.unit())
}

pub(super) fn sheet_rows(sheet: &Sheet) -> Vec<(&'static str, String)> {
    let pair = |values: [f64; 2], unit| match values.map(|value| Measure::of_unit(unit).with_unit(value, 4)) {
        [warp, weft] if warp == weft => warp,
        [warp, weft] => format!("{warp} warp, {weft} weft"),
    };
    let rows = [
        ("weight", format!("{} g/m²", number(1e3 * sheet.weight, 4))),
        ("threads", pair(sheet.threads_per_cm, "per cm")),
        ("stretch", pair(sheet.stretch, "N/m")),
        ("shear", format!("{} N/m", number(sheet.shear, 4))),
        ("bending", pair(sheet.bend, "N·m")),
    ];
    rows.into_iter().chain(sheet.twist.map(|twist| ("twist", number(twist, 3)))).collect()
}

/// The numbers of the laws that a sheet does not have, by their keys.
pub(super) fn law_rows(material: &Material) -> Vec<[String; 2]> {
    let mut rows = Vec::new();
    material.0.interlacing.map(&mut |parameter, value| {
        rows.push([plain_name(&parameter.to_string()), Measure::of_unit(parameter.unit()).with_unit(value, 3)]);
    });
    rows
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Measured => "the measurements",
            Self::Both => "the measurements and the prior",
            Self::Prior => "the prior",
            Self::Start => "its start",
        })
    }
}

impl Verdict {
    /// With what it means.
    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Trusted => "Trusted: no check found anything against the values that are determined",
            Self::Doubtful => "Doubtful: the values may be further off than their intervals say",
            Self::Unusable => "Unusable: do not rely on these values",
        }
    }
}

impl Estimate {
    fn interval(&self) -> String {
        let Some((low, high)) = self.low.zip(self.high) else { return "unbounded".to_owned() };
        format!("{} to {}", number(low, self.digits()), number(high, self.digits()))
    }

    /// Enough digits to tell the interval's ends apart.
    pub(super) fn digits(&self) -> usize {
        let width = self.low.zip(self.high).map_or(f64::INFINITY, |(low, high)| high - low);
        ((self.value.abs() / width).log10().ceil().max(1.0) as usize).min(6) + 2
    }
}

impl Report {
    /// The estimates in the order of `fit.free`.
    pub(super) fn estimates(&self) -> impl Iterator<Item = (&String, &Estimate)> {
        self.keys.iter().filter_map(|key| self.parameters.get_key_value(key))
    }

    /// How well the takes are matched, against what; and how the search ended.
    pub(super) fn headline(&self) -> String {
        let iterations = self.history.len().saturating_sub(1);
        let ending =
            format!("The fit {} after {iterations} iteration{}", self.stop, if iterations == 1 { "" } else { "s" });
        let overall = |of: fn(&Score) -> Option<f64>| {
            let lengths: Vec<f64> = self.takes.iter().map(of).collect::<Option<_>>()?;
            (!lengths.is_empty()).then(|| millimetres(root_mean(lengths.iter().map(|length| length * length))))
        };
        let error = millimetres(self.rms_error);
        let Some((noise, rigid)) = overall(|score| score.noise).zip(overall(|score| score.rigid_error)) else {
            return if self.takes.is_empty() { ending } else { format!("{ending}, with an RMS error of {error}") };
        };
        let takes = if self.takes.len() == 1 { "take is" } else { "takes are" };
        let offsets = overall(|score| score.offset)
            .map(|offset| format!(" Markers keep the offsets from their places that they open with, {offset} RMS."));
        format!(
            "The whole {takes} predicted to {error} RMS, where the noise is {noise} and a rigid cloth is {rigid} off.{} {ending}",
            offsets.unwrap_or_default()
        )
    }

    /// The rows of [`sheet_rows`], each with what its value rests on.
    pub(super) fn marked_sheet(&self) -> Vec<[String; 3]> {
        let is_about = |row: &str, parameter: Parameter| match parameter.property() {
            Property::Mass => row == "weight",
            Property::Spacing => row == "threads",
            Property::Stretch => row == "stretch",
            Property::Shear => row == "shear",
            Property::Bend => row == "bending",
            _ => row == "twist" && parameter == Parameter::Twist,
        };
        let mark = |row: &str| {
            let free: Vec<_> = self
                .estimates()
                .filter(|(key, _)| key.parse().is_ok_and(|parameter| is_about(row, parameter)))
                .collect();
            let describe = |&(key, estimate): &(&String, &Estimate)| {
                let part = key
                    .rsplit('.')
                    .next()
                    .filter(|part| ["warp", "weft"].contains(part))
                    .map(|part| format!("{part} "));
                let state = match (estimate.determined, key.contains(".fabric.") || row == "twist") {
                    (false, _) => "not determined".to_owned(),
                    (true, true) => format!("fitted: {}", Measure::of_key(key).interval(estimate)),
                    // A yarn's number has another unit than the sheet's.
                    (true, false) => format!("fitted as the {}", plain_name(key)),
                };
                part.unwrap_or_default() + &state
            };
            if free.is_empty() { "given".to_owned() } else { free.iter().map(describe).collect::<Vec<_>>().join("; ") }
        };
        sheet_rows(&self.sheet).into_iter().map(|(name, value)| [name.to_owned(), value, mark(name)]).collect()
    }

    /// A `sentence` with plain names in place of its keys.
    pub(super) fn in_plain_words(&self, sentence: &str) -> String {
        let plain = self.keys.iter().fold(sentence.to_owned(), |text, key| {
            [" ", ","].iter().fold(text, |text, end| text.replace(&format!("{key}{end}"), &(plain_name(key) + end)))
        });
        // It may begin with a file's name, which keeps its letters.
        let begins_with_key = self.keys.iter().any(|key| sentence.starts_with(key));
        plain
            .char_indices()
            .map(|(at, letter)| if at == 0 && begins_with_key { letter.to_ascii_uppercase() } else { letter })
            .collect()
    }

    /// What is not determined, and what would help.
    pub(super) fn advice(&self) -> Vec<String> {
        let open = self.estimates().filter(|(_, estimate)| !estimate.determined).map(|(key, estimate)| match &estimate
            .experiment
        {
            Some(experiment) => format!("{key} is not determined; try {experiment}"),
            None if self.takes.is_empty() => format!("{key} is not determined by these measurements"),
            None => format!("{key} is not determined by these takes"),
        });
        self.combinations.iter().cloned().chain(open).collect()
    }
}

/// The verdict, the values, the sheet and the advice as plain text. The warnings are left to the caller.
impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Judgement { verdict, reasons }) = &self.judgement {
            writeln!(formatter, "{}.", verdict.in_words())?;
            reasons.iter().try_for_each(|reason| writeln!(formatter, "- {reason}"))?;
            writeln!(formatter)?;
        }
        writeln!(formatter, "{}.\n", self.headline())?;
        let width = self.keys.iter().map(|key| key.chars().count()).max().unwrap_or(0);
        writeln!(formatter, "{:width$}  {:>12}  {:9}  95% interval", "", "value", "unit")?;
        for (key, estimate) in self.estimates() {
            let doubt = if estimate.determined { "" } else { " (not determined)" };
            let remark = estimate.source.map_or(doubt.to_owned(), |source| format!(", from {source}{doubt}"));
            writeln!(
                formatter,
                "{key:width$}  {:>12}  {:9}  {}{remark}",
                number(estimate.value, estimate.digits()),
                unit_of(key),
                estimate.interval()
            )?;
        }
        writeln!(formatter, "\nAs a sheet:")?;
        let sheet = self.marked_sheet();
        let width = sheet.iter().map(|[_, value, _]| value.chars().count()).max().unwrap_or(0);
        sheet.iter().try_for_each(|[name, value, mark]| writeln!(formatter, "  {name:8} {value:width$}  {mark}"))?;
        if !self.measurements.is_empty() {
            writeln!(formatter, "\nMeasured, and with this material:")?;
        }
        for agreement in &self.measurements {
            let [measured, predicted] = [agreement.measured, agreement.predicted].map(|value| number(value, 3));
            writeln!(formatter, "  {}: {measured} and {predicted}", agreement.name)?;
        }
        if !self.curves.is_empty() {
            writeln!(formatter, "\nEach curve's RMS error:")?;
        }
        for score in &self.curves {
            let (error, share) = (number(score.rms_error, 2), 100.0 * score.rms_error / score.peak);
            write!(formatter, "  {}: {error} N, {share:.1}% of its largest force", score.name)?;
            if let Some([measured, fitted]) =
                score.lost_work.map(|shares| shares.map(|share| (100.0 * share).round() + 0.0))
            {
                write!(formatter, "; it loses {measured}% of its work, and this material {fitted}%")?;
            }
            writeln!(formatter)?;
        }
        for score in &self.forces {
            let [error, force] = [score.rms_error, score.rms_motion].map(|value| crate::numbers::number(value, 3));
            writeln!(formatter, "The forces in {} are matched to {error} N RMS, of {force} N.", score.name)?;
        }
        for score in &self.validation {
            write!(
                formatter,
                "\nHeld out: {} is predicted to {} of {} motion.",
                score.name,
                millimetres(score.rms_error),
                millimetres(score.rms_motion)
            )?;
        }
        self.advice().iter().try_for_each(|line| write!(formatter, "\nNote: {line}."))
    }
}
