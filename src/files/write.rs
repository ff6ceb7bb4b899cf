//! Files out. Each is written beside its place and then renamed into it.

use crate::error::{Error, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

fn parent_of(path: &Path) -> Result<&Path> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(parent).map_err(Error::file(parent, "create the folder"))?;
    Ok(parent)
}

pub(crate) fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let parent = parent_of(path)?;
    let write = || {
        // `File::create_new` gives the usual permissions, where a temporary file is private.
        let draft = tempfile::Builder::new().prefix(".yarnfit-").make_in(parent, |path| File::create_new(path))?;
        let mut writer = BufWriter::new(draft.as_file());
        fill(&mut writer)?;
        writer.flush()?;
        drop(writer);
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(Error::file(path, "write"))
}

/// Lets `fill` write into a draft folder, then moves its files to `path`. Of the files already
/// there, those that `is_outdated` names are removed and the rest are left alone.
pub(crate) fn write_folder(
    path: &Path,
    is_outdated: impl Fn(&str) -> bool,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let exists = path.is_dir();
    if !exists && path.exists() {
        return Err(Error::input(path.display(), "this is a file, and the output is a folder; choose another name"));
    }
    let beside = if exists { path } else { parent_of(path)? };
    let holder = tempfile::Builder::new().prefix(".yarnfit-").tempdir_in(beside).map_err(Error::file(path, "write"))?;
    let draft = holder.path().join("draft");
    fs::create_dir(&draft).map_err(Error::file(path, "write"))?;
    fill(&draft)?;
    let publish = || {
        if !exists {
            return fs::rename(&draft, path);
        }
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            if entry.file_name().to_str().is_some_and(&is_outdated) && !draft.join(entry.file_name()).exists() {
                fs::remove_file(entry.path())?;
            }
        }
        let names: Vec<_> = fs::read_dir(&draft)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
        if let Some(name) = names.iter().find(|name| path.join(name).is_dir()) {
            return Err(io::Error::other(format!("{} is a folder", name.display())));
        }
        names.iter().try_for_each(|name| fs::rename(draft.join(name), path.join(name)))
    };
    publish().map_err(Error::file(path, "write"))
}
