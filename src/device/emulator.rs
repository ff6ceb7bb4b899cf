//! A stand-in for a GPU: g++ compiles the kernel's text, and real threads run each block.

use super::gpu::{Buffer, Gpu, Limits, Shape};
use super::processor::Device;
use crate::error::{Error, Result};
use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

/// More than one, and no divisor of any count of nodes or elements that the tests have.
const THREADS: usize = 3;

#[derive(Debug)]
struct Emulator {
    folder: tempfile::TempDir,
    sanitizer: Option<&'static str>,
    limits: Limits,
    programs: Mutex<HashMap<String, PathBuf>>,
}

/// `sanitizer` is one of g++'s. With little `shared_bytes` the kernel works in global memory, and
/// with few `free_bytes` the adjoint keeps checkpoints.
pub(crate) fn emulator(sanitizer: Option<&'static str>, shared_bytes: usize, free_bytes: usize) -> Device {
    let folder = tempfile::tempdir().unwrap();
    let limits = Limits { shared_bytes, free_bytes, blocks: 2 };
    Device(Some(Arc::new(Emulator { folder, sanitizer, limits, programs: Mutex::default() })))
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().map_err(Error::device)?;
    let complaint =
        || Error::device(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)));
    if output.status.success() { Ok(()) } else { Err(complaint()) }
}

/// A buffer is a file, which the emulated kernel reads and writes back.
fn file(buffer: &Buffer) -> &tempfile::NamedTempFile {
    buffer.owner.downcast_ref().unwrap()
}

impl Gpu for Emulator {
    fn name(&self) -> String {
        "emulator".to_owned()
    }

    #[cfg(feature = "cuda")]
    fn ordinal(&self) -> usize {
        usize::MAX
    }

    fn limits(&self) -> Result<Limits> {
        Ok(self.limits)
    }

    fn zeros(&self, bytes: usize) -> Result<Buffer> {
        self.upload_bytes(&vec![0; bytes])
    }

    fn upload_bytes(&self, bytes: &[u8]) -> Result<Buffer> {
        let file = tempfile::NamedTempFile::new_in(&self.folder).unwrap();
        std::fs::write(&file, bytes).unwrap();
        Ok(Buffer { address: 0, bytes: bytes.len(), owner: Box::new(file) })
    }

    fn download_bytes(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&std::fs::read(file(buffer)).unwrap());
        Ok(())
    }

    fn launch(&self, source: &str, shape: Shape, buffers: &[&Buffer]) -> Result<()> {
        assert!(shape.shared_bytes <= self.limits.shared_bytes && (1..=1024).contains(&shape.threads));
        let mut programs = self.programs.lock().unwrap();
        if !programs.contains_key(source) {
            let program = self.folder.path().join(format!("program-{}", programs.len()));
            let text = program.with_extension("cu");
            let shim = concat!(env!("CARGO_MANIFEST_DIR"), "/src/device/shim.cpp");
            std::fs::write(&text, source).unwrap();
            let mut compiler = Command::new("g++");
            compiler
                .args([
                    "-std=c++20",
                    "-O1",
                    "-pthread",
                    "-Wall",
                    "-Wno-unused",
                    "-Wno-unknown-pragmas",
                    "-Werror",
                    "-Wfatal-errors",
                    shim,
                    "-o",
                ])
                .arg(&program);
            run(compiler
                .arg(format!("-DKERNEL_TEXT={text:?}"))
                .args(self.sanitizer.map(|name| format!("-fsanitize={name}"))))?;
            programs.insert(source.to_owned(), program);
        }
        // The sanitizers of older compilers cannot start where addresses are widely randomised.
        let mut command = Command::new("setarch");
        command
            .arg("-R")
            .arg(&programs[source])
            .args([shape.blocks, THREADS, shape.shared_bytes].map(|count| count.to_string()));
        run(command.args(buffers.iter().map(|buffer| file(buffer).path())))
    }
}
