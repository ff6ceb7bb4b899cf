//! *Placing* a cloth whose start the clouds do not show, as when it is lifted off a table that was cropped away.
//!
//! Where it lay and how the fingers pinched it decide its folds, as much as its material does. Folds come and go, so
//! all of that is searched together and without slopes. Searches with quite different bending end about equally well,
//! so the best of them is a matter of chance. Bending is taken from several, and the rest is then searched on to suit it.

use super::estimates::Shift;
use super::evaluation::{Loss, Stage};
use super::evolution::{MEMBERS, Population};
use super::objective::Objective;
use super::search::Search;
use super::uncertainty::covariance;
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::numbers::number;
use crate::parameters::{Parameter, Property, Variable};
use crate::physics::GRAVITY;
use crate::scene::{Scale, Shape, Spec, Topology};
use crate::work::Task;
use nalgebra::{DMatrix, DVector, Rotation3};
use rayon::prelude::*;

/// How far a scene may be off, as standard deviations. Lengths are shares of the cloth's size, and angles are in rad.
const SHIFT: f64 = 0.04;
const YAW: f64 = 0.15;
const SIZE: f64 = 0.035;
const LOG_SCALE: f64 = 0.03;
const TILT: f64 = 0.5;
/// The same for the coordinates of bending, of shear and of other values.
const BENDING: f64 = 1.5;
const SHEAR: f64 = 1.0;
const OTHERS: f64 = 0.6;
/// No jaw is tilted further (rad). It would push the cloth into the table.
const MOST_TILT: f64 = 1.5;
/// A squared standard deviation from the scene has to take away this share of the loss.
const PRIOR: f64 = 0.004;
/// The first searches and their generations, and the generations of the last; in a thorough fit and in a quick one.
const THOROUGH: [usize; 3] = [5, 8, 18];
const QUICK: [usize; 3] = [3, 6, 10];
/// The factor by which each generation narrows a search.
const NARROWING: f64 = 0.92;
/// Slopes, from differences of this many standard deviations, are then followed while a step takes away this share of the loss.
const DIFFERENCE: f64 = 0.03;
const LEAST_GAIN: f64 = 0.02;
/// Where they lead is kept if all steps take away this much, as they do where the model is right and the motion is calm.
const CLEAR_GAIN: f64 = 0.3;
const MOST_DESCENTS: usize = 8;
/// Searches may agree by chance, so no coordinate is taken to be nearer than this.
const LEAST_ERROR: f64 = 0.2;
/// The robust loss sets in at this share of the cloth's size.
const REACH: f64 = 0.06;
/// A step lasts this share of the time in which a pendulum of the cloth's length swings through a radian.
const STEP: f64 = 0.2;

/// The grips whose tilt is sought. One node has no direction.
fn pinching(spec: &Spec) -> Vec<usize> {
    let is_pinching = |&index: &usize| spec.grips[index].can_tilt() && spec.held_by(&spec.grips[index]).len() > 1;
    (0..spec.grips.len()).filter(is_pinching).collect()
}

/// Changes how a scene starts by some `errors`, in standard deviations: three of place, then yaw, size and the
/// log's scale, and three for each grip that pinches.
fn misplace(spec: &mut Spec, errors: &[f64]) {
    let (pose, pinching) = (spec.pose(), pinching(spec));
    let (up, points) = (-Point::from(spec.gravity).try_normalize(0.0).unwrap_or_default(), spec.rest_points(&pose));
    let held: Vec<Point> =
        spec.grip_of_nodes().iter().zip(&points).filter_map(|(grip, &at)| grip.map(|_| at)).collect();
    let pivot = if held.is_empty() { &points } else { &held };
    let pivot = pivot.iter().sum::<Point>() / pivot.len() as f64;
    let shift = Point::from_column_slice(&errors[..3]) * SHIFT * spec.extent();
    let (yaw, growth) = (Rotation3::new(up * YAW * errors[3]), (SIZE * errors[4]).exp());
    let thickness = spec.thickness();
    // The table that it lies on goes with it.
    for obstacle in &mut spec.obstacles {
        if let Shape::Plane(plane) = &mut obstacle.shape
            && let (height, normal) = plane.height_of(pivot)
            && height < 5.0 * thickness
        {
            plane.point = (Point::from(plane.point) + normal * normal.dot(&shift)).into();
        }
    }
    let mut arm = yaw * (pose.origin - pivot);
    if let Topology::Lattice(_, Scale::Bundles(size)) = &mut spec.cloth.topology {
        (*size, arm) = (size.map(|side| side * growth), arm * growth);
        // So that they hold the same nodes.
        spec.grips.iter_mut().flat_map(|grip| grip.held.jaw.iter_mut().flatten()).for_each(|side| *side *= growth);
    }
    let [origin, across, down] =
        [pivot + shift + arm, yaw * pose.across, yaw * pose.down].map(|vector| Some(vector.into()));
    (spec.cloth.origin, spec.cloth.across, spec.cloth.down) = (origin, across, down);
    spec.recording.log_scale = Some(spec.recording.log_scale.unwrap_or(1.0) * (LOG_SCALE * errors[5]).exp());
    for (grip, errors) in pinching.into_iter().zip(errors[6..].chunks(3)) {
        let tilt = &mut spec.grips[grip].tilt;
        *tilt = Some(
            (Point::from(tilt.unwrap_or_default()) + Point::from_column_slice(errors) * TILT)
                .cap_magnitude(MOST_TILT)
                .into(),
        );
    }
}

