//! What the hybrid solver learns from: fine rollouts of the yarn model, and recordings.

use super::course::School;
use super::recipe::{NEEDS_GRID, Recipe, Stuff, Symmetry};
use crate::capture::{Recording, Take};
use crate::error::Result;
use crate::geometry::Point;
use crate::realtime::Physics;
use crate::realtime::hybrid::{Corrector, FINER, TICK};
use crate::scene::{Grid, Scene, Solver};
use crate::solver::Experiment;

pub(super) const TICKS: usize = 120;

/// A place among the nodes, and where it has to be.
pub(super) type Target = ([(usize, f64); 4], Point);

pub(super) struct Episode {
    pub recipe: Recipe,
    /// After each tick and for each coarse node: where it is, and how far the fine cloth bulges beside it, in cells.
    coarse: Vec<[f32; 4]>,
}

/// A scene with what it should do.
#[derive(Clone)]
pub(super) struct Task {
    pub scene: Scene,
    pub grid: Grid,
    pub experiment: Experiment,
    /// For each tick.
    pub targets: Vec<Vec<Target>>,
    /// For each tick and node, if it is known.
    pub bulges: Vec<Vec<f32>>,
}

/// The yarn model's bundles on the fine grid, in explicit steps that carry the whole material.
fn simulate(recipe: &Recipe) -> Result<Vec<f32>> {
    let mut physics = Physics::of(&recipe.scene(FINER)?)?;
    physics.fixed_step = Some(physics.full_step().max(4e-5));
    let fine = recipe.grid(FINER);
    let cell = recipe.size[0] / (recipe.nodes[0] - 1) as f64;
    let mut coarse = Vec::new();
    for _ in 0..TICKS {
        physics.advance(TICK)?;
        let at = |node: usize| physics.particles.at(node);
        for place in recipe.grid(1).places().map(|place| place.map(|index| index * FINER)) {
            let here = at(fine.node(place));
            let reach = FINER as isize;
            let bulge = |span: [isize; 2]| {
                Some(
                    (at(fine.beside(place, span.map(|steps| steps / 2))?)
                        - (here + at(fine.beside(place, span)?)) / 2.0)
                        .norm(),
                )
            };
            let bulge =
                [[reach, 0], [-reach, 0], [0, reach], [0, -reach]].into_iter().filter_map(bulge).fold(0.0, f64::max);
            coarse.extend([here.x, here.y, here.z, bulge / cell].map(|value| value as f32));
        }
    }
    Ok(coarse)
}

impl Episode {
    /// Each has a scene and, unless there is one to fine-tune for, a material of its own.
    pub fn all(school: &School<'_>, count: usize) -> Result<Vec<Self>> {
        let plan = |index: usize| {
            let mut random = school.random("episodes", index);
            let stuff = school.options.material.as_ref().map_or_else(|| Stuff::random(&mut random), Stuff::of);
            Recipe::random(&mut random, stuff, TICKS as f64 * TICK)
        };
        let runs = school.data("episodes", count, |index| simulate(&plan(index)))?;
        let episode = |(index, values): (usize, Vec<f32>)| {
            let recipe = plan(index);
            // An older checkpoint has some fine frames after these.
            Self { coarse: values.as_chunks().0.iter().copied().take(TICKS * recipe.grid(1).nodes()).collect(), recipe }
        };
        Ok(runs.into_iter().enumerate().map(episode).collect())
    }

    pub fn task(&self, symmetry: &Symmetry) -> Result<Task> {
        let grid = self.recipe.grid(1);
        let frames: Vec<Vec<[f32; 4]>> =
            self.coarse.chunks(grid.nodes()).map(|frame| symmetry.renumbered(grid, frame)).collect();
        let target = |(node, &[x, y, z, _]): (usize, &[f32; 4])| {
            ([1.0, 0.0, 0.0, 0.0].map(|weight| (node, weight)), symmetry.vector([x, y, z].map(f64::from).into()))
        };
        let scene = symmetry.recipe(&self.recipe).scene(1)?;
        Ok(Task {
            grid: scene.lattice(NEEDS_GRID)?,
            experiment: Experiment::of(&scene.spec, TICK),
            scene,
            targets: frames.iter().map(|frame| frame.iter().enumerate().map(target).collect()).collect(),
            bulges: frames.iter().map(|frame| frame.iter().map(|node| node[3]).collect()).collect(),
        })
    }
}

impl Task {
    /// Runs it, and tells `watch` after each tick how far the cloth is from each target. Returns the mean squared error (m²).
    pub fn run(
        &self,
        mut corrector: Option<Corrector>,
        mut watch: impl FnMut(usize, &Physics, Option<&Corrector>, &[Point]),
    ) -> Result<f64> {
        let (mut physics, mut squares) = (Physics::new(&self.scene, &self.experiment)?, Vec::new());
        corrector.iter().for_each(|corrector| corrector.attach(&mut physics));
        for (tick, targets) in self.targets.iter().enumerate() {
            corrector.iter_mut().for_each(|corrector| corrector.correct(&mut physics));
            physics.advance(TICK)?;
            let miss = |(nodes, target): &Target| {
                nodes.iter().map(|&(node, weight)| physics.particles.at(node) * weight).sum::<Point>() - target
            };
            let misses: Vec<Point> = targets.iter().map(miss).collect();
            watch(tick, &physics, corrector.as_ref(), &misses);
            squares.extend(misses.iter().map(Point::norm_squared));
        }
        Ok(crate::numbers::root_mean(squares).powi(2))
    }

    pub fn error(&self, corrector: Option<Corrector>) -> Result<f64> {
        self.run(corrector, |_, _, _, _| {})
    }

    /// The first four seconds of a take's motion. Each sighting counts at the tick that is nearest to it.
    pub fn of_recording(scene: &Scene, recording: &Recording) -> Result<Self> {
        let scene = scene.edited(|spec| spec.solver = Some(Solver::Hybrid))?;
        let Take { experiment, tracks: take } = Take::new(&scene, recording)?;
        let physics = Physics::new(&scene, &experiment)?;
        let at_start = take
            .markers
            .iter()
            .map(|marker| marker.nodes.iter().map(|&(node, weight)| physics.particles.at(node) * weight).sum());
        let opening = crate::capture::Prediction { at_start: at_start.collect(), ..Default::default() };
        let mut targets = vec![Vec::new(); ((take.end().min(take.onset + 4.0) - take.start) / TICK).ceil() as usize];
        for seen in &take.samples {
            let tick = (((seen.time - take.start) / TICK).round() as usize).checked_sub(1);
            if let (Some(targets), Some(position)) = (tick.and_then(|tick| targets.get_mut(tick)), seen.position) {
                targets.push((take.markers[seen.marker].nodes, position - take.offset(&opening, seen.marker)));
            }
        }
        Ok(Self { grid: scene.lattice(NEEDS_GRID)?, scene, experiment, targets, bulges: Vec::new() })
    }
}
