//! Generated bitmaps, and relief on meshes.

use crate::support::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::collections::{BTreeMap, BTreeSet};
use yarnfit::{Bitmap, Cloth, PatternOptions, Relief, ReliefOptions};

const SAMPLES: [&str; 3] = ["loose", "grid", "diamond"];
const CUBE: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nv 0 0 1\nv 1 0 1\nv 0 1 1\nv 1 1 1\n\
                    f 1 5 7 3\nf 2 4 8 6\nf 1 2 6 5\nf 3 7 8 4\nf 1 3 4\nf 1 4 2\nf 5 6 8\nf 5 8 7\n";

/// The share of each 3 × 3 window.
fn windows(bitmap: &Bitmap, wraps: bool) -> BTreeMap<Vec<bool>, f64> {
    let (rows, [width, height]) = (bitmap.rows().collect::<Vec<_>>(), bitmap.size());
    let ([across, down], mut shares) =
        ([width, height].map(|side| if wraps { side } else { side - 2 }), BTreeMap::new());
    for index in 0..across * down {
        let window =
            (0..9).map(|pixel| rows[(index / across + pixel / 3) % height][(index % across + pixel % 3) % width]);
        *shares.entry(window.collect()).or_default() += 1.0 / (across * down) as f64;
    }
    shares
}

fn drawn(width: usize, pixels: &[bool]) -> Bitmap {
    let (folder, height) = (Folder::new(), pixels.len() / width);
    let pixel =
        |x: u32, y: u32| image::Rgba(if pixels[y as usize * width + x as usize] { [200, 30, 30, 255] } else { [0; 4] });
    image::RgbaImage::from_fn(width as u32, height as u32, pixel).save(folder.path("sample.png")).unwrap();
    Bitmap::load(folder.path("sample.png")).unwrap()
}

fn with_seed(seed: u64, tiles: bool) -> PatternOptions {
    let mut options = PatternOptions::default();
    (options.seed, options.tiles) = (seed, tiles);
    options
}

fn corrugated(obj: &str, sample: &Bitmap, levels: u32, seed: u64) -> yarnfit::Result<Relief> {
    let mut options = ReliefOptions::default();
    (options.levels, options.pattern) = (levels, with_seed(seed, false));
    Relief::of_mesh(Folder::new().write("mesh.obj", obj), sample, &options)
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_window_of_an_output_is_in_its_sample_and_a_seed_gives_one_result(
        pixels in prop::collection::vec(any::<bool>(), 30), size in [3usize..40, 3..40], seed: u64,
    ) {
        let sample = drawn(6, &pixels);
        prop_assert!(sample.rows().flatten().eq(&pixels));
        let output = sample.generate(size, &with_seed(seed, false)).unwrap();
        prop_assert!(output.size() == size && windows(&output, false).keys().all(|window| windows(&sample, true).contains_key(window)));
        prop_assert_eq!(sample.generate(size, &with_seed(seed, false)).unwrap(), output);
    }

    #[test]
    fn an_output_that_tiles_has_such_windows_across_its_sides_too(sample in 0..3usize, repeats in [1usize..4, 1..4], seed: u64) {
        let sample = Bitmap::sample(SAMPLES[sample]).unwrap();
        let (output, known) = (sample.generate(repeats.map(|count| count * sample.size()[0]), &with_seed(seed, true)).unwrap(), windows(&sample, true));
        prop_assert!(windows(&output, true).keys().all(|window| known.contains_key(window)));
    }

    #[test]
    fn a_closed_mesh_stays_closed_with_its_edges_in_place(sample in 0..3usize, levels in 0..6u32, seed: u64) {
        let relief = corrugated(CUBE, &Bitmap::sample(SAMPLES[sample]).unwrap(), levels, seed).unwrap();
        let sides: Vec<[u32; 2]> = relief.triangles().iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
        let distinct: BTreeSet<_> = sides.iter().collect();
        prop_assert!(distinct.len() == sides.len() && sides.iter().all(|&[a, b]| distinct.contains(&[b, a])));
        prop_assert_eq!(relief.vertices().len() + relief.triangles().len(), sides.len() / 2 + 2);
        // The sides that lie exactly on the cube's twelve edges cover all of them, once each way.
        let on_an_edge = |[a, b]: &[[f64; 3]; 2]| (0..3).filter(|&axis| a[axis] == b[axis] && [0.0, 1.0].contains(&a[axis])).count() == 2;
        let ends = sides.iter().map(|side| side.map(|vertex| relief.vertices()[vertex as usize].map(f64::from)));
        prop_assert_eq!(ends.filter(on_an_edge).map(|[a, b]| distance(a, b)).sum::<f64>(), 24.0);
    }
}

