//! What measurements can show of a material, and so what a fit to them estimates.

use super::advice::lab_test;
use super::curves::CurveDatum;
use super::lab_data::LabData;
use crate::parameters::Parameter::{self, *};
use crate::parameters::{Named, Property};
use crate::scene::{Spec, Strip, Test};

/// A strip within this many degrees of a yarn shows that yarn alone.
const ALONG_A_YARN: f64 = 10.0;
/// What may be freed, in the order of the report: each whole with its two directions, if it has any.
const CANDIDATES: [(Parameter, Option<[Parameter; 2]>); 12] = [
    (Bend, Some([WarpBend, WeftBend])),
    (Twist, None),
    (Shear, None),
    (Stretch, Some([WarpStretch, WeftStretch])),
    (Crimp, Some([WarpCrimp, WeftCrimp])),
    (Stiffening, Some([WarpStiffening, WeftStiffening])),
    (Flattening, None),
    (YarnWidth, None),
    (LockStiffness, None),
    (ShearFriction, None),
    (Friction, None),
    (BendFriction, None),
];

/// The yarn that a strip at an `angle` from the warp (degrees) runs along, if any.
fn yarn_along(angle: f64) -> Option<usize> {
    match 90.0 - (angle.rem_euclid(180.0) - 90.0).abs() {
        ..=ALONG_A_YARN => Some(0),
        from_warp => (from_warp >= 90.0 - ALONG_A_YARN).then_some(1),
    }
}

fn shown_by_bending(angle: f64) -> Parameter {
    yarn_along(angle).map_or(Twist, |way| [WarpBend, WeftBend][way].clone())
}

fn shown_by(test: &Test) -> Option<Parameter> {
    match *test {
        Test::Drape { .. } | Test::Photos { .. } => Some(Bend),
        Test::Cantilever { angle, .. } => Some(shown_by_bending(angle)),
        Test::Strip { .. } | Test::U3m(_) => None,
    }
}

fn shown_by_curve(CurveDatum { curve, lacks, .. }: &CurveDatum) -> Vec<Parameter> {
    let mut shown = match yarn_along(curve.strip.angle) {
        _ if !curve.is_pulled() => vec![shown_by_bending(curve.strip.angle), BendFriction],
        Some(0) => vec![WarpStretch, WarpCrimp, WarpStiffening, Flattening],
        Some(_) => vec![WeftStretch, WeftCrimp, WeftStiffening, Flattening],
        None => vec![Shear, YarnWidth, LockStiffness, ShearFriction, Friction],
    };
    shown.retain(|parameter| !lacks.iter().any(|lacking| lacking.covers(parameter)));
    shown
}

/// What is free where the scene does not say: what its measurements show, and what was only assumed.
fn usual_free(spec: &Spec, lab: &LabData) -> Vec<Parameter> {
    let shown = spec.measured.iter().filter_map(shown_by).chain(lab.curves.iter().flat_map(shown_by_curve));
    let mut wanted: Vec<Parameter> = shown.chain(spec.material.assumed()).collect();
    let is_pulled = lab.curves.iter().any(|datum| datum.curve.is_pulled() && !datum.lacks.contains(&Crimp));
    if is_pulled
        && spec.material.interlacing.crimp.is_none()
        && (wanted.contains(&Flattening) || wanted.contains(&Stretch))
    {
        wanted.extend([Crimp, Stiffening, Flattening]);
    }
    let is_wanted = |parameter: &Parameter| wanted.iter().any(|wanted| wanted.covers(parameter));
    let chosen = |(whole, ways): (Parameter, Option<[Parameter; 2]>)| -> Vec<Parameter> {
        match ways.filter(|ways| ways.iter().any(|way| wanted.contains(way))) {
            Some(ways) => ways.into_iter().filter(is_wanted).collect(),
            None => Some(whole).into_iter().filter(is_wanted).collect(),
        }
    };
    let free: Vec<Parameter> = CANDIDATES.into_iter().flat_map(chosen).collect();
    if spec.material.type_count() == 0 {
        return free;
    }
    // The yarns' own numbers take the place of a fabric's.
    let is_shown = |own: &Parameter| own.is_of_yarns() && free.iter().any(|free| free.property() == own.property());
    let of_yarns = spec.all_variables().into_iter().map(|variable| variable.parameter).filter(is_shown);
    of_yarns.chain(free.iter().filter(|free| free.property() == Property::Other).cloned()).collect()
}

/// Says what is free, switches on the laws that this belongs to, and gives assumed values a start that suits the curves.
pub(super) fn prepare(spec: &mut Spec, lab: &LabData) {
    if spec.fit.free.is_empty() {
        spec.fit.free = usual_free(spec, lab).into_iter().map(Named::from).collect();
    }
    let free: Vec<Parameter> = spec.fit.free.iter().filter_map(Named::parameter).cloned().collect();
    let (is_stretch_assumed, is_crimp_assumed) =
        (spec.material.assumed().contains(&Stretch), spec.material.interlacing.crimp.is_none());
    free.iter().for_each(|parameter| spec.material.switch_on(parameter));
    for CurveDatum { curve, first_slack, .. } in lab.curves.iter().rev().filter(|datum| datum.curve.is_pulled()) {
        let (Strip { angle, width, gauge }, [[_, furthest], [low, high]]) = (&curve.strip, curve.spans());
        let Some(way) = yarn_along(*angle) else { continue };
        // A curve that ends where its crimp would, at twice its first slope.
        let strain = (furthest - first_slack) / gauge;
        let starts = [
            (&[WarpStretch, WeftStretch][way], (high - low) / (2.0 * width * strain), is_stretch_assumed),
            (&[WarpCrimp, WeftCrimp][way], strain.min(1.0), is_crimp_assumed),
        ];
        for (parameter, value, is_assumed) in starts {
            if is_assumed && strain > 0.0 && free.contains(parameter) && spec.fit.bounds.is_empty() {
                spec.set(parameter, value);
            }
        }
    }
}

/// The simplest test that would determine a value, unless the `lab` has pulled such a strip already.
pub(super) fn test_for(parameter: &Parameter, lab: &LabData) -> Option<&'static str> {
    let mut shown = lab.curves.iter().filter(|datum| datum.curve.is_pulled()).flat_map(shown_by_curve);
    lab_test(parameter).filter(|_| !shown.any(|shown| shown.covers(parameter)))
}
