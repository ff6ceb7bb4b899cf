//! The pairs between the cloth and the obstacles. Nodes meet all of an obstacle; edges and triangles
//! meet only what is sharp enough to slip between nodes.

use super::outlook::{Closest, Outlook, Pairing, SHORTEST_LINE, SPEED_GROWTH, weighted_sum};
use super::touch::{Surface, Touch};
use crate::geometry::{Bounds, Fitted, Meeting, Mesh, Point, Region, Tree};
use crate::scene::{Form, Spec};
use crate::solver::Drive;
use nalgebra::Matrix3;

/// A node that rests on a surface keeps at least this share of its clearance.
const SKIMMING: f64 = 0.95;

#[derive(Clone, Debug)]
struct Obstacle {
    form: Form,
    /// How far (m) the cloth keeps from the core, which is the shape that the points span.
    radius: f64,
    surface: Surface,
    /// Whether it can slip between nodes.
    is_sharp: bool,
    /// Its first and its last point among the particles.
    first: usize,
    last: usize,
    /// The mover of one that turns; its rotation, and its angular velocity (rad/s).
    turner: Option<usize>,
    rotation: Matrix3<f64>,
    spin: Point,
    /// The trees are counted from the first point, and lie where the core starts.
    start: Point,
    bounds: Bounds,
    corners: Fitted<'static, 1>,
    creases: Fitted<'static, 2>,
    faces: Fitted<'static, 3>,
}

#[derive(Clone, Debug)]
pub(super) struct Obstacles {
    obstacles: Vec<Obstacle>,
    edges: Vec<[usize; 2]>,
    triangles: Vec<[usize; 3]>,
    /// The cloth's longest edge, with room for stretch (m).
    span: f64,
    /// For each node, whether it is within a span of touching the obstacle at hand.
    is_near: Vec<bool>,
    /// For each obstacle and, if that is a box, for each node. See [`Obstacle::face_for`].
    last_faces: Vec<Vec<Point>>,
    /// Whether an obstacle has a far side, from which a node that got too deep would not come back.
    has_thin: bool,
}

impl Obstacle {
    /// Of a box, for each axis: on which side of the centre (±1) a place is, and how far (m) beyond that side's face.
    fn against_faces(&self, outlook: &Outlook, at: Point) -> (Point, Point) {
        let half = (outlook.at[self.last] - outlook.at[self.first]) / 2.0;
        let from_centre = at - outlook.at[self.first] - half;
        (from_centre.map(f64::signum), from_centre.abs() - half)
    }

    /// Unless it is a mesh: how far along a capsule the core is nearest to a place, the direction from there, and the distance.
    fn nearest(&self, outlook: &Outlook, at: Point) -> Option<(f64, Point, f64)> {
        let (from_first, axis) = (at - outlook.at[self.first], outlook.at[self.last] - outlook.at[self.first]);
        Some(match self.form {
            Form::Plane(normal) => (0.0, normal, normal.dot(&from_first)),
            Form::Round => {
                let share = (from_first.dot(&axis) / axis.norm_squared().max(1e-30)).clamp(0.0, 1.0);
                let line = from_first - axis * share;
                (share, line.try_normalize(SHORTEST_LINE).unwrap_or(Point::z()), line.norm())
            }
            Form::Solid => {
                let (sides, beyond) = self.against_faces(outlook, at);
                let outside = beyond.map(|length| length.max(0.0));
                let direction = outside.try_normalize(SHORTEST_LINE).unwrap_or(Point::ith(beyond.imax(), 1.0));
                (0.0, direction.component_mul(&sides), outside.norm() + beyond.max().min(0.0))
            }
            Form::Shell => return None,
        })
    }

