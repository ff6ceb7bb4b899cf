//! Random scenes of a hanging cloth, which the first guess and the previews learn from.

use crate::error::Result;
use crate::geometry::Point;
use crate::material::{Material, Weave, real_range};
use crate::parameters::Parameter;
use crate::scene::{Grid, Grip, Obstacle, Scene, SceneBuilder, Solver};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use std::f64::consts::TAU;

pub(super) fn between(random: &mut ChaCha8Rng, low: f64, high: f64) -> f64 {
    (low.ln() + (high / low).ln() * random.random::<f64>()).exp()
}

fn direction(random: &mut ChaCha8Rng) -> Point {
    Point::from_fn(|_, _| random.sample(rand_distr::StandardNormal)).normalize()
}

/// A material as its sheet. Pairs are `[warp, weft]`.
#[derive(Clone, Debug)]
pub(super) struct Stuff {
    pub weight: f64,
    pub stretch: [f64; 2],
    pub bend: [f64; 2],
    pub shear: f64,
    pub damping: f64,
    /// A yarn's radius over its spacing.
    thickness: f64,
    weave: Weave,
}

impl Stuff {
    /// Spans the presets, and goes on to cloth that is nearly rigid.
    pub fn random(random: &mut ChaCha8Rng) -> Self {
        let heaviest = if random.random_bool(0.25) { 2.5 } else { 0.5 };
        let stiffest = if random.random_bool(0.25) { 3e-2 } else { 1e-3 };
        let weight = between(random, 0.05, heaviest);
        let (stretch, bend) = (weight * between(random, 700.0, 1e4), weight * between(random, 5e-6, stiffest));
        let [lean, other_lean] = [(); 2].map(|()| between(random, 0.7, 1.4));
        Self {
            stretch: [stretch * lean, stretch / lean],
            bend: [bend * other_lean, bend / other_lean],
            shear: stretch * between(random, 0.008, 1.3),
            damping: if random.random_bool(0.2) { between(random, 1e-5, 3e-4) } else { 0.0 },
            thickness: 0.25,
            weave: Weave::named(["plain", "twill", "satin"][random.random_range(0..3)]).expect("these are weaves"),
            weight,
        }
    }

    /// Spans [real fabrics](real_range), and goes on to cloth that is nearly rigid.
    pub fn real(random: &mut ChaCha8Rng) -> Self {
        let usual = Self::random(random);
        let mut drawn = |parameter: Parameter, most: f64| {
            let [low, high] = real_range(&parameter, usual.weight).expect("real fabrics have these");
            between(random, low.min(0.3 * most), high.min(most))
        };
        // No marker shows more stretch stiffness than this, and it would take ever shorter steps.
        let stretch = drawn(Parameter::Stretch, 5e4 * usual.weight);
        let (bend, shear) = (drawn(Parameter::Bend, f64::INFINITY), drawn(Parameter::Shear, stretch));
        let scaled = |pair: [f64; 2], mean: f64| pair.map(|value| value * mean / (pair[0] * pair[1]).sqrt());
        let real =
            Self { stretch: scaled(usual.stretch, stretch), bend: scaled(usual.bend, bend), shear, ..usual.clone() };
        if random.random_bool(0.3) { usual } else { real }
    }

    /// Makes this the material of a scene, at 20 threads per cm.
    pub fn applied_to(&self, scene: SceneBuilder) -> SceneBuilder {
        let mut material =
            Material::fabric(1e3 * self.weight, 20.0, self.stretch, self.bend, self.shear).with_damping(self.damping);
        material.0.weave = self.weave.clone();
        scene.material(material).set(Parameter::Radius, 5e-4 * self.thickness)
    }
}

pub(super) const NEEDS_GRID: &str = "the networks know only a grid; give cloth.size and cloth.grid";

/// Times (s) and vectors.
type Keys = Vec<(f64, Point)>;

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub stuff: Stuff,
    /// Along the warp and along the weft: metres, nodes and directions.
    pub size: [f64; 2],
    pub nodes: [usize; 2],
    pub directions: [Point; 2],
    pub origin: Point,
    pub gravity: Point,
    /// The first and the last `[row, column]` of a straight run of nodes, and its path.
    pub grips: Vec<([[usize; 2]; 2], Keys)>,
    pub wind: Keys,
    /// Normal and tangent drag.
    pub drags: [f64; 2],
    /// Centre, radius and path.
    pub ball: Option<(Point, f64, Keys)>,
}

/// A smooth curve from 0 that has no speed at first: a shift and two sways, each of at most `reach`.
pub(super) fn wander(random: &mut ChaCha8Rng, reach: f64, seconds: f64) -> Keys {
    let waves = [(0.15, 0.4, 2.0), (0.4, 0.9, 0.6), (0.9, 2.5, 0.12)].map(|(slowest, fastest, share)| {
        let way = direction(random).component_mul(&Point::new(1.0, 1.0, 0.4));
        (between(random, slowest, fastest), way * (share * reach * random.random::<f64>()))
    });
    let at = |time: f64| waves.iter().map(|(rate, way)| way * (1.0 - (TAU * rate * time).cos()) / 2.0).sum();
    (0..=(30.0 * seconds) as u32).map(|key| f64::from(key) / 30.0).map(|time| (time, at(time))).collect()
}

