//! No command deletes or replaces what the user has made.

use crate::command_line::with_pendulum;
use crate::support::*;
use std::fs;
use yarnfit::{Bitmap, Recording, Scene};

const SQUARE: &str = "v 0 0 0\nv 0.3 0 0\nv 0.3 0 -0.3\nv 0 0 -0.3\nf 1 2 3 4\n";
const OF_MESH: &str = "material = 'cotton'\ngrip = [{ edges = ['top'] }]\ntime = { frame = 0.01, frames = 2 }\n";

#[test]
fn obj_frames_leave_the_users_own_meshes() {
    let folder = with_pendulum();
    fs::create_dir(folder.path("d")).unwrap();
    ["d/frame_0100.obj", "d/frame_0001.obj"].iter().for_each(|name| drop(folder.write(name, SQUARE)));
    let messages = folder.run("simulate scene.toml --set time.frames=3 --out d", 0).messages;
    assert_mentions(messages, &["moved the earlier files in d to d/earlier-1", "1 more OBJ"]);
    assert_eq!([folder.read("d/frame_0100.obj"), folder.read("d/earlier-1/frame_0001.obj")], [SQUARE; 2]);
}

#[test]
fn a_shorter_run_sets_the_longer_aside_but_for_a_frame_that_it_reads() {
    let folder = with_pendulum();
    folder.run("simulate scene.toml --set time.frames=9 --out d", 0);
    folder.run("simulate scene.toml --set time.frames=9 --out d", 0);
    assert!(!folder.path("d/earlier-1").exists(), "the same result again needs no copy");
    folder.run("simulate scene.toml --set time.frames=5 --out d", 0);
    assert_eq!(["d", "d/earlier-1"].map(|name| Recording::load(folder.path(name)).unwrap().summary().frames), [6, 10]);

    let input = folder.read("d/frame_0004.obj");
    folder.write("mesh.toml", format!("{OF_MESH}cloth.mesh = 'd/frame_0004.obj'"));
    assert_mentions(folder.run("simulate mesh.toml --set time.frames=4 --out d", 2).messages, &["replace an input"]);
    folder.run("simulate mesh.toml --out d", 0);
    assert_eq!(folder.read("d/frame_0004.obj"), input);
}

#[test]
fn no_output_replaces_any_file_that_the_run_reads() {
    let folder = with_pendulum();
    Bitmap::sample("grid").unwrap().save(folder.path("w.png")).unwrap();
    folder.write("square.obj", SQUARE);
    folder.write(
        "cloth.toml",
        "weave = 'w.png'\nfabric = { weight = 200, threads_per_cm = 20, stretch = 1000, bend = 1e-4, shear = 20 }",
    );
    folder.write("curve.csv", "displacement,force\n0,0\n0.001,1\n0.002,2\n0.003,3\n0.004,4\n");
    folder.write("lab.toml", "material = 'cotton'\nmeasurement = [{ strip = { angle = 0, width = 0.05, gauge = 0.2, curve = 'curve.csv' } }]");
    folder.write("photo.toml", "material = 'cotton'\nmeasurement = [{ drape = { photos = ['loss.png'] } }]");
    fs::copy(folder.path("w.png"), folder.path("loss.png")).unwrap();
    fs::copy(folder.path("take.csv"), folder.path("sweep.csv")).unwrap();
    let cases = [
        ("simulate scene.toml --relief w.png --out w.png", "w.png"),
        ("simulate scene.toml --set material.weave=w.png --out ./w.png", "w.png"),
        ("simulate scene.toml --material cloth.toml --out w.png", "w.png"),
        ("simulate scene.toml --material cloth.toml --out a.csv --save cloth.toml", "cloth.toml"),
        ("simulate scene.toml --set obstacle=[{mesh='square.obj'}] --out a.csv --save square.obj", "square.obj"),
        ("simulate scene.toml --along take.csv --out a.csv --forces take.csv", "take.csv"),
        ("simulate lab.toml --out curve.csv", "curve.csv"),
        ("lab cantilever cloth.toml --out w.png", "w.png"),
        ("lab cantilever cotton --weave w.png --out w.png", "w.png"),
        ("export cloth.toml --to sheet --out w.png", "w.png"),
        ("fit photo.toml --out .", "loss.png"),
        ("sweep scene.toml sweep.csv --vary air.normal_drag=0:1 --out .", "sweep.csv"),
    ];
    fs::create_dir(folder.path("elsewhere")).unwrap();
    for (line, input) in cases {
        let before = fs::read(folder.path(input)).unwrap();
        assert_mentions(folder.run(line, 2).messages, &[input, "would replace an input"]);
        assert_eq!(fs::read(folder.path(input)).unwrap(), before, "{line}");
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(folder.path(""), folder.path("elsewhere/link")).unwrap();
        folder.run("convert take.csv elsewhere/link/take.csv", 2);
    }
}

#[test]
fn a_program_may_save_over_what_it_has_loaded() {
    let folder = with_pendulum();
    let take = Recording::load(folder.path("take.csv")).unwrap();
    take.save_csv(folder.path("take.csv")).unwrap();
    assert_eq!(seen(&Recording::load(folder.path("take.csv")).unwrap()), seen(&take));
}

#[test]
fn a_result_sets_aside_what_was_in_its_way_and_the_rest_of_an_earlier_result() {
    let folder = with_pendulum();
    fs::create_dir(folder.path("d")).unwrap();
    ["d/scene.toml", "d/notes.txt"].iter().for_each(|name| drop(folder.write(name, "# by hand")));
    assert_mentions(folder.run("fit scene.toml take.csv --quick --out d", 0).messages, &["d/earlier-1"]);
    assert_eq!([folder.read("d/earlier-1/scene.toml"), folder.read("d/notes.txt")], ["# by hand"; 2]);

    let report = folder.read("d/report.json");
    let task = "control={nodes=[[3,0]], until=0.1, max_force=0.1, target=[0.15,0.1,-0.1], max_iterations=1}";
    folder.write("task.toml", pendulum().with(&[task, "time.frames=10"]).unwrap().to_toml());
    assert_mentions(folder.run("control task.toml --out d", 0).messages, &["d/earlier-2"]);
    assert_eq!(folder.read("d/earlier-2/report.json"), report);
    assert!(!folder.path("d/report.html").exists() && Scene::load(folder.path("d/earlier-2/scene.toml")).is_ok());
}
