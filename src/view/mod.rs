//! Results for people: plots, pictures, pages and tables.

mod animation;
mod chart;
mod clouds;
mod drawdown;
mod film;
mod html;
mod lab;
mod live;
mod markers;
mod measurements;
mod names;
mod page;
mod picture;
mod plan;
mod plots;
mod sketch;
mod surface;
mod text;

pub use live::Player;
pub(crate) use plots::save_training_curve;

use crate::error::Result;
use crate::files::{earlier_fit_or_plan, write_file, write_folder};
use crate::fit::Fit;
use std::path::Path;

impl Fit {
    /// Writes `material.toml`, `scene.toml`, `report.json`, `report.html` and `loss.png` into `folder`.
    /// An earlier result there moves to its subfolder `earlier-1`, or `earlier-2` and so on.
    ///
    /// # Errors
    /// If the folder cannot be written.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let material = format!(
            "# As a sheet: {}\n{}",
            text::sheet_rows(&self.report.sheet)
                .iter()
                .map(|(name, value)| format!("{name} {value}"))
                .collect::<Vec<_>>()
                .join("; "),
            self.scene.material_to_toml()
        );
        write_folder(folder.as_ref(), &earlier_fit_or_plan(folder.as_ref()), |draft| {
            write_file(&draft.join("material.toml"), |out| out.write_all(material.as_bytes()))?;
            write_file(&draft.join("scene.toml"), |out| out.write_all(self.scene.to_toml().as_bytes()))?;
            write_file(&draft.join("report.json"), |out| {
                writeln!(out, "{}", serde_json::to_string_pretty(&self.report)?)
            })?;
            write_file(&draft.join("report.html"), |out| out.write_all(page::render(self)?.as_bytes()))?;
            write_file(&draft.join("loss.png"), |out| plots::loss(&self.report).write_png(out))
        })
    }
}
