//! Meshes as cloth, in the two solvers that take them.

use crate::gradients::assert_matches_differences;
use crate::support::*;
use rand::Rng;
use std::f64::consts::PI;
use std::fmt::Write;
use yarnfit::{Result, Scene};

const BOTH: [&str; 2] = ["sheet", "realtime"];

/// A grid of quads with UVs. `place` takes a vertex's shares of the width and the height.
fn obj(
    side: usize,
    is_reversed: impl Fn(usize) -> bool,
    mut place: impl FnMut(f64, f64) -> ([f64; 3], [f64; 2]),
) -> String {
    let mut text = String::new();
    for node in 0..side * side {
        let ([x, y, z], [u, v]) =
            place((node % side) as f64 / (side - 1) as f64, (node / side) as f64 / (side - 1) as f64);
        writeln!(text, "v {x} {y} {z}\nvt {u} {v}").unwrap();
    }
    for cell in (1..side * (side - 1)).filter(|cell| cell % side != 0) {
        let mut corners = [cell, cell + side, cell + side + 1, cell + 1].map(|corner| format!("{corner}/{corner}"));
        if is_reversed(cell) {
            corners[1..].reverse();
        }
        writeln!(text, "f {}", corners.join(" ")).unwrap();
    }
    text
}

fn garment(solver: &str, obj: &str, assignments: &[&str]) -> Result<Scene> {
    let folder = Folder::new();
    let mesh = format!("cloth={{mesh={:?}}}", folder.write("garment.obj", obj));
    solved_by(solver, &sheet(&[])).with(&[&mesh])?.with(assignments)
}

/// A square whose inner vertices are off their places by up to a share of a cell. `axes` are its sides.
fn uneven(side: usize, unevenness: f64, [across, down]: [[f64; 3]; 2], turns_grain: bool) -> String {
    let mut random = seeded(1);
    obj(
        side,
        |_| false,
        |u, v| {
            let [u, v] = [u, v].map(|share| {
                let is_inner = share > 0.0 && share < 1.0;
                share + f64::from(is_inner) * unevenness * random.random_range(-1.0..1.0) / (side - 1) as f64
            });
            ([0, 1, 2].map(|axis| across[axis] * u + down[axis] * v), if turns_grain { [v, u] } else { [u, v] })
        },
    )
}

#[test]
fn an_uneven_mesh_stretches_as_its_grain_says() {
    let hung =
        ["material.fabric.stretch=[100,400]", "grip=[{edges=['top']}]", "cloth.start='settled'", "time.frames=1"];
    for solver in BOTH {
        for (turns_grain, expected) in [(false, 9.81e-3), (true, 9.81e-3 / 4.0)] {
            let scene =
                garment(solver, &uneven(9, 0.25, [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0]], turns_grain), &hung).unwrap();
            assert_within(-last_frame(&scene)[76][2] - 1.0, expected, 0.02);
        }
    }
}

#[test]
fn an_uneven_mesh_sags_as_a_cantilever_does() {
    let clamped =
        ["grip=[{within={center=[0,0,0], size=[1,1e-6,1]}, clamp=true}]", "cloth.start='settled'", "time.frames=1"];
    for solver in BOTH {
        for (unevenness, allowed) in [(0.0, 0.05), (0.15, 0.1)] {
            let scene =
                garment(solver, &uneven(9, unevenness, [[0.02, 0.0, 0.0], [0.0, 0.02, 0.0]], false), &clamped).unwrap();
            assert_within(-last_frame(&scene)[76][2], 0.392e-3, allowed);
        }
    }
}

fn half_cylinder(is_reversed: fn(usize) -> bool) -> String {
    obj(9, is_reversed, |u, v| ([0.2 * (PI * u).cos(), 0.5 * v, 0.2 * (PI * u).sin()], [u, v]))
}

