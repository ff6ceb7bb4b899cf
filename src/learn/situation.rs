//! Random drapes, folds, lifts, swings and flags, which the hybrid solver learns from.

use super::recipe::{between, wander};
use crate::error::Result;
use crate::geometry::Point;
use crate::material::{BEND_OVER_WEIGHT, Material};
use crate::parameters::Parameter;
use crate::realtime::hybrid::FINER;
use crate::scene::{Grid, Grip, Obstacle, Scene, SceneBuilder, Solver};
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use std::f64::consts::{PI, TAU};

/// How long grips move (s).
const SECONDS: f64 = 2.0;
const THICKNESS: f64 = 1e-3;
const KINDS: usize = 11;

/// How a situation's cloth is cut up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meshing {
    /// The truth: a grid that is [`FINER`].
    Fine,
    Cells,
    /// The cells' nodes and halves. Only the [compared](Situation::compared) nodes keep their places.
    Triangles,
}

/// The first and the last `[row, column]` of a rectangle of nodes, and its path.
type Hold = ([[usize; 2]; 2], Vec<[f64; 4]>);

#[derive(Clone, Debug)]
pub(super) struct Situation {
    material: Material,
    grid: Grid,
    /// Across and down: metres and directions.
    pub size: [f64; 2],
    axes: [Point; 2],
    origin: Point,
    holds: Vec<Hold>,
    obstacle: Option<Obstacle>,
    pub wind: Point,
    /// Normal and tangent drag.
    drags: [f64; 2],
    /// Its motion is chaotic, so only statistics can be compared.
    pub flaps: bool,
    /// For each node as triangles have it: how far it is moved down and across, in cells, and which diagonal its cell has.
    uneven: Vec<([f64; 2], bool)>,
}

/// Spans real fabrics, but for stretch stiffnesses that would only cost steps.
pub(super) fn random_fabric(random: &mut ChaCha8Rng) -> Material {
    let (weight, has_crimp) = (between(random, 0.05, 0.5), random.random_bool(0.15));
    let stretch = weight * if has_crimp { between(random, 500.0, 2e3) } else { between(random, 1.5e3, 2e4) };
    let bend = weight * between(random, BEND_OVER_WEIGHT[0], BEND_OVER_WEIGHT[1]);
    let shear = if random.random_bool(0.1) { 0.5 * stretch } else { between(random, 6.0, 120.0).min(0.5 * stretch) };
    let [stretch, bend] = [stretch, bend].map(|mean| {
        let lean = between(random, 0.6, 1.6);
        [mean * lean, mean / lean]
    });
    let mut fabric = Material::fabric(1e3 * weight, 20.0, stretch, bend, shear);
    if has_crimp {
        fabric = fabric.with_crimp(between(random, 0.02, 0.08));
    }
    if random.random_bool(0.15) {
        fabric = fabric.with_yarn_width(between(random, 2.5e-4, 4.5e-4));
    }
    fabric.with_damping(if random.random_bool(0.25) { between(random, 1e-4, 3e-3) } else { 0.0 })
}

/// The keys of a smooth move that takes some `seconds`. `at` gives the displacement for a share of it.
fn eased(seconds: f64, at: impl Fn(f64) -> Point) -> Vec<[f64; 4]> {
    let key = |share: f64| at((1.0 - (PI * share).cos()) / 2.0).insert_row(0, share * seconds).into();
    (0..=30).map(|index| key(f64::from(index) / 30.0)).collect()
}

