//! `weave`, `pattern` and `corrugate`.

use super::messages::warn;
use super::outputs::{Outcome, SUCCESS, check_extension, claim_file, print, wrote};
use clap::Args;
use std::path::{Path, PathBuf};
use yarnfit::{Bitmap, Draft, PatternOptions, Relief, ReliefOptions};

#[derive(Debug, Args)]
pub struct Growth {
    /// Another seed gives another bitmap
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The side of the sample's windows that are kept, from 2 to 5 pixels
    #[arg(long, value_name = "N", default_value = "3")]
    window: usize,
    /// Make the bitmap join up with itself on all sides
    #[arg(long)]
    tile: bool,
    /// Do not treat the sample as a repeat: leave out the windows across its sides
    #[arg(long)]
    no_wrap: bool,
}

#[derive(Debug, Args)]
pub struct Corrugation {
    /// How often each face is cut in four
    #[arg(long, value_name = "N", default_value = "4")]
    levels: u32,
    /// How far fibre is raised, in the mesh's unit [default: half of a pixel's side]
    #[arg(long, value_name = "LENGTH", allow_negative_numbers = true)]
    height: Option<f64>,
    #[command(flatten)]
    growth: Growth,
}

impl Growth {
    fn options(&self) -> PatternOptions {
        PatternOptions { seed: self.seed, window: self.window, tiles: self.tile, sample_repeats: !self.no_wrap }
    }
}

impl Corrugation {
    pub fn options(&self) -> ReliefOptions {
        let mut options = ReliefOptions::default();
        options.levels = self.levels;
        options.height = self.height;
        options.pattern = self.growth.options();
        options
    }
}

pub fn weave(source: &[PathBuf], json: bool, out: Option<&Path>) -> Outcome {
    // A name such as `twill 3/1` may come as two words.
    let source = PathBuf::from(source.iter().map(|word| word.as_os_str()).collect::<Vec<_>>().join(" ".as_ref()));
    let draft = Draft::load(&source)?;
    let [warps, wefts] = draft.size();
    warn(&draft.warnings());
    if let Some(out) = out {
        check_extension(out, &["png"])?;
        claim_file(out)?;
        draft.save_png(out)?;
        wrote(out, &format!(" (warps: {warps}, wefts: {wefts})"));
    }
    if json {
        let keys = serde_json::json!({"warps": warps, "wefts": wefts, "rows": draft.rows(), "spacing": draft.spacing(), "warnings": draft.warnings()});
        print(&format!("{keys:#}"))
    } else if out.is_none() {
        let rows: Vec<String> = draft.rows().iter().map(|row| row.replace('1', "█").replace('0', "·")).collect();
        print(&format!("{warps} warps, {wefts} wefts; █ where the warp is on top\n{}", rows.join("\n")))
    } else {
        Ok(SUCCESS)
    }
}

pub fn pattern(sample: &Path, size: [usize; 2], growth: &Growth, out: &Path) -> Outcome {
    check_extension(out, &["png"])?;
    claim_file(out)?;
    Bitmap::sample(sample)?.generate(size, &growth.options())?.save(out)?;
    wrote(out, "");
    Ok(SUCCESS)
}

pub fn corrugate(mesh: &Path, sample: &Path, corrugation: &Corrugation, out: &Path) -> Outcome {
    check_extension(out, &["obj", "glb", "png"])?;
    claim_file(out)?;
    let relief = Relief::of_mesh(mesh, &Bitmap::sample(sample)?, &corrugation.options())?;
    relief.save(out)?;
    wrote(out, &format!(" (vertices: {}, triangles: {})", relief.vertices().len(), relief.triangles().len()));
    Ok(SUCCESS)
}

pub fn parse_pixels(text: &str) -> Result<[usize; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    width
        .trim()
        .parse()
        .ok()
        .zip(height.trim().parse().ok())
        .map(Into::into)
        .ok_or("write width x height in pixels, such as 256x128")
}
