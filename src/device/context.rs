//! One GPU as NVIDIA's driver offers it. It is the primary context, which candle's CUDA tensors live in too.

use super::library::functions;
use crate::error::{Error, Result};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

/// A context, a module or a function of the driver's.
pub(super) type Handle = usize;

functions! {
    /// The part of `cuda.h` that is used. All of it is in the drivers of CUDA 12 and 13.
    Api {
        init = cuInit(c_uint);
        version = cuDriverGetVersion(*mut c_int);
        error_name = cuGetErrorName(c_int, *mut *const c_char);
        device = cuDeviceGet(*mut c_int, c_int);
        name = cuDeviceGetName(*mut c_char, c_int, c_int);
        attribute = cuDeviceGetAttribute(*mut c_int, c_int, c_int);
        retain = cuDevicePrimaryCtxRetain(*mut Handle, c_int);
        release = cuDevicePrimaryCtxRelease_v2(c_int);
        push = cuCtxPushCurrent_v2(Handle);
        pop = cuCtxPopCurrent_v2(*mut Handle);
        synchronize = cuCtxSynchronize();
        memory = cuMemGetInfo_v2(*mut usize, *mut usize);
        allocate = cuMemAlloc_v2(*mut u64, usize);
        free = cuMemFree_v2(u64);
        set = cuMemsetD8_v2(u64, u8, usize);
        upload = cuMemcpyHtoD_v2(u64, *const u8, usize);
        download = cuMemcpyDtoH_v2(*mut u8, u64, usize);
        load_module = cuModuleLoadData(*mut Handle, *const u8);
        unload_module = cuModuleUnload(Handle);
        function = cuModuleGetFunction(*mut Handle, Handle, *const c_char);
        set_attribute = cuFuncSetAttribute(Handle, c_int, c_int);
        launch = cuLaunchKernel(Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle, *mut *mut c_void, *mut *mut c_void);
    }
}

/// Numbers from `cuda.h`.
const OUT_OF_MEMORY: c_int = 2;
const LAUNCH_TIMEOUT: c_int = 702;
const MOST_DYNAMIC_SHARED_BYTES: c_int = 8;

#[derive(Clone, Copy)]
pub(super) enum Attribute {
    Multiprocessors = 16,
    Major = 75,
    Minor = 76,
    SharedBytesOfMultiprocessor = 81,
    SharedBytesOfBlock = 97,
}

#[derive(Debug)]
pub(super) struct Context {
    api: Api,
    device: c_int,
    handle: Handle,
}

impl Api {
    fn name_of(&self, status: c_int) -> String {
        let mut name = null();
        // SAFETY: a call to the GPU's driver, which gives a static string or none.
        let name = unsafe { ((self.error_name)(status, &mut name) == 0).then(|| CStr::from_ptr(name)) };
        name.map_or(format!("error {status}"), |name| name.to_string_lossy().into_owned())
    }

    fn check(&self, status: c_int) -> Result<()> {
        match status {
            0 => Ok(()),
            OUT_OF_MEMORY => Err(Error::device("the GPU is out of memory; use a smaller batch or fewer frames")),
            LAUNCH_TIMEOUT => Err(Error::device(
                "one step took longer than a GPU that drives a display allows; use a coarser grid, or the CPU",
            )),
            _ => Err(Error::device(format!("the driver reports {}", self.name_of(status)))),
        }
    }
}

impl Context {
    pub fn open(library: &Path, ordinal: usize) -> Result<Self> {
        let api = Api::load(library).map_err(|_| {
            Error::device(format!("no NVIDIA driver ({}) was found; install one, or use the CPU", library.display()))
        })?;
        let opened = |status: c_int| match status {
            0 => Ok(()),
            _ => Err(Error::device(format!(
                "GPU {ordinal} cannot be opened ({}); check `nvidia-smi`, or use the CPU",
                api.name_of(status)
            ))),
        };
        let (mut device, mut handle) = (0, 0);
        // SAFETY: calls to the GPU's driver, with places for their results.
        unsafe {
            opened((api.init)(0))?;
            opened((api.device)(&mut device, c_int::try_from(ordinal).unwrap_or(c_int::MAX)))?;
            opened((api.retain)(&mut handle, device))?;
        }
        Ok(Self { api, device, handle })
    }

