//! The pairs between the cloth and the obstacles. Nodes meet all of an obstacle; edges and triangles
//! meet only what is sharp enough to slip between nodes.

use super::{Outlook, Surface, Touch};
use crate::geometry::{Bounds, Fitted, Meeting, Mesh, Point, Region, Tree};
use crate::kernel::Vec3;
use crate::scene::{Form, Spec};

#[derive(Clone, Debug)]
struct Obstacle {
    form: Form,
    radius: f64,
    surface: Surface,
    /// Whether it can slip between nodes.
    is_sharp: bool,
    /// Its points.
    first: usize,
    last: usize,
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
}

impl Obstacle {
    /// Unless it is a mesh: how far along a capsule the core is nearest to a place, the direction from there, and the distance.
    fn nearest(&self, outlook: &Outlook, at: Point) -> Option<(f64, Point, f64)> {
        let (from_first, axis) = (at - outlook.at[self.first], outlook.at[self.last] - outlook.at[self.first]);
        Some(match self.form {
            Form::Plane(normal) => (0.0, normal, normal.dot(&from_first)),
            Form::Round => {
                let share = (from_first.dot(&axis) / axis.norm_squared().max(1e-30)).clamp(0.0, 1.0);
                let line = from_first - axis * share;
                (share, line.try_normalize(1e-12).unwrap_or(Point::z()), line.norm())
            }
            Form::Solid => {
                let half = axis / 2.0;
                let (sides, beyond) = ((from_first - half).map(f64::signum), (from_first - half).abs() - half);
                let outside = beyond.map(|length| length.max(0.0));
                let direction = outside.try_normalize(1e-12).unwrap_or(Point::ith(beyond.imax(), 1.0));
                (0.0, direction.component_mul(&sides), outside.norm() + beyond.max().min(0.0))
            }
            Form::Shell => return None,
        })
    }

    /// Keeps a move from a place on its side of the planes that touch the obstacle nearest to it.
    fn fend_off(&self, outlook: &Outlook, from: Point, by: &mut Point) {
        let around = Bounds::around([from + self.start - outlook.at[self.first]]).grown(self.radius + by.norm());
        let mut keep =
            |normal: Point, distance: f64| *by += normal * (self.radius - distance - normal.dot(by)).max(0.0);
        match self.nearest(outlook, from) {
            Some((_, normal, distance)) => keep(normal, distance),
            None => self.faces.near(&around, &mut |face| {
                let [a, b, c] = face.map(|corner| outlook.at[self.first + corner]);
                let corners = [from, a, b, c].map(|point| Vec3(point.into()));
                let (region, distance) = Meeting::PointTriangle.closest(corners);
                let line = Point::from(Vec3::combined(Meeting::PointTriangle.weights(region, corners), corners).0);
                keep(line.try_normalize(1e-12).unwrap_or_default(), distance);
            }),
        }
    }

    /// Adds a node's touches. Returns its distance from the core, or less.
    fn meet_node(&self, outlook: &Outlook, node: usize, reach: f64, touches: &mut Vec<Touch>) -> f64 {
        let Self { first, last, radius, surface, .. } = *self;
        let Some((share, normal, distance)) = self.nearest(outlook, outlook.at[node]) else {
            return self.meet_faces(outlook, node, reach, touches);
        };
        if distance < radius + reach {
            let (points, weights) = ([node, first, last, last], [1.0, share - 1.0, -share, 0.0]);
            let offset = normal.dot(&Outlook::sum(&outlook.at, points, weights)) - distance;
            touches.extend(outlook.touch(points, weights, normal, radius + offset, surface));
        }
        distance
    }

    /// The bounds of some of the cloth's nodes, where the trees are.
    fn around(&self, outlook: &Outlook, nodes: &[usize], reach: f64) -> Bounds {
        let shift = self.start - outlook.at[self.first];
        Bounds::around(nodes.iter().map(|&node| outlook.at[node] + shift)).grown(self.radius + reach)
    }

    /// Of the faces whose rim is nearest to the node only the closest counts, since the others
    /// would be bumps in a flat surface.
    fn meet_faces(&self, outlook: &Outlook, node: usize, reach: f64, touches: &mut Vec<Touch>) -> f64 {
        let mut closest = (f64::MAX, None);
        self.faces.near(&self.around(outlook, &[node], reach), &mut |face| {
            let [a, b, c] = face.map(|corner| self.first + corner);
            if let Some((touch, region, distance)) =
                outlook.meet(Meeting::PointTriangle, [node, a, b, c], self.radius, self.surface)
            {
                let is_inside = matches!(region, Region::Inside);
                touches.extend(is_inside.then_some(touch));
                if distance < closest.0 {
                    closest = (distance, (!is_inside).then_some(touch));
                }
            }
        });
        touches.extend(closest.1);
        0.0
    }
}