    /// The normal of the face of a box that a node should meet in place of the nearest point, and its height over
    /// that face. `last_face` keeps the one that it was over when it was last outside.
    fn face_for(&self, outlook: &Outlook, node: usize, last_face: &mut Point) -> Option<(Point, f64)> {
        let (sides, beyond) = self.against_faces(outlook, outlook.at[node]);
        let face = |axis: usize| (Point::ith(axis, sides[axis]), beyond[axis]);
        if beyond.max() <= 0.0 {
            // A second box has pressed it in. It leaves as it came, or it might end up hooked over another face.
            return (0..3).map(face).find(|(normal, _)| normal == last_face);
        }
        *last_face = face(beyond.imax()).0;
        // To one that glides on from a neighbouring box and is about to skim a face, the rounded rim would be a bump.
        let outwards = (outlook.velocity[node] - outlook.velocity[self.first]).component_mul(&sides);
        let skims = |&axis: &usize| {
            let lowest = beyond[axis] + outlook.seconds * outwards[axis].min(0.0);
            let comes_over = |other: usize| other == axis || beyond[other] <= 0.0 || outwards[other] < 0.0;
            lowest > SKIMMING * self.radius && (0..3).all(comes_over)
        };
        (0..3).find(skims).map(face)
    }

    /// The bounds of all within `reach` (m) of touching some places, moved to where the trees are.
    fn around(&self, outlook: &Outlook, places: impl IntoIterator<Item = Point>, reach: f64) -> Bounds {
        let back = |place: Point| self.start + self.rotation.tr_mul(&(place - outlook.at[self.first]));
        Bounds::around(places.into_iter().map(back)).grown(self.radius + reach)
    }

    /// Keeps a move from a place on its side of the planes that touch the obstacle nearest to it.
    fn fend_off(&self, outlook: &Outlook, from: Point, by: &mut Point) {
        let around = self.around(outlook, [from], by.norm());
        let mut keep =
            |normal: Point, distance: f64| *by += normal * (self.radius - distance - normal.dot(by)).max(0.0);
        match self.nearest(outlook, from) {
            Some((_, normal, distance)) => keep(normal, distance),
            None => self.faces.near(&around, &mut |face| {
                let [a, b, c] = face.map(|corner| outlook.at[self.first + corner]);
                let closest = Closest::of(Meeting::PointTriangle, [from, a, b, c]);
                keep(closest.normal.unwrap_or_default(), closest.distance);
            }),
        }
    }
}

/// The search for one obstacle's touches in one round.
struct Search<'a> {
    obstacle: &'a Obstacle,
    outlook: &'a Outlook,
    pairing: Pairing,
    /// How far (m) the cloth may close in on it.
    reach: f64,
    touches: &'a mut Vec<Touch>,
    last_faces: &'a mut [Point],
}

