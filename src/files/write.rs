//! Files out. Each is written as a hidden *draft* near its place, and then renamed into it.

use super::guard::check_not_input;
use crate::error::{Error, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The drafts that exist. Whoever makes, renames or removes one holds the lock meanwhile.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn drafts() -> MutexGuard<'static, Vec<PathBuf>> {
    DRAFTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes all that is half written, and calls `end` while no more can be begun or published.
pub fn discard_drafts(end: impl FnOnce()) {
    let drafts = drafts();
    drafts.iter().for_each(|draft| _ = fs::remove_dir_all(draft));
    end();
}

/// A hidden folder, which is removed with all that it still holds when it is dropped.
pub(super) struct Draft(PathBuf);

impl Draft {
    /// In the nearest folder that exists, from `folder` upwards. That is on the same disk, and a failure leaves no new folder.
    pub fn near(folder: &Path) -> io::Result<Self> {
        let mut drafts = drafts();
        let home = folder.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
        let path = tempfile::Builder::new().prefix(".yarnfit-").tempdir_in(home)?.keep();
        drafts.push(path.clone());
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Runs an `action` on the draft's files that a signal must not cut short.
    pub fn undisturbed<T>(&self, action: impl FnOnce() -> T) -> T {
        let _drafts = drafts();
        action()
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let mut drafts = drafts();
        _ = fs::remove_dir_all(&self.0);
        drafts.retain(|draft| *draft != self.0);
    }
}

fn write_then(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    publish: impl FnOnce(&Path) -> io::Result<()>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let draft = Draft::near(folder)?;
    let file = draft.path().join("file");
    let mut writer = BufWriter::with_capacity(1 << 16, draft.undisturbed(|| File::create_new(&file))?);
    fill(&mut writer)?;
    writer.flush()?;
    drop(writer);
    draft.undisturbed(|| fs::create_dir_all(folder).and_then(|()| publish(&file)))
}

pub(crate) fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    check_not_input(path)?;
    write_then(path, fill, |draft| fs::rename(draft, path)).map_err(Error::file(path, "write"))
}

/// Writes a file that must not exist yet, since the user may have edited one that does.
///
/// # Errors
/// If it exists, or cannot be written.
pub fn write_new(path: &Path, text: &str) -> Result<()> {
    let publish = |draft: &Path| Ok(tempfile::TempPath::try_from_path(draft)?.persist_noclobber(path)?);
    write_then(path, |out| out.write_all(text.as_bytes()), publish).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => {
            Error::input(path.display(), "this file exists; remove it, or choose another name")
        }
        _ => Error::file(path, "write")(error),
    })
}
