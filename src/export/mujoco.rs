//! The scene as a MuJoCo model. Every name starts with `cloth`, so that it can be included in another model.

use super::calibration::Calibration;
use super::layout::{Figure, Layout, Solid};
use crate::geometry::Point;
use crate::material::{WARP, WEFT};
use crate::numbers::number;
use std::f64::consts::PI;

/// The time step (s). MuJoCo's implicit steps damp as a material with this much damping does.
pub(super) const STEP: f64 = 0.001;
/// kg/m³.
const AIR_DENSITY: f64 = 1.2;
/// A box with a face that is smaller than this share of a node's area would be a needle.
const LEAST_FACE: f64 = 0.01;
/// MuJoCo refuses much less (kg·m²).
const LEAST_INERTIA: f64 = 1e-14;
/// The thickness (m) of a bin's walls.
const WALL: f64 = 0.004;
/// How softly the cloth touches.
const CONTACT: &str = r#"solref="0.004 1" solimp="0.95 0.99 0.001""#;
/// Warp and weft that differ by less than this factor get no tendons.
const ALIKE: f64 = 1.05;

fn spaced<'a>(values: impl IntoIterator<Item = &'a f64>) -> String {
    values.into_iter().map(|&value| number(value, 9)).collect::<Vec<_>>().join(" ")
}

fn counted(values: impl IntoIterator<Item = usize>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

fn section(name: &str, lines: Vec<String>) -> String {
    let lines: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    if lines.is_empty() { lines } else { format!("  <{name}>\n{lines}  </{name}>\n") }
}

/// The direction that is stiffer than the membrane, which tendons along a grid's yarns then make up for.
pub(super) fn corded(layout: &Layout, cloth: &Calibration) -> Option<usize> {
    layout.grid.and([WARP, WEFT].into_iter().find(|&way| cloth.stretch[way] > ALIKE * cloth.stretch[1 - way]))
}

/// The membrane's stiffness in stretch (N/m), and that in bending (N·m).
pub(super) fn stiffnesses(layout: &Layout, cloth: &Calibration) -> [f64; 2] {
    let stretch =
        corded(layout, cloth).map_or_else(|| cloth.isotropic_stretch(cloth.stretch), |way| cloth.stretch[1 - way]);
    [stretch, cloth.isotropic_bend(cloth.bend, 1.0)]
}

struct Model<'a> {
    layout: &'a Layout,
    cloth: &'a Calibration,
    /// MuJoCo's number for each point. Its own grids count down each column first.
    numbers: Vec<usize>,
}

