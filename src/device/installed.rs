//! Which of the installed versions of NVRTC suits the driver and the GPU, or which would.

use super::nvrtc::Nvrtc;
use crate::error::{Error, Result};
use std::path::{Path, PathBuf};
use std::process::Command;

/// The newest first.
const NAMES: [&str; 2] =
    if cfg!(windows) { ["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"] } else { ["libnvrtc.so.13", "libnvrtc.so.12"] };
/// Where a toolkit has its libraries, on either system.
const IN_TOOLKIT: [&str; 5] = ["lib64", "lib", "bin", "bin/x64", "bin/x86_64"];
/// Where pip puts versions 13 and 12, each of which is laid out like a toolkit.
const IN_PACKAGES: [&str; 2] = ["nvidia/cu13", "nvidia/cuda_nvrtc"];
const OLDEST_CUDA: i32 = 12;
/// Version 13 compiles for nothing older than this.
const TURING: i32 = 75;

/// The folders that a Python takes its packages from.
fn package_folders(python: &str) -> Vec<PathBuf> {
    let listing = Command::new(python).args(["-X", "utf8", "-c", "import sys; print(*sys.path, sep='\\n')"]).output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    // The empty one is the working folder, from which nothing should be loaded unasked.
    String::from_utf8_lossy(&listing).lines().filter(|line| !line.is_empty()).map(PathBuf::from).collect()
}

fn libraries_in(toolkit: PathBuf) -> impl Iterator<Item = PathBuf> {
    let paths = IN_TOOLKIT.map(|folder| NAMES.map(|name| toolkit.join(folder).join(name)));
    paths.into_iter().flatten().filter(|path| path.is_file())
}

/// Every NVRTC that there may be: on the library path, in a toolkit, or from pip. Python is asked only when it comes to that.
pub(crate) fn nvrtc_paths() -> impl Iterator<Item = PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let usual = ["cuda", "cuda-13", "cuda-12"].map(|name| Path::new("/usr/local").join(name));
    let packages = ["python3", "python"].into_iter().flat_map(package_folders);
    let of_pip = packages.flat_map(|folder| IN_PACKAGES.map(|package| folder.join(package)));
    NAMES.into_iter().map(PathBuf::from).chain(named.chain(usual).chain(of_pip).flat_map(libraries_in))
}

/// The first of `paths` whose code runs under a `driver` for that version of CUDA on a GPU of that `capability`,
/// and what it has to compile for. Code for one capability also runs on the later ones with the same first digit.
pub(crate) fn choose_nvrtc(paths: impl Iterator<Item = PathBuf>, driver: i32, capability: i32) -> Result<(Nvrtc, i32)> {
    if driver < OLDEST_CUDA {
        return Err(Error::device(format!(
            "the driver is for CUDA {driver}, and {OLDEST_CUDA} is needed; update it to 525 or later"
        )));
    }
    let mut faults: Vec<String> = Vec::new();
    for nvrtc in paths.filter_map(|path| Nvrtc::open(&path)) {
        let [major, minor] = nvrtc.version;
        let runs = |&known: &i32| known / 10 == capability / 10 && known <= capability;
        let fault = match nvrtc.architectures.iter().copied().filter(runs).max() {
            Some(architecture) if major <= driver => return Ok((nvrtc, architecture)),
            Some(_) => format!("NVRTC {major}.{minor} is too new for a driver for CUDA {driver}"),
            None => format!("NVRTC {major}.{minor} cannot compile for this GPU (sm_{capability})"),
        };
        if !faults.contains(&fault) {
            faults.push(fault);
        }
    }
    let found =
        if faults.is_empty() { "NVIDIA's compiler NVRTC was not found".to_owned() } else { faults.join(", and ") };
    let package =
        if driver > OLDEST_CUDA && capability >= TURING { "nvidia-cuda-nvrtc" } else { "nvidia-cuda-nvrtc-cu12" };
    Err(Error::device(format!("{found}; run `pip install --upgrade {package}`")))
}
