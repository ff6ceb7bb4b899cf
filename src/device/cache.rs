//! Compiled kernels on disk. A file's name is the hash of all that went into it, and it starts with the hash of its code.

use super::nvrtc::Nvrtc;
use crate::error::Result;
use crate::files::write_file;
use crate::work::Task;
use sha2::{Digest, Sha256};
use std::fs;
use std::path::Path;

/// Each takes about a megabyte. Beyond so many, the oldest go.
const MOST_FILES: usize = 200;
const EXTENSION: &str = "kernel";

/// The machine code for `source`, from the `folder` if it has been compiled before.
pub(super) fn compile_once(folder: &Path, nvrtc: &Nvrtc, source: &str, architecture: i32) -> Result<Vec<u8>> {
    let name = Sha256::digest(format!("{:?} {architecture} {source}", nvrtc.version));
    let path = folder.join(format!("{name:x}.{EXTENSION}"));
    let kept = fs::read(&path).unwrap_or_default();
    // The driver trusts what it is given, so it must never see a damaged file.
    if let Some((hash, binary)) = kept.split_at_checked(Sha256::output_size())
        && *hash == *Sha256::digest(binary)
    {
        return Ok(binary.to_vec());
    }
    let binary = {
        let _task = Task::search("compiling this scene for the GPU, once", 1);
        nvrtc.compile(source, architecture)?.binary
    };
    // A folder that cannot be written only costs time.
    _ = write_file(&path, |out| out.write_all(&[&Sha256::digest(&binary), &binary[..]].concat()));
    remove_oldest(folder);
    Ok(binary)
}

fn remove_oldest(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let own = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == EXTENSION));
    let mut dated: Vec<_> =
        own.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    dated.sort();
    dated.iter().rev().skip(MOST_FILES).for_each(|(_, path)| _ = fs::remove_file(path));
}
