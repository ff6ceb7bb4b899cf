//! The hybrid solver with its built-in weights, and the tracker.

use crate::hybrid_cases::{COARSE, Case, FINE, FRAME, compared, flapping, squared_error, worst_strain};
use crate::support::*;
use nalgebra::{Rotation3, Vector3};
use rayon::prelude::*;
use yarnfit::{Cloth, Gain, Result, Scene, Sighting, Tracker, TrackerOptions};

/// A cloth that swings from two corners in the wind.
fn swinging(side: usize, solver: &str) -> Scene {
    let cloth = format!("cloth={{size=[0.7,0.7], grid=[{side},{side}], down=[0,0.6,-0.8]}}");
    let grip = format!("grip=[{{nodes=[[0,0],[0,{}]]}}]", side - 1);
    solved_by(
        solver,
        &sheet(&[
            &cloth,
            &grip,
            "air={wind=[0.5,-1.5,0], normal_drag=0.6}",
            "time={frame=0.016666666666666666, frames=90}",
        ]),
    )
}

/// The squared error of `hybrid` over that of `realtime`, in swings of some materials after an `assignment`.
fn error_left(materials: &[String], tolerance: f64, assignment: &str) -> f64 {
    let mut totals = [0.0; 2];
    // Silk flaps chaotically, so one wind says little.
    let winds = ["air.wind.y=-1", "air.wind.y=-1.5", "air.wind.y=-2"];
    for [material, wind] in materials.iter().flat_map(|material| winds.map(|wind| [material.as_str(), wind])) {
        let truth = frames(
            &swinging(25, "yarn")
                .with(&[material, wind, "time.substeps=2", &format!("time.tolerance={tolerance}")])
                .unwrap(),
        );
        for (total, solver) in totals.iter_mut().zip(["realtime", "hybrid"]) {
            for (nodes, fine) in
                frames(&swinging(7, solver).with(&[material, wind, assignment]).unwrap()).iter().zip(&truth)
            {
                *total +=
                    (0..49).map(|node| distance(nodes[node], fine[node / 7 * 100 + node % 7 * 4]).powi(2)).sum::<f64>();
            }
        }
    }
    totals[1] / totals[0]
}

#[test]
fn the_network_brings_a_coarse_cloth_nearer_to_the_fine_yarn_model() {
    let material = |name| format!("material={:?}", fixture(&format!("studies/{name}.toml")));
    let left = error_left(&["silk", "flannel", "denim"].map(material), 1e-2, "hybrid.blend=1");
    assert!(left < 0.9, "{left}");
}

#[test]
fn weights_of_version_1_do_no_harm_to_presets_that_are_stiffer_than_their_training() {
    // Such a cloth needs its steps converged, or their errors pass for what the network has mended.
    let weights = format!("hybrid.weights={:?}", fixture("versions/1/hybrid.safetensors"));
    let left = error_left(&["material='silk'".to_owned(), "material='cotton'".to_owned()], 1e-4, &weights);
    assert!(left < 1.05, "{left}");
}

#[test]
fn it_does_no_harm_to_presets_that_swing_in_the_wind() -> Result<()> {
    let mut totals = [0.0; 2];
    for (material, wind) in
        ["silk", "cotton"].into_iter().flat_map(|material| [-1.0, -1.5, -2.0].map(|wind| (material, wind)))
    {
        let blown = |side, solver| {
            swinging(side, solver).with(&[format!("material='{material}'"), format!("air.wind.y={wind}")])
        };
        let truth = compared(&blown(49, "realtime")?.with(&["time.substeps=440"])?)?;
        for (total, solver) in totals.iter_mut().zip(["hybrid", "realtime"]) {
            *total += squared_error(&compared(&blown(13, solver)?)?, &truth);
        }
    }
    assert!(totals[0] < 1.05 * totals[1], "{totals:?}");
    Ok(())
}

