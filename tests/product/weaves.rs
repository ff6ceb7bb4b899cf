//! Weaves from names, drafts and pictures, and what they do to the cloth.

use crate::external_data::data;
use crate::support::*;
use yarnfit::{Bitmap, Draft, PatternOptions, Result, Scene};

fn twill() -> String {
    std::fs::read_to_string(fixture("drafts/twill.wif")).unwrap()
}

fn read(bytes: impl AsRef<[u8]>) -> Result<Draft> {
    Draft::load(Folder::new().write("draft.wif", bytes))
}

#[test]
fn names_give_their_repeats() {
    let rows = |name: &str| Draft::load(name).unwrap().rows();
    assert_eq!(rows("twill 3/1"), ["1110", "1101", "1011", "0111"]);
    assert_eq!(rows("Basket"), ["0011", "0011", "1100", "1100"]);
    assert_eq!(rows("satin"), ["01111", "11011", "11110", "10111", "11101"]);
    assert_eq!((rows("twill 2/2"), rows("satin 4/1")), (rows("twill"), rows("satin")));
    assert_eq!(rows("herringbone")[..2], ["1100110011001100", "1001100101100110"]);
    for (name, cure) in
        [("twil", "`twill`"), ("twill 3", "twill 3/1"), ("satin 6", "5 shafts"), ("basket 0", "above 0")]
    {
        assert_mentions(Draft::load(name).unwrap_err(), &[cure]);
    }
}

#[test]
fn a_draft_reads_alike_however_it_was_saved_and_woven() {
    let (text, expected) = (twill(), Draft::load("twill").unwrap().rows());
    let lift_plan = text[..text.find("[TREADLING]").unwrap()].replace("[TIEUP]", "[LIFTPLAN]");
    let latin_1 = [text.as_bytes(), b"[TEXT]\nTitle=K\xf6per\n"].concat();
    for bytes in
        [text.to_lowercase().into(), text.to_uppercase().replace('\n', "\r\n").into(), lift_plan.into(), latin_1]
    {
        assert_eq!(read(bytes).unwrap().rows(), expected);
    }
    assert_eq!(read(text.replace("Shed=true", "Shed=no")).unwrap().rows(), ["0011", "0110", "1100", "1001"]);
    assert_mentions(
        read(text.replace("2=2\n3=3\n4=4\n[TIEUP]", "3=3\n4=4\n[TIEUP]")).unwrap().warnings().concat(),
        &["warp 2,", "never interlaces"],
    );
}

#[test]
fn a_broken_draft_names_its_section_and_line() {
    for (good, bad, words) in [
        ("[THREADING]\n1=1", "[THREADING]\n1=x", ["line 26", "[THREADING]"]),
        ("2=1,4", "2=1,5", ["line 32", "Shafts=4"]),
        ("Shed=true", "Shed=up", ["line 7", "[WEAVING]"]),
        ("[TIEUP]", "[NOTES]", ["draft.wif", "no [TIEUP]"]),
        ("Threads=4\nUnits=c", "Threads=999999999\nUnits=c", ["[WARP]", "25 million"]),
    ] {
        assert_mentions(read(twill().replace(good, bad)).unwrap_err(), &words);
    }
}

#[test]
fn a_material_takes_its_weave_spacing_and_colours_from_a_draft_beside_it() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("cloths")).unwrap();
    folder.write("cloths/twill.wif", twill());
    folder.write(
        "cloths/wool.toml",
        "weave = 'twill.wif'\nfabric = { weight = 200, stretch = 1000, bend = 1e-4, shear = 20 }",
    );
    let scene = Scene::load(folder.write("scene.toml", "material = 'cloths/wool.toml'\ncloth.yarns = [4, 4]")).unwrap();
    let saved = Scene::from_toml(&scene.to_toml()).unwrap();
    assert_within(saved.sheet().threads_per_cm[1], 1.0 / (0.04 * 2.54), 1e-12);
    assert_mentions(saved.material_to_toml(), &["\"1100\", \"1001\"", "[0, 0, 255], [255, 255, 0], [0, 0, 255]"]);
    let printed: serde_json::Value =
        folder.run("weave cloths/twill.wif --json --out twill.png", 0).results.parse().unwrap();
    assert_eq!((&printed["warps"], &printed["rows"][1]), (&4.into(), &"1001".into()));
    let picture = image::open(folder.path("twill.png")).unwrap().into_rgb8();
    assert!(picture.get_pixel(16, 16)[2] > 200 && picture.get_pixel(112, 16)[0] > 200);
}

/// The angle (degrees) by which a swatch of one yarn in some weave is sheared, under a pull along its diagonal.
fn lean(weave: &str) -> f64 {
    let scene = case("wind-5").with(&[
        "cloth={size=[0.1,0.1], grid=[2,2]}",
        "grip=[{nodes=[[0,0]]}]",
        "air={}",
        "gravity=[0,0,0]",
        "material.damping=0.2",
        "time={frame=0.1, frames=60, substeps=4}",
        "force=[{node=[1,1], keys=[[0,0,0,0],[2,1,0,-1],[9,1,0,-1]]}]",
        &format!("material.weave={weave:?}"),
    ]);
    let nodes = last_frame(&scene.unwrap());
    90.0 - 2.0 * distance(nodes[1], nodes[2]).atan2(distance(nodes[0], nodes[3])).to_degrees()
}

#[test]
fn the_more_a_weave_interlaces_the_less_it_shears() {
    // All corners of a plain weave jam, a quarter of a twill's, and a fifth of a satin's.
    let [plain, twill, satin] = ["plain", "twill", "satin"].map(lean);
    assert!(plain + 1.0 < twill && twill + 0.1 < satin, "{plain}, {twill}, {satin}");
}

#[test]
fn a_generated_bitmap_serves_as_a_weave() -> Result<()> {
    let (folder, bitmap) = (Folder::new(), Bitmap::sample("loose")?.generate([24, 20], &PatternOptions::default())?);
    bitmap.save(folder.path("loose.png"))?;
    let rows = Draft::load(folder.path("loose.png"))?.rows();
    assert!(
        rows.iter()
            .zip(bitmap.rows())
            .all(|(digits, flags)| digits.chars().map(|digit| digit == '1').eq(flags.iter().copied()))
    );
    assert!(lean(folder.path("loose.png").to_str().unwrap()) > lean("plain") + 1.0);
    Ok(())
}

#[test]
fn a_picture_of_cloth_is_not_taken_for_a_drawdown() {
    let folder = Folder::new();
    folder.run("weave herringbone --out drawn.png", 0);
    assert_mentions(folder.run("weave drawn.png", 2).messages, &["drawn.png", "pixel for each crossing"]);
}

#[test]
#[ignore = "needs YARNFIT_DATA"]
fn real_drafts_read_as_another_reader_has_them() {
    let rows: Vec<_> =
        csv::Reader::from_path(data("formats/expected-wif.csv")).unwrap().into_records().flatten().collect();
    assert!(rows.len() >= 5);
    for row in rows {
        let draft = Draft::load(data("formats").join(&row[0])).unwrap();
        let found = [draft.size()[0], draft.size()[1], draft.rows().concat().matches('1').count()];
        assert_eq!(found, [1, 2, 3].map(|column| row[column].parse::<usize>().unwrap()), "{}", &row[0]);
    }
}
