//! The cloth's nodes and the obstacles' points, and what moves them apart from the cloth's own forces.

use super::table::{Cursor, Pass, Table, Vector, View};
use super::wide::{Triple, Wide};
use crate::geometry::Point;
use crate::scene::Air;
use pulp::Simd;

/// Rows of [`Particles::traits`]. All are 0 for a point that is held.
pub(crate) const INVERSE_MASS: usize = 0;
/// Area over mass (m²/kg).
pub(crate) const EXPOSURE: usize = 1;
/// The share of an acceleration along the normal that added mass takes.
const CARRIED: usize = 2;
/// By gravity and applied forces.
pub(crate) const ACCELERATION: usize = 3;
pub(crate) const WIND: usize = 6;

#[derive(Clone, Debug)]
pub(crate) struct Particles {
    /// Positions are counted from here, which follows the cloth so that single precision is enough.
    pub origin: Point,
    pub nodes: usize,
    pub points: usize,
    pub position: Table<3>,
    /// That of the last step.
    pub velocity: Table<3>,
    /// The cloth's own, and its unit normal.
    pub force: Table<3>,
    pub normal: Table<3>,
    pub traits: Table<9>,
    /// Each node's area (m²) and mass (kg).
    pub areas: Vec<f64>,
    pub masses: Vec<f64>,
}

impl Particles {
    /// `reach` is how far beyond a node a pass may read.
    pub fn new(points: &[Point], areas: Vec<f64>, reach: usize) -> Self {
        let (count, table) = (points.len(), || Table::new(points.len(), reach));
        let mut particles = Self {
            origin: Point::zeros(),
            nodes: areas.len(),
            points: count,
            position: table(),
            velocity: table(),
            force: table(),
            normal: table(),
            traits: Table::new(count, reach),
            masses: vec![0.0; areas.len()],
            areas,
        };
        particles.origin =
            particles.origin_near(points[..particles.nodes].iter().sum::<Point>() / particles.nodes as f64);
        points.iter().enumerate().for_each(|(point, &at)| particles.place(point, at));
        particles
    }

    /// The side (m) of a square of the cloth's area.
    pub fn side(&self) -> f64 {
        self.areas.iter().sum::<f64>().sqrt()
    }

    /// Off the centre, since a flat cloth at exactly 0 would come to rest through slow denormal numbers.
    fn origin_near(&self, centre: Point) -> Point {
        centre.add_scalar(-0.0371 * self.side())
    }

    pub fn at(&self, point: usize) -> Point {
        self.origin + self.position.vector(0, point).cast()
    }

    pub fn place(&mut self, point: usize, at: Point) {
        self.position.set_vector(0, point, (at - self.origin).cast());
    }

    /// Moves the origin once the cloth has gone far from it.
    pub fn recentre(&mut self) {
        let centre = (0..self.nodes).map(|node| self.position.vector(0, node)).sum::<Vector>() / self.nodes as f32;
        if f64::from(centre.amax()) > 0.5 * self.side() {
            let shift: Vector = self.origin_near(centre.cast()).cast();
            (0..self.points).for_each(|point| self.position.add(0, point, -shift));
            self.origin += shift.cast();
        }
    }

    pub fn is_free(&self, point: usize) -> bool {
        self.traits.get(INVERSE_MASS, point) > 0.0
    }

    pub fn set_free(&mut self, node: usize, is_free: bool, air: &Air) {
        let inverse_mass = f64::from(is_free) / self.masses[node];
        let exposure = self.areas[node] * inverse_mass;
        let carried = air.added_mass * exposure / (1.0 + air.added_mass * exposure);
        self.traits.set_vector(INVERSE_MASS, node, Point::new(inverse_mass, exposure, carried).cast());
    }

    /// Changes the velocities as all forces do in some seconds. The air pushes for `air_steps` times that.
    pub fn kick(&mut self, air: &Air, air_steps: usize, seconds: f64) {
        let drags = [air.normal_drag, air.tangent_drag].map(|drag| (drag * air_steps as f64) as f32);
        let drags = (drags != [0.0; 2] || air.added_mass > 0.0).then_some(drags);
        let (force, normal, traits) = (self.force.view(), self.normal.view(), self.traits.view());
        self.velocity.fill(self.nodes, &Kick { force, normal, traits, drags, seconds: seconds as f32 });
    }

    /// Gives every node this wind (m/s), and every free one this acceleration and its `own` (m/s²).
    pub fn surround(&mut self, wind: Vector, acceleration: Vector, own: View<'_, 3>) {
        self.traits.fill(self.nodes, &Surround { wind: wind.into(), acceleration: acceleration.into(), own });
    }

    pub fn drift(&mut self, seconds: f64) {
        self.position.fill(self.points, &Drift { velocity: self.velocity.view(), seconds: seconds as f32 });
    }

    /// In J.
    pub fn twice_kinetic_energy(&self) -> f64 {
        self.masses
            .iter()
            .enumerate()
            .map(|(node, mass)| mass * f64::from(self.velocity.vector(0, node).norm_squared()))
            .sum()
    }
}

#[derive(Clone, Copy)]
struct Kick<'a> {
    force: View<'a, 3>,
    normal: View<'a, 3>,
    traits: View<'a, 9>,
    drags: Option<[f32; 2]>,
    seconds: f32,
}

impl Pass<3> for Kick<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        let (simd, traits, velocity) = (out.simd, self.traits, out.triple(0));

        let acceleration = traits
            .triple(simd, ACCELERATION, at)
            .plus(self.force.triple(simd, 0, at), traits.wide(simd, INVERSE_MASS, at));
        let Some(drags) = self.drags else {
            return out.set_triple(0, velocity.plus(acceleration, Wide::splat(simd, self.seconds)));
        };
        let (normal, exposure) = (self.normal.triple(simd, 0, at), traits.wide(simd, EXPOSURE, at) * self.seconds);
        let airspeed: Triple<S> = traits.triple(simd, WIND, at) - velocity;
        let through = airspeed.dot(normal);
        // Drag brings a node to the wind's speed at most, however long the step.
        let (across, along) = ((exposure * through.abs() * drags[0]).at_most(1.0), (exposure * drags[1]).at_most(1.0));
        let change = (airspeed * along).plus(acceleration, Wide::splat(simd, self.seconds));
        let drag = through * (across - along);
        let carried = (change.dot(normal) + drag) * traits.wide(simd, CARRIED, at);
        out.set_triple(0, velocity + change.plus(normal, drag - carried));
    }
}

#[derive(Clone, Copy)]
struct Drift<'a> {
    velocity: View<'a, 3>,
    seconds: f32,
}

impl Pass<3> for Drift<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 3>) {
        out.set_triple(
            0,
            out.triple(0).plus(self.velocity.triple(out.simd, 0, at), Wide::splat(out.simd, self.seconds)),
        );
    }
}

#[derive(Clone, Copy)]
struct Surround<'a> {
    own: View<'a, 3>,
    wind: [f32; 3],
    acceleration: [f32; 3],
}

impl Pass<9> for Surround<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, at: usize, out: &mut Cursor<'_, S, 9>) {
        let is_free = (out.get(INVERSE_MASS) * 1e30).at_most(1.0);
        out.set_triple(
            ACCELERATION,
            (Triple::splat(out.simd, self.acceleration) + self.own.triple(out.simd, 0, at)) * is_free,
        );
        out.set_triple(WIND, Triple::splat(out.simd, self.wind));
    }
}
