//! A real GPU: its memory, and the programs that have been loaded onto it.

use super::cache::compile_once;
use super::context::{Attribute, Context, Handle};
use super::gpu::{Buffer, Gpu, KERNEL, Limits, Shape};
use super::installed::choose_nvrtc;
use super::nvrtc::Nvrtc;
use crate::error::{Error, Result};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub(super) const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
/// Programs that stay loaded; a process that makes ever new scenes would fill the GPU.
const MOST_PROGRAMS: usize = 64;
/// Clock cycles after which a launch takes no further step: about 0.2 s. A display's watchdog allows 2 s.
const CYCLES: usize = 300_000_000;
const MOST_THREADS: usize = 1024;

#[derive(Debug)]
pub(super) struct Driver {
    context: Arc<Context>,
    ordinal: usize,
    name: String,
    nvrtc: Nvrtc,
    /// What is compiled for: a compute capability without its point.
    architecture: i32,
    cache: PathBuf,
    programs: Mutex<HashMap<String, Arc<Module>>>,
}

/// Each of these gives back what it holds when it is dropped. After a fault the driver refuses that, and has done it itself.
#[derive(Debug)]
struct Module(Arc<Context>, Handle);
struct Allocation(Arc<Context>, u64);

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the GPU's module was loaded in this context, and this is the last that knows it.
        _ = unsafe { self.0.unload_module(self.1) };
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        _ = self.0.free(self.1);
    }
}

impl Driver {
    /// `library` is the driver's. The first of `compilers` that suits is used, and what it compiles is kept in the folder `cache`.
    pub fn open(
        library: &Path,
        ordinal: usize,
        compilers: impl Iterator<Item = PathBuf>,
        cache: PathBuf,
    ) -> Result<Self> {
        let context = Context::open(library, ordinal)?;
        let (name, major, minor) =
            (context.name()?, context.attribute(Attribute::Major)?, context.attribute(Attribute::Minor)?);
        if major < 6 {
            return Err(Error::device(format!("{name} has compute capability {major}.{minor}, and 6.0 is needed")));
        }
        let (nvrtc, architecture) = choose_nvrtc(compilers, context.version()?, (10 * major + minor) as i32)?;
        Ok(Self { context: Arc::new(context), ordinal, name, nvrtc, architecture, cache, programs: Mutex::default() })
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        let address = self.context.allocate(bytes)?;
        Ok(Buffer { address, bytes, owner: Box::new(Allocation(Arc::clone(&self.context), address)) })
    }

    fn module(&self, source: &str) -> Result<Arc<Module>> {
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(module) = programs().get(source) {
            return Ok(Arc::clone(module));
        }
        let binary = compile_once(&self.cache, &self.nvrtc, source, self.architecture)?;
        let module = Arc::new(Module(Arc::clone(&self.context), self.context.load_module(&binary)?));
        let mut programs = programs();
        if programs.len() >= MOST_PROGRAMS {
            programs.clear();
        }
        programs.insert(source.to_owned(), Arc::clone(&module));
        Ok(module)
    }
}

impl Gpu for Driver {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn ordinal(&self) -> Option<usize> {
        Some(self.ordinal)
    }

    fn limits(&self) -> Result<Limits> {
        Ok(Limits {
            multiprocessors: self.context.attribute(Attribute::Multiprocessors)?,
            threads: MOST_THREADS,
            shared_bytes: self.context.attribute(Attribute::SharedBytesOfBlock)?,
            shared_bytes_in_all: self.context.attribute(Attribute::SharedBytesOfMultiprocessor)?,
            free_bytes: self.context.free_bytes()?,
            cycles: CYCLES,
        })
    }

    fn zeros(&self, bytes: usize) -> Result<Buffer> {
        let buffer = self.allocate(bytes)?;
        self.context.clear(buffer.address, bytes).map(|()| buffer)
    }

    fn upload_bytes(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.allocate(bytes.len())?;
        self.context.upload(buffer.address, bytes).map(|()| buffer)
    }

    fn download_bytes(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        self.context.download(buffer.address, bytes)
    }

    fn launch(&self, source: &str, Shape { blocks, threads, shared_bytes }: Shape, buffers: &[&Buffer]) -> Result<()> {
        let module = self.module(source)?;
        let mut addresses: Vec<u64> = buffers.iter().map(|buffer| buffer.address).collect();
        // SAFETY: a GPU launch. The kernel takes exactly these buffers, and stays within the sizes that its header gives.
        unsafe { self.context.launch(module.1, KERNEL, [blocks, threads, shared_bytes], &mut addresses) }
    }
}