/// Points of this search have the free values' errors, and then those for [`misplace`].
struct Trials<'a, 'b> {
    objective: &'a Objective<'b>,
    start: DVector<f64>,
    stage: Stage,
}

impl Trials<'_, '_> {
    fn z(&self, point: &DVector<f64>) -> DVector<f64> {
        let space = self.objective.space;
        let deviation = |Variable { parameter, .. }: &Variable| match parameter.property() {
            Property::Bend => BENDING,
            Property::Shear => SHEAR,
            _ => OTHERS,
        };
        space.clamp(&self.start.map_with_location(|index, _, z| z + point[index] * deviation(&space.variables[index])))
    }

    /// Gives a scene the start of a `point`, and the step at which that is tried. Its tilts go by its delay.
    fn edit(&self, point: &DVector<f64>, spec: &mut Spec) {
        misplace(spec, &point.as_slice()[self.start.len()..]);
        spec.time.implicit_substeps = Some(self.stage.substeps).filter(|_| spec.time.substeps.is_none());
        let space = self.objective.space;
        if let Some(index) = Variable::position(&space.variables, &Parameter::Delay) {
            spec.recording.delay = space.values(&self.z(point))[index];
        }
    }

    /// The residuals, each shortened so that its square is its robust loss; unless the point is impossible.
    fn residuals(&self, point: &DVector<f64>) -> Result<Option<DVector<f64>>> {
        let (z, loss) = (self.z(point), Loss { scale: REACH * self.objective.scene.spec.extent() });
        let placed = self.objective.edited(&z, |spec| self.edit(point, spec));
        let evaluation = match placed.and_then(|placed| placed.evaluate(&z, self.stage)) {
            Ok(evaluation) => evaluation,
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            // What makes no valid scene, or diverges, is not what happened.
            Err(_) => return Ok(None),
        };
        let blocks = evaluation.parts.iter().flat_map(|part| part.residuals.values.chunks(part.residuals.width));
        let shortened = blocks.zip(evaluation.squares()).flat_map(|(block, square)| {
            let factor = if square > 0.0 { (loss.of(square) / square).sqrt() } else { 1.0 };
            block.iter().map(move |value| value * factor)
        });
        Ok(Some(shortened.collect::<Vec<_>>().into()))
    }

    fn loss(&self, point: &DVector<f64>) -> Result<f64> {
        let of_residuals = self.residuals(point)?.map_or(f64::INFINITY, |residuals| residuals.norm_squared().ln());
        Ok(of_residuals + PRIOR * point.norm_squared())
    }

    /// A Gauss-Newton step on differences, with its loss, if that is lower.
    fn descend(&self, point: &DVector<f64>) -> Result<Option<(f64, DVector<f64>)>> {
        let size = point.len();
        // The last is the point itself.
        let beside = |index: usize| {
            self.residuals(&point.map_with_location(|row, _, at| at + DIFFERENCE * f64::from(row == index)))
        };
        let all: Option<Vec<_>> = (0..size + 1).into_par_iter().with_max_len(1).map(beside).collect::<Result<_>>()?;
        let Some((own, others)) = all.as_ref().and_then(|all| all.split_last()) else { return Ok(None) };
        let length = own.norm();
        let slopes =
            DMatrix::from_fn(own.len(), size, |row, index| (others[index][row] - own[row]) / (DIFFERENCE * length));
        let matrix = slopes.tr_mul(&slopes) + DMatrix::identity(size, size) * PRIOR;
        let step = -covariance(matrix) * (slopes.tr_mul(own) / length + point * PRIOR);
        let scored = |share: f64| Ok((self.loss(&(point + &step * share))?, point + &step * share));
        let tried: Vec<_> = [1.0, 0.5].into_par_iter().map(scored).collect::<Result<_>>()?;
        let wanted = 2.0 * length.ln() + PRIOR * point.norm_squared() - LEAST_GAIN;
        Ok(tried.into_iter().filter(|(loss, _)| *loss < wanted).min_by(|a, b| a.0.total_cmp(&b.0)))
    }

