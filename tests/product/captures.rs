//! A two-hand capture, from the capture system's export to a report.

use crate::formats::{Capture, RATE};
use crate::support::*;
use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;
use std::f64::consts::TAU;
use yarnfit::{Report, Scene};

const FRAMES: usize = 360;
/// Twice as fine as the grid that `init` chooses.
const TRUTH: &str = "
material = { damping = 0.004, fabric = { weight = 180, threads_per_cm = 20, stretch = 500, bend = 3e-5, shear = 15 } }
cloth = { size = [0.42, 0.594], grid = [19, 25] }
grip = [{ nodes = [[0, 0]], follow = 'r0c0' }, { nodes = [[0, 18]], follow = 'r0c3' }]
air = { normal_drag = 0.9, tangent_drag = 0.02, added_mass = 0.06 }
time.substeps = 4
recording.offsets = false
";

/// The markers' true positions in each frame, while the hands swing the cloth at `pace` (Hz) after a rest.
fn swing(pace: f64) -> Vec<Vec<[f64; 3]>> {
    let plan = (0..FRAMES * 20).map(|sample| {
        let (time, row, column) = ((sample / 20) as f64 / RATE, sample % 20 / 4, sample % 4);
        let phase = TAU * pace * (time - 0.4).max(0.0);
        let moved = if row == 0 { 0.06 * (1.0 - phase.cos()) } else { 0.0 };
        let position =
            [0.14 * column as f64, moved * (1.0 + 0.1 * column as f64), 1.5 - 0.1485 * row as f64 + 0.2 * moved];
        (time, format!("r{row}c{column}"), position)
    });
    let prediction = yarnfit::predict(&Scene::from_toml(TRUTH).unwrap(), &recording(plan)).unwrap();
    seen(&prediction).chunks(20).map(|frame| frame.iter().map(|sample| sample.2).collect()).collect()
}

/// Unlabelled and in no order, with Y up, 0.5 mm of noise and 5% gaps.
fn exported(truth: &[Vec<[f64; 3]>], seed: u64) -> String {
    let mut random = seeded(seed);
    let mut measure = |&[x, y, z]: &[f64; 3]| {
        let noisy = [x, z, -y].map(|value| value + 5e-4 * random.sample::<f64, _>(StandardNormal));
        random.random_bool(0.95).then_some(noisy)
    };
    let mut frames: Vec<Vec<_>> = truth.iter().map(|frame| frame.iter().map(&mut measure).collect()).collect();
    frames.iter_mut().for_each(|frame| frame.shuffle(&mut seeded(seed)));
    Capture { names: (0..20).map(|index| format!("Unlabeled {}", 1000 + 7 * index)).collect(), frames }.motive()
}

#[test]
fn two_commands_give_a_material_that_predicts_another_take() {
    let (folder, second) = (Folder::new(), swing(0.65));
    folder.write("first.csv", exported(&swing(0.9), 1));
    folder.write("second.csv", exported(&second, 2));
    folder.run("init first.csv --size 0.42x0.594 --mass 0.0449 --out scene.toml", 0);
    assert_eq!(Scene::load(folder.path("scene.toml")).unwrap().grid(), [10, 13]);
    folder.run("fit scene.toml first.csv --validate second.csv --quick --out fit", 0);

    let from_hands = |frame: &[[f64; 3]], marker: usize| {
        [0, 1, 2].map(|axis| frame[marker][axis] - (frame[0][axis] + frame[3][axis]) / 2.0)
    };
    let moves = second.iter().flat_map(|frame| {
        (0..20).map(|marker| distance(from_hands(frame, marker), from_hands(&second[0], marker)).powi(2))
    });
    let motion = (moves.sum::<f64>() / (20 * FRAMES) as f64).sqrt();
    let error = Report::load(folder.path("fit/report.json")).unwrap().validation[0].rms_error;
    println!("the second take is predicted to {:.2} mm of {:.1} mm", 1e3 * error, 1e3 * motion);
    assert!(error < 0.1 * motion);
}

#[test]
fn init_finds_any_of_the_six_axes_up_or_asks() {
    let take = seen(&yarnfit::Recording::load(fixture("trouble/misled-fits/good.csv")).unwrap());
    let starter = |is_labelled: bool, turn: &dyn Fn([f64; 3]) -> [f64; 3]| {
        let name = |name: &str| {
            if is_labelled { name.to_owned() } else { format!("Unlabeled {}", name.replace(['r', 'c'], "7")) }
        };
        let turned = take.iter().map(|(time, label, at)| (*time, name(label), turn(*at)));
        yarnfit::starter_scene(&recording(turned), [0.4, 0.6], 0.0432, &Default::default())
    };
    type Turn = fn([f64; 3]) -> [f64; 3];
    let turns: [(&str, Turn); 6] = [
        ("z", |at| at),
        ("-z", |[x, y, z]| [x, -y, -z]),
        ("y", |[x, y, z]| [x, z, -y]),
        ("-y", |[x, y, z]| [x, -z, y]),
        ("x", |[x, y, z]| [z, y, -x]),
        ("-x", |[x, y, z]| [-z, y, x]),
    ];
    for (up, turn) in turns {
        [true, false].into_iter().for_each(|is_labelled| {
            assert_mentions(starter(is_labelled, &turn).unwrap(), &[&format!("up = \"{up}\"")])
        });
    }
    let askew = nalgebra::Rotation3::rotation_between(&nalgebra::Vector3::z(), &[1.0; 3].into()).unwrap();
    assert_mentions(
        starter(true, &|at| (askew * nalgebra::Vector3::from(at)).into()).unwrap_err(),
        &["which is up?", "--up"],
    );
}
