//! All that can touch in a model.

use super::pair::{Kind, Pair};
use crate::geometry::{Meeting, Mesh, Point, Tree};
use crate::parameters::{Parameter, Variable};
use crate::scene::{Form, Spec};
use crate::solver::clock::Tick;
use crate::solver::drive::Drive;
use crate::solver::setting::Setting;

/// The barrier's unit of force, as an acceleration of one node (m/s²). Its own weight then presses
/// a cloth in by 6% of the thickness.
const FIRMNESS: f64 = 1000.0;

/// The cloth, or one obstacle.
#[derive(Debug)]
pub(crate) struct Surface {
    pub radius: f64,
    pub friction: Setting,
    pub bounce: f64,
    /// The mover of a round one that turns. The points of its core do not show that.
    pub spinner: Option<usize>,
    /// Where two surfaces meet, friction and bounce are those of the lower rank.
    rank: f64,
}

impl Surface {
    /// Its angular velocity in a tick times its radius (m/s), if it is round and driven to turn.
    pub fn spin(&self, drive: &Drive, tick: &Tick) -> Point {
        // A static step's length is not the time that it covers.
        let scale = (tick.to - tick.from) / tick.length;
        self.spinner.map(|mover| drive.spin(mover, [tick.from, tick.to]) * (scale * self.radius)).unwrap_or_default()
    }
}

/// How thick (m) the cloth is against itself at each node. Layers that lie closer than its thickness at
/// rest, as in a hem or a pocket, are that much thinner, or they would push each other apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct Thicknesses(pub(super) Vec<f64>);

impl Thicknesses {
    /// The distance (m) that two edges keep, or a node and a triangle. `usual` is the cloth's thickness.
    #[inline(always)]
    pub fn between(&self, nodes: [usize; 4], are_edges: bool, usual: f64) -> f64 {
        if self.0.is_empty() {
            return usual;
        }
        let (first, second) = nodes.split_at(1 + usize::from(are_edges));
        let thinnest = |part: &[usize]| part.iter().map(|&node| self.0[node]).fold(usual, f64::min);
        thinnest(first).max(thinnest(second))
    }
}

/// Parts that are searched together.
#[derive(Debug)]
pub(super) struct Group {
    pub points: Tree<1>,
    pub edges: Tree<2>,
    pub triangles: Tree<3>,
}

#[derive(Debug)]
pub(crate) struct Surfaces {
    /// The cloth's is first.
    pub(crate) surfaces: Vec<Surface>,
    pub(crate) surface_of: Vec<usize>,
    pub(super) is_free: Vec<bool>,
    /// The cloth, and all obstacles but the planes.
    pub(super) groups: [Group; 2],
    /// Which groups' points meet which groups' triangles.
    pub(super) meetings: Vec<[usize; 2]>,
    pub(super) planes: Vec<(usize, Point)>,
    /// The centres of the spheres that roll. The point after each is its spin.
    pub(crate) balls: Vec<usize>,
    /// The first points of the boxes.
    pub(super) solids: Vec<usize>,
    pub(crate) thickness: f64,
    /// Empty unless some of the cloth is thinner.
    layers: Thicknesses,
    /// N.
    pub(crate) firmness: f64,
    pub(crate) node_mass: f64,
}

