//! Motion against another integrator's, and against closed forms.

use crate::support::*;
use rand::Rng;
use std::f64::consts::PI;
use yarnfit::candle_core::{Device, Tensor};
use yarnfit::{Scene, Simulator};

const GRAVITY: f64 = 9.81;

#[test]
fn default_settings_follow_the_reference_cases() {
    for (name, allowed) in [("wind-5", 0.005), ("wind-10", 0.005), ("snag", 0.02)] {
        let error = relative_error(&simulated(&case(name)), &seen(&reference(name)));
        assert!(error < allowed, "{name} is off by {error}");
    }
}

#[test]
fn halving_the_step_cuts_the_error_fourfold() {
    let bundles = pendulum().with(&["material.damping=0.01", "time.frames=30"]).unwrap();
    // Soft yarns, whose fastest vibration these steps resolve, and no sticking.
    let soft = [
        "material.yarn.a.stretch=5e3",
        "material.yarn.b.stretch=5e3",
        "material.friction=0",
        "material.slide_damping=0.01",
        "time.frames=10",
    ];
    for scene in [bundles, case("wind-5").with(&soft).unwrap()] {
        let [coarse, fine, exact] =
            [16, 32, 256].map(|substeps| simulated(&scene.with(&[format!("time.substeps={substeps}")]).unwrap()));
        assert_within(relative_error(&coarse, &exact) / relative_error(&fine, &exact), 4.0, 0.15);
    }
}

#[test]
fn a_hanging_sheet_lengthens_by_its_weight_over_its_stiffness() {
    let scene = sheet(&["material.fabric.stretch=100", "grip=[{edges=['top']}]", "cloth.start='settled'"]);
    for solver in SOLVERS {
        assert_within(-last_frame(&solved_by(solver, &scene))[76][2] - 1.0, 9.81e-3, 0.02);
    }
}

/// How far the tip of a level, clamped 20 mm overhang sags.
fn sag(solver: &str, nodes: usize, edge: &str, bend: &str) -> f64 {
    let scene = sheet(&[
        &format!("cloth={{size=[0.02,0.02], grid=[{nodes},{nodes}], down=[0,1,0], start='settled'}}"),
        &format!("grip=[{{edges=['{edge}'], clamp=true}}]"),
        &format!("material.fabric.bend={bend}"),
        "time={frame=0.01, frames=1}",
    ]);
    -last_frame(&solved_by(solver, &scene))[nodes * nodes - 1][2]
}

#[test]
fn a_cantilever_sags_alike_on_any_grid() {
    for (solver, nodes) in
        [("yarn", 17), ("yarn", 33), ("sheet", 17), ("sheet", 33)].into_iter().chain(SOLVERS.map(|solver| (solver, 9)))
    {
        assert_within(sag(solver, nodes, "top", "1e-4"), 0.392e-3, 0.05);
    }
}

#[test]
fn warp_and_weft_bend_separately() {
    for solver in SOLVERS {
        assert_within(sag(solver, 9, "left", "[4e-4, 1e-4]") / sag(solver, 9, "top", "[4e-4, 1e-4]"), 4.0, 0.01);
    }
}

#[test]
fn a_hinged_sheet_rests_where_drag_balances_weight_at_any_frame_rate() {
    // Across the sheet, weight × g × sin θ = drag × (wind × cos θ)².
    let ratio = 0.2 * GRAVITY / (0.6 * 4.0);
    let expected = ((ratio * ratio + 4.0).sqrt() / 2.0 - ratio / 2.0).asin().to_degrees();
    for (solver, rate) in
        SOLVERS.into_iter().chain(["hybrid"]).flat_map(|solver| [30, 60, 240].map(|rate| (solver, rate)))
    {
        // The hem is weighed as bundles are, and a sheet's corners weigh otherwise.
        let allowed = if ["sheet", "hybrid"].contains(&solver) { 0.5 } else { 0.3 };
        let substeps = if ["realtime", "hybrid"].contains(&solver) { "" } else { ", substeps=1" };
        // The network has not seen a grid as coarse as the others'.
        let grid = if solver == "hybrid" { "cloth.grid=[9,9]" } else { "cloth.grid=[3,5]" };
        let time = format!("time={{frame={}, frames={}{substeps}}}", 1.0 / f64::from(rate), 8 * rate);
        let scene = sheet(&[grid, "grip=[{edges=['top']}]", "air={wind=[0,2,0], normal_drag=0.6}", &time]);
        let (nodes, columns) = (last_frame(&solved_by(solver, &scene)), scene.grid()[0]);
        let hem = &nodes[nodes.len() - columns..];
        let [y, z] = [1, 2].map(|axis| hem.windows(2).map(|pair| pair[0][axis] + pair[1][axis]).sum::<f64>());
        assert!(
            (y.atan2(-z).to_degrees() - expected).abs() < allowed,
            "{solver}, {rate} Hz: {}",
            y.atan2(-z).to_degrees()
        );
    }
}

