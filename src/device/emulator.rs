//! A stand-in for a GPU: g++ compiles the kernel's text, and a block's threads take turns between its barriers.

use super::gpu::{Buffer, Gpu, Limits, Shape};
use super::processor::Device;
use crate::error::{Error, Result};
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use tempfile::{NamedTempFile, TempDir};

/// An H100, but for its number of multiprocessors. The emulator's clock counts barriers.
pub(crate) const HOPPER: Limits = Limits {
    multiprocessors: 1,
    threads: 1024,
    shared_bytes: 227 << 10,
    shared_bytes_in_all: 228 << 10,
    free_bytes: 1 << 34,
    cycles: 1 << 30,
};

/// What the launches so far have done.
#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub launches: usize,
    /// Those of whole blocks, and those of single warps.
    pub barriers: usize,
    pub warp_barriers: usize,
    /// All are on whole numbers. A kernel with any other would not compile.
    pub atomics: usize,
    /// Of the last launch.
    pub source: String,
    pub shape: Option<Shape>,
}

#[derive(Debug)]
pub(crate) struct Emulator {
    folder: TempDir,
    sanitizer: Option<&'static str>,
    limits: Limits,
    programs: Mutex<HashMap<String, PathBuf>>,
    log: Mutex<Log>,
}

/// Runs a command, and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| Error::device(format!("{command:?}: {error}")))?;
    let [printed, complaint] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes).into_owned());
    if output.status.success() {
        Ok(printed)
    } else {
        Err(Error::device(format!("{command:?}: {}\n{complaint}", output.status)))
    }
}

/// A buffer is a file, which the emulated kernel reads and writes back.
fn file(buffer: &Buffer) -> &NamedTempFile {
    buffer.owner.downcast_ref().expect("an emulator is given its own buffers only")
}

impl Emulator {
    /// `sanitizer` is one of g++'s.
    pub fn new(sanitizer: Option<&'static str>, limits: Limits) -> Result<Arc<Self>> {
        let folder = tempfile::tempdir().map_err(Error::device)?;
        Ok(Arc::new(Self { folder, sanitizer, limits, programs: Mutex::default(), log: Mutex::default() }))
    }

    pub fn device(self: &Arc<Self>) -> Device {
        Device(Some(Arc::clone(self) as Arc<dyn Gpu>))
    }

    /// Since the last call.
    pub fn take_log(&self) -> Log {
        std::mem::take(&mut self.log.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn compile(&self, source: &str) -> Result<PathBuf> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs.get(source) {
            return Ok(program.clone());
        }
        let program = self.folder.path().join(format!("program-{}", programs.len()));
        let text = program.with_extension("cpp");
        fs::write(&text, include_str!("shim.cpp").replace("#include KERNEL_TEXT", source)).map_err(Error::device)?;
        let mut compiler = Command::new("g++");
        compiler.args("-std=c++20 -O1 -Wall -Wno-unused -Wno-unknown-pragmas -Werror -Wfatal-errors".split(' '));
        run(compiler.args(self.sanitizer.map(|name| format!("-fsanitize={name}"))).arg(text).arg("-o").arg(&program))?;
        programs.insert(source.to_owned(), program.clone());
        Ok(program)
    }
}

impl Gpu for Emulator {
    fn name(&self) -> String {
        "emulator".to_owned()
    }

    fn ordinal(&self) -> Option<usize> {
        None
    }

    fn limits(&self) -> Result<Limits> {
        Ok(self.limits)
    }

    fn zeros(&self, bytes: usize) -> Result<Buffer> {
        self.upload_bytes(&vec![0; bytes])
    }

    fn upload_bytes(&self, bytes: &[u8]) -> Result<Buffer> {
        let file = NamedTempFile::new_in(&self.folder).map_err(Error::device)?;
        fs::write(&file, bytes).map_err(Error::device)?;
        Ok(Buffer { address: 0, bytes: bytes.len(), owner: Box::new(file) })
    }

    fn download_bytes(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&fs::read(file(buffer)).map_err(Error::device)?);
        Ok(())
    }

    fn launch(&self, source: &str, shape: Shape, buffers: &[&Buffer]) -> Result<()> {
        assert!(shape.shared_bytes <= self.limits.shared_bytes && shape.threads <= self.limits.threads);
        // The sanitizers of older compilers cannot start where addresses are widely randomised.
        let mut command = Command::new("setarch");
        command
            .arg("-R")
            .arg(self.compile(source)?)
            .args([shape.blocks, shape.threads, shape.shared_bytes].map(|count| count.to_string()));
        let printed = run(command.args(buffers.iter().map(|buffer| file(buffer).path())))?;
        let counts: Vec<usize> = printed.split_whitespace().filter_map(|count| count.parse().ok()).collect();
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        *log = Log {
            launches: log.launches + 1,
            barriers: log.barriers + counts[0],
            warp_barriers: log.warp_barriers + counts[1],
            atomics: log.atomics + counts[2],
            source: source.to_owned(),
            shape: Some(shape),
        };
        Ok(())
    }
}