/// Runs them in a pool of their own. In the global one they would keep every other test waiting.
fn of_each<T: Send>(cases: Vec<Case>, find: impl Fn(&Case) -> Result<T> + Send + Sync) -> Result<Vec<T>> {
    let pool = rayon::ThreadPoolBuilder::new().build().unwrap();
    pool.install(|| cases.par_iter().with_max_len(1).map(find).collect())
}

/// The README's figure, on the scenes of its study.
#[test]
#[ignore = "takes minutes"]
fn it_has_a_third_of_the_squared_error_of_a_grid_that_takes_as_long_and_strains_no_edge_much_more() -> Result<()> {
    let each = of_each(Case::calm(), |case| {
        let (truth, hybrid) = (compared(&case.truth(FINE)?)?, case.scene(COARSE, "hybrid")?);
        let [own, plain] = [worst_strain(&hybrid)?, worst_strain(&case.scene(COARSE, "realtime")?)?];
        assert!(own <= 1.5 * plain + 0.01, "{} of {}: {own} against {plain}", case.scene, case.fabric);
        let scenes = [hybrid, case.scene(27, "realtime")?, case.garment("hybrid")?, case.garment("realtime")?];
        scenes.iter().map(|scene| Ok(squared_error(&compared(scene)?, &truth))).collect::<Result<Vec<f64>>>()
    })?;
    let [hybrid, rival, garment, plain_garment] =
        [0, 1, 2, 3].map(|run| each.iter().map(|errors| errors[run]).sum::<f64>());
    assert!(hybrid < 0.4 * rival && garment < 0.5 * plain_garment, "{}, {}", hybrid / rival, garment / plain_garment);
    Ok(())
}

#[test]
#[ignore = "takes a minute"]
fn flags_flap_and_pull_more_as_fine_ones_do() -> Result<()> {
    let each = of_each(Case::flags(), |case| {
        let fine = flapping(&case.truth(FINE)?)?;
        let misses = |solver| {
            flapping(&case.scene(COARSE, solver)?)
                .map(|own| [0, 1, 2].map(|index| (own[index] / fine[index]).ln().abs()))
        };
        Ok([misses("hybrid")?, misses("realtime")?])
    })?;
    for (index, name) in ["frequency", "amplitude", "drag"].into_iter().enumerate() {
        let [hybrid, plain] = [0, 1].map(|solver| each.iter().map(|misses| misses[solver][index]).sum::<f64>());
        assert!(hybrid < plain, "{name}: {each:?}");
    }
    Ok(())
}

#[test]
fn no_edge_is_strained_much_more_than_by_the_plain_solver() -> Result<()> {
    let towel = "cloth = { size = [0.4, 0.6], grid = [9, 13] }\ngrip = [{ nodes = [[0, 0], [0, 8]] }]";
    let ball = "cloth = { size = [0.5, 0.5], grid = [11, 11], down = [0, 1, 0], origin = [-0.25, -0.25, 0.15] }\n\
        obstacle = [{ sphere = { center = [0, 0, 0], radius = 0.12 } }]";
    let of_cotton =
        |text: &str| Scene::from_toml(&format!("material = 'cotton'\ntime = {{ frame = 0.02, frames = 100 }}\n{text}"));
    let scenes = [
        of_cotton(towel)?.with(&["cloth.down=[0,1,0]", "time={frame=0.1, frames=600}"])?,
        of_cotton(towel)?.with(&["air={wind=[0,2,0], normal_drag=0.6}"])?,
        of_cotton(ball)?.with(&["air.normal_drag=0.6", "time.frames=50"])?,
        Case { fabric: "flannel", scene: "swing" }.scene(64, "hybrid")?,
        Scene::load("skirt")?.with(&["time={frame=0.02, frames=75}"])?,
    ];
    for (index, scene) in scenes.iter().enumerate() {
        let [own, plain] = ["hybrid", "realtime"].map(|solver| worst_strain(&solved_by(solver, scene)).unwrap());
        assert!(own != plain && own <= 1.5 * plain + 0.01, "scene {index}: {own} against {plain}");
    }
    Ok(())
}

