//! The driver, the choice of a compiler and the cache, against a library that stands in for NVIDIA's.

use super::driver::Driver;
use super::emulator::{Emulator, HOPPER};
use super::gpu::{Gpu, Shape};
use crate::error::Result;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::{TempDir, tempdir};

/// Each version of CUDA, with some of what its NVRTC compiles for.
const CUDA_12: (usize, &str) = (12080, "60,70,75,80,90");
const CUDA_13: (usize, &str) = (13000, "75,80,90,120");
const SHAPE: Shape = Shape { blocks: 3, threads: 64, shared_bytes: 90 << 10 };

fn stand_in(folder: &TempDir, (version, architectures): (usize, &str), capability: usize) -> PathBuf {
    let library = folder.path().join(format!("{version}-{capability}.so"));
    let mut compiler = Command::new("g++");
    compiler.args(["-std=c++17", "-shared", "-fPIC", concat!(env!("CARGO_MANIFEST_DIR"), "/src/device/stand_in.cpp")]);
    compiler.args([format!("-DVERSION={version}"), format!("-DCAPABILITY={capability}")]);
    assert!(
        library.exists()
            || compiler
                .arg(format!("-DARCHITECTURES={architectures}"))
                .arg("-o")
                .arg(&library)
                .status()
                .unwrap()
                .success()
    );
    library
}

fn open(folder: &TempDir, driver: &Path, compilers: &[&Path]) -> Result<Box<dyn Gpu>> {
    let compilers = compilers.iter().map(PathBuf::from);
    Ok(Box::new(Driver::open(driver, 0, compilers, folder.path().join("kernels"))?))
}

