//! The real-time solver's own promises: its interface, its scenes, and agreement with the yarn model.

use crate::support::*;
use yarnfit::{Cloth, Scene, Simulator};

const FRAME: f64 = 1.0 / 60.0;

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

fn stepped(mut cloth: Cloth, frames: usize) -> Cloth {
    (0..frames).for_each(|_| cloth.step(FRAME).unwrap());
    cloth
}

fn vertex(cloth: &Cloth, node: usize) -> [f64; 3] {
    cloth.vertices()[node].map(f64::from)
}

#[test]
fn every_model_swings_as_the_yarns_do() {
    let scene =
        pendulum().with(&["cloth.grid=[9,9]", "grip=[{edges=['top']}]", "time={frame=0.01, frames=60}"]).unwrap();
    let yarns = simulated(&scene);
    for (solver, allowed) in
        [("sheet", 0.02), ("realtime", 0.02), ("springs", 0.1), ("implicit-springs", 0.1), ("centroids", 0.2)]
    {
        let error = relative_error(&simulated(&solved_by(solver, &scene)), &yarns);
        assert!(error > 1e-5 && error < allowed, "{solver} is off by {error}");
    }
}

#[test]
fn a_crumpled_and_damped_cloth_falls_freely() {
    // Forces that cancel crumple it in the first tenth of a second.
    let push =
        |node: [usize; 2], sign: f64| format!("{{node={node:?}, keys=[[0,{sign},{sign},0],[0.1,{sign},{sign},0]]}}");
    let forces = [push([2, 1], 1.0), push([5, 7], -1.0), push([7, 2], 0.5), push([3, 4], -0.5)].join(",");
    let scene = sheet(&["solver='realtime'", "material.damping=0.1", "time.frames=100", &format!("force=[{forces}]")]);
    let frames = frames(&scene);
    let moved = |axis: usize| -> f64 {
        (0..81).map(|node| bundle_share(node) * (frames[100][node][axis] - frames[0][node][axis])).sum()
    };
    assert!((frames[100][19][1] - frames[100][52][1]).abs() > 0.1);
    assert_within(moved(2), -9.81 / 2.0, 1e-3);
    assert!(moved(0).hypot(moved(1)) < 1e-3, "it drifts by {} m", moved(0).hypot(moved(1)));
}

#[test]
fn a_damped_cantilever_comes_to_rest_at_its_sag_by_itself() {
    for (edge, sag) in [("left", 0.392e-3), ("top", 0.098e-3)] {
        let grip = format!("grip=[{{edges=['{edge}'], clamp=true}}]");
        let scene = sheet(&["cloth={size=[0.02,0.02], grid=[9,9], down=[0,1,0]}", &grip, "solver='realtime'"]);
        for damping in ["material.damping=0.01", "material.damping=0.05"] {
            let frames =
                frames(&scene.with(&["material.fabric.bend=[4e-4, 1e-4]", damping, "time.frames=60"]).unwrap());
            frames[50..].iter().for_each(|nodes| assert_within(-nodes[80][2], sag, 0.05));
        }
    }
}

#[test]
fn bending_and_air_may_push_in_every_few_steps_only() {
    let scene = pendulum()
        .with(&["solver='realtime'", "cloth.grid=[17,17]", "grip=[{edges=['top']}]", "time={frame=0.01, frames=60}"])
        .unwrap();
    // With contact they push in every step.
    let every_step = scene.with(&["obstacle=[{sphere={center=[9,9,9], radius=1}}]"]).unwrap();
    let error = relative_error(&simulated(&scene), &simulated(&every_step));
    assert!(error > 0.0 && error < 0.003, "{error}");
}