impl Situation {
    /// They go through all kinds with the `number`.
    pub fn random(random: &mut ChaCha8Rng, material: Material, number: usize) -> Self {
        let (side, cell) = (between(random, 10.0, 21.0), between(random, 0.015, 0.06));
        let [columns, rows] = [(); 2].map(|()| (side * between(random, 0.85, 1.18)).round() as usize);
        let (reach, pattern) = (if random.random() { 0.3 } else { 0.0 }, random.random_range(0..3));
        let mut uneven = |[row, column]: [usize; 2]| {
            let moves = [(); 2].map(|()| reach * random.random_range(-1.0..1.0));
            (moves, [true, (row + column) % 2 == 0, random.random()][pattern])
        };
        let grid = Grid { columns, rows };
        let mut situation = Self {
            uneven: grid.places().map(&mut uneven).collect(),
            size: [columns, rows].map(|count| (count - 1) as f64 * cell * between(random, 0.85, 1.18)),
            axes: [Point::x(), Point::y()],
            origin: Point::zeros(),
            holds: Vec::new(),
            obstacle: None,
            wind: Point::zeros(),
            drags: [between(random, 0.4, 1.0), between(random, 0.005, 0.08)],
            flaps: false,
            material,
            grid,
        };
        match number % KINDS {
            0 => situation.hang(random),
            1 | 2 => situation.swing(random),
            3 => situation.drape_over_ball(random),
            4 => situation.drape_over_table(random),
            5 => situation.drape_from_holds(random),
            6 => situation.fold(random),
            7 | 8 => situation.lift(random),
            9 => situation.billow(random),
            _ => situation.flap(random),
        }
        situation
    }

    fn last(&self) -> [usize; 2] {
        [self.grid.rows - 1, self.grid.columns - 1]
    }

    /// The two top corners, each as a point or as a jaw of one cell.
    fn corners(&self, random: &mut ChaCha8Rng) -> Vec<[[usize; 2]; 2]> {
        let (last, jaw) = (self.last()[1], usize::from(random.random_bool(0.35)));
        vec![[[0, 0], [jaw, jaw]], [[0, last - jaw], [jaw, last]]]
    }

    fn top(&self) -> Vec<[[usize; 2]; 2]> {
        vec![[[0, 0], [0, self.last()[1]]]]
    }

    fn hold(&mut self, patches: Vec<[[usize; 2]; 2]>, path: &[[f64; 4]]) {
        self.holds.extend(patches.into_iter().map(|patch| (patch, path.to_vec())));
    }

    /// Lets it start an angle (rad) from hanging straight down.
    fn tilt(&mut self, angle: f64) {
        self.axes[1] = Point::new(0.0, angle.sin(), -angle.cos());
    }

    /// From corners that come closer.
    fn hang(&mut self, random: &mut ChaCha8Rng) {
        self.tilt(random.random_range(0.15..0.7));
        let inwards = self.size[0] * random.random_range(0.0..0.15);
        for (corner, way) in self.corners(random).into_iter().zip([inwards, -inwards]) {
            self.hold(vec![corner], &eased(0.8, |share| Point::x() * way * share));
        }
    }

    /// Let go at an angle, or swung by its grips.
    fn swing(&mut self, random: &mut ChaCha8Rng) {
        let patches = if random.random_bool(0.7) { self.corners(random) } else { self.top() };
        let is_let_go = random.random_bool(0.4);
        self.tilt(if is_let_go { random.random_range(0.4..PI / 2.0) } else { 0.02 });
        let reach = if is_let_go { 0.0 } else { between(random, 0.15, 0.4) * self.size[1].sqrt() };
        let path = wander(random, reach, SECONDS).into_iter().map(|(time, at)| at.insert_row(0, time).into());
        self.hold(patches, &path.collect::<Vec<_>>());
    }

    /// Lays it level at a `height` (m), turned at random, with its middle near the vertical through the origin.
    fn centre(&mut self, random: &mut ChaCha8Rng, height: f64) {
        let (sine, cosine) = random.random_range(0.0..TAU).sin_cos();
        self.axes = [Point::new(cosine, sine, 0.0), Point::new(-sine, cosine, 0.0)];
        let [across, down] = [0, 1].map(|way| self.axes[way] * (self.size[way] * random.random_range(0.47..0.53)));
        self.origin = Point::z() * height - across - down;
    }

