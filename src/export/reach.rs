//! How far a scene strains its cloth and how the air meets it, from a short run of the real-time solver.

use crate::error::{Error, Result};
use crate::geometry::{Beyond, Facet, Panel, Point};
use crate::numbers::median;
use crate::realtime::Cloth;
use crate::scene::{Motion, Scene, Solver};
use crate::work::Task;

/// The run is as long as the scene's, but no longer than the second number; or else as the first (s).
const SECONDS: [f64; 2] = [2.0, 5.0];
const FRAME: f64 = 1.0 / 30.0;
/// A run of more steps times nodes than this would take minutes, and is left out.
const MOST_WORK: f64 = 4e9;
/// A triangle is narrow if its height is under this share of the median.
const NARROW: f64 = 0.3;
/// An airspeed (m/s) that stands in where there is none.
const BREATH: f64 = 0.01;

/// Sums of one measure of strain over the cloth's area and over the run.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spread {
    sizes: f64,
    pub squares: f64,
}

impl Spread {
    fn add(&mut self, strain: f64, area: f64) {
        self.sizes += area * strain.abs();
        self.squares += area * strain * strain;
    }

    /// The strain at which the scene stores most of that energy. What is hardly strained hardly counts.
    pub fn typical(self) -> f64 {
        if self.sizes > 0.0 { self.squares / self.sizes } else { 0.0 }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Reach {
    /// Whether there was a run. Without one nothing is strained.
    pub has_run: bool,
    /// Extensions of warp and weft, the shear angle (rad), and the curvatures along warp and weft and in twist (1/m).
    pub stretch: [Spread; 2],
    pub shear: Spread,
    pub bend: [Spread; 3],
    /// The furthest that a node gets from its rest (m).
    pub travel: f64,
    pub air: Airflow,
}

/// Sums over the cloth's area and over the run, for drags that know no normal.
#[derive(Clone, Debug, Default)]
pub(super) struct Airflow {
    /// Along each axis: the normal drag times that axis' own, that one's square, and the normal's square.
    products: Point,
    squares: Point,
    normals: Point,
    /// The cube of the speed through the cloth, and the square of the whole speed.
    cubes: f64,
    speeds: f64,
}

impl Airflow {
    fn add(&mut self, airspeed: Point, normal: Point, area: f64) {
        let (through, own) = (airspeed.dot(&normal), airspeed.component_mul(&airspeed.abs()));
        let still = BREATH.powi(4);
        self.products += (own.component_mul(&normal) * through * through.abs()
            + normal.abs().map(|part| part.powi(3)) * still)
            * area;
        self.squares += own.component_mul(&own).add_scalar(still) * area;
        self.normals += normal.component_mul(&normal) * area;
        self.cubes += through.abs().powi(3) * area;
        self.speeds += (airspeed.norm_squared() + BREATH * BREATH) * area;
    }

    /// The shares of the cloth's area that best stand for it, if the air pushed along each axis on its own.
    pub fn faces(&self) -> Point {
        self.products.component_div(&self.squares).map(|share| share.clamp(0.0, 1.0))
    }

    /// The share of the added mass that moves along each axis.
    pub fn carried(&self) -> Point {
        self.normals / self.normals.sum()
    }

    /// The speed (m/s) that turns the normal drag into a linear one with the same loss.
    pub fn speed(&self) -> f64 {
        self.cubes / self.speeds
    }
}

fn normal_of([a, b, c]: [Point; 3]) -> Point {
    (b - a).cross(&(c - a)).try_normalize(0.0).unwrap_or_default()
}

/// Of a triangle whose stencil lies `at` these points (1/m).
fn curvatures(facet: &Facet, at: &[Point; 6]) -> Point {
    let own = normal_of([at[0], at[1], at[2]]);
    let flaps = facet.hinges.iter().enumerate().filter(|(_, hinge)| matches!(hinge.beyond, Beyond::Flap(_)));
    let folded = flaps.map(|(side, hinge)| {
        let (from, to) = (at[side], at[(side + 1) % 3]);
        let other = normal_of([to, from, at[3 + side]]);
        let sine = own.cross(&other).dot(&(to - from).try_normalize(0.0).unwrap_or_default());
        Point::from(hinge.curvature) * sine.atan2(own.dot(&other))
    });
    folded.sum()
}

/// The real-time solver softens a narrow triangle and those round it, so their strains are not the fabric's.
fn trusted(Panel { nodes, facets }: Panel) -> Vec<Facet> {
    let height = |facet: &Facet| facet.area / facet.longest_side();
    let (least, mut is_soft) = (NARROW * median(facets.iter().map(height)).unwrap_or_default(), vec![false; nodes]);
    facets
        .iter()
        .filter(|facet| height(facet) < least)
        .flat_map(|facet| facet.nodes)
        .for_each(|node| is_soft[node] = true);
    let firm: Vec<Facet> =
        facets.iter().filter(|facet| facet.nodes.iter().all(|&node| !is_soft[node])).copied().collect();
    if firm.is_empty() { facets } else { firm }
}

/// The scene as the real-time solver can run it, with its whole stiffness.
fn probe(scene: &Scene) -> Result<Scene> {
    scene.edited(|spec| {
        spec.solver = Some(Solver::Realtime);
        spec.cloth.self_contact = false;
        spec.obstacles.retain(|obstacle| obstacle.mass().is_none());
        for grip in spec.grips.iter_mut().filter(|grip| grip.motion.marker().is_some()) {
            (grip.motion, grip.pose, grip.tilt) = (Motion::Fixed, None, None);
        }
        (spec.time.is_static, spec.time.iterations) = (false, None);
        spec.fit = Default::default();
    })
}

impl Reach {
    pub fn of(scene: &Scene) -> Result<Self> {
        let facets = trusted(scene.spec.panel(&scene.spec.pose()));
        match Self::of_run(scene, &facets) {
            Ok(Some(reach)) => Ok(reach),
            // A scene that a recording places may start inside its own floor. Its material is still worth having.
            Ok(None) | Err(Error::Input { .. } | Error::Diverged { .. }) => {
                let (mut still, rest) = (Self::default(), scene.spec.rest_points(&scene.spec.pose()));
                still.add(&facets, [&rest; 2], Point::zeros());
                Ok(Self { air: still.air, ..Self::default() })
            }
            Err(other) => Err(other),
        }
    }

    /// `None` if it would take too long.
    fn of_run(scene: &Scene, facets: &[Facet]) -> Result<Option<Self>> {
        let seconds = scene.frames().map_or(SECONDS[0], |(frame, count)| (frame * count as f64).min(SECONDS[1]));
        let frames = (seconds / FRAME).ceil().max(1.0);
        let Some(mut cloth) = Cloth::with_whole_stiffness(&probe(scene)?, MOST_WORK / (frames * FRAME))? else {
            return Ok(None);
        };
        let task = Task::new("finding the strains that the scene reaches", frames as usize);
        let places = |cloth: &Cloth| -> Vec<_> {
            (0..scene.spec.nodes()).map(|node| cloth.physics.particles.at(node)).collect()
        };
        let (mut reach, mut before) = (Self { has_run: true, ..Self::default() }, places(&cloth));
        for _ in 0..frames as usize {
            task.count(cloth.step(FRAME))?;
            let now = places(&cloth);
            reach.add(facets, [&before, &now], cloth.physics.wind_now());
            before = now;
        }
        Ok(Some(reach))
    }

    /// Adds the end of a frame.
    fn add(&mut self, facets: &[Facet], [before, now]: [&[Point]; 2], wind: Point) {
        for facet in facets {
            let at = facet.stencil().map(|node| now[node]);
            self.travel = self.travel.max((at[0] - facet.rest[0]).norm());
            let yarns = facet.tangents(&at);
            for (spread, yarn) in self.stretch.iter_mut().zip(yarns) {
                spread.add((yarn.norm() - 1.0).max(0.0), facet.area);
            }
            self.shear.add(yarns[0].dot(&yarns[1]).atan2(yarns[0].cross(&yarns[1]).norm()), facet.area);
            let bent = curvatures(facet, &at) - curvatures(facet, &facet.rest);
            self.bend.iter_mut().zip(&bent).for_each(|(spread, &curvature)| spread.add(curvature, facet.area));
            let velocity = facet.nodes.iter().map(|&node| now[node] - before[node]).sum::<Point>() / (3.0 * FRAME);
            self.air.add(wind - velocity, normal_of([at[0], at[1], at[2]]), facet.area);
        }
    }
}
