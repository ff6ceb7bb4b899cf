//! Measured force curves as residuals.
//!
//! A curve has hundreds of points whose errors go together, since most of the error is the model's. So it
//! counts as a few independent points, whose scatter is its own misfit. Its slack and its load cell's
//! offset are fitted along with the material, and then eliminated.

use super::report::CurveScore;
use crate::error::{Error, Fault, Result};
use crate::lab::{Answer, Curve};
use crate::least_squares::Quadratic;
use crate::material::{GRAM_FORCE, U3m};
use crate::numbers::{number, root_mean};
use crate::parameters::Parameter;
use crate::scene::Strip;
use nalgebra::{DMatrix, DVector};
use std::path::Path;

/// The independent points of a curve, and the least scatter over its range of force. A buckle's force is
/// near the load cell's drift, and the specimen's curl and creep have a part in it.
const OF_A_PULL: [f64; 2] = [20.0, 0.015];
const OF_A_BUCKLE: [f64; 2] = [4.0, 0.2];
/// The least standard deviation of a slack and of an offset, over the range of travel and of force.
const LEAST_DOUBT: f64 = 0.002;
/// Those of a fabric analyser (m and N). It measures each gauge length at rest, so it has no slack. A free one
/// would take up the creep of the short strips, and move the material's flattening by a factor of four.
const FAB_DOUBTS: [f64; 2] = [1e-12, 2.0 * GRAM_FORCE];
/// A simulated one's load cell has no offset.
const SIMULATED_DOUBTS: [f64; 2] = [1e-12, 1e-9];
/// The key that switches each law on, with the law's values.
const LAWS: [(&str, &[Parameter]); 4] = [
    ("crimp", &[Parameter::Crimp, Parameter::Stiffening, Parameter::Flattening]),
    ("yarn_width", &[Parameter::YarnWidth, Parameter::LockStiffness]),
    ("shear_friction", &[Parameter::ShearFriction, Parameter::Friction]),
    ("bend_friction", &[Parameter::BendFriction]),
];
/// A pull that is missed by this share of its largest force is worth a warning.
const MISSED: f64 = 0.1;

#[derive(Clone, Debug)]
pub(crate) struct CurveDatum {
    pub name: String,
    pub curve: Curve,
    /// The slack (m) to start from.
    pub(super) first_slack: f64,
    /// The standard deviations of the slack (m) and of the offset (N), about 0.
    doubts: [f64; 2],
    /// Of a simulated curve, the laws that were off.
    pub(super) lacks: Vec<Parameter>,
}

/// A curve under one material.
#[derive(Clone, Debug)]
pub(crate) struct CurveTrial {
    /// For each sample, with the offset (N).
    pub forces: Vec<f64>,
    pub(super) misfit: f64,
    /// In the coordinates, with the slack and the offset at their best for each.
    pub(super) model: Quadratic,
    pub(super) slack: f64,
    offset: f64,
    /// The best change of the slack as the coordinates stand, and its derivatives in them.
    slack_step: (f64, DVector<f64>),
}

fn described(strip: &Strip) -> String {
    format!("{}°, {} × {} mm", strip.angle, number(1e3 * strip.width, 3), number(1e3 * strip.gauge, 3))
}

impl CurveDatum {
    pub(super) fn of_strip(strip: &Strip, samples: &[[f64; 2]]) -> Result<Self, Fault> {
        let curve = Curve::new(strip.clone(), samples)?;
        let ([travel, force], first_slack) = (curve.spans().map(|[low, high]| high - low), curve.flat_start());
        let doubts = [first_slack.max(LEAST_DOUBT * travel), samples[0][1].abs().max(LEAST_DOUBT * force)];
        Ok(Self { name: format!("strip at {}", described(strip)), curve, first_slack, doubts, lacks: Vec::new() })
    }

    pub(super) fn all_of(file: &U3m, path: &Path) -> Result<Vec<Self>> {
        let (mut data, doubts) = (Vec::new(), if file.simulated.is_some() { SIMULATED_DOUBTS } else { FAB_DOUBTS });
        let is_off = |key: &str| file.simulated.as_ref().is_some_and(|material| !material.contains_key(key));
        let lacks: Vec<Parameter> =
            LAWS.iter().filter(|(key, _)| is_off(key)).flat_map(|(_, parts)| parts.to_vec()).collect();
        for test in &file.tests {
            let strip = Strip::new(test.angle, test.width, test.gauge);
            let name =
                format!("{}: {} at {}", test.key, if test.is_buckle { "buckle" } else { "pull" }, described(&strip));
            let refuse = |fault: Fault| {
                Error::input(path.display(), format!("raw_data.{}: {} {}", test.key, fault.key, fault.problem))
            };
            let curve = Curve::new(strip, &test.samples).map_err(refuse)?;
            data.push(Self { name, curve, first_slack: 0.0, doubts, lacks: lacks.clone() });
        }
        Ok(data)
    }

