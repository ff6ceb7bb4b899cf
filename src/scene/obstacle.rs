//! What the cloth can touch.

use super::check::{FINITE, check_path, within};
use super::file::Spec;
use crate::error::Fault;
use crate::geometry::{Mesh, Point};
use crate::material::Range;
use serde::{Deserialize, Serialize};

/// The usual `cloth.thickness`: a share of the grid's pitch, and at most this (m).
const USUAL_THICKNESS: (f64, f64) = (0.1, 2e-3);

fn usual_friction() -> f64 {
    0.5
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[obstacle]] table")]
pub(crate) struct Obstacle {
    plane: Option<Plane>,
    sphere: Option<Sphere>,
    capsule: Option<Capsule>,
    #[serde(rename = "box")]
    cuboid: Option<Cuboid>,
    bin: Option<Cuboid>,
    mesh: Option<Mesh>,
    #[serde(default = "usual_friction")]
    pub friction: f64,
    #[serde(default)]
    pub bounce: f64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<[f64; 4]>,
    pub end_path: Option<Vec<[f64; 4]>>,
    pub repeat: Option<f64>,
    pub follow: Option<String>,
    pub mass: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with point and normal")]
struct Plane {
    point: [f64; 3],
    normal: [f64; 3],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with center and radius")]
struct Sphere {
    #[serde(alias = "centre")]
    center: [f64; 3],
    radius: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with ends and radius")]
struct Capsule {
    ends: [[f64; 3]; 2],
    radius: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with center and size")]
pub(crate) struct Cuboid {
    #[serde(alias = "centre")]
    center: [f64; 3],
    size: [f64; 3],
}

impl Cuboid {
    pub fn holds(self, point: Point) -> bool {
        (0..3).all(|axis| (point[axis] - self.center[axis]).abs() <= self.size[axis] / 2.0)
    }
}

/// An obstacle as all that lies within `radius` of a core.
#[derive(Clone, Debug)]
pub(crate) struct Body {
    pub core: Mesh,
    pub form: Form,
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

impl Obstacle {
    pub fn is_capsule(&self) -> bool {
        self.capsule.is_some()
    }

    /// Where a shape has an inside, its core lies `thickness` deep in it, so that the cloth may
    /// start right on the surface.
    fn body(&self, thickness: f64) -> Body {
        let points = |vertices: Vec<[f64; 3]>| Mesh { vertices, triangles: Vec::new() };
        let (core, form, radius) = if let Some(Plane { point, normal }) = self.plane {
            let normal = Point::from(normal).normalize();
            (points(vec![(Point::from(point) - normal * thickness).into()]), Form::Plane(normal), thickness)
        } else if let Some(Sphere { center, radius }) = self.sphere {
            (points(vec![center]), Form::Round, radius)
        } else if let Some(Capsule { ends, radius }) = self.capsule {
            (points(ends.into()), Form::Round, radius)
        } else if let Some(Cuboid { center, size }) = self.cuboid {
            let radius = thickness.min(0.4 * Point::from(size).min());
            (Mesh::cuboid(center, size.map(|side| side - 2.0 * radius)), Form::Solid, radius)
        } else if let Some(Cuboid { center, size }) = self.bin {
            let mut walls = Mesh::cuboid(center, size.map(|side| side + 2.0 * thickness));
            walls.triangles.truncate(10);
            (walls, Form::Shell, thickness)
        } else {
            (self.mesh.clone().unwrap_or_default(), Form::Shell, thickness)
        };
        Body { core, form, radius }
    }

    pub(super) fn check(&self, key: &str) -> Result<(), Fault> {
        let part = |name: &str| format!("{key}.{name}");
        let shapes = [
            self.plane.is_some(),
            self.sphere.is_some(),
            self.capsule.is_some(),
            self.cuboid.is_some(),
            self.bin.is_some(),
            self.mesh.is_some(),
        ];
        Fault::unless(
            shapes.iter().filter(|&&given| given).count() == 1,
            key,
            "needs exactly one of plane, sphere, capsule, box, bin and mesh",
        )?;
        within(&part("sphere.radius"), Range::Positive, self.sphere.map(|sphere| sphere.radius))?;
        within(&part("capsule.radius"), Range::Positive, self.capsule.map(|capsule| capsule.radius))?;
        within(&part("box.size"), Range::Positive, self.cuboid.into_iter().flat_map(|cuboid| cuboid.size))?;
        within(&part("bin.size"), Range::Positive, self.bin.into_iter().flat_map(|bin| bin.size))?;
        let has_direction = self.plane.is_none_or(|plane| Point::from(plane.normal).norm() > 1e-12);
        Fault::unless(has_direction, &part("plane.normal"), "has no direction; give a vector that is not zero")?;
        let is_whole = |mesh: &Mesh| {
            !mesh.triangles.is_empty() && mesh.triangles.iter().flatten().all(|&corner| corner < mesh.vertices.len())
        };
        Fault::unless(
            self.mesh.as_ref().is_none_or(is_whole),
            &part("mesh"),
            "needs triangles of its own vertices, counted from 0",
        )?;
        within(key, FINITE, self.body(1.0).core.vertices.into_iter().flatten())?;
        Fault::unless((0.0..=1.0).contains(&self.bounce), &part("bounce"), "must be from 0 to 1")?;
        check_path(&part("path"), &self.path, self.repeat)?;
        if let Some(keys) = &self.end_path {
            Fault::unless(self.is_capsule(), &part("end_path"), "only a capsule has a second end; use path")?;
            check_path(&part("end_path"), keys, self.repeat)?;
        }
        within(&part("mass"), Range::Positive, self.mass)?;
        Fault::unless(
            self.mass.is_none() || self.sphere.is_some() || self.cuboid.is_some(),
            &part("mass"),
            "only a sphere or a box can be free",
        )?;
        let motions = [!self.path.is_empty() || self.end_path.is_some(), self.follow.is_some(), self.mass.is_some()];
        Fault::unless(
            motions.iter().filter(|&&given| given).count() <= 1,
            key,
            "can have only one of path, follow and mass",
        )
    }
}

impl Spec {
    pub fn has_contact(&self) -> bool {
        self.cloth.self_contact || !self.obstacle.is_empty()
    }

    /// The distance (m) over which contact acts.
    pub fn thickness(&self) -> f64 {
        self.cloth.thickness.unwrap_or((USUAL_THICKNESS.0 * self.shortest_pitch()).min(USUAL_THICKNESS.1))
    }

    /// Each obstacle, with the number of its first point. The points come after the cloth's nodes.
    pub fn bodies(&self) -> Vec<(usize, Body)> {
        let mut next = self.grid().nodes();
        let place = |body: Body| (next, next += body.core.vertices.len(), body);
        self.obstacle
            .iter()
            .map(|obstacle| obstacle.body(self.thickness()))
            .map(place)
            .map(|(first, (), body)| (first, body))
            .collect()
    }
}
