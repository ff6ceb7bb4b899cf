//! The files of a folder of frames.

use crate::error::{Error, Result};
use crate::files::note_input;
use std::path::{Path, PathBuf};

/// Sorts `frame2` before `frame10`: runs of digits compare by length first.
fn natural_key(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let part = |run: &[u8]| {
        let digits: Vec<u8> = run.iter().copied().skip_while(|&byte| byte == b'0').collect();
        if run[0].is_ascii_digit() { (digits.len(), digits) } else { (usize::MAX, run.to_vec()) }
    };
    name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(part).collect()
}

/// All that are not hidden, in natural order.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    note_input(folder)?;
    let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(Error::file(folder, "read"))?;
    paths.retain(|path| !path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.')));
    paths.sort_by_cached_key(|path| (natural_key(path), path.clone()));
    Ok(paths)
}

pub(super) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