    fn drape_over_ball(&mut self, random: &mut ChaCha8Rng) {
        let radius = self.size[0] * between(random, 0.15, 0.35);
        self.centre(random, radius + 0.01);
        self.obstacle = Some(Obstacle::sphere([0.0; 3], radius).with_friction(0.7));
    }

    fn drape_over_table(&mut self, random: &mut ChaCha8Rng) {
        self.centre(random, 0.003);
        let [width, depth] = self.size.map(|side| side * random.random_range(0.45..0.75));
        self.obstacle = Some(Obstacle::cuboid([0.0, 0.0, -1.0], [width, depth, 2.0]).with_friction(0.7));
    }

    /// Level, and held by a patch in its middle or by two edges that meet.
    fn drape_from_holds(&mut self, random: &mut ChaCha8Rng) {
        let last = self.last();
        let first = last.map(|last| (last as f64 * random.random_range(0.2..0.35)) as usize);
        let middle = vec![[first, [last[0] - first[0], last[1] - first[1]]]];
        let edges = [self.top(), vec![[[1, 0], [last[0], 0]]]].concat();
        self.hold(if random.random() { middle } else { edges }, &[]);
    }

    fn lay_on_floor(&mut self, random: &mut ChaCha8Rng) {
        let floor = Obstacle::plane([0.0, 0.0, -THICKNESS], [0.0, 0.0, 1.0]);
        self.obstacle = Some(floor.with_friction(between(random, 0.3, 0.8)));
    }

    /// Straight by two corners, or on the bias by one.
    fn fold(&mut self, random: &mut ChaCha8Rng) {
        self.lay_on_floor(random);
        let (mut corners, is_straight) = (self.corners(random), random.random::<bool>());
        corners.truncate(1 + usize::from(is_straight));
        let far = Point::new(f64::from(!is_straight) * self.size[0], self.size[1], 0.0) * random.random_range(0.6..0.9);
        let height = far.norm() * random.random_range(0.25..0.4);
        self.hold(corners, &eased(1.7, |share| far * share + Point::z() * height * (0.88 * PI * share).sin()));
    }

    /// By a corner, a place on an edge, or one inside.
    fn lift(&mut self, random: &mut ChaCha8Rng) {
        self.lay_on_floor(random);
        let place = self.last().map(|last| if random.random_bool(0.6) { 0 } else { random.random_range(2..=last / 2) });
        let jaw = usize::from(random.random_bool(0.35));
        let way =
            Point::new(random.random_range(0.0..0.25), random.random_range(0.0..0.25), between(random, 0.35, 1.0));
        let way = way * self.size[1];
        self.hold(vec![[place, place.map(|index| index + jaw)]], &eased(1.6, |share| way * share));
    }

    /// Held at four corners that come closer: level as a hammock, or upright as a sail.
    fn billow(&mut self, random: &mut ChaCha8Rng) {
        if random.random() {
            self.tilt(0.02);
            self.wind = Point::y() * between(random, 0.7, 2.5);
        }
        let (last, slack) = (self.last(), random.random_range(0.01..0.12));
        for [down, across] in [[0, 0], [0, 1], [1, 0], [1, 1]] {
            let towards = |way: usize, end: usize| self.axes[way] * (self.size[way] * slack * [1.0, -1.0][end]);
            let way = towards(0, across) + towards(1, down);
            self.hold(vec![[[down * last[0], across * last[1]]; 2]], &eased(1.0, |share| way * share));
        }
    }

    /// A flag on a pole, or a banner across the wind.
    fn flap(&mut self, random: &mut ChaCha8Rng) {
        self.tilt(0.02);
        self.flaps = true;
        // The air's pressure at this speed equals the cloth's weight.
        let speed = (9.81 * self.material.sheet().weight / self.drags[0]).sqrt();
        let (patches, wind) = if random.random_bool(0.7) {
            (vec![[[0, 0], [self.last()[0], 0]]], Point::new(1.0, 0.15, 0.0) * between(random, 2.0, 5.0))
        } else {
            (self.corners(random), Point::new(0.2, 1.0, 0.0) * between(random, 1.0, 2.0))
        };
        self.wind = wind * speed;
        self.hold(patches, &[]);
    }

