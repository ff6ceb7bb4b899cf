//! Hidden markers that a file writes as positions, and what a C3D header cannot say.

use crate::formats::{Capture, RATE};
use crate::support::*;
use yarnfit::{Axis, Recording, Unit};

/// Three markers that move steadily. The first passes through the origin in frame 10.
fn gliding(frames: usize) -> Capture {
    let position = |frame: usize, marker: u8| Some([(frame as f64 - 10.0) / 256.0, 0.25 * f64::from(marker), 0.0]);
    let frames = (0..frames).map(|frame| (0..3).map(|marker| position(frame, marker)).collect()).collect();
    Capture { frames, ..Capture::small() }
}

fn read(bytes: &[u8]) -> Recording {
    Recording::from_bytes("take", bytes).unwrap()
}

#[test]
fn a_run_of_zeros_is_a_gap_in_every_format_and_a_true_sample_at_the_origin_stays() {
    for placeholder in [0.0, -1.0, 9_999_999.0] {
        let mut capture = gliding(30);
        [(0, 1), (1, 1), (12, 2), (13, 2), (14, 2), (20, 1)]
            .into_iter()
            .for_each(|(frame, marker)| capture.frames[frame][marker] = Some([placeholder; 3]));
        for bytes in capture.files() {
            let (recording, summary) = (read(&bytes), read(&bytes).summary());
            assert_eq!(summary.missing, 6, "{}", summary.format);
            assert_mentions(&summary.warnings[0], &["6 samples at exactly", "gaps"]);
            assert_eq!(seen(&recording).iter().filter(|sample| sample.2 == [0.0; 3]).count(), 1, "{}", summary.format);
        }
    }
}

#[test]
fn a_corner_that_is_held_at_the_origin_is_no_gap_and_a_marker_that_is_never_seen_is() {
    let resting =
        pendulum().with(&["grip=[{nodes=[[0,0],[0,3]], path=[[0,0,0,0], [0.3,0,0,0], [1,0.2,0,0]]}]"]).unwrap();
    for scene in [pendulum(), resting] {
        let summary = recording(simulated(&scene)).summary();
        assert_eq!((summary.missing, summary.warnings), (0, Vec::new()));
    }
    let far = simulated(&pendulum().with(&["cloth.origin=[1,1,1.5]"]).unwrap());
    let lost = far.into_iter().map(|(time, name, at)| (time, name.clone(), if name == "r1c1" { [0.0; 3] } else { at }));
    assert_eq!(recording(lost).summary().missing, 101);
}

#[test]
fn a_grip_that_follows_a_marker_through_its_zeros_gives_the_true_values() {
    let take = seen(&Recording::load(fixture("trouble/misled-fits/good.csv")).unwrap());
    let zeroed = |(time, name, at): Sample| {
        (time, name.clone(), if name == "r0c2" && (0.59..0.79).contains(&time) { [0.0; 3] } else { at })
    };
    let scene = yarnfit::Scene::load(fixture("trouble/misled-fits/fit.toml")).unwrap();
    let report = quick_fit(&scene, &[recording(take.into_iter().map(zeroed))]);
    assert_mentions(report.warnings.join("\n"), &["10 samples at exactly 0, 0, 0", "`r0c2`"]);
    assert_within(report.parameters["air.normal_drag"].value, 0.6, 0.2);
}

#[test]
fn a_residual_of_minus_one_that_is_stored_unsigned_is_a_gap() {
    let [take, control] = ["take", "control"]
        .map(|name| Recording::load(fixture(&format!("trouble/c3d-residual-65535/{name}.c3d"))).unwrap());
    assert_eq!((take.summary().missing, seen(&take)), (50, seen(&control)));
}

#[test]
fn a_c3d_of_over_65535_frames_is_read_to_its_end() {
    let whole = gliding(70_001).c3d();
    for last in [u16::MAX, (70_001 - 65_536) as u16] {
        for is_padded in [false, true] {
            let mut bytes = whole.clone();
            bytes[8..10].copy_from_slice(&last.to_le_bytes());
            bytes.resize(if is_padded { bytes.len().next_multiple_of(512) } else { bytes.len() }, 0);
            let summary = read(&bytes).summary();
            assert_eq!((summary.frames, summary.missing, summary.warnings), (70_001, 0, Vec::new()), "{last}");
        }
    }
    let mut miscounted = gliding(200).c3d();
    miscounted[8] = 100;
    assert_mentions(&read(&miscounted).warnings()[0], &["claims 100 frames", "holds 200"]);
}

#[test]
fn a_c3d_says_which_axis_is_up_and_may_be_in_feet() {
    let in_feet = |[x, y, z]: [f64; 3]| Some([x, z, -y].map(|value| value / 0.3048));
    let scene = pendulum().with(&[format!("time={{frame={}, frames=30, substeps=1}}", 1.0 / RATE)]).unwrap();
    let frames = frames(&scene).into_iter().map(|nodes| nodes.into_iter().map(in_feet).collect()).collect();
    let capture = Capture { names: (0..16).map(|node| format!("r{}c{}", node / 4, node % 4)).collect(), frames };
    let take = read(&capture.c3d_with(&[("UNITS", "ft"), ("X_SCREEN", "+X"), ("Y_SCREEN", "+Y")]));
    assert_eq!((take.summary().unit, take.summary().up), (Some(Unit::Foot), Some(Axis::Y)));
    assert!(relative_error(&seen(&yarnfit::predict(&scene, &take).unwrap()), &simulated(&scene)) < 1e-4);
    assert_mentions(&read(&capture.c3d_with(&[("UNITS", "yd")])).warnings()[0], &["`yd`", "m, cm, mm, in, ft"]);
}