#[test]
fn a_half_cylinder_stays_put_in_any_winding_and_springs_back() {
    for solver in BOTH {
        for winding in [|_| false, |_| true, |cell| cell % 3 == 0] as [fn(usize) -> bool; 3] {
            let frames =
                frames(&garment(solver, &half_cylinder(winding), &["gravity=[0,0,0]", "time.frames=100"]).unwrap());
            assert!(frames[100].iter().zip(&frames[0]).all(|(&end, &start)| distance(end, start) < 1e-5), "{solver}");
        }
        let pinch =
            "force=[{node=[0,36], keys=[[0,-1,0,0],[0.1,-1,0,0]]}, {node=[0,44], keys=[[0,1,0,0],[0.1,1,0,0]]}]";
        let stiff = [
            "gravity=[0,0,0]",
            "material.fabric.bend=0.05",
            "material.damping=0.03",
            "air.tangent_drag=2",
            "time.frames=150",
            pinch,
        ];
        let widths: Vec<f64> = frames(&garment(solver, &half_cylinder(|_| false), &stiff).unwrap())
            .iter()
            .map(|at| distance(at[36], at[44]))
            .collect();
        assert!(widths[10] < 0.37 && (widths[150] - 0.4).abs() < 0.002, "{solver}: {} and {}", widths[10], widths[150]);
    }
}

#[test]
fn a_bad_mesh_is_repaired_and_stays_finite_at_a_hundred_times_the_stiffness() {
    // A face on a line, a doubled vertex that a face uses, a sliver, and a vertex that none does.
    let faults = "f 1 2 3\nv 1 0.5 0\nv 1.2 0.5 0\nf 82 83 54\nv 0.06 1.0001 0\nf 73 84 74\nv 5 5 5\n";
    let text = uneven(9, 0.0, [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], false) + faults;
    let stiff = "material.fabric={weight=200, threads_per_cm=20, stretch=1e5, bend=1e-2, shear=2000}";
    for solver in BOTH {
        let scene =
            garment(solver, &text, &[stiff, "grip=[{vertices=[0,8]}]", "time={frame=0.0333, frames=30, substeps=1}"])
                .unwrap();
        assert_mentions(scene.warnings().join("\n"), &["merged (1)", "dropped (1)", "no face uses"]);
        for scene in [scene.clone(), scene.with(&["time.substeps=30"]).unwrap()] {
            assert!(frames(&scene).iter().flatten().all(|&node| distance(node, [0.5, 0.0, 0.0]) < 6.0), "{solver}");
        }
    }
}

