//! The cantilever test (ASTM D1388, ISO 9073-7): a strip is pushed over an edge until its tip lies 41.5° down.
//!
//! The standards take the strip to bend alike over its whole width. So it is simulated wide here, and
//! read in its middle, away from its edges.

use super::specimen::{Felt, Specimen, clamp, felt, level_strip, sheet_to_test, slot, with_only};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::material::{Material, interlacing::Interlacing};
use crate::parameters::{Parameter, Range};
use crate::physics::GRAVITY;
use crate::physics::elastica::TIP_ANGLE;
use serde::Serialize;
use std::sync::atomic::AtomicBool;

/// With friction, a strip is cut again until its tip needs no more than this share of its length added.
const NEAR_ENOUGH: f64 = 0.01;
const MOST_CUTS: usize = 4;
/// Cells along the overhang.
const CELLS: f64 = 20.0;
/// The strip's width over its overhang, along a yarn and at any other angle. There the yarns carry the edges' effect inwards.
const WIDTHS: [f64; 2] = [1.0, 8.0];
/// The width of the middle part that is read, likewise.
const MIDDLE: f64 = 0.5;

/// How far a strip reaches out before it droops.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cantilever {
    /// Between the strip's length and the warp (degrees).
    pub angle: f64,
    /// Half the overhang whose tip lies 41.5° down (m).
    pub bending_length: f64,
    /// The weight per area times the cube of the bending length, as the standards have it (N·m).
    pub rigidity: f64,
    /// The strip from the side, as distances out from the edge and down (m).
    #[serde(skip)]
    pub(crate) profile: Vec<[f64; 2]>,
    /// The derivatives of the bending length.
    #[serde(skip)]
    pub(crate) slopes: Felt,
}

/// Each node's weight in the tip, by a straight line through the last of the middle. A free end has no curvature.
fn tip_weights(flat: &[Point], overhang: f64) -> Vec<f64> {
    let is_near = |node: &Point| node.x.abs() < MIDDLE * overhang / 2.0 && -node.y > overhang * (1.0 - 2.5 / CELLS);
    let near = || flat.iter().filter(|node| is_near(node)).map(|node| -node.y);
    let count = near().count() as f64;
    let mean = near().sum::<f64>() / count;
    let spread: f64 = near().map(|along| (along - mean).powi(2)).sum();
    let weight = |node: &Point| 1.0 / count + (overhang - mean) * (-node.y - mean) / spread;
    flat.iter().map(|node| if is_near(node) { weight(node) } else { 0.0 }).collect()
}

impl Cantilever {
    /// Tests a strip that is cut at an `angle` from the warp (degrees).
    ///
    /// # Errors
    /// If the angle or a value of the material is out of range, or the cloth finds no rest.
    pub fn measure(material: &Material, angle: f64) -> Result<Self> {
        Self::until(material, angle, None)
    }

    pub(crate) fn until(material: &Material, angle: f64, stop: Option<&AtomicBool>) -> Result<Self> {
        if let Some(problem) = Range::FINITE.complaint_in_scene(angle) {
            return Err(Error::input("angle", problem));
        }
        let weight = sheet_to_test(material)?.weight * GRAVITY;
        let bend_friction = material.0.interlacing.bend_friction;
        let material = &with_only(material, Interlacing { bend_friction, ..Interlacing::NONE });
        let mut overhang = material.0.yarns().elastica(angle).overhang(weight);
        let mut test = Self::near(material, angle, overhang, stop)?;
        for _ in 1..MOST_CUTS {
            if bend_friction.is_none() || (2.0 * test.bending_length / overhang - 1.0).abs() < NEAR_ENOUGH {
                break;
            }
            overhang = 2.0 * test.bending_length;
            test = Self::near(material, angle, overhang, stop)?;
        }
        Ok(test)
    }

    /// From a strip whose `overhang` (m) is about right.
    fn near(material: &Material, angle: f64, overhang: f64, stop: Option<&AtomicBool>) -> Result<Self> {
        let (width, cell) = (WIDTHS[usize::from(angle % 90.0 != 0.0)] * overhang, overhang / CELLS);
        let held = level_strip(width, [-2.0 * cell, overhang], cell, angle).grip(clamp(width, [-overhang, 0.0]));
        let specimen = Specimen::new(held, material, stop)?;
        let flat = specimen.flat();
        let rest = specimen.rest(&flat.iter().map(|node| arc(node, overhang)).collect::<Vec<_>>())?;

        let weights = tip_weights(&flat, overhang);
        let tip: Point = rest.iter().zip(&weights).map(|(point, &weight)| point * weight).sum();
        let turn = Point::new(0.0, -tip.z, tip.y) / tip.yz().norm_squared();
        let in_angle = specimen.slopes(&rest, &weights.iter().map(|&weight| turn * weight).collect::<Vec<_>>())?;
        // The shape depends on the weight times the cube of the overhang, and on the friction times the overhang.
        // That takes the tip the last of the way.
        let values = felt(material);
        let per_factor = |parameter| slot(&parameter).map_or(0.0, |slot| values[slot] * in_angle[slot]);
        let per_growth = 3.0 * per_factor(Parameter::Weight)
            + per_factor(Parameter::WarpBendFriction)
            + per_factor(Parameter::WeftBendFriction);
        let growth = ((TIP_ANGLE.to_radians() - (-tip.z).atan2(-tip.y)) / per_growth).exp();
        let bending_length = growth * overhang / 2.0;

        let along: Vec<Point> =
            (0..=CELLS as usize).map(|step| Point::y() * (-(step as f64) * overhang / CELLS)).collect();
        Ok(Self {
            angle,
            bending_length,
            rigidity: material.sheet().weight * GRAVITY * bending_length.powi(3),
            profile: specimen
                .shape(rest)
                .at(&along)
                .iter()
                .map(|point| [-point.y * growth, -point.z * growth])
                .collect(),
            slopes: in_angle.map(|slope| -bending_length * slope / per_growth),
        })
    }
}

/// Where a node starts: on an arc whose end lies at the tip's angle.
fn arc(flat: &Point, overhang: f64) -> Point {
    let radius = overhang / (2.0 * TIP_ANGLE.to_radians());
    let (sine, cosine) = (-flat.y / radius).sin_cos();
    Point::new(flat.x, -radius * sine, radius * (cosine - 1.0))
}