impl Obstacles {
    pub fn new(scene: &Spec, points: &[Point]) -> Self {
        let cloth = Mesh { vertices: Vec::new(), triangles: scene.triangles() };
        let (edges, bodies) = (cloth.edges(), scene.obstacle.iter().zip(scene.bodies()));
        let longest = edges.iter().map(|&[a, b]| (points[a] - points[b]).norm()).fold(0.0, f64::max);
        let obstacles = bodies.map(|(obstacle, (first, body))| {
            let is_blunt = body.form == Form::Round
                && body.radius > 1.2 * longest
                && longest * longest < 16.0 * body.radius * scene.thickness();
            let (core, creases) = (body.core.points(), body.core.creases());
            let corners: std::collections::BTreeSet<[usize; 1]> =
                creases.iter().flatten().map(|&corner| [corner]).collect();
            Obstacle {
                form: body.form,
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
        Self {
            obstacles: obstacles.collect(),
            span: 1.1 * longest,
            is_near: vec![false; scene.grid().nodes()],
            triangles: cloth.triangles,
            edges,
        }
    }

    /// Whether one has a far side, from which a node that got too deep would not come back.
    pub fn has_thin(&self) -> bool {
        self.obstacles.iter().any(|obstacle| matches!(obstacle.form, Form::Solid | Form::Shell))
    }

    pub fn fend_off(&self, outlook: &Outlook, from: Point, by: &mut Point) {
        self.obstacles.iter().for_each(|obstacle| obstacle.fend_off(outlook, from, by));
    }

    pub fn find(&mut self, outlook: &Outlook, touches: &mut Vec<Touch>) {
        let nodes = self.is_near.len();
        let [cloth, speeds] =
            [&outlook.at, &outlook.velocity].map(|values| Bounds::around(values[..nodes].iter().copied()));
        for obstacle @ &Obstacle { first, last, radius, surface, is_sharp, .. } in &self.obstacles {
            let fastest = |point: usize| {
                (speeds.low - outlook.velocity[point]).abs().sup(&(speeds.high - outlook.velocity[point])).norm()
            };
            let reach = outlook.reach(1.25 * fastest(first).max(fastest(last)));
            let shift = outlook.at[first] - obstacle.start;
            let bounds = match obstacle.form {
                Form::Plane(_) => cloth,
                Form::Round => Bounds::around([outlook.at[first], outlook.at[last]]),
                _ => Bounds { low: obstacle.bounds.low + shift, high: obstacle.bounds.high + shift },
            };
            let within = radius + reach + if is_sharp { self.span } else { 0.0 };
            let bounds = bounds.grown(within);
            if !bounds.meets(&cloth) {
                continue;
            }
            for (node, is_near) in self.is_near.iter_mut().enumerate() {
                *is_near = bounds.holds(&Bounds { low: outlook.at[node], high: outlook.at[node] })
                    && obstacle.meet_node(outlook, node, reach, touches) < within;
            }
            if !is_sharp {
                continue;
            }
            let mut meet = |meeting, points| match outlook.meet(meeting, points, radius, surface) {
                // Where a node is closest, it has its own touch.
                Some((touch, ..)) if meeting == Meeting::EdgeEdge && touch.weights[0] * touch.weights[1] == 0.0 => {}
                Some((touch, region, _)) if meeting == Meeting::EdgeEdge || matches!(region, Region::Inside) => {
                    touches.push(touch)
                }
                _ => {}
            };
            for edge @ &[a, b] in self.edges.iter().filter(|edge| self.is_near[edge[0]] && self.is_near[edge[1]]) {
                match obstacle.form {
                    Form::Round => meet(Meeting::EdgeEdge, [a, b, first, last]),
                    _ => obstacle.creases.near(&obstacle.around(outlook, edge, reach), &mut |[c, d]| {
                        meet(Meeting::EdgeEdge, [a, b, first + c, first + d])
                    }),
                }
            }
            for triangle @ &[a, b, c] in
                self.triangles.iter().filter(|triangle| triangle.iter().all(|&node| self.is_near[node]))
            {
                match obstacle.form {
                    Form::Round => (first..=last).for_each(|end| meet(Meeting::PointTriangle, [end, a, b, c])),
                    _ => obstacle.corners.near(&obstacle.around(outlook, triangle, reach), &mut |[corner]| {
                        meet(Meeting::PointTriangle, [first + corner, a, b, c])
                    }),
                }
            }
        }
    }
}