    /// Makes a call with this as the thread's context, and then gives the thread its own back.
    fn within(&self, call: impl FnOnce(&Api) -> c_int) -> Result<()> {
        // SAFETY: calls to the GPU's driver. The context lives as long as this does.
        self.api.check(unsafe { (self.api.push)(self.handle) })?;
        let status = call(&self.api);
        // SAFETY: it takes off what has just been pushed.
        unsafe { (self.api.pop)(&mut 0) };
        self.api.check(status)
    }

    /// The latest major version of CUDA that the driver runs.
    pub fn version(&self) -> Result<i32> {
        let mut version = 0;
        // SAFETY: a call to the GPU's driver, with a place for its result.
        self.api.check(unsafe { (self.api.version)(&mut version) }).map(|()| version / 1000)
    }

    pub fn name(&self) -> Result<String> {
        let mut name = [0_u8; 256];
        // SAFETY: a call to the GPU's driver, which is told the room that it has.
        self.api.check(unsafe { (self.api.name)(name.as_mut_ptr().cast(), name.len() as c_int, self.device) })?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    pub fn attribute(&self, attribute: Attribute) -> Result<usize> {
        let mut value = 0;
        // SAFETY: a call to the GPU's driver, with a place for its result.
        self.api
            .check(unsafe { (self.api.attribute)(&mut value, attribute as c_int, self.device) })
            .map(|()| value as usize)
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let mut free = 0;
        // SAFETY: a call to the GPU's driver, with places for its results.
        self.within(|api| unsafe { (api.memory)(&mut free, &mut 0) }).map(|()| free)
    }

    pub fn allocate(&self, bytes: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: a call to the GPU's driver, with a place for its result. It refuses an allocation of no bytes.
        self.within(|api| unsafe { (api.allocate)(&mut address, bytes.max(1)) }).map(|()| address)
    }

    pub fn free(&self, address: u64) -> Result<()> {
        // SAFETY: this and the next three name the GPU's memory, which the driver checks. They keep within their slices.
        self.within(|api| unsafe { (api.free)(address) })
    }

    pub fn clear(&self, address: u64, bytes: usize) -> Result<()> {
        // SAFETY: see `free`.
        self.within(|api| unsafe { (api.set)(address, 0, bytes) })
    }

    pub fn upload(&self, address: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: see `free`.
        self.within(|api| unsafe { (api.upload)(address, bytes.as_ptr(), bytes.len()) })
    }

    pub fn download(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: see `free`.
        self.within(|api| unsafe { (api.download)(bytes.as_mut_ptr(), address, bytes.len()) })
    }

    /// `binary` is a whole file of the GPU's machine code.
    pub fn load_module(&self, binary: &[u8]) -> Result<Handle> {
        let mut module = 0;
        // SAFETY: a call to the GPU's driver, which reads as much as the file's own header says.
        self.within(|api| unsafe { (api.load_module)(&mut module, binary.as_ptr()) }).map(|()| module)
    }

    /// # Safety
    /// The `module` is one of this context's, and is not used again.
    pub unsafe fn unload_module(&self, module: Handle) -> Result<()> {
        // SAFETY: a call to the GPU's driver, on the caller's word.
        self.within(|api| unsafe { (api.unload_module)(module) })
    }

    /// Runs a kernel to its end. `shape` is the blocks, the threads of each, and their bytes of shared memory.
    ///
    /// # Safety
    /// The `module` is one of this context's, and its kernel of that `name` takes just these `addresses`.
    pub unsafe fn launch(&self, module: Handle, name: &CStr, shape: [usize; 3], addresses: &mut [u64]) -> Result<()> {
        let ([blocks, threads, shared_bytes], mut function) = (shape.map(|count| count as c_uint), 0);
        let mut arguments: Vec<*mut c_void> =
            addresses.iter_mut().map(|address| std::ptr::from_mut(address).cast()).collect();
        // SAFETY: a GPU launch, on the caller's word. The arguments outlive it, since this waits for its end.
        unsafe {
            self.within(|api| (api.function)(&mut function, module, name.as_ptr()))?;
            self.within(|api| (api.set_attribute)(function, MOST_DYNAMIC_SHARED_BYTES, shared_bytes as c_int))?;
            self.within(|api| {
                (api.launch)(function, blocks, 1, 1, threads, 1, 1, shared_bytes, 0, arguments.as_mut_ptr(), null_mut())
            })?;
            self.within(|api| (api.synchronize)())
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: a call to the GPU's driver, which ends what `open` began.
        unsafe { (self.api.release)(self.device) };
    }
}
