//! Every reader, on files that these tests write from known tracks.

use crate::support::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use yarnfit::{Axis, Conversion, Recording, Unit};

pub const RATE: f64 = 120.0;

/// Markers on one clock; `None` while hidden.
#[derive(Clone, Debug)]
pub struct Capture {
    pub names: Vec<String>,
    pub frames: Vec<Vec<Option<[f64; 3]>>>,
}

impl Capture {
    pub fn small() -> Self {
        let position = |frame: u8, marker: u8| {
            ((frame, marker) != (2, 1)).then(|| [0.5 * f64::from(marker), -0.25 * f64::from(frame), 1.125])
        };
        let frames = (0..4).map(|frame| (0..3).map(|marker| position(frame, marker)).collect()).collect();
        Self { names: ["left", "middle", "right"].map(str::to_owned).into(), frames }
    }

    fn rows(&self, delimiter: &str, gap: &str, lead: impl Fn(usize, f64) -> String) -> String {
        let cells = |position: &Option<[f64; 3]>| {
            position
                .map_or([gap; 3].map(str::to_owned), |position| position.map(|value| value.to_string()))
                .join(delimiter)
        };
        let row = |(frame, positions): (usize, &Vec<_>)| {
            let cells: Vec<String> = positions.iter().map(cells).collect();
            format!("{}{}\n", lead(frame, frame as f64 / RATE), cells.join(delimiter))
        };
        self.frames.iter().enumerate().map(row).collect()
    }

    fn each(&self, heading: &str) -> String {
        self.names.iter().map(|name| heading.replace("{}", name)).collect()
    }

    pub fn tidy(&self, gap: &str) -> String {
        let one = |marker: usize| {
            let frames = self.frames.iter().map(|positions| vec![positions[marker]]).collect();
            Self { names: Vec::new(), frames }.rows(",", gap, |_, time| format!("{time},{},", self.names[marker]))
        };
        format!("time,marker,x,y,z\n{}", (0..self.names.len()).map(one).collect::<String>())
    }

    fn wide(&self) -> String {
        format!("time{}\n{}", self.each(",{}_x,{}_y,{}_z"), self.rows(",", "", |_, time| format!("{time},")))
    }

    pub fn motive(&self) -> String {
        format!(
            "Format Version,1.23,Export Frame Rate,{RATE},Total Exported Frames,{},Length Units,Meters\n\n\
             ,Type{}\n,Name{}\n,{}\nFrame,Time (Seconds){}\n{}",
            self.frames.len(),
            self.each(",Marker,Marker,Marker"),
            self.each(",{},{},{}"),
            self.each(",Position,Position,Position"),
            self.each(",X,Y,Z"),
            self.rows(",", "", |frame, time| format!("{frame},{time:.6},"))
        )
    }

    pub fn vicon(&self) -> String {
        let rows = self.rows(",", "", |frame, _| format!("{},0,", frame + 1));
        let [names, axes, units] = [",{},,", ",X,Y,Z", ",m,m,m"].map(|heading| self.each(heading));
        format!("Trajectories\n{RATE}\n,{names}\nFrame,Sub Frame{axes}\n,{units}\n{rows}")
    }

    pub fn qualisys(&self) -> String {
        let (names, rows) = (self.each("\t{}"), self.rows("\t", "0.000", |_, _| String::new()));
        format!("NO_OF_FRAMES\t{}\nFREQUENCY\t{RATE}\nMARKER_NAMES{names}\n{rows}", self.frames.len())
    }

    pub fn trc(&self) -> String {
        format!(
            "PathFileType\t4\nDataRate\tNumFrames\tNumMarkers\tUnits\n{RATE}\t{}\t{}\tm\nFrame#\tTime{}\n\t{}\n{}",
            self.frames.len(),
            self.names.len(),
            self.each("\t{}\t\t"),
            self.each("\tX\tY\tZ"),
            self.rows("\t", "", |frame, time| format!("{}\t{time:.3}\t", frame + 1))
        )
    }

    fn npy(&self) -> Vec<u8> {
        let header = format!(
            "{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}, 3), }}\n",
            self.frames.len(),
            self.names.len()
        );
        let values = self.frames.iter().flatten().flat_map(|position| position.unwrap_or([f64::NAN; 3]));
        [
            &b"\x93NUMPY\x01\x00"[..],
            &(header.len() as u16).to_le_bytes(),
            header.as_bytes(),
            &values.flat_map(f64::to_le_bytes).collect::<Vec<_>>(),
        ]
        .concat()
    }

