//! Compiles CUDA C at run time. It makes machine code and not PTX, which a driver that is older
//! than NVRTC would refuse.

use crate::error::{Error, Result};
use cudarc::nvrtc::{result, sys};
use std::ffi::{CStr, CString};

pub(super) fn check_present() -> Result<()> {
    // SAFETY: this only tries to load the GPU compiler's library. With the feature it is linked.
    #[cfg(not(feature = "cuda"))]
    if !unsafe { sys::is_culib_present() } {
        let cure = "install the CUDA 12 or 13 toolkit, or `pip install nvidia-cuda-nvrtc`, and put its lib folder on the library path";
        return Err(Error::device(format!("NVRTC (libnvrtc) was not found; {cure}")));
    }
    Ok(())
}

/// `architecture` is a compute capability without its point, such as 90.
pub(crate) fn compile(source: &str, architecture: i32) -> Result<Vec<u8>> {
    check_present()?;
    let source = CString::new(source).map_err(Error::device)?;
    let program = result::create_program(&source, None).map_err(Error::device)?;
    let options = [format!("--gpu-architecture=sm_{architecture}"), "--std=c++17".to_owned()];
    // SAFETY: calls into the GPU compiler. The program and its source live until it is destroyed,
    // and the buffer has the size that NVRTC asked for.
    unsafe {
        let compiled = result::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &mut size).result()?;
            let mut binary = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, binary.as_mut_ptr().cast()).result().map(|()| binary)
        });
        let log: Vec<u8> = result::get_program_log(program).unwrap_or_default().into_iter().map(|c| c as u8).collect();
        result::destroy_program(program).map_err(Error::device)?;
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        compiled.map_err(|error| {
            Error::device(format!("NVRTC cannot compile for sm_{architecture} ({error}): {}", log.trim()))
        })
    }
}