    fn range(&self) -> f64 {
        let [low, high] = self.curve.spans()[1];
        (high - low).max(1e-9)
    }

    /// `of_felt` has the derivatives of the values that the `answers` felt, in the coordinates.
    pub(super) fn trial(&self, answers: &[Answer], slack: f64, of_felt: &DMatrix<f64>) -> CurveTrial {
        /// The offset and the scatter depend on each other, but only a little.
        const ROUNDS: usize = 5;
        let [points, least_scatter] = if self.curve.is_pulled() { OF_A_PULL } else { OF_A_BUCKLE };
        let (count, floor, size) = (answers.len() as f64, (least_scatter * self.range()).powi(2), of_felt.ncols());
        let misses: Vec<f64> =
            answers.iter().zip(self.curve.samples()).map(|(answer, sample)| answer.force - sample[1]).collect();
        let variance = |offset: f64| floor + misses.iter().map(|miss| (miss + offset).powi(2)).sum::<f64>() / count;
        let mean_miss = misses.iter().sum::<f64>() / count;
        let best = |offset: f64| -mean_miss / (1.0 + variance(offset) / (points * self.doubts[1].powi(2)));
        let offset = (0..ROUNDS).fold(-mean_miss, |offset, _| best(offset));

        // The slack and the offset come last, each in its standard deviations.
        let mut all = Quadratic { matrix: DMatrix::zeros(size + 2, size + 2), gradient: DVector::zeros(size + 2) };
        let weight = (points / (count * variance(offset))).sqrt();
        for (answer, miss) in answers.iter().zip(&misses) {
            let slopes = of_felt.tr_mul(&DVector::from_row_slice(&answer.slopes));
            all.add(
                (miss + offset) * weight,
                &(slopes.push(answer.per_slack * self.doubts[0]).push(self.doubts[1]) * weight),
            );
        }
        let mut misfit = points * (variance(offset) / floor).ln();
        for (index, value) in [slack, offset].into_iter().enumerate() {
            misfit += all
                .add(value / self.doubts[index], &DVector::from_fn(size + 2, |row, _| f64::from(row == size + index)));
        }
        let own = all.matrix.fixed_view::<2, 2>(size, size).try_inverse().unwrap_or_default();
        let mutual = all.matrix.view((size, 0), (2, size));
        let (step, per_coordinate) = (-own * all.gradient.fixed_rows::<2>(size), -own * mutual);
        CurveTrial {
            forces: answers.iter().map(|answer| answer.force + offset).collect(),
            misfit,
            model: Quadratic {
                matrix: all.matrix.view((0, 0), (size, size)) + mutual.tr_mul(&per_coordinate),
                gradient: all.gradient.rows(0, size) + mutual.tr_mul(&step),
            },
            slack,
            offset,
            slack_step: (step[0] * self.doubts[0], per_coordinate.row(0).transpose() * self.doubts[0]),
        }
    }

    pub(super) fn score(&self, trial: &CurveTrial) -> CurveScore {
        let measured: Vec<f64> = self.curve.samples().map(|sample| sample[1] - trial.offset).collect();
        let predicted: Vec<f64> = trial.forces.iter().map(|force| force - trial.offset).collect();
        // A slack strip is easy to match, and would flatter the error.
        let is_pulled = self.curve.is_pulled();
        let counted =
            self.curve.samples().zip(&trial.forces).filter(|([moved, _], _)| !is_pulled || *moved > trial.slack);
        CurveScore {
            name: self.name.clone(),
            peak: measured.iter().fold(0.0, |peak, force| force.abs().max(peak)),
            rms_error: root_mean(counted.map(|([_, measured], fitted)| (measured - fitted).powi(2))),
            slack: (trial.slack * 1e9).round() / 1e9 + 0.0,
            offset: trial.offset,
            lost_work: self.curve.lost_work(&measured).zip(self.curve.lost_work(&predicted)).map(Into::into),
        }
    }

    /// That it is missed, and that it tears.
    pub(super) fn warnings(&self, score: &CurveScore) -> [Option<String>; 2] {
        let share = score.rms_error / score.peak;
        let missed = format!(
            "{} is missed by {:.0}% of its largest force; the model or a value that is fixed does not suit this cloth",
            self.name,
            100.0 * share
        );
        let torn = format!("{} tears or slips after its largest force, and is fitted only up to there", self.name);
        [(self.curve.is_pulled() && share > MISSED, missed), (self.curve.is_torn, torn)]
            .map(|(applies, text)| applies.then_some(text))
    }
}

impl CurveTrial {
    /// The slack (m) that suits a `change` of the coordinates, which is this `share` of the whole step.
    pub(super) fn slack_after(&self, change: &DVector<f64>, share: f64) -> f64 {
        self.slack + share * self.slack_step.0 + self.slack_step.1.dot(change)
    }
}