impl Model<'_> {
    fn radius(&self) -> f64 {
        self.layout.thickness / 2.0
    }

    /// What the steps lack of the material's damping (s).
    fn damping(&self) -> f64 {
        (self.cloth.damping - STEP).max(0.0)
    }

    /// The points, in MuJoCo's order.
    fn points(&self) -> Vec<usize> {
        let mut points: Vec<usize> = (0..self.numbers.len()).collect();
        points.sort_by_key(|&point| self.numbers[point]);
        points
    }

    /// The sides (m) of a box that the air pushes as it does the cloth round a point.
    fn sides(&self, point: usize) -> Point {
        let drag = self.cloth.air.normal_drag;
        let exposed = self.layout.areas[point] * if drag > 0.0 { drag / (AIR_DENSITY / 2.0) } else { 1.0 };
        let faces = self.cloth.airflow().faces().map(|share| share.max(LEAST_FACE) * exposed);
        faces.map(|face| faces.product().sqrt() / face)
    }

    /// The options for the air. A viscosity pushes a box as Stokes' law does a sphere of its mean size.
    fn air(&self) -> String {
        let (air, nodes) = (&self.cloth.air, self.layout.nodes);
        let radii: f64 = (0..nodes).map(|node| self.sides(node).mean() / 2.0).sum();
        let viscosity = air.tangent_drag * self.layout.areas[..nodes].iter().sum::<f64>() / (6.0 * PI * radii);
        let density = if air.normal_drag > 0.0 { AIR_DENSITY } else { 0.0 };
        let options =
            format!(r#" density="{density}" viscosity="{}" wind="{}""#, number(viscosity, 6), spaced(&air.wind));
        if density + viscosity > 0.0 { options } else { String::new() }
    }

    /// A node cannot turn, so its inertia serves only to give the fluid model its box.
    fn node(&self, point: usize) -> String {
        let (area, airflow) = (self.layout.areas[point], self.cloth.airflow());
        let (mass, name) = (area * self.cloth.weight, format!("cloth_{}", self.numbers[point]));
        let squares = self.sides(point).map(|side| side * side);
        let inertia = squares.map(|square| (mass * (squares.sum() - square) / 12.0).max(LEAST_INERTIA));
        let joint = |(axis, carried): (&str, &f64)| match self.cloth.air.added_mass * area * carried {
            0.0 => format!(r#"<joint axis="{axis}"/>"#),
            added => format!(r#"<joint axis="{axis}" armature="{}"/>"#, number(added, 6)),
        };
        let joints: String = ["1 0 0", "0 1 0", "0 0 1"].into_iter().zip(&airflow.carried()).map(joint).collect();
        let site = corded(self.layout, self.cloth).map_or(String::new(), |_| format!(r#"<site name="{name}"/>"#));
        format!(
            r#"<body name="{name}" childclass="cloth" pos="{}"><inertial pos="0 0 0" mass="{}" diaginertia="{}"/>{joints}{site}</body>"#,
            spaced(&self.layout.points[point]),
            number(mass, 9),
            spaced(&inertia)
        )
    }

    fn flex(&self) -> Vec<String> {
        let (layout, [stretch, bend]) = (self.layout, stiffnesses(self.layout, self.cloth));
        // A thickness of 0 would switch stretch off too.
        let thickness = (12.0 * bend / stretch).sqrt().max(1e-7);
        let bodies: Vec<String> = (0..self.numbers.len()).map(|number| format!("cloth_{number}")).collect();
        let [young, shear, thickness, damping] =
            [stretch / thickness, self.cloth.shear / thickness, thickness, self.damping()]
                .map(|value| number(value, 6));
        vec![
            format!(r#"<flex name="cloth" dim="2" radius="{}" body="{}""#, number(self.radius(), 6), bodies.join(" ")),
            format!(
                r#"      element="{}""#,
                counted(layout.triangles.as_flattened().iter().map(|&point| self.numbers[point]))
            ),
            format!(r#"      texcoord="{}""#, spaced(layout.flats.as_flattened().as_flattened())),
            format!(r#"      elemtexcoord="{}">"#, counted(0..3 * layout.triangles.len())),
            format!(
                r#"  <contact friction="{}" selfcollide="{}" {CONTACT}/>"#,
                self.cloth.friction,
                if layout.self_contact { "auto" } else { "none" }
            ),
            format!(
                r#"  <elasticity young="{young}" shear="{shear}" poisson="0" thickness="{thickness}" damping="{damping}" elastic2d="both"/>"#
            ),
            "</flex>".to_owned(),
        ]
    }

    fn tendons(&self) -> Vec<String> {
        let (Some(way), Some((grid, lengths))) = (corded(self.layout, self.cloth), self.layout.grid) else {
            return Vec::new();
        };
        let more = (self.cloth.stretch[way] - self.cloth.stretch[1 - way]) * lengths[1 - way] / lengths[way];
        let tendon = |place: [usize; 2]| {
            let [from, to] = [place, grid.along(place, way, 1)?].map(|place| self.numbers[grid.node(place)]);
            // A yarn on the rim stands for half a cell.
            let stiffness =
                more * [-1, 1].iter().filter_map(|&side| grid.along(place, 1 - way, side)).count() as f64 / 2.0;
            let [stiffness, damping] = [stiffness, stiffness * self.damping()].map(|value| number(value, 6));
            Some(format!(
                r#"<spatial class="cloth" stiffness="{stiffness}" damping="{damping}"><site site="cloth_{from}"/><site site="cloth_{to}"/></spatial>"#
            ))
        };
        grid.places().filter_map(tendon).collect()
    }

    fn ties(&self) -> Vec<String> {
        let ties = self.layout.grips.iter().enumerate().flat_map(|(index, grip)| {
            grip.points.iter().map(move |&point| {
                let (number, active) = (self.numbers[point], grip.holds_at_start);
                format!(
                    r#"<connect name="cloth_grip_{index}_{number}" class="cloth" body1="cloth_{number}" body2="cloth_grip_{index}" anchor="0 0 0" active="{active}"/>"#
                )
            })
        });
        ties.collect()
    }

    /// Its body, and the flex that a mesh needs, since a geom would be convex.
    fn obstacle(&self, index: usize, solid: &Solid) -> (String, Option<String>) {
        let name = format!("cloth_obstacle_{index}");
        let touch = format!(r#"friction="{}" priority="1" {CONTACT}"#, solid.friction);
        let geom = |shape: String| format!("<geom {shape} {touch}/>");
        let block = |at: Point, size: Point| {
            geom(format!(r#"type="box" pos="{}" size="{}""#, spaced(&at), spaced(&(size / 2.0))))
        };
        let mut flex = None;
        let geoms = match &solid.figure {
            Figure::Plane { normal } => geom(format!(r#"type="plane" size="0 0 1" zaxis="{}""#, spaced(normal))),
            Figure::Sphere { radius } => geom(format!(r#"type="sphere" size="{radius}""#)),
            Figure::Capsule { end, radius } => {
                geom(format!(r#"type="capsule" size="{radius}" fromto="{} {}""#, spaced(&-end), spaced(end)))
            }
            Figure::Box { size } => block(Point::zeros(), *size),
            Figure::Mesh { inside: Some(size), .. } => {
                let wall = |(axis, side): (usize, f64)| {
                    let mut own = *size;
                    own[axis] = WALL;
                    block(Point::ith(axis, side * (size[axis] + WALL) / 2.0), own)
                };
                [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0), (2, -1.0)].map(wall).concat()
            }
            Figure::Mesh { vertices, triangles, distance, .. } => {
                flex = Some(format!(
                    r#"<flex name="{name}" dim="2" radius="{}" body="{name}" vertex="{}" element="{}"><contact selfcollide="none" {touch}/></flex>"#,
                    number(distance - self.radius(), 6),
                    spaced(vertices.iter().flatten()),
                    counted(triangles.as_flattened().iter().copied())
                ));
                String::new()
            }
        };
        let inside = match solid.mass {
            Some(mass) => geoms.replace("<geom ", &format!(r#"<geom mass="{mass}" "#)),
            None => geoms,
        };
        let (mocap, joint) = match solid.mass {
            Some(_) => ("", "<freejoint/>"),
            None => (if solid.path.is_empty() { "" } else { r#" mocap="true""# }, ""),
        };
        (format!(r#"<body name="{name}" pos="{}"{mocap}>{joint}{inside}</body>"#, spaced(&solid.centre)), flex)
    }

    /// MuJoCo's first pose is the rest shape, so any other start is a keyframe. Obstacles start as the scene has them.
    fn keyframe(&self) -> Vec<String> {
        let (layout, Some(start)) = (self.layout, &self.layout.start) else { return Vec::new() };
        let in_order = |values: &[Point]| spaced(self.points().into_iter().flat_map(|point| &values[point]));
        let grips = layout.grips.iter().map(|grip| grip.centre + start.shift_of(grip, layout.nodes));
        let moved = layout.obstacles.iter().filter(|solid| !solid.path.is_empty()).map(|solid| solid.centre);
        let (mocaps, free): (Vec<Point>, _) =
            (grips.chain(moved).collect(), layout.obstacles.iter().filter(|solid| solid.mass.is_some()));
        let poses: String = free.clone().map(|solid| format!(" {} 1 0 0 0", spaced(&solid.centre))).collect();
        vec![format!(
            r#"<key name="cloth_start" time="{}" mpos="{}" qpos="{}{poses}" qvel="{}{}"/>"#,
            start.time,
            spaced(mocaps.iter().flatten()),
            in_order(&start.shifts),
            in_order(&start.velocities),
            " 0 0 0 0 0 0".repeat(free.count())
        )]
    }

    fn paths(&self) -> Vec<String> {
        let grips = self.layout.grips.iter().enumerate().map(|(index, grip)| ("grip", index, &grip.path));
        let obstacles = self.layout.obstacles.iter().enumerate().map(|(index, solid)| ("obstacle", index, &solid.path));
        let numeric = |(kind, index, path): (&str, usize, &Vec<[f64; 4]>)| {
            let data = spaced(path.as_flattened());
            format!(r#"<numeric name="cloth_{kind}_{index}" size="{}" data="{data}"/>"#, 4 * path.len())
        };
        grips.chain(obstacles).filter(|(_, _, path)| !path.is_empty()).map(numeric).collect()
    }
}

pub(super) fn text(layout: &Layout, cloth: &Calibration, dropped: &[String]) -> String {
    let number = |point: usize| match layout.grid {
        Some((grid, _)) if point < layout.nodes => point % grid.columns * grid.rows + point / grid.columns,
        _ => point,
    };
    let model = Model { layout, cloth, numbers: (0..layout.points.len()).map(number).collect() };
    let grips = (layout.grips.iter().enumerate()).map(|(index, grip)| {
        format!(r#"<body name="cloth_grip_{index}" mocap="true" pos="{}"/>"#, spaced(&grip.centre))
    });
    let (solids, shells): (Vec<_>, Vec<_>) =
        layout.obstacles.iter().enumerate().map(|(index, solid)| model.obstacle(index, solid)).unzip();
    let nodes = model.points().into_iter().map(|point| model.node(point));
    let sections = [
        section("worldbody", grips.chain(nodes).chain(solids).collect()),
        section("deformable", model.flex().into_iter().chain(shells.into_iter().flatten()).collect()),
        section("tendon", model.tendons()),
        section("equality", model.ties()),
        section("keyframe", model.keyframe()),
        section("custom", model.paths()),
    ];
    let air = model.air();
    format!(
        r#"<mujoco model="yarnfit cloth">
  <!-- Written by yarnfit. Move the mocap bodies cloth_grip_N; a numeric of the same name has the scene's path, as
     rows of t, dx, dy, dz. The elastic thickness only sets bending against stretch.
     MuJoCo drops:
{dropped} -->
  <option timestep="{STEP}" gravity="{gravity}" integrator="discrete" solver="CG" iterations="1000" tolerance="1e-10"{air}/>
  <default>
    <default class="cloth">
      <joint type="slide" limited="false" stiffness="0" damping="0" armature="0" frictionloss="0"/>
      <site size="{radius}" group="5"/>
      <tendon limited="false" frictionloss="0" group="5"/>
      <equality solref="{STEP} 1" solimp="0.9999 0.9999 0.001"/>
    </default>
  </default>
{sections}</mujoco>
"#,
        dropped = dropped.iter().map(|part| format!("     * {part}")).collect::<Vec<_>>().join("\n"),
        gravity = spaced(&layout.gravity),
        radius = spaced(&[model.radius()]),
        sections = sections.concat(),
    )
}
