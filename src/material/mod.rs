//! What a fabric is made of: its yarns, its weave, its file and the sheet that it amounts to.

mod builder;
mod draft;
mod file;
mod instruments;
pub(crate) mod interlacing;
mod makeup;
mod pair;
mod presets;
mod reweaving;
mod springs;
mod typical;
mod u3m;
mod weave;
mod wif;
mod yarns;

pub use builder::{Material, YarnType};
pub use draft::Draft;
pub(crate) use file::{MaterialFile, inline_weave, is_yarn_key};
pub(crate) use makeup::{Makeup, USUAL_TWIST};
pub use pair::Pair;
pub(crate) use presets::{PRESET_NAMES, preset};
pub(crate) use reweaving::UNCHECKED;
pub(crate) use springs::SPRING_SPANS;
pub(crate) use typical::{BEND_OVER_WEIGHT, SPREADS, real_range};
pub(crate) use u3m::{CENTIMETRE, DIRECTIONS, GRAM_FORCE, U3m};
pub(crate) use weave::Weave;
pub use yarns::Sheet;
pub(crate) use yarns::{WARP, WEFT, Yarn, Yarns};
