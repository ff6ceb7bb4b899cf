//! The scene as a Python script for Newton or for Blender. Each is a template that gets the numbers as JSON.

use super::calibration::Calibration;
use super::layout::Layout;
use crate::material::{WARP, WEFT};
use crate::physics::GRAVITY;
use serde_json::{Value, json};

/// The hinges between Blender's quads do not resist twist.
const TWIST_OF_QUADS: f64 = 0.0;
/// A cloth that moves by this share of its size may, for Newton, be so soft that it is strained by the second number.
const MOVING: f64 = 0.05;
const SOFTEST_STRAIN: f64 = 0.005;
/// Its yarns stay this many times as stiff as its shear, so that the bias is as it was.
const LEAST_YARN_LEAD: f64 = 4.0;
/// In one of Newton's steps, a wave of stretch may cross so many cells of a cloth that moves, or this share of another.
const CROSSED_CELLS: f64 = 1.5;
const CROSSED_SHARE: f64 = 1.0 / 6.0;
const LONGEST_STEP: f64 = 1.0 / 240.0;

fn script(template: &str, layout: &Layout, cloth: &Calibration, dropped: &[String], own: Value) -> String {
    let held: Vec<usize> =
        layout.grips.iter().filter(|grip| grip.holds_at_start).flat_map(|grip| grip.points.clone()).collect();
    let shared = json!({
        "weight": cloth.weight, "stretch": cloth.stretch, "bend": cloth.bend, "shear": cloth.shear, "twist": cloth.twist,
        "damping": cloth.damping, "friction": cloth.friction, "held": held,
        "grid": layout.grid.map(|(grid, _)| [grid.columns, grid.rows]),
        "origin": layout.pose.origin, "across": layout.pose.across, "down": layout.pose.down,
    });
    let parts = [shared, own, json!(layout)];
    // A key a line, so that the material is not lost among the points.
    let keys = parts.iter().filter_map(Value::as_object).flatten().map(|(key, value)| format!("\"{key}\": {value}"));
    let listed = dropped.iter().map(|part| format!("# - {part}")).collect::<Vec<_>>().join("\n");
    let numbers = format!("= json.loads(\"\"\"{{\n{}\n}}\"\"\")", keys.collect::<Vec<_>>().join(",\n"));
    template.replace("# DROPPED", &listed).replace("= json.loads(\"{}\")", &numbers)
}

fn extent(layout: &Layout) -> f64 {
    layout.size[0].max(layout.size[1])
}

fn is_moving(layout: &Layout, cloth: &Calibration) -> bool {
    cloth.travel() > MOVING * extent(layout)
}

/// Style3D's iterations resist every turn with the membrane's stiffness, so a stiff cloth hardly gets round to bending.
/// These are the stiffnesses (N/m) of warp, weft and shear, less what does not show beside the scene's motion.
pub(super) fn newton_membrane(layout: &Layout, cloth: &Calibration) -> [f64; 3] {
    let least =
        if is_moving(layout, cloth) { cloth.weight * GRAVITY * extent(layout) / SOFTEST_STRAIN } else { f64::MAX };
    let needed =
        |stiffness: f64, strain: f64, least: f64| (stiffness * strain / SOFTEST_STRAIN).max(least).min(stiffness);
    let shear = needed(cloth.shear, cloth.angle, least);
    let [warp, weft] =
        [WARP, WEFT].map(|way| needed(cloth.stretch[way], cloth.strains[way], least.max(LEAST_YARN_LEAD * shear)));
    [warp, weft, shear]
}

/// The longest step (s) in which those iterations do not hold the cloth back.
fn newton_step(layout: &Layout, cloth: &Calibration) -> f64 {
    let cell = (layout.areas.iter().sum::<f64>() / layout.areas.len() as f64).sqrt();
    let crossed = if is_moving(layout, cloth) { CROSSED_CELLS * cell } else { CROSSED_SHARE * extent(layout) };
    let stiffest = newton_membrane(layout, cloth).into_iter().fold(0.0, f64::max);
    (crossed * (cloth.weight / stiffest).sqrt()).min(LONGEST_STEP)
}

pub(super) fn for_newton(layout: &Layout, cloth: &Calibration, dropped: &[String]) -> String {
    let air = &cloth.air;
    let own = json!({
        "membrane": newton_membrane(layout, cloth),
        "step": newton_step(layout, cloth),
        "air": {"wind": air.wind, "normal_drag": air.normal_drag, "tangent_drag": air.tangent_drag},
    });
    script(include_str!("newton_cloth.py"), layout, cloth, dropped, own)
}

/// Blender's one stiffness in stretch (N/m) and in bending (N·m), for cells whose warp is `aspect` times their weft.
pub(super) fn blender_stiffnesses(cloth: &Calibration, aspect: f64) -> [f64; 2] {
    let scaled = |pair: [f64; 2]| [pair[WARP] / aspect, pair[WEFT] * aspect];
    [cloth.isotropic_stretch(scaled(cloth.stretch)), cloth.isotropic_bend(scaled(cloth.bend), TWIST_OF_QUADS)]
}

pub(super) fn for_blender(layout: &Layout, cloth: &Calibration, dropped: &[String]) -> String {
    let aspect = layout.grid.map_or(1.0, |(_, lengths)| lengths[WARP] / lengths[WEFT]);
    let own = json!({
        "for_squares": blender_stiffnesses(cloth, 1.0),
        "for_these_cells": blender_stiffnesses(cloth, aspect),
        "linear_drag": cloth.air.tangent_drag + cloth.air.normal_drag * cloth.airflow().speed(),
        "faces": layout.faces(),
    });
    script(include_str!("blender_cloth.py"), layout, cloth, dropped, own)
}