    /// The best point, and where the first searches ended.
    fn search(&self, [searches, first, last]: [usize; 3]) -> Result<(DVector<f64>, Vec<DVector<f64>>)> {
        let task = Task::new("placing the cloth", (searches * (first + 1) + last) * MEMBERS);
        let evolve = |population: &mut Population, generations: usize| {
            (0..generations).try_for_each(|_| population.breed(NARROWING, |point| task.count(self.loss(point))))
        };
        let size = self.start.len() + 6 + 3 * pinching(&self.objective.scene.spec).len();
        let mut all: Vec<Population> = (0..searches).map(|seed| Population::new(size, seed as u64)).collect();
        all.par_iter_mut().try_for_each(|population| evolve(population, first))?;
        let ends: Vec<DVector<f64>> = all.iter().map(|population| population.mean.clone()).collect();
        let variables = self.objective.space.variables.iter().enumerate();
        for (index, _) in variables.filter(|(_, variable)| variable.parameter.property() == Property::Bend) {
            let mut values: Vec<f64> = ends.iter().map(|end| end[index]).collect();
            values.sort_by(f64::total_cmp);
            let without_extremes = values[1..searches - 1].iter().sum::<f64>() / (searches - 2) as f64;
            all.iter_mut().for_each(|population| population.hold(index, without_extremes));
        }
        all.par_iter_mut().try_for_each(|population| evolve(population, 1))?;
        all.sort_by(|a, b| a.best.0.total_cmp(&b.best.0));
        evolve(&mut all[0], last)?;
        let (loss, found) = all.swap_remove(0).best;
        let mut reached = (loss, found.clone());
        for _ in 0..MOST_DESCENTS {
            let Some(better) = self.descend(&reached.1)? else { break };
            reached = better;
        }
        let best = if reached.0 < loss - CLEAR_GAIN { reached.1 } else { found };
        Ok((best, ends))
    }
}

/// The steps a frame at which a cloth is placed, if the fit has to do that.
pub(super) fn substeps(search: &Search<'_>) -> Option<usize> {
    let (spec, mut takes) = (&search.objective.scene.spec, search.objective.contributions.iter());
    let frame =
        takes.find(|each| each.observation.opens_unseen()).filter(|_| search.may_amend())?.setup.experiment.frame;
    Some(spec.time.substeps.unwrap_or((frame / (STEP * (spec.extent() / GRAVITY).sqrt())).ceil() as usize))
}

/// Goes on with the scene and the values that suit the takes best. Says how far other searches were from those values.
pub(super) fn place(search: &mut Search<'_>) -> Result<Shift> {
    search.options.announce("finding how the cloth lay and was held", &search.history);
    let objective = std::sync::Arc::clone(&search.objective);
    let trials = Trials { objective: &objective, start: search.current.z.clone(), stage: search.current.stage };
    let (best, ends) = trials.search(if search.options.quick { QUICK } else { THOROUGH })?;
    let z = trials.z(&best);
    let squares = ends.iter().map(|end| (trials.z(end) - &z).map(|apart| apart * apart));
    let moved = (squares.sum::<DVector<f64>>() / ends.len() as f64).map(|square| square.sqrt().max(LEAST_ERROR));

    search.current.z = z;
    search.amend(|spec| trials.edit(&best, spec))?;
    search.accept(search.current.clone())?;
    search.is_placed = true;
    let [width, height] = search.objective.scene.spec.size().map(|side| number(side, 3));
    search.warnings.push(format!(
        "the first clouds do not show the cloth, so the fitted scene has the start that suits the later ones: its place, the grips' tilt, and a size of {width} × {height} m"
    ));
    Ok(Shift { moved, left: 1.0 })
}
