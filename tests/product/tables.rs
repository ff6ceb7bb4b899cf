//! Headings, times and heads of tables, as people and their programs write them.

use crate::formats::Capture;
use crate::support::*;
use yarnfit::{Recording, Summary, Unit};

fn read(text: &str) -> Recording {
    Recording::from_bytes("take", text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refusal(text: &str) -> String {
    Recording::from_bytes("take", text.as_bytes()).unwrap_err().to_string()
}

fn summary_of(name: &str) -> Summary {
    Recording::load(fixture("trouble").join(name)).unwrap().summary()
}

/// One row under `headings`, whose cells count from 1 after the time.
fn with_a_row(headings: &[String]) -> Recording {
    let cells: Vec<String> = (1..=headings.len()).map(|cell| cell.to_string()).collect();
    read(&format!("time,{}\n0,{}\n", headings.join(","), cells.join(",")))
}

fn axes(pattern: &str) -> [String; 3] {
    ["x", "y", "z"].map(|axis| pattern.replace('@', axis).replace('*', &axis.to_uppercase()))
}

#[test]
fn tables_from_scripts_and_loggers_hold_the_same_three_markers() {
    let expected = seen(&Recording::load(fixture("trouble/tables/posx.csv")).unwrap());
    assert_eq!(expected[5], (0.01, "tip".to_owned(), [0.326, 1.502, 1.15]));
    for name in ["clock.csv", "epoch_ms.csv", "meta_units.csv", "wide_br.csv", "wide_np.txt", "wide_vel.csv"] {
        let recording = Recording::load(fixture("trouble/tables").join(name)).unwrap();
        let summary = recording.summary();
        assert_eq!((summary.markers, summary.frames, summary.rate), (3, 5, Some(100.0)), "{name}");
        let samples = seen(&recording.converted(&Default::default()).unwrap());
        for (found, expected) in samples.iter().zip(&expected) {
            assert!(found.1 == expected.1 && distance(found.2, expected.2) < 1e-12, "{name}: {found:?}");
            assert!((found.0 - samples[0].0 - expected.0).abs() < 1e-6, "{name}: {found:?}");
        }
    }
}

#[test]
fn a_name_that_is_spelt_in_two_ways_is_pointed_out() {
    let warnings =
        |second: &str| read(&format!("time,marker,x,y,z\n0,tool,1,2,3\n0.1,{second},1,2,4\n")).summary().warnings;
    for slip in ["TOOL", "tool."] {
        assert_mentions(warnings(slip).join("\n"), &["`tool`", slip, "two markers"]);
    }
    assert!(warnings("tool2").is_empty());
}

#[test]
fn a_marker_is_found_however_its_headings_are_spelt() {
    let spellings = [
        "left_@",
        "left.*",
        "left *",
        "left*",
        "left@",
        "left:@",
        "left/@",
        "left-@",
        "left[@]",
        "left (*)",
        "left['@']",
        "@_left",
        "* left",
        "@left",
        "left_pos_@",
        "left.pose.position.@",
        "leftPos*",
        "pos_@_left",
        "Position * left",
        "left_p@",
        "left_@_mm",
        "left @ (mm)",
        "left[@] [mm]",
        "left @ in mm",
        "left_@/mm",
        "left_@_coord",
    ];
    for spelling in spellings {
        let recording = with_a_row(&[axes(spelling), axes(&spelling.replace("left", "apex"))].concat());
        let expected = [(0.0, "left".to_owned(), [1.0, 2.0, 3.0]), (0.0, "apex".to_owned(), [4.0, 5.0, 6.0])];
        assert_eq!(seen(&recording), expected, "{spelling}");
        assert_eq!(recording.summary().unit, spelling.contains("mm").then_some(Unit::Millimetre), "{spelling}");
    }
    assert_eq!(with_a_row(&[axes("a@"), axes("b@")].concat()).summary().names, ["a", "b"]);
    assert_eq!(with_a_row(&[axes("@1"), axes("@2")].concat()).summary().names, ["1", "2"]);
    for spelling in ["pos_@", "Position.*", "p@", "@_pos", "translation[@]", "marker_@", "* [m]", "world*"] {
        for marker in ["marker", "Marker Name", "point_id", "nodeIndex", "label"] {
            let text = format!("t,{marker},{},vx,vy,vz\n0,a,1,2,3,4,5,6\n", axes(spelling).join(","));
            assert_eq!(seen(&read(&text)), [(0.0, "a".to_owned(), [1.0, 2.0, 3.0])], "{text}");
        }
    }
}

#[test]
fn other_channels_are_named_and_left_out() {
    let cases = [
        ("c3d-angles-as-markers/take.c3d", 1, "`foldAngle`"),
        ("csv-angle-columns/take.csv", 2, "`hinge` (in deg)"),
        ("tables/wide_vel.csv", 3, "`left_v`"),
    ];
    for (name, markers, other) in cases {
        assert_eq!(summary_of(name).markers, markers, "{name}");
        assert_mentions(&summary_of(name).warnings[0], &["left out", other]);
    }
    let others = [
        "left_v@",
        "left_a@",
        "left_q@",
        "v@_left",
        "left_vel_@",
        "left.velocity.*",
        "left_@_dot",
        "left_@'",
        "leftAcc*",
        "left_@_err (mm)",
        "wrist_force_@",
        "hinge_@ (deg)",
        "hinge_@_rad",
        "tip_@ (m/s)",
        "tip_@_m/s",
        "gyro_@",
    ];
    for other in others {
        let recording = with_a_row(&[axes(other), axes("left_@")].concat());
        assert_eq!(seen(&recording), [(0.0, "left".to_owned(), [4.0, 5.0, 6.0])], "{other}");
        assert_mentions(&recording.warnings()[0], &["left out"]);
    }
    let by_row = read("time,marker,x,y,z,unit\n0,a,1,2,3,mm\n0,b,5,0,0,deg\n").summary();
    assert_eq!((by_row.names, by_row.unit), (vec!["a".to_owned()], Some(Unit::Millimetre)));
    let named = Capture { names: ["left", "LKneeAngles", "right"].map(str::to_owned).into(), ..Capture::small() };
    assert_eq!(read(&named.trc()).summary().names, ["left", "right"]);
    assert_mentions(refusal("time,a_x (px),a_y (px),a_z (px)\n0,1,2,3\n"), &["no column is a position", "in px"]);
}

#[test]
fn times_may_be_counts_clocks_or_dates() {
    let cases = [
        ("time_ms", ["10", "20"]),
        ("Elapsed time [µs]", ["10000", "20000"]),
        ("timeMillis", ["10", "20"]),
        ("stamp", ["1700000000.01", "1700000000.02"]),
        ("timestamp", ["1700000000010000", "1700000000020000"]),
        ("%time", ["1700000000010000000", "1700000000020000000"]),
        ("sec,nanosec", ["1700000000,995000000", "1700000001,5000000"]),
        ("Time (hh:mm:ss)", ["23:59:59.995", "0:00:00.005"]),
        ("time", ["59:59.99", "60:00.00"]),
        ("datetime", ["2024-02-29 23:59:59.995", "2024-03-01 00:00:00.005"]),
        ("time", ["2024-01-31T14:05:09.25+01:00", "2024-01-31T13:05:09.26Z"]),
    ];
    for (heading, [first, second]) in cases {
        let summary = read(&format!("{heading},marker,x,y,z\n{first},a,1,2,3\n{second},a,1,2,4\n")).summary();
        assert_eq!((summary.rate, summary.warnings), (Some(100.0), Vec::new()), "{heading}");
    }
    assert_mentions(refusal("time,marker,x,y,z\n00:00:01:12,a,1,2,3\n"), &["line 2", "is no time"]);
}

#[test]
fn a_take_that_counts_from_1970_fits_like_one_that_counts_from_0() {
    let scene = pendulum().with(&["air.normal_drag=1"]).unwrap();
    let rows = simulated(&pendulum())
        .into_iter()
        .map(|(time, name, [x, y, z])| format!("{:.0},{name},{x},{y},{z}\n", 1.7e12 + 1e3 * time));
    let take = read(&format!("timestamp,marker,x,y,z\n{}", rows.collect::<String>()));
    assert_within(quick_fit(&scene, &[take]).parameters["air.normal_drag"].value, 0.6, 1e-3);
}

#[test]
fn milliseconds_without_a_unit_are_doubted_and_not_simulated() {
    let rows = simulated(&pendulum())
        .into_iter()
        .map(|(time, name, [x, y, z])| format!("{:.0},{name},{x},{y},{z}\n", 2e3 * time));
    let text = format!("time,marker,x,y,z\n{}", rows.collect::<String>());
    assert_mentions(&read(&text).warnings()[0], &["no unit", "0.05 Hz", "`time (ms)`"]);
    assert_mentions(yarnfit::predict(&pendulum(), &read(&text)).unwrap_err(), &["`time (ms)`"]);
    assert!(read(&text.replacen("time", "time (s)", 1)).warnings().is_empty());
}

#[test]
fn lines_above_the_headings_give_the_unit_and_the_rate() {
    let table = "a_x,a_y,a_z\n1,2,3\n1,2,4\n";
    for lines in [
        "Units: cm\nRate: 50",
        "# unit = cm, fps = 50",
        "Length unit,cm\nSampling rate (Hz),50",
        "Positions in cm at 50 fps",
    ] {
        let summary = read(&format!("{lines}\n{table}")).summary();
        assert_eq!((summary.unit, summary.rate), (Some(Unit::Centimetre), Some(50.0)), "{lines}");
    }
    for title in
        ["Towel 40 cm wide, shaken at 2 Hz", "Length: 60 cm", "Filter frequency: 6", "Unit in room B of the lab"]
    {
        let summary = read(&format!("{title}\n{table}")).summary();
        assert_eq!((summary.unit, summary.rate), (None, None), "{title}");
    }
    assert_eq!(read("Time unit: ms\ntime,a_x,a_y,a_z\n0,1,2,3\n20,1,2,4\n").summary().rate, Some(50.0));
    assert_mentions(&read(&format!("Units: yd\n{table}")).warnings()[0], &["line 1", "`yd`"]);
    assert_eq!(seen(&read("# t,a_x,a_y,a_z\n0 1 2 3\n1 1 2 4\n"))[1].2, [1.0, 2.0, 4.0]);
}

#[test]
fn rows_that_were_deleted_in_a_spreadsheet_leave_a_warning() {
    for text in [Capture::small().trc(), Capture::small().motive(), Capture::small().qualisys()] {
        let trimmed = &text[..=text.trim_end().rfind('\n').unwrap()];
        assert_eq!(read(trimmed).summary().frames, 3);
        assert_mentions(&read(trimmed).warnings()[0], &["claims 4 frames", "holds 3"]);
        assert_mentions(refusal(&trimmed[..trimmed.len() - 16]), &["cut short"]);
    }
}

#[test]
fn titles_rows_of_dashes_and_totals_are_no_samples() {
    let (vicon, tidy) = (Capture::small().vicon(), Capture::small().tidy(""));
    let cases = [
        (&vicon, vicon.replacen("Frame,", "Second take\nFrame,", 1)),
        (&vicon, vicon.replace("Trajectories\n120\n", "").replacen("Frame,", "Rate: 120\nFrame,", 1)),
        (&vicon, vicon.replace(",,m,", "-,-\n,,m,") + "Joints\n120\n,,knee\n"),
        (&tidy, tidy.replacen("\n", "\n,,-,-,-\n", 1) + "Total,,1,2,3\n"),
    ];
    cases.iter().for_each(|(clean, text)| assert_eq!(seen(&read(text)), seen(&read(clean)), "{text}"));
}

#[test]
fn vicon_columns_may_come_in_another_order() {
    let text = Capture::small().vicon();
    for order in
        [[10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0], [2, 4, 3, 5, 7, 6, 8, 10, 9, 0, 1], [1, 0, 9, 8, 10, 3, 2, 4, 6, 5, 7]]
    {
        let row = |line: &str| {
            order.map(|column| line.split(',').nth(column).unwrap_or_default().to_owned()).join(",") + "\n"
        };
        let mut samples = seen(&read(&text.lines().map(row).collect::<String>()));
        samples.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        assert_eq!(samples, seen(&read(&text)), "{order:?}");
    }
}

#[test]
fn qualisys_rows_may_start_with_a_gap_and_keep_an_outside_clock() {
    for gap in ["NaN", "NULL"] {
        let text = format!("FREQUENCY\t50\nMARKER_NAMES\ta\tb\n{gap}\t{gap}\t{gap}\t1\t2\t3\n4\t5\t6\t1\t2\t3\n");
        assert_eq!(seen(&read(&text))[1], (0.02, "a".to_owned(), [4.0, 5.0, 6.0]));
    }
    let text = "FREQUENCY\tEXT\nMARKER_NAMES\ta\nFrame\tTime\ta X\ta Y\ta Z\n1\t0\t1\t2\t3\n2\t0.04\t1\t2\t4\n";
    assert_eq!(read(text).summary().rate, Some(25.0));
}

#[test]
fn an_array_that_simulate_writes_holds_what_the_csv_does() {
    let folder = Folder::new();
    folder.write("scene.toml", pendulum().to_toml());
    for line in ["--out take.csv", "--out take.npy", "--along take.csv --out along.npy"] {
        folder.run(&format!("simulate scene.toml {line}"), 0);
    }
    folder.run("convert take.csv converted.npy", 0);
    let positions = |name: &str| seen(&Recording::load(folder.path(name)).unwrap()).into_iter().map(|sample| sample.2);
    assert!(positions("take.npy").eq(positions("take.csv")) && positions("converted.npy").eq(positions("take.csv")));
    assert!(positions("along.npy").zip(positions("take.csv")).all(|(a, b)| distance(a, b) < 1e-5));
    // As NumPy has it: a header of 128 bytes, and then the numbers.
    let bytes = std::fs::read(folder.path("take.npy")).unwrap();
    assert!(
        bytes
            .starts_with(b"\x93NUMPY\x01\x00\x76\x00{'descr': '<f8', 'fortran_order': False, 'shape': (101, 16, 3), }")
    );
    assert_eq!((bytes[127], bytes.len()), (b'\n', 128 + 101 * 16 * 3 * 8));
}
