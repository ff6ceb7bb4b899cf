//! The material as a continuous sheet, with its tangents at rest.

use crate::files::FORMAT_VERSION;
use crate::scene::Spec;
use serde_json::json;

pub(super) fn text(spec: &Spec, dropped: &[String]) -> String {
    let (yarns, air) = (spec.material.yarns(), &spec.air);
    let (sheet, degrees) = (yarns.sheet(), (0..=14).map(|step| f64::from(5 * step)).collect::<Vec<_>>());
    let secant =
        |angle: f64| if angle > 0.0 { 2.0 * yarns.shear_energy(angle.sin()) / angle.powi(2) } else { sheet.shear };
    let secants: Vec<f64> = degrees.iter().map(|degrees| secant(degrees.to_radians())).collect();
    let mut keys = json!({
        "version": FORMAT_VERSION,
        "weight": sheet.weight,
        "stretch": sheet.stretch,
        "bend": sheet.bend,
        "shear": sheet.shear,
        "jamming": {"degrees": degrees, "shear": secants},
        "damping": spec.material.damping,
        "friction": spec.material.friction,
        "thickness": yarns.thickness(),
        "threads_per_cm": sheet.threads_per_cm,
        "air": {"normal_drag": air.normal_drag, "tangent_drag": air.tangent_drag, "added_mass": air.added_mass},
        "dropped": dropped,
    });
    sheet.twist.into_iter().for_each(|twist| keys["twist"] = twist.into());
    format!("{keys:#}\n")
}
