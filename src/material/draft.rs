//! A weave from a name, a weaver's draft or a picture.

use super::weave::Weave;
use super::wif::Wif;
use crate::error::{Error, Result};
use crate::files::{Bitmap, decode, read_bytes};
use std::path::Path;

/// With a larger share of grey pixels, a PNG is a picture of cloth and not a drawdown.
const MOST_GREYS: f64 = 0.05;

/// A weave's repeat, with what its file says of the yarns.
#[derive(Clone, Debug)]
pub struct Draft {
    pub(crate) weave: Weave,
    pub(super) spacing: Option<[f64; 2]>,
    /// Of each warp and each weft, or none.
    pub(crate) colours: [Vec<[u8; 3]>; 2],
    pub(super) warnings: Vec<String>,
}

impl Draft {
    /// Reads a WIF file, a PNG that is black where the warp is on top, or a name such as `twill 3/1`.
    ///
    /// # Errors
    /// If there is no such weave, or the file is broken.
    pub fn load(source: impl AsRef<Path>) -> Result<Self> {
        let path = source.as_ref();
        let name = source.as_ref().display().to_string();
        let weave = if Self::is_file(&name, Path::new("")) {
            let bytes = read_bytes(path)?;
            if !bytes.starts_with(b"\x89PNG") {
                return Self::from_wif(&name, &decode(&bytes));
            }
            let (bitmap, greys) = Bitmap::with_greys(&name, &bytes)?;
            if greys > MOST_GREYS {
                return Err(Error::input(
                    name,
                    "this picture has shades between dark and light; a weave needs one black or white pixel for each crossing",
                ));
            }
            Weave::new(bitmap.rows().map(<[bool]>::to_vec).collect())
        } else {
            Weave::named(&name).map_err(|problem| Error::input("weave", problem))?
        };
        Ok(Self { weave, spacing: None, colours: Default::default(), warnings: Vec::new() })
    }

    fn from_wif(name: &str, text: &str) -> Result<Self> {
        let mut wif = Wif::new(name, text)?;
        let rows = wif.drawdown()?;
        let (warps, wefts) = (rows[0].len(), rows.len());
        Ok(Self {
            weave: Weave::new(rows),
            spacing: wif.spacing("WARP", warps)?.zip(wif.spacing("WEFT", wefts)?).map(Into::into),
            colours: [wif.colours("WARP", warps)?, wif.colours("WEFT", wefts)?],
            warnings: wif.warnings,
        })
    }

    /// Whether `source` stands for a file, and not for a weave's name.
    pub(crate) fn is_file(source: &str, folder: &Path) -> bool {
        source.contains('.') || folder.join(source).is_file()
    }

    /// The numbers of warps and of wefts in the repeat.
    pub fn size(&self) -> [usize; 2] {
        self.weave.size()
    }

    /// The drawdown: for each weft from the first, a digit for each warp, which is 1 where that is on top.
    pub fn rows(&self) -> Vec<String> {
        self.weave.digits()
    }

    /// The mean distance (m) between warps and between wefts, if the file gives both.
    pub fn spacing(&self) -> Option<[f64; 2]> {
        self.spacing
    }

    /// Doubts about the file, and yarns that never interlace.
    pub fn warnings(&self) -> Vec<String> {
        [self.warnings.clone(), self.weave.warnings()].concat()
    }
}
