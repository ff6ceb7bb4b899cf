//! A real GPU, through a driver that is loaded at run time.

use super::gpu::{Buffer, Gpu, KERNEL, Limits, Shape};
use super::nvrtc;
use crate::error::{Error, Result};
use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute, CUresult};
use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DevicePtr, DriverError, LaunchConfig, PushKernelArg,
};
use cudarc::nvrtc::Ptx;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// Compiled programs that are kept; a process that makes ever new scenes would fill the GPU.
const MOST_PROGRAMS: usize = 64;

#[derive(Debug)]
pub(super) struct Driver {
    stream: Arc<CudaStream>,
    name: String,
    architecture: i32,
    programs: Mutex<HashMap<String, CudaFunction>>,
}

fn failed(error: DriverError) -> Error {
    match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
            Error::device("the GPU is out of memory; use a smaller batch or fewer frames")
        }
        code => Error::device(format!("the driver reports {code:?}")),
    }
}

impl Driver {
    pub fn open(ordinal: usize) -> Result<Self> {
        // SAFETY: this only tries to load the GPU's driver. Without one, cudarc would panic.
        #[cfg(not(feature = "cuda"))]
        if !unsafe { cudarc::driver::sys::is_culib_present() } {
            return Err(Error::device("no NVIDIA driver (libcuda) was found; install one, or use the CPU"));
        }
        let missing = |error: DriverError| {
            Error::device(format!("GPU {ordinal} cannot be opened ({:?}); check `nvidia-smi`, or use the CPU", error.0))
        };
        let context = CudaContext::new(ordinal).map_err(missing)?;
        nvrtc::check_present()?;
        let name = context.name().map_err(failed)?;
        let (major, minor) = context.compute_capability().map_err(failed)?;
        if major < 6 {
            return Err(Error::device(format!("{name} has compute capability {major}.{minor}, and 6.0 is needed")));
        }
        Ok(Self {
            stream: context.default_stream(),
            name,
            architecture: 10 * major + minor,
            programs: Mutex::default(),
        })
    }

    fn own(&self, slice: Result<CudaSlice<u8>, DriverError>, bytes: usize) -> Result<Buffer> {
        let slice = slice.map_err(failed)?;
        let address = slice.device_ptr(&self.stream).0;
        Ok(Buffer { address, bytes, owner: Box::new(slice) })
    }

    fn function(&self, source: &str) -> Result<CudaFunction> {
        let programs = || self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = programs().get(source) {
            return Ok(function.clone());
        }
        let binary = Ptx::from_binary(nvrtc::compile(source, self.architecture)?);
        let module = self.stream.context().load_module(binary).map_err(failed)?;
        let function = module.load_function(KERNEL).map_err(failed)?;
        let shared_bytes = self.limits()?.shared_bytes as i32;
        function
            .set_attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
            .map_err(failed)?;
        let mut programs = programs();
        if programs.len() >= MOST_PROGRAMS {
            programs.clear();
        }
        programs.insert(source.to_owned(), function.clone());
        Ok(function)
    }
}

impl Gpu for Driver {
    fn name(&self) -> String {
        self.name.clone()
    }

    #[cfg(feature = "cuda")]
    fn ordinal(&self) -> usize {
        self.stream.context().ordinal()
    }

    fn limits(&self) -> Result<Limits> {
        let context = self.stream.context();
        let attribute = |attribute| context.attribute(attribute).map(|value| value as usize).map_err(failed);
        Ok(Limits {
            shared_bytes: attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            free_bytes: context.mem_get_info().map_err(failed)?.0,
            blocks: 8 * attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        })
    }

    fn zeros(&self, bytes: usize) -> Result<Buffer> {
        // The driver refuses an allocation of no bytes.
        self.own(self.stream.alloc_zeros(bytes.max(1)), bytes)
    }

    fn upload_bytes(&self, bytes: &[u8]) -> Result<Buffer> {
        if bytes.is_empty() { self.zeros(0) } else { self.own(self.stream.clone_htod(bytes), bytes.len()) }
    }

    fn download_bytes(&self, buffer: &Buffer, bytes: &mut [u8]) -> Result<()> {
        let slice: &CudaSlice<u8> =
            buffer.owner.downcast_ref().ok_or_else(|| Error::device("the buffer is borrowed"))?;
        self.stream.memcpy_dtoh(slice, bytes).and_then(|()| self.stream.synchronize()).map_err(failed)
    }

    fn launch(&self, source: &str, shape: Shape, buffers: &[&Buffer]) -> Result<()> {
        let function = self.function(source)?;
        let mut launch = self.stream.launch_builder(&function);
        for buffer in buffers {
            launch.arg(&buffer.address);
        }
        let config = LaunchConfig {
            grid_dim: (shape.blocks as u32, 1, 1),
            block_dim: (shape.threads as u32, 1, 1),
            shared_mem_bytes: shape.shared_bytes as u32,
        };
        // SAFETY: a GPU launch. The kernel takes exactly these pointers and stays within the sizes
        // that its header gives, and the buffers outlive it, since this waits for its end.
        unsafe { launch.launch(config) }.and_then(|_| self.stream.synchronize()).map_err(failed)
    }
}
