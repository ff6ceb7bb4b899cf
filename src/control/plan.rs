//! Learning forces, or the paths of grips, that take a cloth to a goal.

mod descent;
mod profile;
mod trial;

use crate::error::{Error, Result};
use crate::fit::Stop;
use crate::geometry::{Bounds, Point};
use crate::numbers::latin_hypercube;
use crate::rollout::Setup;
use crate::scene::{Control, Form, Parameter, Scene, Spec};
use crate::solver::{Clock, Placement};
use descent::Descent;
use nalgebra::DVector;
use profile::Profile;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use trial::Trial;

const USUAL_ITERATIONS: usize = 30;
const USUAL_SAMPLES: usize = 8;
/// Each as a share of the miss without any control.
const USUAL_EFFORT: f64 = 1e-3;
const USUAL_TOLERANCE: f64 = 5e-4;
/// With contact, the usual tolerance is at least this share of the cloth's size.
const LANDING_TOLERANCE: f64 = 0.05;
/// Steps within `control.until` to begin with, where the scene gives no `time.substeps`.
const FIRST_STEPS: f64 = 24.0;

/// How to run [`control`]. What to learn is in the scene's `[control]` table.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ControlOptions {
    /// Raise this to end early, with the result so far.
    pub stop: Option<Arc<AtomicBool>>,
    /// Told of each iteration's number and its miss (m).
    pub progress: Option<Arc<dyn Fn(usize, f64) + Send + Sync>>,
}

impl std::fmt::Debug for ControlOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("ControlOptions").field("stop", &self.stop).finish_non_exhaustive()
    }
}

/// The result of [`control`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The scene with the learnt forces and paths in place of its `[control]` table.
    pub scene: Scene,
    /// How far (m) the cloth ends from its goal; the RMS over the nodes of a shape, and over materials.
    pub miss: f64,
    /// The miss (m) at the start and after each iteration. While a toss is aimed, it is that at the point aimed for.
    pub history: Vec<f64>,
    /// How many runs it took, an adjoint counting as one.
    pub rollouts: usize,
    /// [`Stop::Converged`] if the miss is within `control.tolerance`.
    pub stop: Stop,
}

/// The values that `control.spread` names, and rows of them.
fn materials(scene: &Scene, task: &Control) -> Result<(Vec<Parameter>, Vec<f64>, usize)> {
    let (mut parameters, mut spans) = (Vec::new(), Vec::new());
    for (key, span) in &task.spread {
        for parameter in scene.parameters(&[key])? {
            let complaint = span.iter().find_map(|&end| parameter.range.complaint(end));
            complaint.map_or(Ok(()), |problem| Err(scene.blame("control.spread", format!("`{key}` {problem}"))))?;
            parameters.push(parameter);
            spans.push(*span);
        }
    }
    let members = if spans.is_empty() { 1 } else { task.samples.unwrap_or(USUAL_SAMPLES) };
    Ok((parameters, latin_hypercube(&spans, members).concat(), members))
}

/// Where and when (s) to pass on the way to a target that lies on or in an obstacle: over it, at
/// the height of the highest rim around, on the way down from a lob. Contact alone would give no
/// hint of that, since a cloth that hits a bin from outside is as near as small changes can bring it.
fn aim(spec: &Spec, task: &Control, duration: f64) -> Option<(Point, f64)> {
    let (target, gravity, size) = (Point::from(task.target?), Point::from(spec.gravity), spec.extent());
    let (up, near) = (-gravity.try_normalize(0.0)?, Bounds::around([target]).grown(size));
    let height = |(_, body): (usize, crate::scene::Body)| {
        let points = body.core.points();
        match body.form {
            Form::Plane(normal) => (normal.dot(&(target - points[0])) < size / 2.0).then_some(0.0),
            _ => Bounds::around(points.iter().copied())
                .grown(body.radius)
                .meets(&near)
                .then(|| points.iter().map(|point| up.dot(&(point - target)) + body.radius).fold(0.0, f64::max)),
        }
    };
    let point = target + up * spec.bodies().into_iter().filter_map(height).reduce(f64::max)?;
    let way = point - spec.rest_points(&spec.pose()).iter().sum::<Point>() / spec.grid().nodes() as f64;
    let lob = 1.3 * (2.0 * way.norm() / gravity.norm()).sqrt();
    (task.until < duration).then(|| (point, task.until + lob.min(0.7 * (duration - task.until))))
}

