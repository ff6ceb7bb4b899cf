//! Stills, animations and glTF.

use crate::support::*;
use image::AnimationDecoder;

#[test]
fn a_blend_shows_both_its_colours_and_moves() {
    let (folder, trajectory) = (
        Folder::new(),
        yarnfit::simulate(&case("wind-5").with(&["time={frame=0.005, frames=6, substeps=4}"]).unwrap()).unwrap(),
    );
    trajectory.save_png(folder.path("last.png")).unwrap();
    let still = image::open(folder.path("last.png")).unwrap().into_rgb8();
    let share = |more: usize, less: usize| {
        still.pixels().filter(|pixel| pixel[more] > pixel[less].saturating_add(40)).count() as f64 / (1200.0 * 900.0)
    };
    assert!(share(0, 2) > 0.05 && share(2, 0) > 0.05);

    trajectory.save_gif(folder.path("run.gif")).unwrap();
    let file = std::io::BufReader::new(std::fs::File::open(folder.path("run.gif")).unwrap());
    let frames = image::codecs::gif::GifDecoder::new(file).unwrap().into_frames().collect_frames().unwrap();
    assert!(frames.len() == 7 && frames[0].buffer() != frames[6].buffer());
    // The corner of both is the sky.
    assert_eq!(frames[6].buffer().get_pixel(0, 0).0[..3], still.get_pixel(0, 0).0);
}

#[test]
fn the_last_morph_target_of_a_glb_gives_the_last_frame_with_y_up() {
    let (folder, scene) = (
        Folder::new(),
        pendulum().with(&["time.frames=5", "obstacle=[{sphere={center=[0,0,-1], radius=0.1}}]"]).unwrap(),
    );
    folder.write("scene.toml", scene.to_toml());
    folder.run("simulate scene.toml --out run.glb", 0);
    let bytes = std::fs::read(folder.path("run.glb")).unwrap();
    let word = |at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    assert_eq!((&bytes[..4], word(8) as usize), (&b"glTF"[..], bytes.len()));
    let file: serde_json::Value = serde_json::from_slice(&bytes[20..][..word(12) as usize]).unwrap();
    let last_node = |accessor: &serde_json::Value| {
        let view = &file["bufferViews"]
            [file["accessors"][accessor.as_u64().unwrap() as usize]["bufferView"].as_u64().unwrap() as usize];
        [0, 1, 2].map(|axis| {
            f32::from_bits(word(
                28 + word(12) as usize + view["byteOffset"].as_u64().unwrap() as usize + 4 * (45 + axis),
            ))
        })
    };
    let cloth = &file["meshes"][0]["primitives"][0];
    let (start, change, [x, y, z]) = (
        last_node(&cloth["attributes"]["POSITION"]),
        last_node(&cloth["targets"][4]["POSITION"]),
        last_frame(&scene)[15],
    );
    assert!(distance([0, 1, 2].map(|axis| f64::from(start[axis] + change[axis])), [x, z, -y]) < 1e-6);
    assert_eq!(
        (file["meshes"].as_array().unwrap().len(), file["animations"][0]["channels"].as_array().unwrap().len()),
        (2, 1)
    );
}
