//! Fits to point clouds, predictions of them, and tracking by them.

use crate::cloud_files::plain_ply;
use crate::external_data::data;
use crate::lifts::{last_errors, place};
use crate::support::*;
use rand::Rng;
use rand_distr::StandardNormal;
use yarnfit::{Recording, Report, Result, Scene};

const BEND: &str = "material.fabric.bend";
const DRAG: &str = "air.normal_drag";
const NOISE: f64 = 1e-3;

type Clouds = Vec<(f64, Vec<[f64; 3]>)>;

/// A stiff cloth that hangs from a bar, which is pushed to and fro.
fn swung() -> Scene {
    let sway = |step: u32| {
        let time = f64::from(step) * 0.05;
        format!("[{time}, 0, {}, 0]", 0.04 * (1.0 - (7.0 * (time - 0.3).max(0.0)).cos()))
    };
    let path: Vec<String> = (0..=36).map(sway).collect();
    sheet(&[
        "cloth={size=[0.3,0.4], grid=[5,7], start='settled'}",
        "material.fabric.bend=1e-3",
        &format!("grip=[{{edges=['top'], clamp=true, path=[{}]}}]", path.join(",")),
        "air.normal_drag=0.8",
        "time={frame=0.05, frames=36, substeps=4}",
    ])
}

/// The same as a user would write it, with values that are 2.5 times off.
fn unfitted() -> Scene {
    let free = format!("fit.free=['{BEND}', '{DRAG}']");
    let changes =
        ["grip=[{edges=['top'], clamp=true, follow='hand'}]", "material.fabric.bend=4e-4", "air.normal_drag=2", &free];
    swung().with(&changes).unwrap()
}

/// Noisy points on a scene's cloth, at the sites that `choose` makes of even ones, and the path of its first node.
fn film(scene: &Scene, choose: impl Fn([f64; 2]) -> Option<[f64; 2]>) -> (Clouds, Vec<Sample>) {
    let (run, mut random) = (yarnfit::simulate(scene).unwrap(), seeded(1));
    let mut cloud = |nodes: &[[f64; 3]]| -> Vec<[f64; 3]> {
        let sites: Vec<_> = (0..900).filter_map(|_| choose(random.random())).collect();
        let places = sites.into_iter().map(|site| place(nodes, scene.grid()[0], site));
        places.map(|at| at.map(|value| value + NOISE * random.sample::<f64, _>(StandardNormal))).collect()
    };
    run.frames().map(|(time, nodes)| ((time, cloud(nodes)), (time, "hand".to_owned(), nodes[0]))).unzip()
}

fn take(clouds: Clouds, log: Vec<Sample>) -> Recording {
    Recording::from_clouds("take", clouds, (!log.is_empty()).then(|| recording(log))).unwrap()
}

#[track_caller]
fn assert_found(report: &Report, share: f64) {
    for (key, truth) in [(BEND, 1e-3), (DRAG, 0.8)] {
        assert_within(report.parameters[key].value, truth, share);
    }
}

#[test]
fn clouds_give_the_values_within_their_intervals_by_either_optimiser() -> Result<()> {
    let (clouds, log) = film(&swung(), Some);
    let takes = [take(clouds, log)];
    for method in ["lm", "lbfgs"] {
        let report = quick_fit(&unfitted().with(&[format!("fit.method='{method}'")])?, &takes);
        assert_found(&report, 0.04);
        assert_within(report.rms_error, NOISE, 0.15);
        for (key, truth) in [(BEND, 1e-3), (DRAG, 0.8)] {
            let estimate = &report.parameters[key];
            assert!(estimate.low.unwrap() < 1.01 * truth && 0.99 * truth < estimate.high.unwrap(), "{estimate:?}");
        }
    }
    Ok(())
}

#[test]
fn strays_a_gripper_a_hidden_corner_and_uneven_density_bias_nothing() -> Result<()> {
    let is_hidden = |[across, down]: [f64; 2]| across > 0.7 && down > 0.75;
    let (mut clouds, log) =
        film(&swung(), |[across, down]| Some([across, down * down]).filter(|&site| !is_hidden(site)));
    let mut random = seeded(2);
    for ((_, points), (.., hand)) in clouds.iter_mut().zip(&log) {
        let mut scatter = |count: usize, corner: [f64; 3], side: f64| {
            points.extend((0..count).map(|_| corner.map(|low| low + side * random.random::<f64>())));
        };
        scatter(60, [-0.15, -0.3, -0.5], 0.6);
        scatter(150, [0.13, hand[1] - 0.02, 0.0], 0.04);
        scatter(300, [0.0, 0.0, -0.9], 0.2);
    }
    let scene = unfitted().with(&["recording.table={point=[0,0,-0.6], normal=[0,0,1]}"])?;
    assert_found(&quick_fit(&scene, &[take(clouds, log)]), 0.08);
    Ok(())
}