#[test]
fn what_a_mesh_cannot_do_is_refused_by_name() {
    assert_mentions(
        garment("sheet", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", &[]).unwrap_err(),
        &["cloth.mesh", "no face with an area"],
    );
    assert_mentions(garment("sheet", "v 0 0 0\nv 1 nan 0\n", &[]).unwrap_err(), &["garment.obj, line 2"]);
    assert_mentions(garment("yarn", &half_cylinder(|_| false), &[]).unwrap_err(), &["needs a grid", "`sheet`"]);
    assert_mentions(
        garment("sheet", &half_cylinder(|_| false), &["grip=[{vertices=[81]}]"]).unwrap_err(),
        &["0 to 80"],
    );
}

fn hung_half_cylinder() -> Result<Scene> {
    let blown = [
        "grip=[{vertices=[0,4,8]}]",
        "air={wind=[1,0,0], normal_drag=0.6}",
        "material.fabric.bend=2e-3",
        "material.damping=0.002",
    ];
    garment("sheet", &half_cylinder(|_| false), &blown)?.with(&["time={frame=0.01, frames=20, substeps=2}"])
}

#[test]
fn a_garment_has_the_gradients_of_its_differences() -> Result<()> {
    let keys = ["material.fabric.bend", "material.fabric.stretch", "material.fabric.shear", "material.damping"];
    assert_matches_differences(&hung_half_cylinder()?, &keys, [0.01, 1e-3, 0.1], 15, 1e-5)
}

#[test]
fn a_garment_is_fitted_to_another_solvers_run() -> Result<()> {
    let truth = hung_half_cylinder()?;
    let take = recording(simulated(&truth.with(&["solver='realtime'", "time.substeps=400"])?));
    let start = truth.with(&["material.fabric.bend=5e-3", "fit.free=['material.fabric.bend']", "time.substeps=8"])?;
    assert_within(quick_fit(&start, &[take]).parameters["material.fabric.bend"].value, 2e-3, 0.15);
    Ok(())
}

fn trouble(name: &str) -> String {
    std::fs::read_to_string(fixture("trouble").join(name)).unwrap()
}

#[test]
fn vertices_along_a_straight_side_of_a_polygon_stay_on_it() {
    let keys = [
        "material={damping=0.05, fabric={weight=200, threads_per_cm=20, stretch=100, bend=1e-5, shear=100}}",
        "grip=[{edges=['top']}]",
        "time={frame=0.02, frames=100}",
    ];
    let polygon = trouble("polygon-seam-slit/polygon.obj");
    let fan = [2, 3, 4, 5, 17, 16].windows(2).map(|pair| [1, pair[0], pair[1]]);
    let fanned = polygon[..polygon.rfind("f ").unwrap()].to_owned()
        + &fan.map(|[a, b, c]| format!("f {a}/{a} {b}/{b} {c}/{c}\n")).collect::<String>();
    for solver in BOTH {
        for mesh in [&trouble("polygon-seam-slit/triangles.obj"), &polygon, &fanned] {
            // The weight above and below the seam stretches the upper half metre by 4.9 mm.
            let sunk: Vec<f64> =
                last_frame(&garment(solver, mesh, &keys).unwrap())[..5].iter().map(|node| -node[2] - 0.5).collect();
            assert_within(sunk.iter().sum::<f64>() / 5.0, 0.0049, 0.1);
            assert!(sunk.iter().all(|&node| node < 0.006), "{solver}: {sunk:?}");
        }
    }
}

#[test]
fn lines_sew_panels_together_and_a_loose_panel_is_named() {
    let (panels, keys) =
        (trouble("sewing-lines-ignored/panels.obj"), ["grip=[{edges=['top']}]", "material.damping=0.02"]);
    let continued =
        panels.replace("f 1/1 2/2 ", "f 1/1 \\\n  2/2\\\r\n").replace("v 0.1 0 -0.1\n", "v 0.1 \\\n0 -0.1\n");
    for solver in BOTH {
        let scene = garment(solver, &continued, &keys).unwrap();
        assert_eq!((scene.grid(), scene.warnings()), ([15, 1], Vec::new()));
        // Each panel keeps its 0.2 m, and the weight adds 0.16 mm.
        for hem in last_frame(&Scene::from_toml(&scene.to_toml()).unwrap()).into_iter().skip(12) {
            assert!((hem[2] + 0.40016).abs() < 5e-5, "{solver}: {hem:?}");
        }
    }
    let unsewn = garment("sheet", &panels[..panels.find("l 7").unwrap()], &keys).unwrap();
    assert_mentions(&unsewn.warnings()[0], &["nothing holds the piece of 9 vertices", "vertex 10"]);
}

#[test]
fn a_front_and_a_back_that_are_sewn_at_their_sides_become_a_tube() {
    let panel = |y: f64| obj(9, |_| false, |u, v| ([0.4 * u, y, -0.4 * v], [u, -v]));
    let shifted = |word: &str| {
        word.split_once('/')
            .map_or(word.to_owned(), |(vertex, uv)| format!("{}/{uv}", vertex.parse::<usize>().unwrap() + 81))
    };
    let back: String =
        panel(0.2).lines().map(|line| line.split(' ').map(shifted).collect::<Vec<_>>().join(" ") + "\n").collect();
    let seams: String = (0..9)
        .flat_map(|row| [9 * row + 1, 9 * row + 9])
        .map(|vertex| format!("l {vertex} {}\n", vertex + 81))
        .collect();
    let scene = garment("sheet", &(panel(0.0) + &back + &seams), &["gravity=[0,0,0]", "time.frames=5"]).unwrap();
    assert_eq!((scene.grid(), scene.warnings()), ([144, 1], Vec::new()));
    for frame in frames(&scene) {
        assert_within((0..8).map(|node| distance(frame[36 + node], frame[37 + node])).sum(), 0.4, 0.02);
    }
}
