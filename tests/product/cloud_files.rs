//! Folders of point clouds, as cameras and their libraries write them.

use crate::support::*;
use image::{ImageBuffer, Luma};
use yarnfit::{Conversion, Recording, Summary};

const POINT: [f32; 3] = [0.25, -0.5, 1.5];

fn rows(points: &[[f32; 3]], row: impl Fn([f32; 3]) -> Vec<u8>) -> Vec<u8> {
    points.iter().copied().flat_map(row).collect()
}

fn little(point: [f32; 3]) -> Vec<u8> {
    point.map(f32::to_le_bytes).concat()
}

fn ply(format: &str, count: usize, properties: &str, data: Vec<u8>) -> Vec<u8> {
    let properties: String = properties.split(", ").map(|property| format!("property {property}\n")).collect();
    let faces = "element face 0\nproperty list uchar int vertex_indices";
    let header =
        format!("ply\nformat {format} 1.0\ncomment a test\nelement vertex {count}\n{properties}{faces}\nend_header\n");
    [header.into_bytes(), data].concat()
}

pub fn plain_ply(points: &[[f32; 3]]) -> Vec<u8> {
    ply("binary_little_endian", points.len(), "float x, float y, float z", rows(points, little))
}

/// An organised cloud of one column, with a colour after each point.
fn pcd(format: &str, count: usize, data: Vec<u8>) -> Vec<u8> {
    let fields = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1";
    let shape = format!("WIDTH 1\nHEIGHT {count}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}");
    [format!("# .PCD v0.7\nVERSION 0.7\n{fields}\n{shape}\nDATA {format}\n").into_bytes(), data].concat()
}

fn npy(kind: &str, count: usize, data: Vec<u8>) -> Vec<u8> {
    let header = format!("{:117}\n", format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({count}, 3), }}"));
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), &data].concat()
}

/// The same points in each format, with its extension.
pub fn files(points: &[[f32; 3]]) -> Vec<(&'static str, Vec<u8>)> {
    let count = points.len();
    let text = |tail: &'static str| rows(points, move |[x, y, z]| format!("{x} {y} {z} {tail}").into_bytes());
    let coloured = "float x, float y, float z, uchar red, uchar green, uchar blue";
    let with_normal =
        |point: [f32; 3]| [vec![0; 4], point.map(|value| f64::from(value).to_be_bytes()).concat()].concat();
    let by_fields: Vec<u8> = (0..3)
        .flat_map(|axis| points.iter().flat_map(move |at| at[axis].to_le_bytes()))
        .chain(vec![0; 4 * count])
        .collect();
    // LZF may leave runs of up to 32 bytes as they are.
    let packed: Vec<u8> = by_fields.chunks(32).flat_map(|run| [&[run.len() as u8 - 1], run].concat()).collect();
    let sizes = [packed.len(), by_fields.len()].map(|size| (size as u32).to_le_bytes()).concat();
    vec![
        ("ply", plain_ply(points)),
        ("ply", ply("ascii", count, coloured, text("255 0 9\r\n"))),
        ("ply", ply("binary_big_endian", count, "float nx, double x, double y, double z", rows(points, with_normal))),
        ("pcd", pcd("ascii", count, text("4808000\n"))),
        ("pcd", pcd("binary", count, rows(points, |point| [little(point), vec![7; 4]].concat()))),
        ("pcd", pcd("binary_compressed", count, [sizes, packed].concat())),
        ("npy", npy("<f4", count, rows(points, little))),
        ("npy", npy("<f8", count, rows(points, |point| point.map(|value| f64::from(value).to_le_bytes()).concat()))),
    ]
}

fn load(folder: &Folder) -> yarnfit::Result<Recording> {
    Recording::load(folder.path(""))
}

fn with_frames(numbers: impl IntoIterator<Item = usize>) -> Folder {
    let folder = Folder::new();
    numbers.into_iter().for_each(|number| drop(folder.write(&format!("cloud{number}.ply"), plain_ply(&[POINT]))));
    folder
}

#[test]
fn every_format_gives_its_points_without_those_that_were_not_measured() {
    for (index, (extension, bytes)) in files(&[POINT, [f32::NAN; 3], POINT, [0.0; 3]]).into_iter().enumerate() {
        let folder = Folder::new();
        folder.write(&format!("0.{extension}"), bytes);
        let Summary { points, bounds, .. } = load(&folder).unwrap().summary();
        assert_eq!((points, bounds), (Some([2; 3]), Some([POINT.map(f64::from); 2])), "format {index}");
    }
}

