//! A libFuzzer target for the reader that `YARNFIT_READER` names. `docs/development.md` says how to run it.

#![no_main]

#[path = "common/readers.rs"]
mod readers;

use readers::{FILE_NAME, READERS, Reader};
use std::path::PathBuf;
use std::sync::LazyLock;

static TARGET: LazyLock<(Reader, PathBuf)> = LazyLock::new(|| {
    let wanted = std::env::var("YARNFIT_READER").unwrap_or_default();
    let reader = READERS.iter().find(|(name, _)| *name == wanted).expect("YARNFIT_READER names a reader").1;
    (reader, tempfile::tempdir().expect("there is a temporary folder").keep().join(FILE_NAME))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (read, file) = &*TARGET;
    std::fs::write(file, bytes).expect("the temporary folder can be written");
    // A refusal is as good as a result.
    _ = read(file);
});