impl Search<'_> {
    fn around<const N: usize>(&self, nodes: [usize; N]) -> Bounds {
        self.obstacle.around(self.outlook, nodes.map(|node| self.outlook.at[node]), self.reach)
    }

    /// Adds a node's touches. Returns its distance (m) from the core, or less.
    fn meet_node(&mut self, node: usize) -> f64 {
        let Obstacle { first, last, radius, .. } = *self.obstacle;
        let Some((share, normal, distance)) = self.obstacle.nearest(self.outlook, self.outlook.at[node]) else {
            self.meet_faces(node);
            return 0.0;
        };
        if distance < radius + self.reach {
            let points = [node, first, last, last];
            let weights = [1.0, share - 1.0, -share, 0.0];
            let face = self.last_faces.get_mut(node).and_then(|last| self.obstacle.face_for(self.outlook, node, last));
            let (normal, height) = face.unwrap_or((normal, distance));
            let offset = normal.dot(&weighted_sum(&self.outlook.at, points, weights)) - height;
            let pairing = Pairing { clearance: radius + offset, ..self.pairing };
            self.touches.extend(self.outlook.touch(points, weights, normal, pairing));
        }
        distance
    }

    /// Of the faces whose rim is nearest to the node only the closest counts, since the others
    /// would be bumps in a flat surface.
    fn meet_faces(&mut self, node: usize) {
        let obstacle = self.obstacle;
        let mut least_distance = f64::MAX;
        let mut with_rim = None;
        obstacle.faces.near(&self.around([node]), &mut |face| {
            let [a, b, c] = face.map(|corner| obstacle.first + corner);
            if let Some((touch, closest)) = self.outlook.meet(Meeting::PointTriangle, [node, a, b, c], self.pairing) {
                let is_inside = matches!(closest.region, Region::Inside);
                self.touches.extend(is_inside.then_some(touch));
                if closest.distance < least_distance {
                    least_distance = closest.distance;
                    with_rim = (!is_inside).then_some(touch);
                }
            }
        });
        self.touches.extend(with_rim);
    }

    /// Adds the touches of one of the cloth's edges with a capsule's axis or with creases.
    fn meet_edge(&mut self, edge @ [a, b]: [usize; 2]) {
        let obstacle @ &Obstacle { first, last, .. } = self.obstacle;
        match obstacle.form {
            Form::Round => self.meet(Meeting::EdgeEdge, [a, b, first, last]),
            _ => obstacle
                .creases
                .near(&self.around(edge), &mut |[c, d]| self.meet(Meeting::EdgeEdge, [a, b, first + c, first + d])),
        }
    }

    /// Adds the touches of one of the cloth's triangles with a capsule's ends or with corners.
    fn meet_triangle(&mut self, triangle @ [a, b, c]: [usize; 3]) {
        let obstacle @ &Obstacle { first, last, .. } = self.obstacle;
        match obstacle.form {
            Form::Round => (first..=last).for_each(|end| self.meet(Meeting::PointTriangle, [end, a, b, c])),
            _ => obstacle.corners.near(&self.around(triangle), &mut |[corner]| {
                self.meet(Meeting::PointTriangle, [first + corner, a, b, c])
            }),
        }
    }

    /// Adds the touch of an edge or a triangle of the cloth, unless its rim is closest, which has touches of its own.
    fn meet(&mut self, meeting: Meeting, points: [usize; 4]) {
        let Some((touch, closest)) = self.outlook.meet(meeting, points, self.pairing) else { return };
        let is_inside = match meeting {
            Meeting::EdgeEdge => touch.weights[0] * touch.weights[1] != 0.0,
            Meeting::PointTriangle => matches!(closest.region, Region::Inside),
        };
        if is_inside {
            let normal = if self.is_buried(&touch) { -touch.normal } else { touch.normal };
            self.touches.push(Touch { normal, ..touch });
        }
    }

    /// Whether the cloth's side of a touch has been pressed into a box, as by a second one. Its normal then leads further in.
    fn is_buried(&self, touch: &Touch) -> bool {
        let of_cloth = [0, 1, 2, 3]
            .map(|at| if touch.points[at] < self.obstacle.first { touch.weights[at].abs().into() } else { 0.0 });
        let place = || weighted_sum(&self.outlook.at, touch.points, of_cloth);
        self.obstacle.form == Form::Solid
            && self.obstacle.nearest(self.outlook, place()).is_some_and(|(.., distance)| distance < 0.0)
    }
}

impl Obstacles {
    pub fn new(scene: &Spec, points: &[Point]) -> Self {
        let cloth = Mesh { vertices: Vec::new(), triangles: scene.topology().triangles() };
        let (edges, bodies) = (cloth.edges(), scene.obstacles.iter().zip(scene.bodies()).enumerate());
        let longest = edges.iter().map(|&[a, b]| (points[a] - points[b]).norm()).fold(0.0, f64::max);
        let obstacles = bodies.map(|(index, (obstacle, (first, body)))| {
            let turner = (!obstacle.turn.is_empty()).then(|| scene.mover_of(index, 0));
            let is_blunt = body.form == Form::Round
                && body.radius > 1.2 * longest
                && longest * longest < 16.0 * body.radius * scene.thickness();
            let (core, creases) = (body.core.points(), body.core.creases());
            let corners: std::collections::BTreeSet<[usize; 1]> =
                creases.iter().flatten().map(|&corner| [corner]).collect();
            Obstacle {
                // Only the faces of a box show how it is turned.
                form: if turner.is_some() && body.form == Form::Solid { Form::Shell } else { body.form },
                turner,
                rotation: Matrix3::identity(),
                spin: Point::zeros(),
                // Nodes keep off by as much as the edges between them cut in.
                radius: if is_blunt { body.radius.hypot(0.45 * longest) } else { body.radius },
                is_sharp: !is_blunt && !matches!(body.form, Form::Plane(_)),
                surface: Surface { friction: obstacle.friction as f32, bounce: obstacle.bounce as f32 },
                last: first + core.len() - 1,
                start: core[0],
                bounds: Bounds::around(core.iter().copied()),
                corners: Tree::fixed(corners.into_iter().collect(), &core),
                creases: Tree::fixed(creases, &core),
                faces: Tree::fixed(body.core.triangles, &core),
                first,
            }
        });
        let obstacles: Vec<Obstacle> = obstacles.collect();
        let faces =
            |obstacle: &Obstacle| vec![Point::zeros(); if obstacle.form == Form::Solid { scene.nodes() } else { 0 }];
        Self {
            last_faces: obstacles.iter().map(faces).collect(),
            has_thin: obstacles.iter().any(|obstacle| matches!(obstacle.form, Form::Solid | Form::Shell)),
            obstacles,
            span: 1.1 * longest,
            is_near: vec![false; scene.nodes()],
            triangles: cloth.triangles,
            edges,
        }
    }