#[test]
fn the_grips_path_is_found_where_its_log_is_off_or_missing() {
    let (clouds, log) = film(&swung(), Some);
    let off = log.into_iter().map(|(time, name, [x, y, z])| (time, name, [x + 0.01, 1.1 * y - 0.02, z + 0.05]));
    let report = quick_fit(&unfitted(), &[take(clouds.clone(), off.collect())]);
    assert_mentions(report.warnings.join("\n"), &["scales its moves by 0.9"]);
    assert_found(&report, 0.08);
    let report = quick_fit(&unfitted(), &[take(clouds, Vec::new())]);
    assert_mentions(report.warnings.join("\n"), &["no markers.csv"]);
    assert_found(&report, 0.3);
}

#[test]
fn a_prediction_uses_only_the_opening_clouds_and_a_tracker_all() -> Result<()> {
    let (clouds, log) = film(&swung(), Some);
    let mut spoilt = clouds.clone();
    spoilt[10..].iter_mut().flat_map(|(_, points)| points).for_each(|point| point[1] += 0.01);
    let (whole, realtime) = (take(clouds, log.clone()), solved_by("realtime", &unfitted().with(&["time={}"])?));
    let [first, second] = [&whole, &take(spoilt, log)].map(|take| seen(&yarnfit::predict(&unfitted(), take).unwrap()));
    assert!(relative_error(&first, &second) < 0.01);
    let truth = simulated(&swung());
    let free = relative_error(&seen(&yarnfit::predict(&realtime, &whole)?), &truth);
    let tracked = relative_error(&seen(&yarnfit::track(&realtime, &whole, &["clouds"], &Default::default())?), &truth);
    assert!(tracked < 0.4 * free, "{tracked} against {free}");
    Ok(())
}

#[test]
fn init_and_fit_go_from_a_folder_in_millimetres_to_a_report_with_its_clouds() -> Result<()> {
    let (folder, (clouds, log)) = (Folder::new(), film(&swung(), Some));
    std::fs::create_dir(folder.path("take")).unwrap();
    for (index, (_, points)) in clouds.iter().enumerate() {
        let points: Vec<_> = points.iter().map(|point| point.map(|value| 1e3 * value as f32)).collect();
        folder.write(&format!("take/{index}.ply"), plain_ply(&points));
    }
    assert_mentions(folder.run("init take --size 0.3x0.4 --mass 0.024", 2).messages, &["--rate"]);
    let at_middle = log.into_iter().map(|(time, name, [_, y, _])| (time, name, [0.15, y, 0.05]));
    recording(at_middle).save_csv(folder.path("take/markers.csv"))?;
    folder.run("init take --size 0.3x0.4 --mass 0.024 --table -1 --out scene.toml", 0);
    assert_mentions(
        folder.read("scene.toml"),
        &["edges = [\"top\"]", "follow = \"hand\"", "rate = 20.0", "unit = \"mm\"", "\ntable ="],
    );
    let as_filmed = "--set material.damping=0 --set material.twist=0 --set air={normal_drag=0.6}";
    let changes =
        format!("{as_filmed} --set grip.0.clamp=true --set cloth.grid=[5,7] --set fit.free=['{BEND}','{DRAG}']");
    folder.run(&format!("fit scene.toml take --quick {changes} --out result"), 0);
    assert!(Report::load(folder.path("result/report.json"))?.rms_error < 2.0 * NOISE);
    assert_mentions(folder.read("result/report.html"), &["recorded cloud", "simulated cloth", "Frame by frame"]);
    folder.run("simulate result/scene.toml --along take --out nodes.csv", 0);
    assert_eq!(Recording::load(folder.path("nodes.csv"))?.summary().frames, clouds.len());
    assert_mentions(
        folder.run("init take --size 1x2 --mass 0.4 --unit m --table 9000", 2).messages,
        &["--size", "--table"],
    );
    Ok(())
}

