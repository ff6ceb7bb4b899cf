//! What the cloth can touch.

use super::motion::{Keyframes, Motion, check_turn};
use crate::error::Fault;
use crate::geometry::{Mesh, Point};
use crate::parameters::Range;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub(in crate::scene) const USUAL_FRICTION: f64 = 0.5;
/// A mesh of more triangles than this is simplified, to within this share of the cloth's thickness.
const FINE_MESH: usize = 2000;
const MESH_ERROR: f64 = 0.25;

/// A rigid thing that the cloth cannot pass through. Lengths are in m.
///
/// It starts out fixed, with a friction of 0.5 and no bounce.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub(crate) shape: Shape,
    pub(crate) friction: f64,
    pub(crate) bounce: f64,
    pub(crate) mobility: Mobility,
    /// Keys of `[t, rx, ry, rz]`, or none.
    pub(crate) turn: Vec<[f64; 4]>,
    /// What contact sees of a fine mesh, with the thickness (m) that it was made for.
    pub(crate) simplified: Option<(f64, Arc<Mesh>)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Plane(Plane),
    Sphere(Sphere),
    Capsule(Capsule),
    Cuboid(Cuboid),
    /// The inside of a box without a top.
    Bin(Cuboid),
    Mesh(Mesh),
}

#[derive(Clone, Debug)]
pub(crate) enum Mobility {
    /// It is moved as a whole.
    Driven(Motion),
    /// A capsule whose ends each have a path, or none. Both repeat from one time.
    Ends([Motion; 2]),
    /// Gravity and contact move it. The mass is in kg.
    Free { mass: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with point and normal")]
pub(crate) struct Plane {
    pub point: [f64; 3],
    pub normal: [f64; 3],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with center and radius")]
pub(crate) struct Sphere {
    #[serde(alias = "centre")]
    pub center: [f64; 3],
    pub radius: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with ends and radius")]
pub(crate) struct Capsule {
    ends: [[f64; 3]; 2],
    radius: f64,
}

/// A box along the axes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with center and size")]
pub(crate) struct Cuboid {
    #[serde(alias = "centre")]
    pub center: [f64; 3],
    pub size: [f64; 3],
}

impl Plane {
    /// How far a point lies on the side that the normal points to (m), and that normal at unit length.
    pub fn height_of(self, point: Point) -> (f64, Point) {
        let normal = Point::from(self.normal).normalize();
        ((point - Point::from(self.point)).dot(&normal), normal)
    }
}

impl Cuboid {
    /// How far a point lies inside the nearest face (m), and the direction in which that grows.
    pub fn depth_of(self, point: Point) -> (f64, Point) {
        let offset = point - Point::from(self.center);
        let (axis, depth) = (Point::from(self.size) / 2.0 - offset.abs()).argmin();
        (depth, Point::ith(axis, -offset[axis].signum()))
    }

    pub fn holds(self, point: Point) -> bool {
        (0..3).all(|axis| (point[axis] - self.center[axis]).abs() <= self.size[axis] / 2.0)
    }
}

/// An obstacle as contact sees it: all that lies within `radius` (m) of a core.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub core: Mesh,
    pub form: Form,
    /// Whether it is a free sphere. Its core then has a second point, which is no place: its velocity is the
    /// sphere's angular velocity times the radius.
    pub rolls: bool,
    pub radius: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// The core is one point, and this the unit normal.
    Plane(Point),
    /// The core is one point, or the two ends of an edge.
    Round,
    /// The core is [`Mesh::cuboid`].
    Solid,
    Shell,
}

impl Body {
    /// How many of its points are places.
    pub fn places(&self) -> usize {
        self.core.vertices.len() - usize::from(self.rolls)
    }

    /// A plane's one point cannot show a turn, so it becomes a square that reaches far beyond a cloth of
    /// some `size` (m) at some place.
    pub(super) fn turnable(self, place: Point, size: f64) -> Self {
        let Form::Plane(normal) = self.form else { return self };
        let centre = Point::from(self.core.vertices[0]);
        let across =
            normal.cross(&Point::ith(normal.iamin(), 1.0)).normalize() * ((place - centre).norm() + 10.0 * size);
        let corner = |[a, b]: [f64; 2]| (centre + across * a + normal.cross(&across) * b).into();
        let vertices = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner).into();
        Self { core: Mesh { vertices, triangles: vec![[0, 1, 2], [0, 2, 3]] }, form: Form::Shell, ..self }
    }
}

impl Obstacle {
    fn of(shape: Shape) -> Self {
        Self {
            shape,
            friction: USUAL_FRICTION,
            bounce: 0.0,
            mobility: Mobility::Driven(Motion::Fixed),
            turn: Vec::new(),
            simplified: None,
        }
    }

    /// The plane through `point`. The cloth stays on the side that `normal` points to.
    pub fn plane(point: [f64; 3], normal: [f64; 3]) -> Self {
        Self::of(Shape::Plane(Plane { point, normal }))
    }

    /// A ball.
    pub fn sphere(center: [f64; 3], radius: f64) -> Self {
        Self::of(Shape::Sphere(Sphere { center, radius }))
    }

    /// All that lies within `radius` of the line between two `ends`.
    pub fn capsule(ends: [[f64; 3]; 2], radius: f64) -> Self {
        Self::of(Shape::Capsule(Capsule { ends, radius }))
    }

    /// A solid box along the axes.
    pub fn cuboid(center: [f64; 3], size: [f64; 3]) -> Self {
        Self::of(Shape::Cuboid(Cuboid { center, size }))
    }

    /// A box without a top, given by the room inside it.
    pub fn bin(center: [f64; 3], size: [f64; 3]) -> Self {
        Self::of(Shape::Bin(Cuboid { center, size }))
    }

    /// A surface of triangles, whose corners count the vertices from 0.
    pub fn mesh(vertices: Vec<[f64; 3]>, triangles: Vec<[usize; 3]>) -> Self {
        Self::of(Shape::Mesh(Mesh { vertices, triangles }))
    }

    /// With this coefficient of friction.
    #[must_use]
    pub fn with_friction(self, friction: f64) -> Self {
        Self { friction, ..self }
    }

    /// What hits it leaves at this share of its speed, from 0 to 1.
    #[must_use]
    pub fn with_bounce(self, bounce: f64) -> Self {
        Self { bounce, ..self }
    }

    /// Moves along a path.
    #[must_use]
    pub fn along(self, path: impl Into<Keyframes>) -> Self {
        Self { mobility: Mobility::Driven(Motion::along(path.into())), ..self }
    }

    /// Turns about its own centre, by a rotation vector that is linear between keys of `[t, rx, ry, rz]` (s and rad).
    #[must_use]
    pub fn turning(self, keys: impl Into<Vec<[f64; 4]>>) -> Self {
        Self { turn: keys.into(), ..self }
    }

    /// Moves each end of a capsule along its own keys. The second repeats when the first does.
    #[must_use]
    pub fn ends_along(self, first: impl Into<Keyframes>, second: impl Into<Vec<[f64; 4]>>) -> Self {
        let first = first.into();
        let second = Keyframes { keys: second.into(), repeat: first.repeat };
        Self { mobility: Mobility::Ends([first, second].map(Motion::along)), ..self }
    }

    /// Moves as the recorded marker with this name does.
    #[must_use]
    pub fn following(self, marker: impl Into<String>) -> Self {
        Self { mobility: Mobility::Driven(Motion::Follow(marker.into())), ..self }
    }

    /// Lets a sphere or a box of this mass (kg) fall and be pushed.
    #[must_use]
    pub fn free(self, mass: f64) -> Self {
        Self { mobility: Mobility::Free { mass }, ..self }
    }

    /// The mass (kg) of one that is free.
    pub(crate) fn mass(&self) -> Option<f64> {
        if let Mobility::Free { mass } = self.mobility { Some(mass) } else { None }
    }

    pub(crate) fn is_mesh(&self) -> bool {
        matches!(self.shape, Shape::Mesh(_))
    }

    pub(super) fn is_capsule(&self) -> bool {
        matches!(self.shape, Shape::Capsule(_))
    }

    /// What moves the first end of a capsule and what the second. For all else they are the same.
    pub(crate) fn motions(&self) -> [&Motion; 2] {
        match &self.mobility {
            Mobility::Driven(motion) => [motion; 2],
            Mobility::Ends(motions) => motions.each_ref(),
            Mobility::Free { .. } => [&Motion::Fixed; 2],
        }
    }

    /// Drops the detail of a fine mesh that a cloth of this `thickness` (m) cannot feel, and that would only cost time.
    pub(super) fn simplify(&mut self, thickness: f64) {
        if let Shape::Mesh(mesh) = &self.shape
            && mesh.triangles.len() > FINE_MESH
            && self.simplified.as_ref().is_none_or(|(made_for, _)| *made_for != thickness)
        {
            let few = mesh.simplified(MESH_ERROR * thickness);
            // One that is smaller than the error vanishes.
            self.simplified = (!few.triangles.is_empty()).then(|| (thickness, Arc::new(few)));
        }
    }

    /// Where a shape has an inside, its core lies `thickness` deep in it, so that the cloth may
    /// start right on the surface.
    pub(super) fn body(&self, thickness: f64) -> Body {
        let points = |vertices: Vec<[f64; 3]>| Mesh { vertices, triangles: Vec::new() };
        let (mut core, form, radius) = match self.shape {
            Shape::Plane(Plane { point, normal }) => {
                let normal = Point::from(normal).normalize();
                (points(vec![(Point::from(point) - normal * thickness).into()]), Form::Plane(normal), thickness)
            }
            Shape::Sphere(Sphere { center, radius }) => (points(vec![center]), Form::Round, radius),
            Shape::Capsule(Capsule { ends, radius }) => (points(ends.into()), Form::Round, radius),
            Shape::Cuboid(Cuboid { center, size }) => {
                let radius = thickness.min(0.4 * Point::from(size).min());
                (Mesh::cuboid(center, size.map(|side| side - 2.0 * radius)), Form::Solid, radius)
            }
            Shape::Bin(Cuboid { center, size }) => {
                let mut walls = Mesh::cuboid(center, size.map(|side| side + 2.0 * thickness));
                walls.triangles.truncate(walls.triangles.len() - 2);
                (walls, Form::Shell, thickness)
            }
            Shape::Mesh(ref mesh) => {
                (self.simplified.as_ref().map_or(mesh, |(_, few)| few).clone(), Form::Shell, thickness)
            }
        };
        let rolls = form == Form::Round && self.mass().is_some();
        core.vertices.extend(rolls.then_some([0.0; 3]));
        Body { core, form, rolls, radius }
    }

    pub(super) fn check(&self, key: &str) -> Result<(), Fault> {
        let part = |name: &str| format!("{key}.{name}");
        match &self.shape {
            Shape::Plane(plane) => Fault::unless(
                Point::from(plane.normal).norm() > 1e-12,
                &part("plane.normal"),
                "has no direction; give a vector that is not zero",
            ),
            Shape::Sphere(sphere) => Range::Positive.check(&part("sphere.radius"), [sphere.radius]),
            Shape::Capsule(capsule) => Range::Positive.check(&part("capsule.radius"), [capsule.radius]),
            Shape::Cuboid(cuboid) => Range::Positive.check(&part("box.size"), cuboid.size),
            Shape::Bin(bin) => Range::Positive.check(&part("bin.size"), bin.size),
            Shape::Mesh(Mesh { vertices, triangles }) => Fault::unless(
                !triangles.is_empty() && triangles.iter().flatten().all(|&corner| corner < vertices.len()),
                &part("mesh"),
                "needs triangles of its own vertices, counted from 0",
            ),
        }?;
        Range::FINITE.check(key, self.body(1.0).core.vertices.into_iter().flatten())?;
        Fault::unless((0.0..=1.0).contains(&self.bounce), &part("bounce"), "must be from 0 to 1")?;
        check_turn(&part("turn"), &self.turn)?;
        let can_turn = self.turn.is_empty() || matches!(self.mobility, Mobility::Driven(_));
        Fault::unless(can_turn, &part("turn"), "does not go with mass or end_path, which turn it themselves")?;
        match &self.mobility {
            Mobility::Driven(motion) => motion.check(&part("path")),
            Mobility::Ends([first, second]) => {
                first.check(&part("path"))?;
                Fault::unless(self.is_capsule(), &part("end_path"), "only a capsule has a second end; use path")?;
                second.check(&part("end_path"))
            }
            Mobility::Free { mass } => {
                Range::Positive.check(&part("mass"), [*mass])?;
                let can_be_free = matches!(self.shape, Shape::Sphere(_) | Shape::Cuboid(_));
                Fault::unless(can_be_free, &part("mass"), "only a sphere or a box can be free")
            }
        }
    }
}
