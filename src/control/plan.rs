//! The course of a control task, and the scene that it leaves.

use super::aim::aim;
use super::descent::Descent;
use super::options::ControlOptions;
use super::profile::Profile;
use super::strain::StrainLimit;
use super::trial::Trial;
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::least_squares::Stop;
use crate::numbers::latin_hypercube;
use crate::parameters::Variable;
use crate::rollout::Setup;
use crate::scene::{ControlTask, Goal, Scene};
use crate::solver::{Clock, Experiment, Settling};
use nalgebra::DVector;
use std::cell::Cell;

const USUAL_ITERATIONS: usize = 30;
const USUAL_SAMPLES: usize = 8;
/// Each as a share of the miss without any control.
const USUAL_EFFORT: f64 = 1e-3;
const USUAL_TOLERANCE: f64 = 5e-4;
/// With contact, the usual tolerance is at least this share of the cloth's size.
const LANDING_TOLERANCE: f64 = 0.05;
/// Steps within `control.until` to begin with, where the scene gives no `time.substeps`.
const FIRST_STEPS: f64 = 24.0;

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

/// The variables that the task spreads, rows of their values, and how many rows there are.
fn materials(scene: &Scene, task: &ControlTask) -> Result<(Vec<Variable>, Vec<f64>, usize)> {
    let (mut variables, mut spans) = (Vec::new(), Vec::new());
    for (key, span) in &task.spread {
        for variable in scene.variables(std::slice::from_ref(key))? {
            if let Some(problem) = span.iter().find_map(|&end| variable.range().complaint_in_scene(end)) {
                return Err(scene.blame("control.spread", format!("`{key}` {problem}")));
            }
            variables.push(variable);
            spans.push(*span);
        }
    }
    let members = if spans.is_empty() { 1 } else { task.samples.unwrap_or(USUAL_SAMPLES) };
    Ok((variables, latin_hypercube(&spans, members).concat(), members))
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
    let (frame, frames) = scene.frames()?;
    let mut scene = scene.clone();
    for key in task.spread.keys() {
        scene = scene.with_variables(std::slice::from_ref(key))?.0;
    }
    let (variables, materials, members) = materials(&scene, task)?;
    if frames == 0 {
        return Err(scene.blame("time.frames", "must be at least 1"));
    }
    // What is applied to a held node now moves it, so the forces that did nothing there must go.
    let (topology, holders) = (scene.spec.topology(), scene.spec.grip_of_nodes());
    let steered: Vec<usize> =
        task.grips().iter().flat_map(|&grip| scene.spec.held_by(&scene.spec.grips[grip])).collect();
    let bare = scene.edited(|spec| {
        spec.control = None;
        task.grips().iter().filter(|_| task.release).for_each(|&grip| spec.grips[grip].until = Some(task.until));
        let is_free = |node: usize| holders[node].is_none() && !steered.contains(&node);
        spec.forces.retain(|force| is_free(topology.node_at(force.node)));
    })?;
    let mut experiment = Experiment::of(&bare.spec, frame);
    (experiment.placement.is_steered, experiment.placement.steered_grips) = (true, task.grips().to_vec());
    let setup = Setup::new(&bare, &variables, experiment)?;
    let (profile, rollouts) = (Profile::new(&bare.spec, task), Cell::new(0));
    let mut substeps =
        scene.spec.time.substeps.unwrap_or((FIRST_STEPS * frame / task.until).ceil().clamp(1.0, 64.0) as usize);
    Setup::check_length(topology.nodes() * members, frames * substeps)?;
    let unlimited = |clock: Clock| Trial {
        setup: &setup,
        profile: &profile,
        materials: &materials,
        members,
        clock,
        goal: &task.goal,
        strain: None,
        lands: false,
        ignores_contact: false,
        stop: options.stop.as_deref(),
        rollouts: &rollouts,
    };
    let replay = |numbers: &DVector<f64>, substeps| {
        bare.edited(|spec| profile.write(numbers, &setup.clock(substeps, frames), spec))
    };

    let numbers = DVector::zeros(profile.len());
    let (first_miss, size) = (unlimited(setup.clock(substeps, frames)).misses(&numbers)?.norm(), bare.spec.extent());
    // A yarn at the limit costs as much as doing nothing, so no step that lowers the loss can pass it.
    let strain = StrainLimit::of(&bare.spec, task).map(|limit| limit.costing(first_miss));
    let aimed = aim(&bare.spec, task, frame * frames as f64);
    let trial = |clock: Clock| Trial { strain: strain.as_ref(), lands: aimed.is_some(), ..unlimited(clock) };
    let tolerance = task.tolerance.unwrap_or(
        (USUAL_TOLERANCE * first_miss).max(if bare.spec.has_contact() { LANDING_TOLERANCE } else { 1e-6 } * size),
    );
    let (most_iterations, effort) =
        (task.max_iterations.unwrap_or(USUAL_ITERATIONS), task.effort.unwrap_or(USUAL_EFFORT) * first_miss);
    let mut descent = Descent { options, numbers, history: Vec::new(), most_iterations, effort, proven: None };
    descent.note(first_miss);
    let mut search = || {
        if let Some((point, time)) = aimed.filter(|_| first_miss > tolerance) {
            let clock = setup.clock(substeps, frames);
            let clock = Clock { steps: (time / clock.step).ceil() as usize, settling: Settling::No, ..clock };
            let in_the_open =
                Trial { ignores_contact: true, lands: false, goal: &Goal::Centre(point.into()), ..trial(clock) };
            descent.run(&in_the_open, LANDING_TOLERANCE * size)?;
        }
        let up = Point::from(bare.spec.gravity).try_normalize(0.0).map(|down| -down);
        if let Some(arches) =
            up.filter(|_| bare.spec.has_contact() && first_miss > tolerance).and_then(|up| profile.arches(up))
        {
            descent.try_start(&trial(setup.clock(substeps, frames)), arches)?;
        }
        let ended = descent.run(&trial(setup.clock(substeps, frames)), tolerance)?;
        // The step can be chosen only now that the motion is known. An impact converges at none.
        let needed = if bare.spec.has_contact() {
            substeps
        } else {
            Setup::of(&replay(&descent.numbers, substeps)?, &[])?.steps(frames)?.usual_count()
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
            Trial { stop: None, ..unlimited(setup.clock(substeps, frames)) }.misses(&descent.numbers)?.norm(),
        ),
        other => other?,
    };
    let scene = replay(&descent.numbers, substeps)?.edited(|spec| spec.time.substeps = Some(substeps))?;
    Ok(Plan { scene, miss, history: descent.history, rollouts: rollouts.get(), stop })
}
