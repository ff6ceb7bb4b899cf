//! Other people's recordings, which cannot be shipped. `docs/development.md` lists them.

use crate::support::*;
use std::collections::BTreeMap;
use std::path::PathBuf;
use yarnfit::{FitOptions, Recording, Scene};

pub fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("YARNFIT_DATA").expect("set YARNFIT_DATA to the folder of recordings")).join(name)
}

#[test]
#[ignore = "needs YARNFIT_DATA"]
fn real_exports_read_as_other_readers_have_them() {
    let rows: Vec<_> = csv::Reader::from_path(data("formats/expected.csv")).unwrap().into_records().flatten().collect();
    assert!(rows.len() >= 15);
    for row in rows {
        let recording = Recording::load(data("formats").join(&row[0])).unwrap();
        let (summary, number) = (recording.summary(), |column: usize| row[column].parse::<f64>().ok());
        let counts = [summary.frames, summary.markers, summary.missing].map(|count| Some(count as f64));
        assert_eq!(counts, [2, 3, 6].map(number), "{}", &row[0]);
        assert_eq!(summary.rate.map(|rate| (rate * 1e4).round() / 1e4), number(4), "{}", &row[0]);
        assert_eq!(summary.unit.map(|unit| unit.to_string()).unwrap_or_default(), &row[5], "{}", &row[0]);
        let first = seen(&recording).into_iter().find(|sample| sample.1 == summary.names[0]).unwrap().2;
        assert!(distance(first, [7, 8, 9].map(|column| number(column).unwrap())) < 1e-4, "{}: {first:?}", &row[0]);
    }
}

#[test]
#[ignore = "needs YARNFIT_DATA"]
fn the_run_that_gong_et_al_published_is_near() {
    let mut published = seen(&Recording::load(data("recordings/gong-5x5.csv")).unwrap());
    published.retain(|sample| sample.0 < 0.0505);
    assert!(relative_error(&simulated(&case("wind-5")), &published) < 0.08);
}

/// The RMS error in depth (m) from when the tool moves, with both sides counted from their rest.
fn depth_error(take: &Recording, prediction: &Recording, left_out: &[&str]) -> f64 {
    let tracks = |recording| {
        let mut tracks = BTreeMap::<String, Vec<_>>::new();
        seen(recording).into_iter().for_each(|(time, name, at)| tracks.entry(name).or_default().push((time, at)));
        tracks
    };
    let (mut recorded, predicted, mut squares) = (tracks(take), tracks(prediction), Vec::new());
    let tool = recorded.remove("tool").unwrap();
    let start = tool.iter().find(|(_, at)| distance(*at, tool[0].1) > 0.003).unwrap().0;
    for (name, track) in recorded.iter().filter(|(name, _)| !left_out.contains(&name.as_str())) {
        let mut rest: Vec<f64> = track.iter().filter(|(time, _)| *time < start - 0.1).map(|(_, at)| at[1]).collect();
        rest.sort_by(f64::total_cmp);
        let (rest, model) = ((rest[rest.len() / 2] + rest[(rest.len() - 1) / 2]) / 2.0, &predicted[name]);
        for (time, at) in track.iter().filter(|(time, _)| *time > start) {
            let depth = model.iter().find(|(other, _)| other == time).unwrap().1[1];
            squares.push((at[1] - rest - (depth - model[0].1[1])).powi(2));
        }
    }
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

#[test]
#[ignore = "needs YARNFIT_DATA"]
fn a_real_cloth_that_is_fitted_to_four_swings_predicts_four_others() {
    let takes = |repeat: u8| {
        [30, 60, 90, 120].map(|range| Recording::load(data(&format!("recordings/swing{range}-{repeat}.csv"))).unwrap())
    };
    let mut options = FitOptions::default();
    options.quick = true;
    let fit = yarnfit::fit(&Scene::load(data("recordings/swing.toml")).unwrap(), &takes(1), &options).unwrap();
    let errors = takes(2).map(|take| depth_error(&take, &yarnfit::predict(&fit.scene, &take).unwrap(), &[]));
    println!("errors in depth (m): {errors:.4?}");
    assert!(errors.iter().sum::<f64>() / 4.0 <= 0.0165);
    let realtime = solved_by("realtime", &fit.scene);
    let handed_over = takes(2).map(|take| depth_error(&take, &yarnfit::predict(&realtime, &take).unwrap(), &[]));
    println!("with `realtime`, and no refit: {handed_over:.4?}");
    assert!(handed_over.iter().zip(errors).all(|(ours, yarn)| (ours - yarn).abs() < 0.002));

    let observed = ["r3c1", "r3c6", "r5c3", "r5c6", "r6c1", "r7c0", "r7c4", "r7c7"];
    for take in takes(2) {
        let tracked = yarnfit::track(&realtime, &take, &observed, &Default::default()).unwrap();
        let [with, without] = [tracked, yarnfit::predict(&realtime, &take).unwrap()]
            .map(|prediction| depth_error(&take, &prediction, &observed));
        println!("the other 56 markers: {with:.4} m with 8 observed, {without:.4} m without");
        assert!(with < without);
    }
}
