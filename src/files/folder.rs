//! Results that are a folder of files. No file there is deleted or replaced: what is in the way
//! moves to the subfolder `earlier-1`, or `earlier-2` and so on.

use super::guard::{check_not_input, note};
use super::write::Draft;
use crate::error::{Error, Result};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::{fs, io};

/// What a fit writes.
pub const FIT_FILES: &[&str] = &["material.toml", "scene.toml", "report.json", "report.html", "loss.png"];
/// What `control` writes.
pub const PLAN_FILES: &[&str] = &["scene.toml", "forces.csv", "grips.csv", "loss.png", "replay.gif"];
/// What a sweep writes.
pub const SWEEP_FILES: &[&str] = &["sweep.csv", "sweep.png"];
/// What the lab writes. The last is there only for a rewoven material.
pub const LAB_FILES: &[&str] = &["lab.html", "lab.json", "drape.png", "cantilever.png", "strip.png", "rewoven.toml"];

/// The files of a fit or a plan in `folder`. The two share names, so either displaces the whole of the other.
pub(crate) fn earlier_fit_or_plan(folder: &Path) -> Vec<String> {
    // The release wrote no `grips.csv`.
    let is_there = |names: &&[&str]| names.iter().filter(|name| !folder.join(name).is_file()).count() <= 1;
    [FIT_FILES, PLAN_FILES].into_iter().filter(is_there).flatten().map(|&name| name.to_owned()).collect()
}

/// Lets `fill` write into a draft folder, then moves its files to `path`. Files of the same names are set aside, and
/// with them the `earlier` ones, which would otherwise pass for a part of the new result.
pub(crate) fn write_folder(path: &Path, earlier: &[String], fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if path.exists() && !path.is_dir() {
        return Err(Error::input(path.display(), "this is a file, and the output is a folder; choose another name"));
    }
    let draft = Draft::near(path).map_err(Error::file(path, "write"))?;
    fill(draft.path())?;
    let listing = fs::read_dir(draft.path()).and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let names: Vec<OsString> = listing.map_err(Error::file(path, "write"))?;
    names.iter().try_for_each(|name| check_not_input(&path.join(name)))?;

    let is_in_the_way = |name: &OsString| path.join(name).symlink_metadata().is_ok();
    let earlier = earlier.iter().map(OsString::from).filter(|name| check_not_input(&path.join(name)).is_ok());
    let displaced: BTreeSet<OsString> = names.iter().cloned().chain(earlier).filter(is_in_the_way).collect();
    let is_unchanged = displaced.iter().all(|name| have_same_bytes(&path.join(name), &draft.path().join(name)));
    let publish = || {
        fs::create_dir_all(path)?;
        if !is_unchanged {
            set_aside(path, &displaced)?;
        }
        names.iter().try_for_each(|name| fs::rename(draft.path().join(name), path.join(name)))
    };
    draft.undisturbed(publish).map_err(Error::file(path, "write"))
}

fn have_same_bytes(old: &Path, new: &Path) -> bool {
    let length = |path: &Path| path.symlink_metadata().ok().filter(fs::Metadata::is_file).map(|file| file.len());
    length(old) == length(new) && fs::read(old).is_ok_and(|old| fs::read(new).is_ok_and(|new| old == new))
}

fn set_aside(folder: &Path, names: &BTreeSet<OsString>) -> io::Result<()> {
    // After the highest, so that the numbers keep their order when some have been deleted.
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("earlier-")?.parse::<u32>().ok();
    let highest = fs::read_dir(folder)?.flatten().filter_map(number).max().unwrap_or(0);
    let aside = folder.join(format!("earlier-{}", u64::from(highest) + 1));
    fs::create_dir(&aside)?;
    note(format!("moved the earlier files in {} to {}", folder.display(), aside.display()));
    names.iter().try_for_each(|name| fs::rename(folder.join(name), aside.join(name)))
}