#[test]
fn a_cut_piece_runs_without_allocating_and_no_blend_is_the_plain_solver() -> Result<()> {
    let garment = sheet(&["solver='hybrid'", "cloth={circle=0.3, cell=0.04, down=[0,1,0]}", "grip=[{vertices=[0]}]"]);
    let mut cloth = Cloth::new(&garment)?;
    assert!(cloth.warnings().is_empty(), "{:?}", cloth.warnings());
    assert_eq!(allocation_counter::measure(|| cloth.step(FRAME).unwrap()).count_total, 0);
    for scene in [garment, swinging(9, "hybrid").with(&["material.damping=0.002"])?] {
        assert_eq!(frames(&scene.with(&["hybrid.blend=0"])?), frames(&solved_by("realtime", &scene)));
    }
    Ok(())
}

#[test]
fn a_cloth_that_starts_settled_stays_where_it_is() -> Result<()> {
    let held = ["material='flannel'", "grip=[{edges=['top','left']}]", "air={}", "cloth.start='settled'"];
    let scene = swinging(13, "hybrid").with(&held)?;
    let (run, plain) = (frames(&scene), frames(&solved_by("realtime", &scene)));
    let (moved, corrected) = (squared_error(&run[..1], &run[90..]), squared_error(&run[..1], &plain[..1]));
    assert!(moved < 0.05 * corrected, "{moved} against {corrected}");
    Ok(())
}

#[test]
fn a_cloth_at_rest_stays_and_a_turned_scene_gives_the_turned_result() {
    let still =
        frames(&sheet(&["solver='hybrid'", "gravity=[0,0,0]", "cloth.down=[0,0.6,-0.8]", "time={frame=1, frames=60}"]));
    assert!(still[60].iter().zip(&still[0]).all(|(&end, &start)| distance(end, start) < 1e-4));

    let turn =
        |vector: [f64; 3]| <[f64; 3]>::from(Rotation3::from_euler_angles(0.4, -1.1, 2.0) * Vector3::from(vector));
    let scene = swinging(9, "hybrid").with(&["time.frames=30"]).unwrap();
    let vectors = [
        ("gravity", [0.0, 0.0, -9.81]),
        ("air.wind", [0.5, -1.5, 0.0]),
        ("cloth.across", [1.0, 0.0, 0.0]),
        ("cloth.down", [0.0, 0.6, -0.8]),
    ];
    let turned = scene.with(&vectors.map(|(key, vector)| format!("{key}={:?}", turn(vector)))).unwrap();
    // Later the cloth snaps taut, which magnifies rounding.
    let (ours, plain) = (frames(&scene), last_frame(&solved_by("realtime", &scene)));
    assert!(ours[15].iter().zip(&frames(&turned)[15]).all(|(&node, &turned)| distance(turn(node), turned) < 2e-5));
    assert!(ours[30].iter().zip(plain).any(|(&node, plain)| distance(node, plain) > 5e-3), "the network does nothing");
}

#[test]
fn weights_of_version_1_warn_outside_their_training_and_run_as_the_plain_solver() -> Result<()> {
    let weights = format!("hybrid.weights={:?}", fixture("versions/1/hybrid.safetensors"));
    let stiff = swinging(9, "hybrid").with(&["material.fabric.stretch=3e4"])?;
    let garment = Case { fabric: "denim", scene: "hang" }.garment("hybrid")?.with(&["time.frames=10"])?;
    for (scene, reason) in [(stiff, "stretch over weight"), (garment, "only grids")] {
        let scene = scene.with(&[&weights])?;
        assert_mentions(&yarnfit::simulate(&scene)?.warnings()[0], &[reason, "network is off"]);
        assert_eq!(frames(&scene), frames(&solved_by("realtime", &scene)));
    }
    Ok(())
}

