//! Compiles CUDA C at run time. It makes machine code and not PTX, which a driver that is older
//! than NVRTC would refuse.

use super::library::functions;
use crate::error::{Error, Result};
use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;
use std::ptr::null;

type Program = usize;

functions! {
    /// The part of `nvrtc.h` that is used.
    Api {
        version = nvrtcVersion(*mut c_int, *mut c_int);
        count_architectures = nvrtcGetNumSupportedArchs(*mut c_int);
        architectures = nvrtcGetSupportedArchs(*mut c_int);
        create = nvrtcCreateProgram(*mut Program, *const c_char, *const c_char, c_int, *const *const c_char, *const *const c_char);
        compile = nvrtcCompileProgram(Program, c_int, *const *const c_char);
        log_size = nvrtcGetProgramLogSize(Program, *mut usize);
        log = nvrtcGetProgramLog(Program, *mut u8);
        binary_size = nvrtcGetCUBINSize(Program, *mut usize);
        binary = nvrtcGetCUBIN(Program, *mut u8);
        destroy = nvrtcDestroyProgram(*mut Program);
    }
}

/// One of the installed versions of NVIDIA's compiler.
#[derive(Debug)]
pub(crate) struct Nvrtc {
    api: Api,
    /// Major and minor.
    pub version: [i32; 2],
    /// The compute capabilities that it compiles for, without their points, such as 90.
    pub architectures: Vec<i32>,
    _builtins: Vec<libloading::Library>,
}

pub(crate) struct Compiled {
    pub binary: Vec<u8>,
    /// It has the assembler's count of registers and spills.
    pub log: String,
}

impl Nvrtc {
    /// `None` if there is no such library at `path`.
    pub fn open(path: &Path) -> Option<Self> {
        let api = Api::load(path).ok()?;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: calls into the GPU's compiler, with as much room for their results as it asks for.
        let architectures = unsafe {
            ((api.version)(&mut major, &mut minor) == 0 && (api.count_architectures)(&mut count) == 0).then_some(())?;
            let mut architectures = vec![0; count as usize];
            ((api.architectures)(architectures.as_mut_ptr()) == 0).then_some(architectures)?
        };
        // It looks for this library of its own on the library path only, unless that is loaded already.
        let name = if cfg!(windows) {
            format!("nvrtc-builtins64_{major}{minor}.dll")
        } else {
            format!("libnvrtc-builtins.so.{major}.{minor}")
        };
        // SAFETY: this only loads that part of the GPU's compiler.
        let builtins = unsafe { libloading::Library::new(path.with_file_name(name)) };
        Some(Self { api, version: [major, minor], architectures, _builtins: builtins.into_iter().collect() })
    }

    pub fn compile(&self, source: &str, architecture: i32) -> Result<Compiled> {
        let text = |text: &str| CString::new(text).map_err(Error::device);
        let (api, source, target) = (&self.api, text(source)?, text(&format!("--gpu-architecture=sm_{architecture}"))?);
        let options = [target.as_ptr(), c"--std=c++17".as_ptr(), c"--ptxas-options=-v".as_ptr()];
        let mut program = 0;
        // SAFETY: calls into the GPU's compiler. The program and its source live until it is destroyed,
        // and each buffer has the size that NVRTC asked for.
        let (status, log, binary) = unsafe {
            let created = (api.create)(&mut program, source.as_ptr(), c"yarnfit.cu".as_ptr(), 0, null(), null());
            let status =
                if created == 0 { (api.compile)(program, options.len() as c_int, options.as_ptr()) } else { created };
            let [log, binary] = [(api.log_size, api.log), (api.binary_size, api.binary)].map(|(measure, fetch)| {
                let mut size = 0;
                let mut bytes = vec![0; if measure(program, &mut size) == 0 { size } else { 0 }];
                (!bytes.is_empty() && fetch(program, bytes.as_mut_ptr()) == 0).then_some(bytes)
            });
            (api.destroy)(&mut program);
            (status, log.unwrap_or_default(), binary)
        };
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim().to_owned();
        match binary.filter(|_| status == 0) {
            Some(binary) => Ok(Compiled { binary, log }),
            None => Err(Error::device(format!("NVRTC cannot compile for sm_{architecture} (error {status}): {log}"))),
        }
    }
}
