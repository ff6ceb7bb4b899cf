//! Procedural weave relief, after Guo, Wang and Zhang, *A Procedural Approach for Cloth Simulation*.

mod collapse;
mod relief;
mod subdivide;

pub use collapse::PatternOptions;
pub use relief::{Relief, ReliefOptions};

use crate::error::{Error, Result};
use crate::files::Bitmap;
use std::path::Path;

const SAMPLES: [(&str, &[u8]); 3] = [
    ("loose", include_bytes!("samples/loose.png")),
    ("grid", include_bytes!("samples/grid.png")),
    ("diamond", include_bytes!("samples/diamond.png")),
];

impl Bitmap {
    /// A PNG; or where there is no such file, one of the built-in `loose`, `grid` and `diamond`.
    ///
    /// # Errors
    /// As [`Bitmap::load`].
    pub fn sample(source: impl AsRef<Path>) -> Result<Self> {
        let path = source.as_ref();
        let built_in = SAMPLES.iter().find(|(name, _)| !path.is_file() && path.as_os_str().eq_ignore_ascii_case(name));
        if built_in.is_none() && path.extension().is_none() && !path.exists() {
            let cure = crate::error::suggestion(&path.to_string_lossy(), &SAMPLES.map(|(name, _)| name));
            return Err(Error::input(path.display(), format!("there is no such file and no such sample; {cure}")));
        }
        built_in.map_or_else(|| Self::load(path), |(name, bytes)| Self::from_png(name, bytes))
    }
}