impl Surfaces {
    /// `points` are the cloth's nodes and then the obstacles', where they start.
    pub fn new(spec: &Spec, variables: &[Variable], points: &[Point], node_mass: f64) -> Self {
        let setting = |parameter, value| Setting::new(variables, &parameter, value);
        let cloth = Surface {
            radius: 0.0,
            friction: setting(Parameter::Friction, spec.material.friction),
            bounce: 0.0,
            spinner: None,
            rank: f64::INFINITY,
        };
        let (mut surfaces, mut surface_of, mut planes, mut solids) =
            (vec![cloth], vec![0; spec.nodes()], Vec::new(), Vec::new());
        let (mut balls, mut corners, mut edges, mut triangles) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (index, (obstacle, (first, body))) in spec.obstacles.iter().zip(spec.bodies()).enumerate() {
            let friction = setting(Parameter::ObstacleFriction(index), obstacle.friction);
            let last = first + body.places() - 1;
            balls.extend(body.rolls.then_some(first));
            let spinner = (body.form == Form::Round && !obstacle.turn.is_empty()).then(|| spec.mover_of(index, 0));
            surfaces.push(Surface {
                radius: body.radius,
                friction,
                bounce: obstacle.bounce,
                spinner,
                rank: obstacle.friction,
            });
            surface_of.resize(first + body.core.vertices.len(), index + 1);
            match body.form {
                Form::Plane(normal) => planes.push((first, normal)),
                // A sphere's edge has no length.
                Form::Round => edges.push([first, last]),
                Form::Solid => solids.push(first),
                Form::Shell => {}
            }
            corners.extend((first..=last).filter(|_| !matches!(body.form, Form::Plane(_))));
            edges.extend(body.core.creases().into_iter().map(|edge| edge.map(|point| first + point)));
            triangles.extend(body.core.triangles.iter().map(|triangle| triangle.map(|point| first + point)));
        }
        let sheet = Mesh { vertices: Vec::new(), triangles: spec.topology().triangles() };
        let group = |corners: Vec<usize>, edges, triangles| Group {
            points: Tree::new(corners.into_iter().map(|corner| [corner]).collect(), points),
            edges: Tree::new(edges, points),
            triangles: Tree::new(triangles, points),
        };
        let has_free_body = spec.obstacles.iter().any(|obstacle| obstacle.mass().is_some());
        let meetings = [([0, 1], true), ([1, 0], true), ([0, 0], spec.cloth.self_contact), ([1, 1], has_free_body)];
        Self {
            groups: [
                group((0..spec.nodes()).collect(), sheet.edges(), sheet.triangles),
                group(corners, edges, triangles),
            ],
            meetings: meetings.into_iter().filter(|&(_, meets)| meets).map(|(groups, _)| groups).collect(),
            thickness: spec.thickness(),
            layers: Thicknesses::default(),
            firmness: FIRMNESS * node_mass,
            surfaces,
            surface_of,
            is_free: spec.free_points(),
            planes,
            balls,
            solids,
            node_mass,
        }
    }

    pub fn with_layers(self, layers: Thicknesses) -> Self {
        Self { layers, ..self }
    }

    /// The points that are the spins of a pair's parts.
    pub(crate) fn spins_of(&self, pair: &Pair) -> impl Iterator<Item = usize> + Clone + use<> {
        [pair.points[0], pair.points[3]]
            .map(|point| self.balls.contains(&point).then_some(point + 1))
            .into_iter()
            .flatten()
    }

    /// Every pair of a part of the cloth and a part of an obstacle, one part of the obstacles after another.
    pub fn pairs_with_obstacles(&self) -> impl Iterator<Item = Pair> {
        let [cloth, obstacles] = &self.groups;
        let (triangle, edges) = (Kind::Between(Meeting::PointTriangle), Kind::Between(Meeting::EdgeEdge));
        let mut all = Vec::new();
        for &(plane, normal) in &self.planes {
            all.extend(cloth.points.items.iter().map(|&[node]| (Kind::Plane(normal), [node, plane, plane, plane])));
        }
        for &[a, b, c] in &obstacles.triangles.items {
            all.extend(cloth.points.items.iter().map(|&[node]| (triangle, [node, a, b, c])));
        }
        for &[point] in &obstacles.points.items {
            all.extend(cloth.triangles.items.iter().map(|&[a, b, c]| (triangle, [point, a, b, c])));
        }
        for &[c, d] in &obstacles.edges.items {
            all.extend(cloth.edges.items.iter().map(|&[a, b]| (edges, [a, b, c, d])));
        }
        all.into_iter().filter_map(|(kind, points)| self.pair(kind, points))
    }

    /// How far (m) from a point its surface may touch another's.
    pub(super) fn radius(&self, point: usize) -> f64 {
        self.surfaces[self.surface_of[point]].radius.max(self.thickness / 2.0)
    }

    /// The pair of these points, unless they are of one obstacle or none of them can move.
    #[inline(always)]
    pub(super) fn pair(&self, kind: Kind, points: [usize; 4]) -> Option<Pair> {
        let sides = [self.surface_of[points[0]], self.surface_of[points[3]]];
        let is_own = sides[0] + sides[1] == 0;
        let [first, second] = [&self.surfaces[sides[0]], &self.surfaces[sides[1]]];
        let (is_apart, clearance) = (
            is_own || sides[0] != sides[1],
            if is_own {
                self.layers.between(points, kind == Kind::Between(Meeting::EdgeEdge), self.thickness)
            } else {
                first.radius + second.radius
            },
        );
        let surface = sides[usize::from(second.rank < first.rank)];
        (is_apart && points.iter().any(|&point| self.is_free[point])).then(|| Pair {
            kind,
            points,
            surface,
            clearance,
            reach: clearance.min(self.thickness),
        })
    }
}