/// What the stand-in says that it ran.
fn launch(gpu: &(dyn Gpu + 'static), source: &str) -> Result<String> {
    let buffer = gpu.zeros(64)?;
    gpu.launch(source, SHAPE, &[&buffer, &gpu.zeros(0)?])?;
    Ok(String::from_utf8(gpu.download(&buffer)?).unwrap().trim_end_matches('\0').to_owned())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
#[ignore = "needs g++"]
fn a_compiler_is_chosen_for_the_driver_and_the_gpu_or_else_its_package_is_named() {
    let folder = tempdir().unwrap();
    let [old, new] = [CUDA_12, CUDA_13].map(|cuda| stand_in(&folder, cuda, 90));
    let (volta, ada) = (stand_in(&folder, CUDA_13, 70), stand_in(&folder, CUDA_13, 89));
    let ran = |driver: &Path, compilers: &[&Path]| launch(&*open(&folder, driver, compilers)?, "code");
    // Each stand-in numbers its own compilations.
    assert_eq!(ran(&volta, &[&new, &old]).unwrap(), "sm_70 #1 code on 3 x 64");
    assert!(ran(&ada, &[Path::new("missing.so"), &new]).unwrap().starts_with("sm_80"));
    assert!(ran(&old, &[&new, &old]).unwrap().starts_with("sm_90"));
    assert_refused(
        ran(&old, &[&new]),
        "13.0 is too new for a driver for CUDA 12; run `pip install --upgrade nvidia-cuda-nvrtc-cu12`",
    );
    assert_refused(ran(&volta, &[&new]), "this GPU (sm_70); run `pip install --upgrade nvidia-cuda-nvrtc-cu12`");
    assert_refused(ran(&new, &[]), "was not found; run `pip install --upgrade nvidia-cuda-nvrtc`");
    assert_refused(ran(&stand_in(&folder, (11080, "80"), 80), &[&old]), "update it to 525");
    assert_refused(ran(&stand_in(&folder, CUDA_12, 52), &[&old]), "compute capability 5.2, and 6.0 is needed");
    assert_refused(ran(Path::new("missing.so"), &[&new]), "no NVIDIA driver");
    assert_refused(
        Driver::open(&new, 1, [].into_iter(), PathBuf::new()),
        "GPU 1 cannot be opened (CUDA_ERROR_INVALID_DEVICE)",
    );
}

#[test]
#[ignore = "needs g++"]
fn memory_is_given_back_and_each_failure_is_named() {
    let folder = tempdir().unwrap();
    let library = stand_in(&folder, CUDA_13, 90);
    let [gpu, watcher] = [(); 2].map(|()| open(&folder, &library, &[&library]).unwrap());
    let free = watcher.limits().unwrap().free_bytes;
    let numbers = gpu.upload(&[1.5, -2.0]).unwrap();
    let on_another_thread = std::thread::scope(|scope| scope.spawn(|| gpu.download::<f64>(&numbers)).join().unwrap());
    assert_eq!(on_another_thread.unwrap(), [1.5, -2.0]);
    assert_eq!(gpu.download::<f64>(&gpu.reals(2).unwrap()).unwrap(), [0.0; 2]);
    assert_refused(gpu.zeros(free), "out of memory; use a smaller batch");
    assert_refused(gpu.reals(usize::MAX), "out of memory");
    assert_refused(launch(&*gpu, "700"), "CUDA_ERROR_ILLEGAL_ADDRESS");
    assert_refused(launch(&*gpu, "702"), "drives a display");
    assert_refused(launch(&*gpu, "12345"), "error 12345");
    assert_refused(launch(&*gpu, "wrong"), "NVRTC cannot compile for sm_90 (error 6): wrong");
    assert!(watcher.limits().unwrap().free_bytes < free);
    // A tape may outlive its device.
    drop(gpu);
    drop(numbers);
    assert_eq!(watcher.limits().unwrap().free_bytes, free);
}

#[test]
#[ignore = "needs g++"]
fn a_kernel_is_compiled_once_for_each_source_gpu_and_version_unless_its_file_is_damaged() {
    let folder = tempdir().unwrap();
    let [old, new, ampere] =
        [(CUDA_12, 90), (CUDA_13, 90), (CUDA_13, 80)].map(|(cuda, gpu)| stand_in(&folder, cuda, gpu));
    // It keeps the library loaded, and so its count.
    let _first = open(&folder, &new, &[&new]).unwrap();
    let ran = |driver: &Path, compiler: &Path, source: &str| {
        launch(&*open(&folder, driver, &[compiler]).unwrap(), source).unwrap()
    };
    assert!(ran(&new, &new, "a").starts_with("sm_90 #1 a"));
    assert!(ran(&new, &new, "b").starts_with("sm_90 #2 b"));
    assert!(ran(&new, &new, "a").starts_with("sm_90 #1 a"));
    assert!(ran(&ampere, &new, "a").starts_with("sm_80 #3 a"));
    assert!(ran(&new, &old, "b").starts_with("sm_90 #1 b"));

    let files = || std::fs::read_dir(folder.path().join("kernels")).unwrap().map(|entry| entry.unwrap().path());
    files().for_each(|path| std::fs::write(&path, &std::fs::read(&path).unwrap()[..36]).unwrap());
    assert!(ran(&new, &new, "a").starts_with("sm_90 #4 a"));
    (0..210).for_each(|number| _ = ran(&new, &new, &format!("a{number}")));
    assert_eq!(files().count(), 200);

    std::fs::remove_dir_all(folder.path().join("kernels")).unwrap();
    std::fs::write(folder.path().join("kernels"), "a file is in the way").unwrap();
    assert!(ran(&new, &new, "a").starts_with("sm_90 #215 a"));
}

#[test]
#[ignore = "needs g++"]
fn the_emulator_finds_a_missing_barrier_within_a_warp_and_between_two() {
    let ran = |barrier: &str, other: usize| {
        let source = format!(
            "extern __shared__ double shared[];
            void rollouts(double* out) {{ shared[threadIdx.x] = 1; {barrier}; out[threadIdx.x] = shared[threadIdx.x ^ {other}]; }}"
        );
        let gpu: &dyn Gpu = &*Emulator::new(Some("thread"), HOPPER)?;
        let out = gpu.reals(64)?;
        gpu.launch(&source, Shape { blocks: 1, threads: 64, shared_bytes: 512 }, &[&out])?;
        gpu.download::<f64>(&out)
    };
    assert_refused(ran("", 1), "data race");
    assert_refused(ran("__syncwarp()", 32), "data race");
    assert_refused(ran("if (threadIdx.x < 32) __syncthreads()", 0), "different barriers");
    assert_eq!(ran("__syncthreads()", 32).unwrap(), [1.0; 64]);
}
