//! Calls into NVIDIA's libraries, which are loaded at run time.

/// Declares a struct that holds a library with some of its functions, each of which returns a status.
macro_rules! functions {
    ($(#[$doc:meta])* $name:ident { $($field:ident = $symbol:ident($($argument:ty),*);)* }) => {
        $(#[$doc])*
        #[derive(Debug)]
        struct $name {
            $($field: unsafe extern "system" fn($($argument),*) -> std::ffi::c_int,)*
            _library: libloading::Library,
        }

        impl $name {
            fn load(path: &std::path::Path) -> Result<Self, libloading::Error> {
                // SAFETY: this loads a library of the GPU's. The signatures are those of NVIDIA's headers, and the
                // functions are kept beside the library, so that they cannot outlive it.
                unsafe {
                    let library = libloading::Library::new(path)?;
                    Ok(Self { $($field: *library.get(stringify!($symbol))?,)* _library: library })
                }
            }
        }
    };
}

pub(super) use functions;
