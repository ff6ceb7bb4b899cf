//! The one error type.

use std::io;
use std::path::{Path, PathBuf};

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file, a key or an argument cannot be used.
    #[error("{place}: {problem}")]
    #[non_exhaustive]
    Input {
        /// The file, with the line where it is known, or the argument.
        place: String,
        /// What is wrong, and the cure.
        problem: String,
    },
    /// A file could not be read or written.
    #[error("{}: cannot {action}: {source}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What was tried.
        action: &'static str,
        /// What the system said.
        source: std::io::Error,
    },
    /// A time step has no solution that the solver can find, or the cloth finds no stable rest.
    #[error("{}", divergence(*time, *is_static))]
    #[non_exhaustive]
    Diverged {
        /// When the failed step would have ended (s).
        time: f64,
        /// Whether the cloth was to come to rest in that step.
        is_static: bool,
    },
    /// A GPU is missing or has failed, or cannot run this scene.
    #[error("cuda: {problem}")]
    #[non_exhaustive]
    Device {
        /// What is wrong, and the cure.
        problem: String,
    },
    /// The caller's stop flag was raised before there was any result.
    #[error("interrupted")]
    Interrupted,
    /// A tensor operation failed.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

fn divergence(time: f64, is_static: bool) -> String {
    let check = "check the units of the material and the forces";
    if is_static {
        format!("the cloth found no stable rest at t = {time:.6} s; check that it is held, and {check}")
    } else {
        format!("the simulation diverged at t = {time:.6} s; take smaller steps (raise time.substeps) or {check}")
    }
}

impl Error {
    pub(crate) const fn diverged(time: f64) -> Self {
        Self::Diverged { time, is_static: false }
    }

    pub(crate) fn input(place: impl ToString, problem: impl ToString) -> Self {
        Self::Input { place: place.to_string(), problem: problem.to_string() }
    }

    pub(crate) fn device(problem: impl ToString) -> Self {
        Self::Device { problem: problem.to_string() }
    }

    pub(crate) fn file(path: &Path, action: &'static str) -> impl FnOnce(std::io::Error) -> Self {
        move |source| {
            let hinted = backslash_hint(&path.to_string_lossy())
                .map(|hint| io::Error::new(source.kind(), format!("{source}; {hint}")));
            Self::File { path: path.to_owned(), action, source: hinted.unwrap_or(source) }
        }
    }
}

/// The cure for a Windows path in TOML.
pub(crate) const BACKSLASHES: &str =
    "in double quotes a backslash starts an escape, so write a Windows path in single quotes or with forward slashes";

/// For a name in which TOML has turned the `\t` of `C:\temp` into a tab, or the like.
pub(crate) fn backslash_hint(name: &str) -> Option<&'static str> {
    name.contains(char::is_control).then_some(BACKSLASHES)
}

/// What is wrong with one key, before it is known which file the key came from.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub key: String,
    pub problem: String,
}

impl Fault {
    pub fn new(key: impl ToString, problem: impl ToString) -> Self {
        Self { key: key.to_string(), problem: problem.to_string() }
    }

    /// Fails with `problem` unless `holds`.
    pub fn unless(holds: bool, key: &str, problem: impl ToString) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(key, problem)) }
    }
}

/// The cure for a misspelt name: the nearest of `known`, or all of them if none is near.
pub(crate) fn suggestion<S: AsRef<str>>(name: &str, known: &[S]) -> String {
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let distance = |candidate: &str| strsim::damerau_levenshtein(name, candidate);
    // Any two letters can be made into any other two, so a short name has to keep most of its own.
    let letters = name.chars().count();
    let most = (letters / 3).clamp(2, 4).min(letters.saturating_sub(1) / 2);
    match known.iter().min_by_key(|candidate| distance(candidate)) {
        Some(nearest) if distance(nearest) <= most => format!("did you mean `{nearest}`?"),
        Some(_) if known.len() > 40 => format!("use one of {}, ...", known[..40].join(", ")),
        Some(_) => format!("use one of {}", known.join(", ")),
        None => "there are none to choose from".to_owned(),
    }
}