impl Recipe {
    /// A cloth that hangs, swings or is carried, in wind or none, and may be pushed by a ball.
    pub fn random(random: &mut ChaCha8Rng, stuff: Stuff, seconds: f64) -> Self {
        let most = if random.random_bool(0.15) { 15.0 } else { 11.0 };
        let (side, cell) = (between(random, 6.0, most), between(random, 0.03, 0.18));
        let nodes = [(); 2].map(|()| (side * between(random, 0.8, 1.25)).round() as usize);
        let size = nodes.map(|count| (count - 1) as f64 * cell * between(random, 0.8, 1.25));
        let last = nodes[1] - 1;
        let length = size[0];
        let tilt: f64 = if random.random_bool(0.35) { random.random_range(0.2..1.5) } else { 0.0 };
        let columns = match random.random_range(0..6) {
            0 | 1 => vec![[0, last]],
            2 => vec![[0, 0], [last, last]],
            3 => vec![[0, 0], [last / 2; 2], [last, last]],
            4 => vec![[last / 4, last - last / 4]],
            _ => vec![[0, 0], [last.div_ceil(3); 2], [last - last.div_ceil(3); 2], [last, last]],
        };
        let reach = if random.random_bool(0.55) { between(random, 0.2, 1.3) * length.sqrt() } else { 0.0 };
        let carried = wander(random, reach, seconds);
        let gathering = random.random_range(-0.1..0.4_f64).max(0.0);
        let grip = |[first, end]: [usize; 2]| {
            let inwards = Point::x() * (gathering * size[1] * (0.5 - (first + end) as f64 / (2 * last) as f64));
            let eased = |time: f64| (1.0 - (TAU / 2.0 * time.min(1.0)).cos()) / 2.0;
            ([[0, first], [0, end]], carried.iter().map(|&(time, at)| (time, at + inwards * eased(time))).collect())
        };
        let speed = if random.random_bool(0.75) { between(random, 0.5, 4.0) } else { 0.0 };
        let steady =
            (direction(random).component_mul(&Point::new(0.7, 1.0, 0.2)) + Point::y() * 1e-3).normalize() * speed;
        let ball = (tilt == 0.0 && random.random_bool(0.3)).then(|| {
            let radius = length * between(random, 0.12, 0.3);
            let centre = Point::new(
                size[1] * random.random_range(0.25..0.75),
                -1.2 * radius,
                -length * random.random_range(0.45..0.85),
            );
            let far = length * random.random_range(0.25..0.6);
            let rate = between(random, 0.2, 0.6);
            (
                centre,
                radius,
                carried
                    .iter()
                    .map(|&(time, at)| (time, at + Point::y() * (far * (1.0 - (TAU * rate * time).cos()) / 2.0)))
                    .collect(),
            )
        });
        Self {
            directions: [Point::new(0.0, tilt.sin(), -tilt.cos()), Point::x()],
            origin: Point::zeros(),
            gravity: Point::z() * -9.81,
            grips: columns.into_iter().map(grip).collect(),
            wind: wander(random, 0.5 * speed, seconds)
                .into_iter()
                .step_by(3)
                .map(|(time, gust)| (time, steady + gust))
                .collect(),
            drags: [between(random, 0.3, 1.5), between(random, 0.005, 0.1)],
            stuff,
            size,
            nodes,
            ball,
        }
    }

    /// As most real takes are: in still air, with grips that swing the cloth to and fro from a `start` on (s).
    pub fn swung(mut self, random: &mut ChaCha8Rng, start: f64) -> Self {
        let pace = TAU * between(random, 0.25, 1.5);
        // By up to half of gravity's acceleration.
        let reach = (between(random, 0.4, 5.0) / (pace * pace)).min(0.25);
        let way = (direction(random).component_mul(&Point::new(0.4, 0.0, 0.25)) + Point::y()) * reach;
        for (time, at) in self.grips.iter_mut().flat_map(|(_, path)| path) {
            *at += way * (1.0 - (pace * (*time - start).max(0.0)).cos());
        }
        self.wind.iter_mut().for_each(|(_, wind)| *wind = Point::zeros());
        Self { directions: [-Point::z(), Point::x()], ..self }
    }

    pub fn grid(&self) -> Grid {
        Grid { rows: self.nodes[0], columns: self.nodes[1] }
    }

    pub fn scene(&self) -> Result<Scene> {
        let keys = |keys: &Keys| keys.iter().map(|&(time, at)| [time, at.x, at.y, at.z]).collect::<Vec<_>>();
        let (Grid { columns, rows }, [down, across]) = (self.grid(), self.directions);
        let mut scene = (self.stuff.applied_to(Scene::builder()))
            .solver(Solver::Realtime)
            .rectangle([self.size[1], self.size[0]], [columns, rows])
            .origin(self.origin.into())
            .axes(across.into(), down.into())
            .gravity(self.gravity.into())
            .gusts(keys(&self.wind))
            .set(Parameter::NormalDrag, self.drags[0])
            .set(Parameter::TangentDrag, self.drags[1]);
        for ([from, to], path) in &self.grips {
            let span = |axis: usize| from[axis].min(to[axis])..=from[axis].max(to[axis]);
            let nodes = span(0).flat_map(|row| span(1).map(move |column| [row, column]));
            scene = scene.grip(Grip::nodes(nodes).along(keys(path)));
        }
        if let Some((centre, radius, path)) = &self.ball {
            scene = scene.obstacle(Obstacle::sphere((*centre).into(), *radius).with_friction(0.3).along(keys(path)));
        }
        scene.build()
    }
}
