//! The reasons not to trust a fit, and the verdict that they come to.

use super::report::{Judgement, Report, Score, Verdict};
use super::result::Comparison;
use crate::least_squares::Stop;
use crate::material::BEND_OVER_WEIGHT;
use crate::numbers::{number, quantile, root_mean};
use crate::observe::{Residuals, Yardsticks};
use crate::parameters::{Property, Variable};

/// An error above this share of the motion means that the scene does not explain the take.
pub(super) const POOR_FIT: f64 = 0.3;
/// Residuals of this many times the noise are more than noise, unless they are under the second share of the motion.
const BEYOND_NOISE: f64 = 1.3;
const NEGLIGIBLE: f64 = 0.005;
/// No model is exact, so they are a reason in themselves only from this many times the noise.
const FAR_BEYOND_NOISE: f64 = 2.0;
/// The largest residuals may be outliers, so they count as those at this quantile do.
const BULK: f64 = 0.97;
/// Markers that span this share more or less than the cloth show that its size is wrong.
const WRONG_SIZE: f64 = 0.02;
/// Paper and coated fabrics lie outside the measured range, so only this factor beyond it is doubted.
const UNLIKE_ANY: f64 = 10.0;

/// Sentences without their capital and their full stop, each with the best verdict that it allows.
#[derive(Default)]
pub(super) struct Reasons(Vec<(Verdict, String)>);

fn millimetres(length: f64) -> String {
    format!("{} mm", number(1e3 * length, 3))
}

/// By how many times the noise a take's `residuals` are too large, if they are.
pub(super) fn misfit(residuals: &Residuals, comparison: &Comparison) -> Option<f64> {
    let (Yardsticks { noise, .. }, largest) = (comparison.yardsticks?, quantile(residuals.squares(), BULK)?);
    let level = root_mean(residuals.squares().map(|square| square.min(largest)));
    let least = NEGLIGIBLE * comparison.score().rms_motion.max(comparison.observation.least_signal());
    (level > BEYOND_NOISE * noise && level.powi(2) - noise.powi(2) > least.powi(2)).then(|| level / noise)
}

pub(super) fn has_wrong_size(comparison: &Comparison) -> bool {
    comparison.yardsticks.is_some_and(|known| (known.scale - 1.0).abs() > WRONG_SIZE)
}

impl Reasons {
    pub fn doubt(&mut self, reasons: impl IntoIterator<Item = String>) {
        self.0.extend(reasons.into_iter().map(|reason| (Verdict::Doubtful, reason)));
    }

    pub fn reject(&mut self, reason: String) {
        self.0.push((Verdict::Unusable, reason));
    }

    /// Of one take as a whole. `misfit` is by how many times the noise the fit missed it. The drift of a
    /// chaotic take `is_excused` if its windows are matched.
    pub fn weigh_take(&mut self, comparison: &Comparison, misfit: Option<f64>, is_excused: bool) {
        let Score { name, rms_error, rms_motion, .. } = comparison.score();
        let Some(Yardsticks { noise, rigid_error, scale, blind, .. }) = comparison.yardsticks else { return };
        let (error, is_notable) =
            (millimetres(rms_error), !is_excused && rms_error > 2.0 * noise.max(comparison.observation.least_signal()));
        let poor = if rms_error > rigid_error && is_notable {
            Some(format!("is missed by {error}, and a rigid cloth misses it by only {}", millimetres(rigid_error)))
        } else {
            (rms_error > POOR_FIT * rms_motion && is_notable)
                .then(|| format!("is missed by {error} of a motion of {}", millimetres(rms_motion)))
        };
        match poor.map(|poor| format!("{name} {poor}; check the grips, the up axis and the starting values")) {
            Some(reason) if !comparison.is_held_out && rms_error > rigid_error => self.reject(reason),
            Some(reason) => self.doubt([reason]),
            None => self.doubt(misfit.filter(|&times| times > FAR_BEYOND_NOISE).map(|times| {
                let by = if times < 100.0 { format!("{times:.1} times") } else { "far more than".to_owned() };
                format!("{name} is missed by {by} its noise, so the scene or the model lacks something, which the intervals allow for only roughly")
            })),
        }
        self.doubt(blind.filter(|_| misfit.is_some_and(|times| times > FAR_BEYOND_NOISE)).map(|[from, to]| {
            format!("the marker that a grip follows in {name} has a gap from {from:.3} to {to:.3} s, where its path is a guess")
        }));
        self.doubt(has_wrong_size(comparison).then(|| {
            let (share, way) = (100.0 * (scale - 1.0).abs(), if scale > 1.0 { "more" } else { "less" });
            format!("the markers of {name} span {share:.1}% {way} than the simulated cloth; check cloth.size and recording.inset")
        }));
    }

    /// Of how the search ended, and of the values that it found.
    pub fn weigh_result(&mut self, report: &Report, free: &[Variable]) {
        match report.stop {
            Stop::Interrupted => self.reject("the fit was interrupted before it had converged".to_owned()),
            Stop::Converged => {}
            stop => self.doubt([format!("the fit {stop}, short of a minimum")]),
        }
        if report.parameters.values().all(|estimate| !estimate.determined) {
            self.reject("the data determine none of the free values".to_owned());
        }
        let [least, most] = BEND_OVER_WEIGHT;
        let [softer, stiffer] =
            [f64::min, f64::max].map(|pick| pick(report.sheet.bend[0], report.sheet.bend[1]) / report.sheet.weight);
        let (times, way) = if stiffer > most { (stiffer / most, "stiff") } else { (least / softer, "limp") };
        let is_found = |(key, variable): (&String, &Variable)| {
            variable.parameter.property() == Property::Bend && report.parameters[key].determined
        };
        self.doubt((times > UNLIKE_ANY && report.keys.iter().zip(free).any(is_found)).then(|| {
            let cause = "check the weight, and whether the bending stands in for a holder, a seam or a delay";
            format!(
                "for its weight this cloth is {} times as {way} in bending as any of 251 measured fabrics; {cause}",
                number(times, 2)
            )
        }));
    }

    /// Adds them to a report's own, the gravest first, and lowers its verdict to what they allow.
    pub fn enter(mut self, report: &mut Report) {
        self.0.sort_by_key(|(verdict, _)| std::cmp::Reverse(*verdict));
        let gravest = self.0.first().map_or(Verdict::Trusted, |(verdict, _)| *verdict);
        let judgement = report.judgement.get_or_insert(Judgement { verdict: gravest, reasons: Vec::new() });
        judgement.verdict = judgement.verdict.max(gravest);
        // A sentence may begin with a file's name or a key, which keeps its letters.
        let sentence = |(_, reason): (Verdict, String)| match reason.split_once(' ') {
            Some(("the", rest)) => format!("The {rest}."),
            Some(("for", rest)) => format!("For {rest}."),
            _ => format!("{reason}."),
        };
        judgement.reasons.extend(self.0.into_iter().map(sentence));
    }
}
