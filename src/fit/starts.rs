//! A race of many starts: all take a few steps as one batch, and the worse half drops out.

use super::evaluation::{Evaluation, Stage};
use super::linearised::robust_step;
use super::objective::{Objective, Wanted};
use super::space::{Coordinate, Space};
use crate::error::Result;
use crate::numbers::latin_hypercube;
use crate::parameters::Property;
use nalgebra::DVector;

/// How far a coordinate without bounds is scattered, each way.
const REACH: f64 = 1.5;
/// Rollouts that each runner gets in a stage.
const ROUNDS: usize = 4;
/// No stage leaves fewer runners, since a short window can favour the wrong one.
const FINALISTS: usize = 4;
/// A runner's longest step, and the standard deviation beyond which it leaves a direction alone.
const RADIUS: f64 = 1.0;
const LARGEST_DEVIATION: f64 = 1.0;
/// The factor on a step that did not lower the loss.
const SHRINKAGE: f64 = 0.3;

/// The changes of the coordinates of bending that a scan tries.
const SCANNED: [f64; 9] = [0.0, -0.75, 0.75, -1.5, 1.5, -2.25, 2.25, -3.0, 3.0];

/// One start, as far as it has come.
struct Runner {
    best: DVector<f64>,
    loss: f64,
    /// What to try next.
    step: DVector<f64>,
}

/// The scene's start, and a Latin hypercube of others.
fn scatter(space: &Space, count: usize) -> Vec<DVector<f64>> {
    let span = |(coordinate, start): (&Coordinate, &f64)| {
        let reach = if coordinate.is_bounded { f64::INFINITY } else { REACH };
        [coordinate.lowest.max(start - reach), coordinate.highest.min(start + reach)]
    };
    let spans: Vec<_> = space.coordinates.iter().zip(&space.start).map(span).collect();
    [space.start.clone()].into_iter().chain(latin_hypercube(&spans, count - 1).into_iter().map(DVector::from)).collect()
}

/// The best point after the last of `stages`, unless all have diverged.
pub(super) fn race(objective: &Objective<'_>, count: usize, stages: &[Stage]) -> Result<Option<DVector<f64>>> {
    let mut points = scatter(objective.space, count);
    let review = |evaluation: Result<Evaluation>| {
        let evaluation = evaluation.ok()?;
        let loss = objective.loss_for(&evaluation);
        let step = robust_step(objective, &evaluation, loss, RADIUS, LARGEST_DEVIATION).change;
        Some(Runner { loss: evaluation.loss(loss), step, best: evaluation.z })
    };
    for &stage in stages {
        let mut runners: Vec<Runner> =
            objective.at_each(&points, stage, Wanted::Jacobian, review)?.into_iter().flatten().collect();
        for _ in 1..ROUNDS {
            let trials: Vec<_> =
                runners.iter().map(|runner| objective.space.clamp(&(&runner.best + &runner.step))).collect();
            for (runner, trial) in
                runners.iter_mut().zip(objective.at_each(&trials, stage, Wanted::Jacobian, review)?)
            {
                match trial.filter(|trial| trial.loss < runner.loss) {
                    Some(better) => *runner = better,
                    None => runner.step *= SHRINKAGE,
                }
            }
        }
        runners.sort_by(|a, b| a.loss.total_cmp(&b.loss));
        let kept = (runners.len() / 2).max(FINALISTS);
        points = runners.into_iter().take(kept).map(|runner| runner.best).collect();
    }
    Ok(points.into_iter().next())
}

/// The best point that differs from the `current` one in its bending alone, if that is another.
pub(super) fn scan_bending(objective: &Objective<'_>, current: &Evaluation) -> Result<Option<Evaluation>> {
    let (space, loss) = (objective.space, objective.loss_for(current));
    let is_bending = |index: usize| f64::from(space.variables[index].parameter.property() == Property::Bend);
    let points =
        SCANNED.map(|change| space.clamp(&current.z.map_with_location(|index, _, z| z + change * is_bending(index))));
    let tried = objective.at_each(&points, current.stage, Wanted::Residuals, Result::ok)?;
    let best = tried.into_iter().flatten().min_by(|a, b| a.loss(loss).total_cmp(&b.loss(loss)));
    Ok(best.filter(|best| best.z != current.z))
}
