//! Where results go, and the checks that keep them off the user's own files.

use super::messages::{above_the_bar, printable, say};
use std::io::{self, Write};
use std::path::Path;
use yarnfit::{Recording, Scene, Trajectory, host};

/// How a command ends: with the process's exit status, unless it refuses.
pub type Outcome = Result<u8, Refusal>;

pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;

/// Why a command does not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// A call failed.
    #[error(transparent)]
    Library(#[from] yarnfit::Error),
    /// The arguments do not go together.
    #[error("{0}")]
    Usage(String),
}

fn refuse(path: &Path, problem: impl std::fmt::Display) -> Refusal {
    Refusal::Usage(format!("{}: {problem}", path.display()))
}

pub fn print(text: &str) -> Outcome {
    match above_the_bar(|| writeln!(io::stdout(), "{}", printable(text))) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Refusal::Usage(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(SUCCESS),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> Outcome {
    print(&serde_json::to_string_pretty(value).map_err(|error| Refusal::Usage(error.to_string()))?)
}

/// Says that an output is in place, and what was moved for it. `details` may be empty.
pub fn wrote(out: &Path, details: &str) {
    host::take_notes().into_iter().for_each(say);
    say(format!("wrote {}{details}", out.display()));
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    Npy,
    Png,
    Gif,
    Glb,
    ObjFrames,
}

impl Format {
    pub fn of(out: &Path) -> Result<Self, Refusal> {
        let is_folder = out.is_dir() || out.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
        match out
            .extension()
            .filter(|_| !is_folder)
            .map(|extension| extension.to_string_lossy().to_lowercase())
            .as_deref()
        {
            Some("csv") => Ok(Self::Csv),
            Some("npy") => Ok(Self::Npy),
            Some("png") => Ok(Self::Png),
            Some("gif") => Ok(Self::Gif),
            Some("glb") => Ok(Self::Glb),
            Some(extension) if extension.starts_with(char::is_alphabetic) => Err(refuse(
                out,
                format!(
                    "cannot write .{extension}; name a .csv, .npy, .png, .gif or .glb file, or a folder for OBJ frames (end it with /)"
                ),
            )),
            _ => Ok(Self::ObjFrames),
        }
    }

    /// Whether it holds points, and no surface.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Npy)
    }

    /// [`claim_file`] for a run of `scene`.
    pub fn claim(self, out: &Path, scene: &Scene) -> Result<(), Refusal> {
        if self != Self::ObjFrames {
            return claim_file(out);
        }
        host::claim_output(out)?;
        claim_folder(out, &[])?;
        Ok(host::claim_obj_frames(out, scene)?)
    }

    pub fn save(self, trajectory: &Trajectory, out: &Path) -> yarnfit::Result<()> {
        match self {
            Self::Csv => trajectory.save_csv(out),
            Self::Npy => trajectory.save_npy(out),
            Self::Png => trajectory.save_png(out),
            Self::Gif => trajectory.save_gif(out),
            Self::Glb => trajectory.save_glb(out),
            Self::ObjFrames => trajectory.save_obj_frames(out),
        }
    }
}

/// In the format that the name `out` asks for.
pub fn save_trajectory(trajectory: &Trajectory, out: &Path) -> Result<(), Refusal> {
    Ok(Format::of(out)?.save(trajectory, out)?)
}

/// As an array if `out` is named like one, and else as the tidy CSV.
pub fn save_recording(recording: &Recording, out: &Path) -> yarnfit::Result<()> {
    if check_extension(out, &["npy"]).is_ok() { recording.save_npy(out) } else { recording.save_csv(out) }
}

pub fn check_extension(out: &Path, allowed: &[&str]) -> Result<(), Refusal> {
    let is_allowed =
        out.extension().is_some_and(|extension| allowed.iter().any(|allowed| extension.eq_ignore_ascii_case(allowed)));
    if is_allowed { Ok(()) } else { Err(refuse(out, format!("name a file that ends in .{}", allowed.join(" or .")))) }
}

/// Fails if two outputs have one name.
pub fn check_distinct<'a>(outputs: impl Iterator<Item = &'a Path>) -> Result<(), Refusal> {
    let mut seen = std::collections::HashSet::new();
    for out in outputs {
        if !seen.insert(std::path::absolute(out).map_err(|error| refuse(out, error))?) {
            return Err(refuse(out, "two outputs have this name; give each its own"));
        }
    }
    Ok(())
}

/// Fails before any long work if `out` cannot be written, or is an input. So does reading it later.
pub fn claim_file(out: &Path) -> Result<(), Refusal> {
    host::claim_output(out)?;
    check_place(out, false)
}

/// The same for a folder, and the files of these `names` in it.
pub fn claim_folder(out: &Path, names: &[&str]) -> Result<(), Refusal> {
    check_place(out, true)?;
    Ok(names.iter().try_for_each(|name| host::claim_output(&out.join(name)))?)
}

fn check_place(out: &Path, is_folder: bool) -> Result<(), Refusal> {
    if out.exists() && (out.is_dir() != is_folder || !(out.is_dir() || out.is_file())) {
        return Err(refuse(
            out,
            format!(
                "this exists and is not a {}; choose another name",
                if is_folder { "folder" } else { "plain file" }
            ),
        ));
    }
    let home = out.ancestors().skip(usize::from(!is_folder)).find(|folder| folder.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(home).map(drop).map_err(|error| {
        refuse(out, format!("cannot write in {} ({}); choose another place", home.display(), error.kind()))
    })
}