/// Learns what the scene's `[control]` table asks for.
///
/// # Errors
/// If the scene has no such table or no frames, or diverges without any control.
pub fn control(scene: &Scene, options: &ControlOptions) -> Result<Plan> {
    let task = scene
        .spec
        .control
        .as_ref()
        .ok_or_else(|| scene.blame("control", "is missing; add a table with nodes, until, max_force and target"))?;
    let scene = &scene.suited_to(&task.spread.keys().collect::<Vec<_>>())?;
    let ((frame, frames), (parameters, materials, members)) = (scene.frames()?, materials(scene, task)?);
    if frames == 0 {
        return Err(scene.blame("time.frames", "must be at least 1"));
    }
    // What is applied to a held node now moves it, so the forces that did nothing there must go.
    let (grid, holders) = (scene.spec.grid(), scene.spec.grip_of_nodes());
    let bare = scene.edited(|spec| {
        spec.control = None;
        spec.force.retain(|force| holders[grid.node(force.node)].is_none());
    })?;
    let build =
        || Setup::placed(&bare, &parameters, None, &Placement { is_steered: true, ..Placement::of(&bare.spec) });
    let (setup, profile, rollouts) = (build()?, Profile::new(&bare.spec, task), Cell::new(0));
    let mut substeps =
        scene.spec.time.substeps.unwrap_or((FIRST_STEPS * frame / task.until).ceil().clamp(1.0, 64.0) as usize);
    Setup::check_length(grid.nodes() * members, frames * substeps)?;
    let goal = task.target.iter().chain(task.shape.iter().flatten()).flatten().copied().collect::<Vec<_>>();
    let trial = |clock: Clock| Trial {
        setup: &setup,
        profile: &profile,
        materials: &materials,
        members,
        clock,
        goal: goal.clone(),
        stop: options.stop.as_deref(),
        rollouts: &rollouts,
    };
    let replay = |numbers: &DVector<f64>, substeps| {
        bare.edited(|spec| profile.write(numbers, &setup.clock(substeps, frames), spec))
    };

    let numbers = DVector::zeros(profile.len());
    let (first_miss, size) = (trial(setup.clock(substeps, frames)).misses(&numbers)?.norm(), bare.spec.extent());
    let tolerance = task.tolerance.unwrap_or(
        (USUAL_TOLERANCE * first_miss).max(if bare.spec.has_contact() { LANDING_TOLERANCE } else { 1e-6 } * size),
    );
    let (most_iterations, effort) =
        (task.max_iterations.unwrap_or(USUAL_ITERATIONS), task.effort.unwrap_or(USUAL_EFFORT) * first_miss);
    let mut descent = Descent { options, numbers, history: Vec::new(), most_iterations, effort, proven: None };
    descent.note(first_miss);
    let mut search = || {
        if let Some((point, time)) = aim(&bare.spec, task, frame * frames as f64).filter(|_| first_miss > tolerance) {
            let (mut in_the_open, clock) = (build()?, setup.clock(substeps, frames));
            in_the_open.model.surfaces = None;
            let clock = Clock { steps: (time / clock.step).ceil() as usize, settles: false, ..clock };
            descent.run(
                &Trial { setup: &in_the_open, goal: point.as_slice().to_vec(), ..trial(clock) },
                LANDING_TOLERANCE * size,
            )?;
        }
        let ended = descent.run(&trial(setup.clock(substeps, frames)), tolerance)?;
        // The step can be chosen only now that the motion is known. An impact converges at none.
        let needed = if bare.spec.has_contact() {
            substeps
        } else {
            Setup::new(&replay(&descent.numbers, substeps)?, &[], None)?.substeps(frames)?
        };
        if needed <= substeps {
            return Ok(ended);
        }
        substeps = needed;
        descent.run(&trial(setup.clock(substeps, frames)), tolerance)
    };
    let (stop, miss) = match search() {
        Err(Error::Interrupted) => (
            Stop::Interrupted,
            Trial { stop: None, ..trial(setup.clock(substeps, frames)) }.misses(&descent.numbers)?.norm(),
        ),
        other => other?,
    };
    let scene = replay(&descent.numbers, substeps)?.edited(|spec| spec.time.substeps = Some(substeps))?;
    Ok(Plan { scene, miss, history: descent.history, rollouts: rollouts.get(), stop })
}