    /// With float points from an Intel machine. A hidden marker is at the origin, with a residual of -1.
    pub fn c3d(&self) -> Vec<u8> {
        self.c3d_with(&[("UNITS", "m")])
    }

    /// With some `texts` as parameters of the group `POINT`.
    pub fn c3d_with(&self, texts: &[(&str, &str)]) -> Vec<u8> {
        let mut bytes = vec![2, 0x50];
        bytes.extend(
            [self.names.len() as u16, 0, 1, self.frames.len() as u16, 0].into_iter().flat_map(u16::to_le_bytes),
        );
        bytes.extend([(-1f32).to_le_bytes(), [3, 0, 0, 0], (RATE as f32).to_le_bytes()].concat());
        bytes.resize(512, 0);
        bytes.extend(b"\x01\x50\x01\x54\x05\xffPOINT\x03\x00\x00");
        for (name, text) in texts {
            let length = text.len() as u8;
            bytes.extend(
                [&[name.len() as u8, 1], name.as_bytes(), &[6 + length, 0, 0xff, 1, length], text.as_bytes(), &[0]]
                    .concat(),
            );
        }
        bytes.extend(b"\x06\x01LABELS\x00\x00\xff\x02\x08");
        bytes.push(self.names.len() as u8);
        bytes.extend(self.names.iter().flat_map(|name| format!("{name:8}").into_bytes()));
        bytes.resize(1024, 0);
        let words = self
            .frames
            .iter()
            .flatten()
            .flat_map(|position| position.map_or([0.0, 0.0, 0.0, -1.0], |[x, y, z]| [x, y, z, 0.0]));
        bytes.extend(words.flat_map(|word| (word as f32).to_le_bytes()));
        bytes
    }

    fn texts(&self) -> [String; 6] {
        [self.tidy(""), self.wide(), self.motive(), self.vicon(), self.qualisys(), self.trc()]
    }

    pub fn files(&self) -> Vec<Vec<u8>> {
        self.texts().map(String::into_bytes).into_iter().chain([self.c3d(), self.npy()]).collect()
    }

    #[track_caller]
    fn assert_read_from(&self, bytes: &[u8]) {
        let mut conversion = Conversion::default();
        conversion.rate = Some(RATE);
        let recording = Recording::from_bytes("file", bytes).unwrap().converted(&conversion).unwrap();
        let summary = recording.summary();
        assert_eq!((summary.frames, summary.markers), (self.frames.len(), self.names.len()), "{}", summary.format);
        assert!(summary.names == self.names || summary.format == "NumPy array", "{summary:?}");
        for (time, name, position) in recording.samples() {
            let marker = summary.names.iter().position(|other| other == name).unwrap();
            assert!((time * RATE - (time * RATE).round()).abs() < 1e-9);
            assert_eq!(position, self.frames[(time * RATE).round() as usize][marker], "{}", summary.format);
        }
    }
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    Recording::from_bytes("take.csv", text.as_ref()).unwrap_err().to_string()
}

#[test]
fn text_reads_alike_however_it_was_saved() {
    let capture = Capture::small();
    for text in capture.texts() {
        let semicolons = text.replace([',', '\t'], ";").replace('.', ",");
        let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        capture.assert_read_from(&utf16);
        for variant in [
            semicolons,
            text.replace(',', "\t"),
            text.replace(',', " , "),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\n\n"),
            format!("\u{feff}{text}"),
            format!("Towel, second take\n{text}"),
        ] {
            capture.assert_read_from(variant.as_bytes());
        }
    }
    ["NaN", "N/A", "#N/A"].iter().for_each(|gap| capture.assert_read_from(capture.tidy(gap).as_bytes()));
}

#[test]
fn columns_and_rows_may_come_in_any_order_and_with_units() {
    let text = "Z (mm),Marker,X (mm),Time [ms],Y (mm)\n30,a,10,20,20\n3,a,1,10,2\n";
    let recording = Recording::from_bytes("take", text.as_bytes()).unwrap();
    let mut conversion = Conversion::default();
    conversion.up = Some(Axis::Y);
    assert_eq!(recording.summary().unit, Some(Unit::Millimetre));
    let expected = [(0.01, "a".to_owned(), [0.001, -0.003, 0.002]), (0.02, "a".to_owned(), [0.01, -0.03, 0.02])];
    assert_eq!(seen(&recording.converted(&conversion).unwrap()), expected);
}

