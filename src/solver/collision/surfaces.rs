//! All that can touch in a model, and which parts of it are near each other.

use super::pair::{Kind, Pair};
use crate::error::Result;
use crate::geometry::{Bounds, Meeting, Mesh, Point, Tree, pierces};
use crate::parameters::{Parameter, Variable};
use crate::scene::{Form, Scene, Spec};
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
    /// Where two surfaces meet, friction and bounce are those of the lower rank.
    rank: f64,
}

/// Parts that are searched together.
#[derive(Debug)]
struct Group {
    points: Vec<usize>,
    edges: Tree<2>,
    triangles: Tree<3>,
}

#[derive(Debug)]
pub(crate) struct Surfaces {
    /// The cloth's is first.
    pub(crate) surfaces: Vec<Surface>,
    surface_of: Vec<usize>,
    is_free: Vec<bool>,
    /// The cloth, and all obstacles but the planes.
    groups: [Group; 2],
    /// Which groups' points meet which groups' triangles.
    meetings: Vec<[usize; 2]>,
    planes: Vec<(usize, Point)>,
    /// The first points of the boxes.
    solids: Vec<usize>,
    pub(crate) thickness: f64,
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
            rank: f64::INFINITY,
        };
        let (mut surfaces, mut surface_of, mut planes, mut solids) =
            (vec![cloth], vec![0; spec.nodes()], Vec::new(), Vec::new());
        let (mut corners, mut edges, mut triangles) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (obstacle, (first, body))) in spec.obstacles.iter().zip(spec.bodies()).enumerate() {
            let friction = setting(Parameter::ObstacleFriction(index), obstacle.friction);
            let last = first + body.core.vertices.len() - 1;
            surfaces.push(Surface { radius: body.radius, friction, bounce: obstacle.bounce, rank: obstacle.friction });
            surface_of.resize(last + 1, index + 1);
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
        let group = |corners, edges, triangles| Group {
            points: corners,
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
            firmness: FIRMNESS * node_mass,
            surfaces,
            surface_of,
            is_free: spec.free_points(),
            planes,
            solids,
            node_mass,
        }
    }

    fn pair(&self, kind: Kind, points: [usize; 4]) -> Option<Pair> {
        let (first, second) = points.split_at(if kind == Kind::Between(Meeting::EdgeEdge) { 2 } else { 1 });
        let sides = [first[0], second[0]].map(|point| self.surface_of[point]);
        let is_apart = sides[0] != sides[1] || (sides[0] == 0 && !first.iter().any(|point| second.contains(point)));
        let clearance =
            if sides == [0, 0] { self.thickness } else { sides.iter().map(|&side| self.surfaces[side].radius).sum() };
        let surface = sides[usize::from(self.surfaces[sides[1]].rank < self.surfaces[sides[0]].rank)];
        (is_apart && points.iter().any(|&point| self.is_free[point])).then(|| Pair {
            kind,
            points,
            surface,
            clearance,
            reach: clearance.min(self.thickness),
        })
    }

    /// The pairs that could touch while each point stays within its `bounds`.
    pub(crate) fn near(&self, bounds: &[Bounds]) -> Vec<Pair> {
        let radius = |point: usize| self.surfaces[self.surface_of[point]].radius.max(self.thickness / 2.0);
        let grown: Vec<Bounds> = bounds.iter().enumerate().map(|(point, bounds)| bounds.grown(radius(point))).collect();
        let mut pairs = Vec::new();
        for &(plane, normal) in &self.planes {
            for &point in self.groups.iter().flat_map(|group| &group.points) {
                let (own, base) = (grown[point], grown[plane]);
                let lowest = normal
                    .component_mul(&(own.low - base.high))
                    .inf(&normal.component_mul(&(own.high - base.low)))
                    .sum();
                pairs.extend(
                    (lowest <= 0.0).then(|| self.pair(Kind::Plane(normal), [point, plane, plane, plane])).flatten(),
                );
            }
        }
        for &[from, to] in &self.meetings {
            let triangles = self.groups[to].triangles.fitted(&grown);
            for &point in &self.groups[from].points {
                triangles.near(&grown[point], &mut |[a, b, c]| {
                    pairs.extend(self.pair(Kind::Between(Meeting::PointTriangle), [point, a, b, c]))
                });
            }
            let Some(edges) = (from <= to).then(|| self.groups[to].edges.fitted(&grown)) else { continue };
            for edge @ &[a, b] in &self.groups[from].edges.items {
                let mut meet = |other @ [c, d]: [usize; 2]| {
                    pairs.extend(
                        (*edge < other).then(|| self.pair(Kind::Between(Meeting::EdgeEdge), [a, b, c, d])).flatten(),
                    )
                };
                edges.near(&Tree::bounds_of(edge, &grown), &mut meet);
            }
        }
        pairs
    }

    /// An obstacle that the cloth or a free body starts inside of, or cuts through.
    fn overlapped(&self, points: &[Point]) -> Option<usize> {
        let bounds: Vec<Bounds> = points.iter().map(|&point| Bounds::around([point])).collect();
        let mut found: Vec<usize> =
            self.near(&bounds).iter().filter(|pair| pair.gap(points) <= 0.0).flat_map(|pair| pair.points).collect();
        for &[from, to] in &self.meetings {
            let triangles = self.groups[to].triangles.fitted(&bounds);
            for edge in &self.groups[from].edges.items {
                triangles.near(&Tree::bounds_of(edge, &bounds), &mut |triangle @ [a, b, c]| {
                    let counts = self.pair(Kind::Between(Meeting::PointTriangle), [edge[0], a, b, c]).is_some()
                        && !triangle.contains(&edge[1]);
                    if counts && pierces(edge.map(|point| points[point]), triangle.map(|point| points[point])) {
                        found.extend([edge[0], a]);
                    }
                });
            }
        }
        found.extend(
            self.solids.iter().filter(|&&first| Bounds::around([points[first], points[first + 7]]).holds(&bounds[0])),
        );
        found.into_iter().max().and_then(|point| self.surface_of[point].checked_sub(1))
    }
}

/// Refuses a scene whose `points` start inside an obstacle.
pub(crate) fn check_start(scene: &Scene, points: &[Point]) -> Result<()> {
    if scene.spec.obstacles.is_empty() {
        return Ok(());
    }
    let problem = "starts inside the cloth or another obstacle, or right on a mesh; move them apart";
    let found = Surfaces::new(&scene.spec, &[], points, 1.0).overlapped(points);
    found.map_or(Ok(()), |obstacle| Err(scene.blame(&format!("obstacle[{obstacle}]"), problem)))
}
