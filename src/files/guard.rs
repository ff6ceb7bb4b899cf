//! Keeps outputs off inputs. Every read and every write of a user's file passes through here, in either order.
//!
//! It is off until the command turns it on, since a program may well load a file and save it again.

use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

/// Paths are canonical, so that a link or another spelling is the same file.
#[derive(Default)]
struct Ledger {
    inputs: BTreeSet<PathBuf>,
    /// The files that exist, and that the run is going to replace.
    claimed: BTreeSet<PathBuf>,
    notes: Vec<String>,
}

fn with_ledger<T>(action: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(action)
}

/// Refuses `path` if `clashes` says so of the file that it names.
fn refuse_if(path: &Path, clashes: impl FnOnce(&mut Ledger, PathBuf) -> bool) -> Result<()> {
    if with_ledger(|ledger| path.canonicalize().is_ok_and(|file| clashes(ledger, file))) == Some(true) {
        return Err(Error::input(path.display(), "the output would replace an input; choose another place for it"));
    }
    Ok(())
}

/// From now on, no file that this process reads is replaced or moved by it.
pub fn guard_inputs() {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default();
}

/// Announces an output, so that a clash with an input is found before any long work.
///
/// # Errors
/// If the file has been read. To read it later is an error too.
pub fn claim_output(path: &Path) -> Result<()> {
    check_not_input(path)?;
    with_ledger(|ledger| ledger.claimed.extend(path.canonicalize()));
    Ok(())
}

/// What has been done with files that were in the way, since the last call.
pub fn take_notes() -> Vec<String> {
    with_ledger(|ledger| std::mem::take(&mut ledger.notes)).unwrap_or_default()
}

pub(crate) fn note(text: String) {
    with_ledger(|ledger| ledger.notes.push(text));
}

/// Records a file that the run reads, or that it names in what it writes.
pub(crate) fn note_input(path: &Path) -> Result<()> {
    refuse_if(path, |ledger, file| {
        let is_claimed = ledger.claimed.contains(&file);
        ledger.inputs.insert(file);
        is_claimed
    })
}

/// For a file that is read only to be brought up to date, such as a checkpoint.
pub(crate) fn release_input(path: &Path) {
    with_ledger(|ledger| path.canonicalize().is_ok_and(|file| ledger.inputs.remove(&file)));
}

pub(crate) fn check_not_input(path: &Path) -> Result<()> {
    refuse_if(path, |ledger, file| ledger.inputs.contains(&file))
}