#[test]
fn a_depth_picture_is_unprojected_through_its_mask_and_its_pose() {
    let folder = Folder::new();
    ImageBuffer::from_pixel(8, 6, Luma([2000u16])).save(folder.path("depth_0.png")).unwrap();
    assert_mentions(load(&folder).unwrap_err(), &["intrinsics.json", "fx"]);
    folder.write("intrinsics.json", r#"{"fx": 10, "fy": 20, "ppx": 4, "ppy": 3}"#);
    let summary = load(&folder).unwrap().summary();
    assert_eq!((summary.points, summary.up), (Some([48; 3]), Some(yarnfit::Axis::MinusY)));

    ImageBuffer::from_fn(8, 6, |x, y| Luma([255 * u8::from((x, y) == (6, 1))]))
        .save(folder.path("mask_0.png"))
        .unwrap();
    let place = || load(&folder).unwrap().summary().bounds.unwrap()[0];
    assert!(distance(place(), [0.4, -0.2, 2.0]) < 1e-6);
    let with_scale = |scale: &str| {
        folder
            .write("intrinsics.json", format!(r#"{{"fx": "10", "fy": 20, "cx": 4, "cy": 3, "depth_scale": {scale}}}"#))
    };
    with_scale(r#""0.0005""#);
    assert!(distance(place(), [0.2, -0.1, 1.0]) < 1e-6);
    with_scale(r#""fine""#);
    assert_mentions(load(&folder).unwrap_err(), &["intrinsics.json", "depth_scale"]);
    let pose = "[[1, 0, 0, 0], [0, 0, 1, -3], [0, -1, 0, 1], [0, 0, 0, 1]]";
    let by_columns = "[10, 0, 0, 0, 20, 0, 4, 3, 1]";
    folder.write(
        "intrinsics.json",
        format!(r#"{{"intrinsic_matrix": {by_columns}, "depth_scale": 2000, "pose": {pose}}}"#),
    );
    assert!(distance(place(), [0.2, -2.0, 1.1]) < 1e-6);
    folder.write("intrinsics.json", r#"{"fx": 10, "fy": 20, "cx": 4, "cy": 3, "width": 640, "height": 480}"#);
    assert_mentions(load(&folder).unwrap_err(), &["depth_0.png", "8 × 6", "640 × 480"]);
}

#[test]
fn a_missing_an_empty_and_a_cut_frame_are_named_and_the_others_keep_their_times() {
    let folder = with_frames([1, 2, 3, 5, 9, 10, 11]);
    folder.write("cloud2.ply", "");
    folder.write("cloud3.ply", plain_ply(&[]));
    folder.write("cloud9.ply", plain_ply(&[POINT; 9]).split_last_chunk::<20>().unwrap().0);
    let printed = folder.run("inspect . --json", 0);
    assert_mentions(
        &printed.json()["warnings"],
        &["missing after cloud3.ply", "cloud2.ply", "cloud3.ply", "cut short"],
    );
    assert_eq!(printed.json()["missing"], 7);
    assert_mentions(folder.run("inspect .", 0).results, &["PLY clouds", "frames   7", "x 0.250 to 0.250"]);
    assert_mentions(folder.run("inspect cloud1.ply", 2).messages, &["one point cloud", "folder"]);
    assert_mentions(folder.run("convert . out.csv --rate 10", 2).messages, &["point clouds"]);
}

#[test]
fn times_come_by_order_by_number_or_by_name() {
    let folder = with_frames([8, 9, 10]);
    for times in [
        "time\n0\n0.05\n0.1\n",
        "0,00\n0,05\n0,10\n",
        "frame,time\n-,ms\n8,50\n9,100\n10,150\n",
        "frame;time (ms)\n7;1\n8;50\n9;100\n10;150\n",
        "file,stamp\ncloud10.ply,3.1\ncloud9.ply,3.05\ncloud8.ply,3.0\n",
    ] {
        folder.write("times.csv", times);
        assert_within(load(&folder).unwrap().summary().rate.unwrap(), 20.0, 1e-6);
    }
    for (times, words) in [("time\n0\n0.1\n", "2 times for 3 clouds"), ("time\n0\n0.2\n0.1\n", "rise")] {
        folder.write("times.csv", times);
        assert_mentions(load(&folder).unwrap_err(), &["times.csv", words]);
    }
}

#[test]
fn a_box_and_a_table_are_cropped_away() -> yarnfit::Result<()> {
    let points = vec![[0.1, 0.1, 0.5], [0.1, 0.1, 0.01], [3.0, 0.1, 0.5]];
    let mut conversion = Conversion::default();
    (conversion.within, conversion.table) = (Some([[-1.0; 3], [1.0; 3]]), Some(0.02));
    let cropped = Recording::from_clouds("take", [(0.0, points.clone())], None)?.converted(&conversion)?;
    assert!(cropped.summary().bounds.unwrap().iter().all(|&corner| distance(corner, points[0]) < 1e-6));
    let backwards = Recording::from_clouds("take", [(1.0, points.clone()), (0.0, points)], None);
    assert_mentions(backwards.unwrap_err(), &["rise"]);
    Ok(())
}
