//! A material and its scene in the terms of other engines. `docs/export.md` gives each mapping and how it was checked.
//!
//! `reach` finds how far the scene strains the cloth, and `calibration` the linear cloth that answers alike there.
//! `layout` is the scene as plain geometry. `mujoco` and `scripts` write both out, and `dropped` says what is lost.

mod calibration;
mod dropped;
mod layout;
mod mujoco;
mod reach;
mod scripts;
mod sheet;
mod target;
mod u3m;

pub use target::Target;

use crate::error::Result;
use crate::files::write_file;
use crate::scene::Scene;
use calibration::Calibration;
use layout::Layout;
use std::path::Path;

/// A file for another engine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Export {
    /// The file's content. Of a U3M material, that of its physics file.
    pub text: String,
    /// What the engine cannot hold, in words. The file says so too.
    pub dropped: Vec<String>,
    cover: Option<u3m::Cover>,
}

impl Export {
    /// Writes the text. A U3M material is two files, `NAME.u3m` and `NAME.physics.json`; a `path` that ends in
    /// `.json` gets the physics alone.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        match self.cover.as_ref().filter(|_| !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))) {
            Some(cover) => cover.save(path, &self.text),
            None => write_file(path, |out| out.write_all(self.text.as_bytes())),
        }
    }
}

/// The scene's material for another program. An engine also gets the cloth, the grips and the obstacles, and
/// stiffnesses for the strains that a short run of the scene reaches.
///
/// # Errors
/// If the strips of a U3M material find no rest.
pub fn export(scene: &Scene, target: Target) -> Result<Export> {
    let spec = &scene.spec;
    let for_engine = |write: fn(&Layout, &Calibration, &[String]) -> String| {
        let (layout, calibration) = (Layout::of(scene), Calibration::of(scene)?);
        let dropped = dropped::by_engine(spec, &layout, &calibration, target);
        Ok(Export { text: write(&layout, &calibration, &dropped), dropped, cover: None })
    };
    match target {
        Target::Sheet => {
            let dropped = dropped::by_sheet(spec);
            Ok(Export { text: sheet::text(spec, &dropped), dropped, cover: None })
        }
        Target::Mujoco => for_engine(mujoco::text),
        Target::Newton => for_engine(scripts::for_newton),
        Target::Blender => for_engine(scripts::for_blender),
        Target::U3m => {
            let dropped = dropped::by_u3m(spec);
            Ok(Export { text: u3m::physics(scene, &dropped)?, dropped, cover: Some(u3m::Cover::of(scene)) })
        }
    }
}
