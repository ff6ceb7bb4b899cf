//! A damaged file gives a result or an error: never a panic, a hang or a large allocation.

use crate::cloud_files;
use crate::formats::{Capture, seeded_cases};
use crate::readers::{FILE_NAME, READERS};
use crate::support::*;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The files are a few kB, and are read in a millisecond.
const MOST_BYTES: u64 = 64 << 20;
const MOST_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub enum Harm {
    Byte(u8),
    /// In place of the number or the word that is there.
    Word(&'static str),
    Remove(usize),
    Repeat(usize),
    Truncate,
}

/// Places, and what happens there.
pub fn damage() -> impl Strategy<Value = Vec<(Index, Harm)>> {
    let words =
        ["", "0", "-1", "65535", "4000000000", "-9223372036854775808", "1e30", "1e-320", "nan", "inf", "é", "x"];
    let harm = prop_oneof![
        3 => any::<u8>().prop_map(Harm::Byte),
        3 => select(&b"0199,;:.-e\t\n\"'#[]()={}\\/\0\xff"[..]).prop_map(Harm::Byte),
        4 => select(words.to_vec()).prop_map(Harm::Word),
        1 => (1..40usize).prop_map(Harm::Remove),
        1 => (1..80usize).prop_map(Harm::Repeat),
        1 => Just(Harm::Truncate),
    ];
    prop::collection::vec((any::<Index>(), harm), 1..5)
}

pub fn damaged(mut bytes: Vec<u8>, damage: &[(Index, Harm)]) -> Vec<u8> {
    for (place, harm) in damage {
        let at = place.index(bytes.len().max(1));
        let span = |length: usize| at..bytes.len().min(at + length);
        let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'.';
        let word = at - bytes[..at].iter().rev().take_while(is_in_word).count()
            ..at + bytes[at..].iter().take_while(is_in_word).count();
        let (old, new) = match *harm {
            Harm::Byte(byte) => (span(1), vec![byte]),
            Harm::Word(new) => (word, new.into()),
            Harm::Remove(length) => (span(length), Vec::new()),
            Harm::Repeat(length) => (span(length), bytes[span(length)].repeat(3)),
            Harm::Truncate => (at..bytes.len(), Vec::new()),
        };
        bytes.splice(old, new);
    }
    bytes
}

/// Whole files, each with the name of its reader.
static SAMPLES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let read = |name: &str| std::fs::read(fixture(name)).unwrap();
    let tables = std::fs::read_dir(fixture("trouble/tables")).unwrap().map(|entry| entry.unwrap().path());
    let mut recordings: Vec<_> = tables.map(|path| std::fs::read(path).unwrap()).collect();
    recordings.sort();
    recordings.extend(["trouble/c3d-angles-as-markers/take.c3d", "trouble/csv-angle-columns/take.csv"].map(read));
    recordings.extend(Capture::small().files());
    let folder = Folder::new();
    let run = yarnfit::simulate(&sheet(&["cloth.grid=[2,2]", "time.frames=1"])).unwrap();
    run.save_state(folder.path("state.json")).unwrap();
    let part = r#"{"width": 5, "length": 8, "samplesTree": [[8, 0, 8.1, 5, 8.2, 12, 8.3, 20, 8.4, 31]]}"#;
    let others = [
        ("frames", read("trouble/polygon-seam-slit/triangles.obj")),
        ("mesh", read("trouble/polygon-seam-slit/polygon.obj")),
        ("mesh", read("trouble/sewing-lines-ignored/panels.obj")),
        ("draft", read("drafts/twill.wif")),
        ("curve", b"Extension,Load\nmm,N\n0,0\n1,0.5\n2,1.1\n3,1.8\n4,2.6\n5,3.5\n".to_vec()),
        ("forces", b"time,grip,fx (mN),fy (mN),fz (mN)\n0.01,0,1,2,3\n0.02,0,1.5,2,3\n".to_vec()),
        ("u3m", format!(r#"{{"raw_data": {{"M": 120, "L": {{"S1": {part}}}, "B": {{"U1": {part}}}}}}}"#).into()),
        ("times", b"frame,time (ms)\n0,10.5\n1,44\n".to_vec()),
        ("camera", br#"{"width": 4, "height": 3, "k": [5, 0, 2, 0, 5, 1, 0, 0, 1], "depth_scale": 0.001}"#.to_vec()),
        ("state", folder.read("state.json").into()),
    ];
    let clouds = cloud_files::files(&[[0.1, 0.2, 0.3], [0.4, 0.5, 0.6], [0.7, 0.8, 0.9]]).into_iter();
    let clouds = clouds.map(|(extension, bytes)| (if extension == "npy" { "array" } else { extension }, bytes));
    recordings.into_iter().map(|bytes| ("recording", bytes)).chain(others).chain(clouds).collect()
});

fn read(folder: &Folder, reader: &str, bytes: &[u8]) -> yarnfit::Result<()> {
    READERS.iter().find(|(name, _)| *name == reader).unwrap().1(&folder.write(FILE_NAME, bytes))
}

#[test]
fn a_draft_that_claims_millions_of_threads_is_refused() {
    let draft = "[WIF]\n[WARP]\nThreads=25000000\n[THREADING]\n1=1\n[LIFTPLAN]\n1=1\n";
    assert_mentions(read(&Folder::new(), "draft", draft.as_bytes()).unwrap_err(), &["250,000 threads"]);
}

#[test]
fn every_reader_has_samples_that_it_reads_whole() {
    let folder = Folder::new();
    SAMPLES.iter().for_each(|(reader, bytes)| read(&folder, reader, bytes).unwrap());
    assert!(READERS.iter().all(|(name, _)| SAMPLES.iter().any(|(reader, _)| reader == name)));
}

proptest! {
    #![proptest_config(seeded_cases(400))]

    #[test]
    fn a_damaged_file_is_read_or_refused_in_little_time_and_memory(damage in damage()) {
        let folder = Folder::new();
        for (reader, bytes) in &*SAMPLES {
            let (bytes, start, mut result) = (damaged(bytes.clone(), &damage), Instant::now(), Ok(()));
            let used = allocation_counter::measure(|| result = read(&folder, reader, &bytes));
            prop_assert!(used.bytes_max < MOST_BYTES && start.elapsed() < MOST_TIME, "{reader}: {used:?}");
            if let Err(error) = result {
                let (place, home) = (error.to_string(), folder.path("").display().to_string());
                prop_assert!([home.trim_end_matches('/'), "scene"].iter().any(|name| place.starts_with(name)), "{reader}: {error}");
            }
        }
    }
}
