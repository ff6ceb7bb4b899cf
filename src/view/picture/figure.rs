//! What there is to see in each frame of a trajectory.

use super::shapes::{CLOTH, Part, Skin, across};
use crate::geometry::{Bounds, Mesh, Point, area_vectors};
use crate::material::{WARP, WEFT};
use crate::scene::{Body, Form, Grid};
use crate::simulate::Trajectory;

/// Beyond this many crossings a yarn is under a few pixels wide, and the cloth is drawn as a sheet.
const MOST_CROSSINGS: usize = 2500;
/// The camera is aimed by at most about so many points of the cloth.
const MOST_POINTS: usize = 2_000_000;
const YARNS: [[f64; 3]; 5] = [CLOTH, [0.03, 0.22, 0.55], [0.8, 0.55, 0.05], [0.02, 0.4, 0.22], [0.5, 0.15, 0.4]];
const GROUND: [f64; 3] = [0.72, 0.72, 0.7];
const OBSTACLE: [f64; 3] = [0.28, 0.38, 0.48];

pub(super) struct Figure<'a> {
    trajectory: &'a Trajectory,
    skin: Skin,
    bodies: Vec<(usize, Body)>,
    /// What the camera has to see: the cloth in all frames, and the obstacles that are not far larger.
    pub extent: Vec<Point>,
    bounds: Bounds,
    /// The sum of the cloth's area vectors in the last frame.
    pub facing: Point,
}

impl<'a> Figure<'a> {
    pub fn new(trajectory: &'a Trajectory, frames: &[usize]) -> Self {
        let (nodes, bodies) = (trajectory.scene.spec.nodes(), trajectory.scene.spec.bodies());
        let stride = (frames.len() * nodes).div_ceil(MOST_POINTS);
        let mut extent: Vec<Point> =
            frames.iter().flat_map(|&frame| trajectory.points(frame).into_iter().take(nodes).step_by(stride)).collect();
        let cloth = Bounds::around(extent.iter().copied());
        let reach = cloth.grown(1.5 * (cloth.high - cloth.low).norm());
        for points in frames.iter().map(|&frame| trajectory.points(frame)) {
            for (first, body) in bodies.iter().filter(|(_, body)| !matches!(body.form, Form::Plane(_))) {
                let bounds = Bounds::around(points[*first..][..body.places()].iter().copied()).grown(body.radius);
                extent.extend(bounds.mesh().points().into_iter().filter(|_| reach.holds(&bounds)));
            }
        }
        let facing =
            area_vectors(&trajectory.points(frames[frames.len() - 1]), &trajectory.scene.triangles()).iter().sum();
        let skin = Skin::new(&trajectory.surface(frames[0]));
        Self { trajectory, skin, bodies, bounds: Bounds::around(extent.iter().copied()), extent, facing }
    }

    /// Every frame has the same parts, with the same triangles.
    pub fn parts(&self, frame: usize) -> Vec<Part> {
        let (points, spec) = (self.trajectory.points(frame), &self.trajectory.scene.spec);
        let vertices = self.trajectory.shown_vertices(frame);
        let shows_yarns = spec.yarns_slide() && spec.nodes() == vertices.len() && spec.nodes() <= MOST_CROSSINGS;
        let mut parts = match spec.topology().grid().filter(|_| shows_yarns) {
            // These normals point to the side on which a warp that is on top lies.
            Some(grid) => self.yarns(
                grid,
                &points,
                &self.skin.normals(&vertices).iter().map(|normal| -normal).collect::<Vec<_>>(),
            ),
            None => vec![self.skin.on(&vertices)],
        };
        parts.extend(self.bodies.iter().enumerate().map(|(index, (first, body))| Part {
            name: format!("obstacle {index}"),
            ..obstacle_part(body, &points[*first..][..body.places()], spec.thickness(), self.bounds)
        }));
        parts
    }

    /// One part for each colour and type of yarn; or for the warp and the weft, if there is only one type.
    fn yarns(&self, grid: Grid, points: &[Point], normals: &[Point]) -> Vec<Part> {
        let spec = &self.trajectory.scene.spec;
        let (material, mut parts) = (&spec.material, Vec::<Part>::new());
        // Real yarns flatten each other, where round ones this thick would cut through their neighbours.
        let radius = material.yarns().radius.min(0.3 * spec.shortest_pitch());
        for (way, yarns, length, repeat) in [
            (WARP, grid.columns, grid.rows, material.type_names(WARP)),
            (WEFT, grid.rows, grid.columns, material.type_names(WEFT)),
        ] {
            for yarn in 0..yarns {
                let crossing = |along: usize| {
                    let place @ [row, column] = if way == WARP { [along, yarn] } else { [yarn, along] };
                    let side = if material.weave.warp_on_top(row, column) == (way == WARP) { 1.0 } else { -1.0 };
                    (points[grid.node(place)], normals[grid.node(place)], side)
                };
                let dyed = material
                    .colours
                    .as_ref()
                    .and_then(|colours| colours[way].get(yarn.checked_rem(colours[way].len())?));
                let kind = if material.type_count() > 1 { &repeat[yarn % repeat.len()] } else { ["warp", "weft"][way] };
                let name = dyed.map_or(kind.to_owned(), |colour| format!("{kind} {colour:?}"));
                let index = parts.iter().position(|part| part.name == name).unwrap_or(parts.len());
                if index == parts.len() {
                    let colour = dyed.map_or(YARNS[index % YARNS.len()], |colour| {
                        colour.map(|part| (f64::from(part) / 255.0).powf(2.2))
                    });
                    parts.push(Part { name, colour, ..Part::default() });
                }
                parts[index].add_yarn(&(0..length).map(crossing).collect::<Vec<_>>(), radius);
            }
        }
        parts
    }
}

/// A plane is drawn a little larger than `bounds`.
pub(in crate::view) fn obstacle_part(body: &Body, points: &[Point], thickness: f64, bounds: Bounds) -> Part {
    let mut part = Part { colour: OBSTACLE, ..Part::default() };
    // The cloth presses a little into a surface, and would flicker through it.
    let radius = body.radius - 0.6 * thickness.min(body.radius);
    match body.form {
        Form::Plane(normal) => {
            let middle = (bounds.low + bounds.high) / 2.0;
            let size = (bounds.high - bounds.low).norm();
            let centre = middle + normal * (normal.dot(&(points[0] - middle)) + radius);
            let [first, second] = across(normal);
            let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]
                .map(|[a, b]| centre + (first * a + second * b) * (0.7 * size));
            part.add_faces(&corners, &[[0, 1, 2], [0, 2, 3]]);
            part.colour = GROUND;
            part.is_translucent = normal.z < 0.5;
        }
        Form::Round => part.add_capsule([points[0], points[points.len() - 1]], radius),
        Form::Solid => {
            let outwards = |corner: usize| {
                (0..3).map(|axis| (points[corner] - points[corner ^ (1 << axis)]).normalize()).sum::<Point>()
            };
            part.add_faces(
                &(0..8).map(|corner| points[corner] + outwards(corner) * radius).collect::<Vec<_>>(),
                &body.core.triangles,
            );
        }
        Form::Shell => {
            part.add_faces(points, &body.core.triangles);
            part.is_translucent = true;
        }
    }
    part
}

impl Bounds {
    fn mesh(&self) -> Mesh {
        Mesh::cuboid(((self.low + self.high) / 2.0).into(), (self.high - self.low).into())
    }
}