#[test]
fn obj_frames_come_in_natural_order() {
    let folder = Folder::new();
    for frame in [10, 9, 1] {
        folder.write(&format!("cloth{frame}.obj"), format!("v {frame} 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\n"));
    }
    let samples = seen(&Recording::load(folder.path("")).unwrap());
    assert_eq!(samples.iter().step_by(3).map(|sample| sample.2[0]).collect::<Vec<_>>(), [1.0, 9.0, 10.0]);
}

#[test]
fn what_is_ambiguous_or_broken_is_named() {
    let tidy = |rows: &str| refusal(format!("time,marker,x,y,z\n{rows}"));
    assert_mentions(tidy("0,a,1,2,3\n1,a,1,two,3\n"), &["take.csv, line 3", "`two`"]);
    assert_mentions(tidy("0,a,1,5,2,5,3,5\n"), &["line 2", "decimal commas"]);
    assert_mentions(tidy("0,a,1,2,3\n0,a,1,2,4\n"), &["two different positions"]);
    assert_mentions(tidy("0,a,1,2,3\n1,a,1,2"), &["line 3", "cut short"]);
    assert_mentions(tidy(""), &["no samples"]);
    assert_mentions(refusal("time;marker;x;y;z\n0;a;1,5;2;3\n1;a;1.500;2;3\n"), &["line 3", "decimal mark"]);
    assert_mentions(refusal("time,marker,x (mm),y (m),z (m)\n0,a,1,2,3\n"), &["mix mm and m"]);
    assert_mentions(refusal(""), &["empty"]);
}

#[test]
fn a_header_that_claims_more_than_the_file_holds_is_refused() {
    let capture = Capture::small();
    assert_mentions(refusal(capture.motive().replace("Frames,4", "Frames,4000000000")), &["claims 4000000000"]);
    assert_mentions(refusal(capture.trc().replace("\t4\t3\t", "\t4\t3000000000\t")), &["claims 3000000000"]);
    assert_mentions(refusal(&capture.c3d()[..1100]), &["claims 4 frames"]);
    assert_mentions(refusal(&capture.npy()[..100]), &["claims 4 frames"]);
}

#[test]
fn a_file_past_the_size_limit_is_refused_unread() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("huge.csv")).unwrap().set_len(3 << 30).unwrap();
    assert_mentions(Recording::load(folder.path("huge.csv")).unwrap_err(), &["2 GB"]);
}

pub fn seeded_cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn captures() -> impl Strategy<Value = Capture> {
    (1..5usize, 2..6usize).prop_flat_map(|(markers, frames)| {
        // Exact in the 32 bits of a C3D file, and never the origin, which is Qualisys's gap.
        let position =
            [1..9000i16, -9000..9000, -9000..9000].prop_map(|counts| counts.map(|count| f64::from(count) / 1024.0));
        let frames =
            prop::collection::vec(prop::collection::vec(prop::option::weighted(0.9, position), markers), frames);
        frames.prop_map(move |frames| Capture {
            names: (0..markers).map(|marker| format!("m{marker}")).collect(),
            frames,
        })
    })
}

proptest! {
    #![proptest_config(seeded_cases(200))]

    #[test]
    fn every_format_gives_back_what_was_written(capture in captures()) {
        capture.files().iter().for_each(|bytes| capture.assert_read_from(bytes));
    }

    #[test]
    fn the_tidy_csv_keeps_any_name_as_text_and_every_digit(name in "[=+@'a-c-][a-c,;\"'é ]{0,4}[a-z]", position in [-1e3..1e3f64, -1e-9..1e-9, -1.0..1.0]) {
        let (folder, samples) = (Folder::new(), vec![(0.0, name.clone(), position), (0.5, name, position)]);
        recording(samples.clone()).save_csv(folder.path("take.csv")).unwrap();
        prop_assert_eq!(seen(&Recording::load(folder.path("take.csv")).unwrap()), samples);
        let text = folder.read("take.csv");
        let cell = text.lines().nth(1).unwrap().split_once(',').unwrap().1.trim_start_matches('"');
        prop_assert!(!cell.starts_with(['=', '+', '-', '@']));
    }
}
