//! A Kalman filter that blends sightings into the cloth's positions and velocities.

use super::cloud;
use super::pid::Pid;
use super::sighting::Sighting;
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::realtime::cloth::Cloth;
use crate::realtime::table::Vector;
use crate::scene::Scene;
use nalgebra::{DMatrix, DVector};

/// Errors at two places go together over this share of the cloth's longer side.
const CORRELATION: f64 = 0.7;
/// Keeps the fixed gain's interpolation smooth where markers lie close together.
const NUGGET: f64 = 0.02;
/// No node moves by more than this share of the cloth at once, since a long straight move stretches it.
const LONGEST_MOVE: f64 = 0.03;

/// How far a [`Tracker`] trusts a sighting.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Gain {
    /// This share of each error is removed, from 0 to 1.
    Fixed(f64),
    /// The share follows from the variances, which the filter carries from sighting to sighting.
    Covariance {
        /// A marker's noise (m).
        marker_noise: f64,
        /// How far the model strays in one second (m).
        model_noise: f64,
    },
}

/// How a [`Tracker`] works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrackerOptions {
    /// Default: a fixed gain of 0.8.
    pub gain: Gain,
    /// The key of a value to steer: `hybrid.blend`, or one of the air's or of a grid's stiffness or damping.
    pub steers: Option<String>,
    /// The proportional, integral and derivative gains, for each set of sightings. Default: 0.5, 0.1 and 0.3.
    pub pid: [f64; 3],
    /// Nothing is adapted while the RMS error is under this (m). Default: 0.
    pub trigger: f64,
}

impl Default for TrackerOptions {
    fn default() -> Self {
        Self { gain: Gain::Fixed(0.8), steers: None, pid: [0.5, 0.1, 0.3], trigger: 0.0 }
    }
}

/// Blends sightings of markers, or point clouds, into a running [`Cloth`].
#[derive(Clone, Debug)]
pub struct Tracker {
    options: TrackerOptions,
    /// The nodes at rest, in units of the distance over which errors go together.
    rest: Vec<Point>,
    /// Of the state's error (m²), and the time that it holds for.
    variance: f64,
    time: Option<f64>,
    pid: Option<Pid>,
}

impl Tracker {
    /// A tracker for a cloth of this scene.
    ///
    /// # Errors
    /// If an option is out of range, or the key is none that can be steered.
    pub fn new(scene: &Scene, options: &TrackerOptions) -> Result<Self> {
        let is_valid = match options.gain {
            Gain::Fixed(share) => (0.0..=1.0).contains(&share),
            Gain::Covariance { marker_noise, model_noise } => {
                [marker_noise, model_noise].iter().all(|noise| noise.is_normal() && *noise > 0.0)
            }
        };
        if !is_valid {
            return Err(Error::input("gain", "a fixed one must be from 0 to 1, and noises must be above 0"));
        }
        if !options.pid.iter().chain([&options.trigger]).all(|value| (0.0..f64::INFINITY).contains(value)) {
            return Err(Error::input("tracker", "`pid` and `trigger` must be 0 or more"));
        }
        let (spec, pid) = (&scene.spec, options.steers.as_deref().map(|key| Pid::new(scene, key)).transpose()?);
        let rest = spec.rest_points(&spec.pose()).iter().map(|point| point / (CORRELATION * spec.extent())).collect();
        Ok(Self { options: options.clone(), rest, variance: 0.0, time: None, pid })
    }

    /// The steered value, in its key's unit.
    pub fn value(&self) -> Option<f64> {
        self.pid.as_ref().map(Pid::value)
    }

    /// As [`Tracker::observe`], for the `points` (m) that a depth camera sees at this instant. Those that are NaN
    /// or far from the cloth are left out, and of very many an even choice is used.
    ///
    /// # Errors
    /// If the cloth is not one that the tracker was made for.
    pub fn observe_cloud(&mut self, cloth: &mut Cloth, points: &[[f64; 3]]) -> Result<f64> {
        let sightings = cloud::sightings(cloth, points);
        self.observe(cloth, &sightings)
    }

