//! The scene file: its keys, the files that it links to, and the ones that are built in.

mod curve;
mod linked;
mod reading;
mod schema;
pub(crate) use curve::force_unit;
pub(super) mod shipped;
mod writing;

pub(super) use linked::{inline_draft, inline_files};
pub(super) use schema::SceneFile;