#[test]
fn a_dropped_sheet_keeps_its_length_and_falls_freely() {
    let frames = frames(&Scene::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/drop.toml")).unwrap());
    assert!(frames[24][63 * 64..].iter().map(|node| -node[2]).sum::<f64>() / 64.0 > 0.95 * 9.81 / 2.0 * 0.16);
    for nodes in &frames {
        let edges = (0..64 * 63)
            .flat_map(|index| [(index, index + 64), (index / 63 * 64 + index % 63, index / 63 * 64 + index % 63 + 1)]);
        assert!(
            edges.filter(|&(a, b)| (distance(nodes[a], nodes[b]) * 63.0 - 1.0).abs() > 0.05).count()
                < 2 * 64 * 63 / 100
        );
    }
}

#[test]
fn each_built_in_scene_runs_with_each_preset() {
    for (name, reach) in [("cape", 1.6), ("curtain", 2.0), ("skirt", 1.1)] {
        for preset in ["silk", "cotton", "denim", "leather", "flannel"] {
            let cloth = stepped(
                Cloth::new(&Scene::load(name).unwrap().with(&[format!("material='{preset}'")]).unwrap()).unwrap(),
                150,
            );
            assert!(cloth.triangles().len() >= 4000);
            let is_sane =
                |node| distance(vertex(&cloth, node), vertex(&cloth, 20)) < reach && vertex(&cloth, node)[2] > -0.002;
            assert!((0..cloth.vertices().len()).all(is_sane), "{name} in {preset}");
            // The runner takes 1.4 s to reach 5 m/s.
            assert!(name != "cape" || (vertex(&cloth, 20)[0] + 0.13 - 5.0 * 1.8).abs() < 0.01);
        }
    }
}

#[test]
fn a_frame_allocates_nothing_and_does_not_depend_on_the_threads() {
    for name in ["cape", "skirt"] {
        let start = stepped(Cloth::new(&Scene::load(name).unwrap()).unwrap(), 1);
        let mut alone = Cloth::new(start.scene()).unwrap();
        let counted =
            on_threads(1, || allocation_counter::measure(|| (0..41).for_each(|_| alone.step(FRAME).unwrap())));
        assert_eq!(counted.count_total, 0);
        assert_eq!(alone.vertices(), on_threads(3, || stepped(start, 40)).vertices());
    }
}

#[test]
fn a_game_loop_moves_grips_and_obstacles_and_changes_the_material() -> yarnfit::Result<()> {
    let ball = "obstacle=[{sphere={center=[0.5,1,-0.5], radius=0.2}}]";
    let scene =
        sheet(&["grip=[{edges=['top']}]", "material.damping=0.02", "air.normal_drag=3", "air.tangent_drag=1", ball]);
    let mut cloth = Cloth::new(&scene)?;
    cloth.move_grip(0, [0.01, 0.0, 0.0])?;
    cloth.step(0.007)?;
    assert!(distance(vertex(&cloth, 0), [0.01, 0.0, 0.0]) < 1e-6);
    cloth.change(&scene.with(&["material.fabric.stretch=100"])?)?;
    let mut cloth = stepped(cloth, 200);
    assert_within(-vertex(&cloth, 76)[2] - 1.0, 9.81e-3, 0.02);
    assert!(distance(vertex(&cloth, 0), [0.01, 0.0, 0.0]) < 1e-6);

    for frame in 1..=60 {
        cloth.move_obstacle(0, [[0.0, -f64::from(frame) / 60.0, 0.0]; 2])?;
        cloth.step(FRAME)?;
    }
    assert!(vertex(&cloth, 40)[1] < -0.18);
    cloth.grab(80, [0.9, -0.2, -0.9])?;
    let mut cloth = stepped(cloth, 5);
    assert!(distance(vertex(&cloth, 80), [0.9, -0.2, -0.9]) < 1e-6);
    cloth.release();
    assert_mentions(cloth.step(f64::NAN).unwrap_err(), &["seconds"]);
    assert_mentions(cloth.move_grip(1, [0.0; 3]).unwrap_err(), &["no 1"]);
    assert_mentions(cloth.change(&sheet(&["cloth.grid=[3,3]"])).unwrap_err(), &["81 nodes"]);
    assert!(distance(vertex(&stepped(cloth, 60), 80), [0.9, -0.2, -0.9]) > 0.05);
    Ok(())
}

#[test]
fn a_cloth_that_is_torn_about_stays_finite() -> yarnfit::Result<()> {
    for (name, preset) in [("banner", "silk"), ("banner", "cotton"), ("banner", "denim"), ("skirt", "flannel")] {
        let mut cloth =
            Cloth::new(&Scene::load(name)?.with(&[&format!("material='{preset}'"), "cloth.self_contact=false"])?)?;
        for frame in 0..30 {
            cloth.grab(160, [f64::from(frame % 3) - 1.0, f64::from(frame % 2), 1.0])?;
            cloth.step(FRAME)?;
        }
        cloth.release();
        assert!(
            stepped(cloth, 60).vertices().iter().all(|node| distance(node.map(f64::from), [0.0; 3]) < 3.0),
            "{name} in {preset}"
        );
    }
    Ok(())
}

#[test]
fn steps_that_are_too_long_soften_the_cloth_and_say_so() {
    let scene = pendulum().with(&["solver='realtime'", "cloth.grid=[17,17]", "time.substeps=5"]).unwrap();
    let trajectory = yarnfit::simulate(&scene).unwrap();
    assert_mentions(&trajectory.warnings()[0], &["of its stretch", "time.substeps ="]);
    assert!(trajectory.frames().all(|(_, nodes)| nodes.iter().all(|&node| distance(node, [0.0; 3]) < 0.7)));
}

#[test]
fn a_solver_without_gradients_says_so() {
    assert_mentions(Simulator::new(&sheet(&["solver='realtime'"]), &[]).unwrap_err(), &["no gradients"]);
    assert_mentions(
        yarnfit::check_gradients(&pendulum().with(&["time.iterations=1"]).unwrap()).unwrap_err(),
        &["no gradients"],
    );
}

fn small_towel(keys: &str) -> Scene {
    let fabric = "{ weight = 200, threads_per_cm = 20, stretch = 1000, bend = 1e-5, shear = 100 }";
    Scene::from_toml(&format!("solver = 'realtime'\nmaterial = {{ damping = 0.002, fabric = {fabric} }}\n{keys}"))
        .unwrap()
}

#[test]
fn pads_that_close_too_far_lift_a_cloth_and_let_go_of_it() {
    let pad = |side: f64| {
        let [shut, open] = [-0.003 * side, 0.01 * side];
        format!(
            "[[obstacle]]\nbox = {{ center = [0.05, {}, -0.02], size = [0.06, 0.02, 0.04] }}\nfriction = 1
            path = [[0,0,0,0], [0.02,0,{shut},0], [0.1,0,{shut},0], [0.5,0,{shut},0.1], [1,0,{shut},0.1], [1.02,0,{open},0.1]]\n",
            0.012 * side
        )
    };
    let cloth = "cloth = { size = [0.1, 0.15], grid = [6, 7] }\ntime = { frame = 0.02, frames = 75 }\n";
    let frames = frames(&small_towel(&[cloth, &pad(1.0), &pad(-1.0)].concat()));
    let height = |frame: usize| frames[frame].iter().map(|node| node[2]).sum::<f64>() / 42.0;
    assert_within(height(50) - height(0), 0.1, 0.1);
    // A free fall would be 1.18 m, and it first has to slide off the pad that it was pressed into.
    assert!((0.95..1.2).contains(&(height(50) - height(75))), "{}", height(75));
}

#[test]
fn a_cloth_stays_flat_as_it_is_dragged_over_the_joint_of_two_tables() {
    let frames = frames(&small_towel(
        "cloth = { size = [0.1, 0.2], grid = [4, 7], origin = [-0.05, 0, 0], down = [0, -1, 0] }
        grip = [{ edges = ['top'], path = [[0, 0, 0, 0], [1, 0, 0.3, 0]] }]
        time = { frame = 0.005, frames = 200 }
        obstacle = [
            { box = { center = [0, -0.15, -0.05], size = [0.4, 0.4, 0.1] } },
            { box = { center = [0, 0.25, -0.05], size = [0.4, 0.4, 0.1] } },
        ]",
    ));
    let highest = frames.concat().iter().map(|node| node[2]).fold(0.0, f64::max);
    assert!(highest < 2e-5, "{highest}");
}

#[test]
fn a_towels_fold_keeps_the_loop_that_it_has_in_the_yarn_model() {
    let scene = small_towel(
        "cloth = { size = [0.04, 0.4], grid = [3, 21], down = [0, 1, 0], self_contact = true }
        obstacle = [{ plane = { point = [0, 0, 0], normal = [0, 0, 1] } }]
        grip = [{ edges = ['top'], path = [[0, 0, 0, 0], [0.8, 0, 0.12, 0.14], [1.2, 0, 0.23, 0.14], [2, 0, 0.39, 0.012]] }]
        time = { frame = 0.02, frames = 125 }",
    );
    let (ours, yarns) = (last_frame(&scene), last_frame(&solved_by("yarn", &scene)));
    let furthest = ours.iter().zip(&yarns).map(|(&ours, &yarns)| distance(ours, yarns)).fold(0.0, f64::max);
    assert!(furthest < 0.004 && yarns[28][2].max(yarns[31][2]) > 0.01, "{furthest}");
}