    /// Moves the cloth towards the `sightings` of this instant. Only its normal direction is corrected,
    /// since cloth hardly stretches, and never into an obstacle or at a grip. Returns the RMS error (m) before.
    ///
    /// # Errors
    /// If a sighting is not finite or not on the cloth.
    pub fn observe(&mut self, cloth: &mut Cloth, sightings: &[Sighting]) -> Result<f64> {
        let (particles, count) = (&cloth.physics.particles, sightings.len());
        let is_valid = |seen: &Sighting| {
            seen.position.norm().is_finite() && seen.nodes.iter().all(|&(node, _)| node < particles.nodes)
        };
        if particles.nodes != self.rest.len() || !sightings.iter().all(is_valid) {
            return Err(Error::input(
                "sightings",
                "each needs a finite position, and a vertex of the cloth that the tracker was made for",
            ));
        }
        let misses: Vec<Point> = sightings.iter().map(|seen| seen.position - seen.mix(|node| cloth.at(node))).collect();
        let error = crate::numbers::root_mean(misses.iter().map(Point::norm_squared));
        if count == 0 || error <= self.options.trigger {
            return Ok(error);
        }
        let interval = self.time.replace(cloth.time()).map_or(0.0, |last| cloth.time() - last);
        let (share, noise) = match self.options.gain {
            Gain::Fixed(share) => (share, NUGGET),
            Gain::Covariance { marker_noise, model_noise } => {
                self.variance += model_noise.powi(2) * interval;
                (1.0, marker_noise.powi(2) / self.variance.max(1e-30))
            }
        };
        let held: Vec<&Point> = self
            .rest
            .iter()
            .enumerate()
            .filter(|(node, _)| !particles.is_free(*node))
            .map(|(_, place)| place)
            .collect();
        // Errors grow from nothing at the grips.
        let freedom = |place: &Point| {
            held.iter().map(|grip| (place - *grip).norm() * CORRELATION).reduce(f64::min).unwrap_or(1.0)
        };
        let places: Vec<(Point, f64)> = sightings
            .iter()
            .map(|seen| seen.mix(|node| self.rest[node]))
            .map(|place| (place, freedom(&place)))
            .collect();
        let covariances = |place: &Point| {
            DVector::from_iterator(
                count,
                places.iter().map(|(other, freedom)| freedom * (-(place - other).norm_squared()).exp()),
            ) * freedom(place)
        };
        let columns: Vec<_> = places.iter().map(|(place, _)| covariances(place)).collect();
        let rows: Vec<_> = self.rest.iter().map(covariances).collect();
        let matrix = DMatrix::from_columns(&columns) + DMatrix::identity(count, count) * noise;
        let Some(factor) = matrix.cholesky() else { return Ok(error) };
        let all: f64 = self.rest.iter().map(|place| freedom(place).powi(2)).sum();
        let explained = share * rows.iter().map(|row| row.dot(&factor.solve(row))).sum::<f64>() / all.max(1e-30);
        self.variance *= 1.0 - explained;
        // The share for the speed that goes with this share for the position, after Benedict and Bordner.
        let of_speed = explained / (2.0 - explained);
        if let Some(pid) = &mut self.pid {
            pid.update(cloth, sightings, of_speed * explained, self.options.pid)?;
        }
        let (furthest, physics) = (LONGEST_MOVE * cloth.scene().spec.extent(), &mut cloth.physics);
        let weights = factor.solve(&DMatrix::from_fn(count, 3, |seen, axis| share * misses[seen][axis]));
        let along_normal = |(node, row): (usize, &DVector<f64>)| {
            let normal = physics.particles.normal.vector(0, node);
            let by = Point::from_fn(|axis, _| row.dot(&weights.column(axis)));
            normal * normal.dot(&by.cap_magnitude(furthest).cast())
        };
        let mut moves: Vec<Vector> = rows.iter().enumerate().map(along_normal).collect();
        physics.restrain(&mut moves, &mut cloth.trial);
        for (node, by) in moves.iter().enumerate() {
            physics.particles.position.add(0, node, *by);
            physics.particles.velocity.add(0, node, by * (of_speed / interval.max(1e-2)) as f32);
        }
        physics.note_strains();
        cloth.read_vertices();
        if let Some(pid) = &mut self.pid {
            pid.remember(cloth);
        }
        Ok(error)
    }
}