#[test]
fn an_output_has_about_the_frequencies_of_its_sample_and_differs_by_seed() {
    for name in SAMPLES {
        let sample = Bitmap::sample(name).unwrap();
        let [output, other] = [1, 2].map(|seed| sample.generate([192; 2], &with_seed(seed, false)).unwrap());
        let found = windows(&output, false);
        let moved: f64 = windows(&sample, true)
            .iter()
            .map(|(window, share)| (share - found.get(window).unwrap_or(&0.0)).abs() / 2.0)
            .sum();
        assert!(moved < 0.15 && output != other, "{name}: {moved}");
    }
}

#[test]
fn what_cannot_be_made_is_refused() {
    let stripes = drawn(2, &[true, false]);
    assert_mentions(
        stripes.generate([33, 32], &with_seed(0, true)).unwrap_err(),
        &["no tiling of 33 × 32", "multiple"],
    );
    assert_mentions(stripes.generate([0, 9], &with_seed(0, false)).unwrap_err(), &["size"]);
    assert_mentions(corrugated(CUBE, &stripes, 40, 0).unwrap_err(), &["20 million", "allows 10"]);
    assert_mentions(Bitmap::load(Folder::new().write("photo.png", "JFIF")).unwrap_err(), &["photo.png", "PNG"]);
}

#[test]
fn vertices_that_add_nothing_are_left_out() {
    assert_eq!(corrugated(CUBE, &drawn(1, &[false]), 6, 0).unwrap().vertices().len(), 8);
    let square = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3 4";
    let raised = corrugated(square, &drawn(1, &[true]), 6, 0).unwrap();
    assert!(raised.vertices().len() < 65 * 65 / 3);
    let is_in_place =
        |&[x, y, z]: &[f32; 3]| z == if [x, y].iter().any(|side| [0.0, 1.0].contains(side)) { 0.0 } else { 1.0 / 64.0 };
    assert!(raised.vertices().iter().all(is_in_place));
}

#[test]
fn relief_turns_with_the_cloth_that_it_rides_on() -> yarnfit::Result<()> {
    let mut relief = Relief::of_scene(&pendulum(), &Bitmap::sample("diamond")?, &ReliefOptions::default())?;
    let (at_rest, turn) = (relief.vertices().to_vec(), |&[x, y, z]: &[f32; 3]| [y + 1.0, z, x]);
    let turned: Vec<_> = Cloth::new(&pendulum())?.vertices().iter().map(turn).collect();
    assert_eq!(allocation_counter::measure(|| relief.ride(&turned).unwrap()).count_total, 0);
    let has_turned =
        |(rest, now): (&[f32; 3], &[f32; 3])| distance(turn(rest).map(f64::from), now.map(f64::from)) < 1e-6;
    assert!(at_rest.len() > 500 && at_rest.iter().zip(relief.vertices()).all(has_turned));
    assert_mentions(relief.ride(&turned[1..]).unwrap_err(), &["16 nodes"]);
    Ok(())
}

#[test]
fn the_commands_write_meshes_and_bitmaps() {
    let folder = Folder::new();
    folder.write("cube.obj", CUBE);
    folder.write("scene.toml", pendulum().to_toml());
    folder.run("pattern diamond --size 24x36 --tile --out bitmap.png", 0);
    assert_eq!(Bitmap::load(folder.path("bitmap.png")).unwrap().size(), [24, 36]);
    folder.run("corrugate cube.obj --sample bitmap.png --out rough.obj", 0);
    folder.run("corrugate rough.obj --sample grid --levels 0 --out rough.glb", 0);
    assert!(std::fs::read(folder.path("rough.glb")).unwrap().starts_with(b"glTF"));
    folder.run(
        "simulate scene.toml --solver realtime --set time.substeps=30 --set time.frames=2 --relief grid --out frames",
        0,
    );
    assert!(folder.read("frames/frame_0002.obj").matches("\nv ").count() > 500);
    assert_mentions(folder.run("corrugate cube.obj --sample grid --out cube.obj", 2).messages, &["would replace"]);
}

#[test]
fn a_face_with_a_hollow_keeps_its_outline_and_one_that_is_wound_the_wrong_way_is_raised_like_the_rest() {
    let (fibre, corners) =
        (drawn(3, &[true; 9]), "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 0 -1 0\nv 2 -1 0\n");
    let relief = corrugated(&format!("{corners}f 1 8 7 6\nf 1 2 3 4 5 6"), &fibre, 3, 0).unwrap();
    let area = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| relief.vertices()[vertex as usize].map(f64::from));
        ((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])) / 2.0
    };
    assert!(relief.triangles().iter().all(|triangle| area(triangle) >= 0.0));
    assert_within(relief.triangles().iter().map(area).sum(), 5.0, 1e-5);
    assert!(relief.vertices().iter().all(|vertex| vertex[2] >= 0.0));
    assert!(relief.vertices().iter().any(|vertex| vertex[1] < 0.0 && vertex[2] > 0.0));
}
