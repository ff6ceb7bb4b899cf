//! Why a value is not determined, and which experiment would determine it.

use super::linearised::{drop_cancelling, eigen};
use super::space::Space;
use super::uncertainty::{COVERAGE, DETERMINED, covariance};
use crate::error::Result;
use crate::numbers::root_mean;
use crate::rollout::Setup;
use crate::scene::{Parameter, Scene};
use crate::solver::{Direction, Readout};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

const FRAMES: usize = 30;
const SUBSTEPS: usize = 2;
/// An experiment is taken to be measured to this share of its RMS motion.
const PRECISION: f64 = 0.03;
const GRAVITY: f64 = 9.81;

/// Sentences on the `open` values that each show in the takes, but only together.
pub(super) fn combinations(space: &Space, information: &DMatrix<f64>, open: &[usize]) -> Vec<String> {
    let limit = (COVERAGE / DETERMINED).powi(2);
    let showing: Vec<usize> = open.iter().copied().filter(|&index| information[(index, index)] > 4.0 * limit).collect();
    if showing.len() < 2 {
        return Vec::new();
    }
    let eigen = eigen(information.select_rows(&showing).select_columns(&showing));
    let unseen = eigen.eigenvalues.iter().zip(eigen.eigenvectors.column_iter()).filter(|&(&value, _)| value < limit);
    let describe = |(_, vector): (_, nalgebra::DVectorView<'_, f64>)| {
        let lead = vector[vector.iamax()];
        let members: Vec<(&str, f64)> = showing
            .iter()
            .zip(&vector)
            .map(|(&index, share)| (&*space.parameters[index].key, share / lead))
            .filter(|(_, power)| power.abs() > 0.15)
            .collect();
        let keys = members.iter().map(|&(key, _)| key).collect::<Vec<_>>().join(", ");
        let factors = members
            .iter()
            .map(|(key, power)| format!("{key} × {:.2}", power.exp2()))
            .collect::<Vec<_>>()
            .join(" with ");
        match members.len() {
            0 | 1 => None,
            _ if members.iter().all(|&(_, power)| power > 0.85) => Some(format!(
                "only the ratios of {keys} are known: scaling them all together changes nothing; measure one and take it out of fit.free"
            )),
            _ => Some(format!("{keys} show only in combination: {factors} fits about as well")),
        }
    };
    unseen.filter_map(describe).collect()
}

/// Each experiment's description and its scene, less the material. All are sized to the material.
fn experiments(scene: &Scene) -> Vec<(String, String)> {
    let (sheet, yarns) = (scene.sheet(), scene.spec.material.yarns());
    let bundles =
        |size: f64, down: &str| format!("[cloth]\nsize = [{size:e}, {size:e}]\ngrid = [7, 7]\ndown = {down}\n");
    let lasting = |seconds: f64| format!("[time]\nframe = {:e}\n", seconds / FRAMES as f64);
    let pull = |node: &str, [x, z]: [f64; 2], seconds: f64| {
        format!("[[force]]\nnode = {node}\nkeys = [[0, 0, 0, 0], [{seconds:e}, {x:e}, 0, {z:e}]]\n")
    };
    let (hanging, level, top) = ("[0, 0, -1]", "[0, 1, 0]", "[[grip]]\nedges = [\"top\"]\n");

    let load = 0.02 * 0.3 * sheet.stretch[0].min(sheet.stretch[1]);
    let edge_load = |node: fn(usize) -> String, [x, z]: [f64; 2]| -> String {
        (0..7)
            .map(|index| {
                pull(&node(index), [x, z].map(|way| way * load / if index % 6 == 0 { 12.0 } else { 6.0 }), 1.0)
            })
            .collect()
    };
    let hang = [
        bundles(0.3, hanging),
        top.to_owned(),
        edge_load(|column| format!("[6, {column}]"), [0.0, -1.0]),
        lasting(1.0),
    ]
    .concat();
    let sideways = [
        bundles(0.3, hanging),
        "[[grip]]\nedges = [\"left\"]\n".to_owned(),
        edge_load(|row| format!("[{row}, 6]"), [1.0, 0.0]),
        lasting(1.0),
    ]
    .concat();

    let overhang = ((sheet.bend[0] + sheet.bend[1]).max(1e-12) / (sheet.weight * GRAVITY)).cbrt();
    let cantilever = |edge: &str| {
        format!(
            "{}[[grip]]\nedges = [\"{edge}\"]\nclamp = true\n{}",
            bundles(overhang, level),
            lasting(10.0 * (overhang / GRAVITY).sqrt())
        )
    };

    let tug = 0.03 * sheet.shear.clamp(1e-3, 1e5);
    let bias = format!(
        "gravity = [0, 0, 0]\n{}[[grip]]\nnodes = [[0, 0]]\n{}{}",
        bundles(0.2, hanging),
        pull("[6, 6]", [tug, -tug], 1.0),
        lasting(1.0)
    );
    let swing = [bundles(0.3, "[0, 0.6, -0.8]"), top.to_owned(), lasting(2.0)].concat();

    // Ten times the contact force that crimp alone gives, for long enough to slip a tenth of a spacing.
    let (spacing, bend) = (yarns.mean_spacing(), yarns.blend(0).bend + yarns.blend(1).bend);
    let hook = (27.0 * bend * yarns.radius / spacing.powi(3)).max(1e-6);
    let seconds = (0.1 * spacing * scene.spec.material.slide_damping / hook).max(0.04);
    let frame = "[[grip]]\nedges = [\"top\", \"bottom\", \"left\", \"right\"]\n";
    let snag = format!("[cloth]\nyarns = [7, 7]\n{frame}{}{}", pull("[3, 3]", [0.0, -hook], seconds), lasting(seconds));
    vec![
        (format!("a hang: hold a 0.3 m square by its top edge and load the bottom edge with up to {load:.2} N"), hang),
        (
            format!("a hang along the weft: hold a 0.3 m square by one side and load the other with up to {load:.2} N"),
            sideways,
        ),
        (
            format!("a cantilever: clamp the cloth level and let {:.0} mm of warp droop over the edge", 1e3 * overhang),
            cantilever("top"),
        ),
        (
            format!(
                "a cantilever along the weft: clamp the cloth level and let {:.0} mm of weft droop over the edge",
                1e3 * overhang
            ),
            cantilever("left"),
        ),
        (
            format!("a bias pull: pull a 0.2 m square by two opposite corners with up to {:.2} N", tug * 2f64.sqrt()),
            bias,
        ),
        ("a swing: hold a 0.3 m square by its top edge and release it from the side in still air".to_owned(), swing),
        (
            format!(
                "a snag: frame a swatch, track its crossings, and drag the middle one with up to {hook:.1e} N over {seconds:.2} s"
            ),
            snag,
        ),
    ]
}

