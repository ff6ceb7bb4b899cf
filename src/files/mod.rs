//! Reading text as people save it, and writing files whole or not at all.

mod bitmap;
mod cache;
mod choice;
mod document;
mod folder;
mod guard;
mod heading;
mod read;
mod table;
mod weights;
mod write;

pub use bitmap::Bitmap;
pub(crate) use bitmap::{LONGEST_SIDE, decode_png};
pub(crate) use cache::cache_folder;
pub(crate) use choice::choice;
pub(crate) use document::{Document, FORMAT_VERSION, deserialize, parse_assignment, set_key, versioned};
pub use folder::{FIT_FILES, LAB_FILES, PLAN_FILES, SWEEP_FILES};
pub(crate) use folder::{earlier_fit_or_plan, write_folder};
pub(crate) use guard::{check_not_input, note, note_input, release_input};
pub use guard::{claim_output, guard_inputs, take_notes};
pub(crate) use heading::{Heading, bare_unit, word_spans, words};
pub(crate) use read::{decode, read_bytes, read_text};
pub(crate) use table::{HEADER_ROWS, Row, Table, is_gap};
pub(crate) use weights::Weights;
pub(crate) use write::write_file;
pub use write::{discard_drafts, write_new};