#[test]
fn it_moves_nothing_off_a_grip_or_into_an_obstacle_and_stays_bounded_for_ten_minutes() -> Result<()> {
    let ball = "obstacle=[{sphere={center=[0,-0.3,0.9], radius=0.2}}]";
    let mut cloth =
        Cloth::new(&Scene::load("banner")?.with(&["solver='hybrid'", "cloth.self_contact=false", ball])?)?;
    assert!(cloth.warnings().is_empty() && cloth.shown().1.len() >= 4000);
    assert_eq!(allocation_counter::measure(|| cloth.step(FRAME).unwrap()).count_total, 0);
    for frame in 0..36_000 {
        cloth.set_wind([0.5, -3.0 * (f64::from(frame) / 200.0).sin(), 0.0])?;
        cloth.step(FRAME)?;
        let from = |centre: [f64; 3]| move |node: &[f32; 3]| distance(node.map(f64::from), centre);
        assert!(
            from([0.0, 0.0, 1.4])(&cloth.vertices()[6]) < 1e-6
                && cloth.vertices().iter().map(from([0.0, -0.3, 0.9])).all(|distance| distance > 0.198)
        );
        assert!(frame % 100 > 0 || cloth.shown().0.iter().map(from([0.0, 0.0, 1.4])).all(|distance| distance < 1.15));
    }
    Ok(())
}

/// The least of `measure` over all that is shown in 40 frames.
fn least_shown(assignments: &[&str], measure: impl Fn([f64; 3]) -> f64) -> Result<f64> {
    let mut cloth = Cloth::new(&sheet(&["solver='hybrid'", "material='cotton'"]).with(assignments)?)?;
    assert!(cloth.shown().0.len() > 81, "{:?}", cloth.warnings());
    (0..40).try_fold(f64::MAX, |least, _| {
        cloth.step(FRAME)?;
        Ok(cloth.shown().0.iter().map(|point| measure(point.map(f64::from))).fold(least, f64::min))
    })
}

#[test]
fn the_fine_mesh_stays_outside_a_ball_and_before_a_plate_that_it_hits_edge_on() -> Result<()> {
    let ball =
        ["cloth.origin=[-0.5,-0.5,0.3]", "cloth.down=[0,1,0]", "obstacle=[{sphere={center=[0,0,0], radius=0.2}}]"];
    let nearest = least_shown(&ball, |point| distance(point, [0.0; 3]))?;
    assert!((0.199..0.205).contains(&nearest), "{nearest}");
    let plate = [
        "cloth={size=[1,1], grid=[9,9], origin=[-0.5,0,0.1], down=[0,0.1,1], velocity=[0,0,-10], self_contact=true}",
        "obstacle=[{box={center=[0,0,0], size=[4,4,0.01]}}]",
    ];
    let lowest = least_shown(&plate, |point| point[2])?;
    assert!((0.0049..0.01).contains(&lowest), "{lowest}");
    Ok(())
}

#[test]
fn the_fine_mesh_of_a_rolled_cloth_is_far_nearer_to_its_cylinder_than_flat_cells() -> Result<()> {
    // Chords of an eighth of a metre, each over half a radian.
    let (folder, radius) = (Folder::new(), 0.0625 / 0.25_f64.sin());
    let vertex = |node: usize| {
        let (sine, cosine) = (0.5 * (node % 9) as f64).sin_cos();
        format!("v {} {} {}\n", radius * sine, radius * cosine, -0.125 * (node / 9) as f64)
    };
    let start =
        format!("cloth.start={:?}", folder.write("rolled.obj", (0..81).map(vertex).collect::<String>() + "f 1 2 10\n"));
    let cloth = Cloth::new(&sheet(&["solver='hybrid'", "material='cotton'", "grip=[]", &start]))?;
    assert_eq!(cloth.shown().0.len(), 33 * 33);
    let inner = cloth.shown().0.chunks(33).flat_map(|row| &row[4..29]);
    let furthest = inner.map(|at| (f64::from(at[0].hypot(at[1])) - radius).abs()).fold(0.0, f64::max);
    assert!(furthest < 0.05 * radius * (1.0 - 0.25_f64.cos()), "{furthest}");
    Ok(())
}