#[test]
fn a_crumpled_and_damped_sheet_falls_freely() {
    for solver in ["yarn", "sheet"] {
        let scene = solved_by(solver, &sheet(&["material.damping=0.1", "time.substeps=1"]));
        let simulator = Simulator::new(&scene, &[]).unwrap();
        let (parameters, mut random) = (simulator.parameters().unwrap(), seeded(1));
        let flat = simulator.initial_state(&parameters).unwrap();
        let creases: Vec<f64> = (0..243).map(|_| random.random_range(-0.04..0.04)).collect();
        let crumpled =
            (flat.positions().unwrap() + Tensor::from_vec(creases, (1, 81, 3), &Device::Cpu).unwrap()).unwrap();
        let rollout = simulator.rollout(&flat.with_positions(&crumpled).unwrap(), &parameters, None, 100).unwrap();
        let frames = rollout.positions.squeeze(0).unwrap().to_vec3::<f64>().unwrap();
        let share = |node: usize| match solver {
            "yarn" => bundle_share(node),
            _ => scene.triangles().iter().flatten().filter(|&&corner| corner == node).count() as f64 / 384.0,
        };
        let moved = |axis: usize| -> f64 {
            (0..81).map(|node| share(node) * (frames[100][node][axis] - frames[0][node][axis])).sum()
        };
        assert_within(moved(2), -GRAVITY / 2.0, 1e-9);
        assert!(moved(0).hypot(moved(1)) < 1e-9, "{solver} drifts by {} m", moved(0).hypot(moved(1)));
    }
}

#[test]
fn added_mass_slows_a_level_fall_and_not_an_upright_one() {
    for (solver, rounding) in [("yarn", 1e-9), ("realtime", 1e-5)] {
        let fall = |down: &str| {
            last_frame(&solved_by(solver, &sheet(&["air.added_mass=0.1", "cloth.grid=[4,4]", down])))[0][2]
        };
        assert_within(fall("cloth.down=[0,1,0]"), -GRAVITY / 2.0 * 0.09 * 0.2 / 0.3, 0.01);
        assert_within(fall("cloth.down=[0,0,-1]"), -GRAVITY / 2.0 * 0.09, rounding);
    }
}

#[test]
fn damping_shrinks_a_bounce_at_the_rate_of_a_viscous_rod() {
    let (damping, frequency) = (1e-3, PI / 2.0 * (1000.0_f64 / 0.2).sqrt());
    let period = 2.0 * PI / frequency;
    let time = format!("time={{frame={period}, frames=4, substeps=200}}");
    let scene = sheet(&["cloth.grid=[2,33]", "grip=[{edges=['top']}]", "material.damping=1e-3", &time]);
    let rest = -1.0 - 0.2 * GRAVITY / 2000.0;
    let own_steps = scene.with(&[format!("time={{frame={period}, frames=4}}")]).unwrap();
    for (solver, scene) in SOLVERS.into_iter().zip([&scene, &scene, &own_steps]) {
        let heights: Vec<f64> = frames(&solved_by(solver, scene)).iter().map(|nodes| nodes[64][2] - rest).collect();
        assert_within((heights[2] / heights[3]).ln(), damping * frequency.powi(2) / 2.0 * period, 0.02);
    }
}

#[test]
fn an_impulse_gives_its_momentum_whenever_it_falls_between_steps() {
    let push = "keys=[[0.013,0,2,0],[0.047,0,2,0]]";
    let forces = [[0, 0], [0, 1], [1, 0], [1, 1]].map(|node| format!("{{node={node:?}, {push}}}")).join(",");
    let scene = sheet(&["cloth.grid=[2,2]", "gravity=[0,0,0]", "time.substeps=1", &format!("force=[{forces}]")]);
    let frames = frames(&scene);
    assert_within((frames[30][0][1] - frames[29][0][1]) / 0.01, 4.0 * 2.0 * 0.034 / 0.2, 1e-6);
}

#[test]
fn the_weave_changes_how_yarns_slip() {
    let snag =
        |weave: &str| simulated(&case("snag").with(&["time.substeps=4", &format!("material.weave={weave}")]).unwrap());
    assert_eq!(snag("[[0,1],[1,0]]"), snag("'plain'"));
    for weave in ["'twill'", "'satin'"] {
        assert!(relative_error(&snag(weave), &snag("'plain'")) > 0.05, "{weave}");
    }
}

#[test]
fn a_blend_amounts_to_the_mean_of_its_yarns() {
    let (sheet, section) = (case("wind-5").sheet(), PI * 0.0005 * 0.0005);
    assert_within(sheet.weight, 0.0045 / 0.001, 1e-12);
    assert_within(sheet.stretch[0], 3.35e5 * section / 0.001, 1e-12);
    assert_within(sheet.bend[1], 1.25e-4 * section / 0.001, 1e-12);
    assert_within(sheet.shear, 4.0 * 1000.0 * section * 0.990 / 0.001, 1e-3);
}

#[test]
fn results_do_not_depend_on_the_thread_count() {
    let scene = case("wind-5").with(&["cloth.yarns=[64,64]", "time.frames=2", "time.substeps=2"]).unwrap();
    let on = |threads, scene: &Scene| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| frames(scene))
    };
    assert!(on(1, &scene) == on(3, &scene));
}