    /// The grid of a meshing, and how many of its cells make a coarse one.
    fn lattice(&self, meshing: Meshing) -> (Grid, usize) {
        let (finer, [down, across]) = (if meshing == Meshing::Fine { FINER } else { 1 }, self.last());
        (Grid { rows: down * finer + 1, columns: across * finer + 1 }, finer)
    }

    /// The nodes that lie alike in all meshings: every other one, as on a chessboard.
    pub fn compared(&self, meshing: Meshing) -> Vec<usize> {
        let (grid, finer) = self.lattice(meshing);
        let places = self.grid.places().filter(|[row, column]| (row + column) % 2 == 0);
        places.map(|place| grid.node(place.map(|index| index * finer))).collect()
    }

    fn with_triangles(&self, scene: SceneBuilder) -> SceneBuilder {
        let (grid, last) = (self.grid, self.last());
        let flat = |place: [usize; 2]| {
            let lies_in =
                |[first, end]: [[usize; 2]; 2]| (0..2).all(|way| (first[way]..=end[way]).contains(&place[way]));
            let is_movable = (place[0] + place[1]) % 2 == 1
                && lies_in([[1, 1], last.map(|last| last - 1)])
                && !self.holds.iter().any(|(patch, _)| lies_in(*patch));
            let moves = self.uneven[grid.node(place)].0.map(|by| by * f64::from(is_movable));
            [1, 0].map(|way| (place[way] as f64 + moves[way]) / last[way] as f64 * self.size[1 - way])
        };
        let uvs: Vec<[f64; 2]> = grid.places().map(flat).collect();
        let halves = |place: [usize; 2]| {
            let [a, b, c, d] = [0, 1, grid.columns + 1, grid.columns].map(|step| grid.node(place) + step);
            if self.uneven[a].1 { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] }
        };
        let triangles: Vec<_> =
            grid.places().filter(|&place| grid.beside(place, [1, 1]).is_some()).flat_map(halves).collect();
        let vertices =
            uvs.iter().map(|[across, down]| (self.origin + self.axes[0] * *across + self.axes[1] * *down).into());
        let corners = triangles.iter().map(|triangle| triangle.map(|node| uvs[node])).collect();
        scene.mesh(vertices.collect(), triangles, corners)
    }

    pub fn scene(&self, meshing: Meshing) -> Result<Scene> {
        let (grid, finer) = self.lattice(meshing);
        let scene = (Scene::builder().material(self.material.clone()).solver(Solver::Realtime))
            .thickness(THICKNESS)
            .wind(self.wind.into())
            .set(Parameter::NormalDrag, self.drags[0])
            .set(Parameter::TangentDrag, self.drags[1]);
        let mut scene = if meshing == Meshing::Triangles {
            self.with_triangles(scene)
        } else {
            let scene = scene.rectangle(self.size, [grid.columns, grid.rows]).origin(self.origin.into());
            scene.axes(self.axes[0].into(), self.axes[1].into())
        };
        for ([first, last], path) in &self.holds {
            let span = |way: usize| finer * first[way]..=finer * last[way];
            let grip = Grip::vertices(span(0).flat_map(|row| span(1).map(move |column| grid.node([row, column]))));
            let grip = if self.flaps { grip.sensing() } else { grip };
            scene = scene.grip(if path.is_empty() { grip } else { grip.along(path.clone()) });
        }
        let scene = self.obstacle.iter().cloned().fold(scene, SceneBuilder::obstacle).build()?;
        scene.edited(|spec| spec.hybrid.detail = Some(false))
    }
}