    pub fn turn(&mut self, drive: &Drive, times: [f64; 2]) {
        for obstacle in &mut self.obstacles {
            if let Some(mover) = obstacle.turner {
                (obstacle.rotation, obstacle.spin) = (drive.rotation(mover, times[0]), drive.spin(mover, times));
            }
        }
    }

    pub fn fend_off(&self, outlook: &Outlook, from: Point, by: &mut Point) {
        self.obstacles.iter().for_each(|obstacle| obstacle.fend_off(outlook, from, by));
    }

    /// Adds the touches of a round. Returns the speed (m/s) at which the rest of the cloth may knock a node into a
    /// thin obstacle: their [`Pairing::impact`].
    pub fn find(&mut self, outlook: &Outlook, touches: &mut Vec<Touch>) -> f64 {
        let nodes = self.is_near.len();
        let cloth = Bounds::around(outlook.at[..nodes].iter().copied());
        let speeds = Bounds::around(outlook.velocity[..nodes].iter().copied());
        let impact = if self.has_thin { (speeds.high - speeds.low).max().max(0.0) } else { 0.0 };
        for (obstacle, last_faces) in self.obstacles.iter().zip(&mut self.last_faces) {
            let Obstacle { first, last, radius, surface, is_sharp, .. } = *obstacle;
            let fastest = |point: usize| {
                (speeds.low - outlook.velocity[point]).abs().sup(&(speeds.high - outlook.velocity[point])).norm()
            };
            let speed = match obstacle.turner {
                Some(_) => (first..=last).map(fastest).fold(0.0, f64::max),
                None => fastest(first).max(fastest(last)),
            };
            let reach = outlook.reach(SPEED_GROWTH * speed);
            let shift = outlook.at[first] - obstacle.start;
            let bounds = match obstacle.form {
                Form::Plane(_) => cloth,
                Form::Round => Bounds::around([outlook.at[first], outlook.at[last]]),
                _ if obstacle.turner.is_some() => Bounds::around(outlook.at[first..=last].iter().copied()),
                _ => Bounds { low: obstacle.bounds.low + shift, high: obstacle.bounds.high + shift },
            };
            let within = radius + reach + if is_sharp { self.span } else { 0.0 };
            let bounds = bounds.grown(within);
            if !bounds.meets(&cloth) {
                continue;
            }
            let spin = if obstacle.form == Form::Round { obstacle.spin * radius } else { Point::zeros() };
            let pairing = Pairing { clearance: radius, surface, impact, spin };
            let mut search = Search { obstacle, outlook, pairing, reach, touches, last_faces };
            for (node, is_near) in self.is_near.iter_mut().enumerate() {
                *is_near = bounds.holds(&Bounds { low: outlook.at[node], high: outlook.at[node] })
                    && search.meet_node(node) < within;
            }
            if !is_sharp {
                continue;
            }
            for &edge in self.edges.iter().filter(|edge| edge.iter().all(|&node| self.is_near[node])) {
                search.meet_edge(edge);
            }
            for &triangle in self.triangles.iter().filter(|triangle| triangle.iter().all(|&node| self.is_near[node])) {
                search.meet_triangle(triangle);
            }
        }
        impact
    }
}