#[test]
fn a_cloth_that_is_lifted_into_view_is_placed() -> Result<()> {
    let lift = |origin: &str, grip: &str, bend: f64| {
        sheet(&[
            &format!("cloth={{size=[0.3,0.3], grid=[6,6], origin={origin}, across=[1,-1,0], down=[-1,-1,0]}}"),
            &format!("material.fabric.bend={bend}"),
            &format!("grip=[{{nodes=[[0,0]], jaw=[0.06,0.06], {grip}}}]"),
            "obstacle=[{plane={point=[0,0,0], normal=[0,0,1]}}]",
            "time={frame=0.1, frames=12, substeps=3}",
            "recording.table={point=[0,0,0.02], normal=[0,0,1]}",
            &format!("fit.free=['{BEND}']"),
        ])
    };
    // The hand starts and stops gently, since a log of ten samples a second cannot tell a jerk.
    let key = |step: u32| {
        let (time, risen) = (f64::from(step) / 30.0, 1.0 - (std::f64::consts::PI * f64::from(step) / 36.0).cos());
        format!("[{time}, 0, {}, {}]", -0.05 * risen, 0.15 * risen)
    };
    let path = format!("path=[{}]", (0..=36).map(key).collect::<Vec<_>>().join(","));
    let (clouds, log) = film(&lift("[0.015,-0.01,0]", &path, 1e-3), Some);
    let (scene, takes) = (lift("[0,0,0]", "follow='hand'", 3e-4), [take(clouds.clone(), log)]);
    let fit = yarnfit::fit(&scene, &takes, &Default::default())?;
    let error = |scene: &Scene, take: &Recording| yarnfit::predict(scene, take).unwrap().prediction_error().unwrap();
    assert!(fit.report.rms_error < 0.3 * error(&scene, &takes[0]), "{}", fit.report);
    assert_within(fit.report.parameters[BEND].value, 1e-3, 0.1);
    assert_within(error(&Scene::from_toml(&fit.scene.to_toml())?, &takes[0]), fit.report.rms_error, 0.01);
    // The quick search stops further off, and its interval has to say so.
    let quick = quick_fit(&scene, &takes);
    assert!((quick.parameters[BEND].low..=quick.parameters[BEND].high).contains(&Some(1e-3)), "{quick}");
    // Without the log, the grip follows the top of the clouds.
    assert!(error(&fit.scene, &take(clouds, Vec::new())) < 0.3 * fit.report.takes[0].rms_motion);
    Ok(())
}

#[test]
#[ignore = "takes minutes"]
fn clouds_of_another_model_give_its_bending_and_drag_and_nothing_sure_and_wrong() -> Result<()> {
    let take = Recording::load(fixture("cases/plate-clouds"))?;
    let text = yarnfit::starter_scene_with_jaws(&take, [0.42, 0.594], 0.0449, [0.035, 0.033], &Default::default())?;
    let starts = ["material.fabric.stretch=2000", "material.fabric.shear=12", "air.normal_drag=1.5"];
    let report = yarnfit::fit(&Scene::from_toml(&text)?.with(&starts)?, &[take], &Default::default())?.report;
    for (key, truth) in [(BEND, 5e-5), (DRAG, 0.6), ("material.fabric.stretch", 800.0), ("material.fabric.shear", 30.0)]
    {
        let estimate = &report.parameters[key];
        assert_within(estimate.value, truth, 0.2);
        assert!(estimate.low.unwrap() < 1.1 * truth && 0.9 * truth < estimate.high.unwrap(), "{report}");
    }
    Ok(())
}

#[test]
#[ignore = "needs YARNFIT_DATA"]
fn real_lifts_are_predicted_by_the_scene_that_another_take_gave() -> Result<()> {
    // The fit itself takes too long for a test. `cargo bench --bench clouds -- lifts` makes it.
    let (fitted, take) = (Scene::load(fixture("studies/polka-lift.toml"))?, data("clouds/polka-2"));
    let [error, frozen] = last_errors(&fitted, &take)?;
    assert!(error < 0.01 && frozen > 0.1, "{error} against {frozen}");
    let as_paper = last_errors(&fitted.with(&[format!("{BEND}=5e-5")])?, &take)?[0];
    assert!(as_paper > 2.0 * error, "{as_paper} against {error}");
    Ok(())
}
