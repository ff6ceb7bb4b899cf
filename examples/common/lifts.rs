//! How near a scene comes to the last cloud of a real lift, by a measure that shares no code with the fit.

use std::path::Path;
use yarnfit::{Recording, Result, Scene};

/// The cloth is sampled at so many places each way, about a millimetre apart.
const PLACES: usize = 250;

/// The points of a binary PLY that has only x, y and z.
pub fn points_of(file: &Path) -> Vec<[f64; 3]> {
    let bytes = std::fs::read(file).expect("the cloud can be read");
    let start = bytes.windows(11).position(|word| word == b"end_header\n").expect("it is a PLY") + 11;
    let numbers: Vec<f64> = bytes[start..].as_chunks().0.iter().map(|&four| f32::from_le_bytes(four).into()).collect();
    numbers.as_chunks().0.to_vec()
}

/// The place at some shares of the width and the height of a grid with these `nodes` in so many `columns`.
pub fn place(nodes: &[[f64; 3]], columns: usize, shares: [f64; 2]) -> [f64; 3] {
    let [(column, across), (row, down)] =
        [(shares[0], columns), (shares[1], nodes.len() / columns)].map(|(share, count)| {
            let cell = ((share * (count - 1) as f64) as usize).min(count - 2);
            (cell, share * (count - 1) as f64 - cell as f64)
        });
    let in_row = |row: usize, axis: usize| {
        nodes[row * columns + column][axis] * (1.0 - across) + nodes[row * columns + column + 1][axis] * across
    };
    [0, 1, 2].map(|axis| in_row(row, axis) * (1.0 - down) + in_row(row + 1, axis) * down)
}

/// The median distance (m) from the last cloud in a `folder` to the cloth that a scene predicts: at its end, and frozen as it starts.
pub fn last_errors(scene: &Scene, folder: &Path) -> Result<[f64; 2]> {
    let prediction = yarnfit::predict(scene, &Recording::load(folder)?)?;
    let (cloud, [columns, rows]) = (points_of(&folder.join("024.ply")), scene.grid());
    let mut samples: Vec<_> = prediction.samples().collect();
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let nodes: Vec<[f64; 3]> = samples.into_iter().filter_map(|(.., position)| position).collect();
    Ok([&nodes[nodes.len() - columns * rows..], &nodes[..columns * rows]].map(|nodes| {
        let shares = (0..PLACES * PLACES)
            .map(|index| [index % PLACES, index / PLACES].map(|at| at as f64 / (PLACES - 1) as f64));
        let cloth: Vec<_> = shares.map(|shares| place(nodes, columns, shares)).collect();
        let nearest = |point: &[f64; 3]| {
            cloth
                .iter()
                .map(|at| (0..3).map(|axis| (at[axis] - point[axis]).powi(2)).sum())
                .fold(f64::MAX, f64::min)
                .sqrt()
        };
        let mut distances: Vec<f64> = cloud.iter().map(nearest).collect();
        distances.sort_by(f64::total_cmp);
        distances[distances.len() / 2]
    }))
}