/// What an experiment would add to the information about the coordinates.
fn information(fitted: &Scene, space: &Space, z: &DVector<f64>, keys: &str) -> Result<DMatrix<f64>> {
    let scene = Scene::from_toml(&format!("material = \"cotton\"\n{keys}"))?.on(&fitted.device).edited(|spec| {
        (spec.material, spec.air) = (fitted.spec.material.clone(), fitted.spec.air.clone());
        (spec.air.wind, spec.air.gusts, spec.air.field) = Default::default();
    })?;
    let values = space.parameters.iter().zip(space.values(z));
    let parameters: Vec<_> = values.map(|(parameter, value)| Parameter { value, ..parameter.clone() }).collect();
    let setup = Setup::new(&scene, &parameters, None)?;
    let (readout, size) = (Readout::frames(&setup.model.layout, FRAMES, SUBSTEPS), space.len());
    let outputs = setup.outputs(
        setup.run(&setup.values, setup.clock(SUBSTEPS, FRAMES)),
        &readout,
        &Direction::of_parameters(size),
    )?;
    let moved = |index: usize, copy: usize| {
        outputs[copy * readout.len + index] - outputs[copy * readout.len + index % (3 * setup.model.layout.nodes)]
    };
    let slopes = DMatrix::from_fn(readout.len, size, |index, value| {
        moved(index, value + 1) * space.coordinates[value].slope(z[value])
    });
    let (mut matrix, moves) = (slopes.tr_mul(&slopes), (0..readout.len).map(|index| moved(index, 0).powi(2)));
    drop_cancelling(&mut matrix, &mut DVector::zeros(size));
    // Errors that last through a take do not average out over its frames.
    Ok(matrix / ((PRECISION * root_mean(moves)).powi(2) * FRAMES as f64).max(f64::MIN_POSITIVE))
}

/// For each of the `open` coordinates, the experiment that would narrow it most, if any would
/// determine it. `known` is the information that the takes already give.
pub(super) fn best_experiments(
    fitted: &Scene,
    space: &Space,
    z: &DVector<f64>,
    known: &DMatrix<f64>,
    open: &[usize],
) -> Vec<Option<String>> {
    // An experiment that this material cannot be simulated in is no candidate.
    let spread = |(description, keys): (String, String)| {
        Some((description, covariance(information(fitted, space, z, &keys).ok()? + known)))
    };
    let outcomes: Vec<(String, DMatrix<f64>)> = experiments(fitted).into_par_iter().filter_map(spread).collect();
    let best = |&index: &usize| {
        let narrowest = outcomes.iter().min_by(|a, b| a.1[(index, index)].total_cmp(&b.1[(index, index)]))?;
        (COVERAGE * narrowest.1[(index, index)].sqrt() < DETERMINED).then(|| narrowest.0.clone())
    };
    open.iter().map(best).collect()
}
