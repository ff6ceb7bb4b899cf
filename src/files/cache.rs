//! Where files are kept that can be made or fetched again.

use std::path::PathBuf;

/// The program's folder in the user's cache.
pub(crate) fn cache_folder() -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let usual = || Some(std::env::home_dir()?.join(".cache"));
    cache.or_else(usual).unwrap_or_else(std::env::temp_dir).join("yarnfit")
}
