//! What a fabric is made of: its file form, its yarns, its weave and the sheet it amounts to.

mod draft;
mod form;
mod presets;
mod springs;
mod value;
mod weave;
mod wif;
mod yarns;

pub use draft::Draft;
pub(crate) use form::Material;
pub(crate) use presets::{PRESET_NAMES, preset};
pub(crate) use springs::SPRING_SPANS;
pub(crate) use value::{Pair, Range, Visit};
pub use yarns::Sheet;
pub(crate) use yarns::{WARP, WEFT, Yarn, Yarns};