#[test]
fn with_no_air_the_network_does_not_drive_a_swing() {
    let scene = swinging(9, "hybrid").with(&["material='cotton'", "air={}", "time={frame=0.05, frames=1200}"]).unwrap();
    let heights: Vec<f64> =
        frames(&scene).iter().map(|nodes| (0..81).map(|node| bundle_share(node) * nodes[node][2]).sum()).collect();
    // It starts at rest, so its centre of mass has no energy to rise higher.
    let highest = heights[10..].iter().copied().fold(f64::MIN, f64::max);
    assert!(highest < heights[0] + 0.005, "{highest} from {}", heights[0]);
}

#[test]
fn a_frame_budget_lengthens_the_steps_and_lifting_it_restores_them() -> Result<()> {
    let mut cloth = Cloth::new(&swinging(17, "realtime"))?;
    let wanted = cloth.step_length();
    // No machine is that fast, so this does not depend on the clock.
    cloth.set_frame_budget(1e-12)?;
    (0..20).try_for_each(|_| cloth.step(FRAME))?;
    assert!(cloth.step_length() > 5.0 * wanted);
    cloth.set_frame_budget(f64::INFINITY)?;
    assert_eq!(cloth.step_length(), wanted);
    Ok(())
}

/// Follows the yarn model with a cloth that has too little drag. Returns the tracker and the RMS error at the other nodes.
fn tracked(change: impl FnOnce(&mut TrackerOptions)) -> Result<(Tracker, f64)> {
    const SEEN: [usize; 6] = [29, 33, 49, 72, 76, 80];
    let scene = swinging(9, "yarn").with(&["grip=[{edges=['top']}]", "air.wind=[0,-2.5,0]", "time.frames=150"])?;
    let (truth, mut options) = (frames(&scene.with(&["time.substeps=4"])?), TrackerOptions::default());
    change(&mut options);
    let mut cloth = Cloth::new(&scene.with(&["air.normal_drag=0.25"])?)?;
    let (mut tracker, mut squares) = (Tracker::new(cloth.scene(), &options)?, 0.0);
    for nodes in &truth[1..] {
        cloth.step(FRAME)?;
        tracker.observe(&mut cloth, &SEEN.map(|node| Sighting::of_vertex(node, nodes[node])))?;
        squares += (0..81)
            .filter(|node| !SEEN.contains(node))
            .map(|node| distance(cloth.vertices()[node].map(f64::from), nodes[node]).powi(2))
            .sum::<f64>();
    }
    Ok((tracker, (squares / (150.0 * 75.0)).sqrt()))
}

#[test]
fn a_few_markers_correct_the_whole_cloth_unless_the_trigger_says_no() -> Result<()> {
    let blind = tracked(|options| options.gain = Gain::Fixed(0.0))?.1;
    for gain in [Gain::Fixed(0.8), Gain::Covariance { marker_noise: 1e-3, model_noise: 0.02 }] {
        let error = tracked(|options| options.gain = gain)?.1;
        assert!(error < 0.25 * blind, "{gain:?}: {error} against {blind}");
    }
    assert_within(tracked(|options| options.trigger = 10.0)?.1, blind, 0.01);
    assert_mentions(tracked(|options| options.gain = Gain::Fixed(2.0)).unwrap_err(), &["0 to 1"]);
    Ok(())
}

#[test]
fn the_pid_loop_finds_the_drag() -> Result<()> {
    assert_within(tracked(|options| options.steers = Some("air.normal_drag".to_owned()))?.0.value().unwrap(), 0.6, 0.2);
    assert_mentions(
        tracked(|options| options.steers = Some("hybrid.blend".to_owned())).unwrap_err(),
        &["cannot be steered"],
    );
    Ok(())
}
